//===- Rewrites.cpp - Ops that hide a product -----------------------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::tilegemm;

void mlir::tilegemm::eraseUnusedProducers(RewriterBase &rewriter,
                                          ValueRange values) {
  SetVector<Operation *> pending;
  auto add = [&](ValueRange operands) {
    for (Value value : operands)
      if (isa<TensorType>(value.getType()) && value.getDefiningOp())
        pending.insert(value.getDefiningOp());
  };
  add(values);
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (!isOpTriviallyDead(op) ||
        !isa<arith::ArithDialect, linalg::LinalgDialect, tensor::TensorDialect>(
            op->getDialect()))
      continue;
    add(op->getOperands());
    rewriter.eraseOp(op);
  }
}

/// The loops along which `array`, read through `map`, is not just repeated.
static llvm::SmallBitVector getVaryingLoops(Value array, AffineMap map) {
  while (Operation *op = array.getDefiningOp()) {
    Result<LoopNest> nest = matchElementwise(op);
    Signedness widening = IntegerType::Signless;
    std::optional<unsigned> operand =
        nest.failed() ? std::nullopt : getCopiedOperand(*nest, &widening);
    if (!operand || !nest->getOutputMap(0).isPermutation())
      break;
    map = nest->maps[*operand]
              .compose(inversePermutation(nest->getOutputMap(0)))
              .compose(map);
    array = nest->operands[*operand];
  }
  llvm::SmallBitVector varying(map.getNumDims());
  for (auto [index, size] : llvm::zip_equal(
           map.getResults(), cast<ShapedType>(array.getType()).getShape()))
    for (unsigned loop : llvm::seq(map.getNumDims()))
      if (size != 1 && index.isFunctionOfDim(loop))
        varying.set(loop);
  return varying;
}

FailureOr<linalg::GenericOp>
mlir::tilegemm::fuseMultiplyIntoSum(RewriterBase &rewriter,
                                    linalg::LinalgOp op) {
  if (op.getNumDpsInputs() != 1 || op.getNumReductionLoops() == 0 ||
      op->getNumResults() != 1 || op.hasIndexSemantics())
    return failure();
  Value terms = op->getOperand(0);
  Operation *producer = terms.getDefiningOp();
  if (!producer || !terms.hasOneUse() || producer->getNumResults() != 1)
    return failure();
  Result<LoopNest> nest = matchElementwise(producer);
  if (nest.failed() || nest->operands.size() != (nest->body ? 3 : 2) ||
      !nest->getOutputMap(0).isPermutation() ||
      (nest->body && (nest->reads(2) ||
                      cast<linalg::LinalgOp>(producer).hasIndexSemantics())))
    return failure();
  ValueRange factors = ArrayRef(nest->operands).take_front(2);
  if (!llvm::all_of(factors.getTypes(), llvm::IsaPred<TensorType>))
    return failure();

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap toProducer =
      inversePermutation(nest->getOutputMap(0)).compose(maps.front());
  maps = {nest->maps[0].compose(toProducer), nest->maps[1].compose(toProducer),
          maps.back()};
  if (!inversePermutation(concatAffineMaps(maps, op.getContext())))
    return failure();
  // Dot products of rows, as in a norm, reuse nothing: a gemm would be slower.
  llvm::SmallBitVector reused = getVaryingLoops(factors[0], maps[0]) ^
                                getVaryingLoops(factors[1], maps[1]);
  if (llvm::none_of(reused.set_bits(), [&](unsigned loop) {
        return maps.back().isFunctionOfDim(loop);
      }))
    return failure();

  rewriter.setInsertionPoint(op);
  auto product = linalg::GenericOp::create(
      rewriter, op.getLoc(), op->getResultTypes(), factors, op.getDpsInits(),
      maps, op.getIteratorTypesArray(),
      [&](OpBuilder &body, Location loc, ValueRange elements) {
        ValueRange scalars = elements.take_front(2);
        Value term =
            nest->body ? inlineBlock(body, *nest->body, scalars)
                       : cloneForScalars(body, producer, scalars)->getResult(0);
        linalg::YieldOp::create(
            body, loc, inlineBlock(body, *op.getBlock(), {term, elements[2]}));
      });
  if (matchContraction(product).failed()) {
    rewriter.eraseOp(product);
    return failure();
  }
  rewriter.replaceOp(op, product);
  eraseUnusedProducers(rewriter, terms);
  return product;
}

LogicalResult mlir::tilegemm::splitOffWidening(RewriterBase &rewriter,
                                               linalg::LinalgOp op) {
  if (op->getNumResults() != 1 || !isa<linalg::GenericOp, linalg::MapOp>(op))
    return failure();
  Operation *widening =
      op.getBlock()->getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(
          widening) ||
      widening->getBlock() != op.getBlock() ||
      isa<BlockArgument>(widening->getOperand(0)))
    return failure();
  Value narrow = widening->getOperand(0), result = op->getResult(0);
  OpOperand *output = op.getDpsInitOperand(0);
  if (op.getNumReductionLoops() != 0 ||
      !op.getMatchingIndexingMap(output).isPermutation() ||
      !op.getBlock()->getArguments().back().use_empty() ||
      !feedsProductOf(result, narrow.getType()))
    return failure();

  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  auto type = cast<RankedTensorType>(result.getType());
  Value empty = tensor::EmptyOp::create(
      rewriter, loc, type.clone(narrow.getType()),
      tensor::createDynamicDimValues(rewriter, loc, output->get()));
  Operation *copy = rewriter.clone(*op);
  Block &body = copy->getRegion(0).front();
  Operation *last = body.getTerminator()->getOperand(0).getDefiningOp();
  body.getTerminator()->setOperand(0, last->getOperand(0));
  body.getArguments().back().setType(narrow.getType());
  copy->setOperand(output->getOperandNumber(), empty);
  copy->getResult(0).setType(empty.getType());
  if (last->use_empty())
    rewriter.eraseOp(last);
  Value wide = output->get();
  rewriter.replaceOp(op,
                     rewriter.create(loc, widening->getName().getIdentifier(),
                                     copy->getResult(0), type));
  eraseUnusedProducers(rewriter, wide);
  return success();
}
