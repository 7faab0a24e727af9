//===- PairedMap.h - Dequantising two elements at a time --------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_PAIREDMAP_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_PAIREDMAP_H

#include "ThreadBuilder.h"

namespace mlir::tilegemm {

/// Whether `op` takes bytes or unpacked elements to f16 or bf16, and neither
/// branches nor asserts.
bool convertsInPairs(MapOp op, const Gpu &gpu);
/// The words of its result, from those of each input.
SmallVector<Value> lowerInPairs(ThreadBuilder &builder, MapOp op,
                                ArrayRef<ValueRange> inputs);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_PAIREDMAP_H
