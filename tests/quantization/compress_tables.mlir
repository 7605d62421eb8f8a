// RUN: quench-opt %s --nn-compress-tables --nn-expand-weights \
// RUN:   --mlir-elide-resource-strings-if-larger=8 | FileCheck %s

!table = tensor<1024x64xf32>
!ids = tensor<1x3xi64>
!rows = tensor<1x3x64xf32>

// CHECK-LABEL: @eight_bits_have_a_scale_for_each_row
// CHECK-NOT: tensor<1024x64xf32>
// CHECK: nn.gather {{.*}} : (tensor<1024x64xi8>,
// CHECK-NEXT: nn.cast
// CHECK-NEXT: nn.gather {{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: nn.binary "mul" {{.*}}nn.precision = "int8"
func.func @eight_bits_have_a_scale_for_each_row(%ids: !ids) -> !rows {
  %table = nn.constant dense<0.1> : !table
  %0 = nn.gather %table, %ids {nn.precision = "int8"} : (!table, !ids) -> !rows
  return %0 : !rows
}

// CHECK-LABEL: @sixteen_bits_are_halves
// CHECK: nn.gather {{.*}} : (tensor<1024x64xf16>,
// CHECK-NEXT: nn.cast
// CHECK-NEXT: return
func.func @sixteen_bits_are_halves(%ids: !ids) -> !rows {
  %table = nn.constant dense<0.1> : !table
  %0 = nn.gather %table, %ids {nn.precision = "f16"} : (!table, !ids) -> !rows
  return %0 : !rows
}

// CHECK-LABEL: @a_table_stays_if_small_or_out_of_range_or_wanted_in_f32
// CHECK-NOT: nn.cast
// CHECK: return
func.func @a_table_stays_if_small_or_out_of_range_or_wanted_in_f32(%ids: !ids)
    -> (!rows, !rows, !rows, !rows, !rows) {
  %small = nn.constant dense<0.1> : tensor<1023x64xf32>
  %large = nn.constant dense<1.0e5> : !table
  %masked = nn.constant dense<0xFF800000> : !table
  %shared = nn.constant dense<0.1> : !table
  %0 = nn.gather %small, %ids {nn.precision = "int8"} : (tensor<1023x64xf32>, !ids) -> !rows
  %1 = nn.gather %large, %ids {nn.precision = "f16"} : (!table, !ids) -> !rows
  %2 = nn.gather %masked, %ids {nn.precision = "int8"} : (!table, !ids) -> !rows
  %3 = nn.gather %shared, %ids {nn.precision = "int8"} : (!table, !ids) -> !rows
  %4 = nn.gather %shared, %ids {nn.precision = "f32"} : (!table, !ids) -> !rows
  return %0, %1, %2, %3, %4 : !rows, !rows, !rows, !rows, !rows
}
