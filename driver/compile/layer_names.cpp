#include "driver/compile/layer_names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include "ir/origin.h"

namespace quench::driver {
namespace {

using frontend::ListedNode;

/// One of Paddle's op types, and the ONNX types or kinds of ours that stand for it.
constexpr std::pair<std::string_view, std::string_view> kPaddleTypes[] = {
    {"conv2d", "conv"},
    {"depthwise_conv2d", "depthwise"},
    {"conv2d_transpose", "conv_transpose"},
    {"fc", "linear"},
    {"mul", "linear matmul"},
    {"matmul", "MatMul matmul"},
    {"matmul_v2", "MatMul matmul"},
    {"elementwise_add", "Add"},
    {"elementwise_sub", "Sub"},
    {"elementwise_mul", "Mul"},
    {"elementwise_div", "Div"},
    {"elementwise_pow", "Pow"},
    {"elementwise_min", "Min"},
    {"elementwise_max", "Max"},
    {"pool2d", "MaxPool AveragePool GlobalMaxPool GlobalAveragePool"},
    {"batch_norm", "BatchNormalization"},
    {"instance_norm", "InstanceNormalization"},
    {"relu", "Relu"},
    {"relu6", "Clip"},
    {"clip", "Clip"},
    {"swish", "silu"},
    {"nearest_interp", "resize"},
    {"nearest_interp_v2", "resize"},
    {"bilinear_interp", "resize"},
    {"bilinear_interp_v2", "resize"},
    {"reshape2", "Reshape"},
    {"transpose2", "Transpose"},
    {"flatten_contiguous_range", "Flatten"},
    {"split", "Split"},
    {"lookup_table", "Gather"},
    {"lookup_table_v2", "Gather"},
};

/// A type that is not one of Paddle's keeps its name. Many, such as `softmax`, are alike anyway.
std::set<std::string> paddleTypesOf(const std::set<std::string>& types) {
  std::set<std::string> names = types;
  for (const auto& [paddle, ours] : kPaddleTypes) {
    names.erase(std::string(paddle));
    if (llvm::any_of(llvm::split(ours, ' '),
                     [&](llvm::StringRef type) { return types.contains(type.str()); })) {
      names.emplace(paddle);
    }
  }
  if (names.contains("depthwise_conv2d")) {
    names.erase("conv2d");
  }
  return names;
}

std::set<std::string> kindsOf(mlir::Operation* op) {
  std::set<std::string> kinds{ops::kindOf(nn::specOf(op))};
  auto conv = mlir::dyn_cast<nn::ConvOp>(op);
  if (conv && conv.spec().groups > 1 && nn::shapeOf(conv.getWeights()).back() == 1) {
    kinds.emplace("depthwise");
  }
  // This is what `inspect` calls it once it is quantized.
  auto quantizable = mlir::dyn_cast<nn::Quantizable>(op);
  if (quantizable && quantizable.getIntegerForm() == nn::IntegerForm::table) {
    kinds.emplace("lookup");
  }
  return kinds;
}

/// The ONNX tensor that an operand holds, if any, whatever layout import has given it.
std::string tensorBehind(mlir::Value value) {
  while (nn::tensorNameOf(value.getLoc()).empty() &&
         mlir::isa_and_present<nn::TransposeOp, nn::ReshapeOp>(value.getDefiningOp())) {
    value = value.getDefiningOp()->getOperand(0);
  }
  const auto result = mlir::dyn_cast<mlir::OpResult>(value);
  return result && result.getResultNumber() > 0 ? "" : nn::tensorNameOf(value.getLoc());
}

void addTensors(NamesByKey& names, const ListedNode& node) {
  names[RuleKey::tensor].insert(node.inputs.begin(), node.inputs.end());
  names[RuleKey::result].insert(node.outputs.begin(), node.outputs.end());
}

}  // namespace

std::vector<NamedLayer> nameLayers(mlir::func::FuncOp function, std::span<const ListedNode> nodes) {
  llvm::StringMap<const ListedNode*> nodesByName;
  for (const ListedNode& node : nodes) {
    // A name that two nodes share says nothing about the tensors of either.
    const auto [entry, isNew] = nodesByName.try_emplace(node.name, &node);
    entry->second = isNew ? &node : nullptr;
  }
  std::vector<NamedLayer> layers;
  for (const nn::CoreOp op : function.getOps<nn::CoreOp>()) {
    NamesByKey names{{RuleKey::op, kindsOf(op)}};
    for (const nn::SourceNode& source : nn::sourceNodesOf(op->getLoc())) {
      names[RuleKey::node].insert(source.name);
      names[RuleKey::op].insert(source.opType);
      if (const ListedNode* node = nodesByName.lookup(source.name)) {
        addTensors(names, *node);
      }
    }
    // What passes between two of its nodes is no input of the op.
    std::erase_if(names[RuleKey::tensor],
                  [&](const std::string& name) { return names[RuleKey::result].contains(name); });
    for (const mlir::Value operand : op->getOperands()) {
      names[RuleKey::tensor].insert(tensorBehind(operand));
    }
    names[RuleKey::result].insert(nn::tensorNameOf(op->getLoc()));
    names[RuleKey::paddle_op] = paddleTypesOf(names[RuleKey::op]);
    for (auto& [key, set] : names) {
      set.erase("");
    }
    layers.push_back({op, std::move(names)});
  }
  return layers;
}

NamesByKey namesOf(std::span<const ListedNode> nodes) {
  NamesByKey names;
  for (const ListedNode& node : nodes) {
    names[RuleKey::node].insert(node.name);
    names[RuleKey::op].insert(node.opType);
    addTensors(names, node);
  }
  names[RuleKey::paddle_op] = paddleTypesOf(names[RuleKey::op]);
  return names;
}

}  // namespace quench::driver
