//===- Division.h - Quotients without a branch ------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_DIVISION_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_DIVISION_H

#include "FloatBuilder.h"

namespace mlir::tilegemm {

/// The result of a division in f32 or f64, or null if it has no such form.
Value expandDivision(FloatBuilder &b, arith::DivFOp op);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_DIVISION_H
