//===- ScalarOps.cpp - What each op of arith, math and index means --------===//
//
// Each op is written out here from its definition, and not taken from a
// lowering that the compiler might share. Floats are computed as doubles. For
// the basic operations on f32 and narrower, rounding that result again is still
// correct.
//
//===----------------------------------------------------------------------===//

#include "ScalarOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringMap.h"

#include <cfloat>

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

using Kind = ScalarOp::Kind;
using Function = ScalarOp::Function;
using Outcome = std::optional<Word>;

Result<ElementType> reference::getElementType(Type type) {
  std::string name;
  llvm::raw_string_ostream(name)
      << (isa<VectorType>(type) ? type : getElementTypeOrSelf(type));
  return ElementType::parse(name);
}

bool reference::hasFastForm(Operation *op) {
  bool isDivision =
      isa<arith::DivFOp>(op) && !matchPattern(op->getOperand(1), m_Constant());
  return (isDivision || isa<math::TanhOp, math::ErfOp, math::ExpOp>(op)) &&
         getElementTypeOrSelf(op->getResult(0)).isF32();
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

namespace {
struct FloatFunction {
  double (*evaluate)(double, double, double);
  /// Whether it is from CUDA's library, and so not correctly rounded.
  bool isFromLibrary = false;
  Kind kind = Kind::Piecewise;
};
} // namespace

static double maximum(double x, double y) {
  return std::isnan(x) || x > y || (x == y && std::signbit(y)) ? x : y;
}
static double minimum(double x, double y) { return -maximum(-x, -y); }

static const llvm::StringMap<FloatFunction> &getFloatFunctions() {
#define OF(value)                                                              \
  [](double x, [[maybe_unused]] double y,                                      \
     [[maybe_unused]] double z) -> double { return value; }
  static const llvm::StringMap<FloatFunction> functions = {
      {"arith.addf", {OF(x + y)}},
      {"arith.divf", {OF(x / y)}},
      {"arith.extf", {OF(x)}},
      {"arith.maximumf", {OF(maximum(x, y))}},
      {"arith.maxnumf", {OF(std::fmax(x, y))}},
      {"arith.minimumf", {OF(minimum(x, y))}},
      {"arith.minnumf", {OF(std::fmin(x, y))}},
      {"arith.mulf", {OF(x * y)}},
      {"arith.negf", {OF(-x)}},
      {"arith.remf", {OF(std::fmod(x, y)), false, Kind::Discontinuous}},
      {"arith.subf", {OF(x - y)}},
      {"arith.truncf", {OF(x)}},
      {"math.absf", {OF(std::abs(x))}},
      {"math.acos", {OF(std::acos(x)), true}},
      {"math.acosh", {OF(std::acosh(x)), true}},
      {"math.asin", {OF(std::asin(x)), true}},
      {"math.asinh", {OF(std::asinh(x)), true}},
      {"math.atan", {OF(std::atan(x)), true}},
      {"math.atan2", {OF(std::atan2(x, y)), true}},
      {"math.atanh", {OF(std::atanh(x)), true}},
      {"math.cbrt", {OF(std::cbrt(x)), true}},
      {"math.ceil", {OF(std::ceil(x))}},
      {"math.clampf", {OF(minimum(maximum(x, y), z))}},
      {"math.copysign", {OF(std::copysign(x, y))}},
      {"math.cos", {OF(std::cos(x)), true, Kind::Wave}},
      {"math.cosh", {OF(std::cosh(x)), true}},
      {"math.erf", {OF(std::erf(x)), true}},
      {"math.erfc", {OF(std::erfc(x)), true}},
      {"math.exp", {OF(std::exp(x)), true}},
      {"math.exp2", {OF(std::exp2(x)), true}},
      {"math.expm1", {OF(std::expm1(x)), true}},
      {"math.floor", {OF(std::floor(x))}},
      {"math.fma", {OF(std::fma(x, y, z))}},
      {"math.log", {OF(std::log(x)), true}},
      {"math.log10", {OF(std::log10(x)), true}},
      {"math.log1p", {OF(std::log1p(x)), true}},
      {"math.log2", {OF(std::log2(x)), true}},
      {"math.powf", {OF(std::pow(x, y)), true}},
      {"math.round", {OF(std::round(x))}},
      {"math.roundeven", {OF(std::nearbyint(x))}},
      {"math.rsqrt", {OF(1 / std::sqrt(x)), true}},
      {"math.sin", {OF(std::sin(x)), true, Kind::Wave}},
      {"math.sinh", {OF(std::sinh(x)), true}},
      {"math.sqrt", {OF(std::sqrt(x))}},
      {"math.tan", {OF(std::tan(x)), true, Kind::Discontinuous}},
      {"math.tanh", {OF(std::tanh(x)), true}},
      {"math.trunc", {OF(std::trunc(x))}}};
#undef OF
  return functions;
}

/// CUDA's functions are within a few ulps, and narrower types use f32's.
static void allowLibraryError(ScalarOp &op) {
  bool isDouble = op.result.bits == 64;
  op.relativeError = 8 * (isDouble ? DBL_EPSILON : FLT_EPSILON);
  op.absoluteError = isDouble ? DBL_MIN : FLT_MIN;
}

static bool setFloatFunction(ScalarOp &op, StringRef name) {
  auto found = getFloatFunctions().find(name);
  if (found == getFloatFunctions().end())
    return false;
  op.kind = found->second.kind;
  op.evaluate = [evaluate = found->second.evaluate](Word x, Word y, Word z) {
    return toWord(evaluate(toDouble(x), toDouble(y), toDouble(z)));
  };
  if (found->second.isFromLibrary)
    allowLibraryError(op);
  return true;
}

ScalarOp reference::getFloatOp(StringRef name, const ElementType &type,
                               size_t numOperands) {
  ScalarOp op = {Kind::Piecewise, std::vector(numOperands, type), type};
  setFloatFunction(op, name);
  return op;
}

static APFloat
toAPFloat(Word word, const llvm::fltSemantics &semantics,
          llvm::RoundingMode mode = APFloat::rmNearestTiesToEven) {
  APFloat value(toDouble(word));
  bool losesInfo;
  value.convert(semantics, mode, &losesInfo);
  return value;
}

static llvm::RoundingMode getRoundingMode(arith::RoundingMode mode) {
  switch (mode) {
  case arith::RoundingMode::downward:
    return APFloat::rmTowardNegative;
  case arith::RoundingMode::upward:
    return APFloat::rmTowardPositive;
  case arith::RoundingMode::toward_zero:
    return APFloat::rmTowardZero;
  case arith::RoundingMode::to_nearest_away:
    return APFloat::rmNearestTiesToAway;
  case arith::RoundingMode::to_nearest_even:
    break;
  }
  return APFloat::rmNearestTiesToEven;
}

/// A scale counts only with its exponent, as in the OCP's MX formats.
static double getScale(Word word) {
  double scale = std::abs(toDouble(word));
  if (!std::isfinite(scale))
    return NAN;
  return std::ldexp(1, std::max(std::ilogb(scale), 1 - FLT_MAX_EXP));
}

static APInt toAPInt(Word word, unsigned bits) {
  return APInt(bits, word, /*isSigned=*/false, /*implicitTrunc=*/true);
}

/// The ops with a float result that need more than its name. Null for others.
static Function getFloatResult(Operation *op, const ScalarOp &scalar) {
  const llvm::fltSemantics *semantics =
      &cast<FloatType>(getElementTypeOrSelf(op->getResult(0)))
           .getFloatSemantics();
  auto getMode = [](std::optional<arith::RoundingMode> mode) {
    return getRoundingMode(mode.value_or(arith::RoundingMode::to_nearest_even));
  };
  if (isa<arith::TruncFOp>(op) && semantics == &APFloat::Float8E8M0FNU())
    return [](Word x, auto...) { return toWord(getScale(x)); };
  if (auto cut = dyn_cast<arith::TruncFOp>(op); cut && cut.getRoundingmode())
    return [semantics, mode = getMode(cut.getRoundingmode())](Word x, auto...) {
      return toWord(toAPFloat(x, *semantics, mode).convertToDouble());
    };
  if (auto cut = dyn_cast<arith::ScalingTruncFOp>(op))
    return [semantics, mode = getMode(cut.getRoundingmode()),
            wide = scalar.operands[0]](Word x, Word scale, Word) {
      double scaled = wide.round(toDouble(x) / wide.round(getScale(scale)));
      return toWord(
          toAPFloat(toWord(scaled), *semantics, mode).convertToDouble());
    };
  if (isa<arith::ScalingExtFOp>(op))
    return [wide = scalar.result](Word x, Word scale, Word) {
      return toWord(toDouble(x) * wide.round(getScale(scale)));
    };
  // A double would round these twice.
  if (isa<math::FmaOp>(op))
    return [semantics](Word x, Word y, Word z) {
      APFloat value = toAPFloat(x, *semantics);
      value.fusedMultiplyAdd(toAPFloat(y, *semantics), toAPFloat(z, *semantics),
                             APFloat::rmNearestTiesToEven);
      return toWord(value.convertToDouble());
    };
  if (!isa<arith::SIToFPOp, arith::UIToFPOp>(op))
    return nullptr;
  return [semantics, bits = scalar.operands[0].bits,
          isSigned = isa<arith::SIToFPOp>(op)](Word x, auto...) {
    APInt integer = toAPInt(x, bits);
    if (bits <= DBL_MANT_DIG)
      return toWord(integer.roundToDouble(isSigned));
    APFloat value(*semantics);
    value.convertFromAPInt(integer, isSigned, APFloat::rmNearestTiesToEven);
    return toWord(value.convertToDouble());
  };
}

/// The ops that take a float to an integer. Null for others.
static Function getFloatToInteger(Operation *op, const ScalarOp &scalar) {
  if (auto comparison = dyn_cast<arith::CmpFOp>(op))
    return [predicate = comparison.getPredicate()](Word x, Word y, Word) {
      return arith::applyCmpPredicate(predicate, APFloat(toDouble(x)),
                                      APFloat(toDouble(y)));
    };
  if (isa<math::IsFiniteOp>(op))
    return [](Word x, auto...) { return std::isfinite(toDouble(x)); };
  if (isa<math::IsInfOp>(op))
    return [](Word x, auto...) { return std::isinf(toDouble(x)); };
  if (isa<math::IsNaNOp>(op))
    return [](Word x, auto...) { return std::isnan(toDouble(x)); };
  if (isa<math::IsNormalOp>(op))
    return [smallest = scalar.operands[0].getMinNormal()](Word x, auto...) {
      return std::isfinite(toDouble(x)) && std::abs(toDouble(x)) >= smallest;
    };
  if (!isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return nullptr;
  bool isSigned = isa<arith::FPToSIOp>(op);
  // A narrow result has the low bits of an i32. ONNX's importer counts on that.
  int bits = std::max(scalar.result.bits, 32);
  isSigned |= scalar.result.bits < bits;
  double limit = std::ldexp(1, bits - isSigned), low = isSigned ? -limit : 0;
  return [=](Word x, auto...) -> Outcome {
    double whole = std::trunc(toDouble(x));
    if (!(low <= whole && whole < limit))
      return std::nullopt;
    return isSigned ? Word(whole) : Word(uint64_t(whole));
  };
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

using IntegerFunction = Outcome (*)(const APInt &, const APInt &);

static bool canDivide(const APInt &x, const APInt &y) {
  return !y.isZero() && !(x.isMinSignedValue() && y.isAllOnes());
}

static APInt power(APInt base, APInt exponent) {
  APInt result(base.getBitWidth(), 1);
  // The reciprocal of any other base is cut off to 0.
  if (exponent.isNegative() && !base.abs().isOne())
    return result - 1;
  for (; !exponent.isZero(); exponent.lshrInPlace(1), base *= base)
    if (exponent[0])
      result *= base;
  return result;
}

/// The second result of an op has a 1 after its name.
static const llvm::StringMap<IntegerFunction> &getIntegerFunctions() {
  using namespace llvm::APIntOps;
#define IF(defined, value)                                                     \
  [](const APInt &x, [[maybe_unused]] const APInt &y) -> Outcome {             \
    return (defined) ? Outcome((value).getSExtValue()) : std::nullopt;         \
  }
#define OF(value) IF(true, value)
  static const llvm::StringMap<IntegerFunction> functions = {
      {"arith.addi", OF(x + y)},
      {"arith.addui_extended", OF(x + y)},
      {"arith.addui_extended1", OF(APInt(1, (x + y).ult(x)))},
      {"arith.andi", OF(x & y)},
      {"arith.ceildivsi",
       IF(canDivide(x, y), RoundingSDiv(x, y, APInt::Rounding::UP))},
      {"arith.ceildivui",
       IF(!y.isZero(), RoundingUDiv(x, y, APInt::Rounding::UP))},
      {"arith.divsi", IF(canDivide(x, y), x.sdiv(y))},
      {"arith.divui", IF(!y.isZero(), x.udiv(y))},
      {"arith.extsi", OF(x)},
      {"arith.extui", OF(x.zext(64))},
      {"arith.floordivsi",
       IF(canDivide(x, y), RoundingSDiv(x, y, APInt::Rounding::DOWN))},
      {"arith.index_cast", OF(x)},
      {"arith.index_castui", OF(x.zext(64))},
      {"arith.maxsi", OF(smax(x, y))},
      {"arith.maxui", OF(umax(x, y))},
      {"arith.minsi", OF(smin(x, y))},
      {"arith.minui", OF(umin(x, y))},
      {"arith.muli", OF(x * y)},
      {"arith.mulsi_extended", OF(x * y)},
      {"arith.mulsi_extended1", OF(mulhs(x, y))},
      {"arith.mului_extended", OF(x * y)},
      {"arith.mului_extended1", OF(mulhu(x, y))},
      {"arith.ori", OF(x | y)},
      {"arith.remsi", IF(canDivide(x, y), x.srem(y))},
      {"arith.remui", IF(!y.isZero(), x.urem(y))},
      {"arith.shli", IF(y.ult(x.getBitWidth()), x.shl(y))},
      {"arith.shrsi", IF(y.ult(x.getBitWidth()), x.ashr(y))},
      {"arith.shrui", IF(y.ult(x.getBitWidth()), x.lshr(y))},
      {"arith.subi", OF(x - y)},
      {"arith.trunci", OF(x)},
      {"arith.xori", OF(x ^ y)},
      {"math.absi", OF(x.abs())},
      {"math.ctlz", OF(APInt(64, x.countl_zero()))},
      {"math.ctpop", OF(APInt(64, x.popcount()))},
      {"math.cttz", OF(APInt(64, x.countr_zero()))},
      {"math.ipowi", IF(!x.isZero() || !y.isNegative(), power(x, y))}};
#undef OF
#undef IF
  return functions;
}

/// The name in the tables above.
static std::string getKey(Operation *op, unsigned index) {
  StringRef name = op->getName().getStringRef();
  if (isa<math::SincosOp>(op))
    return index == 0 ? "math.sin" : "math.cos";
  if (isa<index::CastSOp, index::CastUOp>(op))
    return isa<index::CastSOp>(op) ? "arith.index_cast" : "arith.index_castui";
  if (name.consume_front("index."))
    return ("arith." + name + "i").str();
  return name.str() + (index == 0 ? "" : "1");
}

/// Null if `op` is not one on integers.
static Function getIntegerFunction(Operation *op, StringRef key, int bits) {
  std::optional<arith::CmpIPredicate> predicate;
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    predicate = comparison.getPredicate();
  else if (auto comparison = dyn_cast<index::CmpOp>(op))
    predicate = arith::symbolizeCmpIPredicate(
        stringifyIndexCmpPredicate(comparison.getPred()));
  if (predicate)
    return [=](Word x, Word y, Word) {
      return arith::applyCmpPredicate(*predicate, toAPInt(x, bits),
                                      toAPInt(y, bits));
    };
  IntegerFunction function = getIntegerFunctions().lookup(key);
  if (!function)
    return nullptr;
  return [=](Word x, Word y, Word) {
    return function(toAPInt(x, bits), toAPInt(y, bits));
  };
}

//===----------------------------------------------------------------------===//
// All ops
//===----------------------------------------------------------------------===//

static void setFunction(ScalarOp &scalar, Operation *op, StringRef key) {
  const ElementType &first = scalar.operands[0];
  if (isa<arith::SelectOp>(op)) {
    scalar.kind = Kind::Select;
    scalar.evaluate = [](Word x, Word y, Word z) { return x ? y : z; };
  } else if (isa<arith::BitcastOp, tensor::BitcastOp>(op)) {
    scalar.kind = Kind::Discontinuous;
    scalar.evaluate = [first, to = scalar.result](Word x, auto...) {
      Word bits = 0;
      storeWord(first, x, &bits);
      return loadWord(to, &bits);
    };
  } else if (isa<math::FPowIOp>(op)) {
    allowLibraryError(scalar);
    scalar.evaluate = [bits = scalar.operands[1].bits](Word x, Word n, Word) {
      // A double does not hold the parity of a large exponent.
      double magnitude =
          std::pow(std::abs(toDouble(x)), double(llvm::SignExtend64(n, bits)));
      return toWord(n & 1 ? std::copysign(magnitude, toDouble(x)) : magnitude);
    };
  } else if (scalar.result.isFloat()) {
    if (!(scalar.evaluate = getFloatResult(op, scalar)))
      setFloatFunction(scalar, key);
  } else {
    scalar.evaluate = first.isFloat() ? getFloatToInteger(op, scalar)
                                      : getIntegerFunction(op, key, first.bits);
  }
}

static bool hasLooseFlags(Operation *op) {
  using Flags = arith::FastMathFlags;
  auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
  return flags && flags.getFastMathFlagsAttr() &&
         arith::bitEnumContainsAny(flags.getFastMathFlagsAttr().getValue(),
                                   Flags::reassoc | Flags::arcp |
                                       Flags::contract | Flags::afn);
}

Result<ScalarOp> reference::getScalarOp(Operation *op, unsigned index) {
  Status unknown = Status::failure(kUnknownOp);
  if (op->getNumOperands() == 0 || op->getNumOperands() > 3)
    return unknown;
  ScalarOp scalar;
  SmallVector<Type> types(op->getOperandTypes());
  types.push_back(op->getResult(index).getType());
  for (Type type : types) {
    Result<ElementType> element = getElementType(type);
    if (element.failed())
      return element.status();
    scalar.operands.push_back(*element);
  }
  scalar.result = scalar.operands.back();
  scalar.operands.pop_back();
  setFunction(scalar, op, getKey(op, index));
  if (!scalar.evaluate)
    return unknown;
  if (scalar.result.isFloat() && hasLooseFlags(op) && !isa<arith::ExtFOp>(op)) {
    scalar.relativeError = std::max(0x1p-16, scalar.result.getEpsilon());
    scalar.absoluteError = 0x1p-20;
  }
  return scalar;
}
