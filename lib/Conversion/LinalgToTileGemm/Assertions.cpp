//===- Assertions.cpp - Checks of sizes at run time -----------------------===//

#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tilegemm;

void mlir::tilegemm::assertSizes(OpBuilder &builder, Location loc,
                                 arith::CmpIPredicate predicate, Value lhs,
                                 Value rhs, const Twine &message) {
  Value holds = builder.createOrFold<arith::CmpIOp>(loc, predicate, lhs, rhs);
  if (matchPattern(holds, m_One()))
    return;
  std::string text = message.str();
  APInt first, second;
  if (matchPattern(lhs, m_ConstantInt(&first)) &&
      matchPattern(rhs, m_ConstantInt(&second)))
    text += llvm::formatv(" ({0} against {1})", first.getSExtValue(),
                          second.getSExtValue());
  cf::AssertOp::create(builder, loc, holds, text)
      ->setAttr(kShowsSizesAttrName, builder.getUnitAttr());
}

void mlir::tilegemm::assertWithin(ImplicitLocOpBuilder &builder, Value index,
                                  Value size, Value isEmpty,
                                  const Twine &message) {
  auto unlessEmpty = [&](Value value, int64_t otherwise) {
    Value constant = arith::ConstantIndexOp::create(builder, otherwise);
    return builder.createOrFold<arith::SelectOp>(isEmpty, constant, value);
  };
  index = unlessEmpty(index, 0);
  size = unlessEmpty(size, 1);
  assertSizes(builder, builder.getLoc(), arith::CmpIPredicate::ult, index, size,
              message);
}

void mlir::tilegemm::assertWindowFits(ImplicitLocOpBuilder &builder,
                                      AffineExpr index, ValueRange loopSizes,
                                      Value size, const Twine &message) {
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  SmallVector<Value> first(loopSizes.size(), zero), last;
  Int isEmpty(builder, arith::ConstantIntOp::create(builder, 0, 1));
  for (Value loopSize : loopSizes) {
    Int count(builder, loopSize);
    isEmpty = isEmpty | (count == 0);
    last.push_back(count - 1);
  }
  auto getIndexAt = [&](ValueRange point) {
    return Int(builder, affine::expandAffineExpr(builder, builder.getLoc(),
                                                 index, point, {}));
  };
  Int start = getIndexAt(first);
  assertWithin(builder, start.max(getIndexAt(last)), size, isEmpty, message);
}
