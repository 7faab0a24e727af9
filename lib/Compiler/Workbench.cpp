//===- Workbench.cpp - One source, its context and its messages -----------===//

#include "tilegemm/Compiler/Workbench.h"

#include "mlir/Pass/PassManager.h"
#include "tilegemm/Compiler/Parse.h"
#include "tilegemm/Conversion/ForeignToLinalg/Passes.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Pipelines/Pipelines.h"
#include "llvm/ADT/StringExtras.h"

#include <sys/resource.h>

using namespace mlir;
using ::tilegemm::Status;
using ::tilegemm::Workbench;

/// A longer line of source, such as one with weights, is not quoted.
constexpr size_t kMaxQuotedLine = 240;

Workbench::Workbench(Source source, StringRef sourceName)
    : source(std::move(source)), name(sourceName) {
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(this->source.getCode(), name), SMLoc());
  // MLIR's pool ends the process if it cannot map a thread's stack.
  if (rlimit limit;
      getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    context.disableMultithreading();
  DialectRegistry registry;
  mlir::tilegemm::registerDialects(registry);
  mlir::tilegemm::registerForeignDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  // Upstream's handler would open whatever file a location names.
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    if (mlir::tilegemm::getFinding(diagnostic))
      return findings.push_back(std::move(diagnostic));
    print(diagnostic);
    for (Diagnostic &note : diagnostic.getNotes())
      print(note);
  });
}

OwningOpRef<ModuleOp> Workbench::parse() {
  OwningOpRef<ModuleOp> module =
      mlir::tilegemm::parseSource(source, name, context);
  PassManager import(&context);
  import.addPass(mlir::tilegemm::createImportPass());
  if (!module || failed(import.run(*module)))
    return nullptr;
  return module;
}

Status Workbench::getFailure() const {
  return Status::failure(messages.empty() ? "error: the compiler failed"
                                          : StringRef(messages).rtrim().str());
}

static StringRef getName(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Note:
    return "note";
  case DiagnosticSeverity::Remark:
    return "remark";
  case DiagnosticSeverity::Warning:
    return "warning";
  case DiagnosticSeverity::Error:
    break;
  }
  return "error";
}

void Workbench::print(Diagnostic &diagnostic) {
  llvm::raw_string_ostream os(messages);
  auto loc = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  os << (loc ? loc.getFilename().getValue() : StringRef(name));
  if (loc && loc.getLine())
    os << ':' << loc.getLine() << ':' << loc.getColumn();
  os << ": " << getName(diagnostic.getSeverity()) << ": " << diagnostic << '\n';
  if (!loc || !loc.getLine() || loc.getFilename() != name)
    return;

  SMLoc start = sources.FindLocForLineAndColumn(sources.getMainFileID(),
                                                loc.getLine(), 1);
  if (!start.isValid())
    return;
  StringRef line =
      source.getCode()
          .substr(start.getPointer() - source.getCode().data(),
                  kMaxQuotedLine + 1)
          .take_until([](char c) { return c == '\n' || c == '\r'; });
  if (line.size() <= kMaxQuotedLine && loc.getColumn() - 1 <= line.size() &&
      llvm::all_of(line, llvm::isPrint))
    (os << line << '\n').indent(loc.getColumn() - 1) << "^\n";
}
