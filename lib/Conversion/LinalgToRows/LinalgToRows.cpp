//===- LinalgToRows.cpp - From linalg to tilegemm.rows --------------------===//
//
// A block is rewritten from its last op to its first. So a tensor's later users
// are final when its producer is reached, and a producer without any is gone.
//
//===----------------------------------------------------------------------===//

#include "RowFusion.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Conversion/LinalgToRows/Buffers.h"
#include "tilegemm/Conversion/LinalgToRows/Passes.h"
#include "tilegemm/Dialect/KernelModules.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_CONVERTLINALGTOROWSPASS
#include "tilegemm/Conversion/LinalgToRows/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// Fuses the ops on tensors in one block.
class BlockFuser {
public:
  BlockFuser(Block &block, const ShapeTable &shapes)
      : block(block), shapes(shapes) {
    for (Operation &op : block)
      order[&op] = order.size();
  }
  void run();

private:
  bool comesAfter(Operation *user, Operation *root) const;
  bool settleSharedMembers(RowFusion &fusion, Operation *root);
  bool fuse(linalg::LinalgOp root);

  Block &block;
  const ShapeTable &shapes;
  /// The ops that have not been reached yet.
  DenseMap<Operation *, size_t> order;
  /// The producers that the present root must read from memory.
  DenseSet<Operation *> cuts;
  /// Those that some kernel has taken in. It makes their assertions for them.
  DenseSet<Operation *> joined;
};
} // namespace

/// Whether doing `op` in two kernels costs no more than reading its result.
static bool isFree(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return !isa<tensor::ConcatOp>(op);
  auto isRead = [&](OpOperand &operand) {
    return isa<ShapedType>(operand.get().getType()) &&
           structured.payloadUsesValueFromOperand(&operand);
  };
  return structured.getNumReductionLoops() == 0 &&
         llvm::count_if(op->getOpOperands(), isRead) <= 1 &&
         llvm::all_of(structured.getBlock()->without_terminator(),
                      llvm::IsaPred<CastOpInterface, linalg::IndexOp>);
}

bool BlockFuser::comesAfter(Operation *user, Operation *root) const {
  Operation *inBlock = block.findAncestorOpInBlock(*user);
  return inBlock && inBlock != root && !order.contains(inBlock);
}

/// A member that other ops need too becomes an output if they can wait for it.
/// Otherwise it runs twice if that is free, and else is cut off. Returns false
/// if the plan must be made again for that.
bool BlockFuser::settleSharedMembers(RowFusion &fusion, Operation *root) {
  auto members = llvm::to_vector(fusion.getMembers());
  llvm::sort(members, [&](Operation *lhs, Operation *rhs) {
    return order.lookup(lhs) > order.lookup(rhs);
  });
  DenseSet<Operation *> replaced = {root};
  size_t numCuts = cuts.size();
  for (Operation *member : members) {
    bool stays = false;
    for (Value result : member->getResults()) {
      auto others =
          llvm::make_filter_range(result.getUsers(), [&](Operation *user) {
            return !replaced.contains(block.findAncestorOpInBlock(*user)) ||
                   isa<tensor::DimOp>(user);
          });
      bool canWait = llvm::all_of(
          others, [&](Operation *user) { return comesAfter(user, root); });
      stays |= fusion.reads(result) ||
               (!others.empty() &&
                !(canWait && succeeded(fusion.addOutput(result))));
    }
    if (!stays)
      replaced.insert(member);
    else if (!isFree(member))
      cuts.insert(member);
  }
  return cuts.size() == numCuts;
}

bool BlockFuser::fuse(linalg::LinalgOp root) {
  cuts.clear();
  auto mayJoin = [&](Operation *op) {
    return op->getBlock() == &block && !cuts.contains(op);
  };
  for (size_t budget = kMaxFusedOps;;) {
    RowFusion fusion(root, shapes, mayJoin, budget);
    if (failed(fusion.build()) || fusion.getNumInputs() > kMaxInputs) {
      if (budget == 0)
        return false;
      budget /= 2;
    } else if (settleSharedMembers(fusion, root)) {
      IRRewriter rewriter(root);
      fusion.emit(rewriter);
      joined.insert_range(fusion.getMembers());
      return true;
    }
  }
}

void BlockFuser::run() {
  auto ops = llvm::to_vector(llvm::make_pointer_range(block));
  for (Operation *op : llvm::reverse(ops)) {
    order.erase(op);
    auto root = dyn_cast<linalg::LinalgOp>(op);
    bool isDone = op->use_empty() && joined.contains(op);
    if (isDone || (root && root.hasPureTensorSemantics() && fuse(root))) {
      joined.erase(op);
      op->erase();
    }
  }
}

/// Takes a linalg op on memrefs, and erases the fills that it absorbs.
static void convertAlone(linalg::LinalgOp op, const ShapeTable &shapes,
                         DenseSet<Operation *> &erased) {
  SmallVector<linalg::FillOp> fills = findFills(op);
  auto starts = llvm::map_to_vector(
      fills, [](linalg::FillOp fill) { return fill ? fill.value() : Value(); });
  if (RowFusion trial(op, shapes, /*mayJoin=*/nullptr, /*budget=*/0);
      failed(trial.build(starts)) || trial.getNumInputs() > kMaxInputs)
    return;
  for (linalg::FillOp fill : fills)
    if (fill) {
      erased.insert(fill);
      fill.erase();
    }
  for (linalg::LinalgOp copy : separateOperands(op))
    convertAlone(copy, shapes, erased);
  {
    RowFusion fusion(op, shapes, /*mayJoin=*/nullptr, /*budget=*/0);
    (void)fusion.build(starts);
    IRRewriter rewriter(op);
    fusion.emit(rewriter);
  }
  op.erase();
}

static void convertFunction(Operation *function) {
  SetVector<Block *> blocks;
  SmallVector<Operation *> onBuffers;
  for (Operation *op : findArrayOps(function)) {
    auto structured = dyn_cast<linalg::LinalgOp>(op = restateAsLinalg(op));
    if (structured && structured.hasPureTensorSemantics())
      blocks.insert(op->getBlock());
    else if (structured)
      onBuffers.push_back(op);
  }
  ShapeTable shapes(function);
  for (Block *block : llvm::reverse(blocks))
    BlockFuser(*block, shapes).run();
  // From the last, so that each op sees the fills before it.
  DenseSet<Operation *> erased;
  for (Operation *op : llvm::reverse(onBuffers))
    if (!erased.contains(op))
      convertAlone(cast<linalg::LinalgOp>(op), shapes, erased);
  if (!blocks.empty())
    eraseDeadOps(function);
}

namespace {
struct ConvertLinalgToRowsPass
    : mlir::tilegemm::impl::ConvertLinalgToRowsPassBase<
          ConvertLinalgToRowsPass> {
  void runOnOperation() override {
    getOperation().walk<WalkOrder::PreOrder>([](Operation *op) {
      if (isa<FunctionOpInterface>(op))
        convertFunction(op);
      return isa<FunctionOpInterface, gpu::GPUModuleOp>(op)
                 ? WalkResult::skip()
                 : WalkResult::advance();
    });
  }
};
} // namespace
