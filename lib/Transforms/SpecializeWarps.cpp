//===- SpecializeWarps.cpp - Producer and consumer roles ------------------===//

#include "PingPong.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "tilegemm/Analysis/ProducerSlice.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/TilePlan.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_SPECIALIZEWARPSPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static void poison(Value value) {
  if (value.use_empty())
    return;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  value.replaceAllUsesWith(
      ub::PoisonOp::create(builder, value.getLoc(), value.getType()));
}

/// Erases the ops for which `keep` is false. Loops that carried their results
/// carry poison instead, until the clean-up drops it.
static void filter(Region &role, function_ref<bool(Operation *)> keep) {
  SmallVector<Operation *> unwanted;
  role.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (keep(op))
      return WalkResult::advance();
    unwanted.push_back(op);
    return WalkResult::skip();
  });
  for (Operation *op : unwanted) {
    for (Value result : op->getResults())
      poison(result);
    op->erase();
  }
}

static void keepOnlyProducer(Region &role) {
  ProducerSlice slice(role.getParentOfType<gpu::GPUFuncOp>());
  filter(role, [&](Operation *op) { return slice.contains(op); });
  // A sum that a loop passes through a branch would keep itself alive.
  role.walk([&](RegionBranchOpInterface branch) {
    SmallVector<Value> carried(branch->getResults());
    for (Region &region : branch->getRegions())
      llvm::append_range(carried, region.getArguments());
    for (Value value : carried)
      if (!slice.contains(value))
        poison(value);
  });
}

static void cleanUp(gpu::GPUFuncOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  scf::ForOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  scf::IfOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  scf::IndexSwitchOp::getCanonicalizationPatterns(patterns,
                                                  kernel.getContext());
  scf::WhileOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  (void)applyPatternsGreedily(kernel, std::move(patterns),
                              GreedyRewriteConfig().enableFolding(false));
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

/// Adds the producer's warps to the block, and ends the kernel with two roles
/// that are still empty.
static FailureOr<SpecializeOp> createRoles(gpu::GPUFuncOp kernel,
                                           Config config) {
  int numConsumers = getNumWarps(kernel);
  // The kernel has TMA loads, whatever its config says.
  config.copy = CopyMode::Tma;
  RegisterBudget budget =
      getRegisterBudget(config, numConsumers, holdsOp<UnfoldOp>(kernel));
  int numProducers = 1;
  for (AllocOp alloc : kernel.getOps<AllocOp>())
    if (auto ring = dyn_cast<TypedValue<RingType>>(alloc.getResult()))
      numProducers = std::max(numProducers, countAsyncWarps(ring));
  budget.numWarps =
      std::max(budget.numWarps,
               numConsumers * config.getNumConsumerGroups() + numProducers);
  if (budget.numWarps > kMaxWarpsPerBlock)
    return kernel.emitError("the block has no room for a producer warp; use "
                            "specialize=off");
  kernel.setKnownBlockSize(ArrayRef{budget.numWarps * kWarpSize, 1, 1});

  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel.front().getTerminator());
  return SpecializeOp::create(
      builder, builder.getDenseI32ArrayAttr({numConsumers, numProducers}),
      config.pingpong ? builder.getDenseI32ArrayAttr({2, 1}) : nullptr,
      budget.producer
          ? builder.getDenseI32ArrayAttr({budget.consumer, budget.producer})
          : nullptr,
      /*rolesCount=*/2);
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

  if (Operation *obstacle = ProducerSlice(kernel).findObstacle()) {
    obstacle->emitRemark("a copy depends on this op, which a producer warp "
                         "cannot repeat, so the kernel's warps are not "
                         "specialised");
    return success();
  }

  FailureOr<SpecializeOp> roles = createRoles(kernel, config);
  if (failed(roles))
    return failure();
  Region &consumers = roles->getRoles()[0], &producer = roles->getRoles()[1];
  Block &work = consumers.emplaceBlock();
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(kernel.front().begin(), (*roles)->getIterator())))
    if (!isa<AllocOp>(op))
      op.moveBefore(&work, work.end());
  IRMapping mapping;
  consumers.cloneInto(&producer, mapping);

  filter(consumers, [](Operation *op) { return !isProducerOp(op); });
  keepOnlyProducer(producer);
  // The clean-up comes last, since it dissolves loops of one iteration.
  if (config.pingpong && failed(alternateTiles(consumers)))
    return failure();
  cleanUp(kernel);
  return success();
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
