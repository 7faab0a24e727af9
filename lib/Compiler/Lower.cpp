//===- Lower.cpp - All that needs an MLIR context -------------------------===//

#include "Lower.h"

#include "Constants.h"
#include "Entries.h"
#include "Summary.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "tilegemm/Compiler/MlirFlags.h"
#include "tilegemm/Compiler/Parse.h"
#include "tilegemm/Compiler/Workbench.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Pipelines/Pipelines.h"
#include "tilegemm/Runtime/Process.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// By the names of a `gpu.module` and of a kernel in it.
using KernelConfigs = DenseMap<std::pair<Attribute, Attribute>, std::string>;
/// By the name of a `gpu.module`.
using ImageNumbers = DenseMap<Attribute, size_t>;

static KernelConfigs readConfigs(ModuleOp top) {
  KernelConfigs configs;
  for (auto module : top.getOps<gpu::GPUModuleOp>())
    for (auto kernel : module.getOps<gpu::GPUFuncOp>())
      if (auto config = kernel->getAttrOfType<ConfigAttr>(
              TileGemmDialect::kConfigAttrName))
        configs[{module.getSymNameAttr(), kernel.getNameAttr()}] =
            config.getValue().str();
  return configs;
}

static ImageNumbers readKernels(ModuleOp top, const KernelConfigs &configs,
                                Lowered &lowered) {
  ImageNumbers images;
  for (auto binary : top.getOps<gpu::BinaryOp>()) {
    auto object = cast<gpu::ObjectAttr>(binary.getObjects()[0]);
    StringAttr module = binary.getSymNameAttr();
    size_t image = images[module] = lowered.images.size();
    lowered.images.push_back({object.getObject().str()});
    if (auto target = dyn_cast<NVVM::NVVMTargetAttr>(object.getTarget()))
      lowered.linksFiles |= bool(target.getLink());
    DictionaryAttr properties = object.getProperties();
    if (auto names = properties
                         ? properties.getAs<DictionaryAttr>(kKernelNamesKey)
                         : nullptr)
      for (NamedAttribute name : names)
        if (auto inPtx = dyn_cast<StringAttr>(name.getValue()))
          lowered.kernels.push_back(
              {inPtx.str(), configs.lookup({module, name.getName()}), image});
  }
  return images;
}

static void readGlobals(ModuleOp top, const ImageNumbers &images,
                        Lowered &lowered) {
  for (auto global : top.getOps<LLVM::GlobalOp>()) {
    Attribute tag = global->getAttr(kCacheAttrName);
    if (tag)
      lowered.caches.push_back(global.getName().str());
    if (auto image = images.find(tag); image != images.end())
      lowered.images[image->second].record = global.getName();
  }
}

void(::tilegemm::setOptions)(LoweringOptions &lowering,
                             const CompileOptions &options) {
  lowering.arch = options.arch;
  lowering.config = options.config;
  lowering.tuning = options.tuning;
  lowering.toolkit = options.toolkit;
  lowering.lineInfo = options.lineInfo;
}

static LogicalResult runSteps(ModuleOp top, const CompileOptions &options,
                              Workbench &workbench, TimingScope &timing,
                              Lowered &lowered) {
  LoweringOptions lowering;
  setOptions(lowering, options);
  auto run = [&](EntriesStep step, StringRef name) {
    TimingScope scope = timing.nest(name);
    PassManager pm(top.getContext());
    buildLowerEntriesStep(pm, lowering, step);
    if (hasMlirFlags()) {
      if (failed(applyPassManagerCLOptions(pm)))
        return failure();
      pm.enableTiming(scope);
    }
    return pm.run(top);
  };
  if (failed(run(EntriesStep::ToKernels, "To kernels")))
    return failure();
  lowered.summary = summarize(top, workbench.getFindings());
  KernelConfigs configs = readConfigs(top);

  if (failed(run(EntriesStep::ToPtx, "To PTX")))
    return failure();
  ImageNumbers images = readKernels(top, configs, lowered);
  for (auto [entry, signature] : llvm::zip(getEntries(top), lowered.entries))
    signature.usesWorkspace = !entry.getArguments().back().use_empty();

  if (failed(run(EntriesStep::ToLLVM, "Host code")))
    return failure();
  readGlobals(top, images, lowered);
  return success();
}

Result<OwningOpRef<ModuleOp>>(::tilegemm::readEntries)(
    Workbench &workbench, const CompileOptions &options,
    std::vector<Signature> &entries) {
  // Bytecode is mostly weights, which are not copied.
  Status status = runtime::checkMemoryToCompile(
      options.source.isBytecode() ? 0 : options.source.getCode().size());
  if (status.failed())
    return status;
  OwningOpRef<ModuleOp> module = workbench.parse();
  if (!module)
    return workbench.getFailure();
  auto selected = selectEntries(*module, options.entry, [&] {
    return checkKnownOps(*module, options.source, options.sourceName);
  });
  if (failed(selected))
    return workbench.getFailure();
  entries = std::move(*selected);
  return module;
}

Result<Lowered>(::tilegemm::lower)(const CompileOptions &options) {
  DefaultTimingManager timer;
  if (hasMlirFlags())
    applyDefaultTimingManagerCLOptions(timer);
  TimingScope timing = timer.getRootScope(), parsing = timing.nest("Parser");
  Workbench workbench(options.source, options.sourceName);
  Lowered lowered;
  Result<OwningOpRef<ModuleOp>> module =
      readEntries(workbench, options, lowered.entries);
  if (module.failed())
    return module.status();
  parsing.stop();
  if (failed(runSteps(**module, options, workbench, timing, lowered)))
    return workbench.getFailure();

  lowered.constants = takeLargeConstants(**module, options.source);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> host =
      translateModuleToLLVMIR(**module, context);
  if (!host)
    return workbench.getFailure();
  llvm::raw_string_ostream os(lowered.host);
  llvm::WriteBitcodeToFile(*host, os);
  lowered.remarks = workbench.getMessages();
  if (!workbench.getFindings().empty())
    lowered.remarks += options.sourceName + ": remark: " + lowered.summary;
  return lowered;
}
