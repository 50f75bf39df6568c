// RUN: lce opt -p lq-hoist-quantize %s | filecheck %s
// RUN: lce opt -p 'lq-hoist-quantize{xcore=true}' %s | filecheck %s --check-prefix XCORE

!f = tensor<1x4x4x2xf32>
!half = tensor<1x2x2x2xf32>
!phalf = tensor<1x2x2x1xi32, #lq.packed<2>>

// CHECK-LABEL: @pool
// CHECK-NEXT: "lq.Quantize"(%x)
// CHECK-NEXT: "lq.BMaxPool2d"
// CHECK-NEXT: func.return
// XCORE-LABEL: @pool
// XCORE-NEXT: "tfl.max_pool_2d"
func.func @pool(%x: !f) -> !phalf {
  %0 = "tfl.max_pool_2d"(%x) <{
      padding = "VALID", filter_height = 2, filter_width = 2, stride_h = 2, stride_w = 2
    }> : (!f) -> !half
  %1 = "lq.Quantize"(%0) : (!half) -> !phalf
  func.return %1 : !phalf
}

func.func @keeps_shared_pool(%x: !f) -> (!half, !phalf) {
  %0 = "tfl.max_pool_2d"(%x) <{
      padding = "VALID", filter_height = 2, filter_width = 2, stride_h = 2, stride_w = 2
    }> : (!f) -> !half
  %1 = "lq.Quantize"(%0) : (!half) -> !phalf
  func.return %0, %1 : !half, !phalf
}
