// Vectors for AVX-512 with BW, DQ, VL and VNNI. portable/vectors.h says what each member means.
#pragma once

#include <immintrin.h>

#include "kernels/vector/loops.h"

namespace quench::kernels::avx512 {
namespace {

struct Floats {
  __m512 lanes;

  Floats() = default;
  Floats(__m512 lanes) : lanes(lanes) {}
  explicit Floats(float value) : lanes(_mm512_set1_ps(value)) {}
};

inline Floats operator+(Floats a, Floats b) { return a.lanes + b.lanes; }
inline Floats operator-(Floats a, Floats b) { return a.lanes - b.lanes; }
inline Floats operator*(Floats a, Floats b) { return a.lanes * b.lanes; }
inline Floats operator/(Floats a, Floats b) { return a.lanes / b.lanes; }
inline Floats lesser(Floats a, Floats b) { return _mm512_min_ps(a.lanes, b.lanes); }
inline Floats greater(Floats a, Floats b) { return _mm512_max_ps(a.lanes, b.lanes); }
inline Floats ifLess(Floats a, Floats b, Floats then, Floats otherwise) {
  return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a.lanes, b.lanes, _CMP_LT_OQ), otherwise.lanes,
                              then.lanes);
}
inline Floats ifNaN(Floats x, Floats otherwise) {
  return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x.lanes, x.lanes, _CMP_UNORD_Q), otherwise.lanes,
                              x.lanes);
}
inline Floats multiplyAdd(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a.lanes, b.lanes, c.lanes);
}
inline Floats magnitude(Floats x) { return _mm512_abs_ps(x.lanes); }
inline Floats squareRoot(Floats x) { return _mm512_sqrt_ps(x.lanes); }
inline Floats roundToEven(Floats x) {
  return _mm512_roundscale_ps(x.lanes, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
inline Floats timesPowerOfTwo(Floats x, Floats n) { return _mm512_scalef_ps(x.lanes, n.lanes); }

/// A mask of the first `count` lanes, from 1 to 64.
inline uint64_t firstLanes(int64_t count) { return ~uint64_t{0} >> (64 - count); }

/// Packs and unpacks work within 128-bit quarters. This exchange of 32-bit lanes, as in a 4 by 4
/// transpose, makes up for that.
inline __m512i transposeQuarters(__m512i x) {
  return _mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), x);
}

struct Vectors {
  using Floats = avx512::Floats;
  using Ints = Pack<uint32_t, 16>;
  using Bytes = __m512i;

  static constexpr int kLanes = 16;
  static constexpr int kBytes = 64;
  /// Wide tiles are limited by the 32 vector registers, and narrow ones by the general registers
  /// that hold each row's address.
  static constexpr int kTileRows[] = {12, 8, 8, 6};
  static constexpr int kRegisters = 32;
  static constexpr bool kDotsBytes = true;
  static constexpr bool kIsTuned = true;

  static Floats loadFloats(const std::byte* from, int64_t count) {
    return _mm512_maskz_loadu_ps(firstLanes(count), from);
  }
  static Floats loadHalves(const std::byte* from, int64_t count) {
    return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(firstLanes(count), from));
  }
  static void store(std::byte* to, Floats value, int64_t count) {
    _mm512_mask_storeu_ps(to, firstLanes(count), value.lanes);
  }
  template <int kLimit>
  static void storeFew(std::byte* to, const std::byte* from, int64_t count) {
    if constexpr (kLimit == 16) {
      _mm_mask_storeu_epi8(to, firstLanes(count), read<__m128i>(from));
    } else if constexpr (kLimit == 32) {
      _mm256_mask_storeu_epi8(to, firstLanes(count), read<__m256i>(from));
    } else {
      _mm512_mask_storeu_epi8(to, firstLanes(count), read<__m512i>(from));
    }
  }
  static Ints loadInts(const std::byte* from) { return read<Ints>(from); }
  static Ints loadWidened(const std::byte* from, int64_t count) {
    return Ints(_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(firstLanes(count), from)));
  }
  static Pack<uint16_t, 32> loadWords(const std::byte* from, int64_t count) {
    return Pack<uint16_t, 32>(
        _mm512_cvtepi8_epi16(_mm256_maskz_loadu_epi8(firstLanes(count), from)));
  }
  static Ints splat(int32_t value) { return Ints(_mm512_set1_epi32(value)); }
  static Floats toFloats(Ints value) { return _mm512_cvtepi32_ps(__m512i(value)); }

  static Ints widenWeights(const std::byte* from, int lane) {
    const Ints pairs = Ints{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3} * 0x04040404 +
                       (lane == 0 ? 0x01010000 : 0x03030202);
    return Ints(_mm512_srai_epi16(_mm512_shuffle_epi8(read<__m512i>(from), __m512i(pairs)), 8));
  }
  static Ints dotWords(Ints sum, Ints inputs, Ints weights) {
    return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(inputs), __m512i(weights)));
  }
  static Ints dotBytes(Ints sum, Ints inputs, Ints weights) {
    return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(inputs), __m512i(weights)));
  }
  template <class Element>
  static Ints stackWords(const std::byte* upper, const std::byte* lower, int64_t count) {
    static_assert(sizeof(Element) == 2);
    const auto load = [&](const std::byte* from) {
      return Ints(_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(firstLanes(count), from)));
    };
    return load(upper) | load(lower) << 16;
  }
  /// One permutation gives each quarter its four channels of every row, and a shuffle sorts them.
  template <int kRows>
  static Ints stackBytes(const std::byte* const* rows, int64_t offset, int64_t count) {
    const auto load = [&](int row) {
      return _mm_maskz_loadu_epi8(firstLanes(count), rows[row] + offset);
    };
    const __m512i upper = _mm512_zextsi256_si512(_mm256_set_m128i(load(1), load(0)));
    const __m512i lower = kRows == 3 ? _mm512_zextsi128_si512(load(2))
                                     : _mm512_zextsi256_si512(_mm256_set_m128i(load(3), load(2)));
    Ints quarters{0, 4, 16, 20, 1, 5, 17, 21, 2, 6, 18, 22, 3, 7, 19, 23};
    const Ints channels =
        Ints{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3} * 0x01010101 + 0x0C080400;
    hideFromOptimizer(quarters);  // Knowing them, Clang prefers a dearer series of shuffles.
    const __m512i gathered = _mm512_permutex2var_epi32(upper, __m512i(quarters), lower);
    return Ints(_mm512_shuffle_epi8(gathered, __m512i(channels))) ^ 0x80808080;
  }

  /// The same for four rows and four vectors of channels, with half the instructions for each.
  static void stackManyBytes(const std::byte* const* rows, int64_t offset, Ints (&stacks)[4]) {
    const auto load = [&](int row) {
      auto bytes = transposeQuarters(read<__m512i>(rows[row] + offset));
      hideFromOptimizer(bytes);
      return __m512i(Ints(bytes) ^ 0x80808080);
    };
    const __m512i a = load(0);
    const __m512i b = load(1);
    const __m512i c = load(2);
    const __m512i d = load(3);
    const auto stackHalf = [&](int half, __m512i upper, __m512i lower) {
      stacks[2 * half] = Ints(_mm512_unpacklo_epi16(upper, lower));
      stacks[2 * half + 1] = Ints(_mm512_unpackhi_epi16(upper, lower));
    };
    stackHalf(0, _mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
    stackHalf(1, _mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
  }

  /// As for AVX2, the packs apply the lower limit of i8.
  class Narrower {
   public:
    explicit Narrower(const Finish& finish)
        : high_(finish.high - static_cast<float>(finish.zeroPoint)),
          zeroPoint_(_mm512_set1_epi16(static_cast<int16_t>(finish.zeroPoint))),
          low_(_mm512_set1_epi8(static_cast<int8_t>(finish.low))) {}

    Bytes operator()(Floats a, Floats b, Floats c, Floats d) const {
      return pack(limit(a), limit(b), limit(c), limit(d));
    }
    Floats limit(Floats x) const { return lesser(high_, x); }
    Bytes pack(Floats a, Floats b, Floats c, Floats d) const {
      return transposeQuarters(_mm512_max_epi8(_mm512_packs_epi16(words(a, b), words(c, d)), low_));
    }

   private:
    static __m512i round(Floats x) { return _mm512_cvtps_epi32(x.lanes); }
    __m512i words(Floats a, Floats b) const {
      return _mm512_adds_epi16(_mm512_packs_epi32(round(a), round(b)), zeroPoint_);
    }

    Floats high_;
    __m512i zeroPoint_;
    __m512i low_;
  };
};

}  // namespace
}  // namespace quench::kernels::avx512
