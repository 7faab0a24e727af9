//===- SizeChecks.cpp - What MLIR leaves undefined, as errors -------------===//
//
// These faults depend only on the caller's sizes and scalars, so the host can
// report them before any kernel goes astray.
//
//===----------------------------------------------------------------------===//

#include "Input.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"
#include "tilegemm/Conversion/PlainToGPU/Gathers.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Plan/Problem.h"

using namespace mlir;
using namespace mlir::tilegemm;
using ::tilegemm::kMaxSize;
using Predicate = arith::CmpIPredicate;

/// On a gemm whose caller makes these checks itself, as Python's `matmul` does.
constexpr StringLiteral kCheckedAttrName = "tilegemm.checked";

static Value getSize(ImplicitLocOpBuilder &builder, Value array, int64_t dim) {
  return linalg::createOrFoldDimOp(builder, builder.getLoc(), array, dim);
}

static void checkSlice(ImplicitLocOpBuilder &builder, const ShapeTable &shapes,
                       OffsetSizeAndStrideOpInterface slice, Value whole) {
  StringRef name = slice->getName().getStringRef();
  for (auto [dim, offset, count, step, size] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                       slice.getMixedStrides(), shapes.getShape(whole))) {
    if (shapes.getSize(offset) == 0 && shapes.getSize(step) == 1 &&
        shapes.getSize(count) == size)
      continue;
    Int first = toInt(builder, offset), length = toInt(builder, count);
    Int zero = toInt(builder, builder.getIndexAttr(0));
    assertSizes(builder, slice.getLoc(), Predicate::sge, length, zero,
                "size " + Twine(dim) + " of " + name + " is negative");
    Int furthest = first.max(first + (length - 1) * toInt(builder, step));
    Value end = getSize(builder, whole, dim);
    assertWithin(builder, furthest, end, length == 0,
                 "an index of " + name +
                     " is not within the size of dimension " + Twine(dim));
  }
}

static void checkCast(ImplicitLocOpBuilder &builder, Operation *op) {
  auto type = cast<ShapedType>(op->getResult(0).getType());
  Value source = op->getOperand(0);
  if (!type.hasRank() || !cast<ShapedType>(source.getType()).hasRank())
    return;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    if (ShapedType::isStatic(size))
      assertSizes(builder, op->getLoc(), Predicate::eq,
                  getSize(builder, source, dim),
                  arith::ConstantIndexOp::create(builder, size),
                  "dimension " + Twine(dim) +
                      " of a cast or a reshape disagrees with its source");
}

static LogicalResult checkSteps(ImplicitLocOpBuilder &builder,
                                LoopLikeOpInterface loop) {
  auto counted = dyn_cast<scf::ForOp>(*loop);
  bool isUnsigned = counted && counted.getUnsignedCmp();
  SmallVector<OpFoldResult> steps = *loop.getLoopSteps();
  for (OpFoldResult step : steps) {
    std::optional<int64_t> constant = getConstantIntValue(step);
    if (constant && (isUnsigned ? *constant == 0 : *constant <= 0))
      return loop->emitOpError("needs a positive step, not ") << *constant;
    if (constant)
      continue;
    auto value = cast<Value>(step);
    assertSizes(builder, loop.getLoc(),
                isUnsigned ? Predicate::ugt : Predicate::sgt, value,
                arith::ConstantOp::create(builder,
                                          builder.getZeroAttr(value.getType())),
                "a loop's step must be positive");
  }
  return success();
}

/// A product that no gemm takes would run for hours in a plain kernel.
static LogicalResult checkProduct(linalg::LinalgOp op) {
  for (int64_t size : op.getStaticLoopRanges())
    if (size > kMaxSize)
      return op->emitOpError()
             << "has a size of " << size << ", but the limit is " << kMaxSize
             << "; multiply it in parts";
  return success();
}

static void checkGemmSizes(ImplicitLocOpBuilder &builder, GemmOp gemm) {
  SmallVector<Value> loopSizes(gemm.getNumLoops());
  auto forEachAxis = [&](auto visit) {
    for (OpOperand &operand : gemm->getOpOperands())
      if (auto type = dyn_cast<ShapedType>(operand.get().getType()))
        for (unsigned dim : llvm::seq<unsigned>(type.getRank()))
          if (OperandAxis axis = gemm.getAxis(operand, dim);
              axis.loop != OperandAxis::kNoLoop)
            visit(operand, dim, axis);
  };
  forEachAxis([&](OpOperand &operand, unsigned dim, OperandAxis axis) {
    Value &known = loopSizes[axis.loop];
    if (axis.step == 1 && !(known && getConstantIntValue(known))) {
      Value size = getSize(builder, operand.get(), dim);
      known = !known || getConstantIntValue(size) ? size : known;
    }
  });
  forEachAxis([&](OpOperand &operand, unsigned dim, OperandAxis axis) {
    Int size(builder, getSize(builder, operand.get(), dim));
    Int whole(builder, loopSizes[axis.loop]);
    // A prologue must know when compiling that K ends inside a group or a run.
    auto [role, factor] = gemm.getOperandRole(operand.getOperandNumber());
    bool isWhole = !getConstantIntValue(Value(whole)) &&
                   role <= OperandRole::PrologueInput &&
                   gemm.getPrologue(factor);
    Int elements = whole.ceilDiv(axis.step * axis.granule) * axis.granule;
    auto check = [&](Value lhs, Value rhs) {
      assertSizes(builder, gemm.getLoc(), Predicate::eq, lhs, rhs,
                  "dimension " + Twine(dim) + " of operand " +
                      Twine(operand.getOperandNumber()) +
                      " of tilegemm.gemm disagrees with the other operands");
    };
    if (isWhole)
      check(size * axis.step, whole);
    if (!isWhole || axis.granule > 1)
      check(size, elements);
  });
}

static void checkGemmOverlaps(ImplicitLocOpBuilder &builder, GemmOp gemm) {
  // An unfolded view's strides do not say how far it reaches.
  auto getFolded = [](Value memref) -> Value {
    auto unfold = memref.getDefiningOp<UnfoldOp>();
    return unfold ? unfold.getSource() : memref;
  };
  for (OpOperand &output : gemm.getOutputsMutable())
    for (auto [number, other] : llvm::enumerate(
             gemm->getOperands().take_front(output.getOperandNumber()))) {
      bool mayCoincide =
          gemm.getOperandRole(number).kind == OperandRole::EpilogueInput;
      if (!isa<MemRefType>(other.getType()) ||
          (mayCoincide && other == output.get()))
        continue;
      Value written = getFolded(output.get()), read = getFolded(other);
      if (!getAlias(written, read).isNo())
        assertApart(builder, gemm, written, read,
                    mayCoincide && written == output.get() && read == other);
    }
}

/// For one in the source. `tg-convert-linalg` checks those that it makes.
static void checkGemm(ImplicitLocOpBuilder &builder, GemmOp gemm) {
  if (gemm->removeAttr(kCheckedAttrName) || gemm.getLoopSizes())
    return;
  checkGemmSizes(builder, gemm);
  checkGemmOverlaps(builder, gemm);
}

LogicalResult mlir::tilegemm::insertSizeChecks(Operation *function) {
  ShapeTable shapes(function);
  SetVector<Operation *> fromDevice = findDeviceScalars(function);
  for (Operation *op : getHostOps(function)) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (auto slice = dyn_cast<tensor::ParallelInsertSliceOp>(op)) {
      builder.setInsertionPoint(op->getParentOp());
      checkSlice(builder, shapes, slice, slice.getDest());
    } else if (isa<tensor::ExtractSliceOp, memref::SubViewOp,
                   tensor::InsertSliceOp>(op)) {
      checkSlice(builder, shapes, cast<OffsetSizeAndStrideOpInterface>(op),
                 op->getOperand(isa<tensor::InsertSliceOp>(op)));
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
      for (auto [dim, index] : llvm::enumerate(extract.getIndices()))
        if (!fromDevice.contains(index.getDefiningOp()))
          assertSizes(builder, op->getLoc(), Predicate::ult, index,
                      getSize(builder, extract.getTensor(), dim),
                      "index " + Twine(dim) +
                          " of tensor.extract is not within its size");
    } else if (isa<tensor::CastOp, memref::CastOp>(op)) {
      checkCast(builder, op);
    } else if (isa<scf::ForOp, scf::ForallOp, scf::ParallelOp>(op)) {
      if (failed(checkSteps(builder, cast<LoopLikeOpInterface>(op))))
        return failure();
    } else if (auto product = dyn_cast<linalg::LinalgOp>(op)) {
      if (linalg::isaContractionOpInterface(product) &&
          failed(checkProduct(product)))
        return failure();
    } else if (auto gemm = dyn_cast<GemmOp>(op)) {
      checkGemm(builder, gemm);
    } else if (auto check = dyn_cast<cf::AssertOp>(op)) {
      // Exporters' messages, such as "mismatched size", give no numbers.
      auto sizes = check.getArg().getDefiningOp<arith::CmpIOp>();
      if (sizes && sizes.getPredicate() == Predicate::eq &&
          sizes.getLhs().getType().isIndex())
        check->setAttr(kShowsSizesAttrName, builder.getUnitAttr());
    }
  }
  return success();
}

static void checkDivisors(ImplicitLocOpBuilder &builder, AffineMap map,
                          ValueRange operands) {
  for (AffineExpr result : map.getResults())
    result.walk([&](AffineExpr expr) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      if (!binary || expr.getKind() == AffineExprKind::Add ||
          expr.getKind() == AffineExprKind::Mul ||
          isa<AffineConstantExpr>(binary.getRHS()))
        return;
      Value divisor =
          affine::expandAffineExpr(builder, builder.getLoc(), binary.getRHS(),
                                   operands.take_front(map.getNumDims()),
                                   operands.drop_front(map.getNumDims()));
      assertSizes(builder, builder.getLoc(), Predicate::sgt, divisor,
                  arith::ConstantIndexOp::create(builder, 0),
                  "division by zero, or by less in an affine map");
    });
}

void mlir::tilegemm::insertDivisionChecks(Operation *function) {
  for (Operation *op : getHostOps(function)) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (isa<affine::AffineApplyOp, affine::AffineMaxOp, affine::AffineMinOp>(
            op))
      checkDivisors(builder, op->getAttrOfType<AffineMapAttr>("map").getValue(),
                    op->getOperands());
  }
}
