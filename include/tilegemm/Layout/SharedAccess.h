//===- SharedAccess.h - Between registers and tiles -------------*- C++ -*-===//

#ifndef TILEGEMM_LAYOUT_SHAREDACCESS_H
#define TILEGEMM_LAYOUT_SHAREDACCESS_H

#include "tilegemm/Layout/SharedTile.h"

namespace tilegemm {

/// One instruction that moves consecutive registers to or from a shared tile.
struct SharedAccess {
  enum class Kind {
    Vector,
    /// ldmatrix or stmatrix: one 8x8 matrix for each 32-bit word.
    Matrix,
    TransposedMatrix,
  };

  Kind kind;
  int numRegisters;
  /// Each thread gives the address of the element at `origin`, plus these
  /// digits of its lane, plus the layout's digits of its warp.
  Coord origin;
  Digits lane;
};

/// The widest instructions that move `layout` at `origin` of `tile`, in the
/// order of its registers.
std::vector<SharedAccess> planSharedAccesses(const RegisterLayout &layout,
                                             const SharedTile &tile,
                                             Coord origin, bool allowMatrices);

/// How many more passes than necessary the accesses of warp 0 take.
int countBankConflicts(const std::vector<SharedAccess> &accesses,
                       const SharedTile &tile);

/// Of the swizzled (or padded) layouts, the smallest with the fewest conflicts
/// for reading `fragments`. A tile that no swizzle fits is padded.
SharedLayout chooseSharedLayout(Coord shape, int elementBytes,
                                int contiguousDim, bool swizzled,
                                const std::vector<RegisterLayout> &fragments);

/// The layout in which `numWarps` warps move `tile` to or from global memory
/// that is contiguous along `globalDim` and allows vectors of `vectorWidth`
/// elements. If the tile is contiguous along the other dimension and `square`
/// is set, threads hold blocks that are wide in both.
RegisterLayout chooseCopyLayout(const SharedTile &tile, int globalDim,
                                int vectorWidth, int numWarps, bool square);

/// The same threads and elements, with the registers reordered so that
/// neighbours along `dim` are consecutive.
RegisterLayout repackAlong(const RegisterLayout &layout, int dim);

} // namespace tilegemm

#endif // TILEGEMM_LAYOUT_SHAREDACCESS_H
