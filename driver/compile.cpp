#include "driver/compile.h"

#include "artifact/reader.h"
#include "artifact/writer.h"
#include "codegen/codegen.h"
#include "data/images/image_input.h"
#include "driver/calibration.h"
#include "driver/input_shapes.h"
#include "driver/pipeline.h"
#include "driver/provenance.h"
#include "driver/samples.h"
#include "ir/to_graph.h"

namespace quench::driver {
namespace {

// Enough for the summary's SQNR to settle, without doubling the time of a long calibration.
constexpr size_t kSummarySamples = 32;

Status checkImageOptions(const ops::ImageOptions& image, const ops::Graph& graph) {
  if (image == ops::ImageOptions()) {
    return {};
  }
  const std::vector<data::InputSpec> specs = inputSpecsOf(graph);
  QUENCH_REQUIRE(specs.size() == 1,
                 "--mean, --std, --color and --resize need a model with one input, ",
                 "but this one has ", specs.size());
  QUENCH_TRY(within(data::ImageInput::create(specs[0], image), "the image options cannot apply"));
  return {};
}

Result<std::shared_ptr<const runtime::Model>> modelOf(const std::string& artifact) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  return runtime::Model::create(std::move(program));
}

Result<std::string> serialize(mlir::func::FuncOp function, const artifact::Program& about) {
  QUENCH_ASSIGN(codegen::GeneratedProgram generated, codegen::generate(function));
  generated.program.image = about.image;
  generated.program.calibratedRanges = about.calibratedRanges;
  generated.program.provenance = about.provenance;
  return artifact::write(generated.program);
}

Result<Comparison> measureAccuracy(const std::string& reference,
                                   const std::shared_ptr<const runtime::Model>& candidate,
                                   const data::DataSet& samples, Reporter& reporter) {
  QUENCH_ASSIGN(const auto model, modelOf(reference));
  return compareModels(model, candidate, samples,
                       {.engine = {.threads = 0}, .layers = false, .sampleLimit = kSummarySamples},
                       reporter);
}

}  // namespace

Result<Compiled> compile(const std::filesystem::path& model, const CompileOptions& options,
                         Reporter& reporter) {
  QUENCH_TRY(options.check());
  QUENCH_ASSIGN(frontend::OnnxModel onnx, frontend::OnnxModel::load(model));
  Compiled compiled{.sourceBytes = onnx.fileBytes()};
  artifact::Program about{.image = options.image,
                          .provenance = {"quench " QUENCH_VERSION, onnx.sha256()}};
  QUENCH_ASSIGN(auto shapes, resolveInputShapes(onnx.inputs(), options, reporter));
  QUENCH_ASSIGN(
      auto pipeline,
      Pipeline::fromOnnx(std::move(onnx), {std::move(shapes), options.constants, options.outputs},
                         options.dumpFolder));
  QUENCH_TRY(pipeline->optimize());

  QUENCH_ASSIGN(const nn::ConvertedFunction optimized, nn::toGraph(pipeline->function()));
  QUENCH_TRY(checkImageOptions(options.image, optimized.graph));
  std::optional<data::DataSet> samples;
  std::string floatArtifact;
  if (options.calibration) {
    QUENCH_ASSIGN(samples,
                  openSamples(*options.calibration, optimized.graph, options.image, reporter));
    compiled.calibrationSamples = samples->size();
  }
  if (options.effectivePrecision() == Precision::int8) {
    QUENCH_ASSIGN(floatArtifact, serialize(pipeline->function(), about));
    Calibration calibration{*samples, options.effectiveMethod(), &reporter};
    QUENCH_TRY(pipeline->quantize(createCalibratePass(calibration)));
    about.calibratedRanges = std::move(calibration.inputRanges);
  } else if (samples) {
    reporter.note("nothing is quantized in f32, so --calib serves only to settle open dimensions");
  }
  QUENCH_TRY(pipeline->schedule());

  about.provenance.options = recordOptions(options, compiled.calibrationSamples);
  QUENCH_ASSIGN(compiled.artifact, serialize(pipeline->function(), about));
  pipeline.reset();
  // Reading it back puts what is about to be written through the loader's validation.
  QUENCH_ASSIGN(const auto result, modelOf(compiled.artifact));
  compiled.inspection = inspect(*result, std::ssize(compiled.artifact));
  if (!floatArtifact.empty()) {
    QUENCH_ASSIGN(compiled.accuracy, measureAccuracy(floatArtifact, result, *samples, reporter));
  }
  return compiled;
}

}  // namespace quench::driver
