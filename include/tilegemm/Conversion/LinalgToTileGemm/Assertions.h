//===- Assertions.h - Checks of sizes at run time ---------------*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_ASSERTIONS_H
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_ASSERTIONS_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tilegemm {

/// On a `cf.assert` of a comparison: a failure is to show the two numbers.
constexpr StringLiteral kShowsSizesAttrName = "tilegemm.shows_sizes";

/// Asserts that `lhs` and `rhs` compare as `predicate` says, unless that is
/// known.
void assertSizes(OpBuilder &builder, Location loc,
                 arith::CmpIPredicate predicate, Value lhs, Value rhs,
                 const Twine &message);

/// Asserts that `index` is below `size`, unless `isEmpty` says that nothing is
/// accessed. A negative index counts as a large one.
void assertWithin(ImplicitLocOpBuilder &builder, Value index, Value size,
                  Value isEmpty, const Twine &message);

/// The same for what `index` gives at the first and the last point of loops of
/// these sizes.
void assertWindowFits(ImplicitLocOpBuilder &builder, AffineExpr index,
                      ValueRange loopSizes, Value size, const Twine &message);

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_ASSERTIONS_H
