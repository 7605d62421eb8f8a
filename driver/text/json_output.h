// The pieces that the commands' JSON is made of. Only source files include this.
//
// An object has all of its keys every time. What does not apply is null, or an empty list.
#pragma once

#include <filesystem>
#include <optional>

#include <nlohmann/json.hpp>

#include "artifact/state.h"
#include "ops/graph.h"

namespace quench::driver {

using Json = nlohmann::ordered_json;

std::string render(const Json& json);

template <class List, class Describe>
Json listOf(const List& list, Describe describe) {
  Json array = Json::array();
  for (const auto& element : list) {
    array.push_back(describe(element));
  }
  return array;
}

template <class Value, class Describe = std::identity>
Json orNull(const std::optional<Value>& value, Describe describe = {}) {
  return value ? Json(std::invoke(describe, *value)) : Json();
}
inline Json nullIfEmpty(const std::string& words) { return words.empty() ? Json() : Json(words); }

/// A symbolic dimension is a string.
Json describeShape(const ops::Shape& shape);
Json describePort(const std::string& name, const ops::TensorType& type,
                  const std::optional<ops::Quantization>& quantization);
/// As a port, with all that turns its integers into the ONNX tensor.
Json describeTensor(const ops::Value& value);
Json describeState(const artifact::StatePair& pair);
Json describeFile(const std::filesystem::path& path, int64_t bytes);

}  // namespace quench::driver
