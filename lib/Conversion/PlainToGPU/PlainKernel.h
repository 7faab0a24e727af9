//===- PlainKernel.h - One linalg op as a kernel ----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_PLAINTOGPU_PLAINKERNEL_H
#define TILEGEMM_LIB_CONVERSION_PLAINTOGPU_PLAINKERNEL_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tilegemm {

/// A kernel that is in no module yet, and how to launch it.
struct PlainKernel {
  OwningOpRef<gpu::GPUFuncOp> function;
  SmallVector<Value> arguments;
  Value numBlocks;
};

/// Builds the kernel of `op`, which must be on memrefs. In front of `op` it
/// puts the host code that checks the sizes and counts the blocks.
///
/// `starts` has, for each output, the scalar that stands for all of its
/// elements before the op, or null. Such an output must be one that `op` writes
/// once.
PlainKernel buildPlainKernel(linalg::LinalgOp op, ArrayRef<Value> starts);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_PLAINTOGPU_PLAINKERNEL_H
