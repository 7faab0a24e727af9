//===- Addressing.cpp - Where threads find elements -----------------------===//

#include "Addressing.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tilegemm;

GlobalAddresses::GlobalAddresses(ThreadBuilder &builder, Value matrix,
                                 ValueRange indices,
                                 const RegisterLayout &layout, Coord origin)
    : builder(builder), first(builder.locateThread(layout.lane, layout.warp)) {
  if (auto view = matrix.getDefiningOp<UnfoldOp>()) {
    unfolded.emplace(builder, view, indices.drop_back(2),
                     IntCoord{first[kRow] + indices.take_back(2)[kRow],
                              first[kCol] + indices.back()});
    return;
  }
  auto pick = matrix.getDefiningOp<PickOp>();
  if (pick) {
    matrix = pick.getSource();
    pickedDim = pick.getDim();
  }
  auto metadata = memref::ExtractStridedMetadataOp::create(builder, matrix);
  int elementBytes =
      getSizeInBytes(cast<MemRefType>(matrix.getType()).getElementType());
  Type i64 = builder.getI64Type();
  auto get = [&](OpFoldResult value, Type type) {
    return builder
        .wrap(getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value))
        .to(type);
  };
  SmallVector<OpFoldResult> strides = metadata.getConstifiedMixedStrides();
  SmallVector<OpFoldResult> allSizes = metadata.getConstifiedMixedSizes();

  // What is the same for all threads is summed apart from what is not, so that
  // a loop over tiles only adds to the former.
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(builder, matrix);
  Int address = get(base, i64) +
                get(metadata.getConstifiedMixedOffset(), i64) * elementBytes;
  Int inTile = builder.constant(0).to(i64);
  size_t numBatchDims = indices.size() - 2;
  for (auto [dim, index] : llvm::enumerate(indices)) {
    Int stride = get(strides[dim], i64) * elementBytes;
    bool isPicked = int(dim) == pickedDim;
    if (!isPicked)
      address =
          address +
          builder.wrap(arith::ExtSIOp::create(builder, i64, index)) * stride;
    if (dim < numBatchDims)
      continue;
    Int &coord = first[dim - numBatchDims];
    if (!isPicked)
      inTile = inTile + coord.to(i64) * stride;
    coord = coord + index;
    sizes.push_back(get(allSizes[dim], builder.getI32Type()));
    byteStrides.push_back(stride);
  }
  pointer = builder.advance(getGlobalPointer(builder, address), inTile);
  if (pick)
    loadPlaces(pick.getPlaces(), layout, origin);
}

/// They all come first, so that no access waits for one of its own.
void GlobalAddresses::loadPlaces(Value vector, const RegisterLayout &layout,
                                 Coord origin) {
  Type index = builder.getIndexType();
  Int length = builder.wrap(memref::DimOp::create(builder, vector, 0))
                   .to(builder.getI32Type());
  // Widened once, all addresses are one register and a constant.
  Int start = builder.wrap(
      arith::IndexCastOp::create(builder, index, first[pickedDim]));
  for (int reg = 0; reg < layout.getNumRegisters(); ++reg) {
    int offset = (origin + evaluate(layout.reg, reg))[pickedDim];
    if (places.contains(offset))
      continue;
    Int position = first[pickedDim] + offset;
    Value at = start + offset;
    places[offset] =
        scf::IfOp::create(
            builder, position < length,
            [&](OpBuilder &inside, Location loc) {
              Value place = memref::LoadOp::create(inside, loc, vector, at);
              scf::YieldOp::create(inside, loc, place);
            },
            [&](OpBuilder &outside, Location loc) {
              Value none = arith::ConstantIntOp::create(outside, loc, -1, 32);
              scf::YieldOp::create(outside, loc, none);
            })
            .getResult(0);
  }
}

Value GlobalAddresses::getPointer(Coord offset) {
  if (unfolded)
    return unfolded->getPointer(offset);
  if (pickedDim >= 0) {
    Int place = builder.wrap(places.at(offset[pickedDim]));
    Value line = builder.advance(pointer, byteStrides[pickedDim] *
                                              place.to(builder.getI64Type()));
    return builder.advance(line,
                           byteStrides[1 - pickedDim] * offset[1 - pickedDim]);
  }
  return builder.advance(
      builder.advance(pointer, byteStrides[kRow] * offset[kRow]),
      byteStrides[kCol] * offset[kCol]);
}

Int GlobalAddresses::isInside(Coord offset) {
  if (unfolded)
    return unfolded->isInside(offset);
  auto has = [&](int dim) {
    return (dim == pickedDim ? builder.wrap(places.at(offset[dim]))
                             : first[dim] + offset[dim]) < sizes[dim];
  };
  Int hasRow = has(kRow);
  return hasRow & has(kCol);
}

std::optional<int> SharedAddresses::findUniformDistance(Coord from,
                                                        Coord to) const {
  int distance = tile.getOffset(to) - tile.getOffset(from);
  for (int w = 0; w < countIndices(warp); ++w)
    for (int l = 0; l < kWarpSize; ++l) {
      Coord thread = evaluate(warp, w) + evaluate(lane, l);
      if (tile.getOffset(to + thread) - tile.getOffset(from + thread) !=
          distance)
        return std::nullopt;
    }
  return distance;
}

Value SharedAddresses::getPointer(Coord origin) {
  for (auto [base, address] : bases)
    if (std::optional<int> distance = findUniformDistance(base, origin))
      return builder.advance(address, *distance);

  // Other ops on the tile reach the same bases if each goes back as far as it
  // can: along the rows, a swizzle repeats after eight.
  Coord base = origin;
  base[1 - tile.layout.contiguousDim] %= tile.layout.swizzleBytes ? 8 : 1;
  base[tile.layout.contiguousDim] %=
      tile.layout.swizzleBytes ? tile.getPanelWidth() : 1;
  Int offset =
      builder.getUnswizzledOffset(tile, builder.locateThread(lane, warp, base));
  offset =
      offset ^ ((offset >> SharedTile::kSwizzleShift) & tile.getSwizzleMask());
  bases.emplace_back(base, builder.advance(pointer, offset));
  return builder.advance(bases.back().second,
                         tile.getOffset(origin) - tile.getOffset(base));
}

Value mlir::tilegemm::getGlobalPointer(ThreadBuilder &builder, Value address) {
  auto global = LLVM::LLVMPointerType::get(
      builder.getContext(), unsigned(NVVM::NVVMMemorySpace::Global));
  return LLVM::IntToPtrOp::create(builder, global, address);
}

Type mlir::tilegemm::getAccessUnit(Builder &builder, int bytes) {
  return builder.getIntegerType(8 * std::min(bytes, 4));
}
