//===- StructuredOp.cpp - Run a linalg op from its maps and its body ------===//
//
// With the reductions innermost, and a float sum taken out of the body:
//
//   for i, j:
//     if sampler.takeNext():
//       for k: sum.addProduct(a[i, k], b[k, j])
//       c[i, j] = sum.finish(c[i, j])
//     else:
//       c[i, j] = unknown
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

#include "Sampler.h"
#include "Sum.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

namespace {

struct Operand {
  Array array;
  AffineMap map;
  /// Null unless the body reads the element.
  Slot *argument = nullptr;
  /// If the map is linear: the offset at the first point, and a stride for each
  /// loop.
  bool isLinear = true;
  int64_t first = 0;
  Sizes strides;

  int64_t locate(Index point) const;
};

struct Output {
  Operand *operand;
  Slot *yielded;
  /// If the body adds a product, or a single term, to the output.
  std::optional<Sum> sum;
  SmallVector<Value, 2> factors;
};

class StructuredOp {
public:
  StructuredOp(linalg::LinalgOp op, Interpreter &in)
      : op(op), body(*op.getBlock()), in(in) {}

  LogicalResult run();

private:
  LogicalResult readOperands();
  LogicalResult placeInLoops(Operand &operand);
  std::optional<Array> getAsView();
  LogicalResult prepareOutputs();
  const Operand *getInput(Value value) const;
  Sum::Unit chooseUnit(const Output &output) const;

  LogicalResult runLoops();
  LogicalResult runBody(Index point);
  std::optional<Operand> packFactor(Value value);
  void addProducts(const Operand &a, const Operand &b,
                   ArrayRef<int64_t> innerSizes,
                   MutableArrayRef<int64_t> point);

  linalg::LinalgOp op;
  Block &body;
  Interpreter &in;
  SmallVector<Operand, 3> operands;
  SmallVector<Output, 1> outputs;
  Sizes loopSizes;
  /// The loops that run for each result, and the others.
  SmallVector<unsigned> inner, outer;
};

} // namespace

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

static int64_t evaluate(AffineExpr expr, Index point) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return point[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t a = evaluate(binary.getLHS(), point),
          b = evaluate(binary.getRHS(), point);
  if (expr.getKind() == AffineExprKind::Add)
    return uint64_t(a) + b;
  if (expr.getKind() == AffineExprKind::Mul)
    return uint64_t(a) * b;
  // That is undefined, and this is out of any bounds.
  if (b <= 0)
    return -1;
  if (expr.getKind() == AffineExprKind::Mod)
    return llvm::mod(a, b);
  return expr.getKind() == AffineExprKind::FloorDiv
             ? llvm::divideFloorSigned(a, b)
             : llvm::divideCeilSigned(a, b);
}

static bool isLinear(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  return !binary ||
         ((expr.getKind() == AffineExprKind::Add ||
           (expr.getKind() == AffineExprKind::Mul && expr.isPureAffine())) &&
          isLinear(binary.getLHS()) && isLinear(binary.getRHS()));
}

int64_t Operand::locate(Index point) const {
  if (isLinear)
    return first + dot(point, strides);
  int64_t at = 0;
  for (auto [expr, stride] : llvm::zip(map.getResults(), array.strides))
    at += evaluate(expr, point) * stride;
  return at;
}

/// The kernel may have refused these operands, but a tile program need not.
LogicalResult StructuredOp::placeInLoops(Operand &operand) {
  Sizes zeros(loopSizes.size());
  operand.strides = zeros;
  for (auto [expr, size, stride] :
       llvm::zip(operand.map.getResults(), operand.array.sizes,
                 operand.array.strides)) {
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && size != loopSizes[dim.getPosition()])
      return in.fail(kSizesDisagree);
    if (llvm::is_contained(loopSizes, 0))
      continue;
    operand.isLinear &= ::isLinear(expr);
    operand.first += evaluate(expr, zeros) * stride;

    // A linear index has its extremes at the corners.
    Sizes counts(loopSizes.size(), 1), steps = counts, point = zeros;
    for (auto [loop, loopSize] : llvm::enumerate(loopSizes)) {
      if (!expr.isFunctionOfDim(loop) || loopSize == 1)
        continue;
      counts[loop] = ::isLinear(expr) ? 2 : loopSize;
      steps[loop] = (loopSize - 1) / (counts[loop] - 1);
      point[loop] = 1;
      operand.strides[loop] +=
          (evaluate(expr, point) - evaluate(expr, zeros)) * stride;
      point[loop] = 0;
    }
    if (!forEachIndex(counts, [&, expr = expr, size = size](Index index) {
          for (auto [i, count, step] : llvm::zip(point, index, steps))
            i = count * step;
          return uint64_t(evaluate(expr, point)) < uint64_t(size);
        }))
      return in.fail("it reaches out of the bounds of an operand");
  }
  return success();
}

LogicalResult StructuredOp::readOperands() {
  loopSizes.assign(op.getNumLoops(), -1);
  for (auto [value, map] :
       llvm::zip(op->getOperands(), op.getIndexingMapsArray())) {
    FailureOr<ElementType> type = in.getType(value.getType());
    if (failed(type))
      return failure();
    Operand &operand = operands.emplace_back();
    operand.array = isa<ShapedType>(value.getType())
                        ? in[value].array
                        : Array::splat(*type, in[value].scalar, {});
    operand.map = map;
    for (auto [expr, size] : llvm::zip(map.getResults(), operand.array.sizes))
      if (auto dim = dyn_cast<AffineDimExpr>(expr))
        loopSizes[dim.getPosition()] = size;
  }
  for (auto [operand, argument] : llvm::zip(operands, body.getArguments()))
    if (!argument.use_empty())
      operand.argument = &in[argument];
  return success(llvm::all_of(operands, [&](Operand &operand) {
    return succeeded(placeInLoops(operand));
  }));
}

/// Looks through what keeps a number as it is. StableHLO's lowering wraps each
/// scalar of a body in a tensor.
static Value skipCopies(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    bool isWrapping = isa<tensor::ExtractOp, tensor::FromElementsOp>(op) &&
                      op->getNumOperands() == 1;
    if (!isWrapping && !isa<arith::ExtFOp>(op))
      break;
    value = op->getOperand(0);
  }
  return value;
}

/// The input that `value` is an element of, if any.
const Operand *StructuredOp::getInput(Value value) const {
  auto argument = dyn_cast<BlockArgument>(skipCopies(value));
  if (!argument || argument.getOwner() != &body ||
      argument.getArgNumber() >=
          operands.size() - linalg::LinalgOp(op).getNumDpsInits())
    return nullptr;
  return &operands[argument.getArgNumber()];
}

/// An op on tensors that only moves or extends elements needs no memory. That
/// matters for weights, which exporters transpose and extend before each use.
std::optional<Array> StructuredOp::getAsView() {
  if (op->getNumResults() != 1 || op.getNumDpsInits() != 1 ||
      !operands.back().map.isPermutation() || !op.hasPureTensorSemantics() ||
      !isMemoryEffectFree(op))
    return std::nullopt;
  const Operand *input = getInput(body.back().getOperand(0));
  if (!input || !input->isLinear)
    return std::nullopt;
  Array view = input->array;
  view.offset += input->first;
  view.sizes = operands.back().array.sizes;
  view.strides =
      applyPermutationMap<int64_t>(operands.back().map, input->strides);
  return view;
}

//===----------------------------------------------------------------------===//
// Sums
//===----------------------------------------------------------------------===//

/// Whether all that `value` goes into is one op, apart from copies.
static bool hasOneRealUse(Value value) {
  return value.hasOneUse() &&
         llvm::all_of(value.user_begin()->getResults(), [&](Value result) {
           return skipCopies(result) != skipCopies(value) ||
                  hasOneRealUse(result);
         });
}

/// If the body yields `accumulator + a * b`, gives a and b; if it yields
/// `accumulator + a`, just a.
static SmallVector<Value, 2> getFactors(Value yielded, Value accumulator) {
  if (!hasOneRealUse(accumulator))
    return {};
  if (auto truncation = yielded.getDefiningOp<arith::TruncFOp>())
    yielded = truncation.getIn();
  if (yielded.getDefiningOp<tensor::ExtractOp>())
    yielded = skipCopies(yielded);
  auto isAccumulator = [&](Value v) { return skipCopies(v) == accumulator; };
  auto fma = yielded.getDefiningOp<math::FmaOp>();
  auto add = yielded.getDefiningOp<arith::AddFOp>();
  SmallVector<Value, 2> factors;
  if (fma && isAccumulator(fma.getC())) {
    factors = {fma.getA(), fma.getB()};
  } else if (add && llvm::any_of(add->getOperands(), isAccumulator)) {
    factors = {isAccumulator(add.getLhs()) ? add.getRhs() : add.getLhs()};
    if (auto product = factors[0].getDefiningOp<arith::MulFOp>())
      factors = {product.getLhs(), product.getRhs()};
  }
  for (Value &factor : factors) {
    if (!isa<ShapedType>(skipCopies(factor).getType()))
      factor = skipCopies(factor);
    if (isa<ShapedType>(factor.getType()))
      return {};
  }
  return factors;
}

Sum::Unit StructuredOp::chooseUnit(const Output &output) const {
  // An input's array still has the type that it was extended from.
  unsigned bits = 0;
  for (Value factor : output.factors) {
    const Operand *input = getInput(factor);
    bits = std::max(bits, input ? input->array.type.bits
                                : factor.getType().getIntOrFloatBitWidth());
  }
  // Only a product of matrices goes to the tensor cores.
  bool isProduct = output.factors.size() == 2 && operands.size() > 2 &&
                   output.operand->array.type.bits <= 32;
  if (isProduct && bits <= 8 && in.allowances.shortFp8Sums)
    return Sum::Unit::Fp8;
  if (isProduct && bits == 32 && in.allowances.tf32)
    return Sum::Unit::Tf32;
  return bits < 32 ? Sum::Unit::TensorCore : Sum::Unit::Fma;
}

/// A copy of a factor in f32, which is contiguous along the innermost loop.
/// Nothing if `value` is no element of an exact input that allows one.
std::optional<Operand> StructuredOp::packFactor(Value value) {
  const Operand *input = getInput(value);
  if (!input || !input->isLinear || input->array.type.bits > 32 ||
      !input->array.isExact())
    return std::nullopt;
  Array source = input->array;
  SmallVector<int64_t> order, innermost;
  for (auto [dim, expr] : llvm::enumerate(input->map.getResults())) {
    bool isInnermost = expr.isFunctionOfDim(inner.back());
    (isInnermost ? innermost : order).push_back(dim);
    if (!isInnermost && source.strides[dim] == 0)
      source.sizes[dim] = 1;
  }
  order.append(innermost);
  applyPermutationToVector(source.sizes, order);
  applyPermutationToVector(source.strides, order);
  std::optional<Array> packed =
      Array::allocate(*ElementType::parse("f32"), source.sizes);
  if (!packed)
    return std::nullopt;
  packed->copyFrom(source);

  Operand factor = {*packed, input->map};
  for (auto [dim, size, stride] :
       llvm::zip(order, packed->sizes, packed->strides))
    factor.array.strides[dim] = size == 1 ? 0 : stride;
  factor.array.sizes = input->array.sizes;
  (void)placeInLoops(factor);
  if (factor.strides[inner.back()] != 1)
    return std::nullopt;
  return factor;
}

/// Where the body does nothing but sum a product of two inputs, it need not
/// run.
void StructuredOp::addProducts(const Operand &a, const Operand &b,
                               ArrayRef<int64_t> innerSizes,
                               MutableArrayRef<int64_t> point) {
  auto getRun = [&](const Operand &factor) {
    return reinterpret_cast<const float *>(factor.array.storage->lows) +
           factor.locate(point);
  };
  forEachIndex(innerSizes.drop_back(), [&](Index index) {
    for (auto [loop, i] : llvm::zip(inner, index))
      point[loop] = i;
    outputs.front().sum->addProducts(getRun(a), getRun(b), innerSizes.back());
  });
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

LogicalResult StructuredOp::prepareOutputs() {
  // A reduction that indexes an output just runs in its place.
  op.getReductionDims(inner);
  auto inits = MutableArrayRef(operands).take_back(op.getNumDpsInits());
  for (Operand &init : inits)
    if (llvm::any_of(inner, [&](unsigned loop) {
          return init.map.isFunctionOfDim(loop);
        }))
      inner.clear();
  for (unsigned loop = 0; loop < loopSizes.size(); ++loop)
    if (!llvm::is_contained(inner, loop))
      outer.push_back(loop);

  for (auto [use, operand, yielded] :
       llvm::zip(op.getDpsInitsMutable(), inits, body.back().getOperands())) {
    Sizes sizes = operand.array.sizes;
    if (isa<TensorType>(use.get().getType())) {
      operand.array = {};
      FailureOr<Array> array = !operand.argument && operand.map.isPermutation()
                                   ? in.allocate(use.get().getType(), sizes)
                                   : in.takeWritable(use);
      if (failed(array))
        return failure();
      operand = {std::move(*array), operand.map, operand.argument};
      (void)placeInLoops(operand);
    } else if (!operand.array.storage->owned) {
      return in.fail(kWritesConstant);
    }

    Output &output = outputs.emplace_back(Output{&operand, &in[yielded]});
    if (!inner.empty())
      output.factors =
          getFactors(yielded, body.getArgument(use.getOperandNumber()));
    if (!output.factors.empty())
      output.sum.emplace(chooseUnit(output), operand.array.type);
  }

  // An op reads its inputs as they were, even if it writes to their memory.
  for (Operand &input : MutableArrayRef(operands).drop_back(inits.size())) {
    if (llvm::none_of(inits, [&](const Operand &init) {
          return init.array.storage == input.array.storage;
        }))
      continue;
    FailureOr<Array> copy = in.copy(input.array, input.array.type);
    if (failed(copy))
      return failure();
    input = {std::move(*copy), input.map, input.argument};
    (void)placeInLoops(input);
  }
  return success();
}

LogicalResult StructuredOp::runBody(Index point) {
  for (Operand &operand : operands)
    if (operand.argument)
      operand.argument->scalar = operand.array.load(operand.locate(point));
  if (failed(in.run(body)))
    return failure();
  for (Output &output : outputs) {
    if (!output.sum)
      output.operand->array.store(output.operand->locate(point),
                                  output.yielded->scalar);
    else
      output.sum->addProduct(in[output.factors[0]].scalar,
                             output.factors.size() == 2
                                 ? in[output.factors[1]].scalar
                                 : Interval::point(toWord(1)));
  }
  return success();
}

LogicalResult StructuredOp::runLoops() {
  Sizes point(loopSizes.size()), outerSizes, innerSizes;
  llvm::SaveAndRestore position(in.position, std::optional(Index(point)));
  Sampler sampler;
  for (unsigned loop : outer)
    sampler.addLoop(outerSizes.emplace_back(loopSizes[loop]), false);
  for (unsigned loop : inner)
    sampler.addLoop(innerSizes.emplace_back(loopSizes[loop]), true);
  std::optional<Operand> a, b;
  if (outputs.size() == 1 && outputs[0].factors.size() == 2 &&
      (a = packFactor(outputs[0].factors[0])))
    b = packFactor(outputs[0].factors[1]);
  auto isSettled = [](Output &output) {
    return output.sum && output.sum->isUnknown();
  };
  auto moveTo = [&](ArrayRef<unsigned> loops, Index index) {
    for (auto [loop, i] : llvm::zip(loops, index))
      point[loop] = i;
  };

  return success(forEachIndex(outerSizes, [&](Index index) {
    moveTo(outer, index);
    if (inner.empty())
      return succeeded(runBody(point));
    bool isTaken = sampler.takeNext();
    if (isTaken && b)
      addProducts(*a, *b, innerSizes, point);
    else if (isTaken)
      forEachIndex(innerSizes, [&](Index index) {
        moveTo(inner, index);
        return succeeded(runBody(point)) && !llvm::all_of(outputs, isSettled);
      });
    if (in.hasFailed())
      return false;
    for (Output &output : outputs) {
      const Array &array = output.operand->array;
      int64_t at = output.operand->locate(point);
      if (!isTaken)
        array.store(at, Interval::unknown());
      else if (output.sum)
        array.store(at, output.sum->finish(array.load(at)));
    }
    return true;
  }));
}

LogicalResult StructuredOp::run() {
  if (failed(readOperands()))
    return failure();
  if (std::optional<Array> view = getAsView()) {
    in.setResult(op->getResult(0), *view, {op});
    return success();
  }
  History history = in.getHistory(op, [&](OpOperand &use) {
    return operands[use.getOperandNumber()].argument != nullptr;
  });
  SmallVector<Array> inputs;
  if (op.getNumReductionLoops() != 0)
    for (const Operand &operand : operands)
      if (operand.argument)
        inputs.push_back(operand.array);
  if (failed(prepareOutputs()))
    return failure();

  bool isExact = true;
  if (!in.position &&
      llvm::any_of(outputs, [](Output &output) { return output.sum; })) {
    in.hasSummed = true;
    history = {op};
    for (const Array &input : inputs)
      isExact &= in.witnesses.enterSum(input);
  }
  if (!llvm::is_contained(loopSizes, 0) && failed(runLoops()))
    return failure();

  auto results = op->getResults().begin();
  for (auto [init, output] : llvm::zip(op.getDpsInits(), outputs)) {
    const Array &array = output.operand->array;
    if (!isExact && output.sum)
      in.witnesses.leaveInexactSum(op, array);
    if (isa<TensorType>(init.getType()))
      in.setResult(*results++, array, history);
    else
      in.noteWrite(array, history);
  }
  return success();
}

LogicalResult reference::runStructuredOp(Operation *op, Interpreter &in) {
  return StructuredOp(cast<linalg::LinalgOp>(op), in).run();
}
