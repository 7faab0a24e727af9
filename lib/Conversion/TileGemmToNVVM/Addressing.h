//===- Addressing.h - Where threads find elements ---------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_ADDRESSING_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_ADDRESSING_H

#include "UnfoldedAddresses.h"

namespace mlir::tilegemm {

/// The addresses of a thread's elements of a tile in global memory.
class GlobalAddresses {
public:
  /// The layout's elements lie `origin` after the tile's first.
  GlobalAddresses(ThreadBuilder &builder, Value matrix, ValueRange indices,
                  const RegisterLayout &layout, Coord origin = {});

  /// For the element `offset` after the thread's first.
  Value getPointer(Coord offset);
  Int isInside(Coord offset);

private:
  void loadPlaces(Value vector, const RegisterLayout &layout, Coord origin);

  ThreadBuilder &builder;
  IntCoord first;
  SmallVector<Int, 2> sizes, byteStrides;
  Value pointer;
  /// For a `pick`: its dimension, and the place for each offset along that.
  int pickedDim = -1;
  DenseMap<int, Value> places;
  std::optional<UnfoldedAddresses> unfolded;
};

/// The addresses at which a thread accesses a shared tile. A swizzled address
/// is not linear, but most differ from an earlier one by the same constant in
/// every thread. Those become immediates, and only a few bases take registers.
class SharedAddresses {
public:
  SharedAddresses(ThreadBuilder &builder, Value pointer, const SharedTile &tile,
                  const Digits &lane, const Digits &warp)
      : builder(builder), pointer(pointer), tile(tile), lane(lane), warp(warp) {
  }

  /// For the element at `origin` plus the thread's digits.
  Value getPointer(Coord origin);

private:
  std::optional<int> findUniformDistance(Coord from, Coord to) const;

  ThreadBuilder &builder;
  Value pointer;
  SharedTile tile;
  Digits lane, warp;
  SmallVector<std::pair<Coord, Value>> bases;
};

Value getGlobalPointer(ThreadBuilder &builder, Value address);

/// Accesses of `bytes` each move whole words, or else one narrower integer.
Type getAccessUnit(Builder &builder, int bytes);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_ADDRESSING_H
