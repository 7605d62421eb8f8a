// Writes every tensor of one run to a folder, for checking a device against the simulator.
#pragma once

#include <filesystem>

#include "driver/execution/engine.h"

namespace quench::driver {

/// Each tensor becomes `NUMBER-NAME.npy`, the same on both engines, and `index.json` describes
/// them.
class TensorDump {
 public:
  TensorDump(const ops::Graph& graph, std::filesystem::path folder);

  /// It refers to this object.
  TensorObserver observer();
  /// Writes the index, or reports the first tensor that could not be written.
  Status finish();

 private:
  std::string fileNameOf(ops::ValueId id) const;

  const ops::Graph& graph_;
  std::filesystem::path folder_;
  std::vector<ops::ValueId> written_;
  Status status_;
};

}  // namespace quench::driver
