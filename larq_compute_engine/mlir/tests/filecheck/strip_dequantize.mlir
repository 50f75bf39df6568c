// RUN: lce opt -p lq-strip-dequantize %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>

// CHECK-LABEL: @output
// CHECK-SAME: -> tensor<1x4x4x1xi32, #lq.packed<2>>
// CHECK-NEXT: "lq.Quantize"
// CHECK-NEXT: func.return
func.func @output(%x: !f) -> !f {
  %0 = "lq.Quantize"(%x) : (!f) -> !p
  %1 = "lq.Dequantize"(%0) : (!p) -> !f
  func.return %1 : !f
}

func.func @keeps_inner_op(%x: !p) -> !f {
  %0 = "lq.Dequantize"(%x) : (!p) -> !f
  %1 = "tfl.tanh"(%0) : (!f) -> !f
  func.return %1 : !f
}
