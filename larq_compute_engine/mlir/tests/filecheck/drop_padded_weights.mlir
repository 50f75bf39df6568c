// RUN: lce opt -p tfl-drop-padded-weights %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!p = tensor<1x4x4x1xi32, #lq.packed<2>>
!pads = tensor<4x2xi32>
!wide = tensor<1x4x4x3xf32>

// CHECK-LABEL: @channels
// CHECK-NEXT: "lq.Dequantize"
// CHECK-NEXT: 7.000000e+00, -7.000000e+00{{.*}}-2.000000e+00, -2.000000e+00{{.*}}2x1x1x2xf32
// CHECK-NEXT: "tfl.conv_2d"(%x,
func.func @channels(%bits: !p) -> !f {
  %w = "tfl.pseudo_const"() <{value = dense<[[[[7.0, 7.0, -7.0]]], [[[2.0, -2.0, -2.0]]]]> : tensor<2x1x1x3xf32>}> : () -> tensor<2x1x1x3xf32>
  %amounts = "tfl.pseudo_const"() <{value = dense<[[0, 0], [0, 0], [0, 0], [1, 0]]> : !pads}> : () -> !pads
  %x = "lq.Dequantize"(%bits) : (!p) -> !f
  %0 = "tfl.pad"(%x, %amounts) : (!f, !pads) -> !wide
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 1, stride_w = 1}> : (!wide, tensor<2x1x1x3xf32>) -> !f
  func.return %1 : !f
}

func.func @keeps_real_input(%x: !f) -> !f {
  %w = "tfl.pseudo_const"() <{value = dense<[[[[7.0, 7.0, -7.0]]], [[[2.0, -2.0, -2.0]]]]> : tensor<2x1x1x3xf32>}> : () -> tensor<2x1x1x3xf32>
  %amounts = "tfl.pseudo_const"() <{value = dense<[[0, 0], [0, 0], [0, 0], [1, 0]]> : !pads}> : () -> !pads
  %0 = "tfl.pad"(%x, %amounts) : (!f, !pads) -> !wide
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 1, stride_w = 1}> : (!wide, tensor<2x1x1x3xf32>) -> !f
  func.return %1 : !f
}
