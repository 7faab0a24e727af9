// RUN: tg-opt %s --tg-approximate-math | FileCheck %s
// RUN: tg-opt %s --tg-select-config=config=fast_math=off --tg-approximate-math \
// RUN:   | FileCheck %s --check-prefix=OFF --implicit-check-not=approx --implicit-check-not=fma

#layout = #tilegemm.layout<reg = [2:col*1], lane = [32:col*2]>
!f32 = !tilegemm.fragment<1x64xf32, #layout>
!f16 = !tilegemm.fragment<1x64xf16, #layout>
!bf16 = !tilegemm.fragment<1x64xbf16, #layout>

gpu.module @kernels {
  // OFF: math.tanh
  gpu.func @epilogues(%value: f32) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %one = arith.constant 1.0 : f32
    %half = arith.constant 0.5 : f32
    %in = tilegemm.fill %value : !f32

    // SiLU, times another value.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NOT: math.exp
    // CHECK: math.fma %[[X]]
    // CHECK-NEXT: ex2.approx.ftz.f32
    // CHECK: rcp.approx.ftz.f32
    // CHECK-NOT: arith.divf
    // CHECK: tilegemm.yield
    %0 = tilegemm.map %in : !f32 -> !f16 {
    ^bb0(%x: f32):
      %minus = arith.negf %x : f32
      %exp = math.exp %minus : f32
      %divisor = arith.addf %exp, %one : f32
      %silu = arith.divf %x, %divisor : f32
      %y = arith.mulf %silu, %value : f32
      %r = arith.truncf %y : f32 to f16
      tilegemm.yield %r : f16
    }

    // The sum goes with its function, and GELU's half with the sum.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NOT: math.erf
    // CHECK: ex2.approx.ftz.f32
    // CHECK: %[[GATE:.*]] = math.absf
    // CHECK-NEXT: arith.mulf %[[X]], %[[GATE]]
    // CHECK-NEXT: arith.truncf
    %1 = tilegemm.map %in : !f32 -> !f16 {
    ^bb0(%x: f32):
      %erf = math.erf %x : f32
      %sum = arith.addf %erf, %one : f32
      %half_x = arith.mulf %x, %half : f32
      %y = arith.mulf %half_x, %sum : f32
      %r = arith.truncf %y : f32 to f16
      tilegemm.yield %r : f16
    }

    // However a cubic is written, it takes three ops with the exponent's scale.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NOT: arith.addf
    // CHECK: %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
    // CHECK: %[[SLOPE:.*]] = math.fma %[[SQUARE]],
    // CHECK: math.fma %[[X]], %[[SLOPE]],
    // CHECK-NEXT: ex2.approx.ftz.f32
    %cubic = tilegemm.map %in : !f32 -> !f16 {
    ^bb0(%x: f32):
      %three = arith.constant 3 : i32
      %cube = math.fpowi %x, %three : f32, i32
      %term = arith.mulf %cube, %half : f32
      %u = arith.addf %x, %term : f32
      %t = math.tanh %u : f32
      %y = arith.addf %t, %one : f32
      %r = arith.truncf %y : f32 to f16
      tilegemm.yield %r : f16
    }

    // Terms that cancel keep their roundings.
    // CHECK: tilegemm.map
    // CHECK: %[[U:.*]] = arith.addf
    // CHECK: math.fma %[[U]],
    // CHECK-NEXT: ex2.approx.ftz.f32
    %cancels = tilegemm.map %in : !f32 -> !f16 {
    ^bb0(%x: f32):
      %factor = arith.constant -0.5 : f32
      %square = arith.mulf %x, %x : f32
      %cube = arith.mulf %square, %x : f32
      %term = arith.mulf %cube, %factor : f32
      %u = arith.addf %x, %term : f32
      %t = math.tanh %u : f32
      %y = arith.addf %t, %one : f32
      %r = arith.truncf %y : f32 to f16
      tilegemm.yield %r : f16
    }

    // tanh.approx is just good enough for f16 ...
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: tanh.approx.f32
    %2 = tilegemm.map %in : !f32 -> !f16 {
    ^bb0(%x: f32):
      %y = math.tanh %x : f32
      %r = arith.truncf %y : f32 to f16
      tilegemm.yield %r : f16
    }

    // ... but its square is not ...
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: math.tanh
    %3 = tilegemm.map %in : !f32 -> !f16 {
    ^bb0(%x: f32):
      %t = math.tanh %x : f32
      %y = arith.mulf %t, %t : f32
      %r = arith.truncf %y : f32 to f16
      tilegemm.yield %r : f16
    }

    // ... unless the result is bf16.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: tanh.approx.f32
    %4 = tilegemm.map %in : !f32 -> !bf16 {
    ^bb0(%x: f32):
      %t = math.tanh %x : f32
      %y = arith.mulf %t, %t : f32
      %r = arith.truncf %y : f32 to bf16
      tilegemm.yield %r : bf16
    }

    // A wide result stays exact.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: math.tanh
    %5 = tilegemm.map %in : !f32 -> !f32 {
    ^bb0(%x: f32):
      %y = math.tanh %x : f32
      tilegemm.yield %y : f32
    }

    // So does what a comparison reads ...
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: math.tanh
    %6 = tilegemm.map %in : !f32 -> !bf16 {
    ^bb0(%x: f32):
      %t = math.tanh %x : f32
      %less = arith.cmpf olt, %t, %half : f32
      %y = arith.select %less, %t, %x : f32
      %r = arith.truncf %y : f32 to bf16
      tilegemm.yield %r : bf16
    }

    // ... or a sum ...
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: math.tanh
    %7 = tilegemm.map %in : !f32 -> !bf16 {
    ^bb0(%x: f32):
      %t = math.tanh %x : f32
      %y = arith.addf %t, %value : f32
      %r = arith.truncf %y : f32 to bf16
      tilegemm.yield %r : bf16
    }

    // ... and what is rounded twice.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: math.tanh
    %8 = tilegemm.map %in : !f32 -> !bf16 {
    ^bb0(%x: f32):
      %t = math.tanh %x : f32
      %narrow = arith.truncf %t : f32 to bf16
      %r = arith.mulf %narrow, %narrow : bf16
      tilegemm.yield %r : bf16
    }

    // What a branch yields is no result yet.
    // CHECK: tilegemm.map
    // CHECK-NEXT: ^bb0(%[[X:.*]]: f32)
    // CHECK-NEXT: math.tanh
    %branched = tilegemm.map %in : !f32 -> !bf16 {
    ^bb0(%x: f32):
      %t = math.tanh %x : f32
      %narrow = arith.truncf %t : f32 to bf16
      %plain = arith.truncf %x : f32 to bf16
      %small = arith.cmpf olt, %x, %one : f32
      %chosen = scf.if %small -> bf16 {
        scf.yield %narrow : bf16
      } else {
        scf.yield %plain : bf16
      }
      %r = arith.subf %chosen, %plain : bf16
      tilegemm.yield %r : bf16
    }

    // A reciprocal of 16 bits loses nothing, whatever follows.
    // CHECK: tilegemm.map
    // CHECK: rcp.approx.f32
    // CHECK-NEXT: arith.truncf
    // CHECK-NEXT: arith.subf
    %9 = tilegemm.map %in : !f32 -> !bf16 {
    ^bb0(%x: f32):
      %narrow = arith.truncf %x : f32 to bf16
      %unit = arith.constant 1.0 : bf16
      %inverse = arith.divf %unit, %narrow : bf16
      %r = arith.subf %inverse, %narrow : bf16
      tilegemm.yield %r : bf16
    }
    gpu.return
  }
}

// A sum of exps is as close as they are, but a logarithm may magnify that.
// CHECK-LABEL: func @softmaxes
// CHECK:     ex2.approx.ftz.f32
// CHECK-NOT: math.exp
// CHECK:     tilegemm.rows
// CHECK:     math.exp
#all = affine_map<(i, j) -> (i, j)>
func.func @softmaxes(%x: memref<8x64xf32>, %y: memref<8x64xf16>) {
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf16>)
      config #tilegemm.config<"arch=sm_80"> attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %exp = math.exp %element : f32
    %sum = tilegemm.combine addf %exp : f32
    %share = arith.divf %exp, %sum : f32
    %narrow = arith.truncf %share : f32 to f16
    tilegemm.yield %narrow : f16
  }
  tilegemm.rows ins(%x : memref<8x64xf32>) outs(%y : memref<8x64xf16>)
      config #tilegemm.config<"arch=sm_80"> attributes {
      loop_sizes = affine_map<() -> (8, 64)>, columns = 1, indexing_maps = [#all, #all]} {
  ^bb0(%i: index, %j: index, %element: f32):
    %exp = math.exp %element : f32
    %sum = tilegemm.combine addf %exp : f32
    %log = math.log %sum : f32
    %share = arith.subf %element, %log : f32
    %narrow = arith.truncf %share : f32 to f16
    tilegemm.yield %narrow : f16
  }
  return
}
