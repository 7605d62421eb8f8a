// Lets a kernel run the elementwise ops of its fused group on each tile of its result, while that
// is still in cache. A task whose constructor takes `Stages` holds one of these, and then:
//
//   in `bind`   epilogue_.bind(operands, most rows of a tile, most columns);
//               return {parts, epilogue_.placeScratchAfter(its own bytes of scratch)};
//   in `run`    const Destination tile = epilogue_.tileAt(call, rows.begin, columns.begin);
//               ... writes the tile there, and never through `call.data` ...
//               epilogue_.apply(call, tile, rows, columns);
//
// Rows and columns are those of the result's matrix. With no stages, the tile is the result itself.
#pragma once

#include "kernels/tuned/chain.h"

namespace quench::kernels::tuned {

class Epilogue {
 public:
  /// For a kernel that stores as `finish()` says, which makes a leading clamp free. Its op has that
  /// many inputs, and this rescale or null.
  Epilogue(size_t inputs, const ops::Rescale* rescale, Stages stages);
  /// The same for an op with weights.
  Epilogue(const ops::Rescale* rescale, Stages stages)
      : Epilogue(rescale ? 4 : 3, rescale, stages) {}
  /// For any other kernel.
  Epilogue(size_t inputs, Stages stages);

  const Finish& finish() const { return finish_; }
  /// The position of the op's result among the task's operands. It gives the shape and the type.
  size_t resultIndex() const { return resultIndex_; }

  void bind(Operands operands, int64_t tileRows, int64_t tileColumns);
  int64_t scratchBytes() const { return tileBytes_ + chainBytes_; }
  /// Gives the bytes of both together.
  int64_t placeScratchAfter(int64_t bytes);

  Destination tileAt(const Call& call, int64_t row, int64_t column) const {
    return {isKept_ ? call.data[keptIndex_] + row * pitch_ + column * elementBytes_
                    : call.scratch + scratchOffset_,
            pitch_};
  }
  /// `tile` may also be a part of what `tileAt` gave.
  void apply(const Call& call, Destination tile, Range rows, Range columns) const {
    if (chain_.passCount() > 0) {
      chain_.apply(call, call.scratch + scratchOffset_ + tileBytes_, {tile.data, tile.pitch}, rows,
                   columns);
    }
  }

 private:
  /// The kernel's stores compute the first `given` stages.
  Epilogue(size_t inputs, const Finish& finish, Stages stages, size_t given);

  Finish finish_;
  size_t resultIndex_;
  /// Whether what the kernel stores has an address, and which operand it then is.
  bool isKept_;
  size_t keptIndex_;
  /// Of every tile, in bytes.
  int64_t pitch_ = 0;
  int64_t elementBytes_ = 0;
  int64_t scratchOffset_ = 0;
  int64_t tileBytes_ = 0;
  int64_t chainBytes_ = 0;
  Chain chain_;
};

}  // namespace quench::kernels::tuned
