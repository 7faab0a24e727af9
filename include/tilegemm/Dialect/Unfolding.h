//===- Unfolding.h - Where the elements of an unfold lie --------*- C++ -*-===//
//
// The indexing map and the source's strides give each loop a stride, and loops
// whose strides nest become one. For the 3 x 3 windows of an image of 10 x 10 x
// 8, without padding:
//
//   rows      8 times 80, 8 times 8
//   columns   3 times 80, 24 times 1
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_DIALECT_UNFOLDING_H
#define TILEGEMM_DIALECT_UNFOLDING_H

#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Its expressions are in the op's symbols, followed by the source's offset,
/// strides and sizes.
struct Unfolding {
  struct Loop {
    AffineExpr size, stride;
    /// Along each of the padded dimensions.
    SmallVector<AffineExpr, 2> steps;
  };
  /// A padded dimension, and the index into it where all loops start.
  struct Bound {
    AffineExpr first, size;
  };

  Unfolding(MemRefType source, const Windows &windows);
  explicit Unfolding(UnfoldOp op)
      : Unfolding(cast<MemRefType>(op.getSource().getType()), op.getWindows()) {
  }

  static SmallVector<Value> getSymbols(ImplicitLocOpBuilder &builder,
                                       Value source, ValueRange own);

  /// The bytes that accesses along the contiguous dimension may assume, if all
  /// that only the run knows is a multiple of `hoped` bytes.
  int getAlignment(int hoped = kMaxVectorBytes) const;
  /// Whether the run bears that hope out, as far as `bytes`.
  Int isAligned(ImplicitLocOpBuilder &builder, Value source, ValueRange symbols,
                int bytes) const;

  MemRefType type;
  AffineExpr offset;
  /// For each dimension of the view, the outermost first.
  SmallVector<SmallVector<Loop, 0>, 2> loops;
  SmallVector<Bound, 2> bounds;

private:
  /// What the length of a vector must divide.
  SmallVector<AffineExpr> getMultiples() const;
};

/// All that tells the unfolded operands of a gemm apart, or null if it has
/// none.
Attribute describeViews(GemmOp gemm);

/// Answers each `memref.dim` of an `unfold` under `root`, and erases the views
/// that are then unused.
void resolveViews(Operation *root);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_UNFOLDING_H
