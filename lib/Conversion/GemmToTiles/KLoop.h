//===- KLoop.h - The one loop that multiplies -------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KLOOP_H
#define TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KLOOP_H

#include "ProductPlan.h"
#include "Prologue.h"
#include "TileScheduler.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilegemm {

/// Each iteration fills a stage of the ring with a k tile of every factor, and
/// adds its products to the sums. Prologues, parts, metadata, promotion and
/// scales are optional steps of that.
class KLoop {
public:
  /// Allocates the ring. `operands` are the kernel's arguments for the op's
  /// loop operands.
  KLoop(ImplicitLocOpBuilder &builder, GemmOp gemm, const ProductPlan &plan,
        ValueRange operands, Int depth);

  Value getRing() const { return ring; }

  /// Its results are the cursor after the last stage, and the sums for each B.
  scf::ForOp build(const Work &work, Value cursor, Value zeros);

private:
  /// One of a factor's side inputs, and what was last loaded of it.
  struct Side {
    SideInput input;
    OperandRole::Kind role;
    unsigned number;
    /// Its place in a stage, if it goes through the ring.
    std::optional<size_t> tile;
    Value loaded;
  };

  struct Factor {
    Value matrix;
    /// The one that it shares with the accumulator.
    int dim;
    /// How many steps of K share a stored element.
    int group;
    Prologue prologue;
    bool masks = false;
    SmallVector<Side, 0> sides;
  };

  /// One iteration's stage, and where it lies.
  struct Stage {
    ValueRange tiles;
    TileOrigin origin;
    Int k;
  };

  /// The sums that are made at a time: those of some products, from one column
  /// on.
  struct Turn {
    SmallVector<Value> sums;
    size_t firstProduct = 0;
    int firstColumn = 0;
    /// The sums of the turn before, once they have been promoted.
    Value spent;
  };

  /// For each factor: what is read of it, and then of each of its sides.
  using Slice = SmallVector<SmallVector<Value>>;

  static TileOrigin locate(const Factor &factor, TileOrigin origin, Int k);
  RegisterLayout getLayout(const Factor &factor, const Side &side) const;
  void fillStage(const Work &work, Int k, Value cursor);
  /// Loads each side whose elements change `offset` steps into the k tile.
  /// `scales` picks the scales or all other sides, and `fromRing` those that
  /// are in the stage or those in global memory.
  void loadSides(const Stage &stage, int offset, bool scales, bool fromRing);
  Slice readSlice(const Stage &stage, Term term, int offset);
  void multiplySlice(const Stage &stage, const Slice &slice, int offset,
                     Turn &turn);
  bool mayPassThrough();
  void multiply(const Stage &stage, Turn &turn);
  /// Adds a turn's sums to `totals`, which has one for each product.
  void promote(const Turn &turn, MutableArrayRef<Value> totals);
  SmallVector<Turn, 0> listTurns(ValueRange totals, Value zeros);

  ImplicitLocOpBuilder &builder;
  GemmOp gemm;
  Config config;
  const ProductPlan &plan;
  Int depth;
  /// A, then each B.
  SmallVector<Factor, 0> factors;
  Value ring;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_GEMMTOTILES_KLOOP_H
