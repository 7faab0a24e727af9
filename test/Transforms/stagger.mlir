// RUN: tg-opt %s --tg-overlap-mma --tg-stagger --tg-stagger --canonicalize | FileCheck %s \
// RUN:   --implicit-check-not=_lead

!sums = !tilegemm.fragment<128x64xf32, #tilegemm.layout<
    reg = [2:col*1, 2:row*8, 8:col*8], lane = [4:col*2, 8:row*1], warp = [8:row*16]>>
!pending = !tilegemm.pending<!sums>
!a = !tilegemm.shared<128x64xf16, contiguous = col, swizzle = 128>
!b = !tilegemm.shared<64x64xf16, contiguous = col, swizzle = 128>
!ring = !tilegemm.ring<3 x [!a, !b], tma>

gpu.module @kernels {
  // With three stages, each warpgroup takes the tiles at 40 and 50 alone.
  // CHECK-LABEL: @staggered
  // CHECK:      scf.for %[[K:[^ ]*]] =
  // CHECK-NEXT:   tilegemm.wait
  // CHECK-NEXT:   %[[ALONE:.*]] = arith.cmpi eq, %[[K]], %c40_i32
  // CHECK-NEXT:   scf.if %[[ALONE]] {
  // CHECK-NEXT:     tilegemm.take_lead
  // CHECK:        scf.yield
  // CHECK-NEXT: }
  // CHECK-NEXT: tilegemm.pass_lead
  // CHECK-NEXT: tilegemm.mma_wait
  gpu.func @staggered(%zeros: !sums, %c: memref<?x?xf32>) attributes {
      known_block_size = array<i32: 256, 1, 1>, tilegemm.config = #tilegemm.config<"stagger=on">} {
    %first = arith.constant 0 : i32
    %step = arith.constant 10 : i32
    %end = arith.constant 55 : i32
    %ring = tilegemm.alloc : !ring
    tilegemm.specialize warps = [8] {
      %start = tilegemm.cursor
      %total:2 = scf.for %k = %first to %end step %step
          iter_args(%sums = %zeros, %at = %start) -> (!sums, !tilegemm.cursor) : i32 {
        %full:2 = tilegemm.wait %ring[%at] : !ring
        %started = tilegemm.mma_start %sums : !sums
        %running = tilegemm.mma wgmma %full#0, %full#1, %started : !a, !b, !pending
        %finished = tilegemm.mma_wait %running : !sums
        tilegemm.release %ring[%at] : !ring
        %next = tilegemm.advance %ring[%at] : !ring
        scf.yield %finished, %next : !sums, !tilegemm.cursor
      }
      tilegemm.store %total#0 to %c[%first, %first] : !sums to memref<?x?xf32>
    }
    gpu.return
  }

  // The loop never reaches 30.
  // CHECK-LABEL: @fits_the_ring
  // CHECK:      arith.cmpi eq, %{{.*}}, %c30_i32
  // CHECK-NEXT: scf.if
  // CHECK-NEXT:   tilegemm.take_lead
  gpu.func @fits_the_ring(%zeros: !sums, %c: memref<?x?xf32>) attributes {
      known_block_size = array<i32: 256, 1, 1>, tilegemm.config = #tilegemm.config<"stagger=on">} {
    %first = arith.constant 0 : i32
    %step = arith.constant 10 : i32
    %end = arith.constant 30 : i32
    %ring = tilegemm.alloc : !ring
    tilegemm.specialize warps = [8] {
      %start = tilegemm.cursor
      %total:2 = scf.for %k = %first to %end step %step
          iter_args(%sums = %zeros, %at = %start) -> (!sums, !tilegemm.cursor) : i32 {
        %full:2 = tilegemm.wait %ring[%at] : !ring
        %started = tilegemm.mma_start %sums : !sums
        %running = tilegemm.mma wgmma %full#0, %full#1, %started : !a, !b, !pending
        %finished = tilegemm.mma_wait %running : !sums
        tilegemm.release %ring[%at] : !ring
        %next = tilegemm.advance %ring[%at] : !ring
        scf.yield %finished, %next : !sums, !tilegemm.cursor
      }
      tilegemm.store %total#0 to %c[%first, %first] : !sums to memref<?x?xf32>
    }
    gpu.return
  }

  // The leader would wait there for the warpgroup that waits for it.
  // CHECK-LABEL: @barrier
  gpu.func @barrier(%zeros: !sums, %c: memref<?x?xf32>) attributes {
      known_block_size = array<i32: 256, 1, 1>, tilegemm.config = #tilegemm.config<"stagger=on">} {
    %first = arith.constant 0 : i32
    %step = arith.constant 10 : i32
    %end = arith.constant 55 : i32
    %ring = tilegemm.alloc : !ring
    tilegemm.specialize warps = [8] {
      %start = tilegemm.cursor
      %total:2 = scf.for %k = %first to %end step %step
          iter_args(%sums = %zeros, %at = %start) -> (!sums, !tilegemm.cursor) : i32 {
        %full:2 = tilegemm.wait %ring[%at] : !ring
        %started = tilegemm.mma_start %sums : !sums
        %running = tilegemm.mma wgmma %full#0, %full#1, %started : !a, !b, !pending
        %finished = tilegemm.mma_wait %running : !sums
        tilegemm.barrier block
        tilegemm.release %ring[%at] : !ring
        %next = tilegemm.advance %ring[%at] : !ring
        scf.yield %finished, %next : !sums, !tilegemm.cursor
      }
      tilegemm.store %total#0 to %c[%first, %first] : !sums to memref<?x?xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: @off
  gpu.func @off(%zeros: !sums, %c: memref<?x?xf32>) attributes {
      known_block_size = array<i32: 256, 1, 1>, tilegemm.config = #tilegemm.config<"stagger=off">} {
    %first = arith.constant 0 : i32
    %step = arith.constant 10 : i32
    %end = arith.constant 55 : i32
    %ring = tilegemm.alloc : !ring
    tilegemm.specialize warps = [8] {
      %start = tilegemm.cursor
      %total:2 = scf.for %k = %first to %end step %step
          iter_args(%sums = %zeros, %at = %start) -> (!sums, !tilegemm.cursor) : i32 {
        %full:2 = tilegemm.wait %ring[%at] : !ring
        %started = tilegemm.mma_start %sums : !sums
        %running = tilegemm.mma wgmma %full#0, %full#1, %started : !a, !b, !pending
        %finished = tilegemm.mma_wait %running : !sums
        tilegemm.release %ring[%at] : !ring
        %next = tilegemm.advance %ring[%at] : !ring
        scf.yield %finished, %next : !sums, !tilegemm.cursor
      }
      tilegemm.store %total#0 to %c[%first, %first] : !sums to memref<?x?xf32>
    }
    gpu.return
  }
}
