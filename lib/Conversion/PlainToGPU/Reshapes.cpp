//===- Reshapes.cpp - Reshapes that need lowering early -------------------===//

#include "Reshapes.h"

#include "Input.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"

using namespace mlir;
using namespace mlir::tilegemm;

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

/// Where both shapes can be cut, so that as many elements lie on either side.
static SmallVector<std::pair<size_t, size_t>> findCuts(ArrayRef<Size> from,
                                                       ArrayRef<Size> to) {
  SmallVector<std::pair<size_t, size_t>> cuts = {{0, 0}};
  for (size_t i = 1; i < from.size(); ++i)
    for (size_t j = cuts.back().second + 1; j < to.size(); ++j) {
      Size rest = getProduct(from.drop_front(i));
      if (rest != 0 && rest == getProduct(to.drop_front(j)) &&
          (rest.isStatic() ||
           getProduct(from.take_front(i)) == getProduct(to.take_front(j)))) {
        cuts.emplace_back(i, j);
        break;
      }
    }
  cuts.emplace_back(from.size(), to.size());
  return cuts;
}

static Value buildReshape(tensor::ReshapeOp op, const ShapeTable &shapes) {
  auto result = cast<RankedTensorType>(op.getType());
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value value = op.getSource();
  auto source = cast<RankedTensorType>(value.getType());
  if (source.getRank() == 0 || result.getRank() == 0) {
    auto getOnes = [](RankedTensorType type) {
      return type.clone(SmallVector<int64_t>(type.getRank(), 1));
    };
    value = builder.createOrFold<tensor::CastOp>(getOnes(source), value);
    ArrayRef<ReassociationIndices> none;
    value = builder.createOrFold<tensor::CollapseShapeOp>(
        source.clone(ArrayRef<int64_t>()), value, none);
    value = builder.createOrFold<tensor::ExpandShapeOp>(getOnes(result), value,
                                                        none);
    return builder.createOrFold<tensor::CastOp>(result, value);
  }

  SmallVector<OpFoldResult> shape;
  for (auto [dim, size] : llvm::enumerate(result.getShape())) {
    if (ShapedType::isStatic(size)) {
      shape.push_back(builder.getIndexAttr(size));
      continue;
    }
    Value index = arith::ConstantIndexOp::create(builder, dim);
    Value given = builder.createOrFold<tensor::ExtractOp>(op.getShape(), index);
    shape.push_back(getValueOrCreateCastToIndexLike(
        builder, op.getLoc(), builder.getIndexType(), given));
  }

  SmallVector<ReassociationIndices> merges, splits;
  auto cuts = findCuts(shapes.getShape(value), shapes.getShape(op));
  for (auto [start, end] : llvm::zip(cuts, llvm::drop_begin(cuts))) {
    merges.push_back(
        llvm::to_vector<2>(llvm::seq<int64_t>(start.first, end.first)));
    splits.push_back(
        llvm::to_vector<2>(llvm::seq<int64_t>(start.second, end.second)));
  }
  if (int64_t(merges.size()) != source.getRank())
    value = tensor::CollapseShapeOp::create(builder, value, merges);
  RankedTensorType merged =
      tensor::CollapseShapeOp::inferCollapsedType(result, splits);
  if (merged != value.getType())
    value = tensor::CastOp::create(builder, merged, value);
  // Even where it splits nothing, this checks the sizes.
  if (merged == result && result.hasStaticShape())
    return value;
  return tensor::ExpandShapeOp::create(builder, result, value, splits, shape);
}

void mlir::tilegemm::lowerTensorReshapes(Operation *function) {
  ShapeTable shapes(function);
  SmallVector<std::pair<Operation *, Value>> replacements;
  for (Operation *op : getHostOps(function))
    if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
      if (reshape.getType().hasRank() &&
          reshape.getSource().getType().hasRank())
        replacements.emplace_back(op, buildReshape(reshape, shapes));
  // From the last, since a replacement may be the result of an earlier op.
  for (auto [op, value] : llvm::reverse(replacements))
    IRRewriter(op).replaceOp(op, value);
}

//===----------------------------------------------------------------------===//
// Memrefs
//===----------------------------------------------------------------------===//

static void replaceByCast(ImplicitLocOpBuilder &builder, Operation *view,
                          Value offset, ValueRange sizes, ValueRange strides) {
  // The cast's operands must be static just where its type is.
  auto mix = [&](ArrayRef<int64_t> stated, ValueRange values) {
    SmallVector<OpFoldResult> mixed(values);
    for (auto [entry, number] : llvm::zip_equal(mixed, stated))
      if (ShapedType::isStatic(number))
        entry = builder.getIndexAttr(number);
    return mixed;
  };
  auto type = cast<MemRefType>(view->getResult(0).getType());
  auto [statedStrides, statedOffset] = type.getStridesAndOffset();
  view->replaceAllUsesWith(memref::ReinterpretCastOp::create(
      builder, type, view->getOperand(0), mix(statedOffset, offset).front(),
      mix(type.getShape(), sizes), mix(statedStrides, strides)));
  view->erase();
}

/// The strides of the `parts` that a dimension is cut into, which must fill it.
static SmallVector<Value> splitDimension(ImplicitLocOpBuilder &builder,
                                         Value size, Value stride,
                                         ArrayRef<Value> parts) {
  SmallVector<Value> strides(parts.size());
  Value inner = arith::ConstantIndexOp::create(builder, 1);
  for (size_t dim : llvm::reverse(llvm::seq(parts.size()))) {
    strides[dim] = builder.createOrFold<arith::MulIOp>(stride, inner);
    inner = builder.createOrFold<arith::MulIOp>(parts[dim], inner);
  }
  assertSizes(builder, builder.getLoc(), arith::CmpIPredicate::eq, inner, size,
              "the result of a reshape disagrees with its source on a size");
  return strides;
}

static void lowerExpansion(memref::ExpandShapeOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto source = memref::ExtractStridedMetadataOp::create(builder, op.getSrc());
  SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
      builder, op.getLoc(), op.getMixedOutputShape());
  SmallVector<Value> strides;
  for (auto [group, stride, size] :
       llvm::zip_equal(op.getReassociationIndices(), source.getStrides(),
                       source.getSizes()))
    strides.append(
        splitDimension(builder, size, stride,
                       ArrayRef(sizes).slice(group.front(), group.size())));
  replaceByCast(builder, op, source.getOffset(), sizes, strides);
}

void mlir::tilegemm::lowerDynamicExpansions(Operation *root) {
  root->walk([](memref::ExpandShapeOp op) {
    if (!op.getResultType().hasStaticShape() &&
        !op->getParentOfType<gpu::GPUModuleOp>())
      lowerExpansion(op);
  });
}

static bool isLocal(Value memref) {
  return isa_and_nonnull<memref::AllocOp, memref::AllocaOp>(
      memref.getDefiningOp());
}

/// What `reader` finds in element `dim` of `shape`, if that is a constant or
/// the host has stored it once. Else null.
static Value findElement(Operation *reader, Value shape, int64_t dim,
                         SymbolTableCollection &symbols) {
  if (auto get = shape.getDefiningOp<memref::GetGlobalOp>()) {
    auto global = symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
        get, get.getNameAttr());
    auto sizes =
        dyn_cast_or_null<DenseIntElementsAttr>(global.getConstantInitValue());
    if (!sizes || dim < 0 || dim >= sizes.size())
      return {};
    OpBuilder builder(reader);
    return arith::ConstantOp::create(builder, reader->getLoc(),
                                     sizes.getValues<IntegerAttr>()[dim]);
  }
  if (!isLocal(shape))
    return {};
  memref::StoreOp only;
  for (Operation *user : shape.getUsers()) {
    auto reshape = dyn_cast<memref::ReshapeOp>(user);
    if (isa<memref::DeallocOp, memref::LoadOp>(user) ||
        (reshape && reshape.getSource() != shape))
      continue;
    auto store = dyn_cast<memref::StoreOp>(user);
    std::optional<int64_t> index =
        store ? getConstantIntValue(store.getIndices()[0]) : std::nullopt;
    if (!index || store->getBlock() != shape.getParentBlock() ||
        (index == dim && std::exchange(only, store)))
      return {};
  }
  Operation *read = shape.getParentBlock()->findAncestorOpInBlock(*reader);
  return only && read && only->isBeforeInBlock(read) ? only.getValueToStore()
                                                     : Value();
}

/// Canonicalisation answers `memref.dim` of a reshape by a load from its shape.
static void forwardLoad(memref::LoadOp load, SymbolTableCollection &symbols) {
  std::optional<int64_t> dim = getConstantIntValue(load.getIndices()[0]);
  if (Value size =
          dim ? findElement(load, load.getMemRef(), *dim, symbols) : Value())
    IRRewriter(load).replaceOp(load, size);
}

static void lowerReshape(memref::ReshapeOp op, SymbolTableCollection &symbols) {
  auto type = dyn_cast<MemRefType>(op.getType());
  if (!type || !isa<MemRefType>(op.getSource().getType()))
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  SmallVector<Value> sizes;
  for (auto [dim, stated] : llvm::enumerate(type.getShape())) {
    Value size = ShapedType::isStatic(stated)
                     ? arith::ConstantIndexOp::create(builder, stated)
                     : findElement(op, op.getShape(), dim, symbols);
    if (!size)
      return;
    sizes.push_back(getValueOrCreateCastToIndexLike(
        builder, op.getLoc(), builder.getIndexType(), size));
  }

  // The source is packed, and so as good as one dimension.
  auto source =
      memref::ExtractStridedMetadataOp::create(builder, op.getSource());
  Value one = arith::ConstantIndexOp::create(builder, 1), total = one;
  for (Value size : source.getSizes())
    total = builder.createOrFold<arith::MulIOp>(total, size);
  replaceByCast(builder, op, source.getOffset(), sizes,
                splitDimension(builder, total, one, sizes));
}

static bool mayBeShape(Value value) {
  constexpr int64_t kMaxRank = 64;
  auto type = dyn_cast<MemRefType>(value.getType());
  return type && type.getRank() == 1 && type.hasStaticShape() &&
         type.getNumElements() <= kMaxRank &&
         type.getElementType().isSignlessIntOrIndex();
}

void mlir::tilegemm::lowerMemRefReshapes(Operation *function,
                                         SymbolTableCollection &symbols) {
  SetVector<Value> shapes;
  auto remember = [&](Value shape) {
    if (isLocal(shape))
      shapes.insert(shape);
  };
  function->walk([&](Operation *op) {
    if (auto load = dyn_cast<memref::LoadOp>(op);
        load && mayBeShape(load.getMemRef())) {
      remember(load.getMemRef());
      forwardLoad(load, symbols);
    } else if (auto reshape = dyn_cast<memref::ReshapeOp>(op);
               reshape && mayBeShape(reshape.getShape())) {
      remember(reshape.getShape());
      lowerReshape(reshape, symbols);
    }
  });
  // Each store that stayed would be a kernel.
  for (Value shape : shapes)
    if (llvm::all_of(shape.getUsers(),
                     llvm::IsaPred<memref::DeallocOp, memref::StoreOp>))
      while (!shape.use_empty())
        shape.user_begin()->erase();
}
