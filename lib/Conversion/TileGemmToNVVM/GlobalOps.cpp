//===- GlobalOps.cpp - Accesses to global memory --------------------------===//
//
// NVVM has no predicated load or store. Branches would do, but they cut the
// main loop into blocks that LLVM then moves the loads out of.
//
//===----------------------------------------------------------------------===//

#include "Addressing.h"
#include "Lowerings.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {
/// The vectors in which a fragment goes to or from a matrix.
struct Vectors {
  Vectors(Builder &builder, FragmentType type, MemRefType matrix, int alignment)
      : layout(type.getLayout()),
        width(layout.getVectorWidth(getContiguousDim(matrix).value_or(kCol),
                                    getMaxVectorWidth(matrix, alignment))) {
    int bytes = width * getSizeInBytes(type.getElementType());
    unit = getAccessUnit(builder, bytes);
    numUnits = bytes / getSizeInBytes(unit);
  }

  int size() const { return layout.getNumRegisters() / width; }
  Coord getOffset(int index) const {
    return evaluate(layout.reg, index * width);
  }

  /// Such as ".v4.b32".
  std::string getSuffix() const {
    return (numUnits > 1 ? ".v" + std::to_string(numUnits) : "") + ".b" +
           std::to_string(unit.getIntOrFloatBitWidth());
  }
  /// Such as "{$0, $1, $2, $3}".
  std::string getRegisters() const {
    std::string text;
    for (int i = 0; i < numUnits; ++i)
      text += (i ? ", $" : "$") + std::to_string(i);
    return numUnits > 1 ? "{" + text + "}" : text;
  }
  /// PTX's narrowest register has 16 bits.
  Type getRegisterType() const {
    return unit.isInteger(8) ? IntegerType::get(unit.getContext(), 16) : unit;
  }
  std::string getConstraints(StringRef prefix) const {
    std::string text;
    for (int i = 0; i < numUnits; ++i)
      text += prefix.str() + (unit.isInteger(32) ? "r," : "h,");
    return text + "l,b";
  }

  RegisterLayout layout;
  int width;
  Type unit;
  int numUnits;
};
} // namespace

/// Appends the units of one vector, which are zeros unless `isInside`.
static void loadVector(ThreadBuilder &builder, const Vectors &vectors,
                       Value pointer, Value isInside,
                       SmallVectorImpl<Value> &units) {
  int count = vectors.numUnits;
  std::string text =
      llvm::formatv("@${0} ld.global{1} {2}, [${3}];", count + 1,
                    vectors.getSuffix(), vectors.getRegisters(), count);
  // The results are tied to zeros, which a masked load leaves in place.
  std::string constraints = vectors.getConstraints("=");
  for (int i = 0; i < count; ++i)
    constraints += "," + std::to_string(i);
  Type type = vectors.getRegisterType();
  SmallVector<Value> inputs = {pointer, isInside};
  inputs.append(count, arith::ConstantIntOp::create(builder, type, 0));
  for (Value loaded : builder.explode(builder.inlinePtx(
           builder.getAggregateType(type, count), text, constraints, inputs)))
    units.push_back(type == vectors.unit ? loaded
                                         : arith::TruncIOp::create(
                                               builder, vectors.unit, loaded));
}

static Lowered lowerGather(ThreadBuilder &builder, GatherOp op,
                           Operands<GatherOp> operands) {
  Vectors elements(builder, op.getType(), op.getSource().getType(),
                   /*alignment=*/1);
  SmallVector<Value> units;
  for (auto [row, col] :
       llvm::zip_equal(operands.getRows(), operands.getCols())) {
    SmallVector<Value> indices = getScalars(operands.getIndices());
    indices.append({row, col});
    GlobalAddresses address(builder, operands.getSource().front(), indices,
                            RegisterLayout());
    Value pointer = address.getPointer({});
    loadVector(builder, elements, pointer, address.isInside({}), units);
  }
  return {builder.pack(units)};
}

static Lowered lowerLoad(ThreadBuilder &builder, LoadOp op,
                         Operands<LoadOp> operands) {
  Vectors vectors(builder, op.getType(), op.getSource().getType(),
                  op.getAlignment());
  GlobalAddresses addresses(builder, operands.getSource().front(),
                            getScalars(operands.getIndices()), vectors.layout);
  int count = vectors.numUnits;

  // A repeated element comes from the first of its places, which is inside the
  // matrix if any is.
  SmallVector<int64_t> strides =
      op.getSource().getType().getStridesAndOffset().first;
  SmallVector<Value> units;
  for (int i = 0; i < vectors.size(); ++i) {
    Coord offset = vectors.getOffset(i), first = offset;
    for (int dim : {kRow, kCol})
      if (op.getAnyEdges() && strides[strides.size() - 2 + dim] == 0)
        first[dim] = 0;
    if (first != offset) {
      int earlier = *vectors.layout.findRegister(first) / vectors.width * count;
      units.append(llvm::to_vector(ArrayRef(units).slice(earlier, count)));
      continue;
    }
    Value pointer = addresses.getPointer(offset);
    loadVector(builder, vectors, pointer, addresses.isInside(offset), units);
  }
  return {builder.pack(units)};
}

static void lowerStore(ThreadBuilder &builder, StoreOp op,
                       Operands<StoreOp> operands) {
  Vectors vectors(builder, op.getValue().getType(), op.getTarget().getType(),
                  op.getAlignment());
  GlobalAddresses addresses(builder, operands.getTarget().front(),
                            getScalars(operands.getIndices()), vectors.layout);
  int count = vectors.numUnits;
  std::string text =
      llvm::formatv("@${0} st.global{1} [${2}], {3};", count + 1,
                    vectors.getSuffix(), count, vectors.getRegisters());
  SmallVector<Value> units =
      builder.unpack(operands.getValue(), vectors.unit, vectors.size() * count);
  Value isWriter = builder.isFirstHolder(vectors.layout);

  for (int i = 0; i < vectors.size(); ++i) {
    SmallVector<Value> inputs;
    for (Value unit : ArrayRef(units).slice(i * count, count))
      inputs.push_back(builder.wrap(unit).to(vectors.getRegisterType()));
    Coord offset = vectors.getOffset(i);
    Int inside = addresses.isInside(offset);
    inputs.append(
        {addresses.getPointer(offset), isWriter ? inside & isWriter : inside});
    builder.inlinePtx(Type(), text, vectors.getConstraints(""), inputs);
  }
}

static void lowerAsyncCopy(ThreadBuilder &builder, AsyncCopyOp op,
                           Operands<AsyncCopyOp> operands) {
  RegisterLayout layout = op.getLayout().getValue();
  SharedTile tile = op.getTile().getType().getTile();
  GlobalAddresses sources(builder, operands.getSource().front(),
                          getScalars(operands.getIndices()), layout,
                          toCoord(op.getOffset()));
  SharedAddresses targets(builder, operands.getTile().front(), tile,
                          layout.lane, layout.warp);
  int width = op.getVectorWidth(), bytes = width * tile.elementBytes;
  // Only whole vectors may bypass L1.
  auto cache = bytes == kMaxVectorBytes ? NVVM::LoadCacheModifierKind::CG
                                        : NVVM::LoadCacheModifierKind::CA;

  Value isCopier = builder.isFirstHolder(layout);
  if (op.getTile().getDefiningOp<AcquireOp>().getRing().getType().usesTma()) {
    Int isFirst = builder.getWarp() < layout.getNumWarps();
    isCopier = isCopier ? isFirst & isCopier : isFirst;
  }
  builder.onlyIf(isCopier, [&] {
    for (int reg = 0; reg < layout.getNumRegisters(); reg += width) {
      Coord offset = toCoord(op.getOffset()) + evaluate(layout.reg, reg);
      Value target = targets.getPointer(offset),
            source = sources.getPointer(offset);
      // LLVM would make a select for each edge. ptxas turns a single one into
      // the copy's predicate.
      Value bytesRead =
          buildPurePtx(builder, builder.getI32Type(),
                       llvm::formatv("selp.b32 $0, {0}, 0, $1;", bytes).str(),
                       "=r,b", Value(sources.isInside(offset)));
      NVVM::CpAsyncOp::create(builder, target, source, bytes, cache, bytesRead);
    }
  });
}

void mlir::tilegemm::addGlobalLowerings(Lowerings &lowerings) {
  lowerings.add(lowerLoad);
  lowerings.add(lowerGather);
  lowerings.add(lowerStore);
  lowerings.add(lowerAsyncCopy);
}
