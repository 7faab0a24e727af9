// The ops of tile programs that serve packed, sparse and picked factors.
//
// RUN: tg-opt %s --verify-diagnostics

#a = #tilegemm.layout<reg = [2:col*1, 2:row*8, 4:col*8], lane = [4:col*2, 8:row*1]>
#c = #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1]>
#words = #tilegemm.layout<reg = [2:row*8], lane = [4:col*1, 8:row*1]>
!words = !tilegemm.fragment<16x4xi32, #words>
!other_words = !tilegemm.fragment<16x4xi32, #tilegemm.layout<reg = [2:row*1], lane = [4:col*1, 8:row*2]>>
!column = !tilegemm.fragment<16x1xi32, #tilegemm.layout<reg = [], lane = [16:row*1, 2:*]>>
!codes = !tilegemm.fragment<16x32xi16, #a>
!rows = !tilegemm.fragment<16x32xi16, #tilegemm.layout<reg = [16:row*1], lane = [32:col*1]>>
!a = !tilegemm.fragment<16x16xf16, #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1]>>
!b = !tilegemm.fragment<32x8xf16, #tilegemm.layout<reg = [2:row*1, 4:row*8], lane = [4:row*2, 8:col*1]>>
!c = !tilegemm.fragment<16x8xf32, #c>
!pending = !tilegemm.pending<!tilegemm.fragment<64x8xf32, #tilegemm.layout<
    reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [4:row*16]>>>
!tile_a = !tilegemm.shared<64x16xf16, contiguous = col, swizzle = 32>
!tile_b = !tilegemm.shared<16x16xf16, contiguous = row, swizzle = 32>
!matrix = memref<?x?xf16>
!view = memref<?x?xf16, strided<[?, 1]>>
!places = memref<?xi32>

gpu.module @kernels {
  gpu.func @unpack_to_floats(%words: !words) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{gives 4 or 8 elements of i16 for each i32}}
    %r = tilegemm.unpack %words : !words -> !a
    gpu.return
  }

  gpu.func @unpack_to_rows(%words: !words) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a result in a layout of the tensor cores' 16-bit factors}}
    %r = tilegemm.unpack %words : !words -> !rows
    gpu.return
  }

  gpu.func @words_of_other_threads(%words: !other_words) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs words in the layout reg = [2:row*8], lane = [4:col*1, 8:row*1]}}
    %r = tilegemm.unpack %words : !other_words -> !codes
    gpu.return
  }

  gpu.func @gather_elsewhere(%x: !matrix, %at: !words) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs rows and columns of i32 in the result's layout}}
    %r = tilegemm.gather %x[] at %at, %at : !matrix, !words, !words -> !a
    gpu.return
  }

  gpu.func @metadata_of_other_threads(%a: !a, %b: !b, %c: !c, %places: !column) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs metadata of i32 in the layout}}
    %r = tilegemm.mma mma_sync %a, %b, %c sparse(%places : !column) : !a, !b, !c
    gpu.return
  }

  gpu.func @columns_past_b(%a: !tile_a, %b: !tile_b, %c: !pending) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{takes 'first_n' only with a shared B whose K is contiguous}}
    %r = tilegemm.mma wgmma %a, %b, %c {first_n = 16} : !tile_a, !tile_b, !pending
    gpu.return
  }

  gpu.func @slice_of_shared_tiles(%a: !tile_a, %b: !tile_b, %c: !pending) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    // expected-error @below {{takes 'first_k' only as a wgmma with a fragment}}
    %r = tilegemm.mma wgmma %a, %b, %c {first_k = 16} : !tile_a, !tile_b, !pending
    gpu.return
  }

  gpu.func @pick_from_a_batch(%x: memref<?x?x?xf16>, %places: !places) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a matrix without batch dimensions}}
    %r = tilegemm.pick %x[%places] dim = 0 : memref<?x?x?xf16>[!places] -> !view
    gpu.return
  }

  gpu.func @pick_with_a_stride(%x: !matrix, %places: !places) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs its result to be 'memref<?x?xf16, strided<[?, 1]>>'}}
    %r = tilegemm.pick %x[%places] dim = 0 : !matrix[!places] -> !matrix
    gpu.return
  }

  gpu.func @store_through_a_pick(%x: !matrix, %places: !places, %a: !a, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{gives a view that only load, async_copy and a copy to shared memory can take}}
    %r = tilegemm.pick %x[%places] dim = 0 : !matrix[!places] -> !view
    // expected-note @below {{it is used here}}
    tilegemm.store %a to %r[%i, %i] : !a to !view
    gpu.return
  }
}
