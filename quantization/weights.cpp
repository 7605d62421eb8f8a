#include "quantization/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace quench::quantization {
namespace {

// The bias may take half of an accumulator's range, which leaves the rest for the products.
constexpr double kMaxBiasSteps = 1 << 30;
// Keeps the scale of an all-zero channel positive, and its product with the input's scale normal.
constexpr double kLeastScale = 1e-18;
// Added to the covariance's diagonal, as a share of its mean. GPTQ's authors use the same.
constexpr double kDamping = 0.01;

int8_t roundWeight(float weight, float scale) {
  return static_cast<int8_t>(
      std::clamp<float>(std::nearbyint(weight / scale), -INT8_MAX, INT8_MAX));
}

/// How the rounding error at each position of a block is passed on to those after it.
///
/// With the covariance factored as (M + I) D (M + I)ᵀ for a strictly upper M, the variance of the
/// result's error is Σₖ Dₖ (eₖ + Σⱼ eⱼ Mⱼₖ)². Rounding wₖ + Σⱼ eⱼ Mⱼₖ makes each term least in
/// turn.
class ErrorFeedback {
 public:
  ErrorFeedback(const MomentBlock& block, int64_t windows) : size_(block.positions.size()) {
    const auto count = static_cast<double>(windows);
    const auto covariance = [&](size_t a, size_t b) {
      return block.products[std::max(a, b) * size_ + std::min(a, b)] / count -
             block.sums[a] / count * block.sums[b] / count;
    };
    // The liveliest inputs go first, so that their errors have the most weights left to fix them.
    std::vector<size_t> order(size_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t at) { return std::pair(-covariance(at, at), at); });

    std::vector<double> matrix(size_ * size_);
    double trace = 0;
    for (size_t row = 0; row < size_; ++row) {
      positions_.push_back(block.positions[order[row]]);
      means_.push_back(block.sums[order[row]] / count);
      for (size_t column = 0; column <= row; ++column) {
        matrix[row * size_ + column] = covariance(order[row], order[column]);
      }
      trace += matrix[row * size_ + row];
    }
    // Few windows make a poor estimate. More damping then leans towards plain rounding.
    const auto dimension = static_cast<double>(size_);
    factor(matrix, trace / dimension * (kDamping + dimension / count));
  }

  /// Rounds this block's part of a row, and gives the mean error that it leaves in the result.
  double round(std::span<const float> row, float scale, std::span<int8_t> rounded) const {
    std::vector<float> carried(size_);
    double meanError = 0;
    for (size_t index = 0; index < size_; ++index) {
      const float weight = row[positions_[index]];
      const int8_t steps = rounded[positions_[index]] = roundWeight(weight + carried[index], scale);
      const float error = weight - static_cast<float>(steps) * scale;
      const float* shares = &feedback_[index * size_];
      for (size_t later = index + 1; later < size_; ++later) {
        carried[later] += error * shares[later];
      }
      meanError += error * means_[index];
    }
    return meanError;
  }

 private:
  void factor(std::vector<double>& matrix, double damping) {
    feedback_.assign(size_ * size_, 0);
    for (size_t last = size_; last-- > 0;) {
      const double* lastRow = &matrix[last * size_];
      const double pivot = lastRow[last] + damping;
      // Constant inputs, or rounding in the sums, can leave nothing to go by.
      for (size_t row = 0; row < last && damping > 0 && pivot > damping / 2; ++row) {
        const double share = lastRow[row] / pivot;
        feedback_[row * size_ + last] = static_cast<float>(share);
        for (size_t column = 0; column <= row; ++column) {
          matrix[row * size_ + column] -= share * lastRow[column];
        }
      }
    }
  }

  size_t size_;
  std::vector<int64_t> positions_;
  std::vector<double> means_;
  /// M, by rows.
  std::vector<float> feedback_;
};

bool isUsable(const InputMoments* moments) {
  const auto isFinite = [](const MomentBlock& block) {
    return std::ranges::all_of(block.products,
                               [](float product) { return std::isfinite(product); });
  };
  return moments && moments->windowCount() > 0 && std::ranges::all_of(moments->blocks(), isFinite);
}

}  // namespace

QuantizedWeights quantizeWeights(const ops::TensorView& weights, std::span<const float> bias,
                                 float inputScale, const InputMoments* moments) {
  QuantizedWeights result{{ops::ElementType::i8, weights.shape}, {}, {bias.begin(), bias.end()}};
  const size_t depth = weights.size() / bias.size();
  const auto rowOf = [&](auto all, size_t channel) { return all.subspan(channel * depth, depth); };
  const std::span<const float> real = weights.as<float>();
  const std::span<int8_t> rounded = result.values.as<int8_t>();
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    const auto [lowest, highest] = std::ranges::minmax(rowOf(real, channel));
    const auto scale = static_cast<float>(
        std::max({std::max(-lowest, highest) / double{INT8_MAX},
                  std::fabs(bias[channel]) / (inputScale * kMaxBiasSteps), kLeastScale}));
    result.scales.push_back(scale);
    std::ranges::transform(rowOf(real, channel), rowOf(rounded, channel).begin(),
                           [&](float weight) { return roundWeight(weight, scale); });
  }
  if (!isUsable(moments)) {
    return result;
  }
  const size_t groupChannels = bias.size() / moments->groups();
  for (const MomentBlock& block : moments->blocks()) {
    const ErrorFeedback feedback(block, moments->windowCount());
    for (size_t channel = block.group * groupChannels; channel < (block.group + 1) * groupChannels;
         ++channel) {
      result.bias[channel] += static_cast<float>(
          feedback.round(rowOf(real, channel), result.scales[channel], rowOf(rounded, channel)));
    }
  }
  return result;
}

}  // namespace quench::quantization
