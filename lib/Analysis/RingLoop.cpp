//===- RingLoop.cpp - A loop that can be pipelined ------------------------===//

#include "tilegemm/Analysis/RingLoop.h"

#include "tilegemm/Analysis/GlobalWrites.h"
#include "tilegemm/Dialect/Effects.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;

SmallVector<unsigned> RingLoop::getCursors() const {
  llvm::SmallSetVector<unsigned, 2> cursors;
  for (const RingSteps &ring : rings)
    cursors.insert(ring.cursor);
  return llvm::to_vector(cursors);
}

AdvanceOp RingLoop::getAdvance(unsigned cursor) {
  return loop.getYieldedValues()[cursor].getDefiningOp<AdvanceOp>();
}

RingType RingLoop::getRingType() {
  auto types = llvm::map_to_vector(
      rings, [](RingSteps &ring) { return ring.acquire.getRing().getType(); });
  return *llvm::min_element(types, [](RingType left, RingType right) {
    return left.getNumStages() < right.getNumStages();
  });
}

Fillers RingLoop::getFillers() {
  Block *body = loop.getBody();
  DenseSet<Operation *> needed;
  for (RingSteps &ring : rings)
    for (Operation *user : ring.acquire->getUsers())
      needed.insert(body->findAncestorOpInBlock(*user));
  for (Operation &op : llvm::reverse(*body))
    if (needed.contains(&op) && !isa<AcquireOp>(op))
      for (Value input : getUsedValues(&op))
        needed.insert(input.getDefiningOp());

  Fillers fillers;
  DenseSet<Operation *> late;
  auto isLate = [&](Value input) {
    return late.contains(input.getDefiningOp());
  };
  auto isFragment = llvm::IsaPred<FragmentType>;
  bool isByThreads = getRingType().getFiller() == Filler::Threads;
  for (Operation &op : *body) {
    if (!needed.contains(&op) || isa<AcquireOp>(op))
      continue;
    Effects effects(&op);
    bool fills = effects.mayTouch<SharedMemory>();
    if (effects.mayTouch<GlobalMemory>() &&
        (fills ? !isByThreads
               : llvm::any_of(op.getResultTypes(), isFragment))) {
      fillers.copies.push_back(&op);
    } else if (fills || llvm::any_of(getUsedValues(&op), isLate)) {
      fillers.writes.push_back(&op);
    } else {
      fillers.addressing.push_back(&op);
      continue;
    }
    late.insert(&op);
  }
  return fillers;
}

/// Whether `op` does no harm for an iteration that the loop does not have.
static bool isHarmlessPastEnd(Operation *op, scf::ForOp loop) {
  if (isPure(op) || isa<TmaLoadOp, WriteOp>(op))
    return true;
  if (!op->hasTrait<MasksEdges>())
    return false;
  // The matrix and its batch indices.
  auto place = llvm::filter_to_vector(op->getOperands(), [](Value operand) {
    return isa<MemRefType, IntegerType>(operand.getType());
  });
  return llvm::all_of(
             ArrayRef(place).drop_back(2),
             [&](Value value) { return loop.isDefinedOutsideOfLoop(value); }) &&
         findWrites(loop->getParentOfType<gpu::GPUFuncOp>(), place.front())
             .empty();
}

bool RingLoop::canRunPastEnd() {
  Fillers fillers = getFillers();
  return llvm::all_of(fillers.getAll(), [&](Operation *op) {
    return isHarmlessPastEnd(op, loop);
  });
}

namespace {
/// Why a loop cannot be skewed. Without a reason, it can.
struct Obstacle {
  Operation *op = nullptr;
  const char *reason = nullptr;
};
} // namespace

/// Why the filler `op` cannot run some iterations early, or null.
static const char *findReasonToWait(RingLoop &match, Operation *op) {
  for (Value input : getUsedValues(op))
    if (!isa<CursorType>(input.getType()) &&
        llvm::is_contained(match.loop.getRegionIterArgs(), input))
      return "a copy depends on a value that the loop carries";
  // The op that then fills it would be taken for a reader.
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<SharedType>))
    return "it passes an acquired tile on before filling it";
  if (holdsOp<CopyOp>(op))
    return "its copies are not chosen yet; run tg-lower-copies first";

  auto isUnsafe = [&](const MemoryEffects::EffectInstance &effect) {
    Value value = effect.getValue();
    if (isa<MemoryEffects::Read>(effect.getEffect()))
      return !Effects::isOn<GlobalMemory>(effect);
    return !value || llvm::none_of(match.rings, [&](RingSteps &ring) {
      return value.getDefiningOp() == ring.acquire ||
             (value == ring.acquire.getRing() &&
              Effects::isOn<RingProducer>(effect));
    });
  };
  return Effects(op).mayHave(isUnsafe)
             ? "a copy depends on this op, which cannot safely run ahead"
             : nullptr;
}

/// Whether `copy` may go ahead of `write`, as the schedule has it.
static bool mayOvertake(Operation *copy, Operation *write) {
  if (copy->isBeforeInBlock(write))
    return true;
  return llvm::none_of(getUsedValues(copy), [&](Value input) {
    return input.getDefiningOp() == write ||
           (isa<SharedType>(input.getType()) &&
            getUsedValues(write).contains(input) &&
            TilePart::get(copy, input).overlaps(TilePart::get(write, input)));
  });
}

static Obstacle findCursor(RingLoop &match, RingSteps &ring) {
  auto carried = match.loop.getRegionIterArgs();
  ring.cursor = llvm::find(carried, ring.acquire.getCursor()) - carried.begin();
  AdvanceOp advance =
      ring.cursor < carried.size() ? match.getAdvance(ring.cursor) : nullptr;
  if (!advance || advance.getCursor() != carried[ring.cursor] ||
      advance.getRing().getType().getNumStages() !=
          ring.acquire.getRing().getType().getNumStages())
    return {ring.acquire, "it does not carry the cursor and advance it once"};
  return {};
}

static Obstacle findRingOps(RingLoop &match) {
  constexpr const char *irregular =
      "it does not acquire, commit, wait for and release just one stage of "
      "each ring, in that order";
  llvm::MapVector<Value, RingSteps> rings;
  // Each step must follow the one before it, at the same cursor.
  auto record = [&](auto op, auto slot, auto before) {
    RingSteps &ring = rings[op.getRing()];
    bool isFirst = !std::exchange(ring.*slot, op);
    return isFirst && op->getBlock() == match.loop.getBody() && ring.*before &&
           (ring.*before).getCursor() == op.getCursor();
  };
  Operation *stray = nullptr;
  match.loop.walk([&](Operation *op) {
    using Steps = RingSteps;
    bool fits =
        TypeSwitch<Operation *, bool>(op)
            .Case([&](AcquireOp op) {
              return record(op, &Steps::acquire, &Steps::acquire);
            })
            .Case([&](CommitOp op) {
              return record(op, &Steps::commit, &Steps::acquire);
            })
            .Case([&](WaitOp op) {
              return record(op, &Steps::wait, &Steps::commit);
            })
            .Case([&](ReleaseOp op) {
              return record(op, &Steps::release, &Steps::wait);
            })
            .Default([](Operation *op) { return !actsOn<RingConsumer>(op); });
    if (!fits && !stray)
      stray = op;
  });
  if (stray)
    return {stray, irregular};

  RingType first = rings.front().second.acquire.getRing().getType();
  for (auto &[value, ring] : rings) {
    if (!ring.release)
      return {ring.acquire, irregular};
    if (Obstacle obstacle = findCursor(match, ring); obstacle.reason)
      return obstacle;
    RingType type = ring.acquire.getRing().getType();
    if (type.getFiller() != first.getFiller() &&
        !(type.usesTma() && first.usesTma()))
      return {ring.acquire, "its rings are filled in different ways"};
    if ((type.getNumStages() == 1) != (first.getNumStages() == 1))
      return {ring.acquire, "one of its rings has a single stage"};
    match.rings.push_back(ring);
  }
  return {};
}

static Obstacle findObstacle(RingLoop &match) {
  if (Obstacle obstacle = findRingOps(match); obstacle.reason)
    return obstacle;
  Fillers fillers = match.getFillers();
  for (Operation *op : fillers.getAll())
    if (const char *reason = findReasonToWait(match, op))
      return {op, reason};
  for (Operation *copy : fillers.copies)
    for (Operation *write : fillers.writes)
      if (!mayOvertake(copy, write))
        return {copy, "a copy has to follow a write to the same stage"};

  // A TMA ring may need no barrier but the one after its allocation.
  constexpr const char *synchronised = "its barriers are already placed";
  for (RingSteps &ring : match.rings)
    if (Operation *next = ring.acquire.getRing().getDefiningOp()->getNextNode();
        actsOn<ThreadOrder>(next))
      return {next, synchronised};
  // The walk sees an op before those around it.
  Obstacle found;
  match.loop.walk([&](Operation *op) {
    if (actsOn<ThreadOrder>(op))
      found = {op, synchronised};
    else if (Effects(op).mayWrite<GlobalMemory>())
      found = {op,
               "it may write to global memory that a later iteration copies"};
    return found.reason ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (found.reason)
    return found;
  if (llvm::any_of(match.loop.getYieldedValues(), llvm::IsaPred<BlockArgument>))
    return {match.loop.getBody()->getTerminator(),
            "it yields a block argument, not a value that it computes"};
  if (match.loop.getUnsignedCmp())
    return {match.loop, "its bounds are unsigned"};
  return {};
}

FailureOr<RingLoop> RingLoop::match(scf::ForOp loop) {
  RingLoop match{loop};
  if (auto [op, reason] = findObstacle(match); reason) {
    emitRemark(op->getLoc(), "loop not pipelined: ") << reason;
    return failure();
  }
  return match;
}
