//===- Fusion.cpp - The plan for one gemm ---------------------------------===//

#include "Fusion.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Support/DebugStringHelper.h"
#include "tilegemm/Conversion/LinalgToTileGemm/Bodies.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

using namespace mlir;
using namespace mlir::tilegemm;

Fusion::Fusion(MLIRContext *context, const ShapeTable &shapes,
               std::function<bool(Operation *)> isFree)
    : Tracer(shapes), isFree(std::move(isFree)), builder(context) {
  builder.setInsertionPointToEnd(&epilogue.body);
}

//===----------------------------------------------------------------------===//
// Looking through producers
//===----------------------------------------------------------------------===//

Operation *Fusion::getFreeProducer(Value value) {
  Operation *op = value.getDefiningOp();
  bool isAllowed = op && isa<TensorType>(value.getType()) &&
                   bypassed.size() < kMaxFusedOps &&
                   !computed.contains(value) && isFree(op);
  return isAllowed ? op : nullptr;
}

/// Where the element comes from, if its producer only moves elements.
std::optional<Access> Fusion::stepBack(const Access &access,
                                       Signedness *widening) {
  Operation *op = getFreeProducer(access.source);
  if (!op)
    return std::nullopt;

  std::optional<Access> source;
  if (!resemblesElementwise(op)) {
    source = lookThroughView(access);
  } else if (Result<LoopNest> nest = matchElementwise(op); !nest.failed()) {
    Signedness combined = widening ? *widening : IntegerType::Signless;
    if (auto operand =
            getCopiedOperand(*nest, widening ? &combined : nullptr)) {
      Result<Access> copied = getOperand(
          *nest, *operand,
          *getLoopIndices(*nest, nest->getOutputMap(0), access.position));
      if (!copied.failed())
        source = *copied;
      if (source && widening)
        *widening = combined;
    }
  }
  if (source)
    bypassed.push_back(op);
  return source;
}

Access Fusion::trace(Access access, Signedness *widening) {
  while (std::optional<Access> source = stepBack(access, widening))
    access = *source;
  return access;
}

//===----------------------------------------------------------------------===//
// Building the regions
//===----------------------------------------------------------------------===//

Result<Value> Fusion::addInput(const Access &access,
                               std::optional<Size> countsTo) {
  SmallVector<Element, 0> &inputs = current->inputs;
  for (Element &input : inputs)
    if (input.access.source == access.source &&
        space.isSame(input.access.position, access.position)) {
      input.numComputedBefore = computed.size();
      return input.scalar;
    }

  Type type = getElementTypeOrSelf(access.source);
  if (!isTileElement(getStorageType(type)))
    return Status::failure("a gemm cannot read values of type " +
                           debugString(type));
  if (inputs.size() == kMaxInputs)
    return Status::failure("an epilogue has at most " +
                           std::to_string(kMaxInputs) + " inputs");
  Value scalar = current->body.addArgument(type, access.source.getLoc());
  inputs.push_back({access, scalar, /*products=*/0, computed.size(), countsTo});
  return scalar;
}

/// Whether `value` is computed from an element of a tensor, which the host
/// cannot read.
static bool comesFromDevice(Value value, int depth = 0) {
  constexpr int kMaxDepth = 6;
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<tensor::ExtractOp>(op))
    return isStorable(op->getOperand(0));
  return op && depth < kMaxDepth && isScalarArithmetic(op) &&
         llvm::any_of(
             op->getOperands(),
             [&](Value operand) {
               return comesFromDevice(operand, depth + 1);
             });
}

Result<Value> Fusion::evaluateScalar(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<arith::ConstantOp>(op))
    return Value(builder.clone(*op)->getResult(0));
  if (bypassed.size() >= kMaxFusedOps || !comesFromDevice(value))
    return addInput({value, {}});

  bypassed.push_back(op);
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Access element{extract.getTensor(), {}};
    for (Value index : extract.getIndices()) {
      if (comesFromDevice(index))
        return Status::failure("it reads a tensor at an index that comes from "
                               "a tensor");
      element.position.push_back(Index::getFixed(shapes.getSize(index)));
    }
    return evaluate(element);
  }
  IRMapping scalars;
  for (Value operand : op->getOperands()) {
    Result<Value> scalar = evaluateScalar(operand);
    if (scalar.failed())
      return scalar;
    scalars.map(operand, *scalar);
  }
  builder.clone(*op, scalars);
  return scalars.lookup(value);
}

Result<Value> Fusion::evaluateOperand(const LoopNest &nest, unsigned operand,
                                      const Position &loops) {
  if (!isa<ShapedType>(nest.operands[operand].getType()))
    return evaluateScalar(nest.operands[operand]);
  Result<Access> access = getOperand(nest, operand, loops);
  return access.failed() ? access.status() : evaluate(*access);
}

Result<SmallVector<Value>>
Fusion::evaluateBody(const LoopNest &nest, const Position &loops, Value only) {
  SmallPtrSet<Value, 8> slice;
  if (only)
    slice = getSlice(only, nest.body);
  auto isNeeded = [&](Value value) { return !only || slice.contains(value); };
  SmallVector<Value> elements(nest.operands.size());
  for (unsigned number : llvm::seq<unsigned>(elements.size())) {
    if (!nest.reads(number) ||
        (only && !isNeeded(nest.body->getArgument(number))))
      continue;
    Result<Value> element = evaluateOperand(nest, number, loops);
    if (element.failed())
      return element.status();
    elements[number] = *element;
  }

  if (!nest.body)
    return SmallVector<Value>(
        cloneForScalars(builder, nest.op, elements)->getResults());

  IRMapping scalars;
  scalars.map(nest.body->getArguments(), elements);
  for (Operation &op : *nest.body) {
    if (only && llvm::none_of(op.getResults(), isNeeded))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(op)) {
      Result<Value> scalar = addInput({index, {loops[index.getDim()]}},
                                      getLoopSizes(nest)[index.getDim()]);
      if (scalar.failed())
        return scalar.status();
      scalars.map(index.getResult(), *scalar);
      continue;
    }
    for (Value operand : op.getOperands()) {
      if (scalars.contains(operand))
        continue;
      Result<Value> captured = evaluateScalar(operand);
      if (captured.failed())
        return captured.status();
      scalars.map(operand, *captured);
    }
    if (&op != nest.body->getTerminator())
      builder.clone(op, scalars);
  }
  if (only)
    return SmallVector<Value>{scalars.lookup(only)};
  return llvm::map_to_vector(
      nest.body->getTerminator()->getOperands(),
      [&](Value value) { return scalars.lookup(value); });
}

/// Recomputing an operand saves a kernel if nothing else needs it, and costs
/// nothing if it is a fill or a conversion.
bool Fusion::shouldRecompute(const LoopNest &producer, Value result) {
  if (!isStorable(result))
    return true;
  if (!current->mayRecompute)
    return false;
  size_t numArrays = 0;
  for (auto [number, operand] : llvm::enumerate(producer.operands)) {
    if (!producer.reads(number) || !isa<ShapedType>(operand.getType()))
      continue;
    if (!isStorable(operand))
      return false;
    numArrays += !matchPattern(operand, m_Constant());
  }
  if (numArrays <= 1 &&
      (!producer.body || llvm::hasNItemsOrLess(*producer.body, 2)))
    return true;

  auto readers =
      llvm::make_filter_range(producer.op->getUsers(),
                              [](Operation *op) { return !getQueriedDim(op); });
  size_t extra = current->numExtraInputs + std::max<size_t>(numArrays, 1) - 1;
  if (!llvm::all_equal(readers) || extra > kMaxInputs / 4)
    return false;
  current->numExtraInputs = extra;
  return true;
}

Result<Value> Fusion::evaluate(Access access) {
  access = trace(access);
  Value source = access.source;
  if (auto *own = computed.find(source); own != computed.end()) {
    if (!space.isSame(own->second.access.position, access.position))
      return Status::failure("it needs several elements of the product at "
                             "once");
    productsRead |= own->second.products;
    return own->second.scalar;
  }
  for (const Element &known : current->recomputed)
    if (known.access.source == source &&
        space.isSame(known.access.position, access.position))
      return known.scalar;

  Type type = getElementTypeOrSelf(source);
  TypedAttr constant;
  if (SplatElementsAttr splat; matchPattern(source, m_Constant(&splat)))
    constant = splat.getSplatValue<TypedAttr>();
  else if (source.getDefiningOp<tensor::EmptyOp>())
    constant = builder.getZeroAttr(type);
  if (constant)
    return Value(arith::ConstantOp::create(builder, source.getLoc(), constant));

  Operation *producer = getFreeProducer(source);
  if (!producer)
    return addInput(access);
  if (auto splat = dyn_cast<tensor::SplatOp>(producer)) {
    bypassed.push_back(producer);
    return evaluateScalar(splat.getInput());
  }
  Result<LoopNest> nest = matchElementwise(producer);
  if (nest.failed() || !shouldRecompute(*nest, source))
    return addInput(access);

  bypassed.push_back(producer);
  unsigned number = cast<OpResult>(source).getResultNumber();
  Result<SmallVector<Value>> scalars =
      evaluateBody(*nest, *getLoopIndices(*nest, nest->getOutputMap(number),
                                          access.position));
  if (scalars.failed())
    return scalars.status();
  current->recomputed.push_back({access, (*scalars)[number]});
  return (*scalars)[number];
}

void Fusion::setComputed(const Access &access, Value scalar) {
  computed[access.source] = {access, scalar, productsRead};
}

//===----------------------------------------------------------------------===//
// Adding ops
//===----------------------------------------------------------------------===//

Status Fusion::addLoops(const Contraction &product) {
  Shape sizes = getLoopSizes(product);
  auto getIterators = [](const Contraction &contraction) {
    return cast<linalg::LinalgOp>(contraction.op).getIteratorTypesArray();
  };
  Size k = 1;
  for (auto [size, iterator] : llvm::zip_equal(sizes, getIterators(product))) {
    int64_t extent = iterator == utils::IteratorType::reduction
                         ? (k = k * size).getConstant()
                         : size.getConstant();
    if (extent > kMaxSize)
      return Status::failure("it has a size of " + std::to_string(extent) +
                             ", but the limit is " + std::to_string(kMaxSize));
  }

  if (!firstProduct) {
    firstProduct = product;
    for (auto [size, iterator] : llvm::zip_equal(sizes, getIterators(product)))
      productLoops.push_back(
          space.addLoop(size, iterator == utils::IteratorType::reduction));
    return Status::success();
  }

  if (getIterators(product) != getIterators(*firstProduct))
    return Status::failure("the products have different loops");
  for (auto [size, first] :
       llvm::zip_equal(sizes, getLoopSizes(*firstProduct))) {
    if (size != first && (size.isStatic() || first.isStatic()))
      return Status::failure("the products have different sizes");
    space.requireEqual(size, first, product.op->getLoc(),
                       "two products that are combined disagree on a size");
  }
  return Status::success();
}

/// The result of a product that starts from `initial`. Narrow integers wrap as
/// the low bits of the sum do.
Value Fusion::accumulate(Location loc, Value initial, Value sum) {
  Type type = initial.getType();
  auto convert = [&](Value value, Type to) {
    return convertScalarToDtype(builder, loc, value, to,
                                /*isUnsignedCast=*/false);
  };
  if (matchPattern(initial, m_PosZeroFloat()) ||
      matchPattern(initial, m_Zero()))
    return convert(sum, type);
  if (type.isInteger())
    return arith::AddIOp::create(builder, loc, initial, convert(sum, type));
  return convert(
      arith::AddFOp::create(builder, loc, convert(initial, sum.getType()), sum),
      type);
}

/// Whether the i32 sum of 8-bit products is the true sum.
static bool cannotWrap(const IndexSpace &space) {
  Size bound = 255 * 255;
  for (const IndexSpace::Loop &loop : space.getLoops())
    if (loop.isReduction && !loop.parts)
      bound = bound * space.resolve(loop.size);
  return bound.isStatic() && llvm::isInt<32>(bound.getConstant());
}

Status Fusion::addProduct(const Contraction &product, unsigned shared,
                          linalg::FillOp fill) {
  if (Status status = addLoops(product); status.failed())
    return status;
  if (Status status = addFactors(product, shared); status.failed())
    return status;
  Type type = getElementTypeOrSelf(product.operands.back());
  if (type.isInteger() && type.getIntOrFloatBitWidth() > 32 &&
      !cannotWrap(space))
    return Status::failure("kernels sum in i32, which may wrap where " +
                           debugString(type) + " does not");

  Location loc = product.op->getLoc();
  productsRead = 1U << sums.size();
  sums.push_back(
      epilogue.body.addArgument(getSumType(factors.front().getType()), loc));
  Result<Value> initial =
      fill
          ? evaluateScalar(fill.value())
          : evaluateOperand(product, product.operands.size() - 1, productLoops);
  if (initial.failed())
    return initial.status();
  Value sum = accumulate(loc, *initial, sums.back());
  setComputed(getOutput(product.getOutputs().front(), product.getOutputMap(0),
                        productLoops),
              sum);
  if (fill)
    members.push_back(fill);
  members.push_back(product.op);
  return Status::success();
}

Status Fusion::addConsumer(Operation *op) {
  if (members.size() >= kMaxFusedOps)
    return Status::failure("a gemm replaces at most " +
                           std::to_string(kMaxFusedOps) + " ops");
  if (isReshape(op)) {
    Element source = computed.lookup(op->getOperand(0));
    std::optional<Position> position =
        reshape(op, source.access.position, /*forward=*/true);
    if (!position)
      return Status::failure("its dimensions cut across the product's");
    productsRead = source.products;
    setComputed({op->getResult(0), *position}, source.scalar);
    members.push_back(op);
    return Status::success();
  }

  Result<LoopNest> nest = matchElementwise(op);
  if (nest.failed())
    return nest.status();
  std::optional<Position> loops;
  for (auto [number, operand, map] :
       llvm::enumerate(nest->operands, nest->maps))
    if (auto *own = computed.find(stripCasts(operand));
        own != computed.end() && nest->reads(number) && !loops)
      loops = getLoopIndices(*nest, map, own->second.access.position);
  if (!loops)
    return Status::failure("it does not read each element of the product once");

  productsRead = 0;
  Result<SmallVector<Value>> scalars = evaluateBody(*nest, *loops);
  if (scalars.failed())
    return scalars.status();
  for (auto [number, output] : llvm::enumerate(nest->getOutputs()))
    setComputed(getOutput(output, nest->getOutputMap(number), *loops),
                (*scalars)[number]);
  members.push_back(op);
  return Status::success();
}

bool Fusion::scatters(Value array) const {
  constexpr int64_t kShortestRun = 16, kFewElements = 1 << 14;
  if (auto type = cast<ShapedType>(array.getType());
      type.hasStaticShape() && type.getNumElements() <= kFewElements)
    return false;
  SmallVector<unsigned> stored =
      space.listLoops(computed.lookup(array).access.position);
  auto getSize = [&](unsigned loop) {
    Size size = space.resolve(space.getLoops()[loop].size);
    return size.isStatic() ? size.getConstant() : kShortestRun;
  };
  for (const Index &index : productLoops) {
    SmallVector<unsigned> parts = space.listLoops(index);
    if (stored.empty() || !llvm::is_contained(parts, stored.back()))
      continue;
    int64_t run = 1;
    size_t count = 0;
    for (auto [own, part] :
         llvm::zip(llvm::reverse(stored),
                   llvm::reverse(llvm::make_range(
                       parts.begin(), llvm::find(parts, stored.back()) + 1)))) {
      if (own != part || run >= kShortestRun)
        break;
      run *= getSize(part);
      ++count;
    }
    return run < kShortestRun && count < parts.size();
  }
  return false;
}
