// RUN: quench-opt %s --nn-fold-quantized-constants | FileCheck %s

// CHECK-LABEL: @channels_follow_a_transpose_and_a_reshape
// CHECK-DAG: %[[VALUES:.*]] = nn.constant dense<[1, 3, 2, 4]> : tensor<4xi8>
// CHECK-DAG: %[[SCALES:.*]] = nn.constant dense<[5.000000e-01, 5.000000e-01, 2.000000e+00, 2.000000e+00]>
// CHECK: %[[Y:.*]] = nn.dequantize %[[VALUES]], %[[SCALES]]
// CHECK-NEXT: return %[[Y]]
func.func @channels_follow_a_transpose_and_a_reshape() -> tensor<4xf32> {
  %values = nn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %scales = nn.constant dense<[0.5, 2.0]> : tensor<2xf32>
  %zeros = nn.constant dense<0> : tensor<2xi8>
  %0 = nn.dequantize %values, %scales, %zeros {axis = 1}
      : (tensor<2x2xi8>, tensor<2xf32>, tensor<2xi8>) -> tensor<2x2xf32>
  %1 = nn.transpose %0 {permutation = array<i64: 1, 0>} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = nn.reshape %1 {shape = array<i64: 4>} : (tensor<2x2xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}

// CHECK-LABEL: @bias_becomes_float_and_weights_do_not
// CHECK-DAG: %[[BIAS:.*]] = nn.constant dense<[5.000000e+00, -1.000000e+01]>
// CHECK-DAG: %[[WEIGHTS:.*]] = nn.dequantize
// CHECK: nn.linear %arg0, %[[WEIGHTS]], %[[BIAS]]
func.func @bias_becomes_float_and_weights_do_not(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %values = nn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %steps = nn.constant dense<[10, -20]> : tensor<2xi32>
  %scale = nn.constant dense<0.5> : tensor<f32>
  %zero = nn.constant dense<0> : tensor<i8>
  %wide_zero = nn.constant dense<0> : tensor<i32>
  %weights = nn.dequantize %values, %scale, %zero
      : (tensor<2x2xi8>, tensor<f32>, tensor<i8>) -> tensor<2x2xf32>
  %bias = nn.dequantize %steps, %scale, %wide_zero
      : (tensor<2xi32>, tensor<f32>, tensor<i32>) -> tensor<2xf32>
  %0 = nn.linear %x, %weights, %bias
      : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}
