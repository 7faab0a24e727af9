// RUN: tg-opt %s --tg-select-config="config={copy=tma}" --tg-lower-copies | FileCheck %s
// RUN: tg-opt %s --tg-select-config="config={copy=tma trim=off}" --tg-lower-copies \
// RUN:   | not grep -w -e rows -e last

!tile = !tilegemm.shared<8x64xf16>
!ring = !tilegemm.ring<3 x [!tile, !tile, !tile]>
!any = memref<?x?xf16>
!even = memref<16x?xf16>

gpu.module @kernels {
  // Only the first copy has the same rows past an edge in every iteration.
  // CHECK-LABEL: gpu.func @loop
  // CHECK: %[[LAP:.*]] = arith.constant 3 : i32
  // CHECK: %[[FIRST:.*]] = arith.cmpi ult, %{{.*}}, %[[LAP]]
  // CHECK: %[[ROWS:.*]] = arith.select %[[FIRST]], %c8_i32
  // CHECK: tilegemm.tma_load %arg4[{{.*}} rows %[[ROWS]] with %arg5 :
  // CHECK-NEXT: tilegemm.tma_load %arg4[{{[^:]*}}] :
  // CHECK-NEXT: tilegemm.tma_load %arg6[{{[^:]*}}] :
  gpu.func @loop(%a: !any, %b: !even, %i: i32, %n: i32) kernel attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %ring = tilegemm.alloc : !ring
    %start = tilegemm.cursor
    scf.for %k = %i to %n step %i iter_args(%at = %start) -> !tilegemm.cursor : i32 {
      %empty:3 = tilegemm.acquire %ring[%at] : !ring
      tilegemm.copy %a[%i, %k] to %empty#0 : !any to !tile
      tilegemm.copy %a[%k, %i] to %empty#1 : !any to !tile
      tilegemm.copy %b[%i, %k] to %empty#2 : !even to !tile
      tilegemm.commit %ring[%at] : !ring
      %full:3 = tilegemm.wait %ring[%at] : !ring
      tilegemm.release %ring[%at] : !ring
      %next = tilegemm.advance %ring[%at] : !ring
      scf.yield %next : !tilegemm.cursor
    }
    gpu.return
  }
}

// CHECK-LABEL: func.func @host
// CHECK: tilegemm.tensor_map %arg0 :
// CHECK: tilegemm.tensor_map %arg0 last :
// CHECK: tilegemm.tensor_map %arg1 :
func.func @host(%a: !any, %b: !even, %i: i32, %blocks: index) {
  tilegemm.launch @kernels::@loop blocks(%blocks) args(%a, %b, %i, %i : !any, !even, i32, i32)
  return
}
