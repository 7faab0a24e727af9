//===- OverlapCheck.h - An entry's call of tgrtCheckOverlap -----*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTORUNTIME_OVERLAPCHECK_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTORUNTIME_OVERLAPCHECK_H

#include "Arguments.h"
#include "Symbols.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilegemm {

/// `sizes` gives those of the results, and then the workspace's. The entry's
/// last arguments are their addresses. `written` may be null.
void checkOverlap(scf::ExecuteRegionOp sizes, FunctionType source,
                  DenseBoolArrayAttr written, SmallVector<ArrayArgument> arrays,
                  Symbols &symbols);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTORUNTIME_OVERLAPCHECK_H
