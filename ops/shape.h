// Shapes and tensor types. A Shape may be symbolic; Extents are the numbers that kernels see.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/inline_vector.h"
#include "ops/dim.h"
#include "ops/element_type.h"

namespace quench::ops {

inline constexpr size_t kMaxRank = 8;
/// No tensor has more elements, even with its zero dimensions counted as one. Index arithmetic in
/// 64 bits therefore has room to spare.
inline constexpr int64_t kMaxElements = int64_t{1} << 36;

using Shape = InlineVector<Dim, kMaxRank>;
/// A short list of integers, usually one for each axis.
using Ints = InlineVector<int64_t, kMaxRank>;
using Floats = InlineVector<float, kMaxRank>;
using Extents = Ints;

Dim elementCount(std::span<const Dim> shape);
int64_t elementCount(std::span<const int64_t> extents);
bool isStatic(const Shape& shape);
/// Upper bounds, which are the dimensions themselves in a static shape.
Extents extentsOf(const Shape& shape);
inline Shape shapeOf(const Extents& extents) { return {extents.begin(), extents.end()}; }
/// The distance in elements between neighbours along each axis of a dense row-major tensor.
Ints stridesOf(const Extents& extents);

/// Entry `i` of the result is `list[permutation[i]]`.
template <class List>
List permute(const List& list, const Ints& permutation) {
  List result;
  for (const int64_t axis : permutation) {
    result.push_back(list[axis]);
  }
  return result;
}
Ints identityPermutation(size_t rank);
Ints inversePermutation(const Ints& permutation);

struct TensorType {
  ElementType element = ElementType::f32;
  Shape shape;

  size_t rank() const { return shape.size(); }
  /// The most bytes that a dense tensor of this type takes.
  int64_t byteSize() const;
  bool operator==(const TensorType&) const = default;
};

/// Such as `f32[1, 224, 224, 3]`.
std::string toString(const TensorType& type);

/// Refuses negative dimensions and tensors beyond kMaxElements.
Status checkLimits(const TensorType& type);

}  // namespace quench::ops
