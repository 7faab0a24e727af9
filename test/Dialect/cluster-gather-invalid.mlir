// RUN: tg-opt %s --verify-diagnostics

#shares = #tilegemm.layout<reg = [], lane = [32:*], warp = [2:col*1]>
!shares = !tilegemm.fragment<1x2xf32, #shares>
!halves = !tilegemm.fragment<1x2xf16, #shares>
!tile = !tilegemm.shared<1x4xf32, contiguous = col>
!short = !tilegemm.shared<1x2xf32, contiguous = col>

gpu.module @kernels {
  gpu.func @alone(%shares: !shares) attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    // expected-error @below {{needs a kernel with a 'known_cluster_size' of 2 or more}}
    tilegemm.cluster_gather %shares to %tile : !shares to !tile
    gpu.return
  }

  gpu.func @halves(%shares: !halves) attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    // expected-error @below {{needs elements of 32 or 64 bits, in the layout}}
    tilegemm.cluster_gather %shares to %tile : !halves to !tile
    gpu.return
  }

  gpu.func @short(%shares: !shares) attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %tile = tilegemm.alloc : !short
    // expected-error @below {{needs a tile of 1x4 such elements}}
    tilegemm.cluster_gather %shares to %tile : !shares to !short
    gpu.return
  }

  gpu.func @read_too_early(%shares: !shares) attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    // expected-error @below {{may only be read, and only afterwards}}
    %early = tilegemm.read %tile[0, 0] : !tile -> !shares
    tilegemm.cluster_gather %shares to %tile : !shares to !tile
    gpu.return
  }

  gpu.func @filled_twice(%shares: !shares) attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %tile = tilegemm.alloc : !tile
    tilegemm.cluster_gather %shares to %tile : !shares to !tile
    // expected-error @below {{may only be read, and only afterwards}}
    tilegemm.cluster_gather %shares to %tile : !shares to !tile
    gpu.return
  }
}
