//===- Tracer.h - Follow an element through views ---------------*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_TRACER_H
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_TRACER_H

#include "tilegemm/Conversion/LinalgToTileGemm/IndexSpace.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Match.h"

namespace mlir::tilegemm {

/// A kernel's parameters must fit in 4 KB.
constexpr size_t kMaxInputs = 16, kMaxOutputs = 8;
/// How many ops one kernel replaces, and how many it looks through.
constexpr size_t kMaxFusedOps = 256;

/// Restates the ops of one kernel over one set of loops.
class Tracer {
public:
  explicit Tracer(const ShapeTable &shapes) : shapes(shapes) {}

  /// Checks at the builder's place that the ops agree on their sizes, and
  /// that their windows fit.
  void assertRequirements(OpBuilder &builder, SizeBuilder &values) const;

  const ShapeTable &shapes;
  IndexSpace space;

protected:
  /// Also requires the operands to agree on them.
  Shape getLoopSizes(const LoopNest &nest);
  /// The point of `nest` at which `map` gives `position`. It fails if there are
  /// many.
  std::optional<Position> getLoopIndices(const LoopNest &nest, AffineMap map,
                                         const Position &position);
  Result<Access> getOperand(const LoopNest &nest, unsigned operand,
                            const Position &loops);
  /// Takes a position in the source of `op` to its result, or back.
  std::optional<Position> reshape(Operation *op, const Position &position,
                                  bool forward);
  /// Where an element of a reshape or a slice comes from.
  std::optional<Access> lookThroughView(const Access &access);

private:
  std::optional<Index> getIndex(AffineExpr expr, const Position &loops,
                                ArrayRef<Size> loopSizes);
};

/// States sizes and indices as affine maps, with a symbol for each unknown.
class IndexMaps {
public:
  /// `loops` are those of `space` that the maps take, in order.
  IndexMaps(MLIRContext *context, const IndexSpace &space,
            ArrayRef<unsigned> loops)
      : context(context), space(space), loops(loops) {}

  AffineExpr getExpr(const Index &index);
  SmallVector<AffineExpr> getExprs(const Position &position);
  SmallVector<AffineExpr> getLoopSizes();
  /// These come last, when all symbols are known.
  AffineMap getMap(ArrayRef<AffineExpr> indices) const;
  AffineMap getSizeMap(ArrayRef<AffineExpr> sizes) const;
  SmallVector<Value> getSymbols(SizeBuilder &values) const;

private:
  AffineExpr getExpr(const Size &size);

  MLIRContext *context;
  const IndexSpace &space;
  SmallVector<unsigned> loops;
  SmallVector<Unknown> unknowns;
};

/// Removes casts that only hide what a memref's type says.
Value stripCasts(Value value);
/// The element of an output that `map` gives at the point `loops`.
Access getOutput(Value array, AffineMap map, const Position &loops);

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_TRACER_H
