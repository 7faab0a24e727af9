// RUN: tg-opt %s --split-input-file --verify-diagnostics

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @no_such_factor(%a: !in, %b: !bytes, %c: !out) {
  // expected-error @below {{expected a factor that has no prologue yet: a, b, b1 and so on}}
  tilegemm.gemm %a, %b : !in, !bytes outs(%c : !out) prologue b1 {
  ^bb0(%x: i8):
    %y = arith.sitofp %x : i8 to f16
    tilegemm.yield %y : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @two_results(%a: !in, %b: !bytes, %c: !out) {
  // expected-error @below {{needs a prologue to take its factor's element, and to yield one}}
  tilegemm.gemm %a, %b : !in, !bytes outs(%c : !out) prologue b {
  ^bb0(%x: i8):
    %y = arith.sitofp %x : i8 to f16
    tilegemm.yield %y, %y : f16, f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @missing_input(%a: !in, %b: !bytes, %c: !out) {
  // expected-error @below {{has prologues that take 1 inputs, but fewer in 'ins'}}
  tilegemm.gemm %a, %b : !in, !bytes outs(%c : !out) prologue b {
  ^bb0(%x: i8, %scale: f16):
    %y = arith.sitofp %x : i8 to f16
    tilegemm.yield %y : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @other_element(%a: !in, %b: !bytes, %c: !out) {
  // expected-error @below {{needs a region that takes 'i8'}}
  tilegemm.gemm %a, %b : !in, !bytes outs(%c : !out) prologue b {
  ^bb0(%x: i16):
    %y = arith.sitofp %x : i16 to f16
    tilegemm.yield %y : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @other_type(%a: !in, %b: !bytes, %c: !out) {
  // expected-error @below {{needs A and B of one element type, but has 'f16' and 'bf16'}}
  tilegemm.gemm %a, %b : !in, !bytes outs(%c : !out) prologue b {
  ^bb0(%x: i8):
    %y = arith.sitofp %x : i8 to bf16
    tilegemm.yield %y : bf16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @odd_group(%a: !in, %b: !bytes, %c: !out, %s: memref<2x?xf16>) {
  // expected-error @below {{needs a 'group_size' that is a multiple of 16}}
  tilegemm.gemm %a, %b : !in, !bytes ins(%s : memref<2x?xf16>) outs(%c : !out) attributes {group_size = 24} prologue b {
  ^bb0(%x: i8, %scale: f16):
    %y = arith.sitofp %x : i8 to f16
    tilegemm.yield %y : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

!in = memref<?x64xf16>
!bytes = memref<64x?xi8>
!out = memref<?x?xf32>
func.func @too_few_groups(%a: !in, %b: !bytes, %c: !out, %s: memref<2x?xf16>) {
  // expected-error @below {{needs operand 2 to have 4 elements along K, which is 64, not 2}}
  tilegemm.gemm %a, %b : !in, !bytes ins(%s : memref<2x?xf16>) outs(%c : !out) attributes {group_size = 16} prologue b {
  ^bb0(%x: i8, %scale: f16):
    %y = arith.sitofp %x : i8 to f16
    tilegemm.yield %y : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

#x = affine_map<(m, n, k) -> (m, k)>
#w = affine_map<(m, n, k) -> (n, k)>
#y = affine_map<(m, n, k) -> (m, n)>
func.func @map_without_groups(%x: tensor<8x64xf16>, %w: tensor<8x64xi8>, %s: tensor<8x64xf16>, %y: tensor<8x8xf32>) {
  // expected-error @below {{needs the map of operand 2 to be linear in the loops, with k floordiv group_size for k}}
  %r = tilegemm.gemm %x, %w : tensor<8x64xf16>, tensor<8x64xi8> ins(%s : tensor<8x64xf16>)
      outs(%y : tensor<8x8xf32>) -> tensor<8x8xf32>
      attributes {group_size = 32, loop_sizes = affine_map<() -> (8, 8, 64)>,
                  indexing_maps = [#x, #w, affine_map<(m, n, k) -> (n, k)>, #y]}
  prologue b {
  ^bb0(%byte: i8, %scale: f16):
    tilegemm.yield %scale : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

// -----

func.func @one_region(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  // expected-error @below {{needs no region for prologues, or one for each factor}}
  "tilegemm.gemm"(%a, %a, %c) <{operandSegmentSizes = array<i32: 1, 1, 0, 1>}> ({
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }, {}) : (memref<8x8xf32>, memref<8x8xf32>, memref<8x8xf32>) -> ()
  return
}

// -----

gpu.module @kernels {
  gpu.func @k() attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{gives i32, not 'f32'}}
    %rows = tilegemm.position row
        : !tilegemm.fragment<32x1xf32, #tilegemm.layout<reg = [], lane = [32:row*1]>>
    gpu.return
  }
}
