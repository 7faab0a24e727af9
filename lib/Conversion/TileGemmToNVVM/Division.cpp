//===- Division.cpp - Quotients without a branch --------------------------===//
//
// An IEEE division calls a function for rare operands. That takes registers,
// and ptxas moves no load across it.
//
//===----------------------------------------------------------------------===//

#include "Division.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// As in a mean. The rest of a first quotient is exact, and one correction then
/// errs by less than 1 / (2 * count) ulp, which is as near as the true quotient
/// gets to a tie. Only a subnormal one can be on a tie, which its rest shows.
static Value divideByCount(FloatBuilder &b, Value dividend, APFloat count) {
  Type type = dividend.getType();
  auto constant = [&](const APFloat &number) -> Value {
    return arith::ConstantOp::create(b, b.getFloatAttr(type, number));
  };
  APFloat least = APFloat::getSmallest(count.getSemantics());
  Value reciprocal = constant(APFloat(count.getSemantics(), 1) / count);
  Value first = arith::MulFOp::create(b, dividend, reciprocal);
  Value rest = LLVM::FMAOp::create(b, first, constant(-count), dividend);
  Value result = LLVM::FMAOp::create(b, rest, reciprocal, first);
  if (APFloat half = scalbn(count, -1, APFloat::rmNearestTiesToEven);
      half.isInteger()) {
    Int isTie =
        b.compare(arith::CmpFPredicate::OEQ, math::AbsFOp::create(b, rest),
                  constant(half * least));
    Value step = math::CopySignOp::create(b, constant(least), rest);
    result = isTie.select(
        {b, LLVM::FMAOp::create(b, step, b.constant(type, 0.5), first)},
        result);
  }
  // Without a correction, infinities and the signs of zeros are kept.
  return b.compare(arith::CmpFPredicate::ONE, rest, b.constant(type, 0))
      .select({b, result}, first);
}

Value mlir::tilegemm::expandDivision(FloatBuilder &b, arith::DivFOp op) {
  Type type = op.getType();
  if (!b.gpu || !(type.isF32() || type.isF64()))
    return nullptr;
  // NVPTX would take `div.approx`, which gives 0 for a large divisor. This is
  // within 2 ulp everywhere.
  if (type.isF32() &&
      arith::bitEnumContainsAny(op.getFastmath(), arith::FastMathFlags::afn))
    return LLVM::CallIntrinsicOp::create(b, type,
                                         b.getStringAttr("llvm.nvvm.div.full"),
                                         op->getOperands())
        .getResult(0);

  // LLVM itself multiplies by the reciprocal of a power of two.
  constexpr double largestCount = 1 << 20;
  APFloat count(0.0);
  if (matchPattern(op.getRhs(), m_ConstantFloat(&count)) && count.isInteger() &&
      count.convertToDouble() > 0 && count.convertToDouble() < largestCount &&
      !count.getExactInverse(nullptr))
    return divideByCount(b, op.getLhs(), count);
  return nullptr;
}
