//===- Size.cpp - Sizes and strides as symbolic products ------------------===//

#include "tilegemm/Conversion/LinalgToTileGemm/Size.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::tilegemm;

bool Size::isNeverNegative() const {
  return constant >= 0 && llvm::all_of(unknowns, [](const Unknown &unknown) {
           return unknown.kind == Unknown::Kind::Dim;
         });
}

Size Size::operator*(const Size &other) const {
  Size product = *this;
  if (llvm::MulOverflow(constant, other.constant, product.constant) ||
      ShapedType::isDynamic(product.constant))
    product.constant = std::numeric_limits<int64_t>::max();
  if (product.constant == 0)
    return 0;
  llvm::append_range(product.unknowns, other.unknowns);
  return product;
}

std::optional<Size> Size::divide(const Size &divisor) const {
  if (divisor.constant <= 0 || constant % divisor.constant != 0)
    return std::nullopt;
  Size quotient = *this;
  quotient.constant /= divisor.constant;
  for (const Unknown &unknown : divisor.unknowns) {
    auto *match = llvm::find(quotient.unknowns, unknown);
    if (match == quotient.unknowns.end())
      return std::nullopt;
    quotient.unknowns.erase(match);
  }
  return quotient;
}

bool Size::operator==(const Size &other) const {
  return constant == other.constant &&
         std::is_permutation(unknowns.begin(), unknowns.end(),
                             other.unknowns.begin(), other.unknowns.end());
}

Size mlir::tilegemm::getProduct(ArrayRef<Size> sizes) {
  Size product = 1;
  for (const Size &size : sizes)
    product = product * size;
  return product;
}

Shape mlir::tilegemm::getPackedStrides(ArrayRef<Size> shape) {
  Shape strides(shape.size(), 1);
  // An empty dimension must not make the others look broadcast.
  for (size_t dim = shape.size(); dim > 1; --dim)
    strides[dim - 2] =
        strides[dim - 1] * (shape[dim - 1] == 0 ? 1 : shape[dim - 1]);
  return strides;
}

Shape mlir::tilegemm::getStatedShape(Value array) {
  Shape shape;
  for (int64_t size : cast<ShapedType>(array.getType()).getShape()) {
    Unknown unknown{Unknown::Kind::Dim, array, int64_t(shape.size())};
    shape.push_back(ShapedType::isStatic(size) ? Size(size) : Size(unknown));
  }
  return shape;
}

Shape mlir::tilegemm::getLayout(Value buffer, ArrayRef<Size> shape) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (!type || type.getLayout().isIdentity()) {
    Shape layout = getPackedStrides(shape);
    layout.push_back(0);
    return layout;
  }
  auto [strides, offset] = type.getStridesAndOffset();
  Shape layout;
  auto add = [&](int64_t number, Unknown::Kind kind) {
    Unknown unknown{kind, buffer, int64_t(layout.size())};
    layout.push_back(ShapedType::isStatic(number) ? Size(number)
                                                  : Size(unknown));
  };
  for (int64_t stride : strides)
    add(stride, Unknown::Kind::Stride);
  add(offset, Unknown::Kind::Offset);
  return layout;
}

std::optional<int64_t> mlir::tilegemm::getQueriedDim(Operation *op) {
  if (!isa<tensor::DimOp, memref::DimOp>(op))
    return std::nullopt;
  auto type = cast<ShapedType>(op->getOperand(0).getType());
  std::optional<int64_t> dim = getConstantIntValue(op->getOperand(1));
  if (!type.hasRank() || !dim || *dim < 0 || *dim >= type.getRank())
    return std::nullopt;
  return dim;
}

//===----------------------------------------------------------------------===//
// ShapeTable
//===----------------------------------------------------------------------===//

static bool isRanked(Value value) {
  return isa<RankedTensorType, MemRefType>(value.getType());
}

/// Whether `size` is too small to overflow for any arrays that fit in memory.
/// Each reshape could square a size, and so double its unknowns.
static bool isModest(const Size &size) {
  constexpr size_t kMaxUnknowns = 8;
  constexpr int64_t kMaxFactor = int64_t(1) << 32;
  return size.getUnknowns().size() <= kMaxUnknowns &&
         size.getConstant() >= -kMaxFactor && size.getConstant() <= kMaxFactor;
}

static std::optional<Size> compare(arith::CmpIPredicate predicate,
                                   const Size &lhs, const Size &rhs) {
  auto apply = [&](int64_t left, int64_t right) {
    return Size(arith::applyCmpPredicate(predicate, APInt(64, left, true),
                                         APInt(64, right, true)));
  };
  if (lhs == rhs)
    return apply(0, 0);
  if (lhs.isStatic() && rhs.isStatic())
    return apply(lhs.getConstant(), rhs.getConstant());
  // Against 0 or less, 0 and 1 stand for all that is not negative.
  if (rhs.isStatic() && rhs.getConstant() <= 0 && lhs.isNeverNegative() &&
      apply(0, rhs.getConstant()) == apply(1, rhs.getConstant()))
    return apply(0, rhs.getConstant());
  return std::nullopt;
}

std::optional<Size> ShapeTable::evaluate(AffineExpr expr,
                                         ValueRange symbols) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Size(constant.getValue());
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return findSize(symbols[symbol.getPosition()]);
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return std::nullopt;
  std::optional<Size> lhs = evaluate(binary.getLHS(), symbols);
  std::optional<Size> rhs = evaluate(binary.getRHS(), symbols);
  if (lhs && rhs && expr.getKind() == AffineExprKind::Mul)
    return *lhs * *rhs;
  if (lhs && rhs && expr.getKind() == AffineExprKind::FloorDiv)
    return lhs->divide(*rhs);
  return std::nullopt;
}

/// A division by zero is undefined, so an exact quotient is right wherever the
/// program is.
std::optional<Size> ShapeTable::inferSize(Operation *op) const {
  if (std::optional<int64_t> dim = getQueriedDim(op))
    return getShape(op->getOperand(0))[*dim];
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return evaluate(apply.getMap().getResult(0), apply.getSymbolOperands());
  if (isa<arith::SelectOp>(op)) {
    std::optional<Size> condition = findSize(op->getOperand(0));
    std::optional<Size> chosen = findSize(op->getOperand(1));
    std::optional<Size> other = findSize(op->getOperand(2));
    if (condition)
      return *condition == 0 ? other : chosen;
    return chosen == other ? chosen : std::nullopt;
  }
  if (!isa_and_nonnull<arith::ArithDialect>(op->getDialect()))
    return std::nullopt;

  SmallVector<Size, 2> in;
  for (Value operand : op->getOperands()) {
    std::optional<Size> size = findSize(operand);
    if (!size)
      return std::nullopt;
    in.push_back(*size);
  }
  if (in.empty() || op->getOperand(0).getType().isInteger(1))
    return isa<arith::ExtUIOp>(op) ? std::optional(in[0]) : std::nullopt;
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return compare(comparison.getPredicate(), in[0], in[1]);
  if (op->getResult(0).getType().isInteger(1))
    return std::nullopt;
  if (isa<arith::IndexCastOp>(op))
    return in[0];
  if (isa<arith::MulIOp>(op))
    return in[0] * in[1];
  if (isa<arith::DivSIOp, arith::FloorDivSIOp>(op) ||
      (isa<arith::DivUIOp>(op) && in[0].isNeverNegative() &&
       in[1].isNeverNegative()))
    return in[0].divide(in[1]);
  if (isa<arith::AddIOp>(op) && in[0].isStatic() && in[1].isStatic())
    return Size(in[0].getConstant() + in[1].getConstant());
  if (isa<arith::MaxSIOp, arith::MaxUIOp, arith::MinSIOp, arith::MinUIOp>(op) &&
      in[0] == in[1])
    return in[0];
  if (isa<arith::MaxSIOp>(op) && in[0].isNeverNegative() && in[1] == 0)
    return in[0];
  return std::nullopt;
}

/// Narrower integers may wrap.
static bool canHoldSize(Type type) {
  return type.isIndex() || type.isInteger(64) || type.isInteger(1);
}

ShapeTable::ShapeTable(Operation *function) {
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->getNumResults() == 1 && canHoldSize(op->getResult(0).getType()))
      if (std::optional<Size> size = inferSize(op); size && isModest(*size))
        scalars.try_emplace(op->getResult(0), *size);
    for (OpResult result : op->getResults()) {
      auto type = dyn_cast<ShapedType>(result.getType());
      if (!isRanked(result) || type.hasStaticShape())
        continue;
      std::optional<Shape> shape = inferShape(result);
      if (!shape)
        continue;
      for (auto [size, stated] : llvm::zip_equal(*shape, type.getShape()))
        if (ShapedType::isStatic(stated))
          size = stated;
      dynamicShapes[result] = *shape;
    }
  });
}

std::optional<Shape> ShapeTable::inferShape(OpResult result) const {
  auto getSizes = [&](ArrayRef<OpFoldResult> indices) {
    return llvm::map_to_vector<4>(
        indices, [&](OpFoldResult index) { return getSize(index); });
  };
  return TypeSwitch<Operation *, std::optional<Shape>>(result.getOwner())
      .Case<tensor::EmptyOp, memref::AllocOp>(
          [&](auto op) { return getSizes(op.getMixedSizes()); })
      .Case([&](tensor::SplatOp op) {
        return getSizes(getMixedValues(op.getType().getShape(),
                                       op.getDynamicSizes(), op.getContext()));
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return getSizes(op.getMixedOutputShape());
      })
      .Case([&](tensor::ReshapeOp op) -> std::optional<Shape> {
        auto sizes = op.getShape().getDefiningOp<tensor::FromElementsOp>();
        if (!sizes)
          return std::nullopt;
        Shape shape = getStatedShape(op);
        for (auto [size, given] : llvm::zip_equal(shape, sizes.getElements()))
          size = findSize(given).value_or(size);
        return shape;
      })
      .Case([&](tensor::CollapseShapeOp op) {
        Shape source = getShape(op.getSrc()), shape;
        for (const ReassociationIndices &dims : op.getReassociationIndices())
          shape.push_back(
              getProduct(ArrayRef(source).slice(dims.front(), dims.size())));
        return shape;
      })
      .Case([&](tensor::ExtractSliceOp op) {
        llvm::SmallBitVector dropped = op.getDroppedDims();
        Shape shape;
        for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
          if (!dropped.test(dim))
            shape.push_back(getSize(size));
        return shape;
      })
      .Case([&](tensor::PadOp op) {
        Shape shape = getStatedShape(op), source = getShape(op.getSource());
        for (size_t dim : llvm::seq(shape.size()))
          if (!op.getPaddedDims().test(dim))
            shape[dim] = source[dim];
        return shape;
      })
      .Case([&](tensor::ConcatOp op) {
        Shape shape = getShape(op.getInputs().front());
        shape[op.getDim()] = getStatedShape(op)[op.getDim()];
        return shape;
      })
      .Case([&](DestinationStyleOpInterface op) {
        return getShape(op.getTiedOpOperand(result)->get());
      })
      .Default([&](Operation *op) -> std::optional<Shape> {
        if (isa<tensor::CastOp, memref::CastOp>(op) ||
            OpTrait::hasElementwiseMappableTraits(op))
          for (Value operand : op->getOperands())
            if (isRanked(operand))
              return getShape(operand);
        return std::nullopt;
      });
}

Shape ShapeTable::getShape(Value value) const {
  if (auto known = dynamicShapes.find(value); known != dynamicShapes.end())
    return known->second;
  return getStatedShape(value);
}

std::optional<Size> ShapeTable::findSize(Value integer) const {
  Type type = integer.getType();
  if (!canHoldSize(type))
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(integer)) {
    Size size = type.isInteger(1) ? *constant != 0 : *constant;
    return isModest(size) ? std::optional(size) : std::nullopt;
  }
  if (auto known = scalars.find(integer); known != scalars.end())
    return known->second;
  if (!type.isIndex())
    return std::nullopt;
  return Unknown{Unknown::Kind::Index, integer};
}

Size ShapeTable::getSize(OpFoldResult index) const {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return Size(*constant) * 1;
  return *findSize(cast<Value>(index));
}

//===----------------------------------------------------------------------===//
// SizeBuilder
//===----------------------------------------------------------------------===//

Value SizeBuilder::toValue(OpFoldResult index) {
  return getValueOrCreateConstantIndexOp(builder, loc, index);
}

Value SizeBuilder::read(const Unknown &unknown) {
  Value value = unknown.value;
  if (unknown.kind == Unknown::Kind::Index)
    return value;
  if (unknown.kind == Unknown::Kind::Dim) {
    if (isa<TensorType>(value.getType()))
      return tensor::DimOp::create(builder, loc, value, getValue(unknown.dim));
    return memref::DimOp::create(builder, loc, value, getValue(unknown.dim));
  }
  Operation *&op = metadata[value];
  if (!op)
    op = memref::ExtractStridedMetadataOp::create(builder, loc, value);
  auto parts = cast<memref::ExtractStridedMetadataOp>(op);
  if (unknown.kind == Unknown::Kind::Offset)
    return parts.getOffset();
  return parts.getStrides()[unknown.dim];
}

Value SizeBuilder::getValue(const Size &size) {
  for (const auto &[known, value] : computed)
    if (known == size)
      return value;

  Value value;
  if (size.isStatic()) {
    value = arith::ConstantIndexOp::create(builder, loc, size.getConstant());
  } else if (Unknown last = size.getUnknowns().back(); size == last) {
    value = read(last);
  } else {
    Size rest = *size.divide(last);
    Value lhs = getValue(last), rhs = getValue(rest);
    value = arith::MulIOp::create(builder, loc, lhs, rhs);
  }
  computed.emplace_back(size, value);
  return value;
}

OpFoldResult SizeBuilder::get(const Size &size) {
  if (size.isStatic())
    return builder.getIndexAttr(size.getConstant());
  return getValue(size);
}

OpFoldResult SizeBuilder::getSum(ArrayRef<Size> terms) {
  OpFoldResult sum = builder.getIndexAttr(0);
  for (const Size &term : terms) {
    std::optional<int64_t> constant = getConstantIntValue(sum);
    if (constant == 0)
      sum = get(term);
    else if (constant && term.isStatic())
      sum = builder.getIndexAttr(uint64_t(*constant) + term.getConstant());
    else if (term != 0)
      sum = arith::AddIOp::create(builder, loc, toValue(sum), getValue(term))
                .getResult();
  }
  return sum;
}
