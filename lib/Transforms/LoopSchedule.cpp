//===- LoopSchedule.cpp - The order of a pipelined loop -------------------===//
//
// With S stages and the k slices 0 to n, the body for tile t becomes:
//
//     acquire(t + S-1)
//     read slice 1;  some copies for t + S-1;  mma slice 0
//     read slice 2;  more copies;              mma slice 1
//     ...
//     commit(t + S-1);  release(t);  wait(t + 1)
//     read slice 0 of t + 1;                   mma slice n
//
// Each fragment is read one slice early, across tiles too, and the one barrier
// in `wait` also frees the stage that the next iteration fills. A copy through
// registers loads during the first slices and writes just before the commit.
//
// wgmma, which has no fragments, and interleave=off wait at the top instead.
// Several rings take each step together, as if they were one.
//
//===----------------------------------------------------------------------===//

#include "LoopSchedule.h"

#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

using Ops = SmallVector<Operation *>;

/// Splits a copy along its outermost register digit, so that the parts can be
/// spread out.
static void split(AsyncCopyOp copy) {
  RegisterLayout part = copy.getLayout().getValue();
  if (part.reg.empty())
    return;
  Digit outermost = part.reg.back();
  part.reg.pop_back();
  if (outermost.stride == 1 || part.findError())
    return;
  OpBuilder builder(copy);
  for (int i = 0; i < outermost.extent; ++i) {
    auto clone = cast<AsyncCopyOp>(builder.clone(*copy));
    clone.setLayoutAttr(LayoutAttr::get(copy.getContext(), part));
    clone.setOffset(toCoord(copy.getOffset()) + evaluate({outermost}, i));
  }
  copy.erase();
}

namespace {
/// Reads from the stage, and then what is computed from them.
struct Slice {
  Ops earlyReads, lateReads, math;
};

class Scheduler {
public:
  Scheduler(RingLoop &match, const Config &config);
  Schedule build();

private:
  void sortConsumers();
  bool isReadEarly(ReadOp read) const;

  void add(ArrayRef<Operation *> ops, unsigned lag) {
    for (Operation *op : ops)
      schedule.emplace_back(op, lag);
  }
  template <typename Op>
  void add(Op RingSteps::*step, unsigned lag) {
    add(match.getAll(step), lag);
  }
  void addWrites(unsigned lag);
  void buildInterleaved();
  void buildWaitFirst();
  void separateCursor(unsigned cursor);

  RingLoop &match;
  const Config &config;
  /// That of the math.
  unsigned lastLag;
  Schedule schedule;

  Fillers fillers;
  SmallVector<Slice> slices;
  /// Whether some op other than `read` uses the stage.
  bool usesTilesDirectly = false;
};
} // namespace

Scheduler::Scheduler(RingLoop &match, const Config &config)
    : match(match), config(config),
      lastLag(std::max(1, match.getRingType().getNumStages() - 1)) {
  if (config.interleave)
    match.loop.walk(split);
  fillers = match.getFillers();
  sortConsumers();
}

/// Whether `double_buffer` covers all that `read` feeds. One that feeds no mma
/// counts as A.
bool Scheduler::isReadEarly(ReadOp read) const {
  OperandSet operands = findMmaOperands(read);
  return (operands == OperandSet::None ? OperandSet::A : operands) -
             config.doubleBuffer ==
         OperandSet::None;
}

void Scheduler::sortConsumers() {
  DenseSet<Operation *> others(llvm::from_range, fillers.getAll());
  for (RingSteps &ring : match.rings)
    others.insert_range(Ops{ring.acquire, ring.commit, ring.wait, ring.release,
                            match.getAdvance(ring.cursor)});
  Ops waits = match.getAll(&RingSteps::wait);

  slices.emplace_back();
  // What comes before the first read is no slice of its own.
  bool hasRead = false, isComplete = false;
  for (Operation &op : match.loop.getBody()->without_terminator()) {
    if (others.contains(&op))
      continue;
    auto read = dyn_cast<ReadOp>(op);
    if (!read || !llvm::is_contained(waits, read.getTile().getDefiningOp())) {
      slices.back().math.push_back(&op);
      isComplete = hasRead;
      continue;
    }
    if (std::exchange(isComplete, false))
      slices.emplace_back();
    hasRead = true;
    (isReadEarly(read) ? slices.back().earlyReads : slices.back().lateReads)
        .push_back(read);
  }
  for (Operation *wait : waits)
    for (Operation *user : wait->getUsers())
      usesTilesDirectly |=
          !isa<ReadOp>(user) || user->getBlock() != match.loop.getBody();
}

/// Copies through registers need their stage only now.
void Scheduler::addWrites(unsigned lag) {
  if (match.getRingType().getFiller() == Filler::Threads)
    add(&RingSteps::acquire, lag);
  add(fillers.writes, lag);
  add(&RingSteps::commit, lag);
}

void Scheduler::buildInterleaved() {
  ArrayRef<Operation *> copies = fillers.copies;
  bool async = match.getRingType().getFiller() != Filler::Threads;
  if (async)
    add(&RingSteps::acquire, 0);
  // Loads to registers must have the rest of the iteration to arrive.
  size_t last = slices.size() - 1;
  size_t span =
      std::max<size_t>(1, async ? last : std::min(copies.size(), last / 2));

  for (auto [index, slice] : llvm::enumerate(slices)) {
    add(slice.lateReads, lastLag);
    if (index < last)
      add(slices[index + 1].earlyReads, lastLag);
    for (auto [position, copy] : llvm::enumerate(copies))
      if (position * span / copies.size() == index)
        add(copy, 0);
    if (index == last) {
      addWrites(0);
      add(&RingSteps::release, lastLag);
      add(&RingSteps::wait, lastLag - 1);
      add(slices.front().earlyReads, lastLag - 1);
    }
    add(slice.math, lastLag);
  }
}

void Scheduler::buildWaitFirst() {
  RingType ring = match.getRingType();
  auto addCopies = [&] {
    if (ring.getFiller() != Filler::Threads)
      add(&RingSteps::acquire, 0);
    add(fillers.copies, 0);
  };
  // With one stage, only the loads run ahead.
  if (ring.getNumStages() == 1)
    addWrites(lastLag);
  if (ring.getFiller() == Filler::Threads)
    addCopies();
  add(&RingSteps::wait, lastLag);

  Ops consumers = slices.front().earlyReads;
  for (auto [index, slice] : llvm::enumerate(slices)) {
    llvm::append_range(consumers, slice.lateReads);
    if (index + 1 < slices.size())
      llvm::append_range(consumers, slices[index + 1].earlyReads);
    llvm::append_range(consumers, slice.math);
  }
  // Threads are free to copy while wgmma runs.
  auto *idle = llvm::find_if(consumers, llvm::IsaPred<MmaWaitOp>);
  size_t before = idle == consumers.end() ? 0 : idle - consumers.begin();
  add(ArrayRef(consumers).take_front(before), lastLag);
  if (ring.getFiller() == Filler::CpAsync)
    addCopies();
  if (ring.getNumStages() > 1 && !ring.usesTma() && before)
    addWrites(0);
  add(ArrayRef(consumers).drop_front(before), lastLag);
  add(&RingSteps::release, lastLag);

  // TMA's acquire blocks, so it comes after this warp's own release.
  if (ring.usesTma())
    addCopies();
  if (ring.getNumStages() > 1 && (ring.usesTma() || !before))
    addWrites(0);
}

void Scheduler::separateCursor(unsigned cursor) {
  std::map<unsigned, SmallVector<OpOperand *>> usesByLag;
  for (auto [op, lag] : schedule)
    for (OpOperand &use : match.loop.getRegionIterArg(cursor).getUses())
      if (op->isAncestor(use.getOwner()) && lag != lastLag)
        usesByLag[lag].push_back(&use);

  IRRewriter rewriter(match.loop);
  Value ring = match.getAdvance(cursor).getRing();
  for (auto &[lag, uses] : usesByLag) {
    auto addCursor = [&, lag = lag,
                      &uses = uses](OpBuilder &builder, Location loc,
                                    ArrayRef<BlockArgument> cursors) {
      for (OpOperand *use : uses)
        use->set(cursors.front());
      auto advance = AdvanceOp::create(builder, loc, ring, cursors.front());
      add({advance}, lag);
      return SmallVector<Value>{advance};
    };
    Value start = match.loop.getInitArgs()[cursor];
    match.loop = cast<scf::ForOp>(*match.loop.replaceWithAdditionalYields(
        rewriter, start, /*replaceInitOperandUsesInLoop=*/false, addCursor));
  }
}

Schedule Scheduler::build() {
  for (unsigned cursor : match.getCursors())
    add({match.getAdvance(cursor)}, lastLag);
  add(fillers.addressing, 0);
  if (config.interleave && !usesTilesDirectly &&
      match.getRingType().getNumStages() > 1)
    buildInterleaved();
  else
    buildWaitFirst();
  for (unsigned cursor : match.getCursors())
    separateCursor(cursor);
  return schedule;
}

Schedule mlir::tilegemm::scheduleLoop(RingLoop &match, const Config &config) {
  return Scheduler(match, config).build();
}
