//===- Verifiers.cpp - Checks that several ops share ----------------------===//

#include "Verifiers.h"

#include "tilegemm/Dialect/StorageTypes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tilegemm;

LogicalResult mlir::tilegemm::verifyKnownAttributes(Operation *op) {
  // As properties, these would change the bytecode of every such op.
  constexpr StringRef ofGemm[] = {
      GemmOp::kMapsAttrName,   GemmOp::kSizesAttrName,  GemmOp::kGroupAttrName,
      GemmOp::kPackedAttrName, GemmOp::kBlocksAttrName, GemmOp::kSparseAttrName,
      GemmOp::kPicksAttrName,  GemmOp::kRaggedAttrName, GemmOp::kPairsAttrName,
      GemmOp::kReducesAttrName};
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

LogicalResult mlir::tilegemm::verifyReadable(Operation *op, Value tile) {
  if (!tile.getDefiningOp<AcquireOp>())
    return success();
  return op->emitOpError("cannot read a tile from tilegemm.acquire; take the "
                         "one from tilegemm.wait");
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
  auto isPlain = [&](Operation &inner) {
    // What a helper does is seen once it is inlined.
    return (isMemoryEffectFree(&inner) ||
            (isa<CallOpInterface>(inner) && !isa<GemmOp, RowsOp>(op))) &&
           inner.getNumRegions() == 0 &&
           llvm::all_of(inner.getOperandTypes(), isScalar) &&
           llvm::all_of(inner.getResultTypes(), isScalar);
  };
  for (Operation &inner : body)
    if (!isPlain(inner) && !(isa<MapOp, RowsOp>(op) && isScalarCode(&inner)))
      return inner.emitOpError()
             << "cannot be in the region of '" << op->getName()
             << "', which takes only plain scalar ops";
  return success();
}

bool mlir::tilegemm::mayBeInBounds(const LinearIndex &index,
                                   ArrayRef<AffineExpr> counts, int64_t size) {
  AffineExpr lowest = index.offset, highest = index.offset;
  for (auto [step, count] : llvm::zip_equal(index.steps, counts)) {
    auto known = dyn_cast<AffineConstantExpr>(step);
    if (!known || count == 0)
      return true;
    AffineExpr &end = known.getValue() < 0 ? lowest : highest;
    end = end + step * (count - 1);
  }
  auto first = dyn_cast<AffineConstantExpr>(lowest);
  auto last = dyn_cast<AffineConstantExpr>(highest);
  return !first || !last ||
         !llvm::all_of(counts, llvm::IsaPred<AffineConstantExpr>) ||
         (first.getValue() >= 0 &&
          (ShapedType::isDynamic(size) || last.getValue() < size));
}

LogicalResult mlir::tilegemm::verifyLoopSizes(Operation *op, AffineMap sizes,
                                              size_t numSymbols) {
  if (sizes.getNumDims() == 0 && sizes.getNumSymbols() == numSymbols &&
      llvm::none_of(sizes.getResults(), [](AffineExpr size) {
        auto constant = dyn_cast<AffineConstantExpr>(size);
        return constant && constant.getValue() < 0;
      }))
    return success();
  return op->emitOpError(
      "needs 'loop_sizes' to be a map from its symbols to sizes");
}

LogicalResult mlir::tilegemm::verifyArray(Operation *op, ShapedType type,
                                          AffineMap map, AffineMap loopSizes,
                                          ArrayRef<int64_t> padded) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if ((tensor ? bool(tensor.getEncoding())
              : !isInGlobalMemory(cast<MemRefType>(type))) ||
      !isTileElement(getStorageType(type.getElementType())))
    return op->emitOpError()
           << "takes plain arrays in global memory, of index or of up to 8, "
              "16, 32 or 64 bits, not "
           << type;
  auto fail = [&] { return op->emitOpError() << "needs the map of " << type; };
  if (map.getNumDims() != loopSizes.getNumResults() ||
      map.getNumSymbols() != loopSizes.getNumSymbols() ||
      map.getNumResults() != type.getRank())
    return fail() << " to take all loops and symbols, and to give its indices";
  for (int64_t dim : padded)
    if (dim < 0 || dim >= type.getRank())
      return op->emitOpError() << "has no dimension " << dim << " to pad";
  for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
    std::optional<LinearIndex> index = getLinearIndex(expr, map.getNumDims());
    if (!index)
      return fail() << " to be linear in the loops";
    if (!llvm::is_contained(padded, int64_t(dim)) &&
        !llvm::is_contained(loopSizes.getResults(), 0) &&
        !mayBeInBounds(*index, loopSizes.getResults(), type.getDimSize(dim)))
      return fail() << " to stay within it";
  }
  return success();
}

void mlir::tilegemm::addEffectsOfOperands(
    DestinationStyleOpInterface op,
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (op.isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}
