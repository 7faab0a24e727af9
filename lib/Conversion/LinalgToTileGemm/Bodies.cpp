//===- Bodies.cpp - Build the scalar code of ops on arrays ----------------===//

#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

Value mlir::tilegemm::inlineBlock(OpBuilder &builder, Block &body,
                                  ValueRange arguments) {
  IRMapping values;
  values.map(body.getArguments(), arguments);
  // A front end's yield is not registered as a terminator.
  for (Operation &op : llvm::drop_end(body))
    builder.clone(op, values);
  return values.lookupOrDefault(body.back().getOperand(0));
}

Operation *mlir::tilegemm::cloneForScalars(OpBuilder &builder, Operation *op,
                                           ValueRange scalars) {
  auto types = llvm::map_to_vector(op->getResultTypes(), [](Type type) {
    return getElementTypeOrSelf(type);
  });
  return builder.create(op->getLoc(), op->getName().getIdentifier(), scalars,
                        types, op->getAttrs());
}

Value mlir::tilegemm::fillByIndex(
    OpBuilder &builder, Location loc, Value empty,
    function_ref<Value(OpBuilder &, ValueRange)> element) {
  int64_t rank = cast<ShapedType>(empty.getType()).getRank();
  auto buildBody = [&](OpBuilder &body, Location, ValueRange) {
    SmallVector<Value> point;
    for (int64_t dim : llvm::seq(rank))
      point.push_back(linalg::IndexOp::create(body, loc, dim));
    linalg::YieldOp::create(body, loc, element(body, point));
  };
  return linalg::GenericOp::create(builder, loc, empty.getType(), ValueRange(),
                                   empty, builder.getMultiDimIdentityMap(rank),
                                   SmallVector<utils::IteratorType>(
                                       rank, utils::IteratorType::parallel),
                                   buildBody)
      .getResult(0);
}
