//===- SharedOps.cpp - Accesses to shared tiles ---------------------------===//

#include "Addressing.h"
#include "Lowerings.h"
#include "tilegemm/Layout/SharedAccess.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// The instructions that move a fragment to or from a tile.
struct Accesses {
  Accesses(ThreadBuilder &builder, FragmentType fragment, SharedType shared,
           Value pointer, ArrayRef<int32_t> offset, bool allowMatrices)
      : list(planSharedAccesses(fragment.getLayout(), shared.getTile(),
                                toCoord(offset), allowMatrices)),
        addresses(builder, pointer, shared.getTile(), list.front().lane,
                  fragment.getLayout().warp),
        bytes(list.front().numRegisters * shared.getTile().elementBytes),
        unit(getAccessUnit(builder, bytes)),
        numUnits(bytes / getSizeInBytes(unit)) {}

  std::vector<SharedAccess> list;
  SharedAddresses addresses;
  /// Of each access.
  int bytes;
  Type unit;
  int numUnits;
};
} // namespace

static NVVM::MMALayout getMatrixLayout(const SharedAccess &access) {
  return access.kind == SharedAccess::Kind::Matrix ? NVVM::MMALayout::row
                                                   : NVVM::MMALayout::col;
}

static NVVM::LdStMatrixShapeAttr getMatrixShape(Builder &builder) {
  return builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8);
}

static Lowered lowerRead(ThreadBuilder &builder, ReadOp op,
                         Operands<ReadOp> operands) {
  Accesses accesses(builder, op.getType(), op.getTile().getType(),
                    operands.getTile().front(), op.getOffset(),
                    /*allowMatrices=*/true);
  int count = accesses.numUnits;
  SmallVector<Value> units;
  for (const SharedAccess &access : accesses.list) {
    Value pointer = accesses.addresses.getPointer(access.origin), loaded;
    // Unless it is volatile, LLVM sinks an early read back to its use.
    if (access.kind == SharedAccess::Kind::Vector)
      loaded = LLVM::LoadOp::create(
          builder,
          count > 1 ? VectorType::get(count, accesses.unit) : accesses.unit,
          pointer, accesses.bytes, /*isVolatile=*/true);
    else
      loaded = NVVM::LdMatrixOp::create(
          builder, builder.getAggregateType(accesses.unit, count), pointer,
          count, getMatrixLayout(access), getMatrixShape(builder),
          NVVM::LdStMatrixEltType::B16);
    units.append(builder.explode(loaded));
  }
  return {builder.pack(units)};
}

static void lowerWrite(ThreadBuilder &outer, WriteOp op,
                       Operands<WriteOp> operands) {
  // LLVM would hoist the addresses of an epilogue's buffers out of the loop
  // over tiles, and ptxas then tends to spill one.
  KernelContext kernel = outer.kernel;
  if (op.getTile().getType().getScope() != Scope::Block)
    kernel.lane = outer.pin(kernel.lane);
  ThreadBuilder builder(op, outer, kernel);
  FragmentType type = op.getValue().getType();
  Accesses accesses(builder, type, op.getTile().getType(),
                    operands.getTile().front(), op.getOffset(),
                    /*allowMatrices=*/builder.kernel.gpu.hasTma());
  int count = accesses.numUnits;
  SmallVector<Value> units = builder.unpack(operands.getValue(), accesses.unit,
                                            accesses.list.size() * count);

  builder.onlyIf(builder.isFirstHolder(type.getLayout()), [&] {
    for (auto [index, access] : llvm::enumerate(accesses.list)) {
      Value pointer = accesses.addresses.getPointer(access.origin);
      ValueRange values = ValueRange(units).slice(index * count, count);
      if (access.kind == SharedAccess::Kind::Vector)
        LLVM::StoreOp::create(builder, builder.makeVector(values), pointer,
                              accesses.bytes);
      else
        NVVM::StMatrixOp::create(
            builder, pointer, values, getMatrixLayout(access),
            getMatrixShape(builder), NVVM::LdStMatrixEltType::B16);
    }
  });
}

void mlir::tilegemm::addSharedLowerings(Lowerings &lowerings) {
  lowerings.add(lowerRead);
  lowerings.add(lowerWrite);
}
