//===- ApproximateMath.cpp - Fast functions for narrow results ------------===//
//
// libdevice's tanh, erf and exp, and IEEE division, take tens of instructions
// to get bits right that a 16-bit result then drops. The hardware has one
// instruction each for tanh, 2^x and 1/x.
//
// Each form here has a small relative error for every input. Products keep such
// an error small, and a sum may not. So the pass works out, from the results
// backwards, how much each value can bear, and a function and the 1 that is
// added to it are replaced together. docs/numerics.md states the promise.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Transforms/Passes.h"

#include <cmath>

namespace mlir::tilegemm {
#define GEN_PASS_DEF_APPROXIMATEMATHPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// The relative error of `tanh.approx`.
constexpr double kTanhError = 0x1p-11;
/// That of the other forms. Most of it is the rounding of an exponent near 126.
constexpr double kGateError = 0x1p-16;

/// The `.ftz` instructions give 0 below 2 to the first of these powers, and
/// infinity from the second on.
constexpr int kFlushExponent = -126, kOverflowExponent = 128;
/// A form is scaled so that it gives 0 just where the IR's own f32 does, since
/// a product with infinity tells the two apart. For 1 / (1 + exp(x)) that is
/// where exp overflows. For (1 + f(x)) / 2 it is where f rounds to -1.
constexpr int kGateZeroExponent = -26;

//===----------------------------------------------------------------------===//
// What each value can bear
//===----------------------------------------------------------------------===//

namespace {
/// The relative error that an op may make before it rounds its result, such
/// that the results of the region change by less than an ulp.
class Tolerances {
public:
  explicit Tolerances(Block &body);
  double get(Operation *op) const { return tolerances.lookup(op); }

private:
  double getLimit(OpOperand &use) const;

  DenseMap<Operation *, double> tolerances;
  /// The values that are computed from a function which may be replaced.
  DenseSet<Value> inexact;
};
} // namespace

static bool isTermOfExps(OpOperand &use) {
  auto sum = dyn_cast<CombineOp>(use.getOwner());
  return sum && sum.getKind() == arith::AtomicRMWKind::addf &&
         use.get().getDefiningOp<math::ExpOp>();
}

Tolerances::Tolerances(Block &body) {
  for (Operation &op : body)
    if (isa<math::TanhOp, math::ErfOp, math::ExpOp>(op) ||
        llvm::any_of(op.getOperands(),
                     [&](Value value) { return inexact.contains(value); }))
      inexact.insert_range(op.getResults());
  for (Operation &op : llvm::reverse(body)) {
    double tolerance = 1;
    for (OpOperand &use : op.getUses())
      tolerance = std::min(tolerance, getLimit(use));
    tolerances[&op] = tolerance;
  }
}

double Tolerances::getLimit(OpOperand &use) const {
  Operation *user = use.getOwner();
  auto type = dyn_cast<FloatType>(use.get().getType());
  if (!type)
    return 0;
  bool isNarrow = type.getWidth() <= 16;
  if (isa<YieldOp>(user))
    return isNarrow ? std::ldexp(1, -int(type.getFPMantissaWidth())) : 0;
  if (isa<arith::NegFOp, arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
          arith::MinNumFOp, arith::SelectOp, math::AbsFOp, math::ClampFOp>(
          user))
    return get(user);
  // A narrow value may have been rounded the other way, which uses up the ulp.
  if (isNarrow)
    return 0;
  // A sum is as close as its terms, if none is negative.
  if (isa<arith::ExtFOp, arith::TruncFOp>(user) || isTermOfExps(use) ||
      (isa<arith::AddFOp>(user) &&
       matchPattern(user->getOperand(1 - use.getOperandNumber()),
                    m_AnyZeroFloat()) &&
       use.get().getDefiningOp<CombineOp>()))
    return get(user);
  if (!isa<arith::MulFOp, arith::DivFOp>(user))
    return 0;
  bool areBothInexact = inexact.contains(user->getOperand(0)) &&
                        inexact.contains(user->getOperand(1));
  return areBothInexact ? get(user) / 2 : get(user);
}

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

namespace {
/// `factor * base`.
struct Scaled {
  Scaled operator*(double other) const { return {base, factor * other}; }

  Value base;
  double factor = 1;
};
} // namespace

/// The value of a constant so moderate that it can join other constants.
static std::optional<double> getFactor(Value value) {
  constexpr int kMaxExponent = 8;
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)) || !number.isNormal() ||
      std::abs(ilogb(number)) > kMaxExponent)
    return std::nullopt;
  return number.convertToDouble();
}

/// Looks through negations, and one product or quotient with a constant.
static Scaled getScaled(Value value, bool mayMultiply = true) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::NegFOp>(op))
    return getScaled(op->getOperand(0), mayMultiply) * -1;
  if (!mayMultiply || !isa_and_present<arith::MulFOp, arith::DivFOp>(op))
    return {value};
  bool isProduct = isa<arith::MulFOp>(op);
  if (std::optional<double> factor = getFactor(op->getOperand(1)))
    return getScaled(op->getOperand(0), false) *
           (isProduct ? *factor : 1 / *factor);
  if (std::optional<double> factor = getFactor(op->getOperand(0));
      factor && isProduct)
    return getScaled(op->getOperand(1), false) * *factor;
  return {value};
}

namespace {
/// Of at most the third degree. Its terms have one sign and one parity, so none
/// cancels another.
struct Polynomial {
  /// Null in a constant.
  Value base;
  std::array<double, 4> terms = {};
};
} // namespace

/// `a * b + c`, if that is such a polynomial.
static std::optional<Polynomial>
multiplyAdd(const Polynomial &a, const Polynomial &b, Polynomial c = {}) {
  for (Value base : {a.base, b.base}) {
    if (base && c.base && base != c.base)
      return std::nullopt;
    c.base = base ? base : c.base;
  }
  for (auto [i, left] : llvm::enumerate(a.terms))
    for (auto [j, right] : llvm::enumerate(b.terms)) {
      double term = left * right;
      if (term == 0)
        continue;
      if (i + j >= c.terms.size())
        return std::nullopt;
      for (auto [degree, other] : llvm::enumerate(c.terms))
        if (other != 0 && (other * term < 0 || (i + j + degree) % 2 != 0))
          return std::nullopt;
      c.terms[i + j] += term;
    }
  return c;
}

/// Any value is one, if only of itself.
static Polynomial getPolynomial(Value value, int depth = 6) {
  if (std::optional<double> factor = getFactor(value))
    return {nullptr, {*factor}};
  Polynomial itself = {value, {0, 1}}, one = {nullptr, {1}};
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return itself;
  auto get = [&](int index) {
    return getPolynomial(op->getOperand(index), depth - 1);
  };
  std::optional<Polynomial> found;
  if (isa<arith::MulFOp>(op)) {
    found = multiplyAdd(get(0), get(1));
  } else if (isa<arith::AddFOp>(op)) {
    found = multiplyAdd(get(0), one, get(1));
  } else if (isa<math::FmaOp>(op)) {
    found = multiplyAdd(get(0), get(1), get(2));
  } else if (isa<math::FPowIOp, math::PowFOp>(op) &&
             (getFactor(op->getOperand(1)) == 3 ||
              getConstantIntValue(op->getOperand(1)) == 3)) {
    if (std::optional<Polynomial> square = multiplyAdd(get(0), get(0)))
      found = multiplyAdd(*square, get(0));
  }
  return found.value_or(itself);
}

/// The x of `1 + Function(x)`, or for an odd function the -x of a difference.
template <typename Function>
static std::optional<Scaled> matchOnePlus(Value value) {
  Operation *op = value.getDefiningOp();
  bool isSum = isa_and_present<arith::AddFOp>(op);
  if (!isSum && (!isa_and_present<arith::SubFOp>(op) ||
                 std::is_same_v<Function, math::ExpOp>))
    return std::nullopt;
  for (int one : llvm::seq(isSum ? 2 : 1))
    if (auto function = op->getOperand(1 - one).getDefiningOp<Function>();
        function && getFactor(op->getOperand(one)) == 1)
      return getScaled(function.getOperand()) * (isSum ? 1 : -1);
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// The fast forms
//===----------------------------------------------------------------------===//

namespace {
/// Builds f32 arithmetic.
class MathBuilder : public ImplicitLocOpBuilder {
public:
  explicit MathBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value constant(double value) {
    return arith::ConstantOp::create(*this, getF32FloatAttr(value));
  }
  Value mul(Value a, Value b) { return createOrFold<arith::MulFOp>(a, b); }
  Value fma(Value a, Value b, double c) {
    return math::FmaOp::create(*this, a, b, constant(c));
  }
  /// One instruction, with the conversions that a narrow `x` needs.
  Value apply(StringRef instruction, Value x) {
    Type type = x.getType(), f32 = getF32Type();
    if (type != f32)
      return arith::TruncFOp::create(
          *this, type,
          apply(instruction, arith::ExtFOp::create(*this, f32, x)));
    return buildPurePtx(*this, f32, (instruction + " $0, $1;").str(), "=f,f",
                        x);
  }
};
} // namespace

/// The square of exp(x / 2), which keeps a subnormal result from being flushed.
static Value buildExp(MathBuilder &b, Value x) {
  Value root = b.apply("ex2.approx.ftz.f32",
                       b.mul(x, b.constant(llvm::numbers::log2e / 2)));
  return b.mul(root, root);
}

/// 1 / (1 + exp(-x)). The scale keeps a subnormal result from being flushed.
static Value buildSigmoid(MathBuilder &b, Scaled x) {
  constexpr int kShift = -kOverflowExponent - kFlushExponent;
  Value exponent =
      b.fma(x.base, b.constant(-x.factor * llvm::numbers::log2e), kShift);
  Value power = b.apply("ex2.approx.ftz.f32", exponent);
  Value scale = b.constant(std::ldexp(1, kShift));
  Value divisor = arith::AddFOp::create(b, power, scale);
  return b.mul(b.apply("rcp.approx.ftz.f32", divisor), scale);
}

/// (1 + tanh(x)) / 2, as 1 / (1 + exp(-2x)). In GELU, x is a cubic, whose
/// constants then take in the others.
static Value buildTanhGate(MathBuilder &b, Scaled x) {
  constexpr int kShift = kOverflowExponent + kGateZeroExponent;
  double factor = -2 * x.factor * llvm::numbers::log2e;
  Value exponent;
  if (auto [base, terms] = getPolynomial(x.base);
      terms[1] != 0 && terms[3] != 0)
    exponent = b.fma(base,
                     b.fma(b.mul(base, base), b.constant(factor * terms[3]),
                           factor * terms[1]),
                     kShift);
  else
    exponent = b.fma(x.base, b.constant(factor), kShift);
  Value power = b.apply("ex2.approx.ftz.f32", exponent);
  return b.apply("rcp.approx.ftz.f32",
                 b.fma(power, b.constant(std::ldexp(1, -kShift)), 1));
}

/// (1 + erf(x)) / 2, from the tail erfc(|x|) / 2 = 2^p(|x|).
static Value buildErfGate(MathBuilder &b, Scaled x) {
  // A minimax fit, within 2^-18, as far as the tail is 2^kGateZeroExponent.
  // Beyond that it only falls. The constant term is -1.
  constexpr std::array kCoefficients = {
      -1.99321979e-05, 0.000481491874, -0.00520256663, 0.0338638754,
      -0.152379451,    -0.917105856,   -1.6280595};
  constexpr int kShift = kGateZeroExponent - kFlushExponent;
  Value magnitude = math::AbsFOp::create(b, x.base), sum;
  for (auto [index, coefficient] : llvm::enumerate(kCoefficients)) {
    double term = coefficient *
                  std::pow(std::abs(x.factor), kCoefficients.size() - index);
    sum = sum ? b.fma(sum, magnitude, term) : b.constant(term);
  }
  Value tail =
      b.apply("ex2.approx.ftz.f32", b.fma(sum, magnitude, -1 - kShift));

  Value zero = b.constant(0);
  Value isUpper = arith::CmpFOp::create(
      b, x.factor > 0 ? arith::CmpFPredicate::OGT : arith::CmpFPredicate::OLT,
      x.base, zero);
  Value step = arith::SelectOp::create(b, isUpper, b.constant(1), zero);
  return math::AbsFOp::create(
      b,
      math::FmaOp::create(b, tail, b.constant(-std::ldexp(1, kShift)), step));
}

/// Replaces `sum` by twice `half`. GELU halves it again, which then cancels.
static void replaceByTwice(MathBuilder &b, Value sum, Value half) {
  Value twice = b.mul(half, b.constant(2));
  for (OpOperand &use : llvm::make_early_inc_range(sum.getUses())) {
    use.set(twice);
    auto product = dyn_cast<arith::MulFOp>(use.getOwner());
    if (!product)
      continue;
    Value other = product->getOperand(1 - use.getOperandNumber());
    if (getFactor(other) == 0.5)
      product.replaceAllUsesWith(half);
    else if (Scaled scaled = getScaled(other); scaled.factor == 0.5)
      product.replaceAllUsesWith(MathBuilder(product).mul(scaled.base, half));
  }
}

static void approximateF32(MathBuilder &b, Value value) {
  if (std::optional<Scaled> x = matchOnePlus<math::TanhOp>(value))
    return replaceByTwice(b, value, buildTanhGate(b, *x));
  if (std::optional<Scaled> x = matchOnePlus<math::ErfOp>(value))
    return replaceByTwice(b, value, buildErfGate(b, *x));
  if (auto division = value.getDefiningOp<arith::DivFOp>())
    if (std::optional<Scaled> x = matchOnePlus<math::ExpOp>(division.getRhs()))
      value.replaceAllUsesWith(
          b.mul(division.getLhs(), buildSigmoid(b, *x * -1)));
}

/// Whether all that `value` is computed from is the same for many of a thread's
/// elements.
static bool isShared(Value value, MapOp map, int depth = 0) {
  constexpr int kMaxDepth = 8;
  if (value.getParentRegion() != &map.getRegion())
    return true;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return map.getInputs()[argument.getArgNumber()]
        .getDefiningOp<BroadcastOp>();
  Operation *op = value.getDefiningOp();
  return depth < kMaxDepth && op->getNumRegions() == 0 &&
         llvm::all_of(
             op->getOperands(),
             [&](Value operand) { return isShared(operand, map, depth + 1); });
}

/// The elements then share one true division. A tiny divisor, whose reciprocal
/// would overflow, is scaled first.
static Value divideByReciprocal(MathBuilder &b, Value dividend, Value divisor) {
  constexpr double kTiny = 0x1p-100, kScale = 0x1p64;
  Value isTiny = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT,
                                       math::AbsFOp::create(b, divisor),
                                       b.constant(kTiny));
  Value scale =
      arith::SelectOp::create(b, isTiny, b.constant(kScale), b.constant(1));
  Value reciprocal =
      arith::DivFOp::create(b, b.constant(1), b.mul(divisor, scale));
  return b.mul(b.mul(dividend, reciprocal), scale);
}

static void approximate(Operation *op, double tolerance) {
  if (op->getNumResults() != 1 || op->use_empty())
    return;
  MathBuilder b(op);
  Value value = op->getResult(0);
  Type type = value.getType();
  bool is16Bits = type.isF16() || type.isBF16();
  if (isa<math::TanhOp>(op) && (is16Bits || type.isF32()) &&
      tolerance >= kTanhError)
    value.replaceAllUsesWith(b.apply("tanh.approx.f32", op->getOperand(0)));
  // No reciprocal of 16 bits lies within an ulp of f32 of a tie, so this gives
  // the bits of a true division. Only bf16's can be subnormal in f32.
  else if (isa<arith::DivFOp>(op) && is16Bits &&
           getFactor(op->getOperand(0)) == 1)
    value.replaceAllUsesWith(
        b.apply(type.isF16() ? "rcp.approx.ftz.f32" : "rcp.approx.f32",
                op->getOperand(1)));
  else if (auto map = cast<MapOp>(op->getParentOp());
           isa<arith::DivFOp>(op) && type.isF32() && tolerance >= kGateError &&
           !matchPattern(op->getOperand(1), m_Constant()) &&
           isShared(op->getOperand(1), map) &&
           !isShared(op->getOperand(0), map))
    value.replaceAllUsesWith(
        divideByReciprocal(b, op->getOperand(0), op->getOperand(1)));
  else if (type.isF32() && tolerance >= kGateError)
    approximateF32(b, value);
}

/// A softmax's exp reaches its result through a sum, which the maps of its
/// kernel no longer show. They would give a tanh all of the tolerance.
static void approximateSummedExps(RowsOp rows) {
  Block &body = *rows.getBody();
  if (!rows.getConfig() || !rows.getConfig()->getValue().fastMath ||
      holdsOp<math::TanhOp>(rows))
    return;
  Tolerances tolerances(body);
  for (math::ExpOp exp : llvm::to_vector(body.getOps<math::ExpOp>())) {
    if (!exp.getType().isF32() || tolerances.get(exp) < kGateError ||
        llvm::none_of(exp->getUses(), isTermOfExps))
      continue;
    MathBuilder b(exp);
    IRRewriter(exp).replaceOp(exp, buildExp(b, exp.getOperand()));
  }
}

namespace {
struct ApproximateMathPass
    : mlir::tilegemm::impl::ApproximateMathPassBase<ApproximateMathPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk(approximateSummedExps);
    getOperation()->walk([&](MapOp map) {
      // A sum would magnify the errors of its factors.
      auto isFactor = [](Value result) {
        return findMmaOperands(result) != OperandSet::None;
      };
      if (!getKernelConfig(map).fastMath ||
          llvm::any_of(map.getResults(), isFactor))
        return;
      Block &body = map.getRegion().front();
      Tolerances tolerances(body);
      for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body)))
        approximate(op, tolerances.get(op));
      (void)runRegionDCE(rewriter, map.getRegion());
    });
  }
};
} // namespace
