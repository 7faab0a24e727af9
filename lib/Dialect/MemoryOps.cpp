//===- MemoryOps.cpp - Moving tiles ---------------------------------------===//

#include "Verifiers.h"
#include "tilegemm/Dialect/Strides.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Plan/TilePlan.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

static LogicalResult verifySameElements(Operation *op, Type from, Type to) {
  if (from == to)
    return success();
  return op->emitOpError() << "cannot convert between " << from << " and " << to
                           << "; use tilegemm.map";
}

static LogicalResult verifyIndices(Operation *op, ValueRange indices,
                                   size_t rank) {
  if (indices.size() == rank)
    return success();
  return op->emitOpError() << "needs " << rank << " indices, but has "
                           << indices.size();
}

static LogicalResult verifyGlobalAccess(Operation *op, MemRefType matrix,
                                        ValueRange indices, Type elementType,
                                        uint64_t alignment) {
  if (failed(verifyScope(op, Scope::Block)) ||
      failed(verifySameElements(op, matrix.getElementType(), elementType)) ||
      failed(verifyIndices(op, indices, matrix.getRank())))
    return failure();
  if (int64_t size = *llvm::max_element(matrix.getShape()); size > kMaxSize)
    return op->emitOpError()
           << "has a size of " << size << ", but the limit is " << kMaxSize;
  if (!llvm::isPowerOf2_64(alignment) || alignment > kMaxVectorBytes)
    return op->emitOpError()
           << "takes an alignment of 1, 2, 4, 8 or 16, not " << alignment;
  Operand known = MatrixStrides(matrix).describe();
  uint64_t most = std::min(known.alignment, known.sizeAlignment);
  if (alignment > most)
    return op->emitOpError() << "promises an alignment of " << alignment
                             << " bytes, but " << matrix << " has " << most;
  return success();
}

static LogicalResult verifySharedAccess(Operation *op, SharedType tile,
                                        ArrayRef<int32_t> offset,
                                        const RegisterLayout &layout) {
  if (failed(verifyWarps(op, layout)))
    return failure();
  if (tile.getScope() == Scope::Warp && !layout.warp.empty())
    return op->emitOpError("needs a layout without warp digits for a per_warp "
                           "tile");
  if (failed(verifyScope(op, tile.getScope())))
    return failure();
  if (tile.getScope() == Scope::Warpgroup &&
      layout.getNumWarps() > kWarpsPerWarpgroup)
    return op->emitOpError(
        "needs a layout of at most 4 warps for a per_warpgroup tile");
  Coord room = tile.getShape() - layout.getShape();
  if (offset.size() != 2 || offset[kRow] < 0 || offset[kCol] < 0 ||
      offset[kRow] > room[kRow] || offset[kCol] > room[kCol])
    return op->emitOpError()
           << "needs two offsets that keep its " << layout.getShape()[kRow]
           << "x" << layout.getShape()[kCol] << " elements inside " << tile;
  return success();
}

static LogicalResult
verifyMulticast(Operation *op, std::optional<ArrayRef<int32_t>> multicast) {
  if (isInHelper(op))
    return success();
  int blocks = getClusterSize(op->getParentOfType<gpu::GPUFuncOp>());
  if (!multicast ||
      (multicast->size() == 2 && (*multicast)[0] > 0 && (*multicast)[1] > 0 &&
       blocks % (int64_t((*multicast)[0]) * (*multicast)[1]) == 0))
    return success();
  return op->emitOpError() << "needs a multicast [count, step] whose product "
                              "divides the kernel's known_cluster_size of "
                           << blocks;
}

static LogicalResult verifyTmaCopy(Operation *op, TensorMapType map,
                                   ValueRange indices, SharedType tile,
                                   int numSharers) {
  if (failed(verifyIndices(op, indices, map.getRank())))
    return failure();
  std::optional<SharedTile> box = getTmaBox(tile.getTile(), numSharers);
  if (!box)
    return op->emitOpError() << "cannot divide " << tile << " into boxes";
  auto expected = SharedType::get(tile.getElementType(), *box);
  if (map.getBox() != expected)
    return op->emitOpError() << "needs a tensor map whose box is " << expected;
  return success();
}

static MemRefType getPickedType(Value matrix, Value places, int dim) {
  auto type = cast<MemRefType>(matrix.getType());
  auto [strides, offset] = type.getStridesAndOffset();
  SmallVector<int64_t> shape(type.getShape());
  shape[dim] = cast<MemRefType>(places.getType()).getDimSize(0);
  strides[dim] = ShapedType::kDynamic;
  return MemRefType::Builder(type).setShape(shape).setLayout(
      StridedLayoutAttr::get(type.getContext(), offset, strides));
}

void PickOp::build(OpBuilder &builder, OperationState &state, Value source,
                   Value places, int dim) {
  build(builder, state, getPickedType(source, places, dim), source, places,
        dim);
}

LogicalResult PickOp::verify() {
  if (getSource().getType().getRank() != 2)
    return emitOpError("needs a matrix without batch dimensions");
  MemRefType wanted = getPickedType(getSource(), getPlaces(), getDim());
  if (getType() != wanted)
    return emitOpError() << "needs its result to be " << wanted;
  for (Operation *user : getResult().getUsers()) {
    auto copy = dyn_cast<CopyOp>(user);
    if (copy ? !copy.isInbound() : !isa<LoadOp, AsyncCopyOp>(user))
      return emitOpError("gives a view that only load, async_copy and a copy "
                         "to shared memory can take")
                 .attachNote(user->getLoc())
             << "it is used here";
  }
  return verifyInKernel(*this);
}

LogicalResult LoadOp::verify() {
  return failure(
      failed(verifyGlobalAccess(*this, getSource().getType(), getIndices(),
                                getType().getElementType(), getAlignment())) ||
      failed(verifyWarps(*this, getType().getLayout())));
}

LogicalResult GatherOp::verify() {
  MemRefType matrix = getSource().getType();
  auto places = FragmentType::get(IntegerType::get(getContext(), 32),
                                  getType().getLayout());
  if (getRows().getType() != places || getCols().getType() != places)
    return emitOpError("needs rows and columns of i32 in the result's layout");
  return failure(
      failed(verifyIndices(*this, getIndices(), matrix.getRank() - 2)) ||
      failed(verifyGlobalAccess(*this, matrix, getOperands().drop_front(),
                                getType().getElementType(), /*alignment=*/1)) ||
      failed(verifyWarps(*this, getType().getLayout())));
}

LogicalResult StoreOp::verify() {
  FragmentType type = getValue().getType();
  return failure(
      failed(verifyGlobalAccess(*this, getTarget().getType(), getIndices(),
                                type.getElementType(), getAlignment())) ||
      failed(verifyWarps(*this, type.getLayout())));
}

LogicalResult CopyOp::verify() {
  if (isa<SharedType>(getSource().getType()) == isInbound() ||
      !(isInbound() ? getTargetIndices() : getSourceIndices()).empty())
    return emitOpError(
        "goes between an indexed memref and a whole shared tile");
  if (isInbound() && !getTile().getDefiningOp<AcquireOp>() &&
      !isInHelper(*this))
    return emitOpError("can only fill a tile that comes from tilegemm.acquire");
  if (!isInbound() && getMulticast())
    return emitOpError("cannot multicast to global memory");
  return failure(failed(verifyGlobalAccess(
                     *this, getMatrix().getType(), getIndices(),
                     getTile().getType().getElementType(), getAlignment())) ||
                 failed(verifyMulticast(*this, getMulticast())));
}

int AsyncCopyOp::getVectorWidth() {
  SharedTile tile = getTile().getType().getTile();
  int dim = tile.layout.contiguousDim;
  if (getContiguousDim(getSource().getType()) != dim)
    return 1;
  int limit = getMaxVectorWidth(getSource().getType(), getAlignment());
  limit = std::gcd(limit, tile.getRowPitch() / tile.elementBytes);
  return getLayout().getValue().getVectorWidth(
      dim, std::gcd(limit, getOffset()[dim]));
}

LogicalResult AsyncCopyOp::verify() {
  SharedType tile = getTile().getType();
  if (failed(verifyGlobalAccess(*this, getSource().getType(), getIndices(),
                                tile.getElementType(), getAlignment())) ||
      failed(
          verifySharedAccess(*this, tile, getOffset(), getLayout().getValue())))
    return failure();
  auto acquire = getTile().getDefiningOp<AcquireOp>();
  if (!acquire || acquire.getRing().getType().getFiller() == Filler::Threads)
    return emitOpError("can only fill a tile acquired from a ring that is "
                       "filled by cp_async or tma");
  if (acquire.getRing().getType().usesTma() &&
      !llvm::is_contained({1, kWarpsPerWarpgroup},
                          getLayout().getValue().getNumWarps()))
    return emitOpError(
        "is made by one warp or one warpgroup in a TMA ring, so it needs a "
        "layout of 1 or 4 warps");
  int bytes = getVectorWidth() * getSizeInBytes(tile.getElementType());
  if (bytes < kMinAsyncCopyBytes)
    return emitOpError() << "would copy " << bytes
                         << " bytes at a time, but cp.async takes at least 4; "
                            "give a larger alignment, or use copy=registers";
  return success();
}

LogicalResult TmaLoadOp::verify() {
  if (failed(verifyInKernel(*this)) ||
      failed(verifyMulticast(*this, getMulticast())))
    return failure();
  if (bool(getRows()) != bool(getLastMap()))
    return emitOpError("needs both 'rows' and a last map, or neither");
  RingType ring = getRing().getType();
  if (!ring.usesTma() ||
      (getMulticast() && ring.getFiller() != Filler::TmaMulticast))
    return emitOpError() << "needs a ring that is filled by "
                         << (getMulticast() ? "tma_multicast" : "tma");
  auto acquire = getTile().getDefiningOp<AcquireOp>();
  if (!acquire || acquire.getRing() != getRing() ||
      acquire.getCursor() != getCursor())
    return emitOpError(
        "can only fill a tile acquired from its ring at its cursor");
  return verifyTmaCopy(*this, getMap().getType(), getIndices(),
                       getTile().getType(),
                       getMulticast() ? getMulticast()->front() : 1);
}

LogicalResult TmaPrefetchOp::verify() {
  TensorMapType map = getMap().getType();
  Coord tile = getTile().getShape(), box = map.getBox().getShape();
  if (tile[kRow] % box[kRow] || tile[kCol] % box[kCol])
    return emitOpError("needs a tile that is a whole number of boxes");
  return failure(failed(verifyInKernel(*this)) ||
                 failed(verifyIndices(*this, getIndices(), map.getRank())));
}

LogicalResult TmaStoreOp::verify() {
  if (!getTile().getDefiningOp<AllocOp>())
    return emitOpError("needs a tile that comes from tilegemm.alloc");
  return failure(failed(verifyScope(*this, getTile().getType().getScope())) ||
                 failed(verifyTmaCopy(*this, getMap().getType(), getIndices(),
                                      getTile().getType(), 1)));
}

int AllocOp::getAlignment() {
  if (auto ring = dyn_cast<RingType>(getType()))
    return ring.getStage().alignment;
  return cast<SharedType>(getType()).getTile().getAlignment();
}

Operation *AllocOp::getClusterSum() {
  auto users = getResult().getUsers();
  auto found = llvm::find_if(users, llvm::IsaPred<ClusterSumOp>);
  return found == users.end() ? nullptr : *found;
}

bool AllocOp::isGathered() {
  return llvm::any_of((*this)->getUsers(), llvm::IsaPred<ClusterGatherOp>);
}

int64_t AllocOp::getSizeInBytes() {
  if (auto ring = dyn_cast<RingType>(getType())) {
    int64_t bytes = int64_t(ring.getNumStages()) * ring.getStage().bytes;
    auto sum = cast_or_null<ClusterSumOp>(getClusterSum());
    if (!sum)
      return bytes;
    return std::max(bytes, getInboxBytes(getRole(sum).numWarps,
                                         getClusterSize(cast<gpu::GPUFuncOp>(
                                             (*this)->getParentOp())),
                                         sum.getNumRegisters()));
  }
  auto tile = cast<SharedType>(getType());
  int64_t instances = 1;
  if (tile.getScope() != Scope::Block)
    for (Operation *user : getResult().getUsers()) {
      Role role = getRole(user);
      instances = std::max<int64_t>(
          instances, role.getEndWarp() / role.countWarps(tile.getScope()));
    }
  return instances * tile.getTile().getSizeInBytes();
}

int64_t AllocOp::getBarrierBytes() {
  auto ring = dyn_cast<RingType>(getType());
  if (!ring || !ring.usesTma())
    return isGathered() ? kMbarrierBytes : 0;
  // A cluster_sum has a pair of its own, like one more stage.
  return (ring.getNumStages() + bool(getClusterSum())) * 2 * kMbarrierBytes;
}

static LogicalResult verifyPlace(AllocOp op, StringRef name,
                                 std::optional<uint64_t> bytes, int alignment) {
  if (!bytes || (*bytes <= INT32_MAX && *bytes % alignment == 0))
    return success();
  return op.emitOpError() << "needs '" << name << "' to be a multiple of "
                          << alignment << " from 0 to " << INT32_MAX;
}

LogicalResult AllocOp::verify() {
  return failure(
      failed(verifyInKernel(*this)) ||
      failed(verifyPlace(*this, "offset", getOffset(), getAlignment())) ||
      failed(verifyPlace(*this, "barriers", getBarriers(), kMbarrierBytes)));
}

LogicalResult ReadOp::verify() {
  if (failed(verifyReadable(*this, getTile())))
    return failure();
  SharedType tile = getTile().getType();
  return failure(failed(verifySameElements(*this, tile.getElementType(),
                                           getType().getElementType())) ||
                 failed(verifySharedAccess(*this, tile, getOffset(),
                                           getType().getLayout())));
}

LogicalResult WriteOp::verify() {
  SharedType tile = getTile().getType();
  FragmentType value = getValue().getType();
  if (failed(verifySameElements(*this, value.getElementType(),
                                tile.getElementType())) ||
      failed(verifySharedAccess(*this, tile, getOffset(), value.getLayout())))
    return failure();
  if (getTile().getDefiningOp<WaitOp>())
    return emitOpError(
        "cannot write a tile from tilegemm.wait, which others are reading");
  int numWarps = value.getLayout().getNumWarps();
  if (!isInHelper(*this) &&
      numWarps != getRole(*this).countWarps(tile.getScope())) {
    StringRef owner =
        stringifyScope(numWarps == 1 ? Scope::Warp : Scope::Warpgroup);
    return emitOpError() << "would write every " << owner
                         << "'s own fragment to one place; use a per_" << owner
                         << " tile";
  }
  return success();
}
