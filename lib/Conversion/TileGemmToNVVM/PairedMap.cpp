//===- PairedMap.cpp - Dequantising two elements at a time ----------------===//
//
// The conversion instructions take one element, at a quarter of the usual rate
// or less. But a small integer can be written straight into the fraction of a
// half, and a small float into its exponent and fraction. With a code in each
// half of a word, an int4 weight becomes:
//
//     (word & 0x000F000F) | 0x43004300     128 + code, twice, as bf16
//     - (128 + zero point)
//     * scale
//
// Each step here is taken only where it gives the very bits that the region
// states. All other ops are applied to the two elements one by one.
//
//===----------------------------------------------------------------------===//

#include "PairedMap.h"

#include "FloatBuilder.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tilegemm;

/// Whether `wide` has every value of `narrow`.
static bool holds(Type wide, Type narrow) {
  const llvm::fltSemantics &large = getSemantics(wide),
                           &small = getSemantics(narrow);
  auto getLastBit = [](Type type) {
    return APFloat::semanticsMinExponent(getSemantics(type)) -
           getFractionBits(type);
  };
  return getFractionBits(narrow) <= getFractionBits(wide) &&
         getLastBit(narrow) >= getLastBit(wide) &&
         APFloat::semanticsMaxExponent(small) <=
             APFloat::semanticsMaxExponent(large);
}

namespace {
/// Two integers from `least` to `most`. Each is a half of `halves`, minus
/// `bias`. A constant has only the bias.
struct Integers {
  Value halves;
  int64_t bias, least, most;
};

/// Evaluates the region for the two elements of one word of the result.
class PairEvaluator {
public:
  PairEvaluator(ThreadBuilder &builder, MapOp op, ArrayRef<ValueRange> inputs,
                int word)
      : builder(builder), body(op.getBody()), inputs(inputs), word(word),
        half(cast<FragmentType>(op.getType(0)).getElementType()),
        pairType(VectorType::get(2, half)) {}

  /// Any value of the result's type.
  Value getPair(Value value);

private:
  using Scalars = std::array<Value, 2>;
  Scalars getScalars(Value value);
  /// The floats of `value` as halves, if they are exact and cheap; else null.
  Value findPair(Value value);
  Value convertToPair(Value value);
  Value findExtended(Value narrow);
  /// `op` in the result's type, if that type holds its operands.
  Value findRounded(Operation *op);
  Value findSmallFloats(Value value);
  std::optional<Integers> findIntegers(Value value, bool isSigned);
  std::optional<Integers> injectIntegers(Value value, bool isSigned);
  /// A word with the bits of `value` at the low end of each half, or null.
  Value findFields(Value value);

  BlockArgument asInput(Value value) const {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && argument.getOwner() == body ? argument : nullptr;
  }
  Operation *getInnerOp(Value value) const {
    return value.getParentBlock() == body ? value.getDefiningOp() : nullptr;
  }
  /// A half holds every integer up to this.
  int64_t getExactLimit() const { return int64_t(2) << getFractionBits(half); }
  static int64_t twice(int bits) { return int32_t(bits * 0x1'0001U); }
  int getBits(double number) const {
    return FloatAttr::get(half, number)
        .getValue()
        .bitcastToAPInt()
        .getZExtValue();
  }
  Value asPair(Value bits) { return builder.bitcast(bits, pairType); }
  Value splat(double number) {
    return asPair(builder.constant(twice(getBits(number))));
  }
  /// ptxas would take two instructions where both are constants.
  Int maskAndFlip(Value bits, Value mask, Value flipped) {
    return builder.wrap(buildPurePtx(builder, builder.getI32Type(),
                                     "lop3.b32 $0, $1, $2, $3, 0x6A;",
                                     "=r,r,r,r", {bits, mask, flipped}));
  }
  Value multiply(Value pair, double number) {
    return LLVM::FMulOp::create(builder, pair, splat(number));
  }

  ThreadBuilder &builder;
  Block *body;
  ArrayRef<ValueRange> inputs;
  int word;
  Type half;
  VectorType pairType;
  DenseMap<Value, Value> pairs;
  DenseMap<Value, Scalars> scalars;
};
} // namespace

Value PairEvaluator::findFields(Value value) {
  while (isa_and_nonnull<arith::BitcastOp, arith::TruncIOp>(getInnerOp(value)))
    value = value.getDefiningOp()->getOperand(0);
  BlockArgument input = asInput(value);
  if (!input || getWidth(input) > 16)
    return nullptr;
  ValueRange words = inputs[input.getArgNumber()];
  if (getWidth(input) == 16)
    return words[word];
  return NVVM::PermuteOp::create(
      builder, builder.getI32Type(), words[word / 2], builder.constant(0),
      builder.constant(word % 2 ? 0x4342 : 0x4140), NVVM::PermuteMode::DEFAULT);
}

std::optional<Integers> PairEvaluator::injectIntegers(Value value,
                                                      bool isSigned) {
  int bits = getWidth(value), fractionBits = getFractionBits(half);
  Value found = bits <= 8 ? findFields(value) : nullptr;
  if (!found)
    return std::nullopt;
  Int fields = builder.wrap(found);
  int base = 1 << fractionBits, top = 1 << (bits - 1), mask = 2 * top - 1;
  int64_t least = isSigned ? -top : 0, most = least + mask;
  auto inject = [&](int kept, int flipped) {
    return asPair(
        maskAndFlip(fields, builder.constant(twice(kept)),
                    builder.constant(twice(getBits(base) | flipped))));
  };
  if (bits <= fractionBits)
    return Integers{inject(mask, -least), base - least, least, most};
  // bf16 has room for all but the top bit, which makes the base 128 or 256.
  Value topBit = isSigned ? inject(top, 0) : inject(top, top);
  return Integers{LLVM::FSubOp::create(builder, inject(top - 1, 0), topBit),
                  isSigned ? 0 : -top, least, most};
}

std::optional<Integers> PairEvaluator::findIntegers(Value value,
                                                    bool isSigned) {
  constexpr int kMaxBits = 32;
  if (!value.getType().isInteger() || getWidth(value) > kMaxBits)
    return std::nullopt;
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant))) {
    int64_t number =
        isSigned ? constant.getSExtValue() : int64_t(constant.getZExtValue());
    return Integers{nullptr, -number, number, number};
  }
  Operation *op = getInnerOp(value);
  if (!isa_and_nonnull<arith::ExtSIOp, arith::ExtUIOp, arith::SubIOp>(op))
    return injectIntegers(value, isSigned);

  std::optional<Integers> result =
      findIntegers(op->getOperand(0), !isa<arith::ExtUIOp>(op));
  if (result && isa<arith::SubIOp>(op)) {
    Value subtrahend = op->getOperand(1);
    // A chain of differences would be walked twice at each link.
    if (subtrahend.getDefiningOp<arith::SubIOp>())
      return std::nullopt;
    std::optional<Integers> rhs = findIntegers(subtrahend, /*isSigned=*/true);
    if (!rhs || !result->halves)
      return std::nullopt;
    *result = {result->halves, result->bias - rhs->bias,
               result->least - rhs->most, result->most - rhs->least};
    if (rhs->halves)
      result->halves =
          LLVM::FSubOp::create(builder, result->halves, rhs->halves);
  }
  auto isExact = [&](int64_t number) {
    return llvm::isIntN(getWidth(value), number) && (isSigned || number >= 0) &&
           (!result->halves ||
            std::abs(number + result->bias) <= getExactLimit());
  };
  if (!result || !isExact(result->least) || !isExact(result->most))
    return std::nullopt;
  return result;
}

/// With the fields in the half's places, only the bias is wrong, even for a
/// subnormal number.
Value PairEvaluator::findSmallFloats(Value value) {
  Type type = value.getType();
  bool isTopByte = isa<Float8E5M2Type>(type) && half.isF16();
  Value found = isTopByte || isa<Float4E2M1FNType, Float8E4M3FNType>(type)
                    ? findFields(value)
                    : nullptr;
  if (!found)
    return nullptr;
  Int fields = builder.wrap(found);
  if (isTopByte)
    return asPair((fields << 8) & twice(0xFF00));

  int bits = getWidth(value), signBit = 1 << (bits - 1);
  int signShift = 16 - bits,
      shift = getFractionBits(half) - getFractionBits(type);
  int magnitude = (signBit - 1) << shift;
  // Where two shifted copies do not overlap, one product makes both.
  Int placed =
      shift + bits <= signShift
          ? ((fields & twice(2 * signBit - 1)) *
             ((1 << shift) + (1 << signShift))) &
                twice(magnitude | 0x8000)
          : maskAndFlip(fields << shift, builder.constant(twice(magnitude)),
                        (fields << signShift) & twice(0x8000));
  Value pair =
      multiply(asPair(placed), std::ldexp(1, getBias(half) - getBias(type)));
  if (!APFloat::semanticsHasNaN(getSemantics(type)))
    return pair;
  // e4m3's NaN now reads as 480. Only that overflows here, and so gives a NaN.
  constexpr double pastLargest = 464;
  double limit = APFloat::getLargest(getSemantics(half)).convertToDouble();
  return LLVM::FMAOp::create(builder, multiply(pair, limit / pastLargest),
                             splat(0), pair);
}

Value PairEvaluator::findExtended(Value narrow) {
  if (Value pair = findPair(narrow))
    return pair;
  if (!holds(half, narrow.getType()))
    return nullptr;
  Scalars halves = getScalars(narrow);
  for (Value &each : halves)
    if (each.getType() != half)
      each = arith::ExtFOp::create(builder, half, each);
  return builder.makeVector(halves);
}

/// f32 has more than twice the bits of a half, so to round to it first changes
/// no sum or product.
Value PairEvaluator::findRounded(Operation *op) {
  bool isScaling = isa_and_nonnull<arith::ScalingExtFOp>(op) &&
                   isa<Float8E8M0FNUType>(op->getOperand(1).getType());
  if (!isScaling &&
      !isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op))
    return nullptr;
  Type type = op->getResult(0).getType();
  if (type != half && !type.isF32())
    return nullptr;
  Value lhs = findExtended(op->getOperand(0)),
        rhs = findExtended(op->getOperand(1));
  if (!lhs || !rhs)
    return nullptr;
  if (isa<arith::AddFOp>(op))
    return LLVM::FAddOp::create(builder, lhs, rhs);
  if (isa<arith::SubFOp>(op))
    return LLVM::FSubOp::create(builder, lhs, rhs);
  return LLVM::FMulOp::create(builder, lhs, rhs);
}

Value PairEvaluator::convertToPair(Value value) {
  if (APFloat number(0.0); matchPattern(value, m_ConstantFloat(&number))) {
    bool isInexact = true;
    number.convert(getSemantics(half), APFloat::rmNearestTiesToEven,
                   &isInexact);
    return isInexact || number.isNaN() ? nullptr
                                       : splat(number.convertToDouble());
  }
  if (getWidth(value) <= 8)
    return findSmallFloats(value);
  if (value.getType() == half)
    if (Value fields = findFields(value))
      return asPair(fields);
  Operation *op = getInnerOp(value);
  if (!op || !holds(value.getType(), half))
    return nullptr;

  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::ExtFOp ext) { return findExtended(ext.getIn()); })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto cast) -> Value {
        std::optional<Integers> integers =
            findIntegers(cast.getIn(), isa<arith::SIToFPOp>(op));
        if (!integers || !integers->halves ||
            std::max({-integers->least, integers->most,
                      std::abs(integers->bias)}) > getExactLimit())
          return nullptr;
        if (integers->bias == 0)
          return integers->halves;
        return LLVM::FSubOp::create(builder, integers->halves,
                                    splat(integers->bias));
      })
      .Case([&](arith::TruncFOp trunc) -> Value {
        if (value.getType() != half || trunc.getRoundingmode())
          return nullptr;
        Value exact = findPair(trunc.getIn());
        return exact ? exact : findRounded(getInnerOp(trunc.getIn()));
      })
      .Default([&](Operation *) {
        return value.getType() == half ? findRounded(op) : nullptr;
      });
}

Value PairEvaluator::findPair(Value value) {
  if (!isa<FloatType>(value.getType()))
    return nullptr;
  if (!pairs.contains(value)) {
    Value pair = convertToPair(value);
    pairs[value] = pair;
  }
  return pairs[value];
}

PairEvaluator::Scalars PairEvaluator::getScalars(Value value) {
  if (value.getParentBlock() != body)
    return {value, value};
  if (auto known = scalars.find(value); known != scalars.end())
    return known->second;

  Scalars result;
  if (BlockArgument input = asInput(value)) {
    int bytes = getSizeInBytes(value.getType()), first = 2 * word * bytes;
    ValueRange words = inputs[input.getArgNumber()].slice(
        first / kRegisterBytes, std::max(1, 2 * bytes / kRegisterBytes));
    int skipped = first % kRegisterBytes / bytes;
    SmallVector<Value> all =
        builder.unpack(words, value.getType(), skipped + 2);
    result = {all[skipped], all[skipped + 1]};
    return scalars[value] = result;
  }

  // What is narrower than a half is cheaper to widen as a pair.
  Operation *op = value.getDefiningOp();
  bool widens = isa<arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp>(op) &&
                (!isa<arith::ExtFOp>(op) || findPair(op->getOperand(0)));
  if (Value pair =
          widens || value.getType() == half ? findPair(value) : nullptr) {
    for (auto [each, part] : llvm::zip_equal(result, builder.explode(pair)))
      each = value.getType() == half
                 ? part
                 : arith::ExtFOp::create(builder, value.getType(), part);
    return scalars[value] = result;
  }

  std::array<IRMapping, 2> mappings;
  for (Value operand : op->getOperands())
    for (auto [mapping, scalar] :
         llvm::zip_equal(mappings, getScalars(operand)))
      mapping.map(operand, scalar);
  for (auto [each, mapping] : llvm::zip_equal(result, mappings))
    each = builder.clone(*op, mapping)
               ->getResult(cast<OpResult>(value).getResultNumber());
  return scalars[value] = result;
}

Value PairEvaluator::getPair(Value value) {
  Value pair = findPair(value);
  return pair ? pair : builder.makeVector(getScalars(value));
}

bool mlir::tilegemm::convertsInPairs(MapOp op, const Gpu &gpu) {
  // The evaluation is recursive.
  constexpr size_t kMaxOps = 64;
  // It follows operands back from the result, so it would miss an assertion,
  // and what a nested region uses.
  auto isReached = [](Operation &inner) {
    return inner.getNumResults() > 0 && inner.getNumRegions() == 0;
  };
  auto result = cast<FragmentType>(op.getType(0));
  Value first = op.getInputs().front();
  Type stored = cast<FragmentType>(first.getType()).getElementType();
  Type half = result.getElementType();
  return op.getNumResults() == 1 &&
         (half.isF16() || (half.isBF16() && gpu.computeCapability >= 80)) &&
         result.getLayout().getNumRegisters() % 2 == 0 &&
         (getSizeInBytes(stored) == 1 || stored.isInteger(16)) &&
         llvm::hasNItemsOrLess(*op.getBody(), kMaxOps) &&
         llvm::all_of(op.getBody()->without_terminator(), isReached);
}

SmallVector<Value> mlir::tilegemm::lowerInPairs(ThreadBuilder &builder,
                                                MapOp op,
                                                ArrayRef<ValueRange> inputs) {
  Value yielded = op.getBody()->getTerminator()->getOperand(0);
  int numWords =
      cast<FragmentType>(op.getType(0)).getLayout().getNumRegisters() / 2;
  return llvm::map_to_vector(llvm::seq(numWords), [&](int word) {
    return builder.bitcast(
        PairEvaluator(builder, op, inputs, word).getPair(yielded),
        builder.getI32Type());
  });
}
