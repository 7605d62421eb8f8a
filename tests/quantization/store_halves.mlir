// RUN: quench-opt %s --nn-store-halves --nn-simplify | FileCheck %s

!f = tensor<2x2xf32>
!v = tensor<2xf32>

// CHECK-LABEL: @weights_are_rounded_unless_one_overflows_or_a_channel_fades
// CHECK-DAG: %[[ROUNDED:.*]] = nn.constant {nn.weight_halves} dense<{{\[\[}}2.048000e+03, 6.550400e+04], [0.000000e+00, 0.000000e+00]]>
// CHECK-DAG: %[[PLAIN:.*]] = nn.constant dense<{{\[\[}}2.049000e+03, 6.550400e+04]
// CHECK-DAG: %[[LARGE:.*]] = nn.constant dense<7.000000e+04>
// CHECK-DAG: %[[SMALL:.*]] = nn.constant dense<{{\[\[}}1.000000e+00, 1.000000e+00], [
// CHECK: nn.linear %arg0, %[[ROUNDED]], %arg1 {nn.precision = "f16"}
// CHECK-NEXT: nn.linear %arg0, %[[PLAIN]],
// CHECK-NEXT: nn.linear %arg0, %[[LARGE]],
// CHECK-NEXT: nn.linear %arg0, %[[SMALL]],
func.func @weights_are_rounded_unless_one_overflows_or_a_channel_fades(%x: !f, %b: !v)
    -> (!f, !f, !f, !f) {
  %w = nn.constant dense<[[2049.0, 65504.0], [0.0, 0.0]]> : !f
  %large = nn.constant dense<70000.0> : !f
  %small = nn.constant dense<[[1.0, 1.0], [1.0e-7, 0.0]]> : !f
  %0 = nn.linear %x, %w, %b {nn.precision = "f16"} : (!f, !f, !v) -> !f
  %1 = nn.linear %x, %w, %b {nn.precision = "f32"} : (!f, !f, !v) -> !f
  %2 = nn.linear %x, %large, %b {nn.precision = "f16"} : (!f, !f, !v) -> !f
  %3 = nn.linear %x, %small, %b {nn.precision = "f16"} : (!f, !f, !v) -> !f
  return %0, %1, %2, %3 : !f, !f, !f, !f
}

// CHECK-LABEL: @an_input_needs_a_range_with_room_on_both_sides
// CHECK: nn.linear {{.*}} : (tensor<2x2xf16>,
// CHECK-NEXT: nn.linear %arg1,
// CHECK-NEXT: nn.linear %arg2,
func.func @an_input_needs_a_range_with_room_on_both_sides(
    %x: !f {nn.wide_range = array<f32: -4000.0, 1.0>}, %large: !f {nn.wide_range = array<f32: -4100.0, 1.0>},
    %tiny: !f {nn.wide_range = array<f32: 0.0, 1.0e-4>}, %w: !f, %b: !v) -> (!f, !f, !f) {
  %0 = nn.linear %x, %w, %b {nn.precision = "f16"} : (!f, !f, !v) -> !f
  %1 = nn.linear %large, %w, %b {nn.precision = "f16"} : (!f, !f, !v) -> !f
  %2 = nn.linear %tiny, %w, %b {nn.precision = "f16"} : (!f, !f, !v) -> !f
  return %0, %1, %2 : !f, !f, !f
}

// CHECK-LABEL: @the_cast_goes_before_movement_that_nothing_else_reads
// CHECK-NEXT: nn.transpose {{.*}} -> tensor<2x2xf32>
// CHECK-NEXT: nn.cast
// CHECK-NEXT: nn.concat {{.*}} {nn.wide_range = {{.*}} -> tensor<4x2xf16>
// CHECK-NEXT: nn.linear
func.func @the_cast_goes_before_movement_that_nothing_else_reads(%x: !f, %w: !f, %b: !v)
    -> (!f, tensor<4x2xf32>) {
  %0 = nn.transpose %x {permutation = array<i64: 1, 0>} : (!f) -> !f
  %1 = nn.concat %0, %0 {nn.wide_range = array<f32: 0.0, 6.0>} : (!f, !f) -> tensor<4x2xf32>
  %2 = nn.linear %1, %w, %b {nn.precision = "f16"} : (tensor<4x2xf32>, !f, !v) -> tensor<4x2xf32>
  return %0, %2 : !f, tensor<4x2xf32>
}
