//===- PingPong.cpp - Two groups of consumers -----------------------------===//
//
//     group 0   | K loop 0 | epilogue 0 | K loop 2 | epilogue 2 |
//     group 1              | K loop 1   | epilogue 1 | K loop 3 |
//
// The turns keep the tensor cores to one group at a time. They also keep a
// group from waiting for a stage more than a lap ahead, which the parity of an
// mbarrier could not tell from the present one.
//
//===----------------------------------------------------------------------===//

#include "PingPong.h"

#include "Loops.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "tilegemm/Analysis/GlobalWrites.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Effects.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// The ops of a tile's iteration that use the ring.
struct KLoop {
  Operation *first, *last;
  Value ring;
  /// Null if there is one k tile, and canonicalisation has removed the loop.
  scf::ForOp loop;
};
} // namespace

static AdvanceOp findAdvance(Value cursor, Value next) {
  auto advance = next.getDefiningOp<AdvanceOp>();
  return advance && advance.getCursor() == cursor ? advance : nullptr;
}

/// It advances, once an iteration, the one cursor that `outer` carries.
static std::optional<KLoop> findKLoop(scf::ForOp outer) {
  if (outer.getNumResults() != 1 || !outer->use_empty() ||
      !isa<CursorType>(outer.getResult(0).getType()))
    return std::nullopt;
  Value cursor = outer.getRegionIterArg(0), next = outer.getYieldedValues()[0];
  if (AdvanceOp advance = findAdvance(cursor, next);
      advance && next.hasOneUse()) {
    KLoop found = {advance, advance, advance.getRing(), nullptr};
    for (Operation *user : cursor.getUsers()) {
      Operation *op = outer.getBody()->findAncestorOpInBlock(*user);
      if (isa<LoopLikeOpInterface>(user))
        return std::nullopt;
      found.first = op->isBeforeInBlock(found.first) ? op : found.first;
      found.last = found.last->isBeforeInBlock(op) ? op : found.last;
    }
    return found;
  }

  auto inner = next.getDefiningOp<scf::ForOp>();
  if (!inner || !cursor.hasOneUse() || *cursor.user_begin() != inner ||
      inner.getTiedLoopResult(&*cursor.use_begin()) != next)
    return std::nullopt;
  BlockArgument carried = inner.getTiedLoopRegionIterArg(&*cursor.use_begin());
  if (AdvanceOp advance =
          findAdvance(carried, inner.getTiedLoopYieldedValue(carried)->get()))
    return KLoop{inner, inner, advance.getRing(), inner};
  return std::nullopt;
}

/// Whether one tile's accesses to global memory may have to follow another's.
static bool needsOrder(scf::ForOp outer) {
  SmallVector<Operation *> writes = findWrites(outer, /*memref=*/nullptr);
  if (writes.empty() || hasFinalStores(outer))
    return false;
  emitRemark(writes.front()->getLoc())
      << "another tile may access what this op writes, so the groups of "
         "pingpong=on do not overlap; if none does, give the kernel the "
         "attribute "
      << TileGemmDialect::kFinalStoresAttrName;
  return true;
}

static Int countKTiles(ImplicitLocOpBuilder &builder, scf::ForOp loop) {
  if (!loop)
    return Int::get(builder, 1);
  Int end(builder, builder.createOrFold<arith::MaxSIOp>(loop.getLowerBound(),
                                                        loop.getUpperBound()));
  return (end - loop.getLowerBound() + loop.getStep() - 1) / loop.getStep();
}

/// Lets one group at a time run the K loop, or all of a tile if the tiles need
/// an order.
static void takeTurns(scf::ForOp outer, KLoop inner, Value group) {
  ImplicitLocOpBuilder builder(outer.getLoc(), outer);
  auto isLast = scf::IfOp::create(builder, Int(builder, group) == 1,
                                  /*withElseRegion=*/false);
  builder.setInsertionPoint(isLast.thenYield());
  PassTurnOp::create(builder);
  Block *body = outer.getBody();
  bool isOrdered = needsOrder(outer);
  builder.setInsertionPoint(isOrdered ? &body->front() : inner.first);
  TakeTurnOp::create(builder);
  builder.setInsertionPoint(isOrdered ? body->getTerminator()
                                      : inner.last->getNextNode());
  PassTurnOp::create(builder);
}

/// Gives `group` every other iteration. In the rest it skips the ring's stages,
/// for which it needs only the K loop's bounds.
static void skipOtherTiles(scf::ForOp outer, KLoop inner, Value group) {
  Block *body = outer.getBody();
  SetVector<Operation *> bounds;
  BackwardSliceOptions options(
      [&](Operation *op) { return op->getBlock() == body; });
  options.inclusive = options.omitBlockArguments = true;
  if (scf::ForOp loop = inner.loop)
    for (Value bound :
         {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()})
      (void)getBackwardSlice(bound, &bounds, options);
  SmallVector<Operation *> work;
  for (Operation &op : *body)
    if (!bounds.contains(&op))
      work.push_back(&op);

  auto builder = ImplicitLocOpBuilder::atBlockEnd(outer.getLoc(), body);
  Type i32 = builder.getI32Type();
  Int iteration = getIteration(builder, outer);
  Value cursor = outer.getRegionIterArg(0);
  auto branch = scf::IfOp::create(builder, cursor.getType(),
                                  (iteration.to(i32) & 1) == group,
                                  /*withElseRegion=*/true);
  scf::YieldOp::create(builder, branch.getResults());
  for (Operation *op : work)
    op->moveBefore(branch.thenBlock(), branch.thenBlock()->end());

  builder.setInsertionPointToEnd(branch.elseBlock());
  Int count = countKTiles(builder, inner.loop);
  scf::YieldOp::create(
      builder,
      SkipOp::create(builder, inner.ring, cursor, count.to(i32)).getResult());
}

/// Whether `op` may read from `tile` what an earlier iteration left there.
static bool readsEarlierWrite(Operation *op, Value tile,
                              const DominanceInfo &dominance) {
  if (!isa<SharedType>(tile.getType()) || !tile.getDefiningOp<AllocOp>() ||
      !hasEffect<MemoryEffects::Read>(op, tile))
    return false;
  SmallVector<TilePart> written;
  for (Operation *user : tile.getUsers())
    if (hasEffect<MemoryEffects::Write>(user, tile) &&
        dominance.properlyDominates(user, op))
      written.push_back(TilePart::get(user, tile));
  return !TilePart::get(op, tile).isCoveredBy(written);
}

/// The second group has other threads, and tiles of its own.
static LogicalResult checkEitherGroupCanRun(Region &consumers) {
  DominanceInfo dominance;
  WalkResult result = consumers.walk([&](Operation *op) -> WalkResult {
    if (isa<gpu::SubgroupIdOp, gpu::ThreadIdOp>(op) && !op->use_empty())
      return op->emitOpError("differs between the two groups of pingpong=on; "
                             "take a warp's place from tilegemm.slice");
    for (Value operand : op->getOperands())
      if (readsEarlierWrite(op, operand, dominance))
        return op->emitOpError(
            "may read what an earlier iteration wrote, which pingpong=on gives "
            "to another group; use pingpong=off");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult mlir::tilegemm::alternateTiles(Region &consumers) {
  // Everything outside the loop over tiles would be done twice.
  auto effects = llvm::filter_to_vector(
      llvm::make_pointer_range(consumers.front()), [&](Operation *op) {
        auto load = dyn_cast<memref::LoadOp>(op);
        return load ? !findWrites(op->getParentOfType<gpu::GPUFuncOp>(),
                                  load.getMemRef())
                           .empty()
                    : !isMemoryEffectFree(op);
      });
  auto outer =
      effects.size() == 1 ? dyn_cast<scf::ForOp>(effects.front()) : nullptr;
  if (std::optional<KLoop> inner = outer ? findKLoop(outer) : std::nullopt) {
    if (failed(checkEitherGroupCanRun(consumers)))
      return failure();
    OpBuilder builder(outer);
    Value group = GroupIdOp::create(builder, outer.getLoc());
    takeTurns(outer, *inner, group);
    skipOtherTiles(outer, *inner, group);
    return success();
  }
  return emitError(
      consumers.getLoc(),
      "pingpong=on needs a kernel that is one loop over tiles, which "
      "carries just a cursor through its K loop");
}
