//===- Weights.cpp - Constants as kernels read them best ------------------===//

#include "Weights.h"

#include "Interpreter.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

Value Weights::create(Operation *before, ShapedType type,
                      AsmResourceBlob blob) {
  OpBuilder builder(before);
  auto constant = arith::ConstantOp::create(
      builder, before->getLoc(),
      DenseResourceElementsAttr::get(type, "folded_" + std::to_string(count++),
                                     std::move(blob)));
  made.insert(constant.getValue());
  return constant;
}

/// A chain of ops on a weight would otherwise keep a copy of it for each.
void Weights::release(ValueRange values) {
  SetVector<Operation *> pending;
  for (Value value : values)
    pending.insert(value.getDefiningOp());
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (!op || !op->use_empty())
      continue;
    DenseResourceElementsAttr blob;
    if (matchPattern(op, m_Constant(&blob)) && made.erase(blob))
      blob.getRawHandle().getResource()->setBlob({});
    else if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
      pending.insert(op->getOperand(0).getDefiningOp());
    else
      continue;
    laidOut.erase(op->getResult(0));
    op->erase();
  }
}

static void stateMaps(GemmOp gemm) {
  if (gemm.getLoopSizes())
    return;
  OpBuilder builder(gemm);
  SmallVector<OpFoldResult> sizes =
      tensor::getMixedSizes(builder, gemm.getLoc(), gemm.getOutputs().front());
  int64_t last = sizes.size() - 1;
  // K is static if either factor says so.
  bool isOfB = gemm.isPacked(0) ||
               (!gemm.isPacked(1) && gemm.getA().getType().isDynamicDim(last));
  sizes.push_back(
      isOfB ? tensor::getMixedSize(builder, gemm.getLoc(), gemm.getB().front(),
                                   last - 1)
            : tensor::getMixedSize(builder, gemm.getLoc(), gemm.getA(), last));
  SmallVector<AffineExpr> exprs;
  for (OpFoldResult size : sizes) {
    std::optional<int64_t> known = getConstantIntValue(size);
    exprs.push_back(
        known ? builder.getAffineConstantExpr(*known)
              : builder.getAffineSymbolExpr(gemm.getSymbols().size()));
    if (!known)
      gemm.getInputsMutable().append(cast<Value>(size));
  }
  SmallVector<AffineMap> maps;
  for (OpOperand &operand : gemm->getOpOperands())
    if (isa<ShapedType>(operand.get().getType()))
      maps.push_back(gemm.getMatrixMap(operand));
  gemm->setAttr(GemmOp::kMapsAttrName, builder.getAffineMapArrayAttr(maps));
  gemm->setAttr(GemmOp::kSizesAttrName,
                AffineMapAttr::get(AffineMap::get(0, gemm.getSymbols().size(),
                                                  exprs, gemm.getContext())));
}

std::optional<WeightLayout> WeightLayout::get(GemmOp gemm, OpOperand &operand) {
  auto type = dyn_cast<ShapedType>(operand.get().getType());
  std::optional<ConstantArray> array =
      type ? ConstantArray::get(operand.get()) : std::nullopt;
  if (!array || !array->data || !type.hasStaticShape())
    return std::nullopt;
  AffineMap map = gemm.getIndexingMap(operand);
  AffineExpr address = getAffineConstantExpr(0, gemm.getContext());
  SmallVector<int64_t> sizes(map.getNumDims(), 1);
  for (auto [dim, index] : llvm::enumerate(map.getResults())) {
    address = address * type.getDimSize(dim) + index;
    if (!gemm.getLoopSizes())
      sizes[gemm.getAxis(operand, dim).loop] = type.getDimSize(dim);
  }
  int64_t group = gemm.getGroupSize(operand);
  LinearIndex linear = *getLinearIndex(address, map.getNumDims(), group);
  auto offset = dyn_cast<AffineConstantExpr>(linear.offset);
  if (!offset)
    return std::nullopt;
  WeightLayout layout{offset.getValue(), sizes};
  for (auto [loop, step] : llvm::enumerate(linear.steps)) {
    auto stride = dyn_cast<AffineConstantExpr>(step);
    if (!stride)
      return std::nullopt;
    layout.strides.push_back(stride.getValue());
    if (!gemm.getLoopSizes() || step == 0)
      continue;
    auto size =
        dyn_cast<AffineConstantExpr>(gemm.getLoopSizes().getResult(loop));
    if (!size)
      return std::nullopt;
    layout.sizes[loop] =
        llvm::divideCeil(size.getValue(), loop + 1 == sizes.size() ? group : 1);
  }
  int64_t numElements = ShapedType::getNumElements(layout.sizes);
  if (numElements == 0 || numElements > type.getNumElements())
    return std::nullopt;
  return layout;
}

/// Copies are fastest from aligned rows, and the tensor cores take bytes only
/// with K contiguous. A kernel would rather copy any other factor first.
bool WeightLayout::suitsKernels(int64_t elementBytes) const {
  size_t k = sizes.size() - 1;
  auto isAligned = [&](int64_t elements) {
    return elements >= 0 && elements * elementBytes % kMaxVectorBytes == 0;
  };
  bool hasRows = false;
  for (auto [loop, size, stride] : llvm::enumerate(sizes, strides)) {
    if (size == 1)
      continue;
    if (stride == 1 && !hasRows &&
        (loop == k || (loop + 2 >= k && elementBytes > 1)))
      hasRows = true;
    else if (!isAligned(stride))
      return false;
  }
  return (hasRows && isAligned(offset)) || sizes[k] == 1;
}

Value Weights::getRows(Value weight, Rows wanted) {
  const WeightLayout &from = wanted.from;
  for (const Rows &rows : laidOut[weight])
    if (rows.from == from && rows.inner == wanted.inner &&
        rows.perWord == wanted.perWord)
      return rows.matrix;

  ConstantArray array = *ConstantArray::get(weight);
  int perWord = wanted.perWord;
  Type element = perWord > 1 ? IntegerType::get(weight.getContext(), 32)
                             : getElementTypeOrSelf(weight);
  int64_t length = from.sizes[wanted.inner], bytes = getStorageBytes(element);
  int64_t numRows = ShapedType::getNumElements(from.sizes) / length;
  int64_t pitch =
      llvm::alignTo(llvm::divideCeil(length, perWord), kMaxVectorBytes / bytes);
  auto type = RankedTensorType::get({numRows, pitch}, element);
  AsmResourceBlob blob = allocateArray(type);
  char *row = blob.getMutableData().data();
  for (int64_t number : llvm::seq(numRows)) {
    int64_t start = from.offset;
    for (size_t loop : llvm::reverse(llvm::seq(from.sizes.size())))
      if (loop != wanted.inner) {
        start += number % from.sizes[loop] * from.strides[loop];
        number /= from.sizes[loop];
      }
    for (int64_t i = 0; i < length; ++i) {
      uint64_t bits = array.read(start + i * from.strides[wanted.inner]);
      if (perWord == 1) {
        std::memcpy(row + i * bytes, &bits, bytes);
        continue;
      }
      auto [word, firstBit] = findPackedPlace(i, perWord);
      row[word * bytes + firstBit / 8] |= (bits & llvm::maxUIntN(32 / perWord))
                                          << firstBit % 8;
    }
    row += pitch * bytes;
  }
  wanted.matrix = create(weight.getDefiningOp(), type, std::move(blob));
  return laidOut[weight].emplace_back(wanted).matrix;
}

void Weights::rewrite(GemmOp gemm, OpOperand &given, Rows rows) {
  // Stating the maps may add operands, and so move them all.
  unsigned number = given.getOperandNumber();
  stateMaps(gemm);
  OpOperand &operand = gemm->getOpOperand(number);
  Value old = operand.get();
  operand.set(getRows(old, rows));

  size_t numLoops = rows.from.sizes.size();
  auto getIndex = [&](size_t loop) {
    return getAffineDimExpr(loop, gemm.getContext())
        .floorDiv(loop + 1 == numLoops ? gemm.getGroupSize(operand) : 1);
  };
  AffineExpr row = getAffineConstantExpr(0, gemm.getContext());
  for (auto [loop, size] : llvm::enumerate(rows.from.sizes))
    if (size != 1 && loop != rows.inner)
      row = row * size + getIndex(loop);
  gemm.setIndexingMap(
      operand, AffineMap::get(numLoops, gemm.getSymbols().size(),
                              {row, getIndex(rows.inner)}, gemm.getContext()));
  release(old);
}

/// Whether a kernel with `request` can take a packed factor.
static bool takesPacked(GemmOp gemm, const Config &request) {
  constexpr int deepestRun = 8 * kWordsPerRun;
  const InputType &type = *getInputType(gemm.getFactorType(0));
  return type.bits == 16 &&
         type.findAtom(MmaKind::MmaSync, &request.getGpu()) &&
         !(request.mma.isSet() && request.mma == MmaKind::Ffma) &&
         !request.pad.isSet() && request.tile[2] % deepestRun == 0;
}

/// All of `factors` are packed, or none is.
bool Weights::pack(GemmOp gemm, MutableArrayRef<OpOperand> factors) {
  SmallVector<Rows, 0> all;
  for (OpOperand &factor : factors) {
    Type element = getElementTypeOrSelf(factor.get());
    std::optional<WeightLayout> from = WeightLayout::get(gemm, factor);
    int bits = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 0;
    if (!from || !gemm.getPrologue(factor.getOperandNumber()) ||
        (bits != 4 && bits != 8) || from->sizes.back() == 1 ||
        (!all.empty() && all.front().perWord != 32 / bits))
      return false;
    all.push_back({*from, from->sizes.size() - 1, 32 / bits});
  }
  unsigned first = factors.front().getOperandNumber();
  stateMaps(gemm);
  gemm->setAttr(GemmOp::kPackedAttrName, UnitAttr::get(gemm.getContext()));
  for (auto [index, rows] : llvm::enumerate(all))
    rewrite(gemm, gemm->getOpOperand(first + index), rows);
  return true;
}

void Weights::layOut(GemmOp gemm, const Config &request) {
  if (!gemm->hasAttr(GemmOp::kPackedAttrName) && takesPacked(gemm, request) &&
      !pack(gemm, gemm.getBMutable()))
    pack(gemm, gemm.getAMutable());

  for (unsigned number : llvm::seq<unsigned>(gemm.getLoopOperands().size())) {
    OpOperand &operand = gemm->getOpOperand(number);
    auto [role, factor] = gemm.getOperandRole(number);
    bool isFactor = role == OperandRole::Factor;
    if (isFactor == (gemm.getGroupSize(operand) > 1))
      continue;
    std::optional<WeightLayout> from = WeightLayout::get(gemm, operand);
    if (!from)
      continue;
    // The ring takes scales only in rows along M or N.
    size_t k = from->sizes.size() - 1, own = factor ? k - 1 : k - 2;
    if (isFactor ? !from->suitsKernels(
                       getStorageBytes(getElementTypeOrSelf(operand.get())))
                 : from->sizes[own] > 1 && from->sizes[k] > 1)
      rewrite(gemm, operand, {*from, isFactor ? k : own, /*perWord=*/1});
  }
}
