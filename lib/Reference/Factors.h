//===- Factors.h - Find the sum in the body of a linalg op ------*- C++ -*-===//

#ifndef TILEGEMM_LIB_REFERENCE_FACTORS_H
#define TILEGEMM_LIB_REFERENCE_FACTORS_H

#include "mlir/IR/Value.h"

namespace tilegemm::reference {

/// Looks through what keeps a number as it is. StableHLO's lowering wraps each
/// scalar of a body in a tensor.
mlir::Value skipCopies(mlir::Value value);

/// If `yielded` is `accumulator + a * b`, gives a and b; if it is
/// `accumulator + a`, just a; and otherwise nothing.
llvm::SmallVector<mlir::Value, 2> getFactors(mlir::Value yielded,
                                             mlir::Value accumulator);

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_FACTORS_H
