//===- Gathers.cpp - Tensors that are built element by element ------------===//
//
// Padding, packing and their like each become one kernel, in which a thread
// works out where its element comes from. Upstream's decompositions take
// several, need static tiles, and go wrong for negative padding and for unit
// dimensions.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Conversion/PlainToGPU/Gathers.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;
using At = ImplicitLocOpBuilder;

Int mlir::tilegemm::toInt(At &builder, OpFoldResult index) {
  return {builder,
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), index)};
}

static Int getSize(At &builder, Value tensor, int64_t dim) {
  return {builder, builder.createOrFold<tensor::DimOp>(tensor, dim)};
}

static SmallVector<OpFoldResult> getMixedSizesOf(At &builder, Value tensor) {
  return tensor::getMixedSizes(builder, builder.getLoc(), tensor);
}

static SmallVector<Int> getPoint(At &builder, size_t rank) {
  SmallVector<Int> point;
  for (size_t dim : llvm::seq(rank))
    point.emplace_back(builder, linalg::IndexOp::create(builder, dim));
  return point;
}

static SmallVector<Value> toValues(ArrayRef<Int> indices) {
  return {indices.begin(), indices.end()};
}

Value mlir::tilegemm::extractAt(At &builder, Value tensor,
                                ArrayRef<Int> indices) {
  return tensor::ExtractOp::create(builder, tensor, toValues(indices));
}

Value mlir::tilegemm::buildByIndex(
    At &builder, Type type, ArrayRef<OpFoldResult> sizes,
    function_ref<Value(At &, ArrayRef<Int>)> element) {
  SmallVector<Value> dynamicSizes;
  for (auto [dim, size, stated] :
       llvm::enumerate(sizes, cast<ShapedType>(type).getShape())) {
    if (ShapedType::isDynamic(stated))
      dynamicSizes.push_back(toInt(builder, size));
    else if (getConstantIntValue(size) != stated)
      assertSizes(
          builder, builder.getLoc(), arith::CmpIPredicate::eq,
          toInt(builder, size), arith::ConstantIndexOp::create(builder, stated),
          "dimension " + Twine(dim) + " of the result disagrees with its type");
  }
  auto buildElement = [&](OpBuilder &body, ValueRange indices) {
    At at(builder.getLoc(), body);
    return element(at, llvm::map_to_vector(indices, [&](Value index) {
                     return Int(at, index);
                   }));
  };
  Value empty = tensor::EmptyOp::create(builder, type, dynamicSizes);
  return fillByIndex(builder, builder.getLoc(), empty, buildElement);
}

/// A negative index counts as a large one.
static Int isInside(At &builder, ArrayRef<Int> indices,
                    ArrayRef<OpFoldResult> sizes) {
  Int holds(builder, arith::ConstantIntOp::create(builder, 1, 1));
  for (auto [index, size] : llvm::zip_equal(indices, sizes))
    holds = holds & (index < toInt(builder, size));
  return holds;
}

/// Evaluates just one of the two, so that neither reads out of bounds.
static Value choose(At &builder, Value condition, function_ref<Value()> then,
                    function_ref<Value()> otherwise) {
  auto getBody = [&](function_ref<Value()> build) {
    return [&builder, build](OpBuilder &, Location) {
      scf::YieldOp::create(builder, build());
    };
  };
  return scf::IfOp::create(builder, builder.getLoc(), condition, getBody(then),
                           getBody(otherwise))
      .getResult(0);
}

static Value extractOrFail(At &builder, Value tensor, ArrayRef<Int> indices,
                           ArrayRef<OpFoldResult> sizes) {
  cf::AssertOp::create(builder, isInside(builder, indices, sizes),
                       "an index is out of bounds");
  return extractAt(builder, tensor, indices);
}

/// A tensor cannot be written at places that its elements choose, so this works
/// on a copy in a buffer.
Value Scatter::build(At &builder, Value updates, Value destination) const {
  auto getPacked = [](Value tensor) {
    auto type = cast<ShapedType>(tensor.getType());
    return MemRefType::get(type.getShape(), type.getElementType());
  };
  auto read = [&](Value tensor) -> Value {
    return bufferization::ToBufferOp::create(builder, getPacked(tensor), tensor,
                                             /*read_only=*/true);
  };
  SmallVector<OpFoldResult> sizes = getMixedSizesOf(builder, destination);
  Value buffer = memref::AllocOp::create(
      builder, getPacked(destination),
      tensor::createDynamicDimValues(builder, builder.getLoc(), destination));
  linalg::CopyOp::create(builder, read(destination), buffer);

  SmallVector<utils::IteratorType> loops(getPacked(updates).getRank(),
                                         utils::IteratorType::parallel);
  for (int64_t dim : orderedDims)
    loops[dim] = utils::IteratorType::reduction;
  auto buildBody = [&](OpBuilder &body, Location loc, ValueRange update) {
    At at(loc, body);
    SmallVector<Int> place = locate(at, getPoint(at, loops.size()));
    Value fits = isInside(at, place, sizes);
    if (!skipsOutside)
      cf::AssertOp::create(at, fits, "an index is out of bounds");
    scf::IfOp::create(at, loc, fits, [&](OpBuilder &, Location) {
      Value old = memref::LoadOp::create(at, buffer, toValues(place));
      memref::StoreOp::create(at, combine(at, update[0], old), buffer,
                              toValues(place));
      scf::YieldOp::create(at);
    });
    linalg::YieldOp::create(at);
  };
  linalg::GenericOp::create(builder, read(updates), ValueRange(),
                            builder.getMultiDimIdentityMap(loops.size()), loops,
                            buildBody);
  return bufferization::ToTensorOp::create(builder, destination.getType(),
                                           buffer, /*restrict=*/true,
                                           /*writable=*/true);
}

static Value lower(At &builder, tensor::GenerateOp op) {
  return buildByIndex(
      builder, op.getType(),
      getMixedValues(op.getType().getShape(), op.getDynamicExtents(), builder),
      [&](At &at, ArrayRef<Int> point) {
        return inlineBlock(at, op.getBody().front(), toValues(point));
      });
}

/// A negative amount cuts elements off.
static Value lower(At &builder, tensor::PadOp op) {
  SmallVector<OpFoldResult> inner = getMixedSizesOf(builder, op.getSource()),
                            outer;
  for (auto [size, low, high] :
       llvm::zip_equal(inner, op.getMixedLowPad(), op.getMixedHighPad()))
    outer.push_back(Value(toInt(builder, size) + toInt(builder, low) +
                          toInt(builder, high)));
  return buildByIndex(
      builder, op.getType(), outer, [&](At &at, ArrayRef<Int> point) {
        SmallVector<Int> from;
        for (auto [index, low] : llvm::zip_equal(point, op.getMixedLowPad()))
          from.push_back(index - toInt(at, low));
        return choose(
            at, isInside(at, from, inner),
            [&] { return extractAt(at, op.getSource(), from); },
            [&] {
              return inlineBlock(at, op.getRegion().front(), toValues(point));
            });
      });
}

static Value lookThroughCast(Value tensor) {
  auto cast = tensor.getDefiningOp<tensor::CastOp>();
  return tensor::canFoldIntoConsumerOp(cast) ? cast.getSource() : tensor;
}

static int64_t getLength(Value piece, int64_t dim) {
  return cast<ShapedType>(lookThroughCast(piece).getType()).getDimSize(dim);
}

static bool isEmptyArray(Value tensor) {
  return llvm::is_contained(
      cast<ShapedType>(lookThroughCast(tensor).getType()).getShape(), 0);
}

static Value extractFromPieces(At &builder, ArrayRef<Value> pieces, int64_t dim,
                               SmallVector<Int> point) {
  auto extract = [&] {
    return extractAt(builder, lookThroughCast(pieces.front()), point);
  };
  if (pieces.size() == 1)
    return extract();
  int64_t length = getLength(pieces.front(), dim);
  return choose(builder, point[dim] < length, extract, [&] {
    point[dim] = point[dim] - length;
    return extractFromPieces(builder, pieces.drop_front(), dim, point);
  });
}

/// Two halves stay, since a rows op can compute both. So do pieces that are
/// many or dynamic, which are faster copied one by one.
static Value lower(At &builder, tensor::ConcatOp op) {
  constexpr size_t mostPieces = 8;
  int64_t dim = op.getDim();
  // Upstream would copy an empty one to a slice that starts past the end.
  SmallVector<Value> pieces = llvm::filter_to_vector(
      op.getInputs(), [&](Value piece) { return getLength(piece, dim) != 0; });
  if (pieces.empty())
    pieces.push_back(op.getInputs().front());
  bool areHalves =
      pieces.size() == 2 &&
      pieces.front().getType() == pieces.back().getType() &&
      !cast<ShapedType>(pieces.front().getType()).isDynamicDim(dim);
  bool isEmpty = isEmptyArray(op) || llvm::any_of(pieces, isEmptyArray);
  auto isDynamic = [&](Value piece) {
    return ShapedType::isDynamic(getLength(piece, dim));
  };
  if (!isEmpty && (areHalves || pieces.size() > mostPieces ||
                   llvm::any_of(pieces, isDynamic)))
    return pieces.size() == op.getInputs().size()
               ? Value()
               : tensor::ConcatOp::create(builder, op.getType(), dim, pieces);

  SmallVector<OpFoldResult> sizes = getMixedSizesOf(builder, pieces.front());
  for (Value piece : llvm::drop_begin(pieces))
    for (auto [other, size] : llvm::enumerate(sizes)) {
      Int known = toInt(builder, size), own = getSize(builder, piece, other);
      if (int64_t(other) == dim)
        size = getAsOpFoldResult(Value(known + own));
      else
        assertSizes(builder, op.getLoc(), arith::CmpIPredicate::eq, known, own,
                    "the operands of tensor.concat disagree on a size");
    }
  return buildByIndex(
      builder, op.getType(), sizes, [&](At &at, ArrayRef<Int> point) {
        return extractFromPieces(
            at, ArrayRef(pieces).take_front(isEmpty ? 1 : mostPieces), dim,
            llvm::to_vector(point));
      });
}

/// The place among the packed dimensions of each unpacked one.
template <typename Op>
static SmallVector<int64_t> getOuterPlaces(Op op, int64_t rank) {
  return op.getOuterDimsPerm().empty()
             ? llvm::to_vector(llvm::seq(rank))
             : invertPermutationVector(op.getOuterDimsPerm());
}

template <typename Op>
static void assertTiling(At &builder, Op op, Value unpacked, Value packed,
                         bool mayPad) {
  auto check = [&](arith::CmpIPredicate predicate, Value lhs, Value rhs,
                   const Twine &what) {
    assertSizes(builder, op.getLoc(), predicate, lhs, rhs,
                what + " of " + op->getName().getStringRef());
  };
  int64_t rank = cast<ShapedType>(unpacked.getType()).getRank();
  Int zero = toInt(builder, builder.getIndexAttr(0));
  SmallVector<Int> tiles(rank, zero + 1);
  for (auto [i, dim, given] :
       llvm::enumerate(op.getInnerDimsPos(), op.getMixedTiles())) {
    tiles[dim] = toInt(builder, given);
    check(arith::CmpIPredicate::sgt, tiles[dim], zero,
          "a tile must be positive, unlike tile " + Twine(i));
    check(arith::CmpIPredicate::eq, getSize(builder, packed, rank + i),
          tiles[dim],
          "dimension " + Twine(rank + i) +
              " of the packed operand disagrees with its tile");
  }
  for (auto [dim, place, tile] :
       llvm::enumerate(getOuterPlaces(op, rank), tiles)) {
    Int size = getSize(builder, unpacked, dim);
    check(arith::CmpIPredicate::eq, getSize(builder, packed, place),
          (size + tile - 1) / tile,
          "dimension " + Twine(place) +
              " of the packed operand disagrees with the number of tiles");
    if (!mayPad)
      check(
          arith::CmpIPredicate::eq, size % tile, zero,
          "without a padding value, nothing may be left over from dimension " +
              Twine(dim));
  }
}

static Value lower(At &builder, linalg::PackOp op) {
  Value source = op.getSource(), padding = op.getPaddingValue();
  assertTiling(builder, op, source, op.getDest(), bool(padding));
  SmallVector<OpFoldResult> sizes = getMixedSizesOf(builder, source);
  return buildByIndex(
      builder, op.getType(), getMixedSizesOf(builder, op.getDest()),
      [&](At &at, ArrayRef<Int> point) {
        SmallVector<Int> from;
        for (int64_t place : getOuterPlaces(op, sizes.size()))
          from.push_back(point[place]);
        for (auto [dim, tile, inner] :
             llvm::zip_equal(op.getInnerDimsPos(), op.getMixedTiles(),
                             point.drop_front(sizes.size())))
          from[dim] = from[dim] * toInt(at, tile) + inner;
        auto read = [&] { return extractAt(at, source, from); };
        return padding ? choose(at, isInside(at, from, sizes), read,
                                [&] { return padding; })
                       : read();
      });
}

static Value lower(At &builder, linalg::UnPackOp op) {
  assertTiling(builder, op, op.getDest(), op.getSource(), /*mayPad=*/true);
  return buildByIndex(
      builder, op.getType(), getMixedSizesOf(builder, op.getDest()),
      [&](At &at, ArrayRef<Int> point) {
        SmallVector<int64_t> places = getOuterPlaces(op, point.size());
        SmallVector<Int> from(point);
        for (auto [place, index] : llvm::zip_equal(places, point))
          from[place] = index;
        for (auto [dim, tile] :
             llvm::zip_equal(op.getInnerDimsPos(), op.getMixedTiles())) {
          from[places[dim]] = point[dim] / toInt(at, tile);
          from.push_back(point[dim] % toInt(at, tile));
        }
        return extractAt(at, op.getSource(), from);
      });
}

/// For `tensor.gather` and `tensor.scatter`: the place in `whole` of `point`,
/// which first chooses a row of `indices`. It may leave out `dims`.
static SmallVector<Int> locateByIndices(At &builder, Value whole, Value indices,
                                        ArrayRef<int64_t> dims,
                                        ArrayRef<Int> point) {
  size_t numLeading = cast<ShapedType>(indices.getType()).getRank() - 1;
  int64_t rank = cast<ShapedType>(whole.getType()).getRank();
  ArrayRef<Int> rest = point.drop_front(numLeading);
  bool keepsDims = int64_t(rest.size()) == rank;
  SmallVector<Int> place;
  for (int64_t dim : llvm::seq(rank)) {
    const auto *chosen = llvm::find(dims, dim);
    if (chosen == dims.end()) {
      place.push_back(rest.consume_front());
      continue;
    }
    rest = rest.drop_front(keepsDims);
    SmallVector<Int> row(point.take_front(numLeading));
    row.push_back(toInt(builder, builder.getIndexAttr(chosen - dims.begin())));
    place.emplace_back(builder,
                       getValueOrCreateCastToIndexLike(
                           builder, builder.getLoc(), builder.getIndexType(),
                           extractAt(builder, indices, row)));
  }
  return place;
}

static Value lower(At &builder, tensor::GatherOp op) {
  SmallVector<OpFoldResult> sizes = getMixedSizesOf(builder, op.getIndices());
  SmallVector<OpFoldResult> whole = getMixedSizesOf(builder, op.getSource());
  sizes.pop_back();
  bool keepsDims =
      op.getType().getRank() == int64_t(sizes.size() + whole.size());
  for (auto [dim, size] : llvm::enumerate(whole))
    if (!llvm::is_contained(op.getGatherDims(), int64_t(dim)))
      sizes.push_back(size);
    else if (keepsDims)
      sizes.push_back(builder.getIndexAttr(1));
  return buildByIndex(builder, op.getType(), sizes,
                      [&](At &at, ArrayRef<Int> point) {
                        return extractOrFail(
                            at, op.getSource(),
                            locateByIndices(at, op.getSource(), op.getIndices(),
                                            op.getGatherDims(), point),
                            whole);
                      });
}

static Value overwrite(At &, Value update, Value) { return update; }

static Value lower(At &builder, tensor::ScatterOp op) {
  for (int64_t dim : llvm::seq(op.getIndices().getType().getRank() - 1))
    assertSizes(builder, op.getLoc(), arith::CmpIPredicate::eq,
                getSize(builder, op.getIndices(), dim),
                getSize(builder, op.getSource(), dim),
                "the indices of tensor.scatter disagree with its source");
  auto locate = [&](At &at, ArrayRef<Int> point) {
    return locateByIndices(at, op.getDest(), op.getIndices(),
                           op.getScatterDims(), point);
  };
  return Scatter{locate, overwrite}.build(builder, op.getSource(),
                                          op.getDest());
}

/// The place in the whole tensor of a point of a slice.
template <typename Op>
static SmallVector<Int> locateSlice(At &builder, Op op, ArrayRef<Int> point) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<Int> place;
  for (auto [dim, offset, step] :
       llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
    place.push_back(toInt(builder, offset));
    if (!dropped.test(dim))
      place.back() =
          place.back() + point.consume_front() * toInt(builder, step);
  }
  return place;
}

static Value lower(At &builder, tensor::ExtractSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> sizes,
      whole = getMixedSizesOf(builder, op.getSource());
  for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped.test(dim))
      sizes.push_back(size);
  return buildByIndex(builder, op.getType(), sizes,
                      [&](At &at, ArrayRef<Int> point) {
                        return extractOrFail(at, op.getSource(),
                                             locateSlice(at, op, point), whole);
                      });
}

static Value lower(At &builder, tensor::InsertSliceOp op) {
  auto locate = [&](At &at, ArrayRef<Int> point) {
    return locateSlice(at, op, point);
  };
  return Scatter{locate, overwrite}.build(builder, op.getSource(),
                                          op.getDest());
}

static Value lower(At &builder, tensor::FromElementsOp op) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  return buildByIndex(
      builder, op.getType(), getAsIndexOpFoldResult(op.getContext(), shape),
      [&](At &at, ArrayRef<Int> point) {
        Int flat = toInt(at, at.getIndexAttr(0));
        for (auto [index, size] : llvm::zip_equal(point, shape))
          flat = flat * size + index;
        Value chosen = op.getElements().front();
        for (auto [i, element] : llvm::enumerate(op.getElements().drop_front()))
          chosen = arith::SelectOp::create(at, flat == int64_t(i + 1), element,
                                           chosen);
        return chosen;
      });
}

static Value lower(At &builder, tensor::BitcastOp op) {
  Type element = getElementTypeOrSelf(op.getType());
  if (element == getElementTypeOrSelf(op.getSource()))
    return builder.createOrFold<tensor::CastOp>(op.getType(), op.getSource());
  return buildByIndex(builder, op.getType(),
                      getMixedSizesOf(builder, op.getSource()),
                      [&](At &at, ArrayRef<Int> point) {
                        return arith::BitcastOp::create(
                            at, element, extractAt(at, op.getSource(), point));
                      });
}

LogicalResult mlir::tilegemm::lowerToGather(RewriterBase &rewriter,
                                            Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedTensorType>) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedTensorType>) ||
      (isa<tensor::FromElementsOp>(op) && op->getNumOperands() == 0))
    return failure();
  rewriter.setInsertionPoint(op);
  At builder(op->getLoc(), rewriter);
  Value result =
      TypeSwitch<Operation *, Value>(op)
          .Case<linalg::PackOp, linalg::UnPackOp, tensor::BitcastOp,
                tensor::ConcatOp, tensor::ExtractSliceOp,
                tensor::FromElementsOp, tensor::GatherOp, tensor::GenerateOp,
                tensor::InsertSliceOp, tensor::PadOp, tensor::ScatterOp>(
              [&](auto known) { return lower(builder, known); })
          .Default(Value());
  if (result)
    rewriter.replaceOp(op, result);
  return success(bool(result));
}
