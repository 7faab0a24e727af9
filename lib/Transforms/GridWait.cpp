//===- GridWait.cpp - Waiting for the previous kernel ---------------------===//
//
// What comes before the wait overlaps the previous kernel, so the wait goes as
// late as it can. A producer waits inside its loops, just before it copies: a
// wait that has passed once costs nothing, and all its address arithmetic then
// comes first.
//
//===----------------------------------------------------------------------===//

#include "GridWait.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

static bool accessesGlobalMemory(Operation &op) {
  if (isa<AcquireOp, AllocOp, BarrierOp, CloseOp, GridSignalOp, TmaPrefetchOp>(
          op) ||
      isMemoryEffectFree(&op))
    return false;
  return !isa<scf::IfOp>(op) ||
         llvm::any_of(op.getRegions(), [](Region &region) {
           return llvm::any_of(region.getOps(), accessesGlobalMemory);
         });
}

/// Before the block's first access, or else at its end.
static ImplicitLocOpBuilder getWaitingPlace(Block &block) {
  auto first = llvm::find_if(block, [](Operation &op) {
    return op.hasTrait<OpTrait::IsTerminator>() || accessesGlobalMemory(op);
  });
  return {block.getParentOp()->getLoc(), &block, first};
}

/// The op that holds all of the block's accesses, if there is one of this type.
template <typename Op>
static Op findOnlyAccess(Block &block) {
  auto accesses = llvm::make_filter_range(block, accessesGlobalMemory);
  return llvm::hasSingleElement(accesses) ? dyn_cast<Op>(*accesses.begin())
                                          : nullptr;
}

void mlir::tilegemm::insertGridWait(gpu::GPUFuncOp kernel) {
  if (!kernel.isKernel() || !getKernelConfig(kernel).usesDependentLaunch() ||
      holdsOp<GridWaitOp>(kernel))
    return;
  SpecializeOp roles;
  if (kernel.getBody().hasOneBlock())
    roles = findOnlyAccess<SpecializeOp>(kernel.front());

  // The first role always waits, or this kernel could end before the last.
  ImplicitLocOpBuilder builder = getWaitingPlace(
      roles ? roles.getRoles().front().front() : kernel.front());
  GridWaitOp::create(builder);
  if (!holdsOp<GridSignalOp>(kernel))
    GridSignalOp::create(builder);
  if (!roles)
    return;

  for (Region &role : roles.getRoles().drop_front()) {
    Block *block = &role.front();
    while (auto loop = findOnlyAccess<scf::ForOp>(*block))
      block = loop.getBody();
    builder = getWaitingPlace(*block);
    GridWaitOp::create(builder);
  }
}
