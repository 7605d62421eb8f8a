#include "kernels/kernel.h"

#include <cstring>

namespace quench::kernels {

ops::Ints Operand::strides() const {
  ops::Extents stored = shape;
  if (!stored.empty()) {
    stored.back() = pitch;
  }
  return ops::stridesOf(stored);
}

ops::Ints Operand::steps() const {
  ops::Ints steps = strides();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    steps[axis] *= shape[axis] == 1 ? 0 : elementBytes();
  }
  return steps;
}

void copyRows(const Operand& tensor, const std::byte* from, int64_t fromPitch, std::byte* to,
              int64_t toPitch) {
  const int64_t width = tensor.elementBytes();
  const int64_t rows = tensor.rows();
  for (int64_t row = 0; row < rows; ++row) {
    std::memcpy(to + row * toPitch * width, from + row * fromPitch * width,
                tensor.columns() * width);
  }
}

}  // namespace quench::kernels
