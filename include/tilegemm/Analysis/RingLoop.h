//===- RingLoop.h - A loop that can be pipelined ----------------*- C++ -*-===//

#ifndef TILEGEMM_ANALYSIS_RINGLOOP_H
#define TILEGEMM_ANALYSIS_RINGLOOP_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// The ops that write a stage and all that they need, without the ring's own
/// ops. Each list is in program order, and needs only those before it.
struct Fillers {
  SmallVector<Operation *> addressing;
  /// These read global memory.
  SmallVector<Operation *> copies;
  /// These need the data of a copy, or write shared memory as threads do.
  SmallVector<Operation *> writes;

  auto getAll() const {
    return llvm::concat<Operation *const>(addressing, copies, writes);
  }
};

/// The four steps of one ring in a loop.
struct RingSteps {
  AcquireOp acquire;
  CommitOp commit;
  WaitOp wait;
  ReleaseOp release;
  /// Which of the loop's iteration arguments is the cursor that they share.
  unsigned cursor = 0;
};

/// A loop in which each iteration fills one stage of each of its rings, and
/// then uses it.
struct RingLoop {
  /// Fails with a remark that says why, unless `loop` can be skewed safely.
  /// The loop must hold an `acquire`.
  static FailureOr<RingLoop> match(scf::ForOp loop);

  scf::ForOp loop;
  SmallVector<RingSteps> rings;

  /// One of the four steps, of every ring.
  template <typename Op>
  SmallVector<Operation *> getAll(Op RingSteps::*step) const {
    return llvm::map_to_vector(
        rings,
        [&](const RingSteps &ring) -> Operation * { return ring.*step; });
  }
  /// Rings may share a cursor. This has each once.
  SmallVector<unsigned> getCursors() const;
  AdvanceOp getAdvance(unsigned cursor);
  /// Of the ring with the fewest stages. All have one kind of filler.
  RingType getRingType();
  Fillers getFillers();
  /// Whether the fillers can run, as they are, for iterations past the end.
  bool canRunPastEnd();
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_ANALYSIS_RINGLOOP_H
