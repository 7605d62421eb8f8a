#include "driver/split/part_maker.h"

#include "mlir/Pass/PassManager.h"

#include "artifact/reader.h"
#include "driver/inspect/bare_metal.h"
#include "frontend/export/export.h"
#include "targets/outline.h"
#include "transforms/passes.h"
#include "transforms/raise_integers.h"

namespace quench::driver {
namespace {

/// Numbers are padded, so that the files sort in their order.
std::string stemOf(size_t index, size_t count) {
  const std::string number = text(index);
  return text("part-", std::string(text(count - 1).size() - number.size(), '0'), number);
}

std::string toText(mlir::ModuleOp module) {
  std::string source;
  llvm::raw_string_ostream stream(source);
  module.print(stream, mlir::OpPrintingFlags().enableDebugInfo());
  return source;
}

/// Changes the part's IR.
Status addOnnx(MadePart& part, mlir::ModuleOp module, const std::string& name) {
  QUENCH_ASSIGN(const mlir::func::FuncOp function, nn::mainFunction(module));
  transforms::raiseIntegers(function);
  const frontend::ExportOptions options{name + ".data", false, QUENCH_VERSION};
  QUENCH_ASSIGN(frontend::ExportedModel exported, frontend::exportModel(function, options));
  if (!exported.data.empty()) {
    part.files.push_back({options.dataFile, std::move(exported.data)});
  }
  part.files.push_back({part.record.onnx = name, std::move(exported.model)});
  return {};
}

/// A microcontroller reads the artifact in place from flash.
int64_t ownMemoryOf(const runtime::Model& model, int64_t fileBytes) {
  const std::optional<BareMetalMemory> ram = bareMetalMemoryOf(inspect(model, fileBytes));
  return ram ? ram->total() : memoryOf(model, fileBytes, /*threads=*/1).total();
}

bool hasPort(std::span<const ops::Port> ports, const std::string& name) {
  return std::ranges::count(ports, name, &ops::Port::name) > 0;
}

/// What the model's checkpoint says of the ports that a part has.
Checkpoint narrow(Checkpoint checkpoint, const ops::Graph& whole, const ops::Graph& part) {
  std::erase_if(checkpoint.calibratedRanges, [&](const artifact::CalibratedRange& range) {
    return !hasPort(part.inputs, range.input);
  });
  const auto isData = [&](const ops::Port& input) {
    return hasPort(whole.inputs, input.name) &&
           std::ranges::count(checkpoint.states, input.name, &artifact::StatePair::input) == 0;
  };
  if (std::ranges::none_of(part.inputs, isData)) {
    checkpoint.image = {};
  }
  std::erase_if(checkpoint.states, [&](const artifact::StatePair& pair) {
    return !hasPort(part.inputs, pair.input) || !hasPort(part.outputs, pair.output);
  });
  return checkpoint;
}

}  // namespace

std::vector<ops::Value> describePorts(const ops::Graph& graph, std::span<const ops::Port> ports) {
  std::vector<ops::Value> values;
  for (const ops::Port& port : ports) {
    const ops::Value& value = graph.values[port.value];
    values.push_back({port.name, value.type, {}, value.quantization, value.channelFactors});
  }
  return values;
}

Result<std::string> PartMaker::toArtifact(mlir::ModuleOp part) const {
  QUENCH_ASSIGN(const mlir::func::FuncOp function, nn::mainFunction(part));
  if (targets::hasCutRegion(function)) {
    const Placement& placement = build_.placement;
    QUENCH_TRY(targets::outlineAgain(function, placement.targets, placement.isRequired));
    auto manager = mlir::PassManager::on<mlir::func::FuncOp>(function->getContext());
    manager.addPass(transforms::createFuse());
    QUENCH_REQUIRE(succeeded(manager.run(function)), "its ops cannot be fused");
  }
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(function));
  return build_.toArtifact(function, narrow(build_.checkpoint, cuts_.graph(), converted.graph));
}

Result<PartRecord> PartMaker::finish(std::string& artifact, size_t begin, size_t end) const {
  if (request_.options.targets.stripsPortableCopy) {
    QUENCH_ASSIGN(artifact, withoutPortableCopy(artifact));
  }
  // Reading it back puts it through the loader's validation.
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  QUENCH_ASSIGN(const auto model,
                runtime::Model::create(std::move(program), {runtime::RegionUse::none}));
  const ops::Graph& graph = model->program().graph;
  PartRecord record{.fileBytes = std::ssize(artifact),
                    .arenaBytes = model->program().memory.arenaBytes,
                    .work = workBefore(graph).back(),
                    .cost = work_.size() == 1
                                ? 1
                                : (work_[end].cycles - work_[begin].cycles) / work_.back().cycles,
                    .inputs = describePorts(graph, graph.inputs),
                    .outputs = describePorts(graph, graph.outputs)};
  record.memoryBytes =
      ownMemoryOf(*model, record.fileBytes) + waitingBytes(cuts_.graph(), begin, end);
  for (ops::Value& input : record.inputs) {
    if (const auto found = cuts_.valuesByName().find(input.name);
        found != cuts_.valuesByName().end()) {
      input.channelFactors = cuts_.graph().values[found->second].channelFactors;
    }
  }
  return record;
}

Result<PartRecord> PartMaker::tryOut(size_t begin, size_t end) const {
  std::vector<size_t> positions{begin, end};
  std::erase_if(positions, [&](size_t each) { return each == 0 || each == cuts_.opCount(); });
  const transforms::Split split(cuts_, positions);
  QUENCH_ASSIGN(std::string artifact, toArtifact(*split.extract(begin == 0 ? 0 : 1)));
  return finish(artifact, begin, end);
}

Result<MadePart> PartMaker::make(const transforms::Split& split, size_t index,
                                 Reporter& reporter) const {
  const mlir::OwningOpRef<mlir::ModuleOp> module = split.extract(index);
  QUENCH_ASSIGN(std::string artifact, toArtifact(*module));
  QUENCH_ASSIGN(artifact, applyTuning(std::move(artifact), request_.options, reporter));
  MadePart part;
  QUENCH_ASSIGN(part.record, finish(artifact, split.beginOf(index), split.endOf(index)));
  part.record.sha256 = sha256Of(std::as_bytes(std::span(artifact)));
  const std::string stem = stemOf(index, split.size());
  part.files.push_back({part.record.file = stem + ".qm", std::move(artifact)});
  if (request_.writesMlir) {
    part.files.push_back({part.record.mlir = stem + ".mlir", toText(*module)});
  }
  if (request_.writesOnnx) {
    QUENCH_TRY(within(addOnnx(part, *module, stem + ".onnx"), "--onnx"));
  }
  return part;
}

}  // namespace quench::driver
