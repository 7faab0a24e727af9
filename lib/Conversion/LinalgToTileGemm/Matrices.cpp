//===- Matrices.cpp - Strided views as a gemm's operands ------------------===//

#include "Matrices.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "tilegemm/Dialect/Scratch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::tilegemm;

static SmallVector<OpFoldResult> getMixed(SizeBuilder &values,
                                          ArrayRef<Size> shape) {
  return llvm::map_to_vector(
      shape, [&](const Size &size) { return values.get(size); });
}

Value MatrixBuilder::createEmpty(ArrayRef<Size> shape, Type elementType) {
  return tensor::EmptyOp::create(builder, loc, getMixed(values, shape),
                                 elementType);
}

bool MatrixBuilder::isWholeBuffer(const StridedView &view,
                                  ArrayRef<Axis> axes) const {
  Shape layout = getLayout(view.buffer, view.shape);
  Size offset = layout.pop_back_val();
  bool isSame =
      view.shape.size() == axes.size() &&
      llvm::equal(view.offset, SmallVector<Size>(offset != 0, offset));
  for (auto [axis, size, stride] : llvm::zip(axes, view.shape, layout))
    isSame &= size == getSize(axis) && (!axis || stride == view.strides[*axis]);
  return isSame;
}

Value MatrixBuilder::createMemRef(const StridedView &view,
                                  ArrayRef<Axis> axes) {
  SmallVector<OpFoldResult> shape, strides;
  for (Axis axis : axes) {
    shape.push_back(values.get(getSize(axis)));
    strides.push_back(values.get(axis ? view.strides[*axis] : 0));
  }
  OpFoldResult offset = values.getSum(view.offset);
  auto getStatic = [](ArrayRef<OpFoldResult> mixed) {
    return decomposeMixedValues(mixed).first;
  };
  auto type = MemRefType::get(
      getStatic(shape), getElementTypeOrSelf(view.buffer),
      StridedLayoutAttr::get(builder.getContext(), getStatic(offset).front(),
                             getStatic(strides)),
      cast<MemRefType>(view.buffer.getType()).getMemorySpace());
  return memref::ReinterpretCastOp::create(builder, loc, type, view.buffer,
                                           offset, shape, strides);
}

AffineExpr MatrixBuilder::getExpr(OpFoldResult value,
                                  SmallVectorImpl<Value> &symbols) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return builder.getAffineConstantExpr(*constant);
  size_t position = llvm::find(symbols, cast<Value>(value)) - symbols.begin();
  if (position == symbols.size())
    symbols.push_back(cast<Value>(value));
  return builder.getAffineSymbolExpr(position);
}

/// An index for each dimension if the view only permutes and repeats them, and
/// otherwise one for all. Dimension i of the map runs along `axes[i]`.
SmallVector<AffineExpr>
MatrixBuilder::getIndices(const StridedView &view, ArrayRef<Axis> axes,
                          SmallVectorImpl<Value> &symbols) {
  SmallVector<AffineExpr> indices(view.shape.size(),
                                  builder.getAffineConstantExpr(0));
  Shape strides = getPackedStrides(view.shape);
  bool permutes = view.offset.empty();
  for (auto [position, axis] : llvm::enumerate(axes)) {
    if (!axis || view.strides[*axis] == 0)
      continue;
    size_t dim = 0;
    while (dim < indices.size() &&
           (indices[dim] != 0 || view.shape[dim] != sizes[*axis] ||
            strides[dim] != view.strides[*axis]))
      ++dim;
    if (dim == indices.size())
      permutes = false;
    else
      indices[dim] = builder.getAffineDimExpr(position);
  }
  if (permutes)
    return indices;

  AffineExpr flat = getExpr(values.getSum(view.offset), symbols);
  for (auto [position, axis] : llvm::enumerate(axes))
    if (axis)
      flat = flat + builder.getAffineDimExpr(position) *
                        getExpr(values.get(view.strides[*axis]), symbols);
  return {flat};
}

/// Linalg's maps take no symbols, so the body reads the element.
Value MatrixBuilder::copyTensor(const StridedView &view, ArrayRef<Axis> axes,
                                Value copy) {
  SmallVector<Value> symbols;
  SmallVector<AffineExpr> indices = getIndices(view, axes, symbols);
  Value source = view.buffer;
  if (indices.size() != view.shape.size())
    source = tensor::CollapseShapeOp::create(
        builder, loc, source,
        ReassociationIndices(
            llvm::to_vector(llvm::seq<int64_t>(view.shape.size()))));

  auto readElement = [&](OpBuilder &body, ValueRange point) -> Value {
    SmallVector<Value> position;
    for (AffineExpr index : indices)
      position.push_back(
          affine::expandAffineExpr(body, loc, index, point, symbols));
    return tensor::ExtractOp::create(body, loc, source, position);
  };
  return fillByIndex(builder, loc, copy, readElement);
}

StridedView MatrixBuilder::copy(const StridedView &view,
                                ArrayRef<unsigned> loopsToKeep) {
  Type elementType = getElementTypeOrSelf(view.buffer);
  SmallVector<Axis> axes(loopsToKeep.begin(), loopsToKeep.end());
  StridedView result{Value(), /*offset=*/{}, Shape(sizes.size(), 0)};
  for (Axis axis : axes)
    result.shape.push_back(getSize(axis));
  for (auto [axis, stride] :
       llvm::zip_equal(axes, getPackedStrides(result.shape)))
    result.strides[*axis] = stride;

  if (isa<TensorType>(view.buffer.getType())) {
    result.buffer =
        copyTensor(view, axes, createEmpty(result.shape, elementType));
    return result;
  }
  Value source = createMemRef(view, axes);
  result.buffer = copies.emplace_back(allocateScratch(
      builder, loc, getMixed(values, result.shape), elementType));
  linalg::CopyOp::create(builder, loc, source, result.buffer);
  return result;
}

void MatrixBuilder::freeCopies() {
  for (Value copy : copies)
    freeScratch(builder, copy);
}

SmallVector<unsigned> MatrixBuilder::getPositions(MatrixLoop row,
                                                  MatrixLoop column) const {
  unsigned numBatches = loops.size() - 3;
  SmallVector<unsigned> positions = llvm::to_vector(llvm::seq(numBatches));
  positions.append({numBatches + unsigned(row), numBatches + unsigned(column)});
  return positions;
}

SmallVector<Axis> MatrixBuilder::getAxes(MatrixLoop row,
                                         MatrixLoop column) const {
  return llvm::map_to_vector(getPositions(row, column), [&](unsigned position) {
    return loops[position];
  });
}

Value MatrixBuilder::addWhole(Value matrix, MatrixLoop row, MatrixLoop column) {
  maps.push_back(
      llvm::map_to_vector(getPositions(row, column), [&](unsigned position) {
        return builder.getAffineDimExpr(position);
      }));
  return matrix;
}

Value MatrixBuilder::add(const StridedView &view, MatrixLoop row,
                         MatrixLoop column, int64_t group) {
  // For this view, K counts groups.
  std::optional<llvm::SaveAndRestore<Size>> depth;
  if (group > 1)
    depth.emplace(sizes[*loops.back()], *sizes[*loops.back()].divide(group));
  SmallVector<unsigned> positions = getPositions(row, column);
  SmallVector<Axis> axes = getAxes(row, column);
  bool isWhole = isWholeBuffer(view, axes);

  if (isa<TensorType>(view.buffer.getType())) {
    needsMaps |= !isWhole;
    auto dims = llvm::map_to_vector(positions, [&](unsigned position) {
      return builder.getAffineDimExpr(position).floorDiv(
          position + 1 == loops.size() ? group : 1);
    });
    maps.push_back(isWhole ? dims : getIndices(view, axes, mapSymbols));
    if (!isWhole)
      for (AffineExpr &index : maps.back())
        index = index.replaceDims(dims);
    return view.buffer;
  }

  if (isWhole)
    return view.buffer;
  if (group > 1)
    return createMemRef(view, axes);
  // An output that is also an input is one view.
  for (const auto &[known, knownAxes, matrix] : memrefs)
    if (known->buffer == view.buffer && known->offset == view.offset &&
        known->strides == view.strides && knownAxes == axes)
      return matrix;
  return std::get<Value>(
      memrefs.emplace_back(&view, axes, createMemRef(view, axes)));
}

void MatrixBuilder::attachMaps(GemmOp gemm) {
  if (!needsMaps)
    return;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(gemm);
  SmallVector<AffineExpr> loopSizes;
  for (Axis axis : loops)
    loopSizes.push_back(getExpr(values.get(getSize(axis)), mapSymbols));
  auto getMap = [&](unsigned numDims, ArrayRef<AffineExpr> results) {
    return AffineMapAttr::get(
        AffineMap::get(numDims, mapSymbols.size(), results, gemm.getContext()));
  };
  SmallVector<Attribute> attributes;
  for (ArrayRef<AffineExpr> indices : maps)
    attributes.push_back(getMap(loops.size(), indices));
  gemm.getInputsMutable().append(mapSymbols);
  gemm->setAttr(GemmOp::kSizesAttrName, getMap(0, loopSizes));
  gemm->setAttr(GemmOp::kMapsAttrName, builder.getArrayAttr(attributes));
}
