//===- ZeroPoints.cpp - Quantised products as plain ones ------------------===//
//
//   sum (a - za)(b - zb)  =  sum a b  -  zb sum a  -  za (sum b - K zb)
//
// This holds in wrapping arithmetic too, if neither zero point changes along K.
// The second sum depends only on the row and the third only on the column, so
// they are cheap, and subtracting them is an epilogue.
//
// The subtractions may be in the product's body, as in `quantized_matmul`, or
// in ops before it, as in exports of ONNX's MatMulInteger.
//
//===----------------------------------------------------------------------===//

#include "Rewrites.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// More ops than exporters put between the bytes and their product.
constexpr int kMaxDepth = 16;

namespace {
/// A scalar, or the element of an array that `map` gives at each point of the
/// product's loops, widened to any width.
struct Term {
  Value source;
  AffineMap map;
  Signedness widening = IntegerType::Signless;
  /// What `source` goes through before `map` applies.
  SmallVector<Operation *> reshapes;

  unsigned getWidth() const {
    return getElementTypeOrSelf(source).getIntOrFloatBitWidth();
  }
};

/// `value - zero`, computed in `width` bits.
struct Factor {
  Term value;
  std::optional<Term> zero;
  unsigned width = 0;
};
} // namespace

static std::optional<Factor> readArray(Value array, AffineMap map, int depth);

/// Whether the subtraction gives the same in any wider type.
static bool isExact(const Factor &factor) {
  APInt constant;
  unsigned zeroWidth =
      matchPattern(factor.zero->source, m_ConstantInt(&constant))
          ? (factor.zero->widening == IntegerType::Unsigned
                 ? constant.getActiveBits()
                 : constant.getSignificantBits())
          : factor.zero->getWidth();
  return std::max(factor.value.getWidth(), zeroWidth) + 2 <= factor.width;
}

static std::optional<Factor> combine(Operation *op,
                                     ArrayRef<std::optional<Factor>> operands) {
  if (!llvm::all_of(operands, [](auto &operand) { return bool(operand); }))
    return std::nullopt;
  Factor factor = *operands.front();
  if (isa<arith::SubIOp>(op)) {
    if (factor.zero || operands[1]->zero)
      return std::nullopt;
    factor.zero = operands[1]->value;
    factor.width =
        getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth();
    // A splat is the same along K, whatever its map says.
    AffineMap &map = factor.zero->map;
    if (SplatElementsAttr splat;
        matchPattern(factor.zero->source, m_Constant(&splat)))
      map = AffineMap::get(
          map.getNumDims(), 0,
          SmallVector<AffineExpr>(map.getNumResults(),
                                  getAffineConstantExpr(0, map.getContext())),
          map.getContext());
    return factor;
  }
  bool isSigned = isa<arith::ExtSIOp>(op);
  if (factor.zero)
    return isSigned && isExact(factor) ? std::optional(factor) : std::nullopt;
  if (factor.value.widening == IntegerType::Signless)
    factor.value.widening =
        isSigned ? IntegerType::Signed : IntegerType::Unsigned;
  else if (!isSigned && factor.value.widening == IntegerType::Signed)
    return std::nullopt;
  return factor;
}

static bool isStep(Operation *op) {
  return isa<arith::ExtSIOp, arith::ExtUIOp, arith::SubIOp>(op);
}

/// `loops` takes the product's loops to those of `nest`.
static std::optional<Factor> readOperand(const LoopNest &nest, unsigned number,
                                         AffineMap loops, int depth) {
  Value operand = nest.operands[number];
  AffineMap map = nest.maps[number].compose(loops);
  if (!isa<TensorType>(operand.getType()))
    return Factor{{operand, map}};
  return readArray(operand, map, depth);
}

static std::optional<Factor> readScalar(Value scalar, const LoopNest &nest,
                                        AffineMap loops, int depth) {
  if (scalar.getParentBlock() != nest.body)
    return Factor{{scalar, loops.getSliceMap(0, 0)}};
  if (auto argument = dyn_cast<BlockArgument>(scalar))
    return readOperand(nest, argument.getArgNumber(), loops, depth);
  Operation *op = scalar.getDefiningOp();
  if (!isStep(op) || depth > kMaxDepth)
    return std::nullopt;
  return combine(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                   return readScalar(operand, nest, loops, depth + 1);
                 }));
}

static std::optional<Factor> readProducer(Operation *op, AffineMap map,
                                          int depth) {
  if (isReshape(op)) {
    auto identity = AffineMap::getMultiDimIdentityMap(
        cast<ShapedType>(op->getOperand(0).getType()).getRank(),
        op->getContext());
    std::optional<Factor> factor =
        readArray(op->getOperand(0), identity, depth);
    if (!factor || factor->value.map != identity ||
        !isa<TensorType>(factor->value.source.getType()) ||
        (factor->zero && !factor->zero->map.isConstant()))
      return std::nullopt;
    factor->value.reshapes.push_back(op);
    factor->value.map = map;
    if (factor->zero)
      factor->zero->map =
          AffineMap::get(map.getNumDims(), 0, factor->zero->map.getResults(),
                         op->getContext());
    return factor;
  }

  Result<LoopNest> nest = matchElementwise(op);
  if (nest.failed() || op->getNumResults() != 1 ||
      !nest->getOutputMap(0).isPermutation())
    return std::nullopt;
  AffineMap loops = inversePermutation(nest->getOutputMap(0)).compose(map);
  if (nest->body)
    return readScalar(nest->body->getTerminator()->getOperand(0), *nest, loops,
                      depth);
  if (!isStep(op))
    return std::nullopt;
  return combine(op, llvm::map_to_vector(
                         llvm::seq(op->getNumOperands()), [&](unsigned number) {
                           return readOperand(*nest, number, loops, depth);
                         }));
}

static std::optional<Factor> readArray(Value array, AffineMap map, int depth) {
  Operation *op = array.getDefiningOp();
  // Bytes are read as they are: a subtraction of bytes wraps.
  if (op && depth < kMaxDepth &&
      (!getElementTypeOrSelf(array).isInteger(8) || onlyCopies(op)))
    if (std::optional<Factor> factor = readProducer(op, map, depth + 1))
      return factor;
  return Factor{{array, map}};
}

static bool isAllZeros(Value value) {
  DenseResourceElementsAttr blob;
  if (matchPattern(value, m_Constant(&blob)))
    return !blob.getData().empty() &&
           llvm::all_of(blob.getData(), [](char byte) { return byte == 0; });
  return matchPattern(value, m_Zero());
}

/// Whether the formula holds for `factor`, in a sum of `sumWidth` bits.
static bool canExpand(const Factor &factor, linalg::LinalgOp op,
                      unsigned sumWidth) {
  if (factor.value.getWidth() != 8 ||
      factor.value.widening == IntegerType::Signless ||
      !isa<ShapedType>(factor.value.source.getType()) ||
      !factor.value.map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return false;
  if (factor.zero && factor.width < sumWidth && !isExact(factor))
    return false;
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  return llvm::all_of(reductions, [&](unsigned loop) {
    return factor.value.map.isFunctionOfDim(loop) &&
           !(factor.zero && factor.zero->map.isFunctionOfDim(loop));
  });
}

static Value widen(OpBuilder &builder, Location loc, Value scalar,
                   const Term &term, Type type) {
  return convertScalarToDtype(builder, loc, scalar, type,
                              term.widening == IntegerType::Unsigned);
}

static void applyReshapes(OpBuilder &builder, Term &term) {
  for (Operation *reshape : term.reshapes) {
    Type element = getElementTypeOrSelf(term.source);
    Operation *copy = builder.clone(*reshape);
    copy->setOperand(0, term.source);
    term.source = copy->getResult(0);
    term.source.setType(cast<ShapedType>(term.source.getType()).clone(element));
  }
}

/// The sums of `bytes` along K, whose length goes to `k`.
static Term sumAlongK(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                      const Term &bytes, Type type, Value &k) {
  SmallVector<OpFoldResult> sizes;
  SmallVector<AffineExpr> kept;
  SmallVector<int64_t> reduced;
  k = arith::ConstantIndexOp::create(builder, 1);
  for (auto [dim, index] : llvm::enumerate(bytes.map.getResults())) {
    OpFoldResult size =
        tensor::getMixedSize(builder, builder.getLoc(), bytes.source, dim);
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (loop && op.getIteratorTypesArray()[loop.getPosition()] ==
                    utils::IteratorType::reduction) {
      reduced.push_back(dim);
      k = builder.createOrFold<arith::MulIOp>(
          k, getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size));
    } else {
      sizes.push_back(size);
      kept.push_back(index);
    }
  }
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  Value empty = tensor::EmptyOp::create(builder, sizes, type);
  Value zeros = linalg::FillOp::create(builder, zero, empty).getResult(0);
  auto addByte = [&](OpBuilder &body, Location loc, ValueRange scalars) {
    Value sum = arith::AddIOp::create(
        body, loc, scalars[1], widen(body, loc, scalars[0], bytes, type));
    linalg::YieldOp::create(body, loc, sum);
  };
  return {
      linalg::ReduceOp::create(builder, bytes.source, zeros, reduced, addByte)
          .getResult(0),
      AffineMap::get(op.getNumLoops(), 0, kept, op.getContext())};
}

/// Subtracts `zero * (sums - k * otherZero)` from `product`, whose map is
/// `output`.
static Value correct(ImplicitLocOpBuilder &builder, Value product,
                     AffineMap output, const Term &zero, const Term &sums,
                     const std::optional<Term> &otherZero, Value k) {
  SmallVector<Term, 3> terms = {zero, sums};
  if (otherZero)
    terms.push_back(*otherZero);
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  for (const Term &term : terms) {
    inputs.push_back(term.source);
    maps.push_back(
        term.map.compose(inverseAndBroadcastProjectedPermutation(output)));
  }
  maps.push_back(builder.getMultiDimIdentityMap(output.getNumResults()));
  Type type = getElementTypeOrSelf(product);
  k = builder.createOrFold<arith::IndexCastOp>(type, k);

  auto subtract = [&](OpBuilder &body, Location loc, ValueRange scalars) {
    ImplicitLocOpBuilder at(loc, body);
    auto get = [&](unsigned i) {
      return widen(at, loc, scalars[i], terms[i], type);
    };
    Value sum = scalars[1];
    if (otherZero)
      sum =
          arith::SubIOp::create(at, sum, arith::MulIOp::create(at, k, get(2)));
    Value excess = arith::MulIOp::create(at, get(0), sum);
    Value result = arith::SubIOp::create(at, scalars.back(), excess);
    linalg::YieldOp::create(at, result);
  };
  return linalg::GenericOp::create(
             builder, product.getType(), inputs, product, maps,
             SmallVector<utils::IteratorType>(output.getNumResults(),
                                              utils::IteratorType::parallel),
             subtract)
      .getResult(0);
}

FailureOr<linalg::GenericOp>
mlir::tilegemm::expandZeroPoints(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (!resemblesContraction(op) || op.getNumDpsInits() != 1 ||
      op.hasIndexSemantics())
    return failure();
  LoopNest nest{op, op->getOperands(), op.getIndexingMapsArray(),
                op.getBlock()};
  Value accumulator = nest.body->getArguments().back();
  Type type = accumulator.getType();
  AffineMap output = nest.maps.back();
  SmallVector<Value, 2> scalars =
      matchSum(nest.body->getTerminator()->getOperand(0), accumulator);
  if (!type.isSignlessInteger() || scalars.size() != 2 ||
      !output.isProjectedPermutation() ||
      output.getNumResults() != op.getNumParallelLoops())
    return failure();

  SmallVector<Factor, 2> factors;
  for (Value scalar : scalars) {
    std::optional<Factor> factor = readScalar(
        scalar, nest, rewriter.getMultiDimIdentityMap(op.getNumLoops()), 0);
    if (!factor || !canExpand(*factor, op, type.getIntOrFloatBitWidth()))
      return failure();
    factors.push_back(*factor);
  }
  Factor &a = factors[0], &b = factors[1];
  if (!a.zero && !b.zero)
    return failure();
  for (Factor &factor : factors)
    if (factor.zero && isAllZeros(factor.zero->source))
      factor.zero.reset();
  if ((a.zero || b.zero) && !op.hasPureTensorSemantics())
    return failure();

  rewriter.setInsertionPoint(op);
  ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
  for (Factor &factor : factors) {
    applyReshapes(builder, factor.value);
    if (factor.zero)
      applyReshapes(builder, *factor.zero);
  }
  Value k;
  Term sumsOfA = b.zero ? sumAlongK(builder, op, a.value, type, k) : Term();
  Term sumsOfB = a.zero ? sumAlongK(builder, op, b.value, type, k) : Term();
  auto multiply = [&](OpBuilder &body, Location loc, ValueRange elements) {
    Value lhs = widen(body, loc, elements[0], a.value, type);
    Value rhs = widen(body, loc, elements[1], b.value, type);
    Value sum = arith::AddIOp::create(
        body, loc, elements[2], arith::MulIOp::create(body, loc, lhs, rhs));
    linalg::YieldOp::create(body, loc, sum);
  };
  auto product = linalg::GenericOp::create(
      builder, op->getResultTypes(), ValueRange{a.value.source, b.value.source},
      op.getDpsInits(), ArrayRef{a.value.map, b.value.map, output},
      op.getIteratorTypesArray(), multiply);
  SmallVector<Value> results = product.getResults();
  if (b.zero)
    results[0] = correct(builder, results[0], output, *b.zero, sumsOfA, {}, k);
  if (a.zero)
    results[0] =
        correct(builder, results[0], output, *a.zero, sumsOfB, b.zero, k);
  rewriter.replaceOp(op, results);
  eraseUnusedProducers(rewriter, nest.operands);
  return product;
}
