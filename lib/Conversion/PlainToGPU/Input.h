//===- Input.h - The steps that tidy what a front end wrote -----*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_PLAINTOGPU_INPUT_H
#define TILEGEMM_LIB_CONVERSION_PLAINTOGPU_INPUT_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Size.h"
#include "tilegemm/Dialect/KernelModules.h"

namespace mlir::tilegemm {

/// The ops of `function` that run on the host or become kernels, in order, and
/// not those inside kernels.
SmallVector<Operation *> getHostOps(Operation *function);

/// Replaces each `tensor.extract` by scalar ops, if it reads a small tensor
/// that is computed from scalars and constants alone.
void scalarizeExtracts(Operation *function);

/// The scalars that the host would have to get from a tensor's elements.
SetVector<Operation *> findDeviceScalars(Operation *function);
/// Moves those into the kernels that use them. It is an error if the host does.
LogicalResult sinkDeviceScalars(Operation *function);

/// Asserts that slices, casts, steps and gemms are as their ops demand.
LogicalResult insertSizeChecks(Operation *function);
/// Asserts that the divisors in affine maps are positive.
void insertDivisionChecks(Operation *function);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_PLAINTOGPU_INPUT_H
