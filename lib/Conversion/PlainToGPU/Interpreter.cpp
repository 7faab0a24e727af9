//===- Interpreter.cpp - Run a linalg op on constants ---------------------===//
//
// Upstream's folders make an attribute of each element, and the context keeps
// every one. This runs the body on plain bits, a slot for each value.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Indexing.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <deque>

using namespace mlir;
using namespace mlir::tilegemm;

constexpr auto kNearest = APFloat::rmNearestTiesToEven;

static unsigned getWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

static bool fitsSlot(Type type) {
  return type.isIntOrIndexOrFloat() && getWidth(type) <= 64;
}

static uint64_t getBits(Attribute scalar) {
  if (auto number = dyn_cast<FloatAttr>(scalar))
    return number.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(scalar).getValue().getZExtValue();
}

std::optional<ConstantArray> ConstantArray::get(Value tensor) {
  while (isa_and_nonnull<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  Type type = getElementTypeOrSelf(tensor);
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    tensor = fill.value();
  TypedAttr value;
  if (!fitsSlot(type) || !matchPattern(tensor, m_Constant(&value)) ||
      getElementTypeOrSelf(value.getType()) != type)
    return std::nullopt;

  ConstantArray array{nullptr, 0, getStorageBytes(type)};
  if (auto splat = dyn_cast<SplatElementsAttr>(value))
    array.splat = getBits(splat.getSplatValue<Attribute>());
  else if (isa<IntegerAttr, FloatAttr>(value))
    array.splat = getBits(value);
  else if (auto blob = dyn_cast<DenseResourceElementsAttr>(value);
           blob && int64_t(blob.getData().size()) ==
                       blob.getNumElements() * array.elementBytes)
    array.data = blob.getData().data();
  else if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value);
           dense && int64_t(dense.getRawData().size()) ==
                        dense.getNumElements() * array.elementBytes)
    array.data = dense.getRawData().data();
  else
    return std::nullopt;
  return array;
}

AsmResourceBlob mlir::tilegemm::allocateArray(ShapedType type) {
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(
      type.getNumElements() * getStorageBytes(type.getElementType()),
      kMaxVectorBytes);
  llvm::fill(blob.getMutableData(), 0);
  return blob;
}

namespace {
/// Gives its result, or nothing if the program is undefined or fails there.
using Step = std::function<std::optional<uint64_t>()>;

/// Steps in turn, each with its result's slot and the mask of its bits.
struct Program {
  bool run() const {
    for (const auto &[step, slot, mask] : steps) {
      std::optional<uint64_t> bits = step();
      if (!bits)
        return false;
      *slot = *bits & mask;
    }
    return true;
  }

  SmallVector<std::tuple<Step, uint64_t *, uint64_t>, 0> steps;
  /// What its block yields.
  const uint64_t *result = nullptr;
};

class Interpreter {
public:
  explicit Interpreter(linalg::LinalgOp op)
      : op(op), point(op.getNumLoops(), 0) {}

  std::optional<AsmResourceBlob> run();

private:
  /// Null if the value is not known. Bits past its width are zero.
  uint64_t *getSlot(Value value);
  std::optional<SmallVector<int64_t>> getAddressing(OpOperand &operand);
  int64_t locate(ArrayRef<int64_t> addressing) const;
  bool addStep(Program &program, Value result, Step step);
  bool addBlock(Program &program, Block &block);
  Step compile(Operation *inner);
  Step compileExtract(tensor::ExtractOp extract);
  Step compileChoice(scf::IfOp choice);

  linalg::LinalgOp op;
  SmallVector<int64_t> point;
  std::deque<uint64_t> storage;
  DenseMap<Value, uint64_t *> slots;
};
} // namespace

uint64_t *Interpreter::getSlot(Value value) {
  TypedAttr constant;
  if (!slots.contains(value) && fitsSlot(value.getType()) &&
      matchPattern(value, m_Constant(&constant)))
    slots[value] = &storage.emplace_back(getBits(constant));
  return slots.lookup(value);
}

bool Interpreter::addStep(Program &program, Value result, Step step) {
  if (!step || (result && !fitsSlot(result.getType())))
    return false;
  uint64_t *slot = &storage.emplace_back();
  if (result)
    slots[result] = slot;
  program.steps.emplace_back(std::move(step), slot,
                             llvm::maskTrailingOnes<uint64_t>(
                                 result ? getWidth(result.getType()) : 0));
  return true;
}

bool Interpreter::addBlock(Program &program, Block &block) {
  for (Operation &inner : block.without_terminator())
    if (!isa<arith::ConstantOp>(inner) &&
        !addStep(program, inner.getNumResults() ? inner.getResult(0) : Value(),
                 compile(&inner)))
      return false;
  program.result = getSlot(block.getTerminator()->getOperand(0));
  return program.result;
}

/// A stride for each loop, and then an offset.
std::optional<SmallVector<int64_t>>
Interpreter::getAddressing(OpOperand &operand) {
  AffineExpr address = getAffineConstantExpr(0, op.getContext());
  for (auto [index, size] :
       llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                       op.getShape(&operand))) {
    // The verifier bounds other indices only at two corners.
    if (!isa<AffineDimExpr, AffineConstantExpr>(index))
      return std::nullopt;
    address = address * size + index;
  }
  LinearIndex linear = *getLinearIndex(address, point.size());
  linear.steps.push_back(linear.offset);
  return llvm::map_to_vector(linear.steps, [](AffineExpr step) {
    return cast<AffineConstantExpr>(step).getValue();
  });
}

int64_t Interpreter::locate(ArrayRef<int64_t> addressing) const {
  int64_t address = addressing.back();
  for (size_t loop = 0; loop < point.size(); ++loop)
    address += point[loop] * addressing[loop];
  return address;
}

Step Interpreter::compileExtract(tensor::ExtractOp extract) {
  std::optional<ConstantArray> array = ConstantArray::get(extract.getTensor());
  auto indices = llvm::map_to_vector(
      extract.getIndices(), [&](Value index) { return getSlot(index); });
  ShapedType type = extract.getTensor().getType();
  if (!array || !type.hasStaticShape() || llvm::is_contained(indices, nullptr))
    return {};
  return [=, shape = type.getShape()]() -> std::optional<uint64_t> {
    uint64_t address = 0;
    for (auto [index, size] : llvm::zip(indices, shape)) {
      if (*index >= uint64_t(size))
        return std::nullopt;
      address = address * size + *index;
    }
    return array->read(address);
  };
}

Step Interpreter::compileChoice(scf::IfOp choice) {
  const uint64_t *condition = getSlot(choice.getCondition());
  Program then, otherwise;
  if (!condition || choice.getNumResults() != 1 ||
      !addBlock(then, *choice.thenBlock()) ||
      !addBlock(otherwise, *choice.elseBlock()))
    return {};
  return [condition, then = std::move(then), otherwise = std::move(otherwise)] {
    const Program &taken = *condition ? then : otherwise;
    return taken.run() ? std::optional(*taken.result) : std::nullopt;
  };
}

Step Interpreter::compile(Operation *inner) {
  if (auto choice = dyn_cast<scf::IfOp>(inner))
    return compileChoice(choice);
  if (auto index = dyn_cast<linalg::IndexOp>(inner))
    return [loop = &point[index.getDim()]] { return *loop; };
  if (auto extract = dyn_cast<tensor::ExtractOp>(inner))
    return compileExtract(extract);
  auto in = llvm::map_to_vector<3>(inner->getOperands(),
                                   [&](Value value) { return getSlot(value); });
  if (in.empty() || llvm::is_contained(in, nullptr))
    return {};
  if (isa<cf::AssertOp>(inner))
    return [=] { return *in[0] ? std::optional<uint64_t>(0) : std::nullopt; };
  if (inner->getNumResults() != 1)
    return {};

  const uint64_t *a = in.front(), *b = in.back();
  Type from = inner->getOperand(0).getType(), to = inner->getResultTypes()[0];
  unsigned width = getWidth(from);
  auto getSemantics = [](Type type) {
    auto number = dyn_cast<FloatType>(type);
    return number ? &number.getFloatSemantics() : nullptr;
  };
  const llvm::fltSemantics *source = getSemantics(from);
  const llvm::fltSemantics *target = getSemantics(to);
  // Kernels round to narrower floats in ways of their own.
  if (target && getWidth(to) < 16)
    return {};
  auto number = [=](const uint64_t *bits) {
    return APFloat(*source, APInt(width, *bits));
  };
  auto toBits = [](const APFloat &value) {
    return value.bitcastToAPInt().getZExtValue();
  };
  auto convert = [=] {
    APFloat value = number(a);
    bool losesInfo = false;
    value.convert(*target, kNearest, &losesInfo);
    return toBits(value);
  };

  return TypeSwitch<Operation *, Step>(inner)
      .Case<arith::BitcastOp, arith::ExtUIOp, arith::IndexCastUIOp,
            arith::TruncIOp>([=](auto) { return [=] { return *a; }; })
      .Case<arith::ExtSIOp, arith::IndexCastOp>(
          [=](auto) { return [=] { return llvm::SignExtend64(*a, width); }; })
      .Case([=](arith::AddIOp) { return [=] { return *a + *b; }; })
      .Case([=](arith::SubIOp) { return [=] { return *a - *b; }; })
      .Case([=](arith::MulIOp) { return [=] { return *a * *b; }; })
      .Case([=](arith::AndIOp) { return [=] { return *a & *b; }; })
      .Case([=](arith::OrIOp) { return [=] { return *a | *b; }; })
      .Case([=](arith::XOrIOp) { return [=] { return *a ^ *b; }; })
      .Case([=](arith::SelectOp) { return [=] { return *a ? *in[1] : *b; }; })
      .Case([=](arith::CmpIOp compare) {
        return [=, predicate = compare.getPredicate()] {
          return arith::applyCmpPredicate(predicate, APInt(width, *a),
                                          APInt(width, *b));
        };
      })
      .Case([=](arith::CmpFOp compare) {
        return [=, predicate = compare.getPredicate()] {
          return arith::applyCmpPredicate(predicate, number(a), number(b));
        };
      })
      .Case([=](arith::ExtFOp) { return convert; })
      .Case([=](arith::TruncFOp rounding) {
        return rounding.getRoundingmode() ? Step() : convert;
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([=](Operation *conversion) {
        return [=, isSigned = isa<arith::SIToFPOp>(conversion)] {
          APFloat value(*target);
          value.convertFromAPInt(APInt(width, *a), isSigned, kNearest);
          return toBits(value);
        };
      })
      .Case([=](arith::NegFOp) { return [=] { return toBits(-number(a)); }; })
      .Case([=](arith::AddFOp) {
        return [=] { return toBits(number(a) + number(b)); };
      })
      .Case([=](arith::SubFOp) {
        return [=] { return toBits(number(a) - number(b)); };
      })
      .Case([=](arith::MulFOp) {
        return [=] { return toBits(number(a) * number(b)); };
      })
      .Case([=](arith::DivFOp) {
        return [=] { return toBits(number(a) / number(b)); };
      })
      .Case([=](math::SqrtOp) {
        return !to.isF32() ? Step() : [=] {
          return toBits(APFloat(std::sqrt(number(a).convertToFloat())));
        };
      })
      .Default(Step());
}

std::optional<AsmResourceBlob> Interpreter::run() {
  OpOperand &output = op.getDpsInitsMutable()[0];
  auto type = cast<ShapedType>(output.get().getType());
  std::optional<SmallVector<int64_t>> writes = getAddressing(output);
  std::optional<ConstantArray> initial = ConstantArray::get(output.get());
  Block *body = op.getBlock();
  bool needsInitial = !op.getMatchingIndexingMap(&output).isPermutation() ||
                      !body->getArguments().back().use_empty();
  if (!writes || (needsInitial && !initial))
    return std::nullopt;

  ConstantArray result{nullptr, 0, getStorageBytes(type.getElementType())};
  Program program;
  for (BlockArgument argument : body->getArguments()) {
    if (argument.use_empty())
      continue;
    OpOperand &operand = op->getOpOperand(argument.getArgNumber());
    std::optional<SmallVector<int64_t>> reads = getAddressing(operand);
    std::optional<ConstantArray> array = ConstantArray::get(operand.get());
    Step step = [=] { return array->read(locate(*reads)); };
    if (&operand == &output)
      step = [&] { return result.read(locate(*writes)); };
    if (!reads || !array || !addStep(program, argument, step))
      return std::nullopt;
  }
  if (!addBlock(program, *body))
    return std::nullopt;

  AsmResourceBlob blob = allocateArray(type);
  char *data = blob.getMutableData().data();
  result.data = data;
  auto write = [&](int64_t index, uint64_t bits) {
    std::memcpy(data + index * result.elementBytes, &bits, result.elementBytes);
  };
  for (int64_t index = 0; needsInitial && index < type.getNumElements();
       ++index)
    write(index, initial->read(index));

  SmallVector<int64_t, 4> sizes = op.getStaticLoopRanges();
  for (int64_t left = ShapedType::getNumElements(sizes); left > 0; --left) {
    if (!program.run())
      return std::nullopt;
    write(locate(*writes), *program.result);
    for (size_t loop = sizes.size();
         loop-- > 0 && ++point[loop] == sizes[loop];)
      point[loop] = 0;
  }
  return blob;
}

std::optional<AsmResourceBlob> mlir::tilegemm::interpret(linalg::LinalgOp op) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  // A kernel keeps a sum of floats wider than its body does.
  if (op.hasDynamicShape() || !fitsSlot(type) ||
      (op.getNumReductionLoops() != 0 && isa<FloatType>(type)))
    return std::nullopt;
  return Interpreter(op).run();
}
