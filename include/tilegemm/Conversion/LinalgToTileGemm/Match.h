//===- Match.h - Recognise ops by their maps and bodies ---------*- C++ -*-===//

#ifndef TILEGEMM_CONVERSION_LINALGTOTILEGEMM_MATCH_H
#define TILEGEMM_CONVERSION_LINALGTOTILEGEMM_MATCH_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {

/// An op's operands with their indexing maps. An `arith` or `math` op on
/// tensors has identity maps; a scalar's map has no results.
struct LoopNest {
  Operation *op;
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  /// Null for an `arith` or `math` op.
  Block *body = nullptr;

  unsigned getNumLoops() const { return maps.front().getNumDims(); }
  /// The tensors that it returns, or the memrefs that it writes.
  SmallVector<Value> getOutputs() const;
  AffineMap getOutputMap(unsigned output) const;
  bool reads(unsigned operand) const;
};

/// An op whose maps are linear, and that writes each element of its outputs
/// once. Its body may be anything.
Result<LoopNest> matchLoops(linalg::LinalgOp op);

/// How an integer is widened. Floats, and integers that stay as they are, are
/// signless.
using Signedness = IntegerType::SignednessSemantics;

/// `out += a * b`, where the last operand is the output.
struct Contraction : LoopNest {
  /// A and B in the body, before any widening that keeps their values. Each is
  /// an input's element, or is computed from some.
  std::array<Value, 2> factors;
  /// How the body widens them.
  std::array<Signedness, 2> signedness;
  /// What it multiplies and adds in.
  Type sumType;

  /// The input that a factor is the element of, if it is.
  std::optional<unsigned> getInput(unsigned factor) const;
  /// Whether a factor is an input with an index that adds up loops.
  bool hasWindows(unsigned factor) const;
  /// Whether it has just two inputs, which are A and B.
  bool isPlain() const {
    return operands.size() == 3 && getInput(0) == 0U && getInput(1) == 1U;
  }
  /// Whether a kernel that multiplies `type` sums as exactly as the body does.
  bool canSum(const InputType &type) const;
};

/// If `yielded` is `accumulator + a * b`, gives a and b. If it is
/// `accumulator + a`, gives a. The addition may be in a wider float type, but
/// nothing else may use the accumulator.
SmallVector<Value, 2> matchSum(Value yielded, Value accumulator);

/// `value`, and all in `body` that it is computed from.
SmallPtrSet<Value, 8> getSlice(Value value, Block *body);

/// Whether `op` is close enough to a product that its user should hear why it
/// is not one.
bool resemblesContraction(Operation *op);
Result<Contraction> matchContraction(Operation *op);

/// The narrowest type that a kernel multiplies and that holds both factors of
/// `product` exactly, or null.
Type getCommonFactorType(const Contraction &product);

bool resemblesElementwise(Operation *op);
Result<LoopNest> matchElementwise(Operation *op);

/// If `nest` only moves elements, the operand that they come from. With
/// `widening`, which says how its result is widened, it may also widen them;
/// `widening` then says how the operand is.
std::optional<unsigned> getCopiedOperand(const LoopNest &nest,
                                         Signedness *widening = nullptr);

/// Whether `op` is elementwise, and only moves elements.
bool onlyCopies(Operation *op);

/// The tensor that `value` may be a view or a widened copy of.
Value getLikelySource(Value value);
/// Whether `value` is, through views, a factor of a product whose other factor
/// has the same kind of element type as `narrow` at its source.
bool feedsProductOf(Value value, Type narrow);

/// Whether `op` gives the elements of a tensor, in order, in another type.
bool isReshape(Operation *op);
/// Whether `op` can be in an epilogue.
bool isScalarArithmetic(Operation *op);
/// Whether a gemm can read and write the elements of `value` in place.
bool isStorable(Value value);

} // namespace mlir::tilegemm

#endif // TILEGEMM_CONVERSION_LINALGTOTILEGEMM_MATCH_H
