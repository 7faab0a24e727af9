//===- Fragments.cpp - Common ops on fragments ----------------------------===//

#include "Fragments.h"

#include "mlir/IR/IRMapping.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

MapOp mlir::tilegemm::buildMap(ImplicitLocOpBuilder &builder, Block &body,
                               ValueRange sources) {
  auto isFragment = [](Value value) {
    return isa<FragmentType>(value.getType());
  };
  RegisterLayout layout =
      cast<FragmentType>(sources.front().getType()).getLayout();
  SmallVector<Type> results;
  for (Type element : body.back().getOperandTypes())
    results.push_back(FragmentType::get(element, layout));
  auto map = MapOp::create(
      builder, results,
      llvm::to_vector(llvm::make_filter_range(sources, isFragment)));

  // Scalars stay outside the map, whose region uses them directly.
  OpBuilder::InsertionGuard guard(builder);
  Block *copy = builder.createBlock(&map.getRegion());
  IRMapping mapping;
  for (auto [element, source] : llvm::zip_equal(body.getArguments(), sources))
    mapping.map(Value(element),
                isFragment(source)
                    ? copy->addArgument(element.getType(), element.getLoc())
                    : source);
  for (Operation &op : body)
    if (isa<CombineOp>(op))
      mapping.map(op.getResult(0), mapping.lookup(op.getOperand(0)));
    else
      builder.clone(op, mapping);
  return map;
}

Value mlir::tilegemm::buildMap(ImplicitLocOpBuilder &builder, FragmentType type,
                               ValueRange fragments,
                               function_ref<Value(ValueRange)> compute) {
  auto map = MapOp::create(builder, TypeRange(type), fragments);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&map.getRegion());
  for (Type fragment : fragments.getTypes())
    body->addArgument(cast<FragmentType>(fragment).getElementType(),
                      builder.getLoc());
  YieldOp::create(builder, compute(body->getArguments()));
  return map.getResult(0);
}

Value mlir::tilegemm::buildZeros(ImplicitLocOpBuilder &builder,
                                 FragmentType type) {
  Value zero = arith::ConstantOp::create(
      builder, builder.getZeroAttr(type.getElementType()));
  return FillOp::create(builder, type, zero);
}

Value mlir::tilegemm::buildSum(ImplicitLocOpBuilder &builder, Value lhs,
                               Value rhs) {
  auto type = cast<FragmentType>(lhs.getType());
  return buildMap(builder, type, {lhs, rhs}, [&](ValueRange terms) -> Value {
    if (type.getElementType().isInteger())
      return Int(builder, terms[0]) + terms[1];
    return arith::AddFOp::create(builder, terms[0], terms[1]);
  });
}

Value mlir::tilegemm::broadcastTo(ImplicitLocOpBuilder &builder, Value value,
                                  const RegisterLayout &layout) {
  auto type = dyn_cast<FragmentType>(value.getType());
  if (!type || type.getLayout() == layout)
    return value;
  return BroadcastOp::create(
      builder, FragmentType::get(type.getElementType(), layout), value);
}

Value mlir::tilegemm::buildReduce(ImplicitLocOpBuilder &builder,
                                  arith::AtomicRMWKind kind, Value fragment,
                                  const RegisterLayout &layout) {
  Type type = cast<FragmentType>(fragment.getType()).getElementType();
  auto result = FragmentType::get(type, layout);
  if (result == fragment.getType())
    return fragment;
  auto reduce = ReduceOp::create(builder, result, fragment);
  OpBuilder::InsertionGuard guard(builder);
  Location loc = builder.getLoc();
  Block *body =
      builder.createBlock(&reduce.getRegion(), {}, {type, type}, {loc, loc});
  YieldOp::create(builder, arith::getReductionOp(kind, builder, loc,
                                                 body->getArgument(0),
                                                 body->getArgument(1)));
  return reduce;
}

void mlir::tilegemm::buildWideStore(ImplicitLocOpBuilder &builder,
                                    Value fragment, Value matrix,
                                    ValueRange indices, int alignment) {
  auto type = cast<FragmentType>(fragment.getType());
  auto matrixType = cast<MemRefType>(matrix.getType());
  RegisterLayout wide = widenByExchange(
      type.getLayout(), getContiguousDim(matrixType).value_or(kCol),
      getMaxVectorWidth(matrixType, alignment));
  if (wide != type.getLayout())
    fragment = ExchangeOp::create(
        builder, FragmentType::get(type.getElementType(), wide), fragment);
  StoreOp::create(builder, fragment, matrix, indices, alignment);
}
