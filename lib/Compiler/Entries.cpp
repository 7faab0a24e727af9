//===- Entries.cpp - Which functions are compiled -------------------------===//

#include "Entries.h"

#include "Signs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Dialect/Bufferization.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Reference/Reference.h"
#include "tilegemm/Transforms/Inlining.h"
#include "llvm/ADT/StringExtras.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::tilegemm;
using ::tilegemm::reference::kReferenceAttrName;

static_assert(kDynamic == ShapedType::kDynamic);

/// The keywords of C and C++, `main`, `std`, and macros that a header may meet.
constexpr StringLiteral kReserved =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char class compl concept const const_cast consteval constexpr constinit "
    "continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern false float for friend goto if inline int long "
    "main mutable namespace new noexcept not not_eq nullptr operator or or_eq "
    "private protected public register reinterpret_cast requires restrict "
    "return short signed sizeof static static_assert static_cast struct switch "
    "template this thread_local throw true try typedef typeid typename typeof "
    "union unsigned using virtual void volatile while xor xor_eq "
    "EOF I NULL assert complex errno i386 linux offsetof std unix";

/// An object that exported such a name would replace the library's for the
/// whole program.
static bool isInCLibrary(const std::string &name) {
  // The C library is among what libm loads.
  static void *const library = dlopen("libm.so.6", RTLD_LAZY);
  return dlsym(library, name.c_str()) != nullptr;
}

static bool isTaken(StringRef name) {
  auto endsWith = [&](StringRef end) { return name.ends_with(end); };
  bool isLimit =
      name == name.upper() &&
      llvm::any_of(ArrayRef<StringRef>{"_C", "_MAX", "_MIN", "_WIDTH"},
                   endsWith);
  bool isOurs = name.starts_with("tgrt") || name.starts_with("TG_") ||
                (name.starts_with_insensitive("tg") && name.size() > 2 &&
                 llvm::isUpper(name[2]));
  return isLimit || isOurs || endsWith("_t") ||
         llvm::is_contained(llvm::split(kReserved, ' '), name) ||
         isInCLibrary(name.str());
}

static std::string getCName(StringRef name) {
  std::string plain;
  for (char c : name)
    plain += llvm::isAlnum(c) ? c : '_';
  bool isAllowed = plain == name && !name.empty() && llvm::isAlpha(name[0]) &&
                   !isTaken(name);
  return isAllowed ? plain : "tg_" + plain;
}

static bool mayWrite(Value memref, SymbolTableCollection &symbols) {
  bool written = false;
  forEachAccess(memref, [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto launch = dyn_cast<LaunchOp>(user)) {
      auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
          launch, launch.getKernel());
      unsigned index =
          use.getOperandNumber() - launch.getArgs().getBeginOperandIndex();
      written |= !kernel || mayWrite(kernel.getArgument(index), symbols);
    } else if (!isa<MemoryEffectOpInterface>(user)) {
      written = true;
    } else if (user->hasTrait<OpTrait::IsTerminator>()) {
      written |= !isa<func::ReturnOp>(user);
    } else {
      SmallVector<MemoryEffects::EffectInstance> effects;
      cast<MemoryEffectOpInterface>(user).getEffects(effects);
      for (const MemoryEffects::EffectInstance &effect : effects)
        written |= isa<MemoryEffects::Write>(effect.getEffect()) &&
                   (!effect.getValue() || effect.getValue() == use.get());
      // A tensor of the buffer may be updated in place.
      written |= user->hasAttr("writable");
    }
  });
  return written;
}

static ValueType describe(Type type) {
  ValueType result;
  Type element = getElementTypeOrSelf(type);
  llvm::raw_string_ostream(result.text) << type;
  llvm::raw_string_ostream(result.element) << element;
  result.elementBits = element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  if (auto floatType = dyn_cast<FloatType>(element))
    result.semantics = &floatType.getFloatSemantics();
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped)
    return result;

  auto memref = dyn_cast<MemRefType>(type);
  result.kind = memref ? ValueType::Kind::MemRef : ValueType::Kind::Tensor;
  result.sizes = shaped.getShape();
  result.isPacked = isPacked(shaped);
  if (!memref)
    memref = MemRefType::get(shaped.getShape(), element);
  auto [strides, offset] = memref.getStridesAndOffset();
  result.strides = ArrayRef(strides);
  result.offset = offset;
  return result;
}

static Signature getSignature(func::FuncOp entry,
                              SymbolTableCollection &symbols) {
  Signature signature = {entry.getName().str(), getCName(entry.getName())};
  for (Value argument : entry.getArguments()) {
    signature.arguments.push_back(describe(argument.getType()));
    signature.arguments.back().isWritten =
        isa<MemRefType>(argument.getType()) && mayWrite(argument, symbols);
    signature.arguments.back().sign = ::tilegemm::inferSign(argument);
  }
  for (Type type : entry.getResultTypes()) {
    // The caller's buffer is packed, whatever the function returns.
    if (auto memref = dyn_cast<MemRefType>(type))
      type = MemRefType::get(memref.getShape(), memref.getElementType());
    signature.results.push_back(describe(type));
    signature.results.back().isWritten = true;
  }
  return signature;
}

static FailureOr<SmallVector<func::FuncOp>> findEntries(ModuleOp module,
                                                        StringRef name) {
  auto defined = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return !function.isExternal(); });
  DenseSet<StringRef> references;
  for (func::FuncOp function : defined)
    if (auto ref =
            function->getAttrOfType<FlatSymbolRefAttr>(kReferenceAttrName))
      if (ref.getValue() != function.getName())
        references.insert(ref.getValue());
  auto entries = llvm::filter_to_vector(defined, [&](func::FuncOp function) {
    if (!name.empty())
      return function.getName() == name;
    return function.isPublic() && !references.contains(function.getName());
  });
  if (!entries.empty() ||
      (name.empty() && !module.getOps<gpu::GPUModuleOp>().empty()))
    return entries;

  InFlightDiagnostic error = emitError(module.getLoc());
  if (name.empty())
    return error << "there is no public func.func to compile";
  error << "there is no function @" << name;
  for (auto [index, function] :
       llvm::enumerate(ArrayRef(defined).take_front(8)))
    error << (index ? ", @" : "; try @") << func::FuncOp(function).getName();
  return error;
}

/// Kernels that nothing launches stay if no entry was named, so that a file of
/// only kernels compiles.
static void eraseOthers(ModuleOp module, ArrayRef<func::FuncOp> entries,
                        bool keepsKernels) {
  DenseSet<StringAttr> used;
  for (func::FuncOp entry : entries) {
    used.insert(entry.getSymNameAttr());
    if (auto uses = SymbolTable::getSymbolUses(&entry.getBody()))
      for (const SymbolTable::SymbolUse &use : *uses)
        used.insert(use.getSymbolRef().getRootReference());
  }
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    // An op that is unknown shows only by its attribute that it is a symbol.
    auto name = op.getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
    if ((name || isa<ModuleOp>(op)) && !used.contains(name) &&
        !(keepsKernels && isa<gpu::GPUModuleOp>(op)))
      op.erase();
    else if (auto global = dyn_cast<memref::GlobalOp>(op))
      global.setPrivate();
  }
}

static LogicalResult giveCNames(ModuleOp module, ArrayRef<func::FuncOp> entries,
                                ArrayRef<Signature> signatures) {
  SymbolTable symbols(module);
  for (auto [entry, signature] : llvm::zip(entries, signatures)) {
    if (signature.symbol == signature.name)
      continue;
    if (symbols.lookup(signature.symbol))
      return emitError(entry->getLoc())
             << "rename this function: in C it would be " << signature.symbol
             << ", which is taken";
    symbols.remove(entry);
    SymbolTable::setSymbolName(entry, signature.symbol);
    symbols.insert(entry);
  }
  return success();
}

FailureOr<std::vector<Signature>>(::tilegemm::selectEntries)(
    ModuleOp module, StringRef name, function_ref<LogicalResult()> checkOps) {
  // Functions may be in a front end's dialect too.
  if (module.getOps<func::FuncOp>().empty() && failed(checkOps()))
    return failure();
  FailureOr<SmallVector<func::FuncOp>> entries = findEntries(module, name);
  if (failed(entries))
    return failure();
  SymbolTableCollection symbols;
  std::vector<Signature> signatures;
  int64_t budget = kMaxInlinedOps;
  for (func::FuncOp entry : *entries)
    if (failed(inlineCalls(entry, symbols.getSymbolTable(module), budget)))
      return failure();
  eraseOthers(module, *entries, name.empty());
  if (failed(inlineHelpers(module)))
    return failure();
  // A front end's types are better explained by its ops.
  if (failed(checkOps()))
    return failure();

  SymbolTableCollection remaining;
  for (func::FuncOp entry : *entries) {
    if (failed(checkEntryType(entry)))
      return failure();
    entry.setPublic();
    entry->removeAttr(kEntryAttrName);
    entry->removeAttr(kReferenceAttrName);
    signatures.push_back(getSignature(entry, remaining));
  }
  if (failed(giveCNames(module, *entries, signatures)))
    return failure();
  return signatures;
}
