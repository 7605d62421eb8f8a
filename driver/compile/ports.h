// The options that give an artifact other inputs and outputs than its ONNX model has.
#pragma once

#include "driver/compile/pipeline.h"
#include "driver/formats/checkpoint.h"
#include "driver/text/reporter.h"

namespace quench::driver {

/// For a model just imported with `--frame`: checks that it can take frames, settles their colour,
/// and records the shape that its input has in ONNX.
Status prepareForFrames(mlir::func::FuncOp function, const CompileOptions& options,
                        Checkpoint& checkpoint);

/// Follows `Pipeline::optimize`. It does nothing unless `image` has a frame.
Status takeFrames(Pipeline& pipeline, const ops::ImageOptions& image,
                  std::span<const artifact::StatePair> states);

/// Marks the f32 ports, other than state, that the options want as integers.
Status requestIntegerPorts(mlir::func::FuncOp function, const CompileOptions& options,
                           std::span<const artifact::StatePair> states);
bool wantsIntegerPorts(mlir::func::FuncOp function);

/// Follows `Pipeline::lowerToIntegers`, and refuses the model if a marked port stays in float.
Status exposeIntegerPorts(Pipeline& pipeline);

}  // namespace quench::driver
