//===- Tracer.cpp - Follow an element through views -----------------------===//

#include "tilegemm/Conversion/LinalgToTileGemm/Tracer.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"

using namespace mlir;
using namespace mlir::tilegemm;

Value mlir::tilegemm::stripCasts(Value value) {
  while (auto cast = value.getDefiningOp<memref::CastOp>()) {
    if (!memref::CastOp::canFoldIntoConsumerOp(cast))
      break;
    value = cast.getSource();
  }
  return value;
}

Shape Tracer::getLoopSizes(const LoopNest &nest) {
  SmallVector<std::optional<Size>> sizes(nest.getNumLoops());
  for (auto [number, operand, map] :
       llvm::enumerate(nest.operands, nest.maps)) {
    if (!isa<ShapedType>(operand.getType()))
      continue;
    for (auto [dim, expr, size] :
         llvm::enumerate(map.getResults(), shapes.getShape(operand))) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      if (!loop)
        continue;
      std::optional<Size> &known = sizes[loop.getPosition()];
      if (!known)
        known = size;
      space.requireEqual(size, *known, nest.op->getLoc(),
                         "dimension " + Twine(dim) + " of operand " +
                             Twine(number) + " of " +
                             nest.op->getName().getStringRef() +
                             " disagrees with the operands before it");
    }
  }
  return llvm::map_to_vector<4>(
      sizes, [&](const auto &size) { return space.resolve(*size); });
}

std::optional<Position> Tracer::getLoopIndices(const LoopNest &nest,
                                               AffineMap map,
                                               const Position &position) {
  Shape sizes = getLoopSizes(nest);
  Position loops(sizes.size());
  for (auto [expr, index] : llvm::zip_equal(map.getResults(), position))
    if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
      loops[loop.getPosition()] = index;
      sizes[loop.getPosition()] = 1;
    }
  if (getProduct(sizes) != 1)
    return std::nullopt;
  return loops;
}

Access mlir::tilegemm::getOutput(Value array, AffineMap map,
                                 const Position &loops) {
  Access access{stripCasts(array), {}};
  for (AffineExpr expr : map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    access.position.push_back(loop ? loops[loop.getPosition()] : Index());
  }
  return access;
}

/// A quotient or a remainder splits its loop in two.
std::optional<Index> Tracer::getIndex(AffineExpr expr, const Position &loops,
                                      ArrayRef<Size> loopSizes) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return loops[loop.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return Index::getFixed(constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<Index> lhs = getIndex(binary.getLHS(), loops, loopSizes);
  std::optional<Index> rhs = getIndex(binary.getRHS(), loops, loopSizes);
  if (!lhs || !rhs)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Add) {
    lhs->add(*rhs);
    return lhs;
  }
  Size factor = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  if (expr.getKind() == AffineExprKind::Mul)
    return lhs->scale(factor);
  Size size = loopSizes[cast<AffineDimExpr>(binary.getLHS()).getPosition()];
  std::optional<Position> parts =
      space.delinearize(*lhs, {*size.divide(factor), factor});
  if (!parts)
    return std::nullopt;
  return (*parts)[expr.getKind() == AffineExprKind::Mod];
}

/// Sizes whose sum is that of a dimension. A pad may be gone when it is needed.
static Shape getParts(const ShapeTable &shapes, Value array, size_t dim) {
  auto pad = array.getDefiningOp<tensor::PadOp>();
  if (!pad)
    return {shapes.getShape(array)[dim]};
  Shape parts = getParts(shapes, pad.getSource(), dim);
  parts.append({shapes.getSize(pad.getMixedLowPad()[dim]),
                shapes.getSize(pad.getMixedHighPad()[dim])});
  return parts;
}

Result<Access> Tracer::getOperand(const LoopNest &nest, unsigned operand,
                                  const Position &loops) {
  Value array = nest.operands[operand];
  Access access{stripCasts(array), {}};
  for (auto [dim, expr, size] :
       llvm::enumerate(nest.maps[operand].getResults(),
                       cast<ShapedType>(array.getType()).getShape())) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
      access.position.push_back(loops[loop.getPosition()]);
      continue;
    }
    SmallVector<int64_t, 4> ranges =
        cast<linalg::LinalgOp>(nest.op).getStaticLoopRanges();
    if (ShapedType::isDynamic(size) ||
        llvm::any_of(llvm::seq(ranges.size()), [&, expr = expr](size_t loop) {
          return ShapedType::isDynamic(ranges[loop]) &&
                 expr.isFunctionOfDim(loop);
        }))
      space.requireWithin(
          {expr, getLoopSizes(nest), getParts(shapes, array, dim),
           nest.op->getLoc(),
           ("index " + Twine(dim) + " of operand " + Twine(operand) + " of " +
            nest.op->getName().getStringRef() + " is not within its size")
               .str()});
    if (size == 1) {
      access.position.emplace_back();
      continue;
    }
    std::optional<Index> index =
        getIndex(expr, loops, Shape(ranges.begin(), ranges.end()));
    if (!index)
      return Status::failure("it splits one loop in ways that do not nest");
    index->isWhole =
        ShapedType::isStatic(size) && space.countsThrough(*index, size);
    access.position.push_back(*index);
  }
  return access;
}

std::optional<Position> Tracer::reshape(Operation *op, const Position &position,
                                        bool forward) {
  Shape from = shapes.getShape(op->getOperand(0));
  Shape to = shapes.getShape(op->getResult(0));
  if (!forward)
    std::swap(from, to);

  SmallVector<ReassociationIndices, 4> groups;
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    groups = expand.getReassociationIndices();
  else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    groups = collapse.getReassociationIndices();
  else
    for (int64_t dim : llvm::seq<int64_t>(from.size()))
      groups.push_back({dim});

  // Without groups, one side has rank 0 and the other only ones.
  Position result(to.size());
  bool merges = from.size() >= to.size();
  for (auto [dim, group] : llvm::enumerate(groups)) {
    ArrayRef<Size> parts =
        ArrayRef(merges ? from : to).slice(group.front(), group.size());
    space.requireEqual((merges ? to : from)[dim], getProduct(parts),
                       op->getLoc(),
                       "the result of " + op->getName().getStringRef() +
                           " disagrees with its source on a size");
    if (merges) {
      result[dim] = space.linearize(
          ArrayRef(position).slice(group.front(), group.size()), parts);
      continue;
    }
    std::optional<Position> indices = space.delinearize(position[dim], parts);
    if (!indices)
      return std::nullopt;
    llvm::copy(*indices, result.begin() + group.front());
  }
  return result;
}

static Position getSlicedPosition(const ShapeTable &shapes,
                                  tensor::ExtractSliceOp slice,
                                  const Position &position) {
  llvm::SmallBitVector dropped = slice.getDroppedDims();
  const Index *next = position.begin();
  Position result;
  for (auto [dim, offset, size, step, sourceSize] : llvm::enumerate(
           slice.getMixedOffsets(), slice.getMixedSizes(),
           slice.getMixedStrides(), shapes.getShape(slice.getSource()))) {
    Index index = dropped.test(dim) ? Index() : *next++;
    if (shapes.getSize(offset) != 0 || shapes.getSize(step) != 1 ||
        shapes.getSize(size) != sourceSize) {
      index = index.scale(shapes.getSize(step));
      index.add(Index::getFixed(shapes.getSize(offset)));
    }
    result.push_back(index);
  }
  return result;
}

std::optional<Access> Tracer::lookThroughView(const Access &access) {
  Operation *op = access.source.getDefiningOp();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
      slice && !slice.getSourceType().getEncoding())
    return Access{slice.getSource(),
                  getSlicedPosition(shapes, slice, access.position)};
  if (isReshape(op))
    if (auto position = reshape(op, access.position, /*forward=*/false))
      return Access{op->getOperand(0), *position};
  return std::nullopt;
}

void Tracer::assertRequirements(OpBuilder &builder, SizeBuilder &values) const {
  for (const auto &[lhs, rhs, where, message] : space.getEqualities()) {
    Value first = values.getValue(lhs);
    assertSizes(builder, where, arith::CmpIPredicate::eq, first,
                values.getValue(rhs), message);
  }
  for (const auto &[index, sizes, limit, where, message] : space.getReaches()) {
    ImplicitLocOpBuilder at(where, builder);
    auto loopSizes = llvm::map_to_vector(
        sizes, [&](const Size &size) { return values.getValue(size); });
    Value end =
        getValueOrCreateConstantIndexOp(at, where, values.getSum(limit));
    // A negative pad may cut off more than there is.
    end = at.createOrFold<arith::MaxSIOp>(end, values.getValue(0));
    assertWindowFits(at, index, loopSizes, end, message);
  }
}

//===----------------------------------------------------------------------===//
// IndexMaps
//===----------------------------------------------------------------------===//

AffineExpr IndexMaps::getExpr(const Size &size) {
  AffineExpr expr = getAffineConstantExpr(size.getConstant(), context);
  for (const Unknown &unknown : size.getUnknowns()) {
    if (!llvm::is_contained(unknowns, unknown))
      unknowns.push_back(unknown);
    expr = expr *
           getAffineSymbolExpr(llvm::find(unknowns, unknown) - unknowns.begin(),
                               context);
  }
  return expr;
}

AffineExpr IndexMaps::getExpr(const Index &index) {
  Index plain = space.normalize(index);
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (const auto &[loop, step] : plain.terms)
    sum = sum +
          getAffineDimExpr(llvm::find(loops, loop) - loops.begin(), context) *
              getExpr(step);
  for (const Size &part : plain.offset)
    sum = sum + getExpr(part);
  return sum;
}

SmallVector<AffineExpr> IndexMaps::getExprs(const Position &position) {
  return llvm::map_to_vector(
      position, [&](const Index &index) { return getExpr(index); });
}

SmallVector<AffineExpr> IndexMaps::getLoopSizes() {
  return llvm::map_to_vector(loops, [&](unsigned loop) {
    return getExpr(space.resolve(space.getLoops()[loop].size));
  });
}

AffineMap IndexMaps::getMap(ArrayRef<AffineExpr> indices) const {
  return AffineMap::get(loops.size(), unknowns.size(), indices, context);
}

AffineMap IndexMaps::getSizeMap(ArrayRef<AffineExpr> sizes) const {
  return AffineMap::get(0, unknowns.size(), sizes, context);
}

SmallVector<Value> IndexMaps::getSymbols(SizeBuilder &values) const {
  return llvm::map_to_vector(unknowns, [&](const Unknown &unknown) {
    return values.getValue(unknown);
  });
}
