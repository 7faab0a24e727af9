//===- MmaOperands.cpp - What mma.sync and wgmma take alike ---------------===//

#include "MmaOperands.h"

using namespace mlir;
using namespace mlir::tilegemm;

std::string mlir::tilegemm::getPtxType(MmaOp op, int dim) {
  Type type = op.getElementType(dim);
  std::string name(llvm::find_if(getInputType(type)->formats,
                                 [&](const InputType::Format &format) {
                                   return StringRef(format.mlir) ==
                                          getTypeName(type);
                                 })
                       ->ptx);
  if (type.isInteger() && (dim == kRow ? op.getUnsignedA() : op.getUnsignedB()))
    name.front() = 'u';
  return name;
}

Value mlir::tilegemm::roundToTf32(ThreadBuilder &builder, Value value) {
  bool hasNearestEven = builder.kernel.gpu.computeCapability >= 90;
  // `cvt.rna` leaves a NaN as it is, so one with only low bits set must be made
  // quiet, or it would become infinite.
  if (!hasNearestEven)
    value = LLVM::CallIntrinsicOp::create(
                builder, value.getType(),
                builder.getStringAttr("llvm.canonicalize"), value)
                .getResult(0);
  return NVVM::ConvertFloatToTF32Op::create(
      builder, builder.getI32Type(), value,
      hasNearestEven ? NVVM::FPRoundingMode::RN : NVVM::FPRoundingMode::RNA);
}

Value mlir::tilegemm::getMetadataWord(ThreadBuilder &builder, MmaOp op,
                                      ValueRange words, int row, int k) {
  RegisterLayout layout = op.getMetadata().getType().getLayout();
  auto get = [&](int at) {
    return words[*layout.findRegister({at, k / kSparseDepth})];
  };
  Int halves = (builder.getLane() & 1) * 0x2222 + 0x5410;
  Value word =
      NVVM::PermuteOp::create(builder, builder.getI32Type(), get(row),
                              get(row + 8), halves, NVVM::PermuteMode::DEFAULT);
  // So the zeros past an edge are valid places.
  return builder.wrap(word) ^ 0x4444'4444;
}
