// Vectors for AVX2 with AVX-VNNI, which changes only the integer products.
#pragma once

#include "kernels/avx2/vectors.h"

namespace quench::kernels::avxvnni {
namespace {

struct Vectors : avx2::Vectors {
  static constexpr bool kDotsBytes = true;

  static Ints dotWords(Ints sum, Ints inputs, Ints weights) {
    return Ints(_mm256_dpwssd_avx_epi32(__m256i(sum), __m256i(inputs), __m256i(weights)));
  }
  static Ints dotBytes(Ints sum, Ints inputs, Ints weights) {
    return Ints(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(inputs), __m256i(weights)));
  }
  template <int kRows>
  static Ints stackBytes(const std::byte* const* rows, int64_t offset, int64_t count) {
    const auto load = [&](int row) { return loadBytes(rows[row] + offset, count); };
    const __m128i upper = _mm_unpacklo_epi8(load(0), load(1));
    const __m128i lower = _mm_unpacklo_epi8(load(2), load(kRows - 1));
    return Ints(_mm256_set_m128i(_mm_unpackhi_epi16(upper, lower),
                                 _mm_unpacklo_epi16(upper, lower))) ^
           0x80808080;
  }
};

}  // namespace
}  // namespace quench::kernels::avxvnni
