//===- HalfFloats.h - Short forms for f16 and bf16 --------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_HALFFLOATS_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_HALFFLOATS_H

#include "FloatBuilder.h"

namespace mlir::tilegemm {

/// The result of an op on 16-bit floats, in fewer instructions than f32 takes
/// and without its branches, but as accurate. Null if it has no such form.
Value expandHalfFloatOp(FloatBuilder &b, Operation *op);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_HALFFLOATS_H
