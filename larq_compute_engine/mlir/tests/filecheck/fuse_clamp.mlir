// RUN: lce opt -p lq-fuse-clamp %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>

// 4 * relu(2 * dot + 1) + 5 is max(8 * dot + 9, 5),
// and -relu(3 * dot - 1) + 6 is min(-3 * dot + 7, 6).
// CHECK-LABEL: @relu_then_batch_norm
// CHECK: dense<[8.000000e+00, -3.000000e+00]>
// CHECK-NEXT: dense<[9.000000e+00, 7.000000e+00]>
// CHECK-NEXT: "lq.Bconv2d"
// CHECK-NEXT: dense<[5.000000e+00, -3.40
// CHECK-NEXT: "tfl.maximum"
// CHECK-NEXT: dense<[3.40{{.*}}, 6.000000e+00]>
// CHECK-NEXT: "tfl.minimum"
// CHECK-NEXT: func.return
func.func @relu_then_batch_norm(%x: !p) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %scale = "tfl.pseudo_const"() <{value = dense<[4.0, -1.0]> : !v}> : () -> !v
  %shift = "tfl.pseudo_const"() <{value = dense<[5.0, 6.0]> : !v}> : () -> !v
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.relu"(%0) : (!f) -> !f
  %2 = "tfl.mul"(%1, %scale) : (!f, !v) -> !f
  %3 = "tfl.add"(%2, %shift) : (!f, !v) -> !f
  func.return %3 : !f
}

func.func @keeps_activation_that_is_an_output(%x: !p) -> (!f, !f) {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %scale = "tfl.pseudo_const"() <{value = dense<[4.0, -1.0]> : !v}> : () -> !v
  %shift = "tfl.pseudo_const"() <{value = dense<[5.0, 6.0]> : !v}> : () -> !v
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.relu"(%0) : (!f) -> !f
  %2 = "tfl.mul"(%1, %scale) : (!f, !v) -> !f
  %3 = "tfl.add"(%2, %shift) : (!f, !v) -> !f
  func.return %1, %3 : !f, !f
}
