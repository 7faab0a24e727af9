//===- Hazards.cpp - What is not yet synchronised -------------------------===//

#include "tilegemm/Analysis/Hazards.h"

#include "tilegemm/Dialect/Effects.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Counts stop here, so that every loop reaches a fixed point.
static void increment(int &count) {
  count = std::min(count + 1, kMaxStages + 1);
}
static void decrement(int &count) { count = std::max(count - 1, 0); }

static Scope getScope(Value tile) {
  return cast<SharedType>(tile.getType()).getScope();
}

void TileHazards::merge(const TileHazards &other) {
  read |= other.read;
  written |= other.written;
  unfenced |= other.unfenced;
  hiddenFromAsync |= other.hiddenFromAsync;
  readByPendingMma |= other.readByPendingMma;
  if (other.laterStores)
    laterStores = std::min(*other.laterStores, laterStores.value_or(INT_MAX));
}

void RingHazards::merge(const RingHazards &other) {
  int held = std::max(occupied - released, other.occupied - other.released);
  occupied = std::max(occupied, other.occupied);
  released = occupied - held;
  unwaited = std::min(unwaited, other.unwaited);
  inFlight = std::max(inFlight, other.inFlight);
  unfenced = std::max(unfenced, other.unfenced);
  unsynced = std::max(unsynced, other.unsynced);
}

Hazards::Hazards(gpu::GPUFuncOp kernel) {
  for (AllocOp alloc : kernel.getOps<AllocOp>()) {
    // What has mbarriers synchronises by itself.
    if (alloc.getBarrierBytes())
      continue;
    if (isa<RingType>(alloc.getType()))
      rings[alloc];
    else
      tiles[alloc];
  }
}

TileHazards *Hazards::findTile(Value tile) {
  auto *found = tiles.find(tile);
  return found == tiles.end() ? nullptr : &found->second;
}

RingHazards *Hazards::findRing(Value ring) {
  auto *found = rings.find(ring);
  return found == rings.end() ? nullptr : &found->second;
}

bool Hazards::hasPendingStores() const {
  return llvm::any_of(
      llvm::make_second_range(tiles),
      [](const TileHazards &tile) { return tile.laterStores.has_value(); });
}

bool Hazards::hasPendingCopies() const {
  return llvm::any_of(
      llvm::make_second_range(rings),
      [](const RingHazards &ring) { return ring.inFlight > 0; });
}

void Hazards::applyBarrier(Scope scope) {
  if (scope == Scope::Cluster)
    return;
  for (auto &[value, tile] : tiles)
    if (scope >= getScope(value)) {
      tile.read = tile.written = false;
      tile.hiddenFromAsync = tile.unfenced;
    }
  if (scope != Scope::Block)
    return;
  for (auto &[value, ring] : rings) {
    ring.occupied -= std::exchange(ring.released, 0);
    ring.unsynced = isReadBy<MmaOp>(cast<TypedValue<RingType>>(value))
                        ? ring.unfenced
                        : ring.inFlight;
  }
}

void Hazards::applyRingOp(Operation *op, RingHazards &ring) {
  if (auto acquire = dyn_cast<AcquireOp>(op)) {
    // A path that holds more stages than there are is one that no run takes.
    ring.occupied =
        std::min(ring.occupied + 1, acquire.getRing().getType().getNumStages());
  } else if (isa<CommitOp>(op)) {
    if (cast<CommitOp>(op).getRing().getType().getFiller() == Filler::CpAsync)
      increment(ring.inFlight);
    for (int *count : {&ring.unwaited, &ring.unfenced, &ring.unsynced})
      increment(*count);
  } else if (isa<WaitOp>(op)) {
    decrement(ring.unwaited);
  } else if (isa<ReleaseOp>(op)) {
    ring.released = std::min(ring.released + 1, ring.occupied);
  } else if (auto drain = dyn_cast<DrainOp>(op)) {
    // The next cursor may point anywhere, so no stage counts as free yet.
    ring.occupied = ring.released = drain.getRing().getType().getNumStages();
    ring.unwaited = 0;
  }
}

void Hazards::apply(Operation *op) {
  for (Value operand : op->getOperands()) {
    if (RingHazards *ring = findRing(operand))
      applyRingOp(op, *ring);
    if (TileHazards *tile = findTile(operand)) {
      if (hasEffect<MemoryEffects::Read>(op, operand)) {
        tile->read |= !op->hasTrait<AsyncProxy>();
        tile->readByPendingMma |= actsOn<TensorCores>(op);
      }
      if (hasEffect<MemoryEffects::Write>(op, operand))
        tile->written = tile->unfenced = tile->hiddenFromAsync = true;
    }
  }

  auto allTiles = llvm::make_second_range(tiles);
  auto allRings = llvm::make_second_range(rings);
  TypeSwitch<Operation *>(op)
      .Case([&](BarrierOp barrier) { applyBarrier(barrier.getScope()); })
      .Case([&](ProxyFenceOp) {
        for (TileHazards &tile : allTiles)
          tile.unfenced = false;
        for (RingHazards &ring : allRings)
          ring.unfenced = ring.inFlight;
      })
      .Case([&](AsyncWaitOp wait) {
        for (RingHazards &ring : allRings)
          ring.inFlight = std::min<uint64_t>(ring.inFlight, wait.getKeep());
      })
      .Case([&](TmaStoreOp store) {
        // Of the warps that share a tile, only the first issues its store.
        for (auto &[value, tile] : tiles)
          if (tile.laterStores && getScope(store.getTile()) <= getScope(value))
            increment(*tile.laterStores);
        findTile(store.getTile())->laterStores = 0;
      })
      // Only the waiting threads know that these reads are over.
      .Case([&](TmaStoreWaitOp wait) {
        for (TileHazards &tile : allTiles)
          if (tile.laterStores &&
              uint64_t(*tile.laterStores) >= wait.getKeep()) {
            tile.laterStores.reset();
            tile.read = true;
          }
      })
      .Case([&](MmaWaitOp) {
        for (TileHazards &tile : allTiles)
          tile.read |= std::exchange(tile.readByPendingMma, false);
      });
}

bool Hazards::merge(const Hazards &other) {
  bool changed = false;
  auto mergeAll = [&](auto &mine, const auto &theirs) {
    for (auto [own, others] : llvm::zip(mine, theirs)) {
      auto before = own.second;
      own.second.merge(others.second);
      changed |= before.tie() != own.second.tie();
    }
  };
  mergeAll(tiles, other.tiles);
  mergeAll(rings, other.rings);
  return changed;
}
