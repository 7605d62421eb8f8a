// Builds the model's function op by op, and computes at once what depends only on constants.
#pragma once

#include <deque>
#include <map>

#include "frontend/model_size.h"
#include "frontend/value.h"
#include "ir/dialect.h"

namespace quench::frontend {

struct Value::Record {
  Builder* builder;
  mlir::Value ir;
  ElementType element;
  Dims shape;
  /// Set where the elements are known but some are symbolic.
  std::optional<Dims> contents;
  /// Of a dequantized constant: the dequantize op's operands.
  Values quantized;
  /// Of an f16 value: the f32 value that stands in for it.
  Value wide;
};

class Builder {
 public:
  explicit Builder(mlir::MLIRContext& context);

  /// The node that the ops from here on come from.
  void setNode(std::string_view name, std::string_view opType = {});
  /// Marks the op that yields an ONNX tensor, unless it is older than `since`, an earlier `mark()`.
  void nameTensor(Value value, std::string_view name, size_t since);
  size_t mark() const { return records_.size(); }

  Value addInput(const std::string& name, const ops::TensorType& type);
  Value constant(ops::Tensor tensor);
  /// Raises the limit on constants, for so many bytes of the model's files.
  void allowConstantsFor(int64_t bytes);
  /// Whether it has refused a tensor for being one too many, or a constant for want of room.
  bool isFull() const;
  /// A symbol whose name is `hint`, with a number added if that is taken.
  Dim newSymbol(const std::string& hint, ops::Interval range);
  /// Refuses operands that the op's rule does not take.
  Values emit(const ops::Op& op, const Values& operands);

  /// An f16 graph computes in f32. `widen` undoes `narrow` exactly, so only the casts at the
  /// graph's ends stay in use. Other types pass through both.
  Value widen(Value value);
  Value narrow(Value value);

  /// The names of the model's inputs that a value depends on.
  std::vector<std::string> inputsBehind(Value value) const;

  /// Returns the outputs from the function, and drops every op that they do not need.
  mlir::OwningOpRef<mlir::ModuleOp> finish(std::span<const std::string> names,
                                           const Values& outputs);

 private:
  Value record(mlir::Value value);
  std::optional<Values> fold(const ops::Op& op, const Values& operands);
  Value moveQuantized(const ops::Op& op, Value weights);
  Value withContents(Value value, Dims contents);

  mlir::OpBuilder builder_;
  mlir::Location location_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
  mlir::func::FuncOp function_;
  std::vector<std::string> inputNames_;
  /// For each name that a symbol has, the last number that was added to it.
  std::map<std::string, int> symbolNames_;
  std::deque<Value::Record> records_;
  llvm::DenseMap<mlir::Value, size_t> ages_;
  /// Every constant stays until the end.
  int64_t constantBytes_ = 0;
  int64_t constantLimit_ = kMaxConstantBytes;
  /// By op name, attributes and operands, so that a shared weight is rearranged only once.
  std::map<std::vector<const void*>, Values> folded_;
};

}  // namespace quench::frontend
