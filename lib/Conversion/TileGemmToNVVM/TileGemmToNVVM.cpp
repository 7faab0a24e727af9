//===- TileGemmToNVVM.cpp - Kernels to LLVM -------------------------------===//

#include "PtxVersion.h"
#include "TileLowering.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/BasicPtxBuilderInterface.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Threading.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "tilegemm/Conversion/TileGemmToNVVM/Passes.h"
#include "tilegemm/Conversion/TileGemmToNVVM/ScalarOps.h"
#include "tilegemm/Dialect/Utils.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_CONVERTTONVVMPASS
#include "tilegemm/Conversion/TileGemmToNVVM/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static WalkResult checkHostOp(Operation *op) {
  if (isa<gpu::GPUFuncOp, GemmOp, LaunchOp, TensorMapOp, BufferOp>(op))
    return WalkResult::skip();
  if (isa_and_nonnull<TileGemmDialect>(op->getDialect()))
    return op->emitOpError("must be in a gpu.func");
  return WalkResult::advance();
}

static LogicalResult checkSizes(gpu::GPUFuncOp kernel) {
  if (!getNumWarps(kernel))
    return kernel.emitOpError("needs 'known_block_size = array<i32: N, 1, 1>', "
                              "where N is a multiple of 32 up to 1024");
  std::optional<ArrayRef<int32_t>> cluster = kernel.getKnownClusterSize();
  int size = getClusterSize(kernel);
  const Gpu &gpu = getKernelConfig(kernel).getGpu();
  int limit = gpu.hasTma() ? kMaxClusterSize : 1;
  if (cluster && (*cluster != ArrayRef{size, 1, 1} || size < 1 || size > limit))
    return kernel.emitOpError()
           << "needs 'known_cluster_size = array<i32: N, 1, 1>', where N is at "
              "most "
           << limit << " on " << gpu.name;
  return success();
}

static void describeKernel(gpu::GPUFuncOp kernel, LaunchOp launch) {
  uint64_t sharedBytes = 0;
  for (AllocOp alloc : kernel.getOps<AllocOp>())
    sharedBytes = std::max(
        {sharedBytes, alloc.getOffset().value_or(0) + alloc.getSizeInBytes(),
         alloc.getBarriers().value_or(0) + alloc.getBarrierBytes()});
  launch.setThreads(kernel.getKnownBlockSize()->front());
  launch.setCluster(getClusterSize(kernel));
  launch.setSharedBytes(sharedBytes);
  launch.setDependent(holdsOp<GridWaitOp>(kernel));
}

/// Rewrites the upstream ops that have no direct lowering.
static void expandUpstreamOps(gpu::GPUModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  memref::populateExpandStridedMetadataPatterns(patterns);
  populateGpuRewritePatterns(patterns);
  (void)applyPatternsGreedily(module, std::move(patterns));
  // Assertions and debug info find no line in a fused location or a call site.
  module.walk([](Operation *op) {
    if (auto line = op->getLoc()->findInstanceOf<FileLineColLoc>())
      op->setLoc(line);
  });
}

/// LLVM trusts the bits of a byte that an i4 leaves over to be zero, but the
/// caller may have extended the sign into them.
static void loadWholeBytes(LLVM::LoadOp load) {
  auto type = dyn_cast<IntegerType>(load.getType());
  if (!type || type.getWidth() == 1 || type.getWidth() % 8 == 0)
    return;
  ImplicitLocOpBuilder builder(load.getLoc(), load->getNextNode());
  load.getRes().setType(
      builder.getIntegerType(llvm::alignTo(type.getWidth(), 8)));
  auto narrow = LLVM::TruncOp::create(builder, type, load);
  load.getRes().replaceAllUsesExcept(narrow, narrow);
}

/// Removes an op that only gives back an earlier value, as the second of two
/// casts does. Upstream's SCCP takes that value's first guess for its last.
static void foldRoundTrip(Operation *op) {
  SmallVector<OpFoldResult, 1> folded;
  if (!isa<LLVM::BitcastOp, LLVM::ExtractValueOp>(op) ||
      failed(op->fold(folded)) || folded.empty() || !isa<Value>(folded.front()))
    return;
  op->getResult(0).replaceAllUsesWith(cast<Value>(folded.front()));
  op->erase();
}

/// Reports the first op that the conversion has left.
static LogicalResult checkConverted(gpu::GPUModuleOp module,
                                    const ConversionTarget &target) {
  // Upstream lists the LLVM ops that NVPTX lacks. It has these two.
  ConversionTarget backend(*module.getContext());
  configureGpuToNVVMConversionLegality(backend);
  backend.addLegalOp<LLVM::FMAOp, LLVM::SqrtOp>();
  auto check = [&](Operation *op) -> WalkResult {
    if (target.isLegal(op) && !backend.isIllegal(op))
      return success();
    return op->emitOpError(
        "cannot run in a GPU kernel with these operands; write it with arith "
        "and math on scalars, scf, and loads and stores of strided memrefs");
  };
  return failure(module.walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

static LogicalResult convertUpstreamOps(gpu::GPUModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  configureGpuToNVVMTypeConverter(converter);
  converter.addConversion(
      [=](TensorMapType) { return LLVM::LLVMPointerType::get(context); });

  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  // Where both have a pattern, libdevice's comes first.
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/10);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateNVVMToLLVMConversionPatterns(patterns);

  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
  target.addDynamicallyLegalDialect<NVVM::NVVMDialect>([](Operation *op) {
    auto builder = dyn_cast<NVVM::BasicPtxBuilderInterface>(op);
    return !builder || builder.hasIntrinsic();
  });
  if (failed(applyPartialConversion(module, target, std::move(patterns))) ||
      failed(checkConverted(module, target)))
    return failure();
  module.walk(loadWholeBytes);

  SmallVector<UnrealizedConversionCastOp> casts;
  module.walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
  module.walk(foldRoundTrip);
  return success();
}

namespace {
/// What upstream's conversion of a function would lose.
struct KernelFacts {
  explicit KernelFacts(gpu::GPUFuncOp kernel)
      : name(kernel.getNameAttr()), type(kernel.getFunctionType()),
        config(getKernelConfig(kernel)), clusterSize(getClusterSize(kernel)),
        wantsMoreBlocks(config.blocksPerSM == 1 && holdsOp<ReduceOp>(kernel) &&
                        !holdsOp<MmaOp>(kernel) &&
                        !holdsOp<SpecializeOp>(kernel)) {}

  void applyTo(LLVM::LLVMFuncOp function) const;

  StringAttr name;
  FunctionType type;
  Config config;
  int clusterSize;
  /// It only reduces, so other blocks must load while it waits for a row.
  bool wantsMoreBlocks;
};
} // namespace

void KernelFacts::applyTo(LLVM::LLVMFuncOp function) const {
  Builder builder(function);
  // With the block size, this sets the register limit that setmaxnreg needs.
  // Without it, ptxas takes as few registers as it can.
  if (!wantsMoreBlocks)
    function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      builder.getI32IntegerAttr(config.blocksPerSM));
  function->removeAttr(NVVM::NVVMDialect::getClusterDimAttrName());
  if (clusterSize > 1)
    function->setAttr(NVVM::NVVMDialect::getClusterDimAttrName(),
                      builder.getDenseI32ArrayAttr({clusterSize, 1, 1}));

  unsigned position = 0;
  for (Type input : type.getInputs()) {
    if (isa<TensorMapType>(input)) {
      function.setArgAttr(
          position, LLVM::LLVMDialect::getByValAttrName(),
          TypeAttr::get(LLVM::LLVMArrayType::get(builder.getI8Type(), 128)));
      function.setArgAttr(position, LLVM::LLVMDialect::getAlignAttrName(),
                          builder.getI64IntegerAttr(64));
      function.setArgAttr(position,
                          NVVM::NVVMDialect::getGridConstantAttrName(),
                          builder.getUnitAttr());
    }
    auto memref = dyn_cast<MemRefType>(input);
    position += memref ? MemRefDescriptor::getNumUnpackedValues(memref) : 1;
  }
}

static LogicalResult convertModule(gpu::GPUModuleOp module,
                                   ArrayRef<gpu::GPUFuncOp> kernels) {
  expandUpstreamOps(module);
  SmallVector<KernelFacts, 1> facts;
  for (gpu::GPUFuncOp kernel : kernels) {
    facts.emplace_back(kernel);
    if (facts.back().config.arch != *facts.front().config.arch)
      return kernel.emitError(
          "the kernels of one gpu.module must have one target");
    if (failed(lowerTileOps(kernel)))
      return failure();
    kernel->removeAttr(TileGemmDialect::kConfigAttrName);
    kernel->removeAttr(TileGemmDialect::kFinalStoresAttrName);
  }

  if (failed(expandScalarOps(module, &facts.front().config.getGpu())))
    return failure();

  IRRewriter rewriter(module.getContext());
  DominanceInfo dominance(module);
  eliminateCommonSubExpressions(rewriter, dominance, module);
  if (failed(convertUpstreamOps(module)))
    return failure();
  for (const KernelFacts &kernel : facts)
    kernel.applyTo(module.lookupSymbol<LLVM::LLVMFuncOp>(kernel.name));

  const Gpu &gpu = facts.front().config.getGpu();
  auto target = NVVM::NVVMTargetAttr::get(module.getContext(), /*optLevel=*/3,
                                          "nvptx64-nvidia-cuda", gpu.name,
                                          getPtxFeature(module, gpu));
  module.setTargetsAttr(rewriter.getArrayAttr(target));
  return success();
}

namespace {
struct ConvertToNVVMPass
    : mlir::tilegemm::impl::ConvertToNVVMPassBase<ConvertToNVVMPass> {
  void runOnOperation() override {
    if (getOperation()->walk<WalkOrder::PreOrder>(checkHostOp).wasInterrupted())
      return signalPassFailure();
    llvm::MapVector<gpu::GPUModuleOp, SmallVector<gpu::GPUFuncOp>> modules;
    for (auto &[kernel, launches] : collectKernels(getOperation())) {
      if (failed(checkSizes(kernel)))
        return signalPassFailure();
      for (LaunchOp launch : launches)
        describeKernel(kernel, launch);
      modules[kernel->getParentOfType<gpu::GPUModuleOp>()].push_back(kernel);
    }
    if (failed(failableParallelForEach(&getContext(), modules, [](auto &entry) {
          return convertModule(entry.first, entry.second);
        })))
      signalPassFailure();
  }
};
} // namespace
