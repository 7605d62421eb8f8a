// Looks up i8 in a table of 256 bytes.
#pragma once

#include "kernels/avx2/vectors.h"
#include "kernels/vector/elementwise.h"

namespace quench::kernels::avx2 {
namespace {

/// A table of 256 bytes as 16 shuffles of 16, built around the shuffle pipes.
///
/// A shuffle gives zero for a negative index. So as the low seven bits of an index step down by 16,
/// the rows up to its own answer, and the later ones do not. Each row is stored XORed with the one
/// before it, which makes the XOR of the answers the entry. The sign then picks a half.
class ShuffledTable {
 public:
  explicit ShuffledTable(const std::byte* table) {
    for (int row = 0; row < 2 * kHalfRows; ++row) {
      const __m128i before =
          row % kHalfRows == 0 ? _mm_setzero_si128() : read<__m128i>(table + (row - 1) * 16);
      rows_[row] = _mm256_broadcastsi128_si256(read<__m128i>(table + row * 16) ^ before);
    }
  }

  __m256i operator[](__m256i x) const {
    __m256i index = x & _mm256_set1_epi8(0x7F);
    __m256i negative = _mm256_setzero_si256();
    __m256i positive = _mm256_setzero_si256();
    QUENCH_UNROLL
    for (int row = 0; row < kHalfRows; ++row) {
      negative ^= _mm256_shuffle_epi8(rows_[row], index);
      positive ^= _mm256_shuffle_epi8(rows_[kHalfRows + row], index);
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    return _mm256_blendv_epi8(positive, negative, x);
  }

 private:
  static constexpr int kHalfRows = 8;
  __m256i rows_[2 * kHalfRows];
};

[[gnu::flatten]] inline void lookUpBytes(const MapCall& __restrict call,
                                         const MapParameters& parameters) {
  const ShuffledTable table(parameters.table);
  forEachRow(call, [&](const std::byte* input, const std::byte*, std::byte* result) {
    forEachStep<Vectors::kBytes>(call.columns, [&](int64_t column, int64_t count) {
      const std::byte* from = input + column;
      if (count == Vectors::kBytes) {
        write(result + column, table[read<__m256i>(from)]);
        return;
      }
      const __m128i upper =
          count > 16 ? Vectors::loadBytes(from + 16, count - 16) : _mm_setzero_si128();
      const __m256i entries =
          table[_mm256_set_m128i(upper, Vectors::loadBytes(from, atMost(count, 16)))];
      copyFew<Vectors::kBytes>(result + column, bytesOf(&entries), count);
    });
  });
}

}  // namespace
}  // namespace quench::kernels::avx2
