//===- RowKernel.cpp - The tile program of a rows op ----------------------===//
//
//   for each stage of reductions
//     for each tile of the row: load, map, and combine with the tiles before
//     reduce
//   for each tile of the row: load, map and store
//
// Each map starts again from the inputs and the reductions so far. If one tile
// holds the row, there are no loops, the loads are shared, and CSE later finds
// what the maps have in common. So too if the tiles of a cluster's blocks hold
// it between them.
//
//===----------------------------------------------------------------------===//

#include "RowKernel.h"

#include "Fragments.h"
#include "TileGrid.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Stages.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// What a map's region knows of its element.
struct Point {
  /// The op's values.
  IRMapping &scalars;
  /// Whether the element is within the last column.
  Int isInRow;
  /// The elements of the fragments that were given besides.
  ValueRange extras;
};

class RowKernel {
public:
  RowKernel(ImplicitLocOpBuilder &builder, RowsOp op, const RowLoops &loops,
            const RowWork &work, const IRMapping &captured);
  void build();

private:
  using Step = function_ref<SmallVector<Value>(Int column, ValueRange carried)>;
  using Results = function_ref<SmallVector<Value>(const Point &)>;

  SmallVector<Value> forEachTile(ValueRange initial, Step step);
  RegisterLayout getAccessLayout(unsigned array);
  bool isKept(unsigned input);
  Value load(unsigned input, Int column);
  void store(Value fragment, unsigned output, Int column);
  void mapIndices(int dim, Int index, IRMapping &scalars);
  void cloneRegion(IRMapping &scalars, Int isInside);
  /// Without a column, the map has an element for each row.
  SmallVector<Value> buildMap(std::optional<Int> column, ValueRange extras,
                              Results results);
  Value reduce(arith::AtomicRMWKind kind, Value terms);
  void buildStage(MutableArrayRef<CombineOp> stage);
  void buildOutputs(std::optional<Int> column);

  ImplicitLocOpBuilder &builder;
  RowsOp op;
  const RowLoops &loops;
  const RowWork &work;
  const IRMapping &captured;
  RegisterLayout layout, ofRows;
  SmallVector<Value> symbols, views;
  SmallVector<Int, 2> sizes;
  TileOrigin origin;
  /// The inputs and reductions with an element for each row.
  llvm::MapVector<Value, Value> perRow;
  /// The other inputs, for the present tile.
  llvm::MapVector<Value, Value> loaded;
};
} // namespace

bool mlir::tilegemm::combinesInF64(RowsOp op) {
  return llvm::any_of(op.getBody()->getOps<CombineOp>(), [](CombineOp combine) {
    return combine.getType().isF64();
  });
}

/// The sizes of what the kernel visits.
static SmallVector<Int, 2> measure(ImplicitLocOpBuilder &builder, RowsOp op,
                                   const RowLoops &loops, const RowWork &work,
                                   ValueRange symbols, Type type) {
  SmallVector<Int, 2> sizes;
  for (ArrayRef<int64_t> group : loops.groups)
    sizes.push_back(
        evaluate(builder, countPoints(op.getLoopSizes(), group), symbols)
            .to(type));
  if (work.share == RowWork::Rest)
    sizes[kCol] =
        Int::get(
            builder,
            cast<MemRefType>(work.partials.front().getType()).getDimSize(kCol))
            .to(type);
  return sizes;
}

/// A block that reduces starts at its part's first tile.
static TileGrid getGrid(ImplicitLocOpBuilder &builder, RowsOp op,
                        const RowTile &tile, SmallVector<Int, 2> sizes) {
  Coord shape = tile.layout.getShape();
  if (op.getColumns())
    sizes[kCol] = Int::get(builder, tile.numParts * shape[kCol])
                      .to(Value(sizes[kCol]).getType());
  return {sizes, shape};
}

/// Clamping a row's length changes nothing, but shows LLVM that most elements
/// need no mask.
static SmallVector<Value> getSymbols(ImplicitLocOpBuilder &builder, RowsOp op,
                                     const RowLoops &loops, const RowWork &work,
                                     const IRMapping &captured) {
  SmallVector<Value> symbols = llvm::map_to_vector(
      op.getSymbols(), [&](Value symbol) { return captured.lookup(symbol); });
  auto length = dyn_cast<AffineSymbolExpr>(
      countPoints(op.getLoopSizes(), loops.groups[kCol]));
  if (length && work.lengths) {
    Value &symbol = symbols[length.getPosition()];
    symbol =
        Int(builder, symbol).max(work.lengths->first).min(work.lengths->second);
  }
  return symbols;
}

RowKernel::RowKernel(ImplicitLocOpBuilder &builder, RowsOp op,
                     const RowLoops &loops, const RowWork &work,
                     const IRMapping &captured)
    : builder(builder), op(op), loops(loops), work(work), captured(captured),
      layout(work.tile.layout), ofRows(layout.reduce(kCol)),
      symbols(getSymbols(builder, op, loops, work, captured)),
      sizes(measure(builder, op, loops, work, symbols, builder.getI32Type())),
      origin(getGrid(builder, op, work.tile, sizes)
                 .locate(getBlockIndex(builder))) {
  for (auto [number, array] : llvm::enumerate(op.getArrays()))
    views.push_back(UnfoldOp::create(builder, captured.lookup(array), symbols,
                                     loops.getWindows(op, number)));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// The tile's layout, with the registers in the order of the array's vectors.
RegisterLayout RowKernel::getAccessLayout(unsigned array) {
  RegisterLayout own = op.isPerRow(array) ? ofRows : layout;
  int dim =
      getContiguousDim(cast<MemRefType>(views[array].getType())).value_or(kCol);
  auto vector = llvm::find_if(own.reg, [&](const Digit &digit) {
    return digit.dim == dim && digit.stride == 1;
  });
  if (vector != own.reg.end())
    std::rotate(own.reg.begin(), vector, std::next(vector));
  return {own.reg, own.lane, own.warp};
}

static Value repack(ImplicitLocOpBuilder &builder, Value fragment,
                    const RegisterLayout &layout) {
  auto type = FragmentType::get(
      cast<FragmentType>(fragment.getType()).getElementType(), layout);
  return type == fragment.getType() ? fragment
                                    : RepackOp::create(builder, type, fragment);
}

Value RowKernel::load(unsigned input, Int column) {
  auto type = FragmentType::get(getElementTypeOrSelf(views[input]),
                                getAccessLayout(input));
  return repack(builder,
                LoadOp::create(builder, type, views[input],
                               origin.at(origin.row, column),
                               work.alignments[input], /*any_edges=*/true),
                op.isPerRow(input) ? ofRows : layout);
}

void RowKernel::store(Value fragment, unsigned output, Int column) {
  unsigned array = op.getInputs().size() + output;
  StoreOp::create(builder, repack(builder, fragment, getAccessLayout(array)),
                  views[array], origin.at(origin.row, column),
                  work.alignments[array]);
}

/// Whether an input stays in registers from one stage to the next. Those that
/// would crowd out other blocks come from the cache again: what all rows share,
/// and what is widened to 64 bits, unless it is read across memory.
bool RowKernel::isKept(unsigned input) {
  constexpr int fewElements = 16;
  auto type = cast<MemRefType>(views[input].getType());
  return !work.tile.streams &&
         (layout.getNumRegisters() <= fewElements ||
          getContiguousDim(type) == kRow ||
          (type.getStridesAndOffset().first[kRow] != 0 && !combinesInF64(op)));
}

SmallVector<Value> RowKernel::forEachTile(ValueRange initial, Step step) {
  auto loadInputs = [&](Int column) {
    for (unsigned input : llvm::seq(op.getInputs().size())) {
      Value element = op.getBody()->getArgument(op.getNumLoops() + input);
      if (!op.isPerRow(input) && work.share != RowWork::Rest &&
          !(loaded.contains(element) && isKept(input)))
        loaded[element] = load(input, column);
    }
  };
  if (!work.tile.streams) {
    loadInputs(origin.col);
    return step(origin.col, initial);
  }
  Int stride = Int::get(builder, work.tile.numParts * layout.getShape()[kCol]);
  auto loop = scf::ForOp::create(
      builder, origin.col, sizes[kCol], stride, initial,
      [&](OpBuilder &, Location, Value index, ValueRange carried) {
        loadInputs({builder, index});
        scf::YieldOp::create(builder, step({builder, index}, carried));
      });
  loop.setUnsignedCmp(true);
  return loop.getResults();
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

void RowKernel::mapIndices(int dim, Int index, IRMapping &scalars) {
  for (int64_t loop : llvm::reverse(loops.groups[dim])) {
    Int own = index;
    if (loop != loops.groups[dim].front()) {
      Int size = evaluate(builder, op.getLoopSizes().getResult(loop), symbols)
                     .to(builder.getI32Type())
                     .max(1);
      own = index % size;
      index = index / size;
    }
    scalars.map(op.getBody()->getArgument(loop),
                Value(own.to(builder.getIndexType())));
  }
}

/// Copies each op whose operands are known by now. Past an edge they are
/// arbitrary, so there nothing may load, loop or fail.
void RowKernel::cloneRegion(IRMapping &scalars, Int isInside) {
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (isa<CombineOp>(inner) ||
        !llvm::all_of(getUsedValues(&inner),
                      [&](Value used) { return scalars.contains(used); }))
      continue;
    if (auto assertion = dyn_cast<cf::AssertOp>(inner)) {
      Value holds = (isInside == 0) | scalars.lookup(assertion.getArg());
      builder.clone(inner)->setOperand(0, holds);
    } else if (inner.getNumRegions() == 0 && isMemoryEffectFree(&inner)) {
      builder.clone(inner, scalars);
    } else {
      auto branch = scf::IfOp::create(
          builder, isInside,
          [&](OpBuilder &, Location) {
            scf::YieldOp::create(builder,
                                 builder.clone(inner, scalars)->getResults());
          },
          [&](OpBuilder &, Location) {
            scf::YieldOp::create(
                builder,
                llvm::map_to_vector(inner.getResultTypes(), [&](Type type) {
                  return Value(arith::ConstantOp::create(
                      builder, builder.getZeroAttr(type)));
                }));
          });
      scalars.map(inner.getResults(), branch.getResults());
    }
  }
}

static void dropUnusedInputs(MapOp map) {
  eraseDeadOps(map);
  for (unsigned input : llvm::reverse(llvm::seq(map.getInputs().size())))
    if (map.getBody()->getArgument(input).use_empty() &&
        map.getInputs().size() > 1) {
      map.getBody()->eraseArgument(input);
      map.getInputsMutable().erase(input);
    }
}

SmallVector<Value> RowKernel::buildMap(std::optional<Int> column,
                                       ValueRange extras, Results results) {
  const RegisterLayout &own = column ? layout : ofRows;
  SmallVector<Value> fragments, keys;
  for (bool isRow : {true, false})
    fragments.push_back(PositionOp::create(
        builder, FragmentType::get(builder.getI32Type(), own), isRow));
  for (auto [key, fragment] : perRow) {
    keys.push_back(key);
    fragments.push_back(broadcastTo(builder, fragment, own));
  }
  if (column)
    for (auto [key, fragment] : loaded) {
      keys.push_back(key);
      fragments.push_back(fragment);
    }
  llvm::append_range(fragments, extras);

  // The results' types are known only once the body is built.
  auto region = std::make_unique<Region>(builder.getBlock()->getParentOp());
  SmallVector<Type> types;
  {
    OpBuilder::InsertionGuard guard(builder);
    Block *body = builder.createBlock(region.get());
    for (Value fragment : fragments)
      body->addArgument(cast<FragmentType>(fragment.getType()).getElementType(),
                        builder.getLoc());
    IRMapping scalars = captured;
    scalars.map(keys, body->getArguments().drop_front(2));
    Int row = origin.row + Value(body->getArgument(kRow));
    mapIndices(kRow, row, scalars);
    Int isInRow(builder, arith::ConstantIntOp::create(builder, 1, 1));
    if (column) {
      Int at = *column + Value(body->getArgument(kCol));
      std::optional<int64_t> length = getConstantIntValue(Value(sizes[kCol]));
      if (!length || *length % layout.getShape()[kCol])
        // A row ends with a vector, whose elements share the comparison.
        isInRow = (at & -work.tile.width) < sizes[kCol];
      if (work.share != RowWork::Rest)
        mapIndices(kCol, at, scalars);
    }
    cloneRegion(scalars, (row < sizes[kRow]) & isInRow);
    SmallVector<Value> yielded = results(
        {scalars, isInRow, body->getArguments().take_back(extras.size())});
    YieldOp::create(builder, yielded);
    for (Value value : yielded)
      types.push_back(FragmentType::get(value.getType(), own));
  }
  auto map = MapOp::create(builder, types, fragments);
  map.getRegion().takeBody(*region);
  dropUnusedInputs(map);
  return map.getResults();
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

/// In a cluster, each warp reduces its own terms, and then those of all warps.
Value RowKernel::reduce(arith::AtomicRMWKind kind, Value terms) {
  if (!work.tile.isOfCluster())
    return buildReduce(builder, kind, terms, ofRows);
  Type element = cast<FragmentType>(terms.getType()).getElementType();
  int numWarps = layout.getNumWarps(), numBlocks = work.tile.numParts;
  auto atStart =
      ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), builder.getBlock());
  Value shares = AllocOp::create(
      atStart,
      SharedType::get(element,
                      {{1, numBlocks * numWarps}, getSizeInBytes(element), {}},
                      Scope::Block));
  ClusterGatherOp::create(builder,
                          buildReduce(builder, kind, terms,
                                      layout.reduce(kCol, /*keepsWarps=*/true)),
                          shares);
  RegisterLayout all(
      {{numBlocks, kCol, numWarps}},
      {{numWarps, kCol, 1}, Digit::broadcast(kWarpSize / numWarps)},
      {Digit::broadcast(numWarps)});
  return buildReduce(builder, kind,
                     ReadOp::create(builder, FragmentType::get(element, all),
                                    shares, ArrayRef{0, 0}),
                     ofRows);
}

void RowKernel::buildStage(MutableArrayRef<CombineOp> stage) {
  SmallVector<Value> neutrals, initial;
  for (CombineOp combine : stage) {
    neutrals.push_back(
        arith::ConstantOp::create(builder, combine.getNeutralElement()));
    if (work.tile.streams)
      initial.push_back(
          FillOp::create(builder, FragmentType::get(combine.getType(), layout),
                         neutrals.back()));
  }
  auto step = [&](Int column, ValueRange carried) {
    SmallVector<Value> extras = carried;
    if (work.share == RowWork::Rest)
      for (Value partial : work.partials)
        extras.push_back(LoadOp::create(
            builder, FragmentType::get(getElementTypeOrSelf(partial), layout),
            captured.lookup(partial), origin.at(origin.row, column),
            /*alignment=*/1));
    return buildMap(column, extras, [&](const Point &point) {
      SmallVector<Value> terms;
      for (auto [number, combine] : llvm::enumerate(stage)) {
        Value term = work.share == RowWork::Rest
                         ? point.extras[carried.size() + number]
                         : point.scalars.lookup(combine->getOperand(0));
        term = point.isInRow.select({builder, term}, neutrals[number]);
        terms.push_back(carried.empty()
                            ? term
                            : arith::getReductionOp(
                                  combine.getKind(), builder, builder.getLoc(),
                                  point.extras[number], term));
      }
      return terms;
    });
  };

  for (auto [combine, terms] :
       llvm::zip_equal(stage, forEachTile(initial, step)))
    perRow[combine] = reduce(combine.getKind(), terms);
}

/// Those with an element for each column, or else the others.
void RowKernel::buildOutputs(std::optional<Int> column) {
  SmallVector<unsigned> outputs;
  for (unsigned output : llvm::seq(op.getOutputs().size()))
    if (op.isPerRow(op.getInputs().size() + output) == !column)
      outputs.push_back(output);
  if (outputs.empty())
    return;
  SmallVector<Value> fragments = buildMap(column, {}, [&](const Point &point) {
    return llvm::map_to_vector(outputs, [&](unsigned output) {
      return point.scalars.lookup(op.getBody()->back().getOperand(output));
    });
  });
  // Of a cluster's blocks, only the first is within the edge of one column.
  for (auto [output, fragment] : llvm::zip_equal(outputs, fragments))
    store(fragment, output, column.value_or(origin.col));
}

void RowKernel::build() {
  // These come before any barrier, since an output may be the same view.
  for (unsigned input : llvm::seq(op.getInputs().size()))
    if (op.isPerRow(input))
      perRow[op.getBody()->getArgument(op.getNumLoops() + input)] =
          load(input, Int::get(builder, 0));
  SmallVector<SmallVector<CombineOp>> stages = listStages(op);
  for (MutableArrayRef<CombineOp> stage : stages)
    buildStage(stage);

  if (work.share == RowWork::Parts) {
    Int part = origin.col / layout.getShape()[kCol];
    for (auto [combine, partial] :
         llvm::zip_equal(stages.front(), work.partials))
      StoreOp::create(builder, perRow[combine], captured.lookup(partial),
                      origin.at(origin.row, part), /*alignment=*/1);
    return;
  }
  buildOutputs(std::nullopt);
  forEachTile({}, [&](Int column, ValueRange) {
    buildOutputs(column);
    return SmallVector<Value>();
  });
}

void mlir::tilegemm::launchRowKernel(ImplicitLocOpBuilder &builder, RowsOp op,
                                     const RowLoops &loops, const RowWork &work,
                                     KernelModules &modules) {
  SetVector<Value> used = getUsedValues(op);
  used.insert_range(work.partials);
  Captures captures(used);
  ImplicitLocOpBuilder inside(op.getLoc(), op.getContext());
  Config config = op.getConfig()->getValue();
  if (work.tile.blocksPerSM > 1)
    config.blocksPerSM = work.tile.blocksPerSM;
  gpu::GPUFuncOp kernel =
      startKernel(inside, "rows", captures.getArguments().getTypes(),
                  work.tile.layout.getNumWarps(), config);
  if (work.tile.isOfCluster())
    kernel.setKnownClusterSize(ArrayRef{work.tile.numParts, 1, 1});
  IRMapping captured = captures.bind(inside, kernel);
  RowKernel(inside, op, loops, work, captured).build();
  eraseDeadOps(kernel);

  SmallVector<Int, 2> sizes = measure(builder, op, loops, work, op.getSymbols(),
                                      builder.getIndexType());
  Int blocks = getGrid(builder, op, work.tile, sizes).getTotal();
  assertFits(builder, {sizes[kRow], sizes[kCol], blocks});
  LaunchOp::create(builder, modules.insert(kernel, op), ValueRange{blocks},
                   captures.getArguments(), /*persistent=*/false);
}
