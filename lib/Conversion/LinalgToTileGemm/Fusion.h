//===- Fusion.h - The plan for one gemm -------------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_FUSION_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_FUSION_H

#include "tilegemm/Conversion/LinalgToTileGemm/Tracer.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilegemm {

/// Products and their consumers, restated over one set of loops. Ops join in
/// program order, and the IR is not touched. Each array that they compute
/// becomes a scalar in `epilogue`.
///
/// A fusion that has refused an op is in no state to be used: start again
/// without that op.
class Fusion : public Tracer {
public:
  /// An array and the scalar that stands for its element.
  struct Element {
    Access access;
    Value scalar;
    /// A bit for each product that the scalar depends on.
    unsigned products = 0;
    /// For an input: how many arrays had been computed when it was read.
    size_t numComputedBefore = 0;
    /// For a `linalg.index`, which is read from an array of 0, 1, 2 and so on:
    /// that array's size.
    std::optional<Size> countsTo;
  };

  /// What will be a region of the gemm.
  struct Scalars {
    /// Has an argument for each input, and for each sum before those. It gets
    /// its terminator last.
    Block body;
    /// A scalar has no position.
    SmallVector<Element, 0> inputs;
    SmallVector<Element, 0> recomputed;
    /// How many more inputs recomputing producers has cost than it has saved.
    size_t numExtraInputs = 0;
    bool mayRecompute = true;
  };

  struct Factor {
    Access access;
    bool isUnsigned = false;
    /// Null if it is multiplied as it is stored. Else `element` is its argument
    /// for `access`, which is not among its inputs.
    std::unique_ptr<Scalars> prologue;
    Value element;
    bool hasWindows = false;

    MutableArrayRef<Element> getInputs() const {
      return prologue ? prologue->inputs : MutableArrayRef<Element>();
    }
    Type getType() const;
  };

  /// `isFree` says which producers may be looked through or recomputed.
  Fusion(MLIRContext *context, const ShapeTable &shapes,
         std::function<bool(Operation *)> isFree);

  /// Adds a product whose factor number `shared` becomes A. A second product
  /// must have the first one's A. On memrefs, `fill` is the op that gives the
  /// output its initial value, if that is to be fused too.
  Status addProduct(const Contraction &product, unsigned shared,
                    linalg::FillOp fill = {});
  /// Adds an elementwise op, or a reshape.
  Status addConsumer(Operation *op);
  /// Whether so few of the product's neighbours lie side by side in a computed
  /// array, as after a pixel shuffle, that the gemm would fall into tiny ones.
  bool scatters(Value array) const;

  /// A, then each B.
  SmallVector<Factor, 3> factors;
  Scalars epilogue;
  SmallVector<Value, 2> sums;
  llvm::MapVector<Value, Element> computed;
  /// The ops that were added, and the producers that were looked through.
  SmallVector<Operation *> members, bypassed;

private:
  Operation *getFreeProducer(Value value);
  std::optional<Access> stepBack(const Access &access, Signedness *widening);
  Access trace(Access access, Signedness *widening = nullptr);
  Status addLoops(const Contraction &product);

  Status addFactors(const Contraction &product, unsigned shared);
  std::optional<std::array<Factor, 2>> traceFactors(const Contraction &product,
                                                    bool mayWiden);
  Result<Factor> computeFactor(const Contraction &product, unsigned side,
                               Type type);
  Result<Factor> makePrologue(bool mayRecompute,
                              function_ref<Result<Value>()> evaluateFactor);
  bool mayBeDequantized(Value value, unsigned bits, int depth = 0);
  void fuseDequantization(Factor &factor);

  Result<Value> evaluate(Access access);
  Result<Value> evaluateScalar(Value value);
  Result<Value> evaluateOperand(const LoopNest &nest, unsigned operand,
                                const Position &loops);
  /// Gives what the body yields, or else just its value `only`.
  Result<SmallVector<Value>>
  evaluateBody(const LoopNest &nest, const Position &loops, Value only = {});
  bool shouldRecompute(const LoopNest &producer, Value result);
  Result<Value> addInput(const Access &access,
                         std::optional<Size> countsTo = std::nullopt);
  Value accumulate(Location loc, Value initial, Value sum);
  void setComputed(const Access &access, Value scalar);

  std::function<bool(Operation *)> isFree;
  OpBuilder builder;
  std::optional<Contraction> firstProduct;
  Position productLoops;
  /// The region that `builder` is in.
  Scalars *current = &epilogue;
  /// The products that the op now being added has read.
  unsigned productsRead = 0;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOTILEGEMM_FUSION_H
