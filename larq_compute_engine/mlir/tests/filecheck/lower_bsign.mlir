// RUN: lce opt -p lq-lower-bsign %s | filecheck %s

!f = tensor<1x4x4x2xf32>

// CHECK-LABEL: @sign
// CHECK-NEXT: %[[BITS:.*]] = "lq.Quantize"(%x) {{.*}} -> tensor<1x4x4x1xi32, #lq.packed<2>>
// CHECK-NEXT: %[[Y:.*]] = "lq.Dequantize"(%[[BITS]])
// CHECK-NEXT: func.return %[[Y]]
func.func @sign(%x: !f) -> !f {
  %0 = "lq.Bsign"(%x) : (!f) -> !f
  func.return %0 : !f
}

func.func @keeps_builtin_sign(%x: !f) -> !f {
  %0 = "tfl.sign"(%x) : (!f) -> !f
  func.return %0 : !f
}
