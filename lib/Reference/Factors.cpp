//===- Factors.cpp - Find the sum in the body of a linalg op --------------===//

#include "Factors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

Value reference::skipCopies(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    bool isWrapping = isa<tensor::ExtractOp, tensor::FromElementsOp>(op) &&
                      op->getNumOperands() == 1;
    if (!isWrapping && !isa<arith::ExtFOp>(op))
      break;
    value = op->getOperand(0);
  }
  return value;
}

/// Whether all that `value` goes into is one op, apart from copies.
static bool hasOneRealUse(Value value) {
  return value.hasOneUse() &&
         llvm::all_of(value.user_begin()->getResults(), [&](Value result) {
           return skipCopies(result) != skipCopies(value) ||
                  hasOneRealUse(result);
         });
}

SmallVector<Value, 2> reference::getFactors(Value yielded, Value accumulator) {
  if (!hasOneRealUse(accumulator))
    return {};
  if (auto truncation = yielded.getDefiningOp<arith::TruncFOp>())
    yielded = truncation.getIn();
  if (yielded.getDefiningOp<tensor::ExtractOp>())
    yielded = skipCopies(yielded);
  auto isAccumulator = [&](Value v) { return skipCopies(v) == accumulator; };
  auto fma = yielded.getDefiningOp<math::FmaOp>();
  auto add = yielded.getDefiningOp<arith::AddFOp>();
  SmallVector<Value, 2> factors;
  if (fma && isAccumulator(fma.getC())) {
    factors = {fma.getA(), fma.getB()};
  } else if (add && llvm::any_of(add->getOperands(), isAccumulator)) {
    factors = {isAccumulator(add.getLhs()) ? add.getRhs() : add.getLhs()};
    if (auto product = factors[0].getDefiningOp<arith::MulFOp>())
      factors = {product.getLhs(), product.getRhs()};
  }
  for (Value &factor : factors) {
    if (!isa<ShapedType>(skipCopies(factor).getType()))
      factor = skipCopies(factor);
    if (isa<ShapedType>(factor.getType()))
      return {};
  }
  return factors;
}
