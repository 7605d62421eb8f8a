// The constants of an op with weights, as microkernels read them.
#pragma once

#include <vector>

#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {

/// Zeroed memory that starts on a cache line.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(int64_t size) : lines_(ceilDiv(size, kCacheLine)) {}

  template <class T = std::byte>
  T* as() {
    return reinterpret_cast<T*>(lines_.data());
  }
  template <class T = std::byte>
  const T* as() const {
    return reinterpret_cast<const T*>(lines_.data());
  }

 private:
  struct alignas(kCacheLine) Line {
    std::byte bytes[kCacheLine];
  };
  std::vector<Line> lines_;
};

/// Whether the weights, bias and scale are constants, over at most two spatial axes, that written
/// out padding cannot disturb.
bool hasTunableWeights(const Site& site);

/// A copy of the op's weights in the plain layout.
AlignedBytes unpackWeights(const Site& site);

/// The bias and scale of each output channel, with each group padded to whole blocks.
class ChannelConstants {
 public:
  ChannelConstants(const Site& site, int64_t groups);

  /// Takes out what a staged zero point adds to the sum at `position`.
  void discount(int64_t position, int32_t stagedZero, uint32_t weightSum) {
    bias_.as<uint32_t>()[position] -= static_cast<uint32_t>(stagedZero) * weightSum;
  }
  ChannelTerms from(int64_t position) const {
    return {bias_.as() + position * kLaneBytes, scale_.as<float>() + position};
  }

 private:
  AlignedBytes bias_;
  AlignedBytes scale_;
};

/// Weights in blocks of output channels. They are used in place if the artifact has them so.
class PackedWeights {
 public:
  /// With `joinsRows`, each row of the window counts as one tap with all its inputs, so that only
  /// the row as a whole is padded to a block.
  PackedWeights(const Site& site, int64_t groups, bool joinsRows = false);

  /// [O, kernel..., I].
  const ops::Extents& shape() const { return shape_; }
  const std::byte* data() const { return data_; }
  int64_t taps() const { return taps_; }
  bool joinsRows() const { return joinsRows_; }
  int64_t groups() const { return groups_; }
  int64_t groupOutputs() const { return shape_[0] / groups_; }
  /// One tap's inputs, in the units of `ProductCall::depth`.
  int64_t depth() const { return depth_; }
  /// One tap's weights within a block.
  int64_t tapBytes() const { return depth_ * kOutputBlock * kLaneBytes; }
  int64_t totalBytes() const { return groups_ * groupBlocks() * blockBytes_; }
  /// An estimate of what the products of one output pixel take.
  int64_t cyclesPerPixel(const Microkernels& microkernels) const;

  /// Takes out of `constants` what a staged zero point adds through some taps.
  void discount(Range taps, int32_t stagedZero, ChannelConstants& constants) const;
  /// Points `call` at some of a group's outputs, the first of which starts a block.
  void select(int64_t group, Range outputs, const ChannelConstants& constants,
              ProductCall& call) const;

 private:
  int64_t groupBlocks() const { return ceilDiv(groupOutputs(), kOutputBlock); }

  ops::Extents shape_;
  int64_t groups_;
  bool joinsRows_;
  int64_t taps_ = 0;
  int64_t depth_ = 0;
  int64_t blockBytes_ = 0;
  AlignedBytes repacked_;
  const std::byte* data_ = nullptr;
};

}  // namespace quench::kernels::tuned
