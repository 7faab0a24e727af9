// RUN: tg-opt %s --tg-select-config="config={align=16x16x16}" | FileCheck %s

// One small and deep product is split, but a batch of unknown size may fill the GPU by itself.
// CHECK-LABEL: @one
// CHECK: split=
func.func @one(%a: memref<1x128x8192xf16>, %b: memref<1x8192x128xf16>, %c: memref<1x128x128xf32>) {
  tilegemm.gemm %a, %b : memref<1x128x8192xf16>, memref<1x8192x128xf16>
      outs(%c : memref<1x128x128xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @any
// CHECK-NOT: split=
func.func @any(%a: memref<?x128x8192xf16>, %b: memref<?x8192x128xf16>, %c: memref<?x128x128xf32>) {
  tilegemm.gemm %a, %b : memref<?x128x8192xf16>, memref<?x8192x128xf16>
      outs(%c : memref<?x128x128xf32>) {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}
