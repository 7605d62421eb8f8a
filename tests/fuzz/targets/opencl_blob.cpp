// The opencl plugin's blob, and the plan that `load` makes of it.
#include <algorithm>
#include <cstring>

#include "targets/opencl/blob.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

/// Where the blob's header has its checksum, which covers all that follows.
constexpr size_t kChecksumBegin = 8;
constexpr size_t kChecksumEnd = 16;

void checkPlan(const opencl::Plan& plan) {
  for (const auto* ports : {&plan.inputs, &plan.outputs}) {
    for (const opencl::Port& port : *ports) {
      const size_t room = port.isConstant ? plan.constants.size() : plan.arenaBytes;
      require(port.offset <= room && port.size <= room - port.offset, "a port lies in its buffer");
    }
  }
  for (const opencl::Launch& launch : plan.launches) {
    require(launch.arguments >= 0 && launch.arguments < std::ssize(plan.constants),
            "a launch's arguments lie among the constants");
    require(launch.items > 0 && launch.groupSize > 0, "a launch has work items");
  }
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  std::vector<std::byte> bytes(input.begin(), input.end());
  if (bytes.size() >= kChecksumEnd) {
    const uint64_t checksum = opencl::hashOf(asText(input).substr(kChecksumEnd));
    std::memcpy(&bytes[kChecksumBegin], &checksum, sizeof(checksum));
  }
  try {
    checkPlan(opencl::Blob::read({bytes.data(), bytes.size()}).plan());
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace quench::testing

QUENCH_MUTATE_CONTAINERS;
