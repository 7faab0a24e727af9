//===- GemmLoops.h - From loops to batches, M, N and K ----------*- C++ -*-===//
//
// Each operand becomes a stride for each loop. Loops that all operands step
// through as one are merged. Of those that remain, one that moves only A is M,
// one that moves only B is N, and the other parallel loops are batches.
//
// A convolution's image has no say in the merging. It is unfolded, so that it
// takes the merged loops apart again.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_GEMMLOOPS_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_GEMMLOOPS_H

#include "Matrices.h"

namespace mlir::tilegemm {

/// The views of a factor, and of the arrays among its prologue's inputs.
using FactorViews = MutableArrayRef<StridedView>;

/// The views of all arrays of a gemm. The other members point into `all`.
struct GemmViews {
  SmallVector<StridedView, 0> all;
  /// A, then each B.
  SmallVector<FactorViews, 3> factors;
  /// The arrays among the epilogue's inputs, then the outputs.
  ArrayRef<StridedView> ofEpilogue;
  /// The factor that is unfolded, if any, and the dimensions that it pads.
  const StridedView *image = nullptr;
  SmallVector<int64_t> padded;
};

struct GemmLoops {
  /// The batches, M, N and K.
  SmallVector<Axis> axes;
  /// For each loop, those that have been merged into it, the outermost first.
  SmallVector<SmallVector<unsigned>, 0> nests;
  /// How many steps of K share an element of the prologues' inputs.
  int64_t groupSize = 1;
  /// M and N are such that A and B must change places.
  bool swapsFactors = false;
};

/// Merges loops, and so changes `sizes`. A view that the gemm cannot read in
/// place becomes a copy, and an image that is a matrix as it lies is no longer
/// one to unfold.
GemmLoops chooseLoops(Group &group, Location loc, GemmViews &views,
                      Shape &sizes, MatrixBuilder &matrices);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_GEMMLOOPS_H
