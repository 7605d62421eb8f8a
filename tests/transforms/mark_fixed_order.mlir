// RUN: quench-opt %s --nn-mark-fixed-order | FileCheck %s --implicit-check-not=nn.fixed_order

!f = tensor<4xf32>
!q = tensor<4xi8>

// CHECK-LABEL: @only_floats_upstream_of_a_quantize_are_fixed
// CHECK-NEXT: nn.softmax %arg0 {nn.fixed_order}
// CHECK-NEXT: nn.unary "exp"
// CHECK-NEXT: nn.quantize {{.*}} {nn.fixed_order}
// CHECK-NEXT: nn.dequantize
// CHECK-NEXT: nn.softmax {{.*}} {nn.fixed_order}
// CHECK-NEXT: nn.quantize {{.*}} {nn.fixed_order}
// CHECK-NEXT: nn.dequantize
// CHECK-NEXT: nn.softmax
func.func @only_floats_upstream_of_a_quantize_are_fixed(%x: !f, %s: tensor<f32>, %z: tensor<i8>)
    -> (!f, !f) {
  %0 = nn.softmax %x : (!f) -> !f
  %1 = nn.unary "exp" %0 : (!f) -> !f
  %2 = nn.quantize %0, %s, %z : (!f, tensor<f32>, tensor<i8>) -> !q
  %3 = nn.dequantize %2, %s, %z : (!q, tensor<f32>, tensor<i8>) -> !f
  %4 = nn.softmax %3 : (!f) -> !f
  %5 = nn.quantize %4, %s, %z : (!f, tensor<f32>, tensor<i8>) -> !q
  %6 = nn.dequantize %5, %s, %z : (!q, tensor<f32>, tensor<i8>) -> !f
  %7 = nn.softmax %6 : (!f) -> !f
  return %1, %7 : !f, !f
}
