//===- SelectConfig.cpp - Choose and guard configs ------------------------===//

#include "AlignmentGuard.h"
#include "Explain.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Bufferization.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/Strides.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Select/Selection.h"
#include "tilegemm/Select/Tuning.h"
#include "tilegemm/Transforms/Passes.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_SELECTCONFIGPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// What a variant hopes for where the operands' types do not say.
struct Hope {
  int factorAlignment;
  int resultAlignment;
};

/// A copy of a product with a config of its own, not yet in the function. The
/// casts of its operands come before it.
struct Variant {
  std::unique_ptr<Block> block = std::make_unique<Block>();
  int64_t mostRows = kMaxSize;
  GemmOp getGemm() const { return cast<GemmOp>(block->back()); }
};

struct Selected {
  Result<Config> general;
  /// Only for aligned operands, which is what a model has.
  std::vector<RowRange> forFewRows;
  Explainer explainer;
};

/// Selects once for all products of a kind, as a model repeats its layers.
class Selector {
public:
  explicit Selector(const Tuning &tuning) : tuning(tuning) {}

  /// `request` may vary only with the op's own config.
  Selected &select(GemmOp gemm, const Config &request, Hope hope);

private:
  const Tuning &tuning;
  DenseMap<std::tuple<Attribute, int, int>, std::optional<Selected>> known;
};
} // namespace

/// A matrix none of whose strides is known is hoped to be row-major.
static MemRefType assumeRowMajor(MemRefType type) {
  auto [strides, offset] = type.getStridesAndOffset();
  if (getContiguousDim(type) || ShapedType::isStatic(strides.back()) ||
      strides[type.getRank() - 2] == 0)
    return type;
  strides.back() = 1;
  return MemRefType::Builder(type).setLayout(
      StridedLayoutAttr::get(type.getContext(), offset, strides));
}

static bool runsBackwards(Value operand) {
  auto type = dyn_cast<MemRefType>(operand.getType());
  return type &&
         llvm::any_of(type.getStridesAndOffset().first, [](int64_t step) {
           return ShapedType::isStatic(step) && step < 0;
         });
}

/// TMA's strides have no sign. With less than its alignment, it is not chosen.
static void ruleOutTma(GemmOp gemm, Problem &problem) {
  auto weaken = [](Operand &operand) {
    operand.alignment = std::min(operand.alignment, kMaxVectorBytes / 2);
  };
  if (runsBackwards(gemm.getA()))
    weaken(problem.a);
  if (llvm::any_of(gemm.getB(), runsBackwards))
    llvm::for_each(problem.b, weaken);
  if (llvm::any_of(gemm.getOutputs(), runsBackwards))
    llvm::for_each(problem.results, weaken);
}

Selected &Selector::select(GemmOp gemm, const Config &request, Hope hope) {
  std::optional<Selected> &selected = known[{
      describeProblem(gemm), hope.factorAlignment, hope.resultAlignment}];
  if (selected)
    return *selected;
  Problem problem = gemm.getProblem(hope.factorAlignment, hope.resultAlignment);
  if (request.getGpu().hasTma())
    ruleOutTma(gemm, problem);
  Config refined = tuning.refine(request, problem);
  selected = {
      selectConfig(refined, problem), {}, Explainer(problem, request, refined)};
  if (!selected->general.failed() && hope.resultAlignment == kMaxVectorBytes)
    selected->forFewRows =
        selectForFewRows(refined, problem, *selected->general);
  return *selected;
}

/// It has the op's own config still.
static Variant makeVariant(GemmOp op, Hope hope) {
  Variant variant;
  ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
  builder.setInsertionPointToEnd(variant.block.get());
  SmallVector<Value> operands = op.getOperands();
  for (auto [index, operand] : llvm::enumerate(operands)) {
    auto type = dyn_cast<MemRefType>(operand.getType());
    OperandRole role = op.getOperandRole(index);
    int hoped = role.kind == OperandRole::Factor ? hope.factorAlignment
                                                 : hope.resultAlignment;
    if (type && !role.isLoopInput() && !operand.getDefiningOp<UnfoldOp>() &&
        hoped > 1 && assumeRowMajor(type) != type)
      operand = memref::CastOp::create(builder, assumeRowMajor(type), operand);
  }
  builder.clone(*op)->setOperands(operands);
  return variant;
}

/// From the fastest to the most general that `request` allows.
static FailureOr<SmallVector<Variant>>
makeVariants(GemmOp op, const Config &request, Selector &selector) {
  SmallVector<Variant> variants;
  std::string whyNot;
  auto add = [&](Hope hope) {
    Variant variant = makeVariant(op, hope);
    GemmOp gemm = variant.getGemm();
    auto &[general, forFewRows, explainer] =
        selector.select(gemm, request, hope);
    bool isFallback = !variants.empty();
    if (general.failed()) {
      whyNot = general.message();
      explainer.explainRefusal(op, whyNot, isFallback);
      return false;
    }
    for (const RowRange &range : forFewRows) {
      explainer.explainRange(op, range);
      Variant &few = variants.emplace_back(makeVariant(op, hope));
      few.mostRows = range.mostRows;
      few.getGemm().setConfigAttr(
          ConfigAttr::get(op.getContext(), range.config));
    }
    gemm.setConfigAttr(ConfigAttr::get(op.getContext(), *general));
    if (variants.empty() ||
        gemm.getConfig() != variants.back().getGemm().getConfig() ||
        gemm.getOperandTypes() != variants.back().getGemm().getOperandTypes()) {
      explainer.explainChoice(op, *general, isFallback);
      variants.push_back(std::move(variant));
    }
    return true;
  };

  if (!add({kMaxVectorBytes, kMaxVectorBytes}))
    return op.emitError("no legal config: ") << whyNot;
  if (request.align.isSet())
    return variants;
  add({kMaxVectorBytes, 1});
  // cp.async may be forced.
  if (!add({1, 1}))
    add({kMinAsyncCopyBytes, 1});
  return variants;
}

static LogicalResult selectVariants(GemmOp op, Config request,
                                    Selector &selector) {
  if (op.getConfig())
    request.suggest(op.getConfig()->getValue());
  FailureOr<SmallVector<Variant>> variants =
      makeVariants(op, request, selector);
  if (failed(variants))
    return failure();

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  for (Variant &variant : *variants) {
    GemmOp gemm = variant.getGemm();
    Value guard = buildAlignmentGuard(builder, gemm, op.getOperands());
    auto &ops = variant.block->getOperations();
    if (&variant == &variants->back()) {
      Config config = gemm.getConfig()->getValue();
      cf::AssertOp::create(
          builder, guard,
          llvm::formatv("the kernel needs the rows of A, B and the result to "
                        "be aligned to {0}, {1} and {2} bytes",
                        config.align[0], config.align[1], config.align[2])
              .str());
      builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                                 ops);
      break;
    }
    if (variant.mostRows < kMaxSize) {
      Int rows = getSizes(builder, op.getA(), builder.getIndexType()).end()[-2];
      guard = (rows < variant.mostRows + 1) & guard;
    }
    auto choice = scf::IfOp::create(builder, guard, /*withElseRegion=*/true);
    choice->setAttr(kFallbackAttrName, builder.getUnitAttr());
    choice.thenBlock()->getOperations().splice(choice.thenBlock()->begin(),
                                               ops);
    builder.setInsertionPoint(choice.elseYield());
  }
  op.erase();
  return success();
}

static bool holdsTileOp(gpu::GPUFuncOp kernel) {
  return kernel
      .walk([](Operation *op) {
        return isa_and_nonnull<TileGemmDialect>(op->getDialect())
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Gives a kernel that someone else wrote the settings that its passes obey.
static LogicalResult configureKernel(gpu::GPUFuncOp kernel, Config request) {
  request.suggest(getKernelConfig(kernel));
  // The config names its target, even the default one.
  request.arch.suggest(*request.arch);
  Status status = checkSchedule(request);
  if (status.failed())
    return kernel.emitError(status.message());
  setKernelConfig(kernel, request);
  return success();
}

namespace {
struct SelectConfigPass
    : mlir::tilegemm::impl::SelectConfigPassBase<SelectConfigPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    Result<Config> request = ::tilegemm::parseRequest(config, arch);
    Result<Tuning> measured = Tuning::read(tuning);
    if (request.failed() || measured.failed()) {
      emitError(module.getLoc(),
                request.failed() ? request.message() : measured.message());
      return signalPassFailure();
    }

    SmallVector<GemmOp> products;
    module.walk([&](GemmOp gemm) { products.push_back(gemm); });
    IRRewriter rewriter(&getContext());
    Selector selector(*measured);
    for (GemmOp gemm : products) {
      if (gemm.hasPureTensorSemantics() &&
          failed(verify(gemm = bufferizeAlone(rewriter, gemm))))
        return signalPassFailure();
      if (failed(selectVariants(gemm, *request, selector)))
        return signalPassFailure();
    }
    module.walk([&](RowsOp rows) {
      Config own = getHelperConfig(*request);
      if (rows.getConfig())
        own.suggest(getHelperConfig(rows.getConfig()->getValue()));
      own.arch.suggest(*own.arch);
      rows.setConfigAttr(ConfigAttr::get(&getContext(), own));
    });
    for (auto &[kernel, launches] : collectKernels(module)) {
      // Where there are products, the config is meant for them.
      bool takesRequest = products.empty() ? holdsTileOp(kernel)
                                           : !kernel.getOps<AllocOp>().empty();
      if (failed(configureKernel(
              kernel, takesRequest ? *request : getHelperConfig(*request))))
        return signalPassFailure();
    }
  }
};
} // namespace
