// RUN: quench-opt %s --nn-lower-to-integers | FileCheck %s

!f = tensor<1x2xf32>
!u = tensor<1x2xui8>
!q = tensor<1x2xi8>
!scale = tensor<f32>
!zero = tensor<i8>
!bias = tensor<1xf32>
!y = tensor<1x1xf32>

// CHECK-LABEL: @unsigned_activations_are_shifted
// CHECK: %[[X:.*]] = nn.quantize %arg0, {{.*}} -> tensor<1x2xi8>
// CHECK-NEXT: %[[CLAMPED:.*]] = nn.unary "clamp" %[[X]] {alpha = -1.180000e+02 : f32, beta = 1.270000e+02
// CHECK-NEXT: nn.linear %[[CLAMPED]], {{.*}}input_zero_points = [-108]
func.func @unsigned_activations_are_shifted(%x: !f) -> !y {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<20> : tensor<ui8>
  %w = nn.constant dense<[[3, 4]]> : !q
  %wz = nn.constant dense<0> : !zero
  %b = nn.constant dense<0.0> : !bias
  %0 = nn.quantize %x, %s, %z : (!f, !scale, tensor<ui8>) -> !u
  %1 = nn.unary "clamp" %0 {alpha = 10.0 : f32, beta = 300.0 : f32} : (!u) -> !u
  %2 = nn.dequantize %1, %s, %z : (!u, !scale, tensor<ui8>) -> !f
  %3 = nn.dequantize %w, %s, %wz : (!q, !scale, !zero) -> !f
  %4 = nn.linear %2, %3, %b : (!f, !f, !bias) -> !y
  return %4 : !y
}

// CHECK-LABEL: @weights_of_nine_bits_become_two_halves
// CHECK-DAG: %[[HALVES:.*]] = nn.constant dense<{{\[\[}}-5, 122, -5, 123]]> : tensor<1x4xi8>
// CHECK-DAG: %[[TWICE:.*]] = nn.concat %arg0, %arg0
// CHECK: nn.linear %[[TWICE]], %[[HALVES]]
func.func @weights_of_nine_bits_become_two_halves(%x: !q) -> !y {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<0> : !zero
  %w = nn.constant dense<[[0, 255]]> : !u
  %wz = nn.constant dense<10> : tensor<ui8>
  %b = nn.constant dense<0.0> : !bias
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.dequantize %w, %s, %wz : (!u, !scale, tensor<ui8>) -> !f
  %2 = nn.linear %0, %1, %b : (!f, !f, !bias) -> !y
  return %2 : !y
}

// CHECK-LABEL: @run_time_scaling_follows_the_product
// CHECK: %[[SUMS:.*]] = nn.linear %arg0, {{.*}}input_zero_points = [0]
// CHECK: %[[CENTRED:.*]] = nn.binary "sub" %[[SUMS]]
// CHECK: %[[Y:.*]] = nn.binary "mul" %[[CENTRED]]
// CHECK-NEXT: return %[[Y]]
func.func @run_time_scaling_follows_the_product(%x: !q, %s: !scale, %z: !zero) -> !y {
  %w = nn.constant dense<[[3, 4]]> : !q
  %ws = nn.constant dense<0.5> : !scale
  %wz = nn.constant dense<0> : !zero
  %b = nn.constant dense<0.0> : !bias
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.dequantize %w, %ws, %wz : (!q, !scale, !zero) -> !f
  %2 = nn.linear %0, %1, %b : (!f, !f, !bias) -> !y
  return %2 : !y
}

// CHECK-LABEL: @a_minimum_needs_one_scale
// CHECK: nn.binary "min" %arg0, %arg1 {{.*}} -> tensor<1x2xi8>
// CHECK: nn.binary "min" {{.*}} -> tensor<1x2xf32>
func.func @a_minimum_needs_one_scale(%a: !q, %b: !q) -> (!f, !f) {
  %s = nn.constant dense<0.5> : !scale
  %other = nn.constant dense<0.25> : !scale
  %z = nn.constant dense<3> : !zero
  %0 = nn.dequantize %a, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.dequantize %b, %s, %z : (!q, !scale, !zero) -> !f
  %2 = nn.dequantize %b, %other, %z : (!q, !scale, !zero) -> !f
  %3 = nn.binary "min" %0, %1 : (!f, !f) -> !f
  %4 = nn.binary "min" %0, %2 : (!f, !f) -> !f
  return %3, %4 : !f, !f
}
