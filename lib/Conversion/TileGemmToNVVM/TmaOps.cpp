//===- TmaOps.cpp - Copies by TMA -----------------------------------------===//

#include "Lowerings.h"
#include "Mbarriers.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// The dimension along which `numSharers` blocks get equally many boxes of a
/// tile, if there is one. They get whole panels where they can, as in
/// `getTmaBox`.
static std::optional<int> findDividedDim(const SharedTile &tile,
                                         TensorMapType map, int numSharers) {
  for (int dim : {tile.layout.contiguousDim, 1 - tile.layout.contiguousDim})
    if (tile.shape[dim] / map.getBox().getShape()[dim] % numSharers == 0)
      return dim;
  return std::nullopt;
}

/// Calls `visit(bytes, coordinates)` for each box of one sharer's part of a
/// tile.
static void forEachBox(const SharedTile &tile, TensorMapType map,
                       ValueRange indices, int numSharers, Int sharer,
                       function_ref<void(Int, ValueRange)> visit) {
  int dim = tile.layout.contiguousDim;
  Coord box = map.getBox().getShape(), part = tile.shape;
  int divided = *findDividedDim(tile, map, numSharers);
  part[divided] /= numSharers;
  Coord step = Coord::along(divided, part[divided]);

  Int bytes = sharer * tile.getUnswizzledOffset(step);
  ValueRange inMatrix = indices.take_back(2);
  IntCoord first = {sharer * step[kRow] + inMatrix[kRow],
                    sharer * step[kCol] + inMatrix[kCol]};
  for (int row = 0; row < part[kRow]; row += box[kRow])
    for (int col = 0; col < part[kCol]; col += box[kCol]) {
      Coord offset(row, col);
      SmallVector<Value> coordinates = {first[dim] + offset[dim],
                                        first[1 - dim] + offset[1 - dim]};
      llvm::append_range(coordinates, llvm::reverse(indices.drop_back(2)));
      visit(bytes + tile.getUnswizzledOffset(offset), coordinates);
    }
}

static Value getCachePolicy(ThreadBuilder &builder, bool evictFirst) {
  // What `createpolicy.fractional.L2::evict_first` gives for a fraction of 1.
  constexpr int64_t policy = 0x12F0'0000'0000'0000;
  return evictFirst ? arith::ConstantIntOp::create(builder, policy, 64)
                    : Value();
}

namespace {
/// The blocks of a cluster that get the same tile, and each load a part of it.
struct Multicast {
  int numSharers;
  /// Which of them this block is.
  Int sharer;
  /// A bit for the rank of each. Null if the block is alone.
  Value mask;
};
} // namespace

static Multicast getMulticast(ThreadBuilder &builder, TmaLoadOp op) {
  if (!op.getMulticast() || op.getMulticast()->front() <= 1)
    return {1, builder.constant(0), nullptr};
  int numSharers = (*op.getMulticast())[0], step = (*op.getMulticast())[1];
  int pattern = 0;
  for (int i = 0; i < numSharers; ++i)
    pattern |= 1 << (i * step);
  Int rank =
      builder.wrap(NVVM::ClusterId::create(builder, builder.getI32Type()));
  Int sharer = rank / step % numSharers;
  Value mask = arith::TruncIOp::create(builder, builder.getI16Type(),
                                       builder.constant(pattern)
                                           << (rank - sharer * step));
  return {numSharers, sharer, mask};
}

static void lowerTmaLoad(ThreadBuilder &builder, TmaLoadOp op,
                         Operands<TmaLoadOp> operands) {
  Multicast multicast = getMulticast(builder, op);
  Int stage = Cursor(builder, operands.getCursor()).stage;
  Value barrier = getMbarrier(builder, op.getRing(), StageBarrier::Full, stage);
  Value policy = getCachePolicy(builder, op.getEvictFirst());
  // A load to the block alone needs PTX 8.6, and gains nothing on Hopper.
  bool isToCluster = multicast.mask || builder.kernel.gpu.arch == Arch::Sm90a;
  auto loadBox = [&](Value map, Int bytes, ValueRange coordinates) {
    // A block's own addresses are also the cluster's. An address space cast
    // would go through a generic address, at some cost in every iteration.
    Value pointer = builder.advance(operands.getTile().front(), bytes);
    if (isToCluster)
      pointer = LLVM::IntToPtrOp::create(
          builder, getClusterPointerType(op.getContext()),
          Value(LLVM::PtrToIntOp::create(builder, builder.getI64Type(),
                                         pointer)));
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        builder, pointer, map, coordinates, barrier,
        /*im2colOffsets=*/ValueRange(), multicast.mask, policy,
        NVVM::TMALoadMode::TILE,
        /*isCTAOnly=*/!isToCluster, /*group=*/nullptr,
        /*predicate=*/Value());
  };

  SharedTile tile = op.getTile().getType().getTile();
  SmallVector<Value> indices = getScalars(operands.getIndices());
  auto loadIfWanted = [&](Int bytes, ValueRange coordinates) {
    Value map = operands.getMap().front();
    if (!op.getRows())
      return loadBox(map, bytes, coordinates);
    Int rows = builder.wrap(operands.getRows().front());
    Int first = builder.wrap(coordinates[1]) -
                indices.end()[-1 - tile.layout.contiguousDim];
    Int isShort =
        rows < first + op.getMap().getType().getBox().getTile().getNumRows();
    builder.onlyIf(first < rows, [&] {
      loadBox(isShort.select(builder.wrap(operands.getLastMap().front()), map),
              bytes, coordinates);
    });
  };
  builder.inOneThread(Scope::Block, [&] {
    TensorMapType map = op.getMap().getType();
    if (findDividedDim(tile, map, multicast.numSharers)) {
      forEachBox(tile, map, indices, multicast.numSharers, multicast.sharer,
                 loadIfWanted);
    } else {
      // The blocks take turns to load the whole tile.
      builder.onlyIf(stage % multicast.numSharers == multicast.sharer, [&] {
        forEachBox(tile, map, indices, 1, builder.constant(0), loadIfWanted);
      });
    }
    if (!op.getRows() || knowsRowsAtAcquire(op))
      return;
    Int omitted = countOmittedBytes(builder, op);
    builder.onlyIf(omitted != 0, [&] {
      NVVM::MBarrierCompleteTxOp::create(builder, barrier, omitted);
    });
  });
}

static void lowerTmaPrefetch(ThreadBuilder &builder, TmaPrefetchOp op,
                             Operands<TmaPrefetchOp> operands) {
  Value policy = getCachePolicy(builder, op.getEvictFirst());
  auto prefetchBox = [&](Int, ValueRange coordinates) {
    NVVM::CpAsyncBulkTensorPrefetchOp::create(
        builder, operands.getMap().front(), coordinates,
        /*im2colOffsets=*/ValueRange(), NVVM::TMALoadMode::TILE, policy);
  };
  builder.inOneThread(Scope::Block, [&] {
    forEachBox(op.getTile().getTile(), op.getMap().getType(),
               getScalars(operands.getIndices()), 1, builder.constant(0),
               prefetchBox);
  });
}

static void lowerTmaStore(ThreadBuilder &builder, TmaStoreOp op,
                          Operands<TmaStoreOp> operands) {
  SharedType tile = op.getTile().getType();
  auto storeBox = [&](Int bytes, ValueRange coordinates) {
    Value pointer = builder.advance(operands.getTile().front(), bytes);
    NVVM::CpAsyncBulkTensorSharedCTAToGlobalOp::create(
        builder, operands.getMap().front(), pointer, coordinates,
        getCachePolicy(builder, op.getEvictFirst()), NVVM::TMAStoreMode::TILE,
        /*predicate=*/Value());
  };
  builder.inOneThread(tile.getScope(), [&] {
    forEachBox(tile.getTile(), op.getMap().getType(),
               getScalars(operands.getIndices()), 1, builder.constant(0),
               storeBox);
    NVVM::CpAsyncBulkCommitGroupOp::create(builder);
  });
}

static void lowerTmaStoreWait(ThreadBuilder &builder, TmaStoreWaitOp op,
                              Operands<TmaStoreWaitOp>) {
  NVVM::CpAsyncBulkWaitGroupOp::create(builder, op.getKeep(),
                                       /*read=*/builder.getUnitAttr());
}

void mlir::tilegemm::addTmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerTmaLoad);
  lowerings.add(lowerTmaPrefetch);
  lowerings.add(lowerTmaStore);
  lowerings.add(lowerTmaStoreWait);
}
