// The commands that take an artifact: `run`, `compare`, `bench` and `inspect`.
#include <charconv>

#include "driver/cli/arguments.h"
#include "driver/cli/commands.h"
#include "driver/cli/reporting.h"
#include "driver/commands/compare.h"
#include "driver/commands/run.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

namespace fs = std::filesystem;

void addOneAtATime(const Command& command, bool& oneAtATime) {
  command.addFlag("--one-at-a-time", "For a split.json: hold only one part in memory at a time",
                  [&oneAtATime](bool on) { oneAtATime = on; });
}

Result<std::string> benchEither(const driver::ChainBenchRequest& request, bool asJson,
                                Terminal& terminal) {
  const driver::BenchRequest& bench = request.bench;
  if (!driver::isSplitFile(bench.artifact)) {
    QUENCH_TRY(driver::refuseUnlessSplit(request.oneAtATime, "--one-at-a-time"));
    QUENCH_TRY(driver::refuseUnlessSplit(request.whole.has_value(), "--whole"));
    QUENCH_TRY(driver::refuseUnlessSplit(request.chart.has_value(), "--chart"));
    return report(driver::bench(bench, terminal), asJson);
  }
  if (request.chart) {
    const std::array inputs{request.whole.value_or(""), bench.data.value_or("")};
    QUENCH_TRY(checkOutput(*request.chart, inputs, "chart", "--chart"));
  }
  return report(driver::benchChain(request, terminal), asJson);
}

}  // namespace

void addRun(const Command& program) {
  const auto request = std::make_shared<driver::RunRequest>();
  const Command command = program.addCommand(
      "run", "Run an artifact on data, and write the results", "model.qm photo.jpg -o result.npz");
  command
      .addText("artifact", request->model, "OUT.qm",
               "The artifact, a split.json, or a .mlir file from compile --dump-dir")
      .required();
  command
      .addText("data", request->data, "DATA", "An image, a .npy, .npz or .pb, or a folder of those")
      .required();
  command.addText("-o,--output", request->result, "RESULT", "A .npz, or a folder if DATA is one")
      .required();
  addEngine(command, request->engine,
            "The default is the runtime, or the simulator for a .mlir file");
  addThreads(command, request->threads);
  addDeployment(command, request->deployment);
  addOneAtATime(command, request->oneAtATime);
  command.addText("--dump-dir", request->dumpFolder, "DIR",
                  "Keep every tensor that the engine computes");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal& terminal) -> Result<std::string> {
    QUENCH_ASSIGN(const size_t samples, driver::runToFiles(*request, terminal));
    return json.isGiven() ? text("{\"samples\": ", samples, "}\n")
                          : text("Wrote the results of ", samples,
                                 samples == 1 ? " sample to " : " samples to ",
                                 driver::printable(request->result.string()), "\n");
  });
}

void addCompare(const Command& program) {
  const auto request = std::make_shared<driver::CompareRequest>();
  const auto fixed = std::make_shared<driver::CompileOptions>();
  const Command command =
      program.addCommand("compare", "Measure an artifact's accuracy against its float model",
                         "model.onnx model.qm --data photos/ --labels labels.txt");
  command.addText("model", request->model, "MODEL.onnx", "The model").required();
  command
      .addText("artifact", request->artifact, "OUT.qm", "The artifact or split.json made from it")
      .required();
  command.addText("--data", request->data, "DATA", "Samples, best apart from those for calibration")
      .required();
  command.addText("--labels", request->labels, "FILE",
                  "Each sample's class. Class folders need no file");
  command.addText("--report", request->report, "FILE.html",
                  "Also write a page with charts, and rules for the layers to blame");
  command.addInteger("--top", request->top, 2, INT32_MAX,
                     "Give the top-N accuracy beside top-1. The default is 5");
  command
      .addFlag("--outputs-only", "Measure no layers, which is faster",
               [=](bool on) { request->outputsOnly = on; })
      .excludes("--report");
  addEngine(command, request->engine.kind,
            "Both give the same integers. The default, the runtime, is faster");
  addThreads(command, request->engine.threads);
  addDeployment(command, request->engine.deployment);
  addOneAtATime(command, request->oneAtATime);
  for (const driver::OptionSpec& spec : driver::compileOptionSpecs()) {
    if (spec.name == "const" || spec.name == "state") {
      addCompileOption(command, spec, *fixed);
    }
  }
  setReportingAction(command, [=](Terminal& terminal) -> Result<driver::Comparison> {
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

void addBench(const Command& program) {
  const auto arguments = std::make_shared<driver::ChainBenchRequest>();
  driver::BenchRequest* request = &arguments->bench;
  const Command command = program.addCommand("bench", "Time an artifact on this machine",
                                             "model.qm --threads 2 --profile");
  command.addText("artifact", request->artifact, "OUT.qm", "The artifact, or a split.json")
      .required();
  command.addText("--data", request->data, "DATA",
                  "Time the first sample of this, instead of noise");
  addThreads(command, request->threads);
  addDeployment(command, request->deployment);
  command.add("--seconds", "SECONDS", "How long to keep running. The default is 1",
              [=](const std::string& word) -> Status {
                const char* last = word.data() + word.size();
                const auto [end, error] = std::from_chars(word.data(), last, request->seconds);
                QUENCH_REQUIRE(error == std::errc() && end == last, "--seconds: '", word,
                               "' is not a number");
                return {};
              });
  command.addFlag("--profile", "Also time each op", [=](bool on) { request->profile = on; });
  addOneAtATime(command, arguments->oneAtATime);
  command.addText("--whole", arguments->whole, "OUT.qm",
                  "For a split.json: time it against this artifact, instead of its parts joined");
  command.addText("--chart", arguments->chart, "FILE.svg", "For a split.json: also draw a chart");
  const Argument json = command.addJsonFlag();
  command.setAction(
      [=](Terminal& terminal) { return benchEither(*arguments, json.isGiven(), terminal); });
}

void addInspect(const Command& program) {
  const auto path = std::make_shared<fs::path>();
  const Command command =
      program.addCommand("inspect", "Show an artifact's ops, sizes and memory", "model.qm --json");
  command.addText("artifact", *path, "OUT.qm", "The artifact").required();
  setReportingAction(command, [=](Terminal&) -> Result<driver::Inspection> {
    QUENCH_ASSIGN(const auto model,
                  driver::loadArtifact(*path, {.regions = runtime::RegionUse::none}));
    return driver::inspect(*model, static_cast<int64_t>(fs::file_size(*path)));
  });
}

}  // namespace quench::cli
