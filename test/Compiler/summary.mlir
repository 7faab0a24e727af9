// RUN: tg-compile %s --entry=mixed -o %t 2>&1 | FileCheck %s --match-full-lines
// RUN: tg-compile %s --entry=mixed --verbose -o %t 2>&1 | FileCheck %s --check-prefix=VERBOSE

// With nothing to report, it is shown only on request.
// RUN: tg-compile %s --entry=clean -o %t 2>&1 | count 0
// RUN: tg-compile %s --entry=clean --verbose -o %t 2>&1 | FileCheck %s --check-prefix=CLEAN

// RUN: tg-compile %s --entry=groups --verbose -o %t 2>&1 | FileCheck %s --check-prefix=GROUPS

!h = tensor<64x64xf16>
!f = tensor<64x64xf32>
!d = tensor<64x64xi32>

// CHECK:      {{.*}}summary.mlir: remark: 4 products: 1 wgmma, 1 ffma, 2 left alone
// CHECK-NEXT: 4 launches: 2 for products, 2 between products
// CHECK-NEXT: missed the tensor cores:
// CHECK-NEXT:   {{.*}}summary.mlir:[[@LINE+7]]:8 and 1 more: 'linalg.matmul' is left alone: no kernel multiplies i32 by i32 and sums in i32
// CHECK-NEXT:   {{.*}}summary.mlir:[[@LINE+5]]:8: its factors are f32; export it in 16 bits, or allow precision=tf32 or precision=bf16x6
// CHECK-NOT:  {{.}}
// VERBOSE-COUNT-1: 4 products
func.func @mixed(%h: !h, %f: !f, %d: !d) -> (!h, !f, !d) {
  %0 = linalg.matmul ins(%h, %h : !h, !h) outs(%h : !h) -> !h
  %1 = linalg.matmul ins(%f, %f : !f, !f) outs(%f : !f) -> !f
  %2 = linalg.matmul ins(%d, %d : !d, !d) outs(%d : !d) -> !d
  %3 = linalg.matmul ins(%2, %d : !d, !d) outs(%d : !d) -> !d
  return %0, %1, %3 : !h, !f, !d
}

// CLEAN:      1 product: 1 wgmma
// CLEAN-NEXT: 1 launch: 1 for products
func.func @clean(%x: tensor<?x64xf16>, %w: !h) -> tensor<?x64xf16> {
  %r = linalg.matmul ins(%x, %w : tensor<?x64xf16>, !h) outs(%x : tensor<?x64xf16>) -> tensor<?x64xf16>
  return %r : tensor<?x64xf16>
}

// GROUPS: 2 launches: 1 to list groups, 1 for products
func.func @groups(%a: memref<256x64xf16>, %b: memref<3x64x64xf16>, %ends: memref<3xi32>, %c: memref<256x64xf32>) {
  tilegemm.gemm %a, %b : memref<256x64xf16>, memref<3x64x64xf16> ins(%ends : memref<3xi32>)
      outs(%c : memref<256x64xf32>) attributes {ragged = "m"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}
