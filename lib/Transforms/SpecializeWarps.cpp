//===- SpecializeWarps.cpp - Producer and consumer roles ------------------===//

#include "PingPong.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "tilegemm/Config/TilePlan.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_SPECIALIZEWARPSPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static bool isProducerOp(Operation *op) {
  return isa<AcquireOp, TmaLoadOp, CommitOp, CloseOp>(op) &&
         llvm::any_of(op->getOperandTypes(), [](Type type) {
           auto ring = dyn_cast<RingType>(type);
           return ring && ring.usesTma();
         });
}

/// Whether both roles can execute `op`: control flow, and scalars and cursors.
static bool isCommonOp(Operation *op) {
  if (isa_and_nonnull<TileGemmDialect>(op->getDialect()))
    return isa<CursorOp, AdvanceOp>(op);
  return isa_and_nonnull<scf::SCFDialect>(op->getDialect()) ||
         wouldOpBeTriviallyDead(op);
}

/// Erases the ops for which `keep` is false. Loops that carried their results
/// carry poison instead, until the clean-up drops it.
static void filter(Region &role, function_ref<bool(Operation *)> keep) {
  role.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (keep(op))
      return WalkResult::advance();
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    for (Value result : op->getResults())
      result.replaceAllUsesWith(
          ub::PoisonOp::create(builder, result.getType()));
    op->erase();
    return WalkResult::skip();
  });
}

static LogicalResult cleanUp(gpu::GPUFuncOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  scf::ForOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  scf::IfOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  // Folding could turn a use of poison into any value, unnoticed.
  (void)applyPatternsGreedily(kernel, std::move(patterns),
                              GreedyRewriteConfig().enableFolding(false));
  WalkResult result = kernel.walk([](ub::PoisonOp poison) {
    // Poison is a constant, so it has lost its location.
    poison->user_begin()->emitError("the producer and the consumers both need "
                                    "a value used here; use specialize=off");
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}

/// The op that makes `kernel` depend on having just the warps that it has.
static Operation *findObstacle(gpu::GPUFuncOp kernel) {
  Operation *obstacle = nullptr;
  kernel.walk([&](Operation *op) {
    auto barrier = dyn_cast<BarrierOp>(op);
    if (isa<gpu::BarrierOp, gpu::BlockDimOp, gpu::GlobalIdOp, gpu::AllReduceOp,
            gpu::NumSubgroupsOp, GridWaitOp>(op) ||
        (barrier && barrier.getScope() >= Scope::Block) ||
        op->getNumSuccessors() > 0)
      obstacle = op;
  });
  return obstacle;
}

static LogicalResult specialize(gpu::GPUFuncOp kernel) {
  Config config = getKernelConfig(kernel);
  if (!config.specialize || !holdsOp<TmaLoadOp>(kernel) ||
      !kernel.getOps<SpecializeOp>().empty())
    return success();
  if (Operation *obstacle = findObstacle(kernel)) {
    obstacle->emitRemark("this op needs the whole block, so the kernel's warps "
                         "are not specialised");
    return success();
  }

  int numConsumers = getNumWarps(kernel);
  config.copy = CopyMode::Tma;
  RegisterBudget budget = getRegisterBudget(config, numConsumers);
  if (budget.numWarps > kMaxWarpsPerBlock)
    return kernel.emitError("the block has no room for a producer warp; use "
                            "specialize=off");
  kernel.setKnownBlockSize(ArrayRef{budget.numWarps * kWarpSize, 1, 1});

  Block &body = kernel.front();
  ImplicitLocOpBuilder builder(kernel.getLoc(), body.getTerminator());
  auto roles = SpecializeOp::create(
      builder, builder.getDenseI32ArrayAttr({numConsumers, 1}),
      config.pingpong ? builder.getDenseI32ArrayAttr({2, 1}) : nullptr,
      budget.producer
          ? builder.getDenseI32ArrayAttr({budget.consumer, budget.producer})
          : nullptr,
      /*rolesCount=*/2);
  Region &consumers = roles.getRoles()[0], &producer = roles.getRoles()[1];
  Block &work = consumers.emplaceBlock();
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(body.begin(), roles->getIterator())))
    if (!isa<AllocOp>(op))
      op.moveBefore(&work, work.end());
  IRMapping mapping;
  consumers.cloneInto(&producer, mapping);

  filter(consumers, [](Operation *op) { return !isProducerOp(op); });
  filter(producer, [](Operation *op) {
    return isProducerOp(op) || isCommonOp(op) ||
           op->hasTrait<OpTrait::IsTerminator>();
  });
  // The clean-up comes last, since it dissolves loops of one iteration.
  if (config.pingpong && failed(alternateTiles(consumers)))
    return failure();
  return cleanUp(kernel);
}

namespace {
struct SpecializeWarpsPass
    : mlir::tilegemm::impl::SpecializeWarpsPassBase<SpecializeWarpsPass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), specialize)))
      signalPassFailure();
  }
};
} // namespace
