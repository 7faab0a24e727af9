//===- Wgmma.h - Hopper's asynchronous mma ----------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_WGMMA_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_WGMMA_H

#include "Lowerings.h"

namespace mlir::tilegemm {

/// What PTX calls the elements of A (kRow) or B (kCol), such as "e4m3".
std::string getPtxType(MmaOp op, int dim);
/// The tensor cores would cut off the low bits. It gives a word.
Value roundToTf32(ThreadBuilder &builder, Value value);

/// The word of metadata for the instruction that multiplies 16 rows from `row`
/// of the thread's, at `k`. Each lane of a pair gives 16 steps of two rows.
Value getMetadataWord(ThreadBuilder &builder, MmaOp op, ValueRange words,
                      int row, int k);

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
