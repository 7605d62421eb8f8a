// The `quench-opt` command: runs any of the compiler's passes on IR.
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

#include "driver/calibration.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  registry.insert<quench::nn::NNDialect, mlir::func::FuncDialect>();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  quench::transforms::registerTransformPasses();
  quench::quantization::registerQuantizationPasses();
  quench::driver::registerCalibrationPasses();

  // The passes keep per-context state without locks, so MLIR's threads must be off.
  registry.addExtension(+[](mlir::MLIRContext* context, quench::nn::NNDialect*) {
    context->disableMultithreading();
  });
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs Quench's passes on MLIR\n", registry));
}
