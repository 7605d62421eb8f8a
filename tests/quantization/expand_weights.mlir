// RUN: quench-opt %s --nn-expand-weights | FileCheck %s --implicit-check-not=nn.dequantize

!f = tensor<2x2xf32>
!q = tensor<2x2xi8>
!v = tensor<2xf32>

// CHECK-LABEL: @weights_remember_the_scales_of_their_outputs
// CHECK-DAG: nn.constant {nn.weight_group = 32 : i64, nn.weight_scales = array<f32: 5.000000e-01, 2.000000e+00>} dense<{{\[\[}}5.000000e-01, 1.000000e+00], [6.000000e+00, 8.000000e+00]]>
// CHECK-DAG: nn.constant dense<{{\[\[}}5.000000e-01, 4.000000e+00], [1.500000e+00, 8.000000e+00]]>
func.func @weights_remember_the_scales_of_their_outputs(%x: !f, %b: !v) -> (!f, !f) {
  %w = nn.constant {nn.weight_group = 32} dense<[[1, 2], [3, 4]]> : !q
  %s = nn.constant dense<[0.5, 2.0]> : !v
  %z = nn.constant dense<0> : tensor<2xi8>
  %byOutput = nn.dequantize %w, %s, %z : (!q, !v, tensor<2xi8>) -> !f
  %byInput = nn.dequantize %w, %s, %z {axis = 1} : (!q, !v, tensor<2xi8>) -> !f
  %0 = nn.linear %x, %byOutput, %b : (!f, !f, !v) -> !f
  %1 = nn.linear %x, %byInput, %b : (!f, !f, !v) -> !f
  return %0, %1 : !f, !f
}

// CHECK-LABEL: @any_other_constant_just_folds
// CHECK-NEXT: nn.constant dense<[-1.600000e+01, 1.000000e+00]>
// CHECK-NEXT: return
func.func @any_other_constant_just_folds() -> !v {
  %integers = nn.constant dense<[-30, 4]> : tensor<2xi8>
  %s = nn.constant dense<0.5> : tensor<f32>
  %z = nn.constant dense<2> : tensor<i8>
  %0 = nn.dequantize %integers, %s, %z : (tensor<2xi8>, tensor<f32>, tensor<i8>) -> !v
  return %0 : !v
}
