// RUN: tg-opt %s --tg-convert-to-nvvm | FileCheck %s

#pair = #tilegemm.layout<reg = [2:col*1], lane = [32:col*2]>
!bytes = !tilegemm.fragment<1x64xi8, #pair>
!halves = !tilegemm.fragment<1x64xf16, #pair>

gpu.module @kernels {
  // Bytes become halves two at a time.
  // CHECK-LABEL: llvm.func @in_pairs
  // CHECK:     lop3.b32
  // CHECK-NOT: llvm.sitofp
  gpu.func @in_pairs(%from: memref<1x64xi8>, %to: memref<1x64xf16>, %i: i32) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %bytes = tilegemm.load %from[%i, %i] : memref<1x64xi8> -> !bytes
    %halves = tilegemm.map %bytes : !bytes -> !halves {
    ^bb0(%byte: i8):
      %half = arith.sitofp %byte : i8 to f16
      tilegemm.yield %half : f16
    }
    tilegemm.store %halves to %to[%i, %i] : !halves to memref<1x64xf16>
    gpu.return
  }

  // A region that asserts or branches still runs for each element.
  // CHECK-LABEL: llvm.func @asserts
  // CHECK-COUNT-2: llvm.call @__assertfail
  gpu.func @asserts(%from: memref<1x64xi8>, %to: memref<1x64xf16>, %i: i32, %least: i8) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %bytes = tilegemm.load %from[%i, %i] : memref<1x64xi8> -> !bytes
    %halves = tilegemm.map %bytes : !bytes -> !halves {
    ^bb0(%byte: i8):
      %fits = arith.cmpi sge, %byte, %least : i8
      cf.assert %fits, "too small"
      %half = arith.sitofp %byte : i8 to f16
      tilegemm.yield %half : f16
    }
    tilegemm.store %halves to %to[%i, %i] : !halves to memref<1x64xf16>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @branches
  // CHECK-COUNT-2: llvm.sitofp
  gpu.func @branches(%from: memref<1x64xi8>, %to: memref<1x64xf16>, %i: i32, %on: i1, %other: f16) attributes {
      known_block_size = array<i32: 32, 1, 1>} {
    %bytes = tilegemm.load %from[%i, %i] : memref<1x64xi8> -> !bytes
    %halves = tilegemm.map %bytes : !bytes -> !halves {
    ^bb0(%byte: i8):
      %chosen = scf.if %on -> f16 {
        %half = arith.sitofp %byte : i8 to f16
        scf.yield %half : f16
      } else {
        scf.yield %other : f16
      }
      tilegemm.yield %chosen : f16
    }
    tilegemm.store %halves to %to[%i, %i] : !halves to memref<1x64xf16>
    gpu.return
  }
}
