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
func.func @streamed(%x: memref<1024x500000xf32>, %y: memref<1024x500000xf32>) {
  tilegemm.rows ins(%x : memref<1024x500000xf32>) outs(%y : memref<1024x500000xf32>) attributes {
      loop_sizes = affine_map<() -> (1024, 500000)>, columns = 1, indexing_maps = [#all, #all]} {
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

// -----

// The host chooses between a tile for a few rows and one for many.
// CHECK-LABEL: func @dynamic_rows
// CHECK:      %[[FEW:.*]] = arith.cmpi ult, %{{.*}}, %c4096
// CHECK-NEXT: scf.if %[[FEW]]
// CHECK:        tilegemm.launch @rows_0
// CHECK:      } else {
// CHECK:        tilegemm.launch @rows_1
#all = affine_map<(i, j)[n] -> (i, j)>
func.func @dynamic_rows(%x: memref<?x512xf32>, %y: memref<?x512xf32>, %rows: index) {
  tilegemm.rows ins(%x : memref<?x512xf32>) outs(%y : memref<?x512xf32>) symbols(%rows) attributes {
      loop_sizes = affine_map<()[n] -> (n, 512)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addf %element : f32
    %share = arith.divf %element, %sum : f32
    tilegemm.yield %share : f32
  }
  return
}

// -----

// Each range of a dynamic length has a kernel, which knows that range.
// CHECK-LABEL: func @dynamic_length
// CHECK:      arith.cmpi ult, %{{.*}}, %c129
// CHECK:      arith.cmpi ult, %{{.*}}, %c193
// CHECK:      arith.cmpi ult, %{{.*}}, %c257
// CHECK:      gpu.func @rows_1(
// CHECK:        %[[LEAST:.*]] = arith.maxui %{{.*}}, %c129
// CHECK:        arith.minui %[[LEAST]], %c192
#all = affine_map<(i, j)[n] -> (i, j)>
func.func @dynamic_length(%x: memref<65536x?xf32>, %y: memref<65536x?xf32>, %length: index) {
  tilegemm.rows ins(%x : memref<65536x?xf32>) outs(%y : memref<65536x?xf32>) symbols(%length) attributes {
      loop_sizes = affine_map<()[n] -> (65536, n)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addf %element : f32
    %share = arith.divf %element, %sum : f32
    tilegemm.yield %share : f32
  }
  return
}

// -----

// A guarded load at linear indices becomes a view whose edges are masked. A
// select stands for the branch, since that does not give zero.
// CHECK-LABEL: func @padded
// CHECK:      gpu.func
// CHECK:        tilegemm.unfold {{.*}} padded = array<i64: 1>
// CHECK:        tilegemm.load {{.*}}alignment = 16
// CHECK-NOT:    {{memref.load|scf.if}}
// CHECK:        arith.select
// CHECK:        tilegemm.store
func.func @padded(%x: memref<1024x504xf32>, %y: memref<1024x512xf32>) {
  tilegemm.rows outs(%y : memref<1024x512xf32>) attributes {
      loop_sizes = affine_map<() -> (1024, 512)>, indexing_maps = [affine_map<(i, j) -> (i, j)>]} {
  ^bb0(%i: index, %j: index):
    %low = arith.constant 4 : index
    %size = arith.constant 504 : index
    %one = arith.constant 1.0 : f32
    %k = arith.subi %j, %low : index
    %inside = arith.cmpi ult, %k, %size : index
    %element = scf.if %inside -> f32 {
      %loaded = memref.load %x[%i, %k] : memref<1024x504xf32>
      scf.yield %loaded : f32
    } else {
      scf.yield %one : f32
    }
    tilegemm.yield %element : f32
  }
  return
}
