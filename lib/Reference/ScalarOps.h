//===- ScalarOps.h - What each op of arith, math and index means *- C++ -*-===//

#ifndef TILEGEMM_LIB_REFERENCE_SCALAROPS_H
#define TILEGEMM_LIB_REFERENCE_SCALAROPS_H

#include "Interval.h"
#include "mlir/IR/Operation.h"

namespace tilegemm::reference {

constexpr const char *kUnknownOp = "the reference does not have this op";

/// Of a scalar, or of the elements of a tensor or memref.
Result<ElementType> getElementType(mlir::Type type);

/// Result `index` of `op`, which may also work on tensors. Fails if that is no
/// elementwise op that the reference knows.
Result<ScalarOp> getScalarOp(mlir::Operation *op, unsigned index);

/// The op of this name on floats of one type. It must have no attributes.
ScalarOp getFloatOp(llvm::StringRef name, const ElementType &type,
                    size_t numOperands);

/// Whether `fast_math` may compute `op` in another way.
bool hasFastForm(mlir::Operation *op);

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_SCALAROPS_H
