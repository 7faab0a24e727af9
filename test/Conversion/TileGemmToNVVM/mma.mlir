// RUN: tg-opt %s --tg-allocate-shared --tg-convert-to-nvvm | FileCheck %s

!c = !tilegemm.fragment<16x16xf32, #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1]>>
!a = !tilegemm.fragment<16x16xbf16, #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1]>>
!b = !tilegemm.fragment<16x16xbf16, #tilegemm.layout<reg = [2:row*1, 2:row*8, 2:col*8], lane = [4:row*2, 8:col*1]>>
!shallow_a = !tilegemm.fragment<16x8xf16, #tilegemm.layout<reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1]>>
!shallow_b = !tilegemm.fragment<8x16xf16, #tilegemm.layout<reg = [2:row*1, 2:col*8], lane = [4:row*2, 8:col*1]>>
!tf32_a = !tilegemm.fragment<16x8xf32, #tilegemm.layout<reg = [2:row*8, 2:col*4], lane = [4:col*1, 8:row*1]>>
!tf32_b = !tilegemm.fragment<8x16xf32, #tilegemm.layout<reg = [2:row*4, 2:col*8], lane = [4:row*1, 8:col*1]>>
!ffma_a = !tilegemm.fragment<16x1xf16, #tilegemm.layout<reg = [4:row*1], lane = [2:row*4, 8:*, 2:row*8]>>
!ffma_b = !tilegemm.fragment<1x32xf16, #tilegemm.layout<reg = [4:col*1], lane = [2:*, 8:col*4, 2:*]>>
!ffma_c = !tilegemm.fragment<16x32xf32, #tilegemm.layout<reg = [4:col*1, 4:row*1], lane = [2:row*4, 8:col*4, 2:row*8]>>
!sums = !tilegemm.fragment<128x24xf32, #tilegemm.layout<
    reg = [2:col*1, 2:row*8, 3:col*8, 2:row*64], lane = [4:col*2, 8:row*1], warp = [4:row*16]>>
!tile_a = !tilegemm.shared<128x32xbf16, contiguous = row, swizzle = 128>
!tile_b = !tilegemm.shared<32x24xbf16, contiguous = row, swizzle = 64>
!registers_a = !tilegemm.fragment<128x32xbf16, #tilegemm.layout<
    reg = [2:col*1, 2:row*8, 2:col*8, 2:row*64, 2:col*16], lane = [4:col*2, 8:row*1], warp = [4:row*16]>>
!halves = !tilegemm.fragment<16x16xf16, #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1]>>
#bytes_a = #tilegemm.layout<reg = [4:col*1, 2:row*8, 2:col*16], lane = [4:col*4, 8:row*1]>
#bytes_b = #tilegemm.layout<reg = [4:row*1, 2:row*16, 2:col*8], lane = [4:row*4, 8:col*1]>
!e4m3_a = !tilegemm.fragment<16x32xf8E4M3FN, #bytes_a>
!e5m2_b = !tilegemm.fragment<32x16xf8E5M2, #bytes_b>
!i8_a = !tilegemm.fragment<16x32xi8, #bytes_a>
!i8_b = !tilegemm.fragment<32x16xi8, #bytes_b>
!i32_c = !tilegemm.fragment<16x16xi32, #tilegemm.layout<reg = [2:col*1, 2:row*8, 2:col*8], lane = [4:col*2, 8:row*1]>>

gpu.module @kernels {
  // CHECK-LABEL: llvm.func @mma_sync
  // CHECK: nvvm.mma.sync {{.*}}multiplicandAPtxType = #nvvm.mma_type<bf16>{{.*}}<m = 16, n = 8, k = 16>
  gpu.func @mma_sync(%x: bf16, %z: f32, %out: memref<?x?xf32>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %a = tilegemm.fill %x : !a
    %b = tilegemm.fill %x : !b
    %c = tilegemm.fill %z : !c
    %d = tilegemm.mma mma_sync %a, %b, %c : !a, !b, !c
    tilegemm.store %d to %out[%i, %i] : !c to memref<?x?xf32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @shallow
  // CHECK: nvvm.mma.sync {{.*}}<m = 16, n = 8, k = 8>} : (vector<2xf16>, vector<2xf16>, f32)
  gpu.func @shallow(%x: f16, %z: f32, %out: memref<?x?xf32>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %a = tilegemm.fill %x : !shallow_a
    %b = tilegemm.fill %x : !shallow_b
    %c = tilegemm.fill %z : !c
    %d = tilegemm.mma mma_sync %a, %b, %c : !shallow_a, !shallow_b, !c
    tilegemm.store %d to %out[%i, %i] : !c to memref<?x?xf32>
    gpu.return
  }

  // The tensor cores would cut f32 off.
  // CHECK-LABEL: llvm.func @tf32
  // CHECK: %[[ROUNDED:.*]] = nvvm.convert.float.to.tf32 {{.*}}<rn>
  // CHECK: nvvm.mma.sync A[%[[ROUNDED]],{{.*}}#nvvm.mma_type<tf32>
  gpu.func @tf32(%x: f32, %z: f32, %out: memref<?x?xf32>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %a = tilegemm.fill %x : !tf32_a
    %b = tilegemm.fill %x : !tf32_b
    %c = tilegemm.fill %z : !c
    %d = tilegemm.mma mma_sync %a, %b, %c : !tf32_a, !tf32_b, !c
    tilegemm.store %d to %out[%i, %i] : !c to memref<?x?xf32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @ffma
  // CHECK: llvm.fpext %{{.*}} : f16 to f32
  // CHECK: llvm.intr.fma{{.*}} -> f32
  gpu.func @ffma(%x: f16, %z: f32, %out: memref<?x?xf32>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %a = tilegemm.fill %x : !ffma_a
    %b = tilegemm.fill %x : !ffma_b
    %c = tilegemm.fill %z : !ffma_c
    %d = tilegemm.mma ffma %a, %b, %c : !ffma_a, !ffma_b, !ffma_c
    tilegemm.store %d to %out[%i, %i] : !ffma_c to memref<?x?xf32>
    gpu.return
  }

  // Two instructions high and two deep, in one group.
  // CHECK-LABEL: llvm.func @wgmma
  // CHECK:         nvvm.wgmma.fence.aligned
  // CHECK-COUNT-4: wgmma.mma_async.sync.aligned.m64n24k16.f32.bf16.bf16
  // CHECK-NOT:     wgmma.mma_async
  // CHECK:         nvvm.wgmma.commit.group.sync.aligned
  // CHECK-NEXT:    nvvm.wgmma.wait.group.sync.aligned 1
  // CHECK-NEXT:    nvvm.wgmma.wait.group.sync.aligned 0
  gpu.func @wgmma(%z: f32) attributes {known_block_size = array<i32: 128, 1, 1>} {
    %a = tilegemm.alloc : !tile_a
    %b = tilegemm.alloc : !tile_b
    %c = tilegemm.fill %z : !sums
    %started = tilegemm.mma_start %c : !sums
    %running = tilegemm.mma wgmma %a, %b, %started : !tile_a, !tile_b, !tilegemm.pending<!sums>
    tilegemm.mma_retire keep 1
    %d = tilegemm.mma_wait %running : !sums
    gpu.return
  }

  // The second fragment is made again before its wgmma is retired.
  // CHECK-LABEL: llvm.func @wgmma_from_early_registers
  // CHECK:         nvvm.wgmma.commit.group.sync.aligned
  // CHECK-NEXT:    nvvm.wgmma.wait.group.sync.aligned 1
  // CHECK:         nvvm.wgmma.commit.group.sync.aligned
  // CHECK-NEXT:    nvvm.wgmma.wait.group.sync.aligned 0
  gpu.func @wgmma_from_early_registers(%x: bf16, %z: f32, %i: i32) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    %b = tilegemm.alloc : !tile_b
    %c = tilegemm.fill %z : !sums
    %started = tilegemm.mma_start %c : !sums
    %last = scf.for %k = %i to %i step %i iter_args(%sums = %started) -> !tilegemm.pending<!sums> : i32 {
      %first = tilegemm.fill %x : !registers_a
      %early = tilegemm.fill %x : !registers_a
      %half = tilegemm.mma wgmma %first, %b, %sums : !registers_a, !tile_b, !tilegemm.pending<!sums>
      tilegemm.mma_retire keep 1
      %second = tilegemm.map %early : !registers_a -> !registers_a {
      ^bb0(%element: bf16):
        tilegemm.yield %element : bf16
      }
      %whole = tilegemm.mma wgmma %second, %b, %half : !registers_a, !tile_b, !tilegemm.pending<!sums>
      tilegemm.mma_retire keep 1
      scf.yield %whole : !tilegemm.pending<!sums>
    }
    %d = tilegemm.mma_wait %last : !sums
    gpu.return
  }

  // No wait follows in line, so one is added before A's registers can change.
  // CHECK-LABEL: llvm.func @wgmma_from_registers
  // CHECK-COUNT-4: wgmma.mma_async.sync.aligned.m64n24k16.f32.bf16.bf16 {{.*}}{$12, $13, $14, $15}, $16
  // CHECK:         nvvm.wgmma.commit.group.sync.aligned
  // CHECK-NEXT:    nvvm.wgmma.wait.group.sync.aligned 0
  // CHECK:         llvm.br
  gpu.func @wgmma_from_registers(%x: bf16, %z: f32, %i: i32) attributes {
      known_block_size = array<i32: 128, 1, 1>} {
    %b = tilegemm.alloc : !tile_b
    %c = tilegemm.fill %z : !sums
    %started = tilegemm.mma_start %c : !sums
    %last = scf.for %k = %i to %i step %i iter_args(%sums = %started) -> !tilegemm.pending<!sums> : i32 {
      %a = tilegemm.fill %x : !registers_a
      %running = tilegemm.mma wgmma %a, %b, %sums : !registers_a, !tile_b, !tilegemm.pending<!sums>
      scf.yield %running : !tilegemm.pending<!sums>
    }
    %d = tilegemm.mma_wait %last : !sums
    gpu.return
  }

  // CHECK-LABEL: llvm.func @map
  // CHECK: %[[EXP:.*]] = llvm.call @__nv_expf(
  // CHECK: llvm.fptrunc %[[EXP]] : f32 to f16
  // CHECK-COUNT-4: st.global.b32
  gpu.func @map(%x: f32, %out: memref<?x?xf16>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %c = tilegemm.fill %x : !c
    %d = tilegemm.map %c : !c -> !halves {
    ^bb0(%e: f32):
      %exp = math.exp %e : f32
      %half = arith.truncf %exp : f32 to f16
      tilegemm.yield %half : f16
    }
    tilegemm.store %d to %out[%i, %i] {alignment = 4} : !halves to memref<?x?xf16>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @fp8
  // CHECK-COUNT-2: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32
  gpu.func @fp8(%x: f8E4M3FN, %y: f8E5M2, %z: f32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %a = tilegemm.fill %x : !e4m3_a
    %b = tilegemm.fill %y : !e5m2_b
    %c = tilegemm.fill %z : !c
    %out = tilegemm.alloc : !tilegemm.shared<16x16xf32>
    %d = tilegemm.mma mma_sync %a, %b, %c : !e4m3_a, !e5m2_b, !c
    tilegemm.write %d to %out[0, 0] : !c to !tilegemm.shared<16x16xf32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @integers
  // CHECK: nvvm.mma.sync {{.*}}<wrapped>{{.*}}APtxType = #nvvm.mma_type<u8>, multiplicandBPtxType = #nvvm.mma_type<s8>
  gpu.func @integers(%x: i8, %z: i32, %out: memref<?x?xi32>) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %a = tilegemm.fill %x : !i8_a
    %b = tilegemm.fill %x : !i8_b
    %c = tilegemm.fill %z : !i32_c
    %d = tilegemm.mma mma_sync %a, %b, %c {unsigned_a} : !i8_a, !i8_b, !i32_c
    tilegemm.store %d to %out[%z, %z] : !i32_c to memref<?x?xi32>
    gpu.return
  }
}
