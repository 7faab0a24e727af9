// RUN: tg-opt %s --tg-simplify-input --tg-convert-linalg --mlir-print-local-scope | FileCheck %s

// Neither the padded image nor its windows are stored.
// CHECK-LABEL: func @channels_last
// CHECK-NOT:  {{linalg\.|tensor.pad}}
// CHECK:      %[[WINDOWS:.*]] = tilegemm.unfold %arg0
// CHECK-SAME:   padded = array<i64: 1, 2>
// CHECK-SAME:   -> tensor<200x72xf16>
// CHECK-NOT:  linalg.
// CHECK:      tilegemm.gemm %[[WINDOWS]], %arg1
!image = tensor<2x10x10x8xf16>
!padded = tensor<2x12x12x8xf16>
!filters = tensor<3x3x8x16xf16>
!result = tensor<2x10x10x16xf32>
func.func @channels_last(%x: !image, %w: !filters, %y: !result) -> !result {
  %zero = arith.constant 0.0 : f16
  %p = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f16
  } : !image to !padded
  %r = linalg.conv_2d_nhwc_hwcf ins(%p, %w : !padded, !filters) outs(%y : !result) -> !result
  return %r : !result
}

// The image is transposed once, so that each pixel is whole vectors.
// CHECK-LABEL: func @channels_first
// CHECK:      %[[IMAGE:.*]] = linalg.transpose {{.*}} permutation = [0, 2, 1]
// CHECK:      tilegemm.unfold %[[IMAGE]]
// CHECK:      tilegemm.gemm
func.func @channels_first(%x: tensor<2x8x21xf16>, %w: tensor<16x8x3xf16>, %y: tensor<2x16x10xf32>)
    -> tensor<2x16x10xf32> {
  %r = linalg.conv_1d_ncw_fcw {strides = dense<2> : vector<1xi64>}
      ins(%x, %w : tensor<2x8x21xf16>, tensor<16x8x3xf16>) outs(%y : tensor<2x16x10xf32>) -> tensor<2x16x10xf32>
  return %r : tensor<2x16x10xf32>
}
