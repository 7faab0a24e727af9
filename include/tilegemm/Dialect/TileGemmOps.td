//===- TileGemmOps.td - All ops of the dialect -------------*- tablegen -*-===//

#ifndef TILEGEMM_DIALECT_TILEGEMMOPS_TD
#define TILEGEMM_DIALECT_TILEGEMMOPS_TD

include "tilegemm/Dialect/GemmOps.td"
include "tilegemm/Dialect/HostOps.td"
include "tilegemm/Dialect/MemoryOps.td"
include "tilegemm/Dialect/RegisterOps.td"
include "tilegemm/Dialect/RowsOps.td"
include "tilegemm/Dialect/SyncOps.td"

#endif // TILEGEMM_DIALECT_TILEGEMMOPS_TD
