//===- RowsOps.cpp - Level 1, what lies between products ------------------===//

#include "Verifiers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::tilegemm;

bool RowsOp::isPerRow(unsigned array) {
  return getColumns() > 0 &&
         llvm::none_of(llvm::seq(getNumRowLoops(), getNumLoops()),
                       [&](unsigned loop) {
                         return getIndexingMap(array).isFunctionOfDim(loop);
                       });
}

void RowsOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addEffectsOfOperands(*this, effects);
}

LogicalResult RowsOp::verify() {
  if (getOutputs().empty() || getColumns() > getNumLoops())
    return emitOpError("needs an output, and no more 'columns' than loops");
  if (getIndexingMaps().size() != getArrays().size())
    return emitOpError("needs 'indexing_maps' with a map for each array");
  if (!hasPureTensorSemantics() && !hasPureBufferSemantics())
    return emitOpError("takes either tensors or memrefs, and not both");
  if (failed(verifyLoopSizes(*this, getLoopSizes(), getSymbols().size())))
    return failure();
  for (auto [number, array] : llvm::enumerate(getArrays()))
    if (failed(verifyArray(*this, cast<ShapedType>(array.getType()),
                           getIndexingMap(number), getLoopSizes())))
      return failure();
  for (unsigned number : llvm::seq(getInputs().size(), getArrays().size()))
    for (unsigned loop :
         llvm::seq(isPerRow(number) ? getNumRowLoops() : getNumLoops()))
      if (getLoopSizes().getResult(loop) != 1 &&
          !getIndexingMap(number).isFunctionOfDim(loop))
        return emitOpError()
               << "needs the map of an output to use loop " << loop;
  return success();
}

/// The values of the region that may differ within a row.
static DenseSet<Value> findVarying(RowsOp op) {
  Block::BlockArgListType arguments = op.getBody()->getArguments();
  DenseSet<Value> varying(
      llvm::from_range, arguments.slice(op.getNumRowLoops(), op.getColumns()));
  for (auto [number, element] :
       llvm::enumerate(arguments.drop_front(op.getNumLoops())))
    if (!op.isPerRow(number))
      varying.insert(element);
  for (Operation &inner : *op.getBody())
    if (!isa<CombineOp>(inner) &&
        llvm::any_of(getUsedValues(&inner),
                     [&](Value value) { return varying.contains(value); }))
      varying.insert_range(inner.getResults());
  return varying;
}

LogicalResult RowsOp::verifyRegions() {
  if (getBody()->empty() || !isa<YieldOp>(getBody()->back()))
    return emitOpError("needs a region that ends in tilegemm.yield");
  SmallVector<Type> elements(getNumLoops(), IndexType::get(getContext()));
  for (Value array : getArrays())
    elements.push_back(getElementTypeOrSelf(array));
  size_t numOutputs = getOutputs().size();
  if (failed(verifyScalarRegion(*this, getRegion(),
                                ArrayRef(elements).drop_back(numOutputs),
                                ArrayRef(elements).take_back(numOutputs))))
    return failure();
  DenseSet<Value> varying = findVarying(*this);
  for (auto [number, yielded] :
       llvm::enumerate(getBody()->back().getOperands()))
    if (isPerRow(getInputs().size() + number) && varying.contains(yielded))
      return emitOpError() << "has one element of output " << number
                           << " for each row, but yields a value that varies "
                              "along the row; use tilegemm.combine";
  return success();
}

LogicalResult CombineOp::verify() {
  auto rows = dyn_cast_or_null<RowsOp>((*this)->getParentOp());
  auto gemm = dyn_cast_or_null<GemmOp>((*this)->getParentOp());
  if (gemm ? !gemm.getReducedDim() ||
                 (*this)->getParentRegion() != &gemm.getEpilogue() ||
                 !llvm::all_of((*this)->getUsers(), llvm::IsaPred<YieldOp>)
           : !rows || rows.getColumns() == 0)
    return emitOpError(
        "must stand directly in a tilegemm.rows that has 'columns', or "
        "end the epilogue of a gemm that 'reduces'");
  // The names of those for floats end in f.
  if (getKind() == arith::AtomicRMWKind::assign ||
      stringifyEnum(getKind()).ends_with("f") != isa<FloatType>(getType()))
    return emitOpError() << "cannot apply " << stringifyEnum(getKind())
                         << " to " << getType();
  return success();
}

TypedAttr CombineOp::getNeutralElement() {
  OpBuilder builder(getContext());
  // A sum of negative zeros is one too.
  if (getKind() == arith::AtomicRMWKind::addf)
    return builder.getFloatAttr(getType(), -0.0);
  return arith::getIdentityValueAttr(getKind(), getType(), builder, getLoc());
}
