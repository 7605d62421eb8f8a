// Each rule of the ops that move data.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @other_element_count(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot reshape [2, 3] to [7]}}
  %0 = nn.reshape %a {shape = array<i64: 7>} : (tensor<2x3xf32>) -> tensor<7xf32>
  return
}

// -----

func.func @repeated_axis(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{[0, 0] is not a permutation of the axes of [2, 3]}}
  %0 = nn.transpose %a {permutation = array<i64: 0, 0>} : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @no_starts(%a: tensor<4xf32>) {
  // expected-error @+1 {{'starts' has 0 entries, expected 1}}
  %0 = nn.slice %a {starts = array<i64>, steps = array<i64: 1>, shape = array<i64: 2>}
      : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @no_steps(%a: tensor<4xf32>) {
  // expected-error @+1 {{'steps' has 0 entries, expected 1}}
  %0 = nn.slice %a {starts = array<i64: 0>, steps = array<i64>, shape = array<i64: 2>}
      : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @no_shape(%a: tensor<4xf32>) {
  // expected-error @+1 {{'shape' has 0 entries, expected 1}}
  %0 = nn.slice %a {starts = array<i64: 0>, steps = array<i64: 1>, shape = array<i64>}
      : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @zero_step(%a: tensor<4xf32>) {
  // expected-error @+1 {{the steps [0] do not suit [4]}}
  %0 = nn.slice %a {starts = array<i64: 0>, steps = array<i64: 0>, shape = array<i64: 2>}
      : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_past_the_end(%a: tensor<4xf32>) {
  // expected-error @+1 {{position 4 is outside axis 0 of [4]}}
  %0 = nn.slice %a {starts = array<i64: 2>, steps = array<i64: 2>, shape = array<i64: 2>}
      : (tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @slice_before_the_start(%a: tensor<4xf32>) {
  // expected-error @+1 {{position -1 is outside axis 0 of [4]}}
  %0 = nn.slice %a {starts = array<i64: 1>, steps = array<i64: -1>, shape = array<i64: 3>}
      : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @nothing_to_join() {
  // expected-error @+1 {{there is nothing to join}}
  %0 = nn.concat : () -> tensor<4xf32>
  return
}

// -----

func.func @join_on_a_missing_axis(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = nn.concat %a, %b {axis = 1} : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @join_of_other_shapes(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @+1 {{cannot join f32[2, 3] and f32[2, 4] along axis 0}}
  %0 = nn.concat %a, %b : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @join_of_other_types(%a: tensor<4xf32>, %b: tensor<4xi8>) {
  // expected-error @+1 {{cannot join f32[4] and i8[4] along axis 0}}
  %0 = nn.concat %a, %b : (tensor<4xf32>, tensor<4xi8>) -> tensor<8xf32>
  return
}

// -----

func.func @fill_that_is_a_vector(%a: tensor<4xf32>, %b: tensor<1xf32>) {
  // expected-error @+1 {{the fill must be a scalar of f32, not f32[1]}}
  %0 = nn.pad %a, %b {before = array<i64: 1>, after = array<i64: 1>}
      : (tensor<4xf32>, tensor<1xf32>) -> tensor<6xf32>
  return
}

// -----

func.func @no_amounts_before(%a: tensor<4xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{'before' has 0 entries, expected 1}}
  %0 = nn.pad %a, %b {before = array<i64>, after = array<i64: 1>}
      : (tensor<4xf32>, tensor<f32>) -> tensor<5xf32>
  return
}

// -----

func.func @no_amounts_after(%a: tensor<4xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{'after' has 0 entries, expected 1}}
  %0 = nn.pad %a, %b {before = array<i64: 1>, after = array<i64>}
      : (tensor<4xf32>, tensor<f32>) -> tensor<5xf32>
  return
}

// -----

func.func @negative_amount(%a: tensor<4xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{the pads [-1] and [1] must not be negative}}
  %0 = nn.pad %a, %b {before = array<i64: -1>, after = array<i64: 1>}
      : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @edge_of_nothing(%a: tensor<0xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{mode 'edge' cannot pad the empty axis 0}}
  %0 = nn.pad %a, %b {before = array<i64: 1>, after = array<i64: 1>, mode = "edge"}
      : (tensor<0xf32>, tensor<f32>) -> tensor<2xf32>
  return
}

// -----

func.func @broadcast_to_another_rank(%a: tensor<4xf32>) {
  // expected-error @+1 {{'shape' has 2 entries, expected 1}}
  %0 = nn.broadcast %a {shape = array<i64: 2, 4>} : (tensor<4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @broadcast_of_a_long_axis(%a: tensor<4xf32>) {
  // expected-error @+1 {{cannot broadcast [4] to [8]}}
  %0 = nn.broadcast %a {shape = array<i64: 8>} : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @gather_on_a_missing_axis(%a: tensor<4xf32>, %b: tensor<2xi64>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = nn.gather %a, %b {axis = 1} : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @float_indices(%a: tensor<4xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{the indices must be i32 or i64, not f32}}
  %0 = nn.gather %a, %b : (tensor<4xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @gather_above_the_rank_limit(%a: tensor<1x1x1x1x1xf32>, %b: tensor<1x1x1x1x1xi64>) {
  // expected-error @+1 {{the result has rank 9, above the limit of 8}}
  %0 = nn.gather %a, %b : (tensor<1x1x1x1x1xf32>, tensor<1x1x1x1x1xi64>) -> tensor<1xf32>
  return
}
