//===- ViewOps.h - Casts, slices and reshapes -------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_REFERENCE_VIEWOPS_H
#define TILEGEMM_LIB_REFERENCE_VIEWOPS_H

#include "Interpreter.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace tilegemm::reference {

void addViewOps(Interpreter &in);

/// Has all of the source's dimensions, even if the op drops some.
mlir::FailureOr<Array> getSlice(mlir::OffsetSizeAndStrideOpInterface op,
                                const Array &source, Interpreter &in);
/// Other sizes for the same elements in row-major order, if strides can do
/// that.
std::optional<Array> viewAs(const Array &source, llvm::ArrayRef<int64_t> sizes);

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_VIEWOPS_H
