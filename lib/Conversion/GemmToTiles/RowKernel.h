//===- RowKernel.h - The tile program of a rows op --------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_ROWKERNEL_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_ROWKERNEL_H

#include "LinearLoads.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Select/RowTiles.h"

namespace mlir::tilegemm {

/// The op's loops, as the two dimensions of a tile.
struct RowLoops {
  RowLoops(RowsOp op, PaddedDims padded);

  /// One of the op's arrays as a matrix. If it has an element for each row,
  /// that is its one column.
  Windows getWindows(RowsOp op, unsigned array) const;

  SmallVector<int64_t, 2> groups[2];
  PaddedDims padded;
};

/// What one kernel does of the op.
struct RowWork {
  enum Share {
    All,
    /// It combines a part of each row, and writes that to the partials.
    Parts,
    /// It combines the partials, and goes on from there.
    Rest
  };

  /// The bytes that it assumes of each array.
  SmallVector<int> alignments;
  Share share = All;
  RowTile tile;
  /// For each `combine`, a matrix with a column for each part.
  SmallVector<Value> partials;
  /// The least and the greatest length of a row, if the host has checked them.
  std::optional<std::pair<int64_t, int64_t>> lengths;
};

bool combinesInF64(RowsOp op);

/// Builds the kernel, and its launch at the builder's place.
void launchRowKernel(ImplicitLocOpBuilder &builder, RowsOp op,
                     const RowLoops &loops, const RowWork &work,
                     KernelModules &modules);

/// Replaces an op on memrefs that has a config by its launches.
void tileRows(RowsOp op, KernelModules &modules);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_ROWKERNEL_H
