//===- ExtendEpilogues.cpp - Which rows ops join their gemms --------------===//

#include "Extension.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tilegemm/Conversion/LinalgToRows/Passes.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Tracer.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Select/Selection.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_EXTENDEPILOGUESPASS
#include "tilegemm/Conversion/LinalgToRows/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// It has only static memrefs, of elements that tiles hold, in the usual space.
static bool isSimple(ValueRange operands) {
  return llvm::all_of(operands, [](Value operand) {
    auto type = dyn_cast<MemRefType>(operand.getType());
    if (!type)
      return isTileElement(operand.getType());
    auto [strides, offset] = type.getStridesAndOffset();
    return type.hasStaticShape() && type.getNumElements() > 0 &&
           !type.getMemorySpace() && isTileElement(type.getElementType()) &&
           !operand.getDefiningOp<UnfoldOp>() && ShapedType::isStatic(offset) &&
           ShapedType::isStaticShape(strides);
  });
}

/// Whether nothing uses `memref` or its views, but each of the two ops.
static bool isOnlyBetween(Value memref, GemmOp gemm, RowsOp rows) {
  return llvm::all_of(memref.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto view = dyn_cast<ViewLikeOpInterface>(user))
      return !isa<memref::ViewOp>(user) &&
             isOnlyBetween(view.getViewDest(), gemm, rows);
    return user == gemm ? gemm.isDpsInit(&use)
                        : user == rows && !rows.isDpsInit(&use);
  });
}

/// An entry's results are checked to overlap nothing.
static bool mayOverlap(Value written, Value other) {
  Value first = getUnderlyingBuffer(written),
        second = getUnderlyingBuffer(other);
  return first == second ||
         (!first.getDefiningOp<BufferOp>() && !getAlias(first, second).isNo());
}

/// Whether the gemm reads the same if it runs where the rows op does, and as
/// one with it.
static bool canWait(GemmOp gemm, RowsOp rows) {
  auto isRead = [](Operation *reader, Value written) {
    return llvm::any_of(reader->getOpOperands(), [&](OpOperand &operand) {
      return isa<MemRefType>(operand.get().getType()) &&
             !cast<DestinationStyleOpInterface>(reader).isDpsInit(&operand) &&
             mayOverlap(written, operand.get());
    });
  };
  auto isHarmless = [&](Operation &op) {
    auto writer = dyn_cast<DestinationStyleOpInterface>(op);
    if (!isa<GemmOp, RowsOp>(op))
      return isa<cf::AssertOp, memref::AllocOp>(op) || isMemoryEffectFree(&op);
    return llvm::none_of(writer.getDpsInits(), [&](Value output) {
      return isRead(gemm, output) || (&op == rows && isRead(rows, output));
    });
  };
  return std::all_of(std::next(gemm->getIterator()),
                     std::next(rows->getIterator()), isHarmless);
}

/// The rows op that may be all that reads the gemm's result.
static RowsOp findReader(Value memref) {
  for (Operation *user : memref.getUsers()) {
    auto view = dyn_cast<ViewLikeOpInterface>(user);
    if (RowsOp rows =
            view ? findReader(view.getViewDest()) : dyn_cast<RowsOp>(user))
      return rows;
  }
  return nullptr;
}

namespace {
struct ExtendEpiloguesPass
    : mlir::tilegemm::impl::ExtendEpiloguesPassBase<ExtendEpiloguesPass> {
  using Base::Base;

  /// Infinite without a legal config, or if pairs would cost the tensor cores.
  /// Layers repeat, so it is kept.
  double estimate(GemmOp gemm) {
    auto [known, isNew] = cycles.try_emplace(
        {FunctionType::get(&getContext(), gemm.getOperandTypes(), {}),
         gemm->getAttrDictionary()},
        INFINITY);
    Config own = request;
    if (gemm.getConfig())
      own.suggest(gemm.getConfig()->getValue());
    if (Problem problem = gemm.getProblem(); isNew)
      if (Result<Config> best = selectConfig(own, problem);
          !best.failed() && countMissingRegisters(*best, problem) == 0 &&
          !(problem.pairDistance && best->mma == MmaKind::Ffma &&
            !gemm.getFactorType(0).isF32()))
        known->second = estimateCycles(*best, problem);
    return known->second;
  }

  /// Gives the new gemm, or null.
  Operation *extend(GemmOp gemm) {
    if (!gemm.hasPureBufferSemantics() || gemm.getOutputs().size() != 1 ||
        !isSimple(gemm.getOperands()) || !gemm.getProblem().canDivideK())
      return nullptr;
    Value buffer = getUnderlyingBuffer(gemm.getOutputs().front());
    RowsOp rows =
        buffer.getDefiningOp<memref::AllocOp>() ? findReader(buffer) : nullptr;
    if (!rows || rows->getBlock() != gemm->getBlock() ||
        !gemm->isBeforeInBlock(rows) || !isSimple(rows.getOperands()) ||
        !isOnlyBetween(buffer, gemm, rows))
      return nullptr;
    std::optional<Extension> extension = Extension::match(gemm, rows, buffer);
    if (!extension || !canWait(gemm, rows))
      return nullptr;

    Operation *before = rows->getPrevNode();
    ImplicitLocOpBuilder builder(gemm.getLoc(), rows);
    GemmOp extended = extension->build(builder);
    auto type = cast<MemRefType>(buffer.getType());
    double bytes =
        double(type.getNumElements()) * getSizeInBytes(type.getElementType());
    // A reduction leaves two small kernels in the place of one that reads all.
    double saved = extension->reduces()
                       ? estimateHelperCycles(request, bytes) -
                             2 * estimateHelperCycles(request, 0)
                       : estimateHelperCycles(request, 2 * bytes);
    auto isUnfolded = [](Value output) {
      return output.getDefiningOp<UnfoldOp>();
    };
    if (extended.getInputs().size() > kMaxInputs ||
        (extension->reduces() &&
         llvm::any_of(extended.getOutputs(), isUnfolded)) ||
        !(estimate(extended) < estimate(gemm) + saved)) {
      while (rows->getPrevNode() != before)
        rows->getPrevNode()->erase();
      return nullptr;
    }
    if (auto members = dyn_cast<FusedLoc>(rows.getLoc()))
      extended->setLoc(
          builder.getFusedLoc(gemm.getLoc(), members.getMetadata()));
    rows.erase();
    gemm.erase();
    return extended;
  }

  void runOnOperation() override {
    Result<Config> parsed = ::tilegemm::parseRequest(config, arch);
    if (parsed.failed()) {
      emitError(getOperation().getLoc(), parsed.message());
      return signalPassFailure();
    }
    request = *parsed;
    cycles.clear();
    SmallVector<GemmOp> products;
    getOperation().walk([&](GemmOp gemm) { products.push_back(gemm); });
    SetVector<Operation *> changed;
    for (GemmOp gemm : products)
      if (Operation *extended = extend(gemm))
        changed.insert(extended->getParentOfType<FunctionOpInterface>());
    llvm::for_each(changed, eraseDeadOps);
  }

  Config request;
  DenseMap<std::pair<Type, Attribute>, double> cycles;
};
} // namespace
