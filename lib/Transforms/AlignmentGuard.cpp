//===- AlignmentGuard.cpp - Checking operands at run time -----------------===//

#include "AlignmentGuard.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/Legality.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Whether `matrix` has the strides of `assumed`, and is aligned to `bytes`.
static Int isAligned(ImplicitLocOpBuilder &builder, Value matrix,
                     MemRefType assumed, int bytes, bool withSize,
                     bool onlyForwards) {
  Int holds(builder, arith::ConstantIntOp::create(builder, 1, 1));
  std::optional<int> contiguousDim = getContiguousDim(assumed);
  if (!contiguousDim)
    return holds;

  auto metadata = memref::ExtractStridedMetadataOp::create(builder, matrix);
  Int zero(builder, arith::ConstantIndexOp::create(builder, 0));
  // Upstream's SCCP miscompiles a use of a result that the type states.
  auto get = [&](OpFoldResult value) {
    return Int(builder, getValueOrCreateConstantIndexOp(
                            builder, builder.getLoc(), value));
  };
  // A power of two divides all of some numbers if it divides their OR.
  Int elements = get(metadata.getConstifiedMixedOffset());
  Int empty = holds ^ holds;
  for (int64_t dim = 0; dim < assumed.getRank(); ++dim) {
    Int size = get(metadata.getConstifiedMixedSizes()[dim]);
    Int stride = get(metadata.getConstifiedMixedStrides()[dim]);
    empty = empty | (size == 0);
    if (dim != assumed.getRank() - 2 + *contiguousDim) {
      // With its sign as its last bit, a negative stride is not aligned.
      if (onlyForwards &&
          ShapedType::isDynamic(assumed.getStridesAndOffset().first[dim]))
        stride = stride | (stride >> 63);
      elements = elements | (size == 1).select(zero, stride);
      continue;
    }
    holds = stride == 1;
    if (withSize)
      elements = elements | size;
  }

  int elementBytes = getSizeInBytes(assumed.getElementType());
  if (bytes <= elementBytes)
    return holds | empty;
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(builder, matrix);
  return (holds & ((((elements * elementBytes) | base) & (bytes - 1)) == 0)) |
         empty;
}

Value mlir::tilegemm::buildAlignmentGuard(ImplicitLocOpBuilder &builder,
                                          GemmOp variant, ValueRange matrices) {
  Config config = variant.getConfig()->getValue();
  Int holds(builder, arith::ConstantIntOp::create(builder, 1, 1));
  for (OpOperand &operand : variant->getOpOperands()) {
    auto assumed = dyn_cast<MemRefType>(operand.get().getType());
    unsigned index = operand.getOperandNumber();
    OperandRole role = variant.getOperandRole(index);
    int bytes = assumed ? variant.getAssumedAlignment(index) : 1;
    if (!assumed || (role.isLoopInput() && bytes == 1))
      continue;
    if (auto view = matrices[index].getDefiningOp<UnfoldOp>()) {
      holds = holds & Unfolding(view).isAligned(builder, view.getSource(),
                                                view.getSymbols(), bytes);
      continue;
    }
    bool tma = config.copy == CopyMode::Tma;
    bool withSize = role.isLoopInput()
                        ? !tma
                        : role.kind != OperandRole::Factor ||
                              alignsSize(config, role.factor,
                                         index == 0 && variant.picksRows());
    holds = holds & isAligned(builder, matrices[index], assumed, bytes,
                              withSize, /*onlyForwards=*/tma);
  }
  return holds;
}
