// RUN: lce opt -p 'tfl-int8-interface{inputs=true outputs=true}' %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!t = tensor<2xi32>
!q = tensor<1x4x4x2x!tfl.quant<i8, [0.5], [0]>>

// CHECK-LABEL: @both_ends
// CHECK-SAME: tensor<1x4x4x2x!tfl.quant<i8, [5.0e-01], [0]>>) -> tensor<1x4x4x2x!tfl.quant<i8
// CHECK-NEXT: "tfl.relu"
// CHECK-NEXT: func.return
func.func @both_ends(%x: !f) -> !f {
  %0 = "tfl.quantize"(%x) : (!f) -> !q
  %1 = "tfl.relu"(%0) : (!q) -> !q
  %2 = "tfl.dequantize"(%1) : (!q) -> !f
  func.return %2 : !f
}

func.func @keeps_integers(%x: !t) -> !t {
  %0 = "tfl.neg"(%x) : (!t) -> !t
  func.return %0 : !t
}
