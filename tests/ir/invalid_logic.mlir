// The rules of comparison, selection and the ops on bits.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @bits_of_floats(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{'bit_and' needs integers, not f32}}
  %0 = nn.binary "bit_and" %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @shift_of_booleans(%a: tensor<4xi1>, %b: tensor<4xi1>) {
  // expected-error @+1 {{'shift_left' needs integers, not boolean}}
  %0 = nn.binary "shift_left" %a, %b : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  return
}

// -----

func.func @compare_of_mixed_types(%a: tensor<4xf32>, %b: tensor<4xi32>) {
  // expected-error @+1 {{the right operand must be f32, not i32}}
  %0 = nn.compare "less" %a, %b : (tensor<4xf32>, tensor<4xi32>) -> tensor<4xi1>
  return
}

// -----

func.func @compare_that_does_not_broadcast(%a: tensor<4xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{shapes [4] and [3] do not broadcast}}
  %0 = nn.compare "equal" %a, %b : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xi1>
  return
}

// -----

func.func @select_by_a_number(%a: tensor<4xi8>, %b: tensor<4xf32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{the condition must be boolean, not i8}}
  %0 = nn.select %a, %b, %c : (tensor<4xi8>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @select_of_mixed_types(%a: tensor<4xi1>, %b: tensor<4xf32>, %c: tensor<4xf64>) {
  // expected-error @+1 {{the second choice must be f32, not f64}}
  %0 = nn.select %a, %b, %c : (tensor<4xi1>, tensor<4xf32>, tensor<4xf64>) -> tensor<4xf32>
  return
}

// -----

func.func @select_that_does_not_broadcast(%a: tensor<3xi1>, %b: tensor<4xf32>, %c: tensor<1xf32>) {
  // expected-error @+1 {{shapes [3] and [4] do not broadcast}}
  %0 = nn.select %a, %b, %c : (tensor<3xi1>, tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @bitcast_to_another_width(%a: tensor<4xf32>) {
  // expected-error @+1 {{f32 and i64 differ in width}}
  %0 = nn.bitcast %a {to = "i64"} : (tensor<4xf32>) -> tensor<4xi64>
  return
}
