//===- Sizes.cpp - Choose dynamic sizes that fit a function ---------------===//

#include "tilegemm/Reference/Reference.h"

#include "Array.h"
#include "ScalarOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

// None is a multiple of a tile's size, and all suit TMA. A size whose role is
// not known is taken to be K, which keeps it equal to any K that it meets.
static constexpr int64_t kBatch = 3, kM = 136, kN = 264, kK = 200;
// These keep a convolution, and a size that is a product of others, small.
static constexpr int64_t kWindow = 3, kFactor = 12;
/// No argument that fits in memory has a larger size.
static constexpr int64_t kMaxSize = int64_t(1) << 32;

namespace {

/// A dimension of a shaped value, or with -1 an integer.
using Size = std::pair<Value, int64_t>;

/// One size as a function of others.
struct Relation {
  enum class Kind {
    /// The program computes it, and it can only be followed forwards.
    Arithmetic,
    /// An op demands it, and the target grows with each input.
    Rising,
    /// The same, where the target is the product of the inputs.
    Product,
  };
  Kind kind;
  Size target;
  SmallVector<Size> inputs;
  std::function<int64_t(ArrayRef<int64_t>)> compute;
};

class SizeSolver {
public:
  void visit(func::FuncOp function);
  void prefer(Size size, int64_t value) { fixed.emplace_back(size, value); }
  /// Call this once, after all of the above.
  void start();
  int64_t solve(Size size, int64_t fallback);

private:
  void visit(Operation *op);
  void visitLoops(linalg::LinalgOp op);
  void visitCompoundIndices(linalg::LinalgOp op, ArrayRef<Size> loops);
  void visitScalar(Operation *op);
  template <typename Op>
  void visitPacking(Op op, Value plain, Value packed);
  void visitGroups(Value narrow, Value wide,
                   ArrayRef<ReassociationIndices> groups);
  void visitPad(tensor::PadOp op);
  void visitConcat(tensor::ConcatOp op);
  void visitCall(func::CallOp op);
  void equate(Size a, Size b) { classes.unionSets(a, b); }
  void equate(Size size, OpFoldResult integer);
  void equateShapes(Value a, Value b);
  void equateShapes(ValueRange a, ValueRange b);
  void addSum(Size target, ArrayRef<Size> inputs, int64_t constant);

  Size getClass(Size size) { return classes.getOrInsertLeaderValue(size); }
  bool isKnown(Size size) { return values.contains(getClass(size)); }
  bool apply(const Relation &relation);
  void propagate();

  llvm::EquivalenceClasses<Size> classes;
  /// What a size must be, and what its role suggests.
  SmallVector<std::pair<Size, int64_t>> fixed, suggested;
  SmallVector<Relation, 0> relations;
  DenseSet<Operation *> functions;
  /// By class.
  DenseMap<Size, int64_t> values;
  DenseSet<Size> solving;
};

} // namespace

static int64_t getRank(Value value) {
  auto type = dyn_cast<ShapedType>(value.getType());
  return type && type.hasRank() ? type.getRank() : 0;
}

void SizeSolver::equateShapes(Value a, Value b) {
  if (getRank(a) == getRank(b))
    for (int64_t dim = 0; dim < getRank(a); ++dim)
      equate({a, dim}, {b, dim});
}

void SizeSolver::equateShapes(ValueRange a, ValueRange b) {
  for (auto [x, y] : llvm::zip(a, b))
    equateShapes(x, y);
}

void SizeSolver::equate(Size size, OpFoldResult integer) {
  if (auto value = dyn_cast<Value>(integer))
    equate(size, Size(value, -1));
}

void SizeSolver::addSum(Size target, ArrayRef<Size> inputs, int64_t constant) {
  relations.push_back({Relation::Kind::Rising, target, to_vector(inputs),
                       [=](ArrayRef<int64_t> terms) {
                         return std::accumulate(terms.begin(), terms.end(),
                                                constant);
                       }});
}

void SizeSolver::visitLoops(linalg::LinalgOp op) {
  SmallVector<AffineExpr> windows;
  for (AffineMap map : op.getIndexingMapsArray())
    llvm::copy_if(map.getResults(), std::back_inserter(windows),
                  llvm::IsaPred<AffineBinaryOpExpr>);
  SmallVector<Size> loops;
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray())) {
    SmallVector<std::pair<Value, unsigned>> uses;
    for (OpOperand &operand : op->getOpOperands())
      for (auto [dim, expr] :
           llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
        if (expr == getAffineDimExpr(loop, op.getContext()))
          uses.emplace_back(operand.get(), dim);
    if (uses.empty())
      return;
    loops.push_back(uses.front());
    for (auto use : uses)
      equate(use, loops.back());
    if (op.getNumReductionLoops() == 0)
      continue;
    bool isReduction = iterator == utils::IteratorType::reduction;
    int64_t role = uses.front().first == op->getOperand(0) ? kM : kN;
    if (!windows.empty())
      role = isReduction && llvm::any_of(windows,
                                         [loop = loop](AffineExpr expr) {
                                           return expr.isFunctionOfDim(loop);
                                         })
                 ? kWindow
                 : kFactor;
    else if (isReduction)
      role = kK;
    else if (uses.size() == op->getNumOperands())
      role = kBatch;
    suggested.emplace_back(loops.back(), role);
  }
  visitCompoundIndices(op, loops);
}

/// A compound index reaches furthest at the loops' last point.
void SizeSolver::visitCompoundIndices(linalg::LinalgOp op,
                                      ArrayRef<Size> loops) {
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
      if (!isa<AffineBinaryOpExpr>(expr))
        continue;
      Relation &relation = relations.emplace_back(
          Relation{Relation::Kind::Rising, {operand.get(), dim}});
      for (auto [loop, size] : llvm::enumerate(loops))
        if (expr.isFunctionOfDim(loop))
          relation.inputs.push_back(size);
      relation.compute = [index = compressUnusedDims(map.getSubMap(dim))](
                             ArrayRef<int64_t> sizes) {
        return 1 + index.compose(llvm::map_to_vector(
                       sizes, [](int64_t size) { return size - 1; }))[0];
      };
    }
  }
}

void SizeSolver::visitScalar(Operation *op) {
  Size result = {op->getResult(0), -1};
  APInt constant;
  if (matchPattern(op, m_ConstantInt(&constant)) && constant.isSignedIntN(64))
    return prefer(result, constant.getSExtValue());
  if (isa<arith::IndexCastOp>(op))
    return equate(result, op->getOperand(0));
  Result<ScalarOp> scalar = getScalarOp(op, 0);
  if (scalar.failed())
    return;
  Relation &relation =
      relations.emplace_back(Relation{Relation::Kind::Arithmetic, result});
  for (Value operand : op->getOperands())
    relation.inputs.emplace_back(operand, -1);
  relation.compute = [scalar = *scalar](ArrayRef<int64_t> inputs) {
    SmallVector<Word, 3> words(inputs);
    words.resize(3);
    return scalar.evaluate(words[0], words[1], words[2]).value_or(0);
  };
}

template <typename Op>
void SizeSolver::visitPacking(Op op, Value plain, Value packed) {
  int64_t rank = getRank(plain);
  for (auto [number, tile] : llvm::enumerate(op.getMixedTiles()))
    equate({packed, rank + number}, tile);
  for (int64_t outer = 0; outer < rank; ++outer) {
    int64_t dim =
        op.getOuterDimsPerm().empty() ? outer : op.getOuterDimsPerm()[outer];
    const int64_t *tiled = llvm::find(op.getInnerDimsPos(), dim);
    if (tiled == op.getInnerDimsPos().end()) {
      equate({packed, outer}, Size(plain, dim));
      continue;
    }
    Size tile = {packed, rank + (tiled - op.getInnerDimsPos().begin())};
    relations.push_back({Relation::Kind::Rising,
                         {packed, outer},
                         {{plain, dim}, tile},
                         [](ArrayRef<int64_t> sizes) {
                           return llvm::divideCeilSigned(
                               sizes[0], std::max<int64_t>(sizes[1], 1));
                         }});
  }
}

void SizeSolver::visitGroups(Value narrow, Value wide,
                             ArrayRef<ReassociationIndices> groups) {
  for (auto [dim, group] : llvm::enumerate(groups)) {
    SmallVector<Size> factors;
    for (int64_t inner : group)
      if (cast<ShapedType>(wide.getType()).getDimSize(inner) != 1)
        factors.emplace_back(wide, inner);
    if (factors.size() == 1) {
      equate({narrow, dim}, factors[0]);
      continue;
    }
    relations.push_back({Relation::Kind::Product,
                         {narrow, dim},
                         factors,
                         [](ArrayRef<int64_t> sizes) {
                           int64_t count = countElements(sizes);
                           return count < 0 ? INT64_MAX : count;
                         }});
  }
}

void SizeSolver::visitPad(tensor::PadOp op) {
  Value result = op.getResult();
  for (auto [dim, low, high] :
       llvm::enumerate(op.getMixedLowPad(), op.getMixedHighPad())) {
    SmallVector<Size> terms = {{op.getSource(), dim}};
    int64_t constant = 0;
    for (OpFoldResult amount : {low, high})
      if (auto value = dyn_cast<Value>(amount))
        terms.emplace_back(value, -1);
      else
        constant += *getConstantIntValue(amount);
    addSum({result, dim}, terms, constant);
  }
}

void SizeSolver::visitConcat(tensor::ConcatOp op) {
  Value result = op.getResult();
  SmallVector<Size> terms;
  for (Value input : op.getInputs())
    for (int64_t dim = 0; dim < getRank(result); ++dim)
      if (dim == int64_t(op.getDim()))
        terms.emplace_back(input, dim);
      else
        equate({result, dim}, Size(input, dim));
  addSum({result, op.getDim()}, terms, 0);
}

void SizeSolver::visitCall(func::CallOp op) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      op, op.getCalleeAttr());
  if (callee.isExternal())
    return;
  equateShapes(op.getOperands(), callee.getArguments());
  for (auto exit : callee.getOps<func::ReturnOp>())
    equateShapes(op.getResults(), exit.getOperands());
  visit(callee);
}

void SizeSolver::visit(func::FuncOp function) {
  if (functions.insert(function).second)
    function.walk([&](Operation *op) { visit(op); });
}

void SizeSolver::visit(Operation *op) {
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
    for (int64_t dim = 0; dim < getRank(value); ++dim)
      if (auto type = cast<ShapedType>(value.getType());
          !type.isDynamicDim(dim))
        prefer({value, dim}, type.getDimSize(dim));
  if (auto updating = dyn_cast<DestinationStyleOpInterface>(op))
    equateShapes(op->getResults(), updating.getDpsInits());
  Value result = op->getNumResults() == 0 ? Value() : op->getResult(0);

  TypeSwitch<Operation *>(op)
      .Case([&](linalg::LinalgOp op) { visitLoops(op); })
      .Case([&](linalg::SoftmaxOp op) {
        equateShapes(op.getInput(), op.getOutput());
      })
      .Case([&](linalg::PackOp op) {
        visitPacking(op, op.getSource(), op.getDest());
      })
      .Case([&](linalg::UnPackOp op) {
        visitPacking(op, op.getDest(), op.getSource());
      })
      .Case([&](ShapedDimOpInterface op) {
        if (std::optional<int64_t> dim = getConstantIntValue(op.getDimension()))
          equate({op.getShapedValue(), *dim}, result);
      })
      .Case<tensor::EmptyOp, memref::AllocOp, tensor::SplatOp>([&](auto op) {
        for (int64_t dim = 0; dim < getRank(result); ++dim)
          if (op.getType().isDynamicDim(dim))
            equate({result, dim},
                   Value(op.getDynamicSizes()[op.getType().getDynamicDimIndex(
                       dim)]));
      })
      .Case([&](cf::AssertOp op) {
        auto test = op.getArg().getDefiningOp<arith::CmpIOp>();
        if (test && test.getPredicate() == arith::CmpIPredicate::eq)
          equate({test.getLhs(), -1}, test.getRhs());
      })
      .Case<tensor::CollapseShapeOp, memref::CollapseShapeOp>([&](auto op) {
        visitGroups(result, op.getSrc(), op.getReassociationIndices());
      })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>([&](auto op) {
        visitGroups(op.getSrc(), result, op.getReassociationIndices());
        for (auto [dim, size] : llvm::enumerate(
                 getMixedValues(op.getStaticOutputShape(), op.getOutputShape(),
                                op.getContext())))
          equate({result, dim}, size);
      })
      .Case([&](tensor::ReshapeOp op) {
        if (auto shape = op.getShape().getDefiningOp<tensor::FromElementsOp>())
          for (auto [dim, size] : llvm::enumerate(shape.getElements()))
            equate({result, dim}, size);
      })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>([&](auto op) {
        int64_t dim = 0;
        for (auto [number, size] : llvm::enumerate(op.getMixedSizes()))
          if (!op.getDroppedDims()[number])
            equate({result, dim++}, size);
      })
      .Case([&](tensor::PadOp op) { visitPad(op); })
      .Case([&](tensor::ConcatOp op) { visitConcat(op); })
      .Case([&](scf::ForOp op) {
        equateShapes(op.getInitArgs(), op.getRegionIterArgs());
        equateShapes(op.getInitArgs(), op.getYieldedValues());
        equateShapes(op.getInitArgs(), op.getResults());
      })
      .Case([&](func::CallOp op) { visitCall(op); })
      .Case([&](memref::CopyOp op) {
        equateShapes(op.getSource(), op.getTarget());
      })
      .Default([&](Operation *op) {
        if (result && result.getType().isIntOrIndex())
          visitScalar(op);
        else if (result &&
                 (op->hasTrait<OpTrait::Elementwise>() ||
                  isa<CastOpInterface, UnrealizedConversionCastOp>(op)))
          for (Value operand : op->getOperands())
            equateShapes(operand, result);
      });
}

/// Gives whether the relation settled a size.
bool SizeSolver::apply(const Relation &relation) {
  SmallVector<Size> open;
  for (Size input : relation.inputs)
    if (!isKnown(input) && !llvm::is_contained(open, getClass(input)))
      open.push_back(getClass(input));
  auto compute = [&](int64_t guess) {
    return relation.compute(
        llvm::map_to_vector(relation.inputs, [&](Size input) {
          return values.lookup_or(getClass(input), guess);
        }));
  };
  Size target = getClass(relation.target);
  if (open.empty())
    return !isKnown(target) && values.try_emplace(target, compute(0)).second;
  if (open.size() > 1 || !isKnown(target) ||
      relation.kind == Relation::Kind::Arithmetic)
    return false;
  // The largest that fits, as for the rows that a strided window gives.
  int64_t largest = 0;
  for (int64_t step = kMaxSize; step != 0; step /= 2)
    if (compute(largest + step) <= values[target])
      largest += step;
  return largest < kMaxSize && values.try_emplace(open[0], largest).second;
}

void SizeSolver::propagate() {
  while (llvm::count_if(
      relations, [&](const Relation &relation) { return apply(relation); }))
    ;
}

void SizeSolver::start() {
  for (auto [size, value] : fixed)
    values.try_emplace(getClass(size), value);
  propagate();
}

int64_t SizeSolver::solve(Size size, int64_t fallback) {
  size = getClass(size);
  if (!isKnown(size) && solving.insert(size).second)
    for (const Relation &relation : relations)
      if (relation.kind != Relation::Kind::Arithmetic &&
          getClass(relation.target) == size)
        for (Size input : relation.inputs)
          solve(input, kFactor);
  if (isKnown(size))
    return values[size];

  auto isThis = [&](Size other) { return getClass(other) == size; };
  auto *role =
      llvm::find_if(suggested, [&](auto pair) { return isThis(pair.first); });
  int64_t value = role == suggested.end() ? fallback : role->second;
  for (const Relation &relation : relations) {
    if (relation.kind != Relation::Kind::Product ||
        llvm::none_of(relation.inputs, isThis))
      continue;
    if (role == suggested.end())
      value = std::min(value, kFactor);
    if (!isKnown(relation.target))
      continue;
    int64_t rest = values[getClass(relation.target)];
    for (Size input : relation.inputs)
      rest /= std::max<int64_t>(values.lookup(getClass(input)), 1);
    value = std::gcd(value, rest);
  }
  values[size] = value;
  propagate();
  return value;
}

LogicalResult reference::completeSizes(func::FuncOp function,
                                       MutableArrayRef<int64_t> sizes) {
  SmallVector<Size> all;
  for (Value argument : function.getArguments())
    for (int64_t dim = 0; dim < getRank(argument); ++dim)
      all.emplace_back(argument, dim);
  if (all.size() != sizes.size())
    return emitError(function.getLoc()) << "the arguments have " << all.size()
                                        << " sizes, not " << sizes.size();

  SizeSolver solver;
  for (auto [size, value] : llvm::zip(all, sizes))
    if (ShapedType::isStatic(value))
      solver.prefer(size, value);
  solver.visit(function);
  solver.start();
  // What is a batch size anywhere stays small.
  for (bool isBatch : {true, false})
    for (auto [size, value] : llvm::zip(all, sizes))
      if (ShapedType::isDynamic(value) &&
          isBatch == (size.second < getRank(size.first) - 2))
        value = solver.solve(size, isBatch ? kBatch : kK);
  return success();
}
