//===- SyncOps.cpp - Barriers, fences and roles ---------------------------===//

#include "Lowerings.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// The group's own named barrier; the next one is for its turns.
static Int getBarrierId(ThreadBuilder &builder, Operation *op, Int group) {
  return group * 2 + op->getParentOfType<SpecializeOp>().getFirstBarrier(
                         *builder.role.index);
}

/// A warpgroup's own named barrier; the one before is for its lead.
static Int getWarpgroupBarrierId(ThreadBuilder &builder, int later = 0) {
  Int warpgroup =
      builder.wrap(builder.kernel.warp) / kWarpsPerWarpgroup + later;
  return builder.constant(kLastNamedBarrier) - warpgroup * 2;
}

static void syncWarps(ThreadBuilder &builder, Value id, int numWarps) {
  // Printed with a location, nvvm.barrier does not parse again.
  LLVM::CallIntrinsicOp::create(
      builder,
      builder.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.count"),
      {id, builder.constant(numWarps * kWarpSize)});
}

static void signalWarps(ThreadBuilder &builder, Value id, int numWarps) {
  NVVM::BarrierArriveOp::create(builder, id,
                                builder.constant(numWarps * kWarpSize));
}

static Lowered lowerGroupId(ThreadBuilder &builder, GroupIdOp,
                            Operands<GroupIdOp>) {
  return {{builder.getGroup()}};
}

static void lowerTakeTurn(ThreadBuilder &builder, TakeTurnOp op,
                          Operands<TakeTurnOp>) {
  syncWarps(builder, getBarrierId(builder, op, builder.getGroup()) + 1,
            2 * builder.role.numWarps);
}

static void lowerPassTurn(ThreadBuilder &builder, PassTurnOp op,
                          Operands<PassTurnOp>) {
  Value id = getBarrierId(builder, op,
                          (builder.getGroup() + 1) % builder.role.numGroups) +
             1;
  signalWarps(builder, id, 2 * builder.role.numWarps);
}

static void lowerTakeLead(ThreadBuilder &builder, TakeLeadOp,
                          Operands<TakeLeadOp>) {
  builder.onlyIf(builder.getWarp() / kWarpsPerWarpgroup != 0, [&] {
    syncWarps(builder, getWarpgroupBarrierId(builder) - 1,
              2 * kWarpsPerWarpgroup);
  });
}

static void lowerPassLead(ThreadBuilder &builder, PassLeadOp,
                          Operands<PassLeadOp>) {
  builder.onlyIf(
      builder.getWarp() < builder.role.numWarps - kWarpsPerWarpgroup, [&] {
        signalWarps(builder, getWarpgroupBarrierId(builder, /*later=*/1) - 1,
                    2 * kWarpsPerWarpgroup);
      });
}

static void lowerBarrier(ThreadBuilder &builder, BarrierOp op,
                         Operands<BarrierOp>) {
  if (op.getScope() == Scope::Warp) {
    NVVM::SyncWarpOp::create(builder, builder.constant(-1));
  } else if (op.getScope() == Scope::Cluster) {
    if (op.getRelaxed())
      NVVM::ClusterArriveRelaxedOp::create(builder, /*aligned=*/nullptr);
    else
      NVVM::ClusterArriveOp::create(builder, /*aligned=*/nullptr);
    NVVM::ClusterWaitOp::create(builder, /*aligned=*/nullptr);
  } else if (builder.role.countWarps(op.getScope()) < builder.role.numWarps) {
    syncWarps(builder, getWarpgroupBarrierId(builder), kWarpsPerWarpgroup);
  } else if (builder.role.index) {
    Value id = getBarrierId(builder, op, builder.getGroup());
    syncWarps(builder, id, builder.role.numWarps);
  } else {
    NVVM::Barrier0Op::create(builder);
  }
}

static void lowerProxyFence(ThreadBuilder &builder, ProxyFenceOp,
                            Operands<ProxyFenceOp>) {
  NVVM::FenceProxyOp::create(
      builder, NVVM::ProxyKind::async_shared,
      builder.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}

static void lowerAsyncWait(ThreadBuilder &builder, AsyncWaitOp op,
                           Operands<AsyncWaitOp>) {
  NVVM::CpAsyncWaitGroupOp::create(builder, op.getKeep());
}

static void lowerGridWait(ThreadBuilder &builder, GridWaitOp,
                          Operands<GridWaitOp>) {
  NVVM::GriddepcontrolOp::create(builder, NVVM::GridDepActionKind::wait);
}

static void lowerGridSignal(ThreadBuilder &builder, GridSignalOp,
                            Operands<GridSignalOp>) {
  NVVM::GriddepcontrolOp::create(builder,
                                 NVVM::GridDepActionKind::launch_dependents);
}

void mlir::tilegemm::addSyncLowerings(Lowerings &lowerings) {
  lowerings.add(lowerGroupId);
  lowerings.add(lowerTakeTurn);
  lowerings.add(lowerPassTurn);
  lowerings.add(lowerTakeLead);
  lowerings.add(lowerPassLead);
  lowerings.add(lowerBarrier);
  lowerings.add(lowerProxyFence);
  lowerings.add(lowerAsyncWait);
  lowerings.add(lowerGridWait);
  lowerings.add(lowerGridSignal);
}

/// ptxas honours setmaxnreg only if the roles are the branches of one `if`.
void mlir::tilegemm::lowerRoles(SpecializeOp op, const KernelContext &kernel) {
  OpBuilder before(op);
  ThreadBuilder builder(op, before, kernel);
  ArrayRef<int32_t> registers = op.getRegisters().value_or(ArrayRef<int32_t>());
  unsigned numRoles = op.getRoles().size();
  // What each thread starts with lies between the roles' budgets.
  int total = 0;
  for (auto [index, budget] : llvm::enumerate(registers))
    total += budget * (op.getFirstWarp(index + 1) - op.getFirstWarp(index));

  for (auto [index, role] : llvm::enumerate(op.getRoles())) {
    int first = op.getFirstWarp(index), end = op.getFirstWarp(index + 1);
    scf::IfOp branch;
    if (index + 1 < numRoles) {
      branch = scf::IfOp::create(builder, builder.getWarp() < end,
                                 /*withElseRegion=*/true);
      builder.setInsertionPoint(branch.thenYield());
    }
    if (!registers.empty())
      NVVM::SetMaxRegisterOp::create(
          builder, registers[index],
          registers[index] * op.getFirstWarp(numRoles) > total
              ? NVVM::SetMaxRegisterAction::increase
              : NVVM::SetMaxRegisterAction::decrease);
    int working = first + op.getWarps()[index] * op.getNumGroups(index);
    Block &body = role.front();
    builder.onlyIf(working < end ? builder.getWarp() < working : Value(), [&] {
      builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                                 body.getOperations());
    });
    if (branch)
      builder.setInsertionPoint(branch.elseYield());
  }
  op.erase();
}
