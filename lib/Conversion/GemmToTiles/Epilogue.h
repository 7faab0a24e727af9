//===- Epilogue.h - From sums to results ------------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_EPILOGUE_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_EPILOGUE_H

#include "Fragments.h"
#include "TileGrid.h"

namespace mlir::tilegemm {

/// Applies a product's epilogue region to fragments, inside a kernel.
class Epilogue {
public:
  /// `inputs` are the kernel's arguments for the op's.
  Epilogue(ImplicitLocOpBuilder &builder, GemmOp gemm, ValueRange inputs)
      : builder(builder), gemm(gemm), inputs(inputs) {}

  /// A fragment of each input that is a matrix.
  SmallVector<Value> loadInputs(const RegisterLayout &layout,
                                ValueRange indices);
  /// How many registers of a thread those fragments take.
  int countInputRegisters(const RegisterLayout &layout);
  /// A fragment for each output.
  ValueRange apply(ValueRange sums, ValueRange loaded);

private:
  ImplicitLocOpBuilder &builder;
  GemmOp gemm;
  ValueRange inputs;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_EPILOGUE_H
