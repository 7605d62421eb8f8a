// Measures of how far a result is from the float model's, summed over samples.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "ops/graph.h"
#include "ops/tensor.h"

namespace quench::driver {

/// What equal tensors score, since JSON has no infinity. No f32 error gets near it.
inline constexpr double kMaxSqnrDb = 200;

/// The elements of a tensor of any type.
std::vector<float> realValues(const ops::TensorView& tensor);
/// The ONNX tensor that the contents of a value stand for.
std::vector<float> realValues(const ops::TensorView& tensor, const ops::Value& value);

/// Signal power over error power, limited to ±kMaxSqnrDb.
double sqnrDbOf(double signal, double noise);
/// Two NaNs count as the same.
inline bool isSame(float left, float right) {
  return left == right || (std::isnan(left) && std::isnan(right));
}

/// `candidate - reference`, with zero where the two are the same infinity or NaN.
std::vector<float> errorOf(std::span<const float> reference, std::span<const float> candidate);
void addTo(std::span<float> values, std::span<const float> error);

class ErrorMeter {
 public:
  /// The two have the same length. Infinities and NaN count as no error where both have the same.
  void add(std::span<const float> reference, std::span<const float> candidate);

  double sqnrDb() const { return sqnrDbOf(signal_, noise_); }
  /// The same as a ratio of noise to signal.
  double relativeNoise() const { return std::pow(10.0, -sqnrDb() / 10); }
  double cosine() const;
  /// Whether a result was NaN or infinite where the reference was not, or the reverse.
  bool sawNonFiniteError() const { return std::isinf(noise_); }
  double maxError() const { return maxError_; }

 private:
  double signal_ = 0;
  double noise_ = 0;
  double candidatePower_ = 0;
  double product_ = 0;
  double maxError_ = 0;
};

/// Such as `31.4 dB`, or `identical`.
std::string decibels(const ErrorMeter& meter);

/// How many classes outscore `label`. Among equal scores the first class wins, as with argmax.
size_t rankOf(std::span<const float> scores, size_t label);

}  // namespace quench::driver
