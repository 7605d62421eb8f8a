// Chooses among the forms of Winograd's convolution, and holds the weights in the chosen one.
//
// Transformed weights are up to eight times as large, which is the limit on small maps. There, f32
// weights are *streamed*: used in place, and transformed in registers each time.
#pragma once

#include <optional>

#include "kernels/tuned/multiplier.h"

namespace quench::kernels::tuned {

class WinogradWeights {
 public:
  /// For a 3x3 convolution at stride one. Nothing if the direct method should take it.
  static std::optional<WinogradWeights> choose(const Site& site);

  /// The side of a tile of outputs.
  int64_t outputs() const { return outputs_; }
  int64_t points() const { return (outputs_ + 2) * (outputs_ + 2); }
  bool isStreamed() const { return isStreamed_; }
  const WinogradTransforms& transforms() const { return *transforms_; }
  const PackedWeights& packed() const { return packed_; }
  /// What one pass over the weights reads.
  int64_t bytes() const;
  int64_t cyclesPerTile() const { return cyclesPerTile_; }

  /// The transformed weights of the panel that starts at an output, as [point][block][line].
  const std::byte* panel(int64_t output) const {
    return transformed_.as() + output / kOutputBlock * points() * blockBytes_;
  }
  /// Of one point.
  int64_t blockBytes() const { return blockBytes_; }

 private:
  WinogradWeights(const Site& site, PackedWeights packed, ops::Algorithm algorithm);

  PackedWeights packed_;
  int64_t outputs_;
  bool isStreamed_;
  const WinogradTransforms* transforms_;
  int64_t blockBytes_;
  int64_t cyclesPerTile_;
  AlignedBytes transformed_;
};

}  // namespace quench::kernels::tuned
