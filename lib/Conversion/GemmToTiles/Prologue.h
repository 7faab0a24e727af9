//===- Prologue.h - From stored elements to factors -------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_PROLOGUE_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_PROLOGUE_H

#include "SideInput.h"

namespace mlir::tilegemm {

/// Applies the prologue of one factor to its fragments, inside a kernel. A
/// factor without one stays as it is.
class Prologue {
public:
  /// `matrix` is the kernel's argument for the factor, which shares `dim` with
  /// the accumulator. `depth` is K, unless that is dynamic.
  Prologue(ImplicitLocOpBuilder &builder, GemmOp gemm, unsigned factor,
           Value matrix, int dim, int64_t depth = kUnknownSize);

  /// The layout of the stored elements that make a fragment in `layout`.
  RegisterLayout getStoredLayout(const RegisterLayout &layout) const;
  /// Whether a loop that takes `step` steps of K at a time might multiply by
  /// something other than zero past its end.
  bool needsMask(int step, ArrayRef<SideInput> inputs) const;
  /// `inputs` are what each has loaded. With `masks`, what lies past the end of
  /// K is zero.
  Value apply(Value stored, const RegisterLayout &layout, const TileOrigin &at,
              ValueRange inputs, bool masks) const;

private:
  bool keepsZero(ArrayRef<SideInput> inputs) const;
  void mask(MapOp map, const TileOrigin &at) const;

  ImplicitLocOpBuilder &builder;
  Block *body;
  Value matrix;
  int kDim;
  int64_t depth, groupSize;
  /// 1 unless the factor is packed.
  int perWord;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_PROLOGUE_H
