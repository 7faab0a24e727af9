//===- TileProduct.h - From a product to its launches -----------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEPRODUCT_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEPRODUCT_H

#include "KernelTable.h"

namespace mlir::tilegemm {

/// Puts the launches of an op that has a legal config in front of it. What is
/// left of the op is only fit to be erased.
void tileProduct(GemmOp gemm, KernelTable &table);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEPRODUCT_H
