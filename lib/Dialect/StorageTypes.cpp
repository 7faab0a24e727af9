//===- StorageTypes.cpp - What elements are in memory ---------------------===//

#include "tilegemm/Dialect/StorageTypes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tilegemm;

int64_t mlir::tilegemm::getStorageBytes(Type elementType) {
  if (auto complex = dyn_cast<ComplexType>(elementType))
    return 2 * getStorageBytes(complex.getElementType());
  if (auto vector = dyn_cast<VectorType>(elementType))
    return llvm::PowerOf2Ceil(vector.getNumElements()) *
           getStorageBytes(vector.getElementType());
  if (!elementType.isIntOrFloat())
    return sizeof(int64_t);
  return llvm::PowerOf2Ceil(
      llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8));
}

Type mlir::tilegemm::getStorageType(Type type) {
  if (type.isIndex())
    return IntegerType::get(type.getContext(), 64);
  bool isNarrow =
      type.isSignlessIntOrFloat() &&
      llvm::is_contained(llvm::seq(1U, 8U), type.getIntOrFloatBitWidth());
  return isNarrow ? IntegerType::get(type.getContext(), 8) : type;
}

static Value toStorage(OpBuilder &builder, Location loc, Value value) {
  if (auto view = value.getDefiningOp<UnfoldOp>()) {
    Value source = toStorage(builder, loc, view.getSource());
    if (source == view.getSource())
      return value;
    return UnfoldOp::create(builder, view.getLoc(), source, view.getSymbols(),
                            view.getWindows());
  }
  if (auto matrix = dyn_cast<MemRefType>(value.getType());
      matrix && matrix.getMemorySpace())
    value = memref::MemorySpaceCastOp::create(
        builder, loc,
        MemRefType(MemRefType::Builder(matrix).setMemorySpace({})), value);
  Type element = getElementTypeOrSelf(value), type = getStorageType(element);
  if (element == type)
    return value;
  // The bytes are the same, but no memref op says so.
  if (auto matrix = dyn_cast<MemRefType>(value.getType()))
    return UnrealizedConversionCastOp::create(builder, loc, matrix.clone(type),
                                              value)
        .getResult(0);
  if (element.isIndex())
    return arith::IndexCastOp::create(builder, loc, type, value);
  value = builder.createOrFold<arith::BitcastOp>(
      loc, builder.getIntegerType(element.getIntOrFloatBitWidth()), value);
  return arith::ExtUIOp::create(builder, loc, type, value);
}

void mlir::tilegemm::widenArgument(BlockArgument argument, Type wide) {
  Type type = argument.getType();
  Location loc = argument.getLoc();
  auto builder = OpBuilder::atBlockBegin(argument.getOwner());
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(argument.getUses()));
  argument.setType(wide);
  Value scalar = argument;
  if (type.isIndex()) {
    scalar = arith::IndexCastOp::create(builder, loc, type, scalar);
  } else {
    scalar = arith::TruncIOp::create(
        builder, loc, builder.getIntegerType(type.getIntOrFloatBitWidth()),
        scalar);
    if (scalar.getType() != type)
      scalar = arith::BitcastOp::create(builder, loc, type, scalar);
  }
  for (OpOperand *use : uses)
    use->set(scalar);
}

static void convertOperands(RewriterBase &rewriter, Operation *op,
                            size_t numSymbols = 0) {
  rewriter.setInsertionPoint(op);
  // An output that is also an input stays one value.
  DenseMap<Value, Value> converted;
  for (OpOperand &operand : op->getOpOperands().drop_back(numSymbols)) {
    Value &stored = converted[operand.get()];
    if (!stored)
      stored = toStorage(rewriter, op->getLoc(), operand.get());
    operand.set(stored);
  }
}

static void convertArguments(Block &body, size_t first) {
  for (BlockArgument argument : body.getArguments().drop_front(first))
    if (Type type = getStorageType(argument.getType());
        type != argument.getType())
      widenArgument(argument, type);
}

void mlir::tilegemm::convertToStorageTypes(RewriterBase &rewriter,
                                           RowsOp rows) {
  OpBuilder::InsertionGuard guard(rewriter);
  convertOperands(rewriter, rows, rows.getSymbols().size());
  convertOperands(rewriter, rows.getBody()->getTerminator());
  convertArguments(*rows.getBody(), rows.getNumLoops());
}

void mlir::tilegemm::convertToStorageTypes(RewriterBase &rewriter,
                                           GemmOp gemm) {
  OpBuilder::InsertionGuard guard(rewriter);
  convertOperands(rewriter, gemm);
  convertOperands(rewriter, gemm.getEpilogue().front().getTerminator());
  // The epilogue is region 0, and each prologue follows.
  for (auto [number, region] : llvm::enumerate(gemm->getRegions()))
    for (Block &body : region)
      convertArguments(body, number > 0 && gemm.isPacked(number - 1));
}
