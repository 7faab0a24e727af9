//===- Parse.cpp - A user's MLIR, as IR -----------------------------------===//

#include "tilegemm/Compiler/Parse.h"

#include "Advice.h"
#include "Scanner.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::tilegemm;
using ::tilegemm::Scanner;
using ::tilegemm::Source;

//===----------------------------------------------------------------------===//
// Limits
//===----------------------------------------------------------------------===//

static LogicalResult checkCounts(size_t nesting, size_t numOps,
                                 function_ref<InFlightDiagnostic()> emit) {
  if (nesting > kMaxSourceNesting)
    return emit() << "regions, brackets and terms are nested more than "
                  << kMaxSourceNesting << " deep here, which is the limit";
  if (numOps > kMaxSourceOps)
    return emit() << "the source has more than " << kMaxSourceOps
                  << " ops, which is the limit; compile it in parts";
  return success();
}

/// The parser makes room for every result up to the one that `%name#N` names.
constexpr unsigned kMaxResultNumber = 65535;

static bool isPastResultLimit(StringRef previous, StringRef token) {
  unsigned number = 0;
  return previous.starts_with("%") && token.consume_front("#") &&
         !token.empty() && llvm::all_of(token, llvm::isDigit) &&
         (token.getAsInteger(10, number) || number > kMaxResultNumber);
}

LogicalResult mlir::tilegemm::checkLimits(const Source &source, StringRef name,
                                          MLIRContext &context) {
  if (!source.getProblem().empty())
    return emitError(FileLineColLoc::get(&context, name, 0, 0),
                     source.getProblem());
  StringRef text = source.isBytecode() ? "" : source.getCode();
  size_t brackets = 0, terms = 0, numOps = 0;
  // An alias is as deep as what it names. Locations are flattened later.
  llvm::StringMap<size_t> aliasDepths;
  size_t *aliasDepth = nullptr;
  StringRef previous;
  for (Scanner scanner(text); !scanner.getToken().empty(); scanner.advance()) {
    StringRef token = scanner.getToken();
    auto emit = [&] {
      StringRef before = text.take_front(token.data() - text.data());
      return emitError(FileLineColLoc::get(&context, name,
                                           before.count('\n') + 1,
                                           before.size() - before.rfind('\n')));
    };
    if (isPastResultLimit(previous, token))
      return emit() << "this result number is over the limit of "
                    << kMaxResultNumber;
    bool isOp = !scanner.getOpName().empty();
    if (brackets == 0 && token == "=" &&
        StringRef("#!").contains(previous.take_front()))
      aliasDepth = &aliasDepths[previous];
    else if (brackets == 0 && (isOp || token == "loc" || token == "module"))
      aliasDepth = nullptr;

    if (scanner.isOneOf("([{<"))
      ++brackets;
    else if (scanner.isOneOf(")]}>"))
      brackets -= brackets != 0;
    else if (scanner.isOneOf(",:="))
      terms = 0;
    else if (scanner.isOneOf("+-*") || token == "mod" || token == "floordiv" ||
             token == "ceildiv")
      ++terms;
    size_t nesting = brackets + terms;
    if (aliasDepth && StringRef("#!").contains(token.front()))
      nesting += aliasDepths.lookup(token);
    if (aliasDepth)
      *aliasDepth = std::max(*aliasDepth, nesting);
    if (failed(checkCounts(nesting, numOps += isOp, emit)))
      return failure();
    previous = token;
  }
  return success();
}

namespace {
/// A chain of call sites can be longer than any recursion over it. Messages
/// show only a location's first file and line, so that is all that is kept.
class LocationFlattener {
public:
  Location flatten(Location root);

private:
  DenseMap<Attribute, Attribute> known;
};
} // namespace

Location LocationFlattener::flatten(Location root) {
  if (isa<FileLineColRange, UnknownLoc>(root))
    return root;
  SmallVector<Attribute> pending = {root};
  while (!pending.empty()) {
    Attribute loc = pending.back(), found = dyn_cast<FileLineColRange>(loc);
    size_t depth = pending.size();
    if (!found && !known.contains(loc))
      loc.walkImmediateSubElements(
          [&](Attribute inner) {
            if (!isa<LocationAttr>(inner))
              return;
            if (!known.contains(inner))
              pending.push_back(inner);
            else if (!found)
              found = known.lookup(inner);
          },
          [](Type) {});
    if (pending.size() == depth)
      known.try_emplace(pending.pop_back_val(), found);
  }
  Attribute place = known.lookup(root);
  return place ? Location(cast<LocationAttr>(place))
               : UnknownLoc::get(root.getContext());
}

/// Bytecode shows its depth only once it has been read.
static LogicalResult checkOps(ModuleOp module) {
  LocationFlattener locations;
  size_t numOps = 0;
  SmallVector<std::pair<Operation *, size_t>> pending = {{module, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    op->setLoc(locations.flatten(op->getLoc()));
    if (failed(checkCounts(depth, numOps++,
                           [op = op] { return emitError(op->getLoc()); })))
      return failure();
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(locations.flatten(argument.getLoc()));
        for (Operation &inner : block)
          pending.emplace_back(&inner, depth + 1);
      }
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Parsing
//===----------------------------------------------------------------------===//

static auto holdIn(std::vector<Diagnostic> &held) {
  return [&](Diagnostic &diagnostic) { held.push_back(std::move(diagnostic)); };
}

/// Keeps the parser's diagnostics in `held`.
static OwningOpRef<ModuleOp> parseQuietly(const Source &source, StringRef name,
                                          MLIRContext &context,
                                          bool allowsUnknown,
                                          std::vector<Diagnostic> &held) {
  ScopedDiagnosticHandler hold(&context, holdIn(held));
  context.allowUnregisteredDialects(allowsUnknown);
  // Given a share in the buffer, the reader of bytecode copies no resource.
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(source.getCode(), name), SMLoc());
  return parseSourceFile<ModuleOp>(
      sources, ParserConfig(&context, /*verifyAfterParse=*/false));
}

/// The parser names an unknown op or dialect last, in quotes.
static bool advise(ArrayRef<Diagnostic> errors, const Source &source,
                   StringRef name, MLIRContext &context) {
  for (const Diagnostic &error : errors) {
    std::string text = error.str();
    StringRef message = text;
    size_t start = std::min(message.find("op '"), message.find("operation '"));
    if (source.isBytecode() && start == StringRef::npos)
      start = message.find("dialect '");
    if (start == StringRef::npos ||
        (!message.contains("unknown") && !message.contains("unregistered") &&
         !message.contains("not found")))
      continue;
    StringRef op = message.substr(start).split('\'').second.split('\'').first;
    std::string advice = getAdvice(op, source.getCode(), name, context);
    if (!advice.empty()) {
      emitError(error.getLocation(), advice);
      return true;
    }
  }
  return false;
}

/// The header of bytecode is a magic number, a version and then the producer.
static bool explainNewerBytecode(const Source &source, StringRef name,
                                 MLIRContext &context) {
  StringRef producer = source.getCode().substr(5).split('\0').first;
  StringRef version = producer;
  unsigned major = 0;
  if (!version.consume_front("MLIR") || version.consumeInteger(10, major) ||
      major <= LLVM_VERSION_MAJOR)
    return false;
  emitError(FileLineColLoc::get(&context, name, 0, 0))
      << "this bytecode is from MLIR " << major << ", which is newer than MLIR "
      << LLVM_VERSION_MAJOR
      << " that reads it; write the module as text, without --emit-bytecode";
  return true;
}

void mlir::tilegemm::explainUnknownOp(const Source &source, StringRef name,
                                      MLIRContext &context) {
  std::vector<Diagnostic> errors;
  if (!parseQuietly(source, name, context, /*allowsUnknown=*/false, errors))
    advise(errors, source, name, context);
}

static void attachWeights(ModuleOp module, const Source &source) {
  module.walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](DenseResourceElementsAttr resource) {
      ArrayRef<char> data = resource.getData();
      StringRef weights = source.getWeights();
      if (data.data() >= weights.begin() && data.data() < weights.end())
        return;
      if (std::optional<ArrayRef<char>> blob = source.findBlob(data))
        resource.getRawHandle().getResource()->setBlob(
            UnmanagedAsmResourceBlob::allocateWithAlign(*blob,
                                                        alignof(uint64_t)));
    });
  });
}

/// With a schedule beside it, the module of functions is not the outermost.
static OwningOpRef<ModuleOp> unwrap(OwningOpRef<ModuleOp> top) {
  auto hasFunctions = [](ModuleOp module) {
    return !module.getOps<FunctionOpInterface>().empty();
  };
  auto inner = llvm::filter_to_vector(top->getOps<ModuleOp>(), hasFunctions);
  if (hasFunctions(*top) || inner.size() != 1)
    return top;
  inner.front()->remove();
  return inner.front();
}

OwningOpRef<ModuleOp> mlir::tilegemm::parseSource(const Source &source,
                                                  StringRef name,
                                                  MLIRContext &context) {
  if (failed(checkLimits(source, name, context)))
    return nullptr;
  std::vector<Diagnostic> diagnostics;
  OwningOpRef<ModuleOp> module =
      parseQuietly(source, name, context, /*allowsUnknown=*/true, diagnostics);
  if (!module && source.isBytecode()) {
    if (explainNewerBytecode(source, name, context))
      return nullptr;
    // Only then does the reader name the dialect that it lacks.
    std::vector<Diagnostic> stricter;
    parseQuietly(source, name, context, /*allowsUnknown=*/false, stricter);
    if (advise(stricter, source, name, context))
      return nullptr;
  }
  if (module) {
    ScopedDiagnosticHandler hold(&context, holdIn(diagnostics));
    if (failed(checkOps(*module)) || failed(verify(*module)))
      module = nullptr;
  }
  // Upstream's own words for an unknown op say less.
  if (!module && advise(diagnostics, source, name, context))
    return nullptr;
  for (Diagnostic &diagnostic : diagnostics)
    context.getDiagEngine().emit(std::move(diagnostic));
  if (!module)
    return nullptr;
  attachWeights(*module, source);
  return unwrap(std::move(module));
}

LogicalResult mlir::tilegemm::checkKnownOps(ModuleOp module,
                                            const Source &source,
                                            StringRef name) {
  WalkResult result = module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->isRegistered() &&
        op->getName().getDialectNamespace() != "ml_program")
      return WalkResult::advance();
    emitError(op->getLoc(),
              getAdvice(op->getName().getStringRef(), source.getCode(), name,
                        *op->getContext()));
    return WalkResult::interrupt();
  });
  return failure(result.wasInterrupted());
}
