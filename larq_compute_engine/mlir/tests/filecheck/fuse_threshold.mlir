// RUN: lce opt -p lq-fuse-threshold %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>
!half = tensor<1x2x2x2xf32>
!phalf = tensor<1x2x2x1xi32, #lq.packed<2>>

// With K = 2: 2 * dot + 1 < 0 where K - dot > 2 * 1. -3 * dot - 1 < 0 where dot >= 0, which for
// the negated filter is where K - dot > 2 * 0.
// CHECK-LABEL: @sign
// CHECK-NEXT: dense<1> : tensor<2x1x1x1xi32>
// CHECK: dense<[1, 0]> : tensor<2xi32>
// CHECK-NEXT: "lq.Bconv2d"{{.*}} -> tensor<1x4x4x1xi32, #lq.packed<2>>
// CHECK-NEXT: func.return
func.func @sign(%x: !p) -> !p {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, -3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "lq.Quantize"(%0) : (!f) -> !p
  func.return %1 : !p
}

// CHECK-LABEL: @negative_scale_after_pool
// CHECK: "lq.Bconv2d"{{.*}} -> tensor<1x4x4x1xi32, #lq.packed<2>>
// CHECK-NEXT: "lq.BMaxPool2d"
// CHECK-NEXT: dense<2> : tensor<1xi32>
// CHECK-NEXT: "tfl.bitwise_xor"
// CHECK-NEXT: func.return
func.func @negative_scale_after_pool(%x: !p) -> !phalf {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %scale = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.max_pool_2d"(%0) <{
      padding = "VALID", filter_height = 2, filter_width = 2, stride_h = 2, stride_w = 2
    }> : (!f) -> !half
  %2 = "tfl.mul"(%1, %scale) : (!half, !v) -> !half
  %3 = "lq.Quantize"(%2) : (!half) -> !phalf
  func.return %3 : !phalf
}

func.func @keeps_output_that_is_used_as_float(%x: !p) -> (!f, !p) {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "lq.Quantize"(%0) : (!f) -> !p
  func.return %0, %1 : !f, !p
}
