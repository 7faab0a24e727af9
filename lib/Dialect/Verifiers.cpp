//===- Verifiers.cpp - Checks that several ops share ----------------------===//

#include "Verifiers.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tilegemm;

LogicalResult mlir::tilegemm::verifyKnownAttributes(Operation *op) {
  // As properties, these would change the bytecode of every such op.
  constexpr StringRef ofGemm[] = {
      GemmOp::kMapsAttrName,   GemmOp::kSizesAttrName,  GemmOp::kGroupAttrName,
      GemmOp::kPackedAttrName, GemmOp::kBlocksAttrName, GemmOp::kSparseAttrName,
      GemmOp::kPicksAttrName,  GemmOp::kRaggedAttrName};
  constexpr StringRef ofMma[] = {MmaOp::kFirstKAttrName,
                                 MmaOp::kFirstNAttrName};
  ArrayRef<StringRef> own = isa<GemmOp>(op)  ? ArrayRef(ofGemm)
                            : isa<MmaOp>(op) ? ArrayRef(ofMma)
                                             : ArrayRef<StringRef>();
  for (NamedAttribute attr : op->getDiscardableAttrs()) {
    // Dialects own the names with a dot, and upstream's passes those with "__".
    StringRef name = attr.getName();
    if (name.contains('.') || name.starts_with("__") ||
        llvm::is_contained(own, name))
      continue;
    SmallVector<StringRef> known(op->getName().getAttributeNames());
    llvm::erase(known, "operandSegmentSizes");
    llvm::append_range(known, own);
    return op->emitOpError()
           << "has no attribute '" << name << "'; it takes "
           << (known.empty() ? "none" : llvm::join(known, ", "));
  }
  return success();
}

LogicalResult mlir::tilegemm::verifyInKernel(Operation *op) {
  if (getRole(op).numWarps > 0)
    return success();
  return op->emitOpError()
         << "must be in a gpu.func with 'known_block_size = array<i32: N, 1, "
            "1>', where N is a multiple of 32 up to 1024";
}

static bool runsInWarpgroups(const Role &role) {
  return role.firstWarp % kWarpsPerWarpgroup == 0 &&
         role.numWarps % kWarpsPerWarpgroup == 0;
}

LogicalResult mlir::tilegemm::verifyScope(Operation *op, Scope scope) {
  if (isInHelper(op))
    return success();
  if (failed(verifyInKernel(op)))
    return failure();
  if (scope != Scope::Warpgroup)
    return success();
  Role role = getRole(op);
  if (!runsInWarpgroups(role))
    return op->emitOpError()
           << "needs whole warpgroups, but warps " << role.firstWarp << " to "
           << role.firstWarp + role.numWarps - 1 << " execute it";
  auto roles = op->getParentOfType<SpecializeOp>();
  int taken = roles ? roles.getFirstBarrier(roles.getRoles().size()) : 1;
  int most = (kLastNamedBarrier + 1 - taken) / 2;
  if (role.getEndWarp() > most * kWarpsPerWarpgroup)
    return op->emitOpError()
           << "needs named barriers, which only the block's first " << most
           << " warpgroups have";
  return success();
}

LogicalResult mlir::tilegemm::verifyWarps(Operation *op,
                                          const RegisterLayout &layout) {
  if (isInHelper(op))
    return success();
  if (failed(verifyInKernel(op)))
    return failure();
  Role role = getRole(op);
  if (layout.warp.empty() || layout.getNumWarps() == role.numWarps ||
      (layout.getNumWarps() == kWarpsPerWarpgroup && runsInWarpgroups(role)))
    return success();
  return op->emitOpError() << "has a layout for " << layout.getNumWarps()
                           << " warps, but " << role.numWarps << " execute it";
}

LogicalResult mlir::tilegemm::verifyScalarRegion(Operation *op, Region &region,
                                                 TypeRange arguments,
                                                 TypeRange results) {
  Block &body = region.front();
  if (TypeRange(body.getArgumentTypes()) != arguments)
    return op->emitOpError() << "needs a region that takes " << arguments;
  if (TypeRange(body.getTerminator()->getOperandTypes()) != results)
    return op->emitOpError() << "needs a region that yields " << results;
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  for (Operation &inner : body)
    // What a helper does is seen once it is inlined.
    if (!(isMemoryEffectFree(&inner) ||
          (isa<CallOpInterface>(inner) && !isa<GemmOp>(op))) ||
        inner.getNumRegions() != 0 ||
        !llvm::all_of(inner.getOperandTypes(), isScalar) ||
        !llvm::all_of(inner.getResultTypes(), isScalar))
      return inner.emitOpError()
             << "cannot be in the region of '" << op->getName()
             << "', which takes only plain scalar ops";
  return success();
}
