// Nothing is inserted but what is checked for, and a second run adds nothing.
// RUN: tg-opt %s --tg-insert-barriers --tg-insert-barriers | FileCheck %s \
// RUN:   --implicit-check-not="{{tilegemm.(barrier|proxy_fence|async_wait|tma_store_wait|grid_wait)}}"

#rows = #tilegemm.layout<reg = [2:col*1, 4:row*1], lane = [32:col*2], warp = [2:row*4]>
!rows = !tilegemm.fragment<8x64xf16, #rows>
!row = !tilegemm.fragment<1x64xf16, #tilegemm.layout<reg = [2:col*1], lane = [32:col*2]>>
!tile = !tilegemm.shared<8x64xf16, contiguous = col>
!own = !tilegemm.shared<8x64xf16, contiguous = col, per_warp>
!staged = !tilegemm.shared<64x64xf32, contiguous = row>
!together = !tilegemm.shared<64x64xf32, contiguous = row, per_warpgroup>
!map = !tilegemm.tensor_map<2, !tile>
!sums = !tilegemm.fragment<64x64xf32, #tilegemm.layout<
    reg = [2:col*1, 2:row*8, 8:col*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>>
!pending = !tilegemm.pending<!sums>
!operand = !tilegemm.shared<64x64xf16, contiguous = col, swizzle = 128>
!part = !tilegemm.fragment<4x32xf16, #tilegemm.layout<reg = [], lane = [32:col*1], warp = [4:row*1]>>
!ring = !tilegemm.ring<1 x [!tile]>
!async_ring = !tilegemm.ring<2 x [!tile], cp_async>
!operand_ring = !tilegemm.ring<1 x [!operand], cp_async>
!tma_ring = !tilegemm.ring<2 x [!tile], tma>
!cluster_ring = !tilegemm.ring<2 x [!tile], tma_multicast>

gpu.module @kernels {
  // CHECK-LABEL: @write_read_write
  gpu.func @write_read_write(%f: !rows) attributes {known_block_size = array<i32: 64, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    // CHECK:      tilegemm.write
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.read
    // CHECK-NEXT: tilegemm.read
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.write
    tilegemm.write %f to %tile[0, 0] : !rows to !tile
    %r = tilegemm.read %tile[0, 0] : !tile -> !rows
    %s = tilegemm.read %tile[0, 0] : !tile -> !rows
    tilegemm.write %f to %tile[0, 0] : !rows to !tile
    gpu.return
  }

  // CHECK-LABEL: @two_tiles_share_a_barrier
  gpu.func @two_tiles_share_a_barrier(%f: !rows) attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    %other = tilegemm.alloc : !tile
    // CHECK-COUNT-2: tilegemm.write
    // CHECK-NEXT:    tilegemm.barrier block
    // CHECK-COUNT-2: tilegemm.read
    tilegemm.write %f to %tile[0, 0] : !rows to !tile
    tilegemm.write %f to %other[0, 0] : !rows to !tile
    %r = tilegemm.read %tile[0, 0] : !tile -> !rows
    %s = tilegemm.read %other[0, 0] : !tile -> !rows
    gpu.return
  }

  // CHECK-LABEL: @per_warp
  gpu.func @per_warp(%f: !row) attributes {known_block_size = array<i32: 64, 1, 1>} {
    %own = tilegemm.alloc : !own
    // CHECK:      tilegemm.write
    // CHECK-NEXT: tilegemm.barrier warp
    tilegemm.write %f to %own[0, 0] : !row to !own
    %r = tilegemm.read %own[0, 0] : !own -> !row
    gpu.return
  }

  // A warp's barrier is too narrow. Only the first warp issues a warpgroup's store,
  // so for the others nothing follows the store of their own tile.
  // CHECK-LABEL: @per_warpgroup
  gpu.func @per_warpgroup(%f: !sums, %row: !row, %map: !tilegemm.tensor_map<2, !staged>,
                          %own_map: !map, %i: i32) attributes {
      known_block_size = array<i32: 256, 1, 1>,
      tilegemm.config = #tilegemm.config<"dependent_launch=off">} {
    %tile = tilegemm.alloc : !together
    %own = tilegemm.alloc : !own
    tilegemm.write %f to %tile[0, 0] : !sums to !together
    tilegemm.write %row to %own[0, 0] : !row to !own
    // CHECK:      tilegemm.proxy_fence
    // CHECK-NEXT: tilegemm.barrier warp
    // CHECK-NEXT: tilegemm.tma_store
    // CHECK-NEXT: tilegemm.barrier warpgroup
    // CHECK-NEXT: tilegemm.tma_store
    tilegemm.tma_store %own to %own_map[%i, %i] : !own to !map
    tilegemm.tma_store %tile to %map[%i, %i] : !together to !tilegemm.tensor_map<2, !staged>
    // CHECK-NEXT: tilegemm.tma_store_wait keep 0
    // CHECK-NEXT: tilegemm.barrier warp
    // CHECK-NEXT: tilegemm.write
    tilegemm.write %row to %own[0, 0] : !row to !own
    // CHECK-NEXT: tilegemm.barrier warpgroup
    // CHECK-NEXT: tilegemm.write
    tilegemm.write %f to %tile[0, 0] : !sums to !together
    gpu.return
  }

  // CHECK-LABEL: @across_iterations
  gpu.func @across_iterations(%f: !rows, %n: index) attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    // CHECK:      scf.for
    // CHECK-NEXT:   tilegemm.barrier block
    // CHECK-NEXT:   tilegemm.write
    // CHECK-NEXT:   tilegemm.barrier block
    // CHECK-NEXT:   tilegemm.read
    scf.for %i = %n to %n step %n {
      tilegemm.write %f to %tile[0, 0] : !rows to !tile
      %r = tilegemm.read %tile[0, 0] : !tile -> !rows
    }
    gpu.return
  }

  // CHECK-LABEL: @barrier_on_one_path
  gpu.func @barrier_on_one_path(%f: !rows, %c: i1) attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    tilegemm.write %f to %tile[0, 0] : !rows to !tile
    // CHECK:      scf.if
    // CHECK-NEXT:   tilegemm.barrier block
    // CHECK-NEXT: }
    // CHECK-NEXT: tilegemm.barrier block
    scf.if %c {
      tilegemm.barrier block
    }
    %r = tilegemm.read %tile[0, 0] : !tile -> !rows
    gpu.return
  }

  // CHECK-LABEL: @one_stage
  gpu.func @one_stage(%n: index) attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    // CHECK:      scf.for
    // CHECK-NEXT:   tilegemm.barrier block
    // CHECK-NEXT:   tilegemm.acquire
    // CHECK-NEXT:   tilegemm.commit
    // CHECK-NEXT:   tilegemm.barrier block
    // CHECK-NEXT:   tilegemm.wait
    scf.for %i = %n to %n step %n {
      %empty = tilegemm.acquire %ring[%at] : !ring
      tilegemm.commit %ring[%at] : !ring
      %full = tilegemm.wait %ring[%at] : !ring
      tilegemm.release %ring[%at] : !ring
    }
    gpu.return
  }

  // Later copies stay in flight, but none outlives a drain or the kernel.
  // CHECK-LABEL: @cp_async
  gpu.func @cp_async() attributes {known_block_size = array<i32: 64, 1, 1>} {
    %ring = tilegemm.alloc : !async_ring
    %at = tilegemm.cursor
    %next = tilegemm.advance %ring[%at] : !async_ring
    %first = tilegemm.acquire %ring[%at] : !async_ring
    tilegemm.commit %ring[%at] : !async_ring
    %second = tilegemm.acquire %ring[%next] : !async_ring
    tilegemm.commit %ring[%next] : !async_ring
    // CHECK:      tilegemm.async_wait keep 1
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.wait
    %full = tilegemm.wait %ring[%at] : !async_ring
    // CHECK-NEXT: tilegemm.async_wait keep 0
    // CHECK-NEXT: tilegemm.drain
    tilegemm.drain %ring : !async_ring
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.acquire
    %again = tilegemm.acquire %ring[%at] : !async_ring
    tilegemm.commit %ring[%at] : !async_ring
    // CHECK:      tilegemm.async_wait keep 0
    // CHECK-NEXT: gpu.return
    gpu.return
  }

  // CHECK-LABEL: @ring_feeds_wgmma
  gpu.func @ring_feeds_wgmma(%sums: !pending) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    %ring = tilegemm.alloc : !operand_ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !operand_ring
    tilegemm.commit %ring[%at] : !operand_ring
    // CHECK:      tilegemm.async_wait keep 0
    // CHECK-NEXT: tilegemm.proxy_fence
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.wait
    %full = tilegemm.wait %ring[%at] : !operand_ring
    %r = tilegemm.mma wgmma %full, %full, %sums : !operand, !operand, !pending
    gpu.return
  }

  // CHECK-LABEL: @tile_feeds_wgmma
  gpu.func @tile_feeds_wgmma(%f: !part, %sums: !pending) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    %tile = tilegemm.alloc : !operand
    // CHECK:      tilegemm.write
    // CHECK-NEXT: tilegemm.proxy_fence
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.mma
    // CHECK-NEXT: tilegemm.mma_wait
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.write
    tilegemm.write %f to %tile[0, 0] : !part to !operand
    %running = tilegemm.mma wgmma %tile, %tile, %sums : !operand, !operand, !pending
    %finished = tilegemm.mma_wait %running : !sums
    tilegemm.write %f to %tile[0, 0] : !part to !operand
    gpu.return
  }

  // CHECK-LABEL: @tma_stores
  gpu.func @tma_stores(%f: !row, %map: !map, %i: i32) attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %first = tilegemm.alloc : !own
    %second = tilegemm.alloc : !own
    %whole = tilegemm.alloc : !tile
    // CHECK:      tilegemm.write
    // CHECK-NEXT: tilegemm.proxy_fence
    // CHECK-NEXT: tilegemm.barrier warp
    // CHECK-NEXT: tilegemm.tma_store %
    tilegemm.write %f to %first[0, 0] : !row to !own
    tilegemm.tma_store %first to %map[%i, %i] : !own to !map
    // The first of these may stay in flight. The second does not count, since
    // only one of the warps issues it.
    tilegemm.tma_store %second to %map[%i, %i] : !own to !map
    tilegemm.tma_store %whole to %map[%i, %i] : !tile to !map
    // CHECK:      tilegemm.tma_store_wait keep 1
    // CHECK-NEXT: tilegemm.barrier warp
    // CHECK-NEXT: tilegemm.write
    tilegemm.write %f to %first[0, 0] : !row to !own
    // CHECK-NEXT: tilegemm.tma_store_wait keep 0
    // CHECK-NEXT: gpu.return
    gpu.return
  }

  // All threads must see the mbarriers initialised, and one lane releases a
  // stage for its warp. A barrier of the author's does not stand in for either.
  // CHECK-LABEL: @tma_ring
  gpu.func @tma_ring() attributes {known_block_size = array<i32: 64, 1, 1>} {
    // CHECK-NEXT: tilegemm.alloc
    // CHECK-NEXT: tilegemm.barrier block
    // CHECK-NEXT: tilegemm.barrier warp
    %ring = tilegemm.alloc : !tma_ring
    tilegemm.barrier warp
    %at = tilegemm.cursor
    %full = tilegemm.wait %ring[%at] : !tma_ring
    // CHECK:      tilegemm.read
    // CHECK-NEXT: tilegemm.proxy_fence
    // CHECK-NEXT: tilegemm.barrier warp
    // CHECK-NEXT: tilegemm.release
    %r = tilegemm.read %full[0, 0] : !tile -> !rows
    tilegemm.release %ring[%at] : !tma_ring
    gpu.return
  }

  // No block may signal another before it has started, or after it has ended.
  // CHECK-LABEL: @multicast
  gpu.func @multicast() attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    // CHECK-NEXT: tilegemm.alloc
    // CHECK-NEXT: tilegemm.barrier cluster relaxed
    %ring = tilegemm.alloc : !cluster_ring
    %at = tilegemm.cursor
    // CHECK:      tilegemm.barrier cluster{{$}}
    // CHECK-NEXT: gpu.return
    gpu.return
  }

  // The set-up overlaps the previous kernel.
  // CHECK-LABEL: @dependent
  gpu.func @dependent(%a: memref<?x?xf16>) kernel attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %i = arith.constant 0 : i32
    // CHECK:      tilegemm.alloc
    // CHECK-NEXT: tilegemm.grid_wait
    // CHECK-NEXT: tilegemm.grid_signal
    // CHECK-NEXT: tilegemm.load
    %tile = tilegemm.alloc : !tile
    %f = tilegemm.load %a[%i, %i] : memref<?x?xf16> -> !rows
    gpu.return
  }

  // CHECK-LABEL: @independent
  gpu.func @independent(%a: memref<?x?xf16>, %i: i32) kernel attributes {
      known_block_size = array<i32: 64, 1, 1>,
      tilegemm.config = #tilegemm.config<"dependent_launch=off">} {
    %f = tilegemm.load %a[%i, %i] : memref<?x?xf16> -> !rows
    gpu.return
  }

  // The first role waits in any case, and the producer just before it copies.
  // A closed ring needs no barrier at the exit.
  // CHECK-LABEL: @roles_wait
  // CHECK:      tilegemm.barrier cluster relaxed
  // CHECK-NEXT: tilegemm.specialize
  // CHECK-NEXT:   tilegemm.grid_wait
  // CHECK-NEXT:   tilegemm.grid_signal
  // CHECK-NEXT:   tilegemm.load
  // CHECK:        scf.for
  // CHECK-NEXT:     tilegemm.acquire
  // CHECK-NEXT:     tilegemm.grid_wait
  // CHECK-NEXT:     tilegemm.tma_load
  gpu.func @roles_wait(%a: memref<?x?xf16>, %map: !map, %i: i32, %n: i32) kernel attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !cluster_ring
    tilegemm.specialize warps = [1, 1] {
      %f = tilegemm.load %a[%i, %i] : memref<?x?xf16> -> !row
    }, {
      %start = tilegemm.cursor
      %end = scf.for %k = %i to %n step %i iter_args(%at = %start) -> !tilegemm.cursor : i32 {
        %empty = tilegemm.acquire %ring[%at] : !cluster_ring
        tilegemm.tma_load %map[%i, %k] to %empty in %ring[%at] : !map to !tile in !cluster_ring
        %next = tilegemm.advance %ring[%at] : !cluster_ring
        scf.yield %next : !tilegemm.cursor
      }
      tilegemm.close %ring[%end] : !cluster_ring
    }
    gpu.return
  }
}
