// `quench split`, which takes the options of `compile` and one way to choose the cuts.
#include "driver/cli/arguments.h"
#include "driver/cli/commands.h"
#include "driver/cli/reporting.h"

namespace quench::cli {
namespace {

struct SplitArguments {
  driver::SplitRequest request;
  bool lists = false;
  bool cutsAll = false;
  std::vector<std::string> names;
  std::optional<size_t> parts;
  std::optional<int64_t> maxMemory;
};

Status settleChoice(SplitArguments& arguments) {
  const auto& [request, lists, cutsAll, names, parts, maxMemory] = arguments;
  const std::array given{lists, cutsAll, !names.empty(), parts.has_value(), maxMemory.has_value()};
  QUENCH_REQUIRE(std::ranges::count(given, true) == 1,
                 "give one of --list, --at, --parts, --max-memory and --all");
  QUENCH_REQUIRE(!lists || (request.folder.empty() && !request.writesOnnx && !request.writesMlir),
                 "--list writes nothing; leave out -o, --onnx and --mlir");
  QUENCH_REQUIRE(lists || !request.folder.empty(), "give the folder for the parts with -o");
  QUENCH_REQUIRE(maxMemory != 0, "--max-memory must be above 0");
  auto& choice = arguments.request.choice;
  if (cutsAll) {
    choice = driver::AllCuts{};
  } else if (parts) {
    choice = driver::BalancedParts{*parts};
  } else if (maxMemory) {
    choice = driver::MemoryLimit{*maxMemory};
  } else {
    choice = driver::CutsAt{names};
  }
  return {};
}

void addChoices(const Command& command, SplitArguments& arguments) {
  command.addFlag("--list", "Show the cuts, with their cost and the bytes that cross",
                  [&](bool on) { arguments.lists = on; });
  command
      .add("--at", "NAME,...", "Cut after these tensors or nodes",
           [&](const std::string& names) {
             arguments.names.push_back(names);
             return Status();
           })
      .repeats();
  command.addInteger("--parts", arguments.parts, 1, INT32_MAX,
                     "Make this many parts, of about equal time");
  addByteCount(command, "--max-memory", arguments.maxMemory,
               "Make parts that each load and run in this much memory, such as 4MB");
  command.addFlag("--all", "Cut everywhere that --list shows",
                  [&](bool on) { arguments.cutsAll = on; });
}

}  // namespace

void addSplit(const Command& program) {
  const auto arguments = std::make_shared<SplitArguments>();
  driver::SplitRequest& request = arguments->request;
  const Command command =
      program.addCommand("split", "Cut a model into a chain of artifacts that each stand alone",
                         "model.onnx --calib photos/ --parts 4 -o parts/");
  command.addText("model", request.model, "MODEL.onnx", "The model, or a file from --save-after")
      .required();
  command.addText("-o,--output", request.folder, "DIR", "The folder for the parts and split.json");
  addChoices(command, *arguments);
  command.addFlag("--onnx", "Also write each part as ONNX",
                  [&](bool on) { request.writesOnnx = on; });
  command.addFlag("--mlir", "Also write each part as MLIR text",
                  [&](bool on) { request.writesMlir = on; });
  for (const driver::OptionSpec& spec : driver::compileOptionSpecs()) {
    addCompileOption(command, spec, request.options);
  }
  const Argument json = command.addJsonFlag();
  command.setAction([arguments, json](Terminal& terminal) -> Result<std::string> {
    QUENCH_TRY(settleChoice(*arguments));
    const driver::SplitRequest& settled = arguments->request;
    QUENCH_TRY(checkSavedFiles(settled.options, settled.model, settled.folder));
    warnIfForUnitPixels(settled.options.image, terminal);
    return arguments->lists
               ? report(driver::listCuts(settled.model, settled.options, terminal), json.isGiven())
               : report(driver::split(settled, terminal), json.isGiven());
  });
}

}  // namespace quench::cli
