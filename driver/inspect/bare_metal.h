// What the compiler knows of the bare-metal runtime.
#pragma once

#include <optional>
#include <string_view>

#include "driver/inspect/inspect.h"

namespace quench::driver {

/// False for a name that is empty or unknown.
bool isMicrocontroller(std::string_view cpu);

/// Puts an artifact through the device's own loader, with all kernels.
Status checkRunsOnBareMetal(std::string_view artifact);

/// All the memory of a run but the model's handle, in bytes.
struct BareMetalMemory {
  int64_t arena = 0;
  int64_t ports = 0;
  /// A bound that holds for any model.
  int64_t stack = 0;

  int64_t total() const { return arena + ports + stack; }
};

/// Nothing unless the artifact is for a microcontroller.
std::optional<BareMetalMemory> bareMetalMemoryOf(const Inspection& inspection);

}  // namespace quench::driver
