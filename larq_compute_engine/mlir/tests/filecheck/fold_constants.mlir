// RUN: lce opt -p lq-fold-constants %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!v = tensor<2xf32>
!k = tensor<2x1x1x1xi32, #lq.packed<2>>
!coarse = tensor<1x4x4x2x!tfl.quant<i8, [4.0], [0]>>
!row = tensor<1x1x1x2xf32>
!prow = tensor<1x1x1x1xi32, #lq.packed<2>>

// CHECK-LABEL: @latent_kernel
// CHECK-NEXT: dense<[1.000000e+00, -1.000000e+00]>
// CHECK-NEXT: func.return
func.func @latent_kernel() -> !v {
  %0 = "tfl.pseudo_const"() <{value = dense<[0.3, -0.2]> : !v}> : () -> !v
  %1 = "tfl.sign"(%0) : (!v) -> !v
  func.return %1 : !v
}

// The signs are (1, -1) and the filters (-1, 1) and (1, -1), so the dot products are -2 and 2.
// CHECK-LABEL: @binary_layer
// CHECK-NEXT: -3.000000e+00, 5.000000e+00
// CHECK-NEXT: func.return
func.func @binary_layer() -> !row {
  %k = "tfl.pseudo_const"() <{value = dense<[[[[1]]], [[[2]]]]> : tensor<2x1x1x1xi32>}> : () -> !k
  %m = "tfl.pseudo_const"() <{value = dense<[2.0, 3.0]> : !v}> : () -> !v
  %c = "tfl.pseudo_const"() <{value = dense<[1.0, -1.0]> : !v}> : () -> !v
  %none = "tfl.no_value"() : () -> none
  %0 = "tfl.pseudo_const"() <{value = dense<[[[[0.0, -0.2]]]]> : !row}> : () -> !row
  %1 = "lq.Bsign"(%0) : (!row) -> !row
  %2 = "lq.Quantize"(%1) : (!row) -> !prow
  %3 = "lq.Bconv2d"(%2, %k, %m, %c, %none) <{
      channels_in = 2, padding = "VALID", pad_values = 0, fused_activation_function = "NONE",
      stride_height = 1, stride_width = 1, dilation_height_factor = 1, dilation_width_factor = 1
    }> : (!prow, !k, !v, !v, none) -> !row
  func.return %3 : !row
}

// CHECK-LABEL: @pool
// CHECK-NEXT: 1.000000e+00, -1.000000e+00
// CHECK-NEXT: func.return
func.func @pool() -> !row {
  %0 = "tfl.pseudo_const"() <{value = dense<[[[[3], [2]]]]> : tensor<1x1x2x1xi32>}> : () -> tensor<1x1x2x1xi32, #lq.packed<2>>
  %1 = "lq.BMaxPool2d"(%0) <{
      padding = "VALID", filter_height = 1, filter_width = 2, stride_height = 1, stride_width = 1
    }> : (tensor<1x1x2x1xi32, #lq.packed<2>>) -> !prow
  %2 = "lq.Dequantize"(%1) : (!prow) -> !row
  func.return %2 : !row
}

// CHECK-LABEL: @pair
// CHECK-NEXT: func.return %x
func.func @pair(%x: !p) -> !p {
  %0 = "lq.Dequantize"(%x) : (!p) -> !f
  %1 = "lq.Quantize"(%0) : (!f) -> !p
  func.return %1 : !p
}

// At a scale of 4, both signs are stored as 0.
func.func @keeps_lossy_pair(%x: !p) -> !p {
  %0 = "lq.Dequantize"(%x) : (!p) -> !coarse
  %1 = "lq.Quantize"(%0) : (!coarse) -> !p
  func.return %1 : !p
}

func.func @keeps_half_precision_storage() -> !v {
  %0 = "tfl.pseudo_const"() <{value = dense<1.0> : tensor<2xf16>}> : () -> tensor<2xf16>
  %1 = "tfl.dequantize"(%0) : (tensor<2xf16>) -> !v
  func.return %1 : !v
}
