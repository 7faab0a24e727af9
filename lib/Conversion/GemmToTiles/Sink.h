//===- Sink.h - Where a tile's sums go --------------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_SINK_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_SINK_H

#include "Epilogue.h"
#include "ProductPlan.h"
#include "TileScheduler.h"

namespace mlir::tilegemm {

/// Takes the sums of a piece of work through the epilogue to the results. A
/// part of a sum goes to the partials instead, or to another block of the
/// cluster. So does each warp's part of what the epilogue reduces.
class Sink {
public:
  /// Allocates the staging buffers. `arguments` are the kernel's that the K
  /// loop does not take.
  Sink(ImplicitLocOpBuilder &builder, GemmOp gemm, const ProductPlan &plan,
       ValueRange arguments);

  /// Before the K loop: loads what it can of the epilogue's inputs. `zeros` has
  /// the type of a sum.
  void prepare(const Work &work, Value zeros);
  /// After the K loop. A cluster's parts travel through `ring`.
  void take(const Work &work, ValueRange parts, Value ring);

private:
  void loadInputsUpTo(size_t numPieces, const Work &work);
  /// A piece of each sum, and the indices of its first element.
  std::pair<SmallVector<Value>, SmallVector<Value>>
  slice(ValueRange sums, const TileOrigin &origin, Piece place);
  /// Moves the builder to where the block holds the tile's whole sums.
  ValueRange completeSums(ValueRange sums, const Work &work, Value ring);
  SmallVector<Value> pair(Value sum);
  void reduce(const Work &work, ValueRange sums);
  Value clipToGroup(Value matrix, const Work &work);
  Value zeroOutsideGroups(Value piece, const Work &work);
  void store(Value piece, unsigned output, Value matrix, ValueRange indices);

  ImplicitLocOpBuilder &builder;
  GemmOp gemm;
  Config config;
  const ProductPlan &plan;
  /// If all sums go to the partials, those are the outputs.
  ValueRange outputs, partials;
  std::optional<Epilogue> epilogue;
  /// For each output and width of piece, the buffers that take turns.
  DenseMap<std::pair<size_t, int>, SmallVector<Value>> staging;

  Value zeros;
  /// The inputs of the first pieces, and how many more than needed to have.
  SmallVector<SmallVector<Value>> loaded;
  size_t numAhead = 0;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_SINK_H
