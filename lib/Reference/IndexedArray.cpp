//===- IndexedArray.cpp - An array as a nest of loops sees it -------------===//

#include "IndexedArray.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

static int64_t evaluate(AffineExpr expr, Index point) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return point[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t a = evaluate(binary.getLHS(), point),
          b = evaluate(binary.getRHS(), point);
  if (expr.getKind() == AffineExprKind::Add)
    return uint64_t(a) + b;
  if (expr.getKind() == AffineExprKind::Mul)
    return uint64_t(a) * b;
  // That is undefined, and this is out of any bounds.
  if (b <= 0)
    return -1;
  if (expr.getKind() == AffineExprKind::Mod)
    return llvm::mod(a, b);
  return expr.getKind() == AffineExprKind::FloorDiv
             ? llvm::divideFloorSigned(a, b)
             : llvm::divideCeilSigned(a, b);
}

static bool isLinearExpr(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  return !binary ||
         ((expr.getKind() == AffineExprKind::Add ||
           (expr.getKind() == AffineExprKind::Mul && expr.isPureAffine())) &&
          isLinearExpr(binary.getLHS()) && isLinearExpr(binary.getRHS()));
}

/// Whether `expr` lies from 0 to below `size` at every point. No loop is empty.
static bool staysBelow(AffineExpr expr, int64_t size,
                       ArrayRef<int64_t> loopSizes) {
  // A linear index has its extremes at the corners.
  Sizes counts(loopSizes.size(), 1), steps = counts, point(loopSizes.size());
  for (auto [loop, loopSize] : llvm::enumerate(loopSizes)) {
    if (!expr.isFunctionOfDim(loop) || loopSize == 1)
      continue;
    counts[loop] = isLinearExpr(expr) ? 2 : loopSize;
    steps[loop] = (loopSize - 1) / (counts[loop] - 1);
  }
  return forEachIndex(counts, [&](Index index) {
    for (auto [i, count, step] : llvm::zip(point, index, steps))
      i = count * step;
    return uint64_t(evaluate(expr, point)) < uint64_t(size);
  });
}

LogicalResult IndexedArray::checkBounds(ArrayRef<int64_t> loopSizes,
                                        Interpreter &in) const {
  for (auto [expr, size] : llvm::zip(map.getResults(), array.sizes)) {
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && size != loopSizes[dim.getPosition()])
      return in.fail(kSizesDisagree);
    if (!llvm::is_contained(loopSizes, 0) && !staysBelow(expr, size, loopSizes))
      return in.fail("it reaches out of the bounds of an operand");
  }
  return success();
}

void IndexedArray::place(ArrayRef<int64_t> loopSizes) {
  Sizes point(loopSizes.size());
  isLinear = true;
  first = 0;
  strides.assign(loopSizes.size(), 0);
  if (llvm::is_contained(loopSizes, 0))
    return;
  for (auto [expr, stride] : llvm::zip(map.getResults(), array.strides)) {
    isLinear &= isLinearExpr(expr);
    int64_t start = evaluate(expr, point);
    first += start * stride;
    for (auto [loop, loopSize] : llvm::enumerate(loopSizes)) {
      if (loopSize == 1)
        continue;
      point[loop] = 1;
      strides[loop] += (evaluate(expr, point) - start) * stride;
      point[loop] = 0;
    }
  }
}

int64_t IndexedArray::locate(Index point) const {
  if (isLinear)
    return first + dot(point, strides);
  int64_t at = 0;
  for (auto [expr, stride] : llvm::zip(map.getResults(), array.strides))
    at += evaluate(expr, point) * stride;
  return at;
}

std::optional<IndexedArray>
IndexedArray::packAlong(unsigned loop, ArrayRef<int64_t> loopSizes) const {
  if (!isLinear || array.type.bits > 32 || !array.isExact())
    return std::nullopt;
  Array source = array;
  SmallVector<int64_t> order, innermost;
  for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
    bool isInnermost = expr.isFunctionOfDim(loop);
    (isInnermost ? innermost : order).push_back(dim);
    if (!isInnermost && source.strides[dim] == 0)
      source.sizes[dim] = 1;
  }
  order.append(innermost);
  applyPermutationToVector(source.sizes, order);
  applyPermutationToVector(source.strides, order);
  std::optional<Array> copy =
      Array::allocate(*ElementType::parse("f32"), source.sizes);
  if (!copy)
    return std::nullopt;
  copy->copyFrom(source);

  IndexedArray packed = {*copy, map};
  for (auto [dim, size, stride] : llvm::zip(order, copy->sizes, copy->strides))
    packed.array.strides[dim] = size == 1 ? 0 : stride;
  packed.array.sizes = array.sizes;
  packed.place(loopSizes);
  if (packed.strides[loop] != 1)
    return std::nullopt;
  return packed;
}
