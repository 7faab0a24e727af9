//===- Placement.cpp - Where a lowered kernel does what -------------------===//

#include "Placement.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// `op`, if it is a branch that `ThreadBuilder::inOneThread` could have built.
static scf::IfOp matchElection(Operation *op) {
  auto branch = dyn_cast_or_null<scf::IfOp>(op);
  if (!branch || branch.elseBlock() || !branch.getCondition().hasOneUse())
    return nullptr;
  auto elect = branch.getCondition().getDefiningOp<NVVM::ElectSyncOp>();
  return elect && !elect.getMembermask() ? branch : nullptr;
}

void mlir::tilegemm::mergeElections(gpu::GPUFuncOp kernel) {
  SmallVector<scf::IfOp> branches;
  kernel.walk([&](scf::IfOp op) {
    if (matchElection(op))
      branches.push_back(op);
  });
  for (scf::IfOp first : branches) {
    // The first body moves down, which only delays it past a grid wait.
    Operation *next = first->getNextNode();
    while (next && !matchElection(next) &&
           (isMemoryEffectFree(next) ||
            isa<NVVM::ElectSyncOp, NVVM::GriddepcontrolOp>(next)))
      next = next->getNextNode();
    scf::IfOp second = matchElection(next);
    if (!second)
      continue;
    first.thenYield().erase();
    second.thenBlock()->getOperations().splice(
        second.thenBlock()->begin(), first.thenBlock()->getOperations());
    Operation *elect = first.getCondition().getDefiningOp();
    first.erase();
    elect->erase();
  }
}

void mlir::tilegemm::pinDivisions(SpecializeOp roles,
                                  const KernelContext &kernel) {
  roles.walk([&](Operation *op) {
    if (!isa<arith::DivUIOp, arith::RemUIOp>(op) ||
        !op->getResult(0).getType().isInteger(32) ||
        matchPattern(op->getOperand(1), m_Constant()))
      return;
    OpBuilder after(op->getBlock(), ++op->getIterator());
    Value result = op->getResult(0);
    Value pinned = ThreadBuilder(op, after, kernel).pin(result);
    result.replaceAllUsesExcept(pinned, pinned.getDefiningOp());
  });
}
