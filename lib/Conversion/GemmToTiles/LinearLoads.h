//===- LinearLoads.h - Loads that can be inputs -----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_LINEARLOADS_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_LINEARLOADS_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// By the number of an input, the dimensions whose edges its map may pass.
using PaddedDims = DenseMap<unsigned, SmallVector<int64_t>>;

/// Turns each `memref.load` of the body whose indices are linear in the loops,
/// as a pad's are, into an input. Tiles of that are loaded as vectors, with
/// masks and not branches. The op is then only fit to be tiled.
PaddedDims takeLinearLoadsAsInputs(RowsOp op);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_LINEARLOADS_H
