// RUN: quench-opt %s --nn-recognize-attention | FileCheck %s

!rows = tensor<1x2x8x4xf32>
!columns = tensor<1x2x4x8xf32>
!scores = tensor<1x2x8x8xf32>
!flags = tensor<1x2x8x8xi1>
!mask = tensor<1x1x1x8xf32>
!s = tensor<1x1x1x1xf32>

// CHECK-LABEL: @three_scalings
// CHECK-DAG: %[[QUERY:.*]] = nn.transpose %arg0 {permutation = array<i64: 0, 2, 1, 3>}
// CHECK-DAG: %[[KEY:.*]] = nn.transpose %arg1 {permutation = array<i64: 0, 2, 1, 3>}
// CHECK-DAG: %[[VALUE:.*]] = nn.transpose %arg2 {permutation = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: %[[Y:.*]] = nn.attention %[[QUERY]], %[[KEY]], %[[VALUE]], %arg3 {scale = 6.250000e-02
// CHECK-NEXT: %[[BACK:.*]] = nn.transpose %[[Y]] {permutation = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: return %[[BACK]]
func.func @three_scalings(%query: !rows, %key: !rows, %value: !rows, %mask: !mask) -> !rows {
  %half = nn.constant dense<0.5> : !s
  %four = nn.constant dense<4.0> : !s
  %0 = nn.transpose %key {permutation = array<i64: 0, 1, 3, 2>} : (!rows) -> !columns
  %1 = nn.binary "mul" %query, %half : (!rows, !s) -> !rows
  %2 = nn.binary "mul" %0, %half : (!columns, !s) -> !columns
  %3 = nn.matmul %1, %2 : (!rows, !columns) -> !scores
  %4 = nn.binary "div" %3, %four : (!scores, !s) -> !scores
  %5 = nn.binary "add" %mask, %4 : (!mask, !scores) -> !scores
  %6 = nn.softmax %5 {axis = 3} : (!scores) -> !scores
  %7 = nn.matmul %6, %value : (!scores, !rows) -> !rows
  return %7 : !rows
}

// CHECK-LABEL: @split_heads_need_no_transposes
// CHECK-NEXT: %[[Y:.*]] = nn.attention %arg0, %arg0, %arg0
// CHECK-NEXT: return %[[Y]]
func.func @split_heads_need_no_transposes(%x: tensor<1x8x2x4xf32>) -> tensor<1x8x2x4xf32> {
  %0 = nn.transpose %x {permutation = array<i64: 0, 2, 1, 3>} : (tensor<1x8x2x4xf32>) -> !rows
  %1 = nn.transpose %x {permutation = array<i64: 0, 2, 3, 1>} : (tensor<1x8x2x4xf32>) -> !columns
  %2 = nn.matmul %0, %1 : (!rows, !columns) -> !scores
  %3 = nn.softmax %2 {axis = 3} : (!scores) -> !scores
  %4 = nn.matmul %3, %0 : (!scores, !rows) -> !rows
  %5 = nn.transpose %4 {permutation = array<i64: 0, 2, 1, 3>} : (!rows) -> tensor<1x8x2x4xf32>
  return %5 : tensor<1x8x2x4xf32>
}

// CHECK-LABEL: @guarded_against_nan
// CHECK: nn.attention
// CHECK-NOT: nn.select
// CHECK-LABEL: @nan_becomes_one
// CHECK-NOT: nn.attention
func.func @guarded_against_nan(%query: !rows, %key: !columns, %value: !rows) -> !rows {
  %true = nn.constant dense<true> : tensor<1x1x1x1xi1>
  %zero = nn.constant dense<0.0> : !s
  %0 = nn.matmul %query, %key : (!rows, !columns) -> !scores
  %1 = nn.softmax %0 {axis = 3} : (!scores) -> !scores
  %2 = nn.compare "equal" %1, %1 : (!scores, !scores) -> !flags
  %3 = nn.binary "bit_xor" %2, %true : (!flags, tensor<1x1x1x1xi1>) -> !flags
  %4 = nn.select %3, %zero, %1 : (!flags, !s, !scores) -> !scores
  %5 = nn.matmul %4, %value : (!scores, !rows) -> !rows
  return %5 : !rows
}
func.func @nan_becomes_one(%query: !rows, %key: !columns, %value: !rows) -> !rows {
  %true = nn.constant dense<true> : tensor<1x1x1x1xi1>
  %one = nn.constant dense<1.0> : !s
  %0 = nn.matmul %query, %key : (!rows, !columns) -> !scores
  %1 = nn.softmax %0 {axis = 3} : (!scores) -> !scores
  %2 = nn.compare "equal" %1, %1 : (!scores, !scores) -> !flags
  %3 = nn.binary "bit_xor" %2, %true : (!flags, tensor<1x1x1x1xi1>) -> !flags
  %4 = nn.select %3, %one, %1 : (!flags, !s, !scores) -> !scores
  %5 = nn.matmul %4, %value : (!scores, !rows) -> !rows
  return %5 : !rows
}

// CHECK-LABEL: @softmax_over_queries
// CHECK-NOT: nn.attention
func.func @softmax_over_queries(%query: !rows, %key: !columns, %value: !rows) -> !rows {
  %0 = nn.matmul %query, %key : (!rows, !columns) -> !scores
  %1 = nn.softmax %0 {axis = 2} : (!scores) -> !scores
  %2 = nn.matmul %1, %value : (!scores, !rows) -> !rows
  return %2 : !rows
}

// CHECK-LABEL: @weights_are_an_output
// CHECK-NOT: nn.attention
func.func @weights_are_an_output(%query: !rows, %key: !columns, %value: !rows) -> (!rows, !scores) {
  %0 = nn.matmul %query, %key : (!rows, !columns) -> !scores
  %1 = nn.softmax %0 {axis = 3} : (!scores) -> !scores
  %2 = nn.matmul %1, %value : (!scores, !rows) -> !rows
  return %2, %1 : !rows, !scores
}
