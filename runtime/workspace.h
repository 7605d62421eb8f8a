// Memory that the runtime allocates for sessions to run in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/result.h"

namespace quench::runtime {

class Device;
class ThreadPool;

struct WorkspaceDeleter {
  /// Null for the host's own memory.
  Device* device = nullptr;

  void operator()(std::byte* memory) const;
};
using Workspace = std::unique_ptr<std::byte, WorkspaceDeleter>;

/// From the buffers of a device, if one is given. That must outlive the memory.
Result<Workspace> allocateWorkspace(int64_t bytes, Device* device = nullptr);

/// One workspace for any sessions, of any models and on any threads. It grows to what the most
/// demanding of them needs, and their runs take turns in it.
class SharedWorkspace {
 public:
  int64_t bytes() const;
  /// May move the memory.
  Status reserve(int64_t bytes);

  /// Waits for the turn, which lasts as long as the lock.
  std::unique_lock<std::mutex> enter() { return std::unique_lock(turn_); }
  /// These two are only for whoever has the turn.
  std::byte* memory() const { return memory_.get(); }
  /// Sessions that take turns can share workers too. `kind` tells apart those that differ.
  std::weak_ptr<ThreadPool>& workers(const std::string& kind) { return workers_[kind]; }

 private:
  mutable std::mutex turn_;
  Workspace memory_;
  int64_t bytes_ = 0;
  std::map<std::string, std::weak_ptr<ThreadPool>> workers_;
};

}  // namespace quench::runtime
