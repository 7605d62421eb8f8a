// `quench compile` and `quench export`, which take the same options.
#include "data/files.h"
#include "driver/cli/arguments.h"
#include "driver/cli/commands.h"
#include "driver/cli/reporting.h"

namespace quench::cli {
namespace {

namespace fs = std::filesystem;

struct BuildArguments {
  fs::path model;
  fs::path output;
  driver::CompileOptions options;
  std::optional<driver::Stage> saveAfter;
};

/// `work` runs unless the model is only to be saved.
template <class Work>
void setBuildingAction(const Command& command, const std::string& outputKind,
                       const std::string& product, const Work& work) {
  const auto arguments = std::make_shared<BuildArguments>();
  command.addText("model", arguments->model, "MODEL.onnx", "The model, or a file from --save-after")
      .required();
  command.addText("-o,--output", arguments->output, outputKind, text("The ", product, " to write"))
      .required();
  for (const driver::OptionSpec& spec : driver::compileOptionSpecs()) {
    addCompileOption(command, spec, arguments->options);
  }
  command.addEnum<driver::Stage>("--save-after", arguments->saveAfter, "import|optimize|quantize",
                                 "Stop after this stage, and write MLIR bytecode to -o instead");
  const Argument dryRun = command.addFlag("--dry-run", "Check the options, and read no model");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal& terminal) -> Result<std::string> {
    const auto& [model, output, options, stage] = *arguments;
    QUENCH_TRY(checkOutput(output, inputsOf(model, options), product, "-o"));
    QUENCH_TRY(checkSavedFiles(options, model, output));
    warnIfForUnitPixels(options.image, terminal);
    if (dryRun.isGiven()) {
      QUENCH_TRY(driver::checkWithoutModel(options));
      return std::string(json.isGiven() ? "{}\n" : "The options are valid.\n");
    }
    return stage
               ? report(driver::saveAfter(*stage, model, options, output, terminal), json.isGiven())
               : report(work(*arguments, terminal), json.isGiven());
  });
}

}  // namespace

void addCompile(const Command& program) {
  const Command command =
      program.addCommand("compile", "Compile an ONNX model to an artifact",
                         "model.onnx -o model.qm --calib photos/ --mean 127.5 --std 127.5");
  setBuildingAction(
      command, "OUT.qm", "artifact",
      [](const BuildArguments& arguments, Terminal& terminal) -> Result<driver::Compiled> {
        if (arguments.output.extension() == ".onnx") {
          terminal.warning(
              text(arguments.output.string(), " will be an artifact; quench export writes ONNX"));
        }
        QUENCH_ASSIGN(driver::Compiled compiled,
                      driver::compile(arguments.model, arguments.options, terminal));
        QUENCH_TRY(data::writeFile(arguments.output, compiled.artifact));
        return compiled;
      });
}

void addExport(const Command& program) {
  const Command command =
      program.addCommand("export", "Write the optimized model as ONNX, in float or QDQ",
                         "model.onnx -o quantized.onnx --calib photos/");
  const auto external = std::make_shared<bool>();
  setBuildingAction(command, "OUT.onnx", "export",
                    [=](const BuildArguments& arguments, Terminal& terminal) {
                      return driver::exportOnnx(arguments.model, arguments.options,
                                                arguments.output, *external, terminal);
                    });
  command
      .addFlag("--external-data", "Put the weights in OUT.onnx.data even if they are under 2 GiB",
               [=](bool on) { *external = on; })
      .excludes("--save-after");
}

}  // namespace quench::cli
