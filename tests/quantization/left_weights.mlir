// RUN: quench-opt %s --nn-left-weights-to-linear | FileCheck %s

// CHECK-LABEL: @one_constant_matrix_becomes_weights
// CHECK-DAG: %[[W:.*]] = nn.constant dense<{{\[}}[1.000000e+00, 2.000000e+00, 3.000000e+00], [4{{.*}} : tensor<2x3xf32>
// CHECK-DAG: %[[X:.*]] = nn.transpose %arg0 {{.*}} -> tensor<5x4x3xf32>
// CHECK: %[[Y:.*]] = nn.linear %[[X]], %[[W]]
// CHECK: nn.transpose %[[Y]] {{.*}} -> tensor<5x2x4xf32>
func.func @one_constant_matrix_becomes_weights(%x: tensor<5x3x4xf32>) -> tensor<5x2x4xf32> {
  %w = nn.constant dense<[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]> : tensor<1x2x3xf32>
  %0 = nn.matmul %w, %x : (tensor<1x2x3xf32>, tensor<5x3x4xf32>) -> tensor<5x2x4xf32>
  return %0 : tensor<5x2x4xf32>
}

// CHECK-LABEL: @a_batch_of_them_does_not
// CHECK: nn.matmul
func.func @a_batch_of_them_does_not(%x: tensor<5x3x4xf32>) -> tensor<5x2x4xf32> {
  %w = nn.constant dense<2.0> : tensor<5x2x3xf32>
  %0 = nn.matmul %w, %x : (tensor<5x2x3xf32>, tensor<5x3x4xf32>) -> tensor<5x2x4xf32>
  return %0 : tensor<5x2x4xf32>
}
