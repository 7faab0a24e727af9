//===- RowsAsMatrices.cpp - A rows op as a gemm sees it -------------------===//

#include "RowsAsMatrices.h"

#include "mlir/IR/IRMapping.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Match.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

Walk Walk::get(RowsOp rows, unsigned array) {
  Windows windows{rows.getIndexingMap(array), rows.getLoopSizes()};
  for (int64_t loop : llvm::seq(rows.getNumLoops()))
    windows.groups.push_back({loop});
  return *get(rows.getArrays()[array], windows);
}

std::optional<Walk> Walk::get(Value array, const Windows &windows) {
  Unfolding view(cast<MemRefType>(array.getType()), windows);
  Walk walk{getStaticValue(view.offset)};
  for (ArrayRef<Unfolding::Loop> nest : view.loops) {
    if (nest.size() > 1)
      return std::nullopt;
    walk.strides.push_back(nest.empty() ? 0
                                        : getStaticValue(nest.front().stride));
  }
  return walk;
}

Value Walk::view(ImplicitLocOpBuilder &builder, Value array,
                 ArrayRef<int64_t> shape) const {
  return memref::ReinterpretCastOp::create(
      builder, array, builder.getIndexAttr(offset),
      getAsIndexOpFoldResult(builder.getContext(), shape),
      getAsIndexOpFoldResult(builder.getContext(), strides));
}

std::optional<LoopGroups> mlir::tilegemm::groupLoops(ArrayRef<int64_t> sizes,
                                                     ArrayRef<int64_t> strides,
                                                     MemRefType matrix) {
  LoopGroups groups;
  SmallVector<int64_t> left(sizes);
  for (auto [size, stride] :
       llvm::zip_equal(matrix.getShape(), matrix.getStridesAndOffset().first)) {
    auto &group = groups.emplace_back();
    for (int64_t count = 1; count != size && stride != 0;) {
      size_t loop = llvm::find(strides, stride * count) - strides.begin();
      if (loop == strides.size() || left[loop] < 2 || count > size)
        return std::nullopt;
      group.insert(group.begin(), loop);
      count *= std::exchange(left[loop], 1);
    }
  }
  if (llvm::any_of(left, [](int64_t size) { return size != 1; }))
    return std::nullopt;
  return groups;
}

bool mlir::tilegemm::fitsInGemm(RowsOp rows,
                                std::optional<unsigned> exceptLoop) {
  for (unsigned loop : llvm::seq(rows.getNumLoops()))
    if (!rows.getBody()->getArgument(loop).use_empty() && exceptLoop != loop)
      return false;
  for (Operation &op : rows.getBody()->without_terminator())
    if (!isScalarArithmetic(&op) && !isa<CombineOp>(op))
      return false;
  return llvm::all_of(getUsedValues(rows), [](Value used) {
    return isa<MemRefType>(used.getType()) ||
           used.getDefiningOp<arith::ConstantOp>() ||
           isTileElement(used.getType());
  });
}

void mlir::tilegemm::mapOuterScalars(RowsOp rows, OpBuilder &inside,
                                     IRMapping &scalars,
                                     function_ref<Value(Value)> addInput) {
  for (Value used : getUsedValues(rows))
    if (auto constant = used.getDefiningOp<arith::ConstantOp>())
      inside.clone(*constant, scalars);
    else if (!isa<MemRefType>(used.getType()))
      scalars.map(used, addInput(used));
}
