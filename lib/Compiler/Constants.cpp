//===- Constants.cpp - Large constants, kept out of LLVM ------------------===//

#include "Constants.h"

#include "Object.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Runtime/Process.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Object/ELF.h"

using namespace mlir;
using namespace ::tilegemm;

/// Below this, a symbol costs more than the copies do.
constexpr size_t kMinBytes = 4096;
constexpr size_t kAlignment = 64;
/// Linkers put it after all else, so it may outgrow 32-bit offsets.
constexpr StringLiteral kSectionName = ".lrodata.tilegemm";

/// Empty unless it is to be taken.
static ArrayRef<char> getData(Attribute value) {
  if (auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value))
    return resource.getData();
  auto dense = dyn_cast_or_null<DenseIntOrFPElementsAttr>(value);
  // A splat has one element, and an i1 takes only a bit.
  if (!dense || dense.getRawData().size() < kMinBytes ||
      int64_t(dense.getRawData().size()) !=
          dense.getNumElements() *
              mlir::tilegemm::getStorageBytes(dense.getElementType()))
    return {};
  return dense.getRawData();
}

std::vector<LargeConstant>(::tilegemm::takeLargeConstants)(
    ModuleOp host, const Source &source) {
  std::vector<LargeConstant> constants;
  StringRef weights = source.getWeights();
  for (auto global : host.getOps<LLVM::GlobalOp>()) {
    ArrayRef<char> data = getData(global.getValueOrNull());
    if (data.empty() || !global.getConstant())
      continue;
    LargeConstant &constant = constants.emplace_back();
    constant.symbol = global.getName();
    if (data.begin() >= weights.begin() && data.end() <= weights.end()) {
      constant.offset = data.begin() - weights.begin();
      constant.size = data.size();
    } else {
      constant.bytes.assign(data.begin(), data.end());
    }
    global.removeValueAttr();
    global.setLinkage(LLVM::Linkage::External);
  }
  return constants;
}

/// LLVM writes the object with one byte for all constants, and their section is
/// then moved to the end of the file, at its true size.
Result<std::string>(::tilegemm::emitObjectFile)(const Lowered &lowered,
                                                const Source &source) {
  if (lowered.constants.empty())
    return emitMachineCode(lowered.host);
  uint64_t total = 0;
  Result<std::string> object =
      emitMachineCode(lowered.host, [&](llvm::Module &host) {
        llvm::IRBuilder<> builder(host.getContext());
        auto *all = new llvm::GlobalVariable(
            host, builder.getInt8Ty(), /*isConstant=*/true,
            llvm::GlobalValue::PrivateLinkage, builder.getInt8(0));
        all->setSection(kSectionName);
        all->setAlignment(llvm::Align(kAlignment));
        all->setCodeModel(llvm::CodeModel::Large);
        for (const LargeConstant &constant : lowered.constants) {
          llvm::GlobalVariable *declared = host.getNamedGlobal(constant.symbol);
          declared->replaceAllUsesWith(
              builder.CreatePtrAdd(all, builder.getInt64(total)));
          declared->eraseFromParent();
          total += llvm::alignTo(constant.getData(source).size(), kAlignment);
        }
      });
  if (object.failed())
    return object;
  // That function allows for four copies.
  if (Status status = runtime::checkMemoryToCompile(total / 4); status.failed())
    return status;

  uint64_t start = llvm::alignTo(object->size(), kAlignment);
  auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(*object));
  for (const auto &section : llvm::cantFail(file.sections()))
    if (llvm::cantFail(file.getSectionName(section)) == kSectionName) {
      auto &header = const_cast<llvm::object::ELF64LE::Shdr &>(section);
      header.sh_offset = start;
      header.sh_size = total;
    }
  object->reserve(start + total);
  for (const LargeConstant &constant : lowered.constants) {
    object->resize(llvm::alignTo(object->size(), kAlignment));
    *object += constant.getData(source);
  }
  object->resize(start + total);
  return object;
}
