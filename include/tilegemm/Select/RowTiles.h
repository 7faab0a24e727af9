//===- RowTiles.h - Threads for elementwise ops and reductions --*- C++ -*-===//

#ifndef TILEGEMM_SELECT_ROWTILES_H
#define TILEGEMM_SELECT_ROWTILES_H

#include "tilegemm/Layout/Layout.h"

namespace tilegemm {

/// What a size that only the run knows is taken to be.
constexpr int64_t kUsualRowSize = 1024;

/// The elements that the registers of a cluster's blocks hold, or more if the
/// problem is light.
constexpr int64_t kLongestClusterRow = 8 * 512 * 64;

/// A matrix of points, all of which a kernel visits.
struct RowProblem {
  /// For a size that is not known, what to expect.
  int64_t rows = 1, cols = 1;
  /// Whether no row is longer than `cols`.
  bool knowsCols = true;
  /// How many neighbours one access can move along each dimension. 0 if no
  /// array is contiguous that way.
  Coord widths;
  /// Whether values are combined along each row.
  bool reduces = false;
  /// Whether that is all, so that blocks can each take a part of a row.
  bool mayShareRows = false;
  /// Whether the blocks of a cluster may hold a row between them.
  bool mayUseClusters = false;
  /// Whether a thread needs only one register for each element while the row
  /// is combined, as in a softmax.
  bool isLight = false;
  /// Whether the next row starts before this one ends, as with an image's
  /// windows.
  bool interleaves = false;
  /// Whether it combines one matrix in f64, and loads that again for each
  /// stage.
  bool rereadsOneInput = false;
};

struct RowTile {
  /// What a block has at a time.
  RegisterLayout layout;
  /// Of a vector along the row, whose length is a multiple of it.
  int width;
  /// Whether a reduction takes several tiles, in a loop.
  bool streams = false;
  /// How many blocks share each row. Unless they stream, they are a cluster.
  int numParts = 1;
  /// If more than 1, how many blocks the registers of an SM must suffice for.
  int blocksPerSM = 1;

  bool isOfCluster() const { return numParts > 1 && !streams; }
};

RowTile chooseRowTile(const RowProblem &problem);

} // namespace tilegemm

#endif // TILEGEMM_SELECT_ROWTILES_H
