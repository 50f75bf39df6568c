// RUN: lce opt -p tfl-uint8-to-int8 %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!u = tensor<1x4x4x2x!tfl.quant<ui8, [0.5], [131]>>

// CHECK-LABEL: @pair
// CHECK-NEXT: "tfl.quantize"(%x) {{.*}} -> tensor<1x4x4x2x!tfl.quant<i8, [5.0e-01], [3]>>
// CHECK-NEXT: "tfl.dequantize"
func.func @pair(%x: !f) -> !f {
  %0 = "tfl.quantize"(%x) : (!f) -> !u
  %1 = "tfl.dequantize"(%0) : (!u) -> !f
  func.return %1 : !f
}

func.func @keeps_output(%x: !f) -> !u {
  %0 = "tfl.quantize"(%x) : (!f) -> !u
  func.return %0 : !u
}
