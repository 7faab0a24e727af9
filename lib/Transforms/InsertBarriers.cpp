//===- InsertBarriers.cpp - Synchronise shared memory ---------------------===//
//
// Walks the kernel with the hazards that reach each op, and puts before the op
// whatever it needs. Loops are walked until their hazards stop growing.
//
//===----------------------------------------------------------------------===//

#include "GridWait.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Analysis/Hazards.h"
#include "tilegemm/Dialect/Effects.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static bool isBarrier(Operation *op, Scope scope) {
  auto barrier = dyn_cast_or_null<BarrierOp>(op);
  return barrier && barrier.getScope() == scope;
}

//===----------------------------------------------------------------------===//
// Following the hazards
//===----------------------------------------------------------------------===//

namespace {
/// Inserts ops at one place, and keeps the hazards there up to date.
class Protector {
public:
  Protector(ImplicitLocOpBuilder builder, Hazards &hazards)
      : builder(builder), hazards(hazards) {}

  LogicalResult protect(Operation *op);
  /// Shared memory must outlive the copies that use it.
  void protectExit();

private:
  template <typename Op, typename... Args>
  void insert(Args... args) {
    hazards.apply(Op::create(builder, args...));
  }
  void insertBarrier(Value tile) {
    insert<BarrierOp>(cast<SharedType>(tile.getType()).getScope());
  }

  LogicalResult protectTile(Operation *op, Value value, TileHazards &tile);
  void protectRing(Operation *op, TypedValue<RingType> value,
                   RingHazards &ring);

  ImplicitLocOpBuilder builder;
  Hazards &hazards;
};
} // namespace

LogicalResult Protector::protectTile(Operation *op, Value value,
                                     TileHazards &tile) {
  if (!actsOn<SharedMemory>(op))
    return op->emitOpError("cannot take a tile from tilegemm.alloc here; only "
                           "ops that read or write it can");
  if (hasEffect<MemoryEffects::Write>(op, value)) {
    if (tile.readByPendingMma)
      return op->emitOpError("overwrites a tile that wgmma may still be "
                             "reading; put an mma_wait before it");
    if (tile.laterStores)
      insert<TmaStoreWaitOp>(*tile.laterStores);
    if (tile.read || tile.written)
      insertBarrier(value);
  } else if (op->hasTrait<AsyncProxy>()) {
    if (tile.unfenced)
      insert<ProxyFenceOp>();
    if (tile.hiddenFromAsync)
      insertBarrier(value);
  } else if (tile.written) {
    insertBarrier(value);
  }
  return success();
}

void Protector::protectRing(Operation *op, TypedValue<RingType> value,
                            RingHazards &ring) {
  if (isa<AcquireOp>(op) && ring.occupied >= value.getType().getNumStages()) {
    if (!isBarrier(op->getPrevNode(), Scope::Block))
      insert<BarrierOp>(Scope::Block);
  } else if (isa<WaitOp>(op)) {
    int later = std::max(ring.unwaited - 1, 0);
    if (ring.inFlight > later)
      insert<AsyncWaitOp>(later);
    if (ring.unfenced > later && isReadBy<MmaOp>(value))
      insert<ProxyFenceOp>();
    if (ring.unsynced > later)
      insert<BarrierOp>(Scope::Block);
  } else if (isa<DrainOp>(op) && ring.inFlight > 0) {
    // Even a copy that is wholly masked writes its zeros.
    insert<AsyncWaitOp>(0);
  }
}

LogicalResult Protector::protect(Operation *op) {
  if (isa<CopyOp>(op))
    return op->emitOpError("must go through tg-lower-copies first");
  for (Value operand : op->getOperands()) {
    if (TileHazards *tile = hazards.findTile(operand))
      if (failed(protectTile(op, operand, *tile)))
        return failure();
    if (RingHazards *ring = hazards.findRing(operand))
      protectRing(op, cast<TypedValue<RingType>>(operand), *ring);
  }
  return success();
}

void Protector::protectExit() {
  if (hazards.hasPendingStores())
    insert<TmaStoreWaitOp>(0);
  if (hazards.hasPendingCopies())
    insert<AsyncWaitOp>(0);
}

static LogicalResult visit(Region &region, Hazards &hazards);

static LogicalResult visitRegions(Operation *op, Hazards &hazards) {
  // Each level of loops can double the work.
  constexpr int maxDepth = 12;
  int depth = 0;
  for (Operation *loop = op; loop; loop = loop->getParentOp())
    depth += isa<LoopLikeOpInterface>(loop);
  if (depth > maxDepth)
    return op->emitOpError() << "is nested in " << maxDepth
                             << " loops, which is more than a kernel can have";

  if (isa<scf::IfOp>(op)) {
    Hazards otherwise = hazards;
    if (failed(visit(op->getRegion(0), hazards)) ||
        failed(visit(op->getRegion(1), otherwise)))
      return failure();
    hazards.merge(otherwise);
    return success();
  }

  // Any other op may run its regions any number of times.
  for (bool changed = true; std::exchange(changed, false);)
    for (Region &region : op->getRegions()) {
      Hazards after = hazards;
      if (failed(visit(region, after)))
        return failure();
      changed |= hazards.merge(after);
    }
  return success();
}

static LogicalResult visit(Region &region, Hazards &hazards) {
  for (Operation &op : region.getOps()) {
    Protector protector({op.getLoc(), &op}, hazards);
    if (isa<gpu::ReturnOp>(op))
      protector.protectExit();
    if (failed(protector.protect(&op)))
      return failure();
    hazards.apply(&op);

    if (!isa<SpecializeOp>(op)) {
      if (failed(visitRegions(&op, hazards)))
        return failure();
      continue;
    }
    // Roles share no allocation that is tracked here.
    for (Region &role : op.getRegions()) {
      Hazards own = hazards;
      if (failed(visit(role, own)))
        return failure();
      Protector(ImplicitLocOpBuilder::atBlockEnd(op.getLoc(), &role.front()),
                own)
          .protectExit();
    }
  }
  return success();
}

//===----------------------------------------------------------------------===//
// TMA rings, whose hazards are not tracked
//===----------------------------------------------------------------------===//

/// Whether a warp's lanes have all waited for the tensor cores, on every path
/// from the last `wait` to `release`.
static bool followsMmaWait(Operation *release) {
  for (Operation *at = release;; at = at->getParentOp()) {
    for (Operation *op = at->getPrevNode(); op; op = op->getPrevNode()) {
      if (isa<MmaRetireOp, MmaWaitOp>(op))
        return true;
      if (holdsOp<WaitOp>(op))
        return false;
    }
    if (!isa<scf::IfOp>(at->getParentOp()))
      return false;
  }
}

/// What the fence between threads' reads and `release` goes before, or null if
/// there is one. Before a wait for wgmma, its time is hidden.
static Operation *findPlaceOfFence(Operation *release) {
  Operation *place = release->getPrevNode();
  for (Operation *op = place->getPrevNode(); op; op = op->getPrevNode()) {
    if (isa<ProxyFenceOp>(op))
      return nullptr;
    if (!isa<MmaWaitOp>(op))
      break;
    place = op;
  }
  return place;
}

/// A ring's mbarriers guard its stages, but not themselves.
static void protectMbarriers(AllocOp alloc, gpu::GPUFuncOp kernel) {
  bool multicast =
      cast<RingType>(alloc.getType()).getFiller() == Filler::TmaMulticast;
  ImplicitLocOpBuilder builder(alloc.getLoc(), alloc->getNextNode());
  Scope scope =
      multicast || alloc.getClusterSum() ? Scope::Cluster : Scope::Block;
  if (!isBarrier(alloc->getNextNode(), scope))
    BarrierOp::create(builder, scope, /*relaxed=*/scope == Scope::Cluster);

  // No block may leave while another can still signal it. A relaxed barrier
  // could overtake the last signal, which faults if its block is gone.
  if (!multicast || llvm::any_of(alloc->getUsers(), llvm::IsaPred<CloseOp>))
    return;
  Operation *last = &*llvm::find_if(
      llvm::reverse(kernel.front().without_terminator()),
      [](Operation &op) { return !isa<TmaStoreWaitOp, AsyncWaitOp>(op); });
  if (!isBarrier(last, Scope::Cluster) || cast<BarrierOp>(last).getRelaxed()) {
    builder.setInsertionPointAfter(last);
    BarrierOp::create(builder, Scope::Cluster);
  }
}

/// cp.async reaches shared memory as threads do, so wgmma needs a fence.
static void protectWaits(TypedValue<RingType> ring) {
  if (countAsyncWarps(ring) == 0 || !isReadBy<MmaOp>(ring))
    return;
  ImplicitLocOpBuilder builder(ring.getLoc(), ring.getContext());
  for (Operation *user : ring.getUsers())
    if (isa<WaitOp>(user) &&
        !isa_and_nonnull<ProxyFenceOp>(user->getNextNode())) {
      builder.setInsertionPointAfter(user);
      ProxyFenceOp::create(builder);
    }
}

/// One lane releases a stage for its warp, so the others must be done with it.
/// After a wgmma, the wait for that has seen to it.
static void protectReleases(TypedValue<RingType> ring) {
  ImplicitLocOpBuilder builder(ring.getLoc(), ring.getContext());
  bool readByThreads = isReadBy<ReadOp>(ring);
  for (Operation *user : ring.getUsers()) {
    if (!isa<ReleaseOp>(user))
      continue;
    if (!isBarrier(user->getPrevNode(), Scope::Warp) &&
        (readByThreads || !followsMmaWait(user))) {
      builder.setInsertionPoint(user);
      BarrierOp::create(builder, Scope::Warp);
    }
    if (Operation *place = readByThreads ? findPlaceOfFence(user) : nullptr) {
      builder.setInsertionPoint(place);
      ProxyFenceOp::create(builder);
    }
  }
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Only mbarriers synchronise one role with another.
static LogicalResult verifyOneRole(AllocOp alloc) {
  auto ring = dyn_cast<RingType>(alloc.getType());
  if (ring && ring.usesTma())
    return success();
  // Any role may move a cursor.
  auto users = llvm::filter_to_vector(alloc->getUsers(), [](Operation *user) {
    return !isMemoryEffectFree(user);
  });
  auto tile = dyn_cast<SharedType>(alloc.getType());
  if (!tile || tile.getScope() == Scope::Block)
    for (Operation *user : users)
      if (getRole(user).numGroups > 1)
        return alloc.emitOpError(
            "is used by several groups, which only a TMA "
            "ring or a per_warp or per_warpgroup tile can be");
  if (llvm::all_equal(llvm::map_range(users, [](Operation *user) {
        return std::pair(user->getParentOfType<SpecializeOp>(),
                         getRole(user).index);
      })))
    return success();
  return alloc.emitOpError(
      "is used by several roles, which only a TMA ring can be");
}

/// Orders the ops that fill the same part of an acquired tile.
static LogicalResult protectFills(Value tile) {
  SmallVector<Operation *> fills;
  tile.getParentBlock()->walk([&](Operation *op) {
    if (actsOn<SharedMemory>(op) && hasEffect<MemoryEffects::Write>(op, tile))
      fills.push_back(op);
  });
  for (auto [index, later] : llvm::enumerate(fills))
    for (Operation *earlier : ArrayRef(fills).take_front(index)) {
      if (!TilePart::get(earlier, tile).overlaps(TilePart::get(later, tile)) ||
          insideMutuallyExclusiveRegions(earlier, later))
        continue;
      // Under two conditions, they may well exclude each other.
      bool meet =
          earlier->getParentRegion()->isAncestor(later->getParentRegion()) ||
          later->getParentRegion()->isAncestor(earlier->getParentRegion());
      if (meet && actsOn<GlobalMemory>(earlier))
        return later->emitOpError("overwrites what a copy may still be "
                                  "filling; use copy=registers");
      if (!isBarrier(later->getPrevNode(), Scope::Block)) {
        ImplicitLocOpBuilder builder(later->getLoc(), later);
        BarrierOp::create(builder, Scope::Block);
      }
    }
  return success();
}

/// Other blocks must not signal the tile's mbarrier before it is set up. Tiles
/// that follow each other share the barrier.
static void protectGathered(AllocOp alloc) {
  Operation *next = alloc;
  while (isa<AllocOp>(next))
    next = next->getNextNode();
  ImplicitLocOpBuilder builder(alloc.getLoc(), next);
  if (!isBarrier(next, Scope::Cluster))
    BarrierOp::create(builder, Scope::Cluster, /*relaxed=*/true);
}

static LogicalResult insertBarriers(gpu::GPUFuncOp kernel) {
  auto allocs = llvm::to_vector(kernel.getOps<AllocOp>());
  WalkResult branches = kernel.walk([](Operation *op) {
    return op->getNumSuccessors() ? WalkResult::interrupt()
                                  : WalkResult::advance();
  });
  if (!allocs.empty() && branches.wasInterrupted())
    return kernel.emitOpError("uses shared tiles, so its control flow must be "
                              "scf ops, not branches");

  for (AllocOp alloc : allocs) {
    if (failed(verifyOneRole(alloc)))
      return failure();
    if (auto ring = dyn_cast<TypedValue<RingType>>(alloc.getResult());
        ring && ring.getType().usesTma()) {
      protectMbarriers(alloc, kernel);
      protectWaits(ring);
      protectReleases(ring);
    }
    if (alloc.isGathered())
      protectGathered(alloc);
    for (Operation *user : alloc->getUsers())
      if (auto acquire = dyn_cast<AcquireOp>(user))
        for (Value tile : acquire.getTiles())
          if (failed(protectFills(tile)))
            return failure();
  }
  insertGridWait(kernel);
  Hazards hazards(kernel);
  return visit(kernel.getBody(), hazards);
}

namespace {
struct InsertBarriersPass
    : mlir::tilegemm::impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), insertBarriers)))
      signalPassFailure();
  }
};
} // namespace
