//===- MissingMath.h - Math ops that upstream cannot lower ------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MISSINGMATH_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MISSINGMATH_H

#include "mlir/IR/Operation.h"

namespace mlir::tilegemm {

/// Must come before `lowerFloat8`, which widens subnormal numbers to normal
/// ones.
void expandIsNormal(Operation *root);
/// Must come after `lowerTileOps`, since a `map` cannot hold a loop.
void expandIntegerPowers(Operation *root);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MISSINGMATH_H
