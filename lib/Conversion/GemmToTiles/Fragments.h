//===- Fragments.h - Common ops on fragments --------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_FRAGMENTS_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_FRAGMENTS_H

#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// A `map` with a copy of `body`. It has one of `sources` for each argument: a
/// fragment, as the first must be, or a scalar. It gives the terms of each
/// `combine`.
MapOp buildMap(ImplicitLocOpBuilder &builder, Block &body, ValueRange sources);
/// A `map` whose one result `compute` builds from an element of each fragment.
Value buildMap(ImplicitLocOpBuilder &builder, FragmentType type,
               ValueRange fragments, function_ref<Value(ValueRange)> compute);
Value buildZeros(ImplicitLocOpBuilder &builder, FragmentType type);
/// The elementwise sum of two fragments.
Value buildSum(ImplicitLocOpBuilder &builder, Value lhs, Value rhs);
/// Repeats the elements of a fragment to fill `layout`. A scalar stays one.
Value broadcastTo(ImplicitLocOpBuilder &builder, Value value,
                  const RegisterLayout &layout);
/// Combines the elements of `fragment` down to `layout`.
Value buildReduce(ImplicitLocOpBuilder &builder, arith::AtomicRMWKind kind,
                  Value fragment, const RegisterLayout &layout);
/// Stores a fragment, after an exchange if that makes the stores wider.
void buildWideStore(ImplicitLocOpBuilder &builder, Value fragment, Value matrix,
                    ValueRange indices, int alignment);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_FRAGMENTS_H
