#include "simulator/float_products.h"

#include <Eigen/Core>

#include "kernels/reference/ops.h"

namespace quench::simulator {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Windows gathered for one product: enough to keep Eigen efficient, and few enough for the cache.
constexpr int64_t kPixelsPerProduct = 256;

/// `result = input · weightsᵀ + bias`, for `rows` rows.
void applyWeights(const float* input, int64_t rows, std::span<const ops::TensorView> operands,
                  float* result) {
  const int64_t outputs = operands[1].shape[0];
  const int64_t depth = operands[1].size() / outputs;
  const Eigen::Map<const Matrix> weights(operands[1].as<float>().data(), outputs, depth);
  Eigen::Map<Matrix> product(result, rows, outputs);
  product.rowwise() = Eigen::Map<const Eigen::RowVectorXf>(operands[2].as<float>().data(), outputs);
  product.noalias() += Eigen::Map<const Matrix>(input, rows, depth) * weights.transpose();
}

void convolve(const ops::Conv& op, std::span<const ops::TensorView> operands,
              const ops::MutableTensorView& result) {
  namespace reference = kernels::reference;
  const ops::Extents& weights = operands[1].shape;
  const ops::WindowGeometry axes =
      ops::resolveWindow(op.window, ops::spatialAxes(weights), operands[0].shape, result.shape);
  const int64_t channels = weights.back();
  const int64_t pixels = result.size() / weights[0];
  const float* input = operands[0].as<float>().data();
  Matrix windows(std::min(pixels, kPixelsPerProduct), operands[1].size() / weights[0]);

  reference::forEachPixel(result.shape[0], axes, [&](int64_t index, const reference::Pixel& pixel) {
    const int64_t row = index % kPixelsPerProduct;
    windows.row(row).setZero();
    reference::forEachTap(axes, pixel, reference::kSliding, [&](int64_t tap, int64_t source) {
      std::copy_n(input + source * channels, channels, &windows(row, tap * channels));
    });
    if (row + 1 == kPixelsPerProduct || index + 1 == pixels) {
      applyWeights(windows.data(), row + 1, operands,
                   &result.as<float>()[(index - row) * weights[0]]);
    }
  });
}

}  // namespace

bool computeFloatProduct(const ops::Op& op, std::span<const ops::TensorView> operands,
                         const ops::MutableTensorView& result) {
  if (!ops::hasWeights(op) || ops::rescaleOf(op)) {
    return false;
  }
  if (operands[0].element == ops::ElementType::f16) {
    ops::Tensor widened(ops::ElementType::f32, operands[0].shape);
    kernels::reference::compute(ops::Cast{}, operands.first(1), widened.mutableView());
    return computeFloatProduct(op, std::array{widened.view(), operands[1], operands[2]}, result);
  }
  if (const auto* conv = std::get_if<ops::Conv>(&op); conv && conv->groups == 1) {
    convolve(*conv, operands, result);
    return true;
  }
  if (std::holds_alternative<ops::Linear>(op)) {
    applyWeights(operands[0].as<float>().data(), result.size() / result.shape.back(), operands,
                 result.as<float>().data());
    return true;
  }
  return false;
}

}  // namespace quench::simulator
