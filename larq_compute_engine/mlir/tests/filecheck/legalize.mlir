// RUN: lce opt -p lq-legalize %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>

// The options start with their first key, "channels_in".
// CHECK-LABEL: @layer
// CHECK: "tfl.custom"(%x) {custom_code = "LceQuantize"} {{.*}} -> tensor<1x4x4x1xi32>
// CHECK-NEXT: custom_code = "LceBconv2d", custom_options = "6368616e6e656c735f696e00
// CHECK-NOT: lq.
func.func @layer(%x: !f) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "lq.Quantize"(%x) : (!f) -> !p
  %1 = "lq.Bconv2d"(%0, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  func.return %1 : !f
}

func.func @keeps_builtin(%x: !f) -> !f {
  %0 = "tfl.tanh"(%x) : (!f) -> !f
  func.return %0 : !f
}
