//===- Buffers.cpp - Ready linalg ops on memrefs for kernels --------------===//

#include "tilegemm/Conversion/LinalgToRows/Buffers.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/TileGemm.h"

using namespace mlir;
using namespace mlir::tilegemm;

SmallVector<Operation *> mlir::tilegemm::findArrayOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<gpu::GPUModuleOp, gpu::LaunchOp>(op))
      return WalkResult::skip();
    if (!isa_and_nonnull<linalg::LinalgDialect>(op->getDialect()) &&
        !isa<memref::CopyOp, memref::StoreOp>(op))
      return WalkResult::advance();
    ops.push_back(op);
    return WalkResult::skip();
  });
  return ops;
}

Operation *mlir::tilegemm::restateAsLinalg(Operation *op) {
  IRRewriter rewriter(op);
  if (isa<memref::CopyOp>(op) &&
      llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>))
    op = rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, op->getOperand(0),
                                                     op->getOperand(1));
  if (auto store = dyn_cast<memref::StoreOp>(op)) {
    SmallVector<OpFoldResult> indices(store.getIndices());
    SmallVector<OpFoldResult> ones(indices.size(), rewriter.getIndexAttr(1));
    Value element = memref::SubViewOp::create(
        rewriter, op->getLoc(), store.getMemRef(), indices, ones, ones);
    op = rewriter.replaceOpWithNewOp<linalg::FillOp>(
        op, store.getValueToStore(), element);
  }
  return op;
}

LoopRoles::LoopRoles(linalg::LinalgOp op) {
  auto maps =
      llvm::map_to_vector(op.getDpsInitsMutable(), [&](OpOperand &output) {
        return op.getMatchingIndexingMap(&output);
      });
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray())) {
    AffineExpr dim = getAffineDimExpr(loop, op.getContext());
    auto isIndex = [=](AffineMap map) {
      return map.getResultPosition(dim).has_value();
    };
    auto isUsed = [loop = loop](AffineMap map) {
      return map.isFunctionOfDim(loop);
    };
    if (iterator == utils::IteratorType::parallel &&
        llvm::all_of(maps, isIndex))
      threads.push_back(loop);
    else if (llvm::none_of(maps, isUsed))
      inner.push_back(loop);
    else
      outer.push_back(loop);
  }
  if (maps.empty())
    return;
  // Neighbouring threads write neighbouring elements.
  llvm::sort(threads, [&](unsigned lhs, unsigned rhs) {
    return maps.front().getResultPosition(
               getAffineDimExpr(lhs, op.getContext())) <
           maps.front().getResultPosition(
               getAffineDimExpr(rhs, op.getContext()));
  });
}

/// Whether one thread writes each element of `output`, and only at its end.
static bool writesEachOnce(linalg::LinalgOp op, OpOperand &output) {
  LoopRoles roles(op);
  auto isWhole = [&](auto pair) {
    auto [index, size] = pair;
    return isa<AffineDimExpr>(index) || (index == 0 && size == 1);
  };
  AffineMap map = op.getMatchingIndexingMap(&output);
  size_t numLoops =
      llvm::count_if(map.getResults(), llvm::IsaPred<AffineDimExpr>);
  return roles.outer.empty() && numLoops == roles.threads.size() &&
         llvm::all_of(llvm::zip_equal(map.getResults(), op.getShape(&output)),
                      isWhole);
}

SmallVector<linalg::FillOp> mlir::tilegemm::findFills(linalg::LinalgOp op) {
  SmallVector<linalg::FillOp> fills(op.getNumDpsInits());
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  auto isUsedOnlyAs = [&](OpOperand &output) {
    auto mayOverlap = [&](Value value) {
      return isa<BaseMemRefType>(value.getType()) &&
             !getAlias(value, output.get()).isNo();
    };
    return llvm::count_if(op->getOperands(), mayOverlap) == 1 &&
           llvm::none_of(captured, mayOverlap);
  };

  for (Operation *before = op->getPrevNode(); before;
       before = before->getPrevNode()) {
    if (isMemoryEffectFree(before) ||
        isa<cf::AssertOp, memref::AllocOp>(before))
      continue;
    auto fill = dyn_cast<linalg::FillOp>(before);
    if (!fill)
      break;
    OperandRange outputs = op.getDpsInits();
    size_t number = llvm::find(outputs, fill.output()) - outputs.begin();
    if (number == fills.size() || fills[number])
      break;
    OpOperand &output = *op.getDpsInitOperand(number);
    if (fill.value().getType() != getElementTypeOrSelf(output.get()) ||
        !writesEachOnce(op, output) || !isUsedOnlyAs(output))
      break;
    fills[number] = fill;
  }
  return fills;
}

SmallVector<linalg::LinalgOp>
mlir::tilegemm::separateOperands(linalg::LinalgOp op) {
  SmallVector<linalg::LinalgOp> copies;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  for (OpOperand &output : op.getDpsInitsMutable())
    for (OpOperand &other : op->getOpOperands()) {
      if (&other == &output)
        break;
      auto type = dyn_cast<MemRefType>(other.get().getType());
      if (!type ||
          (op.isDpsInput(&other) && !op.payloadUsesValueFromOperand(&other)))
        continue;
      bool mayCoincide = op.isDpsInput(&other) &&
                         op.getNumLoops() == type.getRank() &&
                         op.getMatchingIndexingMap(&other) ==
                             op.getMatchingIndexingMap(&output) &&
                         writesEachOnce(op, output);
      AliasResult alias = getAlias(output.get(), other.get());
      if (alias.isNo() || (mayCoincide && other.get() == output.get()))
        continue;
      bool canCheck = type.isStrided() &&
                      cast<MemRefType>(output.get().getType()).isStrided();
      if (op.isDpsInput(&other) && (!alias.isMay() || !canCheck)) {
        emitFinding(op.getLoc(), Finding::Copied)
            << "an input of '" << op->getName()
            << "' is copied first: it shares a buffer with an output";
        Value copy = memref::AllocOp::create(
            builder, memref::getMixedSizes(builder, op.getLoc(), other.get()),
            type.getElementType());
        copies.push_back(linalg::CopyOp::create(builder, other.get(), copy));
        other.set(copy);
      } else if (canCheck) {
        assertApart(builder, op, output.get(), other.get(), mayCoincide);
      }
    }
  return copies;
}
