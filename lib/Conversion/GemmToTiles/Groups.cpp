//===- Groups.cpp - Where the tiles of groups lie -------------------------===//

#include "Groups.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// The list has its number of rows, and then these for each.
enum Field { kGroup = 1, kFirst, kEnd, kNumFields = kEnd };
} // namespace

constexpr int kListWarps = 4;

Groups::Groups(ImplicitLocOpBuilder &builder, const ProductPlan &plan,
               const Config &config, Value array, Extents extents)
    : builder(builder), config(config), ragged(plan.problem.ragged),
      dim(plan.dimOfA), height(TileScheduler::getTile(config)[dim]),
      array(array), extents(std::move(extents)) {}

static Int load(ImplicitLocOpBuilder &builder, Value array, Int index) {
  Value at = index.to(builder.getIndexType());
  return {builder, memref::LoadOp::create(builder, array, at)};
}

/// Where a group ends, kept between `least` and `most`, since the ends are the
/// caller's data.
static Int loadEnd(ImplicitLocOpBuilder &builder, Value ends, Int group,
                   Int least, Int most) {
  Value end = load(builder, ends, group);
  return Int(builder, arith::MaxSIOp::create(builder, end, least)).min(most);
}

SmallVector<Int> Groups::getSizesOfList(Int numRows) const {
  SmallVector<Int> sizes(ArrayRef(extents.sizes).take_back(2));
  sizes[dim] = numRows * height;
  return sizes;
}

SmallVector<Int> Groups::getGridSizes() const {
  if (ragged == Ragged::K)
    return extents.sizes;
  return getSizesOfList(load(builder, array, Int::get(builder, 0)));
}

Int Groups::countMostRows() const {
  return extents.sizes[1 + dim] / height + extents.sizes.front() + 1;
}

SmallVector<Int> Groups::getLargestGridSizes() const {
  return getSizesOfList(countMostRows());
}

Int Groups::getListLength() const { return countMostRows() * kNumFields + 1; }

Work Groups::place(Work work) const {
  Int zero = Int::get(builder, 0);
  if (ragged == Ragged::K) {
    Int group(builder, work.origin.batch.front());
    Int before = loadEnd(builder, array, group.max(1) - 1, zero, extents.depth);
    work.firstK = (group == 0).select(zero, before);
    work.endK = loadEnd(builder, array, group, work.firstK, extents.depth);
    return work;
  }

  Int &row = work.origin[dim];
  Int entry = row / height * kNumFields, numGroups = extents.sizes.front();
  Int group = load(builder, array, entry + kGroup);
  Int isInGroup = group < numGroups;
  row = load(builder, array, entry + kFirst) + row % height;
  work.origin.batch = {group.min(numGroups - 1)};
  work.endK = isInGroup.select(work.endK, 0);
  work.endOfGroup = load(builder, array, entry + kEnd);
  work.isInGroup = isInGroup;
  return work;
}

Int Groups::countListBlocks() const {
  return (extents.sizes.front() + 1).ceilDiv(kListWarps * kWarpSize);
}

/// Each group has a thread, and so have the rows past the last.
void Groups::buildListKernel(gpu::GPUModuleOp module,
                             TypeRange arguments) const {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  gpu::GPUFuncOp kernel = startKernel(b, module.getName(), arguments,
                                      kListWarps, getHelperConfig(config));
  Type i32 = b.getI32Type();
  Value ends = kernel.getArgument(0), list = kernel.getArgument(1);
  Int size = Int(b, kernel.getArgument(2)).to(i32), zero = Int::get(b, 0);
  Int numGroups = getSizes(b, ends, i32).front(), one = Int::get(b, 1);
  Int thread = Int(b, gpu::ThreadIdOp::create(b, gpu::Dimension::x)).to(i32);
  Int inGrid = getBlockIndex(b) * (kListWarps * kWarpSize) + thread;
  Int group = inGrid.min(numGroups);
  auto store = [&](Int value, Int index) {
    Value at = index.to(b.getIndexType());
    memref::StoreOp::create(b, value, list, at);
  };
  // This load also brings into L1 what the loop reads one by one.
  Int isTail = group == numGroups;
  Int own = loadEnd(b, ends, group.min(numGroups - 1), zero, size);

  auto before = scf::ForOp::create(b, zero, group, one, ValueRange{zero, zero});
  b.setInsertionPointToEnd(before.getBody());
  Int start(b, before.getRegionIterArg(0));
  Int next = loadEnd(b, ends, {b, before.getInductionVar()}, start, size);
  Value counted = (next - start).ceilDiv(height) + before.getRegionIterArg(1);
  scf::YieldOp::create(b, ValueRange{next, counted});

  b.setInsertionPointAfter(before);
  Int first(b, before.getResult(0)), numBefore(b, before.getResult(1));
  Int end = isTail.select(size, own.max(first));
  Int numRows = (end - first).ceilDiv(height);
  Int isWriter = inGrid == group;
  b.setInsertionPoint(
      scf::IfOp::create(b, isWriter, /*withElseRegion=*/false).thenYield());
  auto rows = scf::ForOp::create(b, zero, numRows, one);
  b.setInsertionPoint(
      scf::IfOp::create(b, isTail, /*withElseRegion=*/false).thenYield());
  store(numBefore + numRows, zero);

  b.setInsertionPointToStart(rows.getBody());
  Int row(b, rows.getInductionVar()), entry = (numBefore + row) * kNumFields;
  store(group, entry + kGroup);
  store(first + row * height, entry + kFirst);
  store(end, entry + kEnd);
}
