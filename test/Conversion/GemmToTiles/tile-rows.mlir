// RUN: tg-opt %s --split-input-file --tg-select-config --tg-tile | FileCheck %s

// A row that fits in registers is loaded once. A second kernel takes arrays
// that are not aligned.
// CHECK-LABEL: func @held
// CHECK:      scf.if
// CHECK:        tilegemm.launch
// CHECK:      } else {
// CHECK:        tilegemm.launch
// CHECK:      gpu.func
// CHECK-NOT:    scf.for
// CHECK:        tilegemm.load {{.*}}alignment = 16
// CHECK:        tilegemm.reduce
// CHECK-NOT:    tilegemm.load
// CHECK:        tilegemm.broadcast
// CHECK:        tilegemm.store {{.*}}alignment = 16
#all = affine_map<(i, j) -> (i, j)>
func.func @held(%x: memref<1024x512xf32>, %y: memref<1024x512xf32>) {
  tilegemm.rows ins(%x : memref<1024x512xf32>) outs(%y : memref<1024x512xf32>) attributes {
      loop_sizes = affine_map<() -> (1024, 512)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addf %element : f32
    %share = arith.divf %element, %sum : f32
    tilegemm.yield %share : f32
  }
  return
}

// -----

// CHECK-LABEL: func @streamed
// CHECK:      gpu.func
// CHECK:        scf.for
// CHECK:          tilegemm.load
// CHECK:        tilegemm.reduce
// CHECK:        scf.for
// CHECK:          tilegemm.load
// CHECK:          tilegemm.store
#all = affine_map<(i, j) -> (i, j)>
func.func @streamed(%x: memref<1024x300000xf32>, %y: memref<1024x300000xf32>) {
  tilegemm.rows ins(%x : memref<1024x300000xf32>) outs(%y : memref<1024x300000xf32>) attributes {
      loop_sizes = affine_map<() -> (1024, 300000)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addf %element : f32
    %share = arith.divf %element, %sum : f32
    tilegemm.yield %share : f32
  }
  return
}

// -----

// The blocks of a cluster hold a long row between them.
// CHECK-LABEL: func @clustered
// CHECK:      gpu.func {{.*}} known_cluster_size = array<i32: 7, 1, 1>
// CHECK-NOT:    scf.for
// CHECK:        tilegemm.load
// CHECK:        tilegemm.reduce
// CHECK:        tilegemm.cluster_gather
// CHECK-NEXT:   tilegemm.read
// CHECK-NEXT:   tilegemm.reduce
// CHECK-NOT:    tilegemm.load
// CHECK:        tilegemm.store
#all = affine_map<(i, j) -> (i, j)>
func.func @clustered(%x: memref<1024x100000xf32>, %y: memref<1024x100000xf32>) {
  tilegemm.rows ins(%x : memref<1024x100000xf32>) outs(%y : memref<1024x100000xf32>)
      config #tilegemm.config<"arch=sm_90a"> attributes {
      loop_sizes = affine_map<() -> (1024, 100000)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addf %element : f32
    %share = arith.divf %element, %sum : f32
    tilegemm.yield %share : f32
  }
  return
}
