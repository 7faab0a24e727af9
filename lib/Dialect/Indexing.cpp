//===- Indexing.cpp - The expressions of indexing maps --------------------===//

#include "tilegemm/Dialect/Indexing.h"

#include "mlir/Dialect/Affine/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

std::optional<LinearIndex> mlir::tilegemm::getLinearIndex(AffineExpr expr,
                                                          unsigned numLoops,
                                                          int64_t group) {
  AffineExpr zero = getAffineConstantExpr(0, expr.getContext());
  LinearIndex index = {zero, SmallVector<AffineExpr>(numLoops, zero)};
  if (expr.isSymbolicOrConstant()) {
    index.offset = expr;
    return index;
  }
  if (expr ==
      getAffineDimExpr(numLoops - 1, expr.getContext()).floorDiv(group)) {
    index.steps.back() = zero + 1;
    return index;
  }
  if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
    index.steps[loop.getPosition()] = zero + 1;
    return loop.getPosition() + 1 < numLoops ? std::optional(index)
                                             : std::nullopt;
  }

  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<LinearIndex> lhs =
      getLinearIndex(binary.getLHS(), numLoops, group);
  std::optional<LinearIndex> rhs =
      getLinearIndex(binary.getRHS(), numLoops, group);
  bool isSum = expr.getKind() == AffineExprKind::Add;
  if (!lhs || !rhs || (!isSum && expr.getKind() != AffineExprKind::Mul))
    return std::nullopt;
  // One side of a product has no loop.
  index.offset = isSum ? lhs->offset + rhs->offset : lhs->offset * rhs->offset;
  for (auto [step, left, right] :
       llvm::zip_equal(index.steps, lhs->steps, rhs->steps))
    step = isSum ? left + right : left * rhs->offset + right * lhs->offset;
  return index;
}

Int mlir::tilegemm::evaluate(ImplicitLocOpBuilder &builder, AffineExpr expr,
                             ValueRange symbols) {
  return {builder, affine::expandAffineExpr(builder, builder.getLoc(), expr, {},
                                            symbols)};
}

AffineExpr mlir::tilegemm::countPoints(AffineMap loopSizes,
                                       ArrayRef<int64_t> loops) {
  AffineExpr count = getAffineConstantExpr(1, loopSizes.getContext());
  for (int64_t loop : loops)
    count = count * loopSizes.getResult(loop);
  return count;
}

int64_t mlir::tilegemm::getStaticValue(AffineExpr expr) {
  auto constant = dyn_cast<AffineConstantExpr>(expr);
  return constant ? constant.getValue() : ShapedType::kDynamic;
}
