// Rescales integer sums in a pass of their own.
//
// From a sum to a stored byte is a chain of some 25 cycles. At the end of a small tile such chains
// fill the scheduler, and the multipliers wait. So AVX2's kernels only store their sums, and a
// strip of those is rescaled at once.
#pragma once

#include "kernels/avx2/vectors.h"
#include "kernels/vector/sums.h"

namespace quench::kernels::avx2 {
namespace {

/// The sums of one block of outputs, with a line for each pixel.
struct Strip {
  /// A multiple of the rows of every tile.
  static constexpr int64_t kPixels = 48;
  alignas(kLineBytes) std::byte lines[kPixels * kLineBytes];
};

/// Reads a strip's sums, times their channels' scales.
template <int kVectors>
struct ScaledSums {
  static constexpr int64_t kColumns = kVectors * Vectors::kLanes;
  const std::byte* lines;
  Floats scales[kVectors];

  ScaledSums(const Strip& strip, const float* first) : lines(strip.lines) {
    forEachOfTile<1, kVectors>([&](int, int vector) {
      scales[vector] =
          Vectors::loadFloats(bytesOf(first) + vector * Vectors::kBytes, Vectors::kLanes);
    });
  }
  Floats at(int64_t row, int vector) const {
    return Vectors::toFloats(
               Vectors::loadInts(lines + row * kLineBytes + vector * Vectors::kBytes)) *
           scales[vector];
  }
};

template <int kVectors>
inline void storeNarrowRows(ScaledSums<kVectors> sums, bool limits, const Finish& finish,
                            Destination result, int64_t rows, int64_t columns) {
  constexpr int kRows = 4 / kVectors;
  const Vectors::Narrower narrower(finish);
  const auto storeRows = [&](auto narrow, int64_t count, int64_t width) {
    Floats tile[kRows][kVectors];
    forEachOfTile<kRows, kVectors>(
        [&](int row, int vector) { tile[row][vector] = sums.at(atMost(row, count - 1), vector); });
    storeNarrowedTile<Vectors>(tile, narrow, result, count, width);
    sums.lines += kRows * kLineBytes;
    result.data += kRows * result.pitch;
  };
  if (columns == sums.kColumns && !limits) {
    for (; rows >= kRows; rows -= kRows) {
      storeRows([&](auto... four) { return narrower.pack(four...); }, kRows, sums.kColumns);
    }
  }
  for (; rows > 0; rows -= kRows) {
    storeRows(narrower, rows, columns);
  }
}

/// As `storeWideResults`, for whole vectors.
template <int kVectors>
inline void storeWideRows(const ScaledSums<kVectors>& sums, const Finish& finish,
                          Destination result, int64_t rows) {
  const auto zero = static_cast<float>(finish.zeroPoint);
  const Floats low(finish.low - zero);
  const Floats high(finish.high - zero);
  if (!finish.isWord) {
    for (int64_t row = 0; row < rows; ++row, result.data += result.pitch) {
      forEachOfTile<1, kVectors>([&](int, int vector) {
        write(result.data + vector * Vectors::kBytes, clampTo(sums.at(row, vector), low, high));
      });
    }
    return;
  }
  const __m256i zeroPoint = _mm256_set1_epi32(finish.zeroPoint);
  for (int64_t row = 0; row < rows; ++row, result.data += result.pitch) {
    const auto round = [&](int vector) {
      const Floats limited = lesser(greater(sums.at(row, vector), low), high);
      return _mm256_add_epi32(_mm256_cvtps_epi32(limited.lanes), zeroPoint);
    };
    const __m256i interleaved = _mm256_packs_epi32(round(0), round(kVectors - 1));
    const __m256i words = _mm256_permute4x64_epi64(interleaved, _MM_SHUFFLE(3, 1, 2, 0));
    write(result.data, read<Pack<int16_t, kVectors * Vectors::kLanes>>(bytesOf(&words)));
  }
}

/// As `IntegerSums::store`, for a strip.
template <int kVectors>
[[gnu::flatten, gnu::noinline]] void storeStrip(const Strip& strip, const ChannelTerms& terms,
                                                const Finish& finish, Destination result,
                                                int64_t channel, int64_t rows, int64_t columns) {
  const ScaledSums<kVectors> sums(strip, terms.scale + channel);
  result.data += channel * (finish.narrow ? 1 : finish.isWord ? 2 : kLaneBytes);
  if (finish.narrow) {
    storeNarrowRows(sums, needsLimit(terms, finish), finish, result, rows, columns);
  } else if (columns == sums.kColumns) {
    storeWideRows(sums, finish, result, rows);
  } else {
    storeWideResults<Vectors>({strip.lines, kLineBytes}, terms.scale + channel, finish, result,
                              rows, columns);
  }
}

}  // namespace
}  // namespace quench::kernels::avx2
