//===- PadKernel.cpp - Copying an operand to aligned rows -----------------===//

#include "Fragments.h"
#include "Kernels.h"
#include "Prologue.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

constexpr int kNumWarps = 4;

/// Loads run along the source's contiguous dimension and stores along the
/// target's, and both use whole sectors.
static RegisterLayout chooseLayout(GemmOp gemm, unsigned factor,
                                   MemRefType target) {
  auto source = cast<MemRefType>(gemm.getOperand(factor).getType());
  int targetDim = *getContiguousDim(target);
  int sourceDim = getContiguousDim(source).value_or(targetDim);
  int width = kMaxVectorBytes / getSizeInBytes(source.getElementType());

  // Few loads in flight leave memory idle, so a warp takes several rows. A
  // larger square than this would take too many registers.
  constexpr int rowsPerWarp = 4, longestSide = 8, lanesAlongSource = 4;
  Coord shape =
      Coord::along(sourceDim, kWarpSize * width, rowsPerWarp * kNumWarps);
  Coord block = Coord::along(
      sourceDim, getMaxVectorWidth(source, gemm.getAssumedAlignment(factor)),
      1);
  if (sourceDim != targetDim) {
    int side = std::min(width, longestSide);
    shape = Coord::along(sourceDim, lanesAlongSource * side,
                         kWarpSize / lanesAlongSource * side * kNumWarps);
    block = {side, side};
  }
  return getBlockedLayout(shape, sourceDim, block, kNumWarps);
}

Coord mlir::tilegemm::getPadTile(GemmOp gemm, unsigned factor,
                                 MemRefType target) {
  return chooseLayout(gemm, factor, target).getShape();
}

/// The first part is cut off, so that it cannot overflow. The second is
/// rounded, so that the products that are left out have no bias. That gives the
/// third either sign, so in a large value, where a product of that part could
/// be the first to overflow, the second is cut off too.
///
/// An infinity must not meet a later part, which may be zero. So it becomes the
/// last part, which meets only first ones, and a first part is zero only if the
/// whole is.
static SmallVector<Value> splitElement(ImplicitLocOpBuilder &builder, Value x) {
  constexpr int shift = 16, infinity = 0x7F80'0000, twoTo15 = 0x4700'0000;
  Type f32 = builder.getF32Type(), bf16 = builder.getBF16Type();
  auto getBits = [&](Value value) {
    return Int(builder,
               arith::BitcastOp::create(builder, builder.getI32Type(), value));
  };
  Int bits = getBits(x), magnitude = bits & INT32_MAX;
  Int isFinite = magnitude < infinity, least = magnitude.min(1);
  Int leading = isFinite.select((magnitude >> shift).max(least), least);
  Int firstBits = (bits ^ magnitude) | (leading << shift);

  Value rest = arith::SubFOp::create(
      builder, x, arith::BitcastOp::create(builder, f32, firstBits));
  Int restBits = getBits(rest);
  Int kept =
      (magnitude < twoTo15)
          .select(restBits, isFinite.select(restBits >> shift << shift, 0));
  Value second = arith::TruncFOp::create(
      builder, bf16, arith::BitcastOp::create(builder, f32, kept));
  Value third = arith::TruncFOp::create(
      builder, bf16,
      arith::SubFOp::create(builder, rest,
                            arith::ExtFOp::create(builder, f32, second)));
  Value first = arith::BitcastOp::create(
      builder, bf16,
      arith::TruncIOp::create(builder, builder.getI16Type(),
                              firstBits >> shift));
  return {first, second, third};
}

static void storeParts(ImplicitLocOpBuilder &builder, Value fragment, Value to,
                       ValueRange indices) {
  auto type =
      FragmentType::get(builder.getBF16Type(),
                        cast<FragmentType>(fragment.getType()).getLayout());
  auto map =
      MapOp::create(builder, SmallVector<Type>(kNumBf16Parts, type), fragment);
  {
    OpBuilder::InsertionGuard guard(builder);
    Block *body = builder.createBlock(&map.getRegion(), {},
                                      builder.getF32Type(), builder.getLoc());
    YieldOp::create(builder, splitElement(builder, body->getArgument(0)));
  }
  for (auto [index, part] : llvm::enumerate(map.getResults())) {
    SmallVector<Value> place = {Int::get(builder, index)};
    llvm::append_range(place, indices);
    buildWideStore(builder, part, to, place, kMaxVectorBytes);
  }
}

void mlir::tilegemm::buildPadKernel(gpu::GPUModuleOp module, GemmOp gemm,
                                    unsigned factor, MemRefType target) {
  auto source = cast<MemRefType>(gemm.getOperand(factor).getType());
  SmallVector<Type> types = {source, target};
  llvm::append_range(types, gemm.getPrologueInputs(factor).getTypes());
  Config config = getHelperConfig(gemm.getConfig()->getValue());
  // A sum would magnify the errors of its factors.
  if (gemm.getPrologue(factor))
    config.fastMath = false;
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  ValueRange arguments =
      startKernel(builder, module.getName(), types, kNumWarps, config)
          .getArguments();
  Value from = arguments[0], to = arguments[1];

  RegisterLayout layout = chooseLayout(gemm, factor, target);
  SmallVector<Int> sizes = getSizes(builder, to, builder.getI32Type());
  TileOrigin origin =
      TileGrid(ArrayRef(sizes).take_back(source.getRank()), layout.getShape())
          .locate(getBlockIndex(builder));
  Value fragment = LoadOp::create(
      builder, FragmentType::get(source.getElementType(), layout), from,
      origin.getIndices(), gemm.getAssumedAlignment(factor));
  int dim = factor ? kCol : kRow;
  SmallVector<Value> inputs;
  for (auto [index, input] : llvm::enumerate(arguments.drop_front(2))) {
    unsigned first = gemm.getPrologueInputs(factor).getBeginOperandIndex();
    inputs.push_back(
        SideInput(builder, gemm->getOpOperand(first + index), input, dim)
            .load(layout, origin));
  }
  fragment = Prologue(builder, gemm, factor, from, dim)
                 .apply(fragment, layout, origin, inputs, /*masks=*/true);
  if (target.getRank() > source.getRank())
    storeParts(builder, fragment, to, origin.getIndices());
  else
    buildWideStore(builder, fragment, to, origin.getIndices(), kMaxVectorBytes);
}
