//===- RingOps.cpp - Allocations and rings --------------------------------===//
//
// Only a TMA ring synchronises by itself. For the others, tg-insert-barriers
// has placed the waits, and these ops just find the stage.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"
#include "Mbarriers.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// The blocks that write to each stage, and so must hear of its release.
static int countWriters(TypedValue<RingType> ring) {
  if (ring.getType().getFiller() != Filler::TmaMulticast)
    return 1;
  return getClusterSize(
      ring.getDefiningOp()->getParentOfType<gpu::GPUFuncOp>());
}

static void initialiseBarriers(ThreadBuilder &builder,
                               TypedValue<RingType> ring) {
  int readers = 1;
  for (Operation *user : ring.getUsers())
    if (isa<ReleaseOp>(user))
      readers = getRole(user).numWarps;
  // The thread that expects TMA's bytes, and each lane that uses cp.async.
  int writers = 1 + countAsyncWarps(ring) * kWarpSize;

  builder.inOneThread(Scope::Block, [&] {
    auto initialise = [&](StageBarrier which, int stage, int arrivals) {
      Value barrier =
          getMbarrier(builder, ring, which, builder.constant(stage));
      NVVM::MBarrierInitOp::create(builder, barrier, builder.constant(arrivals),
                                   Value());
    };
    int numStages = ring.getType().getNumStages();
    if (Operation *sum = ring.getDefiningOp<AllocOp>().getClusterSum()) {
      int numWarps = getRole(sum).numWarps;
      initialise(StageBarrier::Full, numStages, numWarps);
      initialise(StageBarrier::Empty, numStages,
                 numWarps *
                     getClusterSize(sum->getParentOfType<gpu::GPUFuncOp>()));
    }
    for (int stage = 0; stage < numStages; ++stage) {
      initialise(StageBarrier::Full, stage, writers);
      initialise(StageBarrier::Empty, stage, readers * countWriters(ring));
    }
    NVVM::FenceMbarrierInitOp::create(builder);
  });
}

/// Its one phase ends when the block's own warps have arrived, and the other
/// blocks' bytes have landed.
static void initialiseBarrier(ThreadBuilder &builder, AllocOp gathered) {
  SharedTile tile = cast<SharedType>(gathered.getType()).getTile();
  int numWarps = builder.role.numWarps;
  builder.inOneThread(Scope::Block, [&] {
    Value barrier = getMbarrier(builder, gathered);
    NVVM::MBarrierInitOp::create(builder, barrier,
                                 builder.constant(1 + numWarps), Value());
    expectBytes(
        builder, barrier,
        builder.constant(tile.getRowBytes() - numWarps * tile.elementBytes));
    NVVM::FenceMbarrierInitOp::create(builder);
  });
}

static Lowered lowerAlloc(ThreadBuilder &builder, AllocOp op,
                          Operands<AllocOp>) {
  Value pointer =
      builder.advance(builder.kernel.sharedMemory, int64_t(*op.getOffset()));
  if (auto tile = dyn_cast<SharedType>(op.getType());
      tile && tile.getScope() != Scope::Block) {
    Int instance = builder.getWarp() / builder.role.countWarps(tile.getScope());
    pointer =
        builder.advance(pointer, instance * tile.getTile().getSizeInBytes());
  }
  if (op.isGathered())
    initialiseBarrier(builder, op);
  else if (op.getBarriers())
    initialiseBarriers(builder, cast<TypedValue<RingType>>(op.getResult()));
  return {{pointer}};
}

static Lowered lowerCursor(ThreadBuilder &builder, CursorOp,
                           Operands<CursorOp>) {
  Value zero = builder.constant(0);
  return {{zero, zero}};
}

static Lowered lowerAdvance(ThreadBuilder &builder, AdvanceOp op,
                            Operands<AdvanceOp> operands) {
  Cursor cursor(builder, operands.getCursor());
  int numStages = op.getRing().getType().getNumStages();
  if (numStages == 1)
    return {{cursor.stage, cursor.lap ^ 1}};
  Int next = cursor.stage + 1;
  Int wraps = next == numStages;
  return {{wraps.select(builder.constant(0), next),
           wraps.select(cursor.lap ^ 1, cursor.lap)}};
}

static Lowered lowerSkip(ThreadBuilder &builder, SkipOp op,
                         Operands<SkipOp> operands) {
  Cursor cursor(builder, operands.getCursor());
  Int stage = cursor.stage + operands.getCount().front();
  int numStages = op.getRing().getType().getNumStages();
  return {{stage % numStages, (stage / numStages + cursor.lap) & 1}};
}

static Lowered getTiles(ThreadBuilder &builder, RingType type, Value ring,
                        Int stage) {
  PackedTiles packed = type.getStage();
  Value start = builder.advance(ring, stage * packed.bytes);
  Lowered tiles;
  for (int offset : packed.offsets)
    tiles.push_back({builder.advance(start, offset)});
  return tiles;
}

static Int countExpectedBytes(ThreadBuilder &builder, AcquireOp op) {
  Int bytes = builder.constant(0);
  for (Value value : op.getTiles()) {
    if (llvm::any_of(value.getUsers(), llvm::IsaPred<AsyncCopyOp>))
      continue;
    SharedTile tile = cast<SharedType>(value.getType()).getTile();
    bytes = bytes + tile.getNumRows() * tile.getRowBytes();
    for (Operation *user : value.getUsers())
      if (auto load = dyn_cast<TmaLoadOp>(user);
          load && knowsRowsAtAcquire(load))
        bytes = bytes - countOmittedBytes(builder, load);
  }
  return bytes;
}

static Lowered lowerAcquire(ThreadBuilder &builder, AcquireOp op,
                            Operands<AcquireOp> operands) {
  RingType type = op.getRing().getType();
  Cursor cursor(builder, operands.getCursor());
  if (type.usesTma()) {
    // The whole warp waits: ptxas keeps a loop's state in uniform registers,
    // where TMA wants it, only if no single lane spins. On a new barrier, the
    // lap before the first counts as complete.
    int numWarps = std::max(countAsyncWarps(op.getRing()), 1);
    builder.inFirstWarps(numWarps, [&] {
      waitForLap(
          builder,
          getMbarrier(builder, op.getRing(), StageBarrier::Empty, cursor.stage),
          cursor.lap ^ 1);
      Value full =
          getMbarrier(builder, op.getRing(), StageBarrier::Full, cursor.stage);
      builder.inOneThread(numWarps > 1 ? Scope::Block : Scope::Warp, [&] {
        expectBytes(builder, full, countExpectedBytes(builder, op));
      });
    });
  }
  return getTiles(builder, type, operands.getRing().front(), cursor.stage);
}

/// Rings that are committed together share a group of cp.async, so that one
/// ring's wait need not wait for the others' later stages.
static bool leavesGroupToNext(CommitOp op) {
  bool found = false;
  for (auto next = dyn_cast_or_null<CommitOp>(op->getNextNode()); next;
       next = dyn_cast_or_null<CommitOp>(next->getNextNode())) {
    if (next.getRing() == op.getRing())
      return false;
    found |= next.getRing().getType().getFiller() == Filler::CpAsync;
  }
  return found;
}

static void lowerCommit(ThreadBuilder &builder, CommitOp op,
                        Operands<CommitOp> operands) {
  if (op.getRing().getType().getFiller() == Filler::CpAsync &&
      !leavesGroupToNext(op))
    NVVM::CpAsyncCommitGroupOp::create(builder);
  if (int numWarps = countAsyncWarps(op.getRing()))
    builder.inFirstWarps(numWarps, [&] {
      NVVM::CpAsyncMBarrierArriveOp::create(
          builder,
          getMbarrier(builder, op.getRing(), StageBarrier::Full,
                      Cursor(builder, operands.getCursor()).stage),
          /*noinc=*/true);
    });
}

static Lowered lowerWait(ThreadBuilder &builder, WaitOp op,
                         Operands<WaitOp> operands) {
  RingType type = op.getRing().getType();
  Cursor cursor(builder, operands.getCursor());
  if (type.usesTma())
    waitForLap(
        builder,
        getMbarrier(builder, op.getRing(), StageBarrier::Full, cursor.stage),
        cursor.lap);
  return getTiles(builder, type, operands.getRing().front(), cursor.stage);
}

static void lowerRelease(ThreadBuilder &builder, ReleaseOp op,
                         Operands<ReleaseOp> operands) {
  if (op.getRing().getType().usesTma())
    arriveInBlocks(builder,
                   getMbarrier(builder, op.getRing(), StageBarrier::Empty,
                               Cursor(builder, operands.getCursor()).stage),
                   countWriters(op.getRing()));
}

static void lowerClose(ThreadBuilder &builder, CloseOp op,
                       Operands<CloseOp> operands) {
  if (countWriters(op.getRing()) == 1)
    return;
  // Each lane waits as if to acquire one of the stages again.
  Cursor cursor(builder, operands.getCursor());
  Int stage = builder.getLane();
  builder.inFirstWarp([&] {
    builder.onlyIf(stage < op.getRing().getType().getNumStages(), [&] {
      waitForLap(builder,
                 getMbarrier(builder, op.getRing(), StageBarrier::Empty, stage),
                 (stage < cursor.stage).select(cursor.lap, cursor.lap ^ 1));
    });
  });
}

static void lowerDrain(ThreadBuilder &, DrainOp, Operands<DrainOp>) {}

void mlir::tilegemm::addRingLowerings(Lowerings &lowerings) {
  lowerings.add(lowerAlloc);
  lowerings.add(lowerCursor);
  lowerings.add(lowerAdvance);
  lowerings.add(lowerSkip);
  lowerings.add(lowerAcquire);
  lowerings.add(lowerCommit);
  lowerings.add(lowerWait);
  lowerings.add(lowerRelease);
  lowerings.add(lowerClose);
  lowerings.add(lowerDrain);
}
