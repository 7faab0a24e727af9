//===- Producer.h - A rows op as the prologue of a factor -------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOROWS_PRODUCER_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOROWS_PRODUCER_H

#include "RowsAsMatrices.h"

namespace mlir::tilegemm {

class Producer {
public:
  /// The one output of `rows` is the buffer of the gemm's `factor`. All sizes
  /// and strides are static.
  static std::optional<Producer> match(RowsOp rows, GemmOp gemm,
                                       unsigned factor);

  /// The array that goes through the ring in the factor's place.
  Value getStored() { return rows.getInputs()[stored]; }
  /// Builds the gemm that does both.
  GemmOp build(ImplicitLocOpBuilder &builder);

private:
  Producer(RowsOp rows, GemmOp gemm, unsigned factor)
      : rows(rows), gemm(gemm), factor(factor) {}

  RowsOp rows;
  GemmOp gemm;
  unsigned factor, stored = 0;
  /// For each input of the rows op, as a matrix of the factor's shape.
  SmallVector<Walk, 0> walks;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOROWS_PRODUCER_H
