#include <cmath>

#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "quantization/halves.h"
#include "quantization/passes.h"
#include "quantization/requests.h"

namespace quench::quantization {

#define GEN_PASS_DEF_COMPRESSTABLES
#include "quantization/passes.h.inc"

namespace {

using ops::ElementType;

/// A table of less than 256 KB is not worth an error and more ops.
constexpr int64_t kMinTableElements = int64_t{1} << 16;
/// With shorter rows, i8 codes and an f32 scale would save little over f16.
constexpr int64_t kMinScaledRow = 16;

struct ScaledRows {
  ops::Tensor codes;
  /// Of the table's rank, so that they broadcast along the rows.
  ops::Tensor scales;
};

/// There is no such form of a table with an element that is not finite.
std::optional<ScaledRows> scaleRows(const ops::TensorView& table) {
  ops::Extents column(table.rank(), 1);
  column[0] = table.shape[0];
  ScaledRows result{{ElementType::i8, table.shape}, {ElementType::f32, column}};
  const int64_t length = table.size() / table.shape[0];
  int8_t* next = result.codes.as<int8_t>().data();
  for (auto [index, scale] : llvm::enumerate(result.scales.as<float>())) {
    const std::span<const float> row = table.as<float>().subspan(index * length, length);
    float largest = 0;
    for (const float value : row) {
      if (!std::isfinite(value)) {
        return std::nullopt;
      }
      largest = std::max(largest, std::fabs(value));
    }
    scale = std::max(largest / INT8_MAX, std::numeric_limits<float>::min());
    for (const float value : row) {
      *next++ = static_cast<int8_t>(std::nearbyint(value / scale));
    }
  }
  return result;
}

/// Whether the use picks rows of a table, and is not asked to do that in f32.
bool picksRows(mlir::OpOperand& use) {
  auto gather = mlir::dyn_cast<nn::GatherOp>(use.getOwner());
  return gather && use.getOperandNumber() == 0 && gather.spec().axis == 0 &&
         precisionOf(gather).value_or(Precision::f32) != Precision::f32;
}

/// Makes a gather read `codes`, and multiply them by their rows' scales if there are any.
void readCodes(nn::GatherOp gather, mlir::Value codes, mlir::Value scales) {
  mlir::IRRewriter rewriter(gather);
  const mlir::Location location = nn::withoutTensorName(gather.getLoc());
  const auto pick = [&](mlir::Value table) {
    return nn::emit(rewriter, location, ops::Gather{}, {table, gather->getOperand(1)});
  };
  mlir::Value rows = nn::emit(rewriter, location, ops::Cast{ElementType::f32}, pick(codes));
  if (scales) {
    rows = nn::emit(rewriter, location, ops::Binary{ops::BinaryKind::mul}, {rows, pick(scales)});
  }
  rows.getDefiningOp()->setLoc(gather.getLoc());
  rows.getDefiningOp()->setDiscardableAttrs(gather->getDiscardableAttrDictionary());
  rewriter.replaceOp(gather, rows);
}

void compress(nn::ConstantOp table) {
  const ops::TensorType type = nn::typeOf(table);
  // With any other use the f32 table would stay as well.
  if (type.element != ElementType::f32 || table->use_empty() ||
      ops::elementCount(type.shape).value() < kMinTableElements ||
      !llvm::all_of(table->getUses(), picksRows)) {
    return;
  }
  const ops::TensorView values = *nn::constantOf(table);
  const auto wantsSixteenBits = [](mlir::Operation* gather) {
    return precisionOf(gather) == Precision::f16 || precisionOf(gather) == Precision::int16;
  };
  mlir::OpBuilder builder(table);
  mlir::Value codes;
  mlir::Value scales;
  if (llvm::any_of(table->getUsers(), wantsSixteenBits) ||
      values.size() / values.shape[0] < kMinScaledRow) {
    if (std::optional<ops::Tensor> halves = roundToHalves(values)) {
      codes = nn::constant(builder, table.getLoc(), *std::move(halves));
    }
  } else if (std::optional<ScaledRows> rows = scaleRows(values)) {
    codes = nn::constant(builder, table.getLoc(), std::move(rows->codes));
    scales = nn::constant(builder, table.getLoc(), std::move(rows->scales));
  }
  if (!codes) {
    return;
  }
  for (mlir::Operation* gather : llvm::to_vector(table->getUsers())) {
    readCodes(mlir::cast<nn::GatherOp>(gather), codes, scales);
  }
  table.erase();
}

struct CompressTablesPass : impl::CompressTablesBase<CompressTablesPass> {
  void runOnOperation() override {
    for (const nn::ConstantOp table : llvm::to_vector(getOperation().getOps<nn::ConstantOp>())) {
      compress(table);
    }
    nn::releaseDeadBlobs(getOperation()->getParentOp());
  }
};

}  // namespace
}  // namespace quench::quantization
