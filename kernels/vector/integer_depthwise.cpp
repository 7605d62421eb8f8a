#include "kernels/vector/depthwise.h"
#include "kernels/vector/target.h"

namespace quench::kernels {
namespace {

template <class V>
struct ByteInput : ByteProducts<V> {
  static constexpr int kBytes = 1;
  static constexpr int kSlots = 4;
  static constexpr bool kIsCommon = true;

  template <int kRows>
  static typename V::Ints stack(const std::byte* const* rows, int64_t offset, int64_t count) {
    return V::template stackBytes<kRows>(rows, offset, count);
  }
};

/// Two rows of a 3x3 window at stride one, for four vectors of channels, to i8. A whole vector of
/// bytes is stacked and stored at a time, and the three columns of the window stay in registers.
template <class V>
[[gnu::flatten, gnu::noinline]] void sweepTwoRows(const DepthwiseCall& __restrict call,
                                                  int64_t channel) {
  using Ints = typename V::Ints;
  constexpr int kWidth = 3;
  constexpr int kVectors = 4;
  const std::byte* const rows[] = {call.rows[0], call.rows[1], call.rows[2], call.rows[3]};
  Ints window[kWidth][kVectors] = {};
  const auto slideTo = [&](int64_t x) {
    forEachOfTile<kWidth, kVectors>([&](int tap, int vector) {
      window[tap][vector] = tap + 1 < kWidth ? window[tap + 1][vector] : V::splat(call.padding);
    });
    if (static_cast<uint64_t>(x) < static_cast<uint64_t>(call.inputWidth)) [[likely]] {
      V::stackManyBytes(rows, call.inputOffset + x * call.inputPitch + channel, window[kWidth - 1]);
    }
  };
  slideTo(-call.padBefore);
  slideTo(1 - call.padBefore);
  Finish finish = call.finish;
  finish.narrow = true;
  const std::byte* weights = call.weights.data + channel / V::kLanes * call.weights.pitch;
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    slideTo(pixel + 2 - call.padBefore);
    pinHere(weights);  // They do not fit the registers, and are no nearer on the stack.
    QUENCH_UNROLL
    for (int row = 0; row < 2; ++row) {
      Ints sums[1][kVectors];
      forEachOfTile<kWidth, kVectors>([&](int tap, int vector) {
        const std::byte* bias = call.terms.bias + channel * kLaneBytes + vector * V::kBytes;
        sums[0][vector] =
            V::dotBytes(tap == 0 ? V::loadInts(bias) : sums[0][vector], window[tap][vector],
                        V::loadInts(weights + ((vector * 2 + row) * kWidth + tap) * V::kBytes));
      });
      std::byte* result = call.result.data + pixel * call.result.pitch + row * call.resultRowStep;
      IntegerSums<V>::store(sums, call.terms, finish, {result, 0}, channel, 1, V::kBytes);
    }
  }
}

/// Sweeps what it can, and leaves the other channels to tiles.
template <class V>
void sweepAndTile(const DepthwiseCall& call) {
  int64_t channel = 0;
  for (; call.finish.narrow && channel + V::kBytes <= call.channels; channel += V::kBytes) {
    sweepTwoRows<V>(call, channel);
  }
  if (channel < call.channels) {
    depthwiseChannels<ByteInput<V>, Footprint{3, 1, 2}>(call, channel);
  }
}

template <class V>
DepthwiseChoice chooseWithSweeps(const DepthwiseShape& shape) {
  DepthwiseChoice choice = chooseDepthwise<ByteInput<V>>(shape);
  if (choice.forRows[1].function && shape.kernelWidth == 3) {
    choice.forRows[1].function = sweepAndTile<V>;
  }
  return choice;
}

template <class V>
DepthwiseChooser chooserForBytes() {
  if constexpr (requires { V::stackManyBytes; }) {
    return chooseWithSweeps<V>;
  } else if constexpr (V::kDotsBytes) {
    return chooseDepthwise<ByteInput<V>>;
  } else {
    return chooseDepthwise<WordInput<V, int8_t>>;
  }
}

}  // namespace

template <>
void installIntegerDepthwise<kTarget>(DepthwiseKernels& table) {
  table.depthwise.i8 = chooserForBytes<Target>();
  table.depthwise.i16 = chooseDepthwise<WordInput<Target, int16_t>>;
}

}  // namespace quench::kernels
