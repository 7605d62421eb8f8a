#include "driver/calibration.h"

#include "driver/input_ranges.h"
#include "driver/pipeline.h"
#include "driver/samples.h"
#include "driver/stream.h"
#include "ir/to_graph.h"
#include "quantization/equalize.h"

namespace quench::driver {
namespace {

using quantization::SampleRunner;

/// A pass whose `Derived::runWith` takes the runner that it was made with, or else one for `data`.
template <class Derived>
class DataPass : public mlir::PassWrapper<Derived, mlir::OperationPass<mlir::func::FuncOp>> {
 public:
  explicit DataPass(SampleRunner* runner = nullptr) : runner_(runner) {}
  DataPass(const DataPass& other) : DataPass::PassWrapper(other), runner_(other.runner_) {}

  void runOnOperation() override {
    if (const Status outcome = runWithRunner(); !outcome.ok()) {
      mlir::emitError(mlir::UnknownLoc::get(&this->getContext()), outcome.error().message());
      this->signalPassFailure();
    }
  }

 private:
  Status runWithRunner() {
    auto& self = static_cast<Derived&>(*this);
    if (runner_) {
      return self.runWith(*runner_);
    }
    Reporter silent;
    QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(this->getOperation()));
    QUENCH_ASSIGN(data::DataSet samples,
                  openSamples(data_.getValue(), converted.graph, {}, silent));
    DataSetRunner runner(std::move(samples), silent);
    return self.runWith(runner);
  }

  SampleRunner* runner_;
  mlir::Pass::Option<std::string> data_{*this, "data",
                                        llvm::cl::desc("The samples, as for --calib")};
};

struct EqualizePass : DataPass<EqualizePass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EqualizePass)
  using DataPass::DataPass;

  llvm::StringRef getArgument() const override { return "nn-equalize"; }
  llvm::StringRef getDescription() const override {
    return "Scale up the quiet channels of activations, through the weights around them";
  }

  Status runWith(SampleRunner& runner) { return quantization::equalize(getOperation(), runner); }
};

struct CalibratePass : DataPass<CalibratePass> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CalibratePass)
  using DataPass::DataPass;
  CalibratePass(const CalibratePass& other) : DataPass(other) {}

  llvm::StringRef getArgument() const override { return "nn-calibrate"; }
  llvm::StringRef getDescription() const override {
    return "Run the model on samples and set the range of each tensor that will be quantized";
  }

  Status runWith(SampleRunner& runner) {
    QUENCH_ASSIGN(const auto parsed, parseEnum<quantization::RangeMethod>(method.getValue()));
    return quantization::calibrate(getOperation(), runner, {parsed, fitWeights});
  }

  Option<std::string> method{*this, "method", llvm::cl::desc("mse or minmax"),
                             llvm::cl::init("mse")};
  Option<bool> fitWeights{*this, "fit-weights", llvm::cl::init(true),
                          llvm::cl::desc("Also round the weights to suit the samples")};
};

}  // namespace

Status DataSetRunner::run(mlir::func::FuncOp function, std::string_view task,
                          const quantization::ValueObserver& observer) {
  QUENCH_ASSIGN(const Snapshot snapshot, takeSnapshot(function, /*fixedOrder=*/true));
  QUENCH_ASSIGN(const auto engine, Engine::create(snapshot.model, {.threads = 1, .fuse = false}));
  const std::vector<data::InputSpec> specs = inputSpecsOf(engine->graph());
  InputRanges ranges(engine->graph());
  Stream stream(*engine, samples_);
  const auto runOne = [&](size_t, const data::Sample& sample) -> Status {
    QUENCH_TRY(data::checkCalibrationValues(sample, specs));
    Status observed;
    const auto see = [&](ops::ValueId id, const ops::TensorView& tensor) {
      if (snapshot.values[id] && observed.ok()) {
        observed = observer(snapshot.values[id], tensor);
      }
    };
    QUENCH_TRY(stream.run(sample, see));
    ranges.add(stream.inputs());
    return within(observed, sample.source);
  };
  QUENCH_TRY(forEachSample(samples_, task, reporter_, runOne));
  inputRanges_ = ranges.ranges();
  return {};
}

std::unique_ptr<mlir::Pass> createEqualizePass(SampleRunner& runner) {
  return std::make_unique<EqualizePass>(&runner);
}

std::unique_ptr<mlir::Pass> createCalibratePass(SampleRunner& runner,
                                                const quantization::CalibrationOptions& options) {
  auto pass = std::make_unique<CalibratePass>(&runner);
  pass->method = text(options.method);
  pass->fitWeights = options.fitWeights;
  return pass;
}

void registerCalibrationPasses() {
  mlir::PassRegistration<EqualizePass>();
  mlir::PassRegistration<CalibratePass>();
}

}  // namespace quench::driver
