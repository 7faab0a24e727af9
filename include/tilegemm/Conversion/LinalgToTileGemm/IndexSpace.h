//===- IndexSpace.h - The loops of a product --------------------*- C++ -*-===//
//
// Every array around a product is indexed by linear functions of the product's
// loops. For C[m, n] += A[m, k] * B[k, n], the views in front of A give:
//
//   A = transpose X                X[k, m]
//   A = X[2:, ::3]                 X[2 + m, 3k]
//   A = expand X to M x K          X[K*m + k]
//   A = collapse X from 4 x 8 x K  X[m1, m0, k], which splits m into 8*m1 + m0
//
// Loops that were split are merged again when the strides allow it.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_INDEXSPACE_H
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_INDEXSPACE_H

#include "tilegemm/Conversion/LinalgToTileGemm/Size.h"

namespace mlir::tilegemm {

/// An index into one dimension: the sum of `offset` and of loop times step.
struct Index {
  struct Term {
    unsigned loop;
    Size step;
    bool operator==(const Term &other) const {
      return loop == other.loop && step == other.step;
    }
  };

  static Index getFixed(const Size &position);
  Index scale(const Size &factor) const;
  void add(const Index &other);

  SmallVector<Term, 1> terms;
  SmallVector<Size, 0> offset;
  /// The terms, most significant first, count through the whole dimension.
  bool isWhole = true;
};

/// An index for each dimension.
using Position = SmallVector<Index, 2>;

/// The element of a tensor or memref that each point of the loops uses.
struct Access {
  Value source;
  Position position;
};

class IndexSpace {
public:
  struct Loop {
    Size size;
    bool isReduction;
    /// Once it is split: its outer part, which its inner part follows.
    std::optional<unsigned> parts;
  };
  /// The run must check that two sizes are equal.
  struct Equality {
    Size lhs, rhs;
    Location loc;
    std::string message;
  };
  /// The run must check that an index in an op's own loops stays below the sum
  /// of `limit`.
  struct Reach {
    AffineExpr index;
    Shape loopSizes, limit;
    Location loc;
    std::string message;
  };

  /// A loop of size 1 is left out.
  Index addLoop(const Size &size, bool isReduction);
  ArrayRef<Loop> getLoops() const { return loops; }

  /// Records a check, unless earlier ones imply it.
  void requireEqual(const Size &lhs, const Size &rhs, Location loc,
                    const Twine &message);
  ArrayRef<Equality> getEqualities() const { return equalities; }
  void requireWithin(Reach reach) { reaches.push_back(std::move(reach)); }
  ArrayRef<Reach> getReaches() const { return reaches; }
  /// Gives sizes that are required to be equal the same form.
  Size resolve(const Size &size) const;
  Shape resolve(ArrayRef<Size> sizes) const;

  /// Restates `index` in resolved sizes and in loops that are not split.
  Index normalize(const Index &index) const;
  /// Whether the terms of `index`, most significant first, count from 0 to
  /// `size`.
  bool countsThrough(const Index &index, const Size &size) const;
  bool isSame(const Position &lhs, const Position &rhs) const;

  /// The loops, none of which is split, that move `position`.
  SmallVector<unsigned> listLoops(ArrayRef<Index> position) const;

  /// The row-major index of `position` in `shape`.
  Index linearize(ArrayRef<Index> position, ArrayRef<Size> shape) const;
  /// The inverse, which may split loops. It fails if the parts are not linear.
  std::optional<Position> delinearize(const Index &index, ArrayRef<Size> shape);

private:
  unsigned split(unsigned loop, const Size &outer, const Size &inner);

  SmallVector<Loop> loops;
  SmallVector<Equality, 0> equalities;
  SmallVector<Reach, 0> reaches;
  SmallVector<std::pair<Unknown, Size>, 0> substitutions;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_INDEXSPACE_H
