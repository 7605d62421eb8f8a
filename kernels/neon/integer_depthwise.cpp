#include "kernels/neon/depthwise.h"

namespace quench::kernels {
namespace {

using neon::Vectors;
using Ints = Vectors::Ints;

/// i8 or i16, multiplied as i16. `smlal` widens each product by itself, so nothing is stacked.
template <class Element>
struct EightWords : neon::EightChannels<IntegerSums<Vectors>, Vectors::kBytes> {
  static constexpr int kBytes = sizeof(Element);
  static constexpr int kSlots = 1;
  static constexpr bool kIsCommon = kBytes == 1;

  static int16x8_t loadWeights(const std::byte* from) { return read<int16x8_t>(from); }
  static int16x8_t broadcast(const std::byte* from) { return vdupq_n_s16(read<int16_t>(from)); }

  template <int>
  static int16x8_t stack(const std::byte* const* rows, int64_t offset, int64_t count) {
    return kIsCommon ? int16x8_t(Vectors::loadWords(rows[0] + offset, count))
                     : int16x8_t(Vectors::loadBytes(rows[0] + offset, count * kBytes));
  }
  static Vector add(Vector sum, int16x8_t input, int16x8_t weights) {
    return {Ints(vmlal_s16(int32x4_t(sum.low), vget_low_s16(input), vget_low_s16(weights))),
            Ints(vmlal_high_s16(int32x4_t(sum.high), input, weights))};
  }
};

}  // namespace

template <>
void installIntegerDepthwise<InstructionSet::neon>(DepthwiseKernels& table) {
  table.depthwise.i8 = chooseDepthwise<EightWords<int8_t>>;
  table.depthwise.i16 = chooseDepthwise<EightWords<int16_t>>;
}

}  // namespace quench::kernels
