// RUN: tg-opt %s --split-input-file --tg-fold-constants | FileCheck %s

// CHECK-LABEL: @transposed_and_summed
// CHECK-NEXT: %[[SUMS:.*]] = arith.constant dense_resource<[[NAME:.*]]> : tensor<3xi8>
// CHECK-NEXT: return %[[SUMS]]
// CHECK: [[NAME]]: "0x10000000050709"
func.func @transposed_and_summed() -> tensor<3xi8> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %zeros = arith.constant dense<0> : tensor<3xi8>
  %e = tensor.empty() : tensor<3x2xi8>
  %t = linalg.transpose ins(%w : tensor<2x3xi8>) outs(%e : tensor<3x2xi8>) permutation = [1, 0]
  %r = linalg.reduce { arith.addi } ins(%t : tensor<3x2xi8>) outs(%zeros : tensor<3xi8>) dimensions = [1]
  return %r : tensor<3xi8>
}

// -----

// A broadcast would grow the program, and a kernel's exp may differ from the host's.
// CHECK-LABEL: @left_to_kernels
// CHECK: linalg.broadcast
// CHECK: linalg.exp
func.func @left_to_kernels() -> (tensor<64x2xf32>, tensor<2xf32>) {
  %w = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %e = tensor.empty() : tensor<64x2xf32>
  %rows = linalg.broadcast ins(%w : tensor<2xf32>) outs(%e : tensor<64x2xf32>) dimensions = [0]
  %powers = linalg.exp ins(%w : tensor<2xf32>) outs(%w : tensor<2xf32>) -> tensor<2xf32>
  return %rows, %powers : tensor<64x2xf32>, tensor<2xf32>
}

// -----

// The tensor cores take bytes only with K contiguous, and rows are padded to 16 bytes.
// CHECK-LABEL: @laid_out
// CHECK: tilegemm.gemm %arg0, %{{.*}} : tensor<8x2xi8>, tensor<3x16xi8> {{.*}} loop_sizes
// CHECK: "0x100000000104{{0+}}0205{{0+}}0306{{0+}}"
func.func @laid_out(%x: tensor<8x2xi8>, %e: tensor<8x3xi32>) -> tensor<8x3xi32> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %r = tilegemm.gemm %x, %w : tensor<8x2xi8>, tensor<2x3xi8> outs(%e : tensor<8x3xi32>) -> tensor<8x3xi32> {
  ^bb0(%sum: i32):
    tilegemm.yield %sum : i32
  }
  return %r : tensor<8x3xi32>
}

// -----

// CHECK-LABEL: @padded
// CHECK-NOT: linalg.generic
// CHECK: "0x1000000007090000"
func.func @padded() -> tensor<4xi8> {
  %w = arith.constant dense<[7, 9]> : tensor<2xi8>
  %zero = arith.constant 0 : i8
  %two = arith.constant 2 : index
  %e = tensor.empty() : tensor<4xi8>
  %padded = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%e : tensor<4xi8>) {
  ^bb0(%old: i8):
    %i = linalg.index 0 : index
    %inside = arith.cmpi ult, %i, %two : index
    %element = scf.if %inside -> i8 {
      %weight = tensor.extract %w[%i] : tensor<2xi8>
      scf.yield %weight : i8
    } else {
      scf.yield %zero : i8
    }
    linalg.yield %element : i8
  } -> tensor<4xi8>
  return %padded : tensor<4xi8>
}
