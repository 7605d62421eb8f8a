// The ops' generated code, and their side of the dialect's interfaces.
#include "ir/dialect.h"

#define GET_OP_CLASSES
#include "ir/ops.cpp.inc"

namespace quench::nn {
namespace {

/// Reorders attributes that have an entry for each axis of the transposed operand.
template <class... Lists>
void untranspose(const ops::Ints& permutation, Lists&... lists) {
  ((lists = ops::permute(lists, ops::inversePermutation(permutation))), ...);
}

template <class Spec>
ops::Op withAxisUntransposed(Spec spec, const ops::Ints& permutation) {
  spec.axis = permutation[spec.axis];
  return spec;
}

/// The axis means nothing with a scalar scale.
template <class Op>
ops::Op scalingBeforeTranspose(Op op, const ops::Ints& permutation) {
  return shapeOf(op.getScale()).empty() ? op.spec() : withAxisUntransposed(op.spec(), permutation);
}

}  // namespace

//===-- LayoutAgnostic ------------------------------------------------------------------------===//

ops::Op QuantizeOp::beforeTranspose(const ops::Ints& permutation) {
  return scalingBeforeTranspose(*this, permutation);
}

ops::Op DequantizeOp::beforeTranspose(const ops::Ints& permutation) {
  return scalingBeforeTranspose(*this, permutation);
}

ops::Op SoftmaxOp::beforeTranspose(const ops::Ints& permutation) {
  return withAxisUntransposed(spec(), permutation);
}

ops::Op CumulateOp::beforeTranspose(const ops::Ints& permutation) {
  return withAxisUntransposed(spec(), permutation);
}

ops::Op ConcatOp::beforeTranspose(const ops::Ints& permutation) {
  return withAxisUntransposed(spec(), permutation);
}

ops::Op ReduceOp::beforeTranspose(const ops::Ints& permutation) {
  Spec reduce = spec();
  reduce.axes = ops::permute(permutation, reduce.axes);
  std::ranges::sort(reduce.axes);
  return reduce;
}

ops::Op ResizeOp::beforeTranspose(const ops::Ints& permutation) {
  Spec resize = spec();
  untranspose(permutation, resize.shape, resize.scales);
  return resize;
}

ops::Op SliceOp::beforeTranspose(const ops::Ints& permutation) {
  Spec slice = spec();
  untranspose(permutation, slice.starts, slice.steps, slice.shape);
  return slice;
}

ops::Op PadOp::beforeTranspose(const ops::Ints& permutation) {
  Spec pad = spec();
  untranspose(permutation, pad.before, pad.after);
  return pad;
}

ops::Op BroadcastOp::beforeTranspose(const ops::Ints& permutation) {
  Spec broadcast = spec();
  untranspose(permutation, broadcast.shape);
  return broadcast;
}

//===-- Quantizable ---------------------------------------------------------------------------===//

IntegerForm BinaryOp::getIntegerForm() {
  using enum ops::BinaryKind;
  const ops::BinaryKind kind = spec().kind;
  return kind == add || kind == sub || kind == mul ? IntegerForm::rescaled : IntegerForm::none;
}

IntegerForm PoolOp::getIntegerForm() {
  return spec().kind == ops::PoolKind::max ? IntegerForm::unchanged : IntegerForm::rescaled;
}

IntegerForm ReduceOp::getIntegerForm() {
  using enum ops::ReduceKind;
  const ops::ReduceKind kind = spec().kind;
  if (kind == min || kind == max) {
    return IntegerForm::unchanged;
  }
  return kind == sum || kind == mean ? IntegerForm::rescaled : IntegerForm::none;
}

IntegerForm ResizeOp::getIntegerForm() {
  return spec().interpolation == ops::Interpolation::nearest ? IntegerForm::unchanged
                                                             : IntegerForm::rescaled;
}

}  // namespace quench::nn
