#include "driver/commands/golden.h"

#include <deque>

#include "data/files.h"
#include "driver/execution/samples.h"
#include "driver/execution/stream.h"
#include "driver/inspect/reproducibility.h"
#include "golden/inputs.h"
#include "golden/vectors.h"

namespace quench::driver {
namespace {

using golden::Agreement;

/// Whether a last bit of its input can move a float result by a whole step.
bool hasSteps(const ops::Op& op) {
  using enum ops::UnaryKind;
  const auto* unary = std::get_if<ops::Unary>(&op);
  return unary && (unary->kind == round || unary->kind == floor || unary->kind == ceil ||
                   unary->kind == sign);
}

std::vector<Agreement> agreementsOf(const artifact::Program& program) {
  const ops::Graph& graph = program.graph;
  const std::vector<bool> varies = findVaryingValues(program);
  std::vector<Agreement> agreements(graph.values.size(), Agreement::exact);
  const auto isRough = [&](ops::ValueId id) { return agreements[id] == Agreement::rough; };
  for (const ops::Node& node : graph.nodes) {
    for (const ops::ValueId id : node.outputs) {
      const ops::ElementType element = graph.typeOf(id).element;
      if (!varies[id]) {
        continue;
      }
      if (!ops::isFloat(element) || hasSteps(node.op)) {
        agreements[id] = Agreement::unstable;
      } else if (element == ops::ElementType::f16 || std::ranges::any_of(node.inputs, isRough)) {
        agreements[id] = Agreement::rough;
      } else {
        agreements[id] = Agreement::close;
      }
    }
  }
  return agreements;
}

/// Gathers samples, and owns their tensors.
class Recorder {
 public:
  explicit Recorder(const artifact::Program& program) {
    vectors_.agreements = agreementsOf(program);
  }

  /// For the run of the next sample.
  TensorObserver observer() {
    return [this](ops::ValueId id, const ops::TensorView& tensor) {
      results_[id] = golden::digestOf(tensor, vectors_.agreements[id]);
    };
  }

  void add(std::string source, std::span<const ops::Tensor> inputs,
           std::span<const ops::Tensor> outputs) {
    vectors_.samples.push_back(
        {std::move(source), keep(inputs), keep(outputs), std::exchange(results_, {})});
  }

  Result<GoldenFile> finish(const std::string& artifact) {
    vectors_.artifact = std::as_bytes(std::span(artifact));
    QUENCH_ASSIGN(std::string bytes, golden::write(vectors_));
    return GoldenFile{std::move(bytes), vectors_.samples.size()};
  }

 private:
  std::vector<ops::TensorView> keep(std::span<const ops::Tensor> tensors) {
    std::vector<ops::TensorView> views;
    for (const ops::Tensor& tensor : tensors) {
      views.push_back(tensors_.emplace_back(tensor));
    }
    return views;
  }

  golden::Vectors vectors_;
  std::deque<ops::Tensor> tensors_;
  std::map<ops::ValueId, golden::Digest> results_;
};

Status recordData(const GoldenRequest& request, Engine& simulator, Recorder& recorder,
                  Reporter& reporter) {
  const artifact::Program& program = simulator.program();
  QUENCH_ASSIGN(const data::DataSet samples,
                openSamples(*request.data, program.graph, program.image, reporter, program.states));
  Stream stream(simulator, samples);
  const auto record = [&](size_t index, const data::Sample& sample) -> Status {
    QUENCH_ASSIGN(const auto outputs, stream.run(sample, recorder.observer()));
    // The file goes to other machines, so it does not say where the data lies on this one.
    const std::optional<size_t> row = samples.stackIndex(index);
    recorder.add(text(samples.relativePath(index).string(), row ? text('[', *row, ']') : ""),
                 stream.inputs(), outputs);
    return {};
  };
  return forEachSample(samples, "Simulating", reporter, record, request.samples);
}

Status recordNoise(const GoldenRequest& request, Engine& simulator, Recorder& recorder,
                   Reporter& reporter) {
  for (size_t index = 0; index < request.samples; ++index) {
    const uint64_t seed = request.seed + index;
    const std::vector<ops::Tensor> inputs = golden::makeUpInputs(simulator.program(), seed);
    QUENCH_ASSIGN(const auto outputs,
                  within(simulator.run(inputs, recorder.observer()),
                         "the model does not run on noise, so give it samples with --data"));
    recorder.add(text("seed ", seed), inputs, outputs);
    reporter.progress("Simulating", index + 1, request.samples);
  }
  return {};
}

}  // namespace

Result<GoldenFile> makeGoldenFile(const GoldenRequest& request, Reporter& reporter) {
  QUENCH_ASSIGN(const auto model, loadArtifact(request.artifact, {runtime::RegionUse::portable}));
  QUENCH_ASSIGN(const std::string artifact, data::readFile(request.artifact));
  QUENCH_ASSIGN(const auto simulator, Engine::create(model, {EngineKind::simulator}));
  Recorder recorder(model->program());
  QUENCH_TRY((request.data ? recordData : recordNoise)(request, *simulator, recorder, reporter));
  return recorder.finish(artifact);
}

}  // namespace quench::driver
