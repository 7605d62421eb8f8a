// RUN: quench-opt %s --nn-lower-to-integers | FileCheck %s

!f = tensor<2xf32>
!q = tensor<2xi8>
!scale = tensor<f32>
!zero = tensor<i8>

// CHECK-LABEL: @a_chain_of_functions_is_one_table
// CHECK-NEXT: nn.constant {{.*}} : tensor<256xi8>
// CHECK-NEXT: nn.lookup %arg0
// CHECK-NEXT: return
func.func @a_chain_of_functions_is_one_table(%x: !q) -> !q {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.unary "tanh" %0 : (!f) -> !f
  %2 = nn.binary "mul" %1, %0 : (!f, !f) -> !f
  %3 = nn.quantize %2, %s, %z : (!f, !scale, !zero) -> !q
  %4 = nn.dequantize %3, %s, %z : (!q, !scale, !zero) -> !f
  %5 = nn.unary "exp" %4 : (!f) -> !f
  %6 = nn.quantize %5, %s, %z : (!f, !scale, !zero) -> !q
  return %6 : !q
}

// With a constant input the lookup folds, which shows the table. -128 and 10 stand for -67.5 and
// 1.5, whose negations saturate and give 7 - 3.
// CHECK-LABEL: @a_table_holds_the_quantized_function
// CHECK-NEXT: nn.constant dense<[127, 4]>
func.func @a_table_holds_the_quantized_function() -> !q {
  %x = nn.constant dense<[-128, 10]> : !q
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.unary "neg" %0 : (!f) -> !f
  %2 = nn.quantize %1, %s, %z : (!f, !scale, !zero) -> !q
  return %2 : !q
}

// CHECK-LABEL: @a_function_of_two_tensors_or_of_the_position_is_no_table
// CHECK: nn.binary "div" {{.*}} -> tensor<2xf32>
// CHECK: nn.binary "prelu" {{.*}} -> tensor<2xf32>
func.func @a_function_of_two_tensors_or_of_the_position_is_no_table(%x: !q, %y: !q) -> (!q, !q) {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %slopes = nn.constant dense<[0.1, 0.2]> : !f
  %a = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %b = nn.dequantize %y, %s, %z : (!q, !scale, !zero) -> !f
  %0 = nn.binary "div" %a, %b : (!f, !f) -> !f
  %1 = nn.quantize %0, %s, %z : (!f, !scale, !zero) -> !q
  %2 = nn.binary "prelu" %a, %slopes : (!f, !f) -> !f
  %3 = nn.quantize %2, %s, %z : (!f, !scale, !zero) -> !q
  return %1, %3 : !q, !q
}

// CHECK-LABEL: @a_pad_of_zeros_holds_the_zero_point
// CHECK: %[[FILL:.*]] = nn.constant dense<7> : tensor<i8>
// CHECK: nn.pad %arg0, %[[FILL]]
// CHECK-NEXT: nn.dequantize
func.func @a_pad_of_zeros_holds_the_zero_point(%x: !q) -> tensor<3xf32> {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %fill = nn.constant dense<0.0> : tensor<f32>
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.pad %0, %fill {before = array<i64: 0>, after = array<i64: 1>}
      : (!f, tensor<f32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @only_the_part_of_a_concat_with_another_scale_is_converted
// CHECK: %[[PART:.*]] = nn.lookup %arg1
// CHECK-NEXT: nn.concat %arg0, %[[PART]]
// CHECK-NEXT: return
func.func @only_the_part_of_a_concat_with_another_scale_is_converted(%x: !q, %y: !q)
    -> tensor<4xi8> {
  %s = nn.constant dense<0.5> : !scale
  %other = nn.constant dense<0.125> : !scale
  %z = nn.constant dense<7> : !zero
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.dequantize %y, %other, %z : (!q, !scale, !zero) -> !f
  %2 = nn.concat %0, %1 : (!f, !f) -> tensor<4xf32>
  %3 = nn.quantize %2, %s, %z : (tensor<4xf32>, !scale, !zero) -> tensor<4xi8>
  return %3 : tensor<4xi8>
}

// A negative scale reverses the order of the integers.
// CHECK-LABEL: @a_maximum_under_a_negative_scale_stays_in_float
// CHECK: nn.reduce "max" {{.*}} -> tensor<1xf32>
func.func @a_maximum_under_a_negative_scale_stays_in_float(%x: !q) -> tensor<1xf32> {
  %s = nn.constant dense<-0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.reduce "max" %0 {axes = array<i64: 0>} : (!f) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}
