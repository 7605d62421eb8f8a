// RUN: quench-opt %s --nn-fuse | FileCheck %s --implicit-check-not=nn.fused

!f = tensor<2x2xf32>
!bias = tensor<2xf32>

// CHECK-LABEL: @a_layer_waits_for_its_residual
// CHECK-NEXT: nn.softmax
// CHECK-NEXT: nn.linear
// CHECK-NEXT: nn.binary "add" {{.*}} {nn.fused}
// CHECK-NEXT: nn.unary "tanh" {{.*}} {nn.fused}
func.func @a_layer_waits_for_its_residual(%x: !f, %w: !f, %b: !bias) -> !f {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.softmax %x : (!f) -> !f
  %2 = nn.binary "add" %1, %0 : (!f, !f) -> !f
  %3 = nn.unary "tanh" %2 : (!f) -> !f
  return %3 : !f
}

// CHECK-LABEL: @a_sum_of_two_layers_goes_to_the_later
// CHECK-NEXT: nn.linear %arg0
// CHECK-NEXT: nn.unary "tanh" {{.*}} {nn.fused}
// CHECK-NEXT: nn.linear %arg1
// CHECK-NEXT: nn.binary "add" {{.*}} {nn.fused}
func.func @a_sum_of_two_layers_goes_to_the_later(%x: !f, %y: !f, %w: !f, %b: !bias) -> !f {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.linear %y, %w, %b : (!f, !f, !bias) -> !f
  %2 = nn.unary "tanh" %0 : (!f) -> !f
  %3 = nn.binary "add" %1, %2 : (!f, !f) -> !f
  return %3 : !f
}

// CHECK-LABEL: @a_result_that_others_read_is_not_overwritten
func.func @a_result_that_others_read_is_not_overwritten(%x: !f, %w: !f, %b: !bias) -> (!f, !f) {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.unary "tanh" %0 : (!f) -> !f
  return %0, %1 : !f, !f
}

// CHECK-LABEL: @an_op_that_changes_the_type_or_mixes_elements_runs_alone
func.func @an_op_that_changes_the_type_or_mixes_elements_runs_alone(
    %x: !f, %row: tensor<1x2xf32>, %w: !f, %b: !bias) -> tensor<2x2xi32> {
  %0 = nn.linear %row, %w, %b : (tensor<1x2xf32>, !f, !bias) -> tensor<1x2xf32>
  %1 = nn.binary "add" %0, %x : (tensor<1x2xf32>, !f) -> !f
  %2 = nn.linear %1, %w, %b : (!f, !f, !bias) -> !f
  %3 = nn.softmax %2 : (!f) -> !f
  %4 = nn.linear %3, %w, %b : (!f, !f, !bias) -> !f
  %5 = nn.cast %4 {to = "i32"} : (!f) -> tensor<2x2xi32>
  return %5 : tensor<2x2xi32>
}
