//===- MmaOps.cpp - Products of fragments ---------------------------------===//

#include "MmaOperands.h"
#include "Wgmma.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// A fragment's values by position, counted from the thread's first element.
struct Registers {
  RegisterLayout layout;
  /// One for each `elementsPerValue` consecutive registers.
  SmallVector<Value> values;
  int elementsPerValue = 1;

  MutableArrayRef<Value> at(Coord offset, int count = 1) {
    return MutableArrayRef(values).slice(
        *layout.findRegister(offset) / elementsPerValue, count);
  }
  /// The positions along `dim` that are multiples of `step`.
  SmallVector<int> getPositions(int dim, int step) const {
    SmallVector<int> positions;
    for (int i = 0; i < layout.getShape()[dim]; i += step)
      if (layout.findRegister(Coord::along(dim, i)))
        positions.push_back(i);
    return positions;
  }
};
} // namespace

/// The elements, widened to the type of their sum.
static Registers getElements(ThreadBuilder &builder, Value fragment,
                             ValueRange words, bool isUnsigned = false) {
  auto type = cast<FragmentType>(fragment.getType());
  Registers registers{type.getLayout(), builder.unpack(words, type)};
  if (getInputType(type.getElementType()))
    for (Value &element : registers.values)
      element =
          convertScalarToDtype(builder, builder.getLoc(), element,
                               getSumType(type.getElementType()), isUnsigned);
  return registers;
}

/// Calls `visit(m, n, k)` for each atom. Rows go back and forth, so that each
/// instruction shares an operand with the one before, in the reuse cache.
static void forEachAtom(const Registers &sums, Coord step, int depth, int stepK,
                        function_ref<void(int, int, int)> visit) {
  SmallVector<int> rows = sums.getPositions(kRow, step[kRow]);
  SmallVector<int> cols = sums.getPositions(kCol, step[kCol]);
  for (int k = 0; k < depth; k += stepK)
    for (int m : rows) {
      for (int n : cols)
        visit(m, n, k);
      std::reverse(cols.begin(), cols.end());
    }
}

static SmallVector<Value> lowerFfma(ThreadBuilder &builder, MmaOp op,
                                    Operands<MmaOp> operands) {
  Registers a =
      getElements(builder, op.getA(), operands.getA(), op.getUnsignedA());
  Registers b =
      getElements(builder, op.getB(), operands.getB(), op.getUnsignedB());
  Registers sums =
      getElements(builder, op.getAccumulator(), operands.getAccumulator());
  forEachAtom(sums, {1, 1}, op.getDepth(), 1, [&](int m, int n, int k) {
    Value &sum = sums.at({m, n}).front();
    Value x = a.at({m, k}).front(), y = b.at({k, n}).front();
    if (sum.getType().isInteger())
      sum = builder.wrap(x) * y + sum;
    else
      sum = LLVM::FMAOp::create(builder, x, y, sum);
  });
  return builder.pack(sums.values);
}

/// The words of an operand, as `nvvm.mma.sync` takes them.
static Registers getWords(ThreadBuilder &builder, Value fragment,
                          ValueRange words) {
  auto type = cast<FragmentType>(fragment.getType());
  Type element = type.getElementType();
  if (element.isF64())
    return getElements(builder, fragment, words);
  Registers registers{type.getLayout(), words,
                      kRegisterBytes / getSizeInBytes(element)};
  for (Value &word : registers.values) {
    if (element.isF16())
      word = builder.bitcast(word, VectorType::get(2, element));
    if (element.isF32())
      word = roundToTf32(builder, builder.bitcast(word, element));
  }
  return registers;
}

/// NVVM's op needs sm_90 for ordered metadata, which sm_80 has too.
static Value buildSparseMmaSync(ThreadBuilder &builder, MmaOp op, ValueRange a,
                                ValueRange b, ValueRange sum, Value metadata) {
  auto operands = llvm::to_vector(llvm::concat<Value>(a, b, sum));
  for (Value &operand : MutableArrayRef(operands).drop_back(sum.size()))
    operand = builder.bitcast(operand, builder.getI32Type());
  operands.push_back(metadata);
  return builder.inlinePtx(
      builder.getAggregateType(sum.front().getType(), sum.size()),
      llvm::formatv("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col."
                    "f32.{0}.{0}.f32 ",
                    getPtxType(op, kRow))
              .str() +
          "{$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9, $10, $11}, "
          "{$12, $13, $14, $15}, $16, 0;",
      "=r,=r,=r,=r,r,r,r,r,r,r,r,r,r,r,r,r,r", operands);
}

static Value buildMmaSync(ThreadBuilder &builder, MmaOp op, ValueRange a,
                          ValueRange b, ValueRange sum) {
  const MmaAtom &atom = *op.getAtom(&builder.kernel.gpu);
  Type result = builder.getAggregateType(sum.front().getType(), sum.size());
  std::string typeA = getPtxType(op, kRow), typeB = getPtxType(op, kCol);
  auto operands = llvm::to_vector(llvm::concat<Value>(a, b, sum));
  // NVVM's op has only one shape of f64, and no fp8.
  if (op.getElementType(kRow).isF64())
    return LLVM::CallIntrinsicOp::create(
               builder, result,
               builder.getStringAttr(
                   llvm::formatv("llvm.nvvm.mma.m{0}n{1}k{2}.row.col.f64",
                                 atom.m, atom.n, atom.k)),
               operands)
        .getResult(0);
  if (op.getElementType(kRow).isFloat(8))
    return builder.inlinePtx(
        result,
        llvm::formatv("mma.sync.aligned.m16n8k32.row.col.f32.{0}.{1}.f32 ",
                      typeA, typeB)
                .str() +
            "{$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, "
            "$13};",
        "=r,=r,=r,=r,r,r,r,r,r,r,r,r,r,r", operands);

  std::optional<NVVM::MMAIntOverflow> overflow;
  if (atom.type->isInteger)
    overflow = NVVM::MMAIntOverflow::wrapped;
  return NVVM::MmaOp::create(
      builder, result, a, b, sum, ArrayRef<int64_t>{atom.m, atom.n, atom.k},
      /*b1Op=*/std::nullopt, overflow,
      std::array{*NVVM::symbolizeMMATypes(typeA),
                 *NVVM::symbolizeMMATypes(typeB)},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
}

static SmallVector<Value> lowerMmaSync(ThreadBuilder &builder, MmaOp op,
                                       Operands<MmaOp> operands) {
  const MmaAtom &atom = *op.getAtom(&builder.kernel.gpu);
  Registers a = getWords(builder, op.getA(), operands.getA());
  Registers b = getWords(builder, op.getB(), operands.getB());
  Registers sums =
      getElements(builder, op.getAccumulator(), operands.getAccumulator());
  auto countPerLane = [&](int elements, const Registers &registers) {
    return elements / kWarpSize / registers.elementsPerValue;
  };

  int step = op.getMetadata() ? kSparseDepth : atom.k;
  forEachAtom(
      sums, {atom.m, atom.n}, op.getDepth(), step, [&](int m, int n, int k) {
        MutableArrayRef<Value> sum =
            sums.at({m, n}, countPerLane(atom.m * atom.n, sums));
        ArrayRef<Value> ofA =
            a.at({m, k * atom.k / step}, countPerLane(atom.m * atom.k, a));
        SmallVector<Value> ofB;
        for (int at = k; at < k + step; at += atom.k)
          llvm::append_range(ofB,
                             b.at({at, n}, countPerLane(atom.k * atom.n, b)));
        Value result = op.getMetadata()
                           ? buildSparseMmaSync(
                                 builder, op, ofA, ofB, sum,
                                 getMetadataWord(builder, op,
                                                 operands.getMetadata(), m, k))
                           : buildMmaSync(builder, op, ofA, ofB, sum);
        llvm::copy(builder.explode(result), sum.begin());
      });
  return builder.pack(sums.values);
}

static Lowered lowerMma(ThreadBuilder &builder, MmaOp op,
                        Operands<MmaOp> operands) {
  switch (op.getInstruction()) {
  case Instruction::Ffma:
    return {lowerFfma(builder, op, operands)};
  case Instruction::MmaSync:
    return {lowerMmaSync(builder, op, operands)};
  case Instruction::Wgmma:
    return {lowerWgmma(builder, op, operands)};
  }
  llvm_unreachable("unknown instruction");
}

void mlir::tilegemm::addMmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerMma);
  addWgmmaLowerings(lowerings);
}
