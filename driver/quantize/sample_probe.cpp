#include "driver/quantize/sample_probe.h"

#include <cmath>

#include "driver/compare/metrics.h"
#include "driver/compile/pipeline.h"
#include "driver/execution/samples.h"
#include "driver/execution/stream.h"
#include "quantization/costs.h"

namespace quench::driver {
namespace {

// For all trials together, in the units of costOf: about half a minute of one core. A count of
// work, unlike a clock, gives the same artifact on every machine.
constexpr double kWork = 6e12;
constexpr double kFewestSamples = 2;
constexpr double kMostSamples = 64;

size_t affordableSamples(mlir::func::FuncOp function, size_t trials) {
  double cost = 1;
  for (const nn::CoreOp op : function.getOps<nn::CoreOp>()) {
    cost += quantization::costOf(op, Precision::f32);
  }
  const double count = kWork / cost / static_cast<double>(trials + 1);
  return static_cast<size_t>(std::clamp(count, kFewestSamples, kMostSamples));
}

/// The snapshot's model borrows from the IR, so the engine must not outlast a change to that.
Result<std::unique_ptr<Engine>> engineFor(mlir::func::FuncOp function) {
  QUENCH_ASSIGN(const Snapshot snapshot, takeSnapshot(function, /*fixedOrder=*/true));
  return Engine::create(snapshot.model, {.threads = 0});
}

}  // namespace

Status SampleProbe::start(mlir::func::FuncOp function, size_t trials) {
  trials_ = trials;
  QUENCH_ASSIGN(const auto engine, engineFor(function));
  Stream stream(*engine, samples_);
  const auto keep = [&](size_t, const data::Sample& sample) -> Status {
    Case& kept = cases_.emplace_back();
    QUENCH_ASSIGN(kept.outputs, stream.run(sample));
    kept.inputs.assign(stream.inputs().begin(), stream.inputs().end());
    return {};
  };
  Reporter silent;
  return forEachSample(samples_, "", silent, keep, affordableSamples(function, trials));
}

Result<std::vector<double>> SampleProbe::measure(mlir::func::FuncOp function) {
  QUENCH_ASSIGN(const auto engine, engineFor(function));
  std::vector<ErrorMeter> meters(std::min(engine->graph().outputs.size(), outputLimit_));
  for (const Case& each : cases_) {
    QUENCH_ASSIGN(const std::vector<ops::Tensor> outputs, engine->run(each.inputs));
    for (const auto [meter, expected, actual] : llvm::zip(meters, each.outputs, outputs)) {
      if (expected.shape() == actual.shape()) {
        meter.add(realValues(expected), realValues(actual));
      }
    }
  }
  reporter_.progress("Measuring sensitivity", ++done_, trials_);
  std::vector<double> noise;
  noise.reserve(meters.size());
  for (const ErrorMeter& meter : meters) {
    // Whole hundredths of a decibel hide any difference between maths libraries.
    noise.push_back(std::pow(10, -std::round(meter.sqnrDb() * 100) / 1000));
  }
  return noise;
}

}  // namespace quench::driver
