//===- Passes.td - From linalg to tilegemm.rows ------------*- tablegen -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOROWS_PASSES_TD
#define TILEGEMM_CONVERSION_LINALGTOROWS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToRowsPass : Pass<"tg-convert-linalg-to-rows", "::mlir::ModuleOp"> {
  let summary = "Fuse elementwise ops, views and reductions into tilegemm.rows";
  let description = [{
    On tensors, each op takes in its producers, from the last op to the first. A
    reduction joins if its result is broadcast over as many elements as it
    combines. What a later op needs too becomes a further result. On memrefs,
    each linalg op and `memref.copy` becomes a `rows` of its own.

    A reduction must be a sum, a minimum or maximum, a bitwise op, a product of
    integers, or a choice that depends only on the order of its elements, as an
    argmax does. All else stays. A `cf.assert` checks that dynamic sizes agree.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect", "::mlir::tensor::TensorDialect",
    "::mlir::tilegemm::TileGemmDialect"];
}

def JoinRowsPass : Pass<"tg-join-rows", "::mlir::ModuleOp"> {
  let summary = "Move a rows op into the prologue or the epilogue of a gemm";
  let description = [{
    It takes a `rows` and a `gemm` on memrefs of static sizes, of which one
    writes a buffer that only the other reads. That buffer is then never stored.

    A `rows` that makes a factor from one matrix, and from scalars and up to two
    vectors, becomes its prologue. One that reads pairs of the result's columns,
    or reduces along M or N, joins the epilogue, and the gemm gets `pairs` or
    `reduces`. Either is done only if the cost model has a config for it, and
    expects it to be faster.
  }];
  let options = [
    Option<"arch", "arch", "std::string", "", "As for tg-select-config">,
    Option<"config", "config", "std::string", "", "As for tg-select-config">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::memref::MemRefDialect"];
}

#endif // TILEGEMM_CONVERSION_LINALGTOROWS_PASSES_TD
