// RUN: quench-opt %s --nn-simplify-movement | FileCheck %s

// CHECK-LABEL: @evenly_spaced_gather
// CHECK-NEXT: %[[Y:.*]] = nn.slice %arg0 {{.*}}steps = array<i64: 1, -2>
// CHECK-NEXT: return %[[Y]]
func.func @evenly_spaced_gather(%x: tensor<2x6xf32>) -> tensor<2x3xf32> {
  %indices = nn.constant dense<[-1, 3, 1]> : tensor<3xi64>
  %0 = nn.gather %x, %indices {axis = 1} : (tensor<2x6xf32>, tensor<3xi64>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @uneven_or_out_of_range
// CHECK-COUNT-2: nn.gather
func.func @uneven_or_out_of_range(%x: tensor<6xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %uneven = nn.constant dense<[0, 1, 3]> : tensor<3xi64>
  %beyond = nn.constant dense<[4, 5, 6]> : tensor<3xi64>
  %0 = nn.gather %x, %uneven : (tensor<6xf32>, tensor<3xi64>) -> tensor<3xf32>
  %1 = nn.gather %x, %beyond : (tensor<6xf32>, tensor<3xi64>) -> tensor<3xf32>
  return %0, %1 : tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @a_cache_that_is_written_in_two_parts
// CHECK-NEXT: %[[Y:.*]] = nn.concat %arg1, %arg2 {axis = 1
// CHECK-NEXT: return %[[Y]]
func.func @a_cache_that_is_written_in_two_parts(
    %cache: tensor<2x3xf32>, %a: tensor<2x1xf32>, %b: tensor<2x2xf32>) -> tensor<2x3xf32> {
  %first = nn.constant dense<[0, 3]> : tensor<2xi64>
  %rest = nn.constant dense<[1, 2, 4, 5]> : tensor<4xi64>
  %0 = nn.reshape %cache {shape = array<i64: 6>} : (tensor<2x3xf32>) -> tensor<6xf32>
  %1 = nn.reshape %a {shape = array<i64: 2>} : (tensor<2x1xf32>) -> tensor<2xf32>
  %2 = nn.reshape %b {shape = array<i64: 4>} : (tensor<2x2xf32>) -> tensor<4xf32>
  %3 = nn.scatter "replace" %0, %first, %1 : (tensor<6xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<6xf32>
  %4 = nn.scatter "replace" %3, %rest, %2 : (tensor<6xf32>, tensor<4xi64>, tensor<4xf32>) -> tensor<6xf32>
  %5 = nn.reshape %4 {shape = array<i64: 2, 3>} : (tensor<6xf32>) -> tensor<2x3xf32>
  return %5 : tensor<2x3xf32>
}

// CHECK-LABEL: @scatters_that_stay
// CHECK-COUNT-2: nn.scatter
func.func @scatters_that_stay(%x: tensor<6xf32>, %y: tensor<2xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  %band = nn.constant dense<[0, 1]> : tensor<2xi64>
  %backwards = nn.constant dense<[4, 1]> : tensor<2xi64>
  %0 = nn.scatter "add" %x, %band, %y : (tensor<6xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<6xf32>
  %1 = nn.scatter "replace" %x, %backwards, %y : (tensor<6xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<6xf32>
  return %0, %1 : tensor<6xf32>, tensor<6xf32>
}

// CHECK-LABEL: @slice_of_one_part
// CHECK-NEXT: %[[Y:.*]] = nn.reshape %arg1
// CHECK-NEXT: return %[[Y]]
func.func @slice_of_one_part(%a: tensor<3xf32>, %b: tensor<2xf32>) -> tensor<1x2xf32> {
  %0 = nn.concat %a, %b : (tensor<3xf32>, tensor<2xf32>) -> tensor<5xf32>
  %1 = nn.reshape %0 {shape = array<i64: 1, 5>} : (tensor<5xf32>) -> tensor<1x5xf32>
  %2 = nn.slice %1 {starts = array<i64: 0, 3>, steps = array<i64: 1, 1>, shape = array<i64: 1, 2>}
      : (tensor<1x5xf32>) -> tensor<1x2xf32>
  return %2 : tensor<1x2xf32>
}
