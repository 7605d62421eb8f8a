// RUN: quench-opt %s --canonicalize | FileCheck %s

!f = tensor<4xf32>
!scalar = tensor<1xf32>

// CHECK-LABEL: @neutral_scalars_vanish
// CHECK-NEXT: return %arg0
func.func @neutral_scalars_vanish(%x: !f) -> !f {
  %zero = nn.constant dense<0.0> : !scalar
  %one = nn.constant dense<1.0> : !scalar
  %0 = nn.binary "add" %zero, %x : (!scalar, !f) -> !f
  %1 = nn.binary "sub" %0, %zero : (!f, !scalar) -> !f
  %2 = nn.binary "mul" %one, %1 : (!scalar, !f) -> !f
  %3 = nn.binary "div" %2, %one : (!f, !scalar) -> !f
  %4 = nn.binary "pow" %3, %one : (!f, !scalar) -> !f
  return %4 : !f
}

// CHECK-LABEL: @a_constant_stays_left_of_an_op_that_does_not_commute
// CHECK: %[[ONE:.*]] = nn.constant
// CHECK: nn.binary "div" %[[ONE]], %arg0
func.func @a_constant_stays_left_of_an_op_that_does_not_commute(%x: !f) -> !f {
  %one = nn.constant dense<1.0> : !scalar
  %0 = nn.binary "div" %one, %x : (!scalar, !f) -> !f
  return %0 : !f
}

// CHECK-LABEL: @zeros_that_broadcast_the_other_operand_stay
// CHECK: nn.binary "add"
func.func @zeros_that_broadcast_the_other_operand_stay(%x: !scalar) -> !f {
  %zeros = nn.constant dense<0.0> : !f
  %0 = nn.binary "add" %x, %zeros : (!scalar, !f) -> !f
  return %0 : !f
}

// CHECK-LABEL: @max_and_min_become_one_clamp
// CHECK-NEXT: nn.unary "clamp" %arg0 {alpha = -1.000000e+00 : f32, beta = 6.000000e+00 : f32}
// CHECK-NEXT: return
func.func @max_and_min_become_one_clamp(%x: !f) -> !f {
  %low = nn.constant dense<-1.0> : !scalar
  %high = nn.constant dense<6.0> : !scalar
  %0 = nn.binary "max" %x, %low : (!f, !scalar) -> !f
  %1 = nn.binary "min" %0, %high : (!f, !scalar) -> !f
  return %1 : !f
}

// CHECK-LABEL: @of_two_clamps_that_are_apart_the_later_wins
// CHECK-NEXT: nn.unary "clamp" %arg0 {alpha = 3.000000e+00 : f32, beta = 3.000000e+00 : f32}
func.func @of_two_clamps_that_are_apart_the_later_wins(%x: !f) -> !f {
  %0 = nn.unary "clamp" %x {alpha = 1.0 : f32, beta = 2.0 : f32} : (!f) -> !f
  %1 = nn.unary "clamp" %0 {alpha = 3.0 : f32, beta = 4.0 : f32} : (!f) -> !f
  return %1 : !f
}

// CHECK-LABEL: @a_nan_is_no_limit
// CHECK: nn.binary "max"
func.func @a_nan_is_no_limit(%x: !f) -> !f {
  %nan = nn.constant dense<0x7FC00000> : !scalar
  %0 = nn.binary "max" %x, %nan : (!f, !scalar) -> !f
  return %0 : !f
}

// CHECK-LABEL: @simple_powers_and_slopes
// CHECK: %[[SQUARE:.*]] = nn.binary "mul" %arg0, %arg0
// CHECK-NEXT: nn.binary "mul" %[[SQUARE]], %arg0
// CHECK-NEXT: nn.unary "sqrt"
// CHECK-NEXT: nn.unary "leaky_relu" {{.*}} {alpha = 5.000000e-01 : f32}
// CHECK-NEXT: nn.binary "pow"
func.func @simple_powers_and_slopes(%x: !f) -> !f {
  %three = nn.constant dense<3.0> : !scalar
  %half = nn.constant dense<0.5> : !scalar
  %other = nn.constant dense<2.5> : !scalar
  %0 = nn.binary "pow" %x, %three : (!f, !scalar) -> !f
  %1 = nn.binary "pow" %0, %half : (!f, !scalar) -> !f
  %2 = nn.binary "prelu" %1, %half : (!f, !scalar) -> !f
  %3 = nn.binary "pow" %2, %other : (!f, !scalar) -> !f
  return %3 : !f
}

// CHECK-LABEL: @a_function_goes_before_a_reshape
// CHECK-NEXT: nn.unary "tanh" %arg0
// CHECK-NEXT: nn.reshape
func.func @a_function_goes_before_a_reshape(%x: tensor<2x2xf32>) -> !f {
  %0 = nn.reshape %x {shape = array<i64: 4>} : (tensor<2x2xf32>) -> !f
  %1 = nn.unary "tanh" %0 : (!f) -> !f
  return %1 : !f
}

!q = tensor<4xi8>

// CHECK-LABEL: @quantize_undoes_only_the_same_dequantize
// CHECK: %[[OTHER:.*]] = nn.quantize
// CHECK-NEXT: return %arg0, %[[OTHER]]
func.func @quantize_undoes_only_the_same_dequantize(%x: !q) -> (!q, !q) {
  %scale = nn.constant dense<0.5> : tensor<f32>
  %zero = nn.constant dense<3> : tensor<i8>
  %other = nn.constant dense<4> : tensor<i8>
  %0 = nn.dequantize %x, %scale, %zero : (!q, tensor<f32>, tensor<i8>) -> !f
  %1 = nn.quantize %0, %scale, %zero : (!f, tensor<f32>, tensor<i8>) -> !q
  %2 = nn.quantize %0, %scale, %other : (!f, tensor<f32>, tensor<i8>) -> !q
  return %1, %2 : !q, !q
}

!rows = tensor<2x5x3xf32>

// CHECK-LABEL: @only_a_product_with_one_constant_matrix_is_linear
// CHECK: nn.linear %arg0
// CHECK: nn.matmul
func.func @only_a_product_with_one_constant_matrix_is_linear(%x: !rows) -> !rows {
  %one = nn.constant dense<2.0> : tensor<1x3x3xf32>
  %two = nn.constant dense<2.0> : tensor<2x3x3xf32>
  %0 = nn.matmul %x, %one : (!rows, tensor<1x3x3xf32>) -> !rows
  %1 = nn.matmul %0, %two : (!rows, tensor<2x3x3xf32>) -> !rows
  return %1 : !rows
}

!pooled = tensor<2x1x3xf32>

// CHECK-LABEL: @only_an_unpadded_window_over_the_whole_map_is_a_reduction
// CHECK-NEXT: nn.reduce "mean" %arg0 {axes = array<i64: 1>}
// CHECK-NEXT: nn.pool "average"
func.func @only_an_unpadded_window_over_the_whole_map_is_a_reduction(%x: !rows)
    -> (!pooled, !pooled) {
  %0 = nn.pool "average" %x {size = array<i64: 5>, strides = array<i64: 5>,
      dilations = array<i64: 1>, pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (!rows) -> !pooled
  %1 = nn.pool "average" %x {size = array<i64: 5>, strides = array<i64: 5>,
      dilations = array<i64: 1>, pads_before = array<i64: 1>, pads_after = array<i64: 0>}
      : (!rows) -> !pooled
  return %0, %1 : !pooled, !pooled
}
