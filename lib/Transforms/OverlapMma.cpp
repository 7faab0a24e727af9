//===- OverlapMma.cpp - Keep wgmma in flight ------------------------------===//
//
// The plain loop waits for each k tile's wgmma before it issues the next, which
// leaves the tensor cores idle in between. Instead:
//
//     sum = mma_start(sum)
//     for k:  wait(k); sum = mma(k); mma_retire keep 1; release(k - 1)
//     sum = mma_wait(sum); release(last)
//
// A k tile may come in several slices, each with a wgmma and a retire of its
// own. With two or more, threads prepare the next one's fragment meanwhile.
//
//===----------------------------------------------------------------------===//

#include "Loops.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Effects.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_OVERLAPMMAPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// An accumulator that only goes through one wgmma for each slice.
struct Chain {
  MmaStartOp start;
  MmaWaitOp wait;
  BlockArgument sum;
  SmallVector<MmaOp> slices;
};
} // namespace

static std::optional<Chain> matchChain(scf::ForOp loop, MmaStartOp start) {
  SmallVector<MmaOp> slices;
  Operation *last = start;
  do {
    if (!last->hasOneUse())
      return std::nullopt;
    last = *last->user_begin();
    if (auto mma = dyn_cast<MmaOp>(last))
      slices.push_back(mma);
  } while (isa<MmaOp>(last));
  auto wait = dyn_cast<MmaWaitOp>(last);
  auto sum = dyn_cast<BlockArgument>(start.getAccumulator());
  if (!wait || !wait->hasOneUse() || !sum || !sum.hasOneUse() ||
      sum.getOwner() != loop.getBody() ||
      loop.getTiedLoopYieldedValue(sum)->get() != wait)
    return std::nullopt;
  return Chain{start, wait, sum, slices};
}

/// Empty unless the loop's mma ops go through all the chains, slice by slice.
static SmallVector<Chain, 0> matchChains(scf::ForOp loop) {
  SmallVector<Chain, 0> chains;
  for (MmaStartOp start : loop.getOps<MmaStartOp>()) {
    std::optional<Chain> chain = matchChain(loop, start);
    if (!chain)
      return {};
    chains.push_back(*chain);
  }
  auto all = llvm::to_vector(loop.getOps<MmaOp>());
  if (chains.empty() || all.size() % chains.size())
    return {};
  size_t numSlices = all.size() / chains.size();
  for (const Chain &chain : chains) {
    if (chain.slices.size() != numSlices)
      return {};
    // A lone slice's fragment would be overwritten while it is being read.
    for (auto [slice, mma] : llvm::enumerate(chain.slices))
      if ((numSlices == 1 && MmaOp(mma).readsFragment()) ||
          !llvm::is_contained(
              ArrayRef(all).slice(slice * chains.size(), chains.size()), mma))
        return {};
  }
  return chains;
}

/// The loop's one release, if it alone keeps the tiles of every mma.
static ReleaseOp findRelease(scf::ForOp loop) {
  auto releases = llvm::to_vector(loop.getOps<ReleaseOp>());
  if (releases.size() != 1)
    return nullptr;
  ReleaseOp release = releases.front();
  RingType ring = release.getRing().getType();
  if (!ring.usesTma() || ring.getNumStages() < 2)
    return nullptr;

  WalkResult result = loop.walk([&](MmaOp mma) {
    auto isFromRing = [&](Value tile) {
      auto wait = tile.getDefiningOp<WaitOp>();
      if (isa<FragmentType>(tile.getType()))
        return true;
      return wait && wait.getRing() == release.getRing() &&
             wait->getBlock() == loop.getBody();
    };
    return mma->getBlock() == loop.getBody() && mma->isBeforeInBlock(release) &&
                   isFromRing(mma.getA()) && isFromRing(mma.getB())
               ? WalkResult::advance()
               : WalkResult::interrupt();
  });
  return result.wasInterrupted() ? nullptr : release;
}

/// A cursor as a number of stages after another, which is no `advance`.
static std::pair<Value, int> splitCursor(Value cursor) {
  int steps = 0;
  for (; auto advance = cursor.getDefiningOp<AdvanceOp>(); ++steps)
    cursor = advance.getCursor();
  return {cursor, steps};
}

/// How many stages `ahead` is past `behind` in every iteration of `loop`.
static std::optional<int> getLead(Value ahead, Value behind, scf::ForOp loop) {
  auto [first, firstSteps] = splitCursor(ahead);
  auto [second, secondSteps] = splitCursor(behind);
  int lead = firstSteps - secondSteps;
  if (first == second)
    return lead;
  // Each side of a ring takes one stage in an iteration, so the lead stays.
  if (!llvm::is_contained(loop.getRegionIterArgs(), first) ||
      !llvm::is_contained(loop.getRegionIterArgs(), second))
    return std::nullopt;
  auto getStart = [&](Value carried) {
    return splitCursor(
        loop.getTiedLoopInit(cast<BlockArgument>(carried))->get());
  };
  auto [firstStart, firstHead] = getStart(first);
  auto [secondStart, secondHead] = getStart(second);
  if (firstStart != secondStart)
    return std::nullopt;
  return lead + firstHead - secondHead;
}

/// Whether the loop can hold each stage for one more iteration, and still never
/// wait for a stage that only it could free. If not, a remark says where.
static bool hasSpareStage(scf::ForOp loop, ReleaseOp release) {
  int numStages = release.getRing().getType().getNumStages();
  auto allowsIt = [&](Operation *op) {
    if (!actsOn<RingProducer, RingConsumer>(op))
      return true;
    if (op->getBlock() != loop.getBody() ||
        !llvm::is_contained(op->getOperands(), release.getRing()))
      return false;
    if (auto wait = dyn_cast<WaitOp>(op))
      return wait.getCursor() == release.getCursor();
    auto acquire = dyn_cast<AcquireOp>(op);
    if (!acquire)
      return true;
    std::optional<int> lead =
        getLead(acquire.getCursor(), release.getCursor(), loop);
    int numHeld = acquire->isBeforeInBlock(release) ? 2 : 1;
    return lead && *lead + numHeld <= numStages;
  };
  WalkResult result = loop.walk([&](Operation *op) {
    if (allowsIt(op))
      return WalkResult::advance();
    emitRemark(op->getLoc(), "wgmma not kept in flight: this op might then "
                             "wait for a stage that the loop still holds");
    return WalkResult::interrupt();
  });
  return !result.wasInterrupted();
}

/// Ends each slice with an `mma_retire`. Once the first slice is the only one
/// in flight, the stage before is free, so `release` goes there.
static void retireSlices(scf::ForOp loop, ReleaseOp release, size_t numChains) {
  ImplicitLocOpBuilder builder(loop.getLoc(), release);
  auto all = llvm::to_vector(loop.getOps<MmaOp>());
  for (size_t end = all.size(); end > 0; end -= numChains) {
    if (all.size() > numChains)
      builder.setInsertionPointAfter(all[end - 1]);
    release->moveAfter(MmaRetireOp::create(builder, numChains));
  }
}

/// Starts the chain once before `loop`, and waits for it once before `after`.
static void keepPending(scf::ForOp loop, Chain &chain, Operation *after) {
  auto &[start, wait, sum, slices] = chain;
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  OpOperand *initial = loop.getTiedLoopInit(sum);
  initial->set(MmaStartOp::create(builder, initial->get()));

  Value result = loop.getTiedLoopResult(sum);
  sum.setType(start.getType());
  result.setType(start.getType());
  start.replaceAllUsesWith(sum);
  wait.replaceAllUsesWith(wait.getPending());
  start.erase();
  wait.erase();

  builder.setInsertionPoint(after);
  auto finished = MmaWaitOp::create(builder, result);
  result.replaceAllUsesExcept(finished, finished);
}

/// Makes `release` free the stage of the iteration before, whose cursor the
/// loop then carries. The last stage is released before `after`.
static void delayRelease(scf::ForOp loop, ReleaseOp release, Operation *after) {
  IRRewriter rewriter(loop);
  Value none = CursorOp::create(rewriter, loop.getLoc());
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, none, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) {
        return SmallVector<Value>{release.getCursor()};
      }));
  ImplicitLocOpBuilder builder(loop.getLoc(), release);
  auto isLater = scf::IfOp::create(
      builder, Int(builder, loop.getInductionVar()) != loop.getLowerBound(),
      /*withElseRegion=*/false);
  release->moveBefore(isLater.thenYield());
  release.getCursorMutable().assign(loop.getRegionIterArgs().back());
  builder.setInsertionPoint(after);
  ReleaseOp::create(builder, release.getRing(), loop.getResults().back());
}

static void overlap(scf::ForOp loop) {
  ReleaseOp release = findRelease(loop);
  if (!release)
    return;
  SmallVector<Chain, 0> chains = matchChains(loop);
  if (chains.empty() || chains.size() > MmaRetireOp::kMaxKeep ||
      chains.front().slices.empty() || !hasSpareStage(loop, release))
    return;
  retireSlices(loop, release, chains.size());

  // ptxas serialises wgmma if a path without any joins before the wait.
  scf::IfOp branch = skipIfEmpty(loop);
  Operation *after = branch.thenYield();
  // The next group's wgmma should queue up behind the last of this one.
  if (auto pass = dyn_cast_or_null<PassTurnOp>(branch->getNextNode())) {
    OpBuilder(branch.elseYield()).clone(*pass);
    pass->moveBefore(after);
  }
  for (Chain &chain : chains)
    keepPending(loop, chain, after);
  delayRelease(loop, release, after);
}

namespace {
struct OverlapMmaPass
    : mlir::tilegemm::impl::OverlapMmaPassBase<OverlapMmaPass> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation()->walk([&](scf::ForOp loop) { loops.push_back(loop); });
    for (scf::ForOp loop : loops)
      overlap(loop);
  }
};
} // namespace
