//===- GemmVerifier.cpp - What a gemm must satisfy ------------------------===//

#include "Verifiers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/StorageTypes.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// With groups, only what differs from one to the next has a batch dimension.
static LogicalResult verifyRank(GemmOp op, OpOperand &operand) {
  int64_t own = cast<ShapedType>(operand.get().getType()).getRank(),
          rank = op.getNumLoops() - 1;
  OperandRole role = op.getOperandRole(operand.getOperandNumber());
  Ragged ragged = op.getRagged();
  if (role.kind == OperandRole::Ends || role.kind == OperandRole::Places)
    rank = 1;
  else if (ragged != Ragged::None && role.kind == OperandRole::EpilogueInput)
    rank = std::clamp<int64_t>(own, 2, 3);
  else if (ragged == Ragged::M)
    rank = role.isReadInLoop() && role.factor > 0 ? 3 : 2;
  else if (ragged == Ragged::K)
    rank = role.isReadInLoop() ? 2 : 3;
  if (own == rank)
    return success();
  if (ragged != Ragged::None)
    return op.emitOpError() << "needs operand " << operand.getOperandNumber()
                            << " to have rank " << rank << ", not " << own;
  return op.emitOpError() << "needs matrices of one rank, but has " << rank
                          << " and " << own;
}

/// Checks that all static sizes of each batch dimension, M, N and K agree.
static LogicalResult verifySizes(GemmOp op) {
  if (op.getA().getType().getRank() < 2 || !op.getSymbols().empty())
    return op.emitOpError("needs 'indexing_maps' and 'loop_sizes' for symbols, "
                          "and for tensors that are not matrices");
  SmallVector<std::tuple<OperandAxis, int64_t, unsigned>> stated;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isArray(operand.get()))
      continue;
    if (failed(verifyRank(op, operand)))
      return failure();
    for (auto [dim, size] :
         llvm::enumerate(cast<ShapedType>(operand.get().getType()).getShape()))
      if (OperandAxis axis = op.getAxis(operand, dim);
          ShapedType::isStatic(size) && axis.loop != OperandAxis::kNoLoop)
        stated.push_back({axis, size, operand.getOperandNumber()});
  }

  // The operands that have an element for each step come first, as they tell a
  // loop's size exactly.
  llvm::sort(stated, [](const auto &lhs, const auto &rhs) {
    return std::pair(std::get<0>(lhs).step, std::get<2>(lhs)) <
           std::pair(std::get<0>(rhs).step, std::get<2>(rhs));
  });
  int64_t m = op.getNumLoops() - 3;
  SmallVector<int64_t> sizes(op.getNumLoops(), ShapedType::kDynamic);
  for (auto [axis, size, number] : stated) {
    int64_t &known = sizes[axis.loop];
    StringRef name = axis.loop < m ? "a batch size"
                                   : StringRef("MNK").substr(axis.loop - m, 1);
    if (size > kMaxSize)
      return op.emitOpError() << "has " << name << " of " << size
                              << ", but the limit is " << kMaxSize;
    if (ShapedType::isDynamic(known) || axis.getSize(known) == size) {
      known = axis.step == 1 ? size : known;
      continue;
    }
    if (axis.step == 1)
      return op.emitOpError() << "has operands that disagree on " << name
                              << ": " << known << " and " << size;
    return op.emitOpError() << "needs operand " << number << " to have "
                            << axis.getSize(known) << " elements along " << name
                            << ", which is " << known << ", not " << size;
  }
  return success();
}

static LogicalResult verifyMap(GemmOp op, OpOperand &operand) {
  AffineMap map = op.getIndexingMap(operand), matrix = op.getMatrixMap(operand);
  auto type = cast<ShapedType>(operand.get().getType());
  auto fail = [&] {
    return op.emitOpError()
           << "needs the map of operand " << operand.getOperandNumber();
  };
  if (map.getNumDims() != matrix.getNumDims() ||
      map.getNumSymbols() != matrix.getNumSymbols() ||
      (map.getNumResults() != type.getRank() && map.getNumResults() != 1))
    return fail() << " to take all loops and symbols, and to give its indices";
  for (unsigned loop : llvm::seq(map.getNumDims()))
    if (map.isFunctionOfDim(loop) && !matrix.isFunctionOfDim(loop))
      return fail() << " to use only the loops of its matrix";
  SmallVector<int64_t> shape(type.getShape());
  if (map.getNumResults() == 1)
    shape = {type.hasStaticShape() ? type.getNumElements()
                                   : ShapedType::kDynamic};
  int64_t group = op.getGroupSize(operand);
  SmallVector<AffineExpr> counts(op.getLoopSizes().getResults());
  if (op.getOperandRole(operand.getOperandNumber()).isReadInLoop())
    for (unsigned dim : llvm::seq(matrix.getNumResults()))
      if (OperandAxis axis = op.getAxis(operand, dim); axis.step > 1)
        counts.back() = axis.getSize(counts.back());
  for (auto [expr, size] : llvm::zip_equal(map.getResults(), shape)) {
    std::optional<LinearIndex> index =
        getLinearIndex(expr, map.getNumDims(), group);
    if (!index)
      return fail() << " to be linear in the loops"
                    << (group > 1 ? ", with k floordiv group_size for k" : "");
    if (!mayBeInBounds(*index, counts, size))
      return fail() << " to stay within it";
  }
  return success();
}

static LogicalResult verifyMaps(GemmOp op) {
  auto maps = op->getAttrOfType<ArrayAttr>(GemmOp::kMapsAttrName);
  AffineMap sizes = op.getLoopSizes();
  if (!op.hasPureTensorSemantics())
    return op.emitOpError("takes maps only on tensors; memrefs have strides");
  if (!maps || !llvm::all_of(maps, llvm::IsaPred<AffineMapAttr>) ||
      int64_t(maps.size()) != llvm::count_if(op.getOperands(), isArray))
    return op.emitOpError("needs 'indexing_maps' with a map for each tensor");
  if (!sizes || sizes.getNumDims() != 0 || sizes.getNumResults() < 3 ||
      sizes.getNumSymbols() != op.getSymbols().size())
    return op.emitOpError("needs 'loop_sizes', a map from its symbols to the "
                          "batch sizes, M, N and K");
  for (OpOperand &operand : op->getOpOperands())
    if (isArray(operand.get()) && failed(verifyMap(op, operand)))
      return failure();
  return success();
}

static LogicalResult verifyTensors(GemmOp op) {
  for (Type type : op.getOperandTypes())
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      if (tensor.getEncoding() ||
          !isTileElement(getStorageType(tensor.getElementType())))
        return op.emitOpError()
               << "takes tensors without an encoding, of index "
                  "or of up to 8, 16, 32 or 64 bits, not "
               << type;
  if (op.getResultTypes() != op.getOutputs().getTypes())
    return op.emitOpError("needs a result of the type of each output");
  return success();
}

/// The operands' roles and the factors' types follow from the prologues.
static LogicalResult verifyPrologueShapes(GemmOp op) {
  if (!op.getPrologues().empty() &&
      op.getPrologues().size() != op.getFactors().size())
    return op.emitOpError(
        "needs no region for prologues, or one for each factor");
  size_t numInputs = 0;
  for (Region *region : op.getRegions()) {
    if (region->empty())
      continue;
    Block &body = region->front();
    if (body.empty() || !isa<YieldOp>(body.back()))
      return op.emitOpError("needs regions that end in tilegemm.yield");
    if (region == &op.getEpilogue())
      continue;
    if (body.getNumArguments() == 0 || body.back().getNumOperands() != 1)
      return op.emitOpError(
          "needs a prologue to take its factor's element, and to yield one");
    numInputs += body.getNumArguments() - 1;
  }
  if (numInputs > op.getInputs().size() - op.getSymbols().size())
    return op.emitOpError() << "has prologues that take " << numInputs
                            << " inputs, but fewer in 'ins'";

  Attribute group = op->getAttr(GemmOp::kGroupAttrName);
  int64_t size = op.getGroupSize();
  if (group && (size < GemmOp::kLeastGroup || size > kMaxSize ||
                size % GemmOp::kLeastGroup))
    return op.emitOpError() << "needs a 'group_size' that is a multiple of "
                            << GemmOp::kLeastGroup << ", up to " << kMaxSize;
  return success();
}

/// The attributes that add to `ins`, on which the operands' roles depend too.
static LogicalResult verifyRoleAttributes(GemmOp op) {
  for (StringRef name : {GemmOp::kBlocksAttrName, GemmOp::kSparseAttrName,
                         GemmOp::kRaggedAttrName, GemmOp::kPairsAttrName,
                         GemmOp::kReducesAttrName})
    if (op->hasAttr(name) && !op.hasPureBufferSemantics())
      return op.emitOpError() << "takes '" << name << "' only on memrefs";
  ArrayRef<int64_t> blocks = op.getScaleBlocks();
  auto isSize = [](int64_t size) { return size > 0 && size <= kMaxSize; };
  if (op->hasAttr(GemmOp::kBlocksAttrName) &&
      (blocks.size() != 3 || !llvm::all_of(blocks, isSize) || blocks[2] % 32))
    return op.emitOpError("needs 'scale_blocks' to be array<i64: m, n, k>, "
                          "where all are positive and k is a multiple of 32");
  if (op->hasAttr(GemmOp::kRaggedAttrName) && op.getRagged() == Ragged::None)
    return op.emitOpError(R"(needs 'ragged' to be "m" or "k")");
  if (op.picksRows() &&
      (op.getRagged() != Ragged::M || op.getPrologue(0) || !blocks.empty()))
    return op.emitOpError("takes 'picks_rows' only with a ragged M, and with "
                          "no prologue or scales of A");
  if (op.countLoopInputs() > op.getInputs().size() - op.getSymbols().size())
    return op.emitOpError()
           << "needs " << op.countLoopInputs()
           << " operands in 'ins' before the epilogue's, but has fewer";

  for (auto [number, operand] : llvm::enumerate(op.getLoopOperands())) {
    OperandRole::Kind role = op.getOperandRole(number).kind;
    bool isScale = role == OperandRole::Scale;
    Type element = getElementTypeOrSelf(operand);
    if (role >= OperandRole::Scale &&
        !(isArray(operand) &&
          (isScale ? element.isF32() : element.isSignlessInteger(32))))
      return op.emitOpError()
             << "needs operand " << number << " to be a memref of "
             << (isScale ? "f32" : "i32");
  }
  return success();
}

/// What the tensor cores cannot combine.
static LogicalResult verifyCombination(GemmOp op) {
  Type type = op.getFactorType(0);
  bool isHalf = type.isF16() || type.isBF16();
  auto numbers = llvm::seq<unsigned>(1, op.getFactors().size());
  auto hasPrologue = [&](unsigned factor) { return op.getPrologue(factor); };
  if (op->hasAttr(GemmOp::kPackedAttrName) &&
      (!isHalf || op.isPacked(0) == op.isPacked(1) ||
       !llvm::all_equal(llvm::map_range(op.getBMutable(), [&](OpOperand &b) {
         return op.getGroupSize(b);
       }))))
    return op.emitOpError(
        "is 'packed', so either A or each B alike must be i32, with a prologue "
        "that takes 4 or 8 bits and yields f16 or bf16");
  if (op.isSparse() &&
      (!isHalf || op.isPacked(0) || llvm::any_of(numbers, hasPrologue)))
    return op.emitOpError("is 'sparse', so each B must be f16 or bf16 without "
                          "a prologue, and A cannot be packed");
  if (!op.getScaleBlocks().empty() &&
      (type.isInteger() || type.getIntOrFloatBitWidth() > 16))
    return op.emitOpError(
        "takes 'scale_blocks' only for floats of 8 or 16 bits");
  if (op.getRagged() == Ragged::M && !op.getScaleBlocks().empty() &&
      op.getScaleBlocks().front() != 1)
    return op.emitOpError("needs a scale for each row of a ragged M");
  if (op.getRagged() == Ragged::K &&
      (op.countLoopInputs() > 1 || hasPrologue(0) ||
       llvm::any_of(numbers, hasPrologue)))
    return op.emitOpError(
        "takes no prologue, scales or metadata with a ragged K");
  return success();
}

/// The attributes with which an epilogue looks beyond its element.
static LogicalResult verifyReach(GemmOp op) {
  bool pairs = op->hasAttr(GemmOp::kPairsAttrName),
       reduces = op->hasAttr(GemmOp::kReducesAttrName);
  if (!pairs && !reduces)
    return success();
  if (op.getRagged() != Ragged::None)
    return op.emitOpError("takes neither 'pairs' nor 'reduces' with groups");
  int64_t n =
      cast<ShapedType>(op.getOutputs().front().getType()).getShape().back();
  if (pairs &&
      (!llvm::isPowerOf2_64(op.getPairDistance()) || op.getB().size() != 1 ||
       ShapedType::isDynamic(n) || n % (2 * op.getPairDistance())))
    return op.emitOpError("needs 'pairs' to be a power of two, twice which "
                          "divides a static N, and needs just one B");
  if (!reduces)
    return success();
  std::optional<int> dim = op.getReducedDim();
  if (!dim)
    return op.emitOpError(R"(needs 'reduces' to be "m" or "n")");
  // Without a size there, an output would have no element to take the result.
  if (cast<ShapedType>(op.getOutputs().front().getType())
          .getShape()
          .end()[*dim - 2] <= 0)
    return op.emitOpError("'reduces' only a static size that is not 0");
  Block &body = op.getEpilogue().front();
  for (auto [output, yielded] :
       llvm::zip(op.getOutputs(), body.back().getOperands()))
    if (!yielded.getDefiningOp<CombineOp>() ||
        output.getDefiningOp<UnfoldOp>() ||
        cast<MemRefType>(output.getType())
                .getStridesAndOffset()
                .first.end()[*dim - 2] != 0)
      return op.emitOpError(
          "'reduces', so each output must have stride 0 along "
          "that dimension, and take the result of a combine");
  return success();
}

LogicalResult GemmOp::verify() {
  if (getB().empty() || getOutputs().empty())
    return emitOpError("needs at least one B and one output");
  if (failed(verifyPrologueShapes(*this)) ||
      failed(verifyRoleAttributes(*this)))
    return failure();
  Type elementType = getFactorType(0);
  if (!getInputType(elementType))
    return emitOpError() << "multiplies " << InputType::listFormats()
                         << ", not " << elementType;
  for (unsigned factor : llvm::seq<unsigned>(1, getFactors().size()))
    if (getInputType(getFactorType(factor)) != getInputType(elementType))
      return emitOpError() << "needs A and B of one element type, but has "
                           << elementType << " and " << getFactorType(factor)
                           << "; convert one in a prologue";
  if (failed(verifyCombination(*this)))
    return failure();
  bool onTensors = hasPureTensorSemantics();
  if (!onTensors && (!hasPureBufferSemantics() || getNumResults() != 0))
    return emitOpError("takes either tensors or memrefs, and not both");
  if (onTensors && failed(verifyTensors(*this)))
    return failure();
  bool hasMaps =
      (*this)->hasAttr(kMapsAttrName) || (*this)->hasAttr(kSizesAttrName);
  return hasMaps ? verifyMaps(*this) : verifySizes(*this);
}

LogicalResult GemmOp::verifyRegions() {
  auto getElements = [](ValueRange values, SmallVector<Type> types = {}) {
    for (Value value : values)
      types.push_back(getElementTypeOrSelf(value));
    return types;
  };
  for (auto [factor, region] : llvm::enumerate(getPrologues())) {
    if (region.empty())
      continue;
    Value element =
        isPacked(factor) ? region.getArgument(0) : getOperand(factor);
    if (failed(verifyScalarRegion(
            *this, region,
            getElements(getPrologueInputs(factor), getElements(element)),
            getFactorType(factor))))
      return failure();
  }
  if (failed(verifyReach(*this)))
    return failure();
  SmallVector<Type> sums(getB().size(), getSumType());
  if (getPairDistance())
    sums.append({getSumType(), IntegerType::get(getContext(), 32)});
  return verifyScalarRegion(*this, getEpilogue(),
                            getElements(getEpilogueInputs(), sums),
                            getElements(getOutputs()));
}
