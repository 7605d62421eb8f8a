// How weights of shape [O, taps..., I] are laid out in memory, described by parameters alone.
#pragma once

#include <cstddef>
#include <span>

#include "base/named_enum.h"
#include "ops/shape.h"

namespace quench::ops {

/// A smaller form that holds the weights exactly. ops/weight_encoding.h defines the bytes of each.
QUENCH_NAMED_ENUM(WeightEncoding, plain, f16, i8, i4);

/// The stored order is
///
///   [group][output / outputBlock][tap][input / inputBlock][output % outputBlock][input %
///   inputBlock]
///
/// where the O outputs are first split evenly into `groups`. Partial blocks are filled with zeros.
/// With every parameter at one, this is plain row-major order.
struct WeightLayout {
  int64_t groups = 1;
  int64_t outputBlock = 1;
  int64_t inputBlock = 1;
  WeightEncoding encoding = WeightEncoding::plain;
  /// For `i4`: how many neighbouring input channels share a multiplier.
  int64_t inputsPerMultiplier = 0;

  bool isPlain() const { return *this == WeightLayout{}; }
  bool operator==(const WeightLayout&) const = default;
};

Status checkLayout(const WeightLayout& layout, const Extents& shape);

/// The number of stored elements, padding included. It ignores the encoding.
int64_t storedElementCount(const WeightLayout& layout, const Extents& shape);

/// Copies weights from one layout to another. `to` must hold `storedElementCount` elements.
/// Only `fromLayout` may have an encoding.
void convertLayout(ElementType element, const Extents& shape, const WeightLayout& fromLayout,
                   std::span<const std::byte> from, const WeightLayout& toLayout,
                   std::span<std::byte> to);

}  // namespace quench::ops
