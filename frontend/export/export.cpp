#include "frontend/export/export.h"

#include "llvm/ADT/StringExtras.h"

#include "frontend/export/serialize.h"
#include "frontend/export/writers.h"
#include "ir/origin.h"
#include "ir/to_graph.h"

namespace quench::frontend {
namespace exporting {

TensorId Site::input(size_t index) const {
  const bool isData = index < nn::CoreOp(op).getDataOperands().size();
  return input(index, isData ? order : ops::Ints());
}

std::vector<TensorId> Site::inputs() const {
  std::vector<TensorId> tensors(inputCount());
  for (auto [index, tensor] : llvm::enumerate(tensors)) {
    tensor = input(index);
  }
  return tensors;
}

ops::Ints channelsFirst(size_t rank) {
  ops::Ints order = ops::identityPermutation(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

std::string camelCase(std::string_view name) {
  return llvm::convertToCamelFromSnakeCase(name, /*capitalizeFirst=*/true);
}

namespace {

class Exporter {
 public:
  Draft run(mlir::func::FuncOp function) && {
    checkBranches(orRefuse(nn::toGraph(function)).graph);
    for (const mlir::BlockArgument argument : function.getArguments()) {
      const TensorId tensor = draft_.newTensor(
          function.getArgAttrOfType<mlir::StringAttr>(argument.getArgNumber(), nn::kNameAttribute)
              .str());
      draft_.graph.inputs.push_back({tensor, nn::typeOf(argument)});
      layouts_.set(argument, tensor);
    }
    for (mlir::Operation& op : function.front().without_terminator()) {
      draft_.origin = nn::nodeNameOf(op.getLoc());
      try {
        if (!layouts_.defer(&op)) {
          writeOp(mlir::cast<nn::CoreOp>(op));
        }
      } catch (const std::runtime_error& error) {
        refuse("node '", draft_.origin, "' cannot be exported: ", error.what());
      }
    }
    for (mlir::OpOperand& result : function.front().getTerminator()->getOpOperands()) {
      addOutput(result.get(), function
                                  .getResultAttrOfType<mlir::StringAttr>(result.getOperandNumber(),
                                                                         nn::kNameAttribute)
                                  .str());
    }
    return std::move(draft_);
  }

 private:
  /// An op that does not care works in the order that its largest operand is in already.
  ops::Ints chooseOrder(nn::CoreOp op) const {
    if (mlir::isa<nn::ConvOp, nn::ConvTransposeOp, nn::PoolOp>(*op)) {
      return channelsFirst(nn::shapeOf(op->getOperand(0)).size());
    }
    ops::Ints best;
    int64_t bestSize = -1;
    for (const mlir::Value operand : op.getDataOperands()) {
      const std::optional<ops::Ints> order = layouts_.orderOf(operand);
      const int64_t size = nn::typeOf(operand).byteSize();
      if (order && size > bestSize && mlir::isa<nn::LayoutAgnostic>(*op)) {
        best = *order;
        bestSize = size;
      }
    }
    return best;
  }

  void writeOp(nn::CoreOp op) {
    const Site site{draft_, sizes_, layouts_, op, chooseOrder(op)};
    auto agnostic = mlir::dyn_cast<nn::LayoutAgnostic>(*op);
    const ops::Op spec = agnostic && !site.order.empty()
                             ? agnostic.beforeTranspose(ops::inversePermutation(site.order))
                             : nn::specOf(op);
    require(!ops::rescaleOf(spec), "it is an integer op already");
    const std::vector<TensorId> results = std::visit(
        [&](const auto& kind) -> std::vector<TensorId> {
          if constexpr (requires { write(kind, site); }) {
            return {write(kind, site)};
          } else {
            refuse("the exporter has no form for '", ops::kindOf(spec), "'");
          }
        },
        spec);
    for (const auto& [result, tensor] : llvm::zip(op->getResults(), results)) {
      layouts_.set(result, tensor, site.order);
    }
    draft_.tensors[results[0]].name = originalNameOf(op->getResult(0));
  }

  /// A tensor has one name, so one that is a port already, or a constant, is copied.
  void addOutput(mlir::Value value, const std::string& name) {
    draft_.origin = name;
    TensorId tensor = layouts_.get(value);
    const auto isAmong = [&](const std::vector<Draft::Port>& ports) {
      return std::ranges::count(ports, tensor, &Draft::Port::tensor) != 0;
    };
    for (const Draft::Port& input : draft_.graph.inputs) {
      require(input.tensor == tensor || draft_.tensors[input.tensor].name != name, "output '", name,
              "' is no longer the input of that name, as with --frame, and ONNX has one tensor ",
              "for each name; rename it with an Identity node, or leave it out with --outputs");
    }
    const bool isPort = isAmong(draft_.graph.inputs) || isAmong(draft_.graph.outputs);
    if (isPort ? draft_.tensors[tensor].name != name
               : draft_.tensors[tensor].constant.has_value()) {
      tensor = draft_.add("Identity", {tensor});
    }
    draft_.tensors[tensor].name = name;
    draft_.graph.outputs.push_back({tensor, nn::typeOf(value)});
  }

  Draft draft_;
  Sizes sizes_{draft_};
  Layouts layouts_{draft_, sizes_};
};

}  // namespace
}  // namespace exporting

Result<ExportedModel> exportModel(mlir::func::FuncOp function, const ExportOptions& options) {
  try {
    return exporting::serialize(exporting::Exporter().run(function), options);
  } catch (const std::runtime_error& error) {
    return fail(error.what());
  }
}

}  // namespace quench::frontend
