// What the ops give is tested in Integration/test_scalars.py.
// RUN: tg-opt %s --tg-convert-to-nvvm | FileCheck %s

#config = #tilegemm.config<"arch=sm_89">

gpu.module @kernels {
  // CHECK-DAG: llvm.mlir.global {{.*}}("model.py\00")
  // CHECK-DAG: llvm.mlir.global {{.*}}("the index is too large\00")

  // CHECK-LABEL: llvm.func @assertion
  // CHECK: %[[LINE:.*]] = llvm.mlir.constant(12 : i32)
  // CHECK: llvm.call @__assertfail(%{{.*}}, %{{.*}}, %[[LINE]],
  gpu.func @assertion(%holds: i1) kernel attributes {known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #config} {
    cf.assert %holds, "the index is too large" loc(fused["gather", callsite("model.py":12:3 at "main.py":5:1)])
    gpu.return
  }

  // CHECK-LABEL: llvm.func @float8_takes_the_instructions
  // CHECK: nvvm.convert.f8x2.to.f16x2
  // CHECK: llvm.fmul
  // CHECK: nvvm.convert.f32x2.to.f8x2
  gpu.func @float8_takes_the_instructions(%m: memref<f8E4M3FN>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #config} {
    %x = memref.load %m[] : memref<f8E4M3FN>
    %y = arith.mulf %x, %x : f8E4M3FN
    memref.store %y, %m[] : memref<f8E4M3FN>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @spare_bits_are_dropped
  // CHECK: %[[BYTE:.*]] = llvm.load {{.*}} -> i8
  // CHECK: %[[X:.*]] = llvm.trunc %[[BYTE]] : i8 to i4
  // CHECK: llvm.zext %[[X]]
  gpu.func @spare_bits_are_dropped(%m: memref<i4>, %out: memref<i32>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #config} {
    %x = memref.load %m[] : memref<i4>
    %y = arith.extui %x : i4 to i32
    memref.store %y, %out[] : memref<i32>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @vectors_go_element_by_element
  // CHECK-COUNT-2: llvm.intr.sqrt({{.*}}) : (f32) -> f32
  gpu.func @vectors_go_element_by_element(%m: memref<vector<2xf32>>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #config} {
    %x = memref.load %m[] : memref<vector<2xf32>>
    %y = math.sqrt %x : vector<2xf32>
    memref.store %y, %m[] : memref<vector<2xf32>>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @divisions_without_a_branch
  // CHECK: "llvm.nvvm.div.full"
  // CHECK: rcp.approx.ftz.f32
  // CHECK-NOT: llvm.fdiv
  gpu.func @divisions_without_a_branch(%x: f32, %y: f32, %z: f16, %out: memref<f16>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #config} {
    %loose = arith.divf %x, %y fastmath<afn> : f32
    %narrow = arith.truncf %loose : f32 to f16
    %exact = arith.divf %narrow, %z : f16
    memref.store %exact, %out[] : memref<f16>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @cube
  // CHECK-NOT: llvm.call
  // CHECK-COUNT-2: llvm.fmul {{.*}} : f32
  // CHECK-NEXT: llvm.fptrunc
  gpu.func @cube(%x: f16, %out: memref<f16>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, tilegemm.config = #config} {
    %three = arith.constant 3.0 : f16
    %y = math.powf %x, %three : f16
    memref.store %y, %out[] : memref<f16>
    gpu.return
  }
}
