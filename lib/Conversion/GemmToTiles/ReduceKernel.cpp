//===- ReduceKernel.cpp - The second half of split-K and stream-K ---------===//

#include "Epilogue.h"
#include "Kernels.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Utils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

/// There is little work, so each thread takes one vector from every part.
constexpr int kWidth = 4;

static int getResultDim(GemmOp gemm) {
  auto result = cast<MemRefType>(gemm.getOutputs().front().getType());
  return getContiguousDim(result).value_or(kCol);
}

/// What a block sums.
static Coord getTile(GemmOp gemm) {
  constexpr int longest = kWarpSize * kWidth, elements = 4 * longest;
  Config config = gemm.getConfig()->getValue();
  int dim = getResultDim(gemm);
  if (config.streamK == 1) {
    int along =
        std::min<int>(llvm::bit_floor(unsigned(config.tile[dim])), longest);
    return Coord::along(dim, along, elements / along);
  }
  // The tiles beside a shared one are finished, so no block may overhang.
  Coord shared = TileScheduler::getTile(config);
  int along = std::gcd(shared[dim], longest);
  return Coord::along(dim, along, std::gcd(shared[1 - dim], elements / along));
}

static int countBlocksInSharedTile(GemmOp gemm) {
  Coord shared = TileScheduler::getTile(gemm.getConfig()->getValue()),
        tile = getTile(gemm);
  return shared[kRow] / tile[kRow] * (shared[kCol] / tile[kCol]);
}

Int mlir::tilegemm::countReduceBlocks(GemmOp gemm,
                                      const TileScheduler &scheduler,
                                      ArrayRef<Int> sizes) {
  if (gemm.getConfig()->getValue().streamK > 1)
    return scheduler.countSharedTiles() * countBlocksInSharedTile(gemm);
  return TileGrid(sizes, getTile(gemm)).getTotal();
}

namespace {
/// Where a block's tile lies in the result, and its parts in the partials.
struct Parts {
  TileOrigin origin, first;
  /// From one part to the next.
  Int rowStep;
  /// Null if their number is `split`.
  Value endRow;
};
} // namespace

static Parts findParts(ImplicitLocOpBuilder &builder, GemmOp gemm,
                       ArrayRef<Int> sizes, Int depth) {
  Config config = gemm.getConfig()->getValue();
  TileScheduler scheduler(builder, sizes, depth, config);
  Coord tile = getTile(gemm), shared = TileScheduler::getTile(config);
  Int block = getBlockIndex(builder);
  if (config.streamK == 1) {
    TileOrigin origin = TileGrid(sizes, tile).locate(block);
    return {origin, origin, scheduler.getRowsPerPart()};
  }

  int count = countBlocksInSharedTile(gemm);
  Int height = Int::get(builder, shared[kRow]);
  TileOrigin within = TileGrid({height, Int::get(builder, shared[kCol])}, tile)
                          .locate(block % count);
  TileOrigin outer = scheduler.locateSharedTile(block / count);
  auto [firstRow, endRow] = scheduler.getPartRows(block / count);
  return {{outer.batch, outer.row + within.row, outer.col + within.col},
          {{}, firstRow + within.row, within.col},
          height,
          endRow};
}

static Value sumParts(ImplicitLocOpBuilder &builder, const Parts &parts,
                      int split, Value partial, const RegisterLayout &layout) {
  auto load = [&](Value row) -> Value {
    return LoadOp::create(
        builder, FragmentType::get(getElementTypeOrSelf(partial), layout),
        partial, parts.first.at(row, parts.first.col), kMaxVectorBytes);
  };
  SmallVector<Value> loaded;
  for (int part = 0; part < split; ++part)
    loaded.push_back(load(parts.rowStep * part + parts.first.row));
  Value sum = loaded.front();
  for (Value part : llvm::drop_begin(loaded))
    sum = buildSum(builder, sum, part);
  if (!parts.endRow)
    return sum;

  auto loop = scf::ForOp::create(builder, parts.first.row + parts.rowStep,
                                 parts.endRow, parts.rowStep, sum);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  scf::YieldOp::create(builder, buildSum(builder, loop.getRegionIterArg(0),
                                         load(loop.getInductionVar())));
  return loop.getResult(0);
}

void mlir::tilegemm::buildReduceKernel(gpu::GPUModuleOp module, GemmOp gemm,
                                       TypeRange partials) {
  Config config = gemm.getConfig()->getValue();
  Coord tile = getTile(gemm);
  int dim = getResultDim(gemm);
  int numWarps = llvm::divideCeil(tile[kRow] * tile[kCol], kWarpSize * kWidth);
  RegisterLayout layout =
      getBlockedLayout(tile, dim, Coord::along(dim, kWidth, 1), numWarps);

  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(gemm.getLoc(), module.getBody());
  SmallVector<Type> types(partials);
  llvm::append_range(
      types,
      gemm.getOperands().drop_front(gemm.getLoopOperands().size()).getTypes());
  types.push_back(builder.getIndexType());
  ValueRange arguments = startKernel(builder, module.getName(), types, numWarps,
                                     getHelperConfig(config))
                             .getArguments();
  ValueRange outputs =
      arguments.drop_back().take_back(gemm.getOutputs().size());
  Epilogue epilogue(
      builder, gemm,
      arguments.slice(partials.size(), gemm.getEpilogueInputs().size()));

  Type i32 = builder.getI32Type();
  Parts parts =
      findParts(builder, gemm, getSizes(builder, outputs.front(), i32),
                Int(builder, arguments.back()).to(i32));
  SmallVector<Value> indices = parts.origin.getIndices();
  SmallVector<Value> loaded = epilogue.loadInputs(layout, indices), sums;
  for (Value partial : arguments.take_front(partials.size()))
    sums.push_back(sumParts(builder, parts, config.split, partial, layout));

  unsigned firstOutput = gemm.getOutputs().getBeginOperandIndex();
  for (auto [index, result] : llvm::enumerate(epilogue.apply(sums, loaded)))
    StoreOp::create(builder, result, outputs[index], indices,
                    gemm.getAssumedAlignment(firstOutput + index));
}
