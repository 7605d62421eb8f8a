#include "driver/calibration.h"

#include "driver/input_ranges.h"
#include "driver/pipeline.h"
#include "driver/samples.h"
#include "ir/to_graph.h"
#include "quantization/calibrate.h"

namespace quench::driver {
namespace {

Status runSamples(Calibration& calibration, mlir::func::FuncOp function,
                  const quantization::ValueObserver& observe) {
  QUENCH_ASSIGN(const Snapshot snapshot, takeSnapshot(function, /*fixedOrder=*/true));
  QUENCH_ASSIGN(const auto engine, Engine::create(snapshot.model, {.threads = 0, .fuse = false}));
  const std::vector<data::InputSpec> specs = inputSpecsOf(engine->graph());
  InputRanges ranges(engine->graph());
  const auto runOne = [&](size_t, const data::Sample& sample) -> Status {
    QUENCH_TRY(data::requireFinite(sample, specs));
    ranges.add(sample.inputs);
    Status observed;
    const auto observer = [&](ops::ValueId id, const ops::TensorView& tensor) {
      if (snapshot.values[id] && observed.ok()) {
        observed = observe(snapshot.values[id], tensor);
      }
    };
    QUENCH_TRY(within(engine->run(sample.inputs, observer), sample.source));
    return within(observed, sample.source);
  };
  QUENCH_TRY(forEachSample(calibration.samples, "Calibrating", *calibration.reporter, runOne));
  calibration.inputRanges = ranges.ranges();
  return {};
}

Status calibrate(Calibration& calibration, mlir::func::FuncOp function) {
  return quantization::calibrate(function, std::bind_front(runSamples, std::ref(calibration)),
                                 calibration.method);
}

class CalibratePass
    : public mlir::PassWrapper<CalibratePass, mlir::OperationPass<mlir::func::FuncOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CalibratePass)

  explicit CalibratePass(Calibration* calibration = nullptr) : calibration_(calibration) {}
  CalibratePass(const CalibratePass& other)
      : PassWrapper(other), calibration_(other.calibration_) {}

  llvm::StringRef getArgument() const override { return "nn-calibrate"; }
  llvm::StringRef getDescription() const override {
    return "Run the model on samples and set the range of each tensor that will be quantized";
  }

  void runOnOperation() override {
    const Status outcome =
        calibration_ ? calibrate(*calibration_, getOperation()) : runFromOptions();
    if (!outcome.ok()) {
      mlir::emitError(mlir::UnknownLoc::get(&getContext()), outcome.error().message());
      signalPassFailure();
    }
  }

 private:
  Status runFromOptions() {
    Reporter silent;
    QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(getOperation()));
    QUENCH_ASSIGN(data::DataSet samples,
                  openSamples(data_.getValue(), converted.graph, {}, silent));
    QUENCH_ASSIGN(const auto method, parseEnum<quantization::RangeMethod>(method_.getValue()));
    Calibration calibration{std::move(samples), method, &silent};
    return calibrate(calibration, getOperation());
  }

  Calibration* calibration_;
  Option<std::string> data_{*this, "data", llvm::cl::desc("The samples, as for --calib")};
  Option<std::string> method_{*this, "method", llvm::cl::desc("mse or minmax"),
                              llvm::cl::init("mse")};
};

}  // namespace

std::unique_ptr<mlir::Pass> createCalibratePass(Calibration& calibration) {
  return std::make_unique<CalibratePass>(&calibration);
}

void registerCalibratePass() { mlir::PassRegistration<CalibratePass>(); }

}  // namespace quench::driver
