//===- TileLowering.cpp - From tile ops to NVVM ---------------------------===//

#include "TileLowering.h"

#include "Lowerings.h"
#include "Placement.h"
#include "Wgmma.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;

static LLVM::LLVMPointerType getSharedPointerType(MLIRContext *context) {
  return LLVM::LLVMPointerType::get(context,
                                    unsigned(NVVM::NVVMMemorySpace::Shared));
}

namespace {
struct TileTypeConverter : TypeConverter {
  explicit TileTypeConverter(MLIRContext *context) {
    Type i32 = IntegerType::get(context, 32);
    addConversion([](Type type) { return type; });
    addConversion([=](FragmentType type, SmallVectorImpl<Type> &words) {
      int bytes = type.getLayout().getNumRegisters() *
                  getSizeInBytes(type.getElementType());
      words.append(llvm::divideCeil(bytes, 4), i32);
      return success();
    });
    addConversion([](PendingType type, SmallVectorImpl<Type> &structs) {
      structs.append(getPendingStructs(type));
      return success();
    });
    addConversion([=](CursorType, SmallVectorImpl<Type> &parts) {
      parts.append(2, i32);
      return success();
    });
    addConversion([=](SharedType) { return getSharedPointerType(context); });
    addConversion([=](RingType) { return getSharedPointerType(context); });
    addConversion(
        [=](TensorMapType) { return LLVM::LLVMPointerType::get(context); });
    // Tensor maps stay arguments until the function itself is converted.
    addTargetMaterialization([](OpBuilder &builder, LLVM::LLVMPointerType type,
                                ValueRange inputs, Location loc) {
      return UnrealizedConversionCastOp::create(builder, loc, type, inputs)
          .getResult(0);
    });
  }
};
} // namespace

/// Whatever is both filled and read needs a barrier somewhere.
static bool lacksBarriers(AllocOp alloc) {
  auto users = alloc->getUsers();
  return llvm::any_of(users,
                      llvm::IsaPred<AcquireOp, WriteOp, ClusterGatherOp>) &&
         llvm::any_of(users,
                      llvm::IsaPred<WaitOp, ReadOp, MmaOp, TmaStoreOp>) &&
         !holdsOp<BarrierOp>(alloc->getParentOp());
}

static bool usesWideFloats(Operation *op) {
  auto isWide = [](Type type) {
    auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
    return element && element.getWidth() > 64;
  };
  auto kernel = dyn_cast<gpu::GPUFuncOp>(op);
  return llvm::any_of(op->getResultTypes(), isWide) ||
         (kernel && llvm::any_of(kernel.getArgumentTypes(), isWide));
}

/// What is missing before `op` can be lowered for `gpu`, or null.
static const char *findObstacle(Operation *op, const Gpu &gpu) {
  if (usesWideFloats(op))
    return "uses a float of more than 64 bits, which GPUs do not have; use f64";
  auto needs = [](bool has, const char *message) {
    return has ? nullptr : message;
  };
  return TypeSwitch<Operation *, const char *>(op)
      .Case([](CopyOp) { return "must go through tg-lower-copies first"; })
      .Case([&](ReduceOp reduce) {
        return needs(!reduce.crossesWarps(),
                     "must go through tg-reduce-across-warps first");
      })
      .Case([&](AllocOp alloc) {
        if (alloc.getBarrierBytes() && !gpu.hasTma())
          return "needs sm_90a or newer";
        if (lacksBarriers(alloc))
          return "must go through tg-insert-barriers first";
        return needs(alloc.getOffset() && alloc.getBarriers().has_value() ==
                                              (alloc.getBarrierBytes() > 0),
                     "must go through tg-allocate-shared first");
      })
      .Case([&](ClusterSumOp sum) {
        return needs(sum.getRing().getType().usesTma(), "needs copy=tma");
      })
      .Case([&](MmaOp mma) {
        if (mma.getInstruction() == Instruction::Wgmma && !gpu.hasWgmma())
          return "needs sm_90a for wgmma";
        if (mma.getMetadata() && !gpu.hasSparseTensorCores())
          return "needs sm_80 or newer to be sparse";
        for (Type type : mma->getOperandTypes())
          if (auto tile = dyn_cast<SharedType>(type); tile && !tile.getLayout())
            return "must go through tg-lower-copies first";
        return needs(mma.getAtom(&gpu),
                     "needs a newer GPU for this type and depth");
      })
      .Case<MmaStartOp, MmaWaitOp, MmaRetireOp>(
          [&](auto) { return needs(gpu.hasWgmma(), "needs sm_90a"); })
      .Case([&](SpecializeOp roles) {
        return needs(gpu.hasWgmma() || !roles.getRegisters(),
                     "needs sm_90a to move registers");
      })
      .Case<TmaPrefetchOp, TmaStoreOp, TmaStoreWaitOp, ProxyFenceOp, GridWaitOp,
            GridSignalOp>(
          [&](auto) { return needs(gpu.hasTma(), "needs sm_90a or newer"); })
      .Case([&](BarrierOp barrier) {
        return needs(gpu.hasTma() || barrier.getScope() != Scope::Cluster,
                     "needs sm_90a or newer");
      })
      .Case<AsyncCopyOp, AsyncWaitOp>(
          [&](auto) { return needs(gpu.hasCpAsync(), "needs sm_80 or newer"); })
      .Default(nullptr);
}

static Value getSharedMemory(ImplicitLocOpBuilder &builder,
                             gpu::GPUFuncOp kernel) {
  constexpr StringLiteral name = "tilegemm_shared";
  auto module = kernel->getParentOfType<gpu::GPUModuleOp>();
  if (!module.lookupSymbol(name)) {
    auto top =
        ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
    LLVM::GlobalOp::create(top, LLVM::LLVMArrayType::get(top.getI8Type(), 0),
                           /*isConstant=*/false, LLVM::Linkage::External, name,
                           Attribute(), /*alignment=*/1024,
                           unsigned(NVVM::NVVMMemorySpace::Shared));
  }
  return LLVM::AddressOfOp::create(
      builder, getSharedPointerType(kernel.getContext()), name);
}

static KernelContext buildEntry(gpu::GPUFuncOp kernel,
                                const TypeConverter &converter) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  Type i32 = builder.getI32Type();
  Int thread(builder, NVVM::ThreadIdXOp::create(builder, i32));
  // The shuffle tells ptxas that the index is the same in all lanes.
  Value warp =
      buildShuffle(builder, NVVM::ShflKind::idx, thread / kWarpSize, 0);
  KernelContext context{getKernelConfig(kernel).getGpu(), thread % kWarpSize,
                        warp};
  if (!kernel.getOps<AllocOp>().empty())
    context.sharedMemory = getSharedMemory(builder, kernel);

  auto maps = llvm::filter_to_vector(kernel.getArguments(), [](Value value) {
    return isa<TensorMapType>(value.getType());
  });
  if (maps.empty())
    return context;
  ThreadBuilder prefetcher(kernel, builder, context);
  prefetcher.inOneThread(Scope::Block, [&] {
    for (Value map : maps)
      NVVM::PrefetchOp::create(prefetcher, /*cacheLevel=*/nullptr,
                               /*evictPriority=*/nullptr,
                               converter.materializeTargetConversion(
                                   prefetcher, kernel.getLoc(),
                                   converter.convertType(map.getType()), map),
                               /*predicate=*/Value(), /*tensormap=*/true);
  });
  return context;
}

/// A peeled or unrolled loop has several exits, at which LLVM copies the
/// accumulators while wgmma still owns them.
static void keepRolled(MmaOp mma) {
  auto loop = dyn_cast<scf::ForOp>(mma->getParentOp());
  if (!loop || mma.getInstruction() != Instruction::Wgmma)
    return;
  MLIRContext *context = mma.getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

LogicalResult mlir::tilegemm::lowerTileOps(gpu::GPUFuncOp kernel) {
  const Gpu &gpu = getKernelConfig(kernel).getGpu();
  WalkResult checked = kernel.walk([&](Operation *op) {
    const char *obstacle = findObstacle(op, gpu);
    if (obstacle)
      op->emitOpError(obstacle).attachNote() << "the target is " << gpu.name;
    return obstacle ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (checked.wasInterrupted())
    return failure();

  kernel.walk(keepRolled);
  resolveViews(kernel);
  MLIRContext *context = kernel.getContext();
  TileTypeConverter converter(context);
  KernelContext entry = buildEntry(kernel, converter);

  RewritePatternSet patterns(context);
  Lowerings lowerings(patterns, converter, entry);
  for (auto add :
       {addClusterLowerings, addExchangeLowerings, addFragmentLowerings,
        addGlobalLowerings, addMmaLowerings, addRingLowerings,
        addSharedLowerings, addSyncLowerings, addTmaLowerings})
    add(lowerings);

  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalDialect<TileGemmDialect>();
  // Roles go last, since the ops in them ask which they are in.
  target.addLegalOp<SpecializeOp, YieldOp>();
  // Their users look through them, and leave them dead.
  target.addLegalOp<PickOp, UnfoldOp>();
  target.addDynamicallyLegalOp<arith::SelectOp>(
      [&](Operation *op) { return converter.isLegal(op); });
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  if (failed(applyPartialConversion(kernel, target, std::move(patterns))))
    return failure();

  mergeElections(kernel);
  for (auto roles : llvm::make_early_inc_range(kernel.getOps<SpecializeOp>())) {
    pinDivisions(roles, entry);
    lowerRoles(roles, entry);
  }

  // A shuffle has effects, so nothing else would remove an unused one.
  IRRewriter rewriter(context);
  (void)runRegionDCE(rewriter, kernel->getRegions());
  if (entry.warp.use_empty())
    entry.warp.getDefiningOp()->erase();
  return success();
}
