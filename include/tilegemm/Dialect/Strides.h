//===- Strides.h - From memrefs' layouts to problems ------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_STRIDES_H
#define TILEGEMM_DIALECT_STRIDES_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// What the type of a matrix says. It needs no context, and a call may fill in
/// what is dynamic.
struct MatrixStrides {
  explicit MatrixStrides(MemRefType type);

  /// Takes the buffer to be aligned to 16 bytes, and whatever is dynamic to
  /// `hoped` bytes.
  Operand describe(int hoped = kMaxVectorBytes) const;

  int elementBytes;
  std::optional<int> contiguousDim;
  SmallVector<int64_t> sizes, strides;
  int64_t offset;
};

/// The same for a gemm on memrefs.
struct ProductStrides {
  struct Matrix : MatrixStrides {
    unsigned operandNumber;
    OperandRole role;
    int prologueSteps, prologueLoads, group;
    /// For an `unfold`: the alignment that is known, and the most to hope for.
    std::optional<std::pair<int, int>> unfolded;
  };

  explicit ProductStrides(GemmOp gemm);

  /// The hopes are one for what the loop reads, and one for the other matrices.
  Problem describe(int factorAlignment, int resultAlignment) const;

  const InputType *type;
  int groupSize, scaleDepth, pairDistance;
  Ragged ragged;
  bool picksRows, reduces, hasLongEpilogue;
  /// The factors, the side operands, the epilogue's matrices, and the outputs.
  SmallVector<Matrix, 0> matrices;
};

/// A key for what is chosen for a gemm on memrefs: all that its problem and its
/// own config follow from.
Attribute describeProblem(GemmOp gemm);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_STRIDES_H
