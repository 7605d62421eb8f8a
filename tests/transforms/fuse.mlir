// RUN: quench-opt %s --nn-fuse | FileCheck %s --implicit-check-not=nn.fused

!f = tensor<2x2xf32>
!h = tensor<2x2xf16>
!bias = tensor<2xf32>

// CHECK-LABEL: @a_layer_waits_for_its_residual
// CHECK-NEXT: nn.cumulate
// CHECK-NEXT: nn.linear
// CHECK-NEXT: nn.binary "add" {{.*}} {nn.fused}
// CHECK-NEXT: nn.unary "tanh" {{.*}} {nn.fused}
func.func @a_layer_waits_for_its_residual(%x: !f, %w: !f, %b: !bias) -> !f {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.cumulate "sum" %x : (!f) -> !f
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

// CHECK-LABEL: @a_result_that_leaves_ends_its_group
func.func @a_result_that_leaves_ends_its_group(%x: !f, %w: !f, %b: !bias) -> (!f, !f) {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.unary "tanh" %0 : (!f) -> !f
  return %0, %1 : !f, !f
}

// CHECK-LABEL: @an_op_that_broadcasts_its_operand_or_makes_indices_runs_alone
func.func @an_op_that_broadcasts_its_operand_or_makes_indices_runs_alone(
    %x: !f, %row: tensor<1x2xf32>, %w: !f, %b: !bias) -> tensor<2x2xi32> {
  %0 = nn.linear %row, %w, %b : (tensor<1x2xf32>, !f, !bias) -> tensor<1x2xf32>
  %1 = nn.binary "add" %0, %x : (tensor<1x2xf32>, !f) -> !f
  %2 = nn.linear %1, %w, %b : (!f, !f, !bias) -> !f
  %3 = nn.cast %2 {to = "i32"} : (!f) -> tensor<2x2xi32>
  return %3 : tensor<2x2xi32>
}

// CHECK-LABEL: @elementwise_ops_fuse_across_types_and_forks
// CHECK-NEXT: nn.cast %arg0
// CHECK-NEXT: nn.unary "sigmoid" {{.*}} {nn.fused}
// CHECK-NEXT: nn.binary "mul" {{.*}} {nn.fused}
// CHECK-NEXT: nn.cast {{.*}}nn.fused
func.func @elementwise_ops_fuse_across_types_and_forks(%x: !h) -> !h {
  %0 = nn.cast %x {to = "f32"} : (!h) -> !f
  %1 = nn.unary "sigmoid" %0 : (!f) -> !f
  %2 = nn.binary "mul" %0, %1 : (!f, !f) -> !f
  %3 = nn.cast %2 {to = "f16"} : (!f) -> !h
  return %3 : !h
}

// CHECK-LABEL: @the_earlier_of_two_layers_stops_at_its_narrowest_result
// CHECK-NEXT: nn.linear %arg0
// CHECK-NEXT: nn.cast {{.*}}nn.fused, to = "f16"
// CHECK-NEXT: nn.linear %arg1
// CHECK-NEXT: nn.cast {{.*}}nn.fused, to = "f32"
// CHECK-NEXT: nn.binary "add" {{.*}} {nn.fused}
func.func @the_earlier_of_two_layers_stops_at_its_narrowest_result(
    %x: !f, %y: !f, %w: !f, %b: !bias) -> !f {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.cast %0 {to = "f16"} : (!f) -> !h
  %2 = nn.cast %1 {to = "f32"} : (!h) -> !f
  %3 = nn.linear %y, %w, %b : (!f, !f, !bias) -> !f
  %4 = nn.binary "add" %2, %3 : (!f, !f) -> !f
  return %4 : !f
}

// CHECK-LABEL: @a_narrowing_joins_a_result_that_others_read
// CHECK-NEXT: nn.linear
// CHECK-NEXT: nn.cast {{.*}}nn.fused
// CHECK-NEXT: nn.softmax
func.func @a_narrowing_joins_a_result_that_others_read(%x: !f, %w: !f, %b: !bias) -> (!f, !h) {
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.softmax %0 : (!f) -> !f
  %2 = nn.cast %0 {to = "f16"} : (!f) -> !h
  return %1, %2 : !f, !h
}

// CHECK-LABEL: @of_two_layers_on_one_input_the_one_that_is_read_first_goes_last
// CHECK-NEXT: nn.linear %arg0, %arg2
// CHECK-NEXT: nn.linear %arg0, %arg1
// CHECK-NEXT: nn.softmax
func.func @of_two_layers_on_one_input_the_one_that_is_read_first_goes_last(
    %x: !f, %v: !f, %w: !f, %b: !bias) -> (!f, !f) {
  %0 = nn.linear %x, %v, %b : (!f, !f, !bias) -> !f
  %1 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %2 = nn.softmax %0 : (!f) -> !f
  return %1, %2 : !f, !f
}

// CHECK-LABEL: @a_cast_between_integers_runs_alone
func.func @a_cast_between_integers_runs_alone(%x: tensor<4xi16>) -> tensor<4xf32> {
  %0 = nn.cast %x {to = "i8"} : (tensor<4xi16>) -> tensor<4xi8>
  %1 = nn.cast %0 {to = "f32"} : (tensor<4xi8>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
