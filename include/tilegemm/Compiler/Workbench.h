//===- Workbench.h - One source, its context and its messages ---*- C++ -*-===//

#ifndef TILEGEMM_COMPILER_WORKBENCH_H
#define TILEGEMM_COMPILER_WORKBENCH_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "tilegemm/Compiler/Source.h"
#include "llvm/Support/SourceMgr.h"

namespace tilegemm {

/// Shares nothing with any other, so each thread may have its own.
class Workbench {
public:
  Workbench(Source source, llvm::StringRef sourceName);

  /// Null after an error. The module must end before the workbench does. Front
  /// ends' own ops have become upstream's, where tilegemm knows them.
  mlir::OwningOpRef<mlir::ModuleOp> parse();

  /// The remarks that are kept for a summary.
  std::vector<mlir::Diagnostic> &getFindings() { return findings; }

  /// All other diagnostics so far, as a compiler prints them.
  const std::string &getMessages() const { return messages; }
  /// The same, as the reason for a failure.
  Status getFailure() const;

private:
  void print(mlir::Diagnostic &diagnostic);

  Source source;
  std::string name;
  llvm::SourceMgr sources;
  mlir::MLIRContext context;
  std::string messages;
  std::vector<mlir::Diagnostic> findings;
};

} // namespace tilegemm

#endif // TILEGEMM_COMPILER_WORKBENCH_H
