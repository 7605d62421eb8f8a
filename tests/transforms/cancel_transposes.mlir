// RUN: quench-opt %s --nn-cancel-transposes | FileCheck %s

!last = tensor<2x3x4xf32>
!first = tensor<2x4x3xf32>
#swap = array<i64: 0, 2, 1>

// CHECK-LABEL: @transposes_cancel_across_a_residual
// CHECK-NEXT: nn.unary "tanh" %arg0
// CHECK-NEXT: nn.binary "add" %{{.*}}, %arg1
// CHECK-NEXT: return
func.func @transposes_cancel_across_a_residual(%x: !last, %y: !last) -> !last {
  %0 = nn.transpose %x {permutation = #swap} : (!last) -> !first
  %1 = nn.transpose %y {permutation = #swap} : (!last) -> !first
  %2 = nn.unary "tanh" %0 : (!first) -> !first
  %3 = nn.binary "add" %2, %1 : (!first, !first) -> !first
  %4 = nn.transpose %3 {permutation = #swap} : (!first) -> !last
  return %4 : !last
}

// A rotation is not its own inverse, so this tells the two directions apart.
// CHECK-LABEL: @attributes_follow_their_axes
// CHECK-NEXT: nn.softmax %arg0 {axis = 2 : i64}
// CHECK-NEXT: nn.concat {{.*}} {axis = 2 : i64}
// CHECK-NEXT: nn.pad {{.*}} {after = array<i64: 0, 1, 0>, before = array<i64: 0, 0, 2>}
// CHECK-NEXT: nn.slice {{.*}} starts = array<i64: 0, 0, 1>, steps = array<i64: 1, 1, 2>}
// CHECK-NEXT: nn.resize {{.*}} shape = array<i64: 2, 7, 5>}
// CHECK-NEXT: nn.reduce "max" {{.*}} {axes = array<i64: 0>}
// CHECK-NEXT: nn.transpose {{.*}} {permutation = array<i64: 2, 0, 1>}
// CHECK-NEXT: return
func.func @attributes_follow_their_axes(%x: !last, %fill: tensor<f32>) -> tensor<5x1x7xf32> {
  %0 = nn.transpose %x {permutation = array<i64: 2, 0, 1>} : (!last) -> tensor<4x2x3xf32>
  %1 = nn.softmax %0 : (tensor<4x2x3xf32>) -> tensor<4x2x3xf32>
  %2 = nn.concat %1, %0 : (tensor<4x2x3xf32>, tensor<4x2x3xf32>) -> tensor<8x2x3xf32>
  %3 = nn.pad %2, %fill {before = array<i64: 2, 0, 0>, after = array<i64: 0, 0, 1>}
      : (tensor<8x2x3xf32>, tensor<f32>) -> tensor<10x2x4xf32>
  %4 = nn.slice %3 {starts = array<i64: 1, 0, 0>, steps = array<i64: 2, 1, 1>,
      shape = array<i64: 5, 2, 4>} : (tensor<10x2x4xf32>) -> tensor<5x2x4xf32>
  %5 = nn.resize %4 {shape = array<i64: 5, 2, 7>, scales = array<f32: 1.0, 1.0, 0.0>}
      : (tensor<5x2x4xf32>) -> tensor<5x2x7xf32>
  %6 = nn.reduce "max" %5 {axes = array<i64: 1>} : (tensor<5x2x7xf32>) -> tensor<5x1x7xf32>
  return %6 : tensor<5x1x7xf32>
}

// CHECK-LABEL: @a_constant_is_transposed_at_compile_time
// CHECK-NEXT: nn.constant {{.*}} : tensor<1x1x4xf32>
// CHECK-NEXT: nn.binary "mul" %arg0
// CHECK-NEXT: return
func.func @a_constant_is_transposed_at_compile_time(%x: !last) -> !last {
  %factors = nn.constant dense<[[[1.0], [2.0], [3.0], [4.0]]]> : tensor<1x4x1xf32>
  %0 = nn.transpose %x {permutation = #swap} : (!last) -> !first
  %1 = nn.binary "mul" %0, %factors : (!first, tensor<1x4x1xf32>) -> !first
  %2 = nn.transpose %1 {permutation = #swap} : (!first) -> !last
  return %2 : !last
}

// CHECK-LABEL: @one_transpose_is_not_traded_for_two
// CHECK-NEXT: nn.transpose %arg0
// CHECK-NEXT: nn.concat
// CHECK-NEXT: return
func.func @one_transpose_is_not_traded_for_two(%x: !last, %y: !first, %z: !first)
    -> tensor<6x4x3xf32> {
  %0 = nn.transpose %x {permutation = #swap} : (!last) -> !first
  %1 = nn.concat %0, %y, %z : (!first, !first, !first) -> tensor<6x4x3xf32>
  return %1 : tensor<6x4x3xf32>
}

// CHECK-LABEL: @transposes_cancel_across_a_reshape_that_keeps_their_axes_apart
// CHECK-NEXT: nn.reshape %arg0 {shape = array<i64: 6, 4>}
// CHECK-NEXT: return
func.func @transposes_cancel_across_a_reshape_that_keeps_their_axes_apart(%x: !last)
    -> tensor<6x4xf32> {
  %0 = nn.transpose %x {permutation = array<i64: 2, 0, 1>} : (!last) -> tensor<4x2x3xf32>
  %1 = nn.reshape %0 {shape = array<i64: 4, 6>} : (tensor<4x2x3xf32>) -> tensor<4x6xf32>
  %2 = nn.transpose %1 {permutation = array<i64: 1, 0>} : (tensor<4x6xf32>) -> tensor<6x4xf32>
  return %2 : tensor<6x4xf32>
}

// CHECK-LABEL: @a_transpose_stays_before_a_reshape_that_mixes_its_axes
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.reshape
func.func @a_transpose_stays_before_a_reshape_that_mixes_its_axes(%x: !last) -> tensor<2x12xf32> {
  %0 = nn.transpose %x {permutation = #swap} : (!last) -> !first
  %1 = nn.reshape %0 {shape = array<i64: 2, 12>} : (!first) -> tensor<2x12xf32>
  return %1 : tensor<2x12xf32>
}

// CHECK-LABEL: @a_transpose_that_moves_no_data_is_a_reshape
// CHECK-NEXT: nn.reshape %arg0 {shape = array<i64: 2, 4, 1>}
func.func @a_transpose_that_moves_no_data_is_a_reshape(%x: tensor<2x1x4xf32>) -> tensor<2x4x1xf32> {
  %0 = nn.transpose %x {permutation = #swap} : (tensor<2x1x4xf32>) -> tensor<2x4x1xf32>
  return %0 : tensor<2x4x1xf32>
}
