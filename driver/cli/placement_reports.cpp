#include "driver/cli/placement_reports.h"

#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

using driver::bytes;
using driver::OpSummary;
using driver::RegionSummary;

std::string counted(size_t count, std::string_view noun) {
  return text(count, " ", noun, count == 1 ? "" : "s");
}

/// Such as `12 ops, 95.0% of the MACs`.
std::string shareOf(std::string_view target, std::span<const OpSummary> ops) {
  size_t count = 0;
  double own = 0;
  double all = 0;
  for (const OpSummary& op : ops) {
    count += op.target == target ? 1 : 0;
    own += op.target == target ? static_cast<double>(op.multiplyAdds) : 0;
    all += static_cast<double>(op.multiplyAdds);
  }
  return text(counted(count, "op"),
              all > 0 ? text(", ", driver::percent(own, all), " of the MACs") : "");
}

}  // namespace

bool hasPlacement(const driver::Inspection& inspection) {
  return std::ranges::any_of(inspection.ops,
                             [](const OpSummary& op) { return !placeOf(op).empty(); });
}

std::string placeOf(const OpSummary& op) {
  if (op.region) {
    return text(op.target, ", region ", *op.region);
  }
  return op.reason.empty() ? "" : text(op.target, ": ", op.reason);
}

std::string regionTable(const driver::Inspection& inspection) {
  Table table("rlrrrrrrr");
  table.add({"Region", "Target", "Ops", "In", "Out", "Blob", "Fast memory", "Spilled", "Scratch"});
  for (size_t index = 0; index < inspection.regions.size(); ++index) {
    const RegionSummary& region = inspection.regions[index];
    table.add({text(index), region.target, text(region.ops), bytes(region.inputBytes),
               bytes(region.outputBytes), bytes(region.blobBytes), bytes(region.fastBytes),
               bytes(region.spilledBytes), bytes(region.scratchBytes)});
  }
  return inspection.regions.empty() ? "" : table.render() + "\n";
}

void addPlacement(Table& table, const driver::Inspection& inspection) {
  if (!hasPlacement(inspection)) {
    return;
  }
  for (const artifact::Target& target : inspection.targets) {
    const auto regions =
        std::ranges::count(inspection.regions, target.name, &RegionSummary::target);
    table.add({"On " + target.name,
               text(shareOf(target.name, inspection.ops), ", in ", counted(regions, "region"),
                    inspection.stripped ? ", with no portable copy" : "")});
  }
  table.add({"On the CPU", shareOf("cpu", inspection.ops)});
}

}  // namespace quench::cli
