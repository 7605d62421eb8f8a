#include "artifact/reader.h"

#include "artifact/attributes.h"
#include "artifact/container.h"

namespace quench::artifact {
namespace {

/// As an artifact's provenance names its compiler.
constexpr std::string_view kThisQuench = "quench " QUENCH_VERSION;

Result<ops::Node> readNode(const schema::Op& stored) {
  ops::Node node{std::string(view(stored.name()))};
  QUENCH_ASSIGN(node.op, ops::opNamed(view(stored.kind())));
  const auto visitFields = [&](auto& visitor) {
    std::visit([&](auto& op) { op.fields(visitor); }, node.op);
  };
  QUENCH_TRY(readAttributes(stored, visitFields, ops::rescaleSlot(node.op)));
  node.inputs.assign(stored.inputs()->begin(), stored.inputs()->end());
  node.outputs.assign(stored.outputs()->begin(), stored.outputs()->end());
  node.fixedOrder = stored.fixed_order();
  return node;
}

Result<std::span<const std::byte>> partOf(std::span<const std::byte> weights, uint64_t offset,
                                          uint64_t size) {
  QUENCH_REQUIRE(offset <= weights.size() && size <= weights.size() - offset,
                 "its data lies outside the file");
  return weights.subspan(offset, size);
}

Result<ops::Constant> readConstant(const schema::Constant& stored, ops::ElementType element,
                                   std::span<const std::byte> weights) {
  QUENCH_ASSIGN(const auto bytes, partOf(weights, stored.offset(), stored.size()));
  QUENCH_REQUIRE(stored.offset() % ops::byteWidth(element) == 0, "its data is not aligned");
  ops::WeightLayout layout{stored.groups(), stored.output_block(), stored.input_block(),
                           ops::WeightEncoding::plain, stored.inputs_per_multiplier()};
  if (stored.encoding()) {
    QUENCH_TRY(within(readEnum(stored.encoding(), layout.encoding), "its encoding"));
  }
  return ops::Constant{bytes, layout, stored.stripped()};
}

Status readTensor(const schema::Tensor& stored, std::span<const std::byte> weights,
                  Program& program) {
  ops::Value& value = program.graph.values.emplace_back();
  Placement& placement = program.memory.placements.emplace_back();
  value.name = view(stored.name());
  QUENCH_TRY(readEnum(stored.element(), value.type.element));
  QUENCH_TRY(readShape(stored.shape(), stored.dims(), value.type.shape));
  if (const schema::Quantization* quantization = stored.quantization()) {
    value.quantization = {quantization->scale(), quantization->zero_point()};
  }
  if (const auto* factors = stored.channel_factors()) {
    value.channelFactors.assign(factors->begin(), factors->end());
  }
  QUENCH_REQUIRE(!stored.constant() != !stored.placement(), "it needs either data or a placement");
  if (const schema::Placement* place = stored.placement()) {
    placement = {place->buffer(), place->offset(), place->pitch()};
    return {};
  }
  QUENCH_ASSIGN(value.constant, readConstant(*stored.constant(), value.type.element, weights));
  return {};
}

std::vector<ops::Port> readPorts(
    const flatbuffers::Vector<flatbuffers::Offset<schema::Port>>& stored) {
  std::vector<ops::Port> ports;
  for (const schema::Port* port : stored) {
    ports.push_back({std::string(view(port->name())), port->tensor()});
  }
  return ports;
}

Status readRegion(const schema::Region& stored, std::span<const std::byte> weights,
                  Program& program) {
  QUENCH_ASSIGN(const auto blob, partOf(weights, stored.blob_offset(), stored.blob_size()));
  QUENCH_REQUIRE(stored.blob_offset() % alignof(uint64_t) == 0, "its blob is not aligned");
  program.regions.push_back({stored.first(), stored.count(), stored.target(), blob,
                             stored.fast_bytes(), stored.spilled_bytes(), stored.scratch_bytes()});
  return {};
}

Status readFunction(const schema::Function& stored, std::span<const std::byte> weights,
                    Program& program) {
  program.graph.values.reserve(stored.tensors()->size());
  for (const schema::Tensor* tensor : *stored.tensors()) {
    QUENCH_TRY(
        within(readTensor(*tensor, weights, program), "tensor '", view(tensor->name()), "'"));
  }
  program.graph.nodes.reserve(stored.ops()->size());
  for (const schema::Op* op : *stored.ops()) {
    QUENCH_ASSIGN(ops::Node node, within(readNode(*op), "op '", view(op->name()), "'"));
    if (op->cpu_reason()) {
      program.cpuReasons[program.graph.nodes.size()] = view(op->cpu_reason());
    }
    program.graph.nodes.push_back(std::move(node));
  }
  program.graph.inputs = readPorts(*stored.inputs());
  program.graph.outputs = readPorts(*stored.outputs());
  for (const schema::Buffer* buffer : *stored.buffers()) {
    QUENCH_ASSIGN(const Home home, parseEnum<Home>(view(buffer->home())));
    program.memory.buffers.push_back({home, buffer->location(), buffer->size()});
  }
  for (const schema::Group* group : *stored.groups()) {
    program.groups.push_back({group->first(), group->count()});
  }
  for (const schema::Band* band : *stored.bands()) {
    program.bands.push_back({band->first(), band->count(), band->rows()});
  }
  if (stored.regions()) {
    for (const schema::Region* region : *stored.regions()) {
      const size_t index = program.regions.size();
      QUENCH_TRY(within(readRegion(*region, weights, program), "region ", index));
    }
  }
  return {};
}

Status readImageOptions(const schema::ImageOptions& stored, ops::ImageOptions& image) {
  QUENCH_TRY(readList(stored.mean(), image.mean));
  QUENCH_TRY(readList(stored.deviation(), image.deviation));
  QUENCH_REQUIRE(!image.mean.empty() && !image.deviation.empty(), "a list is empty");
  QUENCH_TRY(readEnum(stored.color(), image.color));
  if (const schema::FrameSize* frame = stored.frame()) {
    image.frame = {frame->width(), frame->height()};
    QUENCH_REQUIRE(frame->width() > 0 && frame->height() > 0 &&
                       saturatingMultiply(frame->width(), frame->height()) <= ops::kMaxElements,
                   "a frame of ", frame->width(), "x", frame->height(), " is out of range");
  }
  if (stored.frame_color()) {
    QUENCH_TRY(readEnum(stored.frame_color(), image.frameColor));
  }
  return readEnum(stored.fit(), image.fit);
}

Status readTarget(const schema::Target& stored, Target& target) {
  target.name = view(stored.name());
  target.version = view(stored.version());
  for (const schema::TargetOption* entry : *stored.declared_options()) {
    ops::TargetOption& option = target.declaredOptions.emplace_back();
    option.name = view(entry->name());
    QUENCH_TRY(readEnum(entry->type(), option.type));
    QUENCH_TRY(readEnum(entry->phase(), option.phase));
    option.defaultValue = view(entry->default_value());
    option.least = entry->least();
    option.most = entry->most();
    for (const flatbuffers::String* choice : *entry->choices()) {
      option.choices.emplace_back(view(choice));
    }
  }
  for (const schema::Setting* setting : *stored.options()) {
    target.options[std::string(view(setting->key()))] = view(setting->value());
  }
  return {};
}

Status readTuning(const schema::Tuning& stored, Program& program) {
  program.tuning.processor = view(stored.processor());
  for (const schema::Hint* entry : *stored.hints()) {
    QUENCH_REQUIRE(entry->op() < program.graph.nodes.size(), "there is no op ", entry->op());
    ops::KernelHint& hint = program.tuning.hints[entry->op()];
    QUENCH_TRY(readEnum(entry->algorithm(), hint.algorithm));
    QUENCH_TRY(readEnum(entry->chunks(), hint.chunks));
  }
  return {};
}

Result<Program> readProgram(const schema::Artifact& stored, std::span<const std::byte> weights) {
  Program program;
  QUENCH_TRY(readFunction(*stored.main(), weights, program));
  QUENCH_TRY(within(readImageOptions(*stored.image(), program.image), "image options"));
  program.memory.arenaBytes = stored.arena_bytes();
  for (const schema::CalibratedRange* range : *stored.calibrated_ranges()) {
    program.calibratedRanges.push_back(
        {std::string(view(range->input())), range->low(), range->high()});
  }
  if (stored.states()) {
    for (const schema::StatePair* pair : *stored.states()) {
      program.states.push_back(
          {std::string(view(pair->output())), std::string(view(pair->input()))});
    }
  }
  if (stored.tuning()) {
    QUENCH_TRY(within(readTuning(*stored.tuning(), program), "kernel hints"));
  }
  if (stored.targets()) {
    for (const schema::Target* target : *stored.targets()) {
      QUENCH_TRY(within(readTarget(*target, program.targets.emplace_back()), "target '",
                        view(target->name()), "'"));
    }
  }
  program.cpu = view(stored.cpu());
  const schema::Provenance& provenance = *stored.provenance();
  program.provenance = {std::string(view(provenance.compiler())),
                        std::string(view(provenance.source_sha256())),
                        std::string(view(provenance.options()))};
  QUENCH_TRY(validate(program));
  return program;
}

Result<Program> readSections(const Sections& sections) {
  QUENCH_ASSIGN(const schema::Artifact* stored, verifyMetadata(sections.metadata));
  for (const flatbuffers::String* feature : *stored->required_features()) {
    QUENCH_REQUIRE(parseEnum<Feature>(view(feature)).ok(), "the artifact needs the feature '",
                   view(feature), "', which this Quench lacks; upgrade Quench");
  }
  Result<Program> program = readProgram(*stored, sections.weights);
  // A later Quench may have more ops, attributes and enum values, or wider type rules.
  const std::string_view writer = view(stored->provenance()->compiler());
  QUENCH_REQUIRE(program.ok() || writer.empty() || writer == kThisQuench, "the artifact is from ",
                 writer, ", and ", kThisQuench, " cannot load it: ", program.error().message(),
                 "; if the artifact is the newer, upgrade Quench");
  return within(std::move(program), "the artifact is invalid");
}

/// The large constants that only gathers read, such as embeddings, of which a run needs a few rows.
std::vector<std::span<const std::byte>> tablesOf(const ops::Graph& graph) {
  constexpr size_t kMinTableBytes = size_t{1} << 20;
  std::vector<bool> isReadWhole(graph.values.size());
  for (const ops::Node& node : graph.nodes) {
    for (const ops::ValueId input :
         std::span(node.inputs).subspan(ops::isOneOf<ops::Gather>(node.op) ? 1 : 0)) {
      isReadWhole[input] = true;
    }
  }
  std::vector<std::span<const std::byte>> tables;
  for (size_t id = 0; id < graph.values.size(); ++id) {
    const std::optional<ops::Constant>& constant = graph.values[id].constant;
    if (constant && !isReadWhole[id] && constant->bytes.size() >= kMinTableBytes) {
      tables.push_back(constant->bytes);
    }
  }
  return tables;
}

}  // namespace

Result<Program> read(std::span<const std::byte> file, const Release& release) {
  QUENCH_REQUIRE(reinterpret_cast<uintptr_t>(file.data()) % alignof(uint64_t) == 0,
                 "the artifact's bytes must be aligned to ", alignof(uint64_t), " bytes");
  QUENCH_ASSIGN(const Sections sections, openContainer(file));
  // The checksum comes second, once the tables are known, but its error is the one to report.
  Result<Program> program = readSections(sections);
  std::vector<std::span<const std::byte>> tables;
  if (program.ok() && release) {
    tables = tablesOf(program->graph);
  }
  QUENCH_TRY(checkChecksum(file, [&](std::span<const std::byte> piece) {
    for (const std::span<const std::byte> table : tables) {
      const std::byte* end = std::min(table.data() + table.size(), piece.data() + piece.size());
      if (end > std::max(table.data(), piece.data())) {
        // From the table's start, since a fault also maps the pages just before its own.
        release({table.data(), end});
      }
    }
  }));
  return program;
}

}  // namespace quench::artifact
