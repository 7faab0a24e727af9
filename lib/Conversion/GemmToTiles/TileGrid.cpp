//===- TileGrid.cpp - Dividing a matrix among blocks ----------------------===//

#include "TileGrid.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/TilePlan.h"

using namespace mlir;
using namespace mlir::tilegemm;

TileGrid::TileGrid(ArrayRef<Int> sizes, Coord tile)
    : tile(tile), batch(sizes.drop_back(2)),
      rows(sizes.take_back(2)[kRow].ceilDiv(tile[kRow])),
      cols(sizes.take_back(2)[kCol].ceilDiv(tile[kCol])) {}

Int TileGrid::getTotal() const {
  Int total = rows * cols;
  for (Int size : batch)
    total = total * size;
  return total;
}

TileOrigin TileGrid::locate(Int index, int band) const {
  SmallVector<Value> indices(batch.size());
  if (!batch.empty()) {
    Int perMatrix = rows * cols;
    Int rest = index / perMatrix;
    index = index % perMatrix;
    for (size_t dim = batch.size() - 1; dim > 0; --dim) {
      indices[dim] = rest % batch[dim];
      rest = rest / batch[dim];
    }
    indices.front() = rest;
  }
  // Every division delays the first load, and these two cases need only one.
  if (band == kWholeColumns)
    return {indices, index % rows * tile[kRow], index / rows * tile[kCol]};
  if (band == 1)
    return {indices, index / cols * tile[kRow], index % cols * tile[kCol]};

  Int fullHeight = rows.min(band);
  Int perBand = cols * fullHeight;
  Int firstRow = index / perBand * fullHeight;
  Int inBand = index % perBand;
  Int height = (rows - firstRow).min(fullHeight);
  return {indices, (firstRow + inBand % height) * tile[kRow],
          inBand / height * tile[kCol]};
}

void mlir::tilegemm::assertFits(ImplicitLocOpBuilder &builder,
                                ArrayRef<Int> counts) {
  Int fits = counts.front() < kMaxSize + 1;
  for (Int count : counts.drop_front())
    fits = fits & (count < kMaxSize + 1);
  cf::AssertOp::create(builder, fits,
                       "a size or the number of tiles is over the limit of " +
                           std::to_string(kMaxSize));
}

gpu::GPUFuncOp mlir::tilegemm::startKernel(ImplicitLocOpBuilder &builder,
                                           StringRef name, TypeRange arguments,
                                           int numWarps, const Config &config) {
  auto kernel = gpu::GPUFuncOp::create(builder, name,
                                       builder.getFunctionType(arguments, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  kernel.setKnownBlockSize(ArrayRef{numWarps * kWarpSize, 1, 1});
  if (config.getClusterSize() > 1)
    kernel.setKnownClusterSize(ArrayRef{config.getClusterSize(), 1, 1});
  setKernelConfig(kernel, config);
  kernel->setAttr(TileGemmDialect::kFinalStoresAttrName, builder.getUnitAttr());
  builder.setInsertionPointToEnd(&kernel.front());
  builder.setInsertionPoint(gpu::ReturnOp::create(builder));
  return kernel;
}

Int mlir::tilegemm::getBlockIndex(ImplicitLocOpBuilder &builder) {
  return Int(builder, gpu::BlockIdOp::create(builder, gpu::Dimension::x))
      .to(builder.getI32Type());
}
