//===- TileGrid.h - Dividing a matrix among blocks --------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEGRID_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEGRID_H

#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Where a tile starts in a batch of matrices.
struct TileOrigin {
  SmallVector<Value> batch;
  Int row, col;

  SmallVector<Value> at(Value atRow, Value atCol) const {
    SmallVector<Value> indices = batch;
    indices.append({atRow, atCol});
    return indices;
  }
  SmallVector<Value> getIndices() const { return at(row, col); }
  Int &operator[](int dim) { return dim == kRow ? row : col; }
  Int operator[](int dim) const { return dim == kRow ? row : col; }
};

/// With groups, a matrix may lack the batch dimension.
inline ValueRange getOwnIndices(Value matrix, ValueRange indices) {
  return indices.take_back(cast<MemRefType>(matrix.getType()).getRank());
}

/// The tiles that cover a batch of matrices. The host counts them and the
/// kernel finds them by the same code.
class TileGrid {
public:
  TileGrid(ArrayRef<Int> sizes, Coord tile);

  Int getTotal() const;
  /// Tiles are numbered down the columns of bands that are `band` tiles high,
  /// so that those in flight together share their operands in L2.
  TileOrigin locate(Int index, int band = 1) const;

private:
  Coord tile;
  SmallVector<Int> batch;
  Int rows, cols;
};

/// On the host: kernels count elements and blocks in 32 bits.
void assertFits(ImplicitLocOpBuilder &builder, ArrayRef<Int> counts);

/// An empty kernel. The builder moves into it.
gpu::GPUFuncOp startKernel(ImplicitLocOpBuilder &builder, StringRef name,
                           TypeRange arguments, int numWarps,
                           const Config &config);
/// As i32.
Int getBlockIndex(ImplicitLocOpBuilder &builder);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEGRID_H
