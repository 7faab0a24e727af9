//===- HalfFloats.cpp - Short forms for f16 and bf16 ----------------------===//
//
// Exporters state GELU and softmax in 16 bits, with a rounding after each op,
// so tg-approximate-math may not touch them. But a division in f32 branches at
// every element, and most of libdevice's erf goes into bits that are dropped.
//
//===----------------------------------------------------------------------===//

#include "HalfFloats.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tilegemm;

static Value multiply(FloatBuilder &b, Value lhs, Value rhs) {
  return arith::MulFOp::create(b, lhs, rhs);
}

/// Within an ulp of f32, unless an operand or the result is subnormal there.
static Value getReciprocal(FloatBuilder &b, Value value) {
  return buildPurePtx(b, value.getType(), "rcp.approx.ftz.f32 $0, $1;", "=f,f",
                      value);
}

/// One correction gives f32's quotient, which rounds as the true one does. It
/// is left out where there is none to make, which keeps infinities and signs.
static Value divideF16(FloatBuilder &b, Value dividend, Value divisor) {
  Value reciprocal = getReciprocal(b, divisor);
  Value first = multiply(b, dividend, reciprocal);
  Value rest = LLVM::FMAOp::create(b, arith::NegFOp::create(b, first), divisor,
                                   dividend);
  Int isOff =
      b.compare(arith::CmpFPredicate::ONE, rest, b.constant(rest.getType(), 0));
  return isOff.select({b, LLVM::FMAOp::create(b, rest, reciprocal, first)},
                      first);
}

static Value divide(FloatBuilder &b, arith::DivFOp op) {
  Type f32 = b.getF32Type();
  APFloat constant(0.0);
  if (op.getType().isF16()) {
    Value dividend = b.convert(op.getLhs(), f32);
    return divideF16(b, dividend, b.convert(op.getRhs(), f32));
  }
  // A quotient of bf16s is either 2^-17 from any tie, or on one that is
  // subnormal, where the product lands exactly too.
  constexpr int kMaxExponent = 100;
  if (!matchPattern(op.getRhs(), m_ConstantFloat(&constant)) ||
      !constant.isNormal() || std::abs(ilogb(constant)) > kMaxExponent)
    return nullptr;
  Value dividend = b.convert(op.getLhs(), f32);
  return multiply(b, dividend, b.constant(f32, 1 / constant.convertToDouble()));
}

/// x times a ratio of polynomials in its square, which were fitted for the
/// least relative error, 2^-21, up to where the result rounds to 1.
static Value computeErf(FloatBuilder &b, Value x) {
  constexpr double kEnd = 2.75;
  Type f32 = x.getType();
  x = arith::MaximumFOp::create(b, x, b.constant(f32, -kEnd));
  x = arith::MinimumFOp::create(b, x, b.constant(f32, kEnd));
  Value square = multiply(b, x, x);
  auto evaluate = [&](ArrayRef<double> coefficients) {
    Value sum = b.constant(f32, coefficients.front());
    for (double coefficient : coefficients.drop_front())
      sum = LLVM::FMAOp::create(b, sum, square, b.constant(f32, coefficient));
    return sum;
  };
  Value above = evaluate({0.038120117, 0.128040005, 1.12837935});
  Value below =
      evaluate({-8.3945777e-05, 0.00677383012, 0.0826738047, 0.446815361, 1});
  return multiply(b, x, multiply(b, above, getReciprocal(b, below)));
}

Value mlir::tilegemm::expandHalfFloatOp(FloatBuilder &b, Operation *op) {
  Type type = op->getResult(0).getType();
  if (!b.gpu || !(type.isF16() || type.isBF16()))
    return nullptr;
  // Upstream folds no root of 16 bits, and GELU divides by one.
  if (APFloat constant(0.0);
      isa<math::SqrtOp>(op) &&
      matchPattern(op->getOperand(0), m_ConstantFloat(&constant)))
    return b.constant(type, std::sqrt(constant.convertToDouble()));
  Value wide;
  if (auto division = dyn_cast<arith::DivFOp>(op))
    wide = divide(b, division);
  else if (isa<math::ErfOp>(op))
    wide = computeErf(b, b.convert(op->getOperand(0), b.getF32Type()));
  return wide ? b.convert(wide, type) : nullptr;
}
