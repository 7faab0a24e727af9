//===- TileScheduler.h - Dealing a product out to the blocks ----*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILESCHEDULER_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILESCHEDULER_H

#include "TileGrid.h"

namespace mlir::tilegemm {

/// What a block does at a time.
struct Work {
  TileOrigin origin;
  Int firstK, endK;
  /// Where its sums go in the partials, if the config has any.
  TileOrigin partial;
  /// With `stream_k`, whether it is a tile's whole sum and needs no partial.
  Value isWhole;
  /// With a ragged M, the row after its group. The rows past the last group are
  /// in none.
  Value endOfGroup, isInGroup;
};

/// The pieces of work of a product, each for one cluster. The host counts them,
/// the product's kernel does them, and the reducing kernel finds their sums.
///
/// With `stream_k=G`, the tiles go out whole while they make full waves of G.
/// The k tiles of the rest are laid end to end and cut into G equal shares. A
/// share lies in at most two tiles, so it is two pieces of work:
///
///     tiles   | 0         | 1         | 2         |
///     shares  | 0      | 1      | 2      | 3      |
///     slots   | 0      |1 | 2   | 3   |4 | 5      |     share + tile
class TileScheduler {
public:
  /// `sizes` are the result's, and `depth` is K.
  TileScheduler(ImplicitLocOpBuilder &builder, ArrayRef<Int> sizes, Int depth,
                const Config &config);

  /// What a cluster covers of the result.
  static Coord getTile(const Config &config);

  Int getTotal() const;
  /// In the kernel: builds `body` for each of the block's pieces of work. It
  /// takes a ring's cursor and gives the next, and the last is returned.
  Value forEachWork(ImplicitLocOpBuilder &builder,
                    function_ref<Value(const Work &, Value)> body) const;

  /// The sizes of the partials of one B.
  SmallVector<Int> getPartialSizes() const;
  /// With `split`, how many rows apart the parts of a sum lie.
  Int getRowsPerPart() const;

  /// With `stream_k`: how many tiles are shared out.
  Int countSharedTiles() const { return grid.getTotal() % *config.streamK; }
  /// Where one of them lies in the result.
  TileOrigin locateSharedTile(Int tile) const;
  /// The first row of its parts in the partials, and the row after them.
  std::pair<Int, Int> getPartRows(Int tile) const;
  /// What the shares add up to; it must fit 32 bits.
  Int countSharedKTiles() const { return countSharedTiles() * countKTiles(); }

private:
  /// `rank` is the block's place in its cluster.
  Work find(Int index, Int rank) const;
  Work findSplit(Int index, Int rank) const;
  Work findStreamed(Int index, Int rank) const;
  /// Moves from a cluster's tile to that of one of its blocks.
  TileOrigin moveToBlock(TileOrigin origin, Int rank) const;
  Int countWholeTiles() const { return grid.getTotal() - countSharedTiles(); }
  /// At least one, so that an empty sum is also stored.
  Int countKTiles() const { return depth.ceilDiv(config.tile[2]).max(1); }
  Int getShare() const {
    return countSharedKTiles().ceilDiv(config.streamK).max(1);
  }

  SmallVector<Int> sizes;
  Int depth, zero;
  Config config;
  TileGrid grid;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILESCHEDULER_H
