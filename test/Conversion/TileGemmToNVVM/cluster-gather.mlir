// RUN: tg-opt %s --tg-insert-barriers --tg-allocate-shared | FileCheck %s --check-prefix=PLACES
// RUN: tg-opt %s --tg-insert-barriers --tg-allocate-shared --tg-convert-to-nvvm | FileCheck %s

!shares = !tilegemm.fragment<1x2xf64, #tilegemm.layout<reg = [], lane = [32:*], warp = [2:col*1]>>
!all = !tilegemm.fragment<1x6xf64, #tilegemm.layout<reg = [6:col*1], lane = [32:*], warp = [2:*]>>
!tile = !tilegemm.shared<1x6xf64, contiguous = col>

// Both mbarriers are set up before one barrier, and the reads need none.
// PLACES:      tilegemm.alloc {barriers = 256 : i64, offset = 0 : i64}
// PLACES-NEXT: tilegemm.alloc {barriers = 264 : i64, offset = 128 : i64}
// PLACES-NEXT: tilegemm.barrier cluster relaxed
// PLACES-NOT:  tilegemm.barrier

// CHECK-LABEL: llvm.func @gather
// CHECK:       nvvm.mbarrier.init
// CHECK:       nvvm.mbarrier.arrive.expect_tx
// CHECK:       nvvm.cluster.wait
// CHECK-COUNT-2: st.async
// CHECK:       nvvm.mbarrier.arrive %
// CHECK:       mbarrier.try_wait.parity
gpu.module @kernels {
  gpu.func @gather(%a: memref<?x?xf64>, %i: i32) kernel attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 3, 1, 1>} {
    %first = tilegemm.alloc : !tile
    %second = tilegemm.alloc : !tile
    %shares = tilegemm.load %a[%i, %i] : memref<?x?xf64> -> !shares
    tilegemm.cluster_gather %shares to %first : !shares to !tile
    tilegemm.cluster_gather %shares to %second : !shares to !tile
    %all = tilegemm.read %second[0, 0] : !tile -> !all
    tilegemm.store %all to %a[%i, %i] : !all to memref<?x?xf64>
    gpu.return
  }
}
