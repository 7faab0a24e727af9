//===- Reshapes.h - Reshapes that need lowering early -----------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_PLAINTOGPU_RESHAPES_H
#define TILEGEMM_LIB_CONVERSION_PLAINTOGPU_RESHAPES_H

#include "mlir/IR/SymbolTable.h"

namespace mlir::tilegemm {

/// Replaces each `tensor.reshape` by a collapse and an expansion, since the
/// host could not read the shape from a tensor.
void lowerTensorReshapes(Operation *function);

/// Turns each `memref.expand_shape` with dynamic sizes into an assertion that
/// they fit and a `memref.reinterpret_cast`. MLIR 22's expand-strided-metadata
/// crashes where one dimension becomes two dynamic ones.
void lowerDynamicExpansions(Operation *root);

/// The same for each `memref.reshape` whose shape the host can know without
/// reading memory, as when upstream has bufferised a `tensor.reshape`.
void lowerMemRefReshapes(Operation *function, SymbolTableCollection &symbols);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_PLAINTOGPU_RESHAPES_H
