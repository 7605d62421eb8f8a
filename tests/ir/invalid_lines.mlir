// The rules of the ops that work along one axis or by index.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @norm_with_a_short_scale(%a: tensor<2x4xf32>, %b: tensor<2xf32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{the scale must be f32[4], not f32[2]}}
  %0 = nn.norm "layer" %a, %b, %c
      : (tensor<2x4xf32>, tensor<2xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @norm_of_a_scalar(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>) {
  // expected-error @+1 {{the input is a scalar}}
  %0 = nn.norm "rms" %a, %b, %c : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @negative_epsilon(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{epsilon is -1, but must not be negative}}
  %0 = nn.norm "rms" %a, %b, %c {epsilon = -1.0 : f32}
      : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @running_mean(%a: tensor<4xf32>) {
  // expected-error @+1 {{there is no cumulative mean}}
  %0 = nn.cumulate "mean" %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @cumulate_along_no_axis(%a: tensor<4xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = nn.cumulate "sum" %a {axis = 1} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @top_k_of_too_many(%a: tensor<2x4xf32>) {
  // expected-error @+1 {{cannot take [2, 5] out of [2, 4]}}
  %0:2 = nn.top_k %a {shape = array<i64: 2, 5>}
      : (tensor<2x4xf32>) -> (tensor<2x5xf32>, tensor<2x5xi64>)
  return
}

// -----

func.func @top_k_of_other_rows(%a: tensor<2x4xf32>) {
  // expected-error @+1 {{cannot take [3, 1] out of [2, 4]}}
  %0:2 = nn.top_k %a {shape = array<i64: 3, 1>}
      : (tensor<2x4xf32>) -> (tensor<3x1xf32>, tensor<3x1xi64>)
  return
}

// -----

func.func @scatter_of_too_few_updates(%a: tensor<5x2xf32>, %b: tensor<3xi64>, %c: tensor<2x2xf32>) {
  // expected-error @+1 {{the updates must be f32[3, 2], not f32[2, 2]}}
  %0 = nn.scatter "add" %a, %b, %c
      : (tensor<5x2xf32>, tensor<3xi64>, tensor<2x2xf32>) -> tensor<5x2xf32>
  return
}

// -----

func.func @scatter_by_a_matrix(%a: tensor<5xf32>, %b: tensor<1x3xi64>, %c: tensor<1x3xf32>) {
  // expected-error @+1 {{the indices must be a vector, not [1, 3]}}
  %0 = nn.scatter "replace" %a, %b, %c
      : (tensor<5xf32>, tensor<1x3xi64>, tensor<1x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @iota_backwards() {
  // expected-error @+1 {{i64[-2] has a negative dimension}}
  %0 = nn.iota {range = array<i64: 3, 1>} : () -> tensor<2xi64>
  return
}

// -----

func.func @iota_without_an_end() {
  // expected-error @+1 {{'range' has 1 entries, expected 2}}
  %0 = nn.iota {range = array<i64: 3>} : () -> tensor<3xi64>
  return
}
