//===- ForeignOps.cpp - Scans, scatters and attention as linalg -----------===//

#include "ForeignOp.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "tilegemm/Conversion/PlainToGPU/Gathers.h"

using namespace mlir;
using namespace mlir::tilegemm;
using At = ImplicitLocOpBuilder;

FailureOr<ForeignOp> ForeignOp::get(Operation *op) {
  ForeignOp result{op, {}, {}};
  auto segments = result.getAttr<DenseI32ArrayAttr>("operandSegmentSizes");
  // The rest of the operands are outputs, with a result each.
  size_t numOutputs = op->getNumResults();
  if (numOutputs == 0 || numOutputs > op->getNumOperands() ||
      (segments && (segments.empty() ||
                    size_t(segments.asArrayRef().back()) != numOutputs)))
    return failure();
  result.inputs = op->getOperands().drop_back(numOutputs);
  result.outputs = op->getOperands().take_back(numOutputs);
  auto isArray = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getElementType().isIntOrIndexOrFloat();
  };
  if (!llvm::all_of(op->getOperandTypes(), isArray) ||
      result.outputs.getTypes() != op->getResultTypes())
    return failure();
  return result;
}

std::optional<int64_t> ForeignOp::getDimension(Value tensor) const {
  auto attr = getAttr<IntegerAttr>("dimension");
  if (!attr || attr.getValue().uge(getRank(tensor)))
    return std::nullopt;
  return attr.getValue().getZExtValue();
}

bool ForeignOp::hasBody(ValueRange tensors, Type result) const {
  if (op->getNumRegions() != 1 || !op->getRegion(0).hasOneBlock())
    return false;
  Block &body = op->getRegion(0).front();
  SmallVector<Type> arguments;
  for (Value tensor : tensors)
    arguments.append(2, getElementTypeOrSelf(tensor));
  return !body.empty() && llvm::equal(body.getArgumentTypes(), arguments) &&
         body.back().getNumResults() == 0 &&
         body.back().getOperandTypes() == TypeRange(result);
}

Value ForeignOp::inlineBody(OpBuilder &builder, ValueRange arguments) const {
  return inlineBlock(builder, op->getRegion(0).front(), arguments);
}

/// The second output carries the running value from one step to the next, which
/// makes the scanned dimension a reduction loop.
Results mlir::tilegemm::lowerScan(At &builder, const ForeignOp &op) {
  if (op.inputs.size() != 1 || op.outputs.size() != 2)
    return {};
  Value input = op.inputs[0];
  Type type = getElementTypeOrSelf(input);
  std::optional<int64_t> dim = op.getDimension(input);
  auto inclusive = op.getAttr<BoolAttr>("inclusive");
  if (!dim || !inclusive || !op.hasBody(input, type) ||
      llvm::any_of(op.outputs, [&](Value output) {
        return getElementTypeOrSelf(output) != type;
      }))
    return {};

  Int size(builder, builder.createOrFold<tensor::DimOp>(input, *dim));
  Value last = size - 1;
  auto buildBody = [&](OpBuilder &body, Location loc, ValueRange elements) {
    At at(loc, body);
    Int step(at, linalg::IndexOp::create(at, *dim));
    Value element = elements[0], running = elements[2];
    Value next = op.inlineBody(at, {running, element});
    next = inclusive.getValue()
               ? arith::SelectOp::create(at, step == 0, element, next)
               : arith::SelectOp::create(at, step == last, running, next);
    linalg::YieldOp::create(
        at, ValueRange{inclusive.getValue() ? next : running, next});
  };
  AffineMap all = builder.getMultiDimIdentityMap(getRank(input));
  SmallVector<utils::IteratorType> loops(getRank(input),
                                         utils::IteratorType::parallel);
  loops[*dim] = utils::IteratorType::reduction;
  return linalg::GenericOp::create(
             builder, op.outputs.getTypes(), input, op.outputs,
             ArrayRef{all, all, all.dropResult(*dim)}, loops, buildBody)
      .getResults();
}

/// The first dimensions of the updates choose a row of the indices, and the
/// others run along the last dimensions of the result.
Results mlir::tilegemm::lowerScatter(At &builder, const ForeignOp &op) {
  if (op.inputs.size() != 2 || op.outputs.size() != 1)
    return {};
  Value updates = op.inputs[0], indices = op.inputs[1], whole = op.outputs[0];
  auto dims = op.getAttr<DenseI64ArrayAttr>("dimension_map");
  auto unique = op.getAttr<BoolAttr>("unique_indices");
  Type type = getElementTypeOrSelf(whole);
  int64_t rank = getRank(whole);
  if (!dims || !op.hasBody(whole, type) ||
      getElementTypeOrSelf(updates) != type ||
      !getElementTypeOrSelf(indices).isSignlessIntOrIndex() ||
      llvm::any_of(dims.asArrayRef(),
                   [&](int64_t dim) { return dim < 0 || dim >= rank; }))
    return {};
  // IREE leaves the last dimension out if rows have one index.
  bool hasRows = op.isFromTorch() || dims.size() != 1 ||
                 getRank(updates) != getRank(indices) + rank - 1;
  int64_t numBatchDims = getRank(indices) - hasRows;
  int64_t firstSliced = rank - (getRank(updates) - numBatchDims);
  if (numBatchDims < 0 || firstSliced < 0 || firstSliced > rank)
    return {};
  for (int64_t dim : llvm::seq(getRank(indices))) {
    Value size = builder.createOrFold<tensor::DimOp>(indices, dim);
    assertSizes(builder, builder.getLoc(), arith::CmpIPredicate::eq, size,
                dim < numBatchDims
                    ? builder.createOrFold<tensor::DimOp>(updates, dim)
                    : arith::ConstantIndexOp::create(builder, dims.size()),
                "the indices of a scatter disagree with its updates");
  }

  auto locate = [&](At &at, ArrayRef<Int> point) {
    Int zero(at, arith::ConstantIndexOp::create(at, 0));
    SmallVector<Int> place(firstSliced, zero);
    llvm::append_range(place, point.drop_front(numBatchDims));
    for (auto [column, dim] : llvm::enumerate(dims.asArrayRef())) {
      SmallVector<Int> row(point.take_front(numBatchDims));
      if (hasRows)
        row.push_back(zero + int64_t(column));
      place[dim] = place[dim] + getValueOrCreateCastToIndexLike(
                                    at, at.getLoc(), at.getIndexType(),
                                    extractAt(at, indices, row));
    }
    return place;
  };
  auto combine = [&](At &at, Value update, Value old) {
    return op.inlineBody(at, {update, old});
  };
  Scatter scatter{locate, combine, {}, /*skipsOutside=*/!op.isFromTorch()};
  if (unique && !unique.getValue())
    for (int64_t dim : llvm::seq(getRank(updates)))
      if (dim < numBatchDims ||
          llvm::is_contained(dims.asArrayRef(),
                             dim - numBatchDims + firstSliced))
        scatter.orderedDims.push_back(dim);
  return {scatter.build(builder, updates, whole)};
}

/// Sums `lhs` times `rhs` in `type`, over the last dimension of `lhs` and over
/// dimension `reduced` of the two last of `rhs`.
static Value multiply(At &builder, Value lhs, Value rhs, int64_t reduced,
                      Type type) {
  unsigned m = getRank(lhs) - 2, n = m + 1, k = m + 2;
  auto getMap = [&](unsigned row, unsigned column) {
    auto loops = llvm::to_vector(llvm::seq(m));
    loops.append({row, column});
    return AffineMap::getMultiDimMapWithTargets(k + 1, loops,
                                                builder.getContext());
  };
  auto sizes = tensor::getMixedSizes(builder, builder.getLoc(), lhs);
  sizes.back() =
      tensor::getMixedSize(builder, builder.getLoc(), rhs, m + 1 - reduced);
  Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
  Value empty = tensor::EmptyOp::create(builder, sizes, type);
  Value zeros = linalg::FillOp::create(builder, zero, empty).getResult(0);
  return linalg::ContractOp::create(
             builder, zeros.getType(), ValueRange{lhs, rhs}, zeros,
             builder.getAffineMapArrayAttr(
                 {getMap(m, k), reduced ? getMap(n, k) : getMap(k, n),
                  getMap(m, n)}))
      .getResult(0);
}

static Value mapElements(At &builder, ValueRange inputs, Type type,
                         function_ref<Value(At &, ValueRange)> compute) {
  Value empty = tensor::EmptyOp::create(
      builder, tensor::getMixedSizes(builder, builder.getLoc(), inputs[0]),
      type);
  return linalg::MapOp::create(
             builder, inputs, empty,
             [&](OpBuilder &body, Location loc, ValueRange in) {
               At at(loc, body);
               linalg::YieldOp::create(at, compute(at, in));
             })
      ->getResult(0);
}

/// softmax(Q Kᵀ / sqrt(depth) + mask) V, where false in a mask of i1 hides a
/// key.
Results mlir::tilegemm::lowerAttention(At &builder, const ForeignOp &op) {
  if (!op.isFromTorch() || op.inputs.size() < 3 || op.inputs.size() > 4 ||
      op.outputs.size() != 1)
    return {};
  Value query = op.inputs[0], output = op.outputs[0];
  int64_t rank = getRank(query);
  Type narrow = getElementTypeOrSelf(query);
  if (rank < 2 || !isa<FloatType>(narrow) ||
      llvm::any_of(
          op.op->getOperands(),
          [&](Value operand) { return getRank(operand) != rank; }))
    return {};
  Type wide = narrow.isF64() ? narrow : builder.getF32Type();
  auto convert = [](At &at, Value scalar, Type type) {
    return convertScalarToDtype(at, at.getLoc(), scalar, type,
                                /*isUnsignedCast=*/false);
  };
  auto round = [&](Value tensor, Type type) {
    return mapElements(builder, tensor, type, [&](At &at, ValueRange in) {
      return convert(at, in[0], type);
    });
  };

  Value depth = arith::IndexCastOp::create(
      builder, builder.getI64Type(),
      builder.createOrFold<tensor::DimOp>(query, rank - 1));
  Value root = math::SqrtOp::create(builder, convert(builder, depth, wide));
  SmallVector<Value> scores = {multiply(builder, query, op.inputs[1], 1, wide)};
  llvm::append_range(scores, op.inputs.drop_front(3));
  Value masked =
      mapElements(builder, scores, wide, [&](At &at, ValueRange in) -> Value {
        Value score = arith::DivFOp::create(at, in[0], root);
        if (scores.size() == 1)
          return score;
        if (!in[1].getType().isInteger(1))
          return arith::AddFOp::create(at, score, convert(at, in[1], wide));
        Value hidden = arith::ConstantOp::create(
            at,
            at.getFloatAttr(wide, -std::numeric_limits<double>::infinity()));
        return arith::SelectOp::create(at, in[1], score, hidden);
      });
  Value weights = linalg::SoftmaxOp::create(builder, masked.getType(), masked,
                                            masked, rank - 1)
                      ->getResult(0);
  Value sums = multiply(builder, round(weights, narrow), op.inputs[2], 0, wide);
  return {builder.createOrFold<tensor::CastOp>(
      output.getType(), round(sums, getElementTypeOrSelf(output)))};
}
