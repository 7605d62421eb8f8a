#include "ir/to_graph.h"

#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/origin.h"

namespace quench::nn {
namespace {

std::string portName(mlir::StringAttr name, std::string_view role, size_t index) {
  return name ? name.str() : text(role, index);
}

class Converter {
 public:
  Result<ConvertedFunction> run(mlir::func::FuncOp function) && {
    QUENCH_REQUIRE(function.getBody().hasOneBlock(), "the function must have one block");
    ops::Graph& graph = result_.graph;
    for (const mlir::BlockArgument argument : function.getArguments()) {
      const unsigned index = argument.getArgNumber();
      const std::string name = portName(
          function.getArgAttrOfType<mlir::StringAttr>(index, kNameAttribute), "input", index);
      QUENCH_TRY(within(fromMlir(argument.getType()), "input '", name, "'"));
      graph.inputs.push_back(
          {name, define(argument, {.name = name, .quantization = annotationOf(argument)})});
    }
    for (mlir::Operation& op : function.front().without_terminator()) {
      QUENCH_REQUIRE((mlir::isa<CoreOp, ConstantOp>(op)), "'", op.getName().getStringRef(),
                     "' is not an op of the nn dialect");
      if (mlir::isa<CoreOp>(op)) {
        addNode(op);
      }
    }
    for (mlir::OpOperand& returned : function.front().getTerminator()->getOpOperands()) {
      addOutput(function, returned.getOperandNumber(), returned.get());
    }
    return std::move(result_);
  }

 private:
  ops::ValueId define(mlir::Value value, ops::Value description) {
    description.type = typeOf(value);
    result_.graph.values.push_back(std::move(description));
    result_.values.push_back(value);
    return ids_[value] = result_.values.size() - 1;
  }

  /// Constants are defined on first use, so unused ones are left out.
  ops::ValueId use(mlir::Value value) {
    const auto found = ids_.find(value);
    return found != ids_.end()
               ? found->second
               : define(value, {.constant = ops::Constant{constantOf(value)->bytes()}});
  }

  /// A constant gets its scale from the port, and so is defined again for each port that has one.
  void addOutput(mlir::func::FuncOp function, unsigned index, mlir::Value value) {
    ops::Graph& graph = result_.graph;
    ops::ValueId id = use(value);
    const auto scale = function.getResultAttrOfType<mlir::FloatAttr>(index, kScaleAttribute);
    const auto zero = function.getResultAttrOfType<mlir::IntegerAttr>(index, kZeroPointAttribute);
    if (scale && zero && graph.values[id].constant) {
      ops::Value scaled = graph.values[id];
      scaled.quantization = ops::Quantization{static_cast<float>(scale.getValueAsDouble()),
                                              static_cast<int32_t>(zero.getValue().getSExtValue())};
      id = graph.values.size();
      graph.values.push_back(std::move(scaled));
      result_.values.push_back(value);
    }
    const auto name = function.getResultAttrOfType<mlir::StringAttr>(index, kNameAttribute);
    graph.outputs.push_back({portName(name, "output", index), id});
  }

  void addNode(mlir::Operation& op) {
    ops::Node node{nodeNameOf(op.getLoc()), specOf(&op)};
    node.fixedOrder = op.hasAttr(kFixedOrderAttribute);
    for (const mlir::Value operand : op.getOperands()) {
      node.inputs.push_back(use(operand));
    }
    for (const mlir::OpResult result : op.getResults()) {
      const bool first = result.getResultNumber() == 0;
      node.outputs.push_back(define(result, {.name = first ? tensorNameOf(op.getLoc()) : "",
                                             .quantization = annotationOf(result),
                                             .channelFactors = channelFactorsOf(op.getLoc())}));
    }
    result_.graph.nodes.push_back(std::move(node));
    result_.nodes.push_back(&op);
  }

  ConvertedFunction result_;
  llvm::DenseMap<mlir::Value, ops::ValueId> ids_;
};

}  // namespace

Result<mlir::func::FuncOp> mainFunction(mlir::ModuleOp module) {
  auto function = module.lookupSymbol<mlir::func::FuncOp>("main");
  QUENCH_REQUIRE(function, "the module has no function @main");
  return function;
}

Result<ConvertedFunction> toGraph(mlir::func::FuncOp function) { return Converter().run(function); }

}  // namespace quench::nn
