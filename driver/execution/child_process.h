// Runs work in a copy of this process, to measure it alone or to outlive its crash or hang.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace quench::driver {

using Messenger = std::function<void(std::string_view message)>;

struct Mishap {
  /// Such as `crashed (Segmentation fault)`.
  std::string what;
  bool isHang = false;
};

/// Each message that `work` sends, which is text and not empty, goes to `receive` in this process,
/// which must have no other thread. What the child prints goes to standard error. Gives nothing if
/// `work` returns, and kills a child that sends nothing for as long as any `patience`.
Result<std::optional<Mishap>> runInChild(const std::function<void(const Messenger& send)>& work,
                                         const Messenger& receive,
                                         std::optional<std::chrono::seconds> patience = {});

/// The same with no child, and so with no protection.
void runHere(const std::function<void(const Messenger& send)>& work, const Messenger& receive);

}  // namespace quench::driver
