// RUN: lce opt -p 'tfl-default-int8-range{low=0 high=255}' %s | filecheck %s

!f = tensor<1x4x4x2xf32>

// CHECK-LABEL: @sum
// CHECK: "tfl.quantize"(%x) {{.*}} -> tensor<1x4x4x2x!tfl.quant<i8, [1.0e+00], [-128]>>
// CHECK: "tfl.add"{{.*}} -> tensor<1x4x4x2x!tfl.quant<i8, [1.0e+00], [-128]>>
// CHECK-NEXT: "tfl.dequantize"
func.func @sum(%x: !f, %y: !f) -> !f {
  %0 = "tfl.add"(%x, %y) : (!f, !f) -> !f
  func.return %0 : !f
}

func.func @keeps_op_without_int8_kernel(%x: !f) -> !f {
  %0 = "tfl.sin"(%x) : (!f) -> !f
  func.return %0 : !f
}
