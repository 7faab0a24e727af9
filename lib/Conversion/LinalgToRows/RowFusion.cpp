//===- RowFusion.cpp - The plan for one rows op ---------------------------===//

#include "RowFusion.h"

#include "Reductions.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Select/RowTiles.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Each reduction that needs the one before it is a pass over the row.
constexpr int kMaxDepth = 4;

RowFusion::RowFusion(linalg::LinalgOp root, const ShapeTable &shapes,
                     std::function<bool(Operation *)> mayJoin, size_t budget)
    : Tracer(shapes), root(root), mayJoin(std::move(mayJoin)), budget(budget),
      builder(root.getLoc(), root.getContext()) {
  builder.setInsertionPointToEnd(&body);
}

//===----------------------------------------------------------------------===//
// What pays
//===----------------------------------------------------------------------===//

SmallVector<unsigned> RowFusion::listRowLoops() const {
  SmallVector<unsigned> loops = space.listLoops(rootPosition);
  for (unsigned loop : listColumnLoops())
    llvm::erase(loops, loop);
  return loops;
}

SmallVector<unsigned> RowFusion::listColumnLoops() const {
  return columns ? space.listLoops(*columns) : SmallVector<unsigned>();
}

double RowFusion::guessPoints(ArrayRef<unsigned> loops) const {
  double points = 1;
  for (unsigned loop : loops) {
    Size size = space.resolve(space.getLoops()[loop].size);
    points *= size.getConstant() * (size.isStatic() ? 1 : kUsualRowSize);
  }
  return points;
}

/// A block has whole rows, so a few long ones would leave the GPU idle. Blocks
/// can share a row that no cluster holds only in a kernel that does nothing but
/// reduce it once.
bool RowFusion::isBetterSharedOut(ArrayRef<unsigned> rows,
                                  ArrayRef<unsigned> along) const {
  constexpr double fewBlocks = 64, manyPoints = 1 << 21;
  SmallVector<unsigned> all = space.listLoops(rootPosition);
  // Neighbours in memory belong to one block.
  bool isAcross = !all.empty() && llvm::is_contained(rows, all.back()) &&
                  all.size() > rows.size();
  double numRows = guessPoints(rows), length = guessPoints(along);
  return numRows / (isAcross ? kWarpSize : 1) < fewBlocks &&
         numRows * length >= manyPoints &&
         (isAcross || length > kLongestClusterRow);
}

/// A broadcast would repeat the work, unless a thread's elements share it.
bool RowFusion::isWorthRecomputing(const LoopNest &nest,
                                   const Access &access) const {
  constexpr double mostRepeats = 4, fewPoints = 1 << 18;
  auto isCostly = [](Operation &op) {
    return isa<math::MathDialect>(op.getDialect()) ||
           isa<arith::DivFOp, arith::RemFOp, tensor::ExtractOp>(op) ||
           op.getNumRegions() > 0;
  };
  SmallVector<unsigned> all = listRowLoops(),
                        own = space.listLoops(access.position);
  all.append(listColumnLoops());
  return llvm::none_of(*nest.body, isCostly) || guessPoints(all) <= fewPoints ||
         guessPoints(all) < mostRepeats * guessPoints(own) ||
         !llvm::is_contained(own, all.back());
}

/// Whether `array` comes of a pooling or its like, and a few elementwise ops.
static bool comesOfWindows(Value array, int steps = 16) {
  auto op = array.getDefiningOp<linalg::LinalgOp>();
  if (!op || steps == 0)
    return false;
  if (op.getNumReductionLoops() > 0)
    return llvm::any_of(op.getIndexingMapsArray(), [](AffineMap map) {
      return !map.isProjectedPermutation(/*allowZeroInResults=*/true);
    });
  for (OpOperand *input : op.getDpsInputOperands())
    if (op.getMatchingIndexingMap(input).isIdentity())
      return comesOfWindows(input->get(), steps - 1);
  return false;
}

/// Lanes that lie along the result would then read far apart, many times over.
bool RowFusion::transposesWindows(const Access &access) const {
  SmallVector<unsigned> own = space.listLoops(access.position),
                        all = space.listLoops(rootPosition);
  return !own.empty() && !all.empty() && own.back() != all.back() &&
         comesOfWindows(access.source);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// Lets the columns stand for the op's reduction loops. The first reduction
/// decides them: those of the root's loops that it does not have, or else new
/// ones.
bool RowFusion::placeReduction(const LoopNest &nest, Position &loops) {
  SmallVector<unsigned> reduced;
  cast<linalg::LinalgOp>(nest.op).getReductionDims(reduced);
  Shape all = getLoopSizes(nest), sizes;
  for (unsigned loop : reduced)
    sizes.push_back(all[loop]);
  Size length = getProduct(sizes);
  SmallVector<unsigned> used = space.listLoops(loops), rest = listRowLoops();
  for (unsigned loop : used)
    llvm::erase(rest, loop);
  if (length.getConstant() > kMaxSize || depth == kMaxDepth)
    return false;

  if (!columns && rest.empty()) {
    Position added;
    for (auto [loop, size] : llvm::zip_equal(reduced, sizes))
      added.push_back(loops[loop] = space.addLoop(size, /*isReduction=*/true));
    columns = space.linearize(added, sizes);
    return true;
  }

  Index along = columns.value_or(Index());
  if (!columns)
    for (unsigned loop : rest) {
      along = along.scale(space.getLoops()[loop].size);
      along.terms.push_back({loop, 1});
    }
  SmallVector<unsigned> columnLoops = space.listLoops(along);
  auto isColumn = [&](unsigned loop) {
    return llvm::is_contained(columnLoops, loop);
  };
  if ((columns && !rest.empty()) || llvm::any_of(used, isColumn) ||
      !space.countsThrough(along, length) ||
      ((!columns || depth > 0) && isBetterSharedOut(used, columnLoops)))
    return false;
  std::optional<Position> parts = space.delinearize(along, sizes);
  if (!parts)
    return false;
  for (auto [loop, part] : llvm::zip_equal(reduced, *parts))
    loops[loop] = part;
  columns = along;
  return true;
}

bool RowFusion::countsColumns(Value scalar) const {
  while (isa_and_nonnull<arith::IndexCastOp, arith::IndexCastUIOp>(
             scalar.getDefiningOp()) &&
         (scalar.getType().isIndex() ||
          scalar.getType().getIntOrFloatBitWidth() >= 32))
    scalar = scalar.getDefiningOp()->getOperand(0);
  return llvm::any_of(indices, [&](const auto &known) {
    return known.second == scalar && space.isSame({known.first}, {*columns});
  });
}

//===----------------------------------------------------------------------===//
// Building the region
//===----------------------------------------------------------------------===//

Value RowFusion::getIndex(const Index &index) {
  for (const auto &[known, scalar] : indices)
    if (space.isSame({known}, {index}))
      return scalar;
  return indices
      .emplace_back(index,
                    body.addArgument(builder.getIndexType(), builder.getLoc()))
      .second;
}

/// An element at constant indices is the same at every point.
static std::optional<Access> getFixedElement(Operation &op) {
  auto extract = dyn_cast<tensor::ExtractOp>(op);
  if (!extract || !isStorable(extract.getTensor()))
    return std::nullopt;
  Access access{extract.getTensor(), {}};
  for (auto [index, size] : llvm::zip_equal(
           extract.getIndices(), extract.getTensor().getType().getShape())) {
    int64_t place = getConstantIntValue(index).value_or(-1);
    if (place < 0 || place >= size)
      return std::nullopt;
    access.position.push_back(Index::getFixed(place));
  }
  return access;
}

LogicalResult RowFusion::cloneBody(const LoopNest &nest, const Position &loops,
                                   const Reduction *reduction,
                                   IRMapping &scalars) {
  for (Operation &op : nest.body->without_terminator()) {
    if (reduction && reduction->isStep(&op))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      scalars.map(index.getResult(), getIndex(loops[index.getDim()]));
    } else if (std::optional<Access> fixed = getFixedElement(op)) {
      FailureOr<Value> element = evaluate(*fixed);
      if (failed(element))
        return failure();
      scalars.map(op.getResult(0), *element);
    } else {
      builder.clone(op, scalars)->walk([&](linalg::IndexOp inner) {
        IRRewriter(inner).replaceOp(inner, getIndex(loops[inner.getDim()]));
      });
    }
  }
  return success();
}

FailureOr<Value> RowFusion::evaluateOperand(const LoopNest &nest,
                                            unsigned operand,
                                            const Position &loops) {
  if (!isa<ShapedType>(nest.operands[operand].getType()))
    return nest.operands[operand];
  Result<Access> access = getOperand(nest, operand, loops);
  if (access.failed())
    return failure();
  return evaluate(*access);
}

FailureOr<SmallVector<Value>> RowFusion::evaluateOp(const LoopNest &nest,
                                                    Position loops,
                                                    ArrayRef<Value> starts) {
  auto op = cast<linalg::LinalgOp>(nest.op);
  bool reduces = llvm::any_of(
      llvm::zip_equal(op.getIteratorTypesArray(), getLoopSizes(nest)),
      [](auto loop) {
        return std::get<0>(loop) == utils::IteratorType::reduction &&
               std::get<1>(loop) != 1;
      });
  std::optional<Reduction> reduction;
  if (reduces &&
      !((reduction = Reduction::match(op)) && placeReduction(nest, loops)))
    return SmallVector<Value>();

  llvm::SaveAndRestore nesting(depth, depth + reduces);
  IRMapping scalars;
  for (BlockArgument argument : nest.body->getArguments()) {
    int64_t output = argument.getArgNumber() - op.getNumDpsInputs();
    if (argument.use_empty())
      continue;
    FailureOr<Value> element =
        output >= 0 && !starts.empty() && starts[output]
            ? starts[output]
            : evaluateOperand(nest, argument.getArgNumber(), loops);
    if (failed(element))
      return failure();
    scalars.map(argument, *element);
  }
  if (failed(
          cloneBody(nest, loops, reduction ? &*reduction : nullptr, scalars)))
    return failure();
  if (!reduction)
    return llvm::map_to_vector(
        nest.body->getTerminator()->getOperands(),
        [&](Value yielded) { return scalars.lookupOrDefault(yielded); });

  if (Value index = reduction->getChosenIndex();
      index && !countsColumns(scalars.lookupOrDefault(index)))
    return failure();
  builder.setLoc(op.getLoc());
  return reduction->build(builder, scalars, getIndex(*columns));
}

/// Both halves are computed at each point, so there must be just two.
FailureOr<Value> RowFusion::evaluateConcat(tensor::ConcatOp op,
                                           const Position &position) {
  auto half = cast<ShapedType>(op.getInputs().front().getType());
  int64_t dim = op.getDim(), length = half.getDimSize(dim);
  if (op.getInputs().size() != 2 || op.getInputs().back().getType() != half ||
      ShapedType::isDynamic(length) || length == 0 ||
      ShapedType::isDynamic(op.getType().getDimSize(dim)))
    return Value();
  std::optional<Position> parts = space.delinearize(position[dim], {2, length});
  if (!parts)
    return Value();

  SmallVector<Value, 2> halves;
  for (Value input : op.getInputs()) {
    for (auto [other, own, whole] :
         llvm::enumerate(shapes.getShape(input), shapes.getShape(op)))
      if (int64_t(other) != dim)
        space.requireEqual(own, whole, op.getLoc(),
                           "the operands of tensor.concat disagree on a size");
    Access access{input, position};
    access.position[dim] = parts->back();
    FailureOr<Value> element = evaluate(access);
    if (failed(element))
      return failure();
    halves.push_back(*element);
  }
  return Value((Int(builder, getIndex(parts->front())) == 0)
                   .select({builder, halves[0]}, halves[1]));
}

/// A kernel of tiles can run its body.
static std::optional<LoopNest> matchRegular(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return std::nullopt;
  Result<LoopNest> nest = matchLoops(structured);
  // What it loads may change before its consumer runs, or as it runs itself.
  if (nest.failed() || holdsOp<memref::LoadOp>(op) ||
      !llvm::all_of(nest->body->without_terminator(),
                    [](Operation &inner) { return isScalarCode(&inner); }))
    return std::nullopt;
  return *nest;
}

FailureOr<Value> RowFusion::evaluateProducer(const Access &access) {
  Operation *op = access.source.getDefiningOp();
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return evaluateConcat(concat, access.position);
  if (std::optional<Access> source = lookThroughView(access))
    return evaluate(*source);
  std::optional<LoopNest> nest = matchRegular(op);
  if (!nest || transposesWindows(access) ||
      (resemblesElementwise(op) && !isWorthRecomputing(*nest, access)))
    return Value();

  unsigned number = cast<OpResult>(access.source).getResultNumber();
  Position loops(nest->getNumLoops());
  for (auto [expr, index] : llvm::zip_equal(
           nest->getOutputMap(number).getResults(), access.position))
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops[loop.getPosition()] = index;
  FailureOr<SmallVector<Value>> scalars = evaluateOp(*nest, loops);
  if (failed(scalars))
    return failure();
  if (scalars->empty())
    return Value();
  for (auto [other, scalar] : llvm::enumerate(*scalars))
    if (scalar && other != number)
      computed[op->getResult(other)].push_back(
          {getOutput(op->getResult(other), nest->getOutputMap(other), loops),
           scalar});
  return (*scalars)[number];
}

FailureOr<Value> RowFusion::addInput(const Access &access) {
  if (!isStorable(access.source))
    return failure();
  Value scalar = body.addArgument(getElementTypeOrSelf(access.source),
                                  access.source.getLoc());
  inputs.push_back({access, scalar});
  return scalar;
}

FailureOr<Value> RowFusion::evaluate(const Access &access) {
  Value array = access.source;
  for (const Element &known : computed[array])
    if (space.isSame(known.access.position, access.position))
      return known.scalar;

  Operation *producer = array.getDefiningOp();
  FailureOr<Value> scalar = Value();
  if (SplatElementsAttr splat; matchPattern(array, m_Constant(&splat))) {
    scalar = Value(
        arith::ConstantOp::create(builder, splat.getSplatValue<TypedAttr>()));
  } else if (isa_and_nonnull<tensor::EmptyOp>(producer)) {
    scalar = Value(arith::ConstantOp::create(
        builder, builder.getZeroAttr(getElementTypeOrSelf(array))));
  } else if (producer && budget > 0 && isa<TensorType>(array.getType()) &&
             mayJoin(producer)) {
    --budget;
    scalar = evaluateProducer(access);
    if (succeeded(scalar) && *scalar)
      members.insert(producer);
  }
  if (succeeded(scalar) && !*scalar)
    scalar = addInput(access);
  if (succeeded(scalar))
    computed[array].push_back({access, *scalar});
  return scalar;
}

LogicalResult RowFusion::build(ArrayRef<Value> starts) {
  std::optional<LoopNest> nest = matchRegular(root);
  if (!nest)
    return failure();
  Shape sizes = getLoopSizes(*nest);
  Position loops(sizes.size());
  for (AffineExpr expr : nest->getOutputMap(0).getResults())
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      rootPosition.push_back(
          loops[loop.getPosition()] =
              space.addLoop(sizes[loop.getPosition()], /*isReduction=*/false));
  FailureOr<SmallVector<Value>> scalars = evaluateOp(*nest, loops, starts);
  if (failed(scalars) || scalars->empty())
    return failure();
  for (auto [number, output] : llvm::enumerate(nest->getOutputs())) {
    if (isa<TensorType>(output.getType()) && output.use_empty())
      continue;
    if (!isStorable(output))
      return failure();
    outputs.push_back({getOutput(output, nest->getOutputMap(number), loops),
                       (*scalars)[number]});
  }

  // A kernel counts rows and columns in 32 bits.
  Size numRows = 1;
  for (unsigned loop : listRowLoops())
    numRows = numRows * space.resolve(space.getLoops()[loop].size);
  int64_t limit =
      kMaxSize * (columns || listRowLoops().size() < 2 ? 1 : kMaxSize);
  return success(!outputs.empty() && outputs.size() <= kMaxOutputs &&
                 numRows.getConstant() <= limit);
}

bool RowFusion::reads(Value array) const {
  return llvm::any_of(inputs, [&](const Element &input) {
    return input.access.source == array;
  });
}

LogicalResult RowFusion::addOutput(Value array) {
  SmallVector<unsigned> rows = listRowLoops(), all = rows;
  SmallVector<unsigned> along = listColumnLoops();
  all.append(along);
  auto isWhole = [&](const Element &element) {
    SmallVector<unsigned> own = space.listLoops(element.access.position);
    auto has = [&](ArrayRef<unsigned> loops) {
      return std::is_permutation(own.begin(), own.end(), loops.begin(),
                                 loops.end());
    };
    // A mere view of an input is free where it is.
    return !(isa<BlockArgument>(element.scalar) &&
             !isa<linalg::LinalgOp>(array.getDefiningOp())) &&
           (has(rows) || (has(all) && !isBetterSharedOut(rows, along))) &&
           llvm::equal(element.access.position,
                       space.resolve(shapes.getShape(array)),
                       [&](const Index &index, const Size &size) {
                         return space.countsThrough(index, size);
                       });
  };
  const auto *whole = llvm::find_if(computed[array], isWhole);
  if (whole == computed[array].end() || outputs.size() == kMaxOutputs ||
      !isStorable(array))
    return failure();
  // Its buffer must be made before it is there to be asked for its sizes.
  for (const Size &size : shapes.getShape(array))
    for (const Unknown &unknown : size.getUnknowns())
      if (members.contains(unknown.value.getDefiningOp()) &&
          unknown.kind == Unknown::Kind::Dim)
        return failure();
  outputs.push_back(*whole);
  return success();
}
