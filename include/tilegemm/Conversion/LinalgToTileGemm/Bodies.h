//===- Bodies.h - Build the scalar code of ops on arrays --------*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_BODIES_H
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_BODIES_H

#include "mlir/IR/Builders.h"

namespace mlir::tilegemm {

/// Copies the ops of `body`, with `arguments` for its first ones, and gives the
/// first value that it yields.
Value inlineBlock(OpBuilder &builder, Block &body, ValueRange arguments);

/// What an `arith` or `math` op on tensors does to one element of each.
Operation *cloneForScalars(OpBuilder &builder, Operation *op,
                           ValueRange scalars);

/// A `linalg.generic` that gives each point of the tensor `empty` what
/// `element` builds.
Value fillByIndex(OpBuilder &builder, Location loc, Value empty,
                  function_ref<Value(OpBuilder &, ValueRange point)> element);

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_BODIES_H
