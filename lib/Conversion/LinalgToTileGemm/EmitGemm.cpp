//===- EmitGemm.cpp - Turn a group into tilegemm.gemm ---------------------===//

#include "GemmLoops.h"

#include "Rewrites.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
class GemmEmitter {
public:
  GemmEmitter(RewriterBase &builder, Location loc, Group &group);
  GemmOp emit();

private:
  Value createCount(const Size &size);
  void passAsInteger(Fusion::Element &input);
  void readInputs(MutableArrayRef<Fusion::Element> inputs);
  StridedView getView(const Access &access, Value buffer);
  bool mayUnfold(size_t number) const;
  SmallVector<int64_t> absorbPadding(Fusion::Factor &factor);
  void collectViews();

  void addInputs(ArrayRef<Fusion::Element> elements,
                 ArrayRef<StridedView> arrays, MatrixLoop row,
                 MatrixLoop column, SmallVectorImpl<Value> &inputs,
                 int64_t step = 1);
  void createRegion(Region &region, Fusion::Scalars &scalars, ValueRange first);
  Value unfoldImage(const Fusion::Factor &factor, const GemmLoops &merged,
                    MatrixLoop row, MatrixLoop column);
  GemmOp createGemm(const GemmLoops &loops);

  RewriterBase &builder;
  Location loc;
  Group &group;
  Fusion &fusion;
  IndexSpace &space;
  SizeBuilder values;
  Shape sizes;
  MatrixBuilder matrices;
  GemmViews views;
};
} // namespace

GemmEmitter::GemmEmitter(RewriterBase &builder, Location loc, Group &group)
    : builder(builder), loc(loc), group(group), fusion(*group.fusion),
      space(fusion.space), values(builder, loc),
      matrices(builder, loc, values, sizes) {
  for (const IndexSpace::Loop &loop : space.getLoops())
    sizes.push_back(space.resolve(loop.size));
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
  return fillByIndex(builder, loc, empty,
                     [](OpBuilder &, ValueRange point) { return point[0]; });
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
      views.all.push_back(getView(input.access, input.access.source));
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

/// Whether a factor can be a `tilegemm.unfold` of its image.
bool GemmEmitter::mayUnfold(size_t number) const {
  const Fusion::Factor &factor = fusion.factors[number];
  return factor.hasWindows && factor.getInputs().empty() &&
         isTileElement(getElementTypeOrSelf(factor.access.source)) &&
         !group.isOverwritten[number > 0] &&
         (number == 0 || fusion.factors.size() == 2);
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

void GemmEmitter::collectViews() {
  SmallVector<size_t> starts;
  std::optional<size_t> ofImage;
  for (auto [number, factor] : llvm::enumerate(fusion.factors)) {
    starts.push_back(views.all.size());
    if (!ofImage && mayUnfold(number)) {
      ofImage = views.all.size();
      views.padded = absorbPadding(factor);
    }
    views.all.push_back(getView(factor.access, factor.access.source));
    readInputs(factor.getInputs());
  }
  starts.push_back(views.all.size());
  readInputs(fusion.epilogue.inputs);

  for (Value output : group.outputs) {
    Value buffer = output;
    if (isa<TensorType>(output.getType()))
      buffer =
          matrices.createEmpty(space.resolve(fusion.shapes.getShape(output)),
                               getElementTypeOrSelf(output));
    views.all.push_back(getView(fusion.computed[output].access, buffer));
  }

  MutableArrayRef<StridedView> all = views.all;
  for (auto [start, end] : llvm::zip(starts, llvm::drop_begin(starts)))
    views.factors.push_back(all.slice(start, end - start));
  views.ofEpilogue = all.drop_front(starts.back());
  if (ofImage)
    views.image = &all[*ofImage];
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

/// Products with different configs are never fused.
static ConfigAttr findConfig(const Fusion &fusion) {
  for (Operation *member : fusion.members)
    if (ConfigAttr config = getOwnConfig(member);
        config && resemblesContraction(member))
      return config;
  return {};
}

Value GemmEmitter::unfoldImage(const Fusion::Factor &factor,
                               const GemmLoops &merged, MatrixLoop row,
                               MatrixLoop column) {
  Windows windows;
  SmallVector<unsigned> loops;
  for (Axis axis : matrices.getAxes(row, column)) {
    auto &positions = windows.groups.emplace_back();
    if (!axis)
      continue;
    for (unsigned loop : merged.nests[*axis]) {
      positions.push_back(loops.size());
      loops.push_back(loop);
    }
  }
  IndexMaps maps(builder.getContext(), space, loops);
  SmallVector<AffineExpr> loopSizes = maps.getLoopSizes();
  windows.indexingMap = maps.getMap(maps.getExprs(factor.access.position));
  windows.loopSizes = maps.getSizeMap(loopSizes);
  windows.padded = views.padded;
  return matrices.addWhole(UnfoldOp::create(builder, loc, factor.access.source,
                                            maps.getSymbols(values), windows),
                           row, column);
}

GemmOp GemmEmitter::createGemm(const GemmLoops &loops) {
  auto getRow = [](size_t factor) {
    return factor ? MatrixLoop::K : MatrixLoop::M;
  };
  auto getColumn = [](size_t factor) {
    return factor ? MatrixLoop::N : MatrixLoop::K;
  };
  SmallVector<Value> stored, inputs, outputs;
  for (auto [number, own] : llvm::enumerate(views.factors))
    stored.push_back(
        &own.front() == views.image
            ? unfoldImage(fusion.factors[number], loops, getRow(number),
                          getColumn(number))
            : matrices.add(own.front(), getRow(number), getColumn(number)));
  for (auto [number, own, factor] :
       llvm::enumerate(views.factors, fusion.factors))
    addInputs(factor.getInputs(), own.drop_front(), getRow(number),
              getColumn(number), inputs, loops.groupSize);
  addInputs(fusion.epilogue.inputs, views.ofEpilogue, MatrixLoop::M,
            MatrixLoop::N, inputs);
  for (const StridedView &view :
       views.ofEpilogue.take_back(group.outputs.size()))
    outputs.push_back(matrices.add(view, MatrixLoop::M, MatrixLoop::N));

  bool onTensors = isa<TensorType>(stored.front().getType());
  bool hasPrologues =
      llvm::any_of(fusion.factors, [](const Fusion::Factor &factor) {
        return bool(factor.prologue);
      });
  auto gemm = GemmOp::create(
      builder, loc, onTensors ? TypeRange(ValueRange(outputs)) : TypeRange(),
      stored.front(), ValueRange(stored).drop_front(), inputs, outputs,
      findConfig(fusion), fusion.factors[0].isUnsigned,
      fusion.factors[1].isUnsigned, hasPrologues ? stored.size() : 0);
  if (loops.groupSize > 1)
    gemm->setAttr(GemmOp::kGroupAttrName,
                  builder.getI64IntegerAttr(loops.groupSize));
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

GemmOp GemmEmitter::emit() {
  fusion.assertRequirements(builder, values);
  for (const auto &[written, other, mayCoincide] : group.hazards)
    emitOverlapCheck(builder, loc, values, sizes,
                     getView(written, written.source),
                     getView(other, other.source), mayCoincide);

  pruneEpilogue(fusion, group.outputs);
  collectViews();
  GemmLoops loops = chooseLoops(group, loc, views, sizes, matrices);
  if (loops.swapsFactors) {
    std::swap(views.factors[0], views.factors[1]);
    std::swap(fusion.factors[0], fusion.factors[1]);
  }
  matrices.setLoops(loops.axes);
  return createGemm(loops);
}

GemmOp mlir::tilegemm::emitGemm(RewriterBase &rewriter, Location loc,
                                Group &group) {
  return GemmEmitter(rewriter, loc, group).emit();
}
