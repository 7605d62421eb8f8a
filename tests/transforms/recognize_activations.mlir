// RUN: quench-opt %s --nn-recognize-activations --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s

!f = tensor<4xf32>
!scalar = tensor<1xf32>

// CHECK-LABEL: @silu_keeps_both_nodes_and_the_last_tensor
// CHECK-NEXT: nn.unary "silu" %arg0 {{.*}} loc(fused<"y">["gate", "product"])
// CHECK-NEXT: return
func.func @silu_keeps_both_nodes_and_the_last_tensor(%x: !f) -> !f {
  %0 = nn.unary "sigmoid" %x : (!f) -> !f loc(fused<"g">["gate"])
  %1 = nn.binary "mul" %0, %x : (!f, !f) -> !f loc(fused<"y">["product"])
  return %1 : !f
}

// CHECK-LABEL: @a_gate_from_another_tensor_is_not_silu
// CHECK-NEXT: nn.unary "sigmoid"
// CHECK-NEXT: nn.binary "mul"
func.func @a_gate_from_another_tensor_is_not_silu(%x: !f, %y: !f) -> !f {
  %0 = nn.unary "sigmoid" %y : (!f) -> !f
  %1 = nn.binary "mul" %x, %0 : (!f, !f) -> !f
  return %1 : !f
}

// CHECK-LABEL: @hard_swish_is_divided_before_or_after_the_product
// CHECK-NEXT: %[[SWISH:.*]] = nn.unary "hard_swish" %arg0
// CHECK-NEXT: return %[[SWISH]], %[[SWISH]]
func.func @hard_swish_is_divided_before_or_after_the_product(%x: !f) -> (!f, !f) {
  %three = nn.constant dense<3.0> : !scalar
  %six = nn.constant dense<6.0> : !scalar
  %sixth = nn.constant dense<0.1666667> : !scalar
  %0 = nn.binary "add" %x, %three : (!f, !scalar) -> !f
  %1 = nn.unary "clamp" %0 {beta = 6.0 : f32} : (!f) -> !f
  %2 = nn.binary "mul" %x, %1 : (!f, !f) -> !f
  %3 = nn.binary "div" %2, %six : (!f, !scalar) -> !f
  %4 = nn.binary "mul" %1, %sixth : (!f, !scalar) -> !f
  %5 = nn.binary "mul" %4, %x : (!f, !f) -> !f
  return %3, %5 : !f, !f
}

// CHECK-LABEL: @a_ramp_needs_its_own_height_as_the_divisor
// CHECK: nn.unary "hard_sigmoid" %arg0 {alpha = 2.500000e-01 : f32, beta = 7.500000e-01 : f32}
// CHECK-NEXT: nn.binary "div"
func.func @a_ramp_needs_its_own_height_as_the_divisor(%x: !f) -> (!f, !f) {
  %three = nn.constant dense<3.0> : !scalar
  %four = nn.constant dense<4.0> : !scalar
  %0 = nn.binary "add" %x, %three : (!f, !scalar) -> !f
  %1 = nn.unary "clamp" %0 {beta = 4.0 : f32} : (!f) -> !f
  %2 = nn.binary "div" %1, %four : (!f, !scalar) -> !f
  %3 = nn.binary "div" %1, %three : (!f, !scalar) -> !f
  return %2, %3 : !f, !f
}

// CHECK-LABEL: @a_gate_of_another_slope_is_not_hard_swish
// CHECK-NEXT: nn.unary "hard_sigmoid"
// CHECK-NEXT: nn.binary "mul"
func.func @a_gate_of_another_slope_is_not_hard_swish(%x: !f) -> !f {
  %0 = nn.unary "hard_sigmoid" %x {alpha = 0.2 : f32, beta = 0.5 : f32} : (!f) -> !f
  %1 = nn.binary "mul" %x, %0 : (!f, !f) -> !f
  return %1 : !f
}
