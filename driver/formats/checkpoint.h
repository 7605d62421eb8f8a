// What a compile knows beside the IR. A saved model carries it, so that a later compile can go on
// from there and give the same bytes as one that never stopped.
#pragma once

#include "artifact/program.h"
#include "driver/options/options.h"
#include "ir/dialect.h"

namespace quench::driver {

struct Checkpoint {
  /// The last one that has run.
  Stage stage = Stage::import;
  /// The quantize stage settles it.
  Precision precision = Precision::f32;
  /// The size of the ONNX file.
  int64_t sourceBytes = 0;
  /// Of the names and values of `--const`.
  uint64_t constantsHash = 0;
  ops::ImageOptions image;
  std::vector<artifact::CalibratedRange> calibratedRanges;
  artifact::Provenance provenance;
  std::vector<artifact::StatePair> states;

  void attachTo(mlir::ModuleOp module) const;
  /// Takes it off the module again.
  static Result<Checkpoint> detachFrom(mlir::ModuleOp module);
};

}  // namespace quench::driver
