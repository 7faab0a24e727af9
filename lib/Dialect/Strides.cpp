//===- Strides.cpp - From memrefs' layouts to problems --------------------===//

#include "tilegemm/Dialect/Strides.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

MatrixStrides::MatrixStrides(MemRefType type)
    : elementBytes(getSizeInBytes(type.getElementType())),
      contiguousDim(getContiguousDim(type)), sizes(type.getShape()) {
  std::tie(strides, offset) = type.getStridesAndOffset();
}

Operand MatrixStrides::describe(int hoped) const {
  int bytes = elementBytes;
  if (!contiguousDim)
    return {bytes, kCol, bytes, bytes};
  if (llvm::is_contained(sizes, 0))
    return {bytes, *contiguousDim};

  auto getAlignment = [&](int64_t elements) -> int {
    if (ShapedType::isDynamic(elements))
      return std::max(hoped, bytes);
    return std::gcd(elements % kMaxVectorBytes * bytes, kMaxVectorBytes);
  };
  size_t contiguous = sizes.size() - 2 + *contiguousDim;
  int alignment = getAlignment(offset);
  for (auto [dim, size, stride] : llvm::enumerate(sizes, strides))
    if (dim != contiguous && size != 1)
      alignment = std::min(alignment, getAlignment(stride));
  return {bytes, *contiguousDim, alignment, getAlignment(sizes[contiguous])};
}

/// About the instructions for two elements. What is done to the inputs alone is
/// mostly shared by many, and to widen an integer takes none.
static int countPrologueSteps(GemmOp gemm, unsigned factor) {
  constexpr int toRead = 2, toDecode = 3, forFunction = 80;
  Block *body = gemm.getPrologue(factor);
  if (!body)
    return 0;
  int steps = toRead;
  DenseSet<Value> varying = {body->getArgument(0)};
  for (Operation &op : body->without_terminator()) {
    if (llvm::none_of(op.getOperands(),
                      [&](Value value) { return varying.contains(value); }))
      continue;
    varying.insert_range(op.getResults());
    Type from = op.getOperand(0).getType();
    if (isa<arith::ExtFOp, arith::ScalingExtFOp>(op) &&
        from.getIntOrFloatBitWidth() <= 8)
      steps += toDecode;
    else if (isa<arith::DivFOp, arith::RemFOp>(op) ||
             (isa<math::MathDialect>(op.getDialect()) &&
              !isa<math::AbsFOp, math::FmaOp>(op)))
      steps += forFunction;
    else
      steps += !isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
                    arith::BitcastOp>(op);
  }
  return steps;
}

/// The inputs without groups, but with an element for each step of K.
static int countPrologueLoads(GemmOp gemm, unsigned factor) {
  if (gemm.getGroupSize() > 1)
    return 0;
  return llvm::count_if(gemm.getPrologueInputs(factor), [&](Value input) {
    auto type = dyn_cast<MemRefType>(input.getType());
    return type &&
           type.getStridesAndOffset().first.end()[factor ? -2 : -1] != 0;
  });
}

/// Exporters state GELU so.
static bool isFunctionOfHalves(Operation &op) {
  return isa<math::ErfOp, math::TanhOp, math::ExpOp>(op) &&
         isa<Float16Type, BFloat16Type>(op.getResult(0).getType());
}

ProductStrides::ProductStrides(GemmOp gemm)
    : type(getInputType(gemm.getFactorType(0))), groupSize(gemm.getGroupSize()),
      scaleDepth(gemm.getScaleBlocks().empty() ? 0
                                               : gemm.getScaleBlocks().back()),
      pairDistance(gemm.getPairDistance()), ragged(gemm.getRagged()),
      picksRows(gemm.picksRows()), reduces(gemm.getReducedDim()),
      hasLongEpilogue(
          llvm::any_of(gemm.getEpilogue().getOps(), isFunctionOfHalves)) {
  for (OpOperand &operand : gemm->getOpOperands()) {
    auto matrix = dyn_cast<MemRefType>(operand.get().getType());
    OperandRole role = gemm.getOperandRole(operand.getOperandNumber());
    bool isFactor = role.kind == OperandRole::Factor;
    if (matrix && (isFactor || role.kind >= OperandRole::EpilogueInput ||
                   gemm.isSideOperand(operand)))
      matrices.push_back({MatrixStrides(matrix), operand.getOperandNumber(),
                          role,
                          isFactor ? countPrologueSteps(gemm, role.factor) : 0,
                          isFactor ? countPrologueLoads(gemm, role.factor) : 0,
                          int(gemm.getGroupSize(operand))});
    if (auto view = operand.get().getDefiningOp<UnfoldOp>())
      matrices.back().unfolded = {Unfolding(view).getAlignment(1),
                                  Unfolding(view).getAlignment()};
  }
}

/// A group may start at any element of the ragged dimension.
static bool runsAlongRagged(const ProductStrides::Matrix &matrix,
                            Ragged ragged) {
  bool isOfB = matrix.role.factor > 0;
  if (ragged == Ragged::K)
    return matrix.role.isReadInLoop() &&
           matrix.contiguousDim == (isOfB ? kRow : kCol);
  return ragged == Ragged::M && !isOfB && matrix.contiguousDim == kRow;
}

/// Takes each size from the first of two matrices that states it.
static void setSizes(Problem &problem, const ProductStrides &product) {
  ArrayRef<int64_t> a = product.matrices[0].sizes,
                    b = product.matrices[1].sizes,
                    result = product.matrices.back().sizes;
  auto getSize = [](int64_t size, int64_t alternative) {
    if (ShapedType::isStatic(size))
      return size;
    return ShapedType::isStatic(alternative) ? alternative : kUnknownSize;
  };
  auto ifDense = [&](int factor, int64_t size) {
    return product.matrices[factor].group == 1 ? size : ShapedType::kDynamic;
  };
  problem.m = getSize(product.picksRows ? ShapedType::kDynamic : a.end()[-2],
                      result.end()[-2]);
  problem.n = getSize(b.back(), result.back());
  problem.k = getSize(ifDense(0, a.back()), ifDense(1, b.end()[-2]));

  // With groups, only B or the result has the batch dimension.
  if (product.ragged != Ragged::None)
    a = result = product.ragged == Ragged::M ? b : result;
  problem.numBatchDims = a.size() - 2;
  for (int dim = 0; dim < problem.numBatchDims && problem.batch != kUnknownSize;
       ++dim) {
    int64_t size = getSize(a[dim], result[dim]);
    if (size == kUnknownSize)
      problem.batch = kUnknownSize;
    else if (llvm::MulOverflow(problem.batch, size, problem.batch))
      problem.batch = std::numeric_limits<int64_t>::max();
  }
}

Problem ProductStrides::describe(int factorAlignment,
                                 int resultAlignment) const {
  Problem problem;
  problem.type = type;
  problem.groupSize = groupSize;
  problem.scaleDepth = scaleDepth;
  problem.ragged = ragged;
  problem.picksRows = picksRows;
  problem.pairDistance = pairDistance;
  problem.reduces = reduces;
  problem.hasLongEpilogue = hasLongEpilogue;
  setSizes(problem, *this);

  for (const Matrix &matrix : matrices) {
    auto [role, factor] = matrix.role;
    int hoped = matrix.role.isReadInLoop() ? factorAlignment : resultAlignment;
    Operand operand = matrix.describe(hoped);
    // Next to nothing is stored of it.
    if (reduces && role == OperandRole::Output)
      operand = {/*elementBytes=*/1};
    if (runsAlongRagged(matrix, ragged))
      operand.alignment = operand.sizeAlignment = operand.elementBytes;
    if (matrix.unfolded) {
      operand.isUnfolded = true;
      operand.alignment = operand.sizeAlignment =
          std::clamp(hoped, matrix.unfolded->first, matrix.unfolded->second);
    }
    operand.prologueSteps = matrix.prologueSteps;
    operand.prologueLoads = matrix.prologueLoads;
    operand.group = matrix.group;
    operand.isVector =
        llvm::is_contained(ArrayRef(matrix.strides).take_back(2), 0);
    if (matrix.operandNumber == 0)
      problem.a = operand;
    else if (role == OperandRole::Factor)
      problem.b.push_back(operand);
    else if (matrix.role.isBesideFactor())
      problem.sides.push_back(
          {operand, int(factor), role == OperandRole::PrologueInput});
    else if (role == OperandRole::Output)
      problem.results.push_back(operand);
    else if (matrix.contiguousDim)
      problem.inputs.push_back(operand);
  }
  return problem;
}

Attribute mlir::tilegemm::describeProblem(GemmOp gemm) {
  Builder builder(gemm);
  ProductStrides product(gemm);
  SmallVector<int64_t> numbers = {product.hasLongEpilogue};
  for (const ProductStrides::Matrix &matrix : product.matrices)
    numbers.append({matrix.operandNumber, matrix.prologueSteps, matrix.group});
  SmallVector<Attribute> parts = {
      TypeAttr::get(builder.getFunctionType(gemm.getOperandTypes(), {})),
      gemm->getAttrDictionary(), builder.getStringAttr(product.type->name),
      builder.getDenseI64ArrayAttr(numbers)};
  if (Attribute views = describeViews(gemm))
    parts.push_back(views);
  return builder.getArrayAttr(parts);
}
