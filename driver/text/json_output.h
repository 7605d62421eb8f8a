// The pieces that the commands' JSON is made of. Only source files include this.
#pragma once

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

/// Its name, type and shape, and what turns its integers into the ONNX tensor.
Json describeTensor(const ops::Value& value);
Json describeState(const artifact::StatePair& pair);

}  // namespace quench::driver
