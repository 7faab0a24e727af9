//===- Channels.cpp - Lay out a convolution's image -----------------------===//
//
// A window that moves by one pixel along an image's last dimension starts at
// any address, so it can be read only element by element. With the channels
// last, each of its pixels is whole vectors:
//
//   conv(pad(x))  ->  conv(pad(transpose(x))), with a permuted map
//
// The transposition is as large as the image, and joins the kernel that makes
// x. The pad joins the product, and also keeps that from looking further back.
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/Scratch.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

tensor::PadOp mlir::tilegemm::getZeroPadding(Value array) {
  auto pad = array.getDefiningOp<tensor::PadOp>();
  Value value = pad ? pad.getConstantPaddingValue() : Value();
  bool isZero = value && (matchPattern(value, m_PosZeroFloat()) ||
                          matchPattern(value, m_Zero()));
  return isZero && pad.getLow().empty() && pad.getHigh().empty() ? pad
                                                                 : nullptr;
}

static Value padWithZeros(ImplicitLocOpBuilder &builder, Value tensor,
                          ArrayRef<int64_t> low, ArrayRef<int64_t> high) {
  Value zero = arith::ConstantOp::create(
      builder, builder.getZeroAttr(getElementTypeOrSelf(tensor)));
  return tensor::PadOp::create(
      builder, Type(), tensor,
      getAsIndexOpFoldResult(builder.getContext(), low),
      getAsIndexOpFoldResult(builder.getContext(), high), zero);
}

static Value appendZeros(ImplicitLocOpBuilder &builder, Value tensor,
                         unsigned dim, int64_t count) {
  SmallVector<int64_t> none(cast<ShapedType>(tensor.getType()).getRank()),
      high = none;
  high[dim] = count;
  return count ? padWithZeros(builder, tensor, none, high) : tensor;
}

static void permuteOperand(RewriterBase &rewriter, OpOperand &operand,
                           Value permuted, ArrayRef<int64_t> order) {
  auto op = cast<linalg::GenericOp>(operand.getOwner());
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap &map = maps[operand.getOperandNumber()];
  map = AffineMap::getPermutationMap(order, op.getContext()).compose(map);
  rewriter.modifyOpInPlace(op, [&] {
    operand.set(permuted);
    op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
  });
}

/// Other readers take the result too, so that its producer writes only that.
static Value transposeTensor(RewriterBase &rewriter, Location loc, Value tensor,
                             ArrayRef<int64_t> order) {
  if (auto before = tensor.getDefiningOp<linalg::TransposeOp>();
      before &&
      llvm::equal(invertPermutationVector(order), before.getPermutation()))
    return before.getInput();
  OpBuilder::InsertionGuard guard(rewriter);
  for (Operation *user : tensor.getUsers())
    if (auto known = dyn_cast<linalg::TransposeOp>(user);
        known && known.getInput() == tensor &&
        known.getPermutation() == order &&
        known->getBlock() == rewriter.getInsertionBlock() &&
        known->isBeforeInBlock(&*rewriter.getInsertionPoint()))
      return known->getResult(0);

  bool isComputed = isa_and_nonnull<linalg::LinalgOp>(tensor.getDefiningOp());
  if (isComputed)
    rewriter.setInsertionPointAfterValue(tensor);
  Value empty = tensor::EmptyOp::create(
      rewriter, loc,
      applyPermutation(tensor::getMixedSizes(rewriter, loc, tensor), order),
      getElementTypeOrSelf(tensor));
  Value result =
      linalg::TransposeOp::create(rewriter, loc, tensor, empty, order)
          ->getResult(0);
  for (OpOperand &use : llvm::make_early_inc_range(tensor.getUses()))
    if (auto user = dyn_cast<linalg::GenericOp>(use.getOwner());
        isComputed && user && resemblesElementwise(user) &&
        user.isDpsInput(&use))
      permuteOperand(rewriter, use, result, order);
  return result;
}

static Value transposeBuffer(ImplicitLocOpBuilder &builder, Value buffer,
                             ArrayRef<int64_t> order) {
  Value copy = allocateScratch(
      builder, builder.getLoc(),
      applyPermutation(memref::getMixedSizes(builder, builder.getLoc(), buffer),
                       order),
      getElementTypeOrSelf(buffer));
  linalg::TransposeOp::create(builder, buffer, copy, order);
  // The gemm goes where the last op of its epilogue is.
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(builder.getBlock()->getTerminator());
  freeScratch(builder, copy);
  return copy;
}

/// Whether windows are whole vectors of `width` along the image's last
/// dimension, as patches are, or an argument has no windows to speak of.
static bool isReadWell(linalg::LinalgOp op, OpOperand &image, int64_t width) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  AffineMap map = op.getMatchingIndexingMap(&image);
  std::optional<LinearIndex> last =
      getLinearIndex(map.getResults().back(), map.getNumDims());
  if (!last)
    return true;
  bool isPatch = false, isPixel = isa<BlockArgument>(image.get());
  bool isAligned = op.getShape(&image).back() % width == 0;
  if (tensor::PadOp pad = getZeroPadding(image.get()))
    isAligned &= !pad.getPaddedDims().test(map.getNumResults() - 1);
  for (auto [loop, step] : llvm::enumerate(last->steps)) {
    bool isReduced = linalg::isReductionIterator(iterators[loop]);
    if (isReduced && step == 1 && sizes[loop] % width == 0)
      isPatch = true;
    else if (sizes[loop] != 1)
      isAligned &= step.isMultipleOf(width);
    if (!map.getResultPosition(getAffineDimExpr(loop, op.getContext())))
      isPixel &= isReduced ? sizes[loop] == 1 : step == 0 || step == 1;
  }
  return (isPatch && isAligned) || isPixel;
}

FailureOr<linalg::GenericOp>
mlir::tilegemm::moveChannelsLast(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (!resemblesContraction(op))
    return failure();
  Result<Contraction> product = matchContraction(op);
  if (product.failed() || !product->isPlain() ||
      !getCommonFactorType(*product) ||
      product->hasWindows(0) == product->hasWindows(1))
    return failure();
  unsigned side = product->hasWindows(1);
  Value image = op->getOperand(side);
  tensor::PadOp pad = getZeroPadding(image);
  Type element = getElementTypeOrSelf(image);
  // The product can look through a widening, but not through a pad after that.
  if (!isTileElement(element) ||
      getElementTypeOrSelf(getLikelySource(image)) != element)
    return failure();

  // The channels are a reduced dimension that both factors have whole.
  AffineMap map = product->maps[side];
  std::optional<unsigned> channel, ofFilter;
  for (auto [dim, index] : llvm::enumerate(map.getResults()))
    if (isa<AffineDimExpr>(index) &&
        !product->maps.back().getResultPosition(index) &&
        product->maps[1 - side].getResultPosition(index)) {
      channel = dim;
      ofFilter = product->maps[1 - side].getResultPosition(index);
    }
  int64_t width = kMaxVectorBytes / getSizeInBytes(element);
  if (!channel || isReadWell(op, op->getOpOperand(side), width))
    return failure();
  int64_t numChannels = cast<ShapedType>(image.getType()).getDimSize(*channel);
  int64_t missing =
      op.hasPureTensorSemantics() && ShapedType::isStatic(numChannels)
          ? llvm::alignTo(numChannels, width) - numChannels
          : 0;
  bool isLast = *channel + 1 == map.getNumResults();
  if ((isLast && missing == 0) || (pad && pad.getPaddedDims().test(*channel)))
    return failure();

  rewriter.setInsertionPoint(op);
  auto generic = dyn_cast<linalg::GenericOp>(*op);
  if (!generic) {
    FailureOr<linalg::GenericOp> general =
        linalg::generalizeNamedOp(rewriter, op);
    if (failed(general))
      return failure();
    generic = *general;
  }
  rewriter.setInsertionPoint(generic);
  ImplicitLocOpBuilder builder(generic.getLoc(), rewriter);
  auto order = llvm::to_vector(llvm::seq<int64_t>(map.getNumResults()));
  std::rotate(order.begin() + *channel, order.begin() + *channel + 1,
              order.end());
  if (generic.hasPureBufferSemantics()) {
    permuteOperand(rewriter, generic->getOpOperand(side),
                   transposeBuffer(builder, image, order), order);
    return generic;
  }

  SmallVector<int64_t> low(order.size()), high = low;
  if (pad) {
    low = applyPermutation(pad.getStaticLow(), order);
    high = applyPermutation(pad.getStaticHigh(), order);
  }
  Value source =
      appendZeros(builder, pad ? pad.getSource() : image, *channel, missing);
  if (!isLast)
    source = transposeTensor(rewriter, generic.getLoc(), source, order);
  generic->setOperand(
      1 - side,
      appendZeros(builder, generic->getOperand(1 - side), *ofFilter, missing));
  permuteOperand(rewriter, generic->getOpOperand(side),
                 padWithZeros(builder, source, low, high), order);
  eraseUnusedProducers(rewriter, image);
  return generic;
}
