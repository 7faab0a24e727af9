// DEFINE: %{sync} = tile=32x16x32 warps=2x1 copy=cp_async mma=mma_sync split=1
// DEFINE: %{config} =
// DEFINE: %{tile} = tg-opt %s --tg-select-config="config={align=16x16x16 stages=2 %{config}}" \
// DEFINE:   --tg-tile --cse

!in = memref<?x?xf16>
!out = memref<?x?xf32>

// C += scale * A * B, twice. Equal products share a kernel.
func.func @main(%a: !in, %b: !in, %c: !out, %scale: f32) {
  tilegemm.gemm %a, %b : !in, !in ins(%c, %scale : !out, f32) outs(%c : !out) {
  ^bb0(%sum: f32, %old: f32, %s: f32):
    %scaled = arith.mulf %sum, %s : f32
    %new = arith.addf %scaled, %old : f32
    tilegemm.yield %new : f32
  }
  tilegemm.gemm %a, %b : !in, !in ins(%c, %scale : !out, f32) outs(%c : !out) {
  ^bb0(%sum: f32, %old: f32, %s: f32):
    %scaled = arith.mulf %sum, %s : f32
    %new = arith.addf %scaled, %old : f32
    tilegemm.yield %new : f32
  }
  return
}

// One plain loop, with no skew, roles or barriers.
// REDEFINE: %{config} = %{sync} epilogue=direct
// RUN: %{tile} | FileCheck %s --check-prefix=PLAIN --implicit-check-not=tilegemm.barrier \
// RUN:   --implicit-check-not=gpu.func
// PLAIN:      cf.assert %{{.*}}, "a size or the number of tiles is over the limit of 2147418112"
// PLAIN:      tilegemm.launch @gemm::@gemm blocks(%{{.*}}) args(%arg0, %arg1, %arg2, %arg3, %arg2 :
// PLAIN:      tilegemm.launch @gemm::@gemm
// PLAIN:      gpu.func @gemm({{.*}}known_block_size = array<i32: 64, 1, 1>, tilegemm.config
// PLAIN:      %[[SUMS:.*]]:2 = scf.for
// PLAIN-NEXT:   %[[EMPTY:.*]]:2 = tilegemm.acquire
// PLAIN-NEXT:   tilegemm.copy %arg0[%[[M:.*]], %[[K:.*]]] to %[[EMPTY]]#0 {alignment = 16
// PLAIN-NEXT:   tilegemm.copy %arg1[%[[K]], %[[N:.*]]] to %[[EMPTY]]#1 {alignment = 16
// PLAIN-NEXT:   tilegemm.commit
// PLAIN-NEXT:   %[[FULL:.*]]:2 = tilegemm.wait
// PLAIN-NEXT:   tilegemm.read %[[FULL]]#0[0, 0]
// PLAIN-NEXT:   tilegemm.read %[[FULL]]#1[0, 0]
// PLAIN-NEXT:   tilegemm.mma mma_sync
// PLAIN-NEXT:   tilegemm.read %[[FULL]]#0[0, 16]
// PLAIN-NEXT:   tilegemm.read %[[FULL]]#1[16, 0]
// PLAIN-NEXT:   tilegemm.mma mma_sync
// PLAIN-NEXT:   tilegemm.release
// PLAIN-NEXT:   tilegemm.advance
// PLAIN:      %[[OLD:.*]] = tilegemm.load %arg2
// PLAIN:      %[[PIECE:[^,]*]], %{{.*}} = tilegemm.slice %[[SUMS]]#1[0, 0]
// PLAIN:      %[[NEW:.*]] = tilegemm.map %[[PIECE]], %[[OLD]]
// PLAIN:        arith.mulf %{{.*}}, %arg3
// PLAIN:      tilegemm.store %[[NEW]] to %arg4

// REDEFINE: %{config} = %{sync} epilogue=shuffle
// RUN: %{tile} | FileCheck %s --check-prefix=SHUFFLE
// SHUFFLE:      #[[WIDE:.*]] = #tilegemm.layout<reg = [4:col*1,
// SHUFFLE:      ![[RUNS:.*]] = !tilegemm.fragment<16x16xf32, #[[WIDE]]>
// SHUFFLE:      %[[EXCHANGED:.*]] = tilegemm.exchange {{.*}} -> ![[RUNS]]
// SHUFFLE-NEXT: tilegemm.store %[[EXCHANGED]]

// A block takes one tile after another, and shares B with its neighbour. Pieces
// of the result go through two buffers in turn.
// REDEFINE: %{config} = tile=64x64x64 warps=4x1 copy=tma mma=wgmma cluster=2x1 persistent=on pingpong=off epilogue=shared
// RUN: %{tile} | FileCheck %s --check-prefix=HOPPER --implicit-check-not=tilegemm.specialize
// HOPPER:      tilegemm.launch @gemm::@gemm blocks(%{{.*}}) persistent
// HOPPER:      known_cluster_size = array<i32: 2, 1, 1>
// HOPPER:      gpu.grid_dim x
// HOPPER:      scf.for {{.*}} -> (!tilegemm.cursor)
// HOPPER:        scf.for
// HOPPER:          tilegemm.copy %arg0{{.*}}#0 :
// HOPPER-NEXT:     tilegemm.copy %arg1{{.*}}#1 multicast = [2, 1]
// HOPPER:          tilegemm.mma_start
// HOPPER-NEXT:     tilegemm.mma wgmma
// HOPPER-NEXT:     tilegemm.mma_wait
// HOPPER-NEXT:     tilegemm.release
// HOPPER:        tilegemm.write %{{.*}} to %[[#BUFFER:]][0, 0]
// HOPPER-NEXT:   tilegemm.copy %[[#BUFFER]] to %arg4
// HOPPER:        tilegemm.write %{{.*}} to %[[#BUFFER + 1]][0, 0]
// HOPPER-NEXT:   tilegemm.copy %[[#BUFFER + 1]] to %arg4

// REDEFINE: %{config} = %{sync} pad=b
// RUN: %{tile} | FileCheck %s --check-prefix=PAD
// PAD: %[[BUFFER:.*]] = memref.alloc
// PAD: %[[PADDED:.*]] = memref.reinterpret_cast %[[BUFFER]]
// PAD: tilegemm.launch @pad_b::@pad_b blocks(%{{.*}}) args(%arg1, %[[PADDED]] :
// PAD: tilegemm.launch @gemm::@gemm blocks(%{{.*}}) args(%arg0, %[[PADDED]],
// PAD: memref.dealloc %[[BUFFER]]

// REDEFINE: %{config} = %{sync} swap=on
// RUN: %{tile} | FileCheck %s --check-prefix=SWAP
// SWAP: %[[A:.*]] = memref.transpose %arg0
// SWAP: %[[B:.*]] = memref.transpose %arg1
// SWAP: %[[C:.*]] = memref.transpose %arg2
// SWAP: tilegemm.launch @gemm::@gemm blocks(%{{.*}}) args(%[[A]], %[[B]], %[[C]], %arg3, %[[C]] :

// After a swap the result is column-major, so a warpgroup stages its 64 rows together.
// REDEFINE: %{config} = tile=128x64x32 warps=8x1 copy=tma mma=wgmma split=1 swap=on
// RUN: %{tile} | FileCheck %s --check-prefix=TOGETHER
// TOGETHER-DAG: ![[PIECE:.*]] = !tilegemm.fragment<64x32xf32
// TOGETHER-DAG: ![[BUFFER:.*]] = !tilegemm.shared<64x32xf32, contiguous = row, swizzle = 128, per_warpgroup>
// TOGETHER: gpu.func @gemm{{.*}} swap=on
// TOGETHER: tilegemm.slice %{{.*}}[0, 32] : {{.*}} -> ![[PIECE]]
// TOGETHER: tilegemm.write {{.*}} : ![[PIECE]] to ![[BUFFER]]

// The epilogue moves to the kernel that adds up the partial sums.
// REDEFINE: %{config} = tile=32x16x32 warps=2x1 copy=cp_async mma=mma_sync split=3
// RUN: %{tile} | FileCheck %s --check-prefix=SPLIT
// SPLIT:     %[[PARTIAL:.*]] = memref.reinterpret_cast {{.*}} memref<?xf32>
// SPLIT:     tilegemm.launch @gemm::@gemm blocks(%{{.*}}) args(%arg0, %arg1, %[[PARTIAL]] :
// SPLIT:     tilegemm.launch @reduce::@reduce blocks(%{{.*}}) args(%[[PARTIAL]], %arg2, %arg3, %arg2, %{{.*}} :
// SPLIT:     gpu.func @gemm
// SPLIT-NOT:   arith.mulf
// SPLIT:     gpu.func @reduce
// SPLIT:       arith.mulf

// In a cluster the sums need no memory, and only their owners store them.
// REDEFINE: %{config} = tile=64x16x32 copy=tma split=3 reduce=cluster
// RUN: %{tile} | FileCheck %s --check-prefix=CLUSTER-SUM --implicit-check-not=memref.alloc
// CLUSTER-SUM: gpu.func @gemm{{.*}} known_cluster_size = array<i32: 3, 1, 1>
// CLUSTER-SUM:   %[[OWNED:.*]], %[[SUM:.*]] = tilegemm.cluster_sum
// CLUSTER-SUM:   scf.if %[[OWNED]]
// CLUSTER-SUM:     tilegemm.slice %[[SUM]]
// CLUSTER-SUM:     arith.mulf

// With stream-K, both kernels have the epilogue.
// REDEFINE: %{config} = %{sync} stream_k=5
// RUN: %{tile} | FileCheck %s --check-prefix=STREAM
// STREAM: %[[PARTIAL:.*]] = memref.reinterpret_cast {{.*}} memref<?xf32>
// STREAM: tilegemm.launch @gemm::@gemm {{.*}} persistent args({{.*}}, %arg2, %[[PARTIAL]] :
// STREAM: tilegemm.launch @reduce::@reduce blocks(%{{.*}}) args(%[[PARTIAL]],
// STREAM: gpu.func @gemm
// STREAM:   scf.if
// STREAM:     arith.mulf
// STREAM:   } else {
// STREAM-NEXT: tilegemm.store %{{.*}} to %arg5
// STREAM: gpu.func @reduce
// STREAM:   scf.for
// STREAM:   arith.mulf

// A block that multicasts waits for its last releases.
// REDEFINE: %{config} = tile=64x16x32 copy=tma cluster=2x1
// RUN: %{tile} | FileCheck %s --check-prefix=CLOSE
// CLOSE:      %[[END:.*]] = scf.for
// CLOSE:      tilegemm.close %{{.*}}[%[[END]]]
// CLOSE-NEXT: gpu.return

// Helper kernels keep what the config says about numbers.
// REDEFINE: %{config} = tile=32x16x32 copy=cp_async mma=mma_sync split=3 fast_math=off
// RUN: %{tile} | FileCheck %s --check-prefix=EXACT
// EXACT: gpu.func @reduce{{.*}}fast_math=off
