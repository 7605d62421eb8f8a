#include "kernels/tuned/weights.h"

#include <cstring>

#include "ops/weight_encoding.h"

namespace quench::kernels::tuned {
namespace {

AlignedBytes convert(ops::ElementType element, const ops::Extents& shape, const ops::Constant& from,
                     const ops::WeightLayout& layout) {
  const int64_t size = ops::storedElementCount(layout, shape) * ops::byteWidth(element);
  AlignedBytes copy(size);
  ops::convertLayout(element, shape, from.layout, from.bytes, layout,
                     {copy.as(), static_cast<size_t>(size)});
  return copy;
}

}  // namespace

bool hasTunableWeights(const Site& site) {
  for (size_t index = 1; index < site.node.inputs.size(); ++index) {
    if (!site.input(index).constant) {
      return false;
    }
  }
  const ops::Value& weights = site.input(1);
  if (weights.type.rank() > 4 || !isF32OrI8(site.input(0).type.element) ||
      !isF32OrI8(site.result().element)) {
    return false;
  }
  // The fixed order skips padding, whereas zero times an infinite weight is NaN.
  return !site.node.fixedOrder || weights.type.element != ops::ElementType::f32 ||
         ops::areFinite(site.inputExtents(1), weights.constant->layout, weights.constant->bytes);
}

AlignedBytes unpackWeights(const Site& site) {
  const ops::Value& weights = site.input(1);
  return convert(weights.type.element, site.inputExtents(1), *weights.constant, {});
}

ChannelConstants::ChannelConstants(const Site& site, int64_t groups) {
  const int64_t outputs = site.inputExtents(1)[0] / groups;
  const int64_t paddedBytes = roundUp(outputs, kOutputBlock) * kLaneBytes;
  for (size_t operand = 2; operand < 4; ++operand) {
    AlignedBytes& padded = operand == 2 ? bias_ : scale_;
    padded = AlignedBytes(groups * paddedBytes);
    for (int64_t group = 0; operand < site.node.inputs.size() && group < groups; ++group) {
      std::memcpy(padded.as() + group * paddedBytes,
                  site.constant<std::byte>(operand) + group * outputs * kLaneBytes,
                  outputs * kLaneBytes);
    }
  }
}

PackedWeights::PackedWeights(const Site& site, int64_t groups, bool joinsRows)
    : shape_(site.inputExtents(1)), groups_(groups), joinsRows_(joinsRows) {
  const ops::TensorType& type = site.input(1).type;
  const bool isBytes = type.element == ops::ElementType::i8;
  const ops::WeightLayout layout{groups, kOutputBlock, isBytes ? kInt8InputBlock : 1};
  ops::Constant source = *site.input(1).constant;
  ops::Extents shape = shape_;
  AlignedBytes plain;
  if (joinsRows) {
    plain = unpackWeights(site);
    source = {{plain.as(), static_cast<size_t>(type.byteSize())}};
    shape.back() *= std::exchange(shape[shape.size() - 2], 1);
  }
  taps_ = ops::elementCount(ops::spatialAxes(shape));
  depth_ = ceilDiv(shape.back(), layout.inputBlock);
  blockBytes_ = taps_ * tapBytes();
  data_ = source.bytes.data();
  if (source.layout != layout) {
    repacked_ = convert(type.element, shape, source, layout);
    data_ = repacked_.as();
  }
}

void PackedWeights::discount(Range taps, int32_t stagedZero, ChannelConstants& constants) const {
  constexpr int64_t kStepBytes = kOutputBlock * kInt8InputBlock;
  for (int64_t block = 0; stagedZero != 0 && block < groups_ * groupBlocks(); ++block) {
    const auto* weights = reinterpret_cast<const int8_t*>(data_ + block * blockBytes_);
    std::array<uint32_t, kStepBytes> sums{};
    for (int64_t step = taps.begin * tapBytes(); step < taps.end * tapBytes(); step += kStepBytes) {
      for (int64_t lane = 0; lane < kStepBytes; ++lane) {
        sums[lane] += weights[step + lane];
      }
    }
    for (int64_t lane = 0; lane < kStepBytes; ++lane) {
      constants.discount(block * kOutputBlock + lane / kInt8InputBlock, stagedZero, sums[lane]);
    }
  }
}

int64_t PackedWeights::cyclesPerPixel(const Microkernels& microkernels) const {
  // Two vectors of weights are multiplied in a cycle, and each vector of results takes two more.
  const int64_t vectorBytes = microkernels.lanes * kLaneBytes;
  return ceilDiv(totalBytes(), 2 * vectorBytes) + 2 * ceilDiv(shape_[0], microkernels.lanes);
}

void PackedWeights::select(int64_t group, Range outputs, const ChannelConstants& constants,
                           ProductCall& call) const {
  const int64_t block = group * groupBlocks() + outputs.begin / kOutputBlock;
  call.weights = data_ + block * blockBytes_;
  call.blockBytes = blockBytes_;
  call.channels = outputs.size();
  call.terms = constants.from(block * kOutputBlock);
}

}  // namespace quench::kernels::tuned
