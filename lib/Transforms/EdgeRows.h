//===- EdgeRows.h - Sparing TMA the rows past an edge -----------*- C++ -*-===//

#ifndef TILEGEMM_LIB_TRANSFORMS_EDGEROWS_H
#define TILEGEMM_LIB_TRANSFORMS_EDGEROWS_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// How many of its tile's rows an inbound `copy` has to load in boxes like
/// `box`. Null if that is always all of them.
Value countRowsToLoad(ImplicitLocOpBuilder &builder, CopyOp copy,
                      const SharedTile &box);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_TRANSFORMS_EDGEROWS_H
