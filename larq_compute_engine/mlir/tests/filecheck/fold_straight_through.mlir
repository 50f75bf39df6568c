// RUN: lce opt -p tfl-fold-straight-through %s | filecheck %s

!f = tensor<1x4x4x2xf32>

// CHECK-LABEL: @estimator
// CHECK-NEXT: %[[Y:.*]] = "tfl.round"(%x)
// CHECK-NEXT: func.return %[[Y]]
func.func @estimator(%x: !f) -> !f {
  %0 = "tfl.round"(%x) : (!f) -> !f
  %1 = "tfl.sub"(%0, %x) : (!f, !f) -> !f
  %2 = "tfl.add"(%x, %1) : (!f, !f) -> !f
  func.return %2 : !f
}

func.func @keeps_terms_that_do_not_cancel(%x: !f) -> !f {
  %0 = "tfl.round"(%x) : (!f) -> !f
  %1 = "tfl.sub"(%x, %0) : (!f, !f) -> !f
  %2 = "tfl.add"(%x, %1) : (!f, !f) -> !f
  func.return %2 : !f
}
