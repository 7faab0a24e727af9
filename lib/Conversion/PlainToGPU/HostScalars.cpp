//===- HostScalars.cpp - Scalars that come from tensors -------------------===//
//
// The host never reads device memory. So an element that a function extracts is
// either worked out without its tensor, or read by the kernels that need it.
//
//===----------------------------------------------------------------------===//

#include "Input.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "tilegemm/Conversion/PlainToGPU/Gathers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilegemm;

static bool holdsKernelCode(Operation *op) {
  return isa<linalg::LinalgOp, tensor::GenerateOp, tensor::PadOp,
             gpu::LaunchOp>(op) ||
         op->hasTrait<OpTrait::IsIsolatedFromAbove>();
}

SmallVector<Operation *> mlir::tilegemm::getHostOps(Operation *function) {
  SmallVector<Operation *> ops;
  function->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return holdsKernelCode(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

//===----------------------------------------------------------------------===//
// Without the tensor
//===----------------------------------------------------------------------===//

namespace {
/// Builds each element once, after the op that gives its tensor.
class Scalarizer {
public:
  explicit Scalarizer(MLIRContext *context) : builder(context) {}

  /// Null if the element needs the device.
  Value get(Value tensor, ArrayRef<int64_t> position, int depth = 0);

private:
  Value compute(OpResult tensor, ArrayRef<int64_t> position, int depth);
  Value computeBody(linalg::LinalgOp op, OpResult tensor,
                    ArrayRef<int64_t> position, int depth);

  OpBuilder builder;
  DenseMap<std::pair<Value, int64_t>, Value> known;
};
} // namespace

/// Enough for a shape, or for the amounts of a padding.
constexpr int64_t kMaxElements = 64;
/// It bounds the recursion.
constexpr int kMaxDepth = 128;

static bool isSmall(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() &&
         tensor.getNumElements() <= kMaxElements;
}

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

Value Scalarizer::get(Value tensor, ArrayRef<int64_t> position, int depth) {
  auto result = dyn_cast<OpResult>(tensor);
  if (!result || !isSmall(tensor.getType()) || depth > kMaxDepth)
    return {};
  for (auto [index, size] : llvm::zip_equal(position, getShape(tensor)))
    if (index < 0 || index >= size)
      return {};
  std::pair key(tensor, linearize(position, computeStrides(getShape(tensor))));
  if (!known.contains(key)) {
    Value element = compute(result, position, depth + 1);
    known[key] = element;
  }
  return known.lookup(key);
}

Value Scalarizer::computeBody(linalg::LinalgOp op, OpResult tensor,
                              ArrayRef<int64_t> position, int depth) {
  AffineMap output = op.getIndexingMapMatchingResult(tensor);
  if (!output.isPermutation() || !isMemoryEffectFree(op))
    return {};
  SmallVector<int64_t, 4> point = inversePermutation(output).compose(position);
  IRMapping scalars;
  for (BlockArgument argument : op.getBlock()->getArguments()) {
    if (argument.use_empty())
      continue;
    OpOperand &operand = op->getOpOperand(argument.getArgNumber());
    Value element = operand.get();
    if (isa<ShapedType>(element.getType()))
      element = get(element, op.getMatchingIndexingMap(&operand).compose(point),
                    depth);
    if (!element)
      return {};
    scalars.map(argument, element);
  }
  for (Operation &inner : op.getBlock()->without_terminator())
    if (inner.getNumRegions() != 0 || isa<tensor::ExtractOp>(inner))
      return {};

  builder.setInsertionPoint(op);
  for (Operation &inner : op.getBlock()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(inner))
      scalars.map(index.getResult(),
                  arith::ConstantIndexOp::create(builder, op.getLoc(),
                                                 point[index.getDim()]));
    else
      builder.clone(inner, scalars);
  }
  return scalars.lookupOrDefault(
      op.getBlock()->getTerminator()->getOperand(tensor.getResultNumber()));
}

Value Scalarizer::compute(OpResult tensor, ArrayRef<int64_t> position,
                          int depth) {
  int64_t flat = linearize(position, computeStrides(getShape(tensor)));
  SmallVector<int64_t> from(position);
  return TypeSwitch<Operation *, Value>(tensor.getOwner())
      .Case([&](arith::ConstantOp op) -> Value {
        auto elements = dyn_cast<DenseIntOrFPElementsAttr>(op.getValue());
        if (!elements || !elements.getElementType().isIntOrIndexOrFloat())
          return {};
        builder.setInsertionPoint(op);
        return arith::ConstantOp::create(
            builder, op.getLoc(),
            cast<TypedAttr>(elements.getValues<Attribute>()[flat]));
      })
      .Case([&](tensor::FromElementsOp op) { return op.getElements()[flat]; })
      .Case([&](tensor::SplatOp op) { return op.getInput(); })
      .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
            tensor::ReshapeOp>([&](Operation *op) -> Value {
        Value source = op->getOperand(0);
        if (!isSmall(source.getType()))
          return {};
        return get(source, delinearize(flat, computeStrides(getShape(source))),
                   depth);
      })
      .Case([&](tensor::ExtractSliceOp op) -> Value {
        if (op->getNumOperands() != 1)
          return {};
        from.assign(op.getStaticOffsets().begin(), op.getStaticOffsets().end());
        for (auto [index, inSlice, step] : llvm::zip_equal(
                 from, delinearize(flat, computeStrides(op.getStaticSizes())),
                 op.getStaticStrides()))
          index += inSlice * step;
        return get(op.getSource(), from, depth);
      })
      .Case([&](tensor::ConcatOp op) -> Value {
        for (Value part : op.getInputs()) {
          int64_t size = getShape(part)[op.getDim()];
          if (ShapedType::isDynamic(size) || from[op.getDim()] < size)
            return get(part, from, depth);
          from[op.getDim()] -= size;
        }
        return {};
      })
      .Case([&](linalg::LinalgOp op) {
        return computeBody(op, tensor, position, depth);
      })
      .Default([&](Operation *op) -> Value {
        if (!OpTrait::hasElementwiseMappableTraits(op) ||
            op->getNumResults() != 1)
          return {};
        SmallVector<Value> scalars = op->getOperands();
        for (Value &scalar : scalars)
          if (isa<ShapedType>(scalar.getType()))
            scalar = get(scalar, position, depth);
        if (llvm::is_contained(scalars, Value()))
          return {};
        builder.setInsertionPoint(op);
        return cloneForScalars(builder, op, scalars)->getResult(0);
      });
}

void mlir::tilegemm::scalarizeExtracts(Operation *function) {
  SmallVector<tensor::ExtractOp> extracts;
  function->walk([&](tensor::ExtractOp op) { extracts.push_back(op); });
  Scalarizer scalars(function->getContext());
  // The table holds on to the ops, so none is erased here.
  DenseMap<Value, Value> replacements;
  for (tensor::ExtractOp op : extracts) {
    auto position = getConstantIntValues(getAsOpFoldResult(op.getIndices()));
    Value element = position ? scalars.get(op.getTensor(), *position) : Value();
    while (replacements.contains(element))
      element = replacements.lookup(element);
    if (!element)
      continue;
    op.replaceAllUsesWith(element);
    replacements[op] = element;
  }
  for (tensor::ExtractOp op : extracts)
    if (Value element = replacements.lookup(op))
      op.replaceAllUsesWith(element);
  eraseDeadOps(function);
}

//===----------------------------------------------------------------------===//
// In the kernels
//===----------------------------------------------------------------------===//

SetVector<Operation *> mlir::tilegemm::findDeviceScalars(Operation *function) {
  SetVector<Operation *> readers;
  auto isRead = [&](Value operand) {
    return readers.contains(operand.getDefiningOp());
  };
  for (Operation *op : getHostOps(function))
    if (op->getNumResults() == 1 &&
        op->getResult(0).getType().isIntOrIndexOrFloat() &&
        (isa<tensor::ExtractOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
          llvm::any_of(op->getOperands(), isRead))))
      readers.insert(op);
  return readers;
}

/// The outermost linalg op around `op`, or null.
static Operation *getKernel(Operation *op) {
  Operation *kernel = nullptr;
  while ((op = op->getParentOfType<linalg::LinalgOp>()))
    kernel = op;
  return kernel;
}

/// Makes `user` take `scalar` in its body, and not as an operand.
static void captureScalar(RewriterBase &rewriter, Operation *user,
                          Value scalar) {
  rewriter.setInsertionPoint(user);
  if (isa<cf::AssertOp>(user) && !getKernel(user)) {
    ImplicitLocOpBuilder builder(user->getLoc(), user);
    buildByIndex(builder, RankedTensorType::get({}, scalar.getType()), {},
                 [&](ImplicitLocOpBuilder &at, ArrayRef<Int>) {
                   return at.clone(*user)->getOperand(0);
                 });
    return rewriter.eraseOp(user);
  }
  auto structured = dyn_cast<linalg::LinalgOp>(user);
  if (!structured)
    return;
  // A named op's body is fixed.
  if (!isa<linalg::GenericOp>(user)) {
    auto generic = linalg::generalizeNamedOp(rewriter, structured);
    if (failed(generic))
      return;
    structured = *generic;
    rewriter.setInsertionPoint(structured);
  }
  for (OpOperand &operand : structured->getOpOperands())
    if (operand.get() == scalar) {
      structured.getMatchingBlockArgument(&operand).replaceAllUsesWith(scalar);
      operand.set(arith::ConstantOp::create(
          rewriter, scalar.getLoc(), rewriter.getZeroAttr(scalar.getType())));
    }
}

LogicalResult mlir::tilegemm::sinkDeviceScalars(Operation *function) {
  IRRewriter rewriter(function->getContext());
  SetVector<Operation *> readers = findDeviceScalars(function);
  for (Operation *op : llvm::reverse(readers)) {
    Value scalar = op->getResult(0);
    for (Operation *user :
         SetVector<Operation *>(llvm::from_range, op->getUsers()))
      captureScalar(rewriter, user, scalar);

    DenseMap<Operation *, Value> copies;
    for (OpOperand &use : llvm::make_early_inc_range(scalar.getUses())) {
      Operation *user = use.getOwner(), *kernel = getKernel(user);
      if (!kernel)
        return emitError(user->getLoc())
               << "'" << user->getName()
               << "' needs an element of a tensor on the host, which cannot "
                  "read device memory; pass that value as a scalar argument, "
                  "or use it only in linalg ops, as arith.select in place of a "
                  "branch";
      Value &copy = copies[kernel];
      rewriter.setInsertionPointToStart(&kernel->getRegion(0).front());
      if (!copy)
        copy = rewriter.clone(*op)->getResult(0);
      use.set(copy);
    }
    rewriter.eraseOp(op);
  }
  return success();
}
