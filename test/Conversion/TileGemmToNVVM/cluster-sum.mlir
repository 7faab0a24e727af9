// RUN: tg-opt %s --tg-insert-barriers --tg-allocate-shared | FileCheck %s --check-prefix=PLACES
// RUN: tg-opt %s --tg-insert-barriers --tg-allocate-shared --tg-convert-to-nvvm | FileCheck %s

!ring = !tilegemm.ring<1 x [!tilegemm.shared<1x64xf16, contiguous = col>], tma>
!sums = !tilegemm.fragment<1x128xf32, #tilegemm.layout<reg = [4:col*1], lane = [32:col*4]>>

// The ring grows to hold the other two blocks' 512 bytes each.
// PLACES:      tilegemm.alloc {barriers = 1024 : i64, offset = 0 : i64}
// PLACES-NEXT: tilegemm.barrier cluster relaxed

// CHECK-LABEL: llvm.func @sum
// CHECK-COUNT-4: nvvm.mbarrier.init
// CHECK:       nvvm.mbarrier.arrive.expect_tx
// CHECK:       nvvm.mapa
// CHECK:       nvvm.mbarrier.arrive %
// CHECK:       mbarrier.try_wait.parity
// CHECK:       mbarrier.try_wait.parity
// CHECK-COUNT-8: llvm.fadd
// CHECK-NOT:   llvm.fadd
// CHECK:       st.async{{.*}}.v4.b32
// CHECK-NOT:   st.async
gpu.module @kernels {
  gpu.func @sum(%a: memref<?x?xf32>, %i: i32) kernel attributes {
      known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 3, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %part = tilegemm.load %a[%i, %i] : memref<?x?xf32> -> !sums
    %owned, %sum = tilegemm.cluster_sum %part through %ring : (!sums), !ring
    scf.if %owned {
      tilegemm.store %sum to %a[%i, %i] : !sums to memref<?x?xf32>
    }
    gpu.return
  }
}
