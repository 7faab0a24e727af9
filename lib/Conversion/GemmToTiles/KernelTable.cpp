//===- KernelTable.cpp - One kernel for products that are alike -----------===//

#include "KernelTable.h"

#include "tilegemm/Dialect/Unfolding.h"

using namespace mlir;
using namespace mlir::tilegemm;

SymbolRefAttr KernelTable::get(GemmOp gemm, StringRef name, TypeRange types,
                               function_ref<void(gpu::GPUModuleOp)> build,
                               Attribute variant) {
  Operation *scope = SymbolTable::getNearestSymbolTable(gemm);
  ImplicitLocOpBuilder builder(gemm.getLoc(), gemm.getContext());
  auto &known = kernels[{
      scope, name, builder.getFunctionType(gemm.getOperandTypes(), types),
      gemm->getAttrDictionary(), describeViews(gemm), variant}];
  auto isSame = [](Region &lhs, Region &rhs) {
    return OperationEquivalence::isRegionEquivalentTo(
        &lhs, &rhs, OperationEquivalence::IgnoreLocations);
  };
  for (const auto &[other, kernel] : known)
    if (llvm::equal(gemm->getRegions(), other.get()->getRegions(), isSame))
      return kernel;

  auto module = gpu::GPUModuleOp::create(builder, name);
  StringAttr unique = symbols.getSymbolTable(scope).insert(module);
  build(module);
  auto kernel = SymbolRefAttr::get(unique, FlatSymbolRefAttr::get(unique));
  // The op itself goes on changing.
  known.emplace_back(
      gemm->clone(Operation::CloneOptions::all().cloneOperands(false)), kernel);
  return kernel;
}
