// RUN: tg-opt %s --split-input-file --verify-diagnostics

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
  // expected-error @+1 {{no more 'columns' than loops}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 3, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
  // expected-error @+1 {{a map for each array}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, indexing_maps = [#all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
  // expected-error @+1 {{needs 'loop_sizes' to be a map from its symbols}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>) attributes {
      loop_sizes = affine_map<()[s] -> (s, 64)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
  // expected-error @+1 {{needs the map of 'memref<8x64xf32>'}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, indexing_maps = [#all, affine_map<(i, j) -> (i)>]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x32xf32>) {
  // expected-error @+1 {{needs the map of 'memref<8x32xf32>'}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x32xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32, 3>) {
  // expected-error @+1 {{takes plain arrays in global memory}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32, 3>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8xf32>) {
  // expected-error @+1 {{needs the map of an output to use loop 1}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, indexing_maps = [#all, affine_map<(i, j) -> (i)>]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8xf32>) {
  // expected-error @+1 {{varies along the row; use tilegemm.combine}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 1, indexing_maps = [#all, affine_map<(i, j) -> (i)>]} {
  ^bb0(%i: index, %j: index, %element: f32):
    tilegemm.yield %element : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
  // expected-error @+4 {{must stand directly in a tilegemm.rows that has 'columns'}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addf %element : f32
    tilegemm.yield %sum : f32
  }
  return
}

// -----

#all = affine_map<(i, j) -> (i, j)>
func.func @f(%x: memref<8x64xf32>, %y: memref<8x64xf32>) {
  // expected-error @+4 {{cannot apply addi to 'f32'}}
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf32>) attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %sum = tilegemm.combine addi %element : f32
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!view = memref<8x3xf16, strided<[1, 1], offset: ?>>
func.func @f(%x: memref<10xf16>) {
  // expected-error @+1 {{has no loop 0 left for a group}}
  %v = tilegemm.unfold %x {indexing_map = affine_map<(i, j) -> (i + j)>,
      loop_sizes = affine_map<() -> (8, 3)>, groups = [[0], [0]]} : memref<10xf16> -> !view
  return
}

// -----

!view = memref<8x3xf16, strided<[1, 1], offset: ?>>
func.func @f(%x: memref<10xf16>) {
  // expected-error @+1 {{needs two groups or more}}
  %v = tilegemm.unfold %x {indexing_map = affine_map<(i, j) -> (i + j)>,
      loop_sizes = affine_map<() -> (8, 3)>, groups = [[0, 1]]} : memref<10xf16> -> !view
  return
}

// -----

!view = memref<8x3xf16, strided<[1, 1], offset: ?>>
func.func @f(%x: memref<10xf16>) {
  // expected-error @+1 {{has no dimension 1 to pad}}
  %v = tilegemm.unfold %x {indexing_map = affine_map<(i, j) -> (i + j)>,
      loop_sizes = affine_map<() -> (8, 3)>, groups = [[0], [1]], padded = array<i64: 1>} : memref<10xf16> -> !view
  return
}

// -----

!view = memref<8x3xf16>
func.func @f(%x: memref<10xf16>) {
  // expected-error @+1 {{needs its result to be}}
  %v = tilegemm.unfold %x {indexing_map = affine_map<(i, j) -> (i + j)>,
      loop_sizes = affine_map<() -> (8, 3)>, groups = [[0], [1]]} : memref<10xf16> -> !view
  return
}

// -----

!view = memref<8x3xf16, strided<[1, 1], offset: ?>>
func.func @f(%x: memref<10xf16>) {
  // expected-error @+1 {{gives a view that is only for a dense gemm}}
  %v = tilegemm.unfold %x {indexing_map = affine_map<(i, j) -> (i + j)>,
      loop_sizes = affine_map<() -> (8, 3)>, groups = [[0], [1]]} : memref<10xf16> -> !view
  // expected-note @+1 {{it is used here}}
  memref.copy %v, %v : !view to !view
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x16xf32>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{needs 'pairs' to be a power of two}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {pairs = 3} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x16xf32>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{twice which divides a static N}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {pairs = 16} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x16xf32>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{needs a region that takes 'f32', 'f32', 'i32'}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {pairs = 8} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x16xf32>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{needs 'reduces' to be "m" or "n"}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {reduces = "k"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x?xf32, strided<[1, 0]>>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{'reduces' only a static size}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {reduces = "n"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x16xf32>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{each output must have stride 0}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {reduces = "n"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x16xf16>
!c = memref<16x16xf32, strided<[1, 0]>>
func.func @f(%a: !a, %c: !c) {
  // expected-error @+1 {{take the result of a combine}}
  tilegemm.gemm %a, %a : !a, !a outs(%c : !c) attributes {reduces = "n"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!sums = !tilegemm.fragment<16x8xf32, #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1]>>
gpu.module @kernels {
  gpu.func @k(%x: f32) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %sums = tilegemm.fill %x : !sums
    // expected-error @+1 {{at which one thread holds both columns}}
    %first, %second = tilegemm.pair %sums distance 2 : !sums
    gpu.return
  }
}
