//===- Unfolding.cpp - Where the elements of an unfold lie ----------------===//

#include "tilegemm/Dialect/Unfolding.h"

#include "Verifiers.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

static SmallVector<int64_t> getViewShape(const Windows &windows) {
  return llvm::map_to_vector(windows.groups, [&](ArrayRef<int64_t> group) {
    return getStaticValue(countPoints(windows.loopSizes, group));
  });
}

static bool isNested(const Unfolding::Loop &outer,
                     const Unfolding::Loop &inner) {
  auto follows = [&](AffineExpr far, AffineExpr near) {
    return far == near * inner.size;
  };
  return follows(outer.stride, inner.stride) &&
         llvm::equal(outer.steps, inner.steps, follows);
}

static int64_t getViewStride(ArrayRef<Unfolding::Loop> loops) {
  if (llvm::all_of(loops, [](const Unfolding::Loop &loop) {
        return loop.stride == 0 &&
               llvm::all_of(loop.steps,
                            [](AffineExpr step) { return step == 0; });
      }))
    return 0;
  return loops.back().stride == 1 ? 1 : ShapedType::kDynamic;
}

Unfolding::Unfolding(MemRefType source, const Windows &windows) {
  MLIRContext *context = source.getContext();
  AffineMap map = windows.indexingMap;
  int64_t rank = source.getRank();
  auto getExpr = [&](int64_t stated, int64_t place) {
    return ShapedType::isStatic(stated)
               ? getAffineConstantExpr(stated, context)
               : getAffineSymbolExpr(map.getNumSymbols() + place, context);
  };
  auto [strides, start] = source.getStridesAndOffset();
  AffineExpr address = getExpr(start, 0);
  for (auto [dim, index] : llvm::enumerate(map.getResults()))
    address = address + index * getExpr(strides[dim], 1 + dim);
  LinearIndex linear = *getLinearIndex(address, map.getNumDims());
  offset = linear.offset;

  SmallVector<LinearIndex, 2> indices;
  for (int64_t dim : windows.padded) {
    indices.push_back(*getLinearIndex(map.getResult(dim), map.getNumDims()));
    bounds.push_back({indices.back().offset,
                      getExpr(source.getDimSize(dim), 1 + rank + dim)});
  }
  for (ArrayRef<int64_t> group : windows.groups) {
    SmallVector<Loop, 0> &nest = loops.emplace_back();
    for (int64_t number : group) {
      Loop loop{windows.loopSizes.getResult(number), linear.steps[number]};
      if (loop.size == 1)
        continue;
      for (const LinearIndex &index : indices)
        loop.steps.push_back(index.steps[number]);
      if (!nest.empty() && isNested(nest.back(), loop))
        loop.size = loop.size * nest.pop_back_val().size;
      nest.push_back(loop);
    }
  }
  type = MemRefType::get(
      getViewShape(windows), source.getElementType(),
      StridedLayoutAttr::get(context, ShapedType::kDynamic,
                             llvm::map_to_vector(loops, getViewStride)),
      source.getMemorySpace());
}

SmallVector<Value> Unfolding::getSymbols(ImplicitLocOpBuilder &builder,
                                         Value source, ValueRange own) {
  auto layout = memref::ExtractStridedMetadataOp::create(builder, source);
  SmallVector<Value> symbols = own;
  symbols.push_back(layout.getOffset());
  llvm::append_range(symbols, layout.getStrides());
  llvm::append_range(symbols, layout.getSizes());
  return symbols;
}

SmallVector<AffineExpr> Unfolding::getMultiples() const {
  const Loop &run = loops.end()[*getContiguousDim(type) - 2].back();
  SmallVector<AffineExpr> multiples = {offset, run.size};
  SmallVector<size_t> crossed;
  for (auto [number, bound] : llvm::enumerate(bounds))
    if (run.steps[number] != 0) {
      crossed.push_back(number);
      multiples.append({bound.first, bound.size});
    }
  for (ArrayRef<Loop> nest : loops)
    for (const Loop &loop : nest) {
      if (&loop == &run)
        continue;
      multiples.push_back(loop.stride);
      for (size_t number : crossed)
        multiples.push_back(loop.steps[number]);
    }
  return multiples;
}

int Unfolding::getAlignment(int hoped) const {
  int64_t bytes = getSizeInBytes(type.getElementType());
  if (!getContiguousDim(type) || llvm::is_contained(type.getShape(), 0))
    return bytes;
  int64_t width = kMaxVectorBytes / bytes;
  for (AffineExpr multiple : getMultiples())
    width = std::gcd(width, multiple.getLargestKnownDivisor() *
                                (isa<AffineConstantExpr>(multiple)
                                     ? 1
                                     : std::max<int64_t>(hoped / bytes, 1)));
  return width * bytes;
}

Int Unfolding::isAligned(ImplicitLocOpBuilder &builder, Value source,
                         ValueRange symbols, int bytes) const {
  int elementBytes = getSizeInBytes(type.getElementType());
  if (bytes <= elementBytes || getAlignment() == elementBytes)
    return {builder, arith::ConstantIntOp::create(builder, 1, 1)};
  SmallVector<Value> all = getSymbols(builder, source, symbols);
  // A power of two divides all of some numbers if it divides their OR.
  Int bits(builder,
           memref::ExtractAlignedPointerAsIndexOp::create(builder, source));
  for (AffineExpr multiple : getMultiples())
    if (!multiple.isMultipleOf(bytes / elementBytes))
      bits = bits | evaluate(builder, multiple * elementBytes, all);
  return (bits & (bytes - 1)) == 0;
}

//===----------------------------------------------------------------------===//
// The op
//===----------------------------------------------------------------------===//

static Type getViewType(ShapedType source, const Windows &windows) {
  if (auto buffer = dyn_cast<MemRefType>(source))
    return Unfolding(buffer, windows).type;
  return source.clone(getViewShape(windows));
}

void UnfoldOp::build(OpBuilder &builder, OperationState &state, Value source,
                     ValueRange symbols, const Windows &windows) {
  build(builder, state,
        getViewType(cast<ShapedType>(source.getType()), windows), source,
        symbols, AffineMapAttr::get(windows.indexingMap),
        AffineMapAttr::get(windows.loopSizes),
        getReassociationIndicesAttribute(builder, windows.groups),
        windows.padded.empty() ? nullptr
                               : builder.getDenseI64ArrayAttr(windows.padded));
}

Windows UnfoldOp::getWindows() {
  Windows windows{
      getIndexingMap(), getLoopSizes(), {}, llvm::to_vector(getPadded())};
  for (auto group : getGroups().getAsRange<ArrayAttr>())
    windows.groups.push_back(
        llvm::map_to_vector<2>(group.getAsRange<IntegerAttr>(),
                               [](IntegerAttr loop) { return loop.getInt(); }));
  return windows;
}

/// Any other op would go by the strides of the type.
static bool understandsViews(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto gemm = dyn_cast<GemmOp>(user))
    return (use.getOperandNumber() < gemm.getFactors().size() ||
            (isa<MemRefType>(use.get().getType()) &&
             use.getOperandNumber() >= gemm.getLoopOperands().size())) &&
           llvm::none_of(ArrayRef{GemmOp::kPackedAttrName,
                                  GemmOp::kSparseAttrName,
                                  GemmOp::kRaggedAttrName},
                         [&](StringRef name) { return gemm->hasAttr(name); });
  return isa<AsyncCopyOp, CopyOp, LoadOp, StoreOp, memref::DimOp,
             tensor::DimOp>(user);
}

LogicalResult UnfoldOp::verify() {
  Windows windows = getWindows();
  ShapedType source = getSource().getType();
  if (failed(verifyLoopSizes(*this, getLoopSizes(), getSymbols().size())) ||
      failed(verifyArray(*this, source, getIndexingMap(), getLoopSizes(),
                         windows.padded)))
    return failure();
  auto unused =
      llvm::to_vector(llvm::seq<int64_t>(getLoopSizes().getNumResults()));
  for (ArrayRef<int64_t> group : windows.groups)
    for (int64_t loop : group) {
      if (!llvm::is_contained(unused, loop))
        return emitOpError() << "has no loop " << loop << " left for a group";
      llvm::erase(unused, loop);
    }
  if (windows.groups.size() < 2 || llvm::any_of(unused, [&](int64_t loop) {
        return getIndexingMap().isFunctionOfDim(loop);
      }))
    return emitOpError(
        "needs two groups or more, with all the loops that its map uses");
  if (Type wanted = getViewType(source, windows); getType() != wanted)
    return emitOpError() << "needs its result to be " << wanted;
  for (OpOperand &use : getResult().getUses())
    if (!understandsViews(use))
      return emitOpError("gives a view that is only for a dense gemm, load, "
                         "store, async_copy and copy")
                 .attachNote(use.getOwner()->getLoc())
             << "it is used here";
  return success();
}

Attribute mlir::tilegemm::describeViews(GemmOp gemm) {
  SmallVector<Attribute> parts;
  for (auto [number, operand] : llvm::enumerate(gemm.getOperands()))
    if (auto view = operand.getDefiningOp<UnfoldOp>())
      parts.append({Builder(gemm).getIndexAttr(number),
                    view->getAttrDictionary(),
                    TypeAttr::get(view.getSource().getType())});
  return parts.empty() ? Attribute() : ArrayAttr::get(gemm.getContext(), parts);
}

static void resolveSizes(UnfoldOp op) {
  Windows windows = op.getWindows();
  for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
    auto query = dyn_cast<memref::DimOp>(user);
    if (!query)
      continue;
    ImplicitLocOpBuilder builder(query.getLoc(), query);
    std::optional<Int> answer;
    for (auto [dim, group] : llvm::enumerate(windows.groups)) {
      Int size = evaluate(builder, countPoints(windows.loopSizes, group),
                          op.getSymbols());
      answer = answer ? (Int(builder, query.getIndex()) == int64_t(dim))
                            .select(size, *answer)
                      : size;
    }
    IRRewriter(query).replaceOp(query, Value(*answer));
  }
}

void mlir::tilegemm::resolveViews(Operation *root) {
  SmallVector<UnfoldOp> views;
  root->walk([&](UnfoldOp view) { views.push_back(view); });
  for (UnfoldOp view : views) {
    resolveSizes(view);
    if (view->use_empty())
      view.erase();
  }
}
