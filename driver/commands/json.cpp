#include "driver/commands/json.h"

#include "driver/commands/embed.h"
#include "driver/commands/target_list.h"
#include "driver/compare/blame.h"
#include "driver/inspect/bare_metal.h"
#include "driver/text/json_output.h"

namespace quench::driver {
namespace {

/// A symbolic dimension is a string.
Json describeShape(const ops::Shape& shape) {
  return listOf(shape, [](const ops::Dim& dim) {
    return dim.isConstant() ? Json(dim.value()) : Json(toString(dim));
  });
}

Json describePort(const PortSummary& port) {
  Json json{{"name", port.name},
            {"type", toString(port.type.element)},
            {"shape", describeShape(port.type.shape)}};
  if (port.quantization) {
    json.update(
        {{"scale", port.quantization->scale}, {"zero_point", port.quantization->zeroPoint}});
  }
  return json;
}

Json describeImage(const ops::ImageOptions& image) {
  Json json{{"mean", listOf(image.mean, std::identity())},
            {"std", listOf(image.deviation, std::identity())},
            {"color", toString(image.color)},
            {"resize", toString(image.fit)}};
  if (image.frame) {
    json["frame"] = {image.frame->width, image.frame->height};
    json["frame_color"] = toString(image.frameColor);
  }
  return json;
}

Json describeOp(const OpSummary& op) {
  return {{"name", op.name},
          {"kind", op.kind},
          {"precision", op.precision},
          {"weights", op.weights.empty() ? Json() : Json(op.weights)},
          {"target", op.target},
          {"type", toString(op.result.element)},
          {"shape", describeShape(op.result.shape)},
          {"macs", op.multiplyAdds},
          {"fused", op.fused},
          {"fixed_point", op.fixedPoint},
          {"region", op.region ? Json(*op.region) : Json()},
          {"reason", op.reason.empty() ? Json() : Json(op.reason)}};
}

Json describeTarget(const artifact::Target& target) {
  return {{"name", target.name}, {"version", target.version}, {"options", target.options}};
}

Json describeRegion(const RegionSummary& region) {
  return {{"target", region.target},
          {"first_op", region.firstOp},
          {"ops", region.ops},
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
          {"default", option.defaultValue},
          {"min", option.least == unbounded.least ? Json() : Json(option.least)},
          {"max", option.most == unbounded.most ? Json() : Json(option.most)},
          {"choices", option.choices},
          {"help", help}};
}

Json describeDevice(const DeviceSummary& device) {
  return {{"index", device.index},
          {"name", device.name},
          {"driver", device.driver},
          {"fast_bytes", device.fastBytes}};
}

Json describeInstalled(const TargetSummary& target) {
  const targets::Manifest& manifest = target.manifest;
  return {{"name", manifest.name},
          {"available", target.isAvailable()},
          {"compiles", !target.compileFailure},
          {"runs", !target.runFailure},
          {"reason", target.isAvailable() ? Json() : Json(target.reason())},
          {"version", manifest.version},
          {"description", manifest.description},
          {"simulated", manifest.isSimulated},
          {"folder", target.folder},
          {"devices", listOf(target.devices, describeDevice)},
          {"options", listOf(manifest.options, [&](const ops::TargetOption& option) {
             return describeOption(option, target.helpOf(option));
           })}};
}

Json describeError(const TensorError& error) {
  Json json{{"name", error.name},
            {"sqnr_db", error.meter.sqnrDb()},
            {"cosine", error.meter.cosine()},
            {"max_error", error.meter.maxError()}};
  if (const std::optional<size_t> axis = error.channels.axis()) {
    json["channel_axis"] = *axis;
  }
  json["worst_channels"] = listOf(error.channels.worst(), [](const ChannelError& each) {
    return Json{{"channel", each.channel}, {"sqnr_db", each.sqnrDb}};
  });
  if (!error.kind.empty()) {
    json.update({{"tensor", error.tensor},
                 {"kind", error.kind},
                 {"own_sqnr_db", error.own ? Json(error.own->sqnrDb()) : Json()}});
  }
  return json;
}

Json describeBlame(const TensorError* layer) {
  return {{"name", layer->name},
          {"kind", layer->kind},
          {"share", layer->blame->share},
          {"output_sqnr_db", layer->blame->outputSqnrDb},
          {"rule", Json::parse(ruleFor(*layer->blame))}};
}

Json describe(const Comparison& comparison) {
  const auto share = [&](size_t count) {
    return static_cast<double>(count) / static_cast<double>(comparison.samples);
  };
  Json json{{"samples", comparison.samples},
            {"outputs", listOf(comparison.outputs, describeError)}};
  if (comparison.agreements) {
    json["top1_agreement"] = share(*comparison.agreements);
  }
  if (comparison.floatHits) {
    for (const auto& [k, count] :
         {std::pair(size_t{1}, &Hits::top1), {comparison.k, &Hits::topK}}) {
      json[text("top", k)] = {{"float", share(*comparison.floatHits.*count)},
                              {"artifact", share(*comparison.artifactHits.*count)}};
    }
  }
  json["blamed"] = listOf(blamedLayers(comparison.layers), describeBlame);
  json["layers"] = listOf(comparison.layers, describeError);
  return json;
}

Json describe(const std::optional<BareMetalMemory>& memory) {
  return memory ? Json{{"port_bytes", memory->ports},
                       {"stack_bytes", memory->stack},
                       {"total_bytes", memory->total()}}
                : Json();
}

Json describe(const Inspection& inspection) {
  const Json options =
      Json::parse(inspection.provenance.options, nullptr, /*allow_exceptions=*/false);
  return {{"file_bytes", inspection.fileBytes},
          {"weight_bytes", inspection.weightBytes},
          {"arena_bytes", inspection.arenaBytes},
          {"live_bytes", inspection.liveBytes},
          {"scratch_bytes", inspection.scratchBytes},
          {"instruction_set", inspection.instructionSet},
          {"cpu", inspection.cpu.empty() ? Json() : Json(inspection.cpu)},
          {"bare_metal", describe(bareMetalMemoryOf(inspection))},
          {"exact", inspection.exact},
          {"compiler", inspection.provenance.compiler},
          {"source_sha256", inspection.provenance.sourceSha256},
          {"options", options.is_object() ? options : Json::object()},
          {"image", describeImage(inspection.image)},
          {"inputs", listOf(inspection.inputs, describePort)},
          {"outputs", listOf(inspection.outputs, describePort)},
          {"states", listOf(inspection.states, describeState)},
          {"targets", listOf(inspection.targets, describeTarget)},
          {"regions", listOf(inspection.regions, describeRegion)},
          {"stripped", inspection.stripped},
          {"ops", listOf(inspection.ops, describeOp)}};
}

}  // namespace

/// ONNX names are meant to be UTF-8, but nothing enforces that.
std::string render(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json describeTensor(const ops::Value& value) {
  Json json = describePort({value.name, value.type, value.quantization});
  if (!value.channelFactors.empty()) {
    json["channel_factors"] = value.channelFactors;
  }
  return json;
}

Json describeState(const artifact::StatePair& pair) {
  return {{"output", pair.output}, {"input", pair.input}};
}

std::string toJson(const Compiled& compiled) {
  Json json = describe(compiled.inspection);
  if (compiled.accuracy) {
    json["accuracy"] = describe(*compiled.accuracy);
    json["accuracy"].erase("blamed");
    json["accuracy"].erase("layers");
  }
  if (const std::optional<BudgetOutcome>& budget = compiled.budget) {
    json["budget"] = {{"met", budget->met},
                      {"samples", budget->samples},
                      {"worst_output", budget->worstOutput},
                      {"sqnr_db", budget->sqnrDb},
                      {"top1_drop", budget->drop ? Json(*budget->drop) : Json()}};
  }
  return render(json);
}

std::string toJson(const Written& written) {
  const auto describeFile = [](const WrittenFile& file) {
    return Json{{"path", file.path.string()}, {"bytes", file.bytes}};
  };
  return render({{"stage", toString(written.stage)},
                 {"precision", written.precision ? Json(toString(*written.precision)) : Json()},
                 {"files", listOf(written.files, describeFile)}});
}

std::string toJson(const Comparison& comparison) { return render(describe(comparison)); }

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
  Json json{{"cold_ms", benchmark.coldMs},
            {"p50_ms", benchmark.medianMs},
            {"p90_ms", benchmark.p90Ms},
            {"min_ms", benchmark.minMs},
            {"runs", benchmark.runs},
            {"threads", benchmark.threads},
            {"instruction_set", benchmark.instructionSet},
            {"workspace_bytes", benchmark.workspaceBytes}};
  if (!benchmark.profile.empty()) {
    json["profile"] = listOf(benchmark.profile, [](const StepTime& step) {
      Json members = listOf(step.ops, describeOp);
      for (size_t member = 0; member < step.deviceMs.size(); ++member) {
        members[member]["device_ms"] = step.deviceMs[member];
      }
      return Json{{"name", step.ops.front().name},
                  {"kernel", step.kernel},
                  {"p50_ms", step.medianMs},
                  {"ops", members}};
    });
  }
  if (!benchmark.devices.empty()) {
    json["devices"] = listOf(benchmark.devices, [](const runtime::DeviceInUse& device) {
      return Json{{"target", device.target}, {"index", device.index}, {"name", device.name}};
    });
    json["device_cache"] = {{"hits", benchmark.deviceCache.hits},
                            {"misses", benchmark.deviceCache.misses}};
  }
  return render(json);
}

std::string toJson(const TargetList& list) {
  return render({{"targets", listOf(list.targets, describeInstalled)}, {"folders", list.folders}});
}

std::string dumpIndexJson(const ops::Graph& graph, std::span<const ops::ValueId> tensors,
                          const std::function<std::string(ops::ValueId)>& fileNameOf) {
  const auto describeFile = [&](ops::ValueId id) {
    Json json = describeTensor(graph.values[id]);
    json["file"] = fileNameOf(id);
    return json;
  };
  return render({{"tensors", listOf(tensors, describeFile)}});
}

}  // namespace quench::driver
