//===- Check.cpp - Run the reference and compare --------------------------===//

#include "tilegemm/Reference/Reference.h"

#include "Interpreter.h"
#include "ScalarOps.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

FailureOr<func::FuncOp> reference::findReference(func::FuncOp entry) {
  Attribute attribute = entry->getAttr(kReferenceAttrName);
  if (!attribute)
    return entry;
  auto name = dyn_cast<FlatSymbolRefAttr>(attribute);
  auto function =
      name ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(entry, name)
           : nullptr;
  if (!function || function.isExternal() ||
      function.getFunctionType() != entry.getFunctionType())
    return emitError(entry.getLoc())
           << kReferenceAttrName
           << " must name a function in this file, of the type "
           << entry.getFunctionType();
  return function;
}

/// Leaves `function` and what it uses, all of which must be upstream's.
static LogicalResult isolate(func::FuncOp function) {
  auto module = function->getParentOfType<ModuleOp>();
  for (auto symbol : module.getOps<SymbolOpInterface>())
    symbol.setPrivate();
  function.setPublic();
  PassManager pm(module.getContext());
  pm.addPass(createSymbolDCEPass());
  if (failed(pm.run(module)))
    return failure();

  auto uses = [&](StringRef dialect) {
    return module
        .walk([&](Operation *op) {
          return WalkResult(
              failure(op->getName().getDialectNamespace() == dialect));
        })
        .wasInterrupted();
  };
  if (uses("tilegemm"))
    return emitError(function.getLoc())
           << "a hand-written program has no linalg to be checked against; "
              "write a function @NAME of the same type in linalg, and give "
              "this one `attributes {tilegemm.reference = @NAME}`, or name a "
              "file with tg-run's --reference";
  pm.clear();
  pm.addPass(createLowerAffinePass());
  return uses("affine") ? pm.run(module) : success();
}

/// The arrays are views of the caller's memory.
static FailureOr<Slots> readOperands(ArrayRef<Type> types,
                                     ArrayRef<int64_t> words, Location loc) {
  auto mismatch = [&] {
    return emitError(loc, "the operands do not fit the function's type");
  };
  Slots operands;
  for (Type type : types) {
    Result<ElementType> element = getElementType(type);
    if (element.failed())
      return emitError(loc) << "cannot check this: " << element.message();
    if (words.empty())
      return mismatch();
    Word first = words.consume_front();
    auto shaped = dyn_cast<ShapedType>(type);
    if (!shaped) {
      operands.push_back({Interval::point(
          element->isFloat() ? toWord(element->round(toDouble(first)))
                             : element->wrap(first))});
      continue;
    }
    size_t rank = shaped.hasRank() ? shaped.getRank() : words.size();
    if (words.size() < 1 + 2 * rank || words[0] != int64_t(rank))
      return mismatch();
    ArrayRef<int64_t> sizes = words.slice(1, rank),
                      strides = words.slice(1 + rank, rank);
    words = words.drop_front(1 + 2 * rank);
    if (countElements(sizes) < 0 ||
        failed(verifyCompatibleShape(sizes, shaped.getShape())))
      return mismatch();
    operands.emplace_back().array = Array::borrow(
        *element, reinterpret_cast<const char *>(first), sizes, strides);
  }
  return operands;
}

/// Gives each memref memory of its own, at the offset that its type states.
static FailureOr<Slots> copyMemRefs(func::FuncOp function, Slots arguments) {
  for (auto [type, argument] :
       llvm::zip(function.getArgumentTypes(), arguments)) {
    auto memref = dyn_cast<MemRefType>(type);
    if (!memref)
      continue;
    std::optional<Array> copy = argument.array.cloneStorage();
    if (!copy)
      return emitError(function.getLoc(), "the reference ran out of memory");
    int64_t offset =
        memref.isStrided() ? memref.getStridesAndOffset().second : 0;
    copy->offset = ShapedType::isStatic(offset) ? offset : 0;
    copy->origin -= copy->offset * copy->type.getBytes();
    argument.array = *copy;
  }
  return arguments;
}

static bool hasSameElements(const Array &a, const Array &b) {
  return forEachIndex(a.sizes, [&](Index index) {
    Interval x = a.load(index), y = b.load(index);
    return x.low == y.low && x.high == y.high;
  });
}

static bool isNaN(const Array &array, Index index) {
  Interval value = array.load(index);
  return array.type.isFloat() && value.isPoint() &&
         std::isnan(toDouble(value.low));
}

static bool isAllFinite(const Array &array) {
  return forEachIndex(array.sizes, [&](Index index) {
    return std::isfinite(toNumber(array.type, array.load(index).low));
  });
}

namespace {
/// A result, or a memref argument.
struct Output {
  std::string name;
  Array expected, actual;
  /// Whether the function computes it, and so must say something about it.
  bool isComputed;
};
} // namespace

static LogicalResult compare(const Output &output, Location loc) {
  if (output.actual.sizes != output.expected.sizes)
    return emitError(loc) << output.name << " has the sizes "
                          << ArrayRef(output.actual.sizes)
                          << ", but should have "
                          << ArrayRef(output.expected.sizes);
  Mismatches mismatches(Witnesses::getUnnarrowed(output.expected),
                        output.actual);
  if (mismatches.numWrong != 0)
    return emitError(loc) << output.name << mismatches.describe();
  return success();
}

/// Fails if a wrong output could have passed as well.
static FailureOr<Counts> count(const Array &expected, StringRef name,
                               bool mayBeAllNaN, Location loc) {
  Sharpness sharpness(expected);
  if (sharpness.counts.numElements == 0)
    return sharpness.counts;
  const char *reason = nullptr;
  if (sharpness.isVague())
    reason = "the ranges of its right values are wider than the values";
  else if (sharpness.counts.numCompared == 0)
    reason = "none of its elements is defined and bounded";
  else if (!mayBeAllNaN && forEachIndex(expected.sizes, [&](Index index) {
             return isNaN(expected, index) || expected.load(index).isUnknown();
           }))
    reason = "all of its elements are NaN";
  if (!reason)
    return sharpness.counts;
  return emitError(loc) << "cannot check " << name << ": with these inputs, "
                        << reason;
}

FailureOr<Report> reference::check(func::FuncOp function,
                                   const Allowances &allowances,
                                   const Trace *trace, ArrayRef<int64_t> before,
                                   ArrayRef<int64_t> after) {
  Location loc = function.getLoc();
  FunctionType type = function.getFunctionType();
  if (!llvm::all_of(type.getResults(), llvm::IsaPred<ShapedType>))
    return emitError(loc, "cannot check a function with a scalar result");
  auto types = llvm::to_vector(
      llvm::concat<const Type>(type.getInputs(), type.getResults()));
  FailureOr<Slots> inputs, actuals, arguments, results;
  Witnesses witnesses(trace);
  Interpreter interpreter(allowances, witnesses);
  interpreter.callers.push_back(function);
  if (failed(inputs = readOperands(type.getInputs(), before, loc)) ||
      failed(actuals = readOperands(types, after, loc)) ||
      failed(isolate(function)) ||
      failed(arguments = copyMemRefs(function, *inputs)))
    return failure();
  if (failed(results = interpreter.run(function.getBody(), *arguments))) {
    // A wrong kernel may be why a later index or branch is not exact.
    (void)witnesses.verifyBuffers();
    return failure();
  }

  std::vector<Output> outputs;
  for (auto [i, input, argument] : llvm::enumerate(*inputs, *arguments)) {
    const Array &array = argument.array, &given = input.array;
    if (isa<MemRefType>(types[i]))
      outputs.push_back(
          {"argument " + std::to_string(i), array, (*actuals)[i].array,
           !interpreter.forfeited.contains(array.storage.get()) &&
               (array.storage->unnarrowed || !hasSameElements(array, given))});
  }
  for (auto [i, result] : llvm::enumerate(*results))
    outputs.push_back({"result " + std::to_string(i), result.array,
                       (*actuals)[inputs->size() + i].array, true});

  bool isRight = llvm::all_of(outputs, [&](const Output &output) {
    return succeeded(compare(output, loc));
  });
  if (failed(witnesses.verifyBuffers()) || !isRight ||
      failed(witnesses.verifySums()))
    return failure();
  // After an overflow, sums spread NaNs over everything.
  bool mayBeAllNaN =
      !interpreter.hasSummed || llvm::any_of(*inputs, [](const Slot &input) {
        return input.array.storage && !isAllFinite(input.array);
      });
  Report report = {{}, witnesses.getIntermediates()};
  for (const Output &output : outputs) {
    if (!output.isComputed)
      continue;
    FailureOr<Counts> counts = count(witnesses.getWidest(output.expected),
                                     output.name, mayBeAllNaN, loc);
    if (failed(counts))
      return failure();
    report.outputs += *counts;
  }
  return report;
}
