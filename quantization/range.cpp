#include "quantization/range.h"

#include <algorithm>
#include <cmath>

namespace quench::quantization {
namespace {

constexpr int kSteps = 255;
// Each end of the range is tried at this many evenly spaced fractions of its extreme.
constexpr int kCandidates = 128;
// Rounding errors are independent, and average out in the next layer. Clipping errors all point one
// way and fall on the strongest features. Unweighted, they cost a face detector's scores 4 dB.
constexpr double kClippingWeight = 16;
// Products of two such scales are still normal numbers.
constexpr float kLeastScale = 1e-18F;

/// The expected squared error of a range: the values outside it are clipped, and those inside get
/// uniform rounding noise, which the response amplifies by its slope.
class ErrorModel {
 public:
  ErrorModel(const Histogram& histogram, const Response& response)
      : bins_(histogram.bins()), gainBefore_(1) {
    // A difference over about one step is more telling than the derivative at a kink.
    const float reach = (histogram.highest() - histogram.lowest()) / kSteps / 2;
    const auto respond = [&](float shift) {
      std::vector<float> points;
      points.reserve(bins_.size());
      for (const Histogram::Bin& bin : bins_) {
        points.push_back(bin.centre + shift);
      }
      return response ? response(points) : points;
    };
    results_ = respond(0);
    const std::vector<float> below = respond(-reach);
    const std::vector<float> above = respond(reach);
    for (size_t index = 0; index < bins_.size(); ++index) {
      const double slope = (double{above[index]} - below[index]) / (2.0 * reach);
      gainBefore_.push_back(gainBefore_.back() + bins_[index].count * slope * slope);
    }
  }

  double errorOf(Range range) const {
    const size_t first =
        std::ranges::lower_bound(bins_, range.low, {}, &Histogram::Bin::centre) - bins_.begin();
    const size_t end =
        std::ranges::upper_bound(bins_, range.high, {}, &Histogram::Bin::centre) - bins_.begin();
    if (first == end) {
      return std::numeric_limits<double>::infinity();
    }
    const double step = (double{range.high} - range.low) / kSteps;
    return (gainBefore_[end] - gainBefore_[first]) * step * step / 12 + clipping(0, first, first) +
           clipping(end, bins_.size(), end - 1);
  }

 private:
  /// The error when the bins in [first, end) all give the result of bin `kept`.
  double clipping(size_t first, size_t end, size_t kept) const {
    double error = 0;
    for (size_t index = first; index < end; ++index) {
      const double difference = double{results_[index]} - results_[kept];
      error += bins_[index].count * difference * difference;
    }
    return error * kClippingWeight;
  }

  std::vector<Histogram::Bin> bins_;
  std::vector<float> results_;
  /// Entry `i` sums count times squared slope over the bins before bin `i`.
  std::vector<double> gainBefore_;
};

}  // namespace

Range chooseRange(const Histogram& histogram, RangeMethod method, const Response& response) {
  const Range whole{histogram.lowest(), histogram.highest()};
  if (method == RangeMethod::minmax) {
    return whole;
  }
  const ErrorModel model(histogram, response);
  // A response that gives NaN makes every comparison false, which keeps the whole range.
  Range best = whole;
  double least = model.errorOf(best);
  for (const auto end : {&Range::low, &Range::high, &Range::low}) {
    for (int candidate = kCandidates; candidate > 0 && whole.*end != 0; --candidate) {
      Range trial = best;
      trial.*end = whole.*end / kCandidates * static_cast<float>(candidate);
      if (const double error = model.errorOf(trial); error < least) {
        best = trial;
        least = error;
      }
    }
  }
  return best;
}

ops::Quantization quantizationFor(Range range) {
  const double low = std::min(range.low, 0.0F);
  const double high = std::max(range.high, 0.0F);
  if (low == high) {
    // Calibration saw only zeros. This keeps the next op's bias accurate, and covers -1..1.
    return {1.0F / INT8_MAX, 0};
  }
  const float scale = std::max(static_cast<float>((high - low) / kSteps), kLeastScale);
  return {scale, INT8_MIN + static_cast<int32_t>(std::nearbyint(-low / scale))};
}

}  // namespace quench::quantization
