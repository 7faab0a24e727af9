//===- Rewrites.h - Ops that hide a product ---------------------*- C++ -*-===//
//
// Each rewrite brings a product into the open before any is planned. It erases
// only `op` and ops before it, and fails if it changes nothing. The first three
// give the new product.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_REWRITES_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_REWRITES_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Match.h"

namespace mlir::tilegemm {

/// Makes one op of a sum and the elementwise product that it sums.
FailureOr<linalg::GenericOp> fuseMultiplyIntoSum(RewriterBase &rewriter,
                                                 linalg::LinalgOp op);

/// Rewrites a product of bytes less their zero points as a product of the
/// bytes, and corrections.
FailureOr<linalg::GenericOp> expandZeroPoints(RewriterBase &rewriter,
                                              linalg::LinalgOp op);

/// Gives a convolution an image whose channels are contiguous, in whole
/// vectors, if its windows could not otherwise be read in vectors.
FailureOr<linalg::GenericOp> moveChannelsLast(RewriterBase &rewriter,
                                              linalg::LinalgOp op);
/// The pad that gives `array`, if it adds zeros by static amounts.
tensor::PadOp getZeroPadding(Value array);

/// Where an elementwise op ends by widening a product's factor, gives the
/// widening an op of its own, which the product can look through.
LogicalResult splitOffWidening(RewriterBase &rewriter, linalg::LinalgOp op);

/// Erases those of `values` that nothing uses, and then what only they used.
void eraseUnusedProducers(RewriterBase &rewriter, ValueRange values);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_REWRITES_H
