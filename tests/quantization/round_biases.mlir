// RUN: quench-opt %s --nn-round-biases | FileCheck %s

!f = tensor<2x2xf32>
!q = tensor<2x2xi8>
!bias = tensor<2xf32>

// CHECK-LABEL: @a_bias_is_rounded_unless_it_overflows
// CHECK: %[[HUGE:.*]] = nn.constant dense<1.000000e+09>
// CHECK: %[[STEPS:.*]] = nn.constant dense<[4, -9]> : tensor<2xi32>
// CHECK: %[[ROUNDED:.*]] = nn.dequantize %[[STEPS]]
// CHECK-NEXT: nn.linear %{{.*}}, %{{.*}}, %[[ROUNDED]]
// CHECK-NEXT: nn.linear %{{.*}}, %{{.*}}, %[[HUGE]]
func.func @a_bias_is_rounded_unless_it_overflows(%x: !q) -> (!f, !f) {
  %s = nn.constant dense<0.5> : tensor<f32>
  %z = nn.constant dense<0> : tensor<i8>
  %w = nn.constant dense<1> : !q
  %small = nn.constant dense<[1.1, -2.2]> : !bias
  %huge = nn.constant dense<1.0e9> : !bias
  %0 = nn.dequantize %x, %s, %z : (!q, tensor<f32>, tensor<i8>) -> !f
  %1 = nn.dequantize %w, %s, %z : (!q, tensor<f32>, tensor<i8>) -> !f
  %2 = nn.linear %0, %1, %small : (!f, !f, !bias) -> !f
  %3 = nn.linear %0, %1, %huge : (!f, !f, !bias) -> !f
  return %2, %3 : !f, !f
}
