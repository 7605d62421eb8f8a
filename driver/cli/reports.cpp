#include "driver/cli/reports.h"

#include <map>

#include "driver/cli/placement_reports.h"
#include "driver/cli/terminal.h"
#include "driver/compare/blame.h"
#include "driver/execution/samples.h"
#include "driver/inspect/bare_metal.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

using driver::bytes;
using driver::decibels;
using driver::fixed;
using driver::OpSummary;
using driver::percent;
using driver::scaled;

// The compile summary names this many outputs, the least accurate first.
constexpr size_t kSummaryOutputs = 4;

/// Such as `3 sigmoid, 1 softmax`.
std::string countKinds(std::span<const OpSummary> ops, bool (*counts)(const OpSummary&)) {
  std::map<std::string, int> kinds;
  for (const OpSummary& op : ops) {
    if (counts(op)) {
      ++kinds[op.kind];
    }
  }
  std::vector<std::string> parts;
  parts.reserve(kinds.size());
  for (const auto& [kind, count] : kinds) {
    parts.push_back(text(count, " ", kind));
  }
  return parts.empty() ? "none" : join(parts, ", ");
}

std::string describeMemory(const driver::Inspection& inspection) {
  if (const auto memory = driver::bareMetalMemoryOf(inspection)) {
    return text(memory->total(), " bytes: ", memory->arena, " of arena, ", memory->ports,
                " of inputs and outputs, and at most ", memory->stack, " of stack");
  }
  return text(bytes(inspection.arenaBytes), " arena, ", bytes(inspection.scratchBytes),
              " scratch (", inspection.instructionSet, ", 1 thread)");
}

void addOverview(Table& table, const driver::Inspection& inspection) {
  int64_t multiplyAdds = 0;
  int64_t integerMultiplyAdds = 0;
  size_t integerOps = 0;
  for (const OpSummary& op : inspection.ops) {
    const bool isInteger = op.precision == "int8" || op.precision == "int16";
    multiplyAdds = saturatingAdd(multiplyAdds, op.multiplyAdds);
    integerMultiplyAdds = saturatingAdd(integerMultiplyAdds, isInteger ? op.multiplyAdds : 0);
    integerOps += isInteger ? 1 : 0;
  }
  table.add({"Memory", describeMemory(inspection)});
  if (!inspection.cpu.empty()) {
    table.add({"Packed for", inspection.cpu});
  }
  const std::string work = text(inspection.ops.size(), " ops, ", scaled(multiplyAdds, "MAC"));
  if (integerOps == 0) {
    const auto narrow = std::ranges::find_if(
        inspection.ops, [](const OpSummary& op) { return op.weights.starts_with("int"); });
    table.add({"Work", narrow == inspection.ops.end()
                           ? work + ", not quantized"
                           : text(work, ", in float with ", narrow->weights, " weights")});
    return;
  }
  table.add({"Work", text(work, "; on integers: ", integerOps, " ops, ",
                          percent(static_cast<double>(integerMultiplyAdds),
                                  static_cast<double>(multiplyAdds)),
                          " of the MACs")});
  const auto isWide = [](const OpSummary& op) {
    return op.precision == "int16" && op.multiplyAdds > 0;
  };
  if (std::ranges::any_of(inspection.ops, isWide)) {
    table.add({"In int16", countKinds(inspection.ops, isWide)});
  }
  table.add({"Left in float",
             countKinds(inspection.ops, [](const OpSummary& op) { return op.computesInFloat; })});
  table.add({"Exact", inspection.exact
                          ? "yes: integer results are the same on every CPU"
                          : "no: some integers depend on floats that may differ between CPUs"});
}

void addAccuracy(Table& table, const driver::Compiled& compiled) {
  std::vector<driver::TensorError> outputs = compiled.accuracy->outputs;
  std::ranges::sort(outputs, {}, [](const auto& output) {
    return std::pair(output.meter.sqnrDb(), output.name);
  });
  std::vector<std::string> parts;
  for (const driver::TensorError& output :
       std::span(outputs).first(std::min(outputs.size(), kSummaryOutputs))) {
    parts.push_back(text(output.name, " ", decibels(output.meter)));
  }
  if (outputs.size() > parts.size()) {
    parts.push_back(text("and ", outputs.size() - parts.size(), " better outputs"));
  }
  const size_t samples = compiled.accuracy->samples;
  table.add({"Accuracy", text(join(parts, ", "), " (SQNR on ", samples, " of ",
                              compiled.calibrationSamples, " calibration samples)")});
}

std::string errorTable(std::span<const driver::TensorError> errors, std::string_view heading) {
  const bool hasKinds = !errors.empty() && !errors[0].kind.empty();
  Table table("lrrrrrl");
  table.add({std::string(heading), "SQNR", "Cosine", "Max error", "Worst channel",
             hasKinds ? "Own SQNR" : "", hasKinds ? "Kind" : ""});
  for (const driver::TensorError& error : errors) {
    const std::vector<driver::ChannelError> worst = error.channels.worst();
    const bool hasWorst = !worst.empty() && error.meter.maxError() > 0;
    table.add(
        {error.name, decibels(error.meter), fixed(error.meter.cosine(), 6),
         driver::significant(error.meter.maxError()),
         hasWorst ? text("#", worst[0].channel, " at ", fixed(worst[0].sqnrDb, 1), " dB") : "",
         error.own ? decibels(*error.own) : "", error.kind});
  }
  return table.render();
}

std::string blameTable(std::span<const driver::TensorError> layers) {
  const std::vector<const driver::TensorError*> blamed = driver::blamedLayers(layers);
  Table table("lrl");
  table.add({"To blame", "Share", "Rule that cures it"});
  for (const driver::TensorError* layer : blamed) {
    table.add({layer->name, percent(layer->blame->share, 1), driver::ruleFor(*layer->blame)});
  }
  return blamed.empty() ? "" : table.render() + "\n";
}

std::string profileTable(std::span<const driver::StepTime> profile) {
  // A region may have hundreds of ops.
  constexpr size_t kMostKinds = 12;
  double total = 0;
  for (const driver::StepTime& step : profile) {
    total += step.medianMs;
  }
  Table table("llllrrr");
  table.add({"Op", "Kind", "Result", "Kernel", "ms", "Share", "GMAC/s"});
  const auto addRow = [&](std::string_view indent, std::span<const OpSummary> ops,
                          const std::string& kernel, double ms) {
    std::vector<std::string> kinds;
    double multiplyAdds = 0;
    for (const OpSummary& op : ops) {
      kinds.push_back(op.kind);
      multiplyAdds += static_cast<double>(op.multiplyAdds);
    }
    table.add({text(indent, ops.front().name),
               ops.size() > kMostKinds ? text(ops.size(), " ops") : join(kinds, "+"),
               text(ops.back().result), kernel, fixed(ms, 4), percent(ms, total),
               multiplyAdds > 0 && ms > 0 ? fixed(multiplyAdds / ms / 1e6, 1) : ""});
  };
  for (const driver::StepTime& step : profile) {
    addRow("", step.ops, step.kernel, step.medianMs);
    for (size_t first = 0, end = 1; first < step.deviceMs.size(); first = end++) {
      while (end < step.deviceMs.size() && step.deviceMs[end] == 0) {
        ++end;
      }
      addRow("  ", std::span(step.ops).subspan(first, end - first), "on the device",
             step.deviceMs[first]);
    }
  }
  return table.render();
}

}  // namespace

std::string toText(const driver::Compiled& compiled) {
  Table table("ll");
  table.add({"Size", text(bytes(compiled.inspection.fileBytes), ", from ",
                          bytes(compiled.sourceBytes), " of ONNX")});
  addOverview(table, compiled.inspection);
  addPlacement(table, compiled.inspection);
  if (compiled.accuracy) {
    addAccuracy(table, compiled);
  }
  if (compiled.budget) {
    table.add({"Budget", text(compiled.budget->met ? "met: " : "NOT MET: ", *compiled.budget)});
  }
  return table.render();
}

std::string toText(const driver::Written& written) {
  Table table("ll");
  for (const driver::WrittenFile& file : written.files) {
    table.add({"Wrote", text(file.path.string(), ", ", bytes(file.bytes))});
  }
  table.add({"Precision", written.precision ? text(*written.precision) : "not chosen yet"});
  return table.render();
}

std::string toText(const driver::Comparison& comparison) {
  const auto share = [&](size_t count) {
    return percent(static_cast<double>(count), static_cast<double>(comparison.samples));
  };
  // The layers come first, so that what matters most is still on the screen at the end.
  std::string report =
      text(errorTable(comparison.layers, "Layer"), "\n", blameTable(comparison.layers),
           errorTable(comparison.outputs, "Output"), "\n");
  if (comparison.floatHits) {
    Table table("lrr");
    table.add({"", "Float", "Artifact"});
    table.add({"Top-1", share(comparison.floatHits->top1), share(comparison.artifactHits->top1)});
    table.add({text("Top-", comparison.k), share(comparison.floatHits->topK),
               share(comparison.artifactHits->topK)});
    report += table.render() + "\n";
  }
  report +=
      text("Compared on ", comparison.samples, comparison.samples == 1 ? " sample." : " samples.");
  if (comparison.agreements) {
    report += text(" Both pick the same class for ", share(*comparison.agreements), ".");
  }
  return report + "\n";
}

std::string toText(const driver::Inspection& inspection) {
  Table ops("lllllrl");
  ops.add({"Op", "Kind", "Precision", "Weights", "Result", "MACs",
           hasPlacement(inspection) ? "Target" : ""});
  for (const OpSummary& op : inspection.ops) {
    ops.add({op.name, (op.fused ? "+ " : "") + op.kind, op.precision, op.weights, text(op.result),
             op.multiplyAdds > 0 ? text(op.multiplyAdds) : "", placeOf(op)});
  }
  Table table("ll");
  for (const auto& [role, ports] :
       {std::pair("Input", &inspection.inputs), {"Output", &inspection.outputs}}) {
    for (const driver::PortSummary& port : *ports) {
      const std::optional<ops::Quantization>& scaling = port.quantization;
      table.add({role, text(port.name, ": ", port.type,
                            scaling ? text(", scale ", scaling->scale, ", zero point ",
                                           scaling->zeroPoint)
                                    : "")});
    }
  }
  for (const artifact::StatePair& pair : inspection.states) {
    table.add({"State", text(pair.output, " feeds ", pair.input)});
  }
  if (const ops::ImageOptions& image = inspection.image; image != ops::ImageOptions()) {
    table.add({"Images", driver::flagsOf(image)});
  }
  table.add({"Size", text(bytes(inspection.fileBytes), ", with ", bytes(inspection.weightBytes),
                          " of weights")});
  addOverview(table, inspection);
  addPlacement(table, inspection);
  table.add({"Compiler", inspection.provenance.compiler});
  table.add({"Source", "sha256 " + inspection.provenance.sourceSha256});
  return text(ops.render(), "\n", regionTable(inspection), table.render());
}

std::string toText(const driver::Benchmark& benchmark) {
  Table table("ll");
  table.add({"Run", text(fixed(benchmark.medianMs, 3), " ms median, ", fixed(benchmark.minMs, 3),
                         " ms at best, ", fixed(benchmark.p90Ms, 3), " ms at the 90th percentile (",
                         benchmark.runs, " runs)")});
  table.add({"Cold", fixed(benchmark.coldMs, 3) + " ms to load and run once"});
  table.add({"Kernels", text(benchmark.instructionSet, ", ", benchmark.threads,
                             benchmark.threads == 1 ? " thread" : " threads")});
  table.add({"Memory", bytes(benchmark.workspaceBytes) + " of arena and scratch"});
  for (const runtime::DeviceInUse& device : benchmark.devices) {
    table.add({"Device", text(device.target, " ", device.index, ", ", device.name)});
  }
  if (const auto [hits, misses] = benchmark.deviceCache; hits + misses > 0) {
    table.add({"Programs", text(hits, " from the cache, ", misses, " built")});
  }
  return (benchmark.profile.empty() ? "" : profileTable(benchmark.profile) + "\n") + table.render();
}

}  // namespace quench::cli
