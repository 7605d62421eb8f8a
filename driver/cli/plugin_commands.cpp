// `quench plugin new` and `quench plugin check`.
#include <algorithm>
#include <map>

#include "driver/cli/commands.h"
#include "driver/commands/new_plugin.h"
#include "driver/plugin_check/check.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

using driver::printable;
using driver::plugin_check::Outcome;
using driver::plugin_check::Report;
using driver::plugin_check::Verdict;

/// Of failures, and of cases that were not tested. `--json` has them all.
constexpr size_t kMostShown = 8;

/// One word for a shell, which no program takes for an option.
std::string shellWord(const std::filesystem::path& path) {
  std::string word = text(path.string().starts_with('-') ? "./" : "", path.string());
  const auto isPlain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') ||
           std::string_view("/._-").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, isPlain)) {
    return word;
  }
  std::string escaped;
  for (const char letter : word) {
    escaped += letter == '\'' ? "'\\''" : text(letter);
  }
  return text("'", printable(escaped), "'");
}

void addNew(const Command& plugin) {
  struct Request {
    std::filesystem::path folder;
    std::optional<std::string> name;
  };
  const auto request = std::make_shared<Request>();
  const Command command = plugin.addCommand("new", "Write a small plugin that works", "my-npu");
  command.addText("folder", request->folder, "DIR", "Where its sources go").required();
  command.addText("--name", request->name, "NAME",
                  "The target's name. The default comes from the folder's");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal&) -> Result<std::string> {
    QUENCH_ASSIGN(const auto written, driver::writeNewPlugin(request->folder, request->name));
    const std::string folder = shellWord(request->folder);
    const std::string build = shellWord(request->folder / "build");
    return json.isGiven() ? toJson(written)
                          : text("Wrote the target '", written.name, "'. To build and check it:\n",
                                 "  cmake -S ", folder, " -B ", build, "\n  cmake --build ", build,
                                 "\n  QUENCH_PLUGIN_PATH=", build, " quench plugin check ",
                                 written.name, "\n");
  });
}

std::string tabulate(const Report& report) {
  std::vector<std::string> subjects;
  std::map<std::string, std::map<Verdict, size_t>> counts;
  for (const Outcome& outcome : report.outcomes) {
    if (!counts.contains(outcome.subject)) {
      subjects.push_back(outcome.subject);
    }
    ++counts[outcome.subject][outcome.verdict];
  }
  Table table("lrrrr");
  table.add({"", "Passed", "Failed", "On the CPU", "Untested"});
  for (const std::string& subject : subjects) {
    std::map<Verdict, size_t>& row = counts[subject];
    table.add({subject, text(row[Verdict::passed]), text(row[Verdict::failed]),
               text(row[Verdict::on_cpu]), text(row[Verdict::untested])});
  }
  return table.render();
}

/// A subject's first case comes before any other's second, so that one fault hides no other.
std::string listCases(const Report& report, Verdict verdict, std::string_view title) {
  std::map<std::string, size_t> turns;
  std::multimap<size_t, const Outcome*> chosen;
  for (const Outcome& outcome : report.outcomes) {
    if (outcome.verdict == verdict) {
      chosen.emplace(turns[outcome.subject]++, &outcome);
    }
  }
  std::string lines = chosen.empty() ? "" : text("\n", title, ":\n");
  size_t shown = 0;
  for (const auto& [turn, outcome] : chosen) {
    if (shown++ == kMostShown) {
      return text(lines, "  and ", chosen.size() - kMostShown, " more, which --json lists\n");
    }
    lines += text("  case ", outcome->number, " (", outcome->subject, ", ", outcome->description,
                  "): ", printable(outcome->reason), "\n");
    for (const std::string& op : outcome->ops) {
      lines += text("    ", printable(op), "\n");
    }
  }
  return lines;
}

std::string toText(const Report& report) {
  return text(tabulate(report), listCases(report, Verdict::untested, "Untested"),
              listCases(report, Verdict::failed, "Failed"), "\n", report.target, " ",
              printable(report.version),
              report.count(Verdict::failed) == 0
                  ? " passes.\n"
                  : " fails. --case N runs one case, and --dump-dir DIR keeps its data.\n");
}

void addCheck(const Command& plugin) {
  const auto request = std::make_shared<driver::plugin_check::Request>();
  const Command command = plugin.addCommand(
      "check", "Try a plugin on both sides of each limit of its manifest, against the simulator",
      "my-npu --json");
  command.addText("name", request->target, "NAME", "A target on QUENCH_PLUGIN_PATH").required();
  command.addInteger("--device", request->device, 0, INT32_MAX, "Which device. The default is 0")
      .kind("INDEX");
  command
      .add("--target-option", "KEY=VALUE", "Set an option that the manifest declares",
           [=](const std::string& setting) {
             request->settings.push_back(setting);
             return Status();
           })
      .repeats();
  command.addInteger("--seed", request->seed, 0, UINT32_MAX, "Draw other cases. The default is 0");
  command.addInteger("--case", request->only, 0, INT32_MAX,
                     "Run only this case, and in this process, for a debugger");
  command
      .addInteger("--timeout", request->timeoutSeconds, 1, 86'400,
                  "How long one call of the plugin may take. The default is 120")
      .kind("SECONDS")
      .excludes("--case");
  command.addText("--dump-dir", request->dumpFolder, "DIR",
                  "Keep the regions, inputs and right outputs of the first failures");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal& terminal) -> Result<std::string> {
    QUENCH_ASSIGN(const Report report, driver::plugin_check::check(*request, terminal));
    return json.isGiven() ? toJson(report) : toText(report);
  });
}

}  // namespace

void addPlugin(const Command& program) {
  const Command plugin =
      program.addCommand("plugin", "Start a target plugin, or check one", "new my-npu");
  addNew(plugin);
  addCheck(plugin);
}

}  // namespace quench::cli
