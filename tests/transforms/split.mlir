// RUN: quench-opt %s --split-input-file --nn-split=at=a,b --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=@main

!q = tensor<4xi8>

// `a` passes the middle part by, and both its readers have the constant. A cut ends a fused group.
// CHECK-LABEL: func.func @part0(%arg0: tensor<4xi8> {nn.name = "x"}) -> (tensor<4xi8> {nn.name = "a"})
// CHECK-NEXT: nn.constant
// CHECK-NEXT: nn.binary "max"
// CHECK-LABEL: func.func @part1(%arg0: tensor<4xi8> {nn.name = "x"}) -> (tensor<4xi8> {nn.name = "early"})
// CHECK-NEXT: nn.constant
// CHECK-NEXT: nn.binary "min" %arg0, %{{.*}} {nn.fixed_order} :
// CHECK-LABEL: func.func @part2(
// CHECK-SAME: %arg0: tensor<4xi8> {nn.name = "a", nn.scale = 5.000000e-01 : f32, nn.zero_point = 3 : i32},
// CHECK-SAME: %arg1: tensor<4xi8> {nn.name = "early"}) -> (tensor<4xi8> {nn.name = "y"})
// CHECK-NEXT: nn.binary "add" %arg0, %arg1
func.func @main(%x: !q {nn.name = "x"}) -> (!q {nn.name = "y"}, !q {nn.name = "early"}) {
  %c = nn.constant dense<[1, 2, 3, 4]> : !q
  %0 = nn.binary "max" %x, %c {nn.scale = 0.5 : f32, nn.zero_point = 3 : i32} : (!q, !q) -> !q loc(fused<"a">["n"])
  %1 = nn.binary "min" %x, %c {nn.fixed_order, nn.fused} : (!q, !q) -> !q loc("b")
  %2 = nn.binary "add" %0, %1 : (!q, !q) -> !q
  return %2, %1 : !q, !q
}

// -----

!n = tensor<?xf32, #nn.dims<"n{1..8}">>
!twice = tensor<?xf32, #nn.dims<"2*n{1..8}">>

// CHECK-LABEL: func.func @part0
// CHECK-SAME: {nn.name = "a"}, tensor<?xui8, #nn.dims<"n{1..8}">> {nn.name = "n#size"})
// CHECK-LABEL: func.func @part1(%arg0: tensor<?xf32, #nn.dims<"size_0{2..16}">> {nn.name = "a"},
// CHECK-SAME: {nn.name = "n#size"})
// CHECK-NEXT: nn.reshape %arg0 {shape = #nn.dims<"2*n{1..8}">}
func.func @main(%x: !n) -> !twice {
  %0 = nn.concat %x, %x : (!n, !n) -> !twice loc(fused<"a">["n"])
  %1 = nn.unary "exp" %0 : (!twice) -> !twice loc("b")
  %2 = nn.unary "neg" %1 : (!twice) -> !twice
  return %2 : !twice
}

// -----

!f = tensor<4xf32>

// expected-error@+1 {{cannot cut at 'a': it is inside a branch or a pass that a run may skip}}
module {
  func.func @main(%x: !f, %condition: tensor<i1>) -> !f {
    %0 = nn.unary "exp" %x : (!f) -> !f loc("a")
    %1 = nn.choose %condition, %0, %x {shape = array<i64: 4>} : (tensor<i1>, !f, !f) -> !f
    return %1 : !f
  }
}
