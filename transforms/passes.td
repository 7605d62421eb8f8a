include "mlir/Pass/PassBase.td"

class FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

def Simplify : FunctionPass<"nn-simplify"> {
  let summary = "Canonicalize, fold constants, and remove common and dead code";
  let options = [
    Option<"foldDequantize", "fold-dequantize", "bool", "false",
           "Also fold the dequantize of a constant, which otherwise marks quantized weights">,
  ];
}

def RecognizeActivations : FunctionPass<"nn-recognize-activations"> {
  let summary = "Turn the spelt-out forms of SiLU, hard sigmoid and hard swish into single ops";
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
  let summary = "Fold batch norm, other per-channel arithmetic, padding and flattening into weighted ops";
}

def Fuse : FunctionPass<"nn-fuse"> {
  let summary = "Group each weighted op with the activations and residual sums that follow it";
}

def MarkFixedOrder : FunctionPass<"nn-mark-fixed-order"> {
  let summary = "Mark the float ops that a quantize depends on as fixed-order";
}
