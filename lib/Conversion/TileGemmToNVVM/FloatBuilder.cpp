//===- FloatBuilder.cpp - Conversions that round once ---------------------===//
//
// LLVM has no floats of 8 bits or fewer, and NVPTX ignores a rounding mode.
// Upstream expands only a few formats, in one mode, and reads the smallest
// f8E8M0FNU as zero. Here one encoder and one decoder serve every format.
//
//===----------------------------------------------------------------------===//

#include "FloatBuilder.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tilegemm;
using arith::RoundingMode;

namespace {
/// The fields of a float, and the bits of its special values.
struct Format {
  explicit Format(Type type) {
    const llvm::fltSemantics &semantics = getSemantics(type);
    auto bitsOf = [](const APFloat &number) {
      return number.bitcastToAPInt().getZExtValue();
    };
    signPosition = type.getIntOrFloatBitWidth() - 1;
    fractionBits = getFractionBits(type);
    bias = getBias(type);
    magnitudeMask = llvm::maxUIntN(signPosition);
    largest = bitsOf(APFloat::getLargest(semantics));
    hasInfinity = APFloat::semanticsHasInf(semantics);
    if (APFloat::semanticsHasNaN(semantics))
      nan = bitsOf(APFloat::getNaN(semantics));
  }

  /// If not, those bits are the only NaN.
  bool hasNegativeZero() const { return !nan || *nan <= magnitudeMask; }
  /// Infinity, or else NaN, or else the largest number.
  int64_t getOverflow() const { return largest + nan.has_value(); }

  int signPosition, fractionBits, bias;
  int64_t magnitudeMask, largest;
  bool hasInfinity;
  std::optional<int64_t> nan;
};
} // namespace

Int FloatBuilder::widenInteger(Value value, bool isSigned) {
  if (value.getType().isIndex())
    return Int(*this, value).to(getI64Type());
  if (getWidth(value) >= 32)
    return {*this, value};
  if (isSigned)
    return {*this, createOrFold<arith::ExtSIOp>(getI32Type(), value)};
  return Int(*this, value).to(getI32Type());
}

Value FloatBuilder::narrowInteger(Value value, Type type) {
  if (type.isIndex() || type == value.getType())
    return Int(*this, value).to(type);
  return arith::TruncIOp::create(*this, type, value);
}

Int FloatBuilder::getBits(Value value) {
  return widenInteger(
      arith::BitcastOp::create(*this, getIntegerType(getWidth(value)), value),
      /*isSigned=*/false);
}

Value FloatBuilder::fromBits(Value bits, Type type) {
  return arith::BitcastOp::create(
      *this, type,
      narrowInteger(bits, getIntegerType(type.getIntOrFloatBitWidth())));
}

bool FloatBuilder::hasFloat8Instruction(Type type) const {
  return gpu && gpu->computeCapability >= 89 &&
         isa<Float8E4M3FNType, Float8E5M2Type>(type);
}

//===----------------------------------------------------------------------===//
// Widening
//===----------------------------------------------------------------------===//

Value FloatBuilder::decode(Value value) {
  Type f32 = getF32Type();
  Format from(value.getType()), to(f32);
  Int bits = getBits(value), magnitude = bits & from.magnitudeMask;
  // With the fields in f32's places, only the bias is wrong, even if subnormal.
  Int wide = getBits(arith::MulFOp::create(
      *this, fromBits(magnitude << (to.fractionBits - from.fractionBits), f32),
      constant(f32, std::ldexp(1, to.bias - from.bias))));
  if (from.nan)
    wide = (from.hasNegativeZero() ? magnitude < from.largest + 1
                                   : bits != *from.nan)
               .select(wide, *to.nan);
  if (from.hasInfinity)
    wide = (magnitude != from.getOverflow()).select(wide, to.getOverflow());
  return fromBits(wide | bits >> from.signPosition << to.signPosition, f32);
}

Value FloatBuilder::widenToF32(Value value) {
  Type type = value.getType(), f16 = getF16Type(), f32 = getF32Type();
  if (isa<Float8E8M0FNUType>(type)) {
    // It is f32's exponent field, but 0 is 2^-127 and the last one is NaN.
    Format to(f32);
    Int field = getBits(value) << to.fractionBits;
    Int isOrdinary = (field != 0) & (field != to.getOverflow());
    return fromBits(
        isOrdinary.select(field, field | 1 << (to.fractionBits - 1)), f32);
  }
  // To round one number takes the slow unit of the functions. A pair does not,
  // and with a zero in its low half it is the f32 already.
  if (auto rounding = value.getDefiningOp<arith::TruncFOp>();
      rounding && value.hasOneUse() && type.isBF16() &&
      rounding.getIn().getType() == f32 && !rounding.getRoundingmode() && gpu &&
      gpu->computeCapability >= 80)
    return LLVM::BitcastOp::create(
        *this, f32,
        NVVM::ConvertF32x2ToBF16x2Op::create(
            *this, VectorType::get(2, type), rounding.getIn(), constant(f32, 0),
            /*random_bits=*/Value(), NVVM::FPRoundingMode::RN));
  if (gpu && isa<Float8E5M2Type>(type)) {
    value = fromBits(getBits(value) << 8, f16);
  } else if (hasFloat8Instruction(type)) {
    Value bytes =
        LLVM::BitcastOp::create(*this, VectorType::get(2, getI8Type()),
                                narrowInteger(getBits(value), getI16Type()));
    Value pair = NVVM::ConvertF8x2ToF16x2Op::create(
        *this, VectorType::get(2, f16), bytes, /*relu=*/false, type);
    value = LLVM::ExtractElementOp::create(*this, pair, Int::get(*this, 0));
  } else if (isEmulated(type)) {
    return decode(value);
  }
  return arith::ExtFOp::create(*this, f32, value);
}

//===----------------------------------------------------------------------===//
// Narrowing
//===----------------------------------------------------------------------===//

Value FloatBuilder::encode(Value value, Type type, RoundingMode mode) {
  Format from(value.getType()), to(type);
  Int bits = getBits(value), magnitude = bits & from.magnitudeMask;
  Int sign = bits >> from.signPosition;
  auto get = [&](int64_t number) {
    return Int(*this,
               arith::ConstantIntOp::create(*this, number, getWidth(value)));
  };

  // `aligned` is the result, followed by `dropped` bits. Each exponent below
  // the smallest normal one drops another bit, until all are gone.
  int smallestNormal = from.bias - to.bias + 1;
  Int exponent = (magnitude >> from.fractionBits).max(1).min(smallestNormal);
  Int aligned = magnitude - ((exponent - 1) << from.fractionBits);
  Int dropped =
      (get(from.fractionBits - to.fractionBits + smallestNormal) - exponent)
          .min(from.fractionBits + 2);
  Int unit = get(1) << dropped;

  Int increment = unit >> 1, overflow = get(to.getOverflow());
  if (mode == RoundingMode::to_nearest_even) {
    increment = increment - 1 + (aligned >> dropped & 1);
  } else if (mode != RoundingMode::to_nearest_away) {
    Int isAway = mode == RoundingMode::toward_zero
                     ? get(0) != 0
                     : sign == (mode == RoundingMode::downward);
    increment = isAway.select(unit - 1, 0);
    overflow = (isAway | (magnitude == from.getOverflow()))
                   .select(overflow, to.largest);
  }
  Int rounded = ((aligned + increment) >> dropped).min(overflow);

  if (!to.hasNegativeZero())
    sign = (rounded != 0).select(sign, 0);
  Int isNumber = magnitude < from.getOverflow() + 1;
  return fromBits(isNumber.select(rounded | sign << to.signPosition,
                                  to.nan.value_or(to.largest)),
                  type);
}

Value FloatBuilder::narrowToFloat8(Value value, Type type) {
  Value pair = NVVM::ConvertF32x2ToF8x2Op::create(
      *this, getI16Type(), value, value, NVVM::FPRoundingMode::RN,
      NVVM::SaturationMode::SATFINITE, /*relu=*/false, type);
  // The instruction saturates, and the bits of infinity or NaN follow those of
  // the largest number. The tie above that goes to the even one of the two.
  Int overflows = isa<Float8E5M2Type>(type)
                      ? compare(arith::CmpFPredicate::OGE,
                                math::AbsFOp::create(*this, value),
                                constant(getF32Type(), 57344 + 4096))
                      : compare(arith::CmpFPredicate::OGT,
                                math::AbsFOp::create(*this, value),
                                constant(getF32Type(), 448 + 16));
  return fromBits(overflows.to(getI16Type()) + pair, type);
}

Value FloatBuilder::convert(Value value, Type type, RoundingMode mode) {
  if (value.getType() != type && getWidth(value) < 32)
    value = widenToF32(value);
  if (value.getType() == type)
    return value;
  if (type.isF64())
    return arith::ExtFOp::create(*this, type, value);
  if (isa<Float8E8M0FNUType>(type)) {
    value = convert(value, getF32Type(), RoundingMode::toward_zero);
    return fromBits(getBits(value) >> Format(getF32Type()).fractionBits, type);
  }
  if (mode == RoundingMode::to_nearest_even) {
    if (!isEmulated(type))
      return arith::TruncFOp::create(*this, type, value);
    if (value.getType().isF32() && hasFloat8Instruction(type))
      return narrowToFloat8(value, type);
  }
  return encode(value, type, mode);
}

//===----------------------------------------------------------------------===//
// From integers
//===----------------------------------------------------------------------===//

/// Keeps as many bits as f32 holds. If any other is set, so is the last that is
/// kept, which makes the number no tie for the next rounding.
Int FloatBuilder::roundIntegerToOdd(Int value, bool isSigned) {
  int width = getWidth(value), kept = Format(getF32Type()).fractionBits + 1;
  Value magnitude =
      isSigned ? LLVM::AbsOp::create(*this, Value(value).getType(), value,
                                     /*is_int_min_poison=*/false)
               : Value(value);
  Int zeros(*this, math::CountLeadingZerosOp::create(*this, magnitude));
  Int dropped =
      Int(*this, arith::ConstantIntOp::create(*this, width - kept, width)) -
      zeros.min(width - kept);
  Int high = value >> dropped;
  return (high | ((high << dropped) != value).to(getIntegerType(width)))
         << dropped;
}

Value FloatBuilder::convertInteger(Value value, Type type, bool isSigned) {
  Format f32(getF32Type());
  // A narrow float goes through f32. That rounds only numbers which overflow
  // the type anyway, unless it has f32's range.
  bool mayRoundTwice = type.getIntOrFloatBitWidth() < 32 &&
                       Format(type).bias >= f32.bias &&
                       int(getWidth(value)) > f32.fractionBits + 1;
  Int wide = widenInteger(value, isSigned);
  if (mayRoundTwice)
    wide = roundIntegerToOdd(wide, isSigned);
  Type through = type.isF64() ? type : getF32Type();
  if (!isSigned)
    return convert(arith::UIToFPOp::create(*this, through, wide), type);

  value = arith::SIToFPOp::create(*this, through, wide);
  // NVPTX converts a signed i1 to bf16 as if it were unsigned. Without a fence,
  // LLVM would merge the steps here, or the program's own, into that.
  if (gpu)
    value = LLVM::CallIntrinsicOp::create(
                *this, through, getStringAttr("llvm.arithmetic.fence"), value)
                .getResult(0);
  return convert(value, type);
}
