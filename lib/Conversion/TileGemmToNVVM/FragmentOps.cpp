//===- FragmentOps.cpp - Ops on registers ---------------------------------===//

#include "Lowerings.h"
#include "PairedMap.h"
#include "Wgmma.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::tilegemm;

static Lowered lowerFill(ThreadBuilder &builder, FillOp op,
                         Operands<FillOp> operands) {
  return {builder.pack(
      SmallVector<Value>(op.getType().getLayout().getNumRegisters(),
                         operands.getValue().front()))};
}

static Lowered lowerPosition(ThreadBuilder &builder, PositionOp op,
                             Operands<PositionOp>) {
  RegisterLayout layout = op.getType().getLayout();
  int dim = op.getRow() ? kRow : kCol;
  Int first = builder.locateThread(layout.lane, layout.warp)[dim];
  SmallVector<Value> positions;
  for (int reg : llvm::seq(layout.getNumRegisters()))
    positions.push_back(first + evaluate(layout.reg, reg)[dim]);
  return {positions};
}

/// Appends a copy of a scalar region, and gives what it yields.
static SmallVector<Value> apply(ThreadBuilder &builder, Region &region,
                                ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &scalar : region.front().without_terminator())
    builder.clone(scalar, mapping);
  return llvm::map_to_vector(
      region.front().getTerminator()->getOperands(),
      [&](Value yielded) { return mapping.lookupOrDefault(yielded); });
}

static Lowered lowerMap(ThreadBuilder &builder, MapOp op,
                        Operands<MapOp> operands) {
  if (convertsInPairs(op, builder.kernel.gpu))
    return {lowerInPairs(builder, op, operands.getInputs())};
  Lowered inputs, results(op.getNumResults());
  for (auto [words, type] :
       llvm::zip(operands.getInputs(), op.getInputs().getTypes()))
    inputs.push_back(builder.unpack(words, cast<FragmentType>(type)));

  for (size_t i = 0; i < inputs.front().size(); ++i) {
    auto arguments = llvm::map_to_vector(
        inputs, [&](ArrayRef<Value> elements) { return elements[i]; });
    for (auto [elements, yielded] :
         llvm::zip(results, apply(builder, op.getRegion(), arguments)))
      elements.push_back(yielded);
  }
  for (SmallVector<Value> &elements : results) {
    elements = builder.pack(elements);
    keepBeforeNextWgmma(builder, op, elements);
  }
  return results;
}

/// For each register of `large`, the one of `small` that stands for its block.
static SmallVector<int> findReducedRegisters(FragmentType large,
                                             FragmentType small) {
  RegisterLayout from = large.getLayout(), to = small.getLayout();
  Coord before = from.getShape(), after = to.getShape();
  return llvm::map_to_vector(llvm::seq(from.getNumRegisters()), [&](int reg) {
    Coord coord = evaluate(from.reg, reg);
    for (int dim : {kRow, kCol})
      coord[dim] /= before[dim] / after[dim];
    return *to.findRegister(coord);
  });
}

static Lowered lowerReduce(ThreadBuilder &builder, ReduceOp op,
                           Operands<ReduceOp> operands) {
  FragmentType source = op.getSource().getType(), result = op.getType();
  auto combine = [&](Value a, Value b) {
    return apply(builder, op.getRegion(), {a, b}).front();
  };
  SmallVector<SmallVector<Value>> terms(result.getLayout().getNumRegisters());
  for (auto [element, reg] :
       llvm::zip(builder.unpack(operands.getSource(), source),
                 findReducedRegisters(source, result)))
    terms[reg].push_back(element);
  // In pairs, so that no op waits for the one before it.
  SmallVector<Value> reduced;
  for (SmallVector<Value> &queue : terms) {
    for (size_t i = 0; i + 1 < queue.size(); i += 2)
      queue.push_back(combine(queue[i], queue[i + 1]));
    reduced.push_back(queue.back());
  }

  for (int bit = 1; bit < kWarpSize; bit *= 2) {
    Coord step = evaluate(source.getLayout().lane, bit);
    if ((!step[kRow] && !step[kCol]) || !op.reduces(step[kRow] ? kRow : kCol))
      continue;
    SmallVector<Value> words = builder.pack(reduced);
    for (Value &word : words)
      word = buildShuffle(builder, NVVM::ShflKind::bfly, word, bit);
    for (auto [own, other] : llvm::zip(reduced, builder.unpack(words, result)))
      own = combine(own, other);
  }
  return {builder.pack(reduced)};
}

static Lowered lowerBroadcast(ThreadBuilder &builder, BroadcastOp op,
                              Operands<BroadcastOp> operands) {
  FragmentType source = op.getSource().getType();
  SmallVector<Value> elements = builder.unpack(operands.getSource(), source);
  SmallVector<Value> repeated;
  for (int reg : findReducedRegisters(op.getType(), source))
    repeated.push_back(elements[reg]);
  return {builder.pack(repeated)};
}

static Lowered lowerPair(ThreadBuilder &builder, PairOp op,
                         Operands<PairOp> operands) {
  FragmentType type = op.getSource().getType();
  RegisterLayout layout = type.getLayout();
  SmallVector<Value> elements = builder.unpack(operands.getSource(), type);
  Lowered results;
  for (int side : {0, int(op.getDistance())}) {
    SmallVector<Value> chosen;
    for (int reg : llvm::seq(layout.getNumRegisters())) {
      Coord coord = evaluate(layout.reg, reg);
      coord[kCol] = (coord[kCol] & ~op.getDistance()) | side;
      chosen.push_back(elements[*layout.findRegister(coord)]);
    }
    results.push_back(builder.pack(chosen));
  }
  return results;
}

/// A word of the result is a word of the source, shifted.
static Lowered lowerUnpack(ThreadBuilder &builder, UnpackOp op,
                           Operands<UnpackOp> operands) {
  RegisterLayout from = op.getSource().getType().getLayout(),
                 to = op.getType().getLayout();
  SmallVector<Value> pairs;
  for (int reg = 0; reg < to.getNumRegisters(); reg += 2) {
    Coord coord = evaluate(to.reg, reg);
    auto [word, firstBit] =
        findPackedPlace(coord[op.getDim()], op.getElementsPerWord());
    coord[op.getDim()] = word;
    pairs.push_back(
        builder.wrap(operands.getSource()[*from.findRegister(coord)]) >>
        firstBit);
  }
  return {pairs};
}

static Lowered lowerInsert(ThreadBuilder &builder, InsertOp op,
                           Operands<InsertOp> operands) {
  FragmentType piece = op.getPiece().getType();
  SmallVector<Value> whole = builder.unpack(operands.getWhole(), op.getType());
  SmallVector<int> registers =
      *findPieceRegisters(op.getType(), piece, op.getOffset());
  for (auto [reg, element] :
       llvm::zip(registers, builder.unpack(operands.getPiece(), piece)))
    whole[reg] = element;
  return {builder.pack(whole)};
}

static Lowered lowerSlice(ThreadBuilder &builder, SliceOp op,
                          Operands<SliceOp> operands) {
  FragmentType type = op.getSource().getType();
  SmallVector<Value> elements = builder.unpack(operands.getSource(), type),
                     piece;
  SmallVector<int> registers =
      *findPieceRegisters(type, op.getPiece().getType(), op.getOffset());
  for (int reg : registers)
    piece.push_back(elements[reg]);
  int numWarps = op.getPiece().getType().getLayout().getNumWarps();
  Coord offset = toCoord(op.getOffset());
  IntCoord origin = builder.evaluate(
      type.getLayout().warp, builder.getWarp() / numWarps * numWarps,
      {builder.constant(offset[kRow]), builder.constant(offset[kCol])});
  return {builder.pack(piece), {origin[kRow]}, {origin[kCol]}};
}

static Lowered lowerSelect(ThreadBuilder &builder, arith::SelectOp,
                           Operands<arith::SelectOp> operands) {
  SmallVector<Value> parts;
  for (auto [then, otherwise] :
       llvm::zip(operands.getTrueValue(), operands.getFalseValue()))
    parts.push_back(arith::SelectOp::create(
        builder, operands.getCondition().front(), then, otherwise));
  return {parts};
}

void mlir::tilegemm::addFragmentLowerings(Lowerings &lowerings) {
  lowerings.add(lowerFill);
  lowerings.add(lowerPosition);
  lowerings.add(lowerMap);
  lowerings.add(lowerReduce);
  lowerings.add(lowerBroadcast);
  lowerings.add(lowerPair);
  lowerings.add(lowerUnpack);
  lowerings.add(lowerInsert);
  lowerings.add(lowerSlice);
  lowerings.add(lowerSelect);
}
