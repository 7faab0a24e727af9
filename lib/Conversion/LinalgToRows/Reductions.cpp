//===- Reductions.cpp - Reductions that may run in any order --------------===//

#include "Reductions.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Match.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tilegemm;
using Kind = arith::AtomicRMWKind;

/// A product of floats is missing, since it over- and underflows by its order.
static std::optional<Kind> getKind(Operation *op) {
  return TypeSwitch<Operation *, std::optional<Kind>>(op)
      .Case([](arith::AddIOp) { return Kind::addi; })
      .Case([](arith::AndIOp) { return Kind::andi; })
      .Case([](arith::MaximumFOp) { return Kind::maximumf; })
      .Case([](arith::MaxNumFOp) { return Kind::maxnumf; })
      .Case([](arith::MaxSIOp) { return Kind::maxs; })
      .Case([](arith::MaxUIOp) { return Kind::maxu; })
      .Case([](arith::MinimumFOp) { return Kind::minimumf; })
      .Case([](arith::MinNumFOp) { return Kind::minnumf; })
      .Case([](arith::MinSIOp) { return Kind::mins; })
      .Case([](arith::MinUIOp) { return Kind::minu; })
      .Case([](arith::MulIOp) { return Kind::muli; })
      .Case([](arith::OrIOp) { return Kind::ori; })
      .Case([](arith::XOrIOp) { return Kind::xori; })
      .Default(std::nullopt);
}

/// The type in which `combine` takes values of `type`, or null.
static Type getCombinedType(Type type) {
  Builder types(type.getContext());
  if (type.isIndex() || type.isInteger(64))
    return types.getI64Type();
  if (type.isF16() || type.isBF16() || type.isF32())
    return types.getF32Type();
  if (type.isF64())
    return type;
  return type.isInteger() && type.getIntOrFloatBitWidth() <= 32
             ? types.getI32Type()
             : Type();
}

static Value convert(ImplicitLocOpBuilder &builder, Value value, Type type,
                     Kind kind) {
  if (value.getType().isIntOrIndex() &&
      (value.getType().isIndex() || type.isIndex()))
    return getValueOrCreateCastToIndexLike(builder, builder.getLoc(), type,
                                           value);
  return convertScalarToDtype(builder, builder.getLoc(), value, type,
                              kind != Kind::maxs && kind != Kind::mins);
}

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

Reduction::Reduction(linalg::LinalgOp op)
    : body(op.getBlock()), accumulators(op.getRegionOutputArgs()) {
  for (Operation &inner : body->without_terminator())
    if (llvm::any_of(getUsedValues(&inner),
                     [&](Value value) { return isCarried(value); }))
      steps.insert(&inner);
}

std::optional<Reduction::Fold> Reduction::matchFold(unsigned output) const {
  Value accumulator = accumulators[output];
  Operation *last = getYielded(output).getDefiningOp();
  if (!getCombinedType(accumulator.getType()) || !steps.contains(last))
    return std::nullopt;
  Fold fold{Kind::addf};
  if (std::optional<Kind> kind = getKind(last)) {
    if (!llvm::is_contained(last->getOperands(), accumulator))
      return std::nullopt;
    fold = {*kind, {last->getOperand(last->getOperand(0) == accumulator)}};
  } else {
    fold.terms = matchSum(getYielded(output), accumulator);
  }
  if (fold.terms.empty() || !getCombinedType(fold.terms.front().getType()) ||
      llvm::any_of(fold.terms, [&](Value term) { return isCarried(term); }))
    return std::nullopt;
  return fold;
}

/// Finds what the steps compare and select. The element meets the accumulator
/// `best`, and the index the other.
bool Reduction::findChoice(unsigned best) {
  auto findPartner = [&](Value accumulator) -> Value {
    for (Operation *user : accumulator.getUsers())
      for (Value other : user->getOperands().take_back(2))
        if (steps.contains(user) && !isCarried(other))
          return other;
    return {};
  };
  bool hasIndex = accumulators.size() == 2;
  choice = {findPartner(accumulators[best]),
            hasIndex ? findPartner(accumulators[1 - best]) : Value(), best};
  Type type = accumulators[best].getType();
  if (!choice->element || choice->element.getType() != type ||
      !getCombinedType(type) || type.isInteger(1))
    return false;
  if (hasIndex) {
    Type counter = accumulators[1 - best].getType();
    if (!choice->index || choice->index.getType() != counter ||
        choice->index == choice->element ||
        !(counter.isIndex() || counter.isInteger(32) || counter.isInteger(64)))
      return false;
  }
  if (!findChooser())
    return false;
  std::optional<bool> isSigned = isOrderSigned();
  return isSigned && probeChoice(*isSigned);
}

/// Collects the ops in which elements meet only elements, and indices only
/// indices. It fails unless those give the results.
bool Reduction::findChooser() {
  unsigned best = choice->best;
  bool hasIndex = bool(choice->index);
  enum Role { None, Truth, Element, Place };
  DenseMap<Value, Role> roles = {{choice->element, Element},
                                 {accumulators[best], Element}};
  if (hasIndex)
    roles[choice->index] = roles[accumulators[1 - best]] = Place;
  chooser.clear();
  for (Operation &op : body->without_terminator()) {
    if (op.getNumOperands() < 2 || op.getNumResults() != 1)
      continue;
    Role role = roles.lookup(op.getOperands().back());
    if (role == None || roles.lookup(op.getOperands().end()[-2]) != role)
      continue;
    if (isa<arith::CmpFOp, arith::CmpIOp>(op))
      role = Truth;
    else if (isa<arith::SelectOp>(op)
                 ? roles.lookup(op.getOperand(0)) != Truth
                 : !getKind(&op) || isa<arith::AddIOp, arith::MulIOp>(op) ||
                       isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) !=
                           (role == Truth))
      continue;
    roles[op.getResult(0)] = role;
    chooser.push_back(&op);
  }
  return roles.lookup(getYielded(best)) == Element &&
         (!hasIndex || roles.lookup(getYielded(1 - best)) == Place);
}

/// Gives nothing if integers are ordered in both ways.
std::optional<bool> Reduction::isOrderSigned() const {
  bool hasSigned = false, hasUnsigned = false;
  for (Operation *op : chooser) {
    if (op->getOperand(0).getType() != choice->element.getType())
      continue;
    auto comparison = dyn_cast<arith::CmpIOp>(op);
    StringRef name = comparison ? stringifyEnum(comparison.getPredicate()) : "";
    hasSigned |=
        isa<arith::MaxSIOp, arith::MinSIOp>(op) || name.starts_with("s");
    hasUnsigned |=
        isa<arith::MaxUIOp, arith::MinUIOp>(op) || name.starts_with("u");
  }
  return hasSigned && hasUnsigned ? std::nullopt : std::optional(hasSigned);
}

/// Since the steps see only the order of their operands, a few pairs of
/// constants show all that they do.
bool Reduction::probeChoice(bool isSigned) {
  Block scratch;
  ImplicitLocOpBuilder builder(choice->element.getLoc(),
                               choice->element.getContext());
  builder.setInsertionPointToEnd(&scratch);
  auto getConstant = [&](Type type, double number) -> Value {
    return arith::ConstantOp::create(
        builder, isa<FloatType>(type)
                     ? TypedAttr(builder.getFloatAttr(type, number))
                     : builder.getIntegerAttr(type, int64_t(number)));
  };
  // Whether the accumulator of the element, and that of the index, change.
  using Changes = std::pair<bool, bool>;
  bool isRegular = true;
  auto probe = [&](double kept, double offered, int keptIndex = 0) {
    SmallVector<Value> state;
    for (auto [output, accumulator] : llvm::enumerate(accumulators))
      state.push_back(getConstant(accumulator.getType(),
                                  output == choice->best ? kept : keptIndex));
    SmallVector<Value> next = buildStep(
        builder, getConstant(choice->element.getType(), offered),
        choice->index ? getConstant(choice->index.getType(), 1) : Value(),
        state);
    auto changes = [&](unsigned output) {
      Attribute before, after;
      isRegular &= matchPattern(state[output], m_Constant(&before)) &&
                   matchPattern(next[output], m_Constant(&after));
      return before != after;
    };
    return Changes(changes(choice->best),
                   choice->index && changes(1 - choice->best));
  };
  // The initial index may be any, and may decide only a tie.
  auto probeUnequal = [&](double kept, double offered) {
    Changes changes = probe(kept, offered);
    isRegular &= probe(kept, offered, 2) == changes &&
                 probe(kept, offered, 1).first == changes.first;
    return changes;
  };

  const Changes nothing(false, false), all(true, choice->index != nullptr);
  Changes onLarger = probeUnequal(0, 1), onSmaller = probeUnequal(1, 0);
  bool isMax = onLarger == all;
  isRegular &=
      (isMax ? onSmaller : onLarger) == nothing && (isMax || onSmaller == all);
  choice->takesLast = probe(1, 1).second;
  if (!isa<FloatType>(choice->element.getType())) {
    choice->kind = isSigned ? (isMax ? Kind::maxs : Kind::mins)
                            : (isMax ? Kind::maxu : Kind::minu);
    return isRegular;
  }
  choice->kind = isMax ? Kind::maximumf : Kind::minimumf;
  Changes onNan = probeUnequal(1, NAN);
  choice->stopsAtNan = onNan.first;
  choice->takesLastNan = probeUnequal(NAN, NAN).second;
  return probeUnequal(NAN, 1) == nothing && isRegular &&
         (onNan.first || !onNan.second);
}

std::optional<Reduction> Reduction::match(linalg::LinalgOp op) {
  Reduction reduction(op);
  if (!llvm::all_of(reduction.steps, isMemoryEffectFree))
    return std::nullopt;
  bool allFold = true;
  for (unsigned output : llvm::seq(reduction.accumulators.size())) {
    bool isUsed =
        op->getNumResults() == 0 || !op->getResult(output).use_empty();
    reduction.folds.push_back(isUsed ? reduction.matchFold(output)
                                     : std::nullopt);
    allFold &= !isUsed || reduction.folds.back();
  }
  if (allFold)
    return reduction;
  if (reduction.accumulators.size() <= 2)
    for (unsigned best : llvm::seq(reduction.accumulators.size()))
      if (reduction.findChoice(best))
        return reduction;
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

SmallVector<Value> Reduction::buildStep(ImplicitLocOpBuilder &builder,
                                        Value element, Value index,
                                        ValueRange state) const {
  IRMapping scalars;
  scalars.map(accumulators, state);
  scalars.map(choice->element, element);
  if (index)
    scalars.map(choice->index, index);
  for (Operation *op : chooser) {
    Operation *copy = builder.clone(*op, scalars);
    SmallVector<Value, 1> folded;
    if (succeeded(builder.tryFold(copy, folded)) && !folded.empty())
      scalars.map(op->getResult(0), folded.front());
  }
  return llvm::map_to_vector(
      body->getTerminator()->getOperands(),
      [&](Value yielded) { return scalars.lookup(yielded); });
}

/// What can decide a choice is its best number before any NaN that ends the
/// search, and the first and last NaN.
SmallVector<Value> Reduction::buildChoice(ImplicitLocOpBuilder &builder,
                                          const IRMapping &scalars,
                                          Value column) const {
  Type type = choice->element.getType();
  bool isFloat = isa<FloatType>(type);
  Value element = convert(builder, scalars.lookupOrDefault(choice->element),
                          getCombinedType(type), choice->kind);
  auto combineIf = [&](Value holds, Kind kind, Value value) {
    auto combine = CombineOp::create(builder, kind, value);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(combine);
    Value neutral =
        arith::ConstantOp::create(builder, combine.getNeutralElement());
    combine.getValueMutable().assign(
        arith::SelectOp::create(builder, holds, value, neutral));
    return combine.getResult();
  };
  Int place = Int(builder, column).to(builder.getI32Type());
  // A place that is not found is no less than any size, taken as unsigned.
  auto find = [&](Value holds, bool last) {
    return Int(builder,
               combineIf(holds, last ? Kind::maxs : Kind::mins, place));
  };
  auto compare = [&](arith::CmpFPredicate predicate, Value other) {
    return Int(builder,
               arith::CmpFOp::create(builder, predicate, element, other));
  };

  Int competes(builder, arith::ConstantIntOp::create(builder, 1, 1));
  SmallVector<std::pair<Value, Int>> candidates;
  if (isFloat) {
    competes = compare(arith::CmpFPredicate::ORD, element);
    Value nan =
        arith::ConstantOp::create(builder, builder.getFloatAttr(type, NAN));
    Value isNan = compare(arith::CmpFPredicate::UNO, element);
    if (choice->stopsAtNan) {
      candidates.emplace_back(nan, find(isNan, /*last=*/false));
      competes = place < candidates.back().second;
    }
    if (choice->takesLastNan && !choice->stopsAtNan)
      candidates.emplace_back(nan, find(isNan, /*last=*/false));
    if (choice->takesLastNan)
      candidates.emplace_back(nan, find(isNan, /*last=*/true));
  }
  Value best = combineIf(competes, choice->kind, element);
  Int isBest = isFloat ? compare(arith::CmpFPredicate::OEQ, best)
                       : Int(builder, element) == best;
  Int at = find(competes & isBest, choice->takesLast);
  candidates.insert(candidates.begin(),
                    {convert(builder, best, type, choice->kind), at});

  auto state = llvm::map_to_vector(accumulators, [&](Value accumulator) {
    return scalars.lookup(accumulator);
  });
  for (auto [value, where] : candidates) {
    SmallVector<Value> next = buildStep(
        builder, value,
        choice->index ? Value(where.to(choice->index.getType())) : Value(),
        state);
    for (auto [kept, changed] : llvm::zip_equal(state, next))
      kept = arith::SelectOp::create(builder, where < kMaxSize, changed, kept);
  }
  return state;
}

SmallVector<Value> Reduction::build(ImplicitLocOpBuilder &builder,
                                    const IRMapping &scalars,
                                    Value column) const {
  if (choice)
    return buildChoice(builder, scalars, column);
  SmallVector<Value> results(folds.size());
  for (auto [fold, accumulator, result] :
       llvm::zip_equal(folds, accumulators, results)) {
    if (!fold)
      continue;
    // A narrow sum is rounded once, at its end.
    Type wide = getCombinedType(fold->terms.front().getType());
    Value term;
    for (Value factor : fold->terms) {
      factor =
          convert(builder, scalars.lookupOrDefault(factor), wide, fold->kind);
      term = term ? arith::MulFOp::create(builder, term, factor) : factor;
    }
    Value initial =
        convert(builder, scalars.lookup(accumulator), wide, fold->kind);
    Value total = CombineOp::create(builder, fold->kind, term);
    result = convert(builder,
                     arith::getReductionOp(fold->kind, builder,
                                           builder.getLoc(), initial, total),
                     accumulator.getType(), fold->kind);
  }
  return results;
}
