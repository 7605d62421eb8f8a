// RUN: quench-opt %s --nn-recognize-norms --nn-fold-into-weights | FileCheck %s

!t = tensor<3x2xf32>
!rows = tensor<3x1xf32>
!channels = tensor<1x2xf32>
!s = tensor<1x1xf32>

// CHECK-LABEL: @pytorch
// CHECK-DAG: %[[SCALE:.*]] = nn.constant dense<[2.000000e+00, 3.000000e+00]>
// CHECK-DAG: %[[BIAS:.*]] = nn.constant dense<[4.000000e+00, 5.000000e+00]>
// CHECK: %[[Y:.*]] = nn.norm "layer" %arg0, %[[SCALE]], %[[BIAS]] {epsilon = 2.500000e-01
// CHECK-NEXT: return %[[Y]]
func.func @pytorch(%x: !t) -> !t {
  %two = nn.constant dense<2.0> : !s
  %epsilon = nn.constant dense<0.25> : !s
  %scale = nn.constant dense<[[2.0, 3.0]]> : !channels
  %bias = nn.constant dense<[[4.0, 5.0]]> : !channels
  %mean = nn.reduce "mean" %x {axes = array<i64: 1>} : (!t) -> !rows
  %d = nn.binary "sub" %x, %mean : (!t, !rows) -> !t
  %0 = nn.binary "pow" %d, %two : (!t, !s) -> !t
  %1 = nn.reduce "mean" %0 {axes = array<i64: 1>} : (!t) -> !rows
  %2 = nn.binary "add" %1, %epsilon : (!rows, !s) -> !rows
  %3 = nn.unary "sqrt" %2 : (!rows) -> !rows
  %4 = nn.binary "div" %d, %3 : (!t, !rows) -> !t
  %5 = nn.binary "mul" %scale, %4 : (!channels, !t) -> !t
  %6 = nn.binary "add" %5, %bias : (!t, !channels) -> !t
  return %6 : !t
}

// CHECK-LABEL: @tensorflow
// CHECK-DAG: %[[SCALE:.*]] = nn.constant dense<[2.000000e+00, 3.000000e+00]>
// CHECK-DAG: %[[BIAS:.*]] = nn.constant dense<[4.000000e+00, 5.000000e+00]>
// CHECK: %[[Y:.*]] = nn.norm "layer" %arg0, %[[SCALE]], %[[BIAS]] {epsilon = 2.500000e-01
// CHECK-NEXT: return %[[Y]]
func.func @tensorflow(%x: !t) -> !t {
  %epsilon = nn.constant dense<0.25> : !s
  %scale = nn.constant dense<[[2.0, 3.0]]> : !channels
  %bias = nn.constant dense<[[4.0, 5.0]]> : !channels
  %mean = nn.reduce "mean" %x {axes = array<i64: 1>} : (!t) -> !rows
  %d = nn.binary "sub" %x, %mean : (!t, !rows) -> !t
  %0 = nn.binary "mul" %d, %d : (!t, !t) -> !t
  %1 = nn.reduce "mean" %0 {axes = array<i64: 1>} : (!t) -> !rows
  %2 = nn.binary "add" %1, %epsilon : (!rows, !s) -> !rows
  %3 = nn.unary "sqrt" %2 : (!rows) -> !rows
  %4 = nn.unary "reciprocal" %3 : (!rows) -> !rows
  %factor = nn.binary "mul" %4, %scale : (!rows, !channels) -> !t
  %5 = nn.binary "mul" %x, %factor : (!t, !t) -> !t
  %6 = nn.binary "mul" %mean, %factor : (!rows, !t) -> !t
  %7 = nn.binary "sub" %bias, %6 : (!channels, !t) -> !t
  %8 = nn.binary "add" %5, %7 : (!t, !t) -> !t
  return %8 : !t
}

// CHECK-LABEL: @rms_along_another_axis
// CHECK: %[[ROWS:.*]] = nn.transpose %arg0
// CHECK-NEXT: %[[NORMAL:.*]] = nn.norm "rms" %[[ROWS]]
// CHECK-NEXT: %[[Y:.*]] = nn.transpose %[[NORMAL]]
// CHECK-NEXT: return %[[Y]]
func.func @rms_along_another_axis(%x: !t) -> !t {
  %one = nn.constant dense<1.0> : !s
  %epsilon = nn.constant dense<0.25> : !s
  %0 = nn.binary "mul" %x, %x : (!t, !t) -> !t
  %1 = nn.reduce "mean" %0 {axes = array<i64: 0>} : (!t) -> !channels
  %2 = nn.binary "add" %1, %epsilon : (!channels, !s) -> !channels
  %3 = nn.unary "sqrt" %2 : (!channels) -> !channels
  %4 = nn.binary "div" %one, %3 : (!s, !channels) -> !channels
  %5 = nn.binary "mul" %x, %4 : (!t, !channels) -> !t
  return %5 : !t
}

// CHECK-LABEL: @epsilon_outside_the_root
// CHECK-NOT: nn.norm
func.func @epsilon_outside_the_root(%x: !t) -> !t {
  %epsilon = nn.constant dense<0.25> : !s
  %0 = nn.binary "mul" %x, %x : (!t, !t) -> !t
  %1 = nn.reduce "mean" %0 {axes = array<i64: 1>} : (!t) -> !rows
  %2 = nn.unary "sqrt" %1 : (!rows) -> !rows
  %3 = nn.binary "add" %2, %epsilon : (!rows, !s) -> !rows
  %4 = nn.binary "div" %x, %3 : (!t, !rows) -> !t
  return %4 : !t
}

// CHECK-LABEL: @mean_stays_in_the_numerator
// CHECK-NOT: nn.norm
func.func @mean_stays_in_the_numerator(%x: !t) -> !t {
  %mean = nn.reduce "mean" %x {axes = array<i64: 1>} : (!t) -> !rows
  %d = nn.binary "sub" %x, %mean : (!t, !rows) -> !t
  %0 = nn.binary "mul" %d, %d : (!t, !t) -> !t
  %1 = nn.reduce "mean" %0 {axes = array<i64: 1>} : (!t) -> !rows
  %2 = nn.unary "sqrt" %1 : (!rows) -> !rows
  %3 = nn.binary "div" %x, %2 : (!t, !rows) -> !t
  return %3 : !t
}

// CHECK-LABEL: @moments_over_both_axes
// CHECK: %[[ROW:.*]] = nn.reshape %arg0 {shape = array<i64: 6>}
// CHECK-NEXT: %[[Y:.*]] = nn.norm "layer" %[[ROW]]
// CHECK-NEXT: nn.reshape %[[Y]]
func.func @moments_over_both_axes(%x: !t) -> !t {
  %mean = nn.reduce "mean" %x {axes = array<i64: 0, 1>} : (!t) -> !s
  %0 = nn.binary "mul" %x, %x : (!t, !t) -> !t
  %1 = nn.reduce "mean" %0 {axes = array<i64: 0, 1>} : (!t) -> !s
  %2 = nn.binary "mul" %mean, %mean : (!s, !s) -> !s
  %3 = nn.binary "sub" %1, %2 : (!s, !s) -> !s
  %4 = nn.unary "sqrt" %3 : (!s) -> !s
  %5 = nn.binary "sub" %x, %mean : (!t, !s) -> !t
  %6 = nn.binary "div" %5, %4 : (!t, !s) -> !t
  return %6 : !t
}
