// RUN: tg-opt %s --split-input-file --verify-diagnostics --tg-bufferize-entries | FileCheck %s

// A result is computed where the caller wants it, also through a reshape.
// CHECK-LABEL: func.func @in_place
// CHECK-SAME:    (%[[X:.*]]: memref<?x4xf32>, %[[OUT:.*]]: index) -> index
// CHECK-SAME:    tilegemm.entry = (tensor<?x4xf32>) -> tensor<?xf32>
// CHECK-NOT:     memref.alloc
// CHECK:         cf.assert %{{.*}}, "result 0 is null"
// CHECK:         %[[RESULT:.*]] = tilegemm.buffer %[[OUT]](%{{.*}}) : memref<?x4xf32>
// CHECK:         linalg.exp ins(%[[X]] : {{.*}}) outs(%[[RESULT]] :
// CHECK-NOT:     memref.copy
// CHECK:         %[[SIZE:.*]] = memref.dim
// CHECK-NEXT:    return %[[SIZE]]
func.func @in_place(%x: tensor<?x4xf32> {bufferization.writable = true}) -> tensor<?xf32> {
  %y = linalg.exp ins(%x : tensor<?x4xf32>) outs(%x : tensor<?x4xf32>) -> tensor<?x4xf32>
  %flat = tensor.collapse_shape %y [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  return %flat : tensor<?xf32>
}

// -----

// CHECK-LABEL: func.func @copied
// CHECK-SAME:    (%[[X:.*]]: memref<4xf32>, %[[A:.*]]: index, %[[B:.*]]: index, %[[C:.*]]: index)
// CHECK:         %[[SECOND:.*]] = tilegemm.buffer %[[B]]()
// CHECK:         %[[FIRST:.*]] = tilegemm.buffer %[[A]]()
// CHECK-NEXT:    memref.copy %[[X]], %[[FIRST]]
// CHECK:         %[[THIRD:.*]] = tilegemm.buffer %[[C]]()
// CHECK-NEXT:    memref.copy %[[SECOND]], %[[THIRD]]
func.func @copied(%x: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>, memref<4xf32>) {
  %new = memref.alloc() : memref<4xf32>
  return %x, %new, %new : memref<4xf32>, memref<4xf32>, memref<4xf32>
}

// CHECK: func.func private @not_an_entry(%{{.*}}: tensor<4xf32>) {
func.func private @not_an_entry(%x: tensor<4xf32>) {
  return
}

// -----

// expected-error @+1 {{an entry cannot take 'tensor<*xf32>'; pass scalars of 1, 8, 16, 32 or 64 bits}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}

// -----

// expected-error @+1 {{an entry cannot take 'memref<4xi4>'}}
func.func @narrow(%x: memref<4xi4>) {
  return
}

// -----

// expected-error @+1 {{an entry cannot return 'f32'; return ranked tensors or memrefs, of rank 0 for a scalar}}
func.func @scalar(%x: f32) -> f32 {
  return %x : f32
}

// -----

func.func @carries_unranked(%x: tensor<4xf32>, %i: index) {
  // expected-error @+1 {{gives a tensor of unknown rank; state its rank}}
  %any = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  %last = scf.for %j = %i to %i step %i iter_args(%carried = %any) -> tensor<*xf32> {
    scf.yield %carried : tensor<*xf32>
  }
  return
}
