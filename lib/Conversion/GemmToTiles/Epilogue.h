//===- Epilogue.h - From sums to results ------------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_EPILOGUE_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_EPILOGUE_H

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

/// A `map` with a copy of `body`. It has one of `sources` for each argument: a
/// fragment, as the first must be, or a scalar. It gives the terms of each
/// `combine`.
MapOp buildMap(ImplicitLocOpBuilder &builder, Block &body, ValueRange sources);
/// A `map` whose one result `compute` builds from an element of each fragment.
Value buildMap(ImplicitLocOpBuilder &builder, FragmentType type,
               ValueRange fragments, function_ref<Value(ValueRange)> compute);
Value buildZeros(ImplicitLocOpBuilder &builder, FragmentType type);
/// The elementwise sum of two fragments.
Value buildSum(ImplicitLocOpBuilder &builder, Value lhs, Value rhs);
/// Combines the elements of `fragment` down to `layout`.
Value buildReduce(ImplicitLocOpBuilder &builder, arith::AtomicRMWKind kind,
                  Value fragment, const RegisterLayout &layout);
/// Stores a fragment, after an exchange if that makes the stores wider.
void buildWideStore(ImplicitLocOpBuilder &builder, Value fragment, Value matrix,
                    ValueRange indices, int alignment);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_EPILOGUE_H
