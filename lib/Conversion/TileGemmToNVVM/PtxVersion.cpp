//===- PtxVersion.cpp - The oldest PTX that a module can be ---------------===//
//
// Versions are in tenths, and come from the notes on each instruction in the
// PTX ISA. What is not listed here is given the newest, so a missing row costs
// a newer driver, and never a kernel that does not assemble.
//
//===----------------------------------------------------------------------===//

#include "PtxVersion.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using ::tilegemm::Arch;
using ::tilegemm::Gpu;

/// That of CUDA 12.0, which the runtime needs in any case.
constexpr int kOldest = 80;
constexpr int kNewest = 87;

/// Names of NVVM's ops and of LLVM's intrinsics, without their prefixes.
constexpr StringLiteral kOldOps =
    "^(bar\\.warp\\.sync|barrier0?|barrier\\.arrive|"
    "barrier\\.cta\\.sync\\.aligned\\.count|cluster\\.(arrive|wait).*|"
    "cp\\.async\\.(shared\\.global|(bulk\\.)?(commit|wait)[._]group)|"
    "cp\\.async\\.bulk\\.tensor\\.(prefetch|global\\.shared\\.cta)|elect\\."
    "sync|"
    "fence\\.mbarrier\\.init|fence\\.proxy|griddepcontrol|mapa|"
    "mbarrier\\.(init|arrive|arrive\\.expect_tx|complete_tx)|mma\\.sync|"
    "mma\\.m(8|16)n8k4\\.row\\.col\\.f64|cp\\.async\\.mbarrier\\.arrive|"
    "prefetch|prmt|read\\.ptx\\.sreg\\.(n?(tid|ctaid|clusterid)\\..|"
    "cluster\\..*|laneid|warpsize)|setmaxregister|shfl\\.sync|vote\\.sync|"
    "wgmma\\..*|(ex2|lg2|rcp|rsqrt)\\.approx(\\.ftz)?\\.f|"
    "(add|mul|fma|div|sqrt|rcp)\\.r[nzmp]\\.[fd])$";

namespace {
/// The first row that matches some inline PTX gives its version.
struct Instruction {
  StringLiteral pattern;
  int version;
};
} // namespace

constexpr Instruction kInstructions[] = {
    {"^((bar\\.arrive|(selp|lop3)\\.b32) [^;]*;)?$", kOldest},
    {"^(@\\$[0-9]+ )?(ld|st)\\.global(\\.v[24])?\\.b(8|16|32) [^;]*;$",
     kOldest},
    {"^(tanh|ex2|lg2|rcp|rsqrt|sqrt)\\.approx[^;]*;$", kOldest},
    {"^cvt(\\.r[nzmp]i?)?(\\.(b?f16|f32|f64|[su][0-9]+)){2} [^;]*;$", kOldest},
    {"^[^;]*(\\.reg \\.pred [^;]*;)?[^;]*mbarrier\\.try_wait\\.parity\\.shared",
     kOldest},
    {"^st\\.async\\.weak[^;]*;$", 81},
    {"^mma\\.sync\\.aligned\\.m16n8k32\\.row\\.col\\.f32\\.e[45]m[23]", 84},
    {"wgmma\\.mma_async[^;]*\\.(u8\\.s8|s8\\.u8)", 84},
    {"^mma\\.sp::ordered_metadata", 85},
    {"^wgmma\\.mma_async\\.sp\\.", 82},
    {"wgmma\\.mma_async\\.sync", kOldest}};

static int getVersionOfAssembly(StringRef text) {
  static const auto patterns =
      llvm::map_to_vector(kInstructions, [](const Instruction &instruction) {
        return llvm::Regex(instruction.pattern);
      });
  for (auto [pattern, instruction] : llvm::zip(patterns, kInstructions))
    if (pattern.match(text))
      return instruction.version;
  return kNewest;
}

static int getVersionOfName(StringRef name) {
  static const llvm::Regex oldOps(kOldOps);
  name.consume_front("llvm.");
  return !name.consume_front("nvvm.") || oldOps.match(name) ? kOldest : kNewest;
}

static int getVersionOfTarget(const Gpu &gpu) {
  if (gpu.arch == Arch::Sm100)
    return 86;
  return gpu.computeCapability <= 90 ? kOldest : kNewest;
}

std::string mlir::tilegemm::getPtxFeature(Operation *module, const Gpu &gpu) {
  int version = getVersionOfTarget(gpu);
  DenseSet<StringAttr> names, assemblies;
  module->walk([&](Operation *op) {
    if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op)) {
      assemblies.insert(assembly.getAsmStringAttr());
    } else if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op)) {
      names.insert(call.getIntrinAttr());
    } else if (auto load =
                   dyn_cast<NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp>(
                       op)) {
      version = std::max(version, load.getIsCTAOnly() ? 86 : kOldest);
    } else if (auto round = dyn_cast<NVVM::ConvertFloatToTF32Op>(op)) {
      if (round.getSat() != NVVM::SaturationMode::NONE)
        version = std::max(version, 86);
    } else if (isa<NVVM::ConvertF8x2ToF16x2Op, NVVM::ConvertF32x2ToF8x2Op>(
                   op)) {
      if (gpu.arch == Arch::Sm89)
        version = std::max(version, 81);
    } else if (!isa<NVVM::LdMatrixOp, NVVM::StMatrixOp>(op)) {
      // The newer forms of those come only with newer targets.
      names.insert(op->getName().getIdentifier());
    }
  });
  for (StringAttr name : names)
    version = std::max(version, getVersionOfName(name));
  for (StringAttr text : assemblies)
    version = std::max(version, getVersionOfAssembly(text));
  return "+ptx" + std::to_string(version);
}
