#include "driver/compile/export.h"

#include "data/file_set.h"
#include "driver/compile/build.h"
#include "driver/compile/ports.h"
#include "frontend/export/export.h"
#include "quantization/already_quantized.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;

Status addFile(Written& written, data::FileSet& files, const fs::path& path,
               std::string_view bytes) {
  written.files.push_back({path, std::ssize(bytes)});
  return files.add(path, bytes);
}

}  // namespace

Result<Written> exportOnnx(const fs::path& model, const CompileOptions& options,
                           const fs::path& output, bool externalData, Reporter& reporter) {
  QUENCH_REQUIRE(options.calibration || options.image.frame || options.image == ops::ImageOptions(),
                 "an ONNX file does not hold --mean, --std, --color and --resize, ",
                 "so they have no effect without --calib");
  QUENCH_ASSIGN(const Build build, Build::run(model, options, Stage::quantize, reporter));
  QUENCH_REQUIRE(!wantsIntegerPorts(build.pipeline->function()),
                 "an ONNX file has no scales on its ports, so --integer-inputs and ",
                 "--integer-outputs cannot apply");
  const Precision precision = build.checkpoint.precision;
  for (const targets::Target& target : build.placement.targets) {
    QUENCH_REQUIRE(isCalibrated(precision) && options.isCalibrated(), "an ONNX file holds no ",
                   "regions, so --target has no effect unless the model is calibrated for it");
    if (target.manifest.quantization.rescale == targets::RescaleMode::fixed_point) {
      reporter.warning(text("the scales suit ", target.name(), ", but ONNX has no fixed-point ",
                            "rescale, so its results will differ from that target's"));
    }
  }
  if (precision != Precision::f32) {
    QUENCH_TRY(build.pipeline->roundBiases());
  }
  const mlir::func::FuncOp function = build.pipeline->function();
  QUENCH_REQUIRE(precision != Precision::f32 || quantization::alreadyQuantized(function) !=
                                                    quantization::AlreadyQuantized::yes,
                 "the model is quantized already, so it cannot be exported with --precision f32");

  const fs::path dataFile = output.string() + ".data";
  QUENCH_ASSIGN(const frontend::ExportedModel exported,
                frontend::exportModel(
                    function, {dataFile.filename().string(), externalData, QUENCH_VERSION}));
  Written written{Stage::quantize, precision};
  data::FileSet files;
  // The weights come first, so that no model is ever there without them.
  if (!exported.data.empty()) {
    QUENCH_TRY(addFile(written, files, dataFile, exported.data));
  }
  QUENCH_TRY(addFile(written, files, output, exported.model));
  QUENCH_TRY(files.publish());
  return written;
}

Result<Written> saveAfter(Stage stage, const fs::path& model, const CompileOptions& options,
                          const fs::path& output, Reporter& reporter) {
  QUENCH_REQUIRE(stage != Stage::schedule,
                 "what follows the schedule stage is the artifact; leave --save-after out");
  QUENCH_REQUIRE(
      output.extension() != ".qm" && output.extension() != ".onnx", output.string(),
      ": --save-after writes MLIR bytecode instead; give -o a name such as model.mlirbc");
  QUENCH_ASSIGN(const Build build, Build::run(model, options, stage, reporter));
  if (!build.placement.targets.empty()) {
    reporter.note("so far --target serves only to choose scales; give it again to place the ops");
  }
  build.checkpoint.attachTo(build.pipeline->module());
  Written written{stage};
  if (stage == Stage::quantize) {
    written.precision = build.checkpoint.precision;
  }
  QUENCH_ASSIGN(const std::string bytecode, build.pipeline->toBytecode());
  data::FileSet files;
  QUENCH_TRY(addFile(written, files, output, bytecode));
  QUENCH_TRY(files.publish());
  return written;
}

}  // namespace quench::driver
