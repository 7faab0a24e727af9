//===- Mbarriers.h - The barriers of rings and tiles ------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MBARRIERS_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MBARRIERS_H

#include "ThreadBuilder.h"

namespace mlir::tilegemm {

/// Each stage has a barrier that completes when its copies have landed, and one
/// that completes when every warp that reads it has released it. The pair after
/// the last stage's says the same of the whole ring, for its cluster_sum.
enum class StageBarrier { Full, Empty };

inline Value getMbarrier(ThreadBuilder &builder, Value ring, StageBarrier which,
                         Int stage) {
  auto alloc = ring.getDefiningOp<AllocOp>();
  int64_t offset = *alloc.getBarriers();
  if (which == StageBarrier::Empty)
    offset += alloc.getBarrierBytes() / 2;
  return builder.advance(
      builder.advance(builder.kernel.sharedMemory, stage * kMbarrierBytes),
      offset);
}

/// The one of a `cluster_gather`'s tile.
inline Value getMbarrier(ThreadBuilder &builder, AllocOp tile) {
  return builder.advance(builder.kernel.sharedMemory,
                         int64_t(*tile.getBarriers()));
}

inline Type getClusterPointerType(MLIRContext *context) {
  return LLVM::LLVMPointerType::get(
      context, unsigned(NVVM::NVVMMemorySpace::SharedCluster));
}

/// The same place in the shared memory of another block of the cluster.
inline Value mapToBlock(ThreadBuilder &builder, Value pointer, Int rank) {
  return NVVM::MapaOp::create(
      builder, getClusterPointerType(builder.getContext()), pointer, rank);
}

inline void waitForLap(ThreadBuilder &builder, Value barrier, Int parity) {
  // How long the hardware may suspend the warp before it asks again.
  constexpr int nanoseconds = 10'000'000;
  NVVM::MBarrierTryWaitParityOp::create(builder, barrier, parity,
                                        builder.constant(nanoseconds));
}

/// Arrives, and makes the phase wait for so many more bytes.
inline void expectBytes(ThreadBuilder &builder, Value barrier, Int bytes) {
  NVVM::MBarrierArriveExpectTxOp::create(builder, Type(), barrier, bytes,
                                         NVVM::MemScopeKind::CTA,
                                         /*relaxed=*/false,
                                         /*predicate=*/Value());
}

/// Whether the acquire of `load`'s stage can leave the rows that it omits out
/// of the bytes to expect. Otherwise the load must report them, in a branch.
inline bool knowsRowsAtAcquire(TmaLoadOp load) {
  Operation *acquire = load.getTile().getDefiningOp();
  if (!load.getRows() || load->getBlock() != acquire->getBlock())
    return false;
  Operation *rows = load.getRows().getDefiningOp();
  return !rows || rows->getBlock() != acquire->getBlock() ||
         rows->isBeforeInBlock(acquire);
}

inline Int countOmittedBytes(ThreadBuilder &builder, TmaLoadOp load) {
  SharedTile tile = load.getTile().getType().getTile();
  return (builder.constant(tile.getNumRows()) - load.getRows()) *
         tile.getRowBytes();
}

/// Arrives at `barrier` in each of the cluster's first blocks.
inline void arriveInBlocks(ThreadBuilder &builder, Value barrier, int count) {
  // Lane i tells block i.
  builder.onlyIf(builder.getLane() < count, [&] {
    if (count > 1)
      barrier = mapToBlock(builder, barrier, builder.getLane());
    NVVM::MBarrierArriveOp::create(builder, Type(), barrier, /*count=*/Value());
  });
}

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MBARRIERS_H
