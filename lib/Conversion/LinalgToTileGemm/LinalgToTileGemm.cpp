//===- LinalgToTileGemm.cpp - From linalg to tilegemm.gemm ----------------===//
//
// All groups are planned before anything is rewritten. So a plan never refers
// to an erased op, and the order of a block's ops is computed once.
//
//===----------------------------------------------------------------------===//

#include "Group.h"

#include "Rewrites.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Passes.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Products.h"
#include "tilegemm/Dialect/Remarks.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_CONVERTLINALGPASS
#include "tilegemm/Conversion/LinalgToTileGemm/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
class Converter {
public:
  Converter(RewriterBase &rewriter, Operation *function)
      : rewriter(rewriter), function(function), shapes(function) {}

  /// Takes products in program order, and gives those that must stay.
  Refusals plan(ArrayRef<Operation *> products);
  /// Gives the gemms.
  SmallVector<Operation *> rewrite();

private:
  void emit(Group &group);
  void answerDimQueries(Operation *op);
  void erase(Operation *op);
  void eraseDeadProducers();

  RewriterBase &rewriter;
  Operation *function;
  ShapeTable shapes;
  SmallVector<Group, 0> groups;
  SmallVector<Operation *> gemms;
  Refusals refusals;
  llvm::MapVector<Value, Value> replacements;
  SetVector<Operation *> maybeDead;
  DenseSet<Operation *> answered, erased;
};

struct ConvertLinalgPass
    : mlir::tilegemm::impl::ConvertLinalgPassBase<ConvertLinalgPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk<WalkOrder::PreOrder>([&](FunctionOpInterface function) {
      (void)convertLinalgToTileGemm(rewriter, function);
      return WalkResult::skip();
    });
  }
};

struct ConvertFunction : OpInterfaceRewritePattern<FunctionOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(FunctionOpInterface function,
                                PatternRewriter &rewriter) const override {
    return convertLinalgToTileGemm(rewriter, function);
  }
};
} // namespace

/// Whether `op` runs its body on a device, from where nothing can be launched.
static bool runsOnDevice(Operation *op) {
  // A parallel loop says so by the name that gpu::getMappingAttrName() gives.
  return isa<gpu::LaunchOp, linalg::LinalgOp>(op) ||
         (isa<scf::ForallOp, scf::ParallelOp>(op) && op->getAttr("mapping"));
}

static bool isOnDevice(Operation *op) {
  while ((op = op->getParentOp()))
    if (runsOnDevice(op) || isa<gpu::GPUModuleOp>(op))
      return true;
  return false;
}

constexpr StringLiteral kOnDevice =
    "it is in a kernel, or in a loop that is mapped to a device";

Refusals Converter::plan(ArrayRef<Operation *> products) {
  Refusals leftAlone;
  TensorGrouper tensors(rewriter, products, function, shapes, refusals);
  DenseSet<Operation *> taken;
  for (Operation *op : products) {
    if (taken.contains(op))
      continue;
    Result<Contraction> product = matchContraction(op);
    Result<Group> group =
        product.failed() ? product.status()
        : op->getNumResults() != 0
            ? tensors.getGroup(*product)
            : getMemRefGroup(*product, shapes, taken, refusals);
    if (group.failed()) {
      leftAlone[op] = group.message();
      continue;
    }
    taken.insert_range(group->fusion->members);
    groups.push_back(std::move(*group));
  }
  return leftAlone;
}

void Converter::emit(Group &group) {
  if (group.outputs.empty())
    return;
  ArrayRef<Operation *> members = group.fusion->members;
  Location loc = (*llvm::find_if(members, resemblesContraction))->getLoc();
  rewriter.setInsertionPoint(members.back());
  Operation *before = members.back()->getPrevNode();
  gemms.push_back(emitGemm(rewriter, loc, group));
  for (auto [output, result] :
       llvm::zip(group.outputs, gemms.back()->getResults())) {
    Value tensor = result;
    if (tensor.getType() != output.getType())
      tensor = tensor::CastOp::create(rewriter, loc, output.getType(), tensor);
    replacements[output] = tensor;
  }
  // Folding leaves constants behind.
  for (Operation *op = members.back()->getPrevNode(); op != before;
       op = op->getPrevNode())
    if (isa<arith::ArithDialect>(op->getDialect()))
      maybeDead.insert(op);
}

/// Asking for a size must not keep an op alive.
void Converter::answerDimQueries(Operation *op) {
  if (!answered.insert(op).second)
    return;
  for (Operation *user : llvm::to_vector(op->getUsers()))
    if (std::optional<int64_t> dim = getQueriedDim(user)) {
      rewriter.setInsertionPoint(user);
      replacements[user->getResult(0)] =
          SizeBuilder(rewriter, user->getLoc())
              .getValue(shapes.getShape(user->getOperand(0))[*dim]);
    }
}

void Converter::erase(Operation *op) {
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (Operation *producer = operand.getDefiningOp())
        if (!op->isAncestor(producer))
          maybeDead.insert(producer);
  });
  erased.insert(op);
  rewriter.eraseOp(op);
}

void Converter::eraseDeadProducers() {
  while (!maybeDead.empty()) {
    Operation *op = maybeDead.pop_back_val();
    if (erased.contains(op) ||
        !isa_and_nonnull<arith::ArithDialect, linalg::LinalgDialect,
                         math::MathDialect, memref::MemRefDialect,
                         tensor::TensorDialect>(op->getDialect()))
      continue;
    if (isa<memref::AllocOp>(op) &&
        llvm::all_of(op->getUsers(), llvm::IsaPred<memref::DeallocOp>))
      while (!op->use_empty())
        erase(*op->user_begin());
    if (isOpTriviallyDead(op))
      erase(op);
  }
}

SmallVector<Operation *> Converter::rewrite() {
  for (Group &group : groups) {
    emit(group);
    Fusion &fusion = *group.fusion;
    for (Operation *op :
         llvm::concat<Operation *>(fusion.members, fusion.bypassed))
      answerDimQueries(op);
  }
  for (auto [from, to] : replacements) {
    // A size may be answered by another query, which is replaced too.
    while (replacements.contains(to))
      to = replacements.lookup(to);
    rewriter.replaceAllUsesWith(from, to);
  }
  for (Value value : llvm::make_first_range(replacements))
    if (value.getType().isIndex())
      erase(value.getDefiningOp());
  for (Group &group : groups)
    for (Operation *member : llvm::reverse(group.fusion->members))
      erase(member);
  eraseDeadProducers();

  for (const auto &[op, reason] : refusals)
    if (!erased.contains(op) && resemblesElementwise(op))
      emitFinding(op->getLoc(), Finding::NotFused)
          << "'" << op->getName()
          << "' is not fused into the product before it: " << reason;
  return gemms;
}

static SmallVector<linalg::LinalgOp> findLinalgOps(Operation *function) {
  SmallVector<linalg::LinalgOp> ops;
  function->walk<WalkOrder::PreOrder>([&](linalg::LinalgOp op) {
    if (!isOnDevice(op))
      ops.push_back(op);
  });
  return ops;
}

using Rewrite = FailureOr<linalg::GenericOp> (*)(RewriterBase &,
                                                 linalg::LinalgOp);
constexpr Rewrite kRewrites[] = {fuseMultiplyIntoSum, expandZeroPoints,
                                 moveChannelsLast};

/// Gives the product that `op` hid, which takes its config, or else `op`.
static linalg::LinalgOp exposeProduct(RewriterBase &rewriter,
                                      linalg::LinalgOp op, Rewrite rewrite) {
  ConfigAttr config = getOwnConfig(op);
  FailureOr<linalg::GenericOp> product = rewrite(rewriter, op);
  if (failed(product))
    return op;
  if (config)
    (*product)->setAttr(TileGemmDialect::kConfigAttrName, config);
  return *product;
}

static void warnOfIdleConfig(Operation *op) {
  if (getOwnConfig(op))
    emitWarning(op->getLoc())
        << "'" << TileGemmDialect::kConfigAttrName
        << "' has no effect, since no gemm multiplies this op";
}

LogicalResult
mlir::tilegemm::convertLinalgToTileGemm(RewriterBase &rewriter,
                                        FunctionOpInterface function) {
  if (isOnDevice(function))
    return failure();
  OpBuilder::InsertionGuard guard(rewriter);
  bool changed = false;
  for (Rewrite rewrite : kRewrites)
    for (linalg::LinalgOp op : findLinalgOps(function))
      changed |= exposeProduct(rewriter, op, rewrite) != op;
  for (linalg::LinalgOp op : findLinalgOps(function))
    changed |= succeeded(splitOffWidening(rewriter, op));

  auto leaveAlone = [](Operation *op, StringRef reason) {
    emitFinding(op->getLoc(), Finding::LeftAlone)
        << "'" << op->getName() << "' is left alone: " << reason.str();
    warnOfIdleConfig(op);
  };
  SmallVector<Operation *> products;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!resemblesContraction(op))
      warnOfIdleConfig(op);
    else if (isOnDevice(op))
      leaveAlone(op, kOnDevice);
    else
      products.push_back(op);
  });
  if (products.empty())
    return success(changed);

  Converter converter(rewriter, function);
  Refusals leftAlone = converter.plan(products);
  for (const auto &[op, reason] : leftAlone)
    leaveAlone(op, reason);
  if (leftAlone.size() == products.size())
    return success(changed);
  converter.rewrite();
  return success();
}

/// Only the ops between `product` and the products before it are touched.
static void splitOffWideningBefore(RewriterBase &rewriter, Operation *product) {
  BackwardSliceOptions options(
      [](Operation *op) { return !resemblesContraction(op); });
  options.omitBlockArguments = true;
  options.inclusive = true;
  SetVector<Operation *> producers;
  for (Value factor : product->getOperands())
    if (factor.getDefiningOp())
      (void)getBackwardSlice(factor, &producers, options);
  for (Operation *producer : producers)
    if (auto op = dyn_cast<linalg::LinalgOp>(producer))
      (void)splitOffWidening(rewriter, op);
}

Result<SmallVector<Operation *>> mlir::tilegemm::convertProducts(
    RewriterBase &rewriter, FunctionOpInterface function,
    ArrayRef<Operation *> targets, Operation *&culprit) {
  OpBuilder::InsertionGuard guard(rewriter);
  auto refuse = [&](Operation *op, StringRef reason) {
    culprit = op;
    return Status::failure(reason.str());
  };
  constexpr StringLiteral kNoProduct = "it is not a matrix product";
  for (Operation *target : targets)
    if (!isa<linalg::LinalgOp>(target) || isOnDevice(target))
      return refuse(target, isOnDevice(target) ? kOnDevice : kNoProduct);

  // In program order, since a rewrite may erase the ops before it.
  DenseSet<Operation *> wanted(llvm::from_range, targets), exposed;
  for (linalg::LinalgOp op : findLinalgOps(function)) {
    if (!wanted.contains(op))
      continue;
    for (Rewrite rewrite : kRewrites)
      op = exposeProduct(rewriter, op, rewrite);
    if (!resemblesContraction(op))
      return refuse(op, kNoProduct);
    splitOffWideningBefore(rewriter, op);
    exposed.insert(op);
  }

  SmallVector<Operation *> products;
  llvm::copy_if(findLinalgOps(function), std::back_inserter(products),
                [&](Operation *op) { return exposed.contains(op); });
  Converter converter(rewriter, function);
  Refusals leftAlone = converter.plan(products);
  if (leftAlone.empty())
    return converter.rewrite();
  return refuse(leftAlone.front().first, leftAlone.front().second);
}

void mlir::tilegemm::populateLinalgToTileGemmPatterns(
    RewritePatternSet &patterns) {
  patterns.add<ConvertFunction>(patterns.getContext());
}
