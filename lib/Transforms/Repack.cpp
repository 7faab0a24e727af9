//===- Repack.cpp - Transpose in registers --------------------------------===//
//
// A thread that has loaded four vectors along k holds a 4x4 block. The same
// registers, taken in the other order, are four vectors along m:
//
//     load buffer          store buffer
//     r0  r1  r2  r3       r0  r4  r8  r12
//     r4  r5  r6  r7       r1  r5  r9  r13
//     r8  r9  r10 r11      r2  r6  r10 r14
//     r12 r13 r14 r15      r3  r7  r11 r15
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Layout/SharedAccess.h"
#include "tilegemm/Transforms/Passes.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_REPACKPASS
#include "tilegemm/Transforms/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// The type in which `fragment` takes fewer instructions to access, if any.
static FragmentType findWiderType(FragmentType fragment, SharedType shared,
                                  ArrayRef<int32_t> offset,
                                  bool allowMatrices) {
  SharedTile tile = shared.getTile();
  auto countAccesses = [&](const RegisterLayout &layout) {
    return planSharedAccesses(layout, tile, toCoord(offset), allowMatrices)
        .size();
  };
  RegisterLayout repacked =
      repackAlong(fragment.getLayout(), tile.layout.contiguousDim);
  if (countAccesses(repacked) >= countAccesses(fragment.getLayout()))
    return nullptr;
  return FragmentType::get(fragment.getElementType(), repacked);
}

static void repackBefore(WriteOp write, const Gpu &gpu) {
  // stmatrix came with TMA.
  FragmentType wider =
      findWiderType(write.getValue().getType(), write.getTile().getType(),
                    write.getOffset(), /*allowMatrices=*/gpu.hasTma());
  if (!wider)
    return;
  ImplicitLocOpBuilder builder(write.getLoc(), write);
  write.getValueMutable().assign(
      RepackOp::create(builder, wider, write.getValue()));
}

static void repackAfter(ReadOp read) {
  FragmentType wider = findWiderType(read.getType(), read.getTile().getType(),
                                     read.getOffset(), /*allowMatrices=*/true);
  if (!wider)
    return;
  ImplicitLocOpBuilder builder(read.getLoc(), read);
  Value wide = ReadOp::create(builder, wider, read.getTile(), read.getOffset());
  read.replaceAllUsesWith(
      RepackOp::create(builder, read.getType(), wide).getResult());
  read.erase();
}

namespace {
struct RepackPass : mlir::tilegemm::impl::RepackPassBase<RepackPass> {
  void runOnOperation() override {
    getOperation()->walk([](gpu::GPUFuncOp kernel) {
      Config config = getKernelConfig(kernel);
      if (!config.repack)
        return;
      kernel.walk([&](WriteOp write) { repackBefore(write, config.getGpu()); });
      kernel.walk(repackAfter);
    });
  }
};
} // namespace
