// RUN: tg-opt %s --tg-join-rows='arch=sm_90a config=align=16x16x16,mma=mma_sync' | FileCheck %s

// Products with the same operand types do not share an estimate if their views
// or their prologues differ.

#own = affine_map<(m, head, half, j) -> (m, head * 64 + half * 32 + j)>
#first = affine_map<(m, head, half, j) -> (m, head * 64 + j)>
#heads = affine_map<(m, head, half, j) -> (head, m, half * 32 + j)>
!a = memref<256x64xi8>
!b = memref<64x128xi8>
!c = memref<256x128xf32>

// CHECK-LABEL: func @aligned
// CHECK: pairs = 32
func.func @aligned(%a: !a, %b: !b) -> memref<2x256x64xf32> {
  %y = memref.alloc() : memref<2x256x64xf32>
  %c = memref.alloc() : !c
  tilegemm.gemm %a, %b : !a, !b outs(%c : !c) prologue a {
  ^bb0(%byte: i8):
    %number = arith.sitofp %byte : i8 to f16
    tilegemm.yield %number : f16
  } prologue b {
  ^bb0(%byte: i8):
    %number = arith.sitofp %byte : i8 to f16
    tilegemm.yield %number : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c, %c : !c, !c) outs(%y : memref<2x256x64xf32>) attributes {
      loop_sizes = affine_map<() -> (256, 2, 2, 32)>, indexing_maps = [#own, #first, #heads]} {
  ^bb0(%m: index, %head: index, %half: index, %j: index, %x: f32, %first: f32):
    %difference = arith.subf %x, %first : f32
    tilegemm.yield %difference : f32
  }
  return %y : memref<2x256x64xf32>
}

// CHECK-LABEL: func @unaligned
// CHECK-NOT: pairs =
func.func @unaligned(%a: !a, %b: !b) -> memref<2x256x65xf32> {
  %y = memref.alloc() : memref<2x256x65xf32>
  %c = memref.alloc() : !c
  tilegemm.gemm %a, %b : !a, !b outs(%c : !c) prologue a {
  ^bb0(%byte: i8):
    %number = arith.sitofp %byte : i8 to f16
    tilegemm.yield %number : f16
  } prologue b {
  ^bb0(%byte: i8):
    %number = arith.sitofp %byte : i8 to f16
    tilegemm.yield %number : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c, %c : !c, !c) outs(%y : memref<2x256x65xf32>) attributes {
      loop_sizes = affine_map<() -> (256, 2, 2, 32)>, indexing_maps = [#own, #first, #heads]} {
  ^bb0(%m: index, %head: index, %half: index, %j: index, %x: f32, %first: f32):
    %difference = arith.subf %x, %first : f32
    tilegemm.yield %difference : f32
  }
  return %y : memref<2x256x65xf32>
}

// CHECK-LABEL: func @multiplies_f32
// CHECK-NOT: pairs =
func.func @multiplies_f32(%a: !a, %b: !b) -> memref<2x256x64xf32> {
  %y = memref.alloc() : memref<2x256x64xf32>
  %c = memref.alloc() : !c
  tilegemm.gemm %a, %b : !a, !b outs(%c : !c) prologue a {
  ^bb0(%byte: i8):
    %number = arith.sitofp %byte : i8 to f32
    tilegemm.yield %number : f32
  } prologue b {
  ^bb0(%byte: i8):
    %number = arith.sitofp %byte : i8 to f32
    tilegemm.yield %number : f32
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  tilegemm.rows ins(%c, %c : !c, !c) outs(%y : memref<2x256x64xf32>) attributes {
      loop_sizes = affine_map<() -> (256, 2, 2, 32)>, indexing_maps = [#own, #first, #heads]} {
  ^bb0(%m: index, %head: index, %half: index, %j: index, %x: f32, %first: f32):
    %difference = arith.subf %x, %first : f32
    tilegemm.yield %difference : f32
  }
  return %y : memref<2x256x64xf32>
}
