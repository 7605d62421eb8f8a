// A region as kernel launches on two buffers: one of constants, and an arena for all other tensors.
// A plan is plain data, and making one needs no device.
#pragma once

#include <compare>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "quench_region.h"

namespace quench::opencl {

/// Each is a file in kernels/.
enum class Kernel {
  convolution,
  depthwise,
  matmul,
  pooling,
  reduce,
  binary,
  unary,
  copy,
  resample,
};

/// What is built as one OpenCL program. Shapes and result types are arguments instead, so a model
/// needs about ten of these, and models share them.
struct Variant {
  Kernel kernel = Kernel::copy;
  bool isInteger = false;
  int pixels = 1;

  auto operator<=>(const Variant&) const = default;
};

/// How one op's work is divided. It changes no result. Blobs hold it as it is.
struct Schedule {
  uint16_t groupSize = 64;
  /// For each work item of a convolution.
  uint16_t pixels = 4;

  bool isValid() const { return groupSize >= 1 && groupSize <= 1024 && pixels >= 1 && pixels <= 8; }
  bool operator==(const Schedule&) const = default;
};

struct Launch {
  Variant variant;
  /// The index of the region's op. Those that are fused with it have no launch.
  uint32_t op = 0;
  /// The offset of its arguments among the constants.
  int32_t arguments = 0;
  size_t items = 0;
  size_t groupSize = 0;
};

struct Port {
  bool isConstant = false;
  size_t offset = 0;
  size_t size = 0;
};

struct Plan {
  std::vector<Launch> launches;
  std::string constants;
  size_t arenaBytes = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The first op that may compute other integers on a device that flushes subnormals, if any.
  std::string opThatNeedsSubnormals;
};

/// Why a region has no plan.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
  /// One more than the index of the op to blame, or 0 for the whole region.
  uint32_t op = 0;
};

/// Takes a schedule for each op, and throws Declined. It relies on nothing that the host has
/// checked: whatever the region holds, the plan's launches stay inside its two buffers.
Plan makePlan(const quench_region& region, const std::vector<Schedule>& schedules);

}  // namespace quench::opencl
