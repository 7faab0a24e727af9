//===- TileProduct.cpp - From a product to its launches -------------------===//

#include "TileProduct.h"

#include "Groups.h"
#include "Kernels.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/Scratch.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Plan/Legality.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// Builds the host code of one product, simplifying the op as it goes.
class HostBuilder {
public:
  HostBuilder(GemmOp gemm, KernelTable &table)
      : builder(gemm.getLoc(), gemm), gemm(gemm), table(table),
        selected(gemm.getConfig()->getValue()), config(selected) {}

  void build();

private:
  /// Carries out `pad` and `swap`, and plans the kernel for what they leave.
  ProductPlan prepareOperands();
  void padOperands();
  Value pad(unsigned index, int contiguousDim);
  Value split(unsigned index, int contiguousDim);
  /// `sizes` are those of one part of `target`.
  void launchPad(StringRef name, unsigned index, Value target,
                 ArrayRef<Int> sizes);
  void viewKTiles();
  void swapOperands();
  /// Puts the list of a ragged M's tiles in the place of the ends.
  void listGroups(const Groups &groups, Int numRows);
  ProductPlan planKernel(Problem problem, SmallVector<unsigned> sideTiles);
  SmallVector<Value> allocatePartials(const TileScheduler &scheduler);
  SmallVector<Value> allocateReducedParts(const ProductPlan &plan,
                                          SmallVector<Int> &sizes);
  void combineParts(const ProductPlan &plan, ValueRange partials,
                    ArrayRef<Int> sizes);
  void launchProduct(const ProductPlan &plan, const TileScheduler &scheduler,
                     ValueRange partials);
  void launchReduce(const TileScheduler &scheduler, const Extents &extents,
                    ValueRange partials);
  Value allocate(Type elementType, ArrayRef<Int> sizes, int contiguousDim);
  void launch(SymbolRefAttr kernel, Int blocks, ValueRange arguments,
              bool persistent = false);

  ImplicitLocOpBuilder builder;
  GemmOp gemm;
  KernelTable &table;
  /// As it was given, and without what has been carried out.
  Config selected, config;
  /// Of each element of A and B, once they are padded.
  int numParts = 1;
  SmallVector<Value> scratch;
};
} // namespace

/// Makes the kernel in `module` take the source of each `unfold` among
/// `arguments`, and then their symbols, and unfold them itself.
static void moveViewsIntoKernel(gpu::GPUModuleOp module, ValueRange arguments) {
  gpu::GPUFuncOp kernel = *module.getOps<gpu::GPUFuncOp>().begin();
  Block &body = kernel.front();
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    auto view = argument.getDefiningOp<UnfoldOp>();
    if (!view)
      continue;
    BlockArgument source = body.getArgument(position);
    source.setType(view.getSource().getType());
    auto symbols = llvm::map_to_vector(view.getSymbols(), [&](Value symbol) {
      return Value(body.addArgument(symbol.getType(), symbol.getLoc()));
    });
    auto builder = OpBuilder::atBlockBegin(&body);
    auto own = UnfoldOp::create(builder, view.getLoc(), source, symbols,
                                view.getWindows());
    source.replaceAllUsesExcept(own, own);
  }
  kernel.setType(
      FunctionType::get(kernel.getContext(), body.getArgumentTypes(), {}));
}

void HostBuilder::launch(SymbolRefAttr kernel, Int blocks, ValueRange arguments,
                         bool persistent) {
  assertFits(builder, blocks);
  SmallVector<Value> passed = arguments;
  for (auto [position, argument] : llvm::enumerate(arguments))
    if (auto view = argument.getDefiningOp<UnfoldOp>()) {
      passed[position] = view.getSource();
      llvm::append_range(passed, view.getSymbols());
    }
  LaunchOp::create(builder, kernel, ValueRange{blocks}, passed, persistent);
}

/// A view of `buffer` with the given sizes and strides.
static Value view(ImplicitLocOpBuilder &builder, Value buffer,
                  ArrayRef<Int> sizes, ArrayRef<OpFoldResult> strides) {
  auto mixed = llvm::map_to_vector(
      sizes, [](Int size) { return getAsOpFoldResult(Value(size)); });
  return memref::ReinterpretCastOp::create(
      builder, buffer, builder.getIndexAttr(0), mixed, strides);
}

/// Scratch memory whose rows are whole cache lines.
Value HostBuilder::allocate(Type elementType, ArrayRef<Int> sizes,
                            int contiguousDim) {
  int bytes = getSizeInBytes(elementType);
  size_t inner = sizes.size() - 2 + contiguousDim;
  SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
  Int elements =
      sizes[inner].ceilDiv(kLineBytes / bytes) * (kLineBytes / bytes);
  for (size_t dim = sizes.size(); dim-- > 0;)
    if (dim != inner) {
      strides[dim] = getAsOpFoldResult(Value(elements));
      elements = elements * sizes[dim];
    }
  scratch.push_back(allocateScratch(builder, builder.getLoc(),
                                    {Value(elements)}, elementType,
                                    builder.getI64IntegerAttr(kLineBytes)));
  // The zeros after a row's end let every access be a whole vector.
  SmallVector<Int> rounded(sizes);
  rounded[inner] =
      sizes[inner].ceilDiv(kMaxVectorBytes / bytes) * (kMaxVectorBytes / bytes);
  return view(builder, scratch.back(), rounded, strides);
}

void HostBuilder::launchPad(StringRef name, unsigned index, Value target,
                            ArrayRef<Int> sizes) {
  auto type = cast<MemRefType>(target.getType());
  SmallVector<Value> arguments = {gemm.getOperand(index), target};
  llvm::append_range(arguments, gemm.getPrologueInputs(index));
  SymbolRefAttr kernel = table.get(
      gemm, name, ValueRange(arguments).getTypes(),
      [&](gpu::GPUModuleOp module) {
        buildPadKernel(module, gemm, index, type);
        moveViewsIntoKernel(module, arguments);
      },
      builder.getIndexAttr(
          gemm.getPrologue(index) || describeViews(gemm) ? index : 0));
  launch(kernel, TileGrid(sizes, getPadTile(gemm, index, type)).getTotal(),
         arguments);
}

Value HostBuilder::pad(unsigned index, int contiguousDim) {
  SmallVector<Int> sizes =
      getSizes(builder, gemm.getOperand(index), builder.getIndexType());
  Value target = allocate(gemm.getFactorType(index), sizes, contiguousDim);
  launchPad(index ? "pad_b" : "pad_a", index, target,
            getSizes(builder, target, builder.getIndexType()));
  return target;
}

/// The parts follow each other along K. Each is a whole number of k tiles, and
/// of cache lines.
Value HostBuilder::split(unsigned index, int contiguousDim) {
  constexpr int elementsPerLine = kLineBytes / 2;
  Value source = gemm.getOperand(index);
  SmallVector<Int> sizes = getSizes(builder, source, builder.getIndexType());
  size_t kDim = sizes.size() - (index ? 2 : 1);
  int granule = std::lcm(config.tile[2], elementsPerLine);
  Int depth = sizes[kDim].ceilDiv(granule) * granule;
  sizes[kDim] = depth * numParts;
  assertFits(builder, sizes[kDim]);
  Value target = allocate(builder.getBF16Type(), sizes, contiguousDim);

  auto whole = target.getDefiningOp<memref::ReinterpretCastOp>();
  SmallVector<OpFoldResult> strides = whole.getMixedStrides();
  Int partStride = depth * getValueOrCreateConstantIndexOp(
                               builder, builder.getLoc(), strides[kDim]);
  strides.insert(strides.begin(), getAsOpFoldResult(Value(partStride)));
  sizes = getSizes(builder, target, builder.getIndexType());
  sizes[kDim] = depth;
  SmallVector<Int> partSizes = {
      Int::get(builder, numParts).to(builder.getIndexType())};
  partSizes.append(sizes);
  Value parts = view(builder, whole.getSource(), partSizes, strides);
  launchPad(index ? "split_b" : "split_a", index, parts, sizes);
  return target;
}

void HostBuilder::padOperands() {
  Config unswapped = config;
  unswapped.swap = false;
  Problem padded = getKernelProblem(unswapped, gemm.getProblem());
  numParts = padded.numParts;
  SmallVector<Value> operands = gemm.getOperands();
  Config::Triple align = config.align;
  for (unsigned index = 0; index <= gemm.getB().size(); ++index)
    if (containsFactor(config.pad, index)) {
      int dim = (index ? padded.b[index - 1] : padded.a).contiguousDim;
      operands[index] = numParts > 1 ? split(index, dim) : pad(index, dim);
      align[index > 0] = kMaxVectorBytes;
    }
  gemm->setOperands(operands);
  for (unsigned index : llvm::seq(gemm.getFactors().size()))
    if (containsFactor(config.pad, index))
      gemm.erasePrologue(index);
  config.align = align;
  config.pad = OperandSet::None;
}

/// For a ragged K, each factor becomes a batch of the k tiles that start at
/// each step. Their edges then mask the end of any group, also for TMA.
void HostBuilder::viewKTiles() {
  for (auto [number, operand] : llvm::enumerate(
           gemm->getOpOperands().take_front(gemm.getFactors().size()))) {
    auto layout =
        memref::ExtractStridedMetadataOp::create(builder, operand.get());
    SmallVector<OpFoldResult> sizes = layout.getConstifiedMixedSizes(),
                              strides = layout.getConstifiedMixedStrides();
    int kDim = number ? kRow : kCol;
    strides.insert(strides.begin(), OpFoldResult(strides[kDim]));
    sizes.insert(
        sizes.begin(),
        std::exchange(sizes[kDim], builder.getIndexAttr(config.tile[2])));
    operand.set(memref::ReinterpretCastOp::create(
        builder, operand.get(), layout.getConstifiedMixedOffset(), sizes,
        strides));
  }
}

/// The transpose of a product is the product of the transposes, reversed. The
/// plan tells the kernel of that order.
void HostBuilder::swapOperands() {
  for (OpOperand &operand : gemm->getOpOperands()) {
    auto type = dyn_cast<MemRefType>(operand.get().getType());
    if (!type || type.getRank() < 2)
      continue;
    if (auto view = operand.get().getDefiningOp<UnfoldOp>()) {
      Windows windows = view.getWindows();
      std::swap(windows.groups.back(), windows.groups.end()[-2]);
      operand.set(UnfoldOp::create(builder, view.getSource(), view.getSymbols(),
                                   windows));
      continue;
    }
    auto order = llvm::to_vector(llvm::seq(type.getRank()));
    std::swap(order.back(), order[order.size() - 2]);
    operand.set(memref::TransposeOp::create(
        builder, operand.get(),
        AffineMapAttr::get(
            AffineMap::getPermutationMap(order, gemm.getContext()))));
  }
  config.swap = false;
}

void HostBuilder::listGroups(const Groups &groups, Int numRows) {
  OpOperand &ends = gemm->getOpOperand(gemm.getLoopOperands().size() - 1);
  Int length = groups.getListLength();
  assertFits(builder, length);
  scratch.push_back(allocateScratch(builder, builder.getLoc(), {Value(length)},
                                    builder.getI32Type(),
                                    builder.getI64IntegerAttr(kLineBytes)));
  SmallVector<Value> arguments = {ends.get(), scratch.back(), numRows};
  TypeRange types = ValueRange(arguments).getTypes();
  SymbolRefAttr kernel = table.get(
      gemm, "list_groups", types,
      [&](gpu::GPUModuleOp module) { groups.buildListKernel(module, types); },
      ConfigAttr::get(gemm.getContext(), selected));
  launch(kernel, groups.countListBlocks(), arguments);
  ends.set(scratch.back());
}

ProductPlan HostBuilder::planKernel(Problem problem,
                                    SmallVector<unsigned> sideTiles) {
  // A view may leave open which dimension is contiguous, and must agree with
  // the copies on that.
  auto settle = [](Operand &operand, Value matrix) {
    operand.contiguousDim =
        getContiguousDim(cast<MemRefType>(matrix.getType())).value_or(kCol);
  };
  settle(problem.a, gemm.getA());
  for (auto [operand, matrix] : llvm::zip_equal(problem.b, gemm.getB()))
    settle(operand, matrix);
  for (auto [index, operand] : llvm::enumerate(problem.results))
    settle(operand, gemm.getOutputs()[selected.splitsInMemory() ? 0 : index]);
  return {planTiles(selected, problem), problem, std::move(sideTiles)};
}

SmallVector<Value>
HostBuilder::allocatePartials(const TileScheduler &scheduler) {
  SmallVector<Int> sizes = scheduler.getPartialSizes();
  assertFits(builder, sizes);
  if (config.streamK > 1)
    assertFits(builder, scheduler.countSharedKTiles());
  SmallVector<Value> partials;
  int contiguousDim =
      getContiguousDim(cast<MemRefType>(gemm.getOutputs().front().getType()))
          .value_or(kCol);
  while (partials.size() < gemm.getB().size())
    partials.push_back(allocate(gemm.getSumType(), sizes, contiguousDim));
  return partials;
}

/// Each warp along the reduced dimension has a part. `sizes` are the result's,
/// and become those of the parts.
SmallVector<Value> HostBuilder::allocateReducedParts(const ProductPlan &plan,
                                                     SmallVector<Int> &sizes) {
  int dim = plan.getDim(*gemm.getReducedDim());
  Int &size = sizes.end()[dim - 2];
  size = size.ceilDiv(config.tile[dim]) * config.warps[dim];
  return llvm::map_to_vector(gemm.getOutputs(), [&](Value output) {
    return allocate(getElementTypeOrSelf(output), sizes, 1 - dim);
  });
}

/// Builds a `rows` op that combines the warps' parts. It gets its kernels
/// later, with the other such ops.
void HostBuilder::combineParts(const ProductPlan &plan, ValueRange partials,
                               ArrayRef<Int> sizes) {
  auto order = llvm::to_vector(llvm::seq<unsigned>(sizes.size()));
  if (plan.getDim(*gemm.getReducedDim()) == kRow)
    std::swap(order.back(), order.end()[-2]);
  SmallVector<Value> symbols;
  SmallVector<AffineExpr> counts, indices;
  for (unsigned dim : order) {
    std::optional<int64_t> size = getConstantIntValue(Value(sizes[dim]));
    counts.push_back(size ? builder.getAffineConstantExpr(*size)
                          : builder.getAffineSymbolExpr(symbols.size()));
    if (!size)
      symbols.push_back(sizes[dim]);
    indices.push_back(builder.getAffineDimExpr(dim));
  }
  auto ofParts =
      AffineMap::get(order.size(), symbols.size(), indices, gemm.getContext());
  SmallVector<AffineMap> maps(partials.size(), ofParts);
  maps.append(partials.size(),
              ofParts.replace(builder.getAffineDimExpr(order.size() - 1),
                              builder.getAffineConstantExpr(0), order.size(),
                              symbols.size()));
  auto rows = RowsOp::create(
      builder, TypeRange(), partials, gemm.getOutputs(), symbols,
      AffineMap::get(0, symbols.size(), counts, gemm.getContext()),
      builder.getAffineMapArrayAttr(maps), /*columns=*/1,
      ConfigAttr::get(gemm.getContext(), getHelperConfig(config)));

  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&rows.getRegion());
  while (body->getNumArguments() < order.size())
    body->addArgument(builder.getIndexType(), builder.getLoc());
  YieldOp::create(
      builder,
      llvm::map_to_vector(
          gemm.getEpilogue().front().back().getOperands(),
          [&](Value yielded) -> Value {
            return CombineOp::create(
                builder, yielded.getDefiningOp<CombineOp>().getKind(),
                body->addArgument(yielded.getType(), builder.getLoc()));
          }));
}

ProductPlan HostBuilder::prepareOperands() {
  Problem problem = getKernelProblem(config, gemm.getProblem());
  if (config.pad != OperandSet::None)
    padOperands();
  SmallVector<unsigned> sideTiles;
  for (OpOperand &operand : gemm->getOpOperands())
    if (config.sideTiles && gemm.isSideOperand(operand))
      sideTiles.push_back(operand.getOperandNumber());
  if (problem.ragged == Ragged::K)
    viewKTiles();
  if (config.swap)
    swapOperands();
  // From here on, the precision says whether the factors have been split.
  if (config.precision == Precision::Bf16x6 && numParts == 1)
    config.precision = Precision::Full;
  gemm.setConfigAttr(ConfigAttr::get(gemm.getContext(), config));
  return planKernel(problem, sideTiles);
}

void HostBuilder::launchProduct(const ProductPlan &plan,
                                const TileScheduler &scheduler,
                                ValueRange partials) {
  SmallVector<Value> arguments = gemm.getOperands();
  if (config.splitsInMemory())
    arguments.truncate(gemm.getLoopOperands().size());
  llvm::append_range(arguments, partials);
  TypeRange types(partials);
  SymbolRefAttr kernel = table.get(
      gemm, "gemm", types,
      [&](gpu::GPUModuleOp module) {
        buildProductKernel(module, gemm, plan, types);
        moveViewsIntoKernel(module, arguments);
        // Users read this to force it, so it keeps `pad` and `swap`.
        setKernelConfig(*module.getOps<gpu::GPUFuncOp>().begin(), selected);
      },
      builder.getBoolAttr(selected.swap));
  launch(kernel, scheduler.getTotal() * config.getClusterSize(), arguments,
         config.persistent);
}

void HostBuilder::launchReduce(const TileScheduler &scheduler,
                               const Extents &extents, ValueRange partials) {
  SmallVector<Value> arguments = partials;
  llvm::append_range(
      arguments, gemm.getOperands().drop_front(gemm.getLoopOperands().size()));
  arguments.push_back(extents.depth);
  TypeRange types(partials);
  SymbolRefAttr kernel =
      table.get(gemm, "reduce", types, [&](gpu::GPUModuleOp module) {
        buildReduceKernel(module, gemm, types);
        moveViewsIntoKernel(module, arguments);
      });
  launch(kernel, countReduceBlocks(gemm, scheduler, extents.sizes), arguments);
}

void HostBuilder::build() {
  Type index = builder.getIndexType();
  SmallVector<Int> counts = getSizes(builder, gemm.getA(), index);
  llvm::append_range(counts, getSizes(builder, gemm.getB().front(), index));
  assertFits(builder, counts);
  ProductPlan plan = prepareOperands();

  // Padding may have enlarged A and B, so the sizes are the result's.
  Extents extents = measure(builder, plan, gemm.getLoopOperands(), index);
  auto &[sizes, depth] = extents;
  SmallVector<Int> ofResult =
      getSizes(builder, gemm.getOutputs().front(), index);
  std::copy(ofResult.end() - 2, ofResult.end(), sizes.end() - 2);
  if (plan.problem.ragged == Ragged::M) {
    cf::AssertOp::create(builder, sizes.front() != 0,
                         "a ragged M needs at least one group");
    Groups groups(builder, plan, config, /*array=*/nullptr, extents);
    listGroups(groups, ofResult[plan.dimOfA]);
    sizes = groups.getLargestGridSizes();
    assertFits(builder, sizes);
  }

  TileScheduler scheduler(builder, sizes, depth, config);
  SmallVector<Value> partials;
  if (config.splitsInMemory() || config.streamK > 1)
    partials = allocatePartials(scheduler);
  SmallVector<Int> ofParts = sizes;
  if (plan.problem.reduces)
    partials = allocateReducedParts(plan, ofParts);
  launchProduct(plan, scheduler, partials);
  if (plan.problem.reduces)
    combineParts(plan, partials, ofParts);
  else if (!partials.empty())
    launchReduce(scheduler, extents, partials);
  for (Value buffer : scratch)
    freeScratch(builder, buffer);
}

void mlir::tilegemm::tileProduct(GemmOp gemm, KernelTable &table) {
  HostBuilder(gemm, table).build();
}
