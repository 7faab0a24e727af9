//===- KernelModules.cpp - One module for each distinct kernel ------------===//

#include "tilegemm/Dialect/KernelModules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace mlir::tilegemm;

SymbolRefAttr KernelModules::insert(OwningOpRef<gpu::GPUFuncOp> kernel,
                                    Operation *user) {
  Operation *scope = SymbolTable::getNearestSymbolTable(user);
  llvm::hash_code hash =
      llvm::hash_combine(scope, kernel->getFunctionType(),
                         kernel->getOperation()->getAttrDictionary());
  kernel->getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
    // A failed assertion names its line.
    if (isa<cf::AssertOp>(op))
      hash = llvm::hash_combine(hash, op->getLoc());
  });

  auto &similar = kernels[hash];
  auto *same = llvm::find_if(similar, [&](gpu::GPUFuncOp other) {
    return other->getParentOp()->getParentOp() == scope &&
           OperationEquivalence::isRegionEquivalentTo(
               &kernel->getBody(), &other.getBody(),
               OperationEquivalence::IgnoreLocations);
  });
  if (same == similar.end()) {
    OpBuilder builder(user->getContext());
    auto module = gpu::GPUModuleOp::create(
        builder, user->getLoc(),
        (kernel->getName() + "_" + Twine(count++)).str());
    kernel->setName(symbols.getSymbolTable(scope).insert(module));
    module.getBody()->push_back(*kernel);
    same = &similar.emplace_back(kernel.release());
  }
  StringAttr name = same->getNameAttr();
  return SymbolRefAttr::get(name, FlatSymbolRefAttr::get(name));
}

Captures::Captures(const SetVector<Value> &used) {
  for (Value value : used)
    (value.getDefiningOp<arith::ConstantOp>() ? constants : arguments)
        .push_back(value);
}

IRMapping Captures::bind(OpBuilder &builder, gpu::GPUFuncOp kernel) const {
  IRMapping values;
  values.map(arguments, kernel.getArguments());
  for (Value constant : constants)
    builder.clone(*constant.getDefiningOp(), values);
  return values;
}

void mlir::tilegemm::eraseDeadOps(Operation *root) {
  root->getRegion(0).walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}
