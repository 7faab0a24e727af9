//===- RowsAsMatrices.h - A rows op as a gemm sees it -----------*- C++ -*-===//
//
// Where a rows op and a gemm step through one buffer, the strides there tell
// which of the op's loops make up each dimension of the gemm's matrix. All
// sizes and strides here are static.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOROWS_ROWSASMATRICES_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOROWS_ROWSASMATRICES_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// The loops of each dimension of a matrix, the outermost first.
using LoopGroups = SmallVector<SmallVector<int64_t, 2>>;

struct Walk {
  /// How `rows` steps through one of its arrays, with a stride for each loop.
  static Walk get(RowsOp rows, unsigned array);
  /// The same with a stride for each group. It fails if one needs several.
  static std::optional<Walk> get(Value array, const Windows &windows);

  Value view(ImplicitLocOpBuilder &builder, Value array,
             ArrayRef<int64_t> shape) const;

  int64_t offset;
  SmallVector<int64_t> strides;
};

/// Fails unless loops of these sizes and strides count through `matrix` once. A
/// dimension that only repeats gets none.
std::optional<LoopGroups> groupLoops(ArrayRef<int64_t> sizes,
                                     ArrayRef<int64_t> strides,
                                     MemRefType matrix);

/// Whether a gemm's region can hold the op's body. It has no indices, but for
/// that of `exceptLoop`, and takes no scalar but by its operands.
bool fitsInGemm(RowsOp rows, std::optional<unsigned> exceptLoop = std::nullopt);

/// Maps each scalar that the body takes from outside to a copy, if it is a
/// constant, or else to what `addInput` gives.
void mapOuterScalars(RowsOp rows, OpBuilder &inside, IRMapping &scalars,
                     function_ref<Value(Value)> addInput);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOROWS_ROWSASMATRICES_H
