// RUN: quench-opt %s --nn-simplify-layers | FileCheck %s

// CHECK-LABEL: @transposed_convolution_without_stride
// CHECK: %[[WEIGHTS:.*]] = nn.constant dense<{{.*}}3.000000e+00{{.*}}2.000000e+00{{.*}}1.000000e+00
// CHECK: nn.conv %arg0, %[[WEIGHTS]], %arg1 {{.*}}pads_after = array<i64: 4>, pads_before = array<i64: 3>
func.func @transposed_convolution_without_stride(%x: tensor<1x5x1xf32>, %bias: tensor<1xf32>) -> tensor<1x8x1xf32> {
  %weights = nn.constant dense<[[[1.0], [2.0], [3.0]]]> : tensor<1x3x1xf32>
  %0 = nn.conv_transpose %x, %weights, %bias
      {strides = array<i64: 1>, dilations = array<i64: 2>, pads_before = array<i64: 1>, pads_after = array<i64: 0>}
      : (tensor<1x5x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<1x8x1xf32>
  return %0 : tensor<1x8x1xf32>
}

// CHECK-LABEL: @convolution_of_blocks
// CHECK-NEXT: %[[WEIGHTS:.*]] = nn.constant dense<{{.*}}2.000000e+00{{.*}}1.000000e+00{{.*}}tensor<1x2x1xf32>
// CHECK-NEXT: nn.conv %arg0, %[[WEIGHTS]], %arg1 {{.*}}strides = array<i64: 2>
func.func @convolution_of_blocks(%x: tensor<1x6x1xf32>, %bias: tensor<1xf32>) -> tensor<1x3x1xf32> {
  %weights = nn.constant dense<[[[1.0, 2.0]]]> : tensor<1x1x2xf32>
  %odd = nn.slice %x {starts = array<i64: 0, 1, 0>, steps = array<i64: 1, 2, 1>, shape = array<i64: 1, 3, 1>}
      : (tensor<1x6x1xf32>) -> tensor<1x3x1xf32>
  %even = nn.slice %x {starts = array<i64: 0, 0, 0>, steps = array<i64: 1, 2, 1>, shape = array<i64: 1, 3, 1>}
      : (tensor<1x6x1xf32>) -> tensor<1x3x1xf32>
  %0 = nn.concat %odd, %even {axis = 2} : (tensor<1x3x1xf32>, tensor<1x3x1xf32>) -> tensor<1x3x2xf32>
  %1 = nn.conv %0, %weights, %bias
      {strides = array<i64: 1>, dilations = array<i64: 1>, pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x3x2xf32>, tensor<1x1x2xf32>, tensor<1xf32>) -> tensor<1x3x1xf32>
  return %1 : tensor<1x3x1xf32>
}

// CHECK-LABEL: @one_hot_rows
// CHECK: %[[TABLE:.*]] = nn.constant dense<{{\[\[}}9.000000e+00], [8.000000e+00], [1.000000e+01]]>
// CHECK: %[[Y:.*]] = nn.gather %[[TABLE]]
// CHECK-NEXT: return %[[Y]]
func.func @one_hot_rows(%indices: tensor<4x1xi32>) -> tensor<4x1xf32> {
  %classes = nn.constant dense<[[0, 1]]> : tensor<1x2xi32>
  %weights = nn.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %bias = nn.constant dense<-10.0> : tensor<1xf32>
  %0 = nn.compare "equal" %indices, %classes : (tensor<4x1xi32>, tensor<1x2xi32>) -> tensor<4x2xi1>
  %1 = nn.cast %0 : (tensor<4x2xi1>) -> tensor<4x2xf32>
  %2 = nn.linear %1, %weights, %bias : (tensor<4x2xf32>, tensor<1x2xf32>, tensor<1xf32>) -> tensor<4x1xf32>
  %3 = nn.unary "abs" %2 : (tensor<4x1xf32>) -> tensor<4x1xf32>
  return %3 : tensor<4x1xf32>
}

// CHECK-LABEL: @one_row_of_a_residual_block
// CHECK-NEXT: %[[ROW:.*]] = nn.slice %arg0
// CHECK-NEXT: %[[X:.*]] = nn.unary "tanh" %[[ROW]]
// CHECK-NEXT: %[[Y:.*]] = nn.linear %[[X]]
// CHECK-NEXT: %[[SUM:.*]] = nn.binary "add" %[[X]], %[[Y]]
// CHECK-NEXT: return %[[SUM]]
func.func @one_row_of_a_residual_block(%x: tensor<4x2xf32>, %weights: tensor<2x2xf32>, %bias: tensor<2xf32>) -> tensor<1x2xf32> {
  %0 = nn.unary "tanh" %x : (tensor<4x2xf32>) -> tensor<4x2xf32>
  %1 = nn.linear %0, %weights, %bias : (tensor<4x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
  %2 = nn.binary "add" %0, %1 : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
  %3 = nn.slice %2 {starts = array<i64: 3, 0>, steps = array<i64: 1, 1>, shape = array<i64: 1, 2>}
      : (tensor<4x2xf32>) -> tensor<1x2xf32>
  return %3 : tensor<1x2xf32>
}
