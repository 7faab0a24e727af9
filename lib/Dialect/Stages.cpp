//===- Stages.cpp - The order of a rows op's reductions -------------------===//

#include "tilegemm/Dialect/Stages.h"

#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

SmallVector<SmallVector<CombineOp>> mlir::tilegemm::listStages(RowsOp op) {
  SmallVector<SmallVector<CombineOp>> stages;
  DenseMap<Value, size_t> numStagesNeeded;
  for (Operation &inner : *op.getBody()) {
    size_t needed = 0;
    for (Value used : getUsedValues(&inner))
      needed = std::max(needed, numStagesNeeded.lookup(used));
    if (auto combine = dyn_cast<CombineOp>(inner)) {
      stages.resize(std::max(stages.size(), needed + 1));
      stages[needed++].push_back(combine);
    }
    for (Value result : inner.getResults())
      numStagesNeeded[result] = needed;
  }
  return stages;
}

bool mlir::tilegemm::onlyReducesOnce(RowsOp op) {
  return listStages(op).size() == 1 &&
         llvm::all_of(llvm::seq(op.getInputs().size(), op.getArrays().size()),
                      [&](unsigned output) { return op.isPerRow(output); });
}
