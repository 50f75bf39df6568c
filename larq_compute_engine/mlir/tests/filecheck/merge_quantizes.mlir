// RUN: lce opt -p lq-merge-quantizes %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>

// CHECK-LABEL: @same_input
// CHECK-NEXT: %[[BITS:.*]] = "lq.Quantize"(%x)
// CHECK-NEXT: "lq.Dequantize"(%[[BITS]])
// CHECK-NEXT: "lq.Dequantize"(%[[BITS]])
func.func @same_input(%x: !f, %y: !f) -> (!f, !f) {
  %0 = "lq.Quantize"(%x) : (!f) -> !p
  %1 = "lq.Quantize"(%x) : (!f) -> !p
  %2 = "lq.Dequantize"(%0) : (!p) -> !f
  %3 = "lq.Dequantize"(%1) : (!p) -> !f
  func.return %2, %3 : !f, !f
}

func.func @keeps_different_inputs(%x: !f, %y: !f) -> (!f, !f) {
  %0 = "lq.Quantize"(%x) : (!f) -> !p
  %1 = "lq.Quantize"(%y) : (!f) -> !p
  %2 = "lq.Dequantize"(%0) : (!p) -> !f
  %3 = "lq.Dequantize"(%1) : (!p) -> !f
  func.return %2, %3 : !f, !f
}
