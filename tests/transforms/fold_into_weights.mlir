// RUN: quench-opt %s --nn-fold-into-weights --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s

!f = tensor<2x2xf32>
!row = tensor<1x2xf32>
!bias = tensor<2xf32>

// CHECK-LABEL: @batch_norm_folds
// CHECK-DAG: dense<{{\[}}[2.000000e+00, 4.000000e+00], [-3.000000e+00, -4.000000e+00]]>
// CHECK-DAG: dense<[1.100000e+01, 4.000000e+00]>
// CHECK: nn.linear {{.*}} loc(fused<"y">["layer", "norm"])
// CHECK-NEXT: return
func.func @batch_norm_folds(%x: !f) -> !f {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !f
  %b = nn.constant dense<[5.0, 6.0]> : !bias
  %factors = nn.constant dense<[[2.0, -1.0]]> : !row
  %offsets = nn.constant dense<[[1.0, 10.0]]> : !row
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f loc(fused<"h">["layer"])
  %1 = nn.binary "mul" %0, %factors : (!f, !row) -> !f loc("norm")
  %2 = nn.binary "add" %1, %offsets : (!f, !row) -> !f loc(fused<"y">["norm"])
  return %2 : !f
}

// CHECK-LABEL: @what_weights_cannot_do_stays
// CHECK: nn.binary "mul" {{.*}} loc("per row")
// CHECK: nn.binary "div" {{.*}} loc("by zero")
// CHECK: nn.binary "sub" {{.*}} loc("from a constant")
// CHECK: nn.binary "add" {{.*}} loc("result is shared")
func.func @what_weights_cannot_do_stays(%x: !f) -> (!f, !f) {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !f
  %b = nn.constant dense<[5.0, 6.0]> : !bias
  %column = nn.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %row = nn.constant dense<[[2.0, 0.0]]> : !row
  %0 = nn.linear %x, %w, %b : (!f, !f, !bias) -> !f
  %1 = nn.binary "mul" %0, %column : (!f, tensor<2x1xf32>) -> !f loc("per row")
  %2 = nn.linear %1, %w, %b : (!f, !f, !bias) -> !f
  %3 = nn.binary "div" %2, %row : (!f, !row) -> !f loc("by zero")
  %4 = nn.linear %3, %w, %b : (!f, !f, !bias) -> !f
  %5 = nn.binary "sub" %row, %4 : (!row, !f) -> !f loc("from a constant")
  %6 = nn.linear %5, %w, %b : (!f, !f, !bias) -> !f
  %7 = nn.binary "add" %6, %row : (!f, !row) -> !f loc("result is shared")
  return %6, %7 : !f, !f
}

!line = tensor<1x4x2xf32>
!padded = tensor<1x7x2xf32>
!kernel = tensor<2x5x2xf32>
#before = array<i64: 0, 1, 0>
#after = array<i64: 0, 2, 0>
#one = array<i64: 1>
#none = array<i64: 0>

// CHECK-LABEL: @only_a_pad_of_zeros_folds_into_a_convolution
// CHECK: nn.conv %arg0, {{.*}} pads_after = array<i64: 2>, pads_before = array<i64: 2>
// CHECK-NEXT: nn.pad {{.*}} loc("ones")
// CHECK-NEXT: nn.conv
// CHECK-NEXT: nn.pad {{.*}} loc("edge")
func.func @only_a_pad_of_zeros_folds_into_a_convolution(%x: !line, %w: !kernel, %b: !bias)
    -> !line {
  %zero = nn.constant dense<0.0> : tensor<f32>
  %one = nn.constant dense<1.0> : tensor<f32>
  %0 = nn.pad %x, %zero {before = #before, after = #after} : (!line, tensor<f32>) -> !padded
  %1 = nn.conv %0, %w, %b {strides = #one, dilations = #one, pads_before = #one, pads_after = #none}
      : (!padded, !kernel, !bias) -> !line
  %2 = nn.pad %1, %one {before = #before, after = #after}
      : (!line, tensor<f32>) -> !padded loc("ones")
  %3 = nn.conv %2, %w, %b {strides = #one, dilations = #one, pads_before = #one, pads_after = #none}
      : (!padded, !kernel, !bias) -> !line
  %4 = nn.pad %3, %zero {before = #before, after = #after, mode = "edge"}
      : (!line, tensor<f32>) -> !padded loc("edge")
  %5 = nn.conv %4, %w, %b {strides = #one, dilations = #one, pads_before = #one, pads_after = #none}
      : (!padded, !kernel, !bias) -> !line
  return %5 : !line
}

// CHECK-LABEL: @a_pad_folds_into_a_pool_for_which_its_fill_is_neutral
// CHECK: nn.pool "average" %arg0 {count_padding = true, {{.*}} pads_after = array<i64: 2>
// CHECK-NEXT: nn.pool "max" {{.*}} pads_after = array<i64: 2>, pads_before = array<i64: 1>
// CHECK-NEXT: nn.pad
// CHECK-NEXT: nn.pool "max" {{.*}} pads_after = array<i64: 0>
// CHECK-NEXT: nn.pad
// CHECK-NEXT: nn.pool "average" {{.*}} pads_after = array<i64: 0>
func.func @a_pad_folds_into_a_pool_for_which_its_fill_is_neutral(%x: !line) -> !line {
  %zero = nn.constant dense<0.0> : tensor<f32>
  %lowest = nn.constant dense<0xFF800000> : tensor<f32>
  %0 = nn.pad %x, %zero {before = #before, after = #after} : (!line, tensor<f32>) -> !padded
  %1 = nn.pool "average" %0 {size = array<i64: 4>, strides = #one, dilations = #one,
      pads_before = #none, pads_after = #none} : (!padded) -> !line
  %2 = nn.pad %1, %lowest {before = #before, after = #after} : (!line, tensor<f32>) -> !padded
  %3 = nn.pool "max" %2 {size = array<i64: 4>, strides = #one, dilations = #one,
      pads_before = #none, pads_after = #none} : (!padded) -> !line
  %4 = nn.pad %3, %zero {before = #before, after = #after} : (!line, tensor<f32>) -> !padded
  %5 = nn.pool "max" %4 {size = array<i64: 4>, strides = #one, dilations = #one,
      pads_before = #none, pads_after = #none} : (!padded) -> !line
  // This pool's own padding does not count, but the pad's would.
  %6 = nn.pad %5, %zero {before = #before, after = #after} : (!line, tensor<f32>) -> !padded
  %7 = nn.pool "average" %6 {size = array<i64: 5>, strides = #one, dilations = #one,
      pads_before = #one, pads_after = #none} : (!padded) -> !line
  return %7 : !line
}

// CHECK-LABEL: @flattening_reorders_the_weights
// CHECK: dense<{{\[}}[0.000000e+00, 2.000000e+00, 4.000000e+00, 1.000000e+00, 3.000000e+00, 5.0
// CHECK: nn.reshape %arg0
// CHECK-NEXT: nn.linear
func.func @flattening_reorders_the_weights(%x: tensor<1x2x3xf32>, %b: tensor<1xf32>)
    -> tensor<1x1xf32> {
  %w = nn.constant dense<[[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]]> : tensor<1x6xf32>
  %0 = nn.transpose %x {permutation = array<i64: 0, 2, 1>}
      : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %1 = nn.reshape %0 {shape = array<i64: 1, 6>} : (tensor<1x3x2xf32>) -> tensor<1x6xf32>
  %2 = nn.linear %1, %w, %b : (tensor<1x6xf32>, tensor<1x6xf32>, tensor<1xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

// CHECK-LABEL: @bias_after_a_split_into_heads
// CHECK: %[[BIAS:.*]] = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]>
// CHECK: nn.linear %arg0, %arg1, %[[BIAS]]
// CHECK-NEXT: nn.reshape
// CHECK-NEXT: return
func.func @bias_after_a_split_into_heads(%x: !f, %w: tensor<4x2xf32>) -> tensor<2x2x2xf32> {
  %zeros = nn.constant dense<0.0> : tensor<4xf32>
  %bias = nn.constant dense<[[[1.0, 2.0], [3.0, 4.0]]]> : tensor<1x2x2xf32>
  %0 = nn.linear %x, %w, %zeros : (!f, tensor<4x2xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %1 = nn.reshape %0 {shape = array<i64: 2, 2, 2>} : (tensor<2x4xf32>) -> tensor<2x2x2xf32>
  %2 = nn.binary "add" %1, %bias : (tensor<2x2x2xf32>, tensor<1x2x2xf32>) -> tensor<2x2x2xf32>
  return %2 : tensor<2x2x2xf32>
}
