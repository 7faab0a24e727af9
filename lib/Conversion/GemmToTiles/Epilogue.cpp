//===- Epilogue.cpp - From sums to results --------------------------------===//

#include "Epilogue.h"

#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

SmallVector<Value> Epilogue::loadInputs(const RegisterLayout &layout,
                                        ValueRange indices) {
  SmallVector<Value> loaded;
  for (auto [index, input] : llvm::enumerate(inputs))
    if (auto type = dyn_cast<MemRefType>(input.getType()))
      loaded.push_back(LoadOp::create(
          builder, FragmentType::get(type.getElementType(), layout), input,
          getOwnIndices(input, indices),
          gemm.getAssumedAlignment(gemm.getLoopOperands().size() + index),
          /*any_edges=*/true));
  return loaded;
}

int Epilogue::countInputRegisters(const RegisterLayout &layout) {
  int bytes = 0;
  for (Value input : inputs) {
    auto type = dyn_cast<MemRefType>(input.getType());
    if (!type)
      continue;
    SmallVector<int64_t> strides = type.getStridesAndOffset().first;
    int elements = 1;
    for (const Digit &digit : layout.reg)
      if (strides[type.getRank() - 2 + digit.dim] != 0)
        elements *= digit.extent;
    bytes += elements * getSizeInBytes(type.getElementType());
  }
  return llvm::divideCeil(bytes, kRegisterBytes);
}

ValueRange Epilogue::apply(ValueRange sums, ValueRange loaded) {
  SmallVector<Value> sources = sums;
  auto next = loaded.begin();
  for (Value input : inputs)
    sources.push_back(isa<MemRefType>(input.getType()) ? *next++ : input);
  return buildMap(builder, gemm.getEpilogue().front(), sources).getResults();
}
