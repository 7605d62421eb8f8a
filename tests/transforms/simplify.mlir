// RUN: quench-opt %s --nn-simplify | FileCheck %s

!f = tensor<2xf32>

// CHECK-LABEL: @constants_fold_through_a_chain
// CHECK-NEXT: nn.constant dense<[-3.000000e+00, -8.000000e+00]>
// CHECK-NEXT: return
func.func @constants_fold_through_a_chain() -> !f {
  %a = nn.constant dense<[1.0, 2.0]> : !f
  %b = nn.constant dense<[3.0, 4.0]> : !f
  %0 = nn.binary "mul" %a, %b : (!f, !f) -> !f
  %1 = nn.unary "neg" %0 : (!f) -> !f
  return %1 : !f
}

// CHECK-LABEL: @twins_merge_and_dead_code_goes
// CHECK-NEXT: %[[EXP:.*]] = nn.unary "exp" %arg0
// CHECK-NEXT: nn.binary "add" %[[EXP]], %[[EXP]]
// CHECK-NEXT: return
func.func @twins_merge_and_dead_code_goes(%x: !f) -> !f {
  %0 = nn.unary "exp" %x : (!f) -> !f
  %1 = nn.unary "exp" %x : (!f) -> !f
  %dead = nn.unary "log" %x : (!f) -> !f
  %2 = nn.binary "add" %0, %1 : (!f, !f) -> !f
  return %2 : !f
}

// CHECK-LABEL: @a_large_result_is_a_blob_and_a_huge_one_is_not_stored
// CHECK-DAG: nn.constant dense_resource<{{.*}}> : tensor<100xf32>
// CHECK-DAG: nn.broadcast {{.*}} -> tensor<1000000xf32>
func.func @a_large_result_is_a_blob_and_a_huge_one_is_not_stored()
    -> (tensor<100xf32>, tensor<1000000xf32>) {
  %one = nn.constant dense<1.0> : tensor<1xf32>
  %0 = nn.broadcast %one {shape = array<i64: 100>} : (tensor<1xf32>) -> tensor<100xf32>
  %1 = nn.broadcast %one {shape = array<i64: 1000000>} : (tensor<1xf32>) -> tensor<1000000xf32>
  return %0, %1 : tensor<100xf32>, tensor<1000000xf32>
}

// CHECK-LABEL: @an_op_that_would_fail_stays
// CHECK: nn.gather
func.func @an_op_that_would_fail_stays() -> tensor<f32> {
  %values = nn.constant dense<[1.0, 2.0]> : !f
  %index = nn.constant dense<2> : tensor<i64>
  %0 = nn.gather %values, %index : (!f, tensor<i64>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @quantized_weights_do_not_fold
// CHECK: nn.dequantize
// CHECK-NEXT: return
func.func @quantized_weights_do_not_fold() -> !f {
  %weights = nn.constant dense<[-30, 4]> : tensor<2xi8>
  %scale = nn.constant dense<0.5> : tensor<f32>
  %zero = nn.constant dense<2> : tensor<i8>
  %0 = nn.dequantize %weights, %scale, %zero : (tensor<2xi8>, tensor<f32>, tensor<i8>) -> !f
  return %0 : !f
}
