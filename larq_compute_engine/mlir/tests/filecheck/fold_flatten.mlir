// RUN: lce opt -p lq-fold-flatten %s | filecheck %s

!v = tensor<2xf32>
!axes = tensor<4xi32>
!row = tensor<1x1x1x2xf32>

// CHECK-LABEL: @dense_on_image
// CHECK-NOT: tfl.reshape
// CHECK: "lq.Quantize"(%x)
// CHECK-NEXT: -> tensor<2x2x2x1xi32, #lq.packed<30>>
// CHECK-NEXT: "lq.Bconv2d"{{.*}}channels_in = 30
func.func @dense_on_image(%x: tensor<1x2x2x30xf32>) -> !row {
  %k = "tfl.pseudo_const"() <{value = dense<0> : tensor<2x1x1x4xi32>}> : () -> tensor<2x1x1x4xi32, #lq.packed<120>>
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %shape = "tfl.pseudo_const"() <{value = dense<[1, 1, 1, 120]> : !axes}> : () -> !axes
  %0 = "tfl.reshape"(%x, %shape) : (tensor<1x2x2x30xf32>, !axes) -> tensor<1x1x1x120xf32>
  %1 = "lq.Quantize"(%0) : (tensor<1x1x1x120xf32>) -> tensor<1x1x1x4xi32, #lq.packed<120>>
  %2 = "lq.Bconv2d"(%1, %k, %m, %c, %none) <{
      channels_in = 120, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (tensor<1x1x1x4xi32, #lq.packed<120>>, tensor<2x1x1x4xi32, #lq.packed<120>>, !v, !v, none) -> !row
  func.return %2 : !row
}

// With one channel in each word, the filter would grow 32-fold.
func.func @keeps_thin_image(%x: tensor<1x8x8x1xf32>) -> !row {
  %k = "tfl.pseudo_const"() <{value = dense<0> : tensor<2x1x1x2xi32>}> : () -> tensor<2x1x1x2xi32, #lq.packed<64>>
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %shape = "tfl.pseudo_const"() <{value = dense<[1, 1, 1, 64]> : !axes}> : () -> !axes
  %0 = "tfl.reshape"(%x, %shape) : (tensor<1x8x8x1xf32>, !axes) -> tensor<1x1x1x64xf32>
  %1 = "lq.Quantize"(%0) : (tensor<1x1x1x64xf32>) -> tensor<1x1x1x2xi32, #lq.packed<64>>
  %2 = "lq.Bconv2d"(%1, %k, %m, %c, %none) <{
      channels_in = 64, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (tensor<1x1x1x2xi32, #lq.packed<64>>, tensor<2x1x1x2xi32, #lq.packed<64>>, !v, !v, none) -> !row
  func.return %2 : !row
}
