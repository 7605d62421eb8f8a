#include "driver/split/json.h"

#include <cmath>

#include "driver/commands/json.h"
#include "driver/text/json_output.h"

namespace quench::driver {
namespace {

/// An estimate deserves few digits.
double shareOf(double cost) {
  constexpr double kSteps = 1e4;
  return std::round(cost * kSteps) / kSteps;
}

Json describePart(const PartRecord& part) {
  return {{"file", part.file},
          {"sha256", part.sha256},
          {"file_bytes", part.fileBytes},
          {"arena_bytes", part.arenaBytes},
          {"op_count", part.work.ops},
          {"macs", part.work.multiplyAdds},
          {"cost", shareOf(part.cost)},
          {"inputs", listOf(part.inputs, describeTensor)},
          {"outputs", listOf(part.outputs, describeTensor)},
          {"onnx", nullIfEmpty(part.onnx)},
          {"mlir", nullIfEmpty(part.mlir)}};
}

Json describe(const SplitFile& file) {
  return {{"quench_split", kSplitVersion},
          {"compiler", file.provenance.compiler},
          {"source_sha256", file.provenance.sourceSha256},
          {"inputs", listOf(file.inputs, describeTensor)},
          {"outputs", listOf(file.outputs, describeTensor)},
          {"states", listOf(file.states, describeState)},
          {"parts", listOf(file.parts, describePart)}};
}

Json describeCut(const ListedCut& cut) {
  return {{"name", cut.name},
          {"op_count", cut.work.ops},
          {"macs", cut.work.multiplyAdds},
          {"weight_bytes", cut.weightBytes},
          {"cost", shareOf(cut.cost)},
          {"crossing_bytes", cut.crossingBytes},
          {"integer", cut.isInteger},
          {"tensors", listOf(cut.tensors, describeTensor)}};
}

Json describe(const Measured& measured) {
  Json json = Json::parse(toJson(measured.timing));
  json.update({{"memory_bytes", measured.memoryBytes}, {"peak_rss_bytes", measured.peakBytes}});
  return json;
}

}  // namespace

std::string toJson(const SplitFile& file) { return render(describe(file)); }

std::string toJson(const CutList& list) {
  return render({{"cuts", listOf(list.cuts, describeCut)}});
}

std::string toJson(const WrittenSplit& split) {
  Json json{{"path", split.path.string()}};
  json.update(describe(split.file));
  for (size_t index = 0; index < split.file.parts.size(); ++index) {
    json["parts"][index]["memory_bytes"] = split.file.parts[index].memoryBytes;
  }
  const Json whole = Json::parse(toJson(split.whole));
  for (const char* key : {"accuracy", "budget"}) {
    json[key] = whole.at(key);
  }
  return render(json);
}

std::string toJson(const ChainBenchmark& benchmark) {
  Json json = describe(benchmark.chain);
  json["one_at_a_time"] = benchmark.oneAtATime;
  json["whole"] = describe(benchmark.whole);
  json["parts"] = listOf(benchmark.parts, [](const PartBenchmark& part) {
    return Json{{"file", part.file},
                {"cold_ms", part.coldMs},
                {"p50_ms", part.medianMs},
                {"memory_bytes", part.memoryBytes}};
  });
  return render(json);
}

}  // namespace quench::driver
