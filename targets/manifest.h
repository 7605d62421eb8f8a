// What a target accepts, as plain data. docs/manifest.md describes the file that it is read from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/element_type.h"
#include "ops/target_option.h"
#include "targets/op_names.h"
#include "targets/quantity.h"

namespace quench::targets {

/// The values that a quantity may take. All of the fields must hold.
struct Limit {
  Quantity quantity = Quantity::rank;
  int64_t least = std::numeric_limits<int64_t>::min();
  int64_t most = std::numeric_limits<int64_t>::max();
  int64_t multipleOf = 1;
  /// Unless it is empty, the only values.
  std::vector<int64_t> values;

  bool allows(int64_t value) const;
};

/// Such as `1 or 2`, or `at most 64 and a multiple of 4`.
std::string toString(const Limit& limit);

/// One form of an op that the target takes. An entry in the file gives one for each of its ops.
struct OpEntry {
  /// One of `opNames()`.
  std::string op;
  /// Of the op's data. For `quantize` that is its result.
  std::vector<ops::ElementType> types;
  /// Its own, and those of the whole manifest that apply to the op and that it does not replace.
  std::vector<Limit> limits;
  /// Whether its f32 arithmetic follows docs/arithmetic.md to the letter.
  bool fixedOrder = false;
};

/// The order of the axes of the tensors of rank 4 that enter and leave a region.
QUENCH_NAMED_ENUM(Layout, nhwc, nchw);
QUENCH_NAMED_ENUM(Symmetry, asymmetric, symmetric);
QUENCH_NAMED_ENUM(Granularity, per_channel, per_tensor);
QUENCH_NAMED_ENUM(RescaleMode, floating_point, fixed_point);

struct QuantizationConstraints {
  /// Weights are always symmetric.
  Symmetry activations = Symmetry::asymmetric;
  Granularity weights = Granularity::per_channel;
  bool powerOfTwo = false;
  RescaleMode rescale = RescaleMode::floating_point;
  /// Whether an integer op can give its scaled accumulator as f32.
  bool floatResults = false;
};

/// What a region must do to be worth running on the device. A unit of work is one multiply-add, or
/// one element that any other op computes on.
struct LeastWork {
  /// A CPU does about this much in the microsecond that the cheapest call of a driver takes.
  int64_t perRegion = 10'000;
  /// For each byte that enters or leaves the region.
  int64_t perByte = 1;
};

struct Manifest {
  std::string name;
  std::string version;
  /// The QUENCH_PLUGIN_ABI that the plugin was built for.
  int64_t abi = 0;
  std::string description;
  /// There is no such hardware, so its times mean nothing.
  bool isSimulated = false;
  Layout layout = Layout::nhwc;
  /// The two tiers of the device's memory.
  int64_t fastBytes = 0;
  std::optional<int64_t> scratchBytes;
  LeastWork leastWork;
  QuantizationConstraints quantization;
  /// An op is taken if any entry takes it.
  std::vector<OpEntry> ops;
  std::vector<ops::TargetOption> options;
  /// By the option's name.
  std::map<std::string, std::string> optionHelp;
};

}  // namespace quench::targets
