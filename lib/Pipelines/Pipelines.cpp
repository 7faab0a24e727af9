//===- Pipelines.cpp - The order of the passes ----------------------------===//

#include "tilegemm/Pipelines/Pipelines.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"
#include "tilegemm/Conversion/ForeignToLinalg/Passes.h"
#include "tilegemm/Conversion/LinalgToRows/Passes.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Passes.h"
#include "tilegemm/Conversion/PlainToGPU/Passes.h"
#include "tilegemm/Conversion/TileGemmToNVVM/Passes.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::tilegemm;

static void addKernelPasses(OpPassManager &pm, const LoweringOptions &options) {
  pm.addPass(createConvertLinalgPass());
  pm.addPass(
      createSelectConfigPass({options.arch, options.config, options.tuning}));
  pm.addNestedPass<func::FuncOp>(createApproximateMathPass());
  pm.addPass(createTilePass());
  pm.addPass(createLowerCopiesPass());
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(createApproximateMathPass());
  kernels.addPass(createReduceAcrossWarpsPass());
  kernels.addPass(createRepackPass());
  kernels.addPass(createPipelinePass());
  kernels.addPass(createSpecializeWarpsPass());
  kernels.addPass(createPrefetchPass());
  kernels.addPass(createOverlapMmaPass());
  kernels.addPass(createStaggerPass());
  kernels.addPass(createInsertBarriersPass());
  kernels.addPass(createAllocateSharedPass());
}

static void addConversionToNVVM(OpPassManager &pm,
                                const LoweringOptions &options) {
  pm.addPass(createConvertToNVVMPass());
  if (options.lineInfo)
    pm.addPass(LLVM::createDIScopeForLLVMFuncOpPass(
        {LLVM::DIEmissionKind::DebugDirectivesOnly}));
}

void mlir::tilegemm::buildLowerToNVVMPipeline(OpPassManager &pm,
                                              const LoweringOptions &options) {
  pm.addPass(createInlineHelpersPass());
  addKernelPasses(pm, options);
  addConversionToNVVM(pm, options);
}

void mlir::tilegemm::buildLowerToPTXPipeline(OpPassManager &pm,
                                             const LoweringOptions &options) {
  buildLowerToNVVMPipeline(pm, options);
  pm.addPass(createEmitPtxPass({options.toolkit}));
  pm.addPass(createConvertToRuntimePass());
}

/// Brings host code down to what converts to LLVM op by op. Equal sizes become
/// one value, which lets buffers share a place in the workspace.
static void addHostExpansion(OpPassManager &host) {
  host.addPass(createCSEPass());
  host.addPass(memref::createExpandStridedMetadataPass());
  host.addPass(createLowerAffinePass());
  host.addPass(createCanonicalizerPass());
  host.addPass(createCSEPass());
}

/// Drops from the companions all that served only the launches.
static void addHostCleanup(OpPassManager &host) {
  host.addPass(createMem2Reg());
  host.addPass(createCanonicalizerPass());
  host.addPass(createCSEPass());
}

static void addEntriesToKernels(OpPassManager &pm,
                                const LoweringOptions &options) {
  pm.addPass(createInlineHelpersPass());
  pm.addPass(createImportPass());
  pm.addPass(createSimplifyInputPass());
  pm.addPass(createConvertLinalgPass());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
  pm.addPass(createPreparePlainPass());
  pm.addPass(createFoldConstantsPass({options.arch, options.config}));
  pm.addPass(createConvertLinalgToRowsPass());
  pm.addPass(createBufferizeEntriesPass());
  // Bufferisation makes copies.
  pm.addPass(createConvertLinalgToRowsPass());
  pm.addPass(createJoinRowsPass({options.arch, options.config}));
  pm.addPass(createConvertPlainToGPUPass());
  addKernelPasses(pm, options);
}

static void addKernelsToPtx(OpPassManager &pm, const LoweringOptions &options) {
  addConversionToNVVM(pm, options);
  pm.addPass(createEmitPtxPass({options.toolkit}));
  addHostExpansion(pm.nest<func::FuncOp>());
  pm.addPass(createPlanWorkspacePass());
}

static void addHostToLLVM(OpPassManager &pm) {
  pm.addPass(createExportEntriesPass());
  addHostCleanup(pm.nest<func::FuncOp>());
  pm.addPass(createExpandHostScalarsPass());
  pm.addPass(createConvertToRuntimePass());
  pm.addNestedPass<func::FuncOp>(createSCFToControlFlowPass());
  pm.addPass(createConvertEntriesToLLVMPass());
}

void mlir::tilegemm::buildLowerEntriesStep(OpPassManager &pm,
                                           const LoweringOptions &options,
                                           EntriesStep step) {
  switch (step) {
  case EntriesStep::ToKernels:
    return addEntriesToKernels(pm, options);
  case EntriesStep::ToPtx:
    return addKernelsToPtx(pm, options);
  case EntriesStep::ToLLVM:
    return addHostToLLVM(pm);
  }
}

void mlir::tilegemm::buildLowerEntriesPipeline(OpPassManager &pm,
                                               const LoweringOptions &options) {
  for (EntriesStep step :
       {EntriesStep::ToKernels, EntriesStep::ToPtx, EntriesStep::ToLLVM})
    buildLowerEntriesStep(pm, options, step);
}
