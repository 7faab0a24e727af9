//===- GemmOps.cpp - Level 1, the problem ---------------------------------===//

#include "Verifiers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Config/Legality.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::tilegemm;

static MemRefType getMatrixType(Value value) {
  return cast<MemRefType>(value.getType());
}

Problem GemmOp::getProblem(int factorAlignment, int resultAlignment) {
  MemRefType a = getA().getType();
  MemRefType result = getMatrixType(getOutputs().front());
  int64_t rank = a.getRank();
  auto getSize = [](int64_t size, int64_t alternative) {
    if (ShapedType::isStatic(size))
      return size;
    return ShapedType::isStatic(alternative) ? alternative : kUnknownSize;
  };
  MemRefType b = getMatrixType(getB().front());

  Problem problem;
  problem.m = getSize(a.getDimSize(rank - 2), result.getDimSize(rank - 2));
  problem.n = getSize(b.getDimSize(rank - 1), result.getDimSize(rank - 1));
  problem.k = getSize(a.getDimSize(rank - 1), b.getDimSize(rank - 2));
  problem.numBatchDims = rank - 2;
  for (int dim = 0; dim < problem.numBatchDims && problem.batch != kUnknownSize;
       ++dim) {
    int64_t size = getSize(a.getDimSize(dim), result.getDimSize(dim));
    if (size == kUnknownSize)
      problem.batch = kUnknownSize;
    else if (llvm::MulOverflow(problem.batch, size, problem.batch))
      problem.batch = std::numeric_limits<int64_t>::max();
  }

  problem.type = *getInputType(a.getElementType());
  problem.a = describeMatrix(a, factorAlignment);
  for (Value operand : getB())
    problem.b.push_back(
        describeMatrix(getMatrixType(operand), factorAlignment));
  for (Type type : getInputs().getTypes())
    if (auto matrix = dyn_cast<MemRefType>(type))
      if (getContiguousDim(matrix))
        problem.inputs.push_back(describeMatrix(matrix, resultAlignment));
  for (Value operand : getOutputs())
    problem.results.push_back(
        describeMatrix(getMatrixType(operand), resultAlignment));
  return problem;
}

int GemmOp::getAssumedAlignment(unsigned operandNumber) {
  Config config = getConfig()->getValue();
  Config::Triple align = config.align;
  if (operandNumber <= getB().size())
    return align[operandNumber == 0 ? 0 : 1];
  // An input that runs across the accumulator is read element by element.
  if (operandNumber < getOutputs().getBeginOperandIndex() &&
      getContiguousDim(getMatrixType(getOperand(operandNumber))) !=
          getEpilogueDim(config))
    return 1;
  return align[2];
}

/// Checks that all static sizes of each batch dimension, M, N and K agree.
static LogicalResult verifySizes(GemmOp op) {
  int64_t rank = op.getA().getType().getRank();
  int64_t m = rank - 2, n = rank - 1, k = rank;
  SmallVector<int64_t> sizes(rank + 1, ShapedType::kDynamic);

  for (OpOperand &operand : op->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if (!type)
      continue;
    if (type.getRank() != rank)
      return op.emitOpError() << "needs matrices of one rank, but has " << rank
                              << " and " << type.getRank();
    unsigned index = operand.getOperandNumber();
    for (auto [dim, size] : llvm::enumerate(type.getShape())) {
      int64_t loop = dim;
      if ((index == 0 && loop == n) ||
          (index > 0 && index <= op.getB().size() && loop == m))
        loop = k;
      if (ShapedType::isDynamic(size))
        continue;
      StringRef name =
          loop < m ? "a batch size" : StringRef("MNK").substr(loop - m, 1);
      if (size > kMaxSize)
        return op.emitOpError() << "has " << name << " of " << size
                                << ", but the limit is " << kMaxSize;
      if (ShapedType::isStatic(sizes[loop]) && sizes[loop] != size)
        return op.emitOpError() << "has operands that disagree on " << name
                                << ": " << sizes[loop] << " and " << size;
      sizes[loop] = size;
    }
  }
  return success();
}

LogicalResult GemmOp::verify() {
  if (getB().empty() || getOutputs().empty())
    return emitOpError("needs at least one B and one output");
  Type elementType = getA().getType().getElementType();
  if (!getInputType(elementType))
    return emitOpError()
           << "multiplies f16, bf16, f32, f8E4M3FN, f8E5M2 or i8, not "
           << elementType;
  for (Value b : getB())
    if (getInputType(getElementTypeOrSelf(b)) != getInputType(elementType))
      return emitOpError() << "needs A and B of one element type, but has "
                           << elementType << " and " << getElementTypeOrSelf(b);
  if (failed(verifySizes(*this)))
    return failure();
  if (!getConfig())
    return success();
  Status status = checkConfig(getConfigAttr().getValue(), getProblem());
  if (status.failed())
    return emitOpError("has an illegal config: ") << status.message();
  return success();
}

LogicalResult GemmOp::verifyRegions() {
  SmallVector<Type> arguments(getB().size(),
                              getSumType(getElementTypeOrSelf(getA())));
  for (Value input : getInputs())
    arguments.push_back(getElementTypeOrSelf(input));
  SmallVector<Type> results;
  for (Value output : getOutputs())
    results.push_back(getElementTypeOrSelf(output));
  return verifyScalarRegion(*this, getEpilogue(), arguments, results);
}

void GemmOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  unsigned firstOutput = getOutputs().getBeginOperandIndex();
  for (OpOperand &operand : getOperation()->getOpOperands()) {
    if (operand.getOperandNumber() >= firstOutput)
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
    else if (isa<MemRefType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
  }
}
