// Packing, scales, sparsity and groups all leave one loop over K.
//
// RUN: split-file %s %t
// DEFINE: %{config} =
// DEFINE: %{tile} = --tg-select-config="config={arch=sm_90a copy=tma split=1 cluster=1x1 pingpong=off %{config}}" --tg-tile --cse

// REDEFINE: %{config} = tile=64x16x128 persistent=off
// RUN: tg-opt %t/packed.mlir %{tile} | FileCheck %s --check-prefix=PACKED
// RUN: tg-opt %t/packed.mlir %{tile} --tg-lower-copies --tg-specialize-warps --tg-overlap-mma \
// RUN:   | FileCheck %s --check-prefix=SLICES
// RUN: tg-opt %t/sparse.mlir %{tile} | FileCheck %s --check-prefix=SPARSE
//
// The scales go through the ring too. Each half of a k tile is one wgmma.
// PACKED:         scf.for
// PACKED-COUNT-3: tilegemm.copy
// PACKED-NEXT:    tilegemm.commit
// PACKED:         tilegemm.unpack
// PACKED:         tilegemm.mma wgmma {{.*}} {first_k = 0
// PACKED:         tilegemm.unpack
// PACKED:         tilegemm.mma wgmma {{.*}} {first_k = 64
// PACKED-NOT:     scf.for
//
// One half is unpacked while the other is multiplied.
// SLICES:      tilegemm.mma wgmma
// SLICES-NEXT: tilegemm.mma_retire keep 1
// SLICES:      tilegemm.release
// SLICES:      tilegemm.unpack
// SLICES:      tilegemm.mma wgmma
// SLICES-NEXT: tilegemm.mma_retire keep 1
//
// SPARSE:         scf.for
// SPARSE-COUNT-2: tilegemm.mma wgmma {{.*}} sparse(
// SPARSE-NOT:     scf.for

// REDEFINE: %{config} = tile=128x256x128 swap=off persistent=off
// RUN: tg-opt %t/scaled.mlir %{tile} | FileCheck %s --check-prefix=SCALED
// RUN: tg-opt %t/scaled.mlir %{tile} --tg-lower-copies --tg-specialize-warps --tg-insert-barriers \
// RUN:   | FileCheck %s --check-prefix=FENCE
//
// The halves of a wide tile take turns in one set of registers.
// SCALED:      tilegemm.mma wgmma {{.*}} {first_n = 0
// SCALED-NEXT: %[[FIRST:.*]] = tilegemm.mma_wait
// SCALED:      math.fma
// SCALED:      tilegemm.mma_start %{{.*}} reusing %[[FIRST]]
// SCALED-NEXT: tilegemm.mma wgmma {{.*}} {first_n = 128
// SCALED:      math.fma
//
// FENCE:      {first_n = 128
// FENCE-NEXT: tilegemm.proxy_fence
// FENCE-NEXT: tilegemm.mma_wait

// REDEFINE: %{config} = tile=128x128x64 swap=off
// RUN: tg-opt %t/picked.mlir %{tile} | FileCheck %s --check-prefix=GROUPS
// RUN: tg-opt %t/picked.mlir %{tile} --tg-lower-copies --tg-specialize-warps | FileCheck %s --check-prefix=PICKED
//
// GROUPS: tilegemm.launch @list_groups::@list_groups blocks(%{{.*}}) args(%arg3, %[[LIST:[^,]*]],
// GROUPS: tilegemm.launch @gemm::@gemm {{.*}}args(%arg0, %arg1, %arg2, %[[LIST]],
// GROUPS: %[[VIEW:.*]] = tilegemm.pick %arg0[%arg2] dim = 0
// GROUPS: tilegemm.copy %[[VIEW]]
//
// A warpgroup copies the rows, and TMA the weights.
// PICKED: tilegemm.specialize {{.*}}[8, 4]
// PICKED: tilegemm.async_copy
// PICKED: tilegemm.tma_load

//--- packed.mlir
!a = memref<16x512xf16>
!b = memref<64x64xi32, strided<[1, 64]>>
func.func @main(%a: !a, %b: !b, %scales: memref<4x64xf16>, %c: memref<16x64xf32>) {
  tilegemm.gemm %a, %b : !a, !b ins(%scales : memref<4x64xf16>) outs(%c : memref<16x64xf32>)
      attributes {packed, group_size = 128}
  prologue b {
  ^bb0(%code: i4, %scale: f16):
    %number = arith.sitofp %code : i4 to f16
    %weight = arith.mulf %number, %scale : f16
    tilegemm.yield %weight : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

//--- sparse.mlir
!a = memref<16x512xf16>
!b = memref<256x64xf16, strided<[1, 256]>>
func.func @main(%a: !a, %b: !b, %places: memref<16x64xi32>, %c: memref<16x64xf32>) {
  tilegemm.gemm %a, %b : !a, !b ins(%places : memref<16x64xi32>) outs(%c : memref<16x64xf32>) attributes {sparse} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

//--- scaled.mlir
!a = memref<128x512xf8E4M3FN>
!b = memref<512x256xf8E4M3FN, strided<[1, 512]>>
!of_a = memref<128x4xf32, strided<[1, 128]>>
!of_b = memref<4x2xf32>
func.func @main(%a: !a, %b: !b, %of_a: !of_a, %of_b: !of_b, %c: memref<128x256xf32>) {
  tilegemm.gemm %a, %b : !a, !b ins(%of_a, %of_b : !of_a, !of_b) outs(%c : memref<128x256xf32>)
      attributes {scale_blocks = array<i64: 1, 128, 128>} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

//--- picked.mlir
!a = memref<100x512xf16>
!b = memref<3x512x128xf16>
!c = memref<800x128xf32>
func.func @main(%a: !a, %b: !b, %rows: memref<800xi32>, %ends: memref<3xi32>, %c: !c) {
  tilegemm.gemm %a, %b : !a, !b ins(%rows, %ends : memref<800xi32>, memref<3xi32>) outs(%c : !c)
      attributes {ragged = "m", picks_rows} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}
