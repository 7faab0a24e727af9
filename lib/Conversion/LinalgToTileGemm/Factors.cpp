//===- Factors.cpp - What a gemm multiplies -------------------------------===//
//
// A factor is an array as it is stored, or is computed from arrays in a
// prologue. One of those must vary wherever any does: that one goes through the
// ring, and the others are the prologue's inputs.
//
//   sitofp(W[n, k]) * S[n]        W, with the input S
//   U[m] * V[k]                   no factor
//
//===----------------------------------------------------------------------===//

#include "Fusion.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Support/DebugStringHelper.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Each is loaded in the main loop. A scale and a zero point are the usual two.
constexpr size_t kMaxPrologueInputs = 4;

Type Fusion::Factor::getType() const {
  return prologue ? prologue->body.back().getOperand(0).getType()
                  : getElementTypeOrSelf(access.source);
}

static unsigned getBits(Value array) {
  Type type = getElementTypeOrSelf(array);
  bool isNumber = type.isIntOrFloat() && !type.isInteger(1);
  return isNumber && isTileElement(getStorageType(type))
             ? type.getIntOrFloatBitWidth()
             : 0;
}

static llvm::SmallBitVector getLoops(const IndexSpace &space,
                                     const Access &access) {
  llvm::SmallBitVector loops(space.getLoops().size());
  for (unsigned loop : space.listLoops(access.position))
    loops.set(loop);
  return loops;
}

/// Gives nothing unless a kernel takes both as they are.
std::optional<std::array<Fusion::Factor, 2>>
Fusion::traceFactors(const Contraction &product, bool mayWiden) {
  std::array<Factor, 2> traced;
  for (auto [side, factor] : llvm::enumerate(traced)) {
    std::optional<unsigned> input = product.getInput(side);
    if (!input)
      return std::nullopt;
    Result<Access> access = getOperand(product, *input, productLoops);
    if (access.failed())
      return std::nullopt;
    Signedness widening = product.signedness[side];
    factor.access = trace(*access, mayWiden ? &widening : nullptr);
    factor.isUnsigned = widening == IntegerType::Unsigned;
  }
  const InputType *type = getInputType(traced[0].getType());
  if (!type || type != getInputType(traced[1].getType()) ||
      !product.canSum(*type))
    return std::nullopt;
  return traced;
}

Result<Fusion::Factor>
Fusion::makePrologue(bool mayRecompute,
                     function_ref<Result<Value>()> evaluateFactor) {
  auto prologue = std::make_unique<Scalars>();
  prologue->mayRecompute = mayRecompute;
  llvm::SaveAndRestore region(current, prologue.get());
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&prologue->body);
  Result<Value> result = evaluateFactor();
  if (result.failed())
    return result.status();
  YieldOp::create(builder, result->getLoc(), *result);

  SmallVector<Element, 0> &inputs = prologue->inputs;
  llvm::SmallBitVector all(space.getLoops().size());
  for (const Element &input : inputs)
    all |= getLoops(space, input.access);
  Element *stored = nullptr;
  for (Element &input : inputs)
    if (isa<ShapedType>(input.access.source.getType()) &&
        getLoops(space, input.access) == all &&
        getBits(input.access.source) >
            (stored ? getBits(stored->access.source) : 0))
      stored = &input;
  if (!stored)
    return Status::failure("a factor is computed from arrays of which none has "
                           "all its dimensions");
  if (inputs.size() > 1 + kMaxPrologueInputs)
    return Status::failure("a factor is computed from more than " +
                           std::to_string(1 + kMaxPrologueInputs) + " values");

  Factor factor{stored->access};
  if (*result == stored->scalar)
    return factor;
  factor.element = stored->scalar;
  inputs.erase(stored);
  factor.prologue = std::move(prologue);
  return factor;
}

Result<Fusion::Factor> Fusion::computeFactor(const Contraction &product,
                                             unsigned side, Type type) {
  bool isUnsigned = product.signedness[side] == IntegerType::Unsigned;
  Result<Factor> factor =
      makePrologue(/*mayRecompute=*/false, [&]() -> Result<Value> {
        Result<SmallVector<Value>> element =
            evaluateBody(product, productLoops, product.factors[side]);
        if (element.failed())
          return element.status();
        return convertScalarToDtype(builder, product.op->getLoc(),
                                    element->front(), type, isUnsigned);
      });
  if (!factor.failed())
    factor->isUnsigned = isUnsigned && type.isInteger();
  return factor;
}

/// Whether a prologue saves memory by computing `bits` from `array`. A constant
/// is left to be folded, unless it can be packed.
static bool isNarrower(Value array, unsigned bits) {
  unsigned own = getBits(array);
  if (!matchPattern(array, m_Constant()))
    return own && own < bits;
  return own && own <= 8 && bits == 16;
}

/// Whether elementwise ops may compute `value` from an array with fewer bits.
bool Fusion::mayBeDequantized(Value value, unsigned bits, int depth) {
  // Widening, a zero point and a scale, each with a view.
  constexpr int kMaxDepth = 6;
  if (!isa<TensorType>(value.getType()))
    return false;
  if (isNarrower(value, bits))
    return true;
  Operation *op = getFreeProducer(value);
  if (!op || depth == kMaxDepth || !(isReshape(op) || resemblesElementwise(op)))
    return false;
  return llvm::any_of(op->getOperands().take_front(1 + !isReshape(op)),
                      [&](Value operand) {
                        return mayBeDequantized(operand, bits, depth + 1);
                      });
}

/// Reading the narrow array saves more than recomputing its producers costs.
void Fusion::fuseDequantization(Factor &factor) {
  unsigned bits = getBits(factor.access.source);
  if (factor.prologue || !mayBeDequantized(factor.access.source, bits))
    return;
  Result<Factor> fused = makePrologue(/*mayRecompute=*/true,
                                      [&] { return evaluate(factor.access); });
  if (fused.failed() || !isNarrower(fused->access.source, bits))
    return;
  llvm::SmallBitVector loops = getLoops(space, fused->access);
  auto isAsLarge = [&](const Element &input) {
    return getLoops(space, input.access) == loops;
  };
  if (llvm::none_of(fused->getInputs(), isAsLarge))
    factor = std::move(*fused);
}

static std::string describeFactor(const Contraction &product, unsigned side) {
  std::string type = debugString(product.factors[side].getType());
  if (product.signedness[side] == IntegerType::Signless)
    return type;
  return (product.signedness[side] == IntegerType::Signed ? "signed "
                                                          : "unsigned ") +
         type;
}

Status Fusion::addFactors(const Contraction &product, unsigned shared) {
  productsRead = 0;
  // Inputs that were widened beforehand are better read as they were.
  std::optional<std::array<Factor, 2>> own =
      traceFactors(product, /*mayWiden=*/true);
  if (!own)
    own = traceFactors(product, /*mayWiden=*/false);
  if (!own) {
    Type type = getCommonFactorType(product);
    if (!type)
      return Status::failure("no kernel multiplies " +
                             describeFactor(product, 0) + " by " +
                             describeFactor(product, 1) + " and sums in " +
                             debugString(product.sumType));
    for (auto [side, factor] : llvm::enumerate(own.emplace())) {
      Result<Factor> computedFactor = computeFactor(product, side, type);
      if (computedFactor.failed())
        return computedFactor.status();
      factor = std::move(*computedFactor);
    }
  }
  for (auto [side, factor] : llvm::enumerate(*own)) {
    factor.hasWindows = product.hasWindows(side);
    // A window's side inputs would have to be copied for each of its steps.
    if (!factor.hasWindows)
      fuseDequantization(factor);
  }

  Factor &a = (*own)[shared], &b = (*own)[1 - shared];
  if (factors.empty()) {
    factors.push_back(std::move(a));
  } else {
    const Factor &firstA = factors[0], &firstB = factors[1];
    if (a.prologue || firstA.prologue || productsRead ||
        bool(b.prologue) != bool(firstB.prologue) ||
        a.access.source != firstA.access.source ||
        !space.isSame(a.access.position, firstA.access.position) ||
        a.isUnsigned != firstA.isUnsigned ||
        b.isUnsigned != firstB.isUnsigned ||
        computed.contains(b.access.source) || b.getType() != firstB.getType())
      return Status::failure("the products do not share an input");
  }
  factors.push_back(std::move(b));
  return Status::success();
}
