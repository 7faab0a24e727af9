//===- Ptx.h - Joining and assembling PTX -----------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_COMPILER_PTX_H
#define TILEGEMM_LIB_COMPILER_PTX_H

#include "tilegemm/Compiler/Program.h"

namespace tilegemm {

/// One module with all that the images define, which must share no name. Empty
/// if there are none.
Result<std::string> joinPtx(llvm::ArrayRef<Image> images);

/// Runs ptxas, for the target that the text names.
Result<Cubin> assemble(llvm::StringRef ptx, const std::string &ptxas);

} // namespace tilegemm

#endif // TILEGEMM_LIB_COMPILER_PTX_H
