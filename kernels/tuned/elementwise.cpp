// Elementwise ops, alone with any broadcasting, and as stages of fused groups.
#include <cmath>
#include <numeric>

#include "kernels/tuned/loop_nest.h"

namespace quench::kernels::tuned {
namespace {

using Access = Stage::Access;
using ops::ElementType;

struct Map {
  Stage stage;
  /// How many of the op's inputs the function reads. The rest are in its parameters.
  int arity = 1;
  bool isStage = true;
};

class MapTask final : public Task {
 public:
  MapTask(const Microkernels& microkernels, const Map& map)
      : microkernels_(microkernels), map_(map) {}

  Demand bind(Operands operands, const Team& team) override {
    const Operand& result = operands.back();
    const std::array tensors{&result, &operands[0], &operands[map_.arity - 1]};
    nest_ = {simplify(loopsOver(result, *tensors[1], *tensors[2], result.shape.size()))};
    Loops& outer = nest_.outer;
    const auto isAdjacent = [](int64_t step, const Operand* operand) {
      return step == 0 || step == operand->elementBytes();
    };
    if (!outer.empty() && std::ranges::equal(outer.back().steps, tensors, isAdjacent)) {
      nest_.columns = take(outer, outer.size() - 1);
    }
    if (!outer.empty()) {
      nest_.rows = take(outer, outer.size() - 1);
    }
    parts_ = team.partsFor(2 * nest_.rowCount() * ceilDiv(nest_.columns.count, microkernels_.lanes),
                           result.size());
    planJoining();
    return {parts_, joinedRows_ * nest_.columns.count * nest_.columns.steps[repeatedTensor_]};
  }

  Status run(const Call& call) const override {
    const Stage& stage = map_.stage;
    nest_.forEachMatrix(call.part, parts_, [&](const Offsets& at, int64_t rows, int64_t columns) {
      const auto input = [&](int operand, int tensor) {
        return MapInput{call.data[operand] + at[tensor], nest_.rows.steps[tensor],
                        nest_.columns.steps[tensor] == 0};
      };
      const Destination result{call.data[stage.operandCount - 1] + at[0], nest_.rows.steps[0]};
      MapCall map{{input(0, 1), input(map_.arity - 1, 2)}, result, rows, columns};
      if (joinedRows_ > 0 && columns == nest_.columns.count) {
        runJoined(map, call.scratch);
      }
      stage.function(map, stage.parameters);
    });
    return {};
  }

 private:
  /// Short rows waste lanes. Where one input is a row that is repeated and the other tensors are
  /// dense, as with a scale for each channel, several rows are joined into whole vectors.
  void planJoining() {
    // Four vectors of i8, by when the cost of starting a row has faded.
    constexpr int64_t kLongRow = 256;
    const auto& [columns, steps] = nest_.columns;
    const auto isDense = [&](size_t tensor) {
      return steps[tensor] != 0 && nest_.rows.steps[tensor] == columns * steps[tensor];
    };
    repeatedTensor_ = isDense(1) ? 2 : 1;
    const int64_t unit = kCacheLine / std::gcd(columns, kCacheLine);
    const int64_t rows = roundUp(ceilDiv(kLongRow, columns), unit);
    const bool joins = columns < kLongRow && 4 * rows <= nest_.rows.count && isDense(0) &&
                       isDense(3 - repeatedTensor_) && steps[repeatedTensor_] != 0 &&
                       nest_.rows.steps[repeatedTensor_] == 0;
    joinedRows_ = joins ? rows : 0;
  }

  /// Leaves `map` with the rows that are left over.
  void runJoined(MapCall& map, std::byte* scratch) const {
    MapCall joined = map;
    MapInput& repeated = joined.inputs[repeatedTensor_ - 1];
    const int64_t rowBytes = map.columns * nest_.columns.steps[repeatedTensor_];
    microkernels_.copy({{repeated.data, 0}, 1, {scratch, rowBytes}, joinedRows_, rowBytes, 1});
    repeated.data = scratch;
    joined.rows /= joinedRows_;
    joined.columns *= joinedRows_;
    const auto widen = [&](auto& wide, auto& rest) {
      wide.pitch *= joinedRows_;
      rest.data += joined.rows * wide.pitch;
    };
    widen(joined.inputs[0], map.inputs[0]);
    widen(joined.inputs[1], map.inputs[1]);
    widen(joined.result, map.result);
    map.rows %= joinedRows_;
    map_.stage.function(joined, map_.stage.parameters);
  }

  const Microkernels& microkernels_;
  const Map& map_;
  LoopNest nest_;
  /// Zero if rows are not joined.
  int64_t joinedRows_ = 0;
  size_t repeatedTensor_ = 1;
  int parts_ = 1;
};

class MapKernel final : public KernelOf<MapTask, Map> {
 public:
  using KernelOf::KernelOf;

  const Stage* asStage() const override { return prepared().isStage ? &prepared().stage : nullptr; }
};

Stage describe(const Site& site, const ops::Unary& op) {
  const bool isClamp = op.kind == ops::UnaryKind::clamp;
  if (site.result().element == ElementType::f32) {
    return {.function = site.microkernels.unary(op.kind),
            .parameters = {.factors = {op.alpha, op.beta}, .finish = {false, 0, op.alpha, op.beta}},
            .isClamp = isClamp};
  }
  if (site.result().element != ElementType::i8 || !isClamp) {
    return {};
  }
  const auto toByte = [](float limit) {
    return std::trunc(std::clamp<float>(limit, INT8_MIN, INT8_MAX));
  };
  return {.function = site.microkernels.clampBytes,
          .parameters = {.finish = {true, 0, toByte(op.alpha), toByte(op.beta)}},
          .isClamp = true};
}

Stage describe(const Site& site, const ops::Binary& op) {
  const Microkernels& microkernels = site.microkernels;
  const bool isMin = op.kind == ops::BinaryKind::min;
  if (site.result().element == ElementType::i8 && (isMin || op.kind == ops::BinaryKind::max)) {
    return {isMin ? microkernels.lesserBytes : microkernels.greaterBytes};
  }
  if (!op.rescale) {
    return {site.result().element == ElementType::f32 ? microkernels.binary(op.kind) : nullptr};
  }
  const ops::Rescale& rescale = *op.rescale;
  return {
      op.kind == ops::BinaryKind::add ? microkernels.rescaledAdd : microkernels.rescaledMultiply,
      {.factors = {rescale.scales.front(), rescale.scales.back()},
       .zeroPoints = {rescale.inputZeroPoints[0], rescale.inputZeroPoints[1]},
       .finish = finishOf(&rescale)}};
}

Stage describe(const Site& site, const ops::Lookup&) {
  const auto* table = site.constant<std::byte>(1);
  if (!table) {
    return {};
  }
  return {site.result().element == ElementType::i8 ? site.microkernels.lookUpBytes
                                                   : site.microkernels.lookUpFloats,
          {.table = table}};
}

/// Takes i8 with one constant scale and zero point.
Stage describeConversion(const Site& site, MapFunction function) {
  const ops::TensorType& zeroPoints = site.input(2).type;
  if (zeroPoints.element != ElementType::i8 || zeroPoints.byteSize() != 1 ||
      !site.input(1).constant || !site.input(2).constant) {
    return {};
  }
  const int32_t zeroPoint = *site.constant<int8_t>(2);
  return {function,
          {.factors = {*site.constant<float>(1)},
           .zeroPoints = {zeroPoint},
           .finish = {true, zeroPoint, INT8_MIN, INT8_MAX}}};
}

Stage describe(const Site& site, const ops::Quantize&) {
  return describeConversion(site, site.microkernels.quantize);
}

Stage describe(const Site& site, const ops::Dequantize&) {
  return describeConversion(site, site.microkernels.dequantize);
}

Stage describe(const Site&, const auto&) { return {}; }

/// `unused` for a broadcast that a tile of rows and columns cannot express.
Access accessOf(const ops::Shape& input, const ops::Shape& result) {
  if (input == result) {
    return Access::matrix;
  }
  if (ops::elementCount(input) == 1) {
    return Access::scalar;
  }
  const bool isRow = ops::elementCount(input) == input.back() && input.back() == result.back();
  return isRow ? Access::row : Access::unused;
}

}  // namespace

std::unique_ptr<Kernel> prepareElementwise(const Site& site) {
  Map map{std::visit([&](const auto& op) { return describe(site, op); }, site.node.op),
          site.as<ops::Binary>() ? 2 : 1};
  if (!map.stage.function) {
    return nullptr;
  }
  map.stage.operandCount = static_cast<int>(site.node.inputs.size()) + 1;
  for (int input = 0; input < map.arity; ++input) {
    map.stage.inputs[input] = accessOf(site.input(input).type.shape, site.result().shape);
    map.isStage = map.isStage && map.stage.inputs[input] != Access::unused;
  }
  return std::make_unique<MapKernel>(site, "elementwise", map);
}

}  // namespace quench::kernels::tuned
