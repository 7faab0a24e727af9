//===- TileRows.cpp - From a rows op to its launches ----------------------===//

#include "RowKernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/Scratch.h"
#include "tilegemm/Dialect/Stages.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Where only the run knows a row's length, there are kernels that hold ever
/// longer rows, and one that loops over the rest. A loop costs little if it
/// reads a row only once, so then it takes over sooner.
constexpr int64_t kShortestHeldRow = 128, kLongestHeldSum = 4096,
                  kUsualLongRow = 1 << 20;
/// From so many elements on, the tile for many rows is the faster one.
constexpr int64_t kManyPoints = 1 << 21;

static Unfolding unfold(RowsOp op, unsigned array, const Windows &windows) {
  return {cast<MemRefType>(op.getArrays()[array].getType()), windows};
}

Windows RowLoops::getWindows(RowsOp op, unsigned array) const {
  Windows windows{op.getIndexingMap(array),
                  op.getLoopSizes(),
                  {groups[kRow], {}},
                  padded.lookup(array)};
  if (!op.isPerRow(array))
    windows.groups[kCol] = groups[kCol];
  return windows;
}

/// Without reductions, the columns are the longest run along which the first
/// output is contiguous and every array has one stride. The last of the rows'
/// loops is one along which another array is contiguous.
RowLoops::RowLoops(RowsOp op, PaddedDims paddedDims)
    : padded(std::move(paddedDims)) {
  AffineMap sizes = op.getLoopSizes();
  llvm::append_range(groups[kRow], llvm::seq(op.getNumRowLoops()));
  llvm::append_range(groups[kCol],
                     llvm::seq(op.getNumRowLoops(), op.getNumLoops()));
  auto getNest = [&](unsigned array, ArrayRef<int64_t> loops) {
    return unfold(op, array,
                  {op.getIndexingMap(array),
                   sizes,
                   {{}, llvm::to_vector<2>(loops)},
                   padded.lookup(array)})
        .loops[kCol];
  };
  auto moveContiguousLast = [&](unsigned array) {
    auto *loop = llvm::find_if(groups[kRow], [&](int64_t each) {
      auto nest = getNest(array, each);
      return !nest.empty() && nest.front().stride == 1;
    });
    if (loop != groups[kRow].end())
      std::rotate(loop, loop + 1, groups[kRow].end());
  };
  auto arrays = llvm::seq<unsigned>(op.getArrays().size());

  if (op.getColumns() == 0 && !groups[kRow].empty()) {
    moveContiguousLast(op.getInputs().size());
    auto isOneRun = [&](ArrayRef<int64_t> loops) {
      int64_t length = getStaticValue(countPoints(sizes, loops));
      return ShapedType::isStatic(length) && length <= kMaxSize &&
             llvm::all_of(arrays, [&](unsigned array) {
               return getNest(array, loops).size() <= 1;
             });
    };
    size_t count = 1;
    while (count < groups[kRow].size() &&
           isOneRun(ArrayRef(groups[kRow]).take_back(count + 1)))
      ++count;
    llvm::append_range(groups[kCol], ArrayRef(groups[kRow]).take_back(count));
    groups[kRow].pop_back_n(count);
  }
  for (unsigned array : arrays)
    if (auto nest = getNest(array, groups[kCol]);
        !nest.empty() && nest.back().stride != 0 && nest.back().stride != 1) {
      moveContiguousLast(array);
      break;
    }
}

/// Whether just one value for each element, of at most 32 bits, outlasts each
/// stage of reductions.
static bool isLight(RowsOp op, ArrayRef<SmallVector<CombineOp>> stages) {
  Block &body = *op.getBody();
  DenseSet<Value> varying;
  for (unsigned input : llvm::seq(op.getInputs().size()))
    if (!op.isPerRow(input))
      varying.insert(body.getArgument(op.getNumLoops() + input));
  if (varying.size() != 1)
    return false;
  for (Operation &inner : body)
    if (!isa<CombineOp>(inner) &&
        llvm::any_of(getUsedValues(&inner),
                     [&](Value used) { return varying.contains(used); }))
      varying.insert_range(inner.getResults());
  if (llvm::any_of(varying, [](Value value) {
        return !value.getType().isIntOrFloat() ||
               value.getType().getIntOrFloatBitWidth() > 32;
      }))
    return false;

  // What the stages so far have computed, and have read for that.
  DenseSet<Operation *> done;
  DenseSet<Value> read;
  return llvm::all_of(stages, [&](ArrayRef<CombineOp> stage) {
    done.insert_range(stage);
    for (Operation &inner : llvm::reverse(body))
      if (done.contains(&inner))
        for (Value used : getUsedValues(&inner)) {
          read.insert(used);
          done.insert(used.getDefiningOp());
        }
    return llvm::count_if(read, [&](Value value) {
             return varying.contains(value) &&
                    llvm::any_of(value.getUsers(), [&](Operation *user) {
                      return !done.contains(body.findAncestorOpInBlock(*user));
                    });
           }) <= 1;
  });
}

/// Whether the next row starts before this one ends.
static bool interleaves(const Unfolding &view) {
  if (view.loops[kRow].empty() || view.loops[kCol].empty())
    return false;
  const Unfolding::Loop &along = view.loops[kCol].front();
  int64_t step = getStaticValue(view.loops[kRow].back().stride);
  return step > 0 && step < getStaticValue(along.stride * along.size);
}

namespace {
/// Builds the host code of one op.
class RowsLauncher {
public:
  RowsLauncher(RowsOp op, PaddedDims padded, KernelModules &modules)
      : builder(op.getLoc(), op), op(op), modules(modules),
        loops(op, std::move(padded)), stages(listStages(op)) {
    for (unsigned array : llvm::seq(op.getArrays().size()))
      views.push_back(unfold(op, array, loops.getWindows(op, array)));
  }
  void build();

private:
  AffineExpr count(int dim) {
    return countPoints(op.getLoopSizes(), loops.groups[dim]);
  }
  bool knows(int dim) { return isa<AffineConstantExpr>(count(dim)); }
  void choose(Value condition, function_ref<void(bool)> branch);
  RowProblem describe(ArrayRef<int> alignments, std::optional<int64_t> longest);
  void launch(const RowProblem &problem, RowWork work);
  void launchByRows(const RowProblem &problem, const RowWork &work);
  void launchByLength(ArrayRef<int> alignments, int64_t shortest);

  ImplicitLocOpBuilder builder;
  RowsOp op;
  KernelModules &modules;
  RowLoops loops;
  SmallVector<SmallVector<CombineOp>> stages;
  SmallVector<Unfolding, 0> views;
};
} // namespace

void RowsLauncher::choose(Value condition, function_ref<void(bool)> branch) {
  if (matchPattern(condition, m_One()))
    return branch(true);
  auto choice = scf::IfOp::create(builder, condition, /*withElseRegion=*/true);
  choice->setAttr(kFallbackAttrName, builder.getUnitAttr());
  OpBuilder::InsertionGuard guard(builder);
  for (bool holds : {true, false}) {
    builder.setInsertionPoint(holds ? choice.thenYield() : choice.elseYield());
    branch(holds);
  }
}

RowProblem RowsLauncher::describe(ArrayRef<int> alignments,
                                  std::optional<int64_t> longest) {
  RowProblem problem;
  problem.rows = getStaticValue(count(kRow));
  if (ShapedType::isDynamic(problem.rows))
    problem.rows =
        std::min<int64_t>(count(kRow).getLargestKnownDivisor(), kMaxSize) *
        kUsualRowSize;
  problem.rows = std::min(problem.rows, kMaxSize);
  problem.knowsCols = longest.has_value();
  problem.cols = longest.value_or(kUsualLongRow);
  problem.reduces = op.getColumns() > 0;
  problem.mayShareRows = onlyReducesOnce(op);
  auto isPerRow = [&](unsigned array) { return op.isPerRow(array); };
  auto inputs = llvm::seq(op.getInputs().size()),
       outputs = llvm::seq(op.getInputs().size(), views.size());
  // The masks of a dynamic length would need registers too.
  bool mayFillRegisters = !stages.empty() && knows(kCol);
  // One block could overwrite a row's element before another has read it.
  problem.mayUseClusters =
      op.getConfig()->getValue().getGpu().hasTma() && mayFillRegisters &&
      (llvm::none_of(inputs, isPerRow) || llvm::none_of(outputs, isPerRow));
  problem.isLight = mayFillRegisters && isLight(op, stages);

  // The arrays with an element for each point decide, or else all.
  auto isFull = [&](const Unfolding &view) {
    return llvm::all_of(llvm::seq(2), [&](int dim) {
      return view.type.getStridesAndOffset().first[dim] != 0 || count(dim) == 1;
    });
  };
  bool hasFull = llvm::any_of(views, isFull);
  Coord widest(1, 1);
  for (auto [view, alignment] : llvm::zip_equal(views, alignments)) {
    std::optional<int> dim = getContiguousDim(view.type);
    if (!dim || (hasFull && !isFull(view)))
      continue;
    problem.widths[*dim] =
        std::max(problem.widths[*dim], getMaxVectorWidth(view.type, alignment));
    widest[*dim] =
        std::max(widest[*dim], getSizeInBytes(view.type.getElementType()));
  }
  for (int dim : {kRow, kCol})
    problem.widths[dim] =
        std::min(problem.widths[dim], kMaxVectorBytes / widest[dim]);
  problem.rereadsOneInput =
      combinesInF64(op) && !problem.widths[kRow] &&
      llvm::count_if(ArrayRef(views).take_front(op.getInputs().size()),
                     isFull) == 1;
  problem.interleaves = llvm::any_of(views, interleaves);
  return problem;
}

void RowsLauncher::launch(const RowProblem &problem, RowWork work) {
  work.tile = chooseRowTile(problem);
  if (work.tile.numParts == 1 || work.tile.isOfCluster())
    return launchRowKernel(builder, op, loops, work, modules);

  Value rows = evaluate(builder, count(kRow), op.getSymbols());
  for (CombineOp combine : stages.front())
    work.partials.push_back(allocateScratch(
        builder, builder.getLoc(),
        {getAsOpFoldResult(rows), builder.getIndexAttr(work.tile.numParts)},
        combine.getType()));
  work.share = RowWork::Parts;
  launchRowKernel(builder, op, loops, work, modules);
  work.share = RowWork::Rest;
  work.tile =
      chooseRowTile({problem.rows, work.tile.numParts, /*knowsCols=*/true,
                     /*widths=*/{0, 1}, /*reduces=*/true});
  launchRowKernel(builder, op, loops, work, modules);
  for (Value partial : work.partials)
    freeScratch(builder, partial);
}

static RowProblem withManyRows(RowProblem problem) {
  problem.rows = kMaxSize;
  return problem;
}

/// A few short rows each take more threads than many do.
void RowsLauncher::launchByRows(const RowProblem &problem,
                                const RowWork &work) {
  RowProblem many = withManyRows(problem);
  RowTile tile = chooseRowTile(problem);
  if (knows(kRow) || !problem.reduces || tile.streams ||
      tile.layout == chooseRowTile(many).layout)
    return launch(problem, work);
  choose(evaluate(builder, count(kRow), op.getSymbols()) <
             kManyPoints / problem.cols,
         [&](bool areFew) { launch(areFew ? problem : many, work); });
}

/// For rows of `shortest` elements or more.
void RowsLauncher::launchByLength(ArrayRef<int> alignments, int64_t shortest) {
  bool isSum = onlyReducesOnce(op);
  int64_t longest = llvm::PowerOf2Ceil(std::max(shortest, kShortestHeldRow));
  // A tile takes as long however little of it a row fills. The largest leave an
  // SM few other blocks to hide that.
  constexpr int64_t large = 8192;
  if (!isSum && shortest > 0)
    longest = llvm::alignTo(shortest, longest / (shortest > large ? 8 : 4));
  RowProblem problem = describe(alignments, longest);
  // Kernels for a few rows would double their number, for little gain.
  if (!isSum && !knows(kRow))
    problem = withManyRows(problem);
  RowTile tile = chooseRowTile(problem);
  RowWork work{llvm::to_vector(alignments)};
  if (isSum ? longest > kLongestHeldSum : tile.streams)
    return launch(describe(alignments, std::nullopt), work);
  if (!isSum)
    longest = tile.layout.getShape()[kCol];
  work.lengths = {shortest, longest};
  choose(evaluate(builder, count(kCol), op.getSymbols()) < longest + 1,
         [&](bool fits) {
           fits ? launchByRows(problem, work)
                : launchByLength(alignments, longest + 1);
         });
}

void RowsLauncher::build() {
  SmallVector<int> hoped;
  Int isAligned(builder, arith::ConstantIntOp::create(builder, 1, 1));
  for (auto [view, array] : llvm::zip_equal(views, op.getArrays())) {
    hoped.push_back(view.getAlignment());
    isAligned = view.isAligned(builder, array, op.getSymbols(), hoped.back()) &
                isAligned;
  }
  choose(isAligned, [&](bool aligned) {
    SmallVector<int> alignments =
        aligned ? hoped : SmallVector<int>(hoped.size(), 1);
    if (auto length = dyn_cast<AffineConstantExpr>(count(kCol)))
      launchByRows(describe(alignments, length.getValue()), {alignments});
    else if (op.getColumns() == 0)
      launch(describe(alignments, std::nullopt), {alignments});
    else
      launchByLength(alignments, /*shortest=*/0);
  });
}

void mlir::tilegemm::tileRows(RowsOp op, KernelModules &modules) {
  IRRewriter rewriter(op);
  PaddedDims padded = takeLinearLoadsAsInputs(op);
  convertToStorageTypes(rewriter, op);
  RowsLauncher(op, std::move(padded), modules).build();
  op.erase();
}
