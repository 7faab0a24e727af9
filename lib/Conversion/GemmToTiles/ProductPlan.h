//===- ProductPlan.h - What tg-tile decides before it builds ----*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_PRODUCTPLAN_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_PRODUCTPLAN_H

#include "TileGrid.h"
#include "tilegemm/Plan/TilePlan.h"

namespace mlir::tilegemm {

/// It is made while the op is still as it was given. Padding and swapping then
/// change its operands.
struct ProductPlan : TilePlan {
  /// As the main kernel sees it.
  Problem problem;
  /// The operands that the stage's side tiles hold, by their numbers.
  SmallVector<unsigned> sideTiles;
};

/// What the blocks divide among them.
struct Extents {
  /// The result's, with groups as its batch.
  SmallVector<Int> sizes;
  /// K, which each part has.
  Int depth;
};

/// From the loop's operands, on the host or in the kernel.
Extents measure(ImplicitLocOpBuilder &builder, const ProductPlan &plan,
                ValueRange operands, Type type);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_PRODUCTPLAN_H
