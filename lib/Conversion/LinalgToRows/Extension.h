//===- Extension.h - A rows op as the end of an epilogue --------*- C++ -*-===//
//
// For a rotary embedding:
//
//   the gemm writes     m * 256 + n
//   the rows op reads   head * 64 + s * 256 + j, and the same + 32
//
// M is s. N is (head, half, j), where `half` is the loop that these two reads
// leave out.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_LINALGTOROWS_EXTENSION_H
#define TILEGEMM_LIB_CONVERSION_LINALGTOROWS_EXTENSION_H

#include "RowsAsMatrices.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tilegemm {

class Extension {
public:
  /// `buffer` holds the gemm's one result. All sizes and strides are static.
  static std::optional<Extension> match(GemmOp gemm, RowsOp rows, Value buffer);

  bool reduces() const { return reducedDim.has_value(); }
  /// Builds the gemm that does both, and for a reduction the rows op that goes
  /// on from its totals.
  GemmOp build(ImplicitLocOpBuilder &builder);

private:
  /// Which element of its pair of columns an input of the rows op is.
  enum class Side { Own, First, Second };

  Extension(GemmOp gemm, RowsOp rows) : gemm(gemm), rows(rows) {}
  bool findStrides(Value buffer);
  bool findReducedDim();
  bool pairsColumns();
  /// Between the columns of a pair.
  int64_t getDistance() const {
    return strides[*pairLoop] / strides[groups.back().back()];
  }

  Value view(ImplicitLocOpBuilder &builder, unsigned array);
  Value viewSide(ImplicitLocOpBuilder &builder, Value input, Side side);
  Value addInput(Value input);
  Value buildOldEpilogue(ImplicitLocOpBuilder &builder, OpBuilder &inside,
                         ValueRange sums, Side side);
  void mapArguments(ImplicitLocOpBuilder &builder, OpBuilder &inside,
                    IRMapping &scalars);
  AffineMap getTotalsMap();
  Value allocateTotals(ImplicitLocOpBuilder &builder, Type type);
  void buildRest(ImplicitLocOpBuilder &builder, ArrayRef<CombineOp> combines);

  GemmOp gemm;
  RowsOp rows;
  SmallVector<int64_t> sizes, strides;
  /// For the rows op's inputs that are the gemm's result.
  llvm::MapVector<unsigned, Side> sides;
  std::optional<unsigned> pairLoop;
  /// Of the result.
  LoopGroups groups;
  std::optional<int> reducedDim;

  /// Of the new gemm.
  std::unique_ptr<Block> epilogue;
  SmallVector<Value> inputs, totals;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_LINALGTOROWS_EXTENSION_H
