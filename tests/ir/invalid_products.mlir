// Each rule of the products, and of a window.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @scale_without_rescale(
    %a: tensor<4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xf32>, %d: tensor<2xf32>) {
  // expected-error @+1 {{expected 3 operands, got 4}}
  %0 = nn.linear %a, %b, %c, %d
      : (tensor<4xf32>, tensor<2x4xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @rescale_without_scale(%a: tensor<4xi8>, %b: tensor<2x4xi8>, %c: tensor<2xi32>) {
  // expected-error @+1 {{expected 4 operands, got 3}}
  %0 = nn.linear %a, %b, %c {rescale = #nn.rescale<input_zero_points = [0], scales = [],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<2x4xi8>, tensor<2xi32>) -> tensor<2xi8>
  return
}

// -----

func.func @scalar_input(%a: tensor<f32>, %b: tensor<2x1xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{the input is a scalar}}
  %0 = nn.linear %a, %b, %c : (tensor<f32>, tensor<2x1xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @empty_weights(%a: tensor<0xf32>, %b: tensor<2x0xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{the weights need a static, non-empty shape of rank 2 or more, not [2, 0]}}
  %0 = nn.linear %a, %b, %c : (tensor<0xf32>, tensor<2x0xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @weights_of_rank_3(%a: tensor<4xf32>, %b: tensor<2x1x4xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{the weights must have rank 2, not [2, 1, 4]}}
  %0 = nn.linear %a, %b, %c : (tensor<4xf32>, tensor<2x1x4xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @other_channels(%a: tensor<5xf32>, %b: tensor<2x4xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{the input has 5 channels, but the weights expect 4}}
  %0 = nn.linear %a, %b, %c : (tensor<5xf32>, tensor<2x4xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @short_bias(%a: tensor<4xf32>, %b: tensor<2x4xf32>, %c: tensor<1xf32>) {
  // expected-error @+1 {{the bias and scale must have shape [2], not [1]}}
  %0 = nn.linear %a, %b, %c : (tensor<4xf32>, tensor<2x4xf32>, tensor<1xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @integer_weights_without_rescale(
    %a: tensor<4xf32>, %b: tensor<2x4xi8>, %c: tensor<2xf32>) {
  // expected-error @+1 {{the weights must be f32, not i8}}
  %0 = nn.linear %a, %b, %c : (tensor<4xf32>, tensor<2x4xi8>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @integer_input_without_rescale(%a: tensor<4xi8>, %b: tensor<2x4xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{must be f32 or f16, not i8}}
  %0 = nn.linear %a, %b, %c : (tensor<4xi8>, tensor<2x4xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @float_bias_with_rescale(
    %a: tensor<4xi8>, %b: tensor<2x4xi8>, %c: tensor<2xf32>, %d: tensor<2xf32>) {
  // expected-error @+1 {{the bias must be i32, not f32}}
  %0 = nn.linear %a, %b, %c, %d {rescale = #nn.rescale<input_zero_points = [0], scales = [],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<2x4xi8>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xi8>
  return
}

// -----

func.func @integer_scale(
    %a: tensor<4xi8>, %b: tensor<2x4xi8>, %c: tensor<2xi32>, %d: tensor<2xi32>) {
  // expected-error @+1 {{the scale must be f32, not i32}}
  %0 = nn.linear %a, %b, %c, %d {rescale = #nn.rescale<input_zero_points = [0], scales = [],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<2x4xi8>, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi8>
  return
}

// -----

func.func @scale_in_the_rescale(
    %a: tensor<4xi8>, %b: tensor<2x4xi8>, %c: tensor<2xi32>, %d: tensor<2xf32>) {
  // expected-error @+1 {{'scales' has 1 entries, expected 0}}
  %0 = nn.linear %a, %b, %c, %d {rescale = #nn.rescale<input_zero_points = [0], scales = [1.0],
      output_type = i8, output_zero_point = 0>}
      : (tensor<4xi8>, tensor<2x4xi8>, tensor<2xi32>, tensor<2xf32>) -> tensor<2xi8>
  return
}

// -----

func.func @uneven_groups(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{6 output channels do not divide into 4 groups}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>, groups = 4}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @no_groups(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{6 output channels do not divide into 0 groups}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>, groups = 0}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @no_spatial_axes(%a: tensor<1x4xf32>, %b: tensor<6x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{there must be 1 to 3 spatial axes, not 0}}
  %0 = nn.conv %a, %b, %c {strides = array<i64>, dilations = array<i64>, pads_before = array<i64>,
      pads_after = array<i64>}
      : (tensor<1x4xf32>, tensor<6x4xf32>, tensor<6xf32>) -> tensor<1x6xf32>
  return
}

// -----

func.func @too_many_strides(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{'strides' has 2 entries, expected 1}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1, 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @zero_stride(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{'strides' is [0], outside 1..16777216}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 0>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @huge_dilation(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{'dilations' is [16777217], outside 1..16777216}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 16777217>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @negative_pad_before(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{'pads_before' is [-1], outside 0..16777216}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: -1>, pads_after = array<i64: 0>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @negative_pad_after(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{'pads_after' is [-1], outside 0..16777216}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: -1>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x2x6xf32>
  return
}

// -----

func.func @pads_with_same(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{padding 'same_upper' takes no pads}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 1>, pads_after = array<i64: 0>, padding = "same_upper"}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x5x6xf32>
  return
}

// -----

func.func @input_of_another_rank(
    %a: tensor<1x5x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{a window of size [3] needs an input of rank 3, not [1, 5, 5, 4]}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x5x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @window_beyond_the_input(
    %a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{a window that spans 7 does not fit spatial axis 0 of [1, 5, 4]}}
  %0 = nn.conv %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 3>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x1x6xf32>
  return
}

// -----

func.func @transposed_with_same(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{the pads must be given}}
  %0 = nn.conv_transpose %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>, padding = "same_lower"}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x5x6xf32>
  return
}

// -----

func.func @transposed_with_another_rank(
    %a: tensor<5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{the input [5, 4] and the weights [6, 3, 4] differ in rank}}
  %0 = nn.conv_transpose %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 0>, pads_after = array<i64: 0>}
      : (tensor<5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<7x6xf32>
  return
}

// -----

func.func @cropped_below_nothing(%a: tensor<1x5x4xf32>, %b: tensor<6x3x4xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{f32[1, -1, 6] has a negative dimension}}
  %0 = nn.conv_transpose %a, %b, %c {strides = array<i64: 1>, dilations = array<i64: 1>,
      pads_before = array<i64: 8>, pads_after = array<i64: 0>}
      : (tensor<1x5x4xf32>, tensor<6x3x4xf32>, tensor<6xf32>) -> tensor<1x0x6xf32>
  return
}

// -----

func.func @product_of_halves(%a: tensor<2x3xf16>, %b: tensor<3x2xf16>) {
  // expected-error @+1 {{there is no arithmetic on f16}}
  %0 = nn.matmul %a, %b : (tensor<2x3xf16>, tensor<3x2xf16>) -> tensor<2x2xf16>
  return
}

// -----

func.func @product_of_mixed_types(%a: tensor<2x3xf32>, %b: tensor<3x2xf64>) {
  // expected-error @+1 {{the right operand must be f32, not f64}}
  %0 = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3x2xf64>) -> tensor<2x2xf32>
  return
}

// -----

func.func @product_of_vectors(%a: tensor<3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{cannot multiply [3] by [3]}}
  %0 = nn.matmul %a, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @unequal_depths(%a: tensor<2x3xf32>, %b: tensor<4x2xf32>) {
  // expected-error @+1 {{cannot multiply [2, 3] by [4, 2]}}
  %0 = nn.matmul %a, %b : (tensor<2x3xf32>, tensor<4x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @unequal_batches(%a: tensor<2x2x3xf32>, %b: tensor<5x3x2xf32>) {
  // expected-error @+1 {{shapes [2] and [5] do not broadcast}}
  %0 = nn.matmul %a, %b : (tensor<2x2x3xf32>, tensor<5x3x2xf32>) -> tensor<2x2x2xf32>
  return
}

// -----

func.func @product_with_two_scales(%a: tensor<2x3xi8>, %b: tensor<3x2xi8>) {
  // expected-error @+1 {{'scales' has 2 entries, expected 1}}
  %0 = nn.matmul %a, %b {rescale = #nn.rescale<input_zero_points = [0, 0], scales = [1.0, 1.0],
      output_type = i8, output_zero_point = 0>}
      : (tensor<2x3xi8>, tensor<3x2xi8>) -> tensor<2x2xi8>
  return
}

// -----

func.func @zero_point_beyond_sixteen_bits(
    %a: tensor<4xi16>, %b: tensor<2x4xi8>, %c: tensor<2xi32>, %d: tensor<2xf32>) {
  // expected-error @+1 {{zero point 32768 does not fit i16}}
  %0 = nn.linear %a, %b, %c, %d {rescale = #nn.rescale<input_zero_points = [-32768], scales = [],
      output_type = i16, output_zero_point = 32768>}
      : (tensor<4xi16>, tensor<2x4xi8>, tensor<2xi32>, tensor<2xf32>) -> tensor<2xi16>
  return
}

// -----

func.func @sixteen_bits_without_weights(%a: tensor<2x2xi16>) {
  // expected-error @+1 {{a quantized input must be i8, not i16}}
  %0 = nn.matmul %a, %a {rescale = #nn.rescale<input_zero_points = [0, 0], scales = [1.0],
      output_type = f32, output_zero_point = 0>}
      : (tensor<2x2xi16>, tensor<2x2xi16>) -> tensor<2x2xf32>
  return
}
