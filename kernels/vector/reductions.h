// Pooling and interpolation. Lanes are always separate results, so every sum keeps
// the fixed order of docs/arithmetic.md. All are built around loads.
#pragma once

#include <limits>

#include "kernels/microkernels/reductions.h"
#include "kernels/vector/elementwise.h"

namespace quench::kernels {
namespace {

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

/// A maximum may be taken twice, so the last pixels repeat and chunks of channels overlap.
template <class T, int kSize, int kPixels>
inline void maximumOfChunks(const PoolCall& call) {
  using Limits = std::numeric_limits<T>;
  using Chunk = Pack<T, kSize>;
  constexpr T kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  for (int64_t first = 0; first < call.pixels; first += kPixels) {
    const auto pixel = [&](int index) { return atMost(first + index, call.pixels - 1); };
    for (int64_t next = 0; next < call.channels; next += kSize) {
      const int64_t offset = atMost(next, call.channels - kSize) * sizeof(T);
      Chunk highest[kPixels];
      QUENCH_UNROLL
      for (Chunk& each : highest) {
        each = Chunk{} + kLeast;
      }
      forEachInWindow(call, call.input.data + offset, [&](const std::byte* address) {
        QUENCH_UNROLL
        for (int index = 0; index < kPixels; ++index) {
          Chunk x;
          __builtin_memcpy(&x, address + pixel(index) * call.input.pitch, sizeof(x));
          highest[index] = x > highest[index] ? x : highest[index];
        }
      });
      QUENCH_UNROLL
      for (int index = 0; index < kPixels; ++index) {
        const Chunk value = highest[index];
        __builtin_memcpy(call.result.data + pixel(index) * call.result.pitch + offset, &value,
                         sizeof(value));
      }
    }
  }
}

/// Four vectors go side by side, of channels or else of pixels, which pays for the window's loops.
template <class V, class T>
[[gnu::flatten]] void maximum(const PoolCall& __restrict call) {
  constexpr int kAbreast = 4;
  constexpr int kVector = V::kBytes / sizeof(T);
  constexpr int kWide = kAbreast * kVector;
  if (call.channels % kWide == 0 || (call.channels > kWide && call.pixels < kAbreast)) {
    maximumOfChunks<T, kWide, 1>(call);
  } else {
    withChunkSize<kVector>(call.channels,
                           [&]<int kSize> { maximumOfChunks<T, kSize, kAbreast>(call); });
  }
}

/// A page, at whose end the hardware prefetchers stop.
constexpr int64_t kStoreAhead = 4096;

/// `kTaps` is the tap count, or zero to take it from the call.
template <class V, class Input, int kTaps>
inline void blendPixels(const BlendCall& call) {
  using Floats = typename V::Floats;
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    const WeightedTap* taps = call.taps + pixel * call.tapStep;
    // A copy stays in registers, where the table would be read again after each store.
    WeightedTap held[kTaps + 1];
    if constexpr (kTaps > 0) {
      __builtin_memcpy(held, taps, kTaps * sizeof(WeightedTap));
      taps = held;
    }
    const std::byte* input = call.input.data + pixel * call.input.pitch;
    std::byte* result = call.result.data + pixel * call.result.pitch;
    storeRow<V>(result, call.channels, call.finish, [&](int64_t channel, int64_t count) {
      // Enlarging writes far more than it reads, and so waits for the result's cache lines.
      __builtin_prefetch(result + channel * kLaneBytes + kStoreAhead, 1);
      Floats sum(0.0F);
#pragma GCC unroll 2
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
