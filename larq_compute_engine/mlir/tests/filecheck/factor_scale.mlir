// RUN: lce opt -p tfl-factor-scale %s | filecheck %s

!f = tensor<1x4x4x2xf32>
!b = tensor<1x4x4x2xi1>
!s = tensor<f32>
!w = tensor<2x1x1x2xf32>

// CHECK-LABEL: @quotient
// CHECK: %[[INVERSE:.*]] = "tfl.div"(%{{.*}}, %a) : (tensor<f32>, tensor<f32>)
// CHECK-NEXT: "tfl.mul"(%q, %[[INVERSE]])
func.func @quotient(%x: !f, %a: !s) -> !f {
  %w = "tfl.pseudo_const"() <{value = dense<[[[[0.5, -0.5]]], [[[-2.0, -2.0]]]]> : !w}> : () -> !w
  %q = "tfl.sign"(%x) : (!f) -> !f
  %0 = "tfl.div"(%q, %a) : (!f, !s) -> !f
  %1 = "tfl.conv_2d"(%0, %w) <{padding = "VALID", stride_h = 1, stride_w = 1}> : (!f, !w) -> !f
  func.return %1 : !f
}

// CHECK-LABEL: @selection
// CHECK: dense<-1.000000e+00>
// CHECK-NEXT: dense<1.000000e+00>
// CHECK-NEXT: %[[SIGNS:.*]] = "tfl.select_v2"(%x,
// CHECK-NEXT: "tfl.mul"(%[[SIGNS]], %a)
func.func @selection(%x: !b, %a: !s) -> !f {
  %w = "tfl.pseudo_const"() <{value = dense<[[[[0.5, -0.5]]], [[[-2.0, -2.0]]]]> : !w}> : () -> !w
  %0 = "tfl.neg"(%a) : (!s) -> !s
  %1 = "tfl.select_v2"(%x, %0, %a) : (!b, !s, !s) -> !f
  %2 = "tfl.conv_2d"(%1, %w) <{padding = "VALID", stride_h = 1, stride_w = 1}> : (!f, !w) -> !f
  func.return %2 : !f
}

func.func @keeps_quotient_that_feeds_no_layer(%x: !f, %a: !s) -> !f {
  %0 = "tfl.sign"(%x) : (!f) -> !f
  %1 = "tfl.div"(%0, %a) : (!f, !s) -> !f
  func.return %1 : !f
}
