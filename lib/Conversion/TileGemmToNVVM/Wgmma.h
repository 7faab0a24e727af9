//===- Wgmma.h - Hopper's asynchronous mma ----------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_WGMMA_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_WGMMA_H

#include "Lowerings.h"

namespace mlir::tilegemm {

/// The struct of each instruction that a pending accumulator takes.
SmallVector<Type> getPendingStructs(PendingType type);

SmallVector<Value> lowerWgmma(ThreadBuilder &builder, MmaOp op,
                              Operands<MmaOp> operands);

void addWgmmaLowerings(Lowerings &lowerings);

/// Pins the results of a map of sums whose registers a later wgmma reuses. LLVM
/// would sink the map below that one, and both sums would be live at once.
void keepBeforeNextWgmma(ThreadBuilder &builder, MapOp op,
                         MutableArrayRef<Value> words);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_WGMMA_H
