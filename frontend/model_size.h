// The limits on the size of a model's graph, which docs/limits.md states.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace quench::frontend {

/// Of functions and subgraphs. It also stops a function that calls itself.
inline constexpr int kMaxDepth = 64;
/// In the file, and again in all that its functions and loops expand to.
inline constexpr int64_t kMaxNodes = 500'000;
/// That import makes, with the constants. A few ops become thousands.
inline constexpr int64_t kMaxTensors = 2'000'000;
/// The constants that import makes may take this much, and this many times the bytes of the model.
inline constexpr int64_t kMaxConstantBytes = int64_t{1} << 31;
inline constexpr int64_t kMaxConstantGrowth = 64;
/// Of a symbolic size as text. No artifact can hold a longer one.
inline constexpr size_t kMaxExpressionLength = 4096;

/// What import has made, or what some part of a model adds to that.
struct Growth {
  /// Those of subgraphs and functions.
  int64_t nodes = 0;
  int64_t tensors = 0;
};

Status checkDepth(int depth);
Status checkGrowth(Growth total);

/// Refuses an encoded model with too many nodes or too deep subgraphs, without building it: parsed,
/// a node can take a hundred times its bytes. Whatever is malformed is left to the parser.
Status checkEncodedSize(std::string_view bytes);

}  // namespace quench::frontend
