//===- Prologue.cpp - From stored elements to factors ---------------------===//

#include "Prologue.h"

#include "Fragments.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Dialect/StorageTypes.h"

using namespace mlir;
using namespace mlir::tilegemm;

Prologue::Prologue(ImplicitLocOpBuilder &builder, GemmOp gemm, unsigned factor,
                   Value matrix, int dim, int64_t depth)
    : builder(builder), body(gemm.getPrologue(factor)), matrix(matrix),
      kDim(1 - dim), depth(depth), groupSize(gemm.getGroupSize()),
      perWord(gemm.isPacked(factor)
                  ? gemm.getGroupSize(gemm->getOpOperand(factor))
                  : 1) {}

RegisterLayout Prologue::getStoredLayout(const RegisterLayout &layout) const {
  return perWord > 1 ? *layout.pack(kDim, perWord) : layout;
}

/// Past the end, the bits of the factor and of its groups' inputs are zeros.
bool Prologue::keepsZero(ArrayRef<SideInput> inputs) const {
  if (llvm::any_of(inputs, [](const SideInput &input) {
        return input.isSameAlongK() || input.getGroupSize() == 1;
      }))
    return false;
  Block folded;
  OpBuilder folder(builder.getContext());
  folder.setInsertionPointToEnd(&folded);
  IRMapping mapping;
  for (BlockArgument element : body->getArguments()) {
    Type type = element.getType();
    APInt bits(type.getIntOrFloatBitWidth(), 0);
    TypedAttr zero;
    if (auto format = dyn_cast<FloatType>(type))
      zero = FloatAttr::get(type, APFloat(format.getFloatSemantics(), bits));
    else
      zero = IntegerAttr::get(type, bits);
    mapping.map(element,
                arith::ConstantOp::create(folder, element.getLoc(), zero));
  }
  for (Operation &op : body->without_terminator()) {
    SmallVector<Value> results;
    if (succeeded(folder.tryFold(folder.clone(op, mapping), results)))
      mapping.map(op.getResults(), results);
  }
  Value result = mapping.lookup(body->back().getOperand(0));
  return matchPattern(result, m_AnyZeroFloat()) ||
         matchPattern(result, m_Zero());
}

bool Prologue::needsMask(int step, ArrayRef<SideInput> inputs) const {
  if (!body)
    return false;
  if (depth == kUnknownSize)
    return groupSize % step != 0 && !keepsZero(inputs);
  bool endsInside = depth % groupSize != 0 ||
                    (perWord > 1 && depth % (kWordsPerRun * perWord) != 0);
  return depth % step != 0 && (endsInside || !keepsZero(inputs));
}

void Prologue::mask(MapOp map, const TileOrigin &at) const {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(map);
  Type i32 = builder.getI32Type();
  auto type = cast<FragmentType>(map.getType(0));
  Int end = depth == kUnknownSize
                ? getSizes(builder, matrix, i32).end()[kDim - 2] * perWord
                : Int::get(builder, depth);
  Int rest = end - end.min(at[kDim]);
  map.getInputsMutable().append(
      PositionOp::create(builder, FragmentType::get(i32, type.getLayout()),
                         /*row=*/kDim == kRow)
          .getResult());
  Int position(builder, map.getRegion().addArgument(i32, map.getLoc()));
  Operation *yield = map.getBody()->getTerminator();
  builder.setInsertionPoint(yield);
  Value zero = arith::ConstantOp::create(
      builder, builder.getZeroAttr(type.getElementType()));
  yield->setOperand(0, arith::SelectOp::create(builder, position < rest,
                                               yield->getOperand(0), zero));
}

Value Prologue::apply(Value stored, const RegisterLayout &layout,
                      const TileOrigin &at, ValueRange inputs,
                      bool masks) const {
  if (!body)
    return stored;
  Type i16 = builder.getI16Type();
  SmallVector<Value> sources = {stored};
  if (perWord > 1)
    sources[0] =
        UnpackOp::create(builder, FragmentType::get(i16, layout), stored);
  for (Value input : inputs)
    sources.push_back(broadcastTo(builder, input, layout));
  MapOp map = buildMap(builder, *body, sources);
  if (perWord > 1)
    widenArgument(map.getRegion().getArgument(0), i16);
  if (masks)
    mask(map, at);
  return map.getResult(0);
}
