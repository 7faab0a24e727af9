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

#include "Factors.h"
#include "IndexedArray.h"
#include "Sampler.h"
#include "Sum.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

namespace {

struct Operand : IndexedArray {
  /// Null unless the body reads the element.
  Slot *argument = nullptr;
};

struct Output {
  Operand *operand;
  Slot *yielded;
  /// If the body adds a product, or a single term, to the output.
  std::optional<Sum> sum;
  SmallVector<Value, 2> factors;
  /// What the body has yielded for the sum so far. Other ops in it may read
  /// that, as those of a running maximum do.
  Interval partial = {};
};

class StructuredOp {
public:
  StructuredOp(linalg::LinalgOp op, Interpreter &in)
      : op(op), body(*op.getBlock()), in(in) {}

  LogicalResult run();

private:
  LogicalResult readOperands();
  std::optional<Array> getAsView();
  void orderLoops();
  LogicalResult prepareOutputs();
  LogicalResult copyOverwrittenInputs();
  const Operand *getInput(Value value) const;
  Sum::Unit chooseUnit(const Output &output) const;

  LogicalResult runLoops();
  LogicalResult runBody(Index point);
  std::optional<IndexedArray> packFactor(Value value) const;
  void addProducts(const IndexedArray &a, const IndexedArray &b,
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
  for (Operand &operand : operands) {
    if (failed(operand.checkBounds(loopSizes, in)))
      return failure();
    operand.place(loopSizes);
  }
  return success();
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

/// A copy of the input that `value` is an element of, for `addProducts`.
std::optional<IndexedArray> StructuredOp::packFactor(Value value) const {
  const Operand *input = getInput(value);
  return input ? input->packAlong(inner.back(), loopSizes) : std::nullopt;
}

/// Where the body does nothing but sum a product of two inputs, it need not
/// run.
void StructuredOp::addProducts(const IndexedArray &a, const IndexedArray &b,
                               ArrayRef<int64_t> innerSizes,
                               MutableArrayRef<int64_t> point) {
  auto getRun = [&](const IndexedArray &factor) {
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

void StructuredOp::orderLoops() {
  // A reduction that indexes an output just runs in its place.
  op.getReductionDims(inner);
  for (const Operand &init : ArrayRef(operands).take_back(op.getNumDpsInits()))
    if (llvm::any_of(inner, [&](unsigned loop) {
          return init.map.isFunctionOfDim(loop);
        }))
      inner.clear();
  for (unsigned loop = 0; loop < loopSizes.size(); ++loop)
    if (!llvm::is_contained(inner, loop))
      outer.push_back(loop);
}

LogicalResult StructuredOp::prepareOutputs() {
  auto inits = MutableArrayRef(operands).take_back(op.getNumDpsInits());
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
      operand.array = std::move(*array);
      operand.place(loopSizes);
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
  return success();
}

/// An op reads its inputs as they were, even if it writes to their memory.
LogicalResult StructuredOp::copyOverwrittenInputs() {
  for (Operand &input : MutableArrayRef(operands).drop_back(outputs.size())) {
    if (llvm::none_of(outputs, [&](const Output &output) {
          return output.operand->array.storage == input.array.storage;
        }))
      continue;
    FailureOr<Array> copy = in.copy(input.array, input.array.type);
    if (failed(copy))
      return failure();
    input.array = std::move(*copy);
    input.place(loopSizes);
  }
  return success();
}

LogicalResult StructuredOp::runBody(Index point) {
  for (Operand &operand : operands)
    if (operand.argument)
      operand.argument->scalar = operand.array.load(operand.locate(point));
  for (Output &output : outputs)
    if (output.sum)
      output.operand->argument->scalar = output.partial;
  if (failed(in.run(body)))
    return failure();
  for (Output &output : outputs) {
    if (!output.sum) {
      output.operand->array.store(output.operand->locate(point),
                                  output.yielded->scalar);
      continue;
    }
    output.partial = output.yielded->scalar;
    output.sum->addProduct(in[output.factors[0]].scalar,
                           output.factors.size() == 2
                               ? in[output.factors[1]].scalar
                               : Interval::point(toWord(1)));
  }
  return success();
}

/// A callee can write only to a memref that it is given.
static bool mayWriteMemory(Block &body) {
  return body
      .walk([](Operation *op) {
        bool writes =
            llvm::any_of(op->getOperandTypes(),
                         llvm::IsaPred<BaseMemRefType>) &&
            (isa<CallOpInterface>(op) || hasEffect<MemoryEffects::Write>(op));
        return writes ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

LogicalResult StructuredOp::runLoops() {
  Sizes point(loopSizes.size()), outerSizes, innerSizes;
  llvm::SaveAndRestore position(in.position, std::optional(Index(point)));
  Sampler sampler;
  for (unsigned loop : outer)
    sampler.addLoop(outerSizes.emplace_back(loopSizes[loop]), false);
  for (unsigned loop : inner)
    sampler.addLoop(innerSizes.emplace_back(loopSizes[loop]), true);
  // No point may be left out if that would lose a write.
  bool maySkip = !mayWriteMemory(body);
  std::optional<IndexedArray> a, b;
  if (maySkip && outputs.size() == 1 && outputs[0].factors.size() == 2 &&
      (a = packFactor(outputs[0].factors[0])))
    b = packFactor(outputs[0].factors[1]);
  auto isSettled = [&](Output &output) {
    return maySkip && output.sum && output.sum->isUnknown();
  };
  auto moveTo = [&](ArrayRef<unsigned> loops, Index index) {
    for (auto [loop, i] : llvm::zip(loops, index))
      point[loop] = i;
  };

  return success(forEachIndex(outerSizes, [&](Index index) {
    moveTo(outer, index);
    if (inner.empty())
      return succeeded(runBody(point));
    bool isTaken = !maySkip || sampler.takeNext();
    if (isTaken && b) {
      addProducts(*a, *b, innerSizes, point);
    } else if (isTaken) {
      for (Output &output : outputs)
        output.partial =
            output.operand->array.load(output.operand->locate(point));
      forEachIndex(innerSizes, [&](Index index) {
        moveTo(inner, index);
        return succeeded(runBody(point)) && !llvm::all_of(outputs, isSettled);
      });
    }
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
  orderLoops();
  if (failed(prepareOutputs()) || failed(copyOverwrittenInputs()))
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
