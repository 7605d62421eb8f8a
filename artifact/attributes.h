// Reads the stored forms of lists, enums and an op's attributes. Static shapes need no heap, so the
// reader and the bare-metal runtime both use this.
#pragma once

#include <cstring>

#include "artifact/schema_generated.h"
#include "ops/op.h"

namespace quench::artifact {

/// Checks the FlatBuffer's structure, and gives its root.
inline Result<const schema::Artifact*> verifyMetadata(std::span<const std::byte> metadata) {
  // The verifier asserts on a buffer beyond its own limit.
  QUENCH_REQUIRE(metadata.size() < FLATBUFFERS_MAX_BUFFER_SIZE,
                 "the artifact's metadata is too large");
  // Its default of a million tables is too few for the largest graphs. Each takes at least four
  // bytes, unless the file points at one many times over.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(metadata.data()), metadata.size(),
                                 /*_max_depth=*/8, metadata.size() / 4);
  QUENCH_REQUIRE(schema::VerifyArtifactBuffer(verifier), "the artifact's metadata is malformed");
  return schema::GetArtifact(metadata.data());
}

inline std::string_view view(const flatbuffers::String* string) {
  return string ? std::string_view(string->c_str(), string->size()) : std::string_view();
}

template <class T, size_t Capacity, class Stored>
Status readList(const flatbuffers::Vector<Stored>* stored, InlineVector<T, Capacity>& list) {
  QUENCH_REQUIRE(stored, "a list is missing");
  QUENCH_REQUIRE(stored->size() <= Capacity, "a list of ", stored->size(),
                 " entries is above the limit of ", Capacity);
  list = {};
  for (size_t index = 0; index < stored->size(); ++index) {
    // The verifier checks the alignment of a vector's length, but not of its elements.
    Stored element{};
    std::memcpy(&element, stored->Data() + index * sizeof(Stored), sizeof(Stored));
    list.push_back(element);
  }
  return {};
}

using Strings = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

/// Takes the symbolic form if there is one.
inline Status readShape(const flatbuffers::Vector<int64_t>* numbers, const Strings* dims,
                        ops::Shape& shape) {
  if (!dims) {
    return readList(numbers, shape);
  }
  QUENCH_REQUIRE(dims->size() <= ops::kMaxRank, "rank ", dims->size(), " is above the limit of ",
                 ops::kMaxRank);
  shape = {};
  for (const flatbuffers::String* source : *dims) {
    QUENCH_ASSIGN(ops::Dim dim, ops::Dim::parse(view(source)));
    shape.push_back(std::move(dim));
  }
  return {};
}

template <NamedEnum Enum>
Status readEnum(const flatbuffers::String* stored, Enum& value) {
  QUENCH_ASSIGN(value, parseEnum<Enum>(view(stored)));
  return {};
}

template <class Field>
Status readAttribute(const schema::Attribute& stored, Field& field) {
  if constexpr (NamedEnum<Field>) {
    return readEnum(stored.text(), field);
  } else if constexpr (std::is_arithmetic_v<Field>) {
    InlineVector<Field, 1> list;
    QUENCH_TRY(readAttribute(stored, list));
    QUENCH_REQUIRE(!list.empty(), "it has no value");
    field = list[0];
    return {};
  } else if constexpr (std::is_same_v<Field, ops::Shape>) {
    return readShape(stored.integers(), stored.dims(), field);
  } else if constexpr (std::is_same_v<Field, std::optional<ops::Rescale>>) {
    return QUENCH_FAILURE("it is stored in the wrong place");
  } else if constexpr (std::is_same_v<typename Field::value_type, float>) {
    return readList(stored.floats(), field);
  } else {
    return readList(stored.integers(), field);
  }
}

inline Status readRescale(const schema::Rescale& stored, std::optional<ops::Rescale>* slot) {
  QUENCH_REQUIRE(slot, "it takes no rescale");
  ops::Rescale& rescale = slot->emplace();
  rescale.outputZeroPoint = stored.output_zero_point();
  rescale.fixedPoint = stored.fixed_point();
  QUENCH_TRY(readList(stored.input_zero_points(), rescale.inputZeroPoints));
  QUENCH_TRY(readList(stored.scales(), rescale.scales));
  return readEnum(stored.output_type(), rescale.outputType);
}

/// Visits an op's fields, and reads one attribute into the field that has its name.
struct AttributeReader {
  const schema::Attribute& stored;
  std::optional<Status> outcome;

  template <class Field>
  void operator()(std::string_view name, Field& field) {
    if (name == view(stored.name())) {
      outcome = readAttribute(stored, field);
    }
  }
};

/// `visitFields(visitor)` calls the op's `fields`. `rescale` is null if the op has none.
template <class VisitFields>
Status readAttributes(const schema::Op& stored, VisitFields visitFields,
                      std::optional<ops::Rescale>* rescale) {
  for (const schema::Attribute* attribute : *stored.attributes()) {
    AttributeReader reader{*attribute};
    visitFields(reader);
    QUENCH_REQUIRE(reader.outcome, "unknown attribute '", view(attribute->name()), "'");
    QUENCH_TRY(within(*reader.outcome, "attribute '", view(attribute->name()), "'"));
  }
  return stored.rescale() ? readRescale(*stored.rescale(), rescale) : Status();
}

}  // namespace quench::artifact
