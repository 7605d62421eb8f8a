// RUN: quench-opt %s --nn-channel-ops-to-conv | FileCheck %s

!map = tensor<1x3x3x2xf32>
!channels = tensor<1x1x1x2xf32>
!weights = tensor<2x2xf32>
!bias = tensor<2xf32>

// CHECK-LABEL: @a_batch_norm_between_layers_is_one_depthwise_convolution
// CHECK-DAG: %[[W:.*]] = nn.constant dense<{{.*}}2.0{{.*}}3.0{{.*}}> : tensor<2x1x1x1xf32>
// CHECK-DAG: %[[B:.*]] = nn.constant dense<[5.000000e+00, 6.000000e+00]> : tensor<2xf32>
// CHECK: %[[TANH:.*]] = nn.unary "tanh"
// CHECK-NEXT: nn.conv %[[TANH]], %[[W]], %[[B]] {{.*}} groups = 2
// CHECK-NEXT: nn.linear
func.func @a_batch_norm_between_layers_is_one_depthwise_convolution(%x: !map) -> !map {
  %w = nn.constant dense<1.0> : !weights
  %b = nn.constant dense<1.0> : !bias
  %factors = nn.constant dense<[[[[2.0, 3.0]]]]> : !channels
  %offsets = nn.constant dense<[[[[5.0, 6.0]]]]> : !channels
  %0 = nn.linear %x, %w, %b : (!map, !weights, !bias) -> !map
  %1 = nn.unary "tanh" %0 : (!map) -> !map
  %2 = nn.binary "mul" %1, %factors : (!map, !channels) -> !map
  %3 = nn.binary "add" %2, %offsets : (!map, !channels) -> !map
  %4 = nn.linear %3, %w, %b : (!map, !weights, !bias) -> !map
  return %4 : !map
}

// CHECK-LABEL: @arithmetic_that_stays_in_float_or_varies_by_row_is_left
// CHECK-NOT: nn.conv
// CHECK: return
func.func @arithmetic_that_stays_in_float_or_varies_by_row_is_left(%x: !map) -> !map {
  %w = nn.constant dense<1.0> : !weights
  %b = nn.constant dense<1.0> : !bias
  %factors = nn.constant dense<[[[[2.0, 3.0]]]]> : !channels
  %rows = nn.constant dense<[[[[1.0]], [[2.0]], [[3.0]]]]> : tensor<1x3x1x1xf32>
  %0 = nn.binary "mul" %x, %factors : (!map, !channels) -> !map
  %1 = nn.linear %0, %w, %b : (!map, !weights, !bias) -> !map
  %2 = nn.binary "mul" %1, %rows : (!map, tensor<1x3x1x1xf32>) -> !map
  %3 = nn.linear %2, %w, %b : (!map, !weights, !bias) -> !map
  %4 = nn.unary "tanh" %3 : (!map) -> !map
  %5 = nn.binary "mul" %4, %factors : (!map, !channels) -> !map
  return %5 : !map
}
