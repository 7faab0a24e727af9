//===- ClusterSum.cpp - Adding up across a cluster ------------------------===//
//
// Every warp tells every block that it has done with the ring. Once all have,
// each sends its registers into the ring of the block that owns its part, and
// there an mbarrier counts the bytes. A cluster barrier would do the same at
// the cost of a fence that waits for all of a thread's accesses.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"
#include "Mbarriers.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// The bytes that one register of a warp takes.
constexpr int kWarpRegisterBytes = kRegisterBytes * kWarpSize;

static void storeAsync(ThreadBuilder &builder, Value address, ValueRange words,
                       Value barrier) {
  bool wide = words.size() > 1;
  SmallVector<Value> operands = {address, barrier};
  llvm::append_range(operands, words);
  builder.inlinePtx(
      Type(),
      std::string(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes") +
          (wide ? ".v4.b32 [$0], {$2, $3, $4, $5}, [$1];"
                : ".b32 [$0], $2, [$1];"),
      wide ? "r,r,r,r,r,r,~{memory}" : "r,r,r,~{memory}", operands);
}

static Value addWords(ThreadBuilder &builder, Value lhs, Value rhs,
                      Type element) {
  if (element.isInteger())
    return builder.wrap(lhs) + rhs;
  return builder.bitcast(arith::AddFOp::create(builder,
                                               builder.bitcast(lhs, element),
                                               builder.bitcast(rhs, element)),
                         lhs.getType());
}

static Lowered lowerClusterSum(ThreadBuilder &builder, ClusterSumOp op,
                               Operands<ClusterSumOp> operands) {
  SmallVector<Value> words;
  SmallVector<Type> elements;
  for (auto [part, type] :
       llvm::zip(operands.getParts(), op.getParts().getTypes())) {
    llvm::append_range(words, part);
    elements.append(part.size(), cast<FragmentType>(type).getElementType());
  }
  int width = words.size() % 4 ? 1 : 4;
  int partBytes = words.size() * kWarpRegisterBytes;
  int numBlocks = getClusterSize(op->getParentOfType<gpu::GPUFuncOp>());

  Type i32 = builder.getI32Type();
  Int rank = builder.wrap(NVVM::ClusterId::create(builder, i32));
  Int owner = builder.getWarp() % numBlocks;
  Int owned = owner == rank;
  // The parts for one warp lie side by side, and each lane has a vector in
  // turn.
  Value inbox = builder.advance(operands.getRing().front(),
                                builder.getWarp() / numBlocks *
                                        ((numBlocks - 1) * partBytes) +
                                    builder.getLane() * (4 * width));

  Int pair = builder.constant(op.getRing().getType().getNumStages());
  Value landed = getMbarrier(builder, op.getRing(), StageBarrier::Full, pair);
  Value vacant = getMbarrier(builder, op.getRing(), StageBarrier::Empty, pair);
  builder.inOneThread(Scope::Warp, [&] {
    expectBytes(builder, landed,
                owned.select(builder.constant((numBlocks - 1) * partBytes), 0));
  });
  // A lane speaks for its warp, whose loads so far may be of what the owner is
  // about to store.
  NVVM::SyncWarpOp::create(builder, builder.constant(-1));
  arriveInBlocks(builder, vacant, numBlocks);
  waitForLap(builder, vacant, builder.constant(0));

  auto branch = scf::IfOp::create(builder, ValueRange(words).getTypes(), owned,
                                  /*withElseRegion=*/true);
  builder.setInsertionPointToEnd(branch.elseBlock());
  auto inOwner = [&](Value pointer) {
    return builder.wrap(LLVM::PtrToIntOp::create(
        builder, i32, mapToBlock(builder, pointer, owner)));
  };
  Int slot = (rank + (numBlocks - 1) - owner) % numBlocks;
  Int target = inOwner(inbox) + slot * partBytes, signal = inOwner(landed);
  for (size_t i = 0; i < words.size(); i += width)
    storeAsync(builder, target + i * kWarpRegisterBytes,
               ValueRange(words).slice(i, width), signal);
  scf::YieldOp::create(builder, words);

  builder.setInsertionPointToEnd(branch.thenBlock());
  waitForLap(builder, landed, builder.constant(0));
  Type loaded = width > 1 ? VectorType::get(width, i32) : i32;
  for (size_t i = 0; i < words.size(); i += width)
    for (int part = 0; part < numBlocks - 1; ++part) {
      Value pointer =
          builder.advance(inbox, part * partBytes + i * kWarpRegisterBytes);
      for (auto [offset, word] : llvm::enumerate(builder.explode(
               LLVM::LoadOp::create(builder, loaded, pointer, 4 * width))))
        words[i + offset] =
            addWords(builder, words[i + offset], word, elements[i + offset]);
    }
  scf::YieldOp::create(builder, words);

  Lowered results = {{owned}};
  ValueRange sums = branch.getResults();
  for (ValueRange part : operands.getParts()) {
    results.emplace_back(sums.take_front(part.size()));
    sums = sums.drop_front(part.size());
  }
  return results;
}

void mlir::tilegemm::addClusterSumLowering(Lowerings &lowerings) {
  lowerings.add(lowerClusterSum);
}
