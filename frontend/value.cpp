#include "frontend/value.h"

#include "frontend/builder.h"
#include "ir/constants.h"

namespace quench::frontend {

int64_t normalizeAxis(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank, "axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Builder& Value::builder() const { return *record_->builder; }
ElementType Value::element() const { return record_->element; }
const Dims& Value::shape() const { return record_->shape; }
int64_t Value::axis(int64_t axis) const { return normalizeAxis(axis, rank()); }

int64_t Value::extent(int64_t index) const {
  require(dim(index).isConstant(), "axis ", axis(index), " of ", shape(),
          " must have a fixed size; give it one with --shape or --dim");
  return dim(index).value();
}

std::optional<ops::TensorView> Value::constant() const { return nn::constantOf(record_->ir); }
std::optional<double> Value::scalar() const { return nn::scalarOf(record_->ir); }

std::optional<Dims> Value::contents() const {
  const std::optional<ops::TensorView> view = constant();
  if (!view) {
    return record_->contents;
  }
  if (element() == ElementType::i64) {
    return Dims(view->as<int64_t>().begin(), view->as<int64_t>().end());
  }
  Dims elements;
  for (int64_t index = 0; index < view->size(); ++index) {
    const double number = ops::elementAsDouble(*view, index);
    if (number != std::trunc(number) || std::abs(number) >= 0x1p53) {
      return std::nullopt;
    }
    elements.emplace_back(static_cast<int64_t>(number));
  }
  return elements;
}

bool Value::isWeight() const { return constant() || !record_->quantized.empty(); }

}  // namespace quench::frontend
