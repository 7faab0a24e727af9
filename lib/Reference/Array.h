//===- Array.h - A tensor or memref of intervals ----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_REFERENCE_ARRAY_H
#define TILEGEMM_LIB_REFERENCE_ARRAY_H

#include "Interval.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <memory>

namespace mlir {
class Operation;
} // namespace mlir

namespace tilegemm::reference {

using Sizes = llvm::SmallVector<int64_t, 4>;
using Index = llvm::ArrayRef<int64_t>;

/// Calls `visit` with each index of `sizes`, in row-major order. If it returns
/// a bool, false ends the walk, and is then the result.
template <typename Visit>
bool forEachIndex(llvm::ArrayRef<int64_t> sizes, Visit visit) {
  Sizes index(sizes.size());
  for (bool more = !llvm::is_contained(sizes, 0); more;) {
    if constexpr (std::is_void_v<decltype(visit(Index(index)))>)
      visit(Index(index));
    else if (!visit(Index(index)))
      return false;
    more = false;
    for (size_t dim = sizes.size(); !more && dim-- > 0;)
      if (!(more = ++index[dim] < sizes[dim]))
        index[dim] = 0;
  }
  return true;
}

inline int64_t dot(Index index, llvm::ArrayRef<int64_t> strides) {
  int64_t sum = 0;
  for (size_t dim = 0; dim < index.size(); ++dim)
    sum += index[dim] * strides[dim];
  return sum;
}

/// Negative if a size is, or if the product overflows.
int64_t countElements(llvm::ArrayRef<int64_t> sizes);
Sizes getRowMajorStrides(llvm::ArrayRef<int64_t> sizes);

struct Adoption;

/// What has happened to an array's values since they were last found in the
/// trace. Witnesses.h explains.
struct History {
  /// The op that made them.
  mlir::Operation *maker = nullptr;
  llvm::SmallVector<size_t, 2> doubts;
  std::shared_ptr<const Adoption> adoption;
  /// Whether they depend on a function that `fast_math` may replace.
  bool mayBeApproximate = false;
};

/// Elements as a device would hold them. Only an interval that is not a point
/// touches `highs` and `marks`, so an exact array costs just its own bytes.
struct Storage {
  /// The marks of bytes that hold a point, and of those that hold nothing
  /// known. The first byte of any other interval has the element's size as its
  /// mark.
  static constexpr char kPoint = 0, kUnknown = -1;

  char *lows = nullptr, *highs = nullptr, *marks = nullptr;
  int64_t bytes = 0;
  /// Without this, every mark is `kPoint`.
  bool hasMarks = false;
  /// Null for a constant or an argument, which must not be written.
  std::unique_ptr<void, decltype(&std::free)> owned = {nullptr, std::free};
  History history;
  /// What it held before a witness narrowed it, until the next store.
  std::shared_ptr<Storage> unnarrowed;
};

/// A strided view. The array of a tensor may have a narrower type than the
/// tensor, if that was only extended.
struct Array {
  std::shared_ptr<Storage> storage;
  ElementType type;
  /// Where offset 0 is in the storage, in bytes. All else counts elements.
  int64_t origin = 0, offset = 0;
  Sizes sizes, strides;

  /// A packed array of zeros. Nothing if it does not fit in memory.
  static std::optional<Array> allocate(const ElementType &type,
                                       llvm::ArrayRef<int64_t> sizes);
  /// A view of memory that outlives it.
  static Array borrow(const ElementType &type, const char *first,
                      llvm::ArrayRef<int64_t> sizes,
                      llvm::ArrayRef<int64_t> strides);
  static Array splat(const ElementType &type, Interval value,
                     llvm::ArrayRef<int64_t> sizes);

  size_t getRank() const { return sizes.size(); }
  bool isPacked() const;
  bool contains(Index index) const;
  /// Whether all elements lie in the storage.
  bool fitsStorage() const;
  /// Whether all elements are points.
  bool isExact() const;
  /// The whole storage, as one row.
  Array getWhole() const;

  /// `at` counts elements from the first, as `dot(index, strides)` does.
  Interval load(int64_t at) const {
    int64_t byte = locate(at);
    if (storage->hasMarks && storage->marks[byte] != Storage::kPoint)
      return loadMarked(byte);
    return Interval::point(loadWord(type, storage->lows + byte));
  }
  void store(int64_t at, Interval value) const;
  Interval load(Index index) const { return load(dot(index, strides)); }
  void store(Index index, Interval value) const {
    store(dot(index, strides), value);
  }

  /// `source` has the same sizes, and does not overlap.
  void copyFrom(const Array &source) const;
  void makeStorageUnknown() const;
  /// The same view of a copy of the storage. Nothing if memory runs out.
  std::optional<Array> cloneStorage() const;

private:
  int64_t locate(int64_t at) const {
    return origin + (offset + at) * type.getBytes();
  }
  Interval loadMarked(int64_t byte) const;
};

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_ARRAY_H
