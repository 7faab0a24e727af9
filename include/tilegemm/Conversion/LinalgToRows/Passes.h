//===- Passes.h - From linalg to tilegemm.rows ------------------*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOROWS_PASSES_H
#define TILEGEMM_CONVERSION_LINALGTOROWS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::tilegemm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tilegemm/Conversion/LinalgToRows/Passes.h.inc"

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOROWS_PASSES_H
