//===- Loops.h - What several passes do with an scf.for ---------*- C++ -*-===//

#ifndef TILEGEMM_LIB_TRANSFORMS_LOOPS_H
#define TILEGEMM_LIB_TRANSFORMS_LOOPS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Dialect/Arithmetic.h"

namespace mlir::tilegemm {

/// Moves `loop`, which must have results, into a branch that is taken only if
/// it has any iterations.
scf::IfOp skipIfEmpty(scf::ForOp loop);

/// How many iterations have come before the present one. The builder is in
/// `loop`.
Int getIteration(ImplicitLocOpBuilder &builder, scf::ForOp loop);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_TRANSFORMS_LOOPS_H
