//===- TileGemm.h - The tilegemm dialect ------------------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_TILEGEMM_H
#define TILEGEMM_DIALECT_TILEGEMM_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "tilegemm/Layout/SharedTile.h"
#include "tilegemm/Plan/Problem.h"

namespace mlir::tilegemm {
// Layouts and configs need no MLIR, so they live outside its namespace.
using namespace ::tilegemm;

/// Whether a strided memref can be a matrix operand of the dialect's ops.
bool isMatrix(MemRefType type);

/// Whether `op` is in a `func.func` that kernels call. What depends on the
/// kernel is verified once that is inlined.
bool isInHelper(Operation *op);

/// What an operand of a gemm is for.
struct OperandRole {
  /// In the order of the operands.
  enum Kind {
    Factor,
    PrologueInput,
    Scale,
    Metadata,
    Places,
    Ends,
    EpilogueInput,
    Symbol,
    Output
  };

  Kind kind;
  /// Of one that the loop reads: 0 for A, and from 1 on for each B.
  unsigned factor = 0;

  bool isReadInLoop() const { return kind <= Metadata; }
  bool isBesideFactor() const { return isReadInLoop() && kind != Factor; }
  /// All that is in `ins` before the epilogue's inputs.
  bool isLoopInput() const { return kind > Factor && kind <= Ends; }
};

/// How a dimension of a gemm's operand follows one of its loops.
struct OperandAxis {
  /// In place of a loop, for the rows of an A that are picked.
  static constexpr int64_t kNoLoop = -1;

  int64_t loop;
  /// How many of the loop's steps share an element.
  int64_t step = 1;
  /// What the number of elements is rounded up to.
  int64_t granule = 1;

  int64_t getSize(int64_t loopSize) const {
    return llvm::divideCeil(loopSize, step * granule) * granule;
  }
  AffineExpr getSize(AffineExpr loopSize) const {
    return loopSize.ceilDiv(step * granule) * granule;
  }
};

/// The attributes of an `unfold`.
struct Windows {
  AffineMap indexingMap, loopSizes;
  SmallVector<SmallVector<int64_t, 2>> groups;
  SmallVector<int64_t> padded;
};

/// The op reaches shared memory by another path than threads do, and goes on
/// after it is issued. Threads' writes need a `proxy_fence` before it.
template <typename Op>
struct AsyncProxy : OpTrait::TraitBase<Op, AsyncProxy> {};

LogicalResult verifyKnownAttributes(Operation *op);

/// A misspelled attribute is an error, and not ignored.
template <typename Op>
struct KnownAttributes : OpTrait::TraitBase<Op, KnownAttributes> {
  static LogicalResult verifyTrait(Operation *op) {
    return verifyKnownAttributes(op);
  }
};

/// The op's `i32` operands index its matrix. The last two may lie past an edge.
template <typename Op>
struct MasksEdges : OpTrait::TraitBase<Op, MasksEdges> {};
} // namespace mlir::tilegemm

#include "tilegemm/Dialect/TileGemmDialect.h.inc"
#include "tilegemm/Dialect/TileGemmEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tilegemm/Dialect/TileGemmAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "tilegemm/Dialect/TileGemmTypes.h.inc"
#define GET_OP_CLASSES
#include "tilegemm/Dialect/TileGemmOps.h.inc"

#endif // TILEGEMM_DIALECT_TILEGEMM_H
