//===- LowerCopies.cpp - Choose how tiles are copied ----------------------===//

#include "EdgeRows.h"
#include "SharedTypes.h"
#include "tilegemm/Analysis/GlobalWrites.h"
#include "tilegemm/Analysis/RingOrder.h"
#include "tilegemm/Dialect/Effects.h"
#include "tilegemm/Dialect/Strides.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Layout/SharedAccess.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_LOWERCOPIESPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
class CopyLowering {
public:
  CopyLowering(gpu::GPUFuncOp kernel, ArrayRef<LaunchOp> launches)
      : kernel(kernel), launches(launches), config(getKernelConfig(kernel)),
        builder(kernel.getLoc(), kernel.getContext()) {}

  LogicalResult lower(CopyOp copy, CopyMode mode);

private:
  /// Null, after an error, if a thread would have too much to copy.
  FragmentType assignThreads(CopyOp copy, int vectorWidth, bool square);
  LogicalResult lowerThroughRegisters(CopyOp copy);
  LogicalResult lowerToCpAsync(CopyOp copy);
  LogicalResult lowerToTmaLoad(CopyOp copy);
  Value getTensorMap(CopyOp copy, bool last = false);

  gpu::GPUFuncOp kernel;
  ArrayRef<LaunchOp> launches;
  Config config;
  ImplicitLocOpBuilder builder;
  DenseMap<std::tuple<Value, Type, unsigned, unsigned>, Value> tensorMaps;
};
} // namespace

static int countSharers(CopyOp copy) {
  return copy.getMulticast() ? copy.getMulticast()->front() : 1;
}

/// What the ring's ops give for the tile that an inbound copy fills.
static SmallVector<Value> getTileValues(CopyOp copy) {
  auto tile = cast<OpResult>(copy.getTile());
  return getTileValues(tile.getDefiningOp<AcquireOp>().getRing(),
                       tile.getResultNumber());
}

/// wgmma would cut f32 off. What threads read must stay as it is.
static bool needsRounding(CopyOp copy) {
  if (!copy.isInbound() || !copy.getTile().getType().getElementType().isF32())
    return false;
  // A tile that a loop or branch passes on is known only by its type.
  return llvm::any_of(getTileValues(copy), [&](Value tile) {
    return llvm::any_of(tile.getUsers(), [&](Operation *user) {
      return isa<MmaOp>(user) ||
             (!actsOn<SharedMemory>(user) &&
              isReadBy<MmaOp>(
                  copy.getTile().getDefiningOp<AcquireOp>().getRing()));
    });
  });
}

/// What keeps TMA from making a copy, or null.
static const char *findTmaObstacle(CopyOp copy) {
  if (!isKernelArgument(copy.getMatrix()))
    return "its memref is not an argument of the kernel";
  MemRefType matrix = copy.getMatrix().getType();
  SharedTile tile = copy.getTile().getType().getTile();
  if (matrix.getRank() > kMaxTmaRank)
    return "its memref has more than 5 dimensions";
  if (getContiguousDim(matrix) != tile.layout.contiguousDim)
    return "its memref and its tile are not contiguous along one dimension";
  if (MatrixStrides(matrix).describe().alignment < kMaxVectorBytes)
    return "its memref's rows are not aligned to 16 bytes";
  if (!getTmaBox(tile, countSharers(copy)))
    return "its tile is padded, or does not divide into boxes";
  return nullptr;
}

static int getAsyncWidth(CopyOp copy) {
  MemRefType matrix = copy.getMatrix().getType();
  // cp.async cannot reorder a vector's elements, so it transposes one by one.
  bool transposes = getContiguousDim(matrix) !=
                    copy.getTile().getType().getLayout()->contiguousDim;
  return transposes ? 1 : getMaxVectorWidth(matrix, copy.getAlignment());
}

static bool canUse(CopyMode mode, CopyOp copy) {
  if (mode == CopyMode::Tma)
    return !findTmaObstacle(copy);
  return mode == CopyMode::Registers ||
         getAsyncWidth(copy) *
                 getSizeInBytes(copy.getMatrix().getType().getElementType()) >=
             kMinAsyncCopyBytes;
}

/// TMA does not see threads' stores. A skewed loop also copies past its end.
static CopyMode chooseRingMode(AllocOp alloc) {
  Config config = getKernelConfig(alloc);
  if (config.copy != CopyMode::Tma)
    return config.copy;
  for (CopyOp copy : findInboundCopies(alloc))
    for (Operation *write : findWrites(alloc->getParentOp(), copy.getMatrix()))
      if (!config.specialize || mayPrecede(write, copy)) {
        emitRemark(write->getLoc(),
                   "this op may write what a copy reads, so that copy's ring "
                   "goes through registers and not TMA");
        return CopyMode::Registers;
      }
  return CopyMode::Tma;
}

/// A tile that the config's mode cannot copy takes the next one down. If no
/// tile of its stage can use the mode, the config is at fault, and stays.
static CopyMode chooseMode(CopyOp copy, CopyMode mode) {
  // Copies that fill a tile in different branches must agree.
  auto canAllUse = [&](CopyMode wanted) {
    return llvm::all_of(copy.getTile().getUsers(), [&](Operation *user) {
      return !isa<CopyOp>(user) || canUse(wanted, cast<CopyOp>(user));
    });
  };
  if (!copy.isInbound() || canAllUse(mode))
    return mode;
  CopyMode lower =
      mode == CopyMode::Tma ? CopyMode::CpAsync : CopyMode::Registers;
  bool isUsed = llvm::any_of(
      copy.getTile().getDefiningOp()->getUsers(), [&](Operation *user) {
        auto other = dyn_cast<CopyOp>(user);
        return other && other.isInbound() && canUse(mode, other);
      });
  return isUsed && canAllUse(lower) && !needsRounding(copy) ? lower : mode;
}

/// Adds the map as an argument of the kernel, and makes it at each launch.
Value CopyLowering::getTensorMap(CopyOp copy, bool last) {
  SharedType tile = copy.getTile().getType();
  auto type = TensorMapType::get(
      copy.getContext(), copy.getMatrix().getType().getRank(),
      SharedType::get(tile.getElementType(),
                      *getTmaBox(tile.getTile(), countSharers(copy))));
  Value &map = tensorMaps[{copy.getMatrix(), type, needsRounding(copy), last}];
  if (map)
    return map;

  unsigned position = kernel.getNumArguments();
  (void)kernel.insertArgument(position, type, {}, copy.getLoc());
  unsigned matrix = cast<BlockArgument>(copy.getMatrix()).getArgNumber();
  for (LaunchOp launch : launches) {
    ImplicitLocOpBuilder host(launch.getLoc(), launch);
    launch.getArgsMutable().append(
        TensorMapOp::create(host, type, launch.getArgs()[matrix],
                            needsRounding(copy), last)
            .getResult());
  }
  return map = kernel.getArgument(position);
}

FragmentType CopyLowering::assignThreads(CopyOp copy, int vectorWidth,
                                         bool square) {
  SharedType tile = copy.getTile().getType();
  int globalDim = getContiguousDim(copy.getMatrix().getType())
                      .value_or(tile.getLayout()->contiguousDim);
  int numWarps = getRole(copy).countWarps(tile.getScope());
  auto acquire = copy.getTile().getDefiningOp<AcquireOp>();
  if (copy.isInbound() && acquire.getRing().getType().usesTma()) {
    // One warp fills a TMA ring, but could not keep up with gathered rows.
    bool takesGroup =
        isa_and_nonnull<PickOp, UnfoldOp>(copy.getMatrix().getDefiningOp()) &&
        numWarps % kWarpsPerWarpgroup == 0 && config.blocksPerSM == 1;
    numWarps = takesGroup ? kWarpsPerWarpgroup : 1;
  }
  RegisterLayout layout = chooseCopyLayout(tile.getTile(), globalDim,
                                           vectorWidth, numWarps, square);
  return FragmentType::getChecked([&] { return copy.emitError(); },
                                  tile.getElementType(), layout);
}

LogicalResult CopyLowering::lowerThroughRegisters(CopyOp copy) {
  MemRefType matrix = copy.getMatrix().getType();
  FragmentType type =
      assignThreads(copy, getMaxVectorWidth(matrix, copy.getAlignment()),
                    /*square=*/config.repack);
  if (!type)
    return failure();
  if (copy.isInbound()) {
    Value buffer = LoadOp::create(builder, type, copy.getMatrix(),
                                  copy.getIndices(), copy.getAlignment());
    WriteOp::create(builder, buffer, copy.getTile(), ArrayRef{0, 0});
  } else {
    Value buffer =
        ReadOp::create(builder, type, copy.getTile(), ArrayRef{0, 0});
    StoreOp::create(builder, buffer, copy.getMatrix(), copy.getIndices(),
                    copy.getAlignment());
  }
  return success();
}

LogicalResult CopyLowering::lowerToCpAsync(CopyOp copy) {
  FragmentType threads =
      assignThreads(copy, getAsyncWidth(copy), /*square=*/false);
  if (!threads)
    return failure();
  return AsyncCopyOp::create(builder, copy.getMatrix(), copy.getIndices(),
                             copy.getTile(), ArrayRef{0, 0},
                             threads.getLayoutAttr(), copy.getAlignment())
      .verify();
}

LogicalResult CopyLowering::lowerToTmaLoad(CopyOp copy) {
  if (const char *obstacle = findTmaObstacle(copy))
    return copy.emitOpError("cannot use copy=tma: ") << obstacle;

  auto acquire = copy.getTile().getDefiningOp<AcquireOp>();
  Value map = getTensorMap(copy), rows;
  // What one copy leaves alone, another may have filled.
  if (config.trim && copy->getBlock() == acquire->getBlock())
    rows = countRowsToLoad(
        builder, copy, cast<TensorMapType>(map.getType()).getBox().getTile());
  bool evictsFirst = llvm::any_of(getTileValues(copy), [&](Value tile) {
    return contains(config.evictFirst, findMmaOperands(tile));
  });
  TmaLoadOp::create(builder, map, copy.getIndices(), copy.getTile(),
                    acquire.getRing(), acquire.getCursor(), rows,
                    rows ? getTensorMap(copy, /*last=*/true) : Value(),
                    copy.getMulticastAttr(), evictsFirst);
  return success();
}

LogicalResult CopyLowering::lower(CopyOp copy, CopyMode mode) {
  builder.setLoc(copy.getLoc());
  builder.setInsertionPoint(copy);
  if (copy.isInbound() && mode == CopyMode::Tma)
    return lowerToTmaLoad(copy);
  if (needsRounding(copy))
    return copy.emitOpError(
        "feeds f32 to wgmma, so it needs copy=tma to round it to tf32");
  if (copy.isInbound() && mode == CopyMode::CpAsync)
    return lowerToCpAsync(copy);

  // The alignment covers the size of a row, which TMA clips only at 16 bytes.
  if (mode != CopyMode::Tma || !hasFinalStores(copy) ||
      copy.getAlignment() != kMaxVectorBytes ||
      !copy.getTile().getDefiningOp<AllocOp>() || findTmaObstacle(copy))
    return lowerThroughRegisters(copy);
  TmaStoreOp::create(builder, copy.getTile(), getTensorMap(copy),
                     copy.getIndices(), *config.evictResults);
  return success();
}

static LogicalResult lowerCopies(gpu::GPUFuncOp kernel,
                                 ArrayRef<LaunchOp> launches) {
  // With that promise, no store comes before a read, through any argument.
  if (!hasFinalStores(kernel))
    noteSharedArguments(kernel, launches);
  DenseMap<Value, CopyMode> ringModes;
  for (AllocOp alloc : kernel.getOps<AllocOp>()) {
    Type before = alloc.getType();
    CopyMode mode = ringModes[alloc] = chooseRingMode(alloc);
    if (failed(completeSharedType(alloc, mode)))
      return failure();
    // A place that was given for another size no longer fits.
    if (alloc.getType() != before)
      alloc.removeOffsetAttr();
  }
  for (AllocOp alloc : kernel.getOps<AllocOp>())
    if (auto ring = dyn_cast<TypedValue<RingType>>(alloc.getResult()))
      if (failed(checkRingOrder(ring)))
        return failure();

  SmallVector<std::pair<CopyOp, CopyMode>> copies;
  kernel.walk([&](CopyOp copy) {
    auto acquire = copy.getTile().getDefiningOp<AcquireOp>();
    CopyMode mode = copy.isInbound() ? ringModes[acquire.getRing()]
                                     : *getKernelConfig(kernel).copy;
    copies.emplace_back(copy, chooseMode(copy, mode));
  });
  CopyLowering lowering(kernel, launches);
  for (auto [copy, own] : copies) {
    if (failed(lowering.lower(copy, own)))
      return failure();
    copy.erase();
  }
  return success();
}

namespace {
struct LowerCopiesPass
    : mlir::tilegemm::impl::LowerCopiesPassBase<LowerCopiesPass> {
  void runOnOperation() override {
    for (auto &[kernel, launches] : collectKernels(getOperation()))
      if (failed(lowerCopies(kernel, launches)))
        return signalPassFailure();
  }
};
} // namespace
