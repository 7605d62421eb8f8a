#include "driver/commands/bench.h"

#include <cmath>
#include <map>

#include "driver/execution/samples.h"
#include "driver/execution/timing.h"
#include "golden/inputs.h"
#include "runtime/session.h"

namespace quench::driver {
namespace {

constexpr size_t kMinRuns = 5;
// Each run's time is kept, and a tiny model makes this many in a second.
constexpr size_t kMaxRuns = 10'000'000;
// A profile keeps a time for each step of each run, and its medians settle long before this.
constexpr size_t kMaxProfiledRuns = 1000;

/// Repeats `run`, and gives the time of each repetition.
Result<std::vector<double>> repeat(const std::function<Status()>& run, double seconds,
                                   size_t maxRuns, std::string_view task, Reporter& reporter) {
  constexpr size_t kPercent = 100;
  std::vector<double> times;
  size_t reported = 0;
  for (const Clock::time_point begin = Clock::now(); reported < kPercent;) {
    const Clock::time_point start = Clock::now();
    QUENCH_TRY(run());
    times.push_back(millisecondsSince(start));
    const double byTime = std::min(millisecondsSince(begin) / 1000 / seconds, 1.0);
    const size_t done = times.size() == maxRuns ? kPercent
                                                : std::min(static_cast<size_t>(byTime * kPercent),
                                                           times.size() * kPercent / kMinRuns);
    if (done > reported) {
      reporter.progress(task, reported = done, kPercent);
    }
  }
  return times;
}

class Profiler : public runtime::Observer {
 public:
  explicit Profiler(const ops::Graph& graph) : graph_(graph) {}

  void stepDone(const runtime::Step& step) override {
    auto& [summary, times, deviceTimes] = steps_[step.firstNode];
    for (size_t member = summary.ops.size(); member < step.nodeCount; ++member) {
      summary.ops.push_back(summarize(graph_, graph_.nodes[step.firstNode + member]));
      summary.kernel = step.kernel;
    }
    times.push_back(static_cast<double>(step.nanoseconds) / 1e6);
    deviceTimes.resize(step.deviceNanoseconds.size());
    for (size_t member = 0; member < deviceTimes.size(); ++member) {
      deviceTimes[member].push_back(static_cast<double>(step.deviceNanoseconds[member]) / 1e6);
    }
  }
  bool wantsDeviceTimes() const override { return true; }

  std::vector<StepTime> medians() const {
    std::vector<StepTime> profile;
    for (const auto& [first, step] : steps_) {
      profile.push_back(step.summary);
      profile.back().medianMs = percentile(step.times, 50);
      profile.back().firstNode = first;
      for (const std::vector<double>& times : step.deviceTimes) {
        profile.back().deviceMs.push_back(percentile(times, 50));
      }
    }
    return profile;
  }

 private:
  struct Record {
    StepTime summary;
    std::vector<double> times;
    /// By op.
    std::vector<std::vector<double>> deviceTimes;
  };

  const ops::Graph& graph_;
  std::map<uint32_t, Record> steps_;
};

}  // namespace

Status BenchRequest::check() const {
  QUENCH_REQUIRE(seconds > 0 && std::isfinite(seconds), "--seconds must be positive");
  return {};
}

void Benchmark::setTimes(const std::vector<double>& times) {
  runs = times.size();
  minMs = percentile(times, 0);
  medianMs = percentile(times, 50);
  p90Ms = percentile(times, 90);
}

Result<std::vector<ops::Tensor>> chooseInputs(const BenchRequest& request,
                                              const artifact::Program& program,
                                              Reporter& reporter) {
  if (!request.data) {
    return golden::makeUpInputs(program);
  }
  QUENCH_ASSIGN(const auto samples,
                openSamples(*request.data, program.graph, program.image, reporter, program.states));
  QUENCH_ASSIGN(data::Sample sample, samples.load(0));
  return std::move(sample.inputs);
}

Result<Benchmark> bench(const BenchRequest& request, Reporter& reporter) {
  QUENCH_TRY(request.check());
  const Clock::time_point loading = Clock::now();
  QUENCH_ASSIGN(const auto model, loadArtifact(request.artifact, request.deployment.devices));
  const runtime::SessionOptions options =
      sessionOptionsOf({.threads = request.threads, .deployment = request.deployment});
  QUENCH_ASSIGN(const auto session, runtime::Session::create(model, options));
  const double loadMs = millisecondsSince(loading);

  const ops::Graph& graph = model->program().graph;
  QUENCH_ASSIGN(const std::vector<ops::Tensor> inputs,
                chooseInputs(request, model->program(), reporter));
  std::vector<ops::Tensor> outputs = allocate(graph, graph.outputs);
  const std::vector<ops::TensorView> inputViews(inputs.begin(), inputs.end());
  std::vector<ops::MutableTensorView> outputViews;
  std::ranges::transform(outputs, std::back_inserter(outputViews), &ops::Tensor::mutableView);
  const auto run = [&](runtime::Observer* observer) {
    return session->run(inputViews, outputViews, observer);
  };

  const Clock::time_point first = Clock::now();
  const Status ran = run(nullptr);
  QUENCH_REQUIRE(ran.ok(), ran.error().message(),
                 request.data ? "" : "; the input was noise, so give a sample with --data");
  Benchmark result{std::string(model->instructionSet()), session->threads(),
                   loadMs + millisecondsSince(first)};
  QUENCH_ASSIGN(
      const std::vector<double> times,
      repeat(std::bind_front(run, nullptr), request.seconds, kMaxRuns, "Timing", reporter));
  result.setTimes(times);
  result.workspaceBytes = runtime::Session::workspaceBytes(*model, options);
  result.devices = model->devices();
  result.deviceCache = model->cacheUse();
  if (request.profile) {
    Profiler profiler(graph);
    QUENCH_TRY(repeat(std::bind_front(run, &profiler), request.seconds, kMaxProfiledRuns,
                      "Profiling", reporter));
    result.profile = profiler.medians();
  }
  return result;
}

}  // namespace quench::driver
