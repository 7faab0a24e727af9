//===- Sink.cpp - Where a tile's sums go ----------------------------------===//

#include "Sink.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tilegemm;

Sink::Sink(ImplicitLocOpBuilder &builder, GemmOp gemm, const ProductPlan &plan,
           ValueRange arguments)
    : builder(builder), gemm(gemm), config(gemm.getConfig()->getValue()),
      plan(plan), outputs(arguments) {
  if (!config.splitsInMemory()) {
    size_t numInputs = gemm.getEpilogueInputs().size();
    epilogue.emplace(builder, gemm, arguments.take_front(numInputs));
    outputs = arguments.slice(numInputs, gemm.getOutputs().size());
    partials = arguments.drop_front(numInputs + outputs.size());
  }

  if (gemm.getReducedDim())
    return;
  Scope scope = plan.warpsPerPiece == 1 ? Scope::Warp : Scope::Warpgroup;
  for (auto [output, tile, count] : plan.staging) {
    auto type =
        SharedType::get(getElementTypeOrSelf(outputs[output]), tile, scope);
    for (int i = 0; i < count; ++i)
      staging[{output, tile.shape[kCol]}].push_back(
          AllocOp::create(builder, type));
  }
}

void Sink::loadInputsUpTo(size_t numPieces, const Work &work) {
  while (epilogue && loaded.size() < std::min(numPieces, plan.pieces.size())) {
    Piece place = plan.pieces[loaded.size()];
    loaded.push_back(epilogue->loadInputs(
        plan.getLayout(place), slice(zeros, work.origin, place).second));
  }
}

/// The epilogue goes piece by piece, so that its inputs need few registers. As
/// far as some are spare, they are loaded ahead.
void Sink::prepare(const Work &work, Value zeroSums) {
  // So many pieces hide the latency of a load.
  constexpr int mostAhead = 2;
  if (gemm.getReducedDim())
    return;
  zeros = zeroSums;
  loaded.clear();
  int spare =
      getRegisterBudget(config, config.getNumWarps(), plan.problem.unfolds())
          .consumer -
      plan.estimateRegisters(config);
  int needed =
      epilogue
          ? epilogue->countInputRegisters(plan.getLayout(plan.pieces.front()))
          : 0;
  numAhead = needed ? std::min(spare / needed, mostAhead) : 0;
  if (plan.atom->readsShared())
    loadInputsUpTo(numAhead, work);
  // After the loop, the registers of a k tile's own sums are spare too.
  if (plan.promotes && needed)
    numAhead +=
        (plan.turn ? plan.turn->getNumRegisters() : plan.countSumRegisters()) /
        needed;
}

void Sink::take(const Work &work, ValueRange parts, Value ring) {
  OpBuilder::InsertionGuard guard(builder);
  SmallVector<Value> sums = completeSums(parts, work, ring);
  if (gemm.getPairDistance())
    sums = pair(sums.front());
  if (gemm.getReducedDim())
    return reduce(work, sums);
  auto matrices = llvm::map_to_vector(
      outputs, [&](Value output) { return clipToGroup(output, work); });
  for (auto [index, place] : llvm::enumerate(plan.pieces)) {
    loadInputsUpTo(index + 1 + numAhead, work);
    auto [pieces, indices] =
        slice(sums, epilogue ? work.origin : work.partial, place);
    if (epilogue)
      pieces = epilogue->apply(pieces, loaded[index]);
    for (auto [output, piece] : llvm::enumerate(pieces))
      store(zeroOutsideGroups(piece, work), output, matrices[output],
            getOwnIndices(matrices[output], indices));
  }
}

/// What an epilogue of pairs takes in place of a sum.
SmallVector<Value> Sink::pair(Value sum) {
  SmallVector<Value> values =
      PairOp::create(builder, sum, gemm.getPairDistance())->getResults();
  auto type = FragmentType::get(builder.getI32Type(), plan.accumulator);
  Value columns = PositionOp::create(builder, type, /*row=*/false);
  values.push_back(buildMap(builder, type, columns, [&](ValueRange column) {
    return Value(Int(builder, column[0]) / gemm.getPairDistance() & 1);
  }));
  return values;
}

/// Nothing but the partials is stored, so there is no need for pieces.
void Sink::reduce(const Work &work, ValueRange sums) {
  const RegisterLayout &layout = plan.accumulator;
  int dim = plan.getDim(*gemm.getReducedDim());
  RegisterLayout ofWarps = layout.reduce(dim, /*keepsWarps=*/true);
  ValueRange terms = epilogue->apply(
      sums, epilogue->loadInputs(layout, work.origin.getIndices()));
  Int size =
      getSizes(builder, outputs.front(), builder.getI32Type()).end()[dim - 2];
  Value places = PositionOp::create(
      builder, FragmentType::get(builder.getI32Type(), layout), dim == kRow);
  TileOrigin part = work.origin;
  part[dim] = part[dim] / layout.getShape()[dim] * ofWarps.getShape()[dim];

  for (auto [term, yielded, partial] : llvm::zip_equal(
           terms, gemm.getEpilogue().front().back().getOperands(), partials)) {
    auto combine = yielded.getDefiningOp<CombineOp>();
    Value masked =
        buildMap(builder, cast<FragmentType>(term.getType()), {term, places},
                 [&](ValueRange each) {
                   Value neutral = arith::ConstantOp::create(
                       builder, combine.getNeutralElement());
                   return Value((work.origin[dim] + each[1] < size)
                                    .select({builder, each[0]}, neutral));
                 });
    StoreOp::create(builder,
                    buildReduce(builder, combine.getKind(), masked, ofWarps),
                    partial, part.getIndices(), /*alignment=*/1);
  }
}

Value Sink::clipToGroup(Value matrix, const Work &work) {
  if (!work.endOfGroup)
    return matrix;
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(builder, builder.getLoc(), matrix);
  sizes[plan.dimOfA] =
      Value(Int(builder, work.endOfGroup).to(builder.getIndexType()));
  OpFoldResult zero = builder.getIndexAttr(0), one = builder.getIndexAttr(1);
  return memref::SubViewOp::create(builder, matrix, {zero, zero}, sizes,
                                   {one, one});
}

Value Sink::zeroOutsideGroups(Value piece, const Work &work) {
  if (!work.isInGroup)
    return piece;
  return arith::SelectOp::create(
      builder, work.isInGroup, piece,
      buildZeros(builder, cast<FragmentType>(piece.getType())));
}

ValueRange Sink::completeSums(ValueRange sums, const Work &work, Value ring) {
  if (config.splitsInCluster()) {
    auto total = ClusterSumOp::create(builder, ring, sums);
    auto branch =
        scf::IfOp::create(builder, total.getOwned(), /*withElseRegion=*/false);
    builder.setInsertionPoint(branch.thenYield());
    return total.getSums();
  }
  if (work.isWhole) {
    auto branch =
        scf::IfOp::create(builder, work.isWhole, /*withElseRegion=*/true);
    builder.setInsertionPoint(branch.elseYield());
    for (auto [sum, partial] : llvm::zip(sums, partials))
      StoreOp::create(builder, sum, partial, work.partial.getIndices(),
                      kMaxVectorBytes);
    builder.setInsertionPoint(branch.thenYield());
  }
  return sums;
}

std::pair<SmallVector<Value>, SmallVector<Value>>
Sink::slice(ValueRange sums, const TileOrigin &origin, Piece place) {
  Type i32 = builder.getI32Type();
  SmallVector<Value> pieces;
  SliceOp last;
  for (Value sum : sums) {
    auto type =
        FragmentType::get(cast<FragmentType>(sum.getType()).getElementType(),
                          plan.getLayout(place));
    last = SliceOp::create(builder, type, i32, i32, sum,
                           ArrayRef<int>(place.offset));
    pieces.push_back(last.getPiece());
  }
  Value row = origin.row + last.getRow(), col = origin.col + last.getCol();
  return {pieces, origin.at(row, col)};
}

void Sink::store(Value piece, unsigned output, Value matrix,
                 ValueRange indices) {
  int alignment = epilogue
                      ? gemm.getAssumedAlignment(
                            gemm.getOutputs().getBeginOperandIndex() + output)
                      : kMaxVectorBytes;
  if (config.epilogue == EpilogueMode::Direct) {
    StoreOp::create(builder, piece, matrix, indices, alignment);
  } else if (config.epilogue == EpilogueMode::Shuffle) {
    buildWideStore(builder, piece, matrix, indices, alignment);
  } else {
    SmallVector<Value> &buffers =
        staging[{output, cast<FragmentType>(piece.getType()).getShape()[kCol]}];
    WriteOp::create(builder, piece, buffers.front(), ArrayRef{0, 0});
    CopyOp::create(builder, buffers.front(), ValueRange(), matrix, indices,
                   alignment, /*multicast=*/nullptr);
    std::rotate(buffers.begin(), buffers.begin() + 1, buffers.end());
  }
}
