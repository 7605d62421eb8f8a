// The compiler's passes, in order, on one model.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "mlir/Pass/Pass.h"

#include "driver/compile/placement_passes.h"
#include "driver/execution/engine.h"
#include "driver/options/options.h"
#include "frontend/import.h"
#include "ir/dialect.h"
#include "quantization/scheme.h"

namespace quench::driver {

class Pipeline {
 public:
  /// With a folder, the IR is written there after import and after each pass.
  static Result<std::unique_ptr<Pipeline>> fromOnnx(
      frontend::OnnxModel model, const frontend::ImportOptions& options,
      const std::optional<std::filesystem::path>& dumpFolder = {});
  /// Reads IR at any stage, as text or bytecode.
  static Result<std::unique_ptr<Pipeline>> fromMlir(
      const std::filesystem::path& path,
      const std::optional<std::filesystem::path>& dumpFolder = {});

  mlir::ModuleOp module() const { return *module_; }
  mlir::func::FuncOp function() const { return function_; }
  /// Leaves out the code and constants that are dead.
  Result<std::string> toBytecode();
  Result<std::unique_ptr<Pipeline>> copy();

  /// Everything that leaves the model in float and computing the same.
  Status optimize();
  /// Gives the float model that statistics and schemes are for.
  Status prepareToQuantize();
  /// Tells the quantizer what the targets ask of the ops that they would take.
  Status assignTargets(const Placement& placement, Precision precision);
  /// Leaves the model in float, with quantize and dequantize ops where integers will be.
  Status quantize(const quantization::Scheme& scheme);
  /// Replaces the constants behind a dequantize by the floats that they stand for.
  Status dequantizeWeights();
  /// Makes a quantized model's biases i32, as ONNX has them.
  Status roundBiases();
  Status lowerToIntegers();
  /// Settles where and how the ops will run.
  Status schedule(const Placement& placement = {});
  /// For the steps that only some options ask for.
  Status run(std::unique_ptr<mlir::Pass> pass);

 private:
  Status parse(const std::string& source);
  Status adopt(mlir::OwningOpRef<mlir::ModuleOp> module);
  Status dump(std::string_view stage);

  std::unique_ptr<mlir::MLIRContext> context_ = nn::makeContext();
  mlir::OwningOpRef<mlir::ModuleOp> module_;
  mlir::func::FuncOp function_;
  std::optional<std::filesystem::path> dumpFolder_;
  int dumps_ = 0;
};

/// The IR as it is now, ready for either engine.
struct Snapshot {
  /// It borrows constants from the IR, so it must not outlast the next pass.
  std::shared_ptr<const runtime::Model> model;
  /// What each of the graph's values comes from, if anything.
  std::vector<mlir::Value> values;
};

/// With `fixedOrder`, every op follows docs/arithmetic.md to the letter, whatever the IR says.
Result<Snapshot> takeSnapshot(mlir::func::FuncOp function, bool fixedOrder);

}  // namespace quench::driver
