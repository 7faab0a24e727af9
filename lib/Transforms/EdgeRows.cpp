//===- EdgeRows.cpp - Sparing TMA the rows past an edge -------------------===//
//
// TMA takes several times as long to fill a row with zeros as to load one, so a
// block at an edge holds up its whole wave. But a K loop has the same rows past
// the edge in every iteration. After one lap of the ring each stage holds their
// zeros, and they can be left alone.
//
//===----------------------------------------------------------------------===//

#include "EdgeRows.h"

#include "Loops.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// The loop in which each iteration fills the ring's next stage by `acquire`.
static scf::ForOp findFillingLoop(AcquireOp acquire) {
  auto loop = dyn_cast<scf::ForOp>(acquire->getParentOp());
  auto isOther = [&](Operation *user) {
    return isa<AcquireOp>(user) && user != acquire && loop->isAncestor(user);
  };
  return loop && llvm::none_of(acquire.getRing().getUsers(), isOther) ? loop
                                                                      : nullptr;
}

Value mlir::tilegemm::countRowsToLoad(ImplicitLocOpBuilder &builder,
                                      CopyOp copy, const SharedTile &box) {
  auto acquire = copy.getTile().getDefiningOp<AcquireOp>();
  scf::ForOp loop = findFillingLoop(acquire);
  MemRefType matrix = copy.getMatrix().getType();
  int dim = matrix.getRank() - 1 - box.layout.contiguousDim;
  Value index = copy.getIndices()[dim];
  int numRows = copy.getTile().getType().getTile().getNumRows();
  if (!loop || !loop.isDefinedOutsideOfLoop(index) ||
      (!matrix.isDynamicDim(dim) && matrix.getDimSize(dim) % numRows == 0))
    return nullptr;

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(loop);
  Int first(builder, index), all = Int::get(builder, numRows);
  Int size =
      Int(builder, builder.createOrFold<memref::DimOp>(copy.getMatrix(), dim))
          .to(builder.getI32Type());
  Int inside = (size.max(first) - first).min(all);
  // A negative index is large here, and its tile may well reach into the
  // matrix.
  Int endsInLastBox = (first % box.getNumRows() == 0) & (first < INT32_MAX);
  Int later = endsInLastBox.select(inside, all);

  // A load needs no branch around it if LLVM can see that it has a row. Only in
  // a cluster do whole tiles tend to lie outside.
  if (acquire.getRing().getType().getFiller() != Filler::TmaMulticast)
    later = (later == 0).select(all, later);

  // The acquire expects the bytes of these rows.
  builder.setInsertionPoint(acquire);
  Int isFirstLap =
      getIteration(builder, loop) < acquire.getRing().getType().getNumStages();
  return isFirstLap.select(all, later);
}
