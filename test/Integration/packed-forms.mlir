// Ways to write a product with a packed weight in linalg. Each runs on the
// tensor cores, and the weight is never expanded in memory. An entry takes no
// codes of 4 bits, so these are cut from bytes.

// DEFINE: %{entry} =
// DEFINE: %{launches} = 1
// DEFINE: %{check} = tg-run %s --entry=%{entry} --check && \
// DEFINE:   tg-run %s --entry=%{entry} --check --arch=sm_80 && \
// DEFINE:   tg-compile %s --entry=%{entry} --verbose -o %t 2>&1 | FileCheck %s -DCOUNT=%{launches}
// CHECK:      1 product: 1 {{wgmma|mma_sync}}
// CHECK-NEXT: [[COUNT]] launch

#all = affine_map<(n, g, k) -> (n, g, k)>
#group = affine_map<(n, g, k) -> (n, g)>
#x2 = affine_map<(m, n, g, k) -> (m, g, k)>
#w2 = affine_map<(m, n, g, k) -> (n, g, k)>
#y2 = affine_map<(m, n, g, k) -> (m, n)>
#x = affine_map<(m, n, k) -> (m, k)>
#w = affine_map<(m, n, k) -> (n, k)>
#y = affine_map<(m, n, k) -> (m, n)>
!x2 = tensor<5x4x32xf16>
!codes = tensor<24x4x32xi8>
!sides = tensor<24x4xf16>
!weight = tensor<24x4x32xf16>
!y = tensor<5x24xf32>

func.func private @dequantize(%codes: !codes, %scales: !sides, %zeros: !sides) -> !weight {
  %empty = tensor.empty() : !weight
  %w = linalg.generic {indexing_maps = [#all, #group, #group, #all],
                       iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%codes, %scales, %zeros : !codes, !sides, !sides) outs(%empty : !weight) {
  ^bb0(%byte: i8, %scale: f16, %zero: f16, %unused: f16):
    %code = arith.trunci %byte : i8 to i4
    %wide = arith.extui %code : i4 to i32
    %number = arith.uitofp %wide : i32 to f16
    %centred = arith.subf %number, %zero : f16
    %value = arith.mulf %centred, %scale : f16
    linalg.yield %value : f16
  } -> !weight
  return %w : !weight
}

func.func private @contract(%x: !x2, %w: !weight) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %y = linalg.contract indexing_maps = [#x2, #w2, #y2] ins(%x, %w : !x2, !weight) outs(%zeros : !y) -> !y
  return %y : !y
}

// REDEFINE: %{entry} = two_reductions
// RUN: %{check}
func.func @two_reductions(%x: !x2, %codes: !codes, %scales: !sides, %zeros: !sides) -> !y {
  %w = call @dequantize(%codes, %scales, %zeros) : (!codes, !sides, !sides) -> !weight
  %y = call @contract(%x, %w) : (!x2, !weight) -> !y
  return %y : !y
}

// REDEFINE: %{entry} = gated
// RUN: %{check}
func.func @gated(%x: !x2, %gate: !codes, %up: !codes, %scales: !sides, %zeros: !sides) -> !y {
  %of_gate = call @dequantize(%gate, %scales, %zeros) : (!codes, !sides, !sides) -> !weight
  %of_up = call @dequantize(%up, %zeros, %scales) : (!codes, !sides, !sides) -> !weight
  %g = call @contract(%x, %of_gate) : (!x2, !weight) -> !y
  %u = call @contract(%x, %of_up) : (!x2, !weight) -> !y
  %opened = math.tanh %g : !y
  %y = arith.mulf %opened, %u : !y
  return %y : !y
}

// REDEFINE: %{entry} = floor_division
// REDEFINE: %{launches} = 2
// RUN: %{check}
func.func @floor_division(%x: tensor<5x192xbf16>, %bytes: tensor<24x192xi8>,
                          %scales: tensor<24x3xbf16>, %start: !y) -> !y {
  %codes = arith.trunci %bytes : tensor<24x192xi8> to tensor<24x192xi4>
  %y = linalg.generic {indexing_maps = [#x, #w, affine_map<(m, n, k) -> (n, k floordiv 64)>, #y],
                       iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %codes, %scales : tensor<5x192xbf16>, tensor<24x192xi4>, tensor<24x3xbf16>) outs(%start : !y) {
  ^bb0(%a: bf16, %code: i4, %scale: bf16, %sum: f32):
    %number = arith.sitofp %code : i4 to bf16
    %b = arith.mulf %number, %scale : bf16
    %wide_a = arith.extf %a : bf16 to f32
    %wide_b = arith.extf %b : bf16 to f32
    %product = arith.mulf %wide_a, %wide_b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !y
  return %y : !y
}

// REDEFINE: %{entry} = microscaled
// REDEFINE: %{launches} = 3
// RUN: %{check}
!a4 = tensor<5x4x32xf4E2M1FN>
!b4 = tensor<24x4x32xf4E2M1FN>
func.func @microscaled(%x: tensor<5x4x32xi8>, %w: !codes, %of_a: tensor<5x4xf8E8M0FNU>,
                       %of_b: tensor<24x4xf8E8M0FNU>, %start: !y) -> !y {
  %x_bits = arith.trunci %x : tensor<5x4x32xi8> to tensor<5x4x32xi4>
  %w_bits = arith.trunci %w : !codes to tensor<24x4x32xi4>
  %a = arith.bitcast %x_bits : tensor<5x4x32xi4> to !a4
  %b = arith.bitcast %w_bits : tensor<24x4x32xi4> to !b4
  %y = linalg.generic {indexing_maps = [#x2, #w2, affine_map<(m, n, g, k) -> (m, g)>,
                                        affine_map<(m, n, g, k) -> (n, g)>, #y2],
                       iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
      ins(%a, %b, %of_a, %of_b : !a4, !b4, tensor<5x4xf8E8M0FNU>, tensor<24x4xf8E8M0FNU>) outs(%start : !y) {
  ^bb0(%left: f4E2M1FN, %right: f4E2M1FN, %left_scale: f8E8M0FNU, %right_scale: f8E8M0FNU, %sum: f32):
    %wide_a = arith.scaling_extf %left, %left_scale : f4E2M1FN, f8E8M0FNU to f32
    %wide_b = arith.scaling_extf %right, %right_scale : f4E2M1FN, f8E8M0FNU to f32
    %product = arith.mulf %wide_a, %wide_b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !y
  return %y : !y
}

// The kernel reads a constant as words of eight codes.
// REDEFINE: %{entry} = constant
// REDEFINE: %{launches} = 1
// RUN: %{check}
// RUN: tg-compile %s --entry=constant --mlir-print-ir-before=tg-tile -o %t 2>&1 | FileCheck %s --check-prefix=WORDS
// WORDS: tilegemm.gemm {{.*}} memref<8x3xi32{{.*}} packed
func.func @constant(%x: tensor<5x2x32xf16>, %scales: tensor<3x2xf16>) -> tensor<5x3xf32> {
  %codes = arith.constant dense<[
    [[-4, -6, 0, -5, 7, 6, 7, 4, -2, -5, 7, -8, 4, 5, -8, 6, 0, -1, -5, 2, -8, -8, -8, -8, 4, -2, 5, -8, -1, 6, 7, -1],
     [3, -1, -1, 6, 1, -8, 5, -5, -3, 1, -5, 2, 5, -2, 1, 1, 7, 4, -7, 7, -1, 4, 5, -3, 3, 3, -6, 6, -5, -3, 4, 3]],
    [[7, -8, 7, -7, 1, 4, -3, -3, -1, -8, -2, -1, 4, 3, 3, 6, 0, -8, 4, -4, -2, 5, -7, 7, 3, -2, 5, 7, 3, 5, 3, -8],
     [2, 6, -8, -1, -3, -3, -6, 0, -7, -6, -6, -8, 6, -8, 0, -1, 0, -5, -3, 3, 1, -6, -3, -3, 0, -3, 0, 1, 6, 2, 7, 7]],
    [[-5, -8, 1, 4, 2, 5, -2, 0, -5, 0, -2, 5, -8, -1, -8, 4, -4, -7, -3, 6, 5, -1, 6, -1, -8, 4, 2, 5, -7, 1, -4, -2],
     [-7, 1, -6, -6, 1, 1, -3, 5, 0, -4, -8, -7, -2, 6, -3, -7, 4, -2, 3, -5, -2, 5, -2, 7, -5, 4, 1, 7, -8, 2, 4, 1]]]> : tensor<3x2x32xi4>
  %empty = tensor.empty() : tensor<3x2x32xf16>
  %w = linalg.generic {indexing_maps = [#all, #group, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%codes, %scales : tensor<3x2x32xi4>, tensor<3x2xf16>) outs(%empty : tensor<3x2x32xf16>) {
  ^bb0(%code: i4, %scale: f16, %unused: f16):
    %number = arith.sitofp %code : i4 to f16
    %value = arith.mulf %number, %scale : f16
    linalg.yield %value : f16
  } -> tensor<3x2x32xf16>
  %zeros = arith.constant dense<0.0> : tensor<5x3xf32>
  %y = linalg.contract indexing_maps = [#x2, #w2, #y2]
      ins(%x, %w : tensor<5x2x32xf16>, tensor<3x2x32xf16>) outs(%zeros : tensor<5x3xf32>) -> tensor<5x3xf32>
  return %y : tensor<5x3xf32>
}
