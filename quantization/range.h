// Chooses the range of real values that a tensor's 256 integers cover.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/named_enum.h"
#include "ops/graph.h"
#include "quantization/histogram.h"

namespace quench::quantization {

/// `minmax` covers every value seen. `mse` gives up rare extremes where finer steps gain more.
QUENCH_NAMED_ENUM(RangeMethod, minmax, mse);

struct RangeChoice {
  RangeMethod method = RangeMethod::mse;
  /// For `percentile`: the share of the values that each end of the range covers.
  double percentile = 99.999;

  bool operator==(const RangeChoice&) const = default;
};

struct Range {
  float low = 0;
  float high = 0;

  bool operator==(const Range&) const = default;
};

/// What the model makes of some values before it rounds again, such as an activation's results.
using Response = std::function<std::vector<float>(std::span<const float>)>;

/// With a response, `mse` counts the error after it. It then spends no steps where an activation
/// has saturated.
Range chooseRange(const Histogram& histogram, RangeMethod method, const Response& response = {});

/// i8 parameters that cover the range and hold zero exactly. The scale is positive for any range.
ops::Quantization quantizationFor(Range range);

}  // namespace quench::quantization
