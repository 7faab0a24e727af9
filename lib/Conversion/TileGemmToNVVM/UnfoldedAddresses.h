//===- UnfoldedAddresses.h - Elements of an unfold --------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_UNFOLDEDADDRESSES_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_UNFOLDEDADDRESSES_H

#include "ThreadBuilder.h"
#include "tilegemm/Dialect/Unfolding.h"

#include <map>

namespace mlir::tilegemm {

/// An address is the sum of a row's part and a column's. Each is worked out
/// once, and LLVM takes those out of a loop that it does not change.
class UnfoldedAddresses {
public:
  /// `first` is the thread's first element, which `batch` places.
  UnfoldedAddresses(ThreadBuilder &builder, UnfoldOp view, ValueRange batch,
                    IntCoord first);

  Value getPointer(Coord offset);
  Int isInside(Coord offset);

private:
  /// What an index into one dimension adds to the address, and to the index
  /// into each padded dimension.
  struct Part {
    Int bytes;
    SmallVector<Int, 2> steps;
  };

  Int get(AffineExpr expr, Type type);
  Part locate(ArrayRef<Unfolding::Loop> loops, Int index);
  const Part &getPart(int dim, int offset);
  ArrayRef<Unfolding::Loop> getLoops(int dim) const {
    return unfolding.loops.end()[dim - 2];
  }

  ThreadBuilder &builder;
  Unfolding unfolding;
  IntCoord first;
  SmallVector<Value> symbols;
  int elementBytes;
  Value pointer;
  SmallVector<Int, 2> sizes, starts;
  std::map<std::pair<int, int>, Part> parts;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_UNFOLDEDADDRESSES_H
