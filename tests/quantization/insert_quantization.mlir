// RUN: quench-opt %s --split-input-file --verify-diagnostics --nn-insert-quantization \
// RUN:   | FileCheck %s --implicit-check-not=nn.quantize --implicit-check-not=nn.range

!f = tensor<1x2xf32>
!weights = tensor<2x2xf32>
!bias = tensor<2xf32>

// The input's 255 steps cover -32..95.5, and each output channel's largest weight becomes 127.
// CHECK-LABEL: @operands_get_a_round_trip
// CHECK: nn.quantize %arg0, {{.*}} {nn.scale = 5.000000e-01 : f32, nn.zero_point = -64 : i32}
// CHECK: %[[X:.*]] = nn.dequantize
// CHECK-DAG: nn.constant dense<{{\[}}[127, -3], [10, -127]]> : tensor<2x2xi8>
// CHECK-DAG: nn.constant dense<[1.000000e+00, 2.500000e-01]>
// CHECK: %[[W:.*]] = nn.dequantize
// CHECK-NEXT: %[[Y:.*]] = nn.linear %[[X]], %[[W]]
// CHECK-NEXT: return %[[Y]]
func.func @operands_get_a_round_trip(%x: !f {nn.range = array<f32: -32.0, 95.5>}) -> !f {
  %w = nn.constant dense<[[127.0, -3.0], [2.5, -31.75]]> : !weights
  %b = nn.constant dense<1.0> : !bias
  %0 = nn.linear %x, %w, %b : (!f, !weights, !bias) -> !f
  return %0 : !f
}

// CHECK-LABEL: @the_head_and_tail_stay_in_float_and_a_clamp_shares_its_layers_rounding
// CHECK: %[[HEAD:.*]] = nn.unary "tanh" %arg0
// CHECK: nn.quantize %[[HEAD]]
// CHECK: %[[SUM:.*]] = nn.linear
// CHECK-NEXT: %[[RELU:.*]] = nn.unary "clamp" %[[SUM]]
// CHECK: nn.quantize %[[RELU]], {{.*}} nn.zero_point = -128 : i32}
// CHECK: %[[LAST:.*]] = nn.linear
// CHECK-NEXT: nn.unary "sigmoid" %[[LAST]]
func.func @the_head_and_tail_stay_in_float_and_a_clamp_shares_its_layers_rounding(%x: !f) -> !f {
  %w = nn.constant dense<1.0> : !weights
  %b = nn.constant dense<1.0> : !bias
  %0 = nn.unary "tanh" %x {nn.range = array<f32: -1.0, 1.0>} : (!f) -> !f
  %1 = nn.linear %0, %w, %b : (!f, !weights, !bias) -> !f
  %2 = nn.unary "clamp" %1 {beta = 6.0 : f32, nn.range = array<f32: 0.0, 3.0>} : (!f) -> !f
  %3 = nn.linear %2, %w, %b : (!f, !weights, !bias) -> !f
  %4 = nn.unary "sigmoid" %3 : (!f) -> !f
  return %4 : !f
}

// CHECK-LABEL: @a_chain_of_functions_is_rounded_only_at_its_ends
// CHECK: nn.quantize %arg0
// CHECK: %[[FIRST:.*]] = nn.linear
// CHECK: nn.quantize %[[FIRST]]
// CHECK: %[[TANH:.*]] = nn.unary "tanh"
// CHECK-NEXT: %[[EXP:.*]] = nn.unary "exp" %[[TANH]]
// CHECK: nn.quantize %[[EXP]]
func.func @a_chain_of_functions_is_rounded_only_at_its_ends(
    %x: !f {nn.range = array<f32: -1.0, 1.0>}) -> !f {
  %w = nn.constant dense<1.0> : !weights
  %b = nn.constant dense<1.0> : !bias
  %0 = nn.linear %x, %w, %b {nn.range = array<f32: -1.0, 3.0>} : (!f, !weights, !bias) -> !f
  %1 = nn.unary "tanh" %0 : (!f) -> !f
  %2 = nn.unary "exp" %1 {nn.range = array<f32: 0.0, 3.0>} : (!f) -> !f
  %3 = nn.linear %2, %w, %b : (!f, !weights, !bias) -> !f
  return %3 : !f
}

// CHECK-LABEL: @weights_that_are_unknown_or_infinite_stay_in_float
// CHECK: nn.linear %arg0, %arg1
func.func @weights_that_are_unknown_or_infinite_stay_in_float(%x: !f, %unknown: !weights) -> !f {
  %infinite = nn.constant dense<0x7F800000> : !weights
  %b = nn.constant dense<1.0> : !bias
  %0 = nn.linear %x, %unknown, %b : (!f, !weights, !bias) -> !f
  %1 = nn.linear %0, %infinite, %b : (!f, !weights, !bias) -> !f
  return %1 : !f
}

// -----

func.func @a_missing_range_is_refused(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-error @+1 {{has no 'nn.range' on operand 0; run nn-calibrate first}}
  %0 = nn.matmul %x, %x : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
