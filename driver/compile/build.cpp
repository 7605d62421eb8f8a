#include "driver/compile/build.h"

#include <set>

#include "llvm/Support/xxhash.h"

#include "artifact/reader.h"
#include "artifact/writer.h"
#include "codegen/codegen.h"
#include "data/files.h"
#include "driver/compile/input_shapes.h"
#include "driver/compile/placement.h"
#include "driver/compile/ports.h"
#include "driver/formats/bytecode.h"
#include "driver/formats/provenance.h"
#include "driver/inspect/bare_metal.h"
#include "driver/quantize/quantize.h"
#include "driver/text/spelling.h"
#include "frontend/tensor_names.h"
#include "ir/to_graph.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCompiler = "quench " QUENCH_VERSION;

/// Saved statistics hold it, so it must stay as it is.
Result<uint64_t> hashOf(const std::map<std::string, ops::Tensor>& constants,
                        const frontend::OnnxModel& model) {
  uint64_t sum = 0;
  for (const auto& [name, given] : constants) {
    QUENCH_ASSIGN(const ops::Tensor value, model.asDeclared(name, given));
    const std::span<const std::byte> bytes = value.view().bytes();
    const llvm::StringRef chars(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    sum += llvm::xxh3_64bits(text(name, '=', llvm::xxh3_64bits(chars)));
  }
  return sum;
}

/// Each value of `--outputs` is the name of a tensor, or else a list of names.
Result<std::vector<std::string>> findOutputs(std::span<const std::string> values,
                                             const std::set<std::string_view>& tensors,
                                             std::span<const frontend::ListedNode> nodes) {
  std::vector<std::string> outputs;
  for (const std::string& value : values) {
    llvm::SmallVector<llvm::StringRef> names;
    llvm::StringRef(value).split(names, ',', /*MaxSplit=*/tensors.contains(value) ? 0 : -1);
    for (const llvm::StringRef each : names) {
      const std::string& name = outputs.emplace_back(each);
      const auto node = std::ranges::find(nodes, name, &frontend::ListedNode::name);
      QUENCH_REQUIRE(tensors.contains(name), "--outputs: the model has no tensor named '", name,
                     node == nodes.end()
                         ? text("'; the nearest are ", quoteNearest(name, tensors))
                         : text("'; that node gives '", join(node->outputs, "', '"), "'"));
    }
  }
  return outputs;
}

Result<Build> fromOnnx(const fs::path& path, const CompileOptions& options, Reporter& reporter) {
  QUENCH_ASSIGN(frontend::OnnxModel onnx, frontend::OnnxModel::load(path));
  QUENCH_ASSIGN(const uint64_t constantsHash, hashOf(options.constants, onnx));
  Build build{
      .checkpoint = {.sourceBytes = onnx.fileBytes(),
                     .constantsHash = constantsHash,
                     .image = options.image,
                     .provenance = {std::string(kCompiler), onnx.sha256(), recordImport(options)}}};
  build.checkpoint.states = options.states;
  build.onnxNodes = frontend::listNodes(onnx);
  std::vector<std::string> outputs;
  if (!options.outputs.empty()) {
    QUENCH_ASSIGN(outputs,
                  findOutputs(options.outputs, frontend::tensorNames(onnx), build.onnxNodes));
    QUENCH_TRY(onnx.dropInputsUnusedBy(outputs));
  }
  QUENCH_ASSIGN(auto shapes, resolveInputShapes(onnx.inputs(), options, reporter));
  const frontend::ImportOptions importOptions{std::move(shapes), options.constants, outputs,
                                              options.maxPasses,
                                              std::bind_front(&Reporter::warning, &reporter)};
  QUENCH_ASSIGN(build.pipeline,
                Pipeline::fromOnnx(std::move(onnx), importOptions, options.dumpFolder));
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(build.pipeline->function()));
  QUENCH_TRY(artifact::validateStates(converted.graph, options.states));
  QUENCH_TRY(prepareForFrames(build.pipeline->function(), options, build.checkpoint));
  return build;
}

Status resume(Build& build, const CompileOptions& options, Stage last) {
  QUENCH_ASSIGN(build.checkpoint, Checkpoint::detachFrom(build.pipeline->module()));
  Checkpoint& saved = build.checkpoint;
  QUENCH_REQUIRE(saved.provenance.compiler == kCompiler, "was saved by ", saved.provenance.compiler,
                 ", but this is ", kCompiler, "; save it again");
  QUENCH_REQUIRE(saved.stage <= last, "is past the ", last, " stage already");
  for (const OptionSpec* option : options.given) {
    QUENCH_REQUIRE(option->last > saved.stage, "was saved after the ", saved.stage, " stage, so --",
                   option->name, " can no longer take effect; start again from the ONNX model");
  }
  if (options.image != ops::ImageOptions()) {
    QUENCH_REQUIRE(saved.image == ops::ImageOptions() || saved.image == options.image,
                   "was saved with other image options; leave them out to keep those");
    saved.image = options.image;
  }
  return {};
}

Result<Build> open(const fs::path& path, const CompileOptions& options, Stage last,
                   Reporter& reporter) {
  // Looking at the start of a pipe would consume it.
  std::error_code ignored;
  const Result<std::string> start =
      fs::is_regular_file(path, ignored) ? data::readFileStart(path) : std::string();
  if (!start.ok() || !isBytecode(*start)) {
    return fromOnnx(path, options, reporter);
  }
  Build build;
  QUENCH_ASSIGN(build.pipeline, Pipeline::fromMlir(path, options.dumpFolder));
  QUENCH_TRY(within(resume(build, options, last), path.string()));
  return build;
}

}  // namespace

Result<Build> Build::run(const fs::path& model, const CompileOptions& options, Stage last,
                         Reporter& reporter) {
  QUENCH_TRY(options.check());
  for (const OptionSpec* option : options.given) {
    QUENCH_REQUIRE(option->first <= last, "--", option->name, " has no effect up to the ", last,
                   " stage; give it when compiling the saved model");
  }
  QUENCH_ASSIGN(Placement placement, openPlacement(options.targets));
  QUENCH_ASSIGN(Build build, open(model, options, last, reporter));
  build.placement = std::move(placement);
  const Stage done = std::exchange(build.checkpoint.stage, last);
  const auto isDue = [&](Stage stage) { return done < stage && stage <= last; };
  if (options.calibration && last < Stage::quantize) {
    reporter.note(
        "so far --calib serves only to settle open dimensions; give it again to quantize");
  }
  const Checkpoint& checkpoint = build.checkpoint;
  QUENCH_TRY(requestIntegerPorts(build.pipeline->function(), options, checkpoint.states));
  if (isDue(Stage::optimize)) {
    QUENCH_TRY(build.pipeline->optimize());
    QUENCH_TRY(takeFrames(*build.pipeline, checkpoint.image, checkpoint.states));
  }
  QUENCH_TRY(applyPlacement(build, options.targets));
  if (isDue(Stage::quantize)) {
    QUENCH_TRY(quantize(build, options, isDue(Stage::schedule), reporter));
  }
  if (build.budget && build.budget->met && last < Stage::schedule) {
    reporter.note(text("the budget is met: ", *build.budget));
  }
  if (isDue(Stage::schedule)) {
    build.cpu = options.cpu ? *ops::findCpu(*options.cpu) : ops::Cpu();
    QUENCH_TRY(checkPrecision(build));
    QUENCH_TRY(build.schedule());
    QUENCH_TRY(reportPlacement(build, reporter));
  }
  return build;
}

Status Build::schedule() const {
  if (checkpoint.precision != Precision::f32) {
    QUENCH_TRY(pipeline->lowerToIntegers());
  }
  QUENCH_TRY(exposeIntegerPorts(*pipeline));
  return pipeline->schedule(placement);
}

Result<std::string> Build::toArtifact() const {
  return toArtifact(pipeline->function(), checkpoint);
}

Result<std::string> Build::toArtifact(mlir::func::FuncOp function, const Checkpoint& facts) const {
  QUENCH_ASSIGN(codegen::GeneratedProgram generated, codegen::generate(function, cpu));
  generated.program.image = facts.image;
  generated.program.calibratedRanges = facts.calibratedRanges;
  generated.program.provenance = facts.provenance;
  generated.program.states = facts.states;
  std::string bytes = artifact::write(generated.program);
  if (cpu.isMicrocontroller()) {
    QUENCH_TRY(within(checkRunsOnBareMetal(bytes), "--cpu ", cpu.name));
  }
  return bytes;
}

Result<std::shared_ptr<const runtime::Model>> modelOf(const std::string& artifact) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  return runtime::Model::createPortable(std::move(program));
}

}  // namespace quench::driver
