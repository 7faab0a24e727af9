//===- KernelModules.h - One module for each distinct kernel ----*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_KERNELMODULES_H
#define TILEGEMM_DIALECT_KERNELMODULES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tilegemm {

/// Gives each distinct kernel a module, named after the kernel and a number.
class KernelModules {
public:
  /// `kernel` is in no module yet. `user` is where it will be launched.
  SymbolRefAttr insert(OwningOpRef<gpu::GPUFuncOp> kernel, Operation *user);

private:
  DenseMap<llvm::hash_code, SmallVector<gpu::GPUFuncOp, 1>> kernels;
  SymbolTableCollection symbols;
  int count = 0;
};

/// The values of the host that a kernel uses. It takes them as arguments, but
/// has constants of its own.
class Captures {
public:
  explicit Captures(const SetVector<Value> &used);

  ValueRange getArguments() const { return arguments; }
  /// What stands for each value in `kernel`, which the builder is in.
  IRMapping bind(OpBuilder &builder, gpu::GPUFuncOp kernel) const;

private:
  SmallVector<Value> arguments, constants;
};

/// Erases every op under `root` whose results nothing needs.
void eraseDeadOps(Operation *root);

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_KERNELMODULES_H
