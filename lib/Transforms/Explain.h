//===- Explain.h - Remarks on the choice of a config ------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_TRANSFORMS_EXPLAIN_H
#define TILEGEMM_LIB_TRANSFORMS_EXPLAIN_H

#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Select/Selection.h"

namespace mlir::tilegemm {

/// Tells MLIR's remark engine of one selection. While that is off, it costs
/// nothing.
class Explainer {
public:
  /// `refined` is the request with what a tuning file adds.
  Explainer(Problem problem, const Config &request, const Config &refined);

  /// `isFallback` says that the config is for less aligned operands than one
  /// before it, and so needs no runners-up.
  void explainChoice(GemmOp op, const Config &config, bool isFallback);
  void explainRange(GemmOp op, const RowRange &range);
  void explainRefusal(GemmOp op, StringRef reason, bool isFallback);

private:
  Problem problem;
  Config refined;
  const char *origin;
  std::optional<std::vector<Config>> ranked;
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_TRANSFORMS_EXPLAIN_H
