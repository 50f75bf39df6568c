// RUN: lce opt -p dce %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>

// CHECK-LABEL: @unused
// CHECK-NEXT: func.return %x
func.func @unused(%x: !f) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "lq.Bsign"(%x) : (!f) -> !f
  %1 = "lq.Quantize"(%0) : (!f) -> !p
  %2 = "lq.Bconv2d"(%1, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %3 = "lq.BMaxPool2d"(%1) <{
      padding = "SAME", filter_height = 2, filter_width = 2, stride_height = 1, stride_width = 1
    }> : (!p) -> !p
  %4 = "lq.Dequantize"(%3) : (!p) -> !f
  func.return %x : !f
}

func.func @keeps_op_that_may_have_effects(%x: !f) -> !f {
  %0 = "tfl.custom"(%x) {custom_code = "Other"} : (!f) -> !f
  func.return %x : !f
}
