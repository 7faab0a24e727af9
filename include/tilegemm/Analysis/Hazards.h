//===- Hazards.h - What is not yet synchronised -----------------*- C++ -*-===//

#ifndef TILEGEMM_ANALYSIS_HAZARDS_H
#define TILEGEMM_ANALYSIS_HAZARDS_H

#include "tilegemm/Dialect/Utils.h"

namespace mlir::tilegemm {

/// A tile from `alloc`, since the last barrier of its scope.
struct TileHazards {
  bool read = false;
  bool written = false;
  /// Written, and since then no proxy fence.
  bool unfenced = false;
  /// Written, and since then no proxy fence with a barrier after it.
  bool hiddenFromAsync = false;
  bool readByPendingMma = false;
  /// If a TMA store may be reading it, how many stores have followed that one.
  std::optional<int> laterStores;

  void merge(const TileHazards &other);
  auto tie() const {
    return std::tie(read, written, unfenced, hiddenFromAsync, readByPendingMma,
                    laterStores);
  }
};

/// A ring that no mbarrier guards. Its ops visit the stages in turn, so counts
/// of stages say everything. Where paths differ, each is the safer bound.
struct RingHazards {
  /// Acquired, and not yet released with a barrier after that.
  int occupied = 0;
  /// Released since the last barrier.
  int released = 0;
  /// Committed, and not yet taken by `wait`.
  int unwaited = 0;
  /// How many of the latest commits may not have landed; have no proxy fence
  /// after that; have no barrier after that.
  int inFlight = 0, unfenced = 0, unsynced = 0;

  void merge(const RingHazards &other);
  auto tie() const {
    return std::tie(occupied, released, unwaited, inFlight, unfenced, unsynced);
  }
};

/// The state of all shared memory at a point in a kernel, by allocation.
class Hazards {
public:
  explicit Hazards(gpu::GPUFuncOp kernel);

  TileHazards *findTile(Value tile);
  RingHazards *findRing(Value ring);
  bool hasPendingStores() const;
  bool hasPendingCopies() const;

  /// Moves past `op`, which must have no regions.
  void apply(Operation *op);
  /// Makes this the worst of itself and `other`. Returns whether it changed.
  bool merge(const Hazards &other);

private:
  void applyBarrier(Scope scope);
  void applyRingOp(Operation *op, RingHazards &ring);

  llvm::SmallMapVector<Value, TileHazards, 4> tiles;
  llvm::SmallMapVector<Value, RingHazards, 2> rings;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_ANALYSIS_HAZARDS_H
