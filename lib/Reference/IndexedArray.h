//===- IndexedArray.h - An array as a nest of loops sees it -----*- C++ -*-===//

#ifndef TILEGEMM_LIB_REFERENCE_INDEXEDARRAY_H
#define TILEGEMM_LIB_REFERENCE_INDEXEDARRAY_H

#include "Interpreter.h"
#include "mlir/IR/AffineMap.h"

namespace tilegemm::reference {

/// An array, and a map from the points of a loop nest to its indices.
struct IndexedArray {
  Array array;
  mlir::AffineMap map;
  /// If the map is linear: the offset at the first point, and a stride for each
  /// loop.
  bool isLinear = true;
  int64_t first = 0;
  Sizes strides;

  /// Fails unless the array's sizes suit the loops. A kernel may have refused
  /// such operands, but a tile program need not.
  mlir::LogicalResult checkBounds(llvm::ArrayRef<int64_t> loopSizes,
                                  Interpreter &in) const;
  /// Sets `isLinear`, `first` and `strides`. Call this after changing `array`.
  void place(llvm::ArrayRef<int64_t> loopSizes);
  /// The offset of the element at `point`, as Array::load takes it.
  int64_t locate(Index point) const;

  /// A copy in f32 that is contiguous along `loop`. Nothing if the elements are
  /// not exact or are wider, or if the map allows no such copy.
  std::optional<IndexedArray>
  packAlong(unsigned loop, llvm::ArrayRef<int64_t> loopSizes) const;
};

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_INDEXEDARRAY_H
