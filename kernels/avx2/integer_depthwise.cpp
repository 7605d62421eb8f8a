// AVX2's depthwise convolutions of integers: sweeps for the 3x3 windows of i8, and tiles for the
// rest.
#include "kernels/avx2/strips.h"
#include "kernels/vector/depthwise.h"

namespace quench::kernels {
namespace avx2 {
namespace {

using V = Vectors;
using Ints = V::Ints;
using ByteInput = WordInput<V, int8_t>;

constexpr int kWidth = 3;
/// Of two rows each.
constexpr int kStacks = 2;
/// As many as one load of 16 bytes fills.
constexpr int kVectors = 2;
constexpr int64_t kChannels = kVectors * V::kLanes;

/// Goes along the rows for two vectors of channels. Each column of inputs is loaded once and
/// added to the windows that cover it, whose sums wait in registers. At stride one it gives two
/// rows, and at stride two one.
template <int kStride>
[[gnu::flatten, gnu::noinline]] void sweep(const DepthwiseCall& __restrict call, int64_t channel) {
  constexpr int kRows = kStride == 1 ? 2 : 1;
  using Sums = Ints[kRows][kVectors];
  const std::byte* weights = call.weights.data + channel / V::kLanes * call.weights.pitch;
  const std::byte* bias = call.terms.bias + channel * kLaneBytes;
  const std::byte* const rows[] = {call.rows[0], call.rows[1], call.rows[2], call.rows[kRows + 1]};
  int64_t x = -call.padBefore;
  int64_t offset = call.inputOffset + x * call.inputPitch + channel;

  Ints column[kStacks][kVectors];
  const auto loadColumn = [&] {
    if (static_cast<uint64_t>(x) < static_cast<uint64_t>(call.inputWidth)) [[likely]] {
      QUENCH_UNROLL
      for (int stack = 0; stack < kStacks; ++stack) {
        const auto upper = read<__m128i>(rows[2 * stack] + offset);
        const auto lower = read<__m128i>(rows[2 * stack + 1] + offset);
        column[stack][0] = Ints(_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(upper, lower)));
        column[stack][1] = Ints(_mm256_cvtepi8_epi16(_mm_unpackhi_epi8(upper, lower)));
      }
    } else {
      forEachOfTile<kStacks, kVectors>(
          [&](int stack, int vector) { column[stack][vector] = V::splat(call.padding); });
    }
    ++x;
    offset += call.inputPitch;
    pinHere(weights);  // They do not fit the registers, and are no nearer on the stack.
  };
  const auto add = [&](int tap, const Sums* before, Sums& sums) {
    forEachOfTile<kRows, kVectors>([&](int row, int vector) {
      Ints sum = before ? (*before)[row][vector] : V::loadInts(bias + vector * V::kBytes);
      QUENCH_UNROLL
      for (int stack = 0; stack < kStacks; ++stack) {
        const int at = ((vector * kRows + row) * kStacks + stack) * kWidth + tap;
        sum = V::dotWords(sum, column[stack][vector], V::loadInts(weights + at * V::kBytes));
      }
      pinHere(sum);
      sums[row][vector] = sum;
    });
  };

  // The sums of the windows that have had one column, and two.
  Sums begun;
  Sums midway;
  loadColumn();
  add(0, nullptr, begun);
  if constexpr (kStride == 1) {
    loadColumn();
    add(1, &begun, midway);
    add(0, nullptr, begun);
  }
  Strip strips[kRows];
  for (int64_t first = 0; first < call.pixels; first += Strip::kPixels) {
    const int64_t pixels = atMost(call.pixels - first, Strip::kPixels);
    for (int64_t at = 0; at < pixels * kLineBytes; at += kLineBytes) {
      if constexpr (kStride == 2) {
        loadColumn();
        add(1, &begun, midway);
      }
      loadColumn();
      add(2, &midway, midway);
      forEachOfTile<kRows, kVectors>([&](int row, int vector) {
        write(strips[row].lines + at + vector * V::kBytes, midway[row][vector]);
      });
      if constexpr (kStride == 1) {
        add(1, &begun, midway);
      }
      add(0, nullptr, begun);
    }
    for (int row = 0; row < kRows; ++row) {
      std::byte* result = call.result.data + first * call.result.pitch + row * call.resultRowStep;
      storeStrip<kVectors>(strips[row], call.terms, call.finish, {result, call.result.pitch},
                           channel, pixels, kChannels);
    }
  }
}

/// Sweeps what it can, and leaves the other channels to tiles.
template <Footprint kFootprint>
void sweepAndTile(const DepthwiseCall& call) {
  int64_t channel = 0;
  for (; channel + kChannels <= call.channels; channel += kChannels) {
    sweep<kFootprint.stride>(call, channel);
  }
  if (channel < call.channels) {
    depthwiseChannels<ByteInput, kFootprint>(call, channel);
  }
}

DepthwiseChoice chooseWithSweeps(const DepthwiseShape& shape) {
  DepthwiseChoice choice = chooseDepthwise<ByteInput>(shape);
  if (shape.kernelHeight == kWidth && shape.kernelWidth == kWidth && shape.dilation == 1 &&
      shape.channels >= kChannels) {
    if (shape.stride == 1) {
      choice.forRows[1].function = sweepAndTile<Footprint{kWidth, 1, 2}>;
    } else if (shape.stride == 2) {
      choice.forRows[0].function = sweepAndTile<Footprint{kWidth, 2}>;
    }
  }
  return choice;
}

}  // namespace
}  // namespace avx2

template <>
void installIntegerDepthwise<InstructionSet::avx2>(DepthwiseKernels& table) {
  table.depthwise.i8 = avx2::chooseWithSweeps;
  table.depthwise.i16 = chooseDepthwise<WordInput<avx2::Vectors, int16_t>>;
}

}  // namespace quench::kernels
