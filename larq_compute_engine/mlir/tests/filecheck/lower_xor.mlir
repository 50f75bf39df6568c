// RUN: lce opt -p lq-lower-xor %s | filecheck %s

!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!word = tensor<1xi32>

// CHECK-LABEL: @packed
// CHECK-NEXT: "lq.Dequantize"(%x) {{.*}} -> tensor<1x4x4x2x!tfl.quant<i8, [1.0e+00], [0]>>
// CHECK-NEXT: dense<[1, -1]> : tensor<2xi8>
// CHECK-NEXT: "tfl.mul"
// CHECK-NEXT: "lq.Quantize"
// CHECK-NEXT: func.return
func.func @packed(%x: !p) -> !p {
  %mask = "tfl.pseudo_const"() <{value = dense<2> : !word}> : () -> !word
  %0 = "tfl.bitwise_xor"(%x, %mask) : (!p, !word) -> !p
  func.return %0 : !p
}

func.func @keeps_integers(%x: !word) -> !word {
  %mask = "tfl.pseudo_const"() <{value = dense<2> : !word}> : () -> !word
  %0 = "tfl.bitwise_xor"(%x, %mask) : (!word, !word) -> !word
  func.return %0 : !word
}
