//===- Overlap.cpp - Check at run time that two views are apart -----------===//

#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"

#include "Group.h"
#include "mlir/Analysis/AliasAnalysis/LocalAliasAnalysis.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Bufferization.h"
#include "tilegemm/Dialect/StorageTypes.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// The bytes that a view touches.
struct Footprint {
  Value lowest, elementBytes;
  /// For each loop that moves: the distance of one step, and of all of them.
  SmallVector<std::pair<Value, Value>> moves;
};

class OverlapChecker {
public:
  OverlapChecker(OpBuilder &builder, Location loc, SizeBuilder &values,
                 ArrayRef<Size> loopSizes)
      : builder(builder), loc(loc), values(values), loopSizes(loopSizes) {}

  Value areApart(const StridedView &written, const StridedView &other,
                 bool mayCoincide);

private:
  template <typename Op, typename... Args>
  Value make(Args... args) {
    return builder.createOrFold<Op>(loc, args...);
  }
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
    return make<arith::CmpIOp>(predicate, lhs, rhs);
  }
  Value isAtMost(Value lhs, Value rhs) {
    return compare(arith::CmpIPredicate::sle, lhs, rhs);
  }
  Value isEqual(Value lhs, Value rhs) {
    return compare(arith::CmpIPredicate::eq, lhs, rhs);
  }

  Footprint getFootprint(const StridedView &view);
  Value getSpan(const Footprint &footprint, Value pitch = {});
  Value areSideBySide(const Footprint &first, const Footprint &second);

  OpBuilder &builder;
  Location loc;
  SizeBuilder &values;
  ArrayRef<Size> loopSizes;
};
} // namespace

Footprint OverlapChecker::getFootprint(const StridedView &view) {
  Size bytes = getStorageBytes(getElementTypeOrSelf(view.buffer));
  Footprint footprint{make<memref::ExtractAlignedPointerAsIndexOp>(view.buffer),
                      values.getValue(bytes)};
  for (const Size &part : view.offset)
    footprint.lowest =
        make<arith::AddIOp>(footprint.lowest, values.getValue(part * bytes));

  for (auto [size, stride] : llvm::zip_equal(loopSizes, view.strides)) {
    if (stride == 0)
      continue;
    Value step = values.getValue(stride * bytes);
    Value last = make<arith::SubIOp>(values.getValue(size), values.getValue(1));
    if (!stride.isNeverNegative()) {
      Value back = make<arith::MinSIOp>(step, values.getValue(0));
      footprint.lowest = make<arith::AddIOp>(footprint.lowest,
                                             make<arith::MulIOp>(back, last));
      step = make<arith::MaxSIOp>(step, values.getValue(stride * bytes * -1));
    }
    footprint.moves.emplace_back(step, make<arith::MulIOp>(step, last));
  }
  return footprint;
}

/// The distance from the first byte to past the last, but for the loops that
/// step by whole multiples of `pitch`.
Value OverlapChecker::getSpan(const Footprint &footprint, Value pitch) {
  Value span = footprint.elementBytes, zero = values.getValue(0);
  for (auto [step, distance] : footprint.moves) {
    if (pitch)
      distance = make<arith::SelectOp>(
          isEqual(make<arith::RemUIOp>(step, pitch), zero), zero, distance);
    span = make<arith::AddIOp>(span, distance);
  }
  return span;
}

/// Whether the two lie in different columns of one wide matrix.
Value OverlapChecker::areSideBySide(const Footprint &first,
                                    const Footprint &second) {
  Value pitch = first.elementBytes;
  for (auto [step, distance] : llvm::drop_begin(
           first.moves, std::max<size_t>(first.moves.size(), 2) - 2))
    pitch = make<arith::MaxSIOp>(pitch, step);
  Value start = make<arith::RemUIOp>(
      make<arith::AddIOp>(
          second.lowest, make<arith::SubIOp>(
                             pitch, make<arith::RemUIOp>(first.lowest, pitch))),
      pitch);
  Value startsAfter = isAtMost(getSpan(first, pitch), start);
  Value end = make<arith::AddIOp>(start, getSpan(second, pitch));
  return make<arith::AndIOp>(startsAfter, isAtMost(end, pitch));
}

Value OverlapChecker::areApart(const StridedView &written,
                               const StridedView &other, bool mayCoincide) {
  Footprint first = getFootprint(written), second = getFootprint(other);
  auto endsBefore = [&](const Footprint &lhs, const Footprint &rhs) {
    return isAtMost(make<arith::AddIOp>(lhs.lowest, getSpan(lhs)), rhs.lowest);
  };
  Value isSafe = endsBefore(first, second);
  auto allow = [&](Value condition) {
    isSafe = make<arith::OrIOp>(isSafe, condition);
  };
  allow(endsBefore(second, first));

  for (auto [size, stride, otherStride] :
       llvm::zip_equal(loopSizes, written.strides, other.strides))
    if ((stride != 0 || otherStride != 0) && (!size.isStatic() || size == 0))
      allow(isEqual(values.getValue(size), values.getValue(0)));

  auto hasGaps = [](const StridedView &view) {
    return !cast<MemRefType>(view.buffer.getType()).getLayout().isIdentity();
  };
  if (hasGaps(written) && hasGaps(other))
    allow(areSideBySide(first, second));

  if (mayCoincide && first.elementBytes == second.elementBytes) {
    Value isSame = isEqual(first.lowest, second.lowest);
    for (auto [lhs, rhs] : llvm::zip_equal(written.strides, other.strides))
      isSame = make<arith::AndIOp>(
          isSame, isEqual(values.getValue(lhs), values.getValue(rhs)));
    allow(isSame);
  }
  return isSafe;
}

void mlir::tilegemm::emitOverlapCheck(OpBuilder &builder, Location loc,
                                      SizeBuilder &values,
                                      ArrayRef<Size> loopSizes,
                                      const StridedView &written,
                                      const StridedView &other,
                                      bool mayCoincide) {
  cf::AssertOp::create(builder, loc,
                       OverlapChecker(builder, loc, values, loopSizes)
                           .areApart(written, other, mayCoincide),
                       "an output of a matrix product overlaps another of its "
                       "operands; give it memory of its own");
}

void mlir::tilegemm::assertApart(OpBuilder &builder, Operation *op,
                                 Value written, Value other, bool mayCoincide) {
  // Views that cannot coincide each get loops of their own.
  Shape loopSizes = getStatedShape(written);
  size_t firstOfOther = mayCoincide ? 0 : loopSizes.size();
  if (!mayCoincide)
    llvm::append_range(loopSizes, getStatedShape(other));
  auto getView = [&](Value buffer, size_t firstLoop) {
    Shape layout = getLayout(buffer, getStatedShape(buffer));
    StridedView view{
        buffer, {layout.pop_back_val()}, Shape(loopSizes.size(), 0)};
    llvm::copy(layout, view.strides.begin() + firstLoop);
    return view;
  };
  Location loc = op->getLoc();
  SizeBuilder values(builder, loc);
  Value areApart = OverlapChecker(builder, loc, values, loopSizes)
                       .areApart(getView(written, 0),
                                 getView(other, firstOfOther), mayCoincide);
  cf::AssertOp::create(
      builder, loc, areApart,
      ("an output of " + op->getName().getStringRef() +
       " overlaps another of its operands; give it memory of its own")
          .str());
}

Value mlir::tilegemm::getUnderlyingBuffer(Value memref) {
  while (Operation *op = memref.getDefiningOp()) {
    if (!isa<ViewLikeOpInterface, memref::TransposeOp>(op) ||
        !isa<BaseMemRefType>(op->getOperand(0).getType()))
      break;
    memref = op->getOperand(0);
  }
  return memref;
}

/// Whether `buffer` is memory that no other buffer has, or that nothing writes.
static bool standsAlone(Value buffer) {
  if (auto get = buffer.getDefiningOp<memref::GetGlobalOp>()) {
    auto function = get->getParentOfType<FunctionOpInterface>();
    return function && function->hasAttr(kEntryAttrName);
  }
  // An entry checks its results against all else.
  auto result = buffer.getDefiningOp<BufferOp>();
  auto address =
      result ? dyn_cast<BlockArgument>(result.getAddress()) : nullptr;
  return address && address.getOwner()->getParentOp()->hasAttr(kEntryAttrName);
}

/// Whether `buffer` is allocated at a time when `other` exists.
static bool isAllocatedAfter(Value buffer, Value other) {
  auto alloc = buffer.getDefiningOp<memref::AllocOp>();
  Operation *inBlock =
      alloc ? other.getParentBlock()->findAncestorOpInBlock(*alloc) : nullptr;
  Operation *earlier = other.getDefiningOp();
  return inBlock && (!earlier || isa<memref::AllocOp>(earlier) ||
                     earlier->isBeforeInBlock(inBlock));
}

AliasResult mlir::tilegemm::getAlias(Value lhs, Value rhs) {
  lhs = getUnderlyingBuffer(lhs);
  rhs = getUnderlyingBuffer(rhs);
  if (lhs != rhs && (standsAlone(lhs) || standsAlone(rhs) ||
                     isAllocatedAfter(lhs, rhs) || isAllocatedAfter(rhs, lhs)))
    return AliasResult::NoAlias;
  return LocalAliasAnalysis().alias(lhs, rhs);
}
