// RUN: tg-opt %s --verify-diagnostics

#a = #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1]>
#b = #tilegemm.layout<reg = [2:row*1, 2:row*8], lane = [4:row*2, 8:col*1]>
#c = #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1]>
#sums = #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>
!a = !tilegemm.fragment<16x16xf16, #a>
!b = !tilegemm.fragment<16x8xf16, #b>
!c = !tilegemm.fragment<16x8xf32, #c>
!b_of_bf16 = !tilegemm.fragment<16x8xbf16, #b>
!c_of_f16 = !tilegemm.fragment<16x8xf16, #c>
!c_like_b = !tilegemm.fragment<16x8xf32, #b>
!sums = !tilegemm.fragment<64x8xf32, #sums>
!pending = !tilegemm.pending<!sums>
!tile_a = !tilegemm.shared<64x16xf16, contiguous = col, swizzle = 32>
!tile_b = !tilegemm.shared<16x8xf16, contiguous = row, swizzle = 32>
!plain_b = !tilegemm.shared<16x8xf16, contiguous = row>
!bytes_a = !tilegemm.shared<64x32xi8, contiguous = row, swizzle = 64>
!bytes_b = !tilegemm.shared<32x16xi8, contiguous = row, swizzle = 32>
#wide = #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>
!integers = !tilegemm.pending<!tilegemm.fragment<64x16xi32, #wide>>
!floats = !tilegemm.pending<!tilegemm.fragment<64x16xf32, #wide>>

// Two warpgroups side by side, whose columns lie in one panel.
!halves = !tilegemm.pending<!tilegemm.fragment<64x16xf32, #tilegemm.layout<
    reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [4:row*16, 2:col*8]>>>
!one_panel = !tilegemm.shared<16x16xf16, contiguous = col, swizzle = 32>

gpu.module @kernels {
  gpu.func @fill_converts(%x: f16) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{the value is an element of the result}}
    %f = "tilegemm.fill"(%x) : (f16) -> !c
    gpu.return
  }

  gpu.func @map_nothing(%x: f32) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs at least one operand and one result}}
    %r = "tilegemm.map"() ({
      tilegemm.yield %x : f32
    }) : () -> !c
    gpu.return
  }

  gpu.func @map_layouts(%c: !c) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs one layout for all operands and results}}
    %r = tilegemm.map %c : !c -> !c_like_b {
    ^bb0(%x: f32):
      tilegemm.yield %x : f32
    }
    gpu.return
  }

  gpu.func @map_arguments(%c: !c) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a region that takes 'f32'}}
    %r = tilegemm.map %c : !c -> !c {
    ^bb0(%x: f32, %y: f32):
      tilegemm.yield %x : f32
    }
    gpu.return
  }

  gpu.func @map_yields_nothing(%c: !c) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a region that yields 'f32'}}
    %r = tilegemm.map %c : !c -> !c {
    ^bb0(%x: f32):
    }
    gpu.return
  }

  gpu.func @map_stores(%c: !c, %m: memref<f32>)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %r = tilegemm.map %c : !c -> !c {
    ^bb0(%x: f32):
      // expected-error @below {{cannot be in the region of 'tilegemm.map', which takes only plain scalar ops}}
      memref.store %x, %m[] : memref<f32>
      tilegemm.yield %x : f32
    }
    gpu.return
  }

  gpu.func @map_fills(%c: !c) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %r = tilegemm.map %c : !c -> !c {
    ^bb0(%x: f32):
      // expected-error @below {{which takes only plain scalar ops}}
      %y = tilegemm.fill %x : !c
      tilegemm.yield %x : f32
    }
    gpu.return
  }

  gpu.func @slice_lanes(%s: !sums) attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{needs a piece with the source's elements and lane digits, and no warp digits or those of its first warps}}
    %p:3 = tilegemm.slice %s[0, 0] : !sums -> !c_like_b
    gpu.return
  }

  gpu.func @slice_moves_warps(%s: !sums) attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{no warp digits or those of its first warps}}
    %p:3 = tilegemm.slice %s[0, 0] : !sums -> !tilegemm.fragment<16x32xf32, #tilegemm.layout<
        reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [4:col*8]>>
    gpu.return
  }

  gpu.func @slice_other_warp(%s: !sums) attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{takes elements that the warp does not hold}}
    %p:3 = tilegemm.slice %s[8, 0] : !sums -> !c
    gpu.return
  }

  gpu.func @slice_overflow(%s: !sums) attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{takes elements that the warp does not hold}}
    %p:3 = tilegemm.slice %s[0, 2147483647] : !sums -> !c
    gpu.return
  }

  gpu.func @slice_one_offset(%s: !sums) attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{takes elements that the warp does not hold}}
    %p:3 = tilegemm.slice %s[0] : !sums -> !c
    gpu.return
  }

  gpu.func @mma_sync_of_tiles(%a: !a, %b: !tile_b, %c: !c)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{takes three fragments}}
    %r = tilegemm.mma mma_sync %a, %b, %c : !a, !tile_b, !c
    gpu.return
  }

  gpu.func @wgmma_not_started(%a: !tile_a, %b: !tile_b, %c: !sums)
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{takes B as a shared tile, and a pending accumulator}}
    %r = tilegemm.mma wgmma %a, %b, %c : !tile_a, !tile_b, !sums
    gpu.return
  }

  gpu.func @mma_shapes(%a: !a, %b: !a, %c: !c)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs operands of MxK, KxN and MxN elements}}
    %r = tilegemm.mma mma_sync %a, %b, %c : !a, !a, !c
    gpu.return
  }

  gpu.func @mma_mixed_types(%a: !a, %b: !b_of_bf16, %c: !c)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{has no mma_sync for 'f16' times 'bf16' at a depth of 16}}
    %r = tilegemm.mma mma_sync %a, %b, %c : !a, !b_of_bf16, !c
    gpu.return
  }

  gpu.func @mma_narrow_sums(%a: !a, %b: !b, %c: !c_of_f16)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{sums in f32, not 'f16'}}
    %r = tilegemm.mma mma_sync %a, %b, %c : !a, !b, !c_of_f16
    gpu.return
  }

  gpu.func @mma_sums_layout(%a: !a, %b: !b, %c: !c_like_b)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs an accumulator in a layout of mma_sync, such as reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1]}}
    %r = tilegemm.mma mma_sync %a, %b, %c : !a, !b, !c_like_b
    gpu.return
  }

  gpu.func @mma_other_instruction(%a: !a, %b: !b, %c: !c)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs an accumulator in a layout of ffma}}
    %r = tilegemm.mma ffma %a, %b, %c : !a, !b, !c
    gpu.return
  }

  gpu.func @mma_operand_layout(%a: !a, %b: !c_of_f16, %c: !c)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs B in the layout reg = [2:row*1, 2:row*8], lane = [4:row*2, 8:col*1]}}
    %r = tilegemm.mma mma_sync %a, %b, %c : !a, !c_of_f16, !c
    gpu.return
  }

  gpu.func @wgmma_without_swizzle(%a: !tile_a, %b: !plain_b, %c: !pending)
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{needs swizzled tiles of the whole block}}
    %r = tilegemm.mma wgmma %a, %b, %c : !tile_a, !plain_b, !pending
    gpu.return
  }

  gpu.func @wgmma_within_a_panel(%a: !tile_a, %b: !one_panel, %c: !halves)
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    // expected-error @below {{to divide a warpgroup's 8 elements}}
    %r = tilegemm.mma wgmma %a, %b, %c : !tile_a, !one_panel, !halves
    gpu.return
  }

  gpu.func @wgmma_empty_stage(%b: !tile_b, %c: !pending)
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %ring = tilegemm.alloc : !tilegemm.ring<1 x [!tile_a]>
    %at = tilegemm.cursor
    %a = tilegemm.acquire %ring[%at] : !tilegemm.ring<1 x [!tile_a]>
    // expected-error @below {{cannot read a tile from tilegemm.acquire}}
    %r = tilegemm.mma wgmma %a, %b, %c : !tile_a, !tile_b, !pending
    gpu.return
  }

  gpu.func @start_one_warp(%c: !c) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs an accumulator in a layout of wgmma}}
    %r = tilegemm.mma_start %c : !c
    gpu.return
  }

  gpu.func @retire_many() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{whose maximum value is 7}}
    tilegemm.mma_retire keep 8
    gpu.return
  }

  gpu.func @integers_in_floats(%a: !bytes_a, %b: !bytes_b, %c: !floats) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{sums in i32, not 'f32'}}
    %r = tilegemm.mma wgmma %a, %b, %c : !bytes_a, !bytes_b, !floats
    gpu.return
  }

  gpu.func @wgmma_transposes_bytes(%a: !bytes_a, %b: !bytes_b, %c: !integers) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{needs K to be contiguous in}}
    %r = tilegemm.mma wgmma %a, %b, %c : !bytes_a, !bytes_b, !integers
    gpu.return
  }
}
