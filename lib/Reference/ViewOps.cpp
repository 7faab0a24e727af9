//===- ViewOps.cpp - Casts, slices and reshapes ---------------------------===//

#include "ViewOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

template <typename Op>
static FailureOr<Array> runCast(Op op, Interpreter &in) {
  const Array &source = in[op->getOperand(0)].array;
  auto type = cast<ShapedType>(op->getResult(0).getType());
  if (type.hasRank() &&
      failed(verifyCompatibleShape(source.sizes, type.getShape())))
    return in.fail("the sizes do not fit its type");
  return source;
}

/// Front ends give an unsigned argument's integers no sign in this way.
static LogicalResult runUnrealizedCast(UnrealizedConversionCastOp op,
                                       Interpreter &in) {
  auto eraseSigns = [](Type type) {
    return type.replace([](IntegerType integer) -> std::optional<Type> {
      return IntegerType::get(integer.getContext(), integer.getWidth());
    });
  };
  if (!llvm::equal(llvm::map_range(op.getOperandTypes(), eraseSigns),
                   llvm::map_range(op.getResultTypes(), eraseSigns)))
    return in.fail("it changes more than the sign of a type");
  in.set(op.getResults(), in.take(op->getOpOperands()));
  return success();
}

FailureOr<Array> reference::getSlice(OffsetSizeAndStrideOpInterface op,
                                     const Array &source, Interpreter &in) {
  Sizes firsts = in.getIntegers(op.getMixedOffsets()),
        steps = in.getIntegers(op.getMixedStrides());
  Array slice = source;
  slice.sizes = in.getIntegers(op.getMixedSizes());
  if (countElements(slice.sizes) == 0)
    return slice;
  for (auto [first, size, step, whole] :
       llvm::zip(firsts, slice.sizes, steps, source.sizes)) {
    double last = double(first) + (double(size) - 1) * double(step);
    if (size < 0 || first < 0 || first >= whole || last < 0 ||
        last >= double(whole))
      return in.fail(kOutOfBounds);
  }
  slice.offset += dot(firsts, source.strides);
  for (auto [stride, step] : llvm::zip(slice.strides, steps))
    stride *= uint64_t(step);
  return slice;
}

static void dropDims(Array &array, const llvm::SmallBitVector &dropped) {
  for (size_t dim = array.getRank(); dim-- > 0;) {
    if (!dropped[dim])
      continue;
    array.sizes.erase(&array.sizes[dim]);
    array.strides.erase(&array.strides[dim]);
  }
}

template <typename Op>
static FailureOr<Array> runSlice(Op op, Interpreter &in) {
  FailureOr<Array> slice = getSlice(op, in[op.getSource()].array, in);
  if (succeeded(slice))
    dropDims(*slice, op.getDroppedDims());
  return slice;
}

std::optional<Array> reference::viewAs(const Array &source,
                                       ArrayRef<int64_t> sizes) {
  Array view = source;
  view.sizes.assign(sizes);
  view.strides = getRowMajorStrides(sizes);
  if (countElements(sizes) == 0)
    return view;
  // From the innermost, this many elements are evenly spaced and not yet given
  // to a dimension.
  int64_t run = 1, stride = 1;
  size_t next = source.getRank();
  for (size_t dim = sizes.size(); dim-- > 0;) {
    while (run % sizes[dim] != 0) {
      if (source.sizes[--next] == 1)
        continue;
      if (run == 1)
        stride = source.strides[next];
      else if (source.strides[next] != stride * run)
        return std::nullopt;
      run *= source.sizes[next];
    }
    view.strides[dim] = stride;
    stride *= sizes[dim];
    run /= sizes[dim];
  }
  return view;
}

static FailureOr<Array> reshape(Operation *op, ArrayRef<int64_t> sizes,
                                Interpreter &in) {
  const Array &source = in[op->getOperand(0)].array;
  if (countElements(sizes) != countElements(source.sizes))
    return in.fail("it changes the number of elements");
  if (std::optional<Array> view = viewAs(source, sizes))
    return *view;
  if (isa<BaseMemRefType>(op->getResult(0).getType()))
    return in.fail("the strides do not allow it");
  FailureOr<Array> packed = in.copy(source, source.type);
  if (failed(packed))
    return failure();
  packed->storage->history = source.storage->history;
  return *viewAs(*packed, sizes);
}

template <typename Op>
static FailureOr<Array> runCollapse(Op op, Interpreter &in) {
  ArrayRef<int64_t> all = in[op.getSrc()].array.sizes;
  Sizes sizes;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    sizes.push_back(countElements(all.slice(group.front(), group.size())));
  return reshape(op, sizes, in);
}

template <typename Op>
static FailureOr<Array> runExpand(Op op, Interpreter &in) {
  return reshape(
      op,
      in.getIntegers(getMixedValues(op.getStaticOutputShape(),
                                    op.getOutputShape(), op.getContext())),
      in);
}

template <typename Op>
static FailureOr<Array> runReshape(Op op, Interpreter &in) {
  const Array &shape = in[op.getShape()].array;
  if (!shape.isExact())
    return in.fail("its sizes are not exact");
  Sizes sizes;
  forEachIndex(shape.sizes,
               [&](Index index) { sizes.push_back(shape.load(index).low); });
  auto type = cast<ShapedType>(op.getType());
  if (type.hasRank() && failed(verifyCompatibleShape(sizes, type.getShape())))
    return in.fail("the sizes do not fit its type");
  return reshape(op, sizes, in);
}

static FailureOr<Array> runTranspose(memref::TransposeOp op, Interpreter &in) {
  Array view = in[op.getIn()].array;
  view.sizes = applyPermutationMap<int64_t>(op.getPermutation(), view.sizes);
  view.strides =
      applyPermutationMap<int64_t>(op.getPermutation(), view.strides);
  return view;
}

static FailureOr<Array> checkBounds(Array view, Interpreter &in) {
  if (!view.fitsStorage())
    return in.fail(kOutOfBounds);
  return view;
}

static FailureOr<Array> runReinterpretCast(memref::ReinterpretCastOp op,
                                           Interpreter &in) {
  Array view = in[op.getSource()].array;
  view.offset = in.getInteger(op.getMixedOffsets()[0]);
  view.sizes = in.getIntegers(op.getMixedSizes());
  view.strides = in.getIntegers(op.getMixedStrides());
  return checkBounds(view, in);
}

static FailureOr<Array> runView(memref::ViewOp op, Interpreter &in) {
  const Array &bytes = in[op.getSource()].array;
  Sizes sizes = in.getSizes(op.getType(), op.getSizes());
  return checkBounds({bytes.storage, *in.getType(op.getType()),
                      bytes.origin + in.getInteger(op.getByteShift()), 0, sizes,
                      getRowMajorStrides(sizes)},
                     in);
}

static LogicalResult runMetadata(memref::ExtractStridedMetadataOp op,
                                 Interpreter &in) {
  const Array &source = in[op.getSource()].array;
  in[op.getBaseBuffer()].array = {source.storage, source.type, source.origin};
  in[op.getOffset()].scalar = Interval::point(source.offset);
  for (size_t dim = 0; dim < source.getRank(); ++dim) {
    in[op.getSizes()[dim]].scalar = Interval::point(source.sizes[dim]);
    in[op.getStrides()[dim]].scalar = Interval::point(source.strides[dim]);
  }
  return success();
}

template <typename Op>
static LogicalResult runDim(Op op, Interpreter &in) {
  const Array &source = in[op.getSource()].array;
  uint64_t dim = in.getInteger(op.getIndex());
  if (dim >= source.getRank())
    return in.fail(kOutOfBounds);
  in[op].scalar = Interval::point(source.sizes[dim]);
  return success();
}

template <typename Op>
static LogicalResult runRank(Op op, Interpreter &in) {
  in[op].scalar = Interval::point(in[op->getOperand(0)].array.getRank());
  return success();
}

void reference::addViewOps(Interpreter &in) {
  in.add(runUnrealizedCast);
  in.add(runCast<tensor::CastOp>);
  in.add(runCollapse<tensor::CollapseShapeOp>);
  in.add(runDim<tensor::DimOp>);
  in.add(runExpand<tensor::ExpandShapeOp>);
  in.add(runRank<tensor::RankOp>);
  in.add(runReshape<tensor::ReshapeOp>);
  in.add(runSlice<tensor::ExtractSliceOp>);
  in.add(runCast<memref::AssumeAlignmentOp>);
  in.add(runCast<memref::CastOp>);
  in.add(runCast<memref::MemorySpaceCastOp>);
  in.add(runCollapse<memref::CollapseShapeOp>);
  in.add(runDim<memref::DimOp>);
  in.add(runExpand<memref::ExpandShapeOp>);
  in.add(runMetadata);
  in.add(runRank<memref::RankOp>);
  in.add(runReinterpretCast);
  in.add(runReshape<memref::ReshapeOp>);
  in.add(runSlice<memref::SubViewOp>);
  in.add(runTranspose);
  in.add(runView);
}
