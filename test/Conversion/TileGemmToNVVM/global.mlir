// RUN: tg-opt %s --tg-allocate-shared --tg-convert-to-nvvm | FileCheck %s

#run = #tilegemm.layout<reg = [8:col*1], lane = [32:col*8]>
!halves = !tilegemm.fragment<1x256xf16, #run>
!bytes = !tilegemm.fragment<1x256xi8, #run>
!doubles = !tilegemm.fragment<1x256xf64, #run>
!repeated = !tilegemm.fragment<1x32xf16, #tilegemm.layout<reg = [], lane = [32:col*1],
    warp = [2:*]>>
!tile = !tilegemm.shared<1x256xf16, contiguous = col>
!ring = !tilegemm.ring<2 x [!tile], cp_async>
!column_major = memref<?x?xf16, strided<[1, ?]>>
!repeats = memref<?x?xf16, strided<[?, 0]>>

gpu.module @kernels {
  // Edges are predicates, not branches; unsigned, they mask negative indices too.
  // CHECK-LABEL: llvm.func @widest
  // CHECK:      %[[ROW:.*]] = llvm.icmp "ult"
  // CHECK:      %[[COL:.*]] = llvm.icmp "ult"
  // CHECK-NEXT: %[[INSIDE:.*]] = llvm.and %[[ROW]], %[[COL]]
  // CHECK-NEXT: llvm.mlir.constant(0 : i32)
  // CHECK-NEXT: "@$5 ld.global.v4.b32 {$0, $1, $2, $3}, [$4];"{{.*}}, %[[INSIDE]],
  // CHECK-NOT:  ld.global
  // CHECK:      "@$5 st.global.v4.b32 [$4], {$0, $1, $2, $3};"
  // CHECK-NOT:  st.global
  gpu.func @widest(%a: memref<?x?xf16>, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] {alignment = 16} : memref<?x?xf16> -> !halves
    tilegemm.store %f to %a[%j, %j] {alignment = 16} : !halves to memref<?x?xf16>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @as_wide_as_aligned
  // CHECK-COUNT-4: ld.global.b32
  // CHECK-COUNT-4: st.global.b32
  // CHECK-NOT: .global
  gpu.func @as_wide_as_aligned(%a: memref<?x?xf16>, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] {alignment = 4} : memref<?x?xf16> -> !halves
    tilegemm.store %f to %a[%j, %j] {alignment = 4} : !halves to memref<?x?xf16>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @across_the_matrix
  // CHECK-COUNT-8: ld.global.b16
  // CHECK-COUNT-8: st.global.b16
  gpu.func @across_the_matrix(%a: !column_major, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] {alignment = 16} : !column_major -> !halves
    tilegemm.store %f to %a[%j, %j] {alignment = 16} : !halves to !column_major
    gpu.return
  }

  // CHECK-LABEL: llvm.func @single_bytes
  // CHECK-COUNT-8: ld.global.b8
  // CHECK-COUNT-8: st.global.b8
  gpu.func @single_bytes(%a: memref<?x?xi8>, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] : memref<?x?xi8> -> !bytes
    tilegemm.store %f to %a[%j, %j] : !bytes to memref<?x?xi8>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @two_words_each
  // CHECK-COUNT-8: ld.global.v2.b32
  // CHECK-COUNT-8: st.global.v2.b32
  gpu.func @two_words_each(%a: memref<?x?xf64>, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] : memref<?x?xf64> -> !doubles
    tilegemm.store %f to %a[%j, %j] : !doubles to memref<?x?xf64>
    gpu.return
  }

  // Both warps hold each element, and just one stores it.
  // CHECK-LABEL: llvm.func @one_writer
  // CHECK: ld.global
  // CHECK: %[[FIRST:.*]] = llvm.icmp "eq"
  // CHECK: %[[WRITES:.*]] = llvm.and %{{.*}}, %[[FIRST]]
  // CHECK-NEXT: st.global{{.*}}, %[[WRITES]] :
  gpu.func @one_writer(%a: memref<?x?xf16>, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 64, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] : memref<?x?xf16> -> !repeated
    tilegemm.store %f to %a[%j, %j] : !repeated to memref<?x?xf16>
    gpu.return
  }

  // Past an edge it reads no bytes, and so fills with zeros.
  // CHECK-LABEL: llvm.func @cp_async
  // CHECK:         %[[BYTES:.*]] = llvm.inline_asm "selp.b32 $0, 16, 0, $1;"
  // CHECK-NEXT:    nvvm.cp.async.shared.global {{.*}}, 16, cache = cg, %[[BYTES]] :
  // CHECK-COUNT-2: nvvm.cp.async.shared.global {{.*}}, 8, cache = ca
  // CHECK-NEXT:    nvvm.cp.async.commit.group
  // CHECK-NEXT:    nvvm.cp.async.wait.group 3
  gpu.func @cp_async(%a: memref<?x?xf16>, %i: i32, %j: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %at = tilegemm.cursor
    %empty = tilegemm.acquire %ring[%at] : !ring
    tilegemm.async_copy %a[%i, %j] to %empty[0, 0] {alignment = 16} : memref<?x?xf16> to !tile by #run
    tilegemm.async_copy %a[%i, %j] to %empty[0, 0] {alignment = 8} : memref<?x?xf16> to !tile by #run
    tilegemm.commit %ring[%at] : !ring
    tilegemm.async_wait keep 3
    gpu.return
  }

  // Elements that a stride of 0 makes equal are loaded once.
  // CHECK-LABEL: llvm.func @any_edges
  // CHECK: ld.global
  // CHECK-NOT: ld.global
  gpu.func @any_edges(%a: !repeats, %b: memref<?x?xf16>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %f = tilegemm.load %a[%i, %i] {any_edges} : !repeats -> !halves
    tilegemm.store %f to %b[%i, %i] : !halves to memref<?x?xf16>
    gpu.return
  }
}
