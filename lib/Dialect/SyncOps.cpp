//===- SyncOps.cpp - Rings, roles and barriers ----------------------------===//

#include "Verifiers.h"

using namespace mlir;
using namespace mlir::tilegemm;

LogicalResult DrainOp::verify() {
  if (getRing().getType().usesTma())
    return emitOpError("cannot abandon the stages of a TMA ring, whose "
                       "barriers count them");
  return success();
}

/// For an op that ends a ring: it must run just once, after the ring's others.
static LogicalResult verifyEndsRing(Operation *op, Value ring) {
  if (!isa<gpu::GPUFuncOp, SpecializeOp>(op->getParentOp()) ||
      getRole(op).numGroups > 1)
    return op->emitOpError("must run just once, so it cannot be in a loop, a "
                           "branch or a role of several groups");
  for (Operation *user : ring.getUsers()) {
    Operation *beside = op->getBlock()->findAncestorOpInBlock(*user);
    if (beside && op->isBeforeInBlock(beside))
      return user->emitOpError() << "uses a ring after its " << op->getName();
  }
  return verifyInKernel(op);
}

LogicalResult CloseOp::verify() { return verifyEndsRing(*this, getRing()); }

static LogicalResult verifyInCluster(Operation *op) {
  if (getClusterSize(op->getParentOfType<gpu::GPUFuncOp>()) < 2)
    return op->emitOpError(
        "needs a kernel with a 'known_cluster_size' of 2 or more");
  return success();
}

int64_t ClusterSumOp::getNumRegisters() {
  int64_t registers = 0;
  for (Type type : getParts().getTypes())
    registers += cast<FragmentType>(type).getLayout().getNumRegisters();
  return registers;
}

LogicalResult ClusterSumOp::verify() {
  if (failed(verifyEndsRing(*this, getRing())))
    return failure();
  if (getParts().empty())
    return emitOpError("needs at least one fragment");
  for (Type type : getParts().getTypes()) {
    auto part = cast<FragmentType>(type);
    if (getSizeInBytes(part.getElementType()) != 4)
      return emitOpError("adds only f32 and i32, not ")
             << part.getElementType();
    if (failed(verifyWarps(*this, part.getLayout())))
      return failure();
  }
  if (failed(verifyInCluster(*this)))
    return failure();
  if (getRing().getType().getFiller() == Filler::TmaMulticast)
    return emitOpError("cannot go through a multicast ring");
  if (getRing().getDefiningOp<AllocOp>().getClusterSum() != *this)
    return emitOpError("cannot share its ring with another cluster_sum");
  return success();
}

LogicalResult ClusterGatherOp::verify() {
  if (failed(verifyInKernel(*this)) || failed(verifyInCluster(*this)))
    return failure();
  int numBlocks = getClusterSize((*this)->getParentOfType<gpu::GPUFuncOp>());
  int numWarps = getRole(*this).numWarps;
  Type element = getValue().getType().getElementType();
  int bytes = getSizeInBytes(element);
  RegisterLayout layout({}, {Digit::broadcast(kWarpSize)},
                        {{numWarps, kCol, 1}});
  if (bytes < kRegisterBytes || getValue().getType().getLayout() != layout)
    return emitOpError("needs elements of 32 or 64 bits, in the layout ")
           << layout.str();
  SharedType tile = getTile().getType();
  if (!getTile().getDefiningOp<AllocOp>() || tile.getScope() != Scope::Block ||
      tile.getElementType() != element ||
      tile.getShape() != Coord(1, numBlocks * numWarps) ||
      !(tile.getTile().layout == SharedLayout()))
    return emitOpError("needs a tile of 1x")
           << numBlocks * numWarps << " such elements from tilegemm.alloc, "
           << "with contiguous = col and nothing more";
  for (Operation *user : getTile().getUsers()) {
    Operation *beside = (*this)->getBlock()->findAncestorOpInBlock(*user);
    if (user != *this &&
        !(isa<ReadOp>(user) && beside && (*this)->isBeforeInBlock(beside)))
      return user->emitOpError("uses the tile of a cluster_gather, which may "
                               "only be read, and only afterwards");
  }
  return success();
}

int SpecializeOp::getFirstWarp(unsigned role) {
  int first = 0;
  for (unsigned i = 0; i < role; ++i)
    first += roundUp(getWarps()[i] * getNumGroups(i),
                     getRegisters() ? kWarpsPerWarpgroup : 1);
  return first;
}

int SpecializeOp::getFirstBarrier(unsigned role) {
  // Barrier 0 is the block's.
  int first = 1;
  for (unsigned i = 0; i < role; ++i)
    first += 2 * getNumGroups(i);
  return first;
}

/// A role that asks for more than the others give up would wait for ever.
static LogicalResult verifyRegisters(SpecializeOp op) {
  if (!op.getRegisters())
    return success();
  int wanted = 0;
  for (auto [role, registers] : llvm::enumerate(*op.getRegisters()))
    wanted += registers * kWarpSize *
              (op.getFirstWarp(role + 1) - op.getFirstWarp(role));
  // Each thread starts with an even share, in eights.
  int granule = 8 * kWarpSize * getRole(op).numWarps;
  int available =
      kRegistersPerSM / getKernelConfig(op).blocksPerSM / granule * granule;
  if (wanted > available)
    return op.emitOpError()
           << "gives its threads " << wanted
           << " registers in all, but the block has " << available;
  return success();
}

LogicalResult SpecializeOp::verify() {
  constexpr int maxGroups = 7;
  size_t numRoles = getRoles().size();
  if (numRoles == 0)
    return emitOpError("needs at least one role");
  for (auto counts : {std::optional(getWarps()), getGroups(), getRegisters()})
    if (counts && counts->size() != numRoles)
      return emitOpError("needs one count for each role");
  int numGroups = 0;
  for (unsigned role = 0; role < numRoles; ++role) {
    if (getNumGroups(role) < 1 || getNumGroups(role) > maxGroups - numGroups)
      return emitOpError()
             << "needs at least one group in each role, and at most "
             << maxGroups << " in all";
    numGroups += getNumGroups(role);
  }
  for (int warps : getWarps())
    if (warps < 1 || warps > kMaxWarpsPerBlock)
      return emitOpError() << "gives a role " << warps << " warps";
  for (int registers : getRegisters().value_or(ArrayRef<int32_t>()))
    if (registers < 24 || registers > 256 || registers % 8 != 0)
      return emitOpError() << "gives a role " << registers
                           << " registers, but needs a multiple of 8 from 24 "
                              "to 256";
  int available = getRole(*this).numWarps;
  if (getFirstWarp(numRoles) != available)
    return emitOpError() << "has roles of " << getFirstWarp(numRoles)
                         << " warps in all, but the block has " << available;
  return verifyRegisters(*this);
}

LogicalResult BarrierOp::verify() {
  if (getRelaxed() && getScope() != Scope::Cluster)
    return emitOpError("can be relaxed only for the cluster");
  if (getScope() == Scope::Cluster && getRole(*this).index)
    return emitOpError("for the cluster cannot be inside a role");
  return verifyScope(*this, getScope());
}

static LogicalResult verifyInGroups(Operation *op) {
  if (getRole(op).numGroups < 2)
    return op->emitOpError("must be in a role that has several groups");
  return success();
}

LogicalResult GroupIdOp::verify() { return verifyInGroups(*this); }
LogicalResult TakeTurnOp::verify() { return verifyInGroups(*this); }
LogicalResult PassTurnOp::verify() { return verifyInGroups(*this); }

LogicalResult TakeLeadOp::verify() {
  return verifyScope(*this, Scope::Warpgroup);
}
LogicalResult PassLeadOp::verify() {
  return verifyScope(*this, Scope::Warpgroup);
}
