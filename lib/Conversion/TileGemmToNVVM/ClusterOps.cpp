//===- ClusterOps.cpp - Exchanges between the blocks of a cluster ---------===//
//
// Registers go straight to another block's shared memory, where an mbarrier
// counts the bytes. A cluster barrier would do the same at the cost of a fence
// that waits for all of a thread's accesses.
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

static Int getAddressIn(ThreadBuilder &builder, Value pointer, Int rank) {
  return builder.wrap(LLVM::PtrToIntOp::create(
      builder, builder.getI32Type(), mapToBlock(builder, pointer, rank)));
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

/// Every warp tells every block that it has done with the ring. Once all have,
/// each sends its registers into the ring of the block that owns its part.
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
  Int slot = (rank + (numBlocks - 1) - owner) % numBlocks;
  Int target = getAddressIn(builder, inbox, owner) + slot * partBytes,
      signal = getAddressIn(builder, landed, owner);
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

/// A block waits for all that is sent to it, so none is gone too early.
static void lowerClusterGather(ThreadBuilder &builder, ClusterGatherOp op,
                               Operands<ClusterGatherOp> operands) {
  Type i32 = builder.getI32Type();
  int bytes = op.getTile().getType().getTile().elementBytes;
  SmallVector<Value> words =
      builder.unpack(operands.getValue(), i32, bytes / kRegisterBytes);
  Int rank = builder.wrap(NVVM::ClusterId::create(builder, i32));
  Value place = builder.advance(
      operands.getTile().front(),
      (rank * builder.role.numWarps + builder.getWarp()) * bytes);
  Value landed = getMbarrier(builder, op.getTile().getDefiningOp<AllocOp>());
  // Lane i sends to block i. st.async is only for other blocks.
  Int lane = builder.getLane();
  int numBlocks = getClusterSize(op->getParentOfType<gpu::GPUFuncOp>());
  builder.onlyIf((lane < numBlocks) & (lane != rank), [&] {
    Int target = getAddressIn(builder, place, lane),
        signal = getAddressIn(builder, landed, lane);
    for (auto [index, word] : llvm::enumerate(words))
      storeAsync(builder, target + index * kRegisterBytes, word, signal);
  });
  builder.onlyIf(lane == rank, [&] {
    LLVM::StoreOp::create(builder, builder.makeVector(words), place, bytes);
    NVVM::MBarrierArriveOp::create(builder, Type(), landed, /*count=*/Value());
  });
  waitForLap(builder, landed, builder.constant(0));
}

void mlir::tilegemm::addClusterLowerings(Lowerings &lowerings) {
  lowerings.add(lowerClusterSum);
  lowerings.add(lowerClusterGather);
}
