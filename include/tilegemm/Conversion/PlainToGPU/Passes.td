//===- Passes.td - Kernels for all but products ------------*- tablegen -*-===//

#ifndef TILEGEMM_CONVERSION_PLAINTOGPU_PASSES_TD
#define TILEGEMM_CONVERSION_PLAINTOGPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyInputPass : Pass<"tg-simplify-input", "::mlir::ModuleOp"> {
  let summary = "Tidy a front end's output, and check what it leaves undefined";
  let description = [{
    Integer types lose their signs, `tensor.reshape` becomes a collapse and an
    expansion, and a broadcast by `tensor.extract` gets an indexing map, so that
    products can look through all three. Elements of small tensors that need no
    device are computed as scalars. A slice at an offset that does need the
    device becomes a linalg op. A `memref.reshape` whose shape the host has just
    stored becomes a cast.

    A `cf.assert` checks each slice, cast and loop step that only the run knows.
    A resource without data, or of the wrong size, is an error.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"];
}

def FoldConstantsPass : Pass<"tg-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Do when compiling what depends only on weights";
  let description = [{
    A linalg op on constants becomes a constant, if it has no more points than
    they have elements, and its body is exact arithmetic. One that gathers, as a
    pad or a concatenation does, may have 16 times as many, but at most 2^20
    more. A constant factor of a
    `tilegemm.gemm` that a kernel would copy first is stored with K contiguous,
    in aligned rows. One of 4 or 8 bits with a prologue is packed, and constant
    scales are laid out for the ring.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "", "As for tg-select-config">,
    Option<"config", "config", "std::string", "", "As for tg-select-config">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect"];
}

def PreparePlainPass : Pass<"tg-prepare-plain", "::mlir::ModuleOp"> {
  let summary = "Rewrite tensor code so that it bufferises to linalg ops";
  let description = [{
    Softmax, padding, packing, concatenations of a few static pieces, gathers,
    scatters, large splat constants, and `arith` and `math` on tensors become
    structured ops and views. Each op gets a destination of its own. A
    `tensor.extract` moves into the linalg ops that use it, because the host
    cannot read a tensor. A `cf.assert` guards each divisor of an affine map on
    the host.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

def ConvertPlainToGPUPass : Pass<"tg-convert-plain-to-gpu",
                                 "::mlir::ModuleOp"> {
  let summary = "Run each linalg op on memrefs as a kernel of its own";
  let description = [{
    A thread takes one point of the parallel loops and runs the other loops in
    order. This is correct, and not fast, so a remark names each such op.
    `memref.copy` and a `memref.store` on the host run the same way. Ops that
    give the same kernel share it. A dynamic `memref.expand_shape` is checked,
    and becomes a `memref.reinterpret_cast`.

    An op takes the place of a fill of its output just before it. An input in
    the buffer of an output is copied first, and a `cf.assert` keeps apart those
    that only the run can tell.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::gpu::GPUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::tilegemm::TileGemmDialect"];
}

#endif // TILEGEMM_CONVERSION_PLAINTOGPU_PASSES_TD
