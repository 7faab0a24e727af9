//===- ScalarOps.cpp - arith and math, as MLIR defines them ---------------===//
//
// Each expansion says what upstream's lowering gets wrong. Upstream's two
// passes that compute narrow floats in f32 are not used either: they mark their
// casts `contract`, so the rounding between two ops folds away.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Conversion/TileGemmToNVVM/ScalarOps.h"

#include "Division.h"
#include "HalfFloats.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;
using arith::RoundingMode;

/// LLVM's time for one op grows faster than the width.
constexpr unsigned kMaxIntegerWidth = 256;

/// What takes the place of an op's results. If empty, the op stays.
using Results = SmallVector<Value, 2>;

static Results expand(FloatBuilder &b, Operation *op);

/// The results of a new op, which may need an expansion of its own.
static Results finish(FloatBuilder &b, Operation *op) {
  Results results = expand(b, op);
  if (results.empty())
    return op->getResults();
  op->erase();
  return results;
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static Int isNegative(Int value) {
  return (value >> (getWidth(value) - 1)) != 0;
}

/// Upstream's constant -1 has only 64 bits.
static Value expandOp(FloatBuilder &b, arith::FloorDivSIOp op) {
  Int lhs = b.widenInteger(op.getLhs(), /*isSigned=*/true);
  Int rhs = b.widenInteger(op.getRhs(), /*isSigned=*/true);
  Int quotient(b, arith::DivSIOp::create(b, lhs, rhs));
  Int isTooHigh = (quotient * rhs != lhs) & isNegative(lhs ^ rhs);
  return b.narrowInteger(isTooHigh.select(quotient - 1, quotient),
                         op.getType());
}

/// Upstream's is a function in the outer module, which divides by zero for a
/// negative power of 0. This squares the base once for each bit of the
/// exponent.
static Value expandOp(FloatBuilder &b, math::IPowIOp op) {
  Int base = b.widenInteger(op.getLhs(), /*isSigned=*/true);
  Int exponent = b.widenInteger(op.getRhs(), /*isSigned=*/true);
  int width = getWidth(base);
  Value one = arith::ConstantIntOp::create(b, 1, width);
  Value first = Int::get(b, 0), end = Int::get(b, width);
  auto loop = scf::ForOp::create(b, first, end, Int::get(b, 1),
                                 ValueRange{one, base, exponent});
  b.setInsertionPointToEnd(loop.getBody());
  Int power(b, loop.getRegionIterArg(0)), square(b, loop.getRegionIterArg(1)),
      bits(b, loop.getRegionIterArg(2));
  Int isSet = (bits & 1) == 1;
  scf::YieldOp::create(b, ValueRange{isSet.select(power * square, power),
                                     square * square, bits >> 1});

  // A negative power is a fraction, which is cut off, unless the base is ±1.
  b.setInsertionPointAfter(loop);
  Int isWhole = isNegative(exponent) == 0;
  isWhole = isWhole | (base == 1);
  isWhole = isWhole | (base + 1 == 0);
  return b.narrowInteger(isWhole.select({b, loop.getResult(0)}, 0),
                         op.getType());
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

template <typename Op>
static RoundingMode getRoundingMode(Op op) {
  return op.getRoundingmode().value_or(RoundingMode::to_nearest_even);
}

/// A scale counts only with its exponent.
static Value getScale(FloatBuilder &b, Value scale, Type type) {
  return b.convert(b.convert(scale, b.getType<Float8E8M0FNUType>()), type);
}

static Value expandOp(FloatBuilder &b, arith::ScalingExtFOp op) {
  Value wide = b.convert(op.getIn(), op.getType());
  Value scale = getScale(b, op.getScale(), op.getType());
  return finish(b, arith::MulFOp::create(b, wide, scale)).front();
}

static Value expandOp(FloatBuilder &b, arith::ScalingTruncFOp op) {
  Value scale = getScale(b, op.getScale(), op.getIn().getType());
  Value scaled = finish(b, arith::DivFOp::create(b, op.getIn(), scale)).front();
  return b.convert(scaled, op.getType(), getRoundingMode(op));
}

/// Goes through a signed i32. NVPTX inverts a conversion to i1, and exporters
/// write `fptosi` for bytes of either sign, and count on the low bits.
static Value convertToNarrowInteger(FloatBuilder &b, Operation *op) {
  Type type = op->getResult(0).getType();
  if (type.getIntOrFloatBitWidth() >= 32)
    return nullptr;
  auto wide = arith::FPToSIOp::create(b, b.getI32Type(), op->getOperand(0));
  return b.narrowInteger(finish(b, wide).front(), type);
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

/// Upstream's expansion swaps the bounds.
static Value expandOp(FloatBuilder &b, math::ClampFOp op) {
  Value raised = arith::MaximumFOp::create(b, op.getValue(), op.getMin());
  return arith::MinimumFOp::create(b, raised, op.getMax());
}

/// Upstream has no lowering for the host.
static Value expandOp(FloatBuilder &b, math::IsInfOp op) {
  Value magnitude = math::AbsFOp::create(b, op.getOperand());
  return b.compare(arith::CmpFPredicate::OEQ, magnitude,
                   b.constant(magnitude.getType(), INFINITY));
}

static Value expandOp(FloatBuilder &b, math::IsNormalOp op) {
  const llvm::fltSemantics &format = getSemantics(op.getOperand().getType());
  Type wide =
      op.getOperand().getType().isF64() ? b.getF64Type() : b.getF32Type();
  Value magnitude = math::AbsFOp::create(b, b.convert(op.getOperand(), wide));
  auto compare = [&](arith::CmpFPredicate predicate, const APFloat &limit) {
    return b.compare(predicate, magnitude,
                     b.constant(wide, limit.convertToDouble()));
  };
  Int isLargeEnough = compare(arith::CmpFPredicate::OGE,
                              APFloat::getSmallestNormalized(format));
  return isLargeEnough &
         compare(arith::CmpFPredicate::OLE, APFloat::getLargest(format));
}

/// Upstream computes a narrow `fma` in f32, and so rounds twice.
static Value expandOp(FloatBuilder &b, math::FmaOp op) {
  Type type = op.getType(), f64 = b.getF64Type();
  if (!b.isEmulated(type) && (!type.isBF16() || b.gpu->computeCapability >= 80))
    return LLVM::FMAOp::create(b, op.getA(), op.getB(), op.getC());

  // The product is exact in f64, and Knuth's two-sum gives the sum's error.
  auto subtract = [&](Value lhs, Value rhs) -> Value {
    return arith::SubFOp::create(b, lhs, rhs);
  };
  auto wide = llvm::map_to_vector(
      op.getOperands(), [&](Value value) { return b.convert(value, f64); });
  Value product = arith::MulFOp::create(b, wide[0], wide[1]);
  Value sum = arith::AddFOp::create(b, product, wide[2]);
  Value added = subtract(sum, product);
  Value lost = subtract(product, subtract(sum, added));
  Value error = arith::AddFOp::create(b, lost, subtract(wide[2], added));

  // An inexact sum becomes its odd neighbour, which is no tie.
  Int bits = b.getBits(sum);
  Int towardZero = isNegative(bits ^ b.getBits(error)).select(bits - 1, bits);
  Int isInexact =
      b.compare(arith::CmpFPredicate::ONE, error, b.constant(f64, 0));
  return b.convert(b.fromBits(isInexact.select(towardZero | 1, bits), f64),
                   type);
}

/// Exporters write squares and cubes as powers. Products are faster than the
/// library's function, and closer.
static Value expandSmallPower(FloatBuilder &b, Value base, double exponent) {
  if (exponent != 2 && exponent != 3)
    return nullptr;
  Value square = arith::MulFOp::create(b, base, base);
  return exponent == 2 ? square : arith::MulFOp::create(b, square, base);
}

static std::optional<double> getConstantFloat(Value value) {
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToDouble();
}

static Value expandOp(FloatBuilder &b, math::PowFOp op) {
  return expandSmallPower(b, op.getLhs(),
                          getConstantFloat(op.getRhs()).value_or(0));
}

/// Upstream rounds the exponent to a float, which may change even its parity.
/// Here it is split in two that floats hold exactly: f64 always, and f32 unless
/// the power is 0, 1 or infinite anyway.
static Value expandOp(FloatBuilder &b, math::FPowIOp op) {
  constexpr int kLowBits = 64 - std::numeric_limits<double>::digits;
  auto raise = [&](Value exponent) -> Value {
    return math::PowFOp::create(
        b, op.getLhs(),
        b.convertInteger(exponent, op.getType(), /*isSigned=*/true));
  };
  Int exponent = b.widenInteger(op.getRhs(), /*isSigned=*/true);
  APInt constant;
  if (matchPattern(exponent, m_ConstantInt(&constant)) &&
      constant.isSignedIntN(kLowBits)) {
    Value product = expandSmallPower(b, op.getLhs(), constant.getSExtValue());
    return product ? product : raise(exponent);
  }
  Value low =
      arith::RemSIOp::create(b, exponent,
                             arith::ConstantIntOp::create(
                                 b, Value(exponent).getType(), 1 << kLowBits));
  Value high = raise(exponent - low);
  return arith::MulFOp::create(b, high, raise(low));
}

/// Widening would lose the sign of a NaN.
static Value copySignBit(FloatBuilder &b, math::CopySignOp op) {
  int64_t sign = int64_t(1) << (op.getType().getIntOrFloatBitWidth() - 1);
  Int magnitude = b.getBits(op.getLhs()) & (sign - 1);
  return b.fromBits(magnitude | (b.getBits(op.getRhs()) & sign), op.getType());
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

static SmallVector<Type> getTypes(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  return types;
}

static bool isNarrowFloat(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
}

/// Computes narrow floats in f32, and indices in i64.
static Results computeInWideTypes(FloatBuilder &b, Operation *op) {
  auto widenType = [&](Type type) -> Type {
    if (type.isIndex())
      return b.getI64Type();
    return isNarrowFloat(type) ? b.getF32Type() : type;
  };
  auto convert = [&](Value value, Type type) -> Value {
    if (!isa<FloatType>(type))
      return Int(b, value).to(type);
    // A constant stays one, for the expansions that look for them.
    if (std::optional<double> number = getConstantFloat(value);
        number && type.isF32())
      return b.constant(type, *number);
    return b.convert(value, type);
  };
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value value) {
    return convert(value, widenType(value.getType()));
  });
  Results results = finish(
      b, clone(b, op, llvm::map_to_vector(op->getResultTypes(), widenType),
               operands));
  for (auto [result, type] : llvm::zip(results, op->getResultTypes()))
    result = convert(result, type);
  return results;
}

static Results computeEachElement(FloatBuilder &b, Operation *op) {
  auto results = llvm::map_to_vector<2>(op->getResultTypes(), [&](Type type) {
    return Value(LLVM::PoisonOp::create(b, type));
  });
  auto types = llvm::map_to_vector(op->getResultTypes(), [](Type type) {
    return getElementTypeOrSelf(type);
  });
  int count = cast<VectorType>(results.front().getType()).getNumElements();
  for (int i = 0; i < count; ++i) {
    Value index = Int::get(b, i);
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value vector) {
      return Value(LLVM::ExtractElementOp::create(b, vector, index));
    });
    Results elements = finish(b, clone(b, op, types, operands));
    for (auto [result, element] : llvm::zip(results, elements))
      result = LLVM::InsertElementOp::create(b, result, element, index);
  }
  return results;
}

/// The ops whose result would change if they were computed in f32.
static Value expandInOwnType(FloatBuilder &b, Operation *op) {
  Type type = op->getResult(0).getType();
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::FloorDivSIOp, arith::ScalingExtFOp, arith::ScalingTruncFOp,
            math::FmaOp, math::IPowIOp, math::IsNormalOp>(
          [&](auto known) { return expandOp(b, known); })
      .Case([&](arith::ExtFOp ext) { return b.convert(ext.getIn(), type); })
      .Case([&](arith::TruncFOp trunc) {
        return b.convert(trunc.getIn(), type, getRoundingMode(trunc));
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto cast) {
        return b.convertInteger(cast.getIn(), type, isa<arith::SIToFPOp>(op));
      })
      .Case<arith::FPToSIOp, arith::FPToUIOp>(
          [&](auto) { return convertToNarrowInteger(b, op); })
      .Case([&](math::CopySignOp copy) {
        return isa<Float16Type, BFloat16Type, Float8E4M3FNType, Float8E5M2Type>(
                   type)
                   ? copySignBit(b, copy)
                   : nullptr;
      })
      .Default(nullptr);
}

static Results expand(FloatBuilder &b, Operation *op) {
  SmallVector<Type> types = getTypes(op);
  if (isa<VectorType>(types.front()))
    return computeEachElement(b, op);
  if (Value result = expandInOwnType(b, op))
    return {result};

  if (Value result = expandHalfFloatOp(b, op))
    return {result};

  bool isMath = isa<math::MathDialect>(op->getDialect());
  bool needsWidth = isMath || op->getNumResults() > 1;
  if (llvm::any_of(types, [&](Type type) {
        return b.isEmulated(type) || (isMath && isNarrowFloat(type)) ||
               (needsWidth && type.isIndex());
      }))
    return computeInWideTypes(b, op);

  if (auto both = dyn_cast<math::SincosOp>(op))
    return {math::SinOp::create(b, both.getOperand()),
            math::CosOp::create(b, both.getOperand())};
  // NVPTX makes a widened shift by 31 a product with -2^31, if it cannot wrap.
  if (auto shift = dyn_cast<arith::ShLIOp>(op))
    shift.setOverflowFlags(arith::IntegerOverflowFlags::none);
  Value result =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](arith::DivFOp division) {
            return expandDivision(b, division);
          })
          .Case<math::ClampFOp, math::FPowIOp, math::IsInfOp, math::PowFOp>(
              [&](auto known) { return expandOp(b, known); })
          // libdevice's is only approximate.
          .Case([&](math::SqrtOp root) {
            return LLVM::SqrtOp::create(b, root.getOperand());
          })
          .Default(nullptr);
  return result ? Results{result} : Results();
}

//===----------------------------------------------------------------------===//
// Refusals
//===----------------------------------------------------------------------===//

static LogicalResult checkElementType(Operation *op, Type type) {
  auto refuse = [&] {
    return op->emitOpError() << "cannot compute with " << type;
  };
  if (!type.isIntOrFloat())
    return success();
  unsigned width = type.getIntOrFloatBitWidth();
  if (isa<FloatType>(type) && (width > 64 || type.isTF32()))
    return refuse() << "; use " << (type.isTF32() ? "f32" : "f64");
  if (width == 0 || width > kMaxIntegerWidth)
    return refuse() << "; use integers of 1 to " << kMaxIntegerWidth << " bits";
  if (width > 64 && isa<arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp,
                        arith::FPToUIOp, math::FPowIOp>(op))
    return op->emitOpError() << "cannot convert between " << type
                             << " and a float; go through i64";
  return success();
}

/// These only move bits, which upstream can do for every type.
static bool isMove(Operation *op) {
  return isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op);
}

static LogicalResult checkOp(Operation *op) {
  for (Type type : getTypes(op)) {
    if (failed(checkElementType(op, getElementTypeOrSelf(type))))
      return failure();
    auto vector = dyn_cast<VectorType>(type);
    if (isMove(op) || !isa<ShapedType>(type) ||
        (vector && !vector.isScalable() && LLVM::isCompatibleType(vector)))
      continue;
    return op->emitOpError()
           << "cannot compute with a whole " << type
           << " here; write it for one element, as in a linalg.generic";
  }
  if (auto rounding = dyn_cast<arith::ArithRoundingModeInterface>(op))
    if (arith::RoundingModeAttr mode = rounding.getRoundingModeAttr();
        mode && mode.getValue() != RoundingMode::toward_zero &&
        isa<Float8E8M0FNUType>(op->getResult(0).getType()))
      return op->emitOpError("can round to f8E8M0FNU only toward zero, by "
                             "taking the exponent; remove the rounding mode");
  return success();
}

LogicalResult mlir::tilegemm::expandScalarOps(Operation *root, const Gpu *gpu) {
  WalkResult walk = root->walk([&](Operation *op) -> WalkResult {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect()))
      return success();
    if (failed(checkOp(op)))
      return failure();
    FloatBuilder builder(op, gpu);
    Results results = isMove(op) ? Results() : expand(builder, op);
    if (!results.empty()) {
      op->replaceAllUsesWith(results);
      op->erase();
    }
    return success();
  });
  return failure(walk.wasInterrupted());
}
