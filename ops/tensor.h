// Dense row-major tensors in host memory: views that kernels take, and a tensor that owns its data.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "ops/shape.h"

namespace quench::ops {

template <class Byte>
struct BasicTensorView {
  ElementType element = ElementType::f32;
  Extents shape;
  /// Aligned for the element type.
  Byte* data = nullptr;

  size_t rank() const { return shape.size(); }
  int64_t size() const { return elementCount(shape); }
  int64_t byteSize() const { return size() * byteWidth(element); }
  TensorType type() const { return {element, shapeOf(shape)}; }
  std::span<Byte> bytes() const { return {data, static_cast<size_t>(byteSize())}; }

  /// `T` must match `element`.
  template <class T>
  auto as() const {
    using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    return std::span<Element>(reinterpret_cast<Element*>(data), static_cast<size_t>(size()));
  }

  operator BasicTensorView<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {element, shape, data};
  }
};

using TensorView = BasicTensorView<const std::byte>;
using MutableTensorView = BasicTensorView<std::byte>;

class Tensor {
 public:
  Tensor() : Tensor(ElementType::f32, {0}) {}
  /// Filled with zeros.
  Tensor(ElementType element, const Extents& shape)
      : element_(element), shape_(shape), bytes_(elementCount(shape) * byteWidth(element)) {}
  explicit Tensor(const TensorView& view)
      : element_(view.element),
        shape_(view.shape),
        bytes_(view.data, view.data + view.byteSize()) {}

  /// `values` must hold as many elements as `shape`.
  template <class T>
  static Tensor of(const Extents& shape, const std::vector<T>& values) {
    return Tensor(
        TensorView{elementTypeOf<T>(), shape, reinterpret_cast<const std::byte*>(values.data())});
  }

  ElementType element() const { return element_; }
  const Extents& shape() const { return shape_; }
  TensorType type() const { return view().type(); }
  int64_t size() const { return elementCount(shape_); }
  /// The element count must stay the same.
  void reshape(const Extents& shape) { shape_ = shape; }

  TensorView view() const { return {element_, shape_, bytes_.data()}; }
  MutableTensorView mutableView() { return {element_, shape_, bytes_.data()}; }
  operator TensorView() const { return view(); }
  template <class T>
  std::span<const T> as() const {
    return view().as<T>();
  }
  template <class T>
  std::span<T> as() {
    return mutableView().as<T>();
  }

  /// The same type, shape and bytes.
  bool operator==(const Tensor&) const = default;

 private:
  ElementType element_;
  Extents shape_;
  std::vector<std::byte> bytes_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Element `index` of a tensor of any type. For constants and statistics, not for hot loops.
inline double elementAsDouble(const TensorView& tensor, int64_t index) {
  return withType(tensor.element, [&]<class T> {
    const T value = reinterpret_cast<const T*>(tensor.data)[index];
    if constexpr (std::is_same_v<T, Half>) {
      return static_cast<double>(static_cast<float>(value));
    } else if constexpr (std::is_same_v<T, Boolean>) {
      return value ? 1.0 : 0.0;
    } else {
      return static_cast<double>(value);
    }
  });
}

}  // namespace quench::ops
