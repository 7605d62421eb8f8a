#include "driver/formats/fitted_weights.h"

#include <cmath>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/xxhash.h"

namespace quench::driver {
namespace {

using quantization::FloatWeights;
using quantization::QuantizedWeights;

template <class T>
llvm::ArrayRef<uint8_t> bytesOf(std::span<const T> values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}

/// Calls `visit(index, nearest integer)` for each weight.
void forEachNearest(const FloatWeights& real, std::span<const float> scales, auto visit) {
  const std::span<const float> weights = real.values.as<float>();
  const size_t depth = weights.size() / scales.size();
  for (size_t index = 0; index < weights.size(); ++index) {
    const float steps = std::nearbyint(weights[index] / scales[index / depth]);
    visit(index, static_cast<int>(std::min<float>(std::max<float>(INT8_MIN, steps), INT8_MAX)));
  }
}

}  // namespace

std::string fingerprintOf(const FloatWeights& real) {
  return llvm::utohexstr(llvm::xxh3_64bits(bytesOf(real.values.as<float>())) ^
                             llvm::xxh3_64bits(bytesOf<float>(real.bias)),
                         /*LowerCase=*/true);
}

std::string encodeFitted(const QuantizedWeights& fitted, const FloatWeights& real) {
  std::vector<uint8_t> plain = bytesOf<float>(fitted.scales);
  llvm::append_range(plain, bytesOf<float>(fitted.bias));
  const std::span<const int8_t> integers = fitted.values.as<int8_t>();
  forEachNearest(real, fitted.scales, [&](size_t index, int nearest) {
    plain.push_back(static_cast<uint8_t>(integers[index] - nearest));
  });
  llvm::SmallVector<uint8_t> packed;
  llvm::compression::zlib::compress(plain, packed, llvm::compression::zlib::BestSpeedCompression);
  return llvm::encodeBase64(packed);
}

Result<QuantizedWeights> decodeFitted(std::string_view encoded, int bits,
                                      const FloatWeights& real) {
  constexpr std::string_view kDamaged =
      "is damaged; delete this layer's entry to round its weights to nearest";
  const size_t channels = real.bias.size();
  const size_t vectorBytes = channels * sizeof(float);
  const size_t size = 2 * vectorBytes + real.values.size();
  std::vector<char> packed;
  llvm::SmallVector<uint8_t> plain;
  QUENCH_REQUIRE(!llvm::errorToBool(llvm::decodeBase64(encoded, packed)) &&
                     !llvm::errorToBool(
                         llvm::compression::zlib::decompress(bytesOf<char>(packed), plain, size)) &&
                     plain.size() == size,
                 kDamaged);
  QuantizedWeights fitted{{ops::ElementType::i8, real.values.shape()},
                          bits,
                          std::vector<float>(channels),
                          std::vector<float>(channels)};
  std::memcpy(fitted.scales.data(), plain.data(), vectorBytes);
  std::memcpy(fitted.bias.data(), &plain[vectorBytes], vectorBytes);
  const std::span<int8_t> integers = fitted.values.as<int8_t>();
  forEachNearest(real, fitted.scales, [&](size_t index, int nearest) {
    integers[index] = static_cast<int8_t>(plain[2 * vectorBytes + index] + nearest);
  });
  const auto isScale = [](float scale) { return scale > 0 && std::isfinite(scale); };
  QUENCH_REQUIRE(llvm::all_of(fitted.scales, isScale) &&
                     llvm::all_of(fitted.bias, [](float bias) { return std::isfinite(bias); }) &&
                     !llvm::is_contained(integers, INT8_MIN),
                 kDamaged);
  return fitted;
}

}  // namespace quench::driver
