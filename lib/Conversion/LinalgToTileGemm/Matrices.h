//===- Matrices.h - Strided views as a gemm's operands ----------*- C++ -*-===//
//
// A view of a memref becomes a memref with those strides. A view of a tensor is
// the tensor itself, and an indexing map on the gemm.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_MATRICES_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_MATRICES_H

#include "Group.h"

namespace mlir::tilegemm {

/// The loop of the index space that a dimension of a matrix runs along. Without
/// one, its size is 1.
using Axis = std::optional<unsigned>;
/// A gemm's loops after the batches.
enum class MatrixLoop { M, N, K };

class MatrixBuilder {
public:
  /// `sizes` are those of the index space's loops, and may still change.
  MatrixBuilder(OpBuilder &builder, Location loc, SizeBuilder &values,
                Shape &sizes)
      : builder(builder), loc(loc), values(values), sizes(sizes) {}

  Value createEmpty(ArrayRef<Size> shape, Type elementType);
  /// A row-major copy of `view`, with a dimension for each of `loopsToKeep`.
  StridedView copy(const StridedView &view, ArrayRef<unsigned> loopsToKeep);
  /// Those of memrefs, once the gemm has read them.
  void freeCopies();

  /// The gemm's batches, M, N and K.
  void setLoops(ArrayRef<Axis> all) { loops.assign(all.begin(), all.end()); }
  /// Gives the next array among the gemm's operands. `view` must stay alive.
  /// Its stride along K is from one `group` of so many steps to the next.
  Value add(const StridedView &view, MatrixLoop row, MatrixLoop column,
            int64_t group = 1);
  /// The same for an array that is the matrix as it stands.
  Value addWhole(Value matrix, MatrixLoop row, MatrixLoop column);
  /// What each dimension of such a matrix runs along.
  SmallVector<Axis> getAxes(MatrixLoop row, MatrixLoop column) const;
  /// For a gemm on tensors, once all its arrays have been added.
  void attachMaps(GemmOp gemm);

private:
  Size getSize(Axis axis) const { return axis ? sizes[*axis] : 1; }
  SmallVector<unsigned> getPositions(MatrixLoop row, MatrixLoop column) const;
  bool isWholeBuffer(const StridedView &view, ArrayRef<Axis> axes) const;
  Value createMemRef(const StridedView &view, ArrayRef<Axis> axes);
  Value copyTensor(const StridedView &view, ArrayRef<Axis> axes, Value copy);
  AffineExpr getExpr(OpFoldResult value, SmallVectorImpl<Value> &symbols);
  SmallVector<AffineExpr> getIndices(const StridedView &view,
                                     ArrayRef<Axis> axes,
                                     SmallVectorImpl<Value> &symbols);

  OpBuilder &builder;
  Location loc;
  SizeBuilder &values;
  Shape &sizes;
  SmallVector<Axis> loops;
  SmallVector<Value> copies;

  SmallVector<std::tuple<const StridedView *, SmallVector<Axis>, Value>, 0>
      memrefs;
  /// For each tensor, its indices.
  SmallVector<SmallVector<AffineExpr>> maps;
  SmallVector<Value> mapSymbols;
  bool needsMaps = false;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_MATRICES_H
