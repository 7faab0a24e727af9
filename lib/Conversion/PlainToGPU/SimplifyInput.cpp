//===- SimplifyInput.cpp - Tidy what a front end wrote --------------------===//

#include "Input.h"
#include "Reshapes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Conversion/PlainToGPU/Gathers.h"
#include "tilegemm/Conversion/PlainToGPU/Passes.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_SIMPLIFYINPUTPASS
#include "tilegemm/Conversion/PlainToGPU/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// A kernel would read past the end of a blob that is too short.
static LogicalResult checkBlob(Operation *op, DenseResourceElementsAttr blob) {
  std::string name =
      "the resource '" + blob.getRawHandle().getKey().str() + "'";
  if (!blob.getRawHandle().getBlob())
    return emitError(op->getLoc())
           << name
           << " has no data; write the module again, without eliding its "
              "resources";
  Type element = blob.getType().getElementType();
  if (!element.isIntOrIndexOrFloat())
    return emitError(op->getLoc())
           << name << " holds " << element << "; store integers or floats";
  uint64_t bytes = llvm::SaturatingMultiply<uint64_t>(blob.getNumElements(),
                                                      getStorageBytes(element));
  if (blob.getData().size() == bytes)
    return success();
  return emitError(op->getLoc())
         << name << " has " << blob.getData().size() << " bytes, but "
         << blob.getType() << " needs " << bytes << ", with "
         << getStorageBytes(element) << " for each " << element;
}

/// Exporters write even scalars and shapes as resources, which nothing can look
/// into. An i1 takes a byte there, but a bit in a dense attribute.
static Attribute inlineBlob(DenseResourceElementsAttr blob) {
  constexpr int64_t kMaxElements = 64;
  if (blob.getType().getElementType().isInteger(1))
    return DenseElementsAttr::get(
        blob.getType(),
        SmallVector<bool>(blob.getData().begin(), blob.getData().end()));
  if (blob.getNumElements() > kMaxElements || blob.empty() ||
      !isTileElement(blob.getType().getElementType()))
    return blob;
  return DenseElementsAttr::getFromRawBuffer(blob.getType(), blob.getData());
}

static Attribute densify(SparseElementsAttr sparse) {
  ShapedType type = sparse.getType();
  SmallVector<Attribute> elements(
      type.getNumElements(),
      Builder(type.getContext()).getZeroAttr(type.getElementType()));
  auto indices = llvm::to_vector(sparse.getIndices().getValues<uint64_t>());
  auto values = sparse.getValues().getValues<Attribute>();
  size_t rank = type.getRank();
  // Of two values for one place, the first counts.
  for (size_t i : llvm::reverse(llvm::seq<size_t>(values.size())))
    elements[ElementsAttr::getFlattenedIndex(
        type, ArrayRef(indices).slice(i * rank, rank))] = values[i];
  return DenseElementsAttr::get(type, elements);
}

static LogicalResult simplifyConstant(Operation *op) {
  StringRef name = isa<arith::ConstantOp>(op) ? "value" : "initial_value";
  Attribute value = op->getAttr(name);
  if (auto sparse = dyn_cast_or_null<SparseElementsAttr>(value)) {
    // A few bytes of source could otherwise ask for any amount of memory.
    constexpr int64_t kMaxElements = 1 << 28;
    if (sparse.getNumElements() > kMaxElements ||
        !sparse.getElementType().isIntOrIndexOrFloat())
      return op->emitOpError("has a sparse value that is not of at most ")
             << kMaxElements << " integers or floats; pass it as an argument";
    op->setAttr(name, densify(sparse));
  }
  auto blob = dyn_cast_or_null<DenseResourceElementsAttr>(value);
  if (!blob)
    return success();
  if (failed(checkBlob(op, blob)))
    return failure();
  op->setAttr(name, inlineBlob(blob));
  return success();
}

/// Front ends cast `ui8` to `i8` and back, since arith takes no signs. The bits
/// are the same, so the types can be too.
static void dropSigns(FunctionOpInterface function) {
  // A callee or a global would keep its signs.
  auto uses = SymbolTable::getSymbolUses(&function.getFunctionBody());
  if (!uses || !uses->empty())
    return;
  AttrTypeReplacer replacer;
  replacer.addReplacement([](IntegerType type) {
    return IntegerType::get(type.getContext(), type.getWidth());
  });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/false,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  function.setType(replacer.replace(function.getFunctionType()));
}

static void forwardValues(FunctionOpInterface function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    SmallVector<Value> folded;
    // On tensors, where the result goes is only a hint.
    if (isa<bufferization::MaterializeInDestinationOp>(op) &&
        op->getNumResults() == 1)
      return rewriter.replaceOp(
          op, rewriter.createOrFold<tensor::CastOp>(
                  op->getLoc(), op->getResult(0).getType(), op->getOperand(0)));
    if (isa<UnrealizedConversionCastOp, tensor::RankOp, tensor::CastOp>(op) &&
        succeeded(rewriter.tryFold(op, folded)) && !folded.empty())
      return rewriter.replaceOp(op, folded);

    auto cast = dyn_cast<tensor::CastOp>(op);
    auto before =
        cast ? cast.getSource().getDefiningOp<tensor::CastOp>() : nullptr;
    if (before && !before.getType().hasRank() &&
        tensor::CastOp::areCastCompatible(before.getSource().getType(),
                                          cast.getType()))
      cast.getSourceMutable().assign(before.getSource());
  });
}

/// What `index` is at every point of `op`, if it is a loop over all of a
/// dimension of this size. Exporters write `size == 1 ? 0 : loop`, for fear of
/// a broadcast.
static AffineExpr matchIndex(linalg::GenericOp op, const ShapeTable &shapes,
                             Value index, const Size &size) {
  if (auto select = index.getDefiningOp<arith::SelectOp>()) {
    auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
        shapes.findSize(test.getLhs()) != size ||
        !matchPattern(test.getRhs(), m_One()) ||
        !matchPattern(select.getTrueValue(), m_Zero()))
      return {};
    index = size == 1 ? select.getTrueValue() : select.getFalseValue();
  }
  if (matchPattern(index, m_Zero()) && size == 1)
    return getAffineConstantExpr(0, op.getContext());
  auto loop = index.getDefiningOp<linalg::IndexOp>();
  if (!loop || shapes.getShape(op.getResult(0))[loop.getDim()] != size)
    return {};
  return getAffineDimExpr(loop.getDim(), op.getContext());
}

/// Gives an indexing map to each op that only broadcasts by `tensor.extract`,
/// so that products can look through it.
static void raiseBroadcasts(Operation *function) {
  ShapeTable shapes(function);
  for (Operation *host : getHostOps(function)) {
    auto op = dyn_cast<linalg::GenericOp>(host);
    if (!op || op->getNumOperands() != 1 || op.getNumResults() != 1 ||
        !op.getIndexingMapsArray().front().isIdentity())
      continue;
    Block *body = op.getBody();
    auto extract =
        body->getTerminator()->getOperand(0).getDefiningOp<tensor::ExtractOp>();
    if (!extract || extract->getBlock() != body ||
        extract.getTensor().getParentBlock() == body)
      continue;
    SmallVector<AffineExpr> indices;
    for (auto [index, size] : llvm::zip_equal(
             extract.getIndices(), shapes.getShape(extract.getTensor())))
      indices.push_back(matchIndex(op, shapes, index, size));
    if (llvm::is_contained(indices, AffineExpr()))
      continue;
    Builder builder(op);
    op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(
        {AffineMap::get(op.getNumLoops(), 0, indices, op.getContext()),
         op.getIndexingMapsArray().front()}));
    op->removeDiscardableAttr(
        linalg::LinalgDialect::kMemoizedIndexingMapsAttrName);
    op.getInputsMutable().append(extract.getTensor());
    extract.replaceAllUsesWith(
        body->insertArgument(0U, extract.getType(), extract.getLoc()));
  }
}

/// A view needs its offsets on the host. Where they come from a tensor, as in
/// StableHLO's dynamic slices, a kernel must move the elements.
static void lowerSlicesAtDeviceOffsets(Operation *function) {
  IRRewriter rewriter(function->getContext());
  for (Operation *op : getHostOps(function))
    if (auto insert = dyn_cast<tensor::InsertOp>(op)) {
      rewriter.setInsertionPoint(op);
      SmallVector<OpFoldResult> ones(insert.getIndices().size(),
                                     rewriter.getIndexAttr(1));
      Value element =
          tensor::SplatOp::create(rewriter, op->getLoc(), insert.getScalar(),
                                  SmallVector<int64_t>(ones.size(), 1));
      rewriter.replaceOpWithNewOp<tensor::InsertSliceOp>(
          op, element, insert.getDest(), getAsOpFoldResult(insert.getIndices()),
          ones, ones);
    }

  SetVector<Operation *> fromDevice = findDeviceScalars(function);
  for (Operation *op : getHostOps(function))
    if (isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op) &&
        llvm::any_of(op->getOperands(), [&](Value operand) {
          return fromDevice.contains(operand.getDefiningOp());
        }))
      (void)lowerToGather(rewriter, op);
}

namespace {
struct SimplifyInputPass
    : mlir::tilegemm::impl::SimplifyInputPassBase<SimplifyInputPass> {
  void runOnOperation() override {
    WalkResult constants = getOperation().walk([](Operation *op) {
      return WalkResult(isa<arith::ConstantOp, memref::GlobalOp>(op)
                            ? simplifyConstant(op)
                            : success());
    });
    if (constants.wasInterrupted())
      return signalPassFailure();

    SymbolTableCollection symbols;
    for (auto function : getOperation().getOps<FunctionOpInterface>()) {
      if (function.isExternal())
        continue;
      dropSigns(function);
      forwardValues(function);
      lowerTensorReshapes(function);
      lowerMemRefReshapes(function, symbols);
      scalarizeExtracts(function);
      raiseBroadcasts(function);
      lowerSlicesAtDeviceOffsets(function);
      if (failed(insertSizeChecks(function)))
        return signalPassFailure();
      eraseDeadOps(function);
    }
  }
};
} // namespace
