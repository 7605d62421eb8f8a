#include "ops/weight_encoding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/window.h"

namespace quench::ops {
namespace {

/// A cache line, so that no vector of a part lies across two.
constexpr int64_t kPartAlignment = 64;
/// Far more than any use has, and far from overflow.
constexpr int64_t kMaxInputsPerMultiplier = int64_t{1} << 16;
constexpr int kLowestCode = -8;
constexpr int kHighestCode = 7;

template <class T, class Byte>
std::span<T> viewAs(std::span<Byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// The sizes that the header names. A *row* is one tap of one block.
struct Blocking {
  WeightLayout layout;
  int64_t groupOutputs;
  int64_t blocks;
  int64_t rows;
  int64_t steps;
  int64_t stepSize;

  Blocking(const WeightLayout& layout, const Extents& shape)
      : layout(layout),
        groupOutputs(shape[0] / layout.groups),
        blocks(layout.groups * ceilDiv(groupOutputs, layout.outputBlock)),
        rows(blocks * elementCount(spatialAxes(shape))),
        steps(ceilDiv(shape.back(), layout.inputBlock)),
        stepSize(layout.outputBlock * layout.inputBlock) {}

  int64_t size() const { return rows * steps * stepSize; }
  int64_t paddedOutputs() const { return blocks * layout.outputBlock; }
  int64_t pairs() const { return ceilDiv(steps, 2); }
  int64_t stepsPerRun() const { return layout.inputsPerMultiplier / layout.inputBlock; }
  int64_t runs() const { return ceilDiv(steps, stepsPerRun()); }

  /// Visits the runs in the order of their multipliers, as `visit(row, first step, end step)`.
  template <class Visitor>
  void forEachRun(Visitor visit) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t first = 0; first < steps; first += stepsPerRun()) {
        visit(row, first, std::min(first + stepsPerRun(), steps));
      }
    }
  }

  /// Gives each position in a step the value that its output has in `perOutput`.
  template <class T>
  void spread(const T* perOutput, std::vector<T>& step) const {
    step.resize(stepSize);
    for (int64_t output = 0; output < layout.outputBlock; ++output) {
      std::fill_n(&step[output * layout.inputBlock], layout.inputBlock, perOutput[output]);
    }
  }

  /// Visits the weights in order, as `visit(index, its scale)`.
  template <class Visitor>
  void forEachScaled(const float* scales, Visitor visit) const {
    const int64_t blockSize = size() / blocks;
    std::vector<float> step;
    for (int64_t block = 0; block < blocks; ++block) {
      spread(scales + block * layout.outputBlock, step);
      for (int64_t at = block * blockSize; at < (block + 1) * blockSize; at += stepSize) {
        for (int64_t lane = 0; lane < stepSize; ++lane) {
          visit(at + lane, step[lane]);
        }
      }
    }
  }
};

//===-- Four bits -----------------------------------------------------------------------------===//

/// The multiplier that leaves each of these weights a code, if there is one. The largest common
/// divisor leaves the smallest codes, and its sign decides on which side there is room for an 8.
std::optional<int8_t> multiplierOf(std::span<const int8_t> run) {
  int divisor = 0;
  for (const int8_t weight : run) {
    divisor = divisor != 0 && weight % divisor == 0 ? divisor : std::gcd(divisor, weight);
  }
  if (divisor == 0) {
    return 1;
  }
  const auto [lowest, highest] = std::ranges::minmax(run);
  for (const int multiplier : {divisor, -divisor}) {
    const auto fits = [&](int code) { return kLowestCode <= code && code <= kHighestCode; };
    if (multiplier <= INT8_MAX && fits(lowest / multiplier) && fits(highest / multiplier)) {
      return static_cast<int8_t>(multiplier);
    }
  }
  return std::nullopt;
}

bool factor(const Blocking& blocking, const int8_t* weights, uint8_t* codes, int8_t* multipliers) {
  const int64_t inputBlock = blocking.layout.inputBlock;
  bool factors = true;
  std::vector<int8_t> run;
  blocking.forEachRun([&](int64_t row, int64_t first, int64_t end) {
    for (int64_t lane = 0; factors && lane < blocking.stepSize; lane += inputBlock) {
      run.clear();
      for (int64_t step = first; step < end; ++step) {
        const int8_t* some = weights + (row * blocking.steps + step) * blocking.stepSize + lane;
        std::copy_n(some, inputBlock, std::back_inserter(run));
      }
      const std::optional<int8_t> multiplier = multiplierOf(run);
      factors = multiplier.has_value();
      *multipliers++ = multiplier.value_or(0);
      const int8_t* next = run.data();
      for (int64_t step = first; factors && step < end; ++step) {
        uint8_t* pair = codes + (row * blocking.pairs() + step / 2) * blocking.stepSize + lane;
        for (int64_t input = 0; input < inputBlock; ++input) {
          pair[input] |= (*next++ / *multiplier & 0xf) << (step % 2 * 4);
        }
      }
    }
  });
  return factors;
}

void multiply(const Blocking& blocking, const uint8_t* codes, const int8_t* multipliers,
              int8_t* weights) {
  const int64_t stepSize = blocking.stepSize;
  std::vector<int8_t> spread;
  blocking.forEachRun([&](int64_t row, int64_t first, int64_t end) {
    blocking.spread(multipliers, spread);
    multipliers += blocking.layout.outputBlock;
    const int8_t* factors = spread.data();
    for (int64_t step = first; step < end; ++step) {
      const uint8_t* pair = codes + (row * blocking.pairs() + step / 2) * stepSize;
      int8_t* products = weights + (row * blocking.steps + step) * stepSize;
      const int toTop = step % 2 == 0 ? 4 : 0;
      for (int64_t lane = 0; lane < stepSize; ++lane) {
        const int code = static_cast<int8_t>(pair[lane] << toTop) >> 4;
        products[lane] = static_cast<int8_t>(code * factors[lane]);
      }
    }
  });
}

//===-- Floats --------------------------------------------------------------------------------===//

bool narrow(std::span<const float> weights, Half* codes) {
  return std::ranges::all_of(weights, [&](float weight) {
    *codes = Half(weight);
    return static_cast<float>(*codes++) == weight;
  });
}

void padScales(const Blocking& blocking, std::span<const float> scales, float* padded) {
  for (; !scales.empty(); scales = scales.subspan(blocking.groupOutputs)) {
    std::ranges::copy(scales.first(blocking.groupOutputs), padded);
    padded += blocking.paddedOutputs() / blocking.layout.groups;
  }
}

bool divide(const Blocking& blocking, const float* weights, const float* scales, int8_t* codes) {
  bool exact = true;
  blocking.forEachScaled(scales, [&](int64_t index, float scale) {
    const float steps = weights[index] / scale;
    const bool fits = steps > INT8_MIN - 0.5F && steps < INT8_MAX + 0.5F;
    codes[index] = static_cast<int8_t>(fits ? steps + std::copysign(0.5F, steps) : 0);
    exact &= static_cast<float>(codes[index]) * scale == weights[index];
  });
  return exact;
}

}  // namespace

Status checkEncoding(ElementType element, const WeightLayout& layout) {
  const bool hasRuns = layout.encoding == WeightEncoding::i4;
  QUENCH_REQUIRE(layout.encoding == WeightEncoding::plain || element == ElementType::f32 ||
                     (hasRuns && element == ElementType::i8),
                 "weights of ", element, " cannot have the encoding ", layout.encoding);
  const int64_t run = layout.inputsPerMultiplier;
  QUENCH_REQUIRE(hasRuns || run == 0, "the encoding ", layout.encoding, " has no multipliers");
  QUENCH_REQUIRE(
      !hasRuns || (run > 0 && run <= kMaxInputsPerMultiplier && run % (2 * layout.inputBlock) == 0),
      run, " inputs cannot share a multiplier: it must be a multiple of ", 2 * layout.inputBlock,
      " up to ", kMaxInputsPerMultiplier);
  return {};
}

EncodedParts encodedParts(ElementType element, const WeightLayout& layout, const Extents& shape) {
  const Blocking blocking(layout, shape);
  if (layout.encoding == WeightEncoding::f16) {
    const int64_t end = blocking.size() * byteWidth(ElementType::f16);
    return {end, end, end};
  }
  const bool hasRuns = layout.encoding == WeightEncoding::i4;
  EncodedParts parts;
  parts.multipliers =
      roundUp(hasRuns ? blocking.rows * blocking.pairs() * blocking.stepSize : blocking.size(),
              kPartAlignment);
  const int64_t multipliers = hasRuns ? blocking.rows * blocking.runs() * layout.outputBlock : 0;
  parts.scales = roundUp(parts.multipliers + multipliers, kPartAlignment);
  const int64_t scales = element == ElementType::f32 ? blocking.paddedOutputs() : 0;
  parts.end = parts.scales + scales * byteWidth(ElementType::f32);
  return parts;
}

int64_t storedByteCount(ElementType element, const WeightLayout& layout, const Extents& shape) {
  return layout.encoding == WeightEncoding::plain
             ? storedElementCount(layout, shape) * byteWidth(element)
             : encodedParts(element, layout, shape).end;
}

std::optional<Tensor> encodeWeights(const TensorView& weights, const WeightLayout& layout,
                                    std::span<const float> scales) {
  const Blocking blocking(layout, weights.shape);
  Tensor blocked(weights.element, {blocking.size()});
  convertLayout(weights.element, weights.shape, {}, weights.bytes(), withoutEncoding(layout),
                blocked.mutableView().bytes());
  const EncodedParts parts = encodedParts(weights.element, layout, weights.shape);
  Tensor encoded(ElementType::u8, {parts.end});
  const std::span<std::byte> bytes = encoded.mutableView().bytes();

  bool exact = true;
  if (layout.encoding == WeightEncoding::f16) {
    exact = narrow(blocked.as<float>(), viewAs<Half>(bytes).data());
  } else if (weights.element == ElementType::f32) {
    float* padded = viewAs<float>(bytes.subspan(parts.scales)).data();
    padScales(blocking, scales, padded);
    Tensor integers(ElementType::i8, blocked.shape());
    exact = divide(blocking, blocked.as<float>().data(), padded, integers.as<int8_t>().data());
    blocked = std::move(integers);
  }
  if (layout.encoding == WeightEncoding::i8) {
    std::ranges::copy(blocked.view().bytes(), bytes.begin());
  } else if (layout.encoding == WeightEncoding::i4) {
    exact = exact && factor(blocking, blocked.as<int8_t>().data(), viewAs<uint8_t>(bytes).data(),
                            viewAs<int8_t>(bytes.subspan(parts.multipliers)).data());
  }
  return exact ? std::optional(std::move(encoded)) : std::nullopt;
}

void decodeWeights(ElementType element, const Extents& shape, const WeightLayout& layout,
                   std::span<const std::byte> from, std::span<std::byte> to) {
  if (layout.encoding == WeightEncoding::f16) {
    std::ranges::transform(viewAs<const Half>(from), viewAs<float>(to).begin(),
                           [](Half code) { return static_cast<float>(code); });
    return;
  }
  const Blocking blocking(layout, shape);
  const EncodedParts parts = encodedParts(element, layout, shape);
  const int8_t* integers = viewAs<const int8_t>(from).data();
  std::vector<int8_t> unscaled;
  if (layout.encoding == WeightEncoding::i4) {
    unscaled.resize(element == ElementType::f32 ? blocking.size() : 0);
    int8_t* products = unscaled.empty() ? viewAs<int8_t>(to).data() : unscaled.data();
    multiply(blocking, viewAs<const uint8_t>(from).data(), integers + parts.multipliers, products);
    integers = products;
  }
  if (element == ElementType::f32) {
    float* weights = viewAs<float>(to).data();
    blocking.forEachScaled(viewAs<const float>(from.subspan(parts.scales)).data(),
                           [=](int64_t index, float scale) {
                             weights[index] = static_cast<float>(integers[index]) * scale;
                           });
  }
}

bool areFinite(const Extents& shape, const WeightLayout& layout, std::span<const std::byte> bytes) {
  // Counting has no early exit, so it vectorizes.
  if (layout.encoding == WeightEncoding::f16) {
    constexpr uint16_t kExponent = 0x7c00;
    const auto isSpecial = [](Half code) { return (code.bits & kExponent) == kExponent; };
    return std::ranges::count_if(viewAs<const Half>(bytes), isSpecial) == 0;
  }
  const bool isScaled = layout.encoding != WeightEncoding::plain;
  const auto floats = viewAs<const float>(
      isScaled ? bytes.subspan(encodedParts(ElementType::f32, layout, shape).scales) : bytes);
  const float limit = std::numeric_limits<float>::max() / (isScaled ? -INT8_MIN : 1);
  return std::ranges::count_if(floats, [=](float x) { return !(std::fabs(x) <= limit); }) == 0;
}

}  // namespace quench::ops
