//===- BufferizeEntries.cpp - Functions over the caller's memory ----------===//

#include "TensorCopies.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Bufferize.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_BUFFERIZEENTRIESPASS
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static MemRefType getPackedType(Type type) {
  auto shaped = cast<ShapedType>(type);
  return MemRefType::get(shaped.getShape(), shaped.getElementType());
}

/// Makes `value` a packed memref, and gives its users a tensor of that.
static void retype(OpBuilder &builder, Value value) {
  Type type = value.getType();
  if (!isa<TensorType>(type))
    return;
  value.setType(getPackedType(type));
  auto tensor = bufferization::ToTensorOp::create(builder, value.getLoc(), type,
                                                  value, /*restrict=*/true);
  value.replaceAllUsesExcept(tensor, tensor);
}

/// Keeps the tensors between the ops that pass values on, so that upstream
/// needs to know nothing of those. It would work a loop's types out anew at
/// each level.
static void bufferizeControlFlow(func::FuncOp entry) {
  OpBuilder builder(entry);
  entry.walk([&](Operation *op) {
    bool isExit = isa<func::ReturnOp>(op);
    if (op != entry && !isExit && !isControlFlow(op))
      return;
    builder.setInsertionPoint(op);
    for (OpOperand &operand : op->getOpOperands())
      if (auto type = dyn_cast<TensorType>(operand.get().getType()))
        operand.set(bufferization::ToBufferOp::create(
            builder, op->getLoc(),
            isExit ? bufferization::getMemRefTypeWithFullyDynamicLayout(type)
                   : getPackedType(type),
            operand.get(), /*read_only=*/true));
    builder.setInsertionPointAfter(op);
    for (Value result : op->getResults())
      retype(builder, result);
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        builder.setInsertionPointToStart(&block);
        for (Value argument : block.getArguments())
          retype(builder, argument);
      }
  });
}

static WalkResult checkBufferizable(Operation *op) {
  // The entry's arguments have ranks, so some op makes any tensor without one.
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedTensorType>))
    return op->emitOpError("gives a tensor of unknown rank; state its rank");
  auto isTensor = llvm::IsaPred<TensorType>;
  if (isa<bufferization::BufferizableOpInterface, func::ReturnOp>(op) ||
      isControlFlow(op) ||
      (llvm::none_of(op->getOperandTypes(), isTensor) &&
       llvm::none_of(op->getResultTypes(), isTensor)))
    return WalkResult::advance();
  return op->emitOpError("cannot run on tensors; write it as a linalg.generic");
}

/// The allocation that holds just the elements of `result`, in their order.
static memref::AllocOp findAllocation(Value result) {
  while (Operation *op = result.getDefiningOp()) {
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      return isPacked(alloc.getType()) ? alloc : nullptr;
    if (!isa<memref::CastOp, memref::CollapseShapeOp, memref::ExpandShapeOp>(
            op))
      break;
    result = op->getOperand(0);
  }
  return nullptr;
}

static Value stripCasts(Value memref) {
  while (auto cast = memref.getDefiningOp<memref::CastOp>()) {
    if (!isa<MemRefType>(cast.getSource().getType()))
      break;
    memref = cast.getSource();
  }
  return memref;
}

static Value viewResult(ImplicitLocOpBuilder &builder, size_t index,
                        Value address, MemRefType type, ValueRange sizes) {
  assertNotNull(builder, address, type, sizes, "result " + Twine(index));
  return BufferOp::create(builder, type, address, sizes);
}

/// Makes `exit` leave its results at `addresses`, and return their sizes.
static void storeResults(func::ReturnOp exit, ValueRange addresses,
                         bool isOnlyExit) {
  ImplicitLocOpBuilder builder(exit.getLoc(), exit);
  SmallVector<Value> allSizes;
  llvm::MapVector<memref::AllocOp, size_t> placed;
  for (auto [index, operand] : llvm::enumerate(exit.getOperands())) {
    Value result = stripCasts(operand);
    MemRefType type = getPackedType(result.getType());
    SmallVector<Value> dynamicSizes;
    for (int64_t dim = 0; dim < type.getRank(); ++dim) {
      allSizes.push_back(builder.createOrFold<memref::DimOp>(result, dim));
      if (type.isDynamicDim(dim))
        dynamicSizes.push_back(allSizes.back());
    }

    memref::AllocOp alloc = findAllocation(result);
    if (!isOnlyExit || !alloc || !alloc->getBlock()->isEntryBlock() ||
        !placed.try_emplace(alloc, index).second)
      memref::CopyOp::create(
          builder, result,
          viewResult(builder, index, addresses[index], type, dynamicSizes));
  }
  exit->setOperands(allSizes);

  for (auto [alloc, index] : placed) {
    ImplicitLocOpBuilder at(alloc.getLoc(), alloc);
    alloc.replaceAllUsesWith(viewResult(
        at, index, addresses[index], alloc.getType(), alloc.getDynamicSizes()));
    alloc.erase();
  }
}

static LogicalResult makeEntry(func::FuncOp entry,
                               bufferization::BufferizationState &state) {
  if (failed(checkEntryType(entry)))
    return failure();
  FunctionType sourceType = entry.getFunctionType();
  auto returns = llvm::to_vector(entry.getOps<func::ReturnOp>());
  if (entry.walk(checkBufferizable).wasInterrupted())
    return failure();
  bufferization::BufferizationOptions options;
  insertTensorCopies(entry, options);
  bufferizeControlFlow(entry);
  if (failed(bufferization::bufferizeOp(entry, options, state)))
    return failure();

  Builder builder(entry);
  SmallVector<Value> addresses;
  SmallVector<Type> sizes;
  for (Type type : sourceType.getResults()) {
    addresses.push_back(
        entry.front().addArgument(builder.getIndexType(), entry.getLoc()));
    sizes.append(cast<ShapedType>(type).getRank(), builder.getIndexType());
  }
  for (func::ReturnOp exit : returns)
    storeResults(exit, addresses, returns.size() == 1);

  // The attributes spoke of another signature.
  entry.removeArgAttrsAttr();
  entry.removeResAttrsAttr();
  entry->setDiscardableAttrs(
      builder.getNamedAttr(kEntryAttrName, TypeAttr::get(sourceType)));
  entry.setType(
      builder.getFunctionType(entry.front().getArgumentTypes(), sizes));
  return success();
}

namespace {
struct BufferizeEntries
    : mlir::tilegemm::impl::BufferizeEntriesPassBase<BufferizeEntries> {
  void runOnOperation() override {
    bufferization::BufferizationState state;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (function.isPublic() && !function.isExternal() &&
          !function->hasAttr(kEntryAttrName) &&
          failed(makeEntry(function, state)))
        return signalPassFailure();
  }
};
} // namespace
