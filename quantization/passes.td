include "mlir/Pass/PassBase.td"

class FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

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
    Each activation's range is the `nn.range` attribute of its op or argument, which nn-calibrate
    sets. The result is still a float model, in the form that an already quantized one imports to.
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
