// The values that a model's inputs take. An artifact remembers them from calibration, because data
// with other preprocessing is the most common cause of a quantized model that seems broken.
#pragma once

#include "artifact/program.h"
#include "driver/text/reporter.h"
#include "ops/tensor.h"

namespace quench::driver {

class InputRanges {
 public:
  explicit InputRanges(const ops::Graph& graph);

  /// Takes one sample's inputs.
  void add(std::span<const ops::Tensor> inputs);
  /// Of the f32 inputs that have had a value.
  std::vector<artifact::CalibratedRange> ranges() const;
  /// Warns about each input whose values so far are nothing like those that it was calibrated on.
  void warnIfUnlike(std::span<const artifact::CalibratedRange> calibrated,
                    Reporter& reporter) const;

 private:
  std::vector<artifact::CalibratedRange> ranges_;
};

}  // namespace quench::driver
