// RUN: tg-opt %s --tg-convert-linalg --verify-diagnostics --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not='= linalg.' --implicit-check-not=tilegemm.gemm

#id = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
#swap = affine_map<(m, n) -> (n, m)>
!x = tensor<8x16xf16>
!w = tensor<16x8xf16>
!y = tensor<8x8xf32>

// CHECK-LABEL: @every_kind_of_op
// CHECK:      tilegemm.gemm {{.*}} ins(%arg2, %arg4, %arg3, %arg5 :
// CHECK-SAME:   (d2, d1)>, affine_map<(d0, d1, d2) -> (d0)>, affine_map<(d0, d1, d2) -> (d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>,
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: f32, %[[ROW:.*]]: f32, %[[SCALE:.*]]: f32, %[[BIAS:.*]]: f16, %[[FULL:.*]]: f32):
// CHECK-NEXT:   %[[V0:.*]] = arith.mulf %[[SUM]], %[[ROW]]
// CHECK-NEXT:   %[[V1:.*]] = arith.divf %[[V0]], %[[SCALE]]
// CHECK-NEXT:   %[[WIDE:.*]] = arith.extf %[[BIAS]]
// CHECK-NEXT:   %[[V2:.*]] = arith.addf %[[V1]], %[[WIDE]]
// CHECK-NEXT:   %[[V3:.*]] = arith.subf %[[FULL]], %[[V2]]
// CHECK-NEXT:   %[[V4:.*]] = math.tanh %[[V3]]
// CHECK-NEXT:   tilegemm.yield %[[V4]]
func.func @every_kind_of_op(%x: !x, %w: !w, %rows: tensor<8xf32>, %bias: tensor<8xf16>, %scale: f32, %full: !y) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %e = tensor.empty() : !y
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%zero : !y) -> !y
  %scaled = linalg.generic {indexing_maps = [#id, #row, #id], iterator_types = ["parallel", "parallel"]}
      ins(%mm, %rows : !y, tensor<8xf32>) outs(%e : !y) {
  ^bb0(%v: f32, %r: f32, %unused: f32):
    %p = arith.mulf %v, %r : f32
    %q = arith.divf %p, %scale : f32
    linalg.yield %q : f32
  } -> !y
  %wide = arith.extf %bias : tensor<8xf16> to tensor<8xf32>
  %columns = linalg.broadcast ins(%wide : tensor<8xf32>) outs(%e : !y) dimensions = [0]
  %biased = linalg.add ins(%scaled, %columns : !y, !y) outs(%e : !y) -> !y
  %mapped = linalg.map { arith.subf } ins(%full, %biased : !y, !y) outs(%e : !y)
  %r = math.tanh %mapped : !y
  return %r : !y
}

// The host cannot read the scale, so the kernel does.
// CHECK-LABEL: @scale_in_a_tensor
// CHECK-NOT: tensor.extract
// CHECK: tilegemm.gemm {{.*}} affine_map<(d0, d1, d2) -> (2)>
// CHECK: math.sqrt
func.func @scale_in_a_tensor(%x: !x, %w: !w, %scales: tensor<4xf32>, %c: !y) -> !y {
  %two = arith.constant 2 : index
  %square = tensor.extract %scales[%two] : tensor<4xf32>
  %scale = math.sqrt %square : f32
  %all = tensor.splat %scale : !y
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %r = arith.mulf %mm, %all : !y
  return %r : !y
}

// CHECK-LABEL: @several_results
// CHECK: %[[R:.*]]:2 = tilegemm.gemm {{.*}} -> tensor<8x8xf32>, tensor<8x8xf16>
// CHECK: return %[[R]]#1, %[[R]]#0, %[[R]]#0
func.func @several_results(%x: !x, %w: !w, %c: !y) -> (tensor<8x8xf16>, !y, !y) {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %narrow = arith.truncf %mm : !y to tensor<8x8xf16>
  return %narrow, %mm, %mm : tensor<8x8xf16>, !y, !y
}

// The heads become a batch, and are written in their final order.
// CHECK-LABEL: @split_into_heads
// CHECK:      tilegemm.gemm {{.*}} -> tensor<2x8x4xf32>
// CHECK-SAME:   affine_map<(d0, d1, d2, d3) -> (d0 * 4 + d3 * 8 + d2)>
// CHECK-SAME:   loop_sizes = affine_map<() -> (2, 8, 4, 16)>
func.func @split_into_heads(%x: !x, %w: !w, %c: !y) -> tensor<2x8x4xf32> {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %heads = tensor.expand_shape %mm [[0], [1, 2]] output_shape [8, 2, 4] : !y into tensor<8x2x4xf32>
  %e = tensor.empty() : tensor<2x8x4xf32>
  %r = linalg.transpose ins(%heads : tensor<8x2x4xf32>) outs(%e : tensor<2x8x4xf32>) permutation = [1, 0, 2]
  return %r : tensor<2x8x4xf32>
}

// Asking for the product's size does not make it a result.
// CHECK-LABEL: @size_of_product
// CHECK: tilegemm.gemm {{.*}} outs(%{{[a-z_0-9]*}} : tensor<?x8xf32>)
func.func @size_of_product(%x: tensor<?x16xf16>, %w: !w, %c: tensor<?x8xf32>) -> (tensor<?x8xf32>, index) {
  %c0 = arith.constant 0 : index
  %mm = linalg.matmul ins(%x, %w : tensor<?x16xf16>, !w) outs(%c : tensor<?x8xf32>) -> tensor<?x8xf32>
  %m = tensor.dim %mm, %c0 : tensor<?x8xf32>
  %e = tensor.empty(%m) : tensor<?x8xf32>
  %r = linalg.exp ins(%mm : tensor<?x8xf32>) outs(%e : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %r, %m : tensor<?x8xf32>, index
}

// The shared input is the second here, so the gemm computes the transposes.
// CHECK-LABEL: @two_products_meet
// CHECK: tilegemm.gemm %arg2, %arg0, %arg1 :
// CHECK-NEXT: ^bb0(%[[G:.*]]: f32, %[[U:.*]]: f32):
// CHECK-NEXT: %[[E:.*]] = math.exp %[[U]]
// CHECK-NEXT: arith.mulf %[[G]], %[[E]]
func.func @two_products_meet(%gate: !x, %up: !x, %w: !w) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %g = linalg.matmul ins(%gate, %w : !x, !w) outs(%zero : !y) -> !y
  %u = linalg.matmul ins(%up, %w : !x, !w) outs(%zero : !y) -> !y
  %e = math.exp %u : !y
  %r = arith.mulf %g, %e : !y
  return %r : !y
}

// CHECK-LABEL: @two_products_stay_apart
// CHECK-COUNT-2: tilegemm.gemm
func.func @two_products_stay_apart(%x: !x, %w: !w, %v: !w, %c: !y) -> (!y, !y) {
  %q = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %k = linalg.matmul ins(%x, %v : !x, !w) outs(%c : !y) -> !y
  return %q, %k : !y, !y
}

// The first product takes the sum, so it must run second.
// CHECK-LABEL: @sum_of_products
// CHECK: %[[SECOND:.*]] = tilegemm.gemm %arg2, %arg3
// CHECK: tilegemm.gemm %arg0, %arg1 {{.*}} ins(%[[SECOND]] :
func.func @sum_of_products(%x0: !x, %w0: !w, %x1: !x, %w1: !w) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %0 = linalg.matmul ins(%x0, %w0 : !x, !w) outs(%zero : !y) -> !y
  %1 = linalg.matmul ins(%x1, %w1 : !x, !w) outs(%zero : !y) -> !y
  %r = arith.addf %0, %1 : !y
  return %r : !y
}

// The exponential moves above the reduction; the division cannot.
// CHECK-LABEL: @other_users
// CHECK: tilegemm.gemm {{.*}} outs(%{{.*}}, %{{.*}} :
// CHECK: math.exp
// CHECK: = linalg.reduce
// CHECK: = linalg.generic
func.func @other_users(%x: !x, %w: !w, %c: !y, %start: tensor<8xf32>) -> (!y, !y) {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %sums = linalg.reduce { arith.addf } ins(%mm : !y) outs(%start : tensor<8xf32>) dimensions = [1]
  %exp = math.exp %mm : !y
  // expected-remark@+1 {{'linalg.generic' is not fused into the product before it: it depends on an op that must wait for the product}}
  %r = linalg.generic {indexing_maps = [#id, #row, #id], iterator_types = ["parallel", "parallel"]}
      ins(%mm, %sums : !y, tensor<8xf32>) outs(%c : !y) {
  ^bb0(%v: f32, %sum: f32, %unused: f32):
    %q = arith.divf %v, %sum : f32
    linalg.yield %q : f32
  } -> !y
  return %exp, %r : !y, !y
}

// CHECK-LABEL: @plus_its_transpose
// CHECK: tilegemm.gemm
// CHECK: = linalg.generic
func.func @plus_its_transpose(%x: !x, %w: !w, %c: !y) -> !y {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  // expected-remark@+1 {{it needs several elements of the product at once}}
  %r = linalg.generic {indexing_maps = [#id, #swap, #id], iterator_types = ["parallel", "parallel"]}
      ins(%mm, %mm : !y, !y) outs(%c : !y) {
  ^bb0(%v: f32, %t: f32, %unused: f32):
    %s = arith.addf %v, %t : f32
    linalg.yield %s : f32
  } -> !y
  return %r : !y
}

// CHECK-LABEL: @broadcast_product
// CHECK: tilegemm.gemm
// CHECK: = linalg.broadcast
func.func @broadcast_product(%x: !x, %w: !w, %c: !y, %e: tensor<3x8x8xf32>) -> tensor<3x8x8xf32> {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  // expected-remark@+1 {{it does not read each element of the product once}}
  %r = linalg.broadcast ins(%mm : !y) outs(%e : tensor<3x8x8xf32>) dimensions = [0]
  return %r : tensor<3x8x8xf32>
}

// CHECK-LABEL: @odd_result
// CHECK: tilegemm.gemm
// CHECK: arith.fptosi {{.*}} to tensor<8x8xi12>
func.func @odd_result(%x: !x, %w: !w, %c: !y) -> tensor<8x8xi12> {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  // expected-remark@+1 {{a gemm writes only}}
  %r = arith.fptosi %mm : !y to tensor<8x8xi12>
  return %r : tensor<8x8xi12>
}

// CHECK-LABEL: @in_a_loop
// CHECK: scf.for
// CHECK: tilegemm.gemm
// CHECK: math.tanh
// CHECK: scf.yield
func.func @in_a_loop(%start: !y, %w: !y, %n: index) -> !y {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant dense<0.0> : !y
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%h = %start) -> !y {
    %mm = linalg.matmul ins(%h, %w : !y, !y) outs(%zero : !y) -> !y
    %next = math.tanh %mm : !y
    scf.yield %next : !y
  }
  return %r : !y
}

// CHECK-LABEL: @masks
// CHECK: tilegemm.gemm {{.*}} tensor<8x8xi1>) outs({{.*}} : tensor<8x8xi1>, tensor<8x8xf32>)
func.func @masks(%x: !x, %w: !w, %c: !y, %mask: tensor<8x8xi1>) -> (tensor<8x8xi1>, !y) {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %less = arith.cmpf olt, %mm, %c : !y
  %r = arith.select %mask, %mm, %c : tensor<8x8xi1>, !y
  return %less, %r : tensor<8x8xi1>, !y
}

// CHECK-LABEL: @index_of_the_column
// CHECK: arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : tensor<8xindex>
// CHECK: tilegemm.gemm {{.*}} tensor<8xindex>) outs
func.func @index_of_the_column(%x: !x, %w: !w, %c: !y) -> !y {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %r = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]} outs(%mm : !y) {
  ^bb0(%v: f32):
    %n = linalg.index 1 : index
    %i = arith.index_cast %n : index to i32
    %f = arith.sitofp %i : i32 to f32
    %sum = arith.addf %v, %f : f32
    linalg.yield %sum : f32
  } -> !y
  return %r : !y
}

// The sum could move up only with a slice that needs the finished product.
// CHECK-LABEL: @needs_a_slice_of_itself
// CHECK: tilegemm.gemm
// CHECK: = linalg.reduce
// CHECK: tensor.extract_slice
// CHECK: arith.addf {{.*}} : tensor<8x8xf32>
func.func @needs_a_slice_of_itself(%x: !x, %w: !w, %c: !y, %start: tensor<8xf32>) -> (!y, tensor<8xf32>) {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %sums = linalg.reduce { arith.addf } ins(%mm : !y) outs(%start : tensor<8xf32>) dimensions = [1]
  %all = tensor.extract_slice %mm[0, 0] [8, 8] [1, 1] : !y to !y
  // expected-remark@+1 {{it depends on an op that must wait for the product}}
  %r = arith.addf %mm, %all : !y
  return %r, %sums : !y, tensor<8xf32>
}

// The second product reads the narrow value, so the first must not widen it.
// CHECK-LABEL: @widening_is_left_to_the_next_product
// CHECK: %[[H:.*]] = tilegemm.gemm {{.*}} -> tensor<8x8xf16> {
// CHECK-NOT: arith.extf
// CHECK: tilegemm.gemm %[[H]], %arg0 : tensor<8x8xf16>, tensor<8x16xf16>
func.func @widening_is_left_to_the_next_product(%x: !x, %w: !w, %c: !y, %d: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %mm = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %h = linalg.map ins(%mm : !y) outs(%c : !y) (%sum: f32, %unused: f32) {
    %narrow = arith.truncf %sum : f32 to f16
    %wide = arith.extf %narrow : f16 to f32
    linalg.yield %wide : f32
  }
  %xf = arith.extf %x : !x to tensor<8x16xf32>
  %r = linalg.matmul ins(%h, %xf : !y, tensor<8x16xf32>) outs(%d : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %r : tensor<8x16xf32>
}

// A pixel shuffle would leave products of two columns.
// CHECK-LABEL: @scattering_stays_outside
// CHECK: tilegemm.gemm
// CHECK: = linalg.transpose
func.func @scattering_stays_outside(%x: tensor<4096x16xf16>, %w: !w, %c: tensor<4096x8xf32>) -> tensor<4x4096x2xf32> {
  %mm = linalg.matmul ins(%x, %w : tensor<4096x16xf16>, !w) outs(%c : tensor<4096x8xf32>) -> tensor<4096x8xf32>
  %pairs = tensor.expand_shape %mm [[0], [1, 2]] output_shape [4096, 4, 2] : tensor<4096x8xf32> into tensor<4096x4x2xf32>
  %empty = tensor.empty() : tensor<4x4096x2xf32>
  // expected-remark@+1 {{it would scatter the product's elements}}
  %r = linalg.transpose ins(%pairs : tensor<4096x4x2xf32>) outs(%empty : tensor<4x4096x2xf32>) permutation = [1, 0, 2]
  return %r : tensor<4x4096x2xf32>
}
