// The bytes of encoded weights. An encoding changes neither the weights' type nor their values.
//
//   Encoding  Type  A weight is                          Stored
//   f16       f32   float(code)                          codes
//   i8        f32   float(code) * scale                  codes, scales
//   i4        i8    code * multiplier                    codes, multipliers
//   i4        f32   float(code * multiplier) * scale     codes, multipliers, scales
//
// Each part starts at a multiple of 64 bytes, and follows the layout's order. Below, a *block* is
// `outputBlock` outputs, counted through all groups, and a *step* is the `outputBlock * inputBlock`
// neighbouring weights that one block has for one tap and `inputBlock` inputs.
//
//   f16 and i8 codes  [block][tap][step][output][input], which is the order of plain weights.
//   i4 codes          [block][tap][step / 2][output][input] bytes. The low four bits belong to the
//                     even step and the high four to the odd one, each in -8..7 as two's
//                     complement. A tap with an odd number of steps ends in unused high bits.
//   multipliers       [block][tap][run][output], as i8. A run is `inputsPerMultiplier` inputs,
//                     which is an even number of steps, but the last of a tap may be shorter. A
//                     product with a code wraps to i8; the compiler writes none that needs to.
//   scales            [block][output], as f32.
#pragma once

#include <optional>

#include "ops/tensor.h"
#include "ops/weight_layout.h"

namespace quench::ops {

/// In bytes from the start of the constant, where the codes are. A part that the encoding lacks is
/// empty.
struct EncodedParts {
  int64_t multipliers = 0;
  int64_t scales = 0;
  int64_t end = 0;
};

/// Whether weights of this type can have the encoding of a layout that has passed `checkLayout`.
Status checkEncoding(ElementType element, const WeightLayout& layout);

/// The layout must have an encoding.
EncodedParts encodedParts(ElementType element, const WeightLayout& layout, const Extents& shape);

/// The size of a constant in any layout.
int64_t storedByteCount(ElementType element, const WeightLayout& layout, const Extents& shape);

/// The same order, with nothing encoded.
inline WeightLayout withoutEncoding(const WeightLayout& layout) {
  return {layout.groups, layout.outputBlock, layout.inputBlock};
}

/// The bytes of row-major weights in a layout with an encoding, unless that cannot hold them
/// exactly. `scales` has one for each output if the encoding stores scales.
std::optional<Tensor> encodeWeights(const TensorView& weights, const WeightLayout& layout,
                                    std::span<const float> scales = {});

/// Fills `to` with the weights in the layout `withoutEncoding(layout)`. `convertLayout` calls this
/// for an encoded source, so it can unpack anything.
void decodeWeights(ElementType element, const Extents& shape, const WeightLayout& layout,
                   std::span<const std::byte> from, std::span<std::byte> to);

/// Whether f32 weights in any layout are sure to be finite.
bool areFinite(const Extents& shape, const WeightLayout& layout, std::span<const std::byte> bytes);

}  // namespace quench::ops
