// RUN: tg-opt %s --verify-diagnostics

#row = #tilegemm.layout<reg = [2:col*1], lane = [32:col*2]>
#rows = #tilegemm.layout<reg = [2:col*1], lane = [32:col*2], warp = [2:row*1]>
!row = !tilegemm.fragment<1x64xf16, #row>
!rows = !tilegemm.fragment<2x64xf16, #rows>
!floats = !tilegemm.fragment<1x64xf32, #row>
!tile = !tilegemm.shared<8x64xf16, contiguous = col, swizzle = 128>
!own = !tilegemm.shared<8x64xf16, per_warp>
!together = !tilegemm.shared<8x64xf16, per_warpgroup>
!four_rows = !tilegemm.fragment<4x64xf16, #tilegemm.layout<
    reg = [2:col*1], lane = [32:col*2], warp = [4:row*1]>>
!eight_rows = !tilegemm.fragment<8x64xf16, #tilegemm.layout<
    reg = [2:col*1], lane = [32:col*2], warp = [8:row*1]>>
!padded = !tilegemm.shared<8x64xf16, contiguous = col, padding = 16>
!ring = !tilegemm.ring<2 x [!tile]>
!async_ring = !tilegemm.ring<2 x [!tile], cp_async>
!tma_ring = !tilegemm.ring<2 x [!tile], tma>
!map = !tilegemm.tensor_map<2, !tile>
!matrix = memref<?x?xf16>

gpu.module @kernels {
  gpu.func @no_block_size(%a: !matrix, %i: i32) {
    // expected-error @below {{must be in a gpu.func with 'known_block_size = array<i32: N, 1, 1>'}}
    %f = tilegemm.load %a[%i, %i] : !matrix -> !row
    gpu.return
  }

  gpu.func @part_of_a_warp() attributes {known_block_size = array<i32: 48, 1, 1>} {
    // expected-error @below {{where N is a multiple of 32 up to 1024}}
    %tile = tilegemm.alloc : !tile
    gpu.return
  }

  gpu.func @too_many_threads() attributes {known_block_size = array<i32: 2048, 1, 1>} {
    // expected-error @below {{where N is a multiple of 32 up to 1024}}
    %tile = tilegemm.alloc : !tile
    gpu.return
  }

  gpu.func @other_warps(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{has a layout for 2 warps, but 4 execute it}}
    %f = tilegemm.load %a[%i, %i] : !matrix -> !rows
    gpu.return
  }

  gpu.func @load_converts(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{cannot convert between 'f16' and 'f32'; use tilegemm.map}}
    %f = tilegemm.load %a[%i, %i] : !matrix -> !floats
    gpu.return
  }

  gpu.func @load_vector(%a: memref<64xf16>, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{must be strided memref in global memory, of rank 2 or more}}
    %f = tilegemm.load %a[%i] : memref<64xf16> -> !row
    gpu.return
  }

  gpu.func @load_workgroup(%a: memref<8x64xf16, 3>, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{must be strided memref in global memory}}
    %f = tilegemm.load %a[%i, %i] : memref<8x64xf16, 3> -> !row
    gpu.return
  }

  gpu.func @load_huge(%a: memref<4294967297x64xf16>, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{has a size of 4294967297, but the limit is 2147418112}}
    %f = tilegemm.load %a[%i, %i] : memref<4294967297x64xf16> -> !row
    gpu.return
  }

  gpu.func @store_indices(%a: !matrix, %i: i32, %f: !row)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs 2 indices, but has 1}}
    tilegemm.store %f to %a[%i] : !row to !matrix
    gpu.return
  }

  gpu.func @odd_alignment(%a: !matrix, %i: i32, %f: !row)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{takes an alignment of 1, 2, 4, 8 or 16, not 12}}
    tilegemm.store %f to %a[%i, %i] {alignment = 12} : !row to !matrix
    gpu.return
  }

  gpu.func @false_alignment(%a: memref<8x70xf16>, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{promises an alignment of 16 bytes, but 'memref<8x70xf16>' has 4}}
    %f = tilegemm.load %a[%i, %i] {alignment = 16} : memref<8x70xf16> -> !row
    gpu.return
  }

  gpu.func @copy_global(%a: !matrix, %i: i32) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{goes between an indexed memref and a whole shared tile}}
    tilegemm.copy %a[%i, %i] to %a[%i, %i] : !matrix to !matrix
    gpu.return
  }

  gpu.func @copy_part(%a: !matrix, %i: i32, %tile: !tile)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{goes between an indexed memref and a whole shared tile}}
    tilegemm.copy %tile[%i, %i] to %a[%i, %i] : !tile to !matrix
    gpu.return
  }

  gpu.func @copy_outside_ring(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    // expected-error @below {{can only fill a tile that comes from tilegemm.acquire}}
    tilegemm.copy %a[%i, %i] to %tile : !matrix to !tile
    gpu.return
  }

  gpu.func @multicast_out(%a: !matrix, %i: i32, %tile: !tile)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{cannot multicast to global memory}}
    tilegemm.copy %tile to %a[%i, %i] multicast = [1, 1] : !tile to !matrix
    gpu.return
  }

  gpu.func @multicast_without_cluster(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{whose product divides the kernel's known_cluster_size of 1}}
    tilegemm.copy %a[%i, %i] to %empty multicast = [2, 1] : !matrix to !tile
    gpu.return
  }

  gpu.func @multicast_step(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{needs a multicast [count, step]}}
    tilegemm.copy %a[%i, %i] to %empty multicast = [1, 0] : !matrix to !tile
    gpu.return
  }

  gpu.func @async_too_narrow(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !async_ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !async_ring
    // expected-error @below {{would copy 2 bytes at a time, but cp.async takes at least 4}}
    tilegemm.async_copy %a[%i, %i] to %empty[0, 0] : !matrix to !tile by #row
    gpu.return
  }

  // Nothing would wait for these copies.
  gpu.func @async_other_ring(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{can only fill a tile acquired from a ring that is filled by cp_async}}
    tilegemm.async_copy %a[%i, %i] to %empty[0, 0] {alignment = 4} : !matrix to !tile by #row
    gpu.return
  }

  gpu.func @async_full_stage(%a: !matrix, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !async_ring
    %at = tilegemm.cursor
    %full = tilegemm.wait %ring[%at] : !async_ring
    // expected-error @below {{can only fill a tile acquired from a ring that is filled by cp_async}}
    tilegemm.async_copy %a[%i, %i] to %full[0, 0] {alignment = 4} : !matrix to !tile by #row
    gpu.return
  }

  gpu.func @tma_other_ring(%map: !map, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{needs a ring that is filled by tma}}
    tilegemm.tma_load %map[%i, %i] to %empty in %ring[%at] : !map to !tile in !ring
    gpu.return
  }

  gpu.func @tma_multicast(%map: !map, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !tma_ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !tma_ring
    // expected-error @below {{needs a ring that is filled by tma_multicast}}
    tilegemm.tma_load %map[%i, %i] to %empty in %ring[%at] multicast = [1, 1]
        : !map to !tile in !tma_ring
    gpu.return
  }

  gpu.func @tma_other_stage(%map: !map, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !tma_ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !tma_ring
    %next = tilegemm.advance %ring[%at] : !tma_ring
    // expected-error @below {{can only fill a tile acquired from its ring at its cursor}}
    tilegemm.tma_load %map[%i, %i] to %empty in %ring[%next] : !map to !tile in !tma_ring
    gpu.return
  }

  gpu.func @tma_indices(%map: !map, %i: i32) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !tma_ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !tma_ring
    // expected-error @below {{needs 2 indices, but has 3}}
    tilegemm.tma_load %map[%i, %i, %i] to %empty in %ring[%at] : !map to !tile in !tma_ring
    gpu.return
  }

  gpu.func @tma_store_stage(%map: !map, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %full = tilegemm.wait %ring[%at] : !ring
    // expected-error @below {{needs a tile that comes from tilegemm.alloc}}
    tilegemm.tma_store %full to %map[%i, %i] : !tile to !map
    gpu.return
  }

  gpu.func @tma_padded(%map: !map, %i: i32) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %tile = tilegemm.alloc : !padded
    // expected-error @below {{padding = 16>' into boxes}}
    tilegemm.tma_store %tile to %map[%i, %i] : !padded to !map
    gpu.return
  }

  gpu.func @tma_other_box(%map: !map, %i: i32)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %tile = tilegemm.alloc : !own
    // expected-error @below {{needs a tensor map whose box is '!tilegemm.shared<8x64xf16, contiguous = col>'}}
    tilegemm.tma_store %tile to %map[%i, %i] : !own to !map
    gpu.return
  }

  gpu.func @alloc_nested(%c: i1) attributes {known_block_size = array<i32: 32, 1, 1>} {
    scf.if %c {
      // expected-error @below {{expects parent op 'gpu.func'}}
      %tile = tilegemm.alloc : !tile
    }
    gpu.return
  }

  gpu.func @alloc_misaligned() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs 'offset' to be a multiple of 1024 from 0 to}}
    %tile = tilegemm.alloc {offset = 128} : !tile
    gpu.return
  }

  gpu.func @alloc_negative() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs 'barriers' to be a multiple of 8 from 0 to}}
    %ring = tilegemm.alloc {offset = 0, barriers = -8} : !tma_ring
    gpu.return
  }

  gpu.func @read_converts(%tile: !tile) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{cannot convert between 'f16' and 'f32'}}
    %f = tilegemm.read %tile[0, 0] : !tile -> !floats
    gpu.return
  }

  gpu.func @read_past_the_edge(%tile: !tile) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs two offsets that keep its 1x64 elements inside}}
    %f = tilegemm.read %tile[0, 8] : !tile -> !row
    gpu.return
  }

  gpu.func @read_before_the_edge(%tile: !tile)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs two offsets that keep its 1x64 elements inside}}
    %f = tilegemm.read %tile[-1, 0] : !tile -> !row
    gpu.return
  }

  gpu.func @read_one_offset(%tile: !tile) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs two offsets}}
    %f = tilegemm.read %tile[0] : !tile -> !row
    gpu.return
  }

  gpu.func @read_per_warp(%tile: !own) attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{needs a layout without warp digits for a per_warp tile}}
    %f = tilegemm.read %tile[0, 0] : !own -> !rows
    gpu.return
  }

  gpu.func @read_empty_stage() attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    // expected-error @below {{cannot read a tile from tilegemm.acquire; take the one from tilegemm.wait}}
    %f = tilegemm.read %empty[0, 0] : !tile -> !row
    gpu.return
  }

  gpu.func @write_full_stage(%f: !row) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %full = tilegemm.wait %ring[%at] : !ring
    // expected-error @below {{cannot write a tile from tilegemm.wait, which others are reading}}
    tilegemm.write %f to %full[0, 0] : !row to !tile
    gpu.return
  }

  gpu.func @write_race(%f: !row, %tile: !tile)
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{would write every warp's own fragment to one place; use a per_warp tile}}
    tilegemm.write %f to %tile[0, 0] : !row to !tile
    gpu.return
  }

  gpu.func @write_race_of_warpgroups(%f: !four_rows, %tile: !tile)
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    // expected-error @below {{would write every warpgroup's own fragment to one place; use a per_warpgroup tile}}
    tilegemm.write %f to %tile[0, 0] : !four_rows to !tile
    gpu.return
  }

  gpu.func @read_per_warpgroup(%tile: !together)
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    // expected-error @below {{needs a layout of at most 4 warps for a per_warpgroup tile}}
    %f = tilegemm.read %tile[0, 0] : !together -> !eight_rows
    gpu.return
  }

  gpu.func @half_a_warpgroup(%tile: !together)
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{needs whole warpgroups, but warps 0 to 1 execute it}}
    %f = tilegemm.read %tile[0, 0] : !together -> !row
    gpu.return
  }

  gpu.func @prefetch_part_of_a_box(%map: !map, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a tile that is a whole number of boxes}}
    tilegemm.tma_prefetch %map[%i, %i] : !map for !tilegemm.shared<12x64xf16>
    gpu.return
  }
}
