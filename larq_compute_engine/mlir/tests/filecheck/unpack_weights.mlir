// RUN: lce opt -p lq-unpack-weights %s | filecheck %s

!v = tensor<2xf32>
!signs = tensor<1xi32, #lq.packed<4>>

// CHECK-LABEL: @constant
// CHECK-NEXT: -2.000000e+00, 3.000000e+00], [2.000000e+00, -3.000000e+00
// CHECK-NEXT: func.return
func.func @constant() -> tensor<2x2xf32> {
  %signs = "tfl.pseudo_const"() <{value = dense<9> : tensor<1xi32>}> : () -> !signs
  %scale = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %0 = "lq.UnpackWeights"(%signs, %scale) <{axis = 1}> : (!signs, !v) -> tensor<2x2xf32>
  func.return %0 : tensor<2x2xf32>
}

func.func @keeps_inputs(%signs: !signs, %scale: !v) -> tensor<2x2xf32> {
  %0 = "lq.UnpackWeights"(%signs, %scale) <{axis = 1}> : (!signs, !v) -> tensor<2x2xf32>
  func.return %0 : tensor<2x2xf32>
}
