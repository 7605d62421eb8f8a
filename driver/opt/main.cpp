// The `quench-opt` command: runs any of the compiler's passes on IR.
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

#include "driver/compile/placement_passes.h"
#include "driver/quantize/calibration.h"
#include "quantization/passes.h"
#include "transforms/passes.h"
#include "transforms/split.h"
#include "transforms/take_frames.h"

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
  return mlir::asMainReturnCode(mlir::MlirOptMain(static_cast<int>(arguments.size()),
                                                  arguments.data(),
                                                  "Runs Quench's passes on MLIR\n", registry));
}
