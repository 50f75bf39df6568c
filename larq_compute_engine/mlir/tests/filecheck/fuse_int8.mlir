// RUN: lce opt -p lq-fuse-int8 %s | filecheck %s
// RUN: lce opt -p 'lq-fuse-int8{compatible=true}' %s | filecheck %s --check-prefix OLD

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>
!q = tensor<1x4x4x2x!tfl.quant<i8, [0.5], [0]>>

// LCE 0.16 has zero padding only with float output.
// CHECK-LABEL: @both_ends
// CHECK-NOT: tfl.dequantize
// CHECK: "lq.Quantize"(%x)
// CHECK-NEXT: "lq.Bconv2d"{{.*}} -> tensor<1x4x4x2x!tfl.quant<i8, [5.0e-01], [0]>>
// CHECK-NEXT: func.return
// OLD-LABEL: @both_ends
// OLD: "lq.Bconv2d"{{.*}} -> tensor<1x4x4x2xf32>
// OLD-NEXT: "tfl.quantize"
func.func @both_ends(%x: !q) -> !q {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "tfl.dequantize"(%x) : (!q) -> !f
  %1 = "lq.Quantize"(%0) : (!f) -> !p
  %2 = "lq.Bconv2d"(%1, %k, %m, %c, %none) <{
      channels_in = 2, padding = "SAME", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %3 = "tfl.quantize"(%2) : (!f) -> !q
  func.return %3 : !q
}

func.func @keeps_output_that_is_used_as_float(%x: !p) -> (!f, !q) {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.quantize"(%0) : (!f) -> !q
  func.return %0, %1 : !f, !q
}
