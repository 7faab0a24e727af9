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

/// Moves one gemm from tensors to memrefs, and leaves the ops around it as they
/// are. Each result gets an allocation of its own.
GemmOp bufferizeAlone(RewriterBase &rewriter, GemmOp gemm);

void registerBufferizableOpInterfaceExternalModels(DialectRegistry &registry);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_BUFFERIZATION_H
