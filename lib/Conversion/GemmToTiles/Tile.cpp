//===- Tile.cpp - From products and rows to kernels and launches ----------===//

#include "RowKernel.h"
#include "TileProduct.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_TILEPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

static LogicalResult checkSelected(GemmOp gemm) {
  if (!gemm.getConfig() || gemm.hasPureTensorSemantics())
    return gemm.emitOpError("has no config; run tg-select-config first");
  Status status = checkConfig(gemm.getConfig()->getValue(), gemm.getProblem());
  if (status.failed())
    return gemm.emitOpError("has an illegal config: ") << status.message();
  return success();
}

namespace {
struct TilePass : mlir::tilegemm::impl::TilePassBase<TilePass> {
  void runOnOperation() override {
    SmallVector<GemmOp> products;
    getOperation().walk([&](GemmOp gemm) { products.push_back(gemm); });

    KernelTable table;
    for (GemmOp gemm : products) {
      if (failed(checkSelected(gemm)))
        return signalPassFailure();
      tileProduct(gemm, table);
    }
    for (GemmOp gemm : products)
      gemm.erase();
    resolveViews(getOperation());

    KernelModules modules;
    SmallVector<RowsOp> rows;
    getOperation().walk([&](RowsOp op) { rows.push_back(op); });
    for (RowsOp op : rows) {
      if (!op.getConfig() || !op.hasPureBufferSemantics()) {
        op.emitOpError(
            "must be bufferised, and go through tg-select-config first");
        return signalPassFailure();
      }
      tileRows(op, modules);
    }
  }
};
} // namespace
