// The rules of attention and the recurrent cells.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @attention_of_matrices(%a: tensor<3x8xf32>, %b: tensor<3x8xf32>, %c: tensor<3x8xf32>) {
  // expected-error @+1 {{each operand must be f32 of rank 4, not f32[3, 8]}}
  %0 = nn.attention %a, %b, %c
      : (tensor<3x8xf32>, tensor<3x8xf32>, tensor<3x8xf32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @heads_that_do_not_divide(
    %a: tensor<1x5x3x8xf32>, %b: tensor<1x5x2x8xf32>, %c: tensor<1x5x2x8xf32>) {
  // expected-error @+1 {{the key's 2 heads do not divide the query's 3}}
  %0 = nn.attention %a, %b, %c
      : (tensor<1x5x3x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32>) -> tensor<1x5x3x8xf32>
  return
}

// -----

func.func @fewer_values_than_keys(
    %a: tensor<1x5x2x8xf32>, %b: tensor<1x5x2x8xf32>, %c: tensor<1x4x2x8xf32>) {
  // expected-error @+1 {{the value must be f32[1, 5, 2, 8], not f32[1, 4, 2, 8]}}
  %0 = nn.attention %a, %b, %c
      : (tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x4x2x8xf32>) -> tensor<1x5x2x8xf32>
  return
}

// -----

func.func @short_mask(
    %a: tensor<1x5x2x8xf32>, %b: tensor<1x5x2x8xf32>, %c: tensor<1x5x2x8xf32>, %d: tensor<1x1x5x4xf32>) {
  // expected-error @+1 {{the mask: cannot broadcast [1, 1, 5, 4] to [1, 2, 5, 5]}}
  %0 = nn.attention %a, %b, %c, %d
      : (tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x5x2x8xf32>, tensor<1x1x5x4xf32>) -> tensor<1x5x2x8xf32>
  return
}

// -----

func.func @lstm_without_a_cell(
    %a: tensor<5x1x8xf32>, %b: tensor<8x2xf32>, %c: tensor<8xf32>, %d: tensor<1x2xf32>) {
  // expected-error @+1 {{expected 5 operands, got 4}}
  %0:2 = nn.recurrent "lstm" %a, %b, %c, %d
      : (tensor<5x1x8xf32>, tensor<8x2xf32>, tensor<8xf32>, tensor<1x2xf32>) -> (tensor<5x1x2xf32>, tensor<5x1x2xf32>)
  return
}

// -----

func.func @gru_with_two_gates(
    %a: tensor<5x1x4xf32>, %b: tensor<4x2xf32>, %c: tensor<4xf32>, %d: tensor<1x2xf32>) {
  // expected-error @+1 {{the input must be f32[5, 1, 6], not f32[5, 1, 4]}}
  %0:2 = nn.recurrent "gru" %a, %b, %c, %d
      : (tensor<5x1x4xf32>, tensor<4x2xf32>, tensor<4xf32>, tensor<1x2xf32>) -> (tensor<5x1x2xf32>, tensor<5x1x2xf32>)
  return
}

// -----

func.func @state_of_another_batch(
    %a: tensor<5x3x2xf32>, %b: tensor<2x2xf32>, %c: tensor<2xf32>, %d: tensor<1x2xf32>) {
  // expected-error @+1 {{the hidden state must be f32[3, 2], not f32[1, 2]}}
  %0 = nn.recurrent "rnn" %a, %b, %c, %d
      : (tensor<5x3x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<1x2xf32>) -> tensor<5x3x2xf32>
  return
}

// -----

func.func @too_few_parameters(
    %a: tensor<5x1x2xf32>, %b: tensor<2x2xf32>, %c: tensor<2xf32>, %d: tensor<1x2xf32>) {
  // expected-error @+1 {{'alphas' has 1 entries, expected 3}}
  %0 = nn.recurrent "rnn" %a, %b, %c, %d {alphas = array<f32: 1.0>}
      : (tensor<5x1x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<1x2xf32>) -> tensor<5x1x2xf32>
  return
}
