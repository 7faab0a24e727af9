//===- Size.h - Sizes and strides as symbolic products ----------*- C++ -*-===//
//
// Whether two dimensions can be merged depends on one stride being another
// times a size. Keeping both as products answers that for dynamic shapes too,
// and lets a product be planned without touching the IR.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_SIZE_H
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_SIZE_H

#include "mlir/IR/Builders.h"

namespace mlir::tilegemm {

/// A number that is known only at run time: an index value, or a property of a
/// tensor or memref.
struct Unknown {
  enum class Kind { Index, Dim, Stride, Offset };
  Kind kind;
  Value value;
  int64_t dim = 0;

  bool operator==(const Unknown &other) const {
    return kind == other.kind && value == other.value && dim == other.dim;
  }
};

/// A constant times some unknowns.
class Size {
public:
  Size(int64_t constant) : constant(constant) {}
  Size(Unknown unknown) : constant(1), unknowns{unknown} {}

  bool isStatic() const { return unknowns.empty(); }
  bool isNeverNegative() const;
  int64_t getConstant() const { return constant; }
  ArrayRef<Unknown> getUnknowns() const { return unknowns; }

  /// The constant saturates.
  Size operator*(const Size &other) const;
  /// Fails unless `divisor` is known to divide this.
  std::optional<Size> divide(const Size &divisor) const;

  bool operator==(const Size &other) const;
  bool operator!=(const Size &other) const { return !(*this == other); }

private:
  int64_t constant;
  SmallVector<Unknown, 1> unknowns;
};

using Shape = SmallVector<Size, 4>;

Size getProduct(ArrayRef<Size> sizes);
/// The strides of a row-major array.
Shape getPackedStrides(ArrayRef<Size> shape);

/// What the type of `array` says, and its own dimensions for the rest.
Shape getStatedShape(Value array);
/// The strides of `buffer`, followed by its offset. A tensor is row-major.
Shape getLayout(Value buffer, ArrayRef<Size> shape);

/// The shapes of a function's values. They are stated in terms of values that
/// fusion never removes, so using one keeps no fused op alive.
///
/// Exporters work sizes out anew at each reshape, as in `x < 0 ? 1 : x` or
/// `(12 * x) / 12`. The table follows that arithmetic, to find that both are x.
class ShapeTable {
public:
  explicit ShapeTable(Operation *function);

  Shape getShape(Value value) const;
  Size getSize(OpFoldResult index) const;
  /// For an integer of any type, and for i1 as 0 or 1.
  std::optional<Size> findSize(Value integer) const;

private:
  std::optional<Size> inferSize(Operation *op) const;
  std::optional<Size> evaluate(AffineExpr expr, ValueRange symbols) const;
  std::optional<Shape> inferShape(OpResult result) const;

  DenseMap<Value, Shape> dynamicShapes;
  DenseMap<Value, Size> scalars;
};

/// The dimension that `op` asks for, if it is a `tensor.dim` or `memref.dim`
/// with a constant index.
std::optional<int64_t> getQueriedDim(Operation *op);

/// Computes sizes at the builder's insertion point, each unknown once.
class SizeBuilder {
public:
  SizeBuilder(OpBuilder &builder, Location loc) : builder(builder), loc(loc) {}

  OpFoldResult get(const Size &size);
  OpFoldResult getSum(ArrayRef<Size> terms);
  Value getValue(const Size &size);

private:
  Value read(const Unknown &unknown);
  Value toValue(OpFoldResult index);

  OpBuilder &builder;
  Location loc;
  SmallVector<std::pair<Size, Value>> computed;
  DenseMap<Value, Operation *> metadata;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_SIZE_H
