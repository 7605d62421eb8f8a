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
  static constexpr int kDotDepth = 4;
  static constexpr int kStackedColumns = 64;

  static Floats loadFloats(const std::byte* from, int64_t count) {
    return _mm512_maskz_loadu_ps(firstLanes(count), from);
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
  static Ints splat(int32_t value) { return Ints(_mm512_set1_epi32(value)); }
  static Floats toFloats(Ints value) { return _mm512_cvtepi32_ps(__m512i(value)); }

  static Ints loadWeights(const std::byte* from, int) { return loadInts(from); }
  static Ints dot(Ints sum, Ints staged, Ints weights) {
    return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(staged), __m512i(weights)));
  }
  static void stack(std::byte* to, const std::byte* const* rows, int64_t offset, int64_t count,
                    int32_t) {
    const auto load = [&](int row) {
      const __m512i bytes = _mm512_maskz_loadu_epi8(firstLanes(count), rows[row] + offset);
      return transposeQuarters(bytes) ^ _mm512_set1_epi8(INT8_MIN);
    };
    const __m512i a = load(0);
    const __m512i b = load(1);
    const __m512i c = load(2);
    const __m512i d = load(3);
    const auto writeHalf = [&](int half, __m512i upper, __m512i lower) {
      write(to + 2 * half * kBytes, _mm512_unpacklo_epi16(upper, lower));
      write(to + (2 * half + 1) * kBytes, _mm512_unpackhi_epi16(upper, lower));
    };
    writeHalf(0, _mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
    if (count > kStackedColumns / 2) {
      writeHalf(1, _mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
    }
  }

  /// As for AVX2, the packs apply the lower limit of i8.
  class Narrower {
   public:
    explicit Narrower(const Finish& finish)
        : high_(finish.high - static_cast<float>(finish.zeroPoint)),
          zeroPoint_(_mm512_set1_epi16(static_cast<int16_t>(finish.zeroPoint))),
          low_(_mm512_set1_epi8(static_cast<int8_t>(finish.low))) {}

    Bytes operator()(Floats a, Floats b, Floats c, Floats d) const {
      return transposeQuarters(_mm512_max_epi8(_mm512_packs_epi16(words(a, b), words(c, d)), low_));
    }

   private:
    __m512i round(Floats x) const { return _mm512_cvtps_epi32(lesser(high_, x).lanes); }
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
