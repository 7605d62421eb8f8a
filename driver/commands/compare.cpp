#include "driver/commands/compare.h"

#include "data/files.h"
#include "data/labels.h"
#include "driver/compile/pipeline.h"
#include "driver/compile/ports.h"
#include "driver/execution/samples.h"
#include "driver/formats/provenance.h"
#include "driver/report/page.h"
#include "driver/split/chain.h"

namespace quench::driver {
namespace {

// The page's times show where the work is. `bench` is for exact ones.
constexpr double kTimingSeconds = 0.1;

/// The values that the artifact records, and those that the user gives again.
Result<std::map<std::string, ops::Tensor>> matchConstants(const frontend::OnnxModel& model,
                                                          const artifact::Program& program,
                                                          const CompareRequest& request) {
  std::map<std::string, ops::Tensor> constants = recordedConstants(program.provenance.options);
  for (const auto& [name, given] : request.constants) {
    const auto [recorded, isNew] = constants.try_emplace(name, given);
    if (isNew) {
      continue;
    }
    QUENCH_ASSIGN(const ops::Tensor before, model.asDeclared(name, recorded->second));
    QUENCH_ASSIGN(const ops::Tensor now, model.asDeclared(name, given));
    QUENCH_REQUIRE(std::ranges::equal(before.view().bytes(), now.view().bytes()), "--const ", name,
                   ": ", request.artifact.string(),
                   " was compiled with another value; leave the option out");
  }
  return constants;
}

/// The options that import the model with the artifact's inputs and outputs.
Result<frontend::ImportOptions> matchPorts(frontend::OnnxModel& model,
                                           const artifact::Program& program,
                                           const CompareRequest& request) {
  const ops::Graph& graph = program.graph;
  frontend::ImportOptions options;
  QUENCH_ASSIGN(options.constants, matchConstants(model, program, request));
  options.maxPasses = recordedMaxPasses(program.provenance.options);
  const std::optional<ops::Extents> imageShape =
      program.image.frame ? recordedImageShape(program.provenance.options) : std::nullopt;
  for (const ops::Port& input : graph.inputs) {
    const auto declared =
        std::ranges::find(model.inputs(), input.name, &frontend::DeclaredInput::name);
    const bool isFrame = imageShape && std::ranges::count(program.states, input.name,
                                                          &artifact::StatePair::input) == 0;
    const bool isChanged = isFrame || graph.values[input.value].quantization;
    QUENCH_REQUIRE(declared != model.inputs().end() &&
                       (isChanged || declared->element == graph.typeOf(input.value).element),
                   request.artifact.string(), " is not compiled from ", request.model.string(),
                   ", which has no ", graph.typeOf(input.value).element, " input '", input.name,
                   "'");
    QUENCH_REQUIRE(!options.constants.contains(input.name), "--const ", input.name,
                   ": the artifact still takes this input");
    options.shapes[input.name] =
        isFrame ? ops::shapeOf(*imageShape) : graph.typeOf(input.value).shape;
  }
  for (const ops::Port& output : graph.outputs) {
    options.outputs.push_back(output.name);
  }
  QUENCH_TRY(model.dropInputsUnusedBy(
      options.outputs, llvm::to_vector_of<std::string>(llvm::make_first_range(options.shapes))));
  for (const frontend::DeclaredInput& input : model.inputs()) {
    QUENCH_REQUIRE(options.shapes.contains(input.name) || options.constants.contains(input.name),
                   request.artifact.string(), " lacks the input '", input.name, "' of ",
                   request.model.string(), "; if it was fixed, repeat --const ", input.name,
                   "=FILE.npy");
  }
  return options;
}

/// The float model takes the data before it is rounded for an input that is exposed as integers.
ops::Graph withRealInputs(ops::Graph graph) {
  for (const ops::Port& input : graph.inputs) {
    if (ops::Value& value = graph.values[input.value]; value.quantization) {
      value.type.element = ops::ElementType::f32;
    }
  }
  return graph;
}

Result<std::vector<int64_t>> findLabels(const CompareRequest& request, const ops::Graph& graph,
                                        const data::DataSet& samples, Reporter& reporter) {
  const std::optional<int64_t> classes = classCountOf(graph);
  if (request.labels) {
    QUENCH_REQUIRE(classes,
                   "--labels needs a classifier, whose first output is one vector of scores");
    return data::readLabels(*request.labels, samples, *classes);
  }
  if (!classes) {
    return std::vector<int64_t>();
  }
  // Folders need not be classes, so failing to read them as such is no error.
  auto labels = data::labelsFromFolders(samples, *classes);
  if (!labels.ok()) {
    reporter.note(text("the folders give no labels: ", labels.error().message()));
    return std::vector<int64_t>();
  }
  return labels->value_or(std::vector<int64_t>());
}

/// Passes everything on, and keeps the warnings for the page.
class WarningLog : public Reporter {
 public:
  explicit WarningLog(Reporter& next) : next_(next) {}

  void note(std::string_view message) override { next_.note(message); }
  void warning(std::string_view message) override {
    warnings_.emplace_back(message);
    next_.warning(message);
  }
  void progress(std::string_view task, size_t done, size_t total) override {
    next_.progress(task, done, total);
  }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Reporter& next_;
  std::vector<std::string> warnings_;
};

/// The artifact or the split that a request names.
struct Subject {
  ComparedModel model;
  std::shared_ptr<const artifact::Program> program;
  /// The parts of a split as one artifact, for the layers' own errors and the page.
  std::unique_ptr<const JoinedFile> joined;
};

Result<Subject> openArtifact(const CompareRequest& request) {
  QUENCH_TRY(refuseUnlessSplit(request.oneAtATime, "--one-at-a-time"));
  QUENCH_ASSIGN(const auto model, loadArtifact(request.artifact, modelOptionsOf(request.engine)));
  return Subject{{std::bind_front(&Engine::create, model), model}, {model, &model->program()}};
}

Result<Subject> openSplit(const CompareRequest& request) {
  QUENCH_REQUIRE(!request.oneAtATime || !request.report,
                 "--report needs all parts in memory; leave out --one-at-a-time");
  QUENCH_ASSIGN(const auto split, SplitModel::open(request.artifact));
  QUENCH_TRY(request.report ? split->checkSpares(*request.report, "--report") : Status());
  Subject subject{.program = {split, &split->outline()}};
  subject.model.createEngine =
      [split, &request](const EngineOptions& options) -> Result<std::unique_ptr<Engine>> {
    QUENCH_ASSIGN(std::unique_ptr<Engine> chain, Chain::create(split, options, request.oneAtATime));
    return chain;
  };
  if (!request.oneAtATime && !request.outputsOnly) {
    QUENCH_ASSIGN(subject.joined, split->join());
    QUENCH_ASSIGN(subject.model.whole,
                  loadArtifact(subject.joined->path(), {runtime::RegionUse::none}));
  }
  return subject;
}

Status writeReport(const CompareRequest& request, const std::filesystem::path& artifact,
                   const Comparison& comparison, const WarningLog& log) {
  // The data may lack state that the artifact does not know to be state.
  BenchRequest timing{artifact,
                      request.states.empty() ? std::optional(request.data) : std::nullopt,
                      request.engine.threads,
                      kTimingSeconds,
                      /*profile=*/true,
                      request.engine.deployment};
  timing.deployment.devices = modelOptionsOf(request.engine);
  Reporter silent;
  QUENCH_ASSIGN(const Benchmark benchmark, bench(timing, silent));
  QUENCH_ASSIGN(const auto candidate, loadArtifact(artifact, {runtime::RegionUse::none}));
  const auto fileBytes = static_cast<int64_t>(std::filesystem::file_size(artifact));
  return data::writeFile(
      *request.report,
      report::render({request.model.filename().string(), request.artifact.filename().string(),
                      candidate->program().graph, inspect(*candidate, fileBytes), comparison,
                      benchmark, log.warnings()}));
}

}  // namespace

Result<Comparison> compare(const CompareRequest& request, Reporter& user) {
  WarningLog reporter(user);
  QUENCH_ASSIGN(frontend::OnnxModel onnx, frontend::OnnxModel::load(request.model));
  QUENCH_ASSIGN(Subject subject,
                isSplitFile(request.artifact) ? openSplit(request) : openArtifact(request));
  const artifact::Program& program = *subject.program;
  QUENCH_ASSIGN(const frontend::ImportOptions importOptions, matchPorts(onnx, program, request));
  if (onnx.sha256() != program.provenance.sourceSha256) {
    reporter.warning(text(request.artifact.string(), " was compiled from a file other than ",
                          request.model.string()));
  }
  const auto& states = request.states.empty() ? program.states : request.states;
  QUENCH_TRY(artifact::validateStates(program.graph, states));
  QUENCH_ASSIGN(
      const data::DataSet samples,
      openSamples(request.data, withRealInputs(program.graph), program.image, reporter, states));
  QUENCH_TRY(warnIfRowsAreSamples(program.graph, samples, reporter));
  ComparisonOptions options{.engine = request.engine,
                            .layers = !request.outputsOnly,
                            .alwaysBlame = request.report.has_value(),
                            .histograms = request.report.has_value(),
                            .k = request.top.value_or(kDefaultTopK)};
  QUENCH_ASSIGN(options.labels, findLabels(request, program.graph, samples, reporter));
  QUENCH_REQUIRE(!request.top || !options.labels.empty(),
                 "--top needs a classifier, and --labels or --data in a folder for each class");

  // The optimized float model has the artifact's layout, so layers can be compared as they are.
  QUENCH_ASSIGN(const auto pipeline, Pipeline::fromOnnx(std::move(onnx), importOptions));
  QUENCH_TRY(pipeline->optimize());
  QUENCH_TRY(takeFrames(*pipeline, program.image, program.states));
  QUENCH_TRY(pipeline->dequantizeWeights());
  const bool fixedOrder = request.engine.kind == EngineKind::runtime;
  QUENCH_ASSIGN(const Snapshot reference, takeSnapshot(pipeline->function(), fixedOrder));
  QUENCH_ASSIGN(Comparison comparison,
                compareModels(reference.model, subject.model, samples, options, reporter));
  if (request.report) {
    // The timing loads it again, and a device need not have room for it twice.
    const auto joined = std::exchange(subject, {}).joined;
    QUENCH_TRY(
        writeReport(request, joined ? joined->path() : request.artifact, comparison, reporter));
  }
  return comparison;
}

}  // namespace quench::driver
