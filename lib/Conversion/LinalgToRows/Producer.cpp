//===- Producer.cpp - A rows op as the prologue of a factor ---------------===//

#include "Producer.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tilegemm;

/// A main loop with more than this would wait for them.
constexpr size_t kMostVectors = 2;

std::optional<Producer> Producer::match(RowsOp rows, GemmOp gemm,
                                        unsigned factor) {
  // The Bs of a gemm are all alike.
  if (rows.getColumns() || !fitsInGemm(rows) || gemm.getPrologue(factor) ||
      (factor > 0 && gemm.getB().size() > 1))
    return std::nullopt;
  auto matrix = cast<MemRefType>(gemm.getOperand(factor).getType());
  Walk written = Walk::get(rows, rows.getInputs().size());
  std::optional<LoopGroups> groups = groupLoops(
      rows.getLoopSizes().getConstantResults(), written.strides, matrix);
  if (!groups || written.offset != matrix.getStridesAndOffset().second)
    return std::nullopt;

  Producer producer(rows, gemm, factor);
  SmallVector<unsigned> matrices;
  for (auto [number, input] : llvm::enumerate(rows.getInputs())) {
    std::optional<Walk> walk = Walk::get(
        input, {rows.getIndexingMap(number), rows.getLoopSizes(), *groups});
    if (!walk ||
        llvm::any_of(walk->strides, [](int64_t stride) { return stride < 0; }))
      return std::nullopt;
    if (llvm::all_of(llvm::seq(2), [&](int dim) {
          return walk->strides.end()[dim - 2] != 0 ||
                 groups->end()[dim - 2].empty();
        }))
      matrices.push_back(number);
    producer.walks.push_back(std::move(*walk));
  }
  // Only one array goes through the ring.
  if (matrices.empty() || rows.getInputs().size() > 1 + kMostVectors ||
      (matrices.size() > 1 &&
       !llvm::is_contained(matrix.getShape().take_back(2), 1)))
    return std::nullopt;
  producer.stored = matrices.front();
  return producer;
}

GemmOp Producer::build(ImplicitLocOpBuilder &builder) {
  ArrayRef<int64_t> shape =
      cast<MemRefType>(gemm.getOperand(factor).getType()).getShape();
  auto body = std::make_unique<Block>();
  OpBuilder inside(builder.getContext());
  inside.setInsertionPointToEnd(body.get());
  SmallVector<Value> operands;
  auto addOperand = [&](Value operand) -> Value {
    operands.push_back(operand);
    return body->addArgument(getElementTypeOrSelf(operand), operand.getLoc());
  };
  IRMapping scalars;
  auto order = llvm::to_vector(llvm::seq(walks.size()));
  std::swap(order.front(), order[stored]);
  for (size_t input : order)
    scalars.map(
        rows.getBody()->getArgument(rows.getNumLoops() + input),
        addOperand(walks[input].view(builder, rows.getInputs()[input], shape)));
  mapOuterScalars(rows, inside, scalars, addOperand);
  for (Operation &op : *rows.getBody())
    inside.clone(op, scalars);

  OperationState state(gemm.getLoc(), gemm->getName(), gemm.getOperands(),
                       TypeRange(), gemm->getAttrs());
  for (size_t number : llvm::seq(1 + gemm.getFactors().size())) {
    Region *region = state.addRegion();
    IRMapping copies;
    if (number < gemm->getNumRegions())
      gemm->getRegion(number).cloneInto(region, copies);
  }
  auto joined = cast<GemmOp>(builder.create(state));
  // The prologues' inputs are in the order of the factors.
  SmallVector<Value> inputs = gemm.getInputs();
  inputs.insert(inputs.begin() + (factor ? gemm.countLoopInputs() : 0),
                operands.begin() + 1, operands.end());
  joined.getInputsMutable().assign(inputs);
  joined->setOperand(factor, operands.front());
  // A transposition or another copy leaves only its view.
  if (operands.size() > 1 || !llvm::hasSingleElement(*body) ||
      body->back().getOperand(0) != body->getArgument(0))
    joined.getPrologues()[factor].push_back(body.release());
  return joined;
}
