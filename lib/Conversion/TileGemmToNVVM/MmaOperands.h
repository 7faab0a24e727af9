//===- MmaOperands.h - What mma.sync and wgmma take alike -------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MMAOPERANDS_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MMAOPERANDS_H

#include "ThreadBuilder.h"

namespace mlir::tilegemm {

/// What PTX calls the elements of A (kRow) or B (kCol), such as "e4m3".
std::string getPtxType(MmaOp op, int dim);

/// An f32 as a word of tf32. The tensor cores would cut off the low bits.
Value roundToTf32(ThreadBuilder &builder, Value value);

/// The word of metadata for the instruction that multiplies 16 rows from `row`
/// of the thread's, at `k`. Each lane of a pair gives 16 steps of two rows.
Value getMetadataWord(ThreadBuilder &builder, MmaOp op, ValueRange words,
                      int row, int k);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_MMAOPERANDS_H
