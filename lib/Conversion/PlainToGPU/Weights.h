//===- Weights.h - Constants as kernels read them best ----------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_PLAINTOGPU_WEIGHTS_H
#define TILEGEMM_LIB_CONVERSION_PLAINTOGPU_WEIGHTS_H

#include "mlir/IR/AsmState.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Where the elements of a gemm's operand are, for each of its loops. K is
/// last, and counts groups if the operand has those.
struct WeightLayout {
  int64_t offset;
  /// A loop that does not move the operand has size 1.
  SmallVector<int64_t> sizes, strides;

  /// Nothing unless the operand is a constant that the gemm does not repeat.
  static std::optional<WeightLayout> get(GemmOp gemm, OpOperand &operand);
  bool suitsKernels(int64_t elementBytes) const;
  bool operator==(const WeightLayout &other) const {
    return std::tie(offset, sizes, strides) ==
           std::tie(other.offset, other.sizes, other.strides);
  }
};

/// Makes the new constants of one function.
class Weights {
public:
  Value create(Operation *before, ShapedType type, AsmResourceBlob blob);
  /// Erases those of `values` that were made here, and are no longer used.
  void release(ValueRange values);

  /// Stores the constant factors of a gemm on tensors, and their scales, as a
  /// kernel with `request` reads them best.
  void layOut(GemmOp gemm, const Config &request);

private:
  /// A matrix with an aligned row for each run along the loop `inner`.
  struct Rows {
    WeightLayout from;
    size_t inner;
    /// 1 unless its elements are packed.
    int perWord;
    Value matrix;
  };

  Value getRows(Value weight, Rows wanted);
  void rewrite(GemmOp gemm, OpOperand &operand, Rows rows);
  bool pack(GemmOp gemm, MutableArrayRef<OpOperand> factors);

  /// The resources that were made here. Only one op refers to each.
  DenseSet<Attribute> made;
  int count = 0;
  /// Products that share a weight share its new layout.
  DenseMap<Value, SmallVector<Rows, 0>> laidOut;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_PLAINTOGPU_WEIGHTS_H
