//===- ConvertToRuntime.cpp - Host ops as calls of the runtime ------------===//
//
// Memrefs keep their types, so that the rest of the module can be lowered later
// and by anyone. They are opened by a cast to upstream's descriptor, which that
// lowering cancels.
//
//===----------------------------------------------------------------------===//

#include "Destructor.h"
#include "Streams.h"
#include "Symbols.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferUtils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"
#include "tilegemm/Runtime/Abi.h"
#include "tilegemm/Runtime/Device.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_CONVERTTORUNTIMEPASS
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

namespace {

/// A memref, as 64-bit words.
struct OpenMemRef {
  Value aligned, offset;
  SmallVector<Value> sizes, strides;
};

class RuntimeLowering {
public:
  explicit RuntimeLowering(ModuleOp module)
      : symbols(module), streams(module, symbols),
        converter(module.getContext()),
        builder(module.getLoc(), module.getContext()),
        wordType(builder.getI64Type()),
        pointerType(builder.getType<LLVM::LLVMPointerType>()) {}

  LogicalResult lower(LaunchOp launch);
  void lower(BufferOp buffer);
  /// The result is null if the global stays on the host.
  BufferOp upload(memref::GetGlobalOp get);
  void eraseLaunchedBinaries();

private:
  void moveTo(Operation *op) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
  }
  Value constant(int64_t value) {
    return LLVM::ConstantOp::create(builder, wordType, value);
  }
  Value reinterpret(Value value, Type type) {
    return UnrealizedConversionCastOp::create(builder, type, value)
        .getResult(0);
  }
  Value toWord(Value scalar);
  OpenMemRef open(Value memref);

  runtime::ParameterRecord addTensorMap(TensorMapOp map,
                                        SmallVectorImpl<Value> &words);
  Value getDeviceAddress(memref::GetGlobalOp get);
  FailureOr<LLVM::GlobalOp> getRecord(LaunchOp launch,
                                      ArrayRef<int32_t> integers);

  Symbols symbols;
  Streams streams;
  LLVMTypeConverter converter;
  ImplicitLocOpBuilder builder;
  Type wordType, pointerType;
  llvm::MapVector<gpu::BinaryOp, LLVM::GlobalOp> images;
  DenseMap<std::pair<Attribute, Attribute>, LLVM::GlobalOp> kernels;
  DenseMap<Attribute, LLVM::GlobalOp> constants;
};

struct ConvertToRuntime
    : mlir::tilegemm::impl::ConvertToRuntimePassBase<ConvertToRuntime> {
  void runOnOperation() override;
};

} // namespace

Value RuntimeLowering::toWord(Value scalar) {
  if (scalar.getType().isIndex())
    return builder.createOrFold<arith::IndexCastOp>(wordType, scalar);
  Type bits = builder.getIntegerType(scalar.getType().getIntOrFloatBitWidth());
  if (isa<FloatType>(scalar.getType()))
    scalar = arith::BitcastOp::create(builder, bits, scalar);
  else if (scalar.getType() != bits)
    scalar = reinterpret(scalar, bits);
  return bits == wordType ? scalar
                          : arith::ExtUIOp::create(builder, wordType, scalar);
}

OpenMemRef RuntimeLowering::open(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  MemRefDescriptor fields(reinterpret(memref, converter.convertType(type)));
  Location loc = builder.getLoc();
  auto [strides, offset] = type.getStridesAndOffset();
  OpenMemRef result;
  result.aligned = LLVM::PtrToIntOp::create(builder, wordType,
                                            fields.alignedPtr(builder, loc));
  result.offset = ShapedType::isStatic(offset) ? constant(offset)
                                               : fields.offset(builder, loc);
  for (auto [dim, size, stride] : llvm::enumerate(type.getShape(), strides)) {
    result.sizes.push_back(ShapedType::isStatic(size)
                               ? constant(size)
                               : fields.size(builder, loc, dim));
    result.strides.push_back(ShapedType::isStatic(stride)
                                 ? constant(stride)
                                 : fields.stride(builder, loc, dim));
  }
  return result;
}

static runtime::TensorMapElement getElement(TensorMapOp map) {
  using Element = runtime::TensorMapElement;
  switch (getSizeInBytes(map.getType().getBox().getElementType())) {
  case 1:
    return Element::UInt8;
  case 2:
    return Element::UInt16;
  case 4:
    return map.getTf32() ? Element::TFloat32 : Element::UInt32;
  default:
    return Element::UInt64;
  }
}

runtime::ParameterRecord
RuntimeLowering::addTensorMap(TensorMapOp map, SmallVectorImpl<Value> &words) {
  SharedTile box = map.getType().getBox().getTile();
  int rank = map.getType().getRank(), inner = box.layout.contiguousDim;
  SmallVector<int> order = {rank - 2 + inner, rank - 1 - inner};
  llvm::append_range(order, llvm::reverse(llvm::seq(rank - 2)));

  OpenMemRef matrix = open(map.getMatrix());
  words.push_back(LLVM::AddOp::create(
      builder, matrix.aligned,
      LLVM::MulOp::create(builder, matrix.offset, constant(box.elementBytes))));
  for (ArrayRef<Value> values : {matrix.sizes, matrix.strides})
    for (int dim : order)
      words.push_back(values[dim]);
  return {rank,
          int32_t(getElement(map)),
          box.layout.swizzleBytes,
          {box.shape[inner], box.shape[1 - inner]},
          map.getLast()};
}

FailureOr<LLVM::GlobalOp>
RuntimeLowering::getRecord(LaunchOp launch, ArrayRef<int32_t> integers) {
  SymbolRefAttr name = launch.getKernel();
  auto binary = symbols.lookup<gpu::BinaryOp>(name.getRootReference());
  auto object =
      binary ? cast<gpu::ObjectAttr>(binary.getObjects()[0]) : nullptr;
  if (!object || object.getFormat() != gpu::CompilationTarget::Assembly)
    return launch.emitOpError(
        "needs a gpu.binary of PTX; run tg-emit-ptx first");

  LLVM::GlobalOp &image = images[binary];
  if (!image)
    image = symbols.addRecord(
        binary.getLoc(), "image",
        {symbols.getString(binary.getLoc(), object.getObject()), /*cubin=*/{}},
        binary.getSymNameAttr());
  LLVM::GlobalOp &kernel =
      kernels[{name, builder.getDenseI32ArrayAttr(integers)}];
  Location loc = launch.getLoc();
  if (!kernel)
    kernel = symbols.addRecord(loc, "kernel",
                               {image,
                                symbols.getString(loc, name.getLeafReference()),
                                symbols.addIntegers(loc, integers)},
                               builder.getUnitAttr());
  return kernel;
}

/// Appends the integers that make up `records`.
template <typename Record>
static void append(SmallVectorImpl<int32_t> &integers,
                   ArrayRef<Record> records) {
  ArrayRef<int32_t> fields(reinterpret_cast<const int32_t *>(records.data()),
                           records.size() * sizeof(Record) / sizeof(int32_t));
  llvm::append_range(integers, fields);
}

LogicalResult RuntimeLowering::lower(LaunchOp launch) {
  if (!launch.getThreads())
    return launch.emitOpError("needs 'threads', which tg-convert-to-nvvm sets");
  moveTo(launch);
  SmallVector<Value> words;
  for (Value size : launch.getBlocks())
    words.push_back(toWord(size));
  while (words.size() < 3)
    words.push_back(constant(1));

  SmallVector<runtime::ParameterRecord> parameters;
  for (Value argument : launch.getArgs()) {
    if (isa<TensorMapType>(argument.getType())) {
      auto map = argument.getDefiningOp<TensorMapOp>();
      if (!map)
        return launch.emitOpError("needs each tensor map to come straight from "
                                  "a tilegemm.tensor_map");
      parameters.push_back(addTensorMap(map, words));
      continue;
    }
    size_t before = words.size();
    if (isa<MemRefType>(argument.getType())) {
      OpenMemRef memref = open(argument);
      words.append({memref.aligned, memref.aligned, memref.offset});
      words.append(memref.sizes);
      words.append(memref.strides);
    } else {
      words.push_back(toWord(argument));
    }
    parameters.append(words.size() - before, runtime::ParameterRecord{});
  }

  SmallVector<int32_t> integers;
  append<runtime::LaunchRecord>(
      integers, runtime::LaunchRecord{
                    int32_t(*launch.getThreads()), int32_t(launch.getCluster()),
                    int32_t(launch.getSharedBytes()), launch.getPersistent(),
                    launch.getDependent(), int32_t(parameters.size())});
  append<runtime::ParameterRecord>(integers, parameters);
  FailureOr<LLVM::GlobalOp> record = getRecord(launch, integers);
  if (failed(record) || failed(streams.run(builder, launch, [&](Value stream) {
        Value kernel = LLVM::AddressOfOp::create(builder, *record);
        return symbols.call(builder, "tgrtLaunch", builder.getI32Type(),
                            {kernel, stream}, words);
      })))
    return failure();
  launch.erase();
  return success();
}

void RuntimeLowering::lower(BufferOp buffer) {
  moveTo(buffer);
  Location loc = buffer.getLoc();
  MemRefType type = buffer.getType();
  Value pointer = LLVM::IntToPtrOp::create(builder, pointerType,
                                           toWord(buffer.getAddress()));
  auto fields =
      MemRefDescriptor::poison(builder, loc, converter.convertType(type));
  fields.setAllocatedPtr(builder, loc, pointer);
  fields.setAlignedPtr(builder, loc, pointer);
  fields.setConstantOffset(builder, loc, 0);
  Value stride = constant(1);
  for (int64_t dim : llvm::reverse(llvm::seq(type.getRank()))) {
    Value size = type.isDynamicDim(dim)
                     ? toWord(buffer.getSizes()[type.getDynamicDimIndex(dim)])
                     : constant(type.getDimSize(dim));
    fields.setSize(builder, loc, dim, size);
    fields.setStride(builder, loc, dim, stride);
    if (dim > 0)
      stride = LLVM::MulOp::create(builder, stride, size);
  }
  buffer.replaceAllUsesWith(reinterpret(fields, type));
  buffer.erase();
}

/// All memory of an entry is on the device. Elsewhere the uses must show it.
static bool isForKernels(Value memref) {
  auto function = memref.getParentRegion()->getParentOfType<func::FuncOp>();
  if (function && function->hasAttr(kEntryAttrName))
    return true;
  bool launched = false, touched = false;
  forEachAccess(memref, [&](OpOperand &use) {
    if (isa<LaunchOp>(use.getOwner()))
      launched = true;
    else if (!isa<memref::DimOp, memref::ExtractAlignedPointerAsIndexOp>(
                 use.getOwner()))
      touched = true;
  });
  return launched && !touched;
}

/// An exported entry ends with its stream, which a companion lacks.
static bool isCompanion(func::FuncOp function) {
  if (!function || !function->getAttrOfType<UnitAttr>(kEntryAttrName))
    return false;
  return !getStreamArgument(&function.getBody());
}

BufferOp RuntimeLowering::upload(memref::GetGlobalOp get) {
  auto global = symbols.lookup<memref::GlobalOp>(get.getNameAttr().getAttr());
  MemRefType type = get.getType();
  if (!global || !global.getConstant() || !isPacked(type) ||
      type.getMemorySpace() || !isForKernels(get))
    return nullptr;

  moveTo(get);
  // Sizes do not depend on where a constant is, and must need no device.
  Value address = isCompanion(get->getParentOfType<func::FuncOp>())
                      ? constant(kMaxVectorBytes)
                      : getDeviceAddress(get);
  auto buffer = BufferOp::create(
      builder, type,
      arith::IndexCastOp::create(builder, builder.getIndexType(), address),
      ValueRange());
  get.replaceAllUsesWith(buffer.getResult());
  get.erase();
  return buffer;
}

Value RuntimeLowering::getDeviceAddress(memref::GetGlobalOp get) {
  LLVM::GlobalOp &cache = constants[get.getNameAttr()];
  if (!cache)
    cache =
        symbols.addRecord(get.getLoc(), "constant", {}, builder.getUnitAttr());
  MemRefType type = get.getType();
  MemRefDescriptor host(reinterpret(builder.clone(*get)->getResult(0),
                                    converter.convertType(type)));
  Value address =
      symbols.call(builder, "tgrtGetConstant", wordType,
                   {LLVM::AddressOfOp::create(builder, cache),
                    host.alignedPtr(builder, get.getLoc()),
                    constant(type.getNumElements() *
                             getStorageBytes(type.getElementType()))});
  assertSuccess(builder, LLVM::ICmpPredicate::ne, address);
  return address;
}

void RuntimeLowering::eraseLaunchedBinaries() {
  for (auto [binary, image] : images)
    symbols.erase(binary);
}

/// Left to the module's own bufferisation, these would be in host memory.
static void makeGlobalsOfTensorConstants(ModuleOp module) {
  SymbolTableCollection tables;
  module.walk([&](bufferization::ToBufferOp toBuffer) {
    auto constant = toBuffer.getTensor().getDefiningOp<arith::ConstantOp>();
    auto type = dyn_cast<MemRefType>(toBuffer.getType());
    if (!constant || !type || !isPacked(type) || type.getMemorySpace() ||
        toBuffer->getParentOfType<ModuleOp>() != module ||
        !isForKernels(toBuffer))
      return;
    FailureOr<memref::GlobalOp> global =
        bufferization::getGlobalFor(constant, tables, kMaxVectorBytes);
    if (failed(global))
      return;
    IRRewriter(toBuffer).replaceOpWithNewOp<memref::GetGlobalOp>(
        toBuffer, type, global->getName());
    if (constant.use_empty())
      constant.erase();
  });
}

void ConvertToRuntime::runOnOperation() {
  llvm::for_each(getEntries(getOperation()), dropTokens);
  makeGlobalsOfTensorConstants(getOperation());
  SmallVector<memref::GetGlobalOp> globals;
  SmallVector<LaunchOp> launches;
  SmallVector<TensorMapOp> maps;
  SmallVector<BufferOp> buffers;
  getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != getOperation() && op->hasTrait<OpTrait::SymbolTable>())
      return WalkResult::skip();
    TypeSwitch<Operation *>(op)
        .Case([&](memref::GetGlobalOp get) { globals.push_back(get); })
        .Case([&](LaunchOp launch) { launches.push_back(launch); })
        .Case([&](TensorMapOp map) { maps.push_back(map); })
        .Case([&](BufferOp buffer) { buffers.push_back(buffer); });
    return WalkResult::advance();
  });

  RuntimeLowering lowering(getOperation());
  for (memref::GetGlobalOp get : globals)
    if (BufferOp buffer = lowering.upload(get))
      buffers.push_back(buffer);
  for (LaunchOp launch : launches)
    if (failed(lowering.lower(launch)))
      return signalPassFailure();
  for (TensorMapOp map : maps) {
    if (!map.use_empty()) {
      map.emitOpError("can only be an argument of a tilegemm.launch");
      return signalPassFailure();
    }
    map.erase();
  }
  for (BufferOp buffer : buffers)
    lowering.lower(buffer);
  lowering.eraseLaunchedBinaries();
  addDestructor(getOperation());
}
