//===- Bufferization.h - From tensors to memrefs ----------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_BUFFERIZATION_H
#define TILEGEMM_DIALECT_BUFFERIZATION_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir {
class RewriterBase;
} // namespace mlir

namespace mlir::tilegemm {

/// On an entry or a companion. Until the entry is exported, it holds the type
/// that the function had in the source.
constexpr StringLiteral kEntryAttrName = "tilegemm.entry";

/// `offset` plus the sum of each loop times its step. Neither depends on a
/// loop.
struct LinearIndex {
  AffineExpr offset;
  SmallVector<AffineExpr> steps;
};
/// With a `group`, the last loop counts groups, and appears as its quotient.
std::optional<LinearIndex> getLinearIndex(AffineExpr expr, unsigned numLoops,
                                          int64_t group = 1);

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

/// Moves one gemm from tensors to memrefs, and leaves the ops around it as they
/// are. Each result gets an allocation of its own.
GemmOp bufferizeAlone(RewriterBase &rewriter, GemmOp gemm);

void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_BUFFERIZATION_H
