// Passes share nothing but the IR: each level can be printed and read back, and
// the kernel is still the pipeline's.
//
// DEFINE: %{config} = tile=64x48x32 warps=4x1 stages=3 copy=tma mma=wgmma pingpong=off cluster=1x1 split=1
//
// RUN: tg-opt %s --tg-convert-linalg --tg-select-config="config={%{config}}" -o %t.1
// RUN: FileCheck %s --check-prefix=PROBLEM < %t.1
// PROBLEM-NOT: linalg.matmul
// PROBLEM:     tilegemm.gemm {{.*}} config #tilegemm.config<"arch=sm_90a tile=64x48x32
//
// RUN: tg-opt %t.1 --tg-tile -o %t.2
// RUN: FileCheck %s --check-prefix=TILES < %t.2
// TILES: tilegemm.launch
// TILES: tilegemm.copy
//
// RUN: tg-opt %t.2 --tg-lower-copies | tg-opt --tg-repack | tg-opt --tg-pipeline \
// RUN:   | tg-opt --tg-specialize-warps | tg-opt --tg-prefetch | tg-opt --tg-overlap-mma \
// RUN:   | tg-opt --tg-stagger | tg-opt --tg-insert-barriers | tg-opt --tg-allocate-shared -o %t.3
// RUN: FileCheck %s --check-prefix=SCHEDULED < %t.3
// SCHEDULED: tilegemm.tensor_map
// SCHEDULED: tilegemm.specialize
// SCHEDULED: tilegemm.mma_retire
// SCHEDULED: tilegemm.tma_load
//
// RUN: tg-opt %t.3 --tg-convert-to-nvvm -o %t.4
// RUN: tg-opt %s --tg-lower-to-nvvm="config={%{config}}" | diff - %t.4
// RUN: FileCheck %s --check-prefix=THREADS < %t.4
// THREADS:     llvm.func @gemm
// THREADS-NOT: {{tilegemm[.]|scf[.]|arith[.]}}
//
// The whole pipeline takes a program at any level.
// RUN: tg-opt %t.1 | tg-run - --check --integers --reference=%s
// RUN: tg-opt %t.2 | tg-run - --check --integers --reference=%s
// RUN: tg-opt %t.3 | tg-run - --check --integers --reference=%s
// RUN: tg-opt %t.4 | tg-run - --check --integers --reference=%s

!a = tensor<72x104xbf16>
!b = tensor<104x40xbf16>
!c = tensor<72x40xf32>
func.func @main(%a: !a, %b: !b, %c: !c) -> !c {
  %r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %r : !c
}
