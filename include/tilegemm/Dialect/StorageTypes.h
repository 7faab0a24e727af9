//===- StorageTypes.h - What elements are in memory -------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_STORAGETYPES_H
#define TILEGEMM_DIALECT_STORAGETYPES_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir {
class RewriterBase;
} // namespace mlir

namespace mlir::tilegemm {

/// What an element takes in memory.
int64_t getStorageBytes(Type elementType);
/// The type that a gemm on memrefs takes for `type`: i8 for any of fewer bits,
/// and i64 for index.
Type getStorageType(Type type);
/// Makes a scalar region take an integer whose low bits are what `argument`
/// was.
void widenArgument(BlockArgument argument, Type wide);

/// Gives an op on memrefs the storage types of its operands, in the default
/// memory space.
void convertToStorageTypes(RewriterBase &rewriter, GemmOp gemm);
void convertToStorageTypes(RewriterBase &rewriter, RowsOp rows);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_STORAGETYPES_H
