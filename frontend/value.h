// A tensor during import: a handle to a value in the IR, with what is known of its contents.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "frontend/refusal.h"
#include "ops/op.h"
#include "ops/tensor.h"

namespace quench::frontend {

using ops::Dim;
using ops::ElementType;

// Lists from a model may have any length, so importers keep them in vectors and pass them through
// `perAxis` on their way into an op.
using Dims = std::vector<Dim>;
using Integers = std::vector<int64_t>;

template <class List, class Range>
List perAxis(const Range& range) {
  require(std::size(range) <= List::kCapacity, "rank ", std::size(range), " is above the limit of ",
          List::kCapacity);
  return List(std::begin(range), std::end(range));
}

class Builder;

/// It lasts as long as its builder. The default value stands for an operand that is left out.
class Value {
 public:
  Value() = default;
  explicit operator bool() const { return record_ != nullptr; }
  bool operator==(const Value&) const = default;

  Builder& builder() const;
  ElementType element() const;
  const Dims& shape() const;
  ops::TensorType type() const { return {element(), perAxis<ops::Shape>(shape())}; }
  int64_t rank() const { return std::ssize(shape()); }
  Dim size() const { return ops::elementCount(shape()); }
  /// Checks an axis that may count from the end, and counts it from the start.
  int64_t axis(int64_t axis) const;
  const Dim& dim(int64_t index) const { return shape()[axis(index)]; }
  /// A dimension that must not be symbolic.
  int64_t extent(int64_t index) const;

  std::optional<ops::TensorView> constant() const;
  /// The value of a constant with one element.
  std::optional<double> scalar() const;
  /// The elements, if they are whole numbers that follow from constants and shapes.
  std::optional<Dims> contents() const;
  /// Whether it is a constant or a dequantized constant.
  bool isWeight() const;

 private:
  friend class Builder;
  struct Record;
  explicit Value(Record* record) : record_(record) {}

  Record* record_ = nullptr;
};

using Values = std::vector<Value>;

int64_t normalizeAxis(int64_t axis, int64_t rank);

}  // namespace quench::frontend
