#include "quantization/pointwise.h"

#include "ir/constants.h"
#include "simulator/simulator.h"

namespace quench::quantization {
namespace {

// Far beyond any activation. It bounds the recursion, and the cost of matching at every op.
constexpr size_t kMaxDepth = 64;

}  // namespace

std::optional<PointwiseChain> PointwiseChain::match(mlir::Value result,
                                                    llvm::function_ref<bool(mlir::Value)> isRoot) {
  PointwiseChain chain;
  if (!chain.collect(result, isRoot, 0) || !chain.root_) {
    return std::nullopt;
  }
  return chain;
}

bool PointwiseChain::collect(mlir::Value value, llvm::function_ref<bool(mlir::Value)> isRoot,
                             size_t depth) {
  if (nn::typeOf(value).element != ops::ElementType::f32 || depth > kMaxDepth) {
    return false;
  }
  if (isRoot(value)) {
    root_ = root_ ? root_ : value;
    return root_ == value;
  }
  mlir::Operation* op = value.getDefiningOp();
  if (nn::scalarOf(value) || llvm::is_contained(ops_, op)) {
    return true;
  }
  const auto isPart = [&](mlir::Value operand) { return collect(operand, isRoot, depth + 1); };
  if (!mlir::isa_and_present<nn::UnaryOp, nn::BinaryOp>(op) ||
      !llvm::all_of(op->getOperands(), isPart)) {
    return false;
  }
  ops_.push_back(op);
  return true;
}

std::vector<float> PointwiseChain::evaluate(std::span<const float> points) const {
  llvm::DenseMap<mlir::Value, ops::Tensor> tensors;
  tensors[root_] = ops::Tensor::of<float>({std::ssize(points)}, {points.begin(), points.end()});
  for (mlir::Operation* op : ops_) {
    llvm::SmallVector<ops::TensorView> operands;
    for (const mlir::Value operand : op->getOperands()) {
      const std::optional<ops::TensorView> scalar = nn::constantOf(operand);
      operands.push_back(scalar ? ops::TensorView{scalar->element, {1}, scalar->data}
                                : tensors.at(operand).view());
    }
    ops::Tensor result = std::move(simulator::evaluate(nn::specOf(op), operands)->front());
    tensors[op->getResult(0)] = std::move(result);
  }
  const std::span<const float> results =
      tensors.at(ops_.empty() ? root_ : ops_.back()->getResult(0)).as<float>();
  return {results.begin(), results.end()};
}

}  // namespace quench::quantization
