// The nn dialect: its ops, attributes and interfaces, and their plain counterparts in ops/.
#pragma once

#include <memory>

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "ops/op.h"
#include "ops/tensor.h"

namespace quench::nn {

/// How an op computes once its data is quantized.
enum class IntegerForm {
  /// It stays in float.
  none,
  /// It multiplies by i8 weights and rescales each output channel.
  weighted,
  /// It accumulates and rescales, so each operand and the result has a scale of its own.
  rescaled,
  /// It only selects or moves elements, so its data and its result share one scale.
  unchanged,
  /// It becomes a lookup.
  table,
};

/// On a function's arguments and results: the name by which callers know them.
inline constexpr llvm::StringLiteral kNameAttribute = "nn.name";
/// On an op: `ops::Node::fixedOrder`.
inline constexpr llvm::StringLiteral kFixedOrderAttribute = "nn.fixed_order";
/// On an op: it is in one fused group with the op before it.
inline constexpr llvm::StringLiteral kFusedAttribute = "nn.fused";
/// On an op with a quantized result: the result's `ops::Quantization`.
inline constexpr llvm::StringLiteral kScaleAttribute = "nn.scale";
inline constexpr llvm::StringLiteral kZeroPointAttribute = "nn.zero_point";

/// A context with the dialects loaded. It is single-threaded.
std::unique_ptr<mlir::MLIRContext> makeContext();

/// The struct for a verified CoreOp.
ops::Op specOf(mlir::Operation* op);
/// The attributes that stand for a struct.
mlir::NamedAttrList attributesOf(mlir::MLIRContext* context, ops::Op spec);
mlir::LogicalResult verifyCoreOp(mlir::Operation* op);

mlir::Type toMlir(mlir::MLIRContext* context, ops::ElementType element);
mlir::RankedTensorType toMlir(mlir::MLIRContext* context, const ops::TensorType& type);
Result<ops::ElementType> elementFromMlir(mlir::Type type);
Result<ops::TensorType> fromMlir(mlir::Type type);
/// The type of a value in verified IR.
ops::TensorType typeOf(mlir::Value value);
inline ops::Shape shapeOf(mlir::Value value) { return typeOf(value).shape; }

}  // namespace quench::nn

namespace quench::ops {
// NOLINTNEXTLINE(readability-identifier-naming): LLVM's hashing looks for this name.
llvm::hash_code hash_value(const Shape& shape);
}  // namespace quench::ops

// Generated code, each part of which needs the ones before it.
// clang-format off
#include "ir/dialect.h.inc"
#include "ir/interfaces.h.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/attributes.h.inc"
#define GET_OP_CLASSES
#include "ir/ops.h.inc"
// clang-format on
