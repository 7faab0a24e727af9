//===- Lower.h - All that needs an MLIR context -----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_COMPILER_LOWER_H
#define TILEGEMM_LIB_COMPILER_LOWER_H

#include "Lowered.h"

namespace tilegemm {

Result<Lowered> lower(const CompileOptions &options);
Result<std::string> printIRAfter(const CompileOptions &options,
                                 llvm::StringRef pass);

} // namespace tilegemm

#endif // TILEGEMM_LIB_COMPILER_LOWER_H
