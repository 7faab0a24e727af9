// RUN: tg-opt %s --tg-convert-linalg-to-rows --mlir-print-local-scope | FileCheck %s

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!x = tensor<8x64xf32>
!s = tensor<8xf32>

// A sum joins the op that broadcasts it, and the input is read once.
// CHECK-LABEL: func @share
// CHECK:      tilegemm.rows ins(%arg0 : tensor<8x64xf32>)
// CHECK-SAME:   columns = 1
// CHECK:        %[[E:.*]] = math.exp
// CHECK:        tilegemm.combine addf %[[E]]
// CHECK:        arith.divf %[[E]]
// CHECK-NOT:  {{linalg\.|tilegemm.rows}}
func.func @share(%x: !x) -> !x {
  %zeros = arith.constant dense<0.0> : !s
  %empty = tensor.empty() : !x
  %e = linalg.exp ins(%x : !x) outs(%empty : !x) -> !x
  %sum = linalg.reduce { arith.addf } ins(%e : !x) outs(%zeros : !s) dimensions = [1]
  %all = linalg.broadcast ins(%sum : !s) outs(%empty : !x) dimensions = [1]
  %y = linalg.div ins(%e, %all : !x, !x) outs(%empty : !x) -> !x
  return %y : !x
}

// What another op needs too is a further result.
// CHECK-LABEL: func @two_results
// CHECK:      %[[R:.*]]:2 = tilegemm.rows
// CHECK:      return %[[R]]#1, %[[R]]#0
func.func @two_results(%x: !x) -> (!x, !x) {
  %empty = tensor.empty() : !x
  %e = linalg.exp ins(%x : !x) outs(%empty : !x) -> !x
  %y = linalg.add ins(%e, %x : !x, !x) outs(%empty : !x) -> !x
  return %e, %y : !x, !x
}

// CHECK-LABEL: func @views_become_maps
// CHECK:      tilegemm.rows ins(%arg0 : tensor<8x64xf32>)
// CHECK-SAME:   indexing_maps = [affine_map<(d0, d1) -> (d1, d0 + 32)>, affine_map<(d0, d1) -> (d0, d1)>]
// CHECK-NOT:  tilegemm.rows
func.func @views_become_maps(%x: !x) -> tensor<32x8xf32> {
  %half = tensor.extract_slice %x[0, 32] [8, 32] [1, 1] : !x to tensor<8x32xf32>
  %empty = tensor.empty() : tensor<32x8xf32>
  %y = linalg.transpose ins(%half : tensor<8x32xf32>) outs(%empty : tensor<32x8xf32>) permutation = [1, 0]
  return %y : tensor<32x8xf32>
}

// CHECK-LABEL: func @dynamic_sizes_must_agree
// CHECK:      cf.assert
// CHECK:      tilegemm.rows {{.*}} symbols(
func.func @dynamic_sizes_must_agree(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %z = linalg.add ins(%x, %y : tensor<?xf32>, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: func @buffers_take_in_their_fill
// CHECK-NOT:  {{linalg.fill|tilegemm.rows}}
// CHECK:      tilegemm.rows ins(%arg0 : memref<8x64xf32>) outs(
// CHECK:        tilegemm.combine maximumf
func.func @buffers_take_in_their_fill(%x: memref<8x64xf32>, %zero: f32) -> memref<8xf32> {
  %y = memref.alloc() : memref<8xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<8xf32>)
  linalg.reduce { arith.maximumf } ins(%x : memref<8x64xf32>) outs(%y : memref<8xf32>) dimensions = [1]
  return %y : memref<8xf32>
}

// Its order matters.
// CHECK-LABEL: func @recurrence_stays
// CHECK-NEXT: linalg.generic
func.func @recurrence_stays(%x: !x, %start: !s) -> !s {
  %y = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !x) outs(%start : !s) {
  ^bb0(%element: f32, %state: f32):
    %next = arith.subf %element, %state : f32
    linalg.yield %next : f32
  } -> !s
  return %y : !s
}

// Windows are read along memory, and transposed afterward.
// CHECK-LABEL: @transposed_windows
// CHECK:         tilegemm.rows
// CHECK:           tilegemm.combine
// CHECK:         tilegemm.rows
// CHECK-NOT:       tilegemm.combine
// CHECK:         return
func.func @transposed_windows(%x: tensor<2x8x34xf32>, %w: tensor<3xf32>, %y: tensor<2x8x32xf32>) -> tensor<2x32x8xf32> {
  %pooled = linalg.pooling_ncw_sum ins(%x, %w : tensor<2x8x34xf32>, tensor<3xf32>) outs(%y : tensor<2x8x32xf32>) -> tensor<2x8x32xf32>
  %empty = tensor.empty() : tensor<2x32x8xf32>
  %r = linalg.transpose ins(%pooled : tensor<2x8x32xf32>) outs(%empty : tensor<2x32x8xf32>) permutation = [0, 2, 1]
  return %r : tensor<2x32x8xf32>
}
