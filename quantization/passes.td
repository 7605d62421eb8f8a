include "mlir/Pass/PassBase.td"

class FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

def LeftWeightsToLinear : FunctionPass<"nn-left-weights-to-linear"> {
  let summary = "Turn a constant matrix times a tensor into a linear layer between transposes";
  let description = [{ Only a linear layer has a scale for each channel, and every precision. }];
}

def ChannelOpsToConv : FunctionPass<"nn-channel-ops-to-conv"> {
  let summary = "Turn per-channel arithmetic between integer ops into depthwise convolutions";
  let description = [{
    A batch norm with no convolution before it would have its constants rounded to 8 bits with one
    scale. As a 1x1 depthwise convolution it has a scale for each channel and a 32-bit bias.
  }];
}

def InsertQuantization : FunctionPass<"nn-insert-quantization"> {
  let summary = "Put quantize and dequantize ops on the operands of the ops that will be integer";
  let description = [{
    Each activation's range is the `nn.range` attribute of its op or argument, or `nn.wide_range`
    for a reader whose `nn.precision` is int16. nn-calibrate sets them. The result is still a float
    model, in the form that an already quantized one imports to.
  }];
}

def RoundBiases : FunctionPass<"nn-round-biases"> {
  let summary = "Put the bias of each quantized product behind a dequantize, as i32";
  let description = [{
    This is how QDQ models in ONNX hold a bias. It rounds as nn-lower-to-integers does.
  }];
}

def LowerToIntegers : FunctionPass<"nn-lower-to-integers"> {
  let summary = "Replace float ops between dequantize and quantize ops by integer ops";
  let description = [{ What does not match stays in float, and stays correct. }];
}

def ExposeIntegers : FunctionPass<"nn-expose-integers"> {
  let summary = "Make the arguments and results that are marked `nn.integer` their quantized integers";
  let description = [{
    After lowering, it takes the quantize off each such argument and the dequantize off each such
    result. A port that has no scale stays as it is, and keeps its attribute.
  }];
}

def ExpandWeights : FunctionPass<"nn-expand-weights"> {
  let summary = "Fold each dequantize of a constant, and note on weights how they were quantized";
  let description = [{
    From those attributes (ir/weight_storage.h), codegen stores the f32 weights as their integers.
    A table that a gather picks rows of stays integers too.
  }];
}

def StoreHalves : FunctionPass<"nn-store-halves"> {
  let summary = "Round the weights and inputs of the layers whose `nn.precision` is f16";
  let description = [{
    A tensor that f16 could overflow on, or would lose precision of, stays f32. So does an input
    without an `nn.wide_range`. The arithmetic is f32 in any case.
  }];
}

def CompressTables : FunctionPass<"nn-compress-tables"> {
  let summary = "Keep the large tables that gathers read as f16, or as i8 with a scale for each row";
  let description = [{
    The gathers' `nn.precision` decides: f16 and int16 give f16, f32 or none leaves the table as it
    is, and the others give i8. Only the rows that are picked become floats.
  }];
}
