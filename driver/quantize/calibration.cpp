#include "driver/quantize/calibration.h"

#include "driver/compile/pipeline.h"
#include "driver/execution/input_ranges.h"
#include "driver/execution/samples.h"
#include "driver/execution/stream.h"
#include "ir/to_graph.h"
#include "quantization/apply_scheme.h"
#include "quantization/choose_scheme.h"

namespace quench::driver {
namespace {

class CalibratePass
    : public mlir::PassWrapper<CalibratePass, mlir::OperationPass<mlir::func::FuncOp>> {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CalibratePass)

  explicit CalibratePass(const quantization::Scheme* scheme = nullptr) : scheme_(scheme) {}
  CalibratePass(const CalibratePass& other) : PassWrapper(other), scheme_(other.scheme_) {}

  llvm::StringRef getArgument() const override { return "nn-calibrate"; }
  llvm::StringRef getDescription() const override {
    return "From samples: scale channels, round weights, and set each tensor's range";
  }

  void runOnOperation() override {
    if (scheme_) {
      quantization::applyScheme(getOperation(), *scheme_);
    } else if (const Status outcome = calibrate(getOperation()); !outcome.ok()) {
      mlir::emitError(mlir::UnknownLoc::get(&getContext()), outcome.error().message());
      signalPassFailure();
    }
  }

 private:
  Status calibrate(mlir::func::FuncOp function) const {
    QUENCH_ASSIGN(const auto precision, parseEnum<Precision>(precision_.getValue()));
    QUENCH_ASSIGN(const auto method, parseEnum<quantization::RangeMethod>(method_.getValue()));
    QUENCH_ASSIGN(const auto effort, parseEnum<Effort>(effort_.getValue()));
    Reporter silent;
    QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(function));
    QUENCH_ASSIGN(data::DataSet samples,
                  openSamples(data_.getValue(), converted.graph, {}, silent));
    DataSetRunner runner(std::move(samples), silent);
    const auto layers = quantization::requestedLayers(function, precision);
    QUENCH_ASSIGN(const auto statistics,
                  quantization::Statistics::gather(function, layers, runner, effort));
    QUENCH_ASSIGN(const auto chosen,
                  quantization::chooseScheme(function, statistics, layers, {{method}, effort}));
    quantization::applyScheme(function, chosen.scheme);
    return {};
  }

  const quantization::Scheme* scheme_;
  Option<std::string> data_{*this, "data", llvm::cl::desc("The samples, as for --calib")};
  Option<std::string> precision_{*this, "precision", llvm::cl::init("int8"),
                                 llvm::cl::desc("For the ops that have no nn.precision")};
  Option<std::string> method_{*this, "method", llvm::cl::init("best"),
                              llvm::cl::desc("As for --method")};
  Option<std::string> effort_{*this, "effort", llvm::cl::init("full"),
                              llvm::cl::desc("As for --effort")};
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

std::unique_ptr<mlir::Pass> createCalibratePass(const quantization::Scheme& scheme) {
  return std::make_unique<CalibratePass>(&scheme);
}

void registerCalibrationPasses() { mlir::PassRegistration<CalibratePass>(); }

}  // namespace quench::driver
