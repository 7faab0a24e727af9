//===- LinearLoads.cpp - Loads that can be inputs -------------------------===//

#include "LinearLoads.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Masks are computed in 32 bits, where so much beside one dynamic loop leaves
/// room to tell a negative index from a large one.
constexpr int64_t kMostStaticReach = 1 << 29;
/// Each takes registers for a whole tile.
constexpr size_t kMostLoads = 8;

namespace {
/// A step for each loop, followed by the offset.
using Terms = SmallVector<int64_t>;

class LinearLoads {
public:
  explicit LinearLoads(RowsOp op) : op(op) {
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      (known[op.getBody()->getArgument(loop)] =
           Terms(op.getNumLoops() + 1))[loop] = 1;
  }
  PaddedDims run();

private:
  std::optional<Terms> find(Value index);
  void follow(Operation *inner);
  std::optional<bool> mayPassEdge(const Terms &terms, int64_t size);
  void take(memref::LoadOp load);

  RowsOp op;
  DenseMap<Value, Terms> known;
  PaddedDims padded;
};
} // namespace

static bool isSmall(int64_t number) {
  return -kMostStaticReach <= number && number <= kMostStaticReach;
}

std::optional<Terms> LinearLoads::find(Value index) {
  if (auto terms = known.find(index); terms != known.end())
    return terms->second;
  std::optional<int64_t> constant = getConstantIntValue(index);
  if (!constant || !isSmall(*constant))
    return std::nullopt;
  Terms terms(op.getNumLoops());
  terms.push_back(*constant);
  return terms;
}

void LinearLoads::follow(Operation *inner) {
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(inner) ||
      !inner->getResult(0).getType().isIndex())
    return;
  std::optional<Terms> lhs = find(inner->getOperand(0)),
                       rhs = find(inner->getOperand(1));
  if (!lhs || !rhs)
    return;
  bool multiplies = isa<arith::MulIOp>(inner);
  if (multiplies && !getConstantIntValue(inner->getOperand(1)))
    return;
  for (auto [term, other] : llvm::zip_equal(*lhs, *rhs))
    term = multiplies                  ? term * rhs->back()
           : isa<arith::AddIOp>(inner) ? term + other
                                       : term - other;
  if (llvm::all_of(*lhs, isSmall))
    known[inner->getResult(0)] = *lhs;
}

/// Gives nothing if the index reaches too far, or runs backward.
std::optional<bool> LinearLoads::mayPassEdge(const Terms &terms, int64_t size) {
  int64_t last = terms.back(), dynamicSteps = 0;
  for (auto [step, extent] : llvm::zip(terms, op.getLoopSizes().getResults())) {
    int64_t count = getStaticValue(extent);
    if (ShapedType::isDynamic(count))
      dynamicSteps += step;
    else
      last += step * (std::min(count, kMaxSize) - 1);
    if (step < 0 || dynamicSteps > 1 || !isSmall(last))
      return std::nullopt;
  }
  return terms.back() < 0 || dynamicSteps || ShapedType::isDynamic(size) ||
         last >= size;
}

/// Whether `condition` asks no more than that the load be within its array.
static bool followsFromBounds(Value condition, memref::LoadOp load) {
  SmallVector<Value> parts = {condition};
  DenseSet<Value> seen;
  while (!parts.empty()) {
    Value part = parts.pop_back_val();
    if (!seen.insert(part).second || matchPattern(part, m_One()))
      continue;
    if (auto both = part.getDefiningOp<arith::AndIOp>()) {
      parts.append({both.getLhs(), both.getRhs()});
      continue;
    }
    auto test = part.getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::ult ||
        llvm::none_of(
            llvm::zip_equal(load.getIndices(), load.getMemRefType().getShape()),
            [&](auto dim) {
              return test.getLhs() == std::get<0>(dim) &&
                     ShapedType::isStatic(std::get<1>(dim)) &&
                     getConstantIntValue(test.getRhs()) == std::get<1>(dim);
            }))
      return false;
  }
  return true;
}

/// The result of a branch that gives the load within its array and zero
/// outside, as the input does. Or null.
static Value findZeroPadding(memref::LoadOp load) {
  auto branch = dyn_cast<scf::IfOp>(load->getParentOp());
  if (!branch || branch.getNumResults() != 1 ||
      branch.thenYield().getOperand(0) != load)
    return nullptr;
  Value outside = branch.elseYield().getOperand(0);
  bool isZero = matchPattern(outside, m_PosZeroFloat()) ||
                matchPattern(outside, m_Zero());
  return isZero && followsFromBounds(branch.getCondition(), load)
             ? branch.getResult(0)
             : nullptr;
}

void LinearLoads::take(memref::LoadOp load) {
  MemRefType type = load.getMemRefType();
  if (padded.size() == kMostLoads || !type.isStrided() ||
      !isInGlobalMemory(type) || !isTileElement(type.getElementType()) ||
      op->isAncestor(load.getMemRef().getParentBlock()->getParentOp()))
    return;
  Builder builder(op);
  SmallVector<AffineExpr> indices;
  SmallVector<int64_t> dims;
  // A vector's elements share one mask, so a loop may move just one index.
  llvm::SmallBitVector moves(op.getNumLoops());
  for (auto [dim, index, size] :
       llvm::enumerate(load.getIndices(), type.getShape())) {
    std::optional<Terms> terms = find(index);
    std::optional<bool> passes =
        terms ? mayPassEdge(*terms, size) : std::nullopt;
    if (!passes)
      return;
    if (*passes)
      dims.push_back(dim);
    indices.push_back(builder.getAffineConstantExpr(terms->pop_back_val()));
    for (auto [loop, step] : llvm::enumerate(*terms)) {
      if (step && moves[loop])
        return;
      moves[loop] = moves[loop] || step;
      indices.back() = indices.back() + builder.getAffineDimExpr(loop) * step;
    }
  }

  unsigned number = op.getInputs().size();
  padded[number] = dims;
  SmallVector<Attribute> maps(op.getIndexingMaps().getValue());
  maps.insert(maps.begin() + number,
              AffineMapAttr::get(AffineMap::get(op.getNumLoops(),
                                                op.getSymbols().size(), indices,
                                                op.getContext())));
  op.setIndexingMapsAttr(builder.getArrayAttr(maps));
  op.getInputsMutable().append(load.getMemRef());
  Value element = op.getBody()->addArgument(load.getType(), load.getLoc());
  if (Value whole = findZeroPadding(load))
    whole.replaceAllUsesWith(element);
  load.replaceAllUsesWith(element);
}

/// A branch that only yields needs no protection past an edge.
static void selectInstead(scf::IfOp branch) {
  if (branch.getNumResults() == 0 ||
      !llvm::hasSingleElement(*branch.thenBlock()) ||
      !llvm::hasSingleElement(*branch.elseBlock()))
    return;
  OpBuilder builder(branch);
  for (auto [result, then, otherwise] :
       llvm::zip_equal(branch.getResults(), branch.thenYield().getOperands(),
                       branch.elseYield().getOperands()))
    result.replaceAllUsesWith(arith::SelectOp::create(
        builder, branch.getLoc(), branch.getCondition(), then, otherwise));
  branch.erase();
}

PaddedDims LinearLoads::run() {
  op.getBody()->walk([&](Operation *inner) {
    if (auto load = dyn_cast<memref::LoadOp>(inner))
      take(load);
    else
      follow(inner);
  });
  if (!padded.empty()) {
    eraseDeadOps(op);
    op.getBody()->walk(selectInstead);
  }
  return padded;
}

PaddedDims mlir::tilegemm::takeLinearLoadsAsInputs(RowsOp op) {
  return LinearLoads(op).run();
}
