//===- Wgmma.cpp - Hopper's asynchronous mma ------------------------------===//
//
// LLVM does not know that wgmma owns its registers from the fence to the wait.
// Unless they are pinned, it moves writes and reads in between, and ptxas then
// serialises the instructions.
//
//===----------------------------------------------------------------------===//

#include "Wgmma.h"

#include "MmaOperands.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Dialect/Effects.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// The rows of one instruction.
constexpr int kInstructionRows = 64;

SmallVector<Type> mlir::tilegemm::getPendingStructs(PendingType type) {
  RegisterLayout layout = type.getFragment().getLayout();
  Digit last = layout.reg.empty() ? Digit::broadcast(1) : layout.reg.back();
  int count =
      last.dim == kRow && last.stride == kInstructionRows ? last.extent : 1;
  SmallVector<Type> fields(layout.getNumRegisters() / count,
                           type.getFragment().getElementType());
  return SmallVector<Type>(
      count, LLVM::LLVMStructType::getLiteral(type.getContext(), fields));
}

void mlir::tilegemm::keepBeforeNextWgmma(ThreadBuilder &builder, MapOp op,
                                         MutableArrayRef<Value> words) {
  auto isReused = [](OpOperand &use) {
    auto start = dyn_cast<MmaStartOp>(use.getOwner());
    return start && start.getSpent() == use.get();
  };
  if (llvm::any_of(op.getInputs(), [&](Value input) {
        return llvm::any_of(input.getUses(), isReused);
      }))
    for (Value &word : words)
      word = builder.pin(word);
}

/// Whether `pending` is zeros that go straight to one wgmma, which can then
/// overwrite its registers without reading them.
static bool startsFromZero(Value pending) {
  auto start = pending.getDefiningOp<MmaStartOp>();
  if (!start || !pending.hasOneUse() || !isa<MmaOp>(*pending.user_begin()))
    return false;
  auto fill = start.getAccumulator().getDefiningOp<FillOp>();
  return fill && (matchPattern(fill.getValue(), m_PosZeroFloat()) ||
                  matchPattern(fill.getValue(), m_Zero()));
}

static Lowered lowerStart(ThreadBuilder &builder, MmaStartOp op,
                          Operands<MmaStartOp> operands) {
  bool unread = startsFromZero(op.getResult());
  bool reuses = unread && op.getSpent();
  SmallVector<Value> elements =
      builder.unpack(reuses ? operands.getSpent() : operands.getAccumulator(),
                     op.getAccumulator().getType());
  SmallVector<Value> structs;
  Value *next = elements.begin();
  for (Type type : getPendingStructs(op.getType())) {
    Value fields = LLVM::PoisonOp::create(builder, type);
    for (size_t i = 0; (reuses || !unread) &&
                       i < cast<LLVM::LLVMStructType>(type).getBody().size();
         ++i)
      fields =
          LLVM::InsertValueOp::create(builder, fields, builder.pin(*next++), i);
    structs.push_back(fields);
  }
  return {structs};
}

static Lowered lowerWait(ThreadBuilder &builder, MmaWaitOp,
                         Operands<MmaWaitOp> operands) {
  NVVM::WgmmaWaitGroupSyncOp::create(builder, 0);
  SmallVector<Value> elements;
  for (Value fields : operands.getPending())
    for (Value field : builder.explode(fields))
      elements.push_back(builder.pin(field));
  return {builder.pack(elements)};
}

static void lowerRetire(ThreadBuilder &builder, MmaRetireOp op,
                        Operands<MmaRetireOp>) {
  NVVM::WgmmaWaitGroupSyncOp::create(builder, op.getKeep());
}

namespace {
/// A descriptor holds an address and two strides, each in units of 16 bytes:
/// from one panel to the next, and from one group of eight rows to the next.
///
/// What comes between a stage's arrival and its first wgmma is not hidden where
/// tiles are small. So only the low word is computed, in a shift and an add.
class Descriptors {
public:
  Descriptors(ThreadBuilder &builder, const SharedTile &tile, Value pointer,
              IntCoord origin)
      : builder(builder), tile(tile), low(getAddress(pointer) >> 4) {
    // In a cluster, the high bits of an address name the block.
    Int block = getAddress(builder.kernel.sharedMemory) & ~0x3FFFF;
    Int rest = (builder.getUnswizzledOffset(tile, origin) >> 4) +
               (tile.getPanelBytes() >> 4 << 16) - (block >> 4);
    low = low + rest;
  }

  Value get(Coord offset) {
    int swizzle = tile.layout.swizzleBytes;
    unsigned mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : 3;
    Value words[] = {low + (tile.getUnswizzledOffset(offset) >> 4),
                     builder.constant(8 * swizzle >> 4 | mode << 30)};
    return builder.bitcast(builder.makeVector(words), builder.getI64Type());
  }

private:
  Int getAddress(Value pointer) {
    return builder.wrap(
        LLVM::PtrToIntOp::create(builder, builder.getI32Type(), pointer));
  }

  ThreadBuilder &builder;
  SharedTile tile;
  Int low;
};
} // namespace

static SmallVector<Value> getWordsOfA(ThreadBuilder &builder, FragmentType type,
                                      SmallVector<Value> words) {
  for (Value &word : words) {
    if (type.getElementType().isF32())
      word = roundToTf32(builder, builder.bitcast(word, type.getElementType()));
    word = builder.pin(word);
  }
  return words;
}

/// A word of metadata for each instruction, in their order.
static SmallVector<Value> getMetadataWords(ThreadBuilder &builder, MmaOp op,
                                           ValueRange metadata, int numSums) {
  SmallVector<Value> words;
  for (int k = 0; k < op.getDepth(); k += kSparseDepth)
    for (int index = 0; index < numSums; ++index)
      words.push_back(builder.pin(
          getMetadataWord(builder, op, metadata, index * kInstructionRows, k)));
  return words;
}

/// The ops of its block that may fill the registers which `op` reads as A. An
/// op that keeps the width of elements may fold away, and leave its operand's.
static DenseSet<Operation *> findWritersOfA(MmaOp op) {
  DenseSet<Operation *> writers = {op};
  auto type = dyn_cast<FragmentType>(op.getA().getType());
  // Those of f32 are rounded first.
  if (!type || type.getElementType().isF32())
    return writers;
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  SetVector<Value> sources(llvm::from_range, ValueRange(op.getA()));
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    auto own = dyn_cast<FragmentType>(source.getType());
    if (!own || source.getParentBlock() != op->getBlock() ||
        own.getElementType().getIntOrFloatBitWidth() !=
            type.getElementType().getIntOrFloatBitWidth() ||
        own.getShape()[kCol] < type.getShape()[kCol])
      continue;
    if (Operation *writer = source.getDefiningOp()) {
      writers.insert(writer);
      sources.insert_range(writer->getOperands());
    } else if (loop) {
      writers.insert(loop.getBody()->getTerminator());
      sources.insert(
          loop.getTiedLoopYieldedValue(cast<BlockArgument>(source))->get());
    }
  }
  return writers;
}

/// wgmma goes on reading a fragment's registers. ptxas keeps them for it until
/// it is waited for, but not from the ops that fill them for its next run.
static bool endsBeforeItsRegistersChange(MmaOp op) {
  DenseSet<Operation *> writers = findWritersOfA(op);
  Block *block = op->getBlock();
  bool wraps = isa<scf::ForOp>(block->getParentOp()), isInLine = true;
  unsigned numLater = 0;
  for (Operation *next = op;;) {
    next = next->getNextNode();
    if (!next && wraps)
      next = &block->front();
    if (!next || writers.contains(next))
      return false;
    auto retire = dyn_cast<MmaRetireOp>(next);
    if ((isa<MmaWaitOp>(next) && isInLine) ||
        (retire && retire.getKeep() <= numLater))
      return true;
    auto later = dyn_cast<MmaOp>(next);
    numLater += later && later.getInstruction() == Instruction::Wgmma;
    isInLine &= (next->getNumRegions() == 0 || isa<MapOp, ReduceOp>(next)) &&
                !next->hasTrait<OpTrait::IsTerminator>() &&
                !actsOn<RingProducer, RingConsumer>(next);
  }
}

/// NVVM's op takes A only from shared memory, and only a dense one. `a` is a
/// fragment's words, or with `metadata` a descriptor.
static Value buildInline(ThreadBuilder &builder, MmaOp op, int columns,
                         ValueRange a, Value b, Value metadata, Value sum,
                         bool keepsSum) {
  const MmaAtom &atom = *op.getAtom();
  SmallVector<Value> fields = builder.explode(sum);
  size_t numListed = 0;
  auto list = [&](size_t count) {
    size_t first = std::exchange(numListed, numListed + count);
    std::string names = llvm::join(
        llvm::map_range(llvm::seq(first, numListed),
                        [](size_t i) { return "$" + std::to_string(i); }),
        ", ");
    return (count > 1 ? "{" + names + "}" : names) + ", ";
  };
  std::string text = llvm::formatv(
      "wgmma.mma_async{0}.sync.aligned.m64n{1}k{2}.{3}.{4}.{5} ",
      metadata ? ".sp" : "", columns, metadata ? kSparseDepth : atom.k,
      atom.type->isInteger ? "s32" : "f32", getPtxType(op, kRow),
      getPtxType(op, kCol));
  for (size_t count : {fields.size(), a.size(), size_t(1)})
    text += list(count);
  if (metadata)
    text += list(1) + "0, ";
  text += keepsSum ? "1" : "0";
  if (!atom.type->isInteger)
    text += ", 1, 1";
  for (int dim : {kRow, kCol})
    if (auto tile = dyn_cast<SharedType>(op.getOperand(dim).getType());
        tile && !atom.type->needsContiguousK(atom.kind))
      text += tile.getLayout()->contiguousDim == dim ? ", 1" : ", 0";

  SmallVector<Value> operands = a;
  operands.push_back(b);
  if (metadata)
    operands.push_back(metadata);
  std::string constraints = metadata ? "l,l,r" : "r,r,r,r,l";
  for (size_t i : llvm::seq(fields.size()))
    constraints = "=r," + constraints + "," + std::to_string(i);
  operands.append(fields);
  return builder.inlinePtx(sum.getType(), text + ";", constraints, operands);
}

/// The shared tile of A (kRow) or B (kCol).
static SharedTile getTile(MmaOp op, int dim) {
  return cast<SharedType>(op.getOperand(dim).getType()).getTile();
}

/// `a` and `b` are the descriptors of dense tiles.
static Value buildFromTiles(ThreadBuilder &builder, MmaOp op, int columns,
                            Value a, Value b, Value sum, bool keepsSum) {
  const MmaAtom &atom = *op.getAtom();
  auto getType = [&](int dim) {
    return *NVVM::symbolizeWGMMATypes(getPtxType(op, dim));
  };
  auto getMajor = [&](int dim) {
    return getTile(op, dim).layout.contiguousDim == kCol ? NVVM::MMALayout::row
                                                         : NVVM::MMALayout::col;
  };
  return NVVM::WgmmaMmaAsyncOp::create(
      builder, sum.getType(), sum, a, b,
      builder.getAttr<NVVM::MMAShapeAttr>(atom.m, columns, atom.k),
      getType(kRow), getType(kCol),
      atom.type->isInteger ? NVVM::WGMMATypes::s32 : NVVM::WGMMATypes::f32,
      keepsSum ? NVVM::WGMMAScaleOut::one : NVVM::WGMMAScaleOut::zero,
      NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one, getMajor(kRow),
      getMajor(kCol), /*satfinite=*/nullptr);
}

SmallVector<Value> mlir::tilegemm::lowerWgmma(ThreadBuilder &builder, MmaOp op,
                                              Operands<MmaOp> operands) {
  const MmaAtom &atom = *op.getAtom();
  auto fragment = dyn_cast<FragmentType>(op.getA().getType());
  RegisterLayout layout = op.getAccumulatorFragment().getLayout();
  int columns =
      layout.getShape()[kCol] / (*atom.matchAccumulatorLayout(layout))[kCol];

  Int zero = builder.constant(0);
  IntCoord origin = builder.evaluate(
      layout.warp, builder.getWarp() & -kWarpsPerWarpgroup, {zero, zero});
  std::optional<Descriptors> ofA;
  SmallVector<Value> words;
  if (fragment)
    words = getWordsOfA(builder, fragment, operands.getA());
  else
    ofA.emplace(builder, getTile(op, kRow), operands.getA().front(),
                IntCoord{origin[kRow], zero});
  Descriptors ofB(builder, getTile(op, kCol), operands.getB().front(),
                  {zero, origin[kCol]});
  SmallVector<Value> sums = operands.getAccumulator();
  if (op.getMetadata())
    words.append(
        getMetadataWords(builder, op, operands.getMetadata(), sums.size()));

  bool fromZero = startsFromZero(op.getAccumulator());
  int step = op.getMetadata() ? kSparseDepth : atom.k,
      first = op.getOrigin()[kRow];
  // The words lie in the order of the instructions.
  ValueRange unread = words;
  size_t perInstruction = words.size() / (op.getDepth() / step * sums.size());
  NVVM::WgmmaFenceAlignedOp::create(builder);
  for (int k = first; k < first + op.getDepth(); k += step)
    for (auto [index, sum] : llvm::enumerate(sums)) {
      bool keepsSum = !fromZero || k != first;
      ValueRange own = unread.take_front(perInstruction);
      unread = unread.drop_front(perInstruction);
      if (fragment) {
        sum = buildInline(builder, op, columns, own,
                          ofB.get({k, op.getOrigin()[kCol]}),
                          /*metadata=*/nullptr, sum, keepsSum);
        continue;
      }
      Value atA = ofA->get({int(index) * atom.m, k * atom.k / step});
      Value atB = ofB.get({k, op.getOrigin()[kCol]});
      sum = op.getMetadata()
                ? buildInline(builder, op, columns, atA, atB, own.front(), sum,
                              keepsSum)
                : buildFromTiles(builder, op, columns, atA, atB, sum, keepsSum);
    }
  NVVM::WgmmaGroupSyncAlignedOp::create(builder);
  if (op.readsFragment() && !endsBeforeItsRegistersChange(op))
    NVVM::WgmmaWaitGroupSyncOp::create(builder, 0);
  return sums;
}

void mlir::tilegemm::addWgmmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerStart);
  lowerings.add(lowerWait);
  lowerings.add(lowerRetire);
}
