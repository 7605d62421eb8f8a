// RUN: quench-opt %s --nn-lower-to-integers | FileCheck %s

!f = tensor<2x2xf32>
!q = tensor<2x2xi8>
!scale = tensor<f32>
!zero = tensor<i8>
!bias = tensor<2xf32>

// The bias is counted in steps of 0.5 * 0.25 and 0.5 * 2, which the result's scale of 4 divides.
// The limits 0 and 8 are the integers -100 and -98.
// CHECK-LABEL: @a_layer_and_its_clamp_round_once
// CHECK-DAG: nn.constant dense<[8, -3]> : tensor<2xi32>
// CHECK-DAG: nn.constant dense<[3.125000e-02, 2.500000e-01]>
// CHECK: nn.linear %arg0
// CHECK-SAME: <input_zero_points = [7], scales = [], output_type = i8, output_zero_point = -100>
// CHECK-NEXT: nn.unary "clamp" {{.*}} {alpha = -1.000000e+02 : f32, beta = -9.800000e+01 : f32
// CHECK-NEXT: return
func.func @a_layer_and_its_clamp_round_once(%x: !q) -> !q {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %w = nn.constant dense<[[1, 2], [3, 4]]> : !q
  %ws = nn.constant dense<[0.25, 2.0]> : !bias
  %wz = nn.constant dense<0> : tensor<2xi8>
  %b = nn.constant dense<[1.0, -3.0]> : !bias
  %ys = nn.constant dense<4.0> : !scale
  %yz = nn.constant dense<-100> : !zero
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.dequantize %w, %ws, %wz : (!q, !bias, tensor<2xi8>) -> !f
  %2 = nn.linear %0, %1, %b : (!f, !f, !bias) -> !f
  %3 = nn.unary "clamp" %2 {beta = 8.0 : f32} : (!f) -> !f
  %4 = nn.quantize %3, %ys, %yz : (!f, !scale, !zero) -> !q
  return %4 : !q
}

// CHECK-LABEL: @only_what_integers_cannot_compute_stays_in_float
// CHECK: %[[SHIFTED:.*]] = nn.constant dense<126> : tensor<2x2xi8>
// CHECK: nn.linear %arg0, %[[SHIFTED]], {{.*}} output_type = f32
// CHECK: nn.linear {{.*}} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>)
// CHECK: nn.linear {{.*}} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>)
// CHECK: nn.linear %arg0, {{.*}} output_type = f32
func.func @only_what_integers_cannot_compute_stays_in_float(%x: !q) -> (!f, !f, !f, !f) {
  %s = nn.constant dense<1.0> : !scale
  %z = nn.constant dense<0> : !zero
  %shift = nn.constant dense<1> : !zero
  %w = nn.constant dense<127> : !q
  %ws = nn.constant dense<[0.25, 2.0]> : !bias
  %wz = nn.constant dense<0> : tensor<2xi8>
  // The products reach 2 * 127 * 127 = 32258, so these lie on either side of overflow.
  %fits = nn.constant dense<2147451264.0> : !bias
  %overflows = nn.constant dense<2147451392.0> : !bias
  %b = nn.constant dense<1.0> : !bias
  %real = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %plain = nn.dequantize %w, %s, %z : (!q, !scale, !zero) -> !f
  %asymmetric = nn.dequantize %w, %s, %shift : (!q, !scale, !zero) -> !f
  %byInput = nn.dequantize %w, %ws, %wz {axis = 1} : (!q, !bias, tensor<2xi8>) -> !f
  %0 = nn.linear %real, %asymmetric, %b : (!f, !f, !bias) -> !f
  %1 = nn.linear %real, %byInput, %b : (!f, !f, !bias) -> !f
  %2 = nn.linear %real, %plain, %overflows : (!f, !f, !bias) -> !f
  %3 = nn.linear %real, %plain, %fits : (!f, !f, !bias) -> !f
  return %0, %1, %2, %3 : !f, !f, !f, !f
}

// CHECK-LABEL: @sums_keep_both_scales_and_products_multiply_them
// CHECK-NEXT: nn.binary "add" %arg0, %arg1
// CHECK-SAME: [7, -128], scales = [1.250000e-01, -1.000000e+00], output_type = i8,
// CHECK-NEXT: nn.binary "mul" %arg0, %arg1 {{.*}} scales = [2.000000e+00], output_type = f32
// CHECK-NEXT: nn.matmul %arg0, %arg1 {{.*}} scales = [2.000000e+00], output_type = f32
// CHECK-NEXT: return
func.func @sums_keep_both_scales_and_products_multiply_them(%x: !q, %y: !q) -> (!q, !f, !f) {
  %xs = nn.constant dense<0.5> : !scale
  %xz = nn.constant dense<7> : !zero
  %ys = nn.constant dense<4.0> : !scale
  %yz = nn.constant dense<-128> : !zero
  %a = nn.dequantize %x, %xs, %xz : (!q, !scale, !zero) -> !f
  %b = nn.dequantize %y, %ys, %yz : (!q, !scale, !zero) -> !f
  %0 = nn.binary "sub" %a, %b : (!f, !f) -> !f
  // Saturation at the zero point -128 does this clamp's work.
  %1 = nn.unary "clamp" %0 {beta = 0x7F800000 : f32} : (!f) -> !f
  %2 = nn.quantize %1, %ys, %yz : (!f, !scale, !zero) -> !q
  %3 = nn.binary "mul" %a, %b : (!f, !f) -> !f
  %4 = nn.matmul %a, %b : (!f, !f) -> !f
  return %2, %3, %4 : !q, !f, !f
}

// CHECK-LABEL: @a_result_that_is_also_read_in_float_is_quantized_apart
// CHECK: %[[REAL:.*]] = nn.matmul {{.*}} output_type = f32
// CHECK-NEXT: nn.quantize %[[REAL]]
func.func @a_result_that_is_also_read_in_float_is_quantized_apart(%x: !q) -> (!f, !q) {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<7> : !zero
  %0 = nn.dequantize %x, %s, %z : (!q, !scale, !zero) -> !f
  %1 = nn.matmul %0, %0 : (!f, !f) -> !f
  %2 = nn.quantize %1, %s, %z : (!f, !scale, !zero) -> !q
  return %1, %2 : !f, !q
}

!long = tensor<16777216xi8>

// CHECK-LABEL: @a_sum_that_could_overflow_stays_in_float
// CHECK: nn.reduce "sum" {{.*}} : (tensor<16777216xf32>)
func.func @a_sum_that_could_overflow_stays_in_float(%x: !long) -> tensor<1xf32> {
  %s = nn.constant dense<0.5> : !scale
  %z = nn.constant dense<0> : !zero
  %0 = nn.dequantize %x, %s, %z : (!long, !scale, !zero) -> tensor<16777216xf32>
  %1 = nn.reduce "sum" %0 {axes = array<i64: 0>} : (tensor<16777216xf32>) -> tensor<1xf32>
  return %1 : tensor<1xf32>
}
