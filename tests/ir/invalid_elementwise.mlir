// Each rule of the elementwise ops, and of a rescale.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @unknown_kind(%a: tensor<4xf32>) {
  // expected-error @+1 {{attribute 'kind': }}
  %0 = nn.unary "swish" %a : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @arithmetic_on_half(%a: tensor<4xf16>) {
  // expected-error @+1 {{there is no arithmetic on f16}}
  %0 = nn.unary "abs" %a : (tensor<4xf16>) -> tensor<4xf16>
  return
}

// -----

func.func @exp_of_integers(%a: tensor<4xi32>) {
  // expected-error @+1 {{'exp' needs a float input, not i32}}
  %0 = nn.unary "exp" %a : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @nan_parameter(%a: tensor<4xf32>) {
  // expected-error @+1 {{a parameter is NaN}}
  %0 = nn.unary "elu" %a {alpha = 0x7FC00000 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @limits_out_of_order(%a: tensor<4xf32>) {
  // expected-error @+1 {{the limits 2 and 1 are out of order}}
  %0 = nn.unary "clamp" %a {alpha = 2.0 : f32, beta = 1.0 : f32} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @wrong_result(%a: tensor<4xf32>) {
  // expected-error @+1 {{declares f32[5] but gives f32[4]}}
  %0 = nn.unary "abs" %a : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @sum_of_booleans(%a: tensor<4xi1>, %b: tensor<4xi1>) {
  // expected-error @+1 {{there is no arithmetic on boolean}}
  %0 = nn.binary "add" %a, %b : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  return
}

// -----

func.func @mixed_types(%a: tensor<4xf32>, %b: tensor<4xi32>) {
  // expected-error @+1 {{the right operand must be f32, not i32}}
  %0 = nn.binary "add" %a, %b : (tensor<4xf32>, tensor<4xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @unequal_ranks(%a: tensor<1x4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{shapes [1, 4] and [4] differ in rank}}
  %0 = nn.binary "add" %a, %b : (tensor<1x4xf32>, tensor<4xf32>) -> tensor<1x4xf32>
  return
}

// -----

func.func @no_broadcast(%a: tensor<4xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{shapes [4] and [3] do not broadcast}}
  %0 = nn.binary "add" %a, %b : (tensor<4xf32>, tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @rescaled_division(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{'div' takes no rescale}}
  %0 = nn.binary "div" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0],
      scales = [1.0, 1.0], output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @too_few_zero_points(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{'input_zero_points' has 1 entries, expected 2}}
  %0 = nn.binary "mul" %a, %b {rescale = #nn.rescale<input_zero_points = [0], scales = [1.0],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @too_few_scales(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{'scales' has 1 entries, expected 2}}
  %0 = nn.binary "add" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0], scales = [1.0],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @too_many_scales_to_hold(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{3 entries are above the limit of 2}}
  %0 = nn.binary "add" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0],
      scales = [1.0, 1.0, 1.0], output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @rescale_of_floats(%a: tensor<4xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{a quantized input must be i8, not f32}}
  %0 = nn.binary "add" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0],
      scales = [1.0, 1.0], output_type = i8, output_zero_point = 0>}
      : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi8>
  return
}

// -----

func.func @wide_input_zero_point(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{zero point 128 does not fit i8}}
  %0 = nn.binary "mul" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 128], scales = [1.0],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @wide_output_zero_point(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{zero point -129 does not fit i8}}
  %0 = nn.binary "mul" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0], scales = [1.0],
      output_type = i8, output_zero_point = -129>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @infinite_scale(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{scale inf is not finite}}
  %0 = nn.binary "mul" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0],
      scales = [0x7F800000], output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @rescale_to_i32(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{a rescaled result must be i8 or f32, not i32}}
  %0 = nn.binary "mul" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0], scales = [1.0],
      output_type = i32, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @float_with_zero_point(%a: tensor<4xi8>, %b: tensor<4xi8>) {
  // expected-error @+1 {{a float result has no zero point, but got 3}}
  %0 = nn.binary "mul" %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0], scales = [1.0],
      output_type = f32, output_zero_point = 3>}
      : (tensor<4xi8>, tensor<4xi8>) -> tensor<4xf32>
  return
}

// -----

func.func @cast_to_another_type(%a: tensor<4xf32>) {
  // expected-error @+1 {{declares i64[4] but gives i32[4]}}
  %0 = nn.cast %a {to = "i32"} : (tensor<4xf32>) -> tensor<4xi64>
  return
}

// -----

func.func @lookup_of_floats(%a: tensor<4xf32>, %b: tensor<256xi8>) {
  // expected-error @+1 {{must be i8, not f32}}
  %0 = nn.lookup %a, %b : (tensor<4xf32>, tensor<256xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @table_of_i32(%a: tensor<4xi8>, %b: tensor<256xi32>) {
  // expected-error @+1 {{the table must be i8 or f32, not i32}}
  %0 = nn.lookup %a, %b : (tensor<4xi8>, tensor<256xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @short_table(%a: tensor<4xi8>, %b: tensor<255xi8>) {
  // expected-error @+1 {{the table must have shape [256], not [255]}}
  %0 = nn.lookup %a, %b : (tensor<4xi8>, tensor<255xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @quantize_integers(%a: tensor<4xi32>, %b: tensor<f32>, %c: tensor<i8>) {
  // expected-error @+1 {{must be f32, not i32}}
  %0 = nn.quantize %a, %b, %c : (tensor<4xi32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return
}

// -----

func.func @quantize_to_i32(%a: tensor<4xf32>, %b: tensor<f32>, %c: tensor<i32>) {
  // expected-error @+1 {{cannot quantize to i32}}
  %0 = nn.quantize %a, %b, %c : (tensor<4xf32>, tensor<f32>, tensor<i32>) -> tensor<4xi32>
  return
}

// -----

func.func @integer_scale(%a: tensor<4xf32>, %b: tensor<i32>, %c: tensor<i8>) {
  // expected-error @+1 {{the scale must be f32, not i32}}
  %0 = nn.quantize %a, %b, %c : (tensor<4xf32>, tensor<i32>, tensor<i8>) -> tensor<4xi8>
  return
}

// -----

func.func @float_zero_point(%a: tensor<4xf32>, %b: tensor<f32>, %c: tensor<f32>) {
  // expected-error @+1 {{the zero point must be i8 or u8 or i16 or u16 or i32, not f32}}
  %0 = nn.quantize %a, %b, %c : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @scale_unlike_zero_point(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<i8>) {
  // expected-error @+1 {{the scale has shape [4] but the zero point has []}}
  %0 = nn.quantize %a, %b, %c : (tensor<4xf32>, tensor<4xf32>, tensor<i8>) -> tensor<4xi8>
  return
}

// -----

func.func @scale_on_a_missing_axis(%a: tensor<4xf32>, %b: tensor<4xf32>, %c: tensor<4xi8>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = nn.quantize %a, %b, %c {axis = 1}
      : (tensor<4xf32>, tensor<4xf32>, tensor<4xi8>) -> tensor<4xi8>
  return
}

// -----

func.func @scale_unlike_its_axis(%a: tensor<4xi8>, %b: tensor<3xf32>, %c: tensor<3xi8>) {
  // expected-error @+1 {{a scale of shape [3] does not match axis 0 of i8[4]}}
  %0 = nn.dequantize %a, %b, %c : (tensor<4xi8>, tensor<3xf32>, tensor<3xi8>) -> tensor<4xf32>
  return
}

// -----

func.func @input_unlike_zero_point(%a: tensor<4xui8>, %b: tensor<f32>, %c: tensor<i8>) {
  // expected-error @+1 {{must be i8, not u8}}
  %0 = nn.dequantize %a, %b, %c : (tensor<4xui8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  return
}
