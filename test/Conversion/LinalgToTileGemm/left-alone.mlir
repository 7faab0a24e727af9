// RUN: tg-opt %s --split-input-file --tg-convert-linalg --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=tilegemm.

// CHECK-LABEL: @bodies
#product = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]}
!h = tensor<8x8xf16>
!f = tensor<8x8xf32>
func.func @bodies(%h: !h, %f: !f) -> (!f, !f, !f, !f) {
  // expected-remark@+1 {{'linalg.generic' is left alone: a factor is computed from arrays of which none has all its dimensions}}
  %mixed = linalg.generic #product ins(%f, %f : !f, !f) outs(%f : !f) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %n = arith.subf %a, %b : f32
    %p = arith.mulf %n, %b : f32
    %s = arith.addf %sum, %p : f32
    linalg.yield %s : f32
  } -> !f
  // expected-remark@+1 {{its factors are not computed from two different matrices}}
  %squares = linalg.generic #product ins(%f, %f : !f, !f) outs(%f : !f) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %a : f32
    %s = arith.addf %sum, %p : f32
    linalg.yield %s : f32
  } -> !f
  // expected-remark@+1 {{its body is not 'out + a * b'}}
  %rounded_products = linalg.generic #product ins(%h, %h : !h, !h) outs(%f : !f) {
  ^bb0(%a: f16, %b: f16, %sum: f32):
    %p = arith.mulf %a, %b : f16
    %w = arith.extf %p : f16 to f32
    %s = arith.addf %sum, %w : f32
    linalg.yield %s : f32
  } -> !f
  // expected-remark@+1 {{its body is not 'out + a * b'}}
  %subtracts = linalg.generic #product ins(%f, %f : !f, !f) outs(%f : !f) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %p = arith.mulf %a, %b : f32
    %s = arith.subf %sum, %p : f32
    linalg.yield %s : f32
  } -> !f
  return %mixed, %squares, %rounded_products, %subtracts : !f, !f, !f, !f
}

// -----

// CHECK-LABEL: @types
!f = tensor<8x8xf32>
!d = tensor<8x8xf128>
!i = tensor<8x8xi8>
!w = tensor<8x8xi32>
func.func @types(%f: !f, %d: !d, %i: !i, %w: !w) -> (!d, !w, !w) {
  // expected-remark@+1 {{no kernel multiplies f32 by f32 and sums in f128}}
  %wide = linalg.matmul ins(%f, %f : !f, !f) outs(%d : !d) -> !d
  // expected-remark@+1 {{no kernel multiplies i32 by i32}}
  %words = linalg.matmul ins(%w, %w : !w, !w) outs(%w : !w) -> !w
  // The unsigned widening of a negative i16 is no i8.
  %half = arith.extsi %i : !i to tensor<8x8xi16>
  // expected-remark@+1 {{no kernel multiplies unsigned i16 by unsigned i8}}
  %unsigned = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%half, %i : tensor<8x8xi16>, !i) outs(%w : !w) -> !w
  return %wide, %words, %unsigned : !d, !w, !w
}

// -----

// CHECK-LABEL: @may_wrap
func.func @may_wrap(%a: tensor<?xi8>, %c: tensor<i64>) -> tensor<i64> {
  // expected-remark@+1 {{kernels sum in i32, which may wrap where i64 does not}}
  %r = linalg.dot ins(%a, %a : tensor<?xi8>, tensor<?xi8>) outs(%c : tensor<i64>) -> tensor<i64>
  return %r : tensor<i64>
}

// -----

// CHECK-LABEL: @one_filter
func.func @one_filter(%x: tensor<10xf32>, %w: tensor<3xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  // expected-remark@+1 {{it is a convolution with one filter for each channel}}
  %r = linalg.conv_1d ins(%x, %w : tensor<10xf32>, tensor<3xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// -----

// CHECK-LABEL: @dynamic_loop_is_split
!t = tensor<?x?xf32>
func.func @dynamic_loop_is_split(%x: !t, %w: !t, %y: !t) -> !t {
  // expected-remark@+1 {{nor a loop split by a divisor of its static size}}
  %r = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                                        affine_map<(m, n, k) -> (k, n floordiv 2)>,
                                        affine_map<(m, n, k) -> (m, n)>],
                       iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %w : !t, !t) outs(%y : !t) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !t
  return %r : !t
}

// -----

// A zero point that changes along K cannot be taken out of the sum.
// CHECK-LABEL: @zero_point_for_each_element
!b = tensor<8x8xi8>
!w = tensor<8x8xi32>
func.func @zero_point_for_each_element(%a: !b, %zeros: !b, %c: !w) -> !w {
  %wa = arith.extsi %a : !b to !w
  %wz = arith.extsi %zeros : !b to !w
  %lhs = arith.subi %wa, %wz : !w
  // expected-remark@+1 {{no kernel multiplies}}
  %r = linalg.matmul ins(%lhs, %wa : !w, !w) outs(%c : !w) -> !w
  return %r : !w
}

// -----

// CHECK-LABEL: @memory_space
func.func @memory_space(%a: memref<8x8xf32, 3>, %c: memref<8x8xf32>) {
  // expected-remark@+1 {{in global memory}}
  linalg.matmul ins(%a, %a : memref<8x8xf32, 3>, memref<8x8xf32, 3>) outs(%c : memref<8x8xf32>)
  return
}

// -----

// CHECK-LABEL: @too_long
func.func @too_long(%a: tensor<4294967296xf32>, %c: tensor<f32>) -> tensor<f32> {
  // expected-remark@+1 {{it has a size of 4294967296, but the limit is 2147418112}}
  %r = linalg.dot ins(%a, %a : tensor<4294967296xf32>, tensor<4294967296xf32>) outs(%c : tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}

// -----

// Another compiler's kernels are not host code.
// CHECK-LABEL: @on_device
// CHECK: linalg.matmul
gpu.module @on_device {
  gpu.func @kernel(%a: memref<8x8xf32>, %c: memref<8x8xf32>) kernel {
    linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
    gpu.return
  }
}

// -----

// CHECK-LABEL: @mapped_loop
// CHECK: linalg.matmul
func.func @mapped_loop(%a: memref<8x8xf32>, %c: memref<8x8xf32>) {
  scf.forall (%i) in (1) {
    // expected-remark@+1 {{in a loop that is mapped to a device}}
    linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  } {mapping = [#gpu.block<x>]}
  return
}
