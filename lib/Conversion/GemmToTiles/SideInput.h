//===- SideInput.h - What a factor has beside its elements ------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_SIDEINPUT_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_SIDEINPUT_H

#include "TileGrid.h"

namespace mlir::tilegemm {

/// A prologue's input, the scales of a factor's sums, or its metadata, inside a
/// kernel. One element may stand for a block of the factor's.
class SideInput {
public:
  /// `value` is the kernel's argument for `operand`, whose factor shares `dim`
  /// with the accumulator.
  SideInput(ImplicitLocOpBuilder &builder, OpOperand &operand, Value value,
            int dim);

  Value getValue() const { return value; }
  bool isScalar() const { return !isa<MemRefType>(value.getType()); }
  bool isSameAlongK() const { return isScalar() || isSameAlong(1 - dim); }
  int64_t getGroupSize() const { return block[1 - dim]; }

  /// The elements for the part of the factor that has `layout` and lies `at` a
  /// multiple of its shape. There is one for each block, as far as the layout
  /// allows. A scalar stays one.
  Value load(const RegisterLayout &layout, const TileOrigin &at) const;
  /// The same from a side tile, `offset` steps of K into its k tile.
  Value read(Value tile, const RegisterLayout &layout, int offset) const;

private:
  bool isSameAlong(int along) const;
  Value getPlaces(const RegisterLayout &layout, int along, Int origin,
                  int step) const;

  ImplicitLocOpBuilder *builder;
  Value value;
  int dim;
  std::array<int64_t, 2> block;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_SIDEINPUT_H
