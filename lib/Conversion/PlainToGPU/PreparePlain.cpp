//===- PreparePlain.cpp - Tensor code that bufferises to linalg -----------===//

#include "Input.h"
#include "Reshapes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "tilegemm/Conversion/PlainToGPU/Gathers.h"
#include "tilegemm/Conversion/PlainToGPU/Passes.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_PREPAREPLAINPASS
#include "tilegemm/Conversion/PlainToGPU/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static LogicalResult decomposeSoftmax(linalg::SoftmaxOp op,
                                      PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (succeeded(results))
    rewriter.replaceOp(op, *results);
  return results;
}

/// Upstream decomposes it only on tensors.
static void moveToTensors(RewriterBase &rewriter, linalg::SoftmaxOp op) {
  rewriter.setInsertionPoint(op);
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  Value input = bufferization::ToTensorOp::create(
      builder, memref::getTensorTypeFromMemRefType(op.getInput().getType()),
      op.getInput(), /*restrict=*/true, /*writable=*/false);
  auto softmax = linalg::SoftmaxOp::create(builder, input.getType(), input,
                                           input, op.getDimension());
  rewriter.replaceOpWithNewOp<bufferization::MaterializeInDestinationOp>(
      op, Type(), softmax->getResult(0), op.getOutput(), /*restrict=*/false,
      /*writable=*/true);
}

static Value createFill(OpBuilder &builder, Location loc, Value element,
                        Type type, ValueRange dynamicSizes) {
  Value empty = tensor::EmptyOp::create(builder, loc, type, dynamicSizes);
  return linalg::FillOp::create(builder, loc, element, empty).getResult(0);
}

static LogicalResult fillSplat(tensor::SplatOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, createFill(rewriter, op.getLoc(), op.getInput(),
                                    op.getType(), op.getDynamicSizes()));
  return success();
}

/// The one element of a fill or of a splat constant, or null.
static Value getRepeatedElement(OpBuilder &builder, Value tensor) {
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    return fill.value();
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)) ||
      !splat.getElementType().isIntOrIndexOrFloat())
    return {};
  return arith::ConstantOp::create(builder, tensor.getLoc(),
                                   splat.getSplatValue<TypedAttr>());
}

/// A constant is stored in the program, and uploaded, at its full size.
static LogicalResult fillLargeSplat(arith::ConstantOp op,
                                    PatternRewriter &rewriter) {
  constexpr int64_t kMaxElements = 1 << 16;
  auto type = dyn_cast<RankedTensorType>(op.getType());
  Value element = type && type.getNumElements() > kMaxElements &&
                          !op->getParentOfType<linalg::LinalgOp>()
                      ? getRepeatedElement(rewriter, op)
                      : Value();
  if (element)
    rewriter.replaceOp(op,
                       createFill(rewriter, op.getLoc(), element, type, {}));
  return success(bool(element));
}

/// Whether `op` writes all of `output`, and reads none of it.
static bool isOverwritten(DestinationStyleOpInterface op, OpOperand &output) {
  auto structured = dyn_cast<linalg::LinalgOp>(*op);
  if (!structured)
    return isa<GemmOp>(*op);
  Block *body = structured.getBlock();
  return structured.getMatchingIndexingMap(&output).isPermutation() &&
         (output.getOperandNumber() >= body->getNumArguments() ||
          body->getArgument(output.getOperandNumber()).use_empty());
}

/// Exporters share one empty tensor or one fill among all ops of a shape, and
/// name any tensor as an output that is not read. With a destination of its
/// own, an op needs no copy, and keeps nothing else alive.
static void giveOwnDestinations(DestinationStyleOpInterface op) {
  OpBuilder builder(op);
  for (OpOperand &output : op.getDpsInitsMutable()) {
    Value old = output.get();
    if (!isa<RankedTensorType>(old.getType()) ||
        isa<tensor::ParallelInsertSliceOp>(*op))
      continue;
    bool isUnread =
        isOverwritten(op, output) || old.getDefiningOp<tensor::EmptyOp>();
    Value element = isUnread ? Value() : getRepeatedElement(builder, old);
    if (!isUnread && !element)
      continue;
    auto sizes = tensor::createDynamicDimValues(builder, op.getLoc(), old);
    output.set(isUnread ? tensor::EmptyOp::create(builder, op.getLoc(),
                                                  old.getType(), sizes)
                        : createFill(builder, op.getLoc(), element,
                                     old.getType(), sizes));
  }
}

/// Asking for a size must not keep an op alive.
static void answerDimQueries(Operation *function) {
  ShapeTable shapes(function);
  SmallVector<std::pair<Operation *, Value>> answers;
  function->walk([&](tensor::DimOp op) {
    std::optional<int64_t> dim = getQueriedDim(op);
    if (!dim)
      return;
    Size size = shapes.getShape(op.getSource())[*dim];
    OpBuilder builder(op);
    if (size != Unknown{Unknown::Kind::Dim, op.getSource(), *dim})
      answers.emplace_back(op,
                           SizeBuilder(builder, op.getLoc()).getValue(size));
  });
  for (auto [op, value] : llvm::reverse(answers))
    IRRewriter(op).replaceOp(op, value);
}

/// What upstream's decompositions take for granted.
static LogicalResult checkDecomposable(Operation *op) {
  if (!isa<linalg::SoftmaxOp, linalg::WinogradFilterTransformOp,
           linalg::WinogradInputTransformOp, linalg::WinogradOutputTransformOp>(
          op))
    return success();
  Type element = getElementTypeOrSelf(op->getOperand(0));
  if (!isa<FloatType>(element) ||
      element != getElementTypeOrSelf(op->getOperand(1)))
    return op->emitOpError("needs floats of one type; convert its operands");
  auto isStatic = [](Type type) {
    return cast<ShapedType>(type).hasStaticShape();
  };
  if (!isa<linalg::SoftmaxOp>(op) &&
      !llvm::all_of(op->getOperandTypes(), isStatic))
    return op->emitOpError("needs static sizes; cast its operands, or write "
                           "the convolution itself");
  return success();
}

static LogicalResult checkTensorOp(Operation *op) {
  for (Type type : op->getResultTypes()) {
    auto tensor = dyn_cast<TensorType>(type);
    if (!tensor)
      continue;
    if (op->getParentOfType<linalg::LinalgOp>())
      return op->emitOpError(
          "makes a tensor inside a linalg op, where a kernel "
          "has only scalars; move it out of the body");
    if (!tensor.hasRank())
      return op->emitOpError("gives a tensor of unknown rank; state its rank");
    if (cast<RankedTensorType>(tensor).getEncoding())
      return op->emitOpError(
          "gives a tensor with an encoding; use a dense one");
    if (!tensor.getElementType().isIntOrIndexOrFloat())
      return op->emitOpError("gives a tensor of ")
             << tensor.getElementType()
             << "; use one of integers or floats, with more dimensions";
  }
  return checkDecomposable(op);
}

static LogicalResult prepare(FunctionOpInterface function,
                             const FrozenRewritePatternSet &patterns) {
  if (function.walk([](Operation *op) { return WalkResult(checkTensorOp(op)); })
          .wasInterrupted())
    return failure();
  IRRewriter rewriter(function.getContext());
  lowerTensorReshapes(function);
  for (Operation *op : getHostOps(function)) {
    auto softmax = dyn_cast<linalg::SoftmaxOp>(op);
    if (softmax && softmax.hasPureBufferSemantics())
      moveToTensors(rewriter, softmax);
    // Views are free.
    else if (!isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op))
      (void)lowerToGather(rewriter, op);
  }
  walkAndApplyPatterns(function, patterns);
  for (Operation *op : getHostOps(function))
    if (auto writer = dyn_cast<DestinationStyleOpInterface>(op))
      giveOwnDestinations(writer);
  answerDimQueries(function);
  // Each tensor op that stays would cost a kernel.
  eraseDeadOps(function);
  if (failed(sinkDeviceScalars(function)))
    return failure();
  insertDivisionChecks(function);
  eraseDeadOps(function);
  return success();
}

namespace {
struct PreparePlainPass
    : mlir::tilegemm::impl::PreparePlainPassBase<PreparePlainPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    linalg::populateElementwiseToLinalgConversionPatterns(patterns);
    linalg::populateDecomposeWinogradOpsPatterns(patterns);
    patterns.add(decomposeSoftmax).add(fillSplat).add(fillLargeSplat);
    FrozenRewritePatternSet frozen(std::move(patterns));
    for (auto function : getOperation().getOps<FunctionOpInterface>())
      if (!function.isExternal() && failed(prepare(function, frozen)))
        return signalPassFailure();
  }
};
} // namespace
