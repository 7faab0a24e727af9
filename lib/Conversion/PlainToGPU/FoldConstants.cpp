//===- FoldConstants.cpp - Work on weights once, when compiling -----------===//

#include "Input.h"
#include "Interpreter.h"
#include "Weights.h"

#include "tilegemm/Conversion/PlainToGPU/Passes.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Select/Selection.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "tilegemm/Conversion/PlainToGPU/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// Neither the work nor the result may outgrow the weights, as they would in a
/// product or a broadcast. An op without inputs gathers its elements, so it may
/// join weights, or pad a few channels to a whole vector.
static uint64_t getMostPoints(linalg::LinalgOp op, ArrayRef<Value> used) {
  constexpr uint64_t mostPadding = 1 << 20;
  uint64_t largest = 0, all = 0;
  for (Value value : used)
    if (auto array = ConstantArray::get(value); array && array->data)
      if (auto type = cast<ShapedType>(value.getType());
          type.hasStaticShape()) {
        largest = std::max<uint64_t>(largest, type.getNumElements());
        all += type.getNumElements();
      }
  return op.getNumDpsInputs() > 0
             ? largest
             : std::min(all * kMaxVectorBytes, all + mostPadding);
}

static void fold(linalg::LinalgOp op, Weights &weights) {
  if (op->getNumResults() != 1 || op.hasDynamicShape())
    return;
  SetVector<Value> used = getUsedValues(op);
  auto type = cast<ShapedType>(op->getResult(0).getType());
  uint64_t numPoints = 1, most = getMostPoints(op, used.getArrayRef());
  for (int64_t size : op.getStaticLoopRanges())
    numPoints = llvm::SaturatingMultiply<uint64_t>(numPoints, size);
  if (most == 0 || uint64_t(type.getNumElements()) > most || numPoints > most)
    return;
  if (std::optional<AsmResourceBlob> blob = interpret(op)) {
    IRRewriter(op).replaceOp(op, weights.create(op, type, std::move(*blob)));
    weights.release(used.getArrayRef());
  }
}

namespace {
struct FoldConstantsPass
    : mlir::tilegemm::impl::FoldConstantsPassBase<FoldConstantsPass> {
  using Base::Base;

  void runOnOperation() override {
    Result<Config> request = ::tilegemm::parseRequest(config, arch);
    if (request.failed()) {
      emitError(getOperation().getLoc(), request.message());
      return signalPassFailure();
    }
    for (auto function : getOperation().getOps<FunctionOpInterface>()) {
      if (function.isExternal())
        continue;
      Weights weights;
      for (Operation *op : getHostOps(function)) {
        auto gemm = dyn_cast<GemmOp>(op);
        if (auto structured = dyn_cast<linalg::LinalgOp>(op))
          fold(structured, weights);
        else if (gemm && gemm.hasPureTensorSemantics() && !gemm.getConfig())
          weights.layOut(gemm, *request);
      }
      eraseDeadOps(function);
    }
  }
};
} // namespace
