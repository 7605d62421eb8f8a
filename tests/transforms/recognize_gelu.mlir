// RUN: quench-opt %s --nn-recognize-activations | FileCheck %s

!t = tensor<4xf32>
!s = tensor<1xf32>

// CHECK-LABEL: @pytorch
// CHECK-NEXT: %[[Y:.*]] = nn.unary "gelu" %arg0
// CHECK-NEXT: return %[[Y]]
func.func @pytorch(%x: !t) -> !t {
  %root = nn.constant dense<1.41421354> : !s
  %one = nn.constant dense<1.0> : !s
  %half = nn.constant dense<0.5> : !s
  %0 = nn.binary "div" %x, %root : (!t, !s) -> !t
  %1 = nn.unary "erf" %0 : (!t) -> !t
  %2 = nn.binary "add" %1, %one : (!t, !s) -> !t
  %3 = nn.binary "mul" %x, %2 : (!t, !t) -> !t
  %4 = nn.binary "mul" %3, %half : (!t, !s) -> !t
  return %4 : !t
}

// TensorFlow's `x/2 * erfc(-x / sqrt(2))`.
// CHECK-LABEL: @complementary
// CHECK-NEXT: %[[Y:.*]] = nn.unary "gelu" %arg0
// CHECK-NEXT: return %[[Y]]
func.func @complementary(%x: !t) -> !t {
  %root = nn.constant dense<0.707106769> : !s
  %one = nn.constant dense<1.0> : !s
  %half = nn.constant dense<0.5> : !s
  %0 = nn.unary "neg" %x : (!t) -> !t
  %1 = nn.binary "mul" %0, %root : (!t, !s) -> !t
  %2 = nn.unary "erf" %1 : (!t) -> !t
  %3 = nn.binary "sub" %one, %2 : (!s, !t) -> !t
  %4 = nn.binary "mul" %half, %x : (!s, !t) -> !t
  %5 = nn.binary "mul" %4, %3 : (!t, !t) -> !t
  return %5 : !t
}

// CHECK-LABEL: @tanh_of_a_product
// CHECK-NEXT: %[[X:.*]] = nn.binary "mul" %arg0, %arg1
// CHECK-NEXT: %[[Y:.*]] = nn.unary "gelu_tanh" %[[X]]
// CHECK-NEXT: return %[[Y]]
func.func @tanh_of_a_product(%a: !t, %b: !t) -> !t {
  %three = nn.constant dense<3.0> : !s
  %cubic = nn.constant dense<0.044715> : !s
  %slope = nn.constant dense<0.797884583> : !s
  %one = nn.constant dense<1.0> : !s
  %half = nn.constant dense<0.5> : !s
  %x = nn.binary "mul" %a, %b : (!t, !t) -> !t
  %0 = nn.binary "pow" %x, %three : (!t, !s) -> !t
  %1 = nn.binary "mul" %cubic, %0 : (!s, !t) -> !t
  %2 = nn.binary "add" %x, %1 : (!t, !t) -> !t
  %3 = nn.binary "mul" %slope, %2 : (!s, !t) -> !t
  %4 = nn.unary "tanh" %3 : (!t) -> !t
  %5 = nn.binary "add" %one, %4 : (!s, !t) -> !t
  %6 = nn.binary "mul" %half, %5 : (!s, !t) -> !t
  %7 = nn.binary "mul" %x, %6 : (!t, !t) -> !t
  return %7 : !t
}

// CHECK-LABEL: @other_constant
// CHECK-NOT: "gelu
func.func @other_constant(%x: !t) -> !t {
  %root = nn.constant dense<1.414> : !s
  %one = nn.constant dense<1.0> : !s
  %half = nn.constant dense<0.5> : !s
  %0 = nn.binary "div" %x, %root : (!t, !s) -> !t
  %1 = nn.unary "erf" %0 : (!t) -> !t
  %2 = nn.binary "add" %1, %one : (!t, !s) -> !t
  %3 = nn.binary "mul" %x, %2 : (!t, !t) -> !t
  %4 = nn.binary "mul" %3, %half : (!t, !s) -> !t
  return %4 : !t
}

// CHECK-LABEL: @gates_another_tensor
// CHECK-NOT: "gelu
func.func @gates_another_tensor(%x: !t, %other: !t) -> !t {
  %root = nn.constant dense<1.41421354> : !s
  %one = nn.constant dense<1.0> : !s
  %half = nn.constant dense<0.5> : !s
  %0 = nn.binary "div" %x, %root : (!t, !s) -> !t
  %1 = nn.unary "erf" %0 : (!t) -> !t
  %2 = nn.binary "add" %1, %one : (!t, !s) -> !t
  %3 = nn.binary "mul" %other, %2 : (!t, !t) -> !t
  %4 = nn.binary "mul" %3, %half : (!t, !s) -> !t
  return %4 : !t
}
