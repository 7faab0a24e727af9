//===- Match.cpp - Recognise ops by their maps and bodies -----------------===//

#include "tilegemm/Conversion/LinalgToTileGemm/Match.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Merging loops takes cubic time.
constexpr unsigned kMaxLoops = 16;

SmallVector<Value> LoopNest::getOutputs() const {
  if (op->getNumResults() != 0)
    return op->getResults();
  return cast<linalg::LinalgOp>(op).getDpsInits();
}

AffineMap LoopNest::getOutputMap(unsigned output) const {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return maps[structured.getNumDpsInputs() + output];
  return AffineMap::getMultiDimIdentityMap(getNumLoops(), op->getContext());
}

bool LoopNest::reads(unsigned operand) const {
  return !body || (operand < body->getNumArguments() &&
                   !body->getArgument(operand).use_empty());
}

/// Whether `type` is a ranked tensor or strided memref of the ordinary kind.
static bool isDenseArray(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return !tensor.getEncoding();
  auto memref = dyn_cast<MemRefType>(type);
  return memref && memref.isStrided() && isInGlobalMemory(memref);
}

bool mlir::tilegemm::isStorable(Value value) {
  return isDenseArray(value.getType()) &&
         isTileElement(getStorageType(getElementTypeOrSelf(value)));
}

bool mlir::tilegemm::isReshape(Operation *op) {
  return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
             op) &&
         isDenseArray(op->getOperand(0).getType()) &&
         isDenseArray(op->getResult(0).getType());
}

static bool isArithmetic(Operation *op) {
  return isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
      op->getDialect());
}

bool mlir::tilegemm::isScalarArithmetic(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return isArithmetic(op) && llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

/// Whether `expr` adds up constants, and loops, their quotients and remainders
/// times constants, none of which is negative. A loop that is divided must be
/// static.
static bool isWindow(AffineExpr expr, ArrayRef<int64_t> loopSizes) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue() >= 0;
  if (isa<AffineDimExpr>(expr))
    return true;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary || !isWindow(binary.getLHS(), loopSizes) ||
      !isWindow(binary.getRHS(), loopSizes))
    return false;
  if (expr.getKind() == AffineExprKind::Add ||
      expr.getKind() == AffineExprKind::Mul)
    return true;
  auto loop = dyn_cast<AffineDimExpr>(binary.getLHS());
  auto divisor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return expr.getKind() != AffineExprKind::CeilDiv && loop && divisor &&
         divisor.getValue() > 0 &&
         ShapedType::isStatic(loopSizes[loop.getPosition()]) &&
         loopSizes[loop.getPosition()] % divisor.getValue() == 0;
}

static Status checkOperand(Value operand, AffineMap map,
                           ArrayRef<int64_t> loopSizes) {
  if (map.getNumDims() > kMaxLoops)
    return Status::failure("it has more than " + std::to_string(kMaxLoops) +
                           " loops");
  Type type = operand.getType();
  if (type.isIntOrIndexOrFloat())
    return Status::success();
  if (!isDenseArray(type) || !getElementTypeOrSelf(type).isIntOrIndexOrFloat())
    return Status::failure("an operand is not a plain tensor or a strided "
                           "memref of numbers in global memory");

  SmallVector<Attribute> last;
  for (int64_t size : loopSizes)
    last.push_back(Builder(type.getContext())
                       .getIndexAttr(std::max<int64_t>(size, 1) - 1));
  for (auto [expr, size] :
       llvm::zip_equal(map.getResults(), cast<ShapedType>(type).getShape())) {
    if (isa<AffineDimExpr>(expr))
      continue;
    // Every term of a window is largest at the end of its loop. The run checks
    // dynamic sizes.
    SmallVector<Attribute> largest;
    if (!isWindow(expr, loopSizes) ||
        failed(AffineMap::get(map.getNumDims(), 0, expr)
                   .constantFold(last, largest)) ||
        (ShapedType::isStatic(size) &&
         cast<IntegerAttr>(largest[0]).getInt() >= size))
      return Status::failure(
          "an index is neither a single loop, nor a sum of loops that stays "
          "within its size, nor a loop split by a divisor of its static size");
  }
  return Status::success();
}

/// Whether the parallel loops write each element of `output` exactly once.
static bool isWrittenOnce(linalg::LinalgOp op, OpOperand &output) {
  SmallVector<int> uses(op.getNumLoops(), 0);
  for (auto [expr, size] :
       llvm::zip_equal(op.getMatchingIndexingMap(&output).getResults(),
                       op.getShape(&output))) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      ++uses[loop.getPosition()];
    else if (size != 1 || !isa<AffineConstantExpr>(expr))
      return false;
  }
  for (auto [count, iterator, size] : llvm::zip_equal(
           uses, op.getIteratorTypesArray(), op.getStaticLoopRanges()))
    if (count != (iterator == utils::IteratorType::parallel) &&
        !(count == 0 && size == 1))
      return false;
  return true;
}

Result<LoopNest> mlir::tilegemm::matchLoops(linalg::LinalgOp op) {
  LoopNest nest{op, op->getOperands(), op.getIndexingMapsArray(),
                op.getBlock()};
  if (op.getNumDpsInits() == 0)
    return Status::failure("it has no output");
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return Status::failure("it mixes tensors and memrefs");
  SmallVector<int64_t, 4> loopSizes = op.getStaticLoopRanges();
  for (auto [operand, map] : llvm::zip_equal(nest.operands, nest.maps))
    if (Status status = checkOperand(operand, map, loopSizes); status.failed())
      return status;
  for (OpOperand &output : op.getDpsInitsMutable())
    if (!isWrittenOnce(op, output))
      return Status::failure("its parallel loops do not write each element of "
                             "an output once");
  return nest;
}

static Result<LoopNest> matchStructured(linalg::LinalgOp op) {
  Result<LoopNest> nest = matchLoops(op);
  if (nest.failed())
    return nest;
  for (Operation &inner : nest->body->without_terminator())
    if (!isScalarArithmetic(&inner) && !isa<linalg::IndexOp>(inner))
      return Status::failure("its body has '" +
                             inner.getName().getStringRef().str() +
                             "', which is not a scalar arith or math op");
  return nest;
}

//===----------------------------------------------------------------------===//
// Contractions
//===----------------------------------------------------------------------===//

/// Whether `op`, followed by `widening`, keeps a number's value. If so,
/// `widening` now stands for both.
static bool absorbExtension(Operation *op, Signedness &widening) {
  if (isa<arith::ExtUIOp>(op))
    widening = IntegerType::Unsigned;
  else if (isa<arith::ExtSIOp>(op) && widening != IntegerType::Unsigned)
    widening = IntegerType::Signed;
  else
    return isa<arith::ExtFOp>(op);
  return true;
}

static Value stripExtensions(Value value, Block *body, Signedness &widening) {
  while (Operation *op = value.getDefiningOp()) {
    if (op->getBlock() != body || !absorbExtension(op, widening))
      break;
    value = op->getOperand(0);
  }
  return value;
}

SmallVector<Value, 2> mlir::tilegemm::matchSum(Value yielded,
                                               Value accumulator) {
  auto narrowed = yielded.getDefiningOp<arith::TruncFOp>();
  if (narrowed && !narrowed.getRoundingmode() && accumulator.hasOneUse() &&
      isa<arith::ExtFOp>(*accumulator.user_begin())) {
    yielded = narrowed.getIn();
    accumulator = accumulator.user_begin()->getResult(0);
  }
  Operation *sum = yielded.getDefiningOp();
  if (!accumulator.hasOneUse() || *accumulator.user_begin() != sum)
    return {};

  if (auto fma = dyn_cast<math::FmaOp>(sum); fma && fma.getC() == accumulator)
    return {fma.getA(), fma.getB()};
  if (!isa<arith::AddFOp, arith::AddIOp>(sum))
    return {};
  Value term = sum->getOperand(sum->getOperand(0) == accumulator ? 1 : 0);
  Operation *product = term.getDefiningOp();
  if (isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product) &&
      product->getBlock() == sum->getBlock())
    return product->getOperands();
  return {term};
}

/// A byte is exact in any float of 16 bits or more, so such a conversion only
/// widens it too.
static Value stripWidening(Value value, Block *body, Signedness &widening) {
  value = stripExtensions(value, body, widening);
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(op) ||
      op->getBlock() != body || value.getType().getIntOrFloatBitWidth() < 16)
    return value;
  Signedness sign =
      isa<arith::UIToFPOp>(op) ? IntegerType::Unsigned : IntegerType::Signed;
  Value byte = stripExtensions(op->getOperand(0), body, sign);
  if (!byte.getType().isInteger(8))
    return value;
  widening = sign;
  return byte;
}

SmallPtrSet<Value, 8> mlir::tilegemm::getSlice(Value value, Block *body) {
  SmallPtrSet<Value, 8> slice = {value};
  for (Operation &op : llvm::reverse(*body))
    if (llvm::any_of(op.getResults(),
                     [&](Value result) { return slice.contains(result); }))
      slice.insert_range(op.getOperands());
  return slice;
}

std::optional<unsigned> Contraction::getInput(unsigned factor) const {
  auto argument = dyn_cast<BlockArgument>(factors[factor]);
  if (!argument || argument.getOwner() != body ||
      !isa<ShapedType>(operands[argument.getArgNumber()].getType()))
    return std::nullopt;
  return argument.getArgNumber();
}

bool Contraction::hasWindows(unsigned factor) const {
  std::optional<unsigned> input = getInput(factor);
  return input &&
         llvm::any_of(maps[*input].getResults(), [&](AffineExpr index) {
           return index.getKind() == AffineExprKind::Add &&
                  llvm::count_if(llvm::seq(getNumLoops()), [&](unsigned loop) {
                    return index.isFunctionOfDim(loop);
                  }) > 1;
         });
}

bool Contraction::canSum(const InputType &type) const {
  // Whether an integer sum wraps depends on its length.
  if (sumType.isIntOrIndex())
    return type.isInteger && !sumType.isIndex();
  return !type.isInteger &&
         sumType.getIntOrFloatBitWidth() <= unsigned(type.sumBits);
}

bool mlir::tilegemm::resemblesContraction(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.getNumDpsInputs() >= 2 &&
         structured.getNumReductionLoops() > 0 &&
         llvm::any_of(*structured.getBlock(),
                      llvm::IsaPred<arith::MulFOp, arith::MulIOp, math::FmaOp>);
}

/// A gemm loads an element for each step of each window. That pays only if the
/// other factor uses each of them several times.
static bool hasUnsharedWindows(const LoopNest &nest) {
  auto sizes = cast<linalg::LinalgOp>(nest.op).getStaticLoopRanges();
  return llvm::any_of(ArrayRef(nest.maps).drop_back(), [&](AffineMap map) {
    auto isSumOfLoops = [&](AffineExpr index) {
      return llvm::count_if(llvm::seq(map.getNumDims()), [&](unsigned loop) {
               return sizes[loop] != 1 && index.isFunctionOfDim(loop);
             }) > 1;
    };
    return llvm::any_of(map.getResults(), isSumOfLoops) &&
           llvm::all_of(llvm::seq(map.getNumDims()), [&](unsigned loop) {
             return sizes[loop] == 1 || map.isFunctionOfDim(loop);
           });
  });
}

Result<Contraction> mlir::tilegemm::matchContraction(Operation *op) {
  auto structured = cast<linalg::LinalgOp>(op);
  if (structured.getNumDpsInits() != 1)
    return Status::failure("it does not give one array");
  Result<LoopNest> nest = matchStructured(structured);
  if (nest.failed())
    return nest.status();

  if (hasUnsharedWindows(*nest))
    return Status::failure("it is a convolution with one filter for each "
                           "channel, which has no matrix to multiply by");

  SmallVector<Value, 2> factors =
      matchSum(nest->body->getTerminator()->getOperand(0),
               nest->body->getArguments().back());
  if (factors.size() != 2)
    return Status::failure("its body is not 'out + a * b'");
  Contraction contraction{*nest,
                          {},
                          {IntegerType::Signless, IntegerType::Signless},
                          factors[0].getType()};
  for (auto [stripped, factor, signedness] :
       llvm::zip_equal(contraction.factors, factors, contraction.signedness))
    stripped = stripWidening(factor, nest->body, signedness);

  // A is the factor that the earlier input goes into.
  std::array<llvm::SmallBitVector, 2> loops;
  std::array<unsigned, 2> firstInput = {~0U, ~0U};
  for (unsigned side : {0, 1}) {
    SmallPtrSet<Value, 8> slice =
        getSlice(contraction.factors[side], nest->body);
    loops[side].resize(nest->getNumLoops());
    for (auto [number, map] : llvm::enumerate(nest->maps)) {
      if (!slice.contains(nest->body->getArgument(number)) ||
          !isa<ShapedType>(nest->operands[number].getType()))
        continue;
      firstInput[side] = std::min<unsigned>(firstInput[side], number);
      loops[side] |= ~getUnusedDimsBitVector(map);
    }
  }
  if (firstInput[1] < firstInput[0]) {
    std::swap(contraction.factors[0], contraction.factors[1]);
    std::swap(contraction.signedness[0], contraction.signedness[1]);
  }
  // Dot products of rows, as in a variance, reuse nothing: a gemm would be
  // slower.
  loops[0] ^= loops[1];
  if (llvm::is_contained(firstInput, ~0U) ||
      (!contraction.isPlain() &&
       !loops[0].anyCommon(~getUnusedDimsBitVector(nest->maps.back()))))
    return Status::failure(
        "its factors are not computed from two different matrices");
  return contraction;
}

Type mlir::tilegemm::getCommonFactorType(const Contraction &product) {
  auto holds = [&](Type type, unsigned side) {
    Type own = product.factors[side].getType();
    // Whatever its scale, bf16 has each product of an e2m1.
    auto scaled = product.factors[side].getDefiningOp<arith::ScalingExtFOp>();
    if (scaled && own.isF32() && type.isBF16())
      return isa<Float4E2M1FNType>(scaled.getIn().getType());
    bool isSubByte = own.isIntOrFloat() && !own.isInteger(1) &&
                     own.getIntOrFloatBitWidth() < 8 &&
                     own.isInteger() == type.isInteger();
    return own == type ||
           ((getInputType(own) || isSubByte) &&
            own.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth());
  };
  Builder types(product.op);
  for (Type type : std::initializer_list<Type>{
           types.getI8Type(), types.getF16Type(), types.getBF16Type(),
           types.getF32Type(), types.getF64Type()})
    if (product.canSum(*getInputType(type)) && holds(type, 0) && holds(type, 1))
      return type;
  return {};
}

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

bool mlir::tilegemm::resemblesElementwise(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return structured.getNumReductionLoops() == 0;
  return isArithmetic(op) && OpTrait::hasElementwiseMappableTraits(op) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

Result<LoopNest> mlir::tilegemm::matchElementwise(Operation *op) {
  if (!resemblesElementwise(op))
    return Status::failure("it is not elementwise");
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return matchStructured(structured);

  int64_t rank = cast<ShapedType>(op->getResult(0).getType()).getRank();
  auto identity = AffineMap::getMultiDimIdentityMap(rank, op->getContext());
  LoopNest nest{op, op->getOperands(), {}};
  for (Value operand : nest.operands) {
    nest.maps.push_back(isa<ShapedType>(operand.getType())
                            ? identity
                            : AffineMap::get(rank, 0, op->getContext()));
    if (Status status = checkOperand(operand, identity, {}); status.failed())
      return status;
  }
  return nest;
}

std::optional<unsigned> mlir::tilegemm::getCopiedOperand(const LoopNest &nest,
                                                         Signedness *widening) {
  if (!nest.body)
    return widening && absorbExtension(nest.op, *widening) ? std::optional(0U)
                                                           : std::nullopt;
  Operation *yield = nest.body->getTerminator();
  if (yield->getNumOperands() != 1)
    return std::nullopt;
  Value element = yield->getOperand(0);
  Signedness combined = widening ? *widening : IntegerType::Signless;
  if (widening)
    element = stripExtensions(element, nest.body, combined);
  auto argument = dyn_cast<BlockArgument>(element);
  if (!argument || argument.getOwner() != nest.body ||
      !isa<ShapedType>(nest.operands[argument.getArgNumber()].getType()))
    return std::nullopt;
  if (widening)
    *widening = combined;
  return argument.getArgNumber();
}

bool mlir::tilegemm::onlyCopies(Operation *op) {
  Result<LoopNest> nest = matchElementwise(op);
  return !nest.failed() && getCopiedOperand(*nest);
}

/// The operand that `op` gives some elements of, widened or not.
static std::optional<unsigned> getViewedOperand(Operation *op) {
  if (isReshape(op) || isa<tensor::ExtractSliceOp>(op))
    return 0;
  Signedness widening = IntegerType::Signless;
  Result<LoopNest> nest = matchElementwise(op);
  return nest.failed() ? std::nullopt : getCopiedOperand(*nest, &widening);
}

/// More than exporters put between two ops.
constexpr size_t kMaxViews = 16;

Value mlir::tilegemm::getLikelySource(Value value) {
  for (size_t step = 0; step < kMaxViews; ++step) {
    Operation *op = value.getDefiningOp();
    std::optional<unsigned> operand = op ? getViewedOperand(op) : std::nullopt;
    if (!operand)
      break;
    value = op->getOperand(*operand);
  }
  return value;
}

bool mlir::tilegemm::feedsProductOf(Value value, Type narrow) {
  const InputType *type = getInputType(narrow);
  SmallVector<Value> views = {value};
  for (size_t i = 0; type && i < views.size() && i < kMaxViews; ++i)
    for (OpOperand &use : Value(views[i]).getUses()) {
      Operation *user = use.getOwner();
      unsigned number = use.getOperandNumber();
      if (number < 2 && resemblesContraction(user) &&
          type == getInputType(getElementTypeOrSelf(
                      getLikelySource(user->getOperand(1 - number)))))
        return true;
      if (user->getNumResults() == 1 && getViewedOperand(user) == number)
        views.push_back(user->getResult(0));
    }
  return false;
}
