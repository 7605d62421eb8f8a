// Vectors of 128 bits from compiler extensions, for any CPU. This header also documents what every
// instruction set's `Vectors` supplies.
#pragma once

#include "kernels/vector/loops.h"

namespace quench::kernels::portable {
namespace {

/// With the operators and primitives that kernels/elementary.h needs.
struct Floats {
  Pack<float, 4> lanes;

  Floats() = default;
  Floats(Pack<float, 4> lanes) : lanes(lanes) {}
  explicit Floats(float value) : lanes{value, value, value, value} {}
};

template <class Function>
inline Floats eachLane(Function function) {
  return Pack<float, 4>{function(0), function(1), function(2), function(3)};
}

inline Floats operator+(Floats a, Floats b) { return a.lanes + b.lanes; }
inline Floats operator-(Floats a, Floats b) { return a.lanes - b.lanes; }
inline Floats operator*(Floats a, Floats b) { return a.lanes * b.lanes; }
inline Floats operator/(Floats a, Floats b) { return a.lanes / b.lanes; }
inline Floats lesser(Floats a, Floats b) { return a.lanes < b.lanes ? a.lanes : b.lanes; }
inline Floats greater(Floats a, Floats b) { return a.lanes > b.lanes ? a.lanes : b.lanes; }
inline Floats ifLess(Floats a, Floats b, Floats then, Floats otherwise) {
  return a.lanes < b.lanes ? then.lanes : otherwise.lanes;
}
/// `x` where it is NaN.
inline Floats ifNaN(Floats x, Floats otherwise) {
  return x.lanes >= Floats(-__builtin_inff()).lanes ? otherwise.lanes : x.lanes;
}
#if defined(__x86_64__) && !defined(__FMA__)
// Each lane is a call to the maths library here, which inlining would only make larger.
[[gnu::noinline]]
#endif
inline Floats multiplyAdd(Floats a, Floats b, Floats c) {
  return eachLane([&](int i) { return __builtin_fmaf(a.lanes[i], b.lanes[i], c.lanes[i]); });
}
inline Floats magnitude(Floats x) {
  return eachLane([&](int i) { return __builtin_fabsf(x.lanes[i]); });
}
inline Floats squareRoot(Floats x) {
  return eachLane([&](int i) { return __builtin_sqrtf(x.lanes[i]); });
}
/// From 2^23 up a float has no fraction, so adding that much rounds.
inline Floats roundToEven(Floats x) {
  const Floats shift(0x1p23F);
  const Floats rounded = ifLess(magnitude(x), shift, magnitude(x) + shift - shift, magnitude(x));
  return eachLane([&](int i) { return __builtin_copysignf(rounded.lanes[i], x.lanes[i]); });
}
/// The sum puts the exponent field of 2^(n - 1), which is a normal number, in the lowest bits.
inline Floats timesPowerOfTwo(Floats x, Floats n) {
  const auto field = __builtin_bit_cast(Pack<uint32_t, 4>, (n + Floats(0x1.8p23F + 126)).lanes);
  return (x + x) * __builtin_bit_cast(Pack<float, 4>, field << 23);
}

struct Vectors {
  using Floats = portable::Floats;
  /// 32-bit lanes, with a `+` that wraps.
  using Ints = Pack<uint32_t, 4>;
  /// As many i8 as four `Floats` narrow to.
  using Bytes = Pack<int8_t, 16>;

  static constexpr int kLanes = 4;
  static constexpr int kBytes = 16;
  /// The rows of a product's tile that is one vector wide, two wide, and so on.
  static constexpr int kTileRows[] = {8, 4, 4, 3};
  static constexpr int kRegisters = 16;
  /// With this come `dotBytes` and `stackBytes`, which are like those for words, on four u8 that
  /// hold `x + 128`.
  static constexpr bool kDotsBytes = false;
  /// Whether kernels for particular windows repay their size. With this comes `loadWords`, which
  /// widens twice `kLanes` of i8 to i16.
  static constexpr bool kIsTuned = false;

  // A `count` is from 1 to a whole vector, and no memory is touched beyond it.

  template <class T>
  static T loadFirst(const std::byte* from, int64_t bytes) {
    if (bytes == sizeof(T)) {
      return read<T>(from);
    }
    T value{};
    copyFew<sizeof(T)>(reinterpret_cast<std::byte*>(&value), from, bytes);
    return value;
  }
  static Floats loadFloats(const std::byte* from, int64_t count) {
    return loadFirst<Pack<float, 4>>(from, count * kLaneBytes);
  }
  /// From f16. The product moves the exponent, and makes a subnormal normal.
  static Floats loadHalves(const std::byte* from, int64_t count) {
    const Ints bits = __builtin_convertvector(loadFirst<Pack<uint16_t, 4>>(from, 2 * count), Ints);
    const Ints fields = (bits & 0x7FFF) << 13;
    const Ints finite = Ints(Pack<float, 4>(fields) * 0x1p112F);
    const Ints magnitude = (bits & 0x7C00) == 0x7C00 ? fields | 0x7F800000 : finite;
    return Pack<float, 4>(magnitude | (bits & 0x8000) << 16);
  }
  static void store(std::byte* to, Floats value, int64_t count) {
    if (count == kLanes) {
      write(to, value.lanes);
    } else {
      copyFew<kBytes>(to, bytesOf(&value), count * kLaneBytes);
    }
  }
  /// Copies fewer than `kLimit` bytes out of `kLimit` that may be read.
  template <int kLimit>
  static void storeFew(std::byte* to, const std::byte* from, int64_t count) {
    copyFew<kLimit>(to, from, count);
  }
  static Ints loadInts(const std::byte* from) { return read<Ints>(from); }
  /// From i8.
  static Ints loadWidened(const std::byte* from, int64_t count) {
    return __builtin_convertvector(loadFirst<Pack<int8_t, 4>>(from, count), Ints);
  }
  static Ints splat(int32_t value) { return Ints{} + static_cast<uint32_t>(value); }
  static Floats toFloats(Ints value) {
    return __builtin_convertvector(__builtin_bit_cast(Signed, value), Pack<float, 4>);
  }

  /// Of the four i8 in each lane of packed weights, the first or the second two, as i16.
  static Ints widenWeights(const std::byte* from, int lane) {
    const Ints block = loadInts(from) >> (16 * lane);
    return (signedField(block, 0, 8) & 0xFFFF) | signedField(block, 8, 8) << 16;
  }
  /// Adds the products of the two i16 in each lane.
  static Ints dotWords(Ints sum, Ints inputs, Ints weights) {
    return sum + signedField(inputs, 0, 16) * signedField(weights, 0, 16) +
           signedField(inputs, 16, 16) * signedField(weights, 16, 16);
  }
  /// Puts an element of each row into each lane, as i16.
  template <class Element>
  static Ints stackWords(const std::byte* upper, const std::byte* lower, int64_t count) {
    const auto load = [&](const std::byte* from) {
      return __builtin_convertvector(loadFirst<Pack<Element, 4>>(from, count * sizeof(Element)),
                                     Ints);
    };
    return (load(upper) & 0xFFFF) | load(lower) << 16;
  }

  /// `store` of docs/arithmetic.md for an i8 result, within the limits of a fused clamp.
  class Narrower {
   public:
    explicit Narrower(const Finish& finish)
        : low_(finish.low - static_cast<float>(finish.zeroPoint)),
          high_(finish.high - static_cast<float>(finish.zeroPoint)),
          zeroPoint_(finish.zeroPoint) {}

    Bytes operator()(Floats a, Floats b, Floats c, Floats d) const { return pack(a, b, c, d); }
    /// The same in two steps. The first may be left out for values within the range of i32, if the
    /// upper limit is that of i8.
    Floats limit(Floats x) const { return x; }
    Bytes pack(Floats a, Floats b, Floats c, Floats d) const {
      const Pack<int8_t, 4> quarters[] = {narrow(a), narrow(b), narrow(c), narrow(d)};
      return read<Bytes>(bytesOf(quarters));
    }

   private:
    Pack<int8_t, 4> narrow(Floats x) const {
      const Floats rounded = roundToEven(lesser(greater(x, low_), high_));
      return __builtin_convertvector(__builtin_convertvector(rounded.lanes, Signed) + zeroPoint_,
                                     Pack<int8_t, 4>);
    }

    Floats low_;
    Floats high_;
    int32_t zeroPoint_;
  };

 private:
  using Signed = Pack<int32_t, 4>;

  static Ints signedField(Ints value, int first, int width) {
    const auto raised = __builtin_bit_cast(Signed, value << (32 - first - width));
    return __builtin_bit_cast(Ints, raised >> (32 - width));
  }
};

}  // namespace
}  // namespace quench::kernels::portable
