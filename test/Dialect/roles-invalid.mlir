// The attributes of a gemm that add operands: packed, scaled, sparse, grouped.
//
// RUN: tg-opt %s --verify-diagnostics

!a = memref<?x64xf16>
!b = memref<64x8xf16>
!stack = memref<3x64x8xf16>
!ends = memref<?xi32>
!c = memref<?x?xf32>

func.func @packed_without_words(%a: !a, %b: !b, %c: !c) {
  // expected-error @below {{is 'packed', so either A or each B alike must be i32}}
  tilegemm.gemm %a, %b : !a, !b outs(%c : !c) attributes {packed} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @part_of_a_run(%a: !a, %b: memref<6x8xi32>, %c: !c) {
  // expected-error @below {{needs operand 1 to have 8 elements along K, which is 64, not 6}}
  tilegemm.gemm %a, %b : !a, memref<6x8xi32> outs(%c : !c) attributes {packed}
  prologue b {
  ^bb0(%code: i4):
    %weight = arith.sitofp %code : i4 to f16
    tilegemm.yield %weight : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @two_blocks(%a: !a, %b: !b, %c: !c) {
  // expected-error @below {{needs 'scale_blocks' to be array<i64: m, n, k>}}
  tilegemm.gemm %a, %b : !a, !b outs(%c : !c) attributes {scale_blocks = array<i64: 1, 128>} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @no_scales(%a: !a, %b: !b, %c: !c) {
  // expected-error @below {{needs 2 operands in 'ins' before the epilogue's, but has fewer}}
  tilegemm.gemm %a, %b : !a, !b outs(%c : !c) attributes {scale_blocks = array<i64: 1, 8, 32>} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @narrow_scales(%a: !a, %b: !b, %c: !c) {
  // expected-error @below {{needs operand 2 to be a memref of f32}}
  tilegemm.gemm %a, %b : !a, !b ins(%a, %b : !a, !b) outs(%c : !c) attributes {scale_blocks = array<i64: 1, 8, 32>} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @scaled_floats(%c: !c) {
  // expected-error @below {{takes 'scale_blocks' only for floats of 8 or 16 bits}}
  tilegemm.gemm %c, %c : !c, !c ins(%c, %c : !c, !c) outs(%c : !c) attributes {scale_blocks = array<i64: 1, 8, 32>} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @sparse_floats(%c: !c, %places: memref<?x?xi32>) {
  // expected-error @below {{is 'sparse', so each B must be f16 or bf16}}
  tilegemm.gemm %c, %c : !c, !c ins(%places : memref<?x?xi32>) outs(%c : !c) attributes {sparse} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @sparse_with_all_elements(%a: !a, %b: !b, %c: !c, %places: memref<2x8xi32>) {
  // expected-error @below {{needs operand 1 to have 32 elements along K, which is 64, not 64}}
  tilegemm.gemm %a, %b : !a, !b ins(%places : memref<2x8xi32>) outs(%c : !c) attributes {sparse} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @ragged_columns(%a: !a, %b: !stack, %c: !c, %ends: !ends) {
  // expected-error @below {{needs 'ragged' to be "m" or "k"}}
  tilegemm.gemm %a, %b : !a, !stack ins(%ends : !ends) outs(%c : !c) attributes {ragged = "n"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @one_matrix_for_all_groups(%a: !a, %b: !b, %c: !c, %ends: !ends) {
  // expected-error @below {{needs operand 1 to have rank 3, not 2}}
  tilegemm.gemm %a, %b : !a, !b ins(%ends : !ends) outs(%c : !c) attributes {ragged = "m"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @too_few_ends(%a: !a, %b: !stack, %c: !c, %ends: memref<2xi32>) {
  // expected-error @below {{has operands that disagree on a batch size: 3 and 2}}
  tilegemm.gemm %a, %b : !a, !stack ins(%ends : memref<2xi32>) outs(%c : !c) attributes {ragged = "m"} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @scales_across_groups(%a: !a, %b: !stack, %c: !c, %ends: !ends, %of_b: memref<?x?x?xf32>) {
  // expected-error @below {{needs a scale for each row of a ragged M}}
  tilegemm.gemm %a, %b : !a, !stack ins(%c, %of_b, %ends : !c, memref<?x?x?xf32>, !ends) outs(%c : !c)
      attributes {ragged = "m", scale_blocks = array<i64: 4, 8, 32>} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @packed_ragged_k(%a: !a, %b: memref<8x8xi32>, %c: memref<3x?x?xf32>, %ends: !ends) {
  // expected-error @below {{takes no prologue, scales or metadata with a ragged K}}
  tilegemm.gemm %a, %b : !a, memref<8x8xi32> ins(%ends : !ends) outs(%c : memref<3x?x?xf32>)
      attributes {ragged = "k", packed}
  prologue b {
  ^bb0(%code: i4):
    %weight = arith.sitofp %code : i4 to f16
    tilegemm.yield %weight : f16
  } epilogue {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @picked_without_groups(%a: !a, %b: !b, %c: !c, %rows: !ends) {
  // expected-error @below {{takes 'picks_rows' only with a ragged M}}
  tilegemm.gemm %a, %b : !a, !b ins(%rows : !ends) outs(%c : !c) attributes {picks_rows} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}

func.func @tensors(%a: tensor<?x?xf32>) {
  // expected-error @below {{takes 'sparse' only on memrefs}}
  %r = tilegemm.gemm %a, %a : tensor<?x?xf32>, tensor<?x?xf32> outs(%a : tensor<?x?xf32>) -> tensor<?x?xf32>
      attributes {sparse} {
  ^bb0(%sum: f32):
    tilegemm.yield %sum : f32
  }
  return
}
