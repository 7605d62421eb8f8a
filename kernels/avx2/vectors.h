// Vectors for AVX2 with FMA. portable/vectors.h says what each member means.
#pragma once

#include <immintrin.h>

#include "kernels/vector/loops.h"

namespace quench::kernels::avx2 {
namespace {

struct Floats {
  __m256 lanes;

  Floats() = default;
  Floats(__m256 lanes) : lanes(lanes) {}
  explicit Floats(float value) : lanes(_mm256_set1_ps(value)) {}
};

inline Floats operator+(Floats a, Floats b) { return a.lanes + b.lanes; }
inline Floats operator-(Floats a, Floats b) { return a.lanes - b.lanes; }
inline Floats operator*(Floats a, Floats b) { return a.lanes * b.lanes; }
inline Floats operator/(Floats a, Floats b) { return a.lanes / b.lanes; }
inline Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a.lanes, b.lanes); }
inline Floats greater(Floats a, Floats b) { return _mm256_max_ps(a.lanes, b.lanes); }
inline Floats ifLess(Floats a, Floats b, Floats then, Floats otherwise) {
  return _mm256_blendv_ps(otherwise.lanes, then.lanes, _mm256_cmp_ps(a.lanes, b.lanes, _CMP_LT_OQ));
}
inline Floats ifNaN(Floats x, Floats otherwise) {
  return _mm256_blendv_ps(otherwise.lanes, x.lanes, _mm256_cmp_ps(x.lanes, x.lanes, _CMP_UNORD_Q));
}
inline Floats multiplyAdd(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a.lanes, b.lanes, c.lanes);
}
inline Floats magnitude(Floats x) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), x.lanes); }
inline Floats squareRoot(Floats x) { return _mm256_sqrt_ps(x.lanes); }
inline Floats roundToEven(Floats x) {
  return _mm256_round_ps(x.lanes, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
inline Floats timesPowerOfTwo(Floats x, Floats n) {
  const __m256i field = _mm256_castps_si256((n + Floats(0x1.8p23F + 126)).lanes);
  return (x + x) * _mm256_castsi256_ps(_mm256_slli_epi32(field, 23));
}

struct Vectors {
  using Floats = avx2::Floats;
  using Ints = Pack<uint32_t, 8>;
  using Bytes = __m256i;

  static constexpr int kLanes = 8;
  static constexpr int kBytes = 32;
  /// Twelve sums leave four of the 16 registers for weights, an input and a product.
  static constexpr int kTileRows[] = {8, 6};
  static constexpr int kRegisters = 16;
  static constexpr bool kIsTuned = true;

  static Floats loadFloats(const std::byte* from, int64_t count) {
    if (count == kLanes) [[likely]] {
      return read<__m256>(from);
    }
    const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_maskload_ps(reinterpret_cast<const float*>(from), mask);
  }
  static Floats loadHalves(const std::byte* from, int64_t count) {
    return _mm256_cvtph_ps(loadBytes(from, 2 * count));
  }
  /// In pieces, since a masked store takes some 40 micro-operations on Zen 2.
  static void store(std::byte* to, Floats value, int64_t count) {
    if (count == kLanes) [[likely]] {
      write(to, value.lanes);
    } else {
      copyFew<kBytes>(to, bytesOf(&value), count * kLaneBytes);
    }
  }
  template <int kLimit>
  static void storeFew(std::byte* to, const std::byte* from, int64_t count) {
    copyFew<kLimit>(to, from, count);
  }
  /// Up to 16 bytes. They gather in registers, as a load from several recent stores would stall.
  static __m128i loadBytes(const std::byte* from, int64_t count) {
    if (count == 16) {
      return read<__m128i>(from);
    }
    return count < 8 ? _mm_cvtsi64_si128(loadFewBytes(from, count))
                     : _mm_set_epi64x(loadFewBytes(from + 8, count - 8), read<int64_t>(from));
  }
  static Ints loadInts(const std::byte* from) { return read<Ints>(from); }
  static Ints loadWidened(const std::byte* from, int64_t count) {
    const int64_t bytes = count == kLanes ? read<int64_t>(from) : loadFewBytes(from, count);
    return Ints(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytes)));
  }
  static Pack<uint16_t, 16> loadWords(const std::byte* from, int64_t count) {
    return Pack<uint16_t, 16>(_mm256_cvtepi8_epi16(loadBytes(from, count)));
  }
  static Ints splat(int32_t value) { return Ints(_mm256_set1_epi32(value)); }
  static Floats toFloats(Ints value) { return _mm256_cvtepi32_ps(__m256i(value)); }

  static Ints widenWeights(const std::byte* from, int lane) {
    const __m256i firstPairs = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13));
    const __m256i pairs =
        _mm256_add_epi8(firstPairs, _mm256_set1_epi8(static_cast<char>(2 * lane)));
    return Ints(_mm256_srai_epi16(_mm256_shuffle_epi8(read<__m256i>(from), pairs), 8));
  }
  static Ints dotWords(Ints sum, Ints inputs, Ints weights) {
    sum += Ints(_mm256_madd_epi16(__m256i(inputs), __m256i(weights)));
    // Left free to regroup these sums, compilers hold products back until the registers run out.
    hideFromOptimizer(sum);
    return sum;
  }
  template <class Element>
  static Ints stackWords(const std::byte* upper, const std::byte* lower, int64_t count) {
    const __m128i a = loadBytes(upper, count * sizeof(Element));
    const __m128i b = loadBytes(lower, count * sizeof(Element));
    return Ints(sizeof(Element) == 1
                    ? _mm256_cvtepi8_epi16(_mm_unpacklo_epi8(a, b))
                    : _mm256_set_m128i(_mm_unpackhi_epi16(a, b), _mm_unpacklo_epi16(a, b)));
  }

  /// Only the upper limit is applied to floats. NaN and all that is too low convert to negative
  /// integers, which the packs saturate.
  class Narrower {
   public:
    explicit Narrower(const Finish& finish)
        : high_(finish.high - static_cast<float>(finish.zeroPoint)),
          zeroPoint_(_mm256_set1_epi16(static_cast<int16_t>(finish.zeroPoint))),
          low_(_mm256_set1_epi8(static_cast<int8_t>(finish.low))) {}

    Bytes operator()(Floats a, Floats b, Floats c, Floats d) const {
      return pack(limit(a), limit(b), limit(c), limit(d));
    }
    Floats limit(Floats x) const { return lesser(high_, x); }
    Bytes pack(Floats a, Floats b, Floats c, Floats d) const {
      const __m256i bytes = _mm256_max_epi8(_mm256_packs_epi16(words(a, b), words(c, d)), low_);
      return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    }

   private:
    static __m256i round(Floats x) { return _mm256_cvtps_epi32(x.lanes); }
    __m256i words(Floats a, Floats b) const {
      return _mm256_adds_epi16(_mm256_packs_epi32(round(a), round(b)), zeroPoint_);
    }

    Floats high_;
    __m256i zeroPoint_;
    __m256i low_;
  };
};

}  // namespace
}  // namespace quench::kernels::avx2
