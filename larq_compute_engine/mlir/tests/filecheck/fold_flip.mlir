// RUN: lce opt -p lq-fold-flip %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>

// CHECK-LABEL: @valid
// CHECK-NOT: tfl.bitwise_xor
// CHECK: dense<{{.+}}3{{.+}}0{{.+}}> : tensor<2x1x1x1xi32>
// CHECK-NEXT: "lq.Bconv2d"(%x,
func.func @valid(%x: !p) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %mask = "tfl.pseudo_const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32, #lq.packed<2>>
  %0 = "tfl.bitwise_xor"(%x, %mask) : (!p, tensor<1xi32, #lq.packed<2>>) -> !p
  %1 = "lq.Bconv2d"(%0, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  func.return %1 : !f
}

func.func @keeps_one_padding(%x: !p) -> !f {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %mask = "tfl.pseudo_const"() <{value = dense<2> : tensor<1xi32>}> : () -> tensor<1xi32, #lq.packed<2>>
  %0 = "tfl.bitwise_xor"(%x, %mask) : (!p, tensor<1xi32, #lq.packed<2>>) -> !p
  %1 = "lq.Bconv2d"(%0, %k, %m, %c, %none) <{
      channels_in = 2, padding = "SAME", pad_values = 1, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!p, !k, !v, !v, none) -> !f
  func.return %1 : !f
}
