//===- GridWait.h - Waiting for the previous kernel -------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_TRANSFORMS_GRIDWAIT_H
#define TILEGEMM_LIB_TRANSFORMS_GRIDWAIT_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Makes a kernel a dependent one, if its config says so and it is not yet.
void insertGridWait(gpu::GPUFuncOp kernel);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_TRANSFORMS_GRIDWAIT_H
