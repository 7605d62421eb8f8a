// RUN: quench-opt %s --nn-name-results --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

!f = tensor<2xf32>

// CHECK-LABEL: @only_computed_results_without_a_name_get_one
// CHECK-NEXT: "exp" {{.*}} loc(fused<"a#exp">["a"])
// CHECK-NEXT: "exp" {{.*}} loc(fused<"a#exp#2">["a"])
// CHECK-NEXT: "neg" {{.*}} loc(fused<"y">["a"])
// CHECK-NEXT: nn.concat {{.*}} loc("b")
func.func @only_computed_results_without_a_name_get_one(%x: !f) -> tensor<4xf32> {
  %0 = nn.unary "exp" %x : (!f) -> !f loc("a")
  %1 = nn.unary "exp" %0 : (!f) -> !f loc("a")
  %2 = nn.unary "neg" %1 : (!f) -> !f loc(fused<"y">["a"])
  %3 = nn.concat %2, %x : (!f, !f) -> tensor<4xf32> loc("b")
  return %3 : tensor<4xf32>
}
