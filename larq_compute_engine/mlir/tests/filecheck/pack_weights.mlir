// RUN: lce opt -p lq-pack-weights %s | filecheck %s


// CHECK-LABEL: @dense
// CHECK-NEXT: dense<-1> : tensor<4xi32>
// CHECK-NEXT: dense<5.000000e-01> : tensor<2xf32>
// CHECK-NEXT: %[[W:.*]] = "lq.UnpackWeights"{{.*}}axis = 0{{.*}} -> tensor<2x64xf32>
// CHECK-NEXT: "tfl.fully_connected"(%x, %[[W]])
func.func @dense(%x: tensor<1x64xf32>) -> tensor<1x2xf32> {
  %w = "tfl.pseudo_const"() <{value = dense<-0.5> : tensor<2x64xf32>}> : () -> tensor<2x64xf32>
  %0 = "tfl.fully_connected"(%x, %w) : (tensor<1x64xf32>, tensor<2x64xf32>) -> tensor<1x2xf32>
  func.return %0 : tensor<1x2xf32>
}

func.func @keeps_weights_smaller_than_the_op(%x: tensor<1x8xf32>) -> tensor<1x2xf32> {
  %w = "tfl.pseudo_const"() <{value = dense<-0.5> : tensor<2x8xf32>}> : () -> tensor<2x8xf32>
  %0 = "tfl.fully_connected"(%x, %w) : (tensor<1x8xf32>, tensor<2x8xf32>) -> tensor<1x2xf32>
  func.return %0 : tensor<1x2xf32>
}
