#include "ops/weight_layout.h"

#include <algorithm>
#include <cstring>

#include "ops/weight_encoding.h"
#include "ops/window.h"

namespace quench::ops {
namespace {

constexpr int64_t kMaxBlock = 256;

/// Finds the stored position of each weight.
class Addressing {
 public:
  Addressing(const WeightLayout& layout, const Extents& shape)
      : layout_(layout),
        groupOutputs_(shape[0] / layout.groups),
        taps_(elementCount(spatialAxes(shape))),
        inputs_(roundUp(shape.back(), layout.inputBlock)) {}

  int64_t size() const { return layout_.groups * paddedGroupOutputs() * taps_ * inputs_; }

  /// The position of input 0 for one output and tap.
  int64_t row(int64_t output, int64_t tap) const {
    const int64_t padded = output / groupOutputs_ * paddedGroupOutputs() + output % groupOutputs_;
    const int64_t block = padded / layout_.outputBlock;
    return (block * taps_ + tap) * inputs_ * layout_.outputBlock +
           padded % layout_.outputBlock * layout_.inputBlock;
  }

  /// Steps from one input to the next along a row, without dividing.
  struct Cursor {
    int64_t position;
    int64_t lane = 0;
  };
  void advance(Cursor& cursor) const {
    ++cursor.position;
    if (++cursor.lane == layout_.inputBlock) {
      cursor = {cursor.position + (layout_.outputBlock - 1) * layout_.inputBlock};
    }
  }

 private:
  int64_t paddedGroupOutputs() const { return roundUp(groupOutputs_, layout_.outputBlock); }

  WeightLayout layout_;
  int64_t groupOutputs_;
  int64_t taps_;
  int64_t inputs_;
};

}  // namespace

Status checkLayout(const WeightLayout& layout, const Extents& shape) {
  if (layout.isPlain()) {
    return {};
  }
  QUENCH_REQUIRE(shape.size() >= 2 && elementCount(shape) > 0, "weights of shape ", shape,
                 " cannot be packed");
  QUENCH_REQUIRE(layout.groups >= 1 && shape[0] % layout.groups == 0, "the layout's ",
                 layout.groups, " groups do not divide ", shape[0], " outputs");
  for (const int64_t block : {layout.outputBlock, layout.inputBlock}) {
    QUENCH_REQUIRE(block >= 1 && block <= kMaxBlock, "the layout's block of ", block,
                   " is outside 1..", kMaxBlock);
  }
  return {};
}

int64_t storedElementCount(const WeightLayout& layout, const Extents& shape) {
  return layout.isPlain() ? elementCount(shape) : Addressing(layout, shape).size();
}

void convertLayout(ElementType element, const Extents& shape, const WeightLayout& fromLayout,
                   std::span<const std::byte> from, const WeightLayout& toLayout,
                   std::span<std::byte> to) {
  if (fromLayout == toLayout) {
    std::ranges::copy(from, to.begin());
    return;
  }
  if (const WeightLayout decoded = withoutEncoding(fromLayout); decoded != fromLayout) {
    const bool reorders = decoded != toLayout;
    std::vector<std::byte> between(reorders ? storedByteCount(element, decoded, shape) : 0);
    decodeWeights(element, shape, fromLayout, from, reorders ? between : to);
    if (reorders) {
      convertLayout(element, shape, decoded, between, toLayout, to);
    }
    return;
  }
  std::ranges::fill(to, std::byte{0});
  const Addressing source(fromLayout, shape);
  const Addressing target(toLayout, shape);
  const int64_t taps = elementCount(spatialAxes(shape));
  const int64_t inputs = shape.back();
  withType(element, [&]<class T> {
    for (int64_t output = 0; output < shape[0]; ++output) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        Addressing::Cursor read{source.row(output, tap)};
        Addressing::Cursor write{target.row(output, tap)};
        for (int64_t input = 0; input < inputs; ++input) {
          std::memcpy(&to[write.position * sizeof(T)], &from[read.position * sizeof(T)], sizeof(T));
          source.advance(read);
          target.advance(write);
        }
      }
    }
  });
}

}  // namespace quench::ops
