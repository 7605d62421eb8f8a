// The rules of the ops for run-time sizes and choices.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @measure_of_a_vector(%a: tensor<1xi64>) {
  // expected-error @+1 {{the size must be i64[], not i64[1]}}
  %0 = nn.measure %a {symbol = #nn.dims<"n{0..4}">} : (tensor<1xi64>) -> tensor<1xi64>
  return
}

// -----

func.func @measure_of_an_expression(%a: tensor<i64>) {
  // expected-error @+1 {{is not a symbol}}
  %0 = nn.measure %a {symbol = #nn.dims<"2*n{0..4}">} : (tensor<i64>) -> tensor<i64>
  return
}

// -----

func.func @find_in_a_matrix(%a: tensor<2x2xi1>) {
  // expected-error @+1 {{the input must be a vector, not [2, 2]}}
  %0:2 = nn.find %a : (tensor<2x2xi1>) -> (tensor<4xi64>, tensor<i64>)
  return
}

// -----

func.func @suppress_with_too_few_boxes(%boxes: tensor<1x4x4xf32>, %scores: tensor<1x1x5xf32>,
                                       %limit: tensor<i64>, %threshold: tensor<f32>) {
  // expected-error @+1 {{the boxes must be f32[1, 5, 4], not f32[1, 4, 4]}}
  %0:3 = nn.suppress %boxes, %scores, %limit, %threshold, %threshold {capacity = 2}
      : (tensor<1x4x4xf32>, tensor<1x1x5xf32>, tensor<i64>, tensor<f32>, tensor<f32>)
      -> (tensor<2x3xi64>, tensor<i64>, tensor<5xi64>)
  return
}

// -----

func.func @choice_between_ranks(%c: tensor<i1>, %a: tensor<4xf32>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{'shape' has 1 entries, expected 2}}
  %0 = nn.choose %c, %a, %b {shape = array<i64: 4>}
      : (tensor<i1>, tensor<4xf32>, tensor<2x2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @expectation_of_a_number(%a: tensor<i64>) {
  // expected-error @+1 {{the condition must be boolean[], not i64[]}}
  %0 = nn.expect "loop_ends" %a : (tensor<i64>) -> tensor<i64>
  return
}
