//===- KLoop.cpp - The one loop that multiplies ---------------------------===//

#include "KLoop.h"

#include "Fragments.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Utils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

KLoop::KLoop(ImplicitLocOpBuilder &builder, GemmOp gemm,
             const ProductPlan &plan, ValueRange operands, Int depth)
    : builder(builder), gemm(gemm), config(gemm.getConfig()->getValue()),
      plan(plan), depth(depth) {
  size_t numFactorTiles = size_t(plan.numParts) * plan.numFactors;
  for (auto [number, value] : llvm::enumerate(operands)) {
    auto [role, owner] = gemm.getOperandRole(number);
    int dim = plan.getDim(owner);
    if (role == OperandRole::Factor)
      factors.push_back(
          {value, dim, plan.problem.getOperand(owner).group,
           Prologue(builder, gemm, owner, value, dim, plan.problem.k)});
    if (role == OperandRole::Places)
      factors.front().matrix =
          PickOp::create(builder, operands.front(), value, dim);
    if (!OperandRole{role}.isBesideFactor())
      continue;
    Side &side = factors[owner].sides.emplace_back(
        Side{SideInput(builder, gemm->getOpOperand(number), value, dim), role});
    const auto *tile = llvm::find(plan.sideTiles, number);
    side.number = number;
    if (tile != plan.sideTiles.end())
      side.tile = numFactorTiles + (tile - plan.sideTiles.begin());
  }
  for (Factor &factor : factors) {
    SmallVector<SideInput> inputs;
    for (const Side &side : factor.sides)
      if (side.role == OperandRole::PrologueInput)
        inputs.push_back(side.input);
    // Padding may have rounded A's K up to a whole vector.
    factor.masks = factor.prologue.needsMask(
        std::lcm(config.tile[2], kMaxVectorBytes), inputs);
  }

  SmallVector<Type> tiles;
  for (auto [index, tile] : llvm::enumerate(plan.stage)) {
    size_t number = index < numFactorTiles
                        ? index % factors.size()
                        : plan.sideTiles[index - numFactorTiles];
    tiles.push_back(
        SharedType::get(getElementTypeOrSelf(operands[number]), tile));
  }
  ring = AllocOp::create(builder,
                         RingType::get(builder.getContext(), config.stages,
                                       tiles, Filler::Threads));
}

TileOrigin KLoop::locate(const Factor &factor, TileOrigin origin, Int k) {
  origin[1 - factor.dim] = k;
  return origin;
}

/// The layout of as much of the factor as one load of the side serves.
RegisterLayout KLoop::getLayout(const Factor &factor, const Side &side) const {
  if (side.role == OperandRole::Scale)
    return plan.accumulator.reduce(1 - factor.dim);
  if (side.role == OperandRole::PrologueInput)
    return *plan.fragments[factor.dim];
  return plan.atom->getOperandLayout(plan.accumulator, factor.dim,
                                     plan.sliceDepth);
}

scf::ForOp KLoop::build(const Work &work, Value cursor, Value zeros) {
  for (Factor &factor : factors)
    for (Side &side : factor.sides)
      if (side.input.isSameAlongK())
        side.loaded = side.input.load(getLayout(factor, side),
                                      locate(factor, work.origin, work.firstK));

  SmallVector<Value> initial(factors.size(), zeros);
  initial.front() = cursor;
  auto loop = scf::ForOp::create(builder, work.firstK, work.endK,
                                 Int::get(builder, config.tile[2]), initial);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  Int k(builder, loop.getInductionVar());
  Value at = loop.getRegionIterArg(0);
  SmallVector<Value> next(loop.getRegionIterArgs().drop_front());

  fillStage(work, k, at);
  Stage stage{{}, work.origin, k};
  // Scales from global memory take long, and wgmma leaves threads idle.
  bool loadsFirst = plan.atom->readsShared();
  if (loadsFirst)
    loadSides(stage, 0, /*scales=*/true, /*fromRing=*/false);
  stage.tiles = WaitOp::create(builder, ring, at).getTiles();
  loadSides(stage, 0, /*scales=*/true, /*fromRing=*/true);
  SmallVector<Turn, 0> turns = listTurns(next, zeros);
  for (Turn &turn : turns) {
    if (&turn != &turns.front())
      turn.spent = (&turn - 1)->sums.front();
    multiply(stage, turn);
    if (&turn == &turns.back())
      ReleaseOp::create(builder, ring, at);
    if (!loadsFirst)
      loadSides(stage, 0, /*scales=*/true, /*fromRing=*/false);
    if (plan.promotes)
      promote(turn, next);
    else
      next = turn.sums;
  }
  next.insert(next.begin(), AdvanceOp::create(builder, ring, at));
  scf::YieldOp::create(builder, next);
  return loop;
}

SmallVector<KLoop::Turn, 0> KLoop::listTurns(ValueRange totals, Value zeros) {
  if (!plan.turn)
    return {Turn{plan.promotes ? SmallVector<Value>(totals.size(), zeros)
                               : SmallVector<Value>(totals)}};
  if (*plan.turn != plan.accumulator)
    zeros =
        buildZeros(builder, FragmentType::get(gemm.getSumType(), *plan.turn));
  SmallVector<Turn, 0> turns;
  for (size_t product : llvm::seq(totals.size()))
    for (int column = 0; column < config.tile[kCol];
         column += plan.turn->getShape()[kCol])
      turns.push_back({{zeros}, product, column});
  return turns;
}

void KLoop::fillStage(const Work &work, Int k, Value cursor) {
  ValueRange tiles = AcquireOp::create(builder, ring, cursor).getTiles();
  auto copy = [&](Value matrix, unsigned number, const TileOrigin &at,
                  Value tile, DenseI32ArrayAttr multicast) {
    // TMA's alignment says nothing of sizes, so it is not the op's promise.
    bool isByTma =
        config.copy == CopyMode::Tma &&
        !(number < factors.size() && plan.problem.isGathered(number));
    int alignment = isByTma ? 1 : gemm.getAssumedAlignment(number);
    CopyOp::create(builder, matrix, getOwnIndices(matrix, at.getIndices()),
                   tile, ValueRange(), alignment, multicast);
  };

  TileOrigin origin = work.origin;
  Int first = k;
  if (plan.problem.ragged == Ragged::K) {
    // Such a factor is a batch of k tiles, one from each step on. The group's
    // last one starts before the edge, so that what lies past the end is not
    // read, and as many zeros come first.
    origin.batch = {k};
    // A skewed loop also copies past its end, where nothing is left.
    Int left = work.endK.max(k) - k;
    first = left.min(config.tile[2]) - config.tile[2];
  }
  for (int part = 0; part < plan.numParts; ++part) {
    if (part > 0)
      first = depth + first;
    // After a swap, the weights come first still, as they take the longest.
    for (int dim : {kRow, kCol})
      for (auto [number, factor] : llvm::enumerate(factors)) {
        int sharers = config.cluster[1 - dim],
            step = dim == kRow ? config.cluster[kRow] : 1;
        if (factor.dim == dim)
          copy(factor.matrix, number,
               locate(factor, origin, first / factor.group),
               tiles[part * factors.size() + number],
               sharers > 1 ? builder.getDenseI32ArrayAttr({sharers, step})
                           : nullptr);
      }
  }
  for (const Factor &factor : factors)
    for (const Side &side : factor.sides)
      if (side.tile)
        copy(side.input.getValue(), side.number,
             locate(factor, origin, k / side.input.getGroupSize()),
             tiles[*side.tile], /*multicast=*/nullptr);
  CommitOp::create(builder, ring, cursor);
}

void KLoop::loadSides(const Stage &stage, int offset, bool scales,
                      bool fromRing) {
  for (Factor &factor : factors)
    for (Side &side : factor.sides) {
      int64_t group = side.input.getGroupSize();
      bool isInGroupBefore =
          offset % group != 0 && group % plan.sliceDepth == 0 &&
          (group % config.tile[2] == 0 || config.tile[2] % group == 0);
      if (side.input.isSameAlongK() || isInGroupBefore ||
          side.tile.has_value() != fromRing ||
          (side.role == OperandRole::Scale) != scales)
        continue;
      RegisterLayout layout = getLayout(factor, side);
      side.loaded =
          fromRing ? side.input.read(stage.tiles[*side.tile], layout, offset)
                   : side.input.load(layout, locate(factor, stage.origin,
                                                    stage.k + offset));
    }
}

/// The reads come together, so that the pipeline can move them ahead as one.
KLoop::Slice KLoop::readSlice(const Stage &stage, Term term, int offset) {
  Slice slice;
  for (auto [number, factor] : llvm::enumerate(factors)) {
    int part = number ? term.partOfB : term.partOfA;
    Value operand = stage.tiles[part * factors.size() + number];
    if (const std::optional<RegisterLayout> &layout =
            plan.fragments[factor.dim])
      operand = ReadOp::create(
          builder,
          FragmentType::get(getElementTypeOrSelf(factor.matrix),
                            factor.prologue.getStoredLayout(*layout)),
          operand,
          ArrayRef<int>(Coord::along(factor.dim, 0, offset / factor.group)));
    slice.push_back({operand});
  }
  for (bool fromRing : {true, false})
    loadSides(stage, offset, /*scales=*/false, fromRing);
  for (auto [read, factor] : llvm::zip_equal(slice, factors))
    for (const Side &side : factor.sides)
      if (side.role != OperandRole::Scale)
        read.push_back(side.loaded);
  return slice;
}

void KLoop::multiplySlice(const Stage &stage, const Slice &slice, int offset,
                          Turn &turn) {
  SmallVector<Value> operands;
  for (auto [number, read, factor] : llvm::enumerate(slice, factors))
    operands.push_back(gemm.getPrologue(number)
                           ? factor.prologue.apply(
                                 read.front(), *plan.fragments[factor.dim],
                                 locate(factor, stage.origin, stage.k + offset),
                                 ArrayRef(read).drop_front(), factor.masks)
                           : read.front());
  for (Value &sum : turn.sums)
    if (plan.atom->readsShared() && !isa<PendingType>(sum.getType()))
      sum = MmaStartOp::create(builder, sum, turn.spent);

  for (auto [index, sum] : llvm::enumerate(turn.sums)) {
    size_t number = 1 + turn.firstProduct + index;
    std::pair a(operands.front(), gemm.getUnsignedA()),
        b(operands[number], gemm.getUnsignedB());
    if (plan.dimOfA == kCol)
      std::swap(a, b);
    Value metadata = gemm.isSparse() ? slice[number].back() : nullptr;
    auto mma =
        MmaOp::create(builder, static_cast<Instruction>(plan.atom->kind),
                      a.first, b.first, sum, metadata, a.second, b.second);
    if (plan.atom->readsShared() && plan.sliceDepth < config.tile[2])
      mma->setAttr(MmaOp::kFirstKAttrName, builder.getI64IntegerAttr(offset));
    if (plan.turn && *plan.turn != plan.accumulator)
      mma->setAttr(MmaOp::kFirstNAttrName,
                   builder.getI64IntegerAttr(turn.firstColumn));
    sum = mma;
  }
}

/// Whether a prologue might fold away, so that wgmma takes the very registers
/// that were read. They must then not be read ahead.
bool KLoop::mayPassThrough() {
  int bytes = plan.atom->type->getBytes();
  auto isAsWide = [&](Value array) {
    return getSizeInBytes(getElementTypeOrSelf(array)) == bytes;
  };
  return !gemm.getFactorType(0).isF32() &&
         llvm::any_of(factors, [&](const Factor &factor) {
           return plan.fragments[factor.dim] &&
                  ((factor.group == 1 && isAsWide(factor.matrix)) ||
                   llvm::any_of(factor.sides, [&](const Side &side) {
                     return !side.input.isSameAlongK() &&
                            side.input.getGroupSize() == 1 &&
                            isAsWide(side.input.getValue());
                   }));
         });
}

void KLoop::multiply(const Stage &stage, Turn &turn) {
  // tg-pipeline reads ahead for mma.sync, but no pass does for wgmma.
  int numAhead = plan.atom->readsShared() && !mayPassThrough();
  int numSlices = config.tile[2] / plan.sliceDepth;
  for (Term term : listTerms(plan.numParts)) {
    SmallVector<Slice, 0> slices;
    for (int index = 0; index < numSlices; ++index) {
      while (int(slices.size()) < std::min(index + 1 + numAhead, numSlices))
        slices.push_back(
            readSlice(stage, term, slices.size() * plan.sliceDepth));
      multiplySlice(stage, slices[index], index * plan.sliceDepth, turn);
    }
  }
  if (plan.atom->readsShared())
    for (Value &sum : turn.sums)
      sum = MmaWaitOp::create(builder, sum);
}

void KLoop::promote(const Turn &turn, MutableArrayRef<Value> totals) {
  auto type = cast<FragmentType>(turn.sums.front().getType());
  bool isWhole = type.getLayout() == plan.accumulator;
  Coord offset(0, turn.firstColumn);
  auto cut = [&](Value whole) -> Value {
    Type i32 = builder.getI32Type();
    return isWhole ? whole
                   : SliceOp::create(builder, type, i32, i32, whole,
                                     ArrayRef<int>(offset))
                         .getPiece();
  };
  auto addScaled = [&](ValueRange each) -> Value {
    Value scale = arith::MulFOp::create(builder, each[2], each[3]);
    return math::FmaOp::create(builder, each[1], scale, each[0]);
  };

  for (auto [index, part] : llvm::enumerate(turn.sums)) {
    size_t product = turn.firstProduct + index;
    SmallVector<Value> terms = {cut(totals[product]), part};
    for (size_t number : {size_t(0), 1 + product})
      for (const Side &side : factors[number].sides)
        if (side.role == OperandRole::Scale)
          terms.push_back(
              cut(broadcastTo(builder, side.loaded, plan.accumulator)));
    Value sum = plan.problem.scaleDepth
                    ? buildMap(builder, type, terms, addScaled)
                    : buildSum(builder, terms[0], part);
    totals[product] = isWhole ? sum
                              : InsertOp::create(builder, sum, totals[product],
                                                 ArrayRef<int>(offset));
  }
}
