// RUN: tg-opt %s --verify-diagnostics

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<2 x [!tile], tma>
!shared_ring = !tilegemm.ring<2 x [!tile], tma_multicast>
#row = #tilegemm.layout<reg = [], lane = [32:col*1]>
!sums = !tilegemm.fragment<1x32xf32, #row>
!halves = !tilegemm.fragment<1x32xf16, #row>

gpu.module @kernels {
  gpu.func @close_in_a_branch(%if: i1) attributes {
      known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    scf.if %if {
      // expected-error @below {{must run just once, so it cannot be in a loop, a branch or a role of several groups}}
      tilegemm.close %ring[%at] : !ring
    }
    gpu.return
  }

  gpu.func @use_after_close() attributes {
      known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    tilegemm.close %ring[%at] : !ring
    // expected-error @below {{uses a ring after its tilegemm.close}}
    %empty = tilegemm.acquire %ring[%at] : !ring
    gpu.return
  }

  gpu.func @nothing() attributes {
      known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    // expected-error @below {{needs at least one fragment}}
    %owned = "tilegemm.cluster_sum"(%ring) : (!ring) -> i1
    gpu.return
  }

  gpu.func @halves(%part: !halves) attributes {
      known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    // expected-error @below {{adds only f32 and i32, not 'f16'}}
    %owned, %sum = tilegemm.cluster_sum %part through %ring : (!halves), !ring
    gpu.return
  }

  gpu.func @alone(%part: !sums) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    // expected-error @below {{needs a kernel with a 'known_cluster_size' of 2 or more}}
    %owned, %sum = tilegemm.cluster_sum %part through %ring : (!sums), !ring
    gpu.return
  }

  gpu.func @multicast(%part: !sums) attributes {
      known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !shared_ring
    // expected-error @below {{cannot go through a multicast ring}}
    %owned, %sum = tilegemm.cluster_sum %part through %ring : (!sums), !shared_ring
    gpu.return
  }

  gpu.func @two_roles(%part: !sums) attributes {
      known_block_size = array<i32: 64, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    tilegemm.specialize warps = [1, 1] {
      // expected-error @below {{cannot share its ring with another cluster_sum}}
      %owned, %sum = tilegemm.cluster_sum %part through %ring : (!sums), !ring
    }, {
      %owned, %sum = tilegemm.cluster_sum %part through %ring : (!sums), !ring
    }
    gpu.return
  }
}
