//===- TileRows.cpp - From a rows op to its launches ----------------------===//

#include "RowKernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Dialect/Bufferization.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/Scratch.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Where only the run knows a row's length, a warp takes each up to this
/// length, and a block each longer one.
constexpr int64_t kLongestShortRow = 2048, kUsualShortRow = 256,
                  kUsualLongRow = 1 << 20;

static Unfolding unfold(RowsOp op, unsigned array, const Windows &windows) {
  return {cast<MemRefType>(op.getArrays()[array].getType()), windows};
}

Windows RowLoops::getWindows(RowsOp op, unsigned array) const {
  Windows windows{
      op.getIndexingMap(array), op.getLoopSizes(), {groups[kRow], {}}};
  if (!op.isPerRow(array))
    windows.groups[kCol] = groups[kCol];
  return windows;
}

/// Without reductions, the columns are the longest run along which the first
/// output is contiguous and every array has one stride. The last of the rows'
/// loops is one along which another array is contiguous.
RowLoops::RowLoops(RowsOp op) {
  AffineMap sizes = op.getLoopSizes();
  llvm::append_range(groups[kRow], llvm::seq(op.getNumRowLoops()));
  llvm::append_range(groups[kCol],
                     llvm::seq(op.getNumRowLoops(), op.getNumLoops()));
  auto getNest = [&](unsigned array, ArrayRef<int64_t> loops) {
    return unfold(op, array,
                  {op.getIndexingMap(array),
                   sizes,
                   {{}, llvm::to_vector<2>(loops)}})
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

namespace {
/// Builds the host code of one op.
class RowsLauncher {
public:
  RowsLauncher(RowsOp op, KernelModules &modules)
      : builder(op.getLoc(), op), op(op), modules(modules), loops(op),
        stages(listStages(op)) {
    for (unsigned array : llvm::seq(op.getArrays().size()))
      views.push_back(unfold(op, array, loops.getWindows(op, array)));
  }
  void build();

private:
  AffineExpr count(int dim) {
    return countPoints(op.getLoopSizes(), loops.groups[dim]);
  }
  void choose(Value condition, function_ref<void(bool)> branch);
  RowProblem describe(ArrayRef<int> alignments, int64_t usualLength);
  void launch(ArrayRef<int> alignments, int64_t usualLength);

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
                                  int64_t usualLength) {
  auto expect = [&](int dim, int64_t usual) {
    int64_t size = getStaticValue(count(dim));
    return ShapedType::isStatic(size)
               ? size
               : std::min<int64_t>(count(dim).getLargestKnownDivisor(),
                                   kMaxSize) *
                     usual;
  };
  RowProblem problem;
  problem.rows = std::min(expect(kRow, kUsualRowSize), kMaxSize);
  problem.knowsCols = isa<AffineConstantExpr>(count(kCol));
  problem.cols = problem.knowsCols ? expect(kCol, 1) : usualLength;
  problem.reduces = op.getColumns() > 0;
  problem.mayShareRows =
      stages.size() == 1 &&
      llvm::all_of(llvm::seq(op.getInputs().size(), views.size()),
                   [&](unsigned output) { return op.isPerRow(output); });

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
  return problem;
}

void RowsLauncher::launch(ArrayRef<int> alignments, int64_t usualLength) {
  RowProblem problem = describe(alignments, usualLength);
  RowWork work{RowWork::All, chooseRowTile(problem),
               llvm::to_vector(alignments)};
  if (work.tile.numParts == 1)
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
    if (op.getColumns() == 0 || isa<AffineConstantExpr>(count(kCol)))
      return launch(alignments, kUsualLongRow);
    choose(evaluate(builder, count(kCol), op.getSymbols()) <
               kLongestShortRow + 1,
           [&](bool isShort) {
             launch(alignments, isShort ? kUsualShortRow : kUsualLongRow);
           });
  });
}

void mlir::tilegemm::tileRows(RowsOp op, KernelModules &modules) {
  IRRewriter rewriter(op);
  convertToStorageTypes(rewriter, op);
  RowsLauncher(op, modules).build();
  op.erase();
}
