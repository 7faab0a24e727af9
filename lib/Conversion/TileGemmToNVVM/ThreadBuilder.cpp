//===- ThreadBuilder.cpp - Code for one thread ----------------------------===//

#include "ThreadBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// Calls `visit` with each digit and its value in `index`.
static void forEachDigit(const Digits &digits, Int index,
                         function_ref<void(const Digit &, Int)> visit) {
  int weight = 1;
  for (const Digit &digit : digits) {
    visit(digit, index / weight % digit.extent);
    weight *= digit.extent;
  }
}

IntCoord ThreadBuilder::evaluate(const Digits &digits, Int index,
                                 IntCoord origin) {
  forEachDigit(digits, index, [&](const Digit &digit, Int value) {
    origin[digit.dim] = origin[digit.dim] + value * digit.stride;
  });
  return origin;
}

IntCoord ThreadBuilder::locateThread(const Digits &lane, const Digits &warp,
                                     Coord origin) {
  IntCoord coord = evaluate(lane, getLane(), {constant(0), constant(0)});
  coord = evaluate(warp, getWarp(), coord);
  return {coord[kRow] + origin[kRow], coord[kCol] + origin[kCol]};
}

Value ThreadBuilder::isFirstHolder(const RegisterLayout &layout) {
  std::optional<Int> copy;
  auto visit = [&](const Digit &digit, Int value) {
    if (digit.stride == 0)
      copy = copy ? *copy | value : value;
  };
  forEachDigit(layout.lane, getLane(), visit);
  forEachDigit(layout.warp, getWarp(), visit);
  return copy ? Value(*copy == 0) : Value();
}

void ThreadBuilder::onlyIf(Value condition, function_ref<void()> body) {
  if (!condition)
    return body();
  auto branch = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  body();
}

void ThreadBuilder::inFirstWarps(int count, function_ref<void()> body) {
  if (role.numWarps == count)
    return body();
  onlyIf(count == 1 ? getWarp() == 0 : getWarp() < count, body);
}

void ThreadBuilder::inOneThread(Scope scope, function_ref<void()> body) {
  // With `elect.sync`, unlike a test of the lane, ptxas knows that it is one.
  auto elect = [&] {
    onlyIf(NVVM::ElectSyncOp::create(*this, getI1Type(), Value()), body);
  };
  if (scope == Scope::Warp)
    elect();
  else if (scope == Scope::Warpgroup)
    onlyIf(getWarp() % kWarpsPerWarpgroup == 0, elect);
  else
    inFirstWarp(elect);
}

Value ThreadBuilder::advance(Value pointer, Int::Rhs bytes) {
  if (!bytes.value && bytes.constant == 0)
    return pointer;
  LLVM::GEPArg offset = bytes.value ? LLVM::GEPArg(bytes.value)
                                    : LLVM::GEPArg(int32_t(bytes.constant));
  return LLVM::GEPOp::create(*this, pointer.getType(), getI8Type(), pointer,
                             offset);
}

Int ThreadBuilder::getUnswizzledOffset(const SharedTile &tile, IntCoord coord) {
  int dim = tile.layout.contiguousDim, width = tile.getPanelWidth();
  Int offset = coord[1 - dim] * tile.getRowPitch();
  if (width == tile.shape[dim])
    return offset + coord[dim] * tile.elementBytes;
  return offset + coord[dim] / width * tile.getPanelBytes() +
         coord[dim] % width * tile.elementBytes;
}

Value ThreadBuilder::bitcast(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isa<VectorType>(type) || isa<VectorType>(value.getType()))
    return createOrFold<LLVM::BitcastOp>(type, value);
  return createOrFold<arith::BitcastOp>(type, value);
}

SmallVector<Value> ThreadBuilder::explode(Value aggregate) {
  SmallVector<Value> parts;
  if (auto type = dyn_cast<LLVM::LLVMStructType>(aggregate.getType()))
    for (size_t i = 0; i < type.getBody().size(); ++i)
      parts.push_back(LLVM::ExtractValueOp::create(*this, aggregate, i));
  else if (auto type = dyn_cast<VectorType>(aggregate.getType()))
    for (int i = 0; i < type.getNumElements(); ++i)
      parts.push_back(
          LLVM::ExtractElementOp::create(*this, aggregate, constant(i)));
  else
    parts.push_back(aggregate);
  return parts;
}

Value ThreadBuilder::makeVector(ValueRange elements) {
  if (elements.size() == 1)
    return elements.front();
  Value vector = LLVM::PoisonOp::create(
      *this, VectorType::get(elements.size(), elements.front().getType()));
  for (auto [index, element] : llvm::enumerate(elements))
    vector =
        LLVM::InsertElementOp::create(*this, vector, element, constant(index));
  return vector;
}

Type ThreadBuilder::getAggregateType(Type field, int count) {
  if (count == 1)
    return field;
  return LLVM::LLVMStructType::getLiteral(getContext(),
                                          SmallVector<Type>(count, field));
}

/// LLVM has no 8-bit floats.
static Type getRegisterType(Type type) {
  return getSizeInBytes(type) == 1 ? IntegerType::get(type.getContext(), 8)
                                   : type;
}

SmallVector<Value> ThreadBuilder::unpack(ValueRange words, Type elementType,
                                         int count) {
  int bytes = getSizeInBytes(elementType);
  Type storage = getRegisterType(elementType);
  SmallVector<Value> elements;
  for (size_t i = 0; i < words.size(); i += std::max(1, bytes / 4)) {
    Value bits = makeVector(words.slice(i, std::max(1, bytes / 4)));
    Type type = bytes < 4 ? VectorType::get(4 / bytes, storage) : storage;
    for (Value element : explode(bitcast(bits, type)))
      elements.push_back(bitcast(element, elementType));
  }
  elements.truncate(count);
  return elements;
}

SmallVector<Value> ThreadBuilder::pack(ValueRange elements) {
  Type storage = getRegisterType(elements.front().getType());
  int bytes = getSizeInBytes(storage);
  size_t perWord = std::max(1, 4 / bytes);
  Type type = bytes > 4 ? VectorType::get(2, getI32Type()) : Type(getI32Type());
  SmallVector<Value> words;
  for (size_t first = 0; first < elements.size(); first += perWord) {
    // The last element also pads the last word.
    SmallVector<Value> group;
    for (size_t i = first; i < first + perWord; ++i)
      group.push_back(
          bitcast(elements[std::min(i, elements.size() - 1)], storage));
    words.append(explode(bitcast(makeVector(group), type)));
  }
  return words;
}

Value ThreadBuilder::inlinePtx(Type result, StringRef text,
                               StringRef constraints, ValueRange operands) {
  return LLVM::InlineAsmOp::create(
             *this, result, operands, text, constraints,
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getRes();
}

Value mlir::tilegemm::buildShuffle(ImplicitLocOpBuilder &builder,
                                   NVVM::ShflKind kind, Value word,
                                   Int::Rhs source) {
  Value allLanes = Int::get(builder, -1);
  if (!source.value)
    source.value = Int::get(builder, source.constant);
  Value lastLane = Int::get(builder, kWarpSize - 1);
  return NVVM::ShflOp::create(builder, word.getType(), allLanes, word,
                              source.value, lastLane, kind,
                              /*return_value_and_is_valid=*/nullptr);
}
