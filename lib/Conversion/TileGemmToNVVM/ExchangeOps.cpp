//===- ExchangeOps.cpp - Changing register layouts ------------------------===//
//
// `exchange` and `repack` are lowered alike: each step of the plan becomes one
// instruction. Layout/Exchange.h says what a plan is.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"
#include "tilegemm/Layout/Exchange.h"

using namespace mlir;
using namespace mlir::tilegemm;

static Int emitLaneExpr(ThreadBuilder &builder, const LaneExpr &expr) {
  using Kind = LaneExpr::Kind;
  if (expr.operands.empty())
    return expr.kind == Kind::Lane ? builder.getLane()
                                   : builder.constant(expr.constant);
  Int lhs = emitLaneExpr(builder, expr.operands[0]);
  Int rhs = emitLaneExpr(builder, expr.operands[1]);
  switch (expr.kind) {
  case Kind::And:
    return lhs & rhs;
  case Kind::Xor:
    return lhs ^ rhs;
  case Kind::Add:
    return lhs + rhs;
  case Kind::Mul:
    return lhs * rhs;
  case Kind::Div:
    return lhs / rhs;
  case Kind::Rem:
    return lhs % rhs;
  case Kind::Lane:
  case Kind::Constant:
    break;
  }
  llvm_unreachable("a leaf has no operands");
}

/// A source of the form `lane ^ constant` fits in the instruction, and so
/// takes no register.
static std::optional<int> matchButterfly(const LaneExpr &source) {
  uint32_t mask = source.evaluate(0);
  if (source.equals(
          LaneExpr::combine(LaneExpr::Kind::Xor, LaneExpr::lane(), mask)))
    return mask;
  return std::nullopt;
}

static SmallVector<Value>
emitPlan(ThreadBuilder &builder, const ExchangePlan &plan, ValueRange inputs) {
  SmallVector<Value> laneValues(plan.laneExprs.size());
  auto getLaneValue = [&](int expr) {
    if (!laneValues[expr])
      laneValues[expr] = emitLaneExpr(builder, plan.laneExprs[expr]);
    return builder.wrap(laneValues[expr]);
  };
  auto emitStep = [&](const ExchangeStep &step, Value a, Value b) -> Value {
    if (step.kind == ExchangeStep::Kind::Select)
      return (getLaneValue(step.expr) != 0).select(builder.wrap(a), b);
    if (step.kind == ExchangeStep::Kind::Prmt)
      return NVVM::PermuteOp::create(builder, a.getType(), a, b,
                                     builder.constant(step.selector),
                                     NVVM::PermuteMode::DEFAULT);
    std::optional<int> mask = matchButterfly(plan.laneExprs[step.expr]);
    Value source = mask ? builder.constant(*mask) : getLaneValue(step.expr);
    return buildShuffle(
        builder, mask ? NVVM::ShflKind::bfly : NVVM::ShflKind::idx, a, source);
  };

  SmallVector<Value> words = inputs;
  for (const ExchangeStep &step : plan.steps)
    words.push_back(emitStep(step, words[step.a], words[step.b]));
  return llvm::map_to_vector(plan.outputs,
                             [&](int output) { return words[output]; });
}

template <typename Op>
static Lowered lowerRelayout(ThreadBuilder &builder, Op op,
                             Operands<Op> operands) {
  FragmentType from = op.getSource().getType();
  Result<ExchangePlan> plan =
      planExchange(from.getLayout(), op.getType().getLayout(),
                   from.getElementType().getIntOrFloatBitWidth());
  assert(!plan.failed() && "the verifier has planned it");
  return {emitPlan(builder, *plan, operands.getSource())};
}

void mlir::tilegemm::addExchangeLowerings(Lowerings &lowerings) {
  lowerings.add(lowerRelayout<ExchangeOp>);
  lowerings.add(lowerRelayout<RepackOp>);
}
