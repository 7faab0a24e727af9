//===- Pipeline.cpp - Software pipelining ---------------------------------===//

#include "LoopSchedule.h"
#include "Loops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_PIPELINEPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// Frees the stages that were filled for iterations past the loop's end.
static void drain(RingLoop &match) {
  ImplicitLocOpBuilder builder(match.loop.getLoc(), match.loop->getNextNode());
  if (!match.getRingType().usesTma()) {
    for (RingSteps &ring : match.rings)
      DrainOp::create(builder, ring.acquire.getRing());
    return;
  }

  // The mbarriers count every stage, so each must be waited for and released.
  for (unsigned index : match.getCursors()) {
    Value cursor = match.loop.getResult(index);
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(cursor.getUses()));
    for (int i = 1; i < match.getRingType().getNumStages(); ++i) {
      for (RingSteps &ring : match.rings)
        if (ring.cursor == index) {
          WaitOp::create(builder, ring.acquire.getRing(), cursor);
          ReleaseOp::create(builder, ring.acquire.getRing(), cursor);
        }
      cursor =
          AdvanceOp::create(builder, match.getAdvance(index).getRing(), cursor);
    }
    for (OpOperand *use : uses)
      use->set(cursor);
  }
}

/// Makes the fillers repeat the first iteration for those past the loop's end.
static void keepFillersInBounds(RingLoop &match) {
  Fillers fillers = match.getFillers();
  DenseSet<Operation *> ops(llvm::from_range, fillers.getAll());
  Block *body = match.loop.getBody();
  auto builder = ImplicitLocOpBuilder::atBlockBegin(match.loop.getLoc(), body);
  Value position = match.loop.getInductionVar(),
        first = match.loop.getLowerBound();
  // Unsigned, so that a position that has wrapped round is outside too.
  Value isInside = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ult,
      arith::SubIOp::create(builder, position, first),
      arith::SubIOp::create(builder, match.loop.getUpperBound(), first));
  position.replaceUsesWithIf(
      arith::SelectOp::create(builder, isInside, position, first),
      [&](OpOperand &use) {
        return ops.contains(body->findAncestorOpInBlock(*use.getOwner()));
      });
}

static bool wantsSkew(ArrayRef<AcquireOp> acquires, const Config &config) {
  bool wants = false;
  for (AcquireOp acquire : acquires) {
    RingType ring = acquire.getRing().getType();
    // A producer warp runs ahead by itself.
    if (ring.usesTma() && config.specialize)
      return false;
    wants |= ring.getNumStages() > 1 ||
             (config.prefetch && ring.getFiller() == Filler::Threads);
  }
  return wants;
}

/// Null, after a remark, unless the loop counts.
static scf::ForOp uplift(scf::WhileOp loop) {
  // Upstream gives the counter's last value as the result, and not the next.
  bool usesCounter = llvm::any_of(loop.getResults(), [](Value result) {
    return result.getType().isIntOrIndex() && !result.use_empty();
  });
  IRRewriter rewriter(loop);
  if (!usesCounter)
    if (auto counted = scf::upliftWhileToForLoop(rewriter, loop);
        succeeded(counted))
      return *counted;
  emitRemark(loop.getLoc(), "loop not pipelined: it cannot become an scf.for");
  return nullptr;
}

static LogicalResult pipeline(Operation *op, const Config &config) {
  auto loop = isa<scf::WhileOp>(op) ? uplift(cast<scf::WhileOp>(op))
                                    : dyn_cast<scf::ForOp>(op);
  if (!loop)
    return success();
  FailureOr<RingLoop> match = RingLoop::match(loop);
  if (failed(match))
    return success();

  // TMA is not masked, and an empty matrix has no tensor map to run ahead in.
  bool canRunPastEnd = match->canRunPastEnd();
  if (match->getRingType().usesTma() || !canRunPastEnd)
    skipIfEmpty(loop);
  if (!canRunPastEnd)
    keepFillersInBounds(*match);
  Schedule schedule = scheduleLoop(*match, config);
  drain(*match);

  scf::PipeliningOption options;
  options.getScheduleFn = [&](scf::ForOp, Schedule &out) { out = schedule; };
  options.supportDynamicLoops = true;
  // The copies simply run past the end, where they are harmless.
  options.peelEpilogue = false;
  options.predicateFn = [](RewriterBase &, Operation *op, Value) { return op; };
  IRRewriter rewriter(match->loop);
  Location loc = match->loop.getLoc();
  if (failed(scf::pipelineForLoop(rewriter, match->loop, options)))
    return emitError(loc, "cannot pipeline this loop; use stages=1");
  return success();
}

static LogicalResult pipelineLoops(gpu::GPUFuncOp kernel) {
  Config config = getKernelConfig(kernel);
  llvm::MapVector<Operation *, SmallVector<AcquireOp>> loops;
  kernel.walk([&](AcquireOp acquire) {
    if (auto loop = acquire->getParentOfType<LoopLikeOpInterface>())
      loops[loop].push_back(acquire);
  });
  for (auto &[loop, acquires] : loops)
    if (wantsSkew(acquires, config) && failed(pipeline(loop, config)))
      return failure();
  return success();
}

namespace {
struct PipelinePass : mlir::tilegemm::impl::PipelinePassBase<PipelinePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), pipelineLoops)))
      signalPassFailure();
  }
};
} // namespace
