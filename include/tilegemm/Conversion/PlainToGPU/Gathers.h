//===- Gathers.h - Tensors that are built element by element ----*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_PLAINTOGPU_GATHERS_H
#define TILEGEMM_CONVERSION_PLAINTOGPU_GATHERS_H

#include "mlir/IR/PatternMatch.h"
#include "tilegemm/Dialect/Arithmetic.h"

namespace mlir::tilegemm {

Int toInt(ImplicitLocOpBuilder &builder, OpFoldResult index);

/// A `linalg.generic` whose element at each point is what `element` builds. The
/// run checks that `sizes` fit `type`.
Value buildByIndex(
    ImplicitLocOpBuilder &builder, Type type, ArrayRef<OpFoldResult> sizes,
    function_ref<Value(ImplicitLocOpBuilder &, ArrayRef<Int> point)> element);

Value extractAt(ImplicitLocOpBuilder &builder, Value tensor,
                ArrayRef<Int> indices);

/// How each element of some updates changes an element of another tensor.
struct Scatter {
  /// Where the update at a point goes.
  function_ref<SmallVector<Int>(ImplicitLocOpBuilder &, ArrayRef<Int> point)>
      locate;
  function_ref<Value(ImplicitLocOpBuilder &, Value update, Value old)> combine;
  /// The dimensions of the updates along which two may go to one place. Those
  /// are applied in order.
  SmallVector<int64_t> orderedDims;
  /// Whether an update out of bounds is left out. Otherwise it is an error.
  bool skipsOutside = false;

  Value build(ImplicitLocOpBuilder &builder, Value updates,
              Value destination) const;
};

/// Rewrites `op` with `buildByIndex` or `Scatter`, if it is a tensor op that
/// only moves elements.
LogicalResult lowerToGather(RewriterBase &rewriter, Operation *op);

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_PLAINTOGPU_GATHERS_H
