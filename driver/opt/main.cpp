// The `quench-opt` command: runs any of the compiler's passes on IR.
#include "llvm/Support/MemoryBuffer.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

#include "data/files.h"
#include "driver/compile/placement_passes.h"
#include "driver/quantize/calibration.h"
#include "quantization/passes.h"
#include "transforms/passes.h"
#include "transforms/split.h"
#include "transforms/take_frames.h"

namespace {

/// MLIR's own driver writes in place, and deletes an earlier file if a pass fails.
mlir::LogicalResult runToFile(const std::string& input, const std::string& output,
                              mlir::DialectRegistry& registry) {
  std::string message;
  std::unique_ptr<llvm::MemoryBuffer> source = mlir::openInputFile(input, &message);
  if (!source) {
    llvm::errs() << "error: " << message << "\n";
    return mlir::failure();
  }
  std::string result;
  llvm::raw_string_ostream stream(result);
  if (mlir::failed(mlir::MlirOptMain(stream, std::move(source), registry,
                                     mlir::MlirOptMainConfig::createFromCLOptions()))) {
    return mlir::failure();
  }
  const quench::Status written = quench::data::writeFile(output, result);
  if (!written.ok()) {
    llvm::errs() << "error: " << written.error().message() << "\n";
  }
  return mlir::success(written.ok());
}

}  // namespace

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  registry.insert<quench::nn::NNDialect, mlir::func::FuncDialect>();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  quench::transforms::registerTransformPasses();
  mlir::registerPass(quench::transforms::createTakeFramesFromOptions);
  mlir::registerPass(quench::transforms::createSplit);
  quench::quantization::registerQuantizationPasses();
  quench::driver::registerCalibrationPasses();
  quench::driver::registerPlacementPasses();

  // The passes share the dialect's constants without locks, so MLIR's threads must be off.
  std::string singleThreaded = "--mlir-disable-threading";
  std::vector<char*> arguments{argv[0], singleThreaded.data()};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  const auto count = static_cast<int>(arguments.size());
  const auto [input, output] = mlir::registerAndParseCLIOptions(
      count, arguments.data(), "Runs Quench's passes on MLIR\n", registry);
  return mlir::asMainReturnCode(
      output == "-" ? mlir::MlirOptMain(count, arguments.data(), input, output, registry)
                    : runToFile(input, output, registry));
}
