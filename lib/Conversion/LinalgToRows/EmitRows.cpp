//===- EmitRows.cpp - Turn a plan into tilegemm.rows ----------------------===//

#include "RowFusion.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// An empty tensor of the type of `array`, and of this shape.
static Value createEmpty(OpBuilder &builder, SizeBuilder &values, Value array,
                         ArrayRef<Size> shape) {
  auto type = cast<RankedTensorType>(array.getType());
  SmallVector<Value> sizes;
  for (auto [stated, size] : llvm::zip_equal(type.getShape(), shape))
    if (ShapedType::isDynamic(stated))
      sizes.push_back(values.getValue(size));
  return tensor::EmptyOp::create(builder, array.getLoc(), type, sizes);
}

/// Yields the outputs, and drops all that they do not need.
void RowFusion::finishBody() {
  YieldOp::create(builder,
                  llvm::map_to_vector(outputs, [](const Element &output) {
                    return output.scalar;
                  }));
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
  llvm::erase_if(inputs,
                 [](const Element &input) { return input.scalar.use_empty(); });
  llvm::erase_if(indices,
                 [](const auto &index) { return index.second.use_empty(); });

  // Where the run must find a dynamic length to be 1, the row has one element.
  if (listColumnLoops().empty())
    for (auto combine : llvm::make_early_inc_range(body.getOps<CombineOp>()))
      IRRewriter(combine).replaceOp(combine, combine.getValue());
}

/// `indexExprs` gives each of `indices` in the loops of `rows`.
void RowFusion::buildRegion(RewriterBase &rewriter, RowsOp rows,
                            ArrayRef<AffineExpr> indexExprs) {
  Location loc = rows.getLoc();
  Block *region = rewriter.createBlock(&rows.getRegion());
  SmallVector<Value> point;
  while (point.size() < rows.getNumLoops())
    point.push_back(region->addArgument(rewriter.getIndexType(), loc));
  IRMapping scalars;
  for (const Element &input : inputs)
    scalars.map(input.scalar, region->addArgument(input.scalar.getType(), loc));
  for (auto [index, expr] : llvm::zip_equal(indices, indexExprs))
    scalars.map(index.second,
                affine::expandAffineExpr(rewriter, loc, expr, point,
                                         rows.getSymbols()));
  for (Operation &op : body)
    rewriter.clone(op, scalars);
}

void RowFusion::emit(RewriterBase &rewriter) {
  // Errors point to the root. The summary asks which other ops are here.
  SmallVector<Attribute> origins = {LocationAttr(root.getLoc())};
  for (Operation *member : members)
    origins.push_back(LocationAttr(member->getLoc()));
  Location loc =
      builder.getFusedLoc(root.getLoc(), builder.getArrayAttr(origins));
  builder.setLoc(loc);
  finishBody();

  SmallVector<unsigned> loops = listRowLoops();
  size_t numRowLoops = loops.size();
  loops.append(listColumnLoops());

  rewriter.setInsertionPoint(root);
  SizeBuilder values(rewriter, loc);
  assertRequirements(rewriter, values);
  IndexMaps maps(root.getContext(), space, loops);
  SmallVector<AffineExpr> sizes = maps.getLoopSizes(), indexExprs;
  for (const Index &index : llvm::make_first_range(indices))
    indexExprs.push_back(maps.getExpr(index));
  SmallVector<SmallVector<AffineExpr>> places;
  SmallVector<Value> arrays;
  for (const Element &element : llvm::concat<Element>(inputs, outputs)) {
    places.push_back(maps.getExprs(element.access.position));
    arrays.push_back(element.access.source);
  }
  MutableArrayRef<Value> destinations =
      MutableArrayRef(arrays).drop_front(inputs.size());
  SmallVector<Type> results;
  if (root.hasPureTensorSemantics())
    for (Value &array : destinations) {
      results.push_back(array.getType());
      array = createEmpty(rewriter, values, array,
                          space.resolve(shapes.getShape(array)));
    }

  auto rows = RowsOp::create(
      rewriter, loc, results, ArrayRef(arrays).take_front(inputs.size()),
      destinations, maps.getSymbols(values), maps.getSizeMap(sizes),
      rewriter.getAffineMapArrayAttr(llvm::map_to_vector(
          places,
          [&](ArrayRef<AffineExpr> exprs) { return maps.getMap(exprs); })),
      loops.size() - numRowLoops, /*config=*/nullptr);
  if (rows.getColumns() == 0)
    rows.removeColumnsAttr();
  buildRegion(rewriter, rows, indexExprs);

  for (auto [output, result] : llvm::zip(outputs, rows.getResults()))
    rewriter.replaceUsesWithIf(
        output.access.source, result, [&](OpOperand &use) {
          return use.getOwner() != root && !members.contains(use.getOwner());
        });
}
