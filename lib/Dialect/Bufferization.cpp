//===- Bufferization.cpp - From tensors to memrefs ------------------------===//
//
// An indexing map and the strides of its buffer give the strides of a matrix.
// With (m, n, k) -> (n, k) and a buffer of 8 x 16, B is 16 x 8 with strides
// [1, 16].
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Dialect/Bufferization.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::tilegemm;

static Value unfoldBuffer(OpBuilder &builder, UnfoldOp op, Value buffer) {
  return UnfoldOp::create(builder, op.getLoc(), buffer, op.getSymbols(),
                          op.getWindows());
}

/// Whether the map of `operand` counts through several dimensions at once.
static bool isFlat(GemmOp gemm, OpOperand &operand) {
  return gemm.getIndexingMap(operand).getNumResults() !=
         cast<ShapedType>(operand.get().getType()).getRank();
}

static MemRefType getPackedType(Value array) {
  auto type = cast<ShapedType>(array.getType());
  auto buffer = dyn_cast<MemRefType>(type);
  return MemRefType::get(type.getShape(), type.getElementType(), AffineMap(),
                         buffer ? buffer.getMemorySpace() : Attribute());
}

/// The matrix that `operand` stands for, as a view of its buffer.
static Value viewMatrix(RewriterBase &builder, GemmOp gemm, OpOperand &operand,
                        Value buffer) {
  AffineMap map = gemm.getIndexingMap(operand);
  AffineMap matrix = gemm.getMatrixMap(operand);
  auto getSize = [&](unsigned dim) {
    OperandAxis axis = gemm.getAxis(operand, dim);
    return axis.getSize(gemm.getLoopSizes().getResult(axis.loop));
  };
  auto isWholeDim = [&](unsigned dim) {
    return getSize(dim) == cast<ShapedType>(buffer.getType()).getDimSize(dim);
  };
  if (!gemm.getLoopSizes() || buffer.getDefiningOp<UnfoldOp>() ||
      (map == matrix &&
       llvm::all_of(llvm::seq(map.getNumResults()), isWholeDim)))
    return buffer;

  Location loc = gemm.getLoc();
  auto [strides, offset] =
      cast<MemRefType>(buffer.getType()).getStridesAndOffset();
  auto layout = memref::ExtractStridedMetadataOp::create(builder, loc, buffer);
  SmallVector<Value> symbols = gemm.getSymbols();
  auto getExpr = [&](int64_t stated, Value actual) {
    if (ShapedType::isStatic(stated))
      return builder.getAffineConstantExpr(stated);
    symbols.push_back(actual);
    return builder.getAffineSymbolExpr(symbols.size() - 1);
  };
  AffineExpr address = getExpr(offset, layout.getOffset());
  if (isFlat(gemm, operand))
    address = address + map.getResult(0);
  else
    for (auto [index, stated, actual] :
         llvm::zip_equal(map.getResults(), strides, layout.getStrides()))
      address = address + index * getExpr(stated, actual);

  auto evaluate = [&](AffineExpr expr) -> OpFoldResult {
    if (auto constant = dyn_cast<AffineConstantExpr>(expr))
      return builder.getIndexAttr(constant.getValue());
    return affine::expandAffineExpr(builder, loc, expr, {}, symbols);
  };
  LinearIndex linear =
      *getLinearIndex(address, map.getNumDims(), gemm.getGroupSize(operand));
  SmallVector<OpFoldResult> sizes, steps;
  for (unsigned dim : llvm::seq(matrix.getNumResults())) {
    sizes.push_back(evaluate(getSize(dim)));
    steps.push_back(evaluate(linear.steps[gemm.getAxis(operand, dim).loop]));
  }
  Value view = memref::ReinterpretCastOp::create(
      builder, loc, buffer, evaluate(linear.offset), sizes, steps);
  if (layout->use_empty())
    builder.eraseOp(layout);
  return view;
}

/// Creates the gemm on memrefs. `getBuffer` is asked for each tensor.
static FailureOr<GemmOp>
createOnBuffers(RewriterBase &rewriter, GemmOp gemm,
                SmallVectorImpl<Value> &results,
                function_ref<FailureOr<Value>(OpOperand &)> getBuffer) {
  SmallVector<Value> operands;
  for (OpOperand &operand : gemm->getOpOperands()) {
    Value value = operand.get();
    if (isa<TensorType>(value.getType())) {
      FailureOr<Value> buffer = getBuffer(operand);
      if (failed(buffer))
        return failure();
      auto type = dyn_cast<MemRefType>(buffer->getType());
      if (!type || !type.isStrided() || !isInGlobalMemory(type))
        return gemm.emitOpError()
               << "needs strided buffers in global memory, not "
               << buffer->getType();
      if (gemm.isDpsInit(&operand))
        results.push_back(*buffer);
      value = viewMatrix(rewriter, gemm, operand, *buffer);
    }
    operands.push_back(value);
  }

  ValueRange all = operands;
  size_t numB = gemm.getB().size();
  auto result = GemmOp::create(
      rewriter, gemm.getLoc(), TypeRange(), all.front(), all.slice(1, numB),
      all.slice(1 + numB, gemm.getInputs().size() - gemm.getSymbols().size()),
      all.take_back(results.size()), gemm.getConfigAttr(), gemm.getUnsignedA(),
      gemm.getUnsignedB(), gemm.getPrologues().size());
  for (StringRef name : {GemmOp::kGroupAttrName, GemmOp::kPackedAttrName})
    if (Attribute value = gemm->getAttr(name))
      result->setAttr(name, value);
  for (auto [from, to] :
       llvm::zip_equal(gemm->getRegions(), result->getRegions()))
    rewriter.inlineRegionBefore(from, to, to.end());
  convertToStorageTypes(rewriter, result);
  return result;
}

/// A later bufferisation sees the read here, and not at the launch. If CSE
/// could merge it with an earlier one, an op between the two might write in
/// place.
static Value createRead(OpBuilder &builder, Location loc, MemRefType type,
                        Value tensor) {
  auto read =
      ToBufferOp::create(builder, loc, type, tensor, /*read_only=*/true);
  read->setDiscardableAttr("tilegemm.read",
                           DistinctAttr::create(builder.getUnitAttr()));
  return read;
}

GemmOp mlir::tilegemm::bufferizeAlone(RewriterBase &rewriter, GemmOp gemm) {
  rewriter.setInsertionPoint(gemm);
  Location loc = gemm.getLoc();
  SmallVector<Value> results;
  SetVector<Operation *> bypassed;
  GemmOp result = *createOnBuffers(
      rewriter, gemm, results, [&](OpOperand &operand) -> Value {
        Value value = operand.get();
        MemRefType type = getPackedType(value);
        if (auto view = value.getDefiningOp<UnfoldOp>()) {
          bypassed.insert(view);
          value = view.getSource();
          return unfoldBuffer(
              rewriter, view,
              createRead(rewriter, loc, getPackedType(value), value));
        }
        if (!gemm.isDpsInit(&operand))
          return createRead(rewriter, loc, type, value);
        if (auto empty = value.getDefiningOp<tensor::EmptyOp>())
          bypassed.insert(empty);
        return memref::AllocOp::create(
            rewriter, loc, type,
            tensor::createDynamicDimValues(rewriter, loc, value));
      });
  // Once a canonicalisation has folded to_buffer of a writable tensor, a write
  // in place would go unnoticed by the next gemm.
  for (auto [value, type] : llvm::zip_equal(results, gemm.getResultTypes()))
    value = ToTensorOp::create(rewriter, loc, type, value, /*restrict=*/true,
                               /*writable=*/false);
  rewriter.replaceOp(gemm, results);
  for (Operation *op : bypassed)
    if (op->use_empty())
      rewriter.eraseOp(op);
  return result;
}

namespace {
/// For an op that never reads its outputs.
template <typename Model, typename Op>
struct OverwritingModel : DstBufferizableOpInterfaceExternalModel<Model, Op> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<Op>(op).isDpsInit(&operand);
  }
};

struct GemmModel : OverwritingModel<GemmModel, GemmOp> {
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto gemm = cast<GemmOp>(op);
    SmallVector<Value> results, destinations;
    auto getMatrixBuffer = [&](OpOperand &operand) -> FailureOr<Value> {
      FailureOr<Value> buffer =
          getBuffer(rewriter, operand.get(), options, state);
      if (succeeded(buffer) && gemm.isDpsInit(&operand))
        destinations.push_back(*buffer);
      if (failed(buffer) || !isFlat(gemm, operand) ||
          cast<MemRefType>(buffer->getType()).getLayout().isIdentity())
        return buffer;
      return castOrReallocMemRefValue(rewriter, *buffer, getPackedType(*buffer),
                                      options);
    };
    if (failed(createOnBuffers(rewriter, gemm, results, getMatrixBuffer)))
      return failure();
    for (auto [result, destination] : llvm::zip_equal(results, destinations))
      if (result != destination &&
          failed(options.createMemCpy(rewriter, op->getLoc(), result,
                                      destination)))
        return failure();
    replaceOpWithBufferizedValues(rewriter, op, destinations);
    return success();
  }
};

struct RowsModel : OverwritingModel<RowsModel, RowsOp> {
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto rows = cast<RowsOp>(op);
    SmallVector<Value> buffers;
    for (Value tensor : rows.getArrays()) {
      FailureOr<Value> buffer = getBuffer(rewriter, tensor, options, state);
      if (failed(buffer))
        return failure();
      buffers.push_back(*buffer);
    }
    ValueRange outputs = ValueRange(buffers).take_back(op->getNumResults());
    auto result = RowsOp::create(rewriter, op->getLoc(), TypeRange(),
                                 ValueRange(buffers).drop_back(outputs.size()),
                                 outputs, rows.getSymbols(),
                                 rows.getLoopSizes(), rows.getIndexingMaps(),
                                 rows.getColumns(), rows.getConfigAttr());
    rewriter.inlineRegionBefore(rows.getRegion(), result.getRegion(),
                                result.getRegion().end());
    replaceOpWithBufferizedValues(rewriter, op, outputs);
    return success();
  }
};

struct UnfoldModel
    : BufferizableOpInterface::ExternalModel<UnfoldModel, UnfoldOp> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return false;
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }
  AliasingValueList getAliasingValues(Operation *op, OpOperand &,
                                      const AnalysisState &) const {
    return {{op->getOpResult(0), BufferRelation::Unknown}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto view = cast<UnfoldOp>(op);
    FailureOr<Value> buffer =
        getBuffer(rewriter, view.getSource(), options, state);
    if (succeeded(buffer))
      replaceOpWithBufferizedValues(rewriter, op,
                                    unfoldBuffer(rewriter, view, *buffer));
    return buffer;
  }
};
} // namespace

void mlir::tilegemm::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TileGemmDialect *) {
    GemmOp::attachInterface<GemmModel>(*context);
    RowsOp::attachInterface<RowsModel>(*context);
    UnfoldOp::attachInterface<UnfoldModel>(*context);
    context->loadDialect<arith::ArithDialect, memref::MemRefDialect>();
  });
}
