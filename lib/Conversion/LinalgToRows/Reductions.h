//===- Reductions.h - Reductions that may run in any order ------*- C++ -*-===//
//
// A linalg body takes its elements in order, and a kernel does not. So a body
// is restated with `combine`, if that gives the same result:
//
//   out + f(x)       initial + combine addf f(x), and likewise for other ops
//   an argmax        find the few elements that can decide it, and run the
//                    body itself on just those
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOROWS_REDUCTIONS_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOROWS_REDUCTIONS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tilegemm {

class Reduction {
public:
  /// Results that nothing uses are left out.
  static std::optional<Reduction> match(linalg::LinalgOp op);

  /// Whether an op of the body depends on an accumulator.
  bool isStep(Operation *op) const { return steps.contains(op); }

  /// Gives each output, or null if it is left out. `scalars` has the initial
  /// values for the accumulators, and all that does not depend on those.
  /// `column` is the index of the one loop that a choice runs over.
  SmallVector<Value> build(ImplicitLocOpBuilder &builder,
                           const IRMapping &scalars, Value column) const;

  /// For a choice with an index: the body's value for that. Else null.
  Value getChosenIndex() const { return choice ? choice->index : Value(); }

private:
  /// `accumulator = kind(accumulator, product of terms)`.
  struct Fold {
    arith::AtomicRMWKind kind;
    SmallVector<Value, 2> terms;
  };
  /// Keeps the largest or smallest `element`, and perhaps its `index`.
  struct Choice {
    Value element, index;
    /// The output that holds the element.
    unsigned best;
    arith::AtomicRMWKind kind;
    bool takesLast = false, stopsAtNan = false, takesLastNan = false;
  };

  explicit Reduction(linalg::LinalgOp op);
  Value getYielded(unsigned output) const {
    return body->getTerminator()->getOperand(output);
  }
  bool isCarried(Value value) const {
    return llvm::is_contained(accumulators, value) ||
           steps.contains(value.getDefiningOp());
  }
  std::optional<Fold> matchFold(unsigned output) const;
  bool findChoice(unsigned best);
  bool findChooser();
  std::optional<bool> isOrderSigned() const;
  bool probeChoice(bool isSigned);
  SmallVector<Value> buildStep(ImplicitLocOpBuilder &builder, Value element,
                               Value index, ValueRange state) const;
  SmallVector<Value> buildChoice(ImplicitLocOpBuilder &builder,
                                 const IRMapping &scalars, Value column) const;

  Block *body;
  SmallVector<Value, 2> accumulators;
  SmallPtrSet<Operation *, 8> steps;
  SmallVector<std::optional<Fold>, 2> folds;
  std::optional<Choice> choice;
  /// The ops from a choice's element, index and accumulators to its results.
  SmallVector<Operation *> chooser;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOROWS_REDUCTIONS_H
