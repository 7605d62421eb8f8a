#include "quantization/calibrate.h"

#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

#include "ir/constants.h"
#include "ir/origin.h"
#include "quantization/integer_plan.h"
#include "quantization/pointwise.h"
#include "quantization/scaling.h"

namespace quench::quantization {
namespace {

/// `array<f32: low, high>`, on the op that gives the value or on the function's argument.
constexpr llvm::StringLiteral kRangeAttribute = "nn.range";

// An operand of a concat shares the result's scale, even though others read it too, if it spans at
// least this much of the result's range. Losing under a bit is cheaper than rounding twice.
constexpr float kMinSharedSpan = 0.5F;

using Histograms = llvm::MapVector<mlir::Value, Histogram>;

mlir::func::FuncOp ownerOf(mlir::BlockArgument argument) {
  return mlir::cast<mlir::func::FuncOp>(argument.getOwner()->getParentOp());
}

void setRange(mlir::Value value, Range range) {
  const auto attribute = mlir::DenseF32ArrayAttr::get(value.getContext(), {range.low, range.high});
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value)) {
    ownerOf(argument).setArgAttr(argument.getArgNumber(), kRangeAttribute, attribute);
  } else {
    value.getDefiningOp()->setAttr(kRangeAttribute, attribute);
  }
}

/// The fill of such a pad is often as low as -inf. The pools share its scale and show every value
/// that matters, so what lies below those may saturate.
bool onlyPadsIntegerMaxPools(mlir::Value value, const IntegerPlan& plan) {
  return value.getDefiningOp<nn::PadOp>() &&
         llvm::all_of(value.getUsers(), [&](mlir::Operation* user) {
           return mlir::isa<nn::PoolOp>(user) && plan.formOf(user) == nn::IntegerForm::unchanged;
         });
}

struct Statistics {
  const IntegerPlan& plan;
  Histograms histograms;
  llvm::MapVector<mlir::Operation*, InputMoments> moments;

  Status observe(mlir::Value value, const ops::TensorView& tensor) {
    auto* found = histograms.find(value);
    if (found == histograms.end() || onlyPadsIntegerMaxPools(value, plan)) {
      return {};
    }
    QUENCH_REQUIRE(found->second.add(tensor.as<float>()),
                   value.getDefiningOp() ? "node '" : "input '", nn::nodeNameOf(value.getLoc()),
                   "' gives NaN or infinity, so its result cannot be quantized");
    for (mlir::OpOperand& use : value.getUses()) {
      if (auto* user = moments.find(use.getOwner());
          user != moments.end() && use.getOperandNumber() == 0) {
        user->second.add(tensor);
      }
    }
    return {};
  }
};

Result<Statistics> gather(mlir::func::FuncOp function, const IntegerPlan& plan,
                          SampleRunner& runner, bool withMoments) {
  Statistics statistics{plan};
  for (mlir::OpOperand* use : plan.quantizedUses()) {
    statistics.histograms.try_emplace(use->get());
    mlir::Operation* user = use->getOwner();
    if (withMoments && mlir::isa<nn::ConvOp, nn::LinearOp>(user) &&
        llvm::all_of(user->getOperands().drop_front(), nn::constantOf)) {
      statistics.moments.try_emplace(
          user, nn::specOf(user), nn::constantOf(user->getOperand(1))->shape, runner.sampleCount());
    }
  }
  for (const auto& entry : statistics.histograms) {
    if (const std::optional<ops::TensorView> constant = nn::constantOf(entry.first)) {
      QUENCH_TRY(statistics.observe(entry.first, *constant));
    }
  }
  QUENCH_TRY(
      runner.run(function, "Calibrating", std::bind_front(&Statistics::observe, &statistics)));
  return statistics;
}

/// Groups the values that are to have one scale, because an op passes integers between them.
llvm::EquivalenceClasses<mlir::Value> shareScales(const IntegerPlan& plan, Histograms& histograms) {
  llvm::EquivalenceClasses<mlir::Value> classes;
  const auto spanOf = [&](mlir::Value value) {
    return histograms[value].highest() - histograms[value].lowest();
  };
  for (mlir::OpOperand* use : plan.quantizedUses()) {
    const mlir::Value operand = use->get();
    auto op = mlir::cast<nn::CoreOp>(use->getOwner());
    classes.insert(operand);
    if (plan.formOf(op) != nn::IntegerForm::unchanged) {
      continue;
    }
    const mlir::Value result = op->getResult(0);
    if (op.getDataOperands().size() == 1 || spanOf(operand) >= kMinSharedSpan * spanOf(result) ||
        llvm::all_of(classes.members(operand),
                     [](mlir::Value member) { return member.hasOneUse(); })) {
      classes.unionSets(operand, result);
    }
  }
  return classes;
}

/// A branch that no sample takes, or a selection that is always empty, has no range to go by.
Status checkReached(const Histograms& histograms, const IntegerPlan& plan) {
  for (const auto& [value, histogram] : histograms) {
    QUENCH_REQUIRE(histogram.hasSeenValues() || nn::typeOf(value).byteSize() == 0 ||
                       onlyPadsIntegerMaxPools(value, plan),
                   "no calibration sample reaches node '", nn::nodeNameOf(value.getLoc()),
                   "', so its result cannot be quantized; add samples that do");
  }
  return {};
}

/// The activation that a value goes through, if nothing else reads it.
Response responseTo(
    mlir::Value value, const IntegerPlan& plan,
    const llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 1>>& tableResults) {
  const auto isTable = [&](mlir::Operation* user) {
    return user->getNumResults() == 1 && plan.tableRootOf(user->getResult(0)) == value;
  };
  const auto results = tableResults.lookup(value);
  if (results.size() != 1 || !llvm::all_of(value.getUsers(), isTable)) {
    return {};
  }
  const auto chain =
      PointwiseChain::match(results[0], [&](mlir::Value start) { return start == value; });
  return chain ? Response(std::bind_front(&PointwiseChain::evaluate, *chain)) : Response();
}

void chooseRanges(const IntegerPlan& plan, Histograms& histograms, RangeMethod method) {
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Value, 1>> tableResults;
  for (const auto& [value, histogram] : histograms) {
    if (plan.tableRootOf(value) != value) {
      tableResults[plan.tableRootOf(value)].push_back(value);
    }
  }
  const llvm::EquivalenceClasses<mlir::Value> classes = shareScales(plan, histograms);
  for (const auto* entry : classes) {
    if (!entry->isLeader()) {
      continue;
    }
    const auto members = llvm::to_vector(classes.members(*entry));
    Histogram all;
    for (const mlir::Value member : members) {
      all.merge(histograms[member]);
    }
    // Every value of a constant is certain to occur, so none is clipped.
    const Range range =
        members.size() > 1
            ? chooseRange(all, method)
            : chooseRange(all, nn::constantOf(members[0]) ? RangeMethod::minmax : method,
                          responseTo(members[0], plan, tableResults));
    for (const mlir::Value member : members) {
      setRange(member, range);
    }
  }
}

}  // namespace

Status calibrate(mlir::func::FuncOp function, SampleRunner& runner,
                 const CalibrationOptions& options) {
  const IntegerPlan plan(function);
  QUENCH_ASSIGN(Statistics statistics, gather(function, plan, runner, options.fitWeights));
  QUENCH_TRY(checkReached(statistics.histograms, plan));
  chooseRanges(plan, statistics.histograms, options.method);
  for (const auto& [op, moments] : statistics.moments) {
    quantizeWeightsOf(op, quantizationFor(*rangeOf(op->getOperand(0))).scale, &moments);
  }
  return {};
}

std::optional<Range> rangeOf(mlir::Value value) {
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
  const auto range = mlir::dyn_cast_if_present<mlir::DenseF32ArrayAttr>(
      argument ? ownerOf(argument).getArgAttr(argument.getArgNumber(), kRangeAttribute)
               : value.getDefiningOp()->getAttr(kRangeAttribute));
  if (!range || range.size() != 2 || !std::isfinite(range[0]) || !std::isfinite(range[1])) {
    return std::nullopt;
  }
  return Range{range[0], range[1]};
}

void clearRanges(mlir::func::FuncOp function) {
  for (unsigned index = 0; index < function.getNumArguments(); ++index) {
    function.removeArgAttr(index, kRangeAttribute);
  }
  for (mlir::Operation& op : function.getOps()) {
    op.removeAttr(kRangeAttribute);
  }
}

}  // namespace quench::quantization
