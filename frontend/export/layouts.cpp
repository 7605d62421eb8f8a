#include "frontend/export/layouts.h"

#include "llvm/Support/SaveAndRestore.h"

#include "frontend/export/writers.h"
#include "ir/axis_order.h"
#include "ir/constants.h"
#include "ir/origin.h"
#include "ir/weight_storage.h"

namespace quench::frontend::exporting {
namespace {

ops::Ints spelt(const ops::Ints& order, mlir::Value value) {
  return order.empty() ? ops::identityPermutation(nn::shapeOf(value).size()) : order;
}

/// The transpose that does the same as a reshape which only moves axes of size one.
std::optional<ops::Ints> asTranspose(const ops::Shape& input, const ops::Shape& result) {
  ops::Ints unused = ops::identityPermutation(input.size());
  ops::Ints permutation;
  for (const ops::Dim& dim : result) {
    const int64_t* axis = llvm::find_if(unused, [&](int64_t each) { return input[each] == dim; });
    if (axis == unused.end()) {
      return std::nullopt;
    }
    permutation.push_back(*axis);
    unused.erase(axis - unused.begin());
  }
  return unused.empty() && nn::movesNoData(input, permutation) ? std::optional(permutation)
                                                               : std::nullopt;
}

}  // namespace

void Layouts::set(mlir::Value value, TensorId tensor, const ops::Ints& order) {
  const ops::Shape shape = ops::permute(nn::shapeOf(value), spelt(order, value));
  views_[value] = {tensor, shape, shape, ops::inversePermutation(spelt(order, value))};
}

TensorId Layouts::get(mlir::Value value, const ops::Ints& order) {
  const ops::Ints wanted = spelt(order, value);
  const auto [place, added] = written_.try_emplace({value.getAsOpaquePointer(), listOf(wanted)});
  if (!added) {
    return place->second;
  }
  if (!views_.contains(value)) {
    return place->second = storeConstant(value, wanted);
  }
  const View& view = views_.at(value);
  const std::string origin = nn::nodeNameOf(value.getLoc());
  const llvm::SaveAndRestore restore(draft_.origin, origin.empty() ? draft_.origin : origin);
  place->second = rearrange(view, wanted);
  if (place->second != view.tensor && std::ranges::is_sorted(wanted)) {
    draft_.tensors[place->second].name = originalNameOf(value);
  }
  return place->second;
}

std::optional<ops::Ints> Layouts::orderOf(mlir::Value value) const {
  return views_.contains(value)
             ? std::optional(ops::inversePermutation(views_.at(value).permutation))
             : std::nullopt;
}

bool Layouts::defer(mlir::Operation* op) {
  if (auto transpose = mlir::dyn_cast<nn::TransposeOp>(op)) {
    View view = viewOf(transpose.getInput());
    view.permutation = ops::permute(view.permutation, transpose.spec().permutation);
    views_[transpose] = view;
    return true;
  }
  if (auto reshape = mlir::dyn_cast<nn::ReshapeOp>(op)) {
    const View view = reshaped(reshape.getInput(), nn::shapeOf(reshape));
    views_[reshape] = view;
    return true;
  }
  return mlir::isa<nn::ConstantOp, nn::DequantizeOp>(op) &&
         llvm::all_of(op->getOperands(), nn::constantOf);
}

Layouts::View Layouts::viewOf(mlir::Value value) {
  const ops::Shape shape = nn::shapeOf(value);
  return views_.contains(value) ? views_.at(value)
                                : View{get(value), shape, shape, spelt({}, value)};
}

Layouts::View Layouts::reshaped(mlir::Value input, const ops::Shape& result) {
  const View view = viewOf(input);
  if (const std::optional<ops::Ints> permutation = asTranspose(nn::shapeOf(input), result)) {
    return {view.tensor, view.tensorShape, view.shape,
            ops::permute(view.permutation, *permutation)};
  }
  const ops::Ints identity = ops::identityPermutation(result.size());
  if (nn::movesNoData(view.shape, view.permutation)) {
    return {view.tensor, view.tensorShape, result, identity};
  }
  if (const auto swapped = nn::reshapeFirst(view.shape, view.permutation, result)) {
    return {view.tensor, view.tensorShape, swapped->shape, swapped->permutation};
  }
  return {get(input), nn::shapeOf(input), result, identity};
}

TensorId Layouts::rearrange(const View& view, const ops::Ints& order) {
  const auto reshapedTo = [&](const ops::Shape& shape) {
    return shape == view.tensorShape
               ? view.tensor
               : draft_.add("Reshape", {view.tensor, sizes_.vector(shape)}, {{"allowzero", 1}});
  };
  const ops::Ints permutation = ops::permute(view.permutation, order);
  return nn::movesNoData(view.shape, permutation)
             ? reshapedTo(ops::permute(view.shape, permutation))
             : draft_.add("Transpose", {reshapedTo(view.shape)}, {{"perm", listOf(permutation)}});
}

TensorId Layouts::storeConstant(mlir::Value value, const ops::Ints& order) {
  if (auto op = value.getDefiningOp<nn::DequantizeOp>()) {
    const auto spec = std::get<ops::Dequantize>(op.beforeTranspose(ops::inversePermutation(order)));
    return draft_.add("DequantizeLinear",
                      {get(op.getInput(), order), get(op.getScale()), get(op.getZeroPoint())},
                      {{"axis", spec.axis}});
  }
  const ops::TensorView data = *nn::constantOf(value);
  ops::Tensor stored =
      std::ranges::is_sorted(order)
          ? ops::Tensor(data)
          : applyTo(data, ops::Transpose{order}, data.element, ops::permute(data.shape, order));
  if (!value.getDefiningOp()->hasAttr(nn::kWeightHalvesAttribute)) {
    return draft_.constant(std::move(stored));
  }
  constexpr ops::ElementType kHalf = ops::ElementType::f16;
  return writeCast(draft_,
                   draft_.constant(applyTo(stored, ops::Cast{kHalf}, kHalf, stored.shape())),
                   data.element);
}

std::string originalNameOf(mlir::Value value) {
  // An equalized tensor no longer holds the values that its name stood for.
  return nn::channelFactorsOf(value.getLoc()).empty() ? nn::tensorNameOf(value.getLoc()) : "";
}

}  // namespace quench::frontend::exporting
