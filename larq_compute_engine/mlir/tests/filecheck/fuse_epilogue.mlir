// RUN: lce opt -p lq-fuse-epilogue %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>
!half = tensor<1x2x2x2xf32>

// CHECK-LABEL: @relu_then_batch_norm
// CHECK-DAG: dense<[8.000000e+00, -3.000000e+00]>
// CHECK-DAG: dense<[5.000000e+00, 6.000000e+00]>
// CHECK: "lq.Bconv2d"{{.*}}fused_activation_function = "RELU"
// CHECK-NEXT: func.return
func.func @relu_then_batch_norm(%x: !p) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<0.0> : !v}> : () -> !v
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

// CHECK-LABEL: @across_pool
// CHECK: dense<[8.000000e+00, 3.000000e+00]>
// CHECK: "tfl.max_pool_2d"
// CHECK-NEXT: func.return
func.func @across_pool(%x: !p) -> !half {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %scale = "tfl.pseudo_const"() <{value = dense<[4.0, 1.0]> : !v}> : () -> !v
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.max_pool_2d"(%0) <{
      padding = "VALID", filter_height = 2, filter_width = 2, stride_h = 2, stride_w = 2
    }> : (!f) -> !half
  %2 = "tfl.mul"(%1, %scale) : (!half, !v) -> !half
  func.return %2 : !half
}

func.func @keeps_negative_scale_after_pool(%x: !p) -> !half {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %scale = "tfl.pseudo_const"() <{value = dense<[4.0, -1.0]> : !v}> : () -> !v
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.max_pool_2d"(%0) <{
      padding = "VALID", filter_height = 2, filter_width = 2, stride_h = 2, stride_w = 2
    }> : (!f) -> !half
  %2 = "tfl.mul"(%1, %scale) : (!half, !v) -> !half
  func.return %2 : !half
}

// The op would apply the activation before the bias.
func.func @keeps_relu_after_bias(%x: !p) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "lq.Bconv2d"(%x, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  %1 = "tfl.relu"(%0) : (!f) -> !f
  func.return %1 : !f
}
