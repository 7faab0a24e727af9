//===- Stages.h - The order of a rows op's reductions -----------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_STAGES_H
#define TILEGEMM_DIALECT_STAGES_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// The `combine` ops. Those of a stage need only those of the stages before it.
SmallVector<SmallVector<CombineOp>> listStages(RowsOp op);

/// Whether it has one stage, and only results for each row. The parts of a row
/// can then be combined apart.
bool onlyReducesOnce(RowsOp op);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_STAGES_H
