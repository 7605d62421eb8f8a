// Which ONNX tensor holds each value of the IR, and with its axes in which order.
//
// The IR is channels-last and ONNX is not. So transposes and reshapes are only noted here, and a
// node is written when an op needs its operand in an order that no tensor has yet. The transposes
// that bring a model's input into the IR's layout thus cancel against the first convolution's need.
#pragma once

#include <map>

#include "frontend/export/sizes.h"
#include "ir/dialect.h"

namespace quench::frontend::exporting {

/// The tensor of the original model that has the same elements, if there is one.
std::string originalNameOf(mlir::Value value);

/// An `order` is a permutation: axis `i` of the tensor is axis `order[i]` of the value. An empty
/// one leaves the axes as they are.
class Layouts {
 public:
  Layouts(Draft& draft, Sizes& sizes) : draft_(draft), sizes_(sizes) {}

  void set(mlir::Value value, TensorId tensor, const ops::Ints& order = {});
  TensorId get(mlir::Value value, const ops::Ints& order = {});
  /// The order that needs no transpose. Constants have none, as they can be stored in any.
  std::optional<ops::Ints> orderOf(mlir::Value value) const;

  /// Takes the ops that need no node yet: constants, their dequantize ops, transposes and reshapes.
  bool defer(mlir::Operation* op);

 private:
  /// A value as `transpose(reshape(tensor, shape), permutation)`.
  struct View {
    TensorId tensor;
    ops::Shape tensorShape;
    ops::Shape shape;
    ops::Ints permutation;
  };

  View viewOf(mlir::Value value);
  View reshaped(mlir::Value input, const ops::Shape& result);
  TensorId rearrange(const View& view, const ops::Ints& order);
  TensorId storeConstant(mlir::Value value, const ops::Ints& order);

  Draft& draft_;
  Sizes& sizes_;
  llvm::DenseMap<mlir::Value, View> views_;
  std::map<std::pair<const void*, std::vector<int64_t>>, TensorId> written_;
};

}  // namespace quench::frontend::exporting
