// The ops of the nn dialect. An attribute that is left out has its default from ops/op.h.
include "ir/dialect.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_Tensor : RankedTensorOf<[F32, F16, F64, I1, I8, UI8, I16, UI16, I32, UI32, I64, UI64]>;

def NN_ConstantOp : Op<NN_Dialect, "constant", [ConstantLike, Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor known at compile time. Large ones live in resource blobs";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
  let hasVerifier = 1;
}

/// `spec` names the op's struct in ops/op.h.
class NN_Op<string mnemonic, string spec, list<Trait> traits = [], list<Trait> effects = [Pure]>
    : Op<NN_Dialect, mnemonic, traits # effects # [NN_CoreOp]> {
  /// Members for an op to add.
  code members = "";
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = "using Spec = ::quench::ops::" # spec # [{;
    Spec spec() { return std::get<Spec>(::quench::nn::specOf(*this)); }
  }] # members;
}

// The parts that ops share.
defvar kindFormat = "$kind operands attr-dict `:` functional-type(operands, results)";
defvar firstIsData = [{
  ::mlir::OperandRange getDataOperands() { return (*this)->getOperands().take_front(); }
}];
class Form<string form> {
  code text = "IntegerForm getIntegerForm() { return IntegerForm::" # form # "; }\n";
}
defvar permutesAttributes = DeclareOpInterfaceMethods<NN_LayoutAgnostic, ["beforeTranspose"]>;
defvar formVaries = DeclareOpInterfaceMethods<NN_Quantizable>;
defvar rescale = (ins OptionalAttr<NN_RescaleAttr>:$rescale);
defvar axis = (ins OptionalAttr<I64Attr>:$axis);
defvar window = (ins DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                     DenseI64ArrayAttr:$pads_before, DenseI64ArrayAttr:$pads_after,
                     OptionalAttr<StrAttr>:$padding);

//===-- Elementwise ---------------------------------------------------------------------------===//

def NN_UnaryOp : NN_Op<"unary", "Unary", [NN_LayoutAgnostic, NN_Quantizable]> {
  let summary = "A function of each element";
  let arguments = (ins NN_Tensor:$input, StrAttr:$kind, OptionalAttr<F32Attr>:$alpha,
                       OptionalAttr<F32Attr>:$beta);
  let assemblyFormat = kindFormat;
  let members = Form<"table">.text;
  let hasCanonicalizeMethod = 1;
}

def NN_BinaryOp : NN_Op<"binary", "Binary", [NN_LayoutAgnostic, formVaries]> {
  let summary = "A function of each pair of elements, with broadcasting";
  let arguments = !con((ins NN_Tensor:$left, NN_Tensor:$right, StrAttr:$kind), rescale);
  let assemblyFormat = kindFormat;
  let hasCanonicalizeMethod = 1;
}

def NN_CompareOp : NN_Op<"compare", "Compare", [NN_LayoutAgnostic]> {
  let summary = "Compares each pair of elements, with broadcasting";
  let arguments = (ins NN_Tensor:$left, NN_Tensor:$right, StrAttr:$kind);
  let assemblyFormat = kindFormat;
}

def NN_SelectOp : NN_Op<"select", "Select", [NN_LayoutAgnostic]> {
  let summary = "Picks each element from one of two tensors, with broadcasting";
  let arguments = (ins NN_Tensor:$condition, NN_Tensor:$where_true, NN_Tensor:$where_false);
}

def NN_CastOp : NN_Op<"cast", "Cast", [NN_LayoutAgnostic]> {
  let summary = "Converts the element type";
  let arguments = (ins NN_Tensor:$input, OptionalAttr<StrAttr>:$to);
  let hasCanonicalizeMethod = 1;
}

def NN_BitcastOp : NN_Op<"bitcast", "Bitcast", [NN_LayoutAgnostic]> {
  let summary = "The same bytes as another element type";
  let arguments = (ins NN_Tensor:$input, OptionalAttr<StrAttr>:$to);
}

def NN_LookupOp : NN_Op<"lookup", "Lookup", [NN_LayoutAgnostic]> {
  let summary = "Replaces each i8 by its entry in a table";
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$table);
  let members = firstIsData;
}

class NN_ScalingOp<string mnemonic, string spec> : NN_Op<mnemonic, spec, [permutesAttributes]> {
  let arguments = !con((ins NN_Tensor:$input, NN_Tensor:$scale, NN_Tensor:$zero_point), axis);
  let members = firstIsData;
}

def NN_QuantizeOp : NN_ScalingOp<"quantize", "Quantize"> {
  let summary = "Rounds floats to integers with a scale and a zero point";
  let hasCanonicalizeMethod = 1;
}

def NN_DequantizeOp : NN_ScalingOp<"dequantize", "Dequantize"> {
  let summary = "The floats that quantized integers stand for";
}

//===-- Products ------------------------------------------------------------------------------===//

class NN_WeightedOp<string mnemonic, string spec, dag attributes>
    : NN_Op<mnemonic, spec, [NN_Quantizable]> {
  let arguments = !con(
      (ins NN_Tensor:$input, NN_Tensor:$weights, NN_Tensor:$bias, Optional<NN_Tensor>:$scale),
      attributes, rescale);
  let members = firstIsData # Form<"weighted">.text;
}

defvar convolution = !con(window, (ins OptionalAttr<I64Attr>:$groups));

def NN_ConvOp : NN_WeightedOp<"conv", "Conv", convolution> {
  let summary = "Channels-last convolution, grouped and depthwise included";
}

def NN_ConvTransposeOp : NN_WeightedOp<"conv_transpose", "ConvTranspose", convolution> {
  let summary = "Channels-last transposed convolution";
}

def NN_LinearOp : NN_WeightedOp<"linear", "Linear", (ins)> {
  let summary = "A product with weights along the last axis, plus a bias";
}

def NN_MatMulOp : NN_Op<"matmul", "MatMul", [NN_Quantizable]> {
  let summary = "A batched product of two matrices";
  let arguments = !con((ins NN_Tensor:$left, NN_Tensor:$right), rescale);
  let members = Form<"rescaled">.text;
  let hasCanonicalizeMethod = 1;
}

//===-- Reductions and resampling -------------------------------------------------------------===//

def NN_PoolOp : NN_Op<"pool", "Pool", [formVaries]> {
  let summary = "The maximum or average of each window, channels-last";
  let arguments = !con((ins NN_Tensor:$input, StrAttr:$kind, DenseI64ArrayAttr:$size,
                            OptionalAttr<BoolAttr>:$ceil_mode, OptionalAttr<BoolAttr>:$count_padding),
                       window, rescale);
  let assemblyFormat = kindFormat;
  let hasCanonicalizeMethod = 1;
}

def NN_ReduceOp : NN_Op<"reduce", "Reduce", [permutesAttributes, formVaries]> {
  let summary = "Reduces some axes to size one";
  let arguments = !con((ins NN_Tensor:$input, StrAttr:$kind, DenseI64ArrayAttr:$axes), rescale);
  let assemblyFormat = kindFormat;
  let hasCanonicalizeMethod = 1;
}

def NN_SoftmaxOp : NN_Op<"softmax", "Softmax", [permutesAttributes]> {
  let summary = "Normalized exponentials along one axis";
  let arguments = !con((ins NN_Tensor:$input), axis);
}

def NN_NormOp : NN_Op<"norm", "Norm"> {
  let summary = "Layer or RMS normalization along the last axis";
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$scale, NN_Tensor:$bias, StrAttr:$kind,
                       OptionalAttr<F32Attr>:$epsilon);
  let assemblyFormat = kindFormat;
  let members = firstIsData;
}

def NN_CumulateOp : NN_Op<"cumulate", "Cumulate", [permutesAttributes]> {
  let summary = "A running reduction along one axis";
  let arguments = !con((ins NN_Tensor:$input, StrAttr:$kind), axis);
  let assemblyFormat = kindFormat;
}

def NN_TopKOp : NN_Op<"top_k", "TopK"> {
  let summary = "The largest or smallest elements along the last axis, and their positions";
  let arguments = (ins NN_Tensor:$input, NN_ShapeAttr:$shape, OptionalAttr<BoolAttr>:$largest);
  let results = (outs NN_Tensor:$values, NN_Tensor:$indices);
}

def NN_ResizeOp : NN_Op<"resize", "Resize", [permutesAttributes, formVaries]> {
  let summary = "Resamples to another shape";
  let arguments = !con(
      (ins NN_Tensor:$input, OptionalAttr<StrAttr>:$interpolation, NN_ShapeAttr:$shape,
           DenseF32ArrayAttr:$scales, OptionalAttr<StrAttr>:$coordinates,
           OptionalAttr<StrAttr>:$rounding, OptionalAttr<F32Attr>:$cubic_coefficient,
           OptionalAttr<BoolAttr>:$exclude_outside, OptionalAttr<BoolAttr>:$antialias),
      rescale);
  let hasCanonicalizeMethod = 1;
}

//===-- Sequences -----------------------------------------------------------------------------===//

def NN_AttentionOp : NN_Op<"attention", "Attention"> {
  let summary = "Scaled dot-product attention, with an additive mask and shared heads";
  let arguments = (ins NN_Tensor:$query, NN_Tensor:$key, NN_Tensor:$value, Optional<NN_Tensor>:$mask,
                       OptionalAttr<F32Attr>:$scale);
}

def NN_RecurrentOp : NN_Op<"recurrent", "Recurrent"> {
  let summary = "The loop of an RNN, GRU or LSTM";
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$weights, NN_Tensor:$bias, NN_Tensor:$hidden,
                       Variadic<NN_Tensor>:$lstm_operands, StrAttr:$kind,
                       OptionalAttr<StrAttr>:$gate, OptionalAttr<StrAttr>:$candidate,
                       OptionalAttr<StrAttr>:$output, OptionalAttr<DenseF32ArrayAttr>:$alphas,
                       OptionalAttr<DenseF32ArrayAttr>:$betas, OptionalAttr<F32Attr>:$clip,
                       OptionalAttr<BoolAttr>:$linear_before_reset, OptionalAttr<BoolAttr>:$coupled);
  let results = (outs Variadic<NN_Tensor>:$states);
  let assemblyFormat = kindFormat;
  let members = firstIsData;
}

//===-- Data movement -------------------------------------------------------------------------===//

class NN_MovementOp<string mnemonic, string spec, list<Trait> traits = []>
    : NN_Op<mnemonic, spec, traits # [NN_Quantizable]> {
  let members = firstIsData # Form<"unchanged">.text;
  let hasCanonicalizeMethod = 1;
}

def NN_ReshapeOp : NN_MovementOp<"reshape", "Reshape"> {
  let summary = "The same elements in the same order, with another shape";
  let arguments = (ins NN_Tensor:$input, NN_ShapeAttr:$shape);
}

def NN_TransposeOp : NN_MovementOp<"transpose", "Transpose"> {
  let summary = "Reorders the axes";
  let arguments = (ins NN_Tensor:$input, DenseI64ArrayAttr:$permutation);
}

def NN_SliceOp : NN_MovementOp<"slice", "Slice", [permutesAttributes]> {
  let summary = "Evenly spaced elements along each axis";
  let arguments = (ins NN_Tensor:$input, NN_ShapeAttr:$starts, DenseI64ArrayAttr:$steps,
                       NN_ShapeAttr:$shape);
}

def NN_ConcatOp : NN_MovementOp<"concat", "Concat", [permutesAttributes]> {
  let summary = "Joins tensors along one axis";
  let arguments = !con((ins Variadic<NN_Tensor>:$inputs), axis);
  let members = Form<"unchanged">.text;
}

def NN_PadOp : NN_MovementOp<"pad", "Pad", [permutesAttributes]> {
  let summary = "Extends each axis at both ends";
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$fill, NN_ShapeAttr:$before, NN_ShapeAttr:$after,
                       OptionalAttr<StrAttr>:$mode);
}

def NN_BroadcastOp : NN_MovementOp<"broadcast", "Broadcast", [permutesAttributes]> {
  let summary = "Repeats the axes of size one";
  let arguments = (ins NN_Tensor:$input, NN_ShapeAttr:$shape);
}

def NN_GatherOp : NN_MovementOp<"gather", "Gather"> {
  let summary = "Picks entries along one axis by index";
  let arguments = !con((ins NN_Tensor:$input, NN_Tensor:$indices), axis);
  let hasCanonicalizeMethod = 0;
}

def NN_ScatterOp : NN_Op<"scatter", "Scatter"> {
  let summary = "Updates entries along the first axis by index";
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$indices, NN_Tensor:$updates, StrAttr:$kind);
  let assemblyFormat = kindFormat;
}

def NN_IotaOp : NN_Op<"iota", "Iota"> {
  let summary = "Consecutive integers between two sizes";
  let arguments = (ins NN_ShapeAttr:$range);
}

//===-- Run-time sizes and choices ------------------------------------------------------------===//

// Types and attributes use its symbol without using its result, so it is not pure.
def NN_MeasureOp : NN_Op<"measure", "Measure", [], []> {
  let summary = "Gives a symbol its value";
  let arguments = (ins NN_Tensor:$size, NN_ShapeAttr:$symbol);
}

def NN_FindOp : NN_Op<"find", "Find"> {
  let summary = "The positions of the true elements, and their count";
  let arguments = (ins NN_Tensor:$mask);
  let results = (outs NN_Tensor:$positions, NN_Tensor:$count);
}

def NN_SuppressOp : NN_Op<"suppress", "Suppress"> {
  let summary = "The boxes that no better box of their class overlaps, and their count";
  let arguments = (ins NN_Tensor:$boxes, NN_Tensor:$scores, NN_Tensor:$limit,
                       NN_Tensor:$overlap_threshold, NN_Tensor:$score_threshold,
                       OptionalAttr<I64Attr>:$capacity);
  let results = (outs NN_Tensor:$rows, NN_Tensor:$count, NN_Tensor:$work);
}

def NN_ChooseOp : NN_Op<"choose", "Choose"> {
  let summary = "One of two tensors, of which only the chosen one is computed";
  let arguments = (ins NN_Tensor:$condition, NN_Tensor:$if_true, NN_Tensor:$if_false,
                       NN_ShapeAttr:$shape);
}

def NN_ExpectOp : NN_Op<"expect", "Expect"> {
  let summary = "Fails the run unless a condition holds";
  let arguments = (ins NN_Tensor:$condition, StrAttr:$kind);
  let assemblyFormat = kindFormat;
}
