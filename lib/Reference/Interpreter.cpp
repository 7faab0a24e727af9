//===- Interpreter.cpp - Run a function on intervals ----------------------===//

#include "Interpreter.h"

#include "ScalarOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

Interpreter::Interpreter(const Allowances &allowances, Witnesses &witnesses)
    : allowances(allowances), witnesses(witnesses) {
  addArrayOps(*this);
  addControlOps(*this);
  addLinalgOps(*this);
}

LogicalResult Interpreter::fail(const Twine &reason) {
  if (!std::exchange(stopped, true))
    emitError(current->getLoc())
        << "cannot check this " << current->getName() << ": " << reason;
  return failure();
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Slot &Interpreter::operator[](Value value) {
  Slot *&slot = slots[value];
  if (!slot)
    slot = &storage.emplace_back();
  return *slot;
}

/// Whether the value is defined anew before anything else reads it.
static bool isLastUse(OpOperand &operand) {
  Value value = operand.get();
  for (Operation *op = operand.getOwner();; op = op->getParentOp()) {
    Block *block = op->getBlock();
    bool isHome = block == value.getParentBlock();
    for (OpOperand &use : value.getUses()) {
      Operation *user = block->findAncestorOpInBlock(*use.getOwner());
      // Of a branch's two regions, only one runs.
      if (&use == &operand || (user == op && op != operand.getOwner()))
        continue;
      if (user ? !user->isBeforeInBlock(op) : isHome)
        return false;
    }
    if (isHome || !isa<scf::IfOp>(op->getParentOp()))
      return isHome;
  }
}

Slot Interpreter::take(OpOperand &operand) {
  Slot &slot = (*this)[operand.get()];
  if (slot.array.storage && isLastUse(operand))
    return std::move(slot);
  return slot;
}

Slots Interpreter::take(MutableArrayRef<OpOperand> operands) {
  Slots taken;
  for (OpOperand &operand : operands)
    taken.push_back(take(operand));
  return taken;
}

void Interpreter::set(ValueRange values, Slots slots) {
  for (auto [value, slot] : llvm::zip(values, slots))
    (*this)[value] = std::move(slot);
}

int64_t Interpreter::getInteger(OpFoldResult value) {
  if (isa<Attribute>(value))
    return *getConstantIntValue(value);
  Interval integer = (*this)[cast<Value>(value)].scalar;
  if (integer.isPoint())
    return integer.low;
  (void)fail(
      "a size, an index or a branch depends on a value that is not exact");
  return 0;
}

Sizes Interpreter::getIntegers(ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector<4>(
      values, [&](OpFoldResult value) { return getInteger(value); });
}

Sizes Interpreter::getIntegers(ValueRange values) {
  return llvm::map_to_vector<4>(values,
                                [&](Value value) { return getInteger(value); });
}

Sizes Interpreter::getSizes(ShapedType type, ValueRange dynamicSizes) {
  Sizes sizes(type.getShape());
  auto next = dynamicSizes.begin();
  for (int64_t &size : sizes)
    if (ShapedType::isDynamic(size))
      size = getInteger(*next++);
  if (countElements(sizes) >= 0)
    return sizes;
  (void)fail("a size is negative, or far too large");
  return Sizes(sizes.size());
}

FailureOr<ElementType> Interpreter::getType(Type type) {
  if (auto found = types.find(type); found != types.end())
    return found->second;
  Result<ElementType> element = getElementType(type);
  if (element.failed())
    return fail(element.message());
  return types[type] = *element;
}

static FailureOr<Array> allocateOrFail(const ElementType &type,
                                       ArrayRef<int64_t> sizes,
                                       Interpreter &in) {
  if (std::optional<Array> array = Array::allocate(type, sizes))
    return *array;
  return in.fail("a size is negative, or the reference ran out of memory");
}

FailureOr<Array> Interpreter::allocate(Type type, ArrayRef<int64_t> sizes) {
  FailureOr<ElementType> element = getType(type);
  if (failed(element))
    return failure();
  return allocateOrFail(*element, sizes, *this);
}

FailureOr<Array> Interpreter::copy(const Array &array,
                                   const ElementType &type) {
  FailureOr<Array> copy = allocateOrFail(type, array.sizes, *this);
  if (succeeded(copy))
    copy->copyFrom(array);
  return copy;
}

FailureOr<Array> Interpreter::takeWritable(OpOperand &operand) {
  FailureOr<ElementType> type = getType(operand.get().getType());
  if (failed(type))
    return failure();
  Array array = take(operand).array;
  if (array.storage.use_count() != 1 || !array.storage->owned ||
      !array.isPacked() || array.type.name != type->name)
    return copy(array, *type);
  array.storage->history = {};
  return array;
}

History Interpreter::getHistory(Operation *op,
                                function_ref<bool(OpOperand &)> isRead) {
  History history = {op};
  if (position)
    return history;
  for (OpOperand &use : op->getOpOperands())
    if (isa<ShapedType>(use.get().getType()) && (!isRead || isRead(use)))
      Witnesses::inherit(history, (*this)[use.get()].array);
  if (allowances.fastMath)
    op->walk([&](Operation *inner) {
      history.mayBeApproximate |= hasFastForm(inner);
    });
  return history;
}

void Interpreter::setResult(Value value, Array array, const History &history) {
  History &own = array.storage->history;
  bool isNew = !own.maker && array.storage->owned;
  if (isNew)
    own = history;
  // A kernel may store a view of its result, such as the transpose.
  if (!position && isa<TensorType>(value.getType()) &&
      !isa<tensor::InsertOp, tensor::EmptyOp>(history.maker) &&
      ((isNew && !llvm::is_contained(array.strides, 0)) ||
       !own.doubts.empty() || own.mayBeApproximate || !array.isExact()))
    if (FailureOr<ElementType> type = getType(value.getType()); succeeded(type))
      witnesses.narrow(array, *type);
  (*this)[value].array = std::move(array);
}

void Interpreter::noteWrite(const Array &memref, History history) {
  if (position)
    return;
  forfeited.erase(memref.storage.get());
  memref.storage->history = std::move(history);
  Array whole = memref.getWhole();
  bool isWhole =
      memref.isPacked() && countElements(memref.sizes) == whole.sizes[0];
  witnesses.narrow(isWhole ? memref : whole, memref.type);
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

/// An op of `arith` or `math` on tensors.
LogicalResult Interpreter::runElementwise(Operation *op,
                                          ArrayRef<ScalarOp> scalarOps) {
  History history = getHistory(op);
  Slot &first = (*this)[op->getOperand(0)];
  if (isa<arith::ExtFOp>(op)) {
    setResult(op->getResult(0), first.array, history);
    return success();
  }
  if (isa<arith::SelectOp>(op) &&
      !isa<ShapedType>(op->getOperand(0).getType()) &&
      (first.scalar.isPoint() ||
       isa<BaseMemRefType>(op->getResultTypes()[0]))) {
    Value chosen = op->getOperand(getInteger(op->getOperand(0)) ? 1 : 2);
    (*this)[op->getResult(0)] = (*this)[chosen];
    return success();
  }

  const Sizes &sizes = (*this)[op->getOperands().back()].array.sizes;
  SmallVector<Array, 3> inputs;
  for (auto [operand, type] :
       llvm::zip(op->getOperands(), scalarOps[0].operands)) {
    Slot &slot = (*this)[operand];
    inputs.push_back(isa<ShapedType>(operand.getType())
                         ? slot.array
                         : Array::splat(type, slot.scalar, sizes));
    if (inputs.back().sizes != sizes)
      return fail(kSizesDisagree);
  }
  for (auto [result, scalarOp] : llvm::zip(op->getResults(), scalarOps)) {
    FailureOr<Array> output = allocate(result.getType(), sizes);
    if (failed(output))
      return failure();
    forEachIndex(sizes, [&, &scalarOp = scalarOp](Index index) {
      std::array<Interval, 3> values = {};
      for (auto [value, input] : llvm::zip(values, inputs))
        value = input.load(index);
      output->store(index, scalarOp.apply(values[0], values[1], values[2]));
    });
    setResult(result, std::move(*output), history);
  }
  return success();
}

LogicalResult Interpreter::prepare(Step &step) {
  Operation *op = current = step.op;
  for (Value value : op->getResults())
    if (failed(getType(value.getType())))
      return failure();
  if ((step.handler = handlers.lookup(op->getName().getTypeID())))
    return success();
  if (isa<linalg::LinalgOp>(op)) {
    step.handler = [this](Operation *op) { return runStructuredOp(op, *this); };
    return success();
  }

  if (op->getNumResults() == 0)
    return fail(kUnknownOp);
  for (OpResult result : op->getResults()) {
    Result<ScalarOp> scalarOp = getScalarOp(op, result.getResultNumber());
    if (scalarOp.failed())
      return fail(scalarOp.message());
    step.scalarOps.push_back(*scalarOp);
    step.results.push_back(&(*this)[result]);
  }
  if (isa<ShapedType>(op->getResult(0).getType()))
    step.handler = [this, &step](Operation *op) {
      return runElementwise(op, step.scalarOps);
    };
  static const Interval unused = {};
  step.operands.fill(&unused);
  for (auto [place, operand] : llvm::zip(step.operands, op->getOperands()))
    place = &(*this)[operand].scalar;
  return success();
}

/// The last op of its own block that needs `value`. Null if that is the
/// terminator, or if another block needs it.
static Operation *findLastUser(Value value) {
  Block *block = value.getParentBlock();
  Operation *last = value.getDefiningOp();
  for (Operation *user : value.getUsers()) {
    if (!(user = block->findAncestorOpInBlock(*user)) || user == &block->back())
      return nullptr;
    if (!last || last->isBeforeInBlock(user))
      last = user;
  }
  return last;
}

LogicalResult Interpreter::prepare(Block &block, std::deque<Step> &steps) {
  DenseMap<Operation *, Step *> stepOfOp;
  SmallVector<Value> values(block.getArguments());
  for (Operation &op : block.without_terminator()) {
    if (failed(prepare(*(stepOfOp[&op] = &steps.emplace_back(Step{&op})))))
      return failure();
    llvm::append_range(values, op.getResults());
  }
  for (Value value : values)
    if (isa<ShapedType>(value.getType()))
      if (Operation *last = findLastUser(value))
        stepOfOp[last]->dead.push_back(&(*this)[value]);
  return success();
}

LogicalResult Interpreter::run(Block &block) {
  llvm::SaveAndRestore outer(current);
  std::deque<Step> *steps = blocks[&block].get();
  if (!steps) {
    steps = (blocks[&block] = std::make_unique<std::deque<Step>>()).get();
    if (failed(prepare(block, *steps)))
      return failure();
  }
  for (Step &step : *steps) {
    if (!step.handler) {
      auto [a, b, c] = step.operands;
      for (size_t i = 0; i < step.results.size(); ++i)
        step.results[i]->scalar = step.scalarOps[i].apply(*a, *b, *c);
      continue;
    }
    current = step.op;
    if (failed(step.handler(step.op)) || stopped)
      return failure();
    for (Slot *slot : step.dead)
      slot->array.storage.reset();
  }
  return success();
}

/// The number of the successor that `branch` goes to.
static unsigned chooseSuccessor(Operation *branch, Interpreter &in) {
  if (auto conditional = dyn_cast<cf::CondBranchOp>(branch))
    return in.getInteger(conditional.getCondition()) ? 0 : 1;
  if (auto table = dyn_cast<cf::SwitchOp>(branch);
      table && table.getCaseValues()) {
    int64_t flag = in.getInteger(table.getFlag());
    for (auto [number, value] : llvm::enumerate(*table.getCaseValues()))
      if (value == APInt(value.getBitWidth(), flag, false, true))
        return number + 1;
  }
  if (!isa<cf::BranchOp, cf::SwitchOp>(branch))
    (void)in.fail(kUnknownOp);
  return 0;
}

FailureOr<Slots> Interpreter::run(Region &region, Slots arguments) {
  llvm::SaveAndRestore outer(current);
  for (Block *block = &region.front();;) {
    set(block->getArguments(), std::move(arguments));
    if (failed(run(*block)))
      return failure();
    Operation *terminator = current = &block->back();
    if (terminator->getNumSuccessors() == 0)
      return take(terminator->getOpOperands());
    unsigned successor = chooseSuccessor(terminator, *this);
    if (stopped)
      return failure();
    block = terminator->getSuccessor(successor);
    arguments = take(cast<BranchOpInterface>(terminator)
                         .getSuccessorOperands(successor)
                         .getMutableForwardedOperands());
  }
}
