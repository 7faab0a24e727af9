//===- ArrayOps.cpp - Constants, elements and copies ----------------------===//

#include "ViewOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tilegemm;
using namespace tilegemm::reference;

//===----------------------------------------------------------------------===//
// New arrays
//===----------------------------------------------------------------------===//

static Interval getPoint(Attribute number, const ElementType &type) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return Interval::point(toWord(real.getValueAsDouble()));
  return Interval::point(
      type.wrap(cast<IntegerAttr>(number).getValue().getSExtValue()));
}

/// Weights are read where they are.
static FailureOr<Array> readElements(Attribute attribute, Interpreter &in) {
  auto elements = dyn_cast_or_null<ElementsAttr>(attribute);
  if (!elements)
    return in.fail("it has no constant value");
  FailureOr<ElementType> type = in.getType(elements.getType());
  if (failed(type))
    return failure();
  ArrayRef<int64_t> sizes = elements.getShapedType().getShape();
  std::optional<ArrayRef<char>> bytes;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(attribute)) {
    if (dense.isSplat())
      return Array::splat(
          *type, getPoint(dense.getSplatValue<Attribute>(), *type), sizes);
    // It packs the elements of an i1.
    if (type->bits != 1)
      bytes = dense.getRawData();
  } else if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute)) {
    bytes = resource.getData();
  }
  if (bytes && int64_t(bytes->size()) == elements.size() * type->getBytes())
    return Array::borrow(*type, bytes->data(), sizes,
                         getRowMajorStrides(sizes));

  auto values = elements.tryGetValues<Attribute>();
  if (!values)
    return in.fail("its data is missing, or has the wrong size");
  FailureOr<Array> array = in.allocate(elements.getType(), sizes);
  if (succeeded(array))
    for (auto [at, value] : llvm::enumerate(*values))
      array->store(at, getPoint(value, *type));
  return array;
}

template <typename Op>
static LogicalResult runConstant(Op op, Interpreter &in) {
  Attribute value = op.getValueAttr();
  if (isa<FloatAttr, IntegerAttr>(value)) {
    in[op].scalar = getPoint(value, *in.getType(op.getType()));
    return success();
  }
  FailureOr<Array> array = readElements(value, in);
  if (succeeded(array))
    in[op].array = *array;
  return array;
}

static FailureOr<Array> runGetGlobal(memref::GetGlobalOp op, Interpreter &in) {
  auto global = in.symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
      op, op.getNameAttr());
  FailureOr<Array> array = readElements(global.getConstantInitValue(), in);
  // Views of a memref count on its strides.
  if (succeeded(array) && !array->isPacked())
    return in.copy(*array, array->type);
  return array;
}

static Array getUndefined(ShapedType type, ValueRange dynamicSizes,
                          Interpreter &in) {
  return Array::splat(*in.getType(type), Interval::unknown(),
                      in.getSizes(type, dynamicSizes));
}

static LogicalResult runPoison(ub::PoisonOp op, Interpreter &in) {
  auto type = dyn_cast<ShapedType>(op.getType());
  if (type && !type.hasStaticShape())
    return in.fail("its sizes are not known");
  in[op] = {Interval::unknown(), type ? getUndefined(type, {}, in) : Array()};
  return success();
}

static FailureOr<Array> runEmpty(tensor::EmptyOp op, Interpreter &in) {
  return getUndefined(op.getType(), op.getDynamicSizes(), in);
}

static FailureOr<Array> runAllocTensor(bufferization::AllocTensorOp op,
                                       Interpreter &in) {
  if (op.getCopy())
    return in[op.getCopy()].array;
  return getUndefined(op.getType(), op.getDynamicSizes(), in);
}

template <typename Op>
static FailureOr<Array> runAlloc(Op op, Interpreter &in) {
  if (!op.getType().getLayout().isIdentity())
    return in.fail("it has a layout");
  FailureOr<Array> array = in.allocate(
      op.getType(), in.getSizes(op.getType(), op.getDynamicSizes()));
  if (succeeded(array))
    array->makeStorageUnknown();
  return array;
}

static FailureOr<Array> runSplat(tensor::SplatOp op, Interpreter &in) {
  return Array::splat(*in.getType(op.getType()), in[op.getInput()].scalar,
                      in.getSizes(op.getType(), op.getDynamicSizes()));
}

static FailureOr<Array> runFromElements(tensor::FromElementsOp op,
                                        Interpreter &in) {
  FailureOr<Array> array = in.allocate(op.getType(), op.getType().getShape());
  if (succeeded(array))
    for (auto [at, element] : llvm::enumerate(op.getElements()))
      array->store(at, in[element].scalar);
  return array;
}

/// Takes each element from `known` if that gives one, and else from the op's
/// region, which gets the element's index.
static FailureOr<Array>
generate(Operation *op, ArrayRef<int64_t> sizes, Interpreter &in,
         function_ref<std::optional<Interval>(Index)> known) {
  FailureOr<Array> array = in.allocate(op->getResult(0).getType(), sizes);
  Block &body = op->getRegion(0).front();
  if (failed(array) || !forEachIndex(sizes, [&](Index index) {
        std::optional<Interval> value = known(index);
        if (!value) {
          llvm::SaveAndRestore position(in.position, std::optional(index));
          for (auto [argument, i] : llvm::zip(body.getArguments(), index))
            in[argument].scalar = Interval::point(i);
          if (failed(in.run(body)))
            return false;
          value = in[body.back().getOperand(0)].scalar;
        }
        array->store(index, *value);
        return true;
      }))
    return failure();
  return array;
}

static FailureOr<Array> runGenerate(tensor::GenerateOp op, Interpreter &in) {
  return generate(op, in.getSizes(op.getType(), op.getDynamicExtents()), in,
                  [](Index) { return std::nullopt; });
}

/// A negative amount cuts elements off.
static FailureOr<Array> runPad(tensor::PadOp op, Interpreter &in) {
  const Array &source = in[op.getSource()].array;
  Sizes lows = in.getIntegers(op.getMixedLowPad()),
        sizes = in.getIntegers(op.getMixedHighPad()), inner(lows.size());
  for (auto [size, low, own] : llvm::zip(sizes, lows, source.sizes))
    size += uint64_t(low) + own;
  return generate(op, sizes, in, [&](Index index) {
    for (auto [i, outer, low] : llvm::zip(inner, index, lows))
      i = outer - low;
    return source.contains(inner) ? std::optional(source.load(inner))
                                  : std::nullopt;
  });
}

static FailureOr<Array> runConcat(tensor::ConcatOp op, Interpreter &in) {
  uint64_t dim = op.getDim();
  Sizes sizes = in[op.getInputs()[0]].array.sizes;
  for (Value input : op.getInputs().drop_front())
    sizes[dim] += in[input].array.sizes[dim];
  FailureOr<Array> array = in.allocate(op.getType(), sizes);
  if (failed(array))
    return failure();
  Array part = *array;
  for (Value input : op.getInputs()) {
    const Array &source = in[input].array;
    part.sizes[dim] = source.sizes[dim];
    if (part.sizes != source.sizes)
      return in.fail(kSizesDisagree);
    part.copyFrom(source);
    part.offset += part.sizes[dim] * part.strides[dim];
  }
  return array;
}

//===----------------------------------------------------------------------===//
// Reading and writing
//===----------------------------------------------------------------------===//

template <typename Op>
static LogicalResult runLoad(Op op, Interpreter &in) {
  const Array &source = in[op->getOperand(0)].array;
  Sizes index;
  for (Value value : op.getIndices()) {
    if (!in[value].scalar.isPoint()) {
      in[op].scalar = Interval::unknown();
      return success();
    }
    index.push_back(in[value].scalar.low);
  }
  if (!source.contains(index) || !source.fitsStorage())
    return in.fail(kOutOfBounds);
  in[op].scalar = source.load(index);
  return success();
}

static LogicalResult store(Value value, const Array &target, ValueRange indices,
                           Interpreter &in) {
  Sizes index = in.getIntegers(indices);
  if (!target.contains(index) || !target.fitsStorage())
    return in.fail(kOutOfBounds);
  if (!target.storage->owned)
    return in.fail(kWritesConstant);
  target.store(index, in[value].scalar);
  return success();
}

static LogicalResult runStore(memref::StoreOp op, Interpreter &in) {
  return store(op.getValue(), in[op.getMemref()].array, op.getIndices(), in);
}

static FailureOr<Array> runInsert(tensor::InsertOp op, Interpreter &in) {
  FailureOr<Array> array = in.takeWritable(op.getDestMutable());
  if (failed(array) ||
      failed(store(op.getScalar(), *array, op.getIndices(), in)))
    return failure();
  return array;
}

LogicalResult reference::insertSlice(Operation *op, const Array &source,
                                     const Array &target, Interpreter &in) {
  FailureOr<Array> slice =
      getSlice(cast<OffsetSizeAndStrideOpInterface>(op), target, in);
  if (failed(slice))
    return failure();
  auto isNotOne = [](int64_t size) { return size != 1; };
  if (!llvm::equal(llvm::make_filter_range(slice->sizes, isNotOne),
                   llvm::make_filter_range(source.sizes, isNotOne)))
    return in.fail(kSizesDisagree);
  slice->copyFrom(*viewAs(source, slice->sizes));
  return success();
}

static FailureOr<Array> runInsertSlice(tensor::InsertSliceOp op,
                                       Interpreter &in) {
  FailureOr<Array> array = in.takeWritable(op.getDestMutable());
  if (failed(array) ||
      failed(insertSlice(op, in[op.getSource()].array, *array, in)))
    return failure();
  return array;
}

/// Calls `visit` with each slice of `whole` that a gather or a scatter names,
/// and with the part of `packed` that goes with it.
static LogicalResult
forEachGathered(const Array &whole, const Array &indices,
                ArrayRef<int64_t> dims, const Array &packed, Interpreter &in,
                function_ref<void(const Array &, const Array &)> visit) {
  if (!indices.isExact())
    return in.fail("its indices are not exact");
  Array slice = whole;
  for (int64_t dim : dims)
    slice.sizes[dim] = 1;
  ArrayRef<int64_t> outer = ArrayRef(indices.sizes).drop_back();
  Sizes sizes(outer);
  sizes.append(slice.sizes);
  std::optional<Array> parts;
  if (countElements(sizes) != countElements(packed.sizes) ||
      !(parts = viewAs(packed, sizes)))
    return in.fail(kSizesDisagree);
  Array part = *parts;
  part.sizes = slice.sizes;
  part.strides.erase(part.strides.begin(), part.strides.begin() + outer.size());
  return success(forEachIndex(outer, [&](Index index) {
    slice.offset = whole.offset;
    for (auto [number, dim] : llvm::enumerate(dims)) {
      int64_t i = indices
                      .load(dot(index, indices.strides) +
                            int64_t(number) * indices.strides.back())
                      .low;
      if (i < 0 || i >= whole.sizes[dim])
        return succeeded(in.fail(kOutOfBounds));
      slice.offset += i * whole.strides[dim];
    }
    part.offset = parts->offset + dot(index, parts->strides);
    visit(slice, part);
    return true;
  }));
}

static FailureOr<Array> runGather(tensor::GatherOp op, Interpreter &in) {
  const Array &source = in[op.getSource()].array,
              &indices = in[op.getIndices()].array;
  Sizes sizes(ArrayRef(indices.sizes).drop_back());
  bool keepsDims =
      size_t(op.getType().getRank()) == sizes.size() + source.getRank();
  for (auto [dim, size] : llvm::enumerate(source.sizes))
    if (!llvm::is_contained(op.getGatherDims(), int64_t(dim)))
      sizes.push_back(size);
    else if (keepsDims)
      sizes.push_back(1);
  FailureOr<Array> array = in.allocate(op.getType(), sizes);
  if (failed(array) ||
      failed(forEachGathered(
          source, indices, op.getGatherDims(), *array, in,
          [](const Array &slice, const Array &part) { part.copyFrom(slice); })))
    return failure();
  return array;
}

static FailureOr<Array> runScatter(tensor::ScatterOp op, Interpreter &in) {
  FailureOr<Array> array = in.takeWritable(op.getDestMutable());
  if (failed(array) ||
      failed(forEachGathered(
          *array, in[op.getIndices()].array, op.getScatterDims(),
          in[op.getSource()].array, in,
          [](const Array &slice, const Array &part) { slice.copyFrom(part); })))
    return failure();
  return array;
}

/// Copies the op's first operand to its second, a memref.
template <typename Op>
static LogicalResult runCopy(Op op, Interpreter &in) {
  FailureOr<Array> source = in[op->getOperand(0)].array;
  const Array &target = in[op->getOperand(1)].array;
  if (source->sizes != target.sizes)
    return in.fail(kSizesDisagree);
  if (!target.storage->owned)
    return in.fail(kWritesConstant);
  if (source->storage == target.storage &&
      failed(source = in.copy(*source, source->type)))
    return failure();
  target.copyFrom(*source);
  in.noteWrite(target, in.getHistory(op));
  return success();
}

static LogicalResult
runMaterialize(bufferization::MaterializeInDestinationOp op, Interpreter &in) {
  if (!op.getResult())
    return runCopy(op, in);
  in[op.getResult()] = in.take(op.getSourceMutable());
  return success();
}

template <typename Op>
static FailureOr<Array> runClone(Op op, Interpreter &in) {
  return in.copy(in[op->getOperand(0)].array, *in.getType(op.getType()));
}

static FailureOr<Array> runToTensor(bufferization::ToTensorOp op,
                                    Interpreter &in) {
  FailureOr<Array> array = runClone(op, in);
  const Array &buffer = in[op.getBuffer()].array;
  // Whether the tensor is then updated in place is the compiler's choice.
  if (op.getWritable() && buffer.storage->owned) {
    buffer.copyFrom(
        Array::splat(buffer.type, Interval::unknown(), buffer.sizes));
    in.forfeited.insert(buffer.storage.get());
  }
  return array;
}

template <typename Op>
static LogicalResult runNothing(Op, Interpreter &) {
  return success();
}

void reference::addArrayOps(Interpreter &in) {
  addViewOps(in);
  in.add(runConstant<arith::ConstantOp>);
  in.add(runConstant<index::ConstantOp>);
  in.add(runConstant<index::BoolConstantOp>);
  in.add(runPoison);

  in.add(runConcat);
  in.add(runEmpty);
  in.add(runFromElements);
  in.add(runGather);
  in.add(runGenerate);
  in.add(runInsert);
  in.add(runInsertSlice);
  in.add(runLoad<tensor::ExtractOp>);
  in.add(runPad);
  in.add(runScatter);
  in.add(runSplat);

  in.add(runAlloc<memref::AllocaOp>);
  in.add(runAlloc<memref::AllocOp>);
  in.add(runCopy<memref::CopyOp>);
  in.add(runGetGlobal);
  in.add(runLoad<memref::LoadOp>);
  in.add(runNothing<memref::DeallocOp>);
  in.add(runStore);

  in.add(runAllocTensor);
  in.add(runClone<bufferization::CloneOp>);
  in.add(runClone<bufferization::ToBufferOp>);
  in.add(runMaterialize);
  in.add(runNothing<bufferization::DeallocTensorOp>);
  in.add(runToTensor);
}
