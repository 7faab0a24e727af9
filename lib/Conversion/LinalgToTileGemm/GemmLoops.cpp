//===- GemmLoops.cpp - From loops to batches, M, N and K ------------------===//

#include "GemmLoops.h"

#include "Rewrites.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Plan/Problem.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
class LoopChooser {
public:
  LoopChooser(Group &group, Location loc, GemmViews &views, Shape &sizes,
              MatrixBuilder &matrices);
  GemmLoops choose();

private:
  bool isNested(const StridedView &view, unsigned outer, unsigned inner) const;
  bool isOneLoop(const StridedView &view, ArrayRef<unsigned> loops) const;
  void pack(StridedView &view, StringRef reason);
  bool fillsTilesAsItLies(const StridedView &view) const;
  void orderReductions();
  size_t findGroups();
  void mergeReductions();
  void mergeParallelLoops();
  Axis takeAxis(ArrayRef<StridedView> moving, ArrayRef<StridedView> still);

  const Group &group;
  Location loc;
  GemmViews &views;
  Shape &sizes;
  MatrixBuilder &matrices;
  SmallVector<unsigned> parallel, reductions;
  GemmLoops chosen;
};
} // namespace

LoopChooser::LoopChooser(Group &group, Location loc, GemmViews &views,
                         Shape &sizes, MatrixBuilder &matrices)
    : group(group), loc(loc), views(views), sizes(sizes), matrices(matrices) {
  Fusion &fusion = *group.fusion;
  for (auto [number, loop] : llvm::enumerate(fusion.space.getLoops())) {
    chosen.nests.push_back({unsigned(number)});
    if (loop.isReduction && !loop.parts && sizes[number] != 1)
      reductions.push_back(number);
  }
  // Every output has each parallel loop once.
  parallel = fusion.space.listLoops(
      fusion.computed[group.outputs.front()].access.position);
}

bool LoopChooser::isNested(const StridedView &view, unsigned outer,
                           unsigned inner) const {
  if (&view == views.image)
    return (view.strides[outer] == 0) == (view.strides[inner] == 0);
  return view.strides[outer] == view.strides[inner] * sizes[inner];
}

bool LoopChooser::isOneLoop(const StridedView &view,
                            ArrayRef<unsigned> loops) const {
  for (size_t i = 1; i < loops.size(); ++i)
    if (!isNested(view, loops[i - 1], loops[i]))
      return false;
  return true;
}

/// Replaces `view` by a row-major copy that has the reductions innermost.
void LoopChooser::pack(StridedView &view, StringRef reason) {
  // A constant is padded and copied once, when compiling.
  tensor::PadOp pad = getZeroPadding(view.buffer);
  if (!(pad ? pad.getSource() : view.buffer).getDefiningOp<arith::ConstantOp>())
    emitFinding(loc, Finding::Copied)
        << "an input of this product is copied first: " << reason;
  SmallVector<unsigned> axes;
  for (unsigned loop : parallel)
    if (view.strides[loop] != 0)
      axes.push_back(loop);
  llvm::append_range(axes, reductions);
  view = matrices.copy(view, axes);
}

/// Whether an image's windows are a matrix as they lie, or a batch of such that
/// fill their tiles. TMA can then copy them.
bool LoopChooser::fillsTilesAsItLies(const StridedView &view) const {
  constexpr int64_t kLongSide = 512;
  auto moving = llvm::filter_to_vector(
      parallel, [&](unsigned loop) { return view.strides[loop] != 0; });
  Size length = 1;
  for (size_t count = 1; count <= moving.size() &&
                         isOneLoop(view, ArrayRef(moving).take_back(count));
       ++count) {
    length = length * sizes[moving.end()[-count]];
    if (count == moving.size() || length.getConstant() >= kLongSide)
      return true;
  }
  return moving.empty();
}

/// Takes an order that some factor steps through evenly, if there is one.
void LoopChooser::orderReductions() {
  for (FactorViews factor : views.factors) {
    const StridedView &view = factor.front();
    // An outer loop's stride is a multiple of an inner one's.
    auto countInner = [&](unsigned loop) {
      return llvm::count_if(reductions, [&](unsigned other) {
        return view.strides[loop].divide(view.strides[other]).has_value();
      });
    };
    SmallVector<unsigned> order = reductions;
    llvm::sort(order, [&](unsigned lhs, unsigned rhs) {
      return std::pair(countInner(rhs), lhs) < std::pair(countInner(lhs), rhs);
    });
    if (&view != views.image && isOneLoop(view, order)) {
      reductions = order;
      break;
    }
  }
  // The other factor is the smaller one to copy.
  auto *contiguous = llvm::find_if(reductions, [&](unsigned loop) {
    return views.image && views.image->strides[loop] == 1;
  });
  if (contiguous != reductions.end())
    std::rotate(contiguous, contiguous + 1, reductions.end());
}

/// Sets the size of the groups in which all prologues' inputs step through K,
/// and gives the number of inner reductions that make up one.
size_t LoopChooser::findGroups() {
  auto allInputs = [&](auto test) {
    return llvm::all_of(views.factors, [&](FactorViews factor) {
      return llvm::all_of(factor.drop_front(), test);
    });
  };
  if (allInputs(
          [&](const StridedView &view) { return isOneLoop(view, reductions); }))
    return 0;
  Size size = 1;
  size_t count = 0;
  for (unsigned loop : llvm::reverse(reductions)) {
    if (!allInputs(
            [&](const StridedView &view) { return view.strides[loop] == 0; }))
      break;
    size = size * sizes[loop];
    ++count;
  }
  ArrayRef<unsigned> outer = ArrayRef(reductions).drop_back(count);
  if (!size.isStatic() || size == 0 ||
      size.getConstant() % GemmOp::kLeastGroup ||
      !allInputs(
          [&](const StridedView &view) { return isOneLoop(view, outer); }))
    return 0;
  chosen.groupSize = size.getConstant();
  return count;
}

/// A gemm has one K, which A and B must both step through evenly. Copies those
/// that do not, or that it cannot read in place.
void LoopChooser::mergeReductions() {
  const StridedView *windows = std::exchange(views.image, nullptr);
  orderReductions();
  if (windows && (!views.padded.empty() || !isOneLoop(*windows, reductions) ||
                  !fillsTilesAsItLies(*windows))) {
    views.image = windows;
    orderReductions();
  }
  // With nothing to sum, strides do not matter.
  Size total = 1;
  for (unsigned loop : reductions)
    total = total * sizes[loop];
  bool anyOverwritten = group.isOverwritten[0] || group.isOverwritten[1];
  size_t inGroup = anyOverwritten || total == 0 ? 0 : findGroups();

  for (auto [number, factor] : llvm::enumerate(views.factors))
    for (StridedView &view : factor) {
      if (inGroup && &view != &factor.front())
        view.strides[reductions.back()] =
            view.strides[reductions[reductions.size() - 1 - inGroup]];
      else if (group.isOverwritten[number > 0])
        pack(view, "it shares a buffer with an output");
      else if (total != 0 && &view != views.image &&
               !isOneLoop(view, reductions))
        pack(view, "no single stride runs through its reduced dimensions");
    }
  if (reductions.empty())
    return;
  sizes[reductions.back()] = total;
  chosen.nests[reductions.back()] = reductions;
}

void LoopChooser::mergeParallelLoops() {
  auto findOuter = [&](unsigned inner) {
    return llvm::find_if(parallel, [&](unsigned outer) {
      return outer != inner &&
             (sizes[outer] * sizes[inner]).getConstant() <= kMaxSize &&
             llvm::all_of(views.all, [&](const StridedView &view) {
               return isNested(view, outer, inner);
             });
    });
  };
  for (unsigned inner : SmallVector<unsigned>(parallel))
    while (llvm::is_contained(parallel, inner) &&
           findOuter(inner) != parallel.end()) {
      auto *outer = findOuter(inner);
      sizes[inner] = sizes[*outer] * sizes[inner];
      chosen.nests[inner].insert(chosen.nests[inner].begin(),
                                 chosen.nests[*outer].begin(),
                                 chosen.nests[*outer].end());
      parallel.erase(outer);
    }
}

/// Takes the best parallel loop that leaves `still` in place: one that moves
/// the others, then one along which something is contiguous, then the longest.
Axis LoopChooser::takeAxis(ArrayRef<StridedView> moving,
                           ArrayRef<StridedView> still) {
  auto hasStride = [](unsigned loop, int64_t stride) {
    return
        [=](const StridedView &view) { return view.strides[loop] == stride; };
  };
  auto getMerit = [&](unsigned loop) {
    return std::tuple(!llvm::all_of(moving, hasStride(loop, 0)),
                      llvm::any_of(views.all, hasStride(loop, 1)),
                      sizes[loop].isStatic() ? sizes[loop].getConstant()
                                             : kMaxSize);
  };
  Axis best;
  for (unsigned loop : parallel)
    if (llvm::all_of(still, hasStride(loop, 0)) &&
        (!best || getMerit(loop) >= getMerit(*best)))
      best = loop;
  if (best)
    llvm::erase(parallel, *best);
  return best;
}

GemmLoops LoopChooser::choose() {
  mergeReductions();
  mergeParallelLoops();
  ArrayRef<StridedView> ofA = views.factors.front();
  ArrayRef<StridedView> ofB(ofA.end(), views.ofEpilogue.begin());
  Axis innermost = parallel.empty() ? Axis() : parallel.back();
  Axis n = takeAxis(ofB, ofA);
  Axis m = takeAxis(ofA, ofB);
  Axis k = reductions.empty() ? Axis() : reductions.back();
  // Stores are widest along N.
  chosen.swapsFactors = m && n && m == innermost && views.factors.size() == 2;
  if (chosen.swapsFactors)
    std::swap(m, n);
  chosen.axes.assign(parallel.begin(), parallel.end());
  chosen.axes.append({m, n, k});
  return chosen;
}

GemmLoops mlir::tilegemm::chooseLoops(Group &group, Location loc,
                                      GemmViews &views, Shape &sizes,
                                      MatrixBuilder &matrices) {
  return LoopChooser(group, loc, views, sizes, matrices).choose();
}
