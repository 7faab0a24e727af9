//===- RegisterOps.cpp - Computing on fragments ---------------------------===//

#include "Verifiers.h"
#include "tilegemm/Layout/Exchange.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;

LogicalResult PositionOp::verify() {
  if (!getType().getElementType().isInteger(32))
    return emitOpError("gives i32, not ") << getType().getElementType();
  return verifyWarps(*this, getType().getLayout());
}

LogicalResult MapOp::verifyRegions() {
  if (failed(verifyScope(*this, Scope::Block)))
    return failure();
  if (getInputs().empty() || getResults().empty())
    return emitOpError("needs at least one operand and one result");
  LayoutAttr layout = cast<FragmentType>(getType(0)).getLayoutAttr();
  SmallVector<Type> elements;
  for (Value value : llvm::concat<Value>(getInputs(), getResults())) {
    auto type = cast<FragmentType>(value.getType());
    if (type.getLayoutAttr() != layout)
      return emitOpError("needs one layout for all operands and results; use "
                         "tilegemm.broadcast, repack or exchange");
    elements.push_back(type.getElementType());
  }
  size_t numInputs = getInputs().size();
  return verifyScalarRegion(*this, getRegion(),
                            ArrayRef(elements).take_front(numInputs),
                            ArrayRef(elements).drop_front(numInputs));
}

/// The layout of `large`, reduced along each dimension in which `small`
/// differs.
static RegisterLayout getReducedLayout(FragmentType large, FragmentType small,
                                       bool keepsWarps) {
  RegisterLayout layout = large.getLayout();
  for (int dim : {kRow, kCol})
    if (large.getShape()[dim] != small.getShape()[dim])
      layout = layout.reduce(dim, keepsWarps);
  return layout;
}

static LogicalResult verifyReduced(Operation *op, FragmentType large,
                                   FragmentType small, StringRef role) {
  if (large.getElementType() != small.getElementType())
    return op->emitOpError("cannot change the element type; use tilegemm.map");
  RegisterLayout expected = getReducedLayout(large, small, false);
  auto reduce = dyn_cast<ReduceOp>(op);
  if (small.getLayout() != expected && (!reduce || reduce.crossesWarps()))
    return op->emitOpError()
           << "needs a " << role << " of " << expected.getShape()[kRow] << "x"
           << expected.getShape()[kCol] << " in the layout " << expected.str();
  return verifyWarps(op, large.getLayout());
}

RegisterLayout ReduceOp::getLayoutWithinWarps() {
  return getReducedLayout(getSource().getType(), getType(), true);
}

LogicalResult ReduceOp::verifyRegions() {
  if (failed(verifyReduced(*this, getSource().getType(), getType(), "result")))
    return failure();
  Type element = getType().getElementType();
  return verifyScalarRegion(*this, getRegion(), {element, element}, element);
}

LogicalResult BroadcastOp::verify() {
  FragmentType source = getSource().getType();
  Coord large = getType().getShape(), small = source.getShape();
  Coord block(std::max(1, large[kRow] / small[kRow]),
              std::max(1, large[kCol] / small[kCol]));
  if (source.getElementType() == getType().getElementType() &&
      getType().getLayout().coarsen(block) == source.getLayout())
    return verifyWarps(*this, getType().getLayout());
  return verifyReduced(*this, getType(), source, "source");
}

LogicalResult PairOp::verify() {
  RegisterLayout layout = getSource().getType().getLayout();
  if (getDistance() > INT32_MAX / 2 || !layout.holdsPairs(getDistance()))
    return emitOpError("needs a distance that is a power of two, at which one "
                       "thread holds both columns; use tilegemm.exchange");
  return verifyWarps(*this, layout);
}

LogicalResult UnpackOp::verify() {
  FragmentType words = getSource().getType();
  int perWord = getElementsPerWord();
  if (!words.getElementType().isInteger(32) ||
      !getType().getElementType().isInteger(16) ||
      (perWord != 4 && perWord != 8))
    return emitOpError("gives 4 or 8 elements of i16 for each i32");
  std::optional<RegisterLayout> expected =
      getType().getLayout().pack(getDim(), perWord);
  if (!expected)
    return emitOpError("needs a result in a layout of the tensor cores' 16-bit "
                       "factors, with whole runs of four words");
  if (words.getLayout() != *expected)
    return emitOpError("needs words in the layout ") << expected->str();
  return verifyWarps(*this, *expected);
}

/// Whether the warps of each piece lie in the source as they do in the piece.
static bool keepsWarps(const RegisterLayout &source,
                       const RegisterLayout &piece) {
  int size = piece.getNumWarps();
  return llvm::all_of(llvm::seq(std::max(size, source.getNumWarps())),
                      [&](int warp) {
                        return evaluate(source.warp, warp) ==
                               evaluate(source.warp, warp - warp % size) +
                                   evaluate(piece.warp, warp % size);
                      });
}

static LogicalResult verifyPiece(Operation *op, FragmentType whole,
                                 FragmentType piece, ArrayRef<int32_t> offset) {
  if (failed(verifyWarps(op, whole.getLayout())) ||
      failed(verifyWarps(op, piece.getLayout())))
    return failure();
  if (piece.getElementType() != whole.getElementType() ||
      piece.getLayout().lane != whole.getLayout().lane ||
      !keepsWarps(whole.getLayout(), piece.getLayout()))
    return op->emitOpError(
        "needs a piece with the source's elements and lane "
        "digits, and no warp digits or those of its first warps");
  auto isInside = [&](int dim) {
    return offset[dim] >= 0 && offset[dim] < whole.getShape()[dim];
  };
  if (offset.size() != 2 || !isInside(kRow) || !isInside(kCol) ||
      !findPieceRegisters(whole, piece, offset))
    return op->emitOpError("takes elements that the warp does not hold");
  return success();
}

LogicalResult SliceOp::verify() {
  return verifyPiece(*this, getSource().getType(), getPiece().getType(),
                     getOffset());
}

LogicalResult InsertOp::verify() {
  return verifyPiece(*this, getType(), getPiece().getType(), getOffset());
}

/// The lowering relies on every such op having a plan.
static LogicalResult verifyRelayout(Operation *op, FragmentType from,
                                    FragmentType to) {
  if (from.getElementType() != to.getElementType())
    return op->emitOpError("cannot change the element type");
  if (failed(verifyWarps(op, from.getLayout())))
    return failure();
  Result<ExchangePlan> plan =
      planExchange(from.getLayout(), to.getLayout(),
                   from.getElementType().getIntOrFloatBitWidth());
  if (plan.failed())
    return op->emitOpError("cannot be planned: ") << plan.message();
  return success();
}

LogicalResult RepackOp::verify() {
  FragmentType from = getSource().getType();
  if (from.getLayout().lane != getType().getLayout().lane)
    return emitOpError("cannot change the lane digits; use "
                       "'tilegemm.exchange' to move elements between lanes");
  return verifyRelayout(*this, from, getType());
}

LogicalResult ExchangeOp::verify() {
  return verifyRelayout(*this, getSource().getType(), getType());
}

//===----------------------------------------------------------------------===//
// MmaOp
//===----------------------------------------------------------------------===//

/// The shape and the element type of a fragment or a shared tile.
static std::pair<Coord, Type> describe(Value operand) {
  return TypeSwitch<Type, std::pair<Coord, Type>>(operand.getType())
      .Case<FragmentType, SharedType>([](auto type) {
        return std::pair(type.getShape(), type.getElementType());
      });
}

FragmentType MmaOp::getAccumulatorFragment() {
  if (auto pending = dyn_cast<PendingType>(getType()))
    return pending.getFragment();
  return cast<FragmentType>(getType());
}

Type MmaOp::getElementType(int dim) {
  return describe(dim == kRow ? getA() : getB()).second;
}

int MmaOp::getDepth() {
  if (getMetadata())
    return kSparseDepth * describe(getMetadata()).first[kCol];
  return describe(getA()).first[kCol];
}

Coord MmaOp::getOrigin() {
  auto get = [&](StringRef name) {
    auto first = (*this)->getAttrOfType<IntegerAttr>(name);
    return first ? int(first.getValue().getLimitedValue(kMaxSize)) : 0;
  };
  return {get(kFirstKAttrName), get(kFirstNAttrName)};
}

const MmaAtom *MmaOp::getAtom(const Gpu *gpu) {
  const InputType *type = getInputType(getElementType(kRow));
  return type ? type->findAtom(static_cast<MmaKind>(getInstruction()), gpu,
                               getDepth())
              : nullptr;
}

static LogicalResult verifyAccumulator(Operation *op, const MmaAtom &atom,
                                       FragmentType type) {
  RegisterLayout layout = type.getLayout();
  if (failed(verifyWarps(op, layout)))
    return failure();
  if (getTypeName(type.getElementType()) != StringRef(atom.type->sum))
    return op->emitOpError() << "sums in " << StringRef(atom.type->sum)
                             << ", not " << type.getElementType();
  if (atom.matchAccumulatorLayout(layout))
    return success();

  InFlightDiagnostic error = op->emitOpError()
                             << "needs an accumulator in a layout of "
                             << getName(atom.kind);
  Coord warps(isInHelper(op) ? layout.getNumWarps() : getRole(op).numWarps, 1),
      granule = atom.getTileGranule(warps);
  if (type.getShape()[kRow] % granule[kRow] == 0 &&
      type.getShape()[kCol] % granule[kCol] == 0 &&
      (atom.kind != MmaKind::Wgmma || warps[kRow] % kWarpsPerWarpgroup == 0))
    error << ", such as "
          << atom.getAccumulatorLayout(type.getShape(), warps).str();
  return error;
}

/// wgmma addresses a tile by whole panels and groups of eight rows.
static LogicalResult verifyWgmmaOperand(MmaOp op, SharedType type, int dim,
                                        int extentPerInstruction) {
  if (!type.getLayout())
    return success();
  SharedTile tile = type.getTile();
  if (type.getScope() != Scope::Block || !tile.layout.swizzleBytes)
    return op.emitOpError()
           << "needs swizzled tiles of the whole block, not " << type;
  if (tile.layout.contiguousDim == dim &&
      op.getAtom()->type->needsContiguousK(MmaKind::Wgmma))
    return op.emitOpError() << "needs K to be contiguous in " << type;
  if (tile.layout.contiguousDim == dim &&
      extentPerInstruction % tile.getPanelWidth() != 0)
    return op.emitOpError()
           << "needs the panels of " << type << " to divide a warpgroup's "
           << extentPerInstruction << " elements";
  return success();
}

/// A sparse A has half of B's depth. A slice may end before the tiles do.
static LogicalResult verifyShapes(MmaOp op) {
  Coord a = describe(op.getA()).first, b = describe(op.getB()).first;
  int depth = op.getDepth(), depthOfA = a[kCol] * (op.getMetadata() ? 2 : 1);
  bool isSlice = op->hasAttr(MmaOp::kFirstKAttrName);
  if (isSlice &&
      (op.getInstruction() != Instruction::Wgmma || !op.readsFragment() ||
       op.getOrigin()[kRow] % depth || op.getOrigin()[kRow] > b[kRow] - depth))
    return op.emitOpError("takes 'first_k' only as a wgmma with a fragment, at "
                          "a multiple of its depth that lies within B");
  if (op->hasAttr(MmaOp::kFirstNAttrName)) {
    auto tile = dyn_cast<SharedType>(op.getB().getType());
    int columns = op.getAccumulatorFragment().getShape()[kCol];
    if (!tile || !tile.getLayout() || tile.getLayout()->contiguousDim != kRow ||
        op.getOrigin()[kCol] % columns ||
        op.getOrigin()[kCol] > b[kCol] - columns)
      return op.emitOpError(
          "takes 'first_n' only with a shared B whose K is "
          "contiguous, at a multiple of its columns that lies within B");
    b[kCol] = columns;
  }
  bool isTileOfA = isa<SharedType>(op.getA().getType());
  if (depthOfA != (isTileOfA ? b[kRow] : depth) ||
      (!isSlice && depth != b[kRow]) ||
      Coord(a[kRow], b[kCol]) != op.getAccumulatorFragment().getShape())
    return op.emitOpError("needs operands of MxK, KxN and MxN elements");
  return success();
}

static LogicalResult verifyMetadata(MmaOp op) {
  const MmaAtom &atom = *op.getAtom();
  if (atom.kind == MmaKind::Ffma || atom.type->bits != 16 ||
      atom.readsShared() != isa<SharedType>(op.getA().getType()))
    return op.emitOpError("can be sparse only as an mma_sync, or a wgmma with "
                          "a shared A, of f16 or bf16");
  auto b = dyn_cast<SharedType>(op.getB().getType());
  if (b && b.getLayout() && b.getLayout()->contiguousDim == kRow &&
      b.getTile().getPanelWidth() < kSparseDepth)
    return op.emitOpError("needs B in panels of 64 bytes or more");
  RegisterLayout expected =
      *atom.getOperandLayout(op.getAccumulatorFragment().getLayout(), kRow,
                             op.getDepth())
           .coarsen({1, kSparseDepth});
  FragmentType type = op.getMetadata().getType();
  if (!type.getElementType().isInteger(32) || type.getLayout() != expected)
    return op.emitOpError("needs metadata of i32 in the layout ")
           << expected.str();
  return success();
}

LogicalResult MmaOp::verify() {
  bool async = getInstruction() == Instruction::Wgmma;
  if ((isa<SharedType>(getA().getType()) && !async) ||
      isa<SharedType>(getB().getType()) != async ||
      isa<PendingType>(getType()) != async)
    return emitOpError(
        async ? "takes B as a shared tile, and a pending accumulator"
              : "takes three fragments");

  if (failed(verifyReadable(*this, getA())) ||
      failed(verifyReadable(*this, getB())))
    return failure();
  Type elementA = getElementType(kRow), elementB = getElementType(kCol);
  FragmentType accumulator = getAccumulatorFragment();
  if (failed(verifyShapes(*this)))
    return failure();
  const MmaAtom *atom = getAtom();
  if (!atom || getInputType(elementA) != getInputType(elementB))
    return emitOpError() << "has no " << stringifyInstruction(getInstruction())
                         << " for " << elementA << " times " << elementB
                         << " at a depth of " << getDepth();
  if (failed(verifyAccumulator(*this, *atom, accumulator)) ||
      (getMetadata() && failed(verifyMetadata(*this))))
    return failure();

  RegisterLayout layout = accumulator.getLayout();
  Coord warps = *atom->matchAccumulatorLayout(layout);
  for (int dim : {kRow, kCol}) {
    Type type = (dim == kRow ? getA() : getB()).getType();
    if (auto tile = dyn_cast<SharedType>(type)) {
      int extent =
          dim == kRow ? atom->m : accumulator.getShape()[kCol] / warps[kCol];
      if (failed(verifyWgmmaOperand(*this, tile, dim, extent)))
        return failure();
      continue;
    }
    RegisterLayout expected = atom->getOperandLayout(
        layout, dim, getDepth() / (dim == kRow && getMetadata() ? 2 : 1));
    if (cast<FragmentType>(type).getLayout() != expected)
      return emitOpError() << "needs " << (dim == kRow ? "A" : "B")
                           << " in the layout " << expected.str();
  }
  return success();
}

LogicalResult MmaStartOp::verify() {
  // The accumulator depends on the inputs only by being integer or not.
  bool integer = getAccumulator().getType().getElementType().isInteger();
  const MmaAtom *atom = InputType::find(integer ? "i8" : "f16")
                            ->findAtom(MmaKind::Wgmma, /*gpu=*/nullptr);
  return verifyAccumulator(*this, *atom, getAccumulator().getType());
}
