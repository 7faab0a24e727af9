// RUN: tg-opt %s --split-input-file --verify-diagnostics --tg-tile

!in = memref<?x?xf16>
func.func @partial_config(%a: !in, %c: memref<?x?xf32>) {
  // expected-error @below {{has an illegal config: the config must give tile and warps}}
  tilegemm.gemm %a, %a : !in, !in outs(%c : memref<?x?xf32>) config #tilegemm.config<"stages=2"> {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

func.func @config_against_types(%a: memref<?x511xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) {
  // expected-error @below {{has an illegal config: the config assumes that the rows of A are aligned to 16 bytes, but they are to 2}}
  tilegemm.gemm %a, %b : memref<?x511xf16>, memref<?x?xf16> outs(%c : memref<?x?xf32>)
      config #tilegemm.config<"tile=32x32x8 warps=2x1 align=16x16x16"> {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @second_factor_of_wgmma(%a: !in, %b: !bytes, %c: !out) {
  // expected-error @below {{wgmma reads its second factor from shared memory, where no prologue can change it; use the other value of swap, pad=b or mma=mma_sync}}
  tilegemm.gemm %a, %b : !in, !bytes outs(%c : !out) config #tilegemm.config<"arch=sm_90a tile=64x64x64 warps=4x1 copy=tma mma=wgmma align=16x16x16"> prologue b {
  ^bb0(%x: i8):
    %y = arith.sitofp %x : i8 to f16
    tilegemm.yield %y : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}
