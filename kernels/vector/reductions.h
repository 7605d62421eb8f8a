// Pooling, softmax, norms and interpolation. Lanes are always separate results, so every sum keeps
// the fixed order of docs/arithmetic.md. All are built around loads.
#pragma once

#include "kernels/microkernels/reductions.h"
#include "kernels/vector/elementwise.h"

namespace quench::kernels {
namespace {

constexpr float kInfinity = __builtin_inff();

/// Calls `visit(address)` for each pixel of a window.
template <class Visitor>
inline void forEachInWindow(const PoolCall& call, const std::byte* window, Visitor visit) {
  for (int64_t row = 0; row < call.rows; ++row) {
    for (int64_t column = 0; column < call.columns; ++column) {
      visit(window + row * call.rowStep + column * call.columnStep);
    }
  }
}

/// Reduces `kVectors` of channels from `channel` on. The last has `count` lanes.
template <class V, class Reduction, int kVectors>
inline void reduceVectors(const PoolCall& call, int64_t pixel, int64_t channel, int64_t count) {
  decltype(Reduction::start(call)) totals[kVectors];
  QUENCH_UNROLL
  for (auto& total : totals) {
    total = Reduction::start(call);
  }
  const std::byte* window =
      call.input.data + pixel * call.input.pitch + channel * Reduction::kElementBytes;
  forEachInWindow(call, window, [&](const std::byte* address) {
    QUENCH_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      totals[vector] =
          Reduction::add(totals[vector], address + vector * V::kLanes * Reduction::kElementBytes,
                         vector + 1 < kVectors ? V::kLanes : count);
    }
  });
  typename V::Floats tile[1][kVectors];
  QUENCH_UNROLL
  for (int vector = 0; vector < kVectors; ++vector) {
    tile[0][vector] = Reduction::finish(call, totals[vector]);
  }
  storeTile<V>(tile, call.finish, {call.result.data + pixel * call.result.pitch, 0}, channel, 1,
               (kVectors - 1) * V::kLanes + count);
}

template <class V, class Reduction>
[[gnu::flatten]] void reduceWindows(const PoolCall& __restrict call) {
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    int64_t channel = 0;
    for (; channel + 4 * V::kLanes <= call.channels; channel += 4 * V::kLanes) {
      reduceVectors<V, Reduction, 4>(call, pixel, channel, V::kLanes);
    }
    forEachStep<V::kLanes>(call.channels - channel, [&](int64_t first, int64_t count) {
      reduceVectors<V, Reduction, 1>(call, pixel, channel + first, count);
    });
  }
}

template <class V>
struct FloatMaximum {
  using Floats = typename V::Floats;
  static constexpr int64_t kElementBytes = kLaneBytes;

  static Floats start(const PoolCall&) { return Floats(-kInfinity); }
  static Floats add(Floats total, const std::byte* from, int64_t count) {
    return greater(V::loadFloats(from, count), total);
  }
  static Floats finish(const PoolCall&, Floats total) { return total; }
};

template <class V>
struct FloatSum {
  using Floats = typename V::Floats;
  static constexpr int64_t kElementBytes = kLaneBytes;

  static Floats start(const PoolCall&) { return Floats(0.0F); }
  static Floats add(Floats total, const std::byte* from, int64_t count) {
    return total + V::loadFloats(from, count);
  }
  static Floats finish(const PoolCall& call, Floats total) { return total / Floats(call.factor); }
};

template <class V>
struct ByteSum {
  using Ints = typename V::Ints;
  static constexpr int64_t kElementBytes = 1;

  static Ints start(const PoolCall& call) {
    return V::splat(static_cast<int32_t>(-call.zeroPoint * call.rows * call.columns));
  }
  static Ints add(Ints total, const std::byte* from, int64_t count) {
    return total + V::loadWidened(from, count);
  }
  static typename V::Floats finish(const PoolCall& call, Ints total) {
    return V::toFloats(total) * typename V::Floats(call.factor);
  }
};

template <class V>
[[gnu::flatten]] void byteMaximum(const PoolCall& __restrict call) {
  withChunkSize<V::kBytes>(call.channels, [&]<int kSize> {
    using Bytes = Pack<int8_t, kSize>;
    for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
      forEachChunk<kSize>(call.channels, [&](int64_t channel) {
        Bytes highest = Bytes{} + static_cast<int8_t>(INT8_MIN);
        forEachInWindow(call, call.input.data + pixel * call.input.pitch + channel,
                        [&](const std::byte* address) {
                          const auto x = read<Bytes>(address);
                          highest = x > highest ? x : highest;
                        });
        write(call.result.data + pixel * call.result.pitch + channel, highest);
      });
    }
  });
}

template <class V>
[[gnu::flatten]] void softmax(const SoftmaxCall& __restrict call) {
  using Floats = typename V::Floats;
  forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
    const std::byte* input = call.input.data + column * kLaneBytes;
    std::byte* result = call.result.data + column * kLaneBytes;
    Floats highest(-kInfinity);
    for (int64_t row = 0; row < call.rows; ++row) {
      highest = greater(V::loadFloats(input + row * call.input.pitch, count), highest);
    }
    Floats sum(0.0F);
    for (int64_t row = 0; row < call.rows; ++row) {
      const Floats term =
          exponential(V::loadFloats(input + row * call.input.pitch, count) - highest);
      V::store(result + row * call.result.pitch, term, count);
      sum = sum + term;
    }
    for (int64_t row = 0; row < call.rows; ++row) {
      std::byte* address = result + row * call.result.pitch;
      V::store(address, V::loadFloats(address, count) / sum, count);
    }
  });
}

template <class V>
[[gnu::flatten]] void norm(const NormCall& __restrict call) {
  using Floats = typename V::Floats;
  const Floats length(static_cast<float>(call.rows));
  forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
    const auto address = [&](int64_t row) {
      return call.tile.data + row * call.tile.pitch + column * kLaneBytes;
    };
    Floats sum(0.0F);
    for (int64_t row = 0; call.subtractsMean && row < call.rows; ++row) {
      sum = sum + V::loadFloats(address(row), count);
    }
    const Floats mean = sum / length;
    Floats squares(0.0F);
    for (int64_t row = 0; row < call.rows; ++row) {
      const Floats deviation = V::loadFloats(address(row), count) - mean;
      squares = multiplyAdd(deviation, deviation, squares);
    }
    const Floats factor = Floats(1.0F) / squareRoot(squares / length + Floats(call.epsilon));
    for (int64_t row = 0; row < call.rows; ++row) {
      const Floats scale(read<float>(call.scales + row * kLaneBytes));
      const Floats bias(read<float>(call.biases + row * kLaneBytes));
      const Floats normal = (V::loadFloats(address(row), count) - mean) * factor;
      V::store(address(row), multiplyAdd(normal, scale, bias), count);
    }
  });
}

/// `kTaps` is the tap count, or zero to take it from the call.
template <class V, class Input, int kTaps>
inline void blendPixels(const BlendCall& call) {
  using Floats = typename V::Floats;
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    const WeightedTap* __restrict taps = call.taps + pixel * call.tapStep;
    const std::byte* input = call.input.data + pixel * call.input.pitch;
    std::byte* result = call.result.data + pixel * call.result.pitch;
    storeRow<V>(result, call.channels, call.finish, [&](int64_t channel, int64_t count) {
      Floats sum(0.0F);
      for (int64_t tap = 0; tap < (kTaps > 0 ? kTaps : call.tapCount); ++tap) {
        const std::byte* from = input + taps[tap].offset + channel * sizeof(Input);
        const Floats value = sizeof(Input) == 1 ? loadCentred<V>(from, count, call.zeroPoint)
                                                : V::loadFloats(from, count);
        sum = multiplyAdd(Floats(taps[tap].weight), value, sum);
      }
      return sum * Floats(call.scale);
    });
  }
}

template <class V, class Input>
[[gnu::flatten]] void blend(const BlendCall& __restrict call) {
  if (call.tapCount == 2) {
    blendPixels<V, Input, 2>(call);
  } else {
    blendPixels<V, Input, 0>(call);
  }
}

}  // namespace
}  // namespace quench::kernels
