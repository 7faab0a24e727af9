//===- Arguments.h - Arguments that C can pass ------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTORUNTIME_ARGUMENTS_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTORUNTIME_ARGUMENTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::tilegemm {

/// The C arguments that stand for a memref.
struct ArrayArgument {
  unsigned position;
  Value address;
  MemRefType type;
  /// There are no strides if it is packed.
  SmallVector<OpFoldResult> sizes, strides;
};

/// Replaces the arguments of an entry or a companion by those of its C
/// declaration, and gives the arrays that it uses. Any arguments after those of
/// `source` are addresses: the results', then the workspace's.
SmallVector<ArrayArgument> expandArguments(func::FuncOp function,
                                           FunctionType source);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTORUNTIME_ARGUMENTS_H
