// RUN: quench-opt %s --nn-recognize-attention | FileCheck %s --check-prefix WHOLE
// RUN: quench-opt %s --nn-recognize-attention --nn-expand-attention | FileCheck %s --check-prefix PARTS

!rows = tensor<1x2x8x4xf32>
!columns = tensor<1x2x4x8xf32>
!scores = tensor<1x2x8x8xf32>
!mask = tensor<1x1x1x8xf32>
!s = tensor<1x1x1x1xf32>

// WHOLE-LABEL: @three_scalings
// WHOLE-NEXT: %[[Y:.*]] = nn.attention %arg0, %arg1, %arg2, %arg3 {scale = 6.250000e-02
// WHOLE-NEXT: return %[[Y]]
// PARTS-LABEL: @three_scalings
// PARTS-NEXT: %[[SCALE:.*]] = nn.constant dense<6.250000e-02>
// PARTS-NEXT: %[[QUERY:.*]] = nn.binary "mul" %arg0, %[[SCALE]]
// PARTS-NEXT: %[[KEY:.*]] = nn.transpose %arg1
// PARTS-NEXT: %[[SCORES:.*]] = nn.matmul %[[QUERY]], %[[KEY]]
// PARTS-NEXT: %[[MASKED:.*]] = nn.binary "add" %[[SCORES]], %arg3
// PARTS-NEXT: %[[WEIGHTS:.*]] = nn.softmax %[[MASKED]]
// PARTS-NEXT: nn.matmul %[[WEIGHTS]], %arg2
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

// WHOLE-LABEL: @softmax_over_queries
// WHOLE-NOT: nn.attention
func.func @softmax_over_queries(%query: !rows, %key: !columns, %value: !rows) -> !rows {
  %0 = nn.matmul %query, %key : (!rows, !columns) -> !scores
  %1 = nn.softmax %0 {axis = 2} : (!scores) -> !scores
  %2 = nn.matmul %1, %value : (!scores, !rows) -> !rows
  return %2 : !rows
}

// WHOLE-LABEL: @weights_are_an_output
// WHOLE-NOT: nn.attention
func.func @weights_are_an_output(%query: !rows, %key: !columns, %value: !rows) -> (!rows, !scores) {
  %0 = nn.matmul %query, %key : (!rows, !columns) -> !scores
  %1 = nn.softmax %0 {axis = 3} : (!scores) -> !scores
  %2 = nn.matmul %1, %value : (!scores, !rows) -> !rows
  return %2, %1 : !rows, !scores
}

// WHOLE-LABEL: @shared_heads
// PARTS-LABEL: @shared_heads
// PARTS: nn.matmul {{.*}} (tensor<1x1x16x4xf32>, tensor<1x1x4x8xf32>)
// PARTS: nn.softmax {{.*}} (tensor<1x2x8x8xf32>)
// PARTS: nn.matmul {{.*}} (tensor<1x1x16x8xf32>, tensor<1x1x8x4xf32>)
func.func @shared_heads(%query: !rows, %key: tensor<1x1x8x4xf32>) -> !rows {
  %0 = nn.attention %query, %key, %key : (!rows, tensor<1x1x8x4xf32>, tensor<1x1x8x4xf32>) -> !rows
  return %0 : !rows
}
