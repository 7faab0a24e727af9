//===- KernelTable.h - One kernel for products that are alike ---*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KERNELTABLE_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KERNELTABLE_H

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
  /// The symbol table, the name, the types, the attributes, the views and the
  /// variant.
  using Key =
      std::tuple<Operation *, StringRef, Type, Attribute, Attribute, Attribute>;
  /// Each kernel is kept with a copy of its op, for the regions.
  DenseMap<Key,
           SmallVector<std::pair<OwningOpRef<Operation *>, SymbolRefAttr>, 0>>
      kernels;
  SymbolTableCollection symbols;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KERNELTABLE_H
