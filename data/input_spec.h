// What a model expects of one of its inputs.
#pragma once

#include <string>

#include "ops/shape.h"

namespace quench::data {

/// An extent that each sample may choose.
inline constexpr int64_t kOpenExtent = -1;

struct InputSpec {
  std::string name;
  ops::ElementType element = ops::ElementType::f32;
  ops::Extents shape;
};

/// Such as `input 'x' (f32[1, 3, ?, ?])`.
inline std::string toString(const InputSpec& spec) {
  InlineVector<std::string, ops::kMaxRank> extents;
  for (const int64_t extent : spec.shape) {
    extents.push_back(extent == kOpenExtent ? "?" : text(extent));
  }
  return text("input '", spec.name, "' (", spec.element, extents, ')');
}

}  // namespace quench::data
