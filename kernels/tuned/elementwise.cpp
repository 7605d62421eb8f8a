// Elementwise ops, alone with any broadcasting, and as stages of fused groups.
#include <cmath>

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
      : lanes_(microkernels.lanes), map_(map) {}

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
    parts_ =
        team.partsFor(2 * nest_.rowCount() * ceilDiv(nest_.columns.count, lanes_), result.size());
    return {parts_};
  }

  Status run(const Call& call) const override {
    const Stage& stage = map_.stage;
    nest_.forEachMatrix(call.part, parts_, [&](const Offsets& at, int64_t rows, int64_t columns) {
      const auto input = [&](int operand, int tensor) {
        return MapInput{call.data[operand] + at[tensor], nest_.rows.steps[tensor],
                        nest_.columns.steps[tensor] == 0};
      };
      const Destination result{call.data[stage.operandCount - 1] + at[0], nest_.rows.steps[0]};
      stage.function({{input(0, 1), input(map_.arity - 1, 2)}, result, rows, columns},
                     stage.parameters);
    });
    return {};
  }

 private:
  int64_t lanes_;
  const Map& map_;
  LoopNest nest_;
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
  return ops::elementCount(input) == input.back() ? Access::row : Access::unused;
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
