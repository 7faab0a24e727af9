//===- DescribeKernels.cpp - A pass of this compiler's own ----------------===//

#include "DescribeKernels.h"

#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

static LogicalResult describe(gpu::GPUFuncOp kernel) {
  Config config = getKernelConfig(kernel);
  if (holdsOp<MmaOp>(kernel) && config.tile.isSet())
    emitRemark(kernel.getLoc())
        << "tiles of " << config.tile[0] << "x" << config.tile[1] << "x"
        << config.tile[2] << " in " << *config.stages << " stages";
  return success();
}

namespace {
struct DescribeKernels : PassWrapper<DescribeKernels, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DescribeKernels)

  StringRef getArgument() const override { return "describe-kernels"; }
  void runOnOperation() override {
    (void)forEachKernel(getOperation(), describe);
    markAllAnalysesPreserved();
  }
};
} // namespace

std::unique_ptr<Pass> createDescribeKernelsPass() {
  return std::make_unique<DescribeKernels>();
}
