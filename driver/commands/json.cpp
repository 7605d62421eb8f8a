#include "driver/commands/json.h"

#include "llvm/ADT/StringExtras.h"

#include "driver/commands/embed.h"
#include "driver/commands/target_list.h"
#include "driver/compare/blame.h"
#include "driver/formats/provenance.h"
#include "driver/inspect/bare_metal.h"
#include "driver/text/json_output.h"

namespace quench::driver {
namespace {

Json describeSummary(const PortSummary& port) {
  return describePort(port.name, port.type, port.quantization);
}

Json describeImage(const ops::ImageOptions& image) {
  return {{"mean", listOf(image.mean, std::identity())},
          {"std", listOf(image.deviation, std::identity())},
          {"color", toString(image.color)},
          {"resize", toString(image.fit)},
          {"frame", image.frame ? Json{image.frame->width, image.frame->height} : Json()},
          {"frame_color", image.frame ? Json(toString(image.frameColor)) : Json()}};
}

Json describeOp(const OpSummary& op) {
  return {{"name", op.name},
          {"kind", op.kind},
          {"precision", op.precision},
          {"weights", nullIfEmpty(op.weights)},
          {"target", op.target},
          {"type", toString(op.result.element)},
          {"shape", describeShape(op.result.shape)},
          {"macs", op.multiplyAdds},
          {"fused", op.fused},
          {"fixed_point", op.fixedPoint},
          {"region", orNull(op.region)},
          {"reason", nullIfEmpty(op.reason)}};
}

/// As a manifest writes it.
Json describeSetting(const ops::TargetOption& option, const std::string& value) {
  int64_t number = 0;
  if (option.type == ops::OptionType::integer && llvm::to_integer(value, number, 10)) {
    return number;
  }
  return option.type == ops::OptionType::boolean ? Json(value == "true") : Json(value);
}

Json describeTarget(const artifact::Target& target) {
  Json options = Json::object();
  for (const ops::TargetOption& option : target.declaredOptions) {
    if (const auto found = target.options.find(option.name); found != target.options.end()) {
      options[option.name] = describeSetting(option, found->second);
    }
  }
  return {{"name", target.name}, {"version", target.version}, {"options", options}};
}

Json describeRegion(const RegionSummary& region) {
  return {{"target", region.target},
          {"first_op", region.firstOp},
          {"op_count", region.ops},
          {"input_bytes", region.inputBytes},
          {"output_bytes", region.outputBytes},
          {"blob_bytes", region.blobBytes},
          {"fast_bytes", region.fastBytes},
          {"spilled_bytes", region.spilledBytes},
          {"scratch_bytes", region.scratchBytes}};
}

Json describeOption(const ops::TargetOption& option, const std::string& help) {
  const ops::TargetOption unbounded;
  return {{"name", option.name},
          {"type", toString(option.type)},
          {"phase", toString(option.phase)},
          {"default", describeSetting(option, option.defaultValue)},
          {"min", option.least == unbounded.least ? Json() : Json(option.least)},
          {"max", option.most == unbounded.most ? Json() : Json(option.most)},
          {"choices", option.choices},
          {"help", nullIfEmpty(help)}};
}

Json describeDevice(const DeviceSummary& device) {
  return {{"index", device.index},
          {"name", device.name},
          {"driver_version", nullIfEmpty(device.driver)},
          {"fast_bytes", device.fastBytes}};
}

Json describeInstalled(const TargetSummary& target) {
  const targets::Manifest& manifest = target.manifest;
  return {{"name", manifest.name},
          {"available", target.isAvailable()},
          {"can_compile", !target.compileFailure},
          {"can_run", !target.runFailure},
          {"reason", nullIfEmpty(target.reason())},
          {"version", nullIfEmpty(manifest.version)},
          {"description", nullIfEmpty(manifest.description)},
          {"simulated", manifest.isSimulated},
          {"dir", nullIfEmpty(target.folder)},
          {"devices", listOf(target.devices, describeDevice)},
          {"options", listOf(manifest.options, [&](const ops::TargetOption& option) {
             return describeOption(option, target.helpOf(option));
           })}};
}

Json describeError(const TensorError& error) {
  const auto describeChannel = [](const ChannelError& each) {
    return Json{{"channel", each.channel}, {"sqnr_db", each.sqnrDb}};
  };
  return {{"name", error.name},
          {"sqnr_db", error.meter.sqnrDb()},
          {"cosine", error.meter.cosine()},
          {"max_error", error.meter.maxError()},
          {"channel_axis", orNull(error.channels.axis())},
          {"worst_channels", listOf(error.channels.worst(), describeChannel)}};
}

Json describeLayer(const TensorError& layer) {
  Json json = describeError(layer);
  json.update({{"tensor", layer.tensor},
               {"kind", layer.kind},
               {"own_sqnr_db", orNull(layer.own, &ErrorMeter::sqnrDb)}});
  return json;
}

Json describeBlame(const TensorError* layer) {
  return {{"name", layer->name},
          {"kind", layer->kind},
          {"share", layer->blame->share},
          {"output_sqnr_db", layer->blame->outputSqnrDb},
          {"rule", Json::parse(ruleFor(*layer->blame))}};
}

double shareOf(size_t count, const Comparison& comparison) {
  return static_cast<double>(count) / static_cast<double>(comparison.samples);
}

/// What needs no labels and no layers.
Json describeOutputs(const Comparison& comparison) {
  const auto share = [&](size_t count) { return shareOf(count, comparison); };
  return {{"samples", comparison.samples},
          {"outputs", listOf(comparison.outputs, describeError)},
          {"top1_agreement", orNull(comparison.agreements, share)}};
}

Json describeBudget(const BudgetOutcome& budget) {
  return {{"met", budget.met},
          {"samples", budget.samples},
          {"worst_output", budget.worstOutput},
          {"sqnr_db", budget.sqnrDb},
          {"top1_drop_points", orNull(budget.drop)}};
}

Json describeStep(const StepTime& step) {
  Json members = listOf(step.ops, describeOp);
  for (size_t member = 0; member < members.size(); ++member) {
    members[member]["device_ms"] =
        member < step.deviceMs.size() ? Json(step.deviceMs[member]) : Json();
  }
  return {{"name", step.ops.front().name},
          {"kernel", step.kernel},
          {"p50_ms", step.medianMs},
          {"ops", members}};
}

Json describe(const std::optional<BareMetalMemory>& memory) {
  return memory ? Json{{"port_bytes", memory->ports},
                       {"stack_bytes", memory->stack},
                       {"total_bytes", memory->total()}}
                : Json();
}

Json describe(const Inspection& inspection) {
  return {{"file_bytes", inspection.fileBytes},
          {"weight_bytes", inspection.weightBytes},
          {"arena_bytes", inspection.arenaBytes},
          {"live_bytes", inspection.liveBytes},
          {"scratch_bytes", inspection.scratchBytes},
          {"instruction_set", inspection.instructionSet},
          {"cpu", nullIfEmpty(inspection.cpu)},
          {"bare_metal", describe(bareMetalMemoryOf(inspection))},
          {"exact", inspection.exact},
          {"compiler", inspection.provenance.compiler},
          {"source_sha256", inspection.provenance.sourceSha256},
          {"options", Json::parse(wellFormedRecord(inspection.provenance.options))},
          {"image", describeImage(inspection.image)},
          {"inputs", listOf(inspection.inputs, describeSummary)},
          {"outputs", listOf(inspection.outputs, describeSummary)},
          {"states", listOf(inspection.states, describeState)},
          {"targets", listOf(inspection.targets, describeTarget)},
          {"regions", listOf(inspection.regions, describeRegion)},
          {"stripped", inspection.stripped},
          {"ops", listOf(inspection.ops, describeOp)}};
}

}  // namespace

std::string toJson(const Compiled& compiled) {
  Json json = describe(compiled.inspection);
  json["accuracy"] = orNull(compiled.accuracy, describeOutputs);
  json["budget"] = orNull(compiled.budget, describeBudget);
  return render(json);
}

std::string toJson(const Written& written) {
  return render({{"stage", toString(written.stage)},
                 {"precision", written.precision ? Json(toString(*written.precision)) : Json()},
                 {"files", listOf(written.files, [](const WrittenFile& file) {
                    return describeFile(file.path, file.bytes);
                  })}});
}

std::string toJson(const Comparison& comparison) {
  Json json = describeOutputs(comparison);
  for (const auto& [k, count] : {std::pair(size_t{1}, &Hits::top1), {comparison.k, &Hits::topK}}) {
    json[text("top", k)] =
        comparison.floatHits && comparison.artifactHits
            ? Json{{"float", shareOf(*comparison.floatHits.*count, comparison)},
                   {"artifact", shareOf(*comparison.artifactHits.*count, comparison)}}
            : Json();
  }
  json["blamed"] = listOf(blamedLayers(comparison.layers), describeBlame);
  json["layers"] = listOf(comparison.layers, describeLayer);
  return render(json);
}

std::string toJson(const Inspection& inspection) { return render(describe(inspection)); }

std::string toJson(const Embedded& embedded) {
  return render({{"source", embedded.source.string()},
                 {"header", embedded.header.string()},
                 {"symbol", embedded.symbol},
                 {"file_bytes", embedded.fileBytes},
                 {"arena_bytes", embedded.arenaBytes},
                 {"kernels", embedded.kernels}});
}

std::string toJson(const Benchmark& benchmark) {
  const auto describeInUse = [](const runtime::DeviceInUse& device) {
    return Json{{"target", device.target}, {"index", device.index}, {"name", device.name}};
  };
  const Json cache{{"hits", benchmark.deviceCache.hits}, {"misses", benchmark.deviceCache.misses}};
  return render({{"cold_ms", benchmark.coldMs},
                 {"p50_ms", benchmark.medianMs},
                 {"p90_ms", benchmark.p90Ms},
                 {"min_ms", benchmark.minMs},
                 {"runs", benchmark.runs},
                 {"threads", benchmark.threads},
                 {"instruction_set", benchmark.instructionSet},
                 {"workspace_bytes", benchmark.workspaceBytes},
                 {"profile", listOf(benchmark.profile, describeStep)},
                 {"devices", listOf(benchmark.devices, describeInUse)},
                 {"device_cache", benchmark.devices.empty() ? Json() : cache}});
}

std::string toJson(const TargetList& list) {
  return render(
      {{"targets", listOf(list.targets, describeInstalled)}, {"plugin_dirs", list.folders}});
}

std::string dumpIndexJson(const ops::Graph& graph, std::span<const ops::ValueId> tensors,
                          const std::function<std::string(ops::ValueId)>& fileNameOf) {
  constexpr int kVersion = 1;
  const auto describeDumped = [&](ops::ValueId id) {
    Json json = describeTensor(graph.values[id]);
    json["file"] = fileNameOf(id);
    return json;
  };
  return render({{"quench_dump", kVersion}, {"tensors", listOf(tensors, describeDumped)}});
}

}  // namespace quench::driver
