// Every op passes its rule, and prints in a form that parses again.
// RUN: quench-opt %s | quench-opt | FileCheck %s
// RUN: quench-opt %s --mlir-print-op-generic | quench-opt | FileCheck %s
// RUN: quench-opt %s --emit-bytecode | quench-opt | FileCheck %s

// CHECK-LABEL: @elementwise
// CHECK: nn.unary "clamp" %arg0 {alpha = -1.000000e+00 : f32, beta = 6.000000e+00 : f32}
// CHECK: nn.binary "prelu" %arg0, %arg1 : (tensor<2x1xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
// CHECK: nn.cast %arg0 {to = "u16"} : (tensor<2x1xf32>) -> tensor<2x1xui16>
// CHECK: nn.constant dense<[5.000000e-01, 2.500000e-01]> : tensor<2xf32>
// CHECK: nn.quantize {{.*}} -> tensor<2x1xi8>
// CHECK: nn.lookup
// CHECK: nn.dequantize {{.*}} -> tensor<2x1xf32>
func.func @elementwise(%x: tensor<2x1xf32>, %y: tensor<1x3xf32>, %table: tensor<256xi8>) {
  %0 = nn.unary "clamp" %x {alpha = -1.0 : f32, beta = 6.0 : f32}
      : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %1 = nn.binary "prelu" %x, %y : (tensor<2x1xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  %2 = nn.cast %x {to = "u16"} : (tensor<2x1xf32>) -> tensor<2x1xui16>
  %scale = nn.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %zero = nn.constant dense<0> : tensor<2xi8>
  %3 = nn.quantize %x, %scale, %zero
      : (tensor<2x1xf32>, tensor<2xf32>, tensor<2xi8>) -> tensor<2x1xi8>
  %4 = nn.lookup %3, %table : (tensor<2x1xi8>, tensor<256xi8>) -> tensor<2x1xi8>
  %5 = nn.dequantize %4, %scale, %zero
      : (tensor<2x1xi8>, tensor<2xf32>, tensor<2xi8>) -> tensor<2x1xf32>
  return
}

// CHECK-LABEL: @windows
// CHECK: nn.conv {{.*}}groups = 2{{.*}} -> tensor<1x4x6xf32>
// CHECK: nn.conv {{.*}}padding = "same_lower"{{.*}} -> tensor<1x3x6xf32>
// CHECK: nn.conv_transpose {{.*}} -> tensor<1x19x6xf32>
// CHECK: nn.pool "average" {{.*}}ceil_mode = true{{.*}} -> tensor<1x5x4xf32>
func.func @windows(%x: tensor<1x9x4xf32>, %w: tensor<6x3x2xf32>, %b: tensor<6xf32>) {
  %0 = nn.conv %x, %w, %b {groups = 2, strides = array<i64: 2>, dilations = array<i64: 2>,
      pads_before = array<i64: 2>, pads_after = array<i64: 1>}
      : (tensor<1x9x4xf32>, tensor<6x3x2xf32>, tensor<6xf32>) -> tensor<1x4x6xf32>
  %1 = nn.conv %x, %w, %b {groups = 2, strides = array<i64: 4>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>, padding = "same_lower"}
      : (tensor<1x9x4xf32>, tensor<6x3x2xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  %2 = nn.conv_transpose %x, %w, %b {groups = 2, strides = array<i64: 2>, dilations = array<i64: 1>,
      pads_before = array<i64: 1>, pads_after = array<i64: -1>}
      : (tensor<1x9x4xf32>, tensor<6x3x2xf32>, tensor<6xf32>) -> tensor<1x19x6xf32>
  %3 = nn.pool "average" %x {size = array<i64: 2>, ceil_mode = true, strides = array<i64: 2>,
      dilations = array<i64: 1>, pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x9x4xf32>) -> tensor<1x5x4xf32>
  return
}

// CHECK-LABEL: @integers
// CHECK: nn.linear
// CHECK-SAME: <input_zero_points = [-3], scales = [], output_type = i8, output_zero_point = -128>
// CHECK: nn.matmul
// CHECK-SAME: <input_zero_points = [1, 2], scales = [0x4B800000], output_type = f32,
// CHECK: nn.binary "add" {{.*}} scales = [0.100000009, -1.00000012]
func.func @integers(%x: tensor<2x4xi8>, %w: tensor<4x4xi8>, %b: tensor<4xi32>, %s: tensor<4xf32>) {
  %0 = nn.linear %x, %w, %b, %s {rescale = #nn.rescale<input_zero_points = [-3], scales = [],
      output_type = i8, output_zero_point = -128>}
      : (tensor<2x4xi8>, tensor<4x4xi8>, tensor<4xi32>, tensor<4xf32>) -> tensor<2x4xi8>
  %1 = nn.matmul %x, %w {rescale = #nn.rescale<input_zero_points = [1, 2], scales = [16777216.0],
      output_type = f32, output_zero_point = 0>}
      : (tensor<2x4xi8>, tensor<4x4xi8>) -> tensor<2x4xf32>
  %2 = nn.binary "add" %x, %x {rescale = #nn.rescale<input_zero_points = [1, 2],
      scales = [0.100000009, -1.00000012], output_type = i8, output_zero_point = 0>}
      : (tensor<2x4xi8>, tensor<2x4xi8>) -> tensor<2x4xi8>
  return
}

// CHECK-LABEL: @axes
// CHECK: nn.reduce "mean" %arg0 {axes = array<i64: 1>}
// CHECK: nn.softmax %arg0 {axis = 1 : i64}
// CHECK: nn.resize %arg0 {coordinates = "align_corners", interpolation = "cubic"
// CHECK: nn.reshape %arg0 {shape = array<i64: 6>}
// CHECK: nn.transpose %arg0 {permutation = array<i64: 1, 0>}
// CHECK: nn.slice %arg0 {{.*}}steps = array<i64: 1, -2>}
// CHECK: nn.concat %arg0, %arg0, %arg0 {axis = 1 : i64}
// CHECK: nn.pad %arg0, %arg1 {{.*}}mode = "reflect"
// CHECK: nn.broadcast {{.*}} -> tensor<2x7xf32>
// CHECK: nn.gather %arg0, %arg2 {{.*}} -> tensor<2x4x5xf32>
func.func @axes(%x: tensor<2x3xf32>, %fill: tensor<f32>, %indices: tensor<4x5xi64>) {
  %0 = nn.reduce "mean" %x {axes = array<i64: 1>} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  %1 = nn.softmax %x {axis = 1} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = nn.resize %x {interpolation = "cubic", coordinates = "align_corners",
      shape = array<i64: 2, 7>, scales = array<f32: 1.0, 0.0>}
      : (tensor<2x3xf32>) -> tensor<2x7xf32>
  %3 = nn.reshape %x {shape = array<i64: 6>} : (tensor<2x3xf32>) -> tensor<6xf32>
  %4 = nn.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %5 = nn.slice %x {starts = array<i64: 1, 2>, steps = array<i64: 1, -2>, shape = array<i64: 1, 2>}
      : (tensor<2x3xf32>) -> tensor<1x2xf32>
  %6 = nn.concat %x, %x, %x {axis = 1}
      : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x9xf32>
  %7 = nn.pad %x, %fill {before = array<i64: 0, 1>, after = array<i64: 1, 2>, mode = "reflect"}
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<3x6xf32>
  %8 = nn.broadcast %0 {shape = array<i64: 2, 7>} : (tensor<2x1xf32>) -> tensor<2x7xf32>
  %9 = nn.gather %x, %indices {axis = 1} : (tensor<2x3xf32>, tensor<4x5xi64>) -> tensor<2x4x5xf32>
  return
}

!four = tensor<4xf32>

// CHECK-LABEL: @logic_and_lines
// CHECK: nn.compare "less" %arg0, %arg0
// CHECK: nn.select
// CHECK: nn.bitcast %arg0 {to = "i32"}
// CHECK: nn.norm "rms" {{.*}} {epsilon = 2.500000e-01 : f32}
// CHECK: nn.cumulate "sum"
// CHECK: nn.top_k %arg0 {shape = array<i64: 2>}
// CHECK: nn.iota {range = array<i64: 0, 4>}
// CHECK: nn.scatter "add"
func.func @logic_and_lines(%x: !four) {
  %0 = nn.compare "less" %x, %x : (!four, !four) -> tensor<4xi1>
  %1 = nn.select %0, %x, %x : (tensor<4xi1>, !four, !four) -> !four
  %2 = nn.bitcast %x {to = "i32"} : (!four) -> tensor<4xi32>
  %3 = nn.norm "rms" %x, %x, %x {epsilon = 0.25 : f32} : (!four, !four, !four) -> !four
  %4 = nn.cumulate "sum" %x : (!four) -> !four
  %5:2 = nn.top_k %x {shape = array<i64: 2>} : (!four) -> (tensor<2xf32>, tensor<2xi64>)
  %6 = nn.iota {range = array<i64: 0, 4>} : () -> tensor<4xi64>
  %7 = nn.scatter "add" %x, %6, %x : (!four, tensor<4xi64>, !four) -> !four
  return
}

!heads = tensor<1x5x2x8xf32>
!steps = tensor<5x1x2xf32>

// CHECK-LABEL: @sequences
// CHECK: nn.attention %arg0, %arg0, %arg0 {scale = 2.500000e-01 : f32}
// CHECK: nn.recurrent "rnn" %arg1, %arg2, %arg3, %arg4
func.func @sequences(%x: !heads, %y: !steps, %w: tensor<2x2xf32>, %b: tensor<2xf32>,
                     %state: tensor<1x2xf32>) {
  %0 = nn.attention %x, %x, %x {scale = 0.25 : f32} : (!heads, !heads, !heads) -> !heads
  %1 = nn.recurrent "rnn" %y, %w, %b, %state
      : (!steps, tensor<2x2xf32>, tensor<2xf32>, tensor<1x2xf32>) -> !steps
  return
}

// CHECK-LABEL: @run_time_sizes_and_choices
// CHECK: %[[COUNT:[a-z0-9]+]] = nn.find %arg1
// CHECK: nn.measure %[[COUNT]] {symbol = #nn.dims<"n{0..4}">}
// CHECK: nn.choose %arg2, %arg0, %arg0 {shape = array<i64: 4>}
// CHECK: nn.expect "loop_ends" %arg2
// CHECK: nn.suppress {{.*}} {capacity = 2 : i64}
func.func @run_time_sizes_and_choices(%x: !four, %flags: tensor<4xi1>, %flag: tensor<i1>,
    %boxes: tensor<1x5x4xf32>, %scores: tensor<1x1x5xf32>, %threshold: tensor<f32>) {
  %indices, %count = nn.find %flags : (tensor<4xi1>) -> (tensor<4xi64>, tensor<i64>)
  %0 = nn.measure %count {symbol = #nn.dims<"n{0..4}">} : (tensor<i64>) -> tensor<i64>
  %1 = nn.choose %flag, %x, %x {shape = array<i64: 4>} : (tensor<i1>, !four, !four) -> !four
  %2 = nn.expect "loop_ends" %flag : (tensor<i1>) -> tensor<i1>
  %3:3 = nn.suppress %boxes, %scores, %count, %threshold, %threshold {capacity = 2}
      : (tensor<1x5x4xf32>, tensor<1x1x5xf32>, tensor<i64>, tensor<f32>, tensor<f32>)
      -> (tensor<2x3xi64>, tensor<i64>, tensor<5xi64>)
  return
}

!sequence = tensor<?x4xf32, #nn.dims<"n{1..64}", 4>>
!flat = tensor<?xf32, #nn.dims<"4*n{1..64}">>
!doubled = tensor<?x4xf32, #nn.dims<"n{1..64}+n{1..64}", 4>>

// Equal expressions are one type, however they are spelt.
// CHECK-LABEL: @symbolic
// CHECK: nn.reshape %arg0 {shape = #nn.dims<"4*n{1..64}">}
// CHECK: nn.concat {{.*}} -> tensor<?x4xf32, #nn.dims<"2*n{1..64}", 4>>
// CHECK: nn.binary "add" {{.*}} -> tensor<?x4xf32, #nn.dims<"n{1..64}", 4>>
func.func @symbolic(%x: !sequence, %row: tensor<1x4xf32>) {
  %0 = nn.reshape %x {shape = #nn.dims<"n{1..64}*4">} : (!sequence) -> !flat
  %1 = nn.concat %x, %x : (!sequence, !sequence) -> !doubled
  %2 = nn.binary "add" %row, %x : (tensor<1x4xf32>, !sequence) -> !sequence
  return
}
