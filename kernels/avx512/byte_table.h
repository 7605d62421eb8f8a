// Looks up i8 in a table of 256 bytes.
#pragma once

#include "kernels/avx512/vectors.h"
#include "kernels/vector/elementwise.h"

namespace quench::kernels::avx512 {
namespace {

/// The whole table fits four registers, and VBMI looks up half of it in one instruction.
///
/// A load waits for an earlier store to any byte of its vector, masked or not. The rows of a view
/// of some channels can be closer than a vector, so short tails use short vectors.
[[gnu::target("avx512vbmi")]] inline void lookUpBytes(const MapCall& __restrict call,
                                                      const MapParameters& parameters) {
  __m512i table[4];
  __builtin_memcpy(table, parameters.table, sizeof(table));
  const auto find = [&](__m512i x) __attribute__((target("avx512vbmi"))) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(x),
                                  _mm512_permutex2var_epi8(table[2], x, table[3]),
                                  _mm512_permutex2var_epi8(table[0], x, table[1]));
  };
  const int64_t rest = call.columns % Vectors::kBytes;
  const uint64_t mask = (uint64_t{1} << rest) - 1;
  for (int64_t row = 0; row < call.rows; ++row) {
    const std::byte* from = call.inputs[0].data + row * call.inputs[0].pitch;
    std::byte* to = call.result.data + row * call.result.pitch;
    for (const std::byte* end = from + call.columns - rest; from != end;) {
      write(to, find(read<__m512i>(from)));
      from += Vectors::kBytes;
      to += Vectors::kBytes;
    }
    if (rest > 32) {
      _mm512_mask_storeu_epi8(to, mask, find(_mm512_maskz_loadu_epi8(mask, from)));
    } else if (rest > 16) {
      const __m512i x = _mm512_zextsi256_si512(_mm256_maskz_loadu_epi8(mask, from));
      _mm256_mask_storeu_epi8(to, mask, _mm512_castsi512_si256(find(x)));
    } else if (rest > 0) {
      const __m512i x = _mm512_zextsi128_si512(_mm_maskz_loadu_epi8(mask, from));
      _mm_mask_storeu_epi8(to, mask, _mm512_castsi512_si128(find(x)));
    }
  }
}

}  // namespace
}  // namespace quench::kernels::avx512
