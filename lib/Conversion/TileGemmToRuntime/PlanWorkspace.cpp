//===- PlanWorkspace.cpp - Allocations as parts of one workspace ----------===//
//
// A runtime::Arena decides where each buffer lies. It runs here if that can be
// known, and else at each call. The companion which gives the workspace's size
// runs the same code as the entry, so the two agree under any control flow.
//
//===----------------------------------------------------------------------===//

#include "Lifetimes.h"
#include "Symbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Runtime/Arena.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_PLANWORKSPACEPASS
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;
using ::tilegemm::runtime::Arena;

/// Counts of bytes saturate here, so that none can wrap round to a small one.
constexpr uint64_t kTooLarge = Arena::kMaxBytes + 1;

static MemRefType getType(Operation *alloc) {
  return cast<MemRefType>(alloc->getResult(0).getType());
}

/// The size in bytes, but for the dynamic dimensions.
static uint64_t getStaticBytes(MemRefType type) {
  uint64_t bytes = getStorageBytes(type.getElementType());
  for (int64_t size : type.getShape())
    if (ShapedType::isStatic(size))
      bytes = llvm::SaturatingMultiply(bytes, uint64_t(size));
  return std::min(bytes, kTooLarge);
}

/// What the layout is made for. Any value gives a right one, and the true size
/// the smallest.
static uint64_t getNominalBytes(MemRefType type) {
  constexpr uint64_t kTypicalSize = 128;
  uint64_t bytes = getStaticBytes(type);
  for (size_t i = 0; i < type.getNumDynamicDims(); ++i)
    bytes = std::min(bytes * kTypicalSize, kTooLarge);
  return bytes;
}

namespace {

/// Gives each allocation of one entry its offset.
class Planner {
public:
  Planner(func::FuncOp entry, ArrayRef<Operation *> allocs, Symbols &symbols)
      : entry(entry), allocs(allocs), lifetimes(entry, allocs),
        symbols(symbols), builder(entry.getLoc(), entry.getContext()) {}

  /// The entry then takes the workspace's address, and returns its size.
  void run();

private:
  bool isKnownNow();
  uint64_t placeNow();
  void placeAtRunTime();
  void passAlongEdges();
  void beginHolder(int64_t index, Value value);
  void endHolder(int64_t index, const Holder &holder);

  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  Value buildBytes(Operation *alloc);
  /// Calls the runtime with indices.
  Value call(StringRef function, ValueRange arguments);

  func::FuncOp entry;
  ArrayRef<Operation *> allocs;
  Lifetimes lifetimes;
  Symbols &symbols;
  ImplicitLocOpBuilder builder;
  /// One for each of `allocs`.
  SmallVector<Value> offsets;
  /// A model has many buffers of each size, and each check costs a branch.
  DenseMap<std::tuple<Block *, uint64_t, SmallVector<Value>>, Value> byteCounts;
};

} // namespace

Value Planner::call(StringRef function, ValueRange arguments) {
  Type word = builder.getI64Type();
  auto words = llvm::map_to_vector(arguments, [&](Value argument) -> Value {
    return arith::IndexCastOp::create(builder, word, argument);
  });
  return arith::IndexCastOp::create(
      builder, builder.getIndexType(),
      symbols.call(builder, function, word, words));
}

Value Planner::buildBytes(Operation *alloc) {
  uint64_t factor = getStaticBytes(getType(alloc));
  Value &bytes = byteCounts[{alloc->getBlock(), factor, alloc->getOperands()}];
  if (bytes)
    return bytes;
  bytes = constant(factor);
  for (Value size : alloc->getOperands()) {
    auto product = arith::MulUIExtendedOp::create(builder, bytes, size);
    Value overflows = arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                                            product.getHigh(), constant(0));
    bytes = arith::SelectOp::create(builder, overflows, constant(kTooLarge),
                                    product.getLow());
  }
  if (alloc->getNumOperands() != 0 || factor == kTooLarge)
    cf::AssertOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, bytes,
                              constant(kTooLarge)),
        "an intermediate result has a negative size, or more than 2^46 bytes");
  return bytes;
}

bool Planner::isKnownNow() {
  return lifetimes.getHolders().size() == allocs.size() &&
         llvm::all_of(allocs, [&](Operation *alloc) {
           return alloc->getBlock() == &entry.front() &&
                  getType(alloc).hasStaticShape() &&
                  getStaticBytes(getType(alloc)) < kTooLarge;
         });
}

uint64_t Planner::placeNow() {
  DenseMap<Operation *, SmallVector<int64_t>> endingAfter;
  for (auto [index, holder] : llvm::enumerate(lifetimes.getHolders()))
    if (!holder.escapes && !holder.outlivesBlock)
      endingAfter[holder.lastUser ? holder.lastUser : allocs[index]].push_back(
          index);

  Arena arena;
  for (Operation &op : entry.front()) {
    size_t next = offsets.size();
    if (next < allocs.size() && allocs[next] == &op) {
      builder.setInsertionPoint(&op);
      offsets.push_back(
          constant(arena.place(next, getStaticBytes(getType(&op)))));
    }
    for (int64_t index : endingAfter.lookup(&op))
      arena.release(index);
  }
  return arena.getPeak();
}

void Planner::passAlongEdges() {
  for (const auto &[operand, destinations] : lifetimes.getEdges()) {
    builder.setInsertionPoint(operand->getOwner());
    for (Value destination : destinations)
      if (int64_t to = lifetimes.find(destination); to != Arena::kNone)
        call("tgrtPass",
             {constant(to), constant(lifetimes.find(operand->get()))});
  }
}

void Planner::beginHolder(int64_t index, Value value) {
  builder.setLoc(value.getLoc());
  if (size_t(index) < allocs.size()) {
    builder.setInsertionPoint(allocs[index]);
    Value nominal = constant(getNominalBytes(getType(allocs[index])));
    offsets.push_back(call(
        "tgrtPlace", {constant(index), nominal, buildBytes(allocs[index])}));
    return;
  }
  builder.setInsertionPointAfterValue(value);
  if (auto select = value.getDefiningOp<arith::SelectOp>()) {
    builder.setInsertionPoint(select);
    Value chosen = arith::SelectOp::create(
        builder, select.getCondition(),
        constant(lifetimes.find(select.getTrueValue())),
        constant(lifetimes.find(select.getFalseValue())));
    call("tgrtPass", {constant(index), chosen});
  }
  call("tgrtReceive", constant(index));
}

/// The builder is where the holder has begun. One that outlives its block keeps
/// its buffer until it gets the next.
void Planner::endHolder(int64_t index, const Holder &holder) {
  if (holder.escapes) {
    call("tgrtPin", constant(index));
    return;
  }
  if (holder.outlivesBlock)
    return;
  if (holder.isOnlyPassed)
    builder.setInsertionPoint(holder.lastUser);
  else if (holder.lastUser)
    builder.setInsertionPointAfter(holder.lastUser);
  call("tgrtRelease", constant(index));
}

void Planner::placeAtRunTime() {
  // Before a branch, the passes then come before the releases.
  passAlongEdges();
  for (auto [index, holder] : llvm::enumerate(lifetimes.getHolders())) {
    beginHolder(index, holder.value);
    endHolder(index, holder);
  }
  builder.setInsertionPointToStart(&entry.front());
  call("tgrtBeginWorkspace", {});
}

void Planner::run() {
  std::optional<uint64_t> knownBytes;
  if (isKnownNow())
    knownBytes = placeNow();
  else
    placeAtRunTime();

  Type index = builder.getIndexType();
  Value workspace = entry.front().addArgument(index, entry.getLoc());
  for (auto [alloc, offset] : llvm::zip(allocs, offsets)) {
    ImplicitLocOpBuilder at(alloc->getLoc(), alloc);
    alloc->replaceAllUsesWith(BufferOp::create(
        at, getType(alloc), arith::AddIOp::create(at, workspace, offset),
        alloc->getOperands()));
    alloc->erase();
  }

  builder.setLoc(entry.getLoc());
  for (auto exit : entry.getOps<func::ReturnOp>()) {
    builder.setInsertionPoint(exit);
    exit.getOperandsMutable().append(
        knownBytes ? constant(*knownBytes) : call("tgrtGetWorkspaceBytes", {}));
  }
  entry.setType(builder.getFunctionType(
      entry.front().getArgumentTypes(),
      SmallVector<Type>(entry.getNumResults() + 1, index)));
}

/// Only launches may touch an entry's memory.
static LogicalResult checkHostOp(Operation *op, const Symbols &symbols) {
  if (isa<memref::AllocOp, memref::AllocaOp>(op)) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    if (!isPacked(type) || type.getMemorySpace())
      return emitError(op->getLoc())
             << "the workspace cannot hold " << type
             << "; leave out its layout and memory space";
  } else if (auto get = dyn_cast<memref::GetGlobalOp>(op)) {
    auto global = symbols.lookup<memref::GlobalOp>(get.getNameAttr().getAttr());
    if (!global.getConstantInitValue() || !isPacked(get.getType()) ||
        get.getType().getMemorySpace())
      return emitError(op->getLoc(),
                       "an entry can use only packed constant globals that "
                       "have a value; pass other memory as an argument");
  } else if (llvm::any_of(op->getOperandTypes(),
                          llvm::IsaPred<BaseMemRefType>) &&
             !isa<LaunchOp, memref::DeallocOp, RegionBranchOpInterface>(op) &&
             (!isMemoryEffectFree(op) || isa<memref::ReshapeOp>(op))) {
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' would touch device memory from the host; do this work in a "
              "linalg op or in a kernel";
  }
  return success();
}

static LogicalResult planWorkspace(func::FuncOp entry, Symbols &symbols) {
  dropTokens(entry);
  SmallVector<Operation *> allocs;
  WalkResult result = entry.walk([&](Operation *op) -> WalkResult {
    if (failed(checkHostOp(op, symbols)))
      return failure();
    if (isa<memref::AllocOp, memref::AllocaOp>(op))
      allocs.push_back(op);
    if (isa<memref::DeallocOp>(op))
      op->erase();
    return success();
  });
  if (result.wasInterrupted())
    return failure();
  Planner(entry, allocs, symbols).run();
  return success();
}

namespace {
struct PlanWorkspace
    : mlir::tilegemm::impl::PlanWorkspacePassBase<PlanWorkspace> {
  void runOnOperation() override {
    Symbols symbols(getOperation());
    for (func::FuncOp entry : getEntries(getOperation()))
      if (failed(planWorkspace(entry, symbols)))
        return signalPassFailure();
  }
};
} // namespace
