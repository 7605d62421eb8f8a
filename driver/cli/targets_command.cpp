#include "driver/cli/commands.h"
#include "driver/commands/json.h"
#include "driver/commands/target_list.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

std::string describe(const driver::DeviceSummary& device) {
  const auto fastBytes = static_cast<int64_t>(std::min<uint64_t>(device.fastBytes, INT64_MAX));
  return text(device.name, device.driver.empty() ? "" : ", driver " + device.driver,
              fastBytes > 0 ? text(", ", driver::bytes(fastBytes), " of fast memory") : "");
}

std::string valuesOf(const ops::TargetOption& option) {
  const ops::TargetOption unbounded;
  if (option.type == ops::OptionType::choice) {
    return join(option.choices, "|");
  }
  if (option.type == ops::OptionType::boolean) {
    return "true|false";
  }
  if (option.least == unbounded.least && option.most == unbounded.most) {
    return std::string(toString(option.type));
  }
  return text(option.least == unbounded.least ? "" : text(option.least), "..",
              option.most == unbounded.most ? "" : text(option.most));
}

std::string headline(const driver::TargetSummary& target) {
  const targets::Manifest& manifest = target.manifest;
  std::string_view state = "unavailable";
  if (!target.compileFailure) {
    state = target.runFailure ? "unavailable, but models compile for it" : "available";
  } else if (!target.runFailure) {
    state = "unavailable, but its artifacts run";
  }
  return driver::printable(text(manifest.name, manifest.version.empty() ? "" : " ",
                                manifest.version, manifest.isSimulated ? " (simulated)" : "", ": ",
                                state));
}

std::string details(const driver::TargetSummary& target) {
  Table table("ll");
  const auto addIfKnown = [&](const char* label, const std::string& words) {
    if (!words.empty()) {
      table.add({label, words});
    }
  };
  addIfKnown("Reason", target.reason());
  addIfKnown("About", target.manifest.description);
  addIfKnown("Folder", target.folder);
  for (const driver::DeviceSummary& device : target.devices) {
    table.add({text("Device ", device.index), describe(device)});
  }
  for (const ops::TargetOption& option : target.manifest.options) {
    const std::string help = target.helpOf(option);
    table.add({"Option", text(option.name, "=", option.defaultValue, " (", valuesOf(option),
                              option.phase == ops::OptionPhase::device ? ", when loading)" : ")",
                              help.empty() ? "" : ": ", help)});
  }
  return table.render("  ");
}

std::string toText(const driver::TargetList& list) {
  std::string lines;
  for (const driver::TargetSummary& target : list.targets) {
    lines += text(headline(target), "\n", details(target), "\n");
  }
  return text(lines, "Plugins are looked for in ", driver::printable(join(list.folders, ", ")),
              ". QUENCH_PLUGIN_PATH adds folders.\n");
}

}  // namespace

void addTargets(const Command& program) {
  const Command command = program.addCommand(
      "targets", "List the targets and their devices, and why one is unavailable", "--json");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal&) -> Result<std::string> {
    const driver::TargetList list = driver::listTargets();
    return json.isGiven() ? toJson(list) : toText(list);
  });
}

}  // namespace quench::cli
