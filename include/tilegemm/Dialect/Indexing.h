//===- Indexing.h - The expressions of indexing maps ------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_INDEXING_H
#define TILEGEMM_DIALECT_INDEXING_H

#include "tilegemm/Dialect/Arithmetic.h"

namespace mlir::tilegemm {

/// `offset` plus the sum of each loop times its step. Neither depends on a
/// loop.
struct LinearIndex {
  AffineExpr offset;
  SmallVector<AffineExpr> steps;
};
/// With a `group`, the last loop counts groups, and appears as its quotient.
std::optional<LinearIndex> getLinearIndex(AffineExpr expr, unsigned numLoops,
                                          int64_t group = 1);

/// An expression in symbols alone, as an index.
Int evaluate(ImplicitLocOpBuilder &builder, AffineExpr expr,
             ValueRange symbols);
/// The product of some of the results of `loopSizes`.
AffineExpr countPoints(AffineMap loopSizes, ArrayRef<int64_t> loops);
/// `ShapedType::kDynamic` unless it is a constant.
int64_t getStaticValue(AffineExpr expr);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_INDEXING_H
