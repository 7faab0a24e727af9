//===- ControlOps.cpp - Loops, branches and calls -------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

/// Runs a region that gives the results of its op.
static LogicalResult runRegion(Operation *op, Region &region, Slots arguments,
                               Interpreter &in) {
  if (region.empty())
    return success();
  FailureOr<Slots> results = in.run(region, std::move(arguments));
  if (failed(results))
    return failure();
  in.set(op->getResults(), std::move(*results));
  return success();
}

static LogicalResult runCall(func::CallOp op, Interpreter &in) {
  auto callee =
      in.symbols.lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  if (callee.isExternal())
    return in.fail("the function is not defined here");
  if (llvm::is_contained(in.callers, callee))
    return in.fail("the function is recursive");
  in.callers.push_back(callee);
  LogicalResult result =
      runRegion(op, callee.getBody(), in.take(op->getOpOperands()), in);
  in.callers.pop_back();
  return result;
}

static LogicalResult runAssert(cf::AssertOp op, Interpreter &in) {
  Interval condition = in[op.getArg()].scalar;
  if (condition.isPoint() && !condition.low)
    return in.fail("it does not hold: " + op.getMsg());
  return success();
}

static LogicalResult runExecuteRegion(scf::ExecuteRegionOp op,
                                      Interpreter &in) {
  return runRegion(op, op.getRegion(), {}, in);
}

static LogicalResult runAllocaScope(memref::AllocaScopeOp op, Interpreter &in) {
  return runRegion(op, op.getBodyRegion(), {}, in);
}

static LogicalResult runIf(scf::IfOp op, Interpreter &in) {
  // In a body, one doubtful element need not end the check.
  if (!in[op.getCondition()].scalar.isPoint() && isMemoryEffectFree(op) &&
      llvm::none_of(op.getResultTypes(), llvm::IsaPred<ShapedType>)) {
    in.set(op.getResults(), Slots(op.getNumResults()));
    return success();
  }
  return runRegion(op, op->getRegion(in.getInteger(op.getCondition()) ? 0 : 1),
                   {}, in);
}

static LogicalResult runSwitch(scf::IndexSwitchOp op, Interpreter &in) {
  size_t number = llvm::find(op.getCases(), in.getInteger(op.getArg())) -
                  op.getCases().begin();
  return runRegion(op,
                   number < op.getNumCases() ? op.getCaseRegions()[number]
                                             : op.getDefaultRegion(),
                   {}, in);
}

static LogicalResult runWhile(scf::WhileOp op, Interpreter &in) {
  FailureOr<Slots> values = in.take(op->getOpOperands());
  while (succeeded(values) &&
         succeeded(values = in.run(op.getBefore(), std::move(*values)))) {
    values->erase(values->begin());
    if (!in.getInteger(op.getConditionOp().getCondition())) {
      in.set(op.getResults(), std::move(*values));
      return success();
    }
    values = in.run(op.getAfter(), std::move(*values));
  }
  return failure();
}

/// Sets the induction variables to each of their values, and calls `visit`.
static LogicalResult forEachIteration(LoopLikeOpInterface loop, Interpreter &in,
                                      function_ref<LogicalResult()> visit) {
  SmallVector<Value> variables = *loop.getLoopInductionVars();
  Sizes firsts = in.getIntegers(*loop.getLoopLowerBounds()),
        ends = in.getIntegers(*loop.getLoopUpperBounds()),
        steps = in.getIntegers(*loop.getLoopSteps()), counts;
  FailureOr<ElementType> type = in.getType(variables[0].getType());
  if (failed(type))
    return failure();
  auto forLoop = dyn_cast<scf::ForOp>(*loop);
  bool isUnsigned = forLoop && forLoop.getUnsignedCmp();
  uint64_t mask = llvm::maskTrailingOnes<uint64_t>(type->bits);
  for (auto [first, end, step] : llvm::zip(firsts, ends, steps)) {
    if (isUnsigned ? step == 0 : step <= 0)
      return in.fail("its step is " + Twine(step) + ", and must be positive");
    bool runs = isUnsigned ? (first & mask) < (end & mask) : first < end;
    uint64_t span = (uint64_t(end) - first) & mask;
    counts.push_back(runs ? (span - 1) / (step & mask) + 1 : 0);
  }
  return success(!in.hasFailed() && forEachIndex(counts, [&](Index index) {
    for (auto [variable, first, step, i] :
         llvm::zip(variables, firsts, steps, index))
      in[variable].scalar =
          Interval::point(type->wrap(first + uint64_t(step) * i));
    return succeeded(visit());
  }));
}

static LogicalResult runFor(scf::ForOp op, Interpreter &in) {
  Slots values = in.take(op.getInitArgsMutable());
  LogicalResult result = forEachIteration(op, in, [&] {
    in.set(op.getRegionIterArgs(), std::move(values));
    if (failed(in.run(*op.getBody())))
      return failure();
    values = in.take(op.getBody()->back().getOpOperands());
    return success();
  });
  in.set(op.getResults(), std::move(values));
  return result;
}

static LogicalResult runParallel(scf::ParallelOp op, Interpreter &in) {
  in.set(op.getResults(), in.take(op.getInitValsMutable()));
  auto reduce = cast<scf::ReduceOp>(op.getBody()->back());
  return forEachIteration(op, in, [&] {
    if (failed(in.run(*op.getBody())))
      return failure();
    for (auto [result, term, region] : llvm::zip(
             op.getResults(), reduce.getOperands(), reduce.getReductions())) {
      FailureOr<Slots> total = in.run(region, {in[result], in[term]});
      if (failed(total))
        return failure();
      in[result] = total->front();
    }
    return success();
  });
}

static LogicalResult runForall(scf::ForallOp op, Interpreter &in) {
  History history = in.getHistory(op);
  Slots outputs;
  SmallVector<Array> results;
  for (OpOperand &output : op.getOutputsMutable()) {
    outputs.push_back(in[output.get()]);
    FailureOr<Array> result = in.takeWritable(output);
    if (failed(result))
      return failure();
    results.push_back(*result);
  }
  LogicalResult outcome = forEachIteration(op, in, [&] {
    in.set(op.getRegionOutArgs(), outputs);
    if (failed(in.run(*op.getBody())))
      return failure();
    for (Operation &yielding : op.getTerminator().getYieldingOps()) {
      auto insert = dyn_cast<tensor::ParallelInsertSliceOp>(yielding);
      if (!insert)
        return in.fail("it may end only with tensor.parallel_insert_slice");
      unsigned number =
          cast<BlockArgument>(insert.getDest()).getArgNumber() - op.getRank();
      if (failed(insertSlice(insert, in[insert.getSource()].array,
                             results[number], in)))
        return failure();
    }
    return success();
  });
  for (auto [value, result] : llvm::zip(op.getResults(), results))
    in.setResult(value, result, history);
  return outcome;
}

void reference::addControlOps(Interpreter &in) {
  in.add(runCall);
  in.add(runAssert);
  in.add(runExecuteRegion);
  in.add(runAllocaScope);
  in.add(runIf);
  in.add(runSwitch);
  in.add(runWhile);
  in.add(runFor);
  in.add(runParallel);
  in.add(runForall);
}
