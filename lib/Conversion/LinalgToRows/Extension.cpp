//===- Extension.cpp - A rows op as the end of an epilogue ----------------===//

#include "Extension.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Overlap.h"
#include "tilegemm/Dialect/KernelModules.h"
#include "tilegemm/Dialect/Scratch.h"
#include "tilegemm/Dialect/Stages.h"
#include "tilegemm/Dialect/Unfolding.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

static MemRefType getMemRefType(Value memref) {
  return cast<MemRefType>(memref.getType());
}

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

/// Every read must have the same strides, but may leave out a loop of two
/// steps, and stay at either.
bool Extension::findStrides(Value buffer) {
  sizes = rows.getLoopSizes().getConstantResults();
  strides.assign(sizes.size(), 0);
  SmallVector<std::tuple<unsigned, SmallVector<int64_t>, int64_t>, 0> reads;
  int64_t start = getMemRefType(gemm.getOutputs().front())
                      .getStridesAndOffset()
                      .second,
          distance = 0;
  for (auto [number, input] : llvm::enumerate(rows.getInputs())) {
    if (getUnderlyingBuffer(input) != buffer)
      continue;
    Walk read = Walk::get(rows, number);
    auto &[_, own, offset] =
        reads.emplace_back(number, read.strides, read.offset - start);
    distance = std::max(distance, offset);
    for (auto [known, stride] : llvm::zip_equal(strides, own))
      known = std::max(known, stride);
  }

  for (auto &[number, own, offset] : reads) {
    sides[number] = Side::Own;
    for (auto [loop, stride] : llvm::enumerate(own))
      if (stride == 0 && sizes[loop] != 1) {
        if (sizes[loop] != 2 || pairLoop.value_or(loop) != loop)
          return false;
        pairLoop = loop;
        stride = strides[loop] = strides[loop] ? strides[loop] : distance;
        sides[number] = offset == 0 ? Side::First : Side::Second;
        offset -= offset == 0 ? 0 : stride;
      }
    if (own != strides || offset != 0)
      return false;
  }
  return true;
}

/// The columns must be just M or N, and nothing may need a total but the rows'
/// own results.
bool Extension::findReducedDim() {
  for (int dim : {kRow, kCol})
    if (ArrayRef<int64_t> group = groups.end()[dim - 2];
        group.size() == rows.getColumns() &&
        llvm::all_of(
            group, [&](int64_t loop) { return loop >= rows.getNumRowLoops(); }))
      reducedDim = dim;
  // Sums of 64 bits would not fit beside the gemm's own.
  auto isWide = [](CombineOp combine) {
    return combine.getType().getIntOrFloatBitWidth() > 32;
  };
  return reducedDim && !pairLoop && onlyReducesOnce(rows) &&
         llvm::none_of(rows.getBody()->getOps<CombineOp>(), isWide);
}

/// Whether there are pairs, and an epilogue can take them.
bool Extension::pairsColumns() {
  return pairLoop && gemm.getB().size() == 1 &&
         llvm::is_contained(groups.back(), *pairLoop) &&
         llvm::isPowerOf2_64(getDistance());
}

std::optional<Extension> Extension::match(GemmOp gemm, RowsOp rows,
                                          Value buffer) {
  Extension extension(gemm, rows);
  if (rows.getNumLoops() < 2 || !extension.findStrides(buffer) ||
      !fitsInGemm(rows, extension.pairLoop))
    return std::nullopt;
  std::optional<LoopGroups> groups =
      groupLoops(extension.sizes, extension.strides,
                 getMemRefType(gemm.getOutputs().front()));
  if (!groups)
    return std::nullopt;
  extension.groups = std::move(*groups);

  bool fits =
      rows.getColumns() ? extension.findReducedDim() : extension.pairsColumns();
  return fits ? std::optional(std::move(extension)) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

static AffineMap getSizeMap(Builder &builder, ArrayRef<int64_t> sizes) {
  MLIRContext *context = builder.getContext();
  return AffineMap::get(0, 0, getAffineConstantExprs(sizes, context), context);
}

/// A strided memref where that will do, since TMA can take it.
static Value unfold(ImplicitLocOpBuilder &builder, Value source,
                    const Windows &windows) {
  std::optional<Walk> walk = Walk::get(source, windows);
  if (!walk)
    return UnfoldOp::create(builder, source, ValueRange(), windows);
  return walk->view(builder, source,
                    Unfolding(getMemRefType(source), windows).type.getShape());
}

Value Extension::view(ImplicitLocOpBuilder &builder, unsigned array) {
  return unfold(builder, rows.getArrays()[array],
                {rows.getIndexingMap(array), rows.getLoopSizes(), groups});
}

/// An input of the old epilogue, as one column of each pair sees it.
Value Extension::viewSide(ImplicitLocOpBuilder &builder, Value input,
                          Side side) {
  if (side == Side::Own || !isa<MemRefType>(input.getType()))
    return input;
  int64_t distance = getDistance();
  SmallVector<int64_t> counts(getMemRefType(input).getShape());
  int64_t n = counts.size() - 1;
  counts.back() /= 2 * distance;
  counts.append({2, distance});
  Windows windows;
  SmallVector<AffineExpr> indices;
  for (int64_t dim : llvm::seq(n + 1)) {
    windows.groups.push_back({dim});
    indices.push_back(builder.getAffineDimExpr(dim));
  }
  windows.groups.back().append({n + 1, n + 2});
  indices.back() = indices.back() * (2 * distance) +
                   builder.getAffineDimExpr(n + 2) +
                   (side == Side::Second ? distance : 0);
  windows.indexingMap =
      AffineMap::get(counts.size(), 0, indices, builder.getContext());
  windows.loopSizes = getSizeMap(builder, counts);
  return unfold(builder, input, windows);
}

Value Extension::addInput(Value input) {
  inputs.push_back(input);
  return epilogue->addArgument(getElementTypeOrSelf(input), input.getLoc());
}

Value Extension::buildOldEpilogue(ImplicitLocOpBuilder &builder,
                                  OpBuilder &inside, ValueRange sums,
                                  Side side) {
  SmallVector<Value> arguments = sums;
  for (Value input : gemm.getEpilogueInputs())
    arguments.push_back(addInput(viewSide(builder, input, side)));
  return inlineBlock(inside, gemm.getEpilogue().front(), arguments);
}

/// Gives the new epilogue a value for all that the rows op's region takes.
void Extension::mapArguments(ImplicitLocOpBuilder &builder, OpBuilder &inside,
                             IRMapping &scalars) {
  Location loc = builder.getLoc();
  SmallVector<Value> sums;
  while (sums.size() < (pairLoop ? 2 : gemm.getB().size()))
    sums.push_back(epilogue->addArgument(gemm.getSumType(), loc));
  llvm::SmallDenseMap<Side, Value> results;
  if (pairLoop) {
    Value side = epilogue->addArgument(builder.getI32Type(), loc);
    results[Side::First] =
        buildOldEpilogue(builder, inside, sums[0], Side::First);
    results[Side::Second] =
        buildOldEpilogue(builder, inside, sums[1], Side::Second);
    results[Side::Own] = arith::SelectOp::create(
        inside, loc,
        arith::TruncIOp::create(inside, loc, inside.getI1Type(), side),
        results[Side::Second], results[Side::First]);
    scalars.map(rows.getBody()->getArgument(*pairLoop),
                Value(arith::IndexCastOp::create(inside, loc,
                                                 inside.getIndexType(), side)));
  } else {
    results[Side::Own] = buildOldEpilogue(builder, inside, sums, Side::Own);
  }

  for (auto [number, element] : llvm::enumerate(
           rows.getBody()->getArguments().drop_front(rows.getNumLoops())))
    scalars.map(element, sides.contains(number)
                             ? results[sides[number]]
                             : addInput(view(builder, number)));
  mapOuterScalars(rows, inside, scalars,
                  [&](Value scalar) { return addInput(scalar); });
}

/// Totals are laid out as the rows are.
AffineMap Extension::getTotalsMap() {
  return AffineMap::getMultiDimIdentityMap(sizes.size(), rows.getContext())
      .getMajorSubMap(rows.getNumRowLoops());
}

/// Gives them as the gemm's output.
Value Extension::allocateTotals(ImplicitLocOpBuilder &builder, Type type) {
  totals.push_back(allocateScratch(
      builder, builder.getLoc(),
      getAsIndexOpFoldResult(builder.getContext(),
                             ArrayRef(sizes).take_front(rows.getNumRowLoops())),
      type));
  return unfold(builder, totals.back(),
                {getTotalsMap(), rows.getLoopSizes(), groups});
}

/// A copy of the rows op that reads the totals, and whose rows have one point.
void Extension::buildRest(ImplicitLocOpBuilder &builder,
                          ArrayRef<CombineOp> combines) {
  IRMapping copies;
  auto rest = cast<RowsOp>(builder.clone(*rows, copies));
  Block *body = rest.getBody();
  auto maps =
      llvm::to_vector(rest.getIndexingMaps().getAsValueRange<AffineMapAttr>());
  for (auto [combine, total] : llvm::zip_equal(combines, totals)) {
    maps.insert(maps.begin() + rest.getInputs().size(), getTotalsMap());
    rest.getInputsMutable().append(total);
    copies.lookup(combine->getResult(0))
        .replaceAllUsesWith(
            body->addArgument(getElementTypeOrSelf(total), builder.getLoc()));
  }
  eraseDeadOps(rest);
  for (unsigned input : llvm::reverse(llvm::seq(rest.getInputs().size())))
    if (body->getArgument(sizes.size() + input).use_empty()) {
      body->eraseArgument(sizes.size() + input);
      rest.getInputsMutable().erase(input);
      maps.erase(maps.begin() + input);
    }
  SmallVector<int64_t> counts(
      ArrayRef(sizes).take_front(rows.getNumRowLoops()));
  counts.resize(sizes.size(), 1);
  rest.setLoopSizes(getSizeMap(builder, counts));
  rest.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  rest.removeColumnsAttr();
  for (Value total : totals)
    freeScratch(builder, total);
}

GemmOp Extension::build(ImplicitLocOpBuilder &builder) {
  epilogue = std::make_unique<Block>();
  OpBuilder inside(builder.getContext());
  inside.setInsertionPointToEnd(epilogue.get());
  IRMapping scalars;
  mapArguments(builder, inside, scalars);
  for (Operation &op : rows.getBody()->without_terminator())
    inside.clone(op, scalars);

  SmallVector<Value> outputs, yielded = rows.getBody()->back().getOperands();
  auto combines = llvm::to_vector(rows.getBody()->getOps<CombineOp>());
  if (reduces())
    yielded.assign(combines.begin(), combines.end());
  for (auto [number, value] : llvm::enumerate(yielded)) {
    outputs.push_back(reduces()
                          ? allocateTotals(builder, value.getType())
                          : view(builder, rows.getInputs().size() + number));
    value = scalars.lookup(value);
  }
  YieldOp::create(inside, builder.getLoc(), yielded);

  auto extended = cast<GemmOp>(builder.clone(*gemm));
  extended.getEpilogue().getBlocks().clear();
  extended.getEpilogue().push_back(epilogue.release());
  eraseDeadOps(extended);
  Block &body = extended.getEpilogue().front();
  size_t numSums = body.getNumArguments() - inputs.size();
  for (unsigned input : llvm::reverse(llvm::seq(inputs.size())))
    if (body.getArgument(numSums + input).use_empty()) {
      body.eraseArgument(numSums + input);
      inputs.erase(inputs.begin() + input);
    }
  ValueRange ofLoop = gemm.getInputs().take_front(gemm.countLoopInputs());
  inputs.insert(inputs.begin(), ofLoop.begin(), ofLoop.end());
  extended.getInputsMutable().assign(inputs);
  extended.getOutputsMutable().assign(outputs);
  if (reduces()) {
    extended->setAttr(GemmOp::kReducesAttrName,
                      builder.getStringAttr(reducedDim == kRow ? "m" : "n"));
    buildRest(builder, combines);
  } else {
    extended->setAttr(GemmOp::kPairsAttrName,
                      builder.getI64IntegerAttr(getDistance()));
  }
  return extended;
}
