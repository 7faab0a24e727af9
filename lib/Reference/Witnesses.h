//===- Witnesses.h - Follow a call's kernels through the trace --*- C++ -*-===//
//
// An interval widens with each sum, by a factor of about the root of K, and
// soon holds anything. So the reference looks in the trace for a *witness* of
// each array that it makes: a buffer, written by some kernel, whose elements
// all lie in the array's intervals. It then goes on from the buffer's values,
// and so judges each kernel from the inputs that it really had.
//
// Only values decide what is a witness, so the program need not have the
// reference's ops. Nor does the trace have to be trusted: a witness is one of
// the outcomes that the reference allows.
//
// An array without a witness either stayed in registers, or is wrong. So it
// raises a *doubt* about the buffer that is most like it. The doubt ends if
// that buffer proves to be another array's witness, or if a value computed from
// the array finds a witness before the next sum. A doubt that remains is an
// error.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_REFERENCE_WITNESSES_H
#define TILEGEMM_LIB_REFERENCE_WITNESSES_H

#include "Comparison.h"
#include "tilegemm/Reference/Trace.h"

namespace tilegemm::reference {

/// The place of a buffer in the trace.
struct Buffer {
  size_t write;
  Trace::Address start;
};

/// An array took the values of a buffer. That may have been too early: a kernel
/// that stores `sum + 1e-6` gives a witness for `sum` as well.
struct Adoption {
  Buffer buffer;
  /// The array's intervals until then, and the type that it was read as.
  Array before;
  ElementType type;
};

class Witnesses {
public:
  /// `trace` may be null.
  explicit Witnesses(const Trace *trace);

  /// Adds to the history of an op's results that of an input.
  static void inherit(History &history, const Array &input);
  /// Call this for each input of a sum, in place of `inherit`. Gives whether it
  /// is exact.
  bool enterSum(const Array &input);
  /// Call this for the result of a sum that had an input which was not.
  void leaveInexactSum(mlir::Operation *op, const Array &result);

  /// Narrows `array` to its witness, if it has one. A kernel would store its
  /// elements as `type`.
  void narrow(const Array &array, const ElementType &type);

  /// An output is its own witness, so this gives its intervals as they were.
  static Array getUnnarrowed(Array output);
  /// It may also be the witness of an array that it comes from, as `0 + sum` is
  /// of `sum`. This then gives the earlier array's intervals.
  Array getWidest(const Array &output) const;

  /// Of the arrays that had a witness in the workspace.
  Counts getIntermediates() const { return intermediates; }
  /// Emits an error if a kernel wrote a wrong buffer.
  mlir::LogicalResult verifyBuffers() const;
  /// Emits an error if the intervals grew too wide on the way.
  mlir::LogicalResult verifySums() const;

private:
  struct Doubt {
    size_t write;
    mlir::Operation *op;
    /// How many inputs of sums came before.
    int64_t depth;
    /// From the array to the buffer, as a part of the array's norm.
    double distance;
    std::string description;
  };
  class Search;

  void adopt(const Search &search, llvm::ArrayRef<Buffer> buffers);
  void raiseDoubt(const Search &search);
  void allowLateAdoption(const Search &search);

  const Trace *trace;
  /// For each write, whether it is a witness.
  std::vector<bool> isClaimed;
  size_t lastClaimed = 0;
  Counts intermediates;

  std::vector<Doubt> doubts;
  int64_t depth = 0;
  /// Those that only a claim of their buffer can end.
  std::vector<size_t> lastingDoubts;
  /// The maker of the first input of a sum that was not exact, and the first
  /// sum that such an input made vague.
  mlir::Operation *firstInexact = nullptr, *firstVague = nullptr;
};

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_WITNESSES_H
