#include "quantization/sensitivity.h"

#include "ir/constants.h"
#include "quantization/apply_scheme.h"
#include "quantization/float_weights.h"
#include "quantization/halves.h"
#include "quantization/scaling.h"
#include "quantization/scheme_weights.h"

namespace quench::quantization {
namespace {

using Uses = llvm::MapVector<mlir::Value, llvm::SmallVector<mlir::OpOperand*>>;

/// Gives some operands other values for one measurement.
Result<std::vector<double>> measureWith(llvm::ArrayRef<mlir::OpOperand*> uses,
                                        llvm::ArrayRef<mlir::Value> values,
                                        mlir::func::FuncOp function, Probe& probe) {
  const auto former = llvm::map_to_vector(uses, [](mlir::OpOperand* use) { return use->get(); });
  const auto setAll = [&](llvm::ArrayRef<mlir::Value> all) {
    for (const auto [use, value] : llvm::zip_equal(uses, all)) {
      use->set(value);
    }
  };
  setAll(values);
  Result<std::vector<double>> noise = probe.measure(function);
  setAll(former);
  return noise;
}

/// Erases the ops that were added for a measurement.
void eraseAllBut(const llvm::DenseSet<mlir::Operation*>& kept, mlir::func::FuncOp function) {
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(function.front()))) {
    if (!kept.contains(&op)) {
      op.erase();
    }
  }
  nn::releaseDeadBlobs(function->getParentOp());
}

/// The ops that compute on a value's integers, perhaps after others have moved them.
std::vector<size_t> readersOf(mlir::Value root, const Uses& uses, const IntegerPlan& plan,
                              const Numbering& numbering) {
  llvm::SetVector<mlir::Value> values;
  values.insert(root);
  llvm::SetVector<size_t, std::vector<size_t>> readers;
  for (size_t next = 0; next < values.size(); ++next) {
    for (const mlir::OpOperand* use : uses.lookup(values[next])) {
      mlir::Operation* user = use->getOwner();
      if (plan.formOf(user) == nn::IntegerForm::unchanged) {
        values.insert(user->getResult(0));
      } else {
        readers.insert(numbering.indexOf(user));
      }
    }
  }
  return readers.takeVector();
}

FloatWeights asHalves(FloatWeights weights) {
  if (std::optional<ops::Tensor> rounded = roundThroughHalves(weights.values)) {
    weights.values = *std::move(rounded);
  }
  return weights;
}

/// By op, for those whose precision rounds them.
llvm::MapVector<mlir::Operation*, std::optional<QuantizedWeights>> roundWeights(
    mlir::func::FuncOp function, const Numbering& numbering, const Scheme& scheme) {
  const SchemeWeights weights(function, numbering, scheme);
  llvm::MapVector<mlir::Operation*, std::optional<QuantizedWeights>> rounded;
  for (const auto [op, layer] : llvm::zip_equal(numbering.ops(), scheme.layers)) {
    if (weights.bitsOf(op) > 0) {
      rounded[op] = weights.chosen(op);
    } else if (hasFloatWeights(op) && layer.precision == Precision::f16) {
      rounded[op] = std::nullopt;
    }
  }
  return rounded;
}

}  // namespace

Result<std::vector<NoiseSource>> measureSensitivity(mlir::func::FuncOp function,
                                                    const Scheme& scheme, Probe& probe) {
  const Numbering numbering(function);
  const auto weights = roundWeights(function, numbering, scheme);
  const std::vector<mlir::Value> tensors = mapChannels(function, scheme);
  const IntegerPlan plan(function);
  Uses uses;
  for (mlir::OpOperand* use : plan.quantizedUses()) {
    if (!plan.isWide(use->getOwner())) {
      uses[use->get()].push_back(use);
    }
  }
  std::vector<NoiseSource> sources;
  for (const auto [index, value] : llvm::enumerate(tensors)) {
    if (uses.contains(value) && plan.formOf(value.getDefiningOp()) != nn::IntegerForm::unchanged) {
      sources.push_back({index, readersOf(value, uses, plan, numbering)});
    }
  }
  llvm::DenseSet<mlir::Operation*> original;
  original.insert_range(llvm::make_pointer_range(function.getOps()));

  QUENCH_TRY(probe.start(function, sources.size() + weights.size()));
  for (NoiseSource& source : sources) {
    const mlir::Value value = tensors[*source.tensor];
    const llvm::SmallVector<mlir::Value> rounded(
        uses[value].size(), emitRoundTrip(value, value.getLoc(),
                                          quantizationFor(*scheme.tensors[*source.tensor].range)));
    QUENCH_ASSIGN(source.noise, measureWith(uses[value], rounded, function, probe));
    eraseAllBut(original, function);
  }
  for (const auto& [op, integers] : weights) {
    FloatWeights real = integers ? FloatWeights{integers->dequantized(), integers->bias}
                                 : asHalves(mappedWeights(op));
    mlir::OpBuilder builder(op);
    const mlir::Value bias =
        nn::constant(builder, op->getLoc(), ops::Tensor::of({std::ssize(real.bias)}, real.bias));
    const mlir::Value values = nn::constant(builder, op->getLoc(), std::move(real.values));
    NoiseSource& source = sources.emplace_back(std::nullopt, std::vector{numbering.indexOf(op)});
    QUENCH_ASSIGN(source.noise, measureWith({&op->getOpOperand(1), &op->getOpOperand(2)},
                                            {values, bias}, function, probe));
    eraseAllBut(original, function);
  }
  return sources;
}

}  // namespace quench::quantization
