//===- TileProduct.h - From a product to its launches -----------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEPRODUCT_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEPRODUCT_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Builds a kernel once for all products that would give the same one.
class KernelTable {
public:
  /// `types`, `variant` and the op's attributes and regions must decide the
  /// kernel.
  SymbolRefAttr get(GemmOp gemm, StringRef name, TypeRange types,
                    function_ref<void(gpu::GPUModuleOp)> build,
                    Attribute variant = {});

private:
  using Key =
      std::tuple<Operation *, StringRef, Type, Attribute, Attribute, Attribute>;
  DenseMap<Key,
           SmallVector<std::pair<OwningOpRef<Operation *>, SymbolRefAttr>, 0>>
      kernels;
  SymbolTableCollection symbols;
};

/// Puts the launches of an op that has a legal config in front of it. What is
/// left of the op is only fit to be erased.
void tileProduct(GemmOp gemm, KernelTable &table);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_TILEPRODUCT_H
