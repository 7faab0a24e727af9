//===- MissingMath.cpp - Math ops that upstream cannot lower --------------===//

#include "MissingMath.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Dialect/Arithmetic.h"

using namespace mlir;
using namespace mlir::tilegemm;

static Value expand(ImplicitLocOpBuilder &builder, math::IsNormalOp op) {
  auto type = cast<FloatType>(op.getOperand().getType());
  Value magnitude = math::AbsFOp::create(builder, op.getOperand());
  auto compare = [&](arith::CmpFPredicate predicate, const APFloat &limit) {
    Value bound = arith::ConstantFloatOp::create(builder, type, limit);
    return Int(builder,
               arith::CmpFOp::create(builder, predicate, magnitude, bound));
  };
  const llvm::fltSemantics &format = type.getFloatSemantics();
  Int isLargeEnough = compare(arith::CmpFPredicate::OGE,
                              APFloat::getSmallestNormalized(format));
  return isLargeEnough &
         compare(arith::CmpFPredicate::OLE, APFloat::getLargest(format));
}

/// Squares the base once for each bit of the exponent.
static Value expand(ImplicitLocOpBuilder &builder, math::IPowIOp op) {
  Int base(builder, op.getLhs()), exponent(builder, op.getRhs());
  int width = op.getType().getIntOrFloatBitWidth();
  Int one(builder, arith::ConstantIntOp::create(builder, op.getType(), 1));
  Value first = Int::get(builder, 0), end = Int::get(builder, width);
  auto loop = scf::ForOp::create(builder, first, end, Int::get(builder, 1),
                                 ValueRange{one, base, exponent});
  builder.setInsertionPointToEnd(loop.getBody());
  Int power(builder, loop.getRegionIterArg(0)),
      square(builder, loop.getRegionIterArg(1)),
      bits(builder, loop.getRegionIterArg(2));
  Int isSet = (bits & one) == one;
  scf::YieldOp::create(builder, ValueRange{isSet.select(power * square, power),
                                           square * square, bits >> one});

  // A negative power is a fraction, which is cut off, unless the base is ±1.
  builder.setInsertionPointAfter(loop);
  Int isWhole = (exponent >> (width - 1)) == 0;
  isWhole = isWhole | (base == one);
  isWhole = isWhole | (base + one == 0);
  return isWhole.select({builder, loop.getResult(0)}, 0);
}

template <typename Op>
static void expandScalars(Operation *root) {
  root->walk([](Op op) {
    if (!op->getOperand(0).getType().isIntOrFloat())
      return;
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    op.replaceAllUsesWith(expand(builder, op));
    op.erase();
  });
}

void mlir::tilegemm::expandIsNormal(Operation *root) {
  expandScalars<math::IsNormalOp>(root);
}

void mlir::tilegemm::expandIntegerPowers(Operation *root) {
  expandScalars<math::IPowIOp>(root);
}
