//===- Passes.td - From linalg to tilegemm.gemm ------------*- tablegen -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_PASSES_TD
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgPass : Pass<"tg-convert-linalg", "::mlir::ModuleOp"> {
  let summary = "Turn linalg's matrix products into tilegemm.gemm";
  let description = [{
    Products are recognised by their maps and bodies, on tensors or memrefs.
    The views around one become strides, and its elementwise consumers become
    its epilogue. Whatever is not matched exactly stays, with a remark that
    says why.

    A convolution's image becomes a `tilegemm.unfold`, after a transposition
    that makes its channels contiguous if its windows could not otherwise be
    read in vectors.

    A product's `tilegemm.config` becomes the config of its gemm. One in a
    kernel, or in a loop that is mapped to a device, stays.

    A product on tensors stays on tensors. A `cf.assert` checks that dynamic
    sizes agree, and on memrefs that an output overlaps no other operand.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect", "::mlir::tilegemm::TileGemmDialect"];
}

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_PASSES_TD
