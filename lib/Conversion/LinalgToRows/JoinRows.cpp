//===- JoinRows.cpp - Which rows ops join their gemms ---------------------===//

#include "Extension.h"
#include "Producer.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToRows/Passes.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Tracer.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/Strides.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Select/Selection.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_JOINROWSPASS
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

static void collectUses(Value memref, SmallVectorImpl<OpOperand *> &uses) {
  for (OpOperand &use : memref.getUses())
    if (auto view = dyn_cast<ViewLikeOpInterface>(use.getOwner());
        view && !isa<memref::ViewOp>(*view))
      collectUses(view.getViewDest(), uses);
    else
      uses.push_back(&use);
}

namespace {
/// A buffer of the program's own that one op writes, and a later one of the
/// same block reads. Nothing else uses it.
template <typename Writer, typename Reader>
struct Handover {
  /// `view` is of the buffer.
  static std::optional<Handover> match(Value view) {
    Handover found{getUnderlyingBuffer(view)};
    if (!found.buffer.template getDefiningOp<memref::AllocOp>())
      return std::nullopt;
    SmallVector<OpOperand *> uses;
    collectUses(found.buffer, uses);
    for (OpOperand *use : uses) {
      auto writer = dyn_cast<Writer>(use->getOwner());
      auto reader = dyn_cast<Reader>(use->getOwner());
      if (writer && writer.isDpsInit(use) && !found.writer)
        found.writer = writer;
      else if (reader && !reader.isDpsInit(use) &&
               (!found.reader || found.reader == reader))
        found.reader = reader;
      else
        return std::nullopt;
      ++found.numUses;
    }
    if (!found.writer || !found.reader ||
        found.writer.getOutputs().size() != 1 ||
        found.writer->getBlock() != found.reader->getBlock() ||
        !found.writer->isBeforeInBlock(found.reader) ||
        !isSimple(found.writer.getOperands()) ||
        !isSimple(found.reader.getOperands()))
      return std::nullopt;
    return found;
  }

  Value buffer;
  Writer writer;
  Reader reader;
  size_t numUses = 0;
};
} // namespace

static bool reads(Operation *reader, Value written) {
  return llvm::any_of(reader->getOpOperands(), [&](OpOperand &operand) {
    return isa<MemRefType>(operand.get().getType()) &&
           !cast<DestinationStyleOpInterface>(reader).isDpsInit(&operand) &&
           !getAlias(written, operand.get()).isNo();
  });
}

/// Whether `first` reads the same if it runs as one with `second`, in that
/// one's place.
static bool canWait(Operation *first, Operation *second) {
  auto isHarmless = [&](Operation &op) {
    if (!isa<GemmOp, RowsOp>(op))
      return isa<cf::AssertOp, memref::AllocOp>(op) || isMemoryEffectFree(&op);
    return llvm::none_of(cast<DestinationStyleOpInterface>(op).getDpsInits(),
                         [&](Value output) { return reads(first, output); });
  };
  return std::all_of(std::next(first->getIterator()),
                     std::next(second->getIterator()), isHarmless);
}

/// Whether the loop reads just factors, and perhaps a prologue's inputs that
/// have no groups.
static bool isDense(GemmOp gemm) {
  return gemm.getGroupSize() == 1 && !gemm.isSparse() && !gemm.isPacked(0) &&
         !gemm.isPacked(1) && gemm.getScaleBlocks().empty() &&
         gemm.getRagged() == Ragged::None;
}

static double countBytes(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  return double(type.getNumElements()) * getSizeInBytes(type.getElementType());
}

/// Builds one gemm in front of `place`. If that is no better, all is as it was.
/// Else it takes the place of both ops.
static GemmOp tryJoining(GemmOp gemm, RowsOp rows, Operation *place,
                         function_ref<GemmOp(ImplicitLocOpBuilder &)> build,
                         function_ref<bool(GemmOp)> isBetter) {
  Operation *before = place->getPrevNode();
  ImplicitLocOpBuilder builder(gemm.getLoc(), place);
  GemmOp joined = build(builder);
  if (joined.getInputs().size() > kMaxInputs || !isBetter(joined)) {
    while (place->getPrevNode() != before)
      place->getPrevNode()->erase();
    return nullptr;
  }
  // The summary goes by the ops that a kernel's location lists.
  SmallVector<Attribute> members;
  for (Location loc : {gemm.getLoc(), rows.getLoc()})
    if (auto fused = dyn_cast<FusedLocWith<ArrayAttr>>(loc))
      llvm::append_range(members, fused.getMetadata());
  joined->setLoc(
      builder.getFusedLoc(gemm.getLoc(), builder.getArrayAttr(members)));
  rows.erase();
  gemm.erase();
  return joined;
}

namespace {
struct JoinRowsPass : mlir::tilegemm::impl::JoinRowsPassBase<JoinRowsPass> {
  using Base::Base;

  struct Estimate {
    /// Infinite without a legal config, or if the tensor cores are given up.
    double cycles = INFINITY;
    Config config;
  };

  /// Layers repeat, so it is kept.
  Estimate estimate(GemmOp gemm) {
    auto [known, isNew] = estimates.try_emplace(describeProblem(gemm));
    if (!isNew)
      return known->second;
    Config own = request;
    if (gemm.getConfig())
      own.suggest(gemm.getConfig()->getValue());
    Problem problem = gemm.getProblem();
    if (Result<Config> best = selectConfig(own, problem);
        !best.failed() && countMissingRegisters(*best, problem) == 0 &&
        !(problem.pairDistance && best->mma == MmaKind::Ffma &&
          !gemm.getFactorType(0).isF32()))
      known->second = {estimateCycles(*best, problem), *best};
    return known->second;
  }

  /// Each gives the new gemm, or null.
  GemmOp takeConsumer(GemmOp gemm) {
    auto handover = Handover<GemmOp, RowsOp>::match(gemm.getOutputs().front());
    if (!handover || !gemm.getProblem().canDivideK())
      return nullptr;
    RowsOp rows = handover->reader;
    std::optional<Extension> extension =
        Extension::match(gemm, rows, handover->buffer);
    if (!extension || !canWait(gemm, rows) ||
        llvm::any_of(rows.getOutputs(),
                     [&](Value output) { return reads(rows, output); }))
      return nullptr;

    double bytes = countBytes(handover->buffer);
    // A reduction leaves two small kernels in the place of one that reads all.
    double saved = extension->reduces()
                       ? estimateHelperCycles(request, bytes) -
                             2 * estimateHelperCycles(request, 0)
                       : estimateHelperCycles(request, 2 * bytes);
    auto isUnfolded = [](Value output) {
      return output.getDefiningOp<UnfoldOp>();
    };
    return tryJoining(
        gemm, rows, rows,
        [&](ImplicitLocOpBuilder &builder) {
          return extension->build(builder);
        },
        [&](GemmOp joined) {
          return !(extension->reduces() &&
                   llvm::any_of(joined.getOutputs(), isUnfolded)) &&
                 estimate(joined).cycles < estimate(gemm).cycles + saved;
        });
  }

  GemmOp takeProducer(GemmOp gemm, unsigned factor) {
    auto handover = Handover<RowsOp, GemmOp>::match(gemm.getOperand(factor));
    if (!handover || handover->numUses != 2 || !isDense(gemm))
      return nullptr;
    RowsOp rows = handover->writer;
    std::optional<Producer> producer = Producer::match(rows, gemm, factor);
    if (!producer || !canWait(rows, gemm))
      return nullptr;

    auto type = cast<MemRefType>(handover->buffer.getType());
    double saved = estimateHelperCycles(
        request,
        countBytes(handover->buffer) +
            double(type.getNumElements()) *
                getSizeInBytes(getElementTypeOrSelf(producer->getStored())));
    return tryJoining(
        gemm, rows, gemm,
        [&](ImplicitLocOpBuilder &builder) { return producer->build(builder); },
        [&](GemmOp joined) {
          Estimate apart = estimate(gemm), together = estimate(joined);
          // A kernel that pads would only be the rows op under another name.
          return together.config.pad - apart.config.pad == OperandSet::None &&
                 together.cycles < apart.cycles + saved;
        });
  }

  void runOnOperation() override {
    Result<Config> parsed = ::tilegemm::parseRequest(config, arch);
    if (parsed.failed()) {
      emitError(getOperation().getLoc(), parsed.message());
      return signalPassFailure();
    }
    request = *parsed;
    estimates.clear();
    SmallVector<GemmOp> products;
    getOperation().walk([&](GemmOp gemm) {
      if (gemm.hasPureBufferSemantics())
        products.push_back(gemm);
    });
    SetVector<Operation *> changed;
    auto update = [&](GemmOp &gemm, GemmOp joined) {
      if (!joined)
        return;
      gemm = joined;
      changed.insert(gemm->getParentOfType<FunctionOpInterface>());
    };
    for (GemmOp &gemm : products) {
      update(gemm, takeConsumer(gemm));
      for (unsigned factor : {0, 1})
        update(gemm, takeProducer(gemm, factor));
    }
    llvm::for_each(changed, eraseDeadOps);
  }

  Config request;
  DenseMap<Attribute, Estimate> estimates;
};
} // namespace
