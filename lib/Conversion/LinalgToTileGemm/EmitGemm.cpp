//===- EmitGemm.cpp - Turn a group into tilegemm.gemm ---------------------===//
//
// Each operand becomes a stride for each loop. Loops that all operands step
// through as one are merged. Of those that remain, one that moves only A is M,
// one that moves only B is N, and the other parallel loops are batches.
//
// A convolution's image has no say in the merging. It is unfolded, so that it
// takes the merged loops apart again.
//
//===----------------------------------------------------------------------===//

#include "Group.h"

#include "Matrices.h"
#include "Rewrites.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/Problem.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// The views of a factor, and of the arrays among its prologue's inputs.
using FactorViews = MutableArrayRef<StridedView>;

class GemmEmitter {
public:
  GemmEmitter(RewriterBase &builder, Location loc, Group &group);
  GemmOp emit();

private:
  Value createCount(const Size &size);
  void passAsInteger(Fusion::Element &input);
  void readInputs(MutableArrayRef<Fusion::Element> inputs);
  StridedView getView(const Access &access, Value buffer);

  bool isNested(const StridedView &view, unsigned outer, unsigned inner) const;
  bool isOneLoop(const StridedView &view, ArrayRef<unsigned> loops) const;
  void pack(StridedView &view, StringRef reason);
  SmallVector<int64_t> absorbPadding(Fusion::Factor &factor);
  bool isLongEnough(const StridedView &image) const;
  void orderReductions();
  size_t findGroups();
  void prepareFactors();
  void mergeLoops(SmallVector<unsigned> &loops);
  Axis takeAxis(ArrayRef<StridedView> moving, ArrayRef<StridedView> still);
  void addInputs(ArrayRef<Fusion::Element> elements,
                 ArrayRef<StridedView> arrays, MatrixLoop row,
                 MatrixLoop column, SmallVectorImpl<Value> &inputs,
                 int64_t step = 1);
  void createRegion(Region &region, Fusion::Scalars &scalars, ValueRange first);
  Value unfoldImage(const Fusion::Factor &factor, MatrixLoop row,
                    MatrixLoop column);
  GemmOp createGemm(ArrayRef<StridedView> others);

  RewriterBase &builder;
  Location loc;
  Group &group;
  Fusion &fusion;
  IndexSpace &space;
  SizeBuilder values;
  Shape sizes;
  MatrixBuilder matrices;
  SmallVector<unsigned> parallel, reductions;
  /// Those of each factor, each array among the epilogue's inputs, and each
  /// output.
  SmallVector<StridedView, 0> views;
  SmallVector<FactorViews, 3> factors;
  int64_t groupSize = 1;
  /// The factor's view that is unfolded, and the dimensions that it pads.
  const StridedView *image = nullptr;
  SmallVector<int64_t> padded;
  /// For each loop, those that have been merged into it, the outermost first.
  SmallVector<SmallVector<unsigned>, 0> nests;
};
} // namespace

GemmEmitter::GemmEmitter(RewriterBase &builder, Location loc, Group &group)
    : builder(builder), loc(loc), group(group), fusion(*group.fusion),
      space(fusion.space), values(builder, loc),
      matrices(builder, loc, values, sizes) {
  for (auto [number, loop] : llvm::enumerate(space.getLoops())) {
    sizes.push_back(space.resolve(loop.size));
    nests.push_back({unsigned(number)});
    if (loop.isReduction && !loop.parts && sizes.back() != 1)
      reductions.push_back(number);
  }
  // Every output has each parallel loop once.
  parallel =
      space.listLoops(fusion.computed[group.outputs.front()].access.position);
}

//===----------------------------------------------------------------------===//
// Buffers and their views
//===----------------------------------------------------------------------===//

/// A tensor of 0, 1, 2 and so on. An epilogue has no indices of its own.
Value GemmEmitter::createCount(const Size &size) {
  constexpr int64_t kMaxConstant = 1 << 16;
  Type index = builder.getIndexType();
  if (size.isStatic() && size.getConstant() <= kMaxConstant)
    return arith::ConstantOp::create(builder, loc,
                                     builder.getIndexTensorAttr(llvm::to_vector(
                                         llvm::seq(size.getConstant()))));
  Value empty = tensor::EmptyOp::create(builder, loc, values.get(size), index);
  auto yieldIndex = [](OpBuilder &body, Location loc, ValueRange) {
    Value position = linalg::IndexOp::create(body, loc, 0);
    linalg::YieldOp::create(body, loc, position);
  };
  return linalg::GenericOp::create(builder, loc, empty.getType(), ValueRange(),
                                   empty, builder.getDimIdentityMap(),
                                   utils::IteratorType::parallel, yieldIndex)
      .getResult(0);
}

/// A gemm would take a scalar of type index for a symbol.
void GemmEmitter::passAsInteger(Fusion::Element &input) {
  Type index = builder.getIndexType(), word = builder.getI64Type();
  input.access.source =
      arith::IndexCastOp::create(builder, loc, word, input.access.source);
  input.scalar.setType(word);
  OpBuilder body(builder.getContext());
  body.setInsertionPointToStart(input.scalar.getParentBlock());
  auto cast = arith::IndexCastOp::create(body, loc, index, input.scalar);
  input.scalar.replaceAllUsesExcept(cast, cast);
}

void GemmEmitter::readInputs(MutableArrayRef<Fusion::Element> inputs) {
  for (Fusion::Element &input : inputs) {
    if (input.countsTo)
      input.access.source = createCount(space.resolve(*input.countsTo));
    else if (input.access.source.getType().isIndex())
      passAsInteger(input);
    if (isa<ShapedType>(input.access.source.getType()))
      views.push_back(getView(input.access, input.access.source));
  }
}

StridedView GemmEmitter::getView(const Access &access, Value buffer) {
  Shape shape = space.resolve(fusion.shapes.getShape(access.source));
  Shape layout = getLayout(buffer, shape);
  Index address = Index::getFixed(layout.pop_back_val());
  for (auto [index, stride] : llvm::zip_equal(access.position, layout))
    address.add(index.scale(stride));
  address = space.normalize(address);

  StridedView view{buffer, address.offset, Shape(sizes.size(), 0), shape};
  for (const auto &[loop, step] : address.terms) {
    Size &stride = view.strides[loop];
    // A diagonal has two terms for one loop.
    stride = stride == 0 ? step
                         : fusion.shapes.getSize(values.getSum({stride, step}));
  }
  return view;
}

//===----------------------------------------------------------------------===//
// From loops to batches, M, N and K
//===----------------------------------------------------------------------===//

bool GemmEmitter::isNested(const StridedView &view, unsigned outer,
                           unsigned inner) const {
  if (&view == image)
    return (view.strides[outer] == 0) == (view.strides[inner] == 0);
  return view.strides[outer] == view.strides[inner] * sizes[inner];
}

bool GemmEmitter::isOneLoop(const StridedView &view,
                            ArrayRef<unsigned> loops) const {
  for (size_t i = 1; i < loops.size(); ++i)
    if (!isNested(view, loops[i - 1], loops[i]))
      return false;
  return true;
}

/// Replaces `view` by a row-major copy that has the reductions innermost.
void GemmEmitter::pack(StridedView &view, StringRef reason) {
  // A constant is copied once, when compiling.
  if (!view.buffer.getDefiningOp<arith::ConstantOp>())
    emitFinding(loc, Finding::Copied)
        << "an input of this product is copied first: " << reason;
  SmallVector<unsigned> axes;
  for (unsigned loop : parallel)
    if (view.strides[loop] != 0)
      axes.push_back(loop);
  llvm::append_range(axes, reductions);
  view = matrices.copy(view, axes);
}

/// Makes a factor read what a pad of zeros would copy. Gives the dimensions
/// that are padded.
SmallVector<int64_t> GemmEmitter::absorbPadding(Fusion::Factor &factor) {
  tensor::PadOp pad = getZeroPadding(factor.access.source);
  if (!pad)
    return {};
  factor.access.source = pad.getSource();
  fusion.bypassed.push_back(pad);
  for (auto [index, low] :
       llvm::zip_equal(factor.access.position, pad.getStaticLow()))
    index.add(Index::getFixed(-low));
  return llvm::to_vector_of<int64_t>(pad.getPaddedDims().set_bits());
}

/// Whether an image's windows are a matrix as they lie, or a batch of such that
/// fill their tiles. TMA can then copy them.
bool GemmEmitter::isLongEnough(const StridedView &view) const {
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
void GemmEmitter::orderReductions() {
  for (FactorViews factor : factors) {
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
    if (&view != image && isOneLoop(view, order)) {
      reductions = order;
      break;
    }
  }
  // The other factor is the smaller one to copy.
  auto *contiguous = llvm::find_if(reductions, [&](unsigned loop) {
    return image && image->strides[loop] == 1;
  });
  if (contiguous != reductions.end())
    std::rotate(contiguous, contiguous + 1, reductions.end());
}

/// Sets the size of the groups in which all prologues' inputs step through K,
/// and gives the number of inner reductions that make up one.
size_t GemmEmitter::findGroups() {
  auto allInputs = [&](auto test) {
    return llvm::all_of(factors, [&](FactorViews factor) {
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
  groupSize = size.getConstant();
  return count;
}

/// A gemm has one K, which A and B must both step through evenly. Copies those
/// that do not, or that it cannot read in place.
void GemmEmitter::prepareFactors() {
  const StridedView *windows = std::exchange(image, nullptr);
  orderReductions();
  if (windows && (!padded.empty() || !isOneLoop(*windows, reductions) ||
                  !isLongEnough(*windows))) {
    image = windows;
    orderReductions();
  }
  // With nothing to sum, strides do not matter.
  Size total = 1;
  for (unsigned loop : reductions)
    total = total * sizes[loop];
  bool anyOverwritten = group.isOverwritten[0] || group.isOverwritten[1];
  size_t inGroup = anyOverwritten || total == 0 ? 0 : findGroups();

  for (auto [number, factor] : llvm::enumerate(factors))
    for (StridedView &view : factor) {
      if (inGroup && &view != &factor.front())
        view.strides[reductions.back()] =
            view.strides[reductions[reductions.size() - 1 - inGroup]];
      else if (group.isOverwritten[number > 0])
        pack(view, "it shares a buffer with an output");
      else if (total != 0 && &view != image && !isOneLoop(view, reductions))
        pack(view, "no single stride runs through its reduced dimensions");
    }
  if (reductions.empty())
    return;
  sizes[reductions.back()] = total;
  nests[reductions.back()] = reductions;
}

void GemmEmitter::mergeLoops(SmallVector<unsigned> &loops) {
  auto findOuter = [&](unsigned inner) {
    return llvm::find_if(loops, [&](unsigned outer) {
      return outer != inner &&
             (sizes[outer] * sizes[inner]).getConstant() <= kMaxSize &&
             llvm::all_of(views, [&](const StridedView &view) {
               return isNested(view, outer, inner);
             });
    });
  };
  for (unsigned inner : SmallVector<unsigned>(loops))
    while (llvm::is_contained(loops, inner) &&
           findOuter(inner) != loops.end()) {
      auto *outer = findOuter(inner);
      sizes[inner] = sizes[*outer] * sizes[inner];
      nests[inner].insert(nests[inner].begin(), nests[*outer].begin(),
                          nests[*outer].end());
      loops.erase(outer);
    }
}

/// Takes the best parallel loop that leaves `still` in place: one that moves
/// the others, then one along which something is contiguous, then the longest.
Axis GemmEmitter::takeAxis(ArrayRef<StridedView> moving,
                           ArrayRef<StridedView> still) {
  auto hasStride = [](unsigned loop, int64_t stride) {
    return
        [=](const StridedView &view) { return view.strides[loop] == stride; };
  };
  auto getMerit = [&](unsigned loop) {
    return std::tuple(!llvm::all_of(moving, hasStride(loop, 0)),
                      llvm::any_of(views, hasStride(loop, 1)),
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

//===----------------------------------------------------------------------===//
// The op
//===----------------------------------------------------------------------===//

/// Erases the ops that no output depends on.
static void pruneEpilogue(Fusion &fusion, ArrayRef<Value> outputs) {
  auto results = llvm::map_to_vector(
      outputs, [&](Value output) { return fusion.computed[output].scalar; });
  OpBuilder builder(outputs.front().getContext());
  builder.setInsertionPointToEnd(&fusion.epilogue.body);
  YieldOp::create(builder, fusion.members.back()->getLoc(), results);
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(fusion.epilogue.body)))
    if (op.use_empty() && !isa<YieldOp>(op))
      op.erase();
  llvm::erase_if(fusion.epilogue.inputs, [](const Fusion::Element &input) {
    return input.scalar.use_empty();
  });
}

void GemmEmitter::addInputs(ArrayRef<Fusion::Element> elements,
                            ArrayRef<StridedView> arrays, MatrixLoop row,
                            MatrixLoop column, SmallVectorImpl<Value> &inputs,
                            int64_t step) {
  for (const Fusion::Element &input : elements) {
    Value source = input.access.source;
    inputs.push_back(
        isa<ShapedType>(source.getType())
            ? matrices.add(arrays.consume_front(), row, column, step)
            : source);
  }
}

/// It takes `first`, and then the inputs.
void GemmEmitter::createRegion(Region &region, Fusion::Scalars &scalars,
                               ValueRange first) {
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(&region);
  SmallVector<Value> arguments = first;
  for (const Fusion::Element &input : scalars.inputs)
    arguments.push_back(input.scalar);
  IRMapping mapping;
  for (Value argument : arguments)
    mapping.map(argument,
                block->addArgument(argument.getType(), argument.getLoc()));
  for (Operation &op : scalars.body)
    builder.clone(op, mapping);
}

GemmOp GemmEmitter::emit() {
  fusion.assertRequirements(builder, values);
  for (const auto &[written, other, mayCoincide] : group.hazards)
    emitOverlapCheck(builder, loc, values, sizes,
                     getView(written, written.source),
                     getView(other, other.source), mayCoincide);

  pruneEpilogue(fusion, group.outputs);
  SmallVector<size_t> starts;
  std::optional<size_t> ofImage;
  for (auto [number, factor] : llvm::enumerate(fusion.factors)) {
    starts.push_back(views.size());
    if (factor.hasWindows && !ofImage && factor.getInputs().empty() &&
        isTileElement(getElementTypeOrSelf(factor.access.source)) &&
        !group.isOverwritten[number > 0] &&
        (number == 0 || fusion.factors.size() == 2)) {
      ofImage = views.size();
      padded = absorbPadding(factor);
    }
    views.push_back(getView(factor.access, factor.access.source));
    readInputs(factor.getInputs());
  }
  starts.push_back(views.size());
  readInputs(fusion.epilogue.inputs);

  for (Value output : group.outputs) {
    Value buffer = output;
    if (isa<TensorType>(output.getType()))
      buffer =
          matrices.createEmpty(space.resolve(fusion.shapes.getShape(output)),
                               getElementTypeOrSelf(output));
    views.push_back(getView(fusion.computed[output].access, buffer));
  }

  for (auto [start, end] : llvm::zip(starts, llvm::drop_begin(starts)))
    factors.push_back(FactorViews(views).slice(start, end - start));
  if (ofImage)
    image = &views[*ofImage];

  prepareFactors();
  mergeLoops(parallel);
  ArrayRef<StridedView> ofB =
      ArrayRef(views).slice(starts[1], starts.back() - starts[1]);
  Axis innermost = parallel.empty() ? Axis() : parallel.back();
  Axis n = takeAxis(ofB, factors.front());
  Axis m = takeAxis(factors.front(), ofB);
  Axis k = reductions.empty() ? Axis() : reductions.back();
  // Stores are widest along N.
  if (m && n && m == innermost && factors.size() == 2) {
    std::swap(factors[0], factors[1]);
    std::swap(fusion.factors[0], fusion.factors[1]);
    std::swap(m, n);
  }
  SmallVector<Axis> loops(parallel.begin(), parallel.end());
  loops.append({m, n, k});
  matrices.setLoops(loops);
  return createGemm(ArrayRef(views).drop_front(starts.back()));
}

/// Products with different configs are never fused.
static ConfigAttr getSteering(const Fusion &fusion) {
  for (Operation *member : fusion.members)
    if (ConfigAttr config = getOwnConfig(member);
        config && resemblesContraction(member))
      return config;
  return {};
}

Value GemmEmitter::unfoldImage(const Fusion::Factor &factor, MatrixLoop row,
                               MatrixLoop column) {
  Windows windows;
  SmallVector<unsigned> loops;
  for (Axis axis : matrices.getAxes(row, column)) {
    auto &group = windows.groups.emplace_back();
    for (unsigned loop : axis ? ArrayRef(nests[*axis]) : ArrayRef<unsigned>()) {
      group.push_back(loops.size());
      loops.push_back(loop);
    }
  }
  IndexMaps maps(builder.getContext(), space, loops);
  SmallVector<AffineExpr> loopSizes = maps.getLoopSizes();
  windows.indexingMap = maps.getMap(maps.getExprs(factor.access.position));
  windows.loopSizes = maps.getSizeMap(loopSizes);
  windows.padded = padded;
  return matrices.addWhole(UnfoldOp::create(builder, loc, factor.access.source,
                                            maps.getSymbols(values), windows),
                           row, column);
}

/// `others` are the views that no factor has.
GemmOp GemmEmitter::createGemm(ArrayRef<StridedView> others) {
  auto getRow = [](size_t factor) {
    return factor ? MatrixLoop::K : MatrixLoop::M;
  };
  auto getColumn = [](size_t factor) {
    return factor ? MatrixLoop::N : MatrixLoop::K;
  };
  SmallVector<Value> stored, inputs, outputs;
  for (auto [number, own] : llvm::enumerate(factors))
    stored.push_back(
        &own.front() == image
            ? unfoldImage(fusion.factors[number], getRow(number),
                          getColumn(number))
            : matrices.add(own.front(), getRow(number), getColumn(number)));
  for (auto [number, own, factor] : llvm::enumerate(factors, fusion.factors))
    addInputs(factor.getInputs(), own.drop_front(), getRow(number),
              getColumn(number), inputs, groupSize);
  addInputs(fusion.epilogue.inputs, others, MatrixLoop::M, MatrixLoop::N,
            inputs);
  for (const StridedView &view : others.take_back(group.outputs.size()))
    outputs.push_back(matrices.add(view, MatrixLoop::M, MatrixLoop::N));

  bool onTensors = isa<TensorType>(stored.front().getType());
  bool hasPrologues =
      llvm::any_of(fusion.factors, [](const Fusion::Factor &factor) {
        return bool(factor.prologue);
      });
  auto gemm = GemmOp::create(
      builder, loc, onTensors ? TypeRange(ValueRange(outputs)) : TypeRange(),
      stored.front(), ValueRange(stored).drop_front(), inputs, outputs,
      getSteering(fusion), fusion.factors[0].isUnsigned,
      fusion.factors[1].isUnsigned, hasPrologues ? stored.size() : 0);
  if (groupSize > 1)
    gemm->setAttr(GemmOp::kGroupAttrName, builder.getI64IntegerAttr(groupSize));
  for (auto [region, factor] : llvm::zip(gemm.getPrologues(), fusion.factors))
    if (factor.prologue)
      createRegion(region, *factor.prologue, factor.element);
  createRegion(gemm.getEpilogue(), fusion.epilogue, fusion.sums);
  if (onTensors)
    matrices.attachMaps(gemm);
  else
    convertToStorageTypes(builder, gemm);
  matrices.freeCopies();
  return gemm;
}

GemmOp mlir::tilegemm::emitGemm(RewriterBase &rewriter, Location loc,
                                Group &group) {
  return GemmEmitter(rewriter, loc, group).emit();
}
