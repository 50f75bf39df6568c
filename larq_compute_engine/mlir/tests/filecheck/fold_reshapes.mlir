// RUN: lce opt -p tfl-fold-reshapes %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!t = tensor<2xi32>
!axes = tensor<4xi32>
!flat = tensor<1x32xf32>

// CHECK-LABEL: @there_and_back
// CHECK-NEXT: "tfl.tanh"(%x)
func.func @there_and_back(%x: !f) -> !f {
  %there = "tfl.pseudo_const"() <{value = dense<[1, 32]> : !t}> : () -> !t
  %back = "tfl.pseudo_const"() <{value = dense<[1, 4, 4, 2]> : !axes}> : () -> !axes
  %0 = "tfl.reshape"(%x, %there) : (!f, !t) -> !flat
  %1 = "tfl.reshape"(%0, %back) : (!flat, !axes) -> !f
  %2 = "tfl.tanh"(%1) : (!f) -> !f
  func.return %2 : !f
}

func.func @keeps_single_reshape(%x: !f) -> !flat {
  %shape = "tfl.pseudo_const"() <{value = dense<[1, 32]> : !t}> : () -> !t
  %0 = "tfl.reshape"(%x, %shape) : (!f, !t) -> !flat
  func.return %0 : !flat
}
