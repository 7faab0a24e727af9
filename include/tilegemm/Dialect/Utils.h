//===- Utils.h - Questions about tilegemm IR --------------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_UTILS_H
#define TILEGEMM_DIALECT_UTILS_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Whether fragments, tiles and matrices can hold `type`.
bool isTileElement(Type type);
int getSizeInBytes(Type elementType);
/// As MLIR spells it, for the element types of tiles.
StringRef getTypeName(Type elementType);
/// Null if no kernel multiplies this type.
const InputType *getInputType(Type elementType);
/// What products of a type that kernels multiply are summed in.
Type getSumType(Type elementType);

/// Whether the memory space is the default one, or a name for global memory.
bool isInGlobalMemory(BaseMemRefType type);

/// Which of a matrix's last two dimensions is known to have stride 1.
std::optional<int> getContiguousDim(MemRefType type);
/// How many elements of a matrix one access with `alignment` can move.
int getMaxVectorWidth(MemRefType type, int alignment);

inline Coord toCoord(ArrayRef<int32_t> offset) {
  return {offset[kRow], offset[kCol]};
}

/// For each register of `piece`, the one of `whole` that holds its element.
/// Gives nothing if the warp does not hold them all.
std::optional<SmallVector<int>> findPieceRegisters(FragmentType whole,
                                                   FragmentType piece,
                                                   ArrayRef<int32_t> offset);

/// The functions under `root` that hold tile ops, have a config or are
/// launched, each with its launches.
llvm::MapVector<gpu::GPUFuncOp, SmallVector<LaunchOp>>
collectKernels(Operation *root);
/// Stops at the first failure.
LogicalResult forEachKernel(Operation *root,
                            function_ref<LogicalResult(gpu::GPUFuncOp)> action);

/// The argument with `tilegemm.stream` of the function around `region`, or
/// null.
Value getStreamArgument(Region *region);

/// The config of the kernel that is, or holds, `op`.
Config getKernelConfig(Operation *op);
void setKernelConfig(gpu::GPUFuncOp kernel, const Config &config);
/// Whether the kernel that is, or holds, `op` has `tilegemm.final_stores`.
bool hasFinalStores(Operation *op);
/// 0 if the kernel does not say.
int getNumWarps(gpu::GPUFuncOp kernel);
int getClusterSize(gpu::GPUFuncOp kernel);

/// The operands of `op`, and what its regions use from outside.
SetVector<Value> getUsedValues(Operation *op);
/// Whether `op`, at any depth, only computes scalars, branches, reads arrays
/// and asserts.
bool isScalarCode(Operation *op);

/// Whether `root` holds an op of type `Op`, at any depth.
template <typename Op>
bool holdsOp(Operation *root) {
  return root->walk([](Op) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

/// Whether some op of type `Reader` reads tiles such as those of `ring`.
template <typename Reader>
bool isReadBy(TypedValue<RingType> ring) {
  return ring.getParentRegion()
      ->walk([&](Reader reader) {
        for (Type type : reader->getOperandTypes())
          if (llvm::is_contained(ring.getType().getTiles(), type))
            return WalkResult::interrupt();
        return WalkResult::advance();
      })
      .wasInterrupted();
}

/// What the `acquire` and `wait` ops of a ring give for one of its tiles.
SmallVector<Value> getTileValues(Value ring, unsigned index);
/// The operands of `mma` ops that a tile or fragment ends up in, through any
/// reads and ops on registers.
OperandSet findMmaOperands(Value value);
/// The warps that fill tiles of a TMA ring by `async_copy`. 0 if there are
/// none.
int countAsyncWarps(TypedValue<RingType> ring);

/// The warps that execute an op together.
struct Role {
  /// The region of the enclosing `specialize`, if there is one.
  std::optional<unsigned> index;
  int firstWarp = 0;
  /// In each group.
  int numWarps = 0;
  int numGroups = 1;

  int getEndWarp() const { return firstWarp + numGroups * numWarps; }
  /// How many warps share what belongs to a `scope` within the block.
  int countWarps(Scope scope) const {
    return scope == Scope::Warp        ? 1
           : scope == Scope::Warpgroup ? kWarpsPerWarpgroup
                                       : numWarps;
  }
};
Role getRole(Operation *op);

/// Roles take named barriers from the first up, and warpgroups from the last
/// down. Each warpgroup has two: its own, and one for the lead.
constexpr int kLastNamedBarrier = 15;

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_UTILS_H
