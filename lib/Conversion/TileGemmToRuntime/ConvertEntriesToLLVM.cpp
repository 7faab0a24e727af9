//===- ConvertEntriesToLLVM.cpp - Entries as C functions ------------------===//

#include "Symbols.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/DialectConversion.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Runtime/Runtime.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_CONVERTENTRIESTOLLVMPASS
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// Makes `entry` store its results through its last argument, and return a
/// status in their place.
static void returnStatus(func::FuncOp entry) {
  ImplicitLocOpBuilder builder(entry.getLoc(), entry.getContext());
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Type word = builder.getI64Type(), status = builder.getI32Type();
  // An entry's last argument is its stream. A companion without results still
  // takes a place for them.
  Block &body = entry.front();
  if (body.getNumArguments() == 0 ||
      body.getArguments().back().getType() != pointer)
    body.addArgument(pointer, entry.getLoc());
  Value results = body.getArguments().back();

  for (auto exit : entry.getOps<func::ReturnOp>()) {
    builder.setInsertionPoint(exit);
    for (auto [i, value] : llvm::enumerate(exit.getOperands()))
      LLVM::StoreOp::create(builder,
                            arith::IndexCastOp::create(builder, word, value),
                            LLVM::GEPOp::create(builder, pointer, word, results,
                                                LLVM::GEPArg(int32_t(i))));
    exit->setOperands(
        LLVM::ConstantOp::create(builder, status, TG_SUCCESS).getResult());
  }
  entry.removeArgAttrsAttr();
  entry.setType(builder.getFunctionType(body.getArgumentTypes(), status));
}

static std::string describe(cf::AssertOp check) {
  auto place = check.getLoc()->findInstanceOf<FileLineColLoc>();
  if (!place || !place.getLine() || check.getMsg() == kRuntimeFailure)
    return check.getMsg().str();
  return llvm::formatv("{0}:{1}:{2}: {3}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn(), check.getMsg());
}

/// A block that fails with `message`, and with two `sizes` or none.
static Block *buildExit(func::FuncOp entry, Symbols &symbols, Location loc,
                        StringRef message, ValueRange sizes) {
  ImplicitLocOpBuilder builder(loc, entry.getContext());
  Block *exit = builder.createBlock(&entry.getBody(), entry.end());
  Type type = builder.getI32Type();
  Value status;
  if (message == kRuntimeFailure) {
    status = LLVM::ConstantOp::create(builder, type, TG_FAILURE);
  } else {
    SmallVector<Value> arguments = {
        LLVM::AddressOfOp::create(builder, symbols.getString(loc, message))};
    for (Value size : sizes)
      arguments.push_back(getValueOrCreateCastToIndexLike(
          builder, loc, builder.getI64Type(), size));
    status =
        symbols.call(builder, sizes.empty() ? "tgrtFail" : "tgrtFailOnSizes",
                     type, arguments);
  }
  func::ReturnOp::create(builder, status);
  return exit;
}

static void returnAtFailures(func::FuncOp entry, Symbols &symbols) {
  SmallVector<cf::AssertOp> asserts;
  DenseSet<std::pair<Block *, Value>> checked;
  for (auto check : llvm::make_early_inc_range(entry.getOps<cf::AssertOp>()))
    if (checked.insert({check->getBlock(), check.getArg()}).second)
      asserts.push_back(check);
    else
      check.erase();

  llvm::StringMap<Block *> exits;
  // Splitting from the end moves each op only once.
  for (cf::AssertOp check : llvm::reverse(asserts)) {
    std::string message = describe(check);
    auto sizes = check.getArg().getDefiningOp<arith::CmpIOp>();
    Block *exit = nullptr;
    if (sizes && check->hasAttr(kShowsSizesAttrName)) {
      exit = buildExit(entry, symbols, check.getLoc(), message,
                       sizes.getOperands());
    } else {
      Block *&shared = exits[message];
      if (!shared)
        shared = buildExit(entry, symbols, check.getLoc(), message, {});
      exit = shared;
    }
    Block *before = check->getBlock(), *after = before->splitBlock(check);
    auto builder = ImplicitLocOpBuilder::atBlockEnd(check.getLoc(), before);
    cf::CondBranchOp::create(builder, check.getArg(), after, exit);
    check.erase();
  }
}

/// A resource is as large as its source, but a splat can be of any size.
static LogicalResult checkConstants(ModuleOp module) {
  constexpr uint64_t kMaxBytes = uint64_t(1) << 30;
  uint64_t total = 0;
  for (auto global : module.getOps<memref::GlobalOp>()) {
    if (isa_and_nonnull<DenseResourceElementsAttr>(
            global.getInitialValueAttr()))
      continue;
    uint64_t bytes = getStorageBytes(global.getType().getElementType());
    for (int64_t size : global.getType().getShape())
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
    total = llvm::SaturatingAdd(total, bytes);
    if (total > kMaxBytes)
      return emitError(global.getLoc())
             << "with this one the constants take " << total
             << " bytes, and the limit is " << kMaxBytes
             << "; make large arrays resources, or pass them as arguments";
  }
  return success();
}

static LogicalResult convertToLLVM(ModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  SymbolTableCollection tables;
  RewritePatternSet patterns(context);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns, &tables);
  populateFuncToLLVMConversionPatterns(converter, patterns, &tables);
  populateMathToLLVMConversionPatterns(converter, patterns);
  if (failed(applyPartialConversion(module, LLVMConversionTarget(*context),
                                    std::move(patterns))))
    return failure();

  SmallVector<UnrealizedConversionCastOp> casts;
  module.walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);

  // A cast that is left only points to an op that is.
  Operation *left = nullptr;
  module.getBodyRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa_and_nonnull<LLVM::LLVMDialect>(op->getDialect()) &&
        (!left || isa<UnrealizedConversionCastOp>(left)))
      left = op;
  });
  if (!left)
    return success();
  return emitError(left->getLoc())
         << "'" << left->getName()
         << "' cannot run on the host, which computes only scalars and views "
            "with the arith, math, index, memref, scf and cf dialects";
}

namespace {
struct ConvertEntriesToLLVM
    : mlir::tilegemm::impl::ConvertEntriesToLLVMPassBase<ConvertEntriesToLLVM> {
  void runOnOperation() override {
    // The code of kernels that nothing launches has no place on the host.
    for (auto binary :
         llvm::make_early_inc_range(getOperation().getOps<gpu::BinaryOp>()))
      binary.erase();
    if (failed(checkConstants(getOperation())))
      return signalPassFailure();
    Symbols symbols(getOperation());
    for (func::FuncOp entry : getEntries(getOperation())) {
      returnStatus(entry);
      returnAtFailures(entry, symbols);
    }
    if (failed(convertToLLVM(getOperation())))
      signalPassFailure();
  }
};
} // namespace
