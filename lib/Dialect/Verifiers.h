//===- Verifiers.h - Checks that several ops share --------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_DIALECT_VERIFIERS_H
#define TILEGEMM_LIB_DIALECT_VERIFIERS_H

#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/Utils.h"

namespace mlir::tilegemm {

inline bool isArray(Value value) { return isa<ShapedType>(value.getType()); }

/// `op` must be in a kernel whose block size is known.
LogicalResult verifyInKernel(Operation *op);

/// If `scope` is the warpgroup, whole ones must execute `op`, and have named
/// barriers.
LogicalResult verifyScope(Operation *op, Scope scope);

/// A layout must spread over all warps that execute `op`, over a warpgroup, or
/// over none.
LogicalResult verifyWarps(Operation *op, const RegisterLayout &layout);

/// A stage is read only after its `wait`.
LogicalResult verifyReadable(Operation *op, Value tile);

/// A scalar region must be free of effects, take `arguments` and yield
/// `results`.
LogicalResult verifyScalarRegion(Operation *op, Region &region,
                                 TypeRange arguments, TypeRange results);

/// Whether `index` stays below `size`, as far as both are static.
bool mayBeInBounds(const LinearIndex &index, ArrayRef<AffineExpr> counts,
                   int64_t size);
LogicalResult verifyLoopSizes(Operation *op, AffineMap sizes,
                              size_t numSymbols);
/// An array with a linear map, which may leave only the `padded` dimensions.
LogicalResult verifyArray(Operation *op, ShapedType type, AffineMap map,
                          AffineMap loopSizes, ArrayRef<int64_t> padded = {});

/// The op writes its outputs, and reads its other memrefs.
void addEffectsOfOperands(
    DestinationStyleOpInterface op,
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_DIALECT_VERIFIERS_H
