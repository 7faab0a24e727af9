//===- Source.h - A user's MLIR, as bytes -----------------------*- C++ -*-===//

#ifndef TILEGEMM_COMPILER_SOURCE_H
#define TILEGEMM_COMPILER_SOURCE_H

#include "tilegemm/Support/Status.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tilegemm {

/// The resources at the end of a text, and bytecode, do not count.
constexpr size_t kMaxSourceBytes = size_t(1) << 30;

/// Text or bytecode, with one copy of its weights. Copies of a source share
/// them, and so do the IR and the program that are made from it.
///
/// A text's weights are hex strings in its resources. They are decoded here,
/// and the code is left with a short string in place of each, which says where
/// its bytes are.
class Source {
public:
  /// With `isForCompiler` off, the code stays whole, for tg-opt to print.
  Source(llvm::StringRef bytes, bool isForCompiler = true);
  /// A regular file is mapped, and never copied whole.
  static Result<Source> read(const std::string &path,
                             bool isForCompiler = true);

  /// Why it cannot be parsed at all. Usually empty.
  const std::string &getProblem() const { return problem; }
  bool isBytecode() const { return code && weights == code; }
  /// What the parser reads. A zero follows it.
  llvm::StringRef getCode() const {
    return code ? code->MemoryBuffer::getBuffer() : "";
  }
  /// The memory that the module's resources are in. For bytecode, the code.
  llvm::StringRef getWeights() const {
    return weights ? llvm::StringRef(weights->getBufferStart(), numWeightBytes)
                   : "";
  }
  /// The resource that the short string with these bytes stands for, if any.
  std::optional<llvm::ArrayRef<char>>
  findBlob(llvm::ArrayRef<char> place) const;

private:
  std::string moveBlobs(llvm::StringRef resources);

  std::shared_ptr<llvm::WritableMemoryBuffer> code, weights;
  size_t numWeightBytes = 0;
  std::string problem;
};

} // namespace tilegemm

#endif // TILEGEMM_COMPILER_SOURCE_H
