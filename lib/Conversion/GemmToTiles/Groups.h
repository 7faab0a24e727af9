//===- Groups.h - Where the tiles of groups lie -----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_GROUPS_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_GROUPS_H

#include "ProductPlan.h"
#include "TileScheduler.h"

namespace mlir::tilegemm {

/// The part of the scheduler that reads the ends of groups on the device.
///
/// With a ragged K, a group is a matrix of the batch, and its ends bound the K
/// loop. With a ragged M, each group starts a new row of tiles. A small kernel
/// first lists those rows, and the scheduler deals out the tiles of that list:
///
///     rows    | group 0 | 1 |   group 3    | no group |
///     list    | 0   | 1 | 2 | 3   | 4   |5 | 6   | 7  |
class Groups {
public:
  /// `array` is the ends for a ragged K, and else the list. `extents` are the
  /// product's.
  Groups(ImplicitLocOpBuilder &builder, const ProductPlan &plan,
         const Config &config, Value array, Extents extents);

  /// In the kernel: the sizes whose tiles are dealt out.
  SmallVector<Int> getGridSizes() const;
  /// On the host, for a ragged M: the most that those can be, and the list's
  /// length for that.
  SmallVector<Int> getLargestGridSizes() const;
  Int getListLength() const;
  /// Moves a tile of those sizes to its group.
  Work place(Work work) const;

  /// The kernel that writes the list. It takes the ends, the list and M.
  void buildListKernel(gpu::GPUModuleOp module, TypeRange arguments) const;
  Int countListBlocks() const;

private:
  SmallVector<Int> getSizesOfList(Int numRows) const;
  Int countMostRows() const;

  ImplicitLocOpBuilder &builder;
  Config config;
  Ragged ragged;
  /// The dimension of the kernel's result that is M, and a cluster's share.
  int dim, height;
  Value array;
  Extents extents;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_GROUPS_H
