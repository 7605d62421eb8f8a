// The `quench` command: declares the command line, and hands each command to the driver.
#include <iostream>
#include <set>

#include <CLI/CLI.hpp>

#include "data/files.h"
#include "driver/cli/reports.h"
#include "driver/cli/terminal.h"
#include "driver/compare.h"
#include "driver/formatting.h"
#include "driver/json.h"
#include "driver/run.h"
#include "runtime/session.h"

namespace quench::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kGoalNotMet = 1;
constexpr int kBadUsageOrInput = 2;

/// Runs a command whose arguments have been parsed, and gives what goes to standard output.
using Action = std::function<Result<std::string>(Terminal&)>;

struct Command {
  CLI::App* parser;
  Action action;
};

CLI::App* addCommand(CLI::App& app, const std::string& name, const std::string& summary,
                     std::string_view example) {
  return app.add_subcommand(name, summary)->footer(text("Example:\n  quench ", name, " ", example));
}

/// CLI11 would read a path through a stream, which stops at a space.
template <class Path>
CLI::Option* addPath(CLI::App* parser, const std::string& name, Path& path, const std::string& kind,
                     const std::string& help) {
  return parser
      ->add_option_function<std::string>(
          name, [&](const std::string& value) { path = value; }, help)
      ->type_name(kind);
}

template <class Count>
void addThreads(CLI::App* parser, Count& threads) {
  parser
      ->add_option_function<int>(
          "--threads", [&](int value) { threads = value; },
          "The runtime's threads, or 0 for one on each core. The default is 1")
      ->type_name("N")
      ->check(CLI::Range(0, runtime::kMaxThreads).description(""));
}

template <class Enum, class Target>
CLI::Option* addEnum(CLI::App* parser, const std::string& flag, Target& target,
                     const std::string& help) {
  const auto choose = [&target, flag](const std::string& name) {
    const auto parsed = parseEnum<Enum>(name);
    if (!parsed.ok()) {
      throw CLI::ValidationError(flag, parsed.error().message());
    }
    target = *parsed;
  };
  return parser->add_option_function<std::string>(flag, choose, help);
}

template <class Kind>
void addEngine(CLI::App* parser, Kind& kind, const std::string& help) {
  addEnum<driver::EngineKind>(parser, "--engine", kind, help)->type_name("runtime|simulator");
}

void addCompileOption(CLI::App* parser, const driver::OptionSpec& spec,
                      driver::CompileOptions& options) {
  const auto set = [&](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (const Status outcome = driver::setOption(options, spec.name, value); !outcome.ok()) {
        throw CLI::ValidationError(outcome.error().message());
      }
    }
    return true;
  };
  if (spec.valueName.empty()) {
    const auto turn = [set](int64_t count) { set({count > 0 ? "true" : "false"}); };
    parser->add_flag_function(text("--", spec.name), turn, std::string(spec.help));
    return;
  }
  parser->add_option(text("--", spec.name), set, std::string(spec.help))
      ->type_name(std::string(spec.valueName))
      ->multi_option_policy(spec.repeats ? CLI::MultiOptionPolicy::TakeAll
                                         : CLI::MultiOptionPolicy::Throw);
}

const CLI::Option* addJsonFlag(CLI::App* parser) {
  return parser->add_flag("--json")->description("Print one JSON object");
}

template <class Outcome>
Result<std::string> report(const Result<Outcome>& outcome, bool asJson) {
  QUENCH_TRY(outcome);
  return asJson ? driver::toJson(*outcome) : toText(*outcome);
}

/// Adds `--json`, and makes an action that reports the result of `work` in the chosen form.
template <class Work>
Command reporting(CLI::App* parser, const Work& work) {
  const CLI::Option* json = addJsonFlag(parser);
  return {parser, [=](Terminal& terminal) { return report(work(terminal), !json->empty()); }};
}

/// Refuses, before any work, an output that cannot be written or is one of the inputs.
Status checkOutput(const fs::path& output, std::span<const fs::path> inputs,
                   std::string_view product, std::string_view flag) {
  std::error_code missing;
  for (const fs::path& input : inputs) {
    QUENCH_REQUIRE(!fs::equivalent(input, output, missing), output.string(), ": the ", product,
                   " would overwrite this input; choose another ", flag);
  }
  return data::checkWritable(output);
}

struct BuildArguments {
  fs::path model;
  fs::path output;
  driver::CompileOptions options;
  std::optional<driver::Stage> saveAfter;
};

/// No output may take the place of another either.
Status checkOutputs(const BuildArguments& arguments, std::string_view product) {
  std::vector<fs::path> inputs = arguments.options.inputPaths();
  inputs.push_back(arguments.model);
  QUENCH_TRY(checkOutput(arguments.output, inputs, product, "-o"));
  const auto resolved = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  std::set<fs::path> written{resolved(arguments.output)};
  for (const fs::path& output : arguments.options.outputPaths()) {
    QUENCH_TRY(checkOutput(output, inputs, "saved file", "name"));
    QUENCH_REQUIRE(written.insert(resolved(output)).second, output.string(),
                   ": is named for two outputs");
  }
  return {};
}

/// Adds what compile and export share. `work` runs unless the model is only to be saved.
template <class Work>
Command building(CLI::App* parser, const std::string& outputKind, const std::string& product,
                 const Work& work) {
  const auto arguments = std::make_shared<BuildArguments>();
  addPath(parser, "model", arguments->model, "MODEL.onnx", "The model, or a file from --save-after")
      ->required();
  addPath(parser, "-o,--output", arguments->output, outputKind, text("The ", product, " to write"))
      ->required();
  for (const driver::OptionSpec& spec : driver::compileOptionSpecs()) {
    addCompileOption(parser, spec, arguments->options);
  }
  addEnum<driver::Stage>(parser, "--save-after", arguments->saveAfter,
                         "Stop after this stage, and write MLIR bytecode to -o instead")
      ->type_name("import|optimize|quantize");
  const CLI::Option* json = addJsonFlag(parser);
  return {parser, [=](Terminal& terminal) -> Result<std::string> {
            const auto& [model, output, options, stage] = *arguments;
            QUENCH_TRY(checkOutputs(*arguments, product));
            return stage ? report(driver::saveAfter(*stage, model, options, output, terminal),
                                  !json->empty())
                         : report(work(*arguments, terminal), !json->empty());
          }};
}

Command compileCommand(CLI::App& app) {
  CLI::App* parser = addCommand(app, "compile", "Compile an ONNX model to an artifact",
                                "model.onnx -o model.qm --calib photos/ --mean 127.5 --std 127.5");
  return building(
      parser, "OUT.qm", "artifact",
      [](const BuildArguments& arguments, Terminal& terminal) -> Result<driver::Compiled> {
        QUENCH_ASSIGN(driver::Compiled compiled,
                      driver::compile(arguments.model, arguments.options, terminal));
        QUENCH_TRY(data::writeFile(arguments.output, compiled.artifact));
        return compiled;
      });
}

Command exportCommand(CLI::App& app) {
  CLI::App* parser = addCommand(app, "export", "Write the optimized model as ONNX, in float or QDQ",
                                "model.onnx -o quantized.onnx --calib photos/");
  const auto external = std::make_shared<bool>();
  Command command = building(parser, "OUT.onnx", "export",
                             [=](const BuildArguments& arguments, Terminal& terminal) {
                               return driver::exportOnnx(arguments.model, arguments.options,
                                                         arguments.output, *external, terminal);
                             });
  parser
      ->add_flag("--external-data", *external,
                 "Put the weights in OUT.onnx.data even if they are under 2 GiB")
      ->excludes("--save-after");
  return command;
}

Command runCommand(CLI::App& app) {
  const auto request = std::make_shared<driver::RunRequest>();
  CLI::App* parser = addCommand(app, "run", "Run an artifact on data, and write the results",
                                "model.qm photo.jpg -o result.npz");
  addPath(parser, "artifact", request->model, "OUT.qm",
          "The artifact, or a .mlir file from compile --dump-dir")
      ->required();
  addPath(parser, "data", request->data, "DATA",
          "An image, a .npy, .npz or .pb, or a folder of those")
      ->required();
  addPath(parser, "-o,--output", request->result, "RESULT", "A .npz, or a folder if DATA is one")
      ->required();
  addEngine(parser, request->engine,
            "The default is the runtime, or the simulator for a .mlir file");
  addThreads(parser, request->threads);
  addPath(parser, "--dump-dir", request->dumpFolder, "DIR",
          "Keep every tensor that the engine computes");
  const CLI::Option* json = addJsonFlag(parser);
  return {parser, [=](Terminal& terminal) -> Result<std::string> {
            QUENCH_ASSIGN(const size_t samples, driver::runToFiles(*request, terminal));
            return *json ? text("{\"samples\": ", samples, "}\n")
                         : text("Wrote the results of ", samples,
                                samples == 1 ? " sample to " : " samples to ",
                                driver::printable(request->result.string()), "\n");
          }};
}

Command compareCommand(CLI::App& app) {
  const auto request = std::make_shared<driver::CompareRequest>();
  const auto fixed = std::make_shared<driver::CompileOptions>();
  CLI::App* parser =
      addCommand(app, "compare", "Measure an artifact's accuracy against its float model",
                 "model.onnx model.qm --data photos/ --labels labels.txt");
  addPath(parser, "model", request->model, "MODEL.onnx", "The model")->required();
  addPath(parser, "artifact", request->artifact, "OUT.qm", "The artifact compiled from it")
      ->required();
  addPath(parser, "--data", request->data, "DATA", "Samples, best apart from those for calibration")
      ->required();
  addPath(parser, "--labels", request->labels, "FILE",
          "Each sample's class. Class folders need no file");
  addPath(parser, "--report", request->report, "FILE.html",
          "Also write a page with charts, and rules for the layers to blame");
  addEngine(parser, request->engine.kind,
            "Both give the same integers. The default, the runtime, is faster");
  addThreads(parser, request->engine.threads);
  for (const driver::OptionSpec& spec : driver::compileOptionSpecs()) {
    if (spec.name == "const" || spec.name == "state") {
      addCompileOption(parser, spec, *fixed);
    }
  }
  return reporting(parser, [=](Terminal& terminal) -> Result<driver::Comparison> {
    if (request->report) {
      std::vector<fs::path> inputs = fixed->constantFiles;
      inputs.insert(inputs.end(), {request->model, request->artifact, request->data,
                                   request->labels.value_or("")});
      QUENCH_TRY(checkOutput(*request->report, inputs, "report", "--report"));
    }
    request->constants = fixed->constants;
    request->states = fixed->states;
    return driver::compare(*request, terminal);
  });
}

Command benchCommand(CLI::App& app) {
  const auto request = std::make_shared<driver::BenchRequest>();
  CLI::App* parser = addCommand(app, "bench", "Time an artifact on this machine",
                                "model.qm --threads 2 --profile");
  addPath(parser, "artifact", request->artifact, "OUT.qm", "The artifact")->required();
  addPath(parser, "--data", request->data, "DATA",
          "Time the first sample of this, instead of noise");
  addThreads(parser, request->threads);
  parser->add_option("--seconds", request->seconds, "How long to keep running. The default is 1")
      ->type_name("S");
  parser->add_flag("--profile", request->profile, "Also time each op");
  return reporting(parser, [=](Terminal& terminal) { return driver::bench(*request, terminal); });
}

Command inspectCommand(CLI::App& app) {
  const auto path = std::make_shared<fs::path>();
  CLI::App* parser =
      addCommand(app, "inspect", "Show an artifact's ops, sizes and memory", "model.qm --json");
  addPath(parser, "artifact", *path, "OUT.qm", "The artifact")->required();
  return reporting(parser, [=](Terminal&) -> Result<driver::Inspection> {
    QUENCH_ASSIGN(const auto model, driver::loadArtifact(*path));
    return driver::inspect(*model, static_cast<int64_t>(fs::file_size(*path)));
  });
}

Result<std::string> dispatch(int argc, char** argv, Terminal& terminal) {
  CLI::App app("Quench compiles neural networks for edge devices.", "quench");
  app.set_version_flag("--version", "quench " QUENCH_VERSION);
  app.footer("Example:\n  quench compile model.onnx -o model.qm --calib photos/");
  app.get_formatter()->column_width(36);
  const std::array commands{compileCommand(app), runCommand(app),     compareCommand(app),
                            benchCommand(app),   inspectCommand(app), exportCommand(app)};
  app.require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return "";
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    return fail(error.what(), "\nSee quench ", chosen.empty() ? "" : chosen[0]->get_name() + " ",
                "--help.");
  }
  const auto* command =
      std::ranges::find_if(commands, [](const Command& each) { return each.parser->parsed(); });
  QUENCH_REQUIRE(command != commands.end(), "no command was given\n", app.help());
  return command->action(terminal);
}

}  // namespace
}  // namespace quench::cli

int main(int argc, char** argv) {
  quench::cli::Terminal terminal;
  try {
    const quench::Result<std::string> output = quench::cli::dispatch(argc, argv, terminal);
    if (output.ok() && std::cout << *output << std::flush) {
      return terminal.hasShortfall() ? quench::cli::kGoalNotMet : 0;
    }
    terminal.error(output.ok() ? "cannot write to standard output" : output.error().message());
  } catch (const std::bad_alloc&) {
    terminal.error("there is not enough memory");
  } catch (const std::exception& error) {
    terminal.error(error.what());
  }
  return quench::cli::kBadUsageOrInput;
}
