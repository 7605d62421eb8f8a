#include "driver/cli/split_reports.h"

#include "driver/cli/reports.h"
#include "driver/cli/terminal.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

using driver::bytes;
using driver::fixed;
using driver::percent;
using driver::scaled;

std::string describe(std::span<const ops::Value> tensors) {
  constexpr size_t kMostShown = 3;
  std::vector<std::string> shown;
  for (const ops::Value& tensor : tensors.first(std::min(tensors.size(), kMostShown))) {
    shown.push_back(text(tensor.name, ": ", tensor.type));
  }
  if (tensors.size() > shown.size()) {
    shown.push_back(text("and ", tensors.size() - shown.size(), " more"));
  }
  return join(shown, ", ");
}

}  // namespace

std::string toText(const driver::CutList& list) {
  if (list.cuts.empty()) {
    return "The model has no cuts to choose from.\n";
  }
  Table table("lrrrrl");
  table.add({"Cut after", "Cost so far", "Work", "Weights", "Crossing", "Tensors"});
  for (const driver::ListedCut& cut : list.cuts) {
    table.add({cut.name, percent(cut.cost, 1), scaled(cut.work.multiplyAdds, "MAC"),
               bytes(cut.weightBytes), bytes(cut.crossingBytes), describe(cut.tensors)});
  }
  return table.render();
}

std::string toText(const driver::WrittenSplit& split) {
  Table table("lrrrrl");
  table.add({"Part", "Ops", "Cost", "Size", "Memory", "Gives"});
  for (const driver::PartRecord& part : split.file.parts) {
    table.add({part.file, text(part.work.ops), percent(part.cost, 1), bytes(part.fileBytes),
               bytes(part.memoryBytes), describe(part.outputs)});
  }
  return text("The whole model:\n", toText(split.whole), "\n", table.render(), "\nWrote ",
              driver::printable(split.path.string()), "\n");
}

std::string toText(const driver::ChainBenchmark& benchmark) {
  Table table("lrrrr");
  table.add({"", "Cold ms", "Hot ms", "Memory", "Peak resident"});
  for (const auto& [label, measured] :
       {std::pair<std::string, const driver::Measured*>("Whole", &benchmark.whole),
        {benchmark.chainLabel(), &benchmark.chain}}) {
    table.add({label, fixed(measured->timing.coldMs, 3), fixed(measured->timing.medianMs, 3),
               bytes(measured->memoryBytes), bytes(measured->peakBytes)});
  }
  for (const driver::PartBenchmark& part : benchmark.parts) {
    table.add({"  " + part.file, fixed(part.coldMs, 3), fixed(part.medianMs, 3),
               bytes(part.memoryBytes), ""});
  }
  const driver::Benchmark& chain = benchmark.chain.timing;
  return text(table.render(), "\nThe chain takes ",
              percent(chain.medianMs, benchmark.whole.timing.medianMs), " of the whole's time (",
              chain.runs, " runs, ", chain.instructionSet, ", ", chain.threads,
              chain.threads == 1 ? " thread" : " threads", ").\n");
}

}  // namespace quench::cli
