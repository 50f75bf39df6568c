// RUN: lce opt -p tfl-undo-space-to-batch %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!t = tensor<2xi32>
!kernel = tensor<2x3x3x2xf32>
!spread = tensor<4x4x4x2xf32>
!result = tensor<4x2x2x2xf32>

// CHECK-LABEL: @dilated
// CHECK-NOT: space_to_batch
// CHECK: "tfl.conv_2d"(%x, %w) <{padding = "SAME"
// CHECK-SAME: dilation_h_factor = 2 : i64, dilation_w_factor = 2
// CHECK-NEXT: func.return
func.func @dilated(%x: !f) -> !f {
  %w = "tfl.pseudo_const"() <{value = dense<-1.0> : !kernel}> : () -> !kernel
  %block = "tfl.pseudo_const"() <{value = dense<2> : !t}> : () -> !t
  %pads = "tfl.pseudo_const"() <{value = dense<2> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %crops = "tfl.pseudo_const"() <{value = dense<0> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %0 = "tfl.space_to_batch_nd"(%x, %block, %pads) : (!f, !t, tensor<2x2xi32>) -> !spread
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 1, stride_w = 1}> : (!spread, !kernel) -> !result
  %2 = "tfl.batch_to_space_nd"(%1, %block, %crops) : (!result, !t, tensor<2x2xi32>) -> !f
  func.return %2 : !f
}

func.func @keeps_unequal_blocks(%x: !f) -> !f {
  %w = "tfl.pseudo_const"() <{value = dense<-1.0> : !kernel}> : () -> !kernel
  %block = "tfl.pseudo_const"() <{value = dense<2> : !t}> : () -> !t
  %pads = "tfl.pseudo_const"() <{value = dense<2> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %crops = "tfl.pseudo_const"() <{value = dense<0> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %other = "tfl.pseudo_const"() <{value = dense<[4, 1]> : !t}> : () -> !t
  %0 = "tfl.space_to_batch_nd"(%x, %block, %pads) : (!f, !t, tensor<2x2xi32>) -> !spread
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 1, stride_w = 1}> : (!spread, !kernel) -> !result
  %2 = "tfl.batch_to_space_nd"(%1, %other, %crops) : (!result, !t, tensor<2x2xi32>) -> !f
  func.return %2 : !f
}
