//===- SideInput.cpp - What a factor has beside its elements --------------===//

#include "SideInput.h"

#include "Fragments.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

SideInput::SideInput(ImplicitLocOpBuilder &builder, OpOperand &operand,
                     Value value, int dim)
    : builder(&builder), value(value), dim(dim) {
  auto gemm = cast<GemmOp>(operand.getOwner());
  block[dim] = gemm.getBlockSize(operand);
  block[1 - dim] = gemm.getGroupSize(operand);
}

bool SideInput::isSameAlong(int along) const {
  auto type = cast<MemRefType>(value.getType());
  return type.getStridesAndOffset().first.end()[along - 2] == 0;
}

/// The index into the matrix of each element, which stands for `step` of the
/// factor's.
Value SideInput::getPlaces(const RegisterLayout &layout, int along, Int origin,
                           int step) const {
  auto type = FragmentType::get(builder->getI32Type(), layout);
  if (isSameAlong(along))
    return buildZeros(*builder, type);
  Value positions = PositionOp::create(*builder, type, /*row=*/along == kRow);
  return buildMap(*builder, type, positions, [&](ValueRange position) -> Value {
    return (Int(*builder, position[0]) * step + origin) / block[along];
  });
}

Value SideInput::load(const RegisterLayout &layout,
                      const TileOrigin &at) const {
  if (isScalar())
    return value;
  Type element = getElementTypeOrSelf(value);
  SmallVector<Value> indices = getOwnIndices(value, at.getIndices());
  if (block[kRow] == 1 && block[kCol] == 1)
    return LoadOp::create(*builder, FragmentType::get(element, layout), value,
                          indices, /*alignment=*/1, /*any_edges=*/true);

  Coord steps(1, 1);
  for (int along : {kRow, kCol}) {
    int extent = layout.getShape()[along];
    int most = isSameAlong(along) ? extent : std::gcd(extent, block[along]);
    for (steps[along] = most; most % steps[along] || !layout.coarsen(steps);)
      --steps[along];
  }
  RegisterLayout coarse = *layout.coarsen(steps);
  Value rows = getPlaces(coarse, kRow, at.row, steps[kRow]);
  Value cols = getPlaces(coarse, kCol, at.col, steps[kCol]);
  return GatherOp::create(*builder, FragmentType::get(element, coarse), value,
                          ArrayRef(indices).drop_back(2), rows, cols);
}

Value SideInput::read(Value tile, const RegisterLayout &layout,
                      int offset) const {
  int64_t step = std::min<int64_t>(layout.getShape()[1 - dim], getGroupSize());
  auto type = FragmentType::get(getElementTypeOrSelf(value),
                                *layout.coarsen(Coord::along(dim, 1, step)));
  return ReadOp::create(
      *builder, type, tile,
      ArrayRef<int>(Coord::along(dim, 0, offset / getGroupSize())));
}
