// RUN: tg-opt %s --tg-join-rows=arch=sm_90a | tg-opt | FileCheck %s
// RUN: tg-opt %s --tg-join-rows=arch=sm_90a --tg-select-config=arch=sm_90a --tg-tile \
// RUN:   | FileCheck %s --check-prefix=TILE
// TILE: tilegemm.pair {{.*}} distance 32
// TILE: tilegemm.reduce

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
!x = memref<4096x64xf32>
!a = memref<4096x64xf16>
!large = memref<8192x8192xf16>
#own = affine_map<(m, head, half, j) -> (m, head * 64 + half * 32 + j)>
#first = affine_map<(m, head, half, j) -> (m, head * 64 + j)>

// CHECK-LABEL: func @pairs
// CHECK-NEXT: memref.alloc
// CHECK-NOT:  memref.alloc
// CHECK:      tilegemm.gemm {{.*}} {pairs = 32 : i64}
// CHECK-NEXT: ^bb0(%{{.*}}: f32, %{{.*}}: f32, %{{.*}}: i32):
// CHECK-NOT:  tilegemm.rows
func.func @pairs(%a: memref<256x64xf16>, %b: memref<64x128xf16>) -> memref<256x128xf32> {
  %y = memref.alloc() : memref<256x128xf32>
  %c = memref.alloc() : memref<256x128xf32>
  tilegemm.gemm %a, %b : memref<256x64xf16>, memref<64x128xf16> outs(%c : memref<256x128xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c, %c : memref<256x128xf32>, memref<256x128xf32>) outs(%y : memref<256x128xf32>)
      attributes {loop_sizes = affine_map<() -> (256, 2, 2, 32)>, indexing_maps = [#own, #first, #own]} {
  ^bb0(%m: index, %head: index, %half: index, %j: index, %x: f32, %first: f32):
    %difference = arith.subf %x, %first : f32
    tilegemm.yield %difference : f32
  }
  return %y : memref<256x128xf32>
}

// CHECK-LABEL: func @result_has_another_reader
// CHECK-NOT:  pairs =
// CHECK:      tilegemm.rows
func.func @result_has_another_reader(%a: memref<256x64xf16>, %b: memref<64x128xf16>) -> memref<256x128xf32> {
  %y = memref.alloc() : memref<256x128xf32>
  %c = memref.alloc() : memref<256x128xf32>
  tilegemm.gemm %a, %b : memref<256x64xf16>, memref<64x128xf16> outs(%c : memref<256x128xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c, %c : memref<256x128xf32>, memref<256x128xf32>) outs(%y : memref<256x128xf32>)
      attributes {loop_sizes = affine_map<() -> (256, 2, 2, 32)>, indexing_maps = [#own, #first, #own]} {
  ^bb0(%m: index, %head: index, %half: index, %j: index, %x: f32, %first: f32):
    %difference = arith.subf %x, %first : f32
    tilegemm.yield %difference : f32
  }
  memref.copy %c, %y : memref<256x128xf32> to memref<256x128xf32>
  return %y : memref<256x128xf32>
}

// CHECK-LABEL: func @reduces
// CHECK-NOT:  memref<4096x4096xf32>
// CHECK:      tilegemm.gemm {{.*}} {reduces = "n"}
// CHECK:        tilegemm.combine maximumf
func.func @reduces(%a: memref<4096x64xf16>, %b: memref<64x4096xf16>) -> memref<4096xf32> {
  %y = memref.alloc() : memref<4096xf32>
  %c = memref.alloc() : memref<4096x4096xf32>
  tilegemm.gemm %a, %b : memref<4096x64xf16>, memref<64x4096xf16> outs(%c : memref<4096x4096xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c : memref<4096x4096xf32>) outs(%y : memref<4096xf32>) attributes {
      loop_sizes = affine_map<() -> (4096, 4096)>, columns = 1, indexing_maps = [#all, #row]} {
  ^bb0(%i: index, %j: index, %x: f32):
    %most = tilegemm.combine maximumf %x : f32
    tilegemm.yield %most : f32
  }
  return %y : memref<4096xf32>
}

// Adding up the tiles' parts would cost more than reading so little.
// CHECK-LABEL: func @too_small
// CHECK-NOT:  reduces =
// CHECK:      tilegemm.combine
func.func @too_small(%a: memref<64x64xf16>, %b: memref<64x64xf16>) -> memref<64xf32> {
  %y = memref.alloc() : memref<64xf32>
  %c = memref.alloc() : memref<64x64xf32>
  tilegemm.gemm %a, %b : memref<64x64xf16>, memref<64x64xf16> outs(%c : memref<64x64xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c : memref<64x64xf32>) outs(%y : memref<64xf32>) attributes {
      loop_sizes = affine_map<() -> (64, 64)>, columns = 1, indexing_maps = [#all, #row]} {
  ^bb0(%i: index, %j: index, %x: f32):
    %most = tilegemm.combine maximumf %x : f32
    tilegemm.yield %most : f32
  }
  return %y : memref<64xf32>
}

// CHECK-LABEL: func @producer
// CHECK-NEXT: memref.alloc
// CHECK-NOT:  memref.alloc
// CHECK:      tilegemm.gemm {{.*}} ins(%{{.*}} : memref<4096x64xf32, strided<[0, 1]>>)
// CHECK-SAME: prologue a
// CHECK-NEXT: ^bb0(%[[X:.*]]: f32, %[[SCALE:.*]]: f32):
// CHECK-NEXT: arith.mulf %[[X]], %[[SCALE]]
// CHECK-NOT:  tilegemm.rows
func.func @producer(%x: !x, %scale: memref<64xf32>, %b: memref<64x64xf16>) -> !x {
  %y = memref.alloc() : !x
  %a = memref.alloc() : !a
  tilegemm.rows ins(%scale, %x : memref<64xf32>, !x) outs(%a : !a)
      attributes {loop_sizes = affine_map<() -> (4096, 64)>, indexing_maps = [#column, #all, #all]} {
  ^bb0(%i: index, %j: index, %factor: f32, %element: f32):
    %scaled = arith.mulf %element, %factor : f32
    %narrow = arith.truncf %scaled : f32 to f16
    tilegemm.yield %narrow : f16
  }
  tilegemm.gemm %a, %b : !a, memref<64x64xf16> outs(%y : !x) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return %y : !x
}

// CHECK-LABEL: func @product_overwrites_what_the_producer_reads
// CHECK:      tilegemm.rows
// CHECK-NOT:  prologue
func.func @product_overwrites_what_the_producer_reads(%x: !x, %b: memref<64x64xf16>) {
  %a = memref.alloc() : !a
  tilegemm.rows ins(%x : !x) outs(%a : !a)
      attributes {loop_sizes = affine_map<() -> (4096, 64)>, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %narrow = arith.truncf %element : f32 to f16
    tilegemm.yield %narrow : f16
  }
  tilegemm.gemm %a, %b : !a, memref<64x64xf16> outs(%x : !x) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// CHECK-LABEL: func @each_element_would_be_converted_too_often
// CHECK:      tilegemm.rows
// CHECK-NOT:  prologue
func.func @each_element_would_be_converted_too_often(%x: !large, %b: !large) -> memref<8192x8192xf32> {
  %y = memref.alloc() : memref<8192x8192xf32>
  %a = memref.alloc() : !large
  tilegemm.rows ins(%x : !large) outs(%a : !large)
      attributes {loop_sizes = affine_map<() -> (8192, 8192)>, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f16):
    %power = math.exp %element : f16
    tilegemm.yield %power : f16
  }
  tilegemm.gemm %a, %b : !large, !large outs(%y : memref<8192x8192xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return %y : memref<8192x8192xf32>
}

// Only an entry's results are checked to overlap nothing.
// CHECK-LABEL: func @product_writes_to_any_address
// CHECK:      tilegemm.rows
// CHECK-NOT:  prologue
func.func @product_writes_to_any_address(%x: !x, %b: memref<64x64xf16>, %address: index) {
  %y = tilegemm.buffer %address() : !x
  %a = memref.alloc() : !a
  tilegemm.rows ins(%x : !x) outs(%a : !a)
      attributes {loop_sizes = affine_map<() -> (4096, 64)>, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %narrow = arith.truncf %element : f32 to f16
    tilegemm.yield %narrow : f16
  }
  tilegemm.gemm %a, %b : !a, memref<64x64xf16> outs(%y : !x) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// A producer that only transposes leaves a view, and no prologue.
// CHECK-LABEL: @transposing_producer
// CHECK-NOT:     tilegemm.rows
// CHECK:         tilegemm.gemm {{.*}} : memref<512x256xf16, strided<[1, 512]>>
// CHECK-NOT:     prologue
// CHECK:         return
func.func @transposing_producer(%x: memref<256x512xf16>, %w: memref<256x64xf16>) -> memref<512x64xf32> {
  %y = memref.alloc() : memref<512x64xf32>
  %a = memref.alloc() : memref<512x256xf16>
  tilegemm.rows ins(%x : memref<256x512xf16>) outs(%a : memref<512x256xf16>) attributes {
      loop_sizes = affine_map<() -> (512, 256)>,
      indexing_maps = [affine_map<(i, j) -> (j, i)>, #all]} {
  ^bb0(%i: index, %j: index, %element: f16):
    tilegemm.yield %element : f16
  }
  tilegemm.gemm %a, %w : memref<512x256xf16>, memref<256x64xf16> outs(%y : memref<512x64xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return %y : memref<512x64xf32>
}
