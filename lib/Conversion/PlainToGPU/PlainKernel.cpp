//===- PlainKernel.cpp - One linalg op as a kernel ------------------------===//
//
//   for point = thread; point < all points; point += all threads
//     for the loops that index some output, but are not safe to run at once
//       load the outputs
//       for the loops that index no output
//         load the inputs, and run the body
//       store the outputs
//
// Upstream's loops would load and store the outputs at each step, and so round
// a 16-bit sum at each step too.
//
//===----------------------------------------------------------------------===//

#include "PlainKernel.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToRows/Buffers.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Assertions.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Match.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/Utils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tilegemm;

constexpr int kBlockSize = 256;
/// Enough to fill any GPU. Beyond it, threads take several points.
constexpr int kMaxBlocks = 1 << 16;

namespace {
class KernelBuilder {
public:
  KernelBuilder(linalg::LinalgOp op, ArrayRef<Value> starts,
                gpu::GPUFuncOp kernel, IRMapping &values)
      : op(op), starts(starts), roles(op), values(values),
        point(op.getNumLoops()), builder(ImplicitLocOpBuilder::atBlockEnd(
                                     op.getLoc(), &kernel.getBody().front())) {}
  void build();

private:
  using Body = function_ref<scf::ValueVector(ValueRange)>;
  scf::ValueVector buildLoops(ArrayRef<unsigned> loops, ValueRange carried,
                              Body body);
  SmallVector<Value, 8> getIndices(OpOperand &operand);
  Value load(OpOperand &operand);
  Value convert(Value value, Type type);
  Type getSumType(OpOperand &output);
  SmallVector<Value, 2> getWideSum(OpOperand &output);
  scf::ValueVector buildStep(ValueRange accumulators);
  void buildOutputs();

  linalg::LinalgOp op;
  ArrayRef<Value> starts;
  LoopRoles roles;
  IRMapping &values;
  SmallVector<Value> sizes, point;
  ImplicitLocOpBuilder builder;
};
} // namespace

static Value getIndex(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIndexOp::create(builder, value);
}

static SmallVector<Value> getLoopSizes(ImplicitLocOpBuilder &builder,
                                       linalg::LinalgOp op,
                                       const IRMapping &values) {
  SmallVector<Value> sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, expr] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        if (!sizes[loop.getPosition()])
          sizes[loop.getPosition()] = builder.createOrFold<memref::DimOp>(
              values.lookupOrDefault(operand.get()), dim);
  return sizes;
}

static Value multiply(ImplicitLocOpBuilder &builder, ArrayRef<Value> sizes,
                      ArrayRef<unsigned> loops) {
  Value product = getIndex(builder, 1);
  for (unsigned loop : loops)
    product = builder.createOrFold<arith::MulIOp>(sizes[loop], product);
  return product;
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

scf::ValueVector KernelBuilder::buildLoops(ArrayRef<unsigned> loops,
                                           ValueRange carried, Body body) {
  if (loops.empty())
    return body(carried);
  Value zero = getIndex(builder, 0), one = getIndex(builder, 1);
  auto loop =
      scf::ForOp::create(builder, zero, sizes[loops.front()], one, carried);
  OpBuilder::InsertionGuard guard(builder);
  loop.getBody()->clear();
  builder.setInsertionPointToEnd(loop.getBody());
  point[loops.front()] = loop.getInductionVar();
  scf::YieldOp::create(
      builder, buildLoops(loops.drop_front(), loop.getRegionIterArgs(), body));
  return scf::ValueVector(loop->result_begin(), loop->result_end());
}

SmallVector<Value, 8> KernelBuilder::getIndices(OpOperand &operand) {
  return *affine::expandAffineMap(builder, op.getLoc(),
                                  op.getMatchingIndexingMap(&operand), point);
}

Value KernelBuilder::load(OpOperand &operand) {
  Value source = values.lookup(operand.get());
  if (!isa<MemRefType>(source.getType()))
    return source;
  return memref::LoadOp::create(builder, source, getIndices(operand));
}

Value KernelBuilder::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (type.getIntOrFloatBitWidth() > value.getType().getIntOrFloatBitWidth())
    return arith::ExtFOp::create(builder, type, value);
  return arith::TruncFOp::create(builder, type, value);
}

/// One thread adds all terms in a row, so a long sum would lose more than a
/// framework's does, and one of ones would stop at 2^24.
Type KernelBuilder::getSumType(OpOperand &output) {
  // Some GPUs are slow in f64, and a window of 7 x 7 does not need it.
  constexpr int64_t kMaxShortSum = 64;
  Type type = getElementTypeOrSelf(output.get());
  if (!type.isF32())
    return type.isF16() || type.isBF16() ? builder.getF32Type() : type;
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  int64_t numTerms = 1;
  for (unsigned loop : roles.inner)
    if (ShapedType::isDynamic(ranges[loop]) || ranges[loop] > kMaxShortSum ||
        (numTerms *= ranges[loop]) > kMaxShortSum)
      return builder.getF64Type();
  return type;
}

/// What each step adds to `output`, if that is a sum to be kept wider.
SmallVector<Value, 2> KernelBuilder::getWideSum(OpOperand &output) {
  if (roles.inner.empty() ||
      getSumType(output) == getElementTypeOrSelf(output.get()) ||
      output.getOperandNumber() >= op.getBlock()->getNumArguments())
    return {};
  SmallVector<Value, 2> factors =
      matchSum(op.getMatchingYieldValue(&output)->get(),
               op.getMatchingBlockArgument(&output));
  if (!factors.empty() && factors[0].getType().getIntOrFloatBitWidth() > 32)
    return {};
  return factors;
}

scf::ValueVector KernelBuilder::buildStep(ValueRange accumulators) {
  Block *body = op.getBlock();
  for (BlockArgument argument : body->getArguments()) {
    if (argument.use_empty())
      continue;
    OpOperand &operand = op->getOpOperand(argument.getArgNumber());
    int64_t output = argument.getArgNumber() - op.getNumDpsInputs();
    values.map(argument, op.isDpsInput(&operand) ? load(operand)
                                                 : convert(accumulators[output],
                                                           argument.getType()));
  }
  for (Operation &inner : body->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
      values.map(index.getResult(), point[index.getDim()]);
      continue;
    }
    builder.clone(inner, values)->walk([&](linalg::IndexOp index) {
      IRRewriter(index).replaceOp(index, point[index.getDim()]);
    });
  }

  scf::ValueVector next;
  for (auto [output, accumulator] :
       llvm::zip_equal(op.getDpsInitsMutable(), accumulators)) {
    Value term;
    for (Value factor : getWideSum(output)) {
      factor = convert(values.lookup(factor), builder.getF32Type());
      term = term ? arith::MulFOp::create(builder, term, factor) : factor;
    }
    next.push_back(
        term ? arith::AddFOp::create(builder, accumulator,
                                     convert(term, accumulator.getType()))
             : values.lookup(op.getMatchingYieldValue(&output)->get()));
  }
  return next;
}

void KernelBuilder::buildOutputs() {
  SmallVector<Value> initial;
  for (auto [output, start] :
       llvm::zip_equal(op.getDpsInitsMutable(), starts)) {
    initial.push_back(start ? values.lookup(start) : load(output));
    if (!getWideSum(output).empty())
      initial.back() = convert(initial.back(), getSumType(output));
  }
  scf::ValueVector results = buildLoops(
      roles.inner, initial, [&](ValueRange now) { return buildStep(now); });
  for (auto [output, result] :
       llvm::zip_equal(op.getDpsInitsMutable(), results)) {
    Value element = convert(result, getElementTypeOrSelf(output.get()));
    memref::StoreOp::create(builder, element, values.lookup(output.get()),
                            getIndices(output));
  }
}

void KernelBuilder::build() {
  sizes = getLoopSizes(builder, op, values);
  Value blockSize = getIndex(builder, kBlockSize);
  Value block = gpu::BlockIdOp::create(builder, gpu::Dimension::x);
  Value first = arith::MulIOp::create(builder, block, blockSize);
  first = arith::AddIOp::create(
      builder, first, gpu::ThreadIdOp::create(builder, gpu::Dimension::x));
  Value step = arith::MulIOp::create(
      builder, gpu::GridDimOp::create(builder, gpu::Dimension::x), blockSize);
  auto points = scf::ForOp::create(
      builder, first, multiply(builder, sizes, roles.threads), step);
  gpu::ReturnOp::create(builder);

  builder.setInsertionPointToStart(points.getBody());
  llvm::fill(point, getIndex(builder, 0));
  Value rest = points.getInductionVar();
  for (unsigned loop : llvm::reverse(roles.threads)) {
    point[loop] = rest;
    if (loop == roles.threads.front())
      break;
    point[loop] = arith::RemUIOp::create(builder, rest, sizes[loop]);
    rest = arith::DivUIOp::create(builder, rest, sizes[loop]);
  }
  buildLoops(roles.outer, {}, [&](ValueRange) {
    buildOutputs();
    return scf::ValueVector();
  });
}

//===----------------------------------------------------------------------===//
// The host
//===----------------------------------------------------------------------===//

/// Asserts what the op's verifier could not, for want of static sizes.
static void assertInBounds(ImplicitLocOpBuilder &builder, linalg::LinalgOp op,
                           ArrayRef<Value> sizes) {
  if (!op.hasDynamicShape())
    return;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, expr] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      Value size = builder.createOrFold<memref::DimOp>(operand.get(), dim);
      std::string what =
          llvm::formatv("dimension {0} of operand {1} of {2}", dim,
                        operand.getOperandNumber(), op->getName());
      what += " disagrees with the other operands";
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        assertSizes(builder, op.getLoc(), arith::CmpIPredicate::eq, size,
                    sizes[loop.getPosition()], what);
      else
        assertWindowFits(builder, expr, sizes, size,
                         what + ": an index is not within its size");
    }
}

PlainKernel mlir::tilegemm::buildPlainKernel(linalg::LinalgOp op,
                                             ArrayRef<Value> starts) {
  PlainKernel result;
  ImplicitLocOpBuilder host(op.getLoc(), op);
  SmallVector<Value> sizes = getLoopSizes(host, op, IRMapping());
  assertInBounds(host, op, sizes);
  Value points = multiply(host, sizes, LoopRoles(op).threads);
  points =
      host.createOrFold<arith::AddIOp>(points, getIndex(host, kBlockSize - 1));
  Value blocks =
      host.createOrFold<arith::DivUIOp>(points, getIndex(host, kBlockSize));
  result.numBlocks =
      host.createOrFold<arith::MinUIOp>(blocks, getIndex(host, kMaxBlocks));

  SetVector<Value> used = getUsedValues(op);
  used.insert_range(starts);
  used.remove(Value());
  Captures captures(used);
  result.arguments = captures.getArguments();

  ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
  auto kernel = gpu::GPUFuncOp::create(
      builder, "plain",
      builder.getFunctionType(ValueRange(result.arguments).getTypes(), {}));
  result.function = kernel;
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  kernel.setKnownBlockSize(ArrayRef{kBlockSize, 1, 1});

  builder.setInsertionPointToEnd(&kernel.getBody().front());
  IRMapping values = captures.bind(builder, kernel);
  KernelBuilder(op, starts, kernel, values).build();

  // Folding leaves constants behind, and a wide sum the narrow one.
  eraseDeadOps(kernel);
  return result;
}
