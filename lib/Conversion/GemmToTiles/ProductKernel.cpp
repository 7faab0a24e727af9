//===- ProductKernel.cpp - The tile program of a product ------------------===//

#include "Groups.h"
#include "KLoop.h"
#include "Kernels.h"
#include "Sink.h"

using namespace mlir;
using namespace mlir::tilegemm;

Extents mlir::tilegemm::measure(ImplicitLocOpBuilder &builder,
                                const ProductPlan &plan, ValueRange operands,
                                Type type) {
  SmallVector<Int> a = getSizes(builder, operands[0], type),
                   b = getSizes(builder, operands[1], type);
  if (plan.dimOfA == kCol)
    std::swap(a, b);
  // A packed or sparse factor has no element for each step of K.
  bool isDense = plan.problem.getOperand(plan.dimOfA).group == 1;
  Int depth = (isDense ? a.back() : b.end()[-2]) / plan.numParts;
  SmallVector<Int> sizes(ArrayRef(a.size() > b.size() ? a : b).drop_back(2));
  // The factors are then batches of k tiles, one from each step of K on.
  if (plan.problem.ragged == Ragged::K)
    depth = std::exchange(sizes.front(),
                          getSizes(builder, operands.back(), type).front());
  sizes.append({a.end()[-2], b.back()});
  return {sizes, depth};
}

void mlir::tilegemm::buildProductKernel(gpu::GPUModuleOp module, GemmOp gemm,
                                        const ProductPlan &plan,
                                        TypeRange partials) {
  Config config = gemm.getConfig()->getValue();
  size_t numLoopOperands = gemm.getLoopOperands().size();
  SmallVector<Type> types(gemm.getOperandTypes());
  if (config.splitsInMemory())
    types.truncate(numLoopOperands);
  llvm::append_range(types, partials);
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(gemm.getLoc(), module.getBody());
  ValueRange arguments = startKernel(builder, module.getName(), types,
                                     config.getNumWarps(), config)
                             .getArguments();

  ValueRange operands = arguments.take_front(numLoopOperands);
  Extents extents = measure(builder, plan, operands, builder.getI32Type());
  KLoop loop(builder, gemm, plan, operands, extents.depth);
  Sink sink(builder, gemm, plan, arguments.drop_front(numLoopOperands));
  std::optional<Groups> groups;
  if (plan.problem.ragged != Ragged::None)
    groups.emplace(builder, plan, config, operands.back(), extents);
  TileScheduler scheduler(builder,
                          groups ? groups->getGridSizes() : extents.sizes,
                          extents.depth, config);

  Value end =
      scheduler.forEachWork(builder, [&](const Work &dealt, Value cursor) {
        Work work = groups ? groups->place(dealt) : dealt;
        Value zeros = buildZeros(
            builder, FragmentType::get(gemm.getSumType(), plan.accumulator));
        sink.prepare(work, zeros);
        ValueRange results = loop.build(work, cursor, zeros).getResults();
        sink.take(work, results.drop_front(), loop.getRing());
        return results.front();
      });
  if (config.getNumSharers() > 1 && config.isSpecialized())
    CloseOp::create(builder, loop.getRing(), end);
}
