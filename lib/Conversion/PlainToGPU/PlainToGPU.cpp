//===- PlainToGPU.cpp - Launch a kernel for each linalg op ----------------===//

#include "PlainKernel.h"
#include "Reshapes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tilegemm/Conversion/LinalgToRows/Buffers.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"
#include "tilegemm/Conversion/PlainToGPU/Passes.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_CONVERTPLAINTOGPUPASS
#include "tilegemm/Conversion/PlainToGPU/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// The linalg op that does what `op` does, in its place.
static FailureOr<linalg::LinalgOp> getStructured(Operation *op) {
  op = restateAsLinalg(op);
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return op->emitOpError("cannot run on the GPU; write it with ranked "
                           "operands, as linalg.generic ops");
  if (!structured.hasPureBufferSemantics())
    return op->emitOpError("must be bufferised before it can become a kernel");
  for (Type type : op->getOperandTypes())
    if (auto memref = dyn_cast<MemRefType>(type); memref && !memref.isStrided())
      return op->emitOpError("cannot run on ")
             << type << "; give that a strided layout, with more dimensions";
  WalkResult nested = structured.getBlock()->walk([&](Operation *inner) {
    return isa<linalg::LinalgOp, linalg::SoftmaxOp>(inner)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  if (nested.wasInterrupted())
    return op->emitOpError("cannot run on the GPU, because a region within its "
                           "body has a linalg op; move that op to the body");
  return structured;
}

/// Keeps outputs apart from the memrefs that the body accesses itself. One that
/// is known to share a buffer with an output is meant to, as in a scan.
static void separateCaptures(linalg::LinalgOp op) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  auto isStrided = [](Value value) {
    auto type = dyn_cast<MemRefType>(value.getType());
    return type && type.isStrided();
  };
  OpBuilder builder(op);
  for (Value output : llvm::make_filter_range(op.getDpsInits(), isStrided))
    for (Value other : llvm::make_filter_range(captured, isStrided))
      if (getAlias(output, other).isMay())
        assertApart(builder, op, output, other, /*mayCoincide=*/false);
}

static void replaceByLaunch(linalg::LinalgOp op, ArrayRef<Value> starts,
                            KernelModules &modules) {
  Operation *before = op->getPrevNode();
  PlainKernel kernel = buildPlainKernel(op, starts);
  Operation *kept = IRRewriter(op).replaceOpWithNewOp<LaunchOp>(
      op, modules.insert(std::move(kernel.function), op), kernel.numBlocks,
      kernel.arguments, /*persistent=*/false);
  // Folding leaves constants behind.
  for (Operation *host; (host = kept->getPrevNode()) != before;)
    if (isOpTriviallyDead(host))
      host->erase();
    else
      kept = host;
}

namespace {
struct ConvertPlainToGPUPass
    : mlir::tilegemm::impl::ConvertPlainToGPUPassBase<ConvertPlainToGPUPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops = findArrayOps(getOperation());
    lowerDynamicExpansions(getOperation());
    // From the last, so that each op sees the fills before it.
    SmallVector<std::pair<linalg::LinalgOp, SmallVector<Value>>, 0> kernels;
    DenseSet<Operation *> absorbed;
    for (Operation *original : llvm::reverse(ops)) {
      if (absorbed.erase(original)) {
        original->erase();
        continue;
      }
      OperationName name = original->getName();
      FailureOr<linalg::LinalgOp> op = getStructured(original);
      if (failed(op))
        return signalPassFailure();
      emitFinding(op->getLoc(), Finding::PlainKernel)
          << "'" << name << "' runs as a plain kernel of its own";
      kernels.emplace_back(*op, SmallVector<Value>());
      for (linalg::FillOp fill : findFills(*op)) {
        kernels.back().second.push_back(fill ? fill.value() : Value());
        if (fill)
          absorbed.insert(fill);
      }
    }

    KernelModules modules;
    for (auto &[op, starts] : llvm::reverse(kernels)) {
      for (linalg::LinalgOp copy : separateOperands(op))
        replaceByLaunch(copy, Value(), modules);
      separateCaptures(op);
      replaceByLaunch(op, starts, modules);
    }
  }
};
} // namespace
