//===- RingOrder.h - Whether a ring is used in turn -------------*- C++ -*-===//

#ifndef TILEGEMM_ANALYSIS_RINGORDER_H
#define TILEGEMM_ANALYSIS_RINGORDER_H

#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// Reports the first op that breaks the ring's protocol, which would otherwise
/// race or hang. It checks as far as it can follow the program: up to roles or
/// a `drain`. A ring with `tma_load` ops is taken to be scheduled already.
LogicalResult checkRingOrder(TypedValue<RingType> ring);

} // namespace mlir::tilegemm

#endif // TILEGEMM_ANALYSIS_RINGORDER_H
