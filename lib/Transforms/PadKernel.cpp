//===- PadKernel.cpp - Copying an operand to aligned rows -----------------===//

#include "Epilogue.h"
#include "Kernels.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

constexpr int kNumWarps = 4;

/// Loads run along the source's contiguous dimension and stores along the
/// target's, and both use whole sectors.
static RegisterLayout chooseLayout(MemRefType source, MemRefType target,
                                   int loadWidth) {
  int targetDim = *getContiguousDim(target);
  int sourceDim = getContiguousDim(source).value_or(targetDim);
  int width = kMaxVectorBytes / getSizeInBytes(source.getElementType());
  if (sourceDim == targetDim) {
    // Few loads in flight leave memory idle, so a warp takes four rows.
    Coord shape = Coord::along(sourceDim, kWarpSize * width, 4 * kNumWarps);
    return getBlockedLayout(shape, sourceDim,
                            Coord::along(sourceDim, loadWidth, 1), kNumWarps);
  }
  int side = std::min(width, 8);
  Coord shape = Coord::along(sourceDim, 4 * side, 8 * side * kNumWarps);
  return getBlockedLayout(shape, sourceDim, {side, side}, kNumWarps);
}

Coord mlir::tilegemm::getPadTile(MemRefType source, MemRefType target) {
  return chooseLayout(source, target, /*loadWidth=*/1).getShape();
}

void mlir::tilegemm::buildPadKernel(gpu::GPUModuleOp module, MemRefType source,
                                    int alignment, MemRefType target,
                                    const Config &config) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  gpu::GPUFuncOp kernel =
      startKernel(builder, module.getName(), {source, target}, kNumWarps,
                  getHelperConfig(config));
  Value from = kernel.getArgument(0), to = kernel.getArgument(1);

  RegisterLayout layout =
      chooseLayout(source, target, getMaxVectorWidth(source, alignment));
  TileGrid grid(getSizes(builder, to, builder.getI32Type()), layout.getShape());
  SmallVector<Value> indices = grid.locate(getBlockIndex(builder)).getIndices();
  Value fragment = LoadOp::create(
      builder, FragmentType::get(source.getElementType(), layout), from,
      indices, alignment);
  buildWideStore(builder, fragment, to, indices, kMaxVectorBytes);
}
