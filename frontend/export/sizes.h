// Shapes as ONNX tensors. Symbolic dimensions are computed from the shapes of the graph's inputs.
#pragma once

#include <map>

#include "frontend/export/draft.h"

namespace quench::frontend::exporting {

class Sizes {
 public:
  explicit Sizes(Draft& draft) : draft_(draft) {}

  /// An i64 vector.
  TensorId vector(std::span<const ops::Dim> dims);
  TensorId scalar(const ops::Dim& dim);
  /// For a symbol that is no input's dimension. `value` is a vector with one element.
  void define(const ops::Dim& symbol, TensorId value) { known_[toString(symbol)] = value; }

 private:
  /// A vector with one element.
  TensorId entry(const ops::Dim& dim);
  TensorId compute(const ops::Dim& dim);

  Draft& draft_;
  std::map<std::string, TensorId> known_;
};

}  // namespace quench::frontend::exporting
