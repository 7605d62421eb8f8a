#include "driver/split/chain_bench.h"

#include "data/files.h"
#include "driver/execution/process_memory.h"
#include "driver/execution/timing.h"
#include "driver/split/chain.h"
#include "driver/split/chart.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;

/// The whole and the chain take turns of this length, so a change in the machine's speed hits both.
constexpr double kTurnMs = 25;
constexpr size_t kMinTurns = 5;

/// The whole model, ready to run.
struct Whole {
  std::unique_ptr<runtime::Session> session;
  std::vector<ops::Tensor> outputs;
  std::vector<ops::MutableTensorView> views;

  Status run(std::span<const ops::TensorView> inputs) { return session->run(inputs, views); }
};

/// The first run of a turn only brings the caches back, and `counted` hears of the others.
Status takeTurn(const std::function<Status()>& run, const std::function<void(double)>& counted) {
  const Clock::time_point begin = Clock::now();
  QUENCH_TRY(run());
  do {
    const Clock::time_point start = Clock::now();
    QUENCH_TRY(run());
    counted(millisecondsSince(start));
  } while (millisecondsSince(begin) < kTurnMs);
  return {};
}

Status checkSamePorts(const fs::path& path, const ops::Graph& chain) {
  QUENCH_ASSIGN(const auto model, loadArtifact(path, {.regions = runtime::RegionUse::none}));
  const ops::Graph& whole = model->program().graph;
  const auto isSame = [&](const ops::Port& left, const ops::Port& right) {
    return left.name == right.name && whole.typeOf(left.value) == chain.typeOf(right.value);
  };
  QUENCH_REQUIRE(std::ranges::equal(whole.inputs, chain.inputs, isSame) &&
                     std::ranges::equal(whole.outputs, chain.outputs, isSame),
                 "--whole ", path.string(), ": has other inputs or outputs than the split model");
  return {};
}

class Race {
 public:
  Race(const ChainBenchRequest& request, std::shared_ptr<const SplitModel> model, fs::path whole,
       std::span<const ops::Tensor> inputs)
      : request_(request),
        engine_{.threads = request.bench.threads, .deployment = request.bench.deployment},
        model_(std::move(model)),
        wholePath_(std::move(whole)),
        inputs_(inputs.begin(), inputs.end()),
        result_{request.oneAtATime} {
    for (const SplitModel::Part& part : model_->parts()) {
      result_.parts.push_back({part.path.filename().string()});
    }
  }

  Result<ChainBenchmark> run(Reporter& reporter) && {
    QUENCH_TRY(timeColdRuns());
    QUENCH_ASSIGN(Whole whole, loadWhole());
    QUENCH_ASSIGN(const auto chain, Chain::create(model_, engine_, request_.oneAtATime));
    QUENCH_TRY(timeHotRuns(whole, *chain, reporter));
    QUENCH_TRY(addUpMemory(*whole.session, *chain));
    return std::move(result_);
  }

 private:
  Result<Whole> loadWhole() const {
    QUENCH_ASSIGN(const auto model, loadArtifact(wholePath_, modelOptionsOf(engine_)));
    Whole whole;
    QUENCH_ASSIGN(whole.session, runtime::Session::create(model, sessionOptionsOf(engine_)));
    whole.outputs = allocate(model->program().graph, model->program().graph.outputs);
    std::ranges::transform(whole.outputs, std::back_inserter(whole.views),
                           &ops::Tensor::mutableView);
    return whole;
  }

  Status timeColdRuns() {
    using Figures = Result<std::vector<double>>;
    const auto runWhole = [&]() -> Figures {
      const Clock::time_point start = Clock::now();
      QUENCH_ASSIGN(Whole whole, loadWhole());
      QUENCH_TRY(whole.run(inputs_));
      return std::vector{millisecondsSince(start)};
    };
    const auto runChain = [&]() -> Figures {
      const Clock::time_point start = Clock::now();
      QUENCH_ASSIGN(const auto chain, Chain::create(model_, engine_, request_.oneAtATime));
      QUENCH_TRY(chain->runInPlace(inputs_));
      std::vector figures{millisecondsSince(start)};
      for (const Chain::PartTimes& part : chain->times()) {
        figures.push_back(part.loadMs + part.runMs);
      }
      return figures;
    };
    QUENCH_ASSIGN(const FreshRun chain, runInFreshProcess(runChain));
    QUENCH_ASSIGN(const FreshRun whole, runInFreshProcess(runWhole));
    for (const auto& [measured, fresh] :
         {std::pair(&result_.whole, &whole), {&result_.chain, &chain}}) {
      measured->timing.coldMs = fresh->figures[0];
      measured->peakBytes = fresh->peakBytes;
    }
    for (size_t index = 0; index < result_.parts.size(); ++index) {
      result_.parts[index].coldMs = chain.figures[index + 1];
    }
    return {};
  }

  Status timeHotRuns(Whole& whole, Chain& chain, Reporter& reporter) {
    constexpr size_t kPercent = 100;
    std::vector<double> wholeTimes;
    std::vector<double> chainTimes;
    std::vector<std::vector<double>> partTimes(result_.parts.size());
    const auto countChain = [&](double total) {
      chainTimes.push_back(total);
      for (const auto& [times, part] : llvm::zip(partTimes, chain.times())) {
        times.push_back(part.runMs + (request_.oneAtATime ? part.loadMs : 0));
      }
    };
    const Clock::time_point begin = Clock::now();
    for (size_t turns = 1, done = 0; done < kPercent; ++turns) {
      QUENCH_TRY(takeTurn([&] { return whole.run(inputs_); },
                          [&](double time) { wholeTimes.push_back(time); }));
      QUENCH_TRY(takeTurn([&] { return chain.runInPlace(inputs_); }, countChain));
      const double byTime = std::min(millisecondsSince(begin) / 1000 / request_.bench.seconds, 1.0);
      done = std::min(static_cast<size_t>(byTime * kPercent), turns * kPercent / kMinTurns);
      reporter.progress("Timing", done, kPercent);
    }
    for (const auto& [timing, times] :
         {std::pair(&result_.whole.timing, &wholeTimes), {&result_.chain.timing, &chainTimes}}) {
      timing->instructionSet = whole.session->model().instructionSet();
      timing->threads = whole.session->threads();
      timing->devices = whole.session->model().devices();
      timing->setTimes(*times);
    }
    for (const auto& [part, times] : llvm::zip(result_.parts, partTimes)) {
      part.medianMs = percentile(times, 50);
    }
    return {};
  }

  Status addUpMemory(const runtime::Session& session, const Chain& chain) {
    const auto wholeBytes = static_cast<int64_t>(fs::file_size(wholePath_));
    const Memory whole = memoryOf(session.model(), wholeBytes, session.threads());
    result_.whole.timing.workspaceBytes = whole.workspace;
    result_.whole.timing.deviceCache = session.model().cacheUse();
    result_.whole.memoryBytes = whole.total();

    int64_t& workspace = result_.chain.timing.workspaceBytes;
    int64_t together = whole.inputs;
    int64_t largest = 0;
    for (const auto& [index, part] : llvm::enumerate(model_->parts())) {
      QUENCH_ASSIGN(const auto model, chain.modelOfPart(index));
      const Memory own = memoryOf(*model, part.fileBytes, session.threads());
      result_.parts[index].memoryBytes =
          own.total() + waitingBytes(chain.graph(), part.begin, part.end);
      largest = std::max(largest, result_.parts[index].memoryBytes);
      workspace = std::max(workspace, own.workspace);
      together += own.model + own.outputs;
      result_.chain.timing.deviceCache.hits += model->cacheUse().hits;
      result_.chain.timing.deviceCache.misses += model->cacheUse().misses;
    }
    result_.chain.memoryBytes = request_.oneAtATime ? largest : together + workspace;
    return {};
  }

  const ChainBenchRequest& request_;
  EngineOptions engine_;
  std::shared_ptr<const SplitModel> model_;
  fs::path wholePath_;
  std::vector<ops::TensorView> inputs_;
  ChainBenchmark result_;
};

}  // namespace

Result<ChainBenchmark> benchChain(const ChainBenchRequest& request, Reporter& reporter) {
  QUENCH_TRY(request.bench.check());
  QUENCH_REQUIRE(!request.bench.profile, "--profile takes one artifact; give it one of the parts");
  QUENCH_ASSIGN(const auto model, SplitModel::open(request.bench.artifact));
  QUENCH_TRY(request.chart ? model->checkSpares(*request.chart, "--chart") : Status());
  std::unique_ptr<const JoinedFile> joined;
  if (request.whole) {
    QUENCH_TRY(checkSamePorts(*request.whole, model->outline().graph));
  } else {
    QUENCH_ASSIGN(joined, model->join());
  }
  QUENCH_ASSIGN(const std::vector<ops::Tensor> inputs,
                chooseInputs(request.bench, model->outline(), reporter));
  QUENCH_ASSIGN(
      ChainBenchmark result,
      Race(request, model, joined ? joined->path() : *request.whole, inputs).run(reporter));
  QUENCH_TRY(request.chart ? data::writeFile(*request.chart, drawChart(result)) : Status());
  return result;
}

}  // namespace quench::driver
