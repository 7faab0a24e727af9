//===- RowFusion.h - The plan for one rows op -------------------*- C++ -*-===//
//
// The last op's loops are the kernel's. Each element that an op reads is either
// computed on the spot, from the same place in its producer, or is an input.
// For y[i, j] = x[i, j] / s[i]:
//
//   s[i] = sum over k of x[i, k]     j is as long as k, and so can stand for it
//   s[i] = sum over k of w[i, k]     if it is not, s is an input
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOROWS_ROWFUSION_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOROWS_ROWFUSION_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Tracer.h"

namespace mlir::tilegemm {

class Reduction;

/// It does not touch the IR until it is emitted.
class RowFusion : public Tracer {
public:
  /// An array and the scalar that stands for its element.
  struct Element {
    Access access;
    Value scalar;
  };

  /// Only producers that `mayJoin` are looked into, and that at most `budget`
  /// times.
  RowFusion(linalg::LinalgOp root, const ShapeTable &shapes,
            std::function<bool(Operation *)> mayJoin, size_t budget);

  /// `starts` has, for an output, the scalar that stands for all its elements
  /// before the op, or null. It fails if no rows op can do what the root does.
  LogicalResult build(ArrayRef<Value> starts = {});

  /// The producers that were looked into.
  ArrayRef<Operation *> getMembers() const { return members.getArrayRef(); }
  size_t getNumInputs() const { return inputs.size(); }
  bool reads(Value array) const;
  /// Makes a member's result a further output, if it is computed whole.
  LogicalResult addOutput(Value array);

  /// Puts the op in front of the root, and gives it the users of its outputs.
  void emit(RewriterBase &rewriter);

private:
  FailureOr<Value> evaluate(const Access &access);
  FailureOr<Value> addInput(const Access &access);
  /// Null if the producer must stay outside.
  FailureOr<Value> evaluateProducer(const Access &access);
  FailureOr<Value> evaluateConcat(tensor::ConcatOp op,
                                  const Position &position);
  FailureOr<Value> evaluateOperand(const LoopNest &nest, unsigned operand,
                                   const Position &loops);
  /// Gives a scalar for each output, or none if the op must stay outside.
  FailureOr<SmallVector<Value>> evaluateOp(const LoopNest &nest, Position loops,
                                           ArrayRef<Value> starts = {});
  LogicalResult cloneBody(const LoopNest &nest, const Position &loops,
                          const Reduction *reduction, IRMapping &scalars);
  Value getIndex(const Index &index);
  bool countsColumns(Value scalar) const;

  SmallVector<unsigned> listRowLoops() const;
  SmallVector<unsigned> listColumnLoops() const;
  double guessPoints(ArrayRef<unsigned> loops) const;
  bool placeReduction(const LoopNest &nest, Position &loops);
  bool isBetterSharedOut(ArrayRef<unsigned> rows,
                         ArrayRef<unsigned> along) const;
  bool transposesWindows(const Access &access) const;
  bool isWorthRecomputing(const LoopNest &nest, const Access &access) const;

  void finishBody();
  void buildRegion(RewriterBase &rewriter, RowsOp rows,
                   ArrayRef<AffineExpr> indexExprs);

  linalg::LinalgOp root;
  std::function<bool(Operation *)> mayJoin;
  size_t budget;

  /// Has an argument for each of `indices` and `inputs`.
  Block body;
  ImplicitLocOpBuilder builder;
  /// The root's parallel loops, as its first output has them.
  Position rootPosition;
  /// Counts along a row, once a reduction has joined.
  std::optional<Index> columns;
  /// How many reductions are being evaluated, one within the other.
  int depth = 0;
  SmallVector<std::pair<Index, Value>, 0> indices;
  SmallVector<Element, 0> inputs, outputs;
  DenseMap<Value, SmallVector<Element, 0>> computed;
  SetVector<Operation *> members;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOROWS_ROWFUSION_H
