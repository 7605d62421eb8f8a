// The integer products of AVX2: the tiles of vector/products.h, whose sums go through a strip.
// They do not fetch a call's companions, which gained nothing on Zen 3.
#include "kernels/avx2/arithmetics.h"
#include "kernels/avx2/strips.h"
#include "kernels/vector/products.h"
#include "kernels/vector/staging.h"

namespace quench::kernels {
namespace avx2 {
namespace {

using V = Vectors;

template <int kVectors>
void addPixelBias(const int32_t* terms, int64_t pixels, Strip& strip) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    forEachOfTile<1, kVectors>([&](int, int vector) {
      std::byte* sums = strip.lines + pixel * kLineBytes + vector * V::kBytes;
      write(sums, V::loadInts(sums) + V::splat(terms[pixel]));
    });
  }
}

/// Computes `kVectors` of output channels for all the pixels.
template <class Products, int kVectors>
[[gnu::flatten, gnu::noinline]] void multiplyStrips(const ProductCall& __restrict call,
                                                    int64_t channel) {
  constexpr int kRows = Products::tileRows(kVectors);
  constexpr int kLastRows = kSumsInFlight / kVectors;
  // The tallest tiles have no general registers left for it.
  constexpr bool kFetches = kVectors > 1;
  Fetcher fetcher = fetcherFor<Products>(call, kRows);
  PixelWalk walk = call.input;
  const std::byte* panel = call.weights + channel / kOutputBlock * call.blockBytes;
  const std::byte* bias = call.terms.bias + channel * kLaneBytes;
  Strip strip;
  // Winograd takes its sums as they are.
  constexpr bool kMayBeBare = std::is_same_v<Products, OrderedWordProducts>;
  const bool isBare = kMayBeBare && !call.terms.scale;
  const int64_t pitch = isBare ? call.result.pitch : kLineBytes;
  for (int64_t pixel = 0; pixel < call.pixels; pixel += Strip::kPixels) {
    const int64_t rows = atMost(call.pixels - pixel, Strip::kPixels);
    std::byte* to = isBare ? call.result.data + pixel * pitch + channel * kLaneBytes : strip.lines;
    int64_t left = rows;
    const auto sumTile = [&]<int kHeight>(int64_t count) {
      const std::byte* windows[kHeight];
      advance(walk, count, windows);
      Ints sums[kHeight][kVectors];
      forEachOfTile<kHeight, kVectors>(
          [&](int row, int vector) { sums[row][vector] = V::loadInts(bias + vector * V::kBytes); });
      accumulateTile<Products, kFetches>(call, panel, windows, fetcher, sums);
      forEachOfTile<kHeight, kVectors>([&](int row, int vector) {
        if (!kMayBeBare || row < count) {
          write(to + row * pitch + vector * V::kBytes, sums[row][vector]);
        }
      });
      to += kHeight * pitch;
      if constexpr (kFetches) {
        fetcher.endTile();
      }
    };
    if constexpr (kLastRows < kRows) {
      for (; left >= kRows; left -= kRows) {
        sumTile.template operator()<kRows>(kRows);
      }
    }
    for (; left > 0; left -= kLastRows) {
      sumTile.template operator()<kLastRows>(atMost(left, kLastRows));
    }
    if (call.pixelBias) {
      addPixelBias<kVectors>(call.pixelBias + pixel, rows, strip);
    }
    if (!isBare) {
      storeStrip<kVectors>(strip, call.terms, call.finish,
                           {call.result.data + pixel * call.result.pitch, call.result.pitch},
                           channel, rows, atMost(call.channels - channel, kVectors * V::kLanes));
    }
  }
}

template <class Products>
void multiplyBlocks(const ProductCall& call) {
  for (int64_t channel = 0; channel < call.channels; channel += kOutputBlock) {
    if (call.channels - channel > V::kLanes) {
      multiplyStrips<Products, 2>(call, channel);
    } else {
      multiplyStrips<Products, 1>(call, channel);
    }
  }
}

/// Shifting each pair of lanes down by one lane puts a1 under a0, and zeros under a1.
[[gnu::flatten]] void pairInputs(const ProductCall& __restrict call, int32_t* pixelBias) {
  using Pairs = Pack<uint64_t, V::kLanes / 2>;
  const int64_t whole = (call.runBytes - 1) / V::kBytes * V::kBytes;
  Ints isInRun{};
  for (int lane = 0; lane < V::kLanes; ++lane) {
    isInRun[lane] = whole + lane * kLaneBytes < call.runBytes ? ~0U : 0;
  }
  const auto add = [](Ints sum, Ints x) { return V::dotWords(sum, x, Ints(Pairs(x) >> 32)); };
  PixelWalk walk = call.input;
  for (int64_t pixel = 0; pixel < call.pixels; ++pixel) {
    const std::byte* window = advance(walk);
    Ints sum{};
    for (const Tap* tap = call.taps; tap != call.taps + call.tapCount; ++tap) {
      for (int64_t at = 0; at < whole; at += V::kBytes) {
        sum = add(sum, V::loadInts(window + tap->input + at));
      }
      sum = add(sum, V::loadInts(window + tap->input + whole) & isInRun);
    }
    uint32_t total = 0;
    QUENCH_UNROLL
    for (int lane = 0; lane < V::kLanes; ++lane) {
      total -= sum[lane];
    }
    pixelBias[pixel] = static_cast<int32_t>(total);
  }
}

}  // namespace
}  // namespace avx2

template <>
void installIntegerProducts<InstructionSet::avx2>(ProductKernels& table) {
  using namespace avx2;
  using enum Arithmetic;
  const auto entry = [&](Arithmetic arithmetic) -> auto& {
    return table.multiply[static_cast<int>(arithmetic)];
  };
  describeTiles<V>(table);
  installUnsignedStaging<V>(table);
  entry(words) = multiplyBlocks<OrderedWordProducts>;
  entry(widened) = multiplyBlocks<WidenedProducts<V>>;
  entry(bounded_2) = multiplyBlocks<BoundedProducts<1>>;
  entry(bounded_4) = multiplyBlocks<BoundedProducts<2>>;
  entry(bounded_8) = multiplyBlocks<BoundedProducts<4>>;
  entry(paired) = multiplyBlocks<PairedProducts>;
  table.pairInputs = pairInputs;
}

}  // namespace quench::kernels
