#include "driver/formats/checkpoint.h"

namespace quench::driver {
namespace {

constexpr llvm::StringLiteral kCheckpointAttribute = "nn.checkpoint";

using ChannelValues = decltype(ops::ImageOptions::mean);
using Frame = std::optional<ops::FrameSize>;
using Ranges = std::vector<artifact::CalibratedRange>;
using States = std::vector<artifact::StatePair>;

void forEachField(auto& checkpoint, auto visit) {
  visit("compiler", checkpoint.provenance.compiler);
  visit("source_sha256", checkpoint.provenance.sourceSha256);
  visit("source_bytes", checkpoint.sourceBytes);
  visit("constants_hash", checkpoint.constantsHash);
  visit("options", checkpoint.provenance.options);
  visit("stage", checkpoint.stage);
  visit("precision", checkpoint.precision);
  visit("mean", checkpoint.image.mean);
  visit("std", checkpoint.image.deviation);
  visit("color", checkpoint.image.color);
  visit("resize", checkpoint.image.fit);
  visit("frame", checkpoint.image.frame);
  visit("frame_color", checkpoint.image.frameColor);
  visit("calibrated_ranges", checkpoint.calibratedRanges);
  visit("states", checkpoint.states);
}

template <class Field>
mlir::Attribute encode(mlir::Builder& builder, const Field& field) {
  if constexpr (std::is_same_v<Field, ChannelValues>) {
    return builder.getDenseF32ArrayAttr({field.begin(), field.end()});
  } else if constexpr (std::is_same_v<Field, Frame>) {
    return field ? builder.getDenseI64ArrayAttr({field->width, field->height})
                 : builder.getDenseI64ArrayAttr({});
  } else if constexpr (std::is_same_v<Field, Ranges>) {
    llvm::SmallVector<mlir::Attribute> entries;
    for (const artifact::CalibratedRange& range : field) {
      entries.push_back(
          builder.getArrayAttr({builder.getStringAttr(range.input),
                                builder.getDenseF32ArrayAttr({range.low, range.high})}));
    }
    return builder.getArrayAttr(entries);
  } else if constexpr (std::is_same_v<Field, States>) {
    llvm::SmallVector<mlir::Attribute> entries;
    for (const artifact::StatePair& pair : field) {
      entries.push_back(builder.getStrArrayAttr({pair.output, pair.input}));
    }
    return builder.getArrayAttr(entries);
  } else {
    return builder.getStringAttr(text(field));
  }
}

bool decode(mlir::Attribute attribute, ChannelValues& field) {
  const auto values = mlir::dyn_cast<mlir::DenseF32ArrayAttr>(attribute);
  if (!values || values.empty() || std::cmp_greater(values.size(), ChannelValues::kCapacity)) {
    return false;
  }
  field = {values.asArrayRef().begin(), values.asArrayRef().end()};
  return true;
}

bool decode(mlir::Attribute attribute, Frame& field) {
  const auto sides = mlir::dyn_cast<mlir::DenseI64ArrayAttr>(attribute);
  if (sides && sides.size() == 2) {
    field = {sides[0], sides[1]};
  }
  return sides && (field || sides.empty());
}

template <class Field>
bool decode(mlir::Attribute attribute, Field& field) {
  const auto word = mlir::dyn_cast<mlir::StringAttr>(attribute);
  if (!word) {
    return false;
  }
  if constexpr (NamedEnum<Field>) {
    const Result<Field> parsed = parseEnum<Field>(word.getValue());
    field = parsed.ok() ? *parsed : field;
    return parsed.ok();
  } else if constexpr (std::is_integral_v<Field>) {
    return !word.getValue().getAsInteger(10, field);
  } else {
    field = word.str();
    return true;
  }
}

bool decode(mlir::Attribute attribute, Ranges& field) {
  const auto addRange = [&](mlir::Attribute entry) {
    const auto parts = mlir::dyn_cast<mlir::ArrayAttr>(entry);
    std::string input;
    ChannelValues ends;
    if (!parts || parts.size() != 2 || !decode(parts[0], input) || !decode(parts[1], ends)) {
      return false;
    }
    field.push_back({input, ends.front(), ends.back()});
    return true;
  };
  const auto entries = mlir::dyn_cast<mlir::ArrayAttr>(attribute);
  return entries && llvm::all_of(entries, addRange);
}

bool decode(mlir::Attribute attribute, States& field) {
  const auto addPair = [&](mlir::Attribute entry) {
    const auto parts = mlir::dyn_cast<mlir::ArrayAttr>(entry);
    artifact::StatePair& pair = field.emplace_back();
    return parts && parts.size() == 2 && decode(parts[0], pair.output) &&
           decode(parts[1], pair.input);
  };
  const auto entries = mlir::dyn_cast<mlir::ArrayAttr>(attribute);
  return entries && llvm::all_of(entries, addPair);
}

}  // namespace

void Checkpoint::attachTo(mlir::ModuleOp module) const {
  mlir::Builder builder(module);
  mlir::NamedAttrList entries;
  forEachField(*this, [&](llvm::StringRef name, const auto& field) {
    entries.append(name, encode(builder, field));
  });
  module->setAttr(kCheckpointAttribute, entries.getDictionary(module.getContext()));
}

Result<Checkpoint> Checkpoint::detachFrom(mlir::ModuleOp module) {
  const auto entries =
      mlir::dyn_cast_if_present<mlir::DictionaryAttr>(module->removeAttr(kCheckpointAttribute));
  QUENCH_REQUIRE(entries, "is MLIR that --save-after did not write");
  Checkpoint checkpoint;
  bool complete = true;
  forEachField(checkpoint, [&](llvm::StringRef name, auto& field) {
    complete &= entries.contains(name) && decode(entries.get(name), field);
  });
  QUENCH_REQUIRE(complete && checkpoint.stage != Stage::schedule,
                 "is damaged, or from another version of Quench; save it again");
  return checkpoint;
}

}  // namespace quench::driver
