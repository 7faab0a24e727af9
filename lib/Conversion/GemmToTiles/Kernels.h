//===- Kernels.h - The kernels of a product ---------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KERNELS_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KERNELS_H

#include "ProductPlan.h"
#include "TileScheduler.h"

namespace mlir::tilegemm {

// Each builder fills an empty `gpu.module`, whose name the kernel takes too.

/// A TileScheduler hands out the work, a KLoop multiplies, and a Sink takes the
/// sums. The kernel takes the op's operands, and then one of `partials` for
/// each B. If all sums go there, it takes only the loop's operands. With
/// precision=bf16x6, A and B have been split, and their parts follow each other
/// along K. With a ragged M, the list of Groups has taken the place of the
/// ends.
void buildProductKernel(gpu::GPUModuleOp module, GemmOp gemm,
                        const ProductPlan &plan, TypeRange partials);

/// Sums the parts in order and applies the epilogue. It takes the partials, the
/// epilogue's inputs, the outputs, and K.
void buildReduceKernel(gpu::GPUModuleOp module, GemmOp gemm,
                       TypeRange partials);
Int countReduceBlocks(GemmOp gemm, const TileScheduler &scheduler,
                      ArrayRef<Int> sizes);

/// Copies a factor, through its prologue, to `target`. That is aligned to 16
/// bytes, and may be larger or contiguous the other way. If it has a further
/// first dimension, that holds the bf16 parts whose sum each f32 is. The kernel
/// takes the factor, the target and the prologue's inputs.
void buildPadKernel(gpu::GPUModuleOp module, GemmOp gemm, unsigned factor,
                    MemRefType target);
/// What each of its blocks copies.
Coord getPadTile(GemmOp gemm, unsigned factor, MemRefType target);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KERNELS_H
