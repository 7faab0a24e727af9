//===- GemmOps.cpp - Level 1, the problem ---------------------------------===//

#include "Verifiers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Strides.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

//===----------------------------------------------------------------------===//
// Roles
//===----------------------------------------------------------------------===//

Block *GemmOp::getPrologue(unsigned factor) {
  if (getPrologues().empty() || getPrologues()[factor].empty())
    return nullptr;
  return &getPrologues()[factor].front();
}

static size_t countInputs(MutableArrayRef<Region> prologues) {
  size_t count = 0;
  for (Region &prologue : prologues)
    count += prologue.empty() ? 0 : prologue.getNumArguments() - 1;
  return count;
}

OperandRange GemmOp::getPrologueInputs(unsigned factor) {
  return getInputs()
      .take_front(countInputs(getPrologues().take_front(factor + 1)))
      .drop_front(countInputs(getPrologues().take_front(factor)));
}

static size_t countScales(GemmOp op) {
  return op->hasAttr(GemmOp::kBlocksAttrName) ? op.getFactors().size() : 0;
}

static size_t countMetadata(GemmOp op) {
  return op.isSparse() ? op.getB().size() : 0;
}

size_t GemmOp::countLoopInputs() {
  return countInputs(getPrologues()) + countScales(*this) +
         countMetadata(*this) + picksRows() + (*this)->hasAttr(kRaggedAttrName);
}

OperandRange GemmOp::getLoopOperands() {
  return getOperands().take_front(getFactors().size() + countLoopInputs());
}

OperandRange GemmOp::getEpilogueInputs() {
  return getInputs()
      .drop_front(countLoopInputs())
      .drop_back(getSymbols().size());
}

OperandRange GemmOp::getSymbols() {
  OperandRange inputs = getInputs();
  size_t first = inputs.size();
  while (first > 0 && inputs[first - 1].getType().isIndex())
    --first;
  return inputs.drop_front(first);
}

OperandRole GemmOp::getOperandRole(unsigned operandNumber) {
  size_t end = getFactors().size();
  if (operandNumber < end)
    return {OperandRole::Factor, operandNumber};
  for (unsigned factor : llvm::seq(getPrologues().size()))
    if (operandNumber < (end += countInputs(getPrologues()[factor])))
      return {OperandRole::PrologueInput, factor};
  if (operandNumber < end + countScales(*this))
    return {OperandRole::Scale, unsigned(operandNumber - end)};
  end += countScales(*this);
  if (operandNumber < end + countMetadata(*this))
    return {OperandRole::Metadata, unsigned(1 + operandNumber - end)};
  if (picksRows() && operandNumber == end + countMetadata(*this))
    return {OperandRole::Places};
  end = getLoopOperands().size();
  if (operandNumber < end)
    return {OperandRole::Ends};
  if (operandNumber < end + getEpilogueInputs().size())
    return {OperandRole::EpilogueInput};
  return {operandNumber < getNumOperands() - getOutputs().size()
              ? OperandRole::Symbol
              : OperandRole::Output};
}

void GemmOp::erasePrologue(unsigned factor) {
  Block *body = getPrologue(factor);
  if (!body)
    return;
  getInputsMutable().erase(countInputs(getPrologues().take_front(factor)),
                           getPrologueInputs(factor).size());
  body->erase();
}

Type GemmOp::getFactorType(unsigned factor) {
  Block *body = getPrologue(factor);
  return body ? body->back().getOperand(0).getType()
              : getElementTypeOrSelf(getOperand(factor));
}

Type GemmOp::getSumType() {
  return mlir::tilegemm::getSumType(getFactorType(0));
}

bool GemmOp::isPacked(unsigned factor) {
  Block *body = getPrologue(factor);
  Type element = body ? body->getArgument(0).getType() : nullptr;
  return body && (*this)->hasAttr(kPackedAttrName) &&
         getElementTypeOrSelf(getOperand(factor)).isInteger(32) &&
         element.isIntOrFloat() &&
         llvm::is_contained({4U, 8U}, element.getIntOrFloatBitWidth());
}

ArrayRef<int64_t> GemmOp::getScaleBlocks() {
  auto blocks = (*this)->getAttrOfType<DenseI64ArrayAttr>(kBlocksAttrName);
  return blocks ? blocks.asArrayRef() : ArrayRef<int64_t>();
}

int64_t GemmOp::getPairDistance() {
  auto distance = (*this)->getAttrOfType<IntegerAttr>(kPairsAttrName);
  return distance ? distance.getValue().getLimitedValue(kMaxSize) : 0;
}

std::optional<int> GemmOp::getReducedDim() {
  auto name = (*this)->getAttrOfType<StringAttr>(kReducesAttrName);
  if (!name || (name != "m" && name != "n"))
    return std::nullopt;
  return name == "m" ? kRow : kCol;
}

Ragged GemmOp::getRagged() {
  auto name = (*this)->getAttrOfType<StringAttr>(kRaggedAttrName);
  return !name         ? Ragged::None
         : name == "m" ? Ragged::M
         : name == "k" ? Ragged::K
                       : Ragged::None;
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

int64_t GemmOp::getGroupSize() {
  auto size = (*this)->getAttrOfType<IntegerAttr>(kGroupAttrName);
  return size ? size.getValue().getLimitedValue(INT64_MAX) : 1;
}

int64_t GemmOp::getGroupSize(OpOperand &operand) {
  auto [role, factor] = getOperandRole(operand.getOperandNumber());
  switch (role) {
  case OperandRole::Factor:
    if (isPacked(factor))
      return 32 / getPrologue(factor)
                      ->getArgument(0)
                      .getType()
                      .getIntOrFloatBitWidth();
    return factor > 0 && isSparse() ? 2 : 1;
  case OperandRole::PrologueInput:
    return getGroupSize();
  case OperandRole::Scale:
    return getScaleBlocks().back();
  case OperandRole::Metadata:
    return kSparseDepth;
  default:
    return 1;
  }
}

int64_t GemmOp::getBlockSize(OpOperand &operand) {
  auto [role, factor] = getOperandRole(operand.getOperandNumber());
  return role == OperandRole::Scale ? getScaleBlocks()[factor > 0] : 1;
}

AffineMap GemmOp::getLoopSizes() {
  auto sizes = (*this)->getAttrOfType<AffineMapAttr>(kSizesAttrName);
  return sizes ? sizes.getValue() : AffineMap();
}

unsigned GemmOp::getNumLoops() {
  if (AffineMap sizes = getLoopSizes())
    return sizes.getNumResults();
  return getA().getType().getRank() + 1 + (getRagged() != Ragged::None);
}

OperandAxis GemmOp::getAxis(OpOperand &operand, unsigned dim) {
  unsigned k = getNumLoops() - 1, n = k - 1, m = n - 1;
  OperandRole role = getOperandRole(operand.getOperandNumber());
  if (role.kind == OperandRole::Ends)
    return {0};
  if (role.kind == OperandRole::Places)
    return {m};
  if (picksRows() && operand.getOperandNumber() == 0 && dim == 0)
    return {OperandAxis::kNoLoop};
  // With groups, a matrix may lack the batch dimension.
  if (getRagged() != Ragged::None)
    dim += k - cast<ShapedType>(operand.get().getType()).getRank();
  if (!role.isReadInLoop() || dim < m)
    return {dim};
  if (dim != (role.factor == 0 ? n : m))
    return {dim, getBlockSize(operand)};
  int64_t step = getGroupSize(operand);
  if (role.kind != OperandRole::Factor)
    return {k, step};
  return {k, step, isPacked(role.factor) ? kWordsPerRun : step};
}

AffineMap GemmOp::getMatrixMap(OpOperand &operand) {
  unsigned numLoops = getNumLoops();
  SmallVector<AffineExpr> indices;
  for (unsigned dim : llvm::seq(numLoops - 1)) {
    OperandAxis axis = getAxis(operand, dim);
    indices.push_back(
        getAffineDimExpr(axis.loop, getContext()).floorDiv(axis.step));
  }
  return AffineMap::get(numLoops, getSymbols().size(), indices, getContext());
}

static size_t countArraysBefore(OpOperand &operand) {
  return llvm::count_if(
      operand.getOwner()->getOperands().take_front(operand.getOperandNumber()),
      isArray);
}

AffineMap GemmOp::getIndexingMap(OpOperand &operand) {
  auto maps = (*this)->getAttrOfType<ArrayAttr>(kMapsAttrName);
  if (!maps)
    return getMatrixMap(operand);
  return cast<AffineMapAttr>(maps[countArraysBefore(operand)]).getValue();
}

void GemmOp::setIndexingMap(OpOperand &operand, AffineMap map) {
  auto maps = llvm::to_vector((*this)->getAttrOfType<ArrayAttr>(kMapsAttrName));
  maps[countArraysBefore(operand)] = AffineMapAttr::get(map);
  (*this)->setAttr(kMapsAttrName, ArrayAttr::get(getContext(), maps));
}

//===----------------------------------------------------------------------===//
// On memrefs
//===----------------------------------------------------------------------===//

Problem GemmOp::getProblem(int factorAlignment, int resultAlignment) {
  return ProductStrides(*this).describe(factorAlignment, resultAlignment);
}

bool GemmOp::isSideOperand(OpOperand &operand) {
  OperandRole role = getOperandRole(operand.getOperandNumber());
  auto type = dyn_cast<MemRefType>(operand.get().getType());
  if (!type || !role.isBesideFactor() || getGroupSize(operand) == 1 ||
      getBlockSize(operand) > 1 || llvm::is_contained(type.getShape(), 0) ||
      (getRagged() == Ragged::M && role.factor == 0))
    return false;
  int dim = role.factor ? kCol : kRow;
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  int64_t alongK = strides.end()[-1 - dim];
  return strides.end()[dim - 2] == 1 &&
         (ShapedType::isDynamic(alongK) || alongK > 1);
}

int GemmOp::getAssumedAlignment(unsigned operandNumber) {
  Config config = getConfig()->getValue();
  auto [role, factor] = getOperandRole(operandNumber);
  if (role == OperandRole::Factor)
    return config.align[factor > 0];
  if (role < OperandRole::EpilogueInput) {
    bool isTiled = config.sideTiles &&
                   isSideOperand(getOperation()->getOpOperand(operandNumber)) &&
                   !(role == OperandRole::PrologueInput &&
                     containsFactor(config.pad, factor));
    return isTiled ? kMaxVectorBytes : 1;
  }
  if (role == OperandRole::Output && getReducedDim())
    return 1;
  // An input that runs across the accumulator is read element by element.
  bool isReadAsVectors =
      getContiguousDim(cast<MemRefType>(getOperand(operandNumber).getType())) ==
      getEpilogueDim(config);
  return role == OperandRole::Output || isReadAsVectors ? config.align[2] : 1;
}

void GemmOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  addEffectsOfOperands(*this, effects);
}
