// RUN: quench-opt %s --canonicalize | FileCheck %s

!f = tensor<4xf32>

// CHECK-LABEL: @ops_that_do_nothing_vanish
// CHECK-NEXT: return %arg0
func.func @ops_that_do_nothing_vanish(%x: !f, %fill: tensor<f32>, %none: tensor<0xf32>) -> !f {
  %0 = nn.reshape %x {shape = array<i64: 2, 2>} : (!f) -> tensor<2x2xf32>
  %1 = nn.reshape %0 {shape = array<i64: 4>} : (tensor<2x2xf32>) -> !f
  %2 = nn.transpose %1 {permutation = array<i64: 0>} : (!f) -> !f
  %3 = nn.slice %2 {starts = array<i64: 0>, steps = array<i64: 1>, shape = array<i64: 4>}
      : (!f) -> !f
  %4 = nn.concat %none, %3 : (tensor<0xf32>, !f) -> !f
  %5 = nn.pad %4, %fill {before = array<i64: 0>, after = array<i64: 0>} : (!f, tensor<f32>) -> !f
  %6 = nn.broadcast %5 {shape = array<i64: 4>} : (!f) -> !f
  %7 = nn.cast %6 {to = "f32"} : (!f) -> !f
  %8 = nn.reduce "sum" %7 {axes = array<i64>} : (!f) -> !f
  %9 = nn.resize %8 {shape = array<i64: 4>, scales = array<f32: 1.0>} : (!f) -> !f
  return %9 : !f
}

// CHECK-LABEL: @ops_that_keep_the_type_but_move_elements_stay
// CHECK-NEXT: nn.slice
// CHECK-NEXT: nn.resize
func.func @ops_that_keep_the_type_but_move_elements_stay(%x: !f) -> !f {
  %0 = nn.slice %x {starts = array<i64: 3>, steps = array<i64: -1>, shape = array<i64: 4>}
      : (!f) -> !f
  %1 = nn.resize %0 {shape = array<i64: 4>, scales = array<f32: 1.2>, interpolation = "linear"}
      : (!f) -> !f
  return %1 : !f
}

// CHECK-LABEL: @a_reduction_of_nothing_stays_if_it_rescales
// CHECK-NEXT: nn.reduce
func.func @a_reduction_of_nothing_stays_if_it_rescales(%x: tensor<1xi8>) -> tensor<1xi8> {
  %0 = nn.reduce "sum" %x {axes = array<i64: 0>, rescale = #nn.rescale<input_zero_points = [0],
      scales = [0.5], output_type = i8, output_zero_point = 0>} : (tensor<1xi8>) -> tensor<1xi8>
  return %0 : tensor<1xi8>
}

// CHECK-LABEL: @transposes_compose
// CHECK-NEXT: nn.transpose %arg0 {permutation = array<i64: 1, 2, 0>}
// CHECK-NEXT: return
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = nn.transpose %x {permutation = array<i64: 1, 0, 2>}
      : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  %1 = nn.transpose %0 {permutation = array<i64: 0, 2, 1>}
      : (tensor<3x2x4xf32>) -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// The first slice has elements 19, 17, 15, ..., of which the second takes 17, 11 and 5.
// CHECK-LABEL: @slices_compose
// CHECK-NEXT: nn.slice %arg0 {{.*}} starts = array<i64: 17>, steps = array<i64: -6>}
// CHECK-NEXT: return
func.func @slices_compose(%x: tensor<20xf32>) -> tensor<3xf32> {
  %0 = nn.slice %x {starts = array<i64: 19>, steps = array<i64: -2>, shape = array<i64: 10>}
      : (tensor<20xf32>) -> tensor<10xf32>
  %1 = nn.slice %0 {starts = array<i64: 1>, steps = array<i64: 3>, shape = array<i64: 3>}
      : (tensor<10xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @casts_do_not_compose
// CHECK-NEXT: nn.cast %arg0 {to = "i8"}
// CHECK-NEXT: nn.cast
func.func @casts_do_not_compose(%x: !f) -> !f {
  %0 = nn.cast %x {to = "i8"} : (!f) -> tensor<4xi8>
  %1 = nn.cast %0 {to = "f32"} : (tensor<4xi8>) -> !f
  return %1 : !f
}
