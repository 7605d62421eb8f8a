// Shows a comparison the layers whose results never leave a device.
#pragma once

#include <set>

#include "driver/compare/layer_pairs.h"
#include "driver/execution/stream.h"
#include "driver/text/reporter.h"

namespace quench::driver {

/// It computes them with the model's portable copy, which gives the device's integers.
class DeviceLayers {
 public:
  /// Null if there are none to show. `whole` has the engine's values and all its weights; if it is
  /// null or stripped, the layers are taken out of `pairs`. It and the samples must outlive this.
  static Result<std::unique_ptr<DeviceLayers>> create(
      const Engine& engine, const runtime::Model* whole, std::vector<LayerPair>& pairs,
      const data::DataSet& samples, const EngineOptions& options, Reporter& reporter);

  /// Takes every sample, in order.
  Status run(const data::Sample& sample, const TensorObserver& observer);

 private:
  DeviceLayers(std::set<ops::ValueId> values, std::unique_ptr<Engine> engine,
               const data::DataSet& samples)
      : values_(std::move(values)), engine_(std::move(engine)), stream_(*engine_, samples) {}

  std::set<ops::ValueId> values_;
  std::unique_ptr<Engine> engine_;
  Stream stream_;
};

}  // namespace quench::driver
