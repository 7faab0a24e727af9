//===- Buffers.h - Ready linalg ops on memrefs for kernels ------*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOROWS_BUFFERS_H
#define TILEGEMM_CONVERSION_LINALGTOROWS_BUFFERS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tilegemm {

/// The host's linalg ops, copies and stores under `root`, in order.
SmallVector<Operation *> findArrayOps(Operation *root);
/// Replaces a copy or a store by the linalg op that does the same. Any other op
/// stays.
Operation *restateAsLinalg(Operation *op);

/// The loops of an op whose points may run at once, those that must run in
/// order and index an output, and those that index none.
struct LoopRoles {
  explicit LoopRoles(linalg::LinalgOp op);
  SmallVector<unsigned> threads, outer, inner;
};

/// For each output of `op`, the fill just before it that it can start from.
SmallVector<linalg::FillOp> findFills(linalg::LinalgOp op);
/// Keeps threads from reading what others write. Gives the copies that it made.
SmallVector<linalg::LinalgOp> separateOperands(linalg::LinalgOp op);

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOROWS_BUFFERS_H
