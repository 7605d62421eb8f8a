// RUN: quench-opt %s --nn-lower-to-integers | FileCheck %s

!f = tensor<1x2xf32>
!q = tensor<1x2xi16>
!scale = tensor<f32>
!zero = tensor<i16>
!bias = tensor<2xf32>
!row = tensor<1x1024xf32>
!integers = tensor<1x1024xi16>
!weights = tensor<2x1024xf32>

// The two clamps are one after the rounding: 0 is the integer -1000, and 4000 is the tighter top.
// CHECK-LABEL: @a_product_takes_and_gives_sixteen_bits
// CHECK: nn.linear %arg0
// CHECK-SAME: <input_zero_points = [-30000], scales = [], output_type = i16, output_zero_point = -1000>
// CHECK-NEXT: nn.unary "clamp" {{.*}} {alpha = -1.000000e+03 : f32, beta = 4.000000e+03 : f32,
// CHECK-SAME: nn.scale = 4.000000e+00 : f32, nn.zero_point = -1000 : i32}
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: return
func.func @a_product_takes_and_gives_sixteen_bits(%x: !q) -> tensor<2x1xi16> {
  %s = nn.constant dense<4.0> : !scale
  %xz = nn.constant dense<-30000> : !zero
  %yz = nn.constant dense<-1000> : !zero
  %w = nn.constant dense<127> : tensor<2x2xi8>
  %wz = nn.constant dense<0> : tensor<i8>
  %b = nn.constant dense<1.0> : !bias
  %0 = nn.dequantize %x, %s, %xz : (!q, !scale, !zero) -> !f
  %1 = nn.dequantize %w, %s, %wz : (tensor<2x2xi8>, !scale, tensor<i8>) -> tensor<2x2xf32>
  %2 = nn.linear %0, %1, %b : (!f, tensor<2x2xf32>, !bias) -> !f
  %3 = nn.unary "clamp" %2 {beta = 1.0e9 : f32} : (!f) -> !f
  %4 = nn.transpose %3 {permutation = array<i64: 1, 0>} : (!f) -> tensor<2x1xf32>
  %5 = nn.quantize %4, %s, %yz : (tensor<2x1xf32>, !scale, !zero) -> tensor<2x1xi16>
  %6 = nn.unary "clamp" %5 {alpha = -4000.0 : f32, beta = 4000.0 : f32}
      : (tensor<2x1xi16>) -> tensor<2x1xi16>
  return %6 : tensor<2x1xi16>
}

// 1024 * 127 * 16512 is the most that fits i32.
// CHECK-LABEL: @long_rows_need_a_clamp_on_every_source
// CHECK: nn.linear {{.*}} : (tensor<1x1024xf32>,
// CHECK: nn.linear {{.*}} : (tensor<1x1024xi16>,
// CHECK: nn.linear {{.*}} : (tensor<1x1024xf32>,
// CHECK: nn.linear {{.*}} : (tensor<1x1024xi16>,
// CHECK: nn.linear {{.*}} : (tensor<1x1024xf32>,
// CHECK: nn.linear {{.*}} : (tensor<1x1024xi16>,
func.func @long_rows_need_a_clamp_on_every_source(%x: !integers, %h: tensor<1x512xi16>, %r: !row)
    -> (!f, !f, !f, !f, !f, !f) {
  %s = nn.constant dense<1.0> : !scale
  %z = nn.constant dense<0> : !zero
  %codes = nn.constant dense<127> : tensor<2x1024xi8>
  %wz = nn.constant dense<0> : tensor<i8>
  %b = nn.constant dense<0.0> : !bias
  %w = nn.dequantize %codes, %s, %wz : (tensor<2x1024xi8>, !scale, tensor<i8>) -> !weights
  %fits = nn.unary "clamp" %x {alpha = -16512.0 : f32, beta = 16512.0 : f32}
      : (!integers) -> !integers
  %wide = nn.unary "clamp" %x {alpha = -16514.0 : f32, beta = 100.0 : f32}
      : (!integers) -> !integers
  %half = nn.unary "clamp" %h {beta = 100.0 : f32} : (tensor<1x512xi16>) -> tensor<1x512xi16>
  %both = nn.concat %half, %half {axis = 1} : (tensor<1x512xi16>, tensor<1x512xi16>) -> !integers
  %one = nn.concat %half, %h {axis = 1} : (tensor<1x512xi16>, tensor<1x512xi16>) -> !integers
  %limited = nn.unary "clamp" %r {beta = 6.0 : f32} : (!row) -> !row
  %rounded = nn.quantize %limited, %s, %z : (!row, !scale, !zero) -> !integers
  %a0 = nn.dequantize %x, %s, %z : (!integers, !scale, !zero) -> !row
  %a1 = nn.dequantize %fits, %s, %z : (!integers, !scale, !zero) -> !row
  %a2 = nn.dequantize %wide, %s, %z : (!integers, !scale, !zero) -> !row
  %a3 = nn.dequantize %both, %s, %z : (!integers, !scale, !zero) -> !row
  %a4 = nn.dequantize %one, %s, %z : (!integers, !scale, !zero) -> !row
  %a5 = nn.dequantize %rounded, %s, %z : (!integers, !scale, !zero) -> !row
  %0 = nn.linear %a0, %w, %b : (!row, !weights, !bias) -> !f
  %1 = nn.linear %a1, %w, %b : (!row, !weights, !bias) -> !f
  %2 = nn.linear %a2, %w, %b : (!row, !weights, !bias) -> !f
  %3 = nn.linear %a3, %w, %b : (!row, !weights, !bias) -> !f
  %4 = nn.linear %a4, %w, %b : (!row, !weights, !bias) -> !f
  %5 = nn.linear %a5, %w, %b : (!row, !weights, !bias) -> !f
  return %0, %1, %2, %3, %4, %5 : !f, !f, !f, !f, !f, !f
}

// CHECK-LABEL: @sums_and_functions_have_no_form_on_sixteen_bits
// CHECK: nn.binary "add" {{.*}} : (tensor<1x2xf32>, tensor<1x2xf32>)
// CHECK: nn.unary "tanh"
// CHECK: nn.binary "add" %arg2, %arg3 {{.*}} output_type = f32
// CHECK-NEXT: nn.quantize
// CHECK: nn.concat {{.*}} -> tensor<2x2xf32>
func.func @sums_and_functions_have_no_form_on_sixteen_bits(%x: !q, %y: !q, %u: tensor<1x2xi8>,
    %v: tensor<1x2xi8>) -> (!q, !q, !q, tensor<2x2xf32>) {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<0> : !zero
  %z8 = nn.constant dense<0> : tensor<i8>
  %a = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %b = nn.dequantize %y, %s, %z : (!q, !scale, !zero) -> !f
  %c = nn.dequantize %u, %s, %z8 : (tensor<1x2xi8>, !scale, tensor<i8>) -> !f
  %d = nn.dequantize %v, %s, %z8 : (tensor<1x2xi8>, !scale, tensor<i8>) -> !f
  %sum = nn.binary "add" %a, %b : (!f, !f) -> !f
  %0 = nn.quantize %sum, %s, %z : (!f, !scale, !zero) -> !q
  %function = nn.unary "tanh" %c : (!f) -> !f
  %1 = nn.quantize %function, %s, %z : (!f, !scale, !zero) -> !q
  %bytes = nn.binary "add" %c, %d : (!f, !f) -> !f
  %2 = nn.quantize %bytes, %s, %z : (!f, !scale, !zero) -> !q
  %3 = nn.concat %a, %c : (!f, !f) -> tensor<2x2xf32>
  return %0, %1, %2, %3 : !q, !q, !q, tensor<2x2xf32>
}
