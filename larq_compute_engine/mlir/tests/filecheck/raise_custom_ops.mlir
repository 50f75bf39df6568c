// RUN: lce opt -p lq-raise-custom-ops %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!raw = tensor<1x4x4x1xi32>

// CHECK-LABEL: @pair
// CHECK-NEXT: "lq.Quantize"(%x) {{.*}} -> tensor<1x4x4x1xi32, #lq.packed<2>>
// CHECK-NEXT: "lq.Dequantize"
func.func @pair(%x: !f) -> !f {
  %0 = "tfl.custom"(%x) {custom_code = "LceQuantize"} : (!f) -> !raw
  %1 = "tfl.custom"(%0) {custom_code = "LceDequantize"} : (!raw) -> !f
  func.return %1 : !f
}

func.func @keeps_other_custom_op(%x: !f) -> !f {
  %0 = "tfl.custom"(%x) {custom_code = "Other"} : (!f) -> !f
  func.return %0 : !f
}
