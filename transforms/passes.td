include "mlir/Pass/PassBase.td"

class FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

def Simplify : FunctionPass<"nn-simplify"> {
  let summary = "Canonicalize, fold constants, and remove common and dead code";
}

def FoldQuantizedConstants : FunctionPass<"nn-fold-quantized-constants"> {
  let summary = "Move a dequantize of weights next to its op, and fold that of any other parameter";
}

def RecognizeActivations : FunctionPass<"nn-recognize-activations"> {
  let summary = "Turn the spelt-out forms of SiLU, GELU, hard sigmoid and hard swish into single ops";
}

def RecognizeNorms : FunctionPass<"nn-recognize-norms"> {
  let summary = "Turn the spelt-out forms of layer and RMS normalization into single ops";
}

def RecognizeAttention : FunctionPass<"nn-recognize-attention"> {
  let summary = "Turn the spelt-out forms of scaled dot-product attention into single ops";
}

def SimplifyMovement : FunctionPass<"nn-simplify-movement"> {
  let summary = "Turn gathers and scatters at evenly spaced constants into slices and concats, and cancel those";
}

def SimplifyLayers : FunctionPass<"nn-simplify-layers"> {
  let summary = "Replace layers by cheaper ones that compute the same";
}

def CancelTransposes : FunctionPass<"nn-cancel-transposes"> {
  let summary = "Move transposes towards the outputs until they meet and cancel";
  let description = [{
    Convolutions and pools are channels-last, so the importer wraps each in two transposes. After
    this pass the ops between them are channels-last too, and transposes remain only where the model
    needs ONNX's order.
  }];
}

def FoldIntoWeights : FunctionPass<"nn-fold-into-weights"> {
  let summary = "Fold batch norm, other per-channel arithmetic, padding and flattening into weighted ops and norms";
}

def NameResults : FunctionPass<"nn-name-results"> {
  let summary = "Name the computed results that are no ONNX tensor, after their nodes";
  let description = [{ Each f32 one is called `NODE#KIND`, with a number if that is taken. }];
}

def RaiseIntegers : FunctionPass<"nn-raise-integers"> {
  let summary = "Replace integer ops by float ops between dequantize and quantize ops";
}

def Fuse : FunctionPass<"nn-fuse"> {
  let summary = "Group elementwise ops with one another, and with the product or norm that feeds them";
}

def MarkFixedOrder : FunctionPass<"nn-mark-fixed-order"> {
  let summary = "Mark the float ops that a quantize depends on as fixed-order";
}
