// Each `Conversion` of activations into what an arithmetic multiplies.
#pragma once

#include "kernels/microkernels/products.h"
#include "kernels/vector/loops.h"

namespace quench::kernels {
namespace {

/// `convert` takes some i8, and gives as many elements of `kStagedBytes`.
template <class V, int kStagedBytes, class Convert>
inline void stageIntegers(const StagingCall& call, Convert convert) {
  withChunkSize<V::kBytes / kStagedBytes>(call.columns, [&]<int kSize> {
    for (int64_t row = 0; row < call.rows; ++row) {
      const std::byte* from = call.input.data + row * call.input.pitch;
      std::byte* to = call.result + row * call.columns * kStagedBytes;
      forEachChunk<kSize>(call.columns, [&](int64_t column) {
        write(to + column * kStagedBytes, convert(read<Pack<int8_t, kSize>>(from + column)));
      });
    }
  });
}

/// The offset is 0 or 128, so adding it flips at most the top bit.
template <class V, int kOffset>
[[gnu::flatten]] void stageBytes(const StagingCall& __restrict call) {
  stageIntegers<V, 1>(call, [](auto bytes) { return bytes ^ static_cast<int8_t>(kOffset); });
}

template <class V>
[[gnu::flatten]] void stageCentred(const StagingCall& __restrict call) {
  stageIntegers<V, 2>(call, [&](auto bytes) {
    return __builtin_convertvector(bytes, Pack<int16_t, sizeof(bytes)>) -
           static_cast<int16_t>(call.zeroPoint);
  });
}

template <class V>
[[gnu::flatten]] void stageHalves(const StagingCall& __restrict call) {
  for (int64_t row = 0; row < call.rows; ++row) {
    const std::byte* from = call.input.data + row * call.input.pitch;
    std::byte* to = call.result + row * call.columns * kLaneBytes;
    forEachStep<V::kLanes>(call.columns, [&](int64_t column, int64_t count) {
      V::store(to + column * kLaneBytes, V::loadHalves(from + column * 2, count), count);
    });
  }
}

/// For products of bytes that take unsigned inputs.
template <class V>
void installUnsignedStaging(ProductKernels& table) {
  table.byteOffset = -INT8_MIN;
  table.stage[static_cast<int>(Conversion::offset)] = stageBytes<V, -INT8_MIN>;
  table.stage[static_cast<int>(Conversion::centre)] = stageCentred<V>;
}

}  // namespace
}  // namespace quench::kernels
