// What the files of type rules share. Each `infer` overload is the rule of one op.
#pragma once

#include <initializer_list>

#include "ops/type_rules.h"

namespace quench::ops::rules {

using Operands = std::span<const TensorType>;

Status checkCount(Operands operands, size_t count);
Status checkAxis(int64_t axis, size_t rank);
Status checkElement(const TensorType& type, std::initializer_list<ElementType> allowed,
                    std::string_view role = "the input");
Status checkType(const TensorType& type, const TensorType& expected, std::string_view role);
/// Any type that has arithmetic, which leaves out f16 and boolean.
Status checkNumeric(const TensorType& type);
Status checkLength(std::string_view attribute, size_t length, size_t expected);
/// Checks a rescale against the op's activation operands, and gives the result's element type.
Result<ElementType> checkRescale(const Rescale& rescale, Operands activations, size_t scaleCount);
/// The same for an op with weights, whose input and result may be i16 too.
Result<ElementType> checkWeightedRescale(const Rescale& rescale, const TensorType& input);
/// Checks a window, and gives the shape that it produces with the channels unchanged.
Result<Shape> slideWindow(const Window& window, std::span<const int64_t> size, const Shape& input,
                          bool ceilMode);
Status checkWindow(const Window& window, std::span<const int64_t> size, int64_t lowestPad);

Result<TensorType> infer(const Unary& op, Operands operands);
Result<TensorType> infer(const Binary& op, Operands operands);
Result<TensorType> infer(const Compare& op, Operands operands);
Result<TensorType> infer(const Select& op, Operands operands);
Result<TensorType> infer(const Cast& op, Operands operands);
Result<TensorType> infer(const Bitcast& op, Operands operands);
Result<TensorType> infer(const Lookup& op, Operands operands);
Result<TensorType> infer(const Quantize& op, Operands operands);
Result<TensorType> infer(const Dequantize& op, Operands operands);

Result<TensorType> infer(const Conv& op, Operands operands);
Result<TensorType> infer(const ConvTranspose& op, Operands operands);
Result<TensorType> infer(const Linear& op, Operands operands);
Result<TensorType> infer(const MatMul& op, Operands operands);

Result<TensorType> infer(const Pool& op, Operands operands);
Result<TensorType> infer(const Reduce& op, Operands operands);
Result<TensorType> infer(const Softmax& op, Operands operands);
Result<TensorType> infer(const Norm& op, Operands operands);
Result<TensorType> infer(const Cumulate& op, Operands operands);
Result<ResultTypes> infer(const TopK& op, Operands operands);
Result<TensorType> infer(const Resize& op, Operands operands);

Result<TensorType> infer(const Attention& op, Operands operands);
Result<ResultTypes> infer(const Recurrent& op, Operands operands);

Result<TensorType> infer(const Reshape& op, Operands operands);
Result<TensorType> infer(const Transpose& op, Operands operands);
Result<TensorType> infer(const Slice& op, Operands operands);
Result<TensorType> infer(const Concat& op, Operands operands);
Result<TensorType> infer(const Pad& op, Operands operands);
Result<TensorType> infer(const Broadcast& op, Operands operands);
Result<TensorType> infer(const Gather& op, Operands operands);
Result<TensorType> infer(const Scatter& op, Operands operands);
Result<TensorType> infer(const Iota& op, Operands operands);

Result<TensorType> infer(const Measure& op, Operands operands);
Result<ResultTypes> infer(const Find& op, Operands operands);
Result<ResultTypes> infer(const Suppress& op, Operands operands);
Result<TensorType> infer(const Choose& op, Operands operands);
Result<TensorType> infer(const Expect& op, Operands operands);

}  // namespace quench::ops::rules
