//===- LinalgOps.cpp - The ops of linalg that have no maps ----------------===//

#include "Interpreter.h"

#include "ScalarOps.h"
#include "Sum.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

static LogicalResult runIndex(linalg::IndexOp op, Interpreter &in) {
  in[op].scalar = Interval::point((*in.position)[op.getDim()]);
  return success();
}

/// Calls `visit` with each index of `packed`, and the one of `plain` that goes
/// with it, which may be out of bounds.
template <typename Op>
static LogicalResult forEachPacked(Op op, const Array &plain,
                                   const Array &packed, Interpreter &in,
                                   function_ref<void(Index, Index)> visit) {
  size_t rank = plain.getRank();
  Sizes tiles(rank, 1), order(op.getOuterDimsPerm());
  if (order.empty())
    order = llvm::to_vector(llvm::seq<int64_t>(rank));
  Sizes innerSizes = in.getIntegers(op.getMixedTiles());
  for (auto [dim, tile] : llvm::zip(op.getInnerDimsPos(), innerSizes))
    if ((tiles[dim] = tile) <= 0)
      return in.fail("the size of a tile must be positive");
  bool agree = ArrayRef(packed.sizes).drop_front(rank) == ArrayRef(innerSizes);
  for (auto [dim, size] : llvm::zip(order, packed.sizes))
    agree &= size == llvm::divideCeilSigned(plain.sizes[dim], tiles[dim]);
  if (!agree)
    return in.fail(kSizesDisagree);

  Sizes plainIndex(rank);
  forEachIndex(packed.sizes, [&](Index index) {
    for (auto [dim, i] : llvm::zip(order, index))
      plainIndex[dim] = i * tiles[dim];
    for (auto [dim, i] :
         llvm::zip(op.getInnerDimsPos(), index.drop_front(rank)))
      plainIndex[dim] += i;
    visit(index, plainIndex);
  });
  return success();
}

static FailureOr<Array> runPack(linalg::PackOp op, Interpreter &in) {
  const Array &source = in[op.getSource()].array;
  Interval padding = op.getPaddingValue() ? in[op.getPaddingValue()].scalar
                                          : Interval::unknown();
  FailureOr<Array> array =
      in.allocate(op.getType(), in[op.getDest()].array.sizes);
  if (failed(array) ||
      failed(forEachPacked(op, source, *array, in, [&](Index to, Index from) {
        array->store(to, source.contains(from) ? source.load(from) : padding);
      })))
    return failure();
  return array;
}

static FailureOr<Array> runUnpack(linalg::UnPackOp op, Interpreter &in) {
  const Array &source = in[op.getSource()].array;
  FailureOr<Array> array =
      in.allocate(op.getType(), in[op.getDest()].array.sizes);
  if (failed(array) ||
      failed(forEachPacked(op, *array, source, in, [&](Index from, Index to) {
        if (array->contains(to))
          array->store(to, source.load(from));
      })))
    return failure();
  return array;
}

/// exp(x - max) over its sum, with each step rounded to the op's type.
static LogicalResult runSoftmax(linalg::SoftmaxOp op, Interpreter &in) {
  const Array &input = in[op.getInput()].array;
  uint64_t dim = op.getDimension();
  Sizes rows = input.sizes;
  rows[dim] = 1;
  FailureOr<Array> powers = in.allocate(op.getInput().getType(), input.sizes),
                   sums = in.allocate(op.getInput().getType(), rows),
                   result = in.allocate(op.getOutput().getType(), input.sizes);
  if (failed(powers) || failed(sums) || failed(result))
    return failure();
  if (input.sizes != in[op.getOutput()].array.sizes)
    return in.fail(kSizesDisagree);
  const ElementType &type = powers->type;
  if (!type.isFloat() || result->type.name != type.name)
    return in.fail("its operands must have one float type");
  auto forEachInRow = [&](Index row, auto visit) {
    for (Sizes index(row); index[dim] < input.sizes[dim]; ++index[dim])
      visit(Index(index));
  };
  ScalarOp max = getFloatOp("arith.maxnumf", type, 2),
           subtract = getFloatOp("arith.subf", type, 2),
           exp = getFloatOp("math.exp", type, 1),
           divide = getFloatOp("arith.divf", type, 2);

  forEachIndex(rows, [&](Index row) {
    Interval largest = Interval::point(toWord(-INFINITY));
    forEachInRow(row,
                 [&](Index i) { largest = max.apply(largest, input.load(i)); });
    forEachInRow(row, [&](Index i) {
      powers->store(i, exp.apply(subtract.apply(input.load(i), largest)));
    });
  });
  powers->storage->history = in.getHistory(op);
  in.witnesses.narrow(*powers, type);

  bool isExact = in.witnesses.enterSum(*powers);
  Sum sum(Sum::Unit::Fma, type);
  forEachIndex(rows, [&](Index row) {
    forEachInRow(row, [&](Index i) {
      sum.addProduct(powers->load(i), Interval::point(toWord(1)));
    });
    sums->store(row, sum.finish(Interval::point(toWord(0))));
  });
  if (!isExact)
    in.witnesses.leaveInexactSum(op, *sums);
  sums->storage->history = {op};
  in.witnesses.narrow(*sums, type);

  forEachIndex(rows, [&](Index row) {
    forEachInRow(row, [&](Index i) {
      result->store(i, divide.apply(powers->load(i), sums->load(row)));
    });
  });
  History history = {op};
  Witnesses::inherit(history, *sums);
  if (op->getNumResults() != 0) {
    in.setResult(op->getResult(0), *result, history);
    return success();
  }
  const Array &output = in[op.getOutput()].array;
  if (!output.storage->owned)
    return in.fail(kWritesConstant);
  output.copyFrom(*result);
  in.noteWrite(output, history);
  return success();
}

void reference::addLinalgOps(Interpreter &in) {
  in.add(runIndex);
  in.add(runPack);
  in.add(runUnpack);
  in.add(runSoftmax);
}
