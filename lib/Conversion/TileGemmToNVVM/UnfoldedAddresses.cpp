//===- UnfoldedAddresses.cpp - Elements of an unfold ----------------------===//

#include "UnfoldedAddresses.h"

#include "Addressing.h"

using namespace mlir;
using namespace mlir::tilegemm;

UnfoldedAddresses::UnfoldedAddresses(ThreadBuilder &builder, UnfoldOp view,
                                     ValueRange batch, IntCoord first)
    : builder(builder), unfolding(view), first(first),
      symbols(
          Unfolding::getSymbols(builder, view.getSource(), view.getSymbols())),
      elementBytes(getSizeInBytes(view.getType().getElementType())) {
  Type i32 = builder.getI32Type(), i64 = builder.getI64Type();
  Value base =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, view.getSource());
  Int address =
      builder.wrap(base).to(i64) + get(unfolding.offset * elementBytes, i64);
  for (const Unfolding::Bound &bound : unfolding.bounds)
    starts.push_back(get(bound.first, i32));
  for (auto [loops, index] : llvm::zip(unfolding.loops, batch)) {
    Part part = locate(loops, builder.wrap(index));
    address = address + part.bytes;
    for (auto [start, step] : llvm::zip_equal(starts, part.steps))
      start = start + step;
  }
  pointer = getGlobalPointer(builder, address);
  Windows windows = view.getWindows();
  for (ArrayRef<int64_t> group : ArrayRef(windows.groups).take_back(2))
    sizes.push_back(get(countPoints(windows.loopSizes, group), i32));
}

Int UnfoldedAddresses::get(AffineExpr expr, Type type) {
  return mlir::tilegemm::evaluate(builder, expr, symbols).to(type);
}

UnfoldedAddresses::Part
UnfoldedAddresses::locate(ArrayRef<Unfolding::Loop> loops, Int index) {
  Type i32 = builder.getI32Type(), i64 = builder.getI64Type();
  Part part{builder.constant(0).to(i64),
            SmallVector<Int, 2>(unfolding.bounds.size(), builder.constant(0))};
  for (const Unfolding::Loop &loop : llvm::reverse(loops)) {
    Int own = index;
    if (&loop != &loops.front()) {
      Int size = get(loop.size, i32).max(1);
      own = index % size;
      index = index / size;
    }
    part.bytes =
        part.bytes + own.to(i64) * get(loop.stride * elementBytes, i64);
    for (auto [sum, step] : llvm::zip_equal(part.steps, loop.steps))
      sum = sum + own * get(step, i32);
  }
  return part;
}

const UnfoldedAddresses::Part &UnfoldedAddresses::getPart(int dim, int offset) {
  auto known = parts.find({dim, offset});
  if (known != parts.end())
    return known->second;
  // Along one loop, a constant offset can be an instruction's own.
  bool isLinear = offset != 0 && getLoops(dim).size() <= 1;
  Part part = locate(getLoops(dim),
                     isLinear ? builder.constant(offset) : first[dim] + offset);
  if (isLinear) {
    const Part &start = getPart(dim, 0);
    part.bytes = start.bytes + part.bytes;
    for (auto [step, before] : llvm::zip_equal(part.steps, start.steps))
      step = before + step;
  }
  return parts.try_emplace({dim, offset}, part).first->second;
}

Value UnfoldedAddresses::getPointer(Coord offset) {
  Value row = builder.advance(pointer, getPart(kRow, offset[kRow]).bytes);
  return builder.advance(row, getPart(kCol, offset[kCol]).bytes);
}

Int UnfoldedAddresses::isInside(Coord offset) {
  Int holds = first[kRow] + offset[kRow] < sizes[kRow];
  holds = holds & (first[kCol] + offset[kCol] < sizes[kCol]);
  const Part &row = getPart(kRow, offset[kRow]),
             &col = getPart(kCol, offset[kCol]);
  for (auto [bound, start, down, across] :
       llvm::zip_equal(unfolding.bounds, starts, row.steps, col.steps)) {
    Int index = start + down + across;
    // A negative index counts as a larger one than this.
    constexpr int64_t largest = int64_t(3) << 30;
    holds = holds & (index < get(bound.size, builder.getIndexType())
                                 .min(largest)
                                 .to(builder.getI32Type()));
  }
  return holds;
}
