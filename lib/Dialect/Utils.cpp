//===- Utils.cpp - Questions about tilegemm IR ----------------------------===//

#include "tilegemm/Dialect/Utils.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::tilegemm;

bool mlir::tilegemm::isTileElement(Type type) {
  return (type.isSignlessInteger() || isa<FloatType>(type)) &&
         llvm::is_contained({8U, 16U, 32U, 64U}, type.getIntOrFloatBitWidth());
}

int mlir::tilegemm::getSizeInBytes(Type elementType) {
  return elementType.getIntOrFloatBitWidth() / 8;
}

StringRef mlir::tilegemm::getTypeName(Type elementType) {
  constexpr StringLiteral integers[] = {"i8", "i16", "i32", "i64"};
  if (elementType.isInteger())
    return integers[llvm::Log2_32(getSizeInBytes(elementType))];
  return elementType.getAbstractType().getName().split('.').second;
}

const InputType *mlir::tilegemm::getInputType(Type elementType) {
  return isTileElement(elementType) ? InputType::find(getTypeName(elementType))
                                    : nullptr;
}

Type mlir::tilegemm::getSumType(Type elementType) {
  const InputType &type = *getInputType(elementType);
  Builder types(elementType.getContext());
  if (type.isInteger)
    return types.getIntegerType(type.sumBits);
  return type.sumBits == 64 ? types.getF64Type() : types.getF32Type();
}

bool mlir::tilegemm::isMatrix(MemRefType type) {
  return type.getRank() >= 2 && isTileElement(type.getElementType()) &&
         !type.getMemorySpace();
}

bool mlir::tilegemm::isInGlobalMemory(BaseMemRefType type) {
  Attribute space = type.getMemorySpace();
  if (auto number = dyn_cast_or_null<IntegerAttr>(space))
    return number.getValue() == unsigned(NVVM::NVVMMemorySpace::Global);
  if (auto named = dyn_cast_or_null<NVVM::NVVMMemorySpaceAttr>(space))
    return named.getValue() == NVVM::NVVMMemorySpace::Global;
  return !space || space == gpu::AddressSpaceAttr::get(
                                type.getContext(), gpu::AddressSpace::Global);
}

Value mlir::tilegemm::getStreamArgument(Region *region) {
  if (auto function = region->getParentOfType<FunctionOpInterface>())
    for (BlockArgument argument : function.getArguments())
      if (function.getArgAttr(argument.getArgNumber(),
                              TileGemmDialect::kStreamAttrName))
        return argument;
  return {};
}

std::optional<int> mlir::tilegemm::getContiguousDim(MemRefType type) {
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  bool rows = strides[type.getRank() - 2] == 1, cols = strides.back() == 1;
  if (rows && (!cols || type.getShape().back() == 1))
    return kRow;
  // Nothing of an empty matrix is accessed, so any layout describes it.
  return cols || llvm::is_contained(type.getShape(), 0) ? std::optional(kCol)
                                                        : std::nullopt;
}

int mlir::tilegemm::getMaxVectorWidth(MemRefType type, int alignment) {
  if (!getContiguousDim(type))
    return 1;
  return std::max(1, alignment / getSizeInBytes(type.getElementType()));
}

SmallVector<Value> mlir::tilegemm::getTileValues(Value ring, unsigned index) {
  SmallVector<Value> values;
  for (Operation *user : ring.getUsers())
    if (isa<AcquireOp, WaitOp>(user))
      values.push_back(user->getResult(index));
  return values;
}

OperandSet mlir::tilegemm::findMmaOperands(Value value) {
  OperandSet found = OperandSet::None;
  SetVector<Value> values;
  values.insert(value);
  for (size_t i = 0; i < values.size(); ++i)
    for (OpOperand &use : values[i].getUses()) {
      auto mma = dyn_cast<MmaOp>(use.getOwner());
      if (mma && &use != &mma.getAccumulatorMutable())
        found = found |
                (&use == &mma.getBMutable() ? OperandSet::B : OperandSet::A);
      else if (!mma && use.getOwner()->getNumResults() != 0 &&
               isa<FragmentType>(use.getOwner()->getResult(0).getType()))
        values.insert_range(use.getOwner()->getResults());
    }
  return found;
}

int mlir::tilegemm::countAsyncWarps(TypedValue<RingType> ring) {
  int count = 0;
  if (ring.getType().usesTma())
    for (Operation *acquire : ring.getUsers())
      for (Operation *user : acquire->getUsers())
        if (auto copy = dyn_cast<AsyncCopyOp>(user))
          count = std::max(count, copy.getLayout().getValue().getNumWarps());
  return count;
}

std::optional<SmallVector<int>>
mlir::tilegemm::findPieceRegisters(FragmentType whole, FragmentType piece,
                                   ArrayRef<int32_t> offset) {
  RegisterLayout outer = whole.getLayout(), inner = piece.getLayout();
  SmallVector<int> registers;
  for (int reg = 0; reg < inner.getNumRegisters(); ++reg) {
    std::optional<int> found =
        outer.findRegister(toCoord(offset) + evaluate(inner.reg, reg));
    if (!found)
      return std::nullopt;
    registers.push_back(*found);
  }
  return registers;
}

static gpu::GPUFuncOp getKernel(Operation *op) {
  if (auto kernel = dyn_cast<gpu::GPUFuncOp>(op))
    return kernel;
  return op->getParentOfType<gpu::GPUFuncOp>();
}

llvm::MapVector<gpu::GPUFuncOp, SmallVector<LaunchOp>>
mlir::tilegemm::collectKernels(Operation *root) {
  llvm::MapVector<gpu::GPUFuncOp, SmallVector<LaunchOp>> kernels;
  SymbolTableCollection symbols;
  root->walk([&](Operation *op) {
    if (auto launch = dyn_cast<LaunchOp>(op))
      kernels[symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
                  op, launch.getKernel())]
          .push_back(launch);
    else if (isa_and_nonnull<TileGemmDialect>(op->getDialect()) ||
             op->hasAttr(TileGemmDialect::kConfigAttrName))
      kernels[getKernel(op)];
  });
  kernels.erase(gpu::GPUFuncOp());
  return kernels;
}

LogicalResult mlir::tilegemm::forEachKernel(
    Operation *root, function_ref<LogicalResult(gpu::GPUFuncOp)> action) {
  for (auto &[kernel, launches] : collectKernels(root))
    if (failed(action(kernel)))
      return failure();
  return success();
}

Config mlir::tilegemm::getKernelConfig(Operation *op) {
  gpu::GPUFuncOp kernel = getKernel(op);
  if (!kernel)
    return Config();
  auto attr =
      kernel->getAttrOfType<ConfigAttr>(TileGemmDialect::kConfigAttrName);
  return attr ? attr.getValue() : Config();
}

bool mlir::tilegemm::hasFinalStores(Operation *op) {
  return getKernel(op)->hasAttr(TileGemmDialect::kFinalStoresAttrName);
}

bool mlir::tilegemm::isInHelper(Operation *op) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  return function && !isa<gpu::GPUFuncOp>(function) &&
         isa_and_nonnull<gpu::GPUModuleOp>(function->getParentOp());
}

void mlir::tilegemm::setKernelConfig(gpu::GPUFuncOp kernel,
                                     const Config &config) {
  kernel->setAttr(TileGemmDialect::kConfigAttrName,
                  ConfigAttr::get(kernel.getContext(), config));
}

int mlir::tilegemm::getNumWarps(gpu::GPUFuncOp kernel) {
  std::optional<ArrayRef<int32_t>> size = kernel.getKnownBlockSize();
  if (!size || size->size() != 3 || (*size)[1] != 1 || (*size)[2] != 1 ||
      (*size)[0] % kWarpSize != 0 || (*size)[0] < 0 ||
      (*size)[0] > kMaxWarpsPerBlock * kWarpSize)
    return 0;
  return (*size)[0] / kWarpSize;
}

int mlir::tilegemm::getClusterSize(gpu::GPUFuncOp kernel) {
  std::optional<ArrayRef<int32_t>> size = kernel.getKnownClusterSize();
  return size && !size->empty() ? size->front() : 1;
}

Role mlir::tilegemm::getRole(Operation *op) {
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (auto specialize = dyn_cast<SpecializeOp>(region->getParentOp())) {
      unsigned index = region->getRegionNumber();
      return {index, specialize.getFirstWarp(index),
              specialize.getWarps()[index], specialize.getNumGroups(index)};
    }
  gpu::GPUFuncOp kernel = getKernel(op);
  return {std::nullopt, 0, kernel ? getNumWarps(kernel) : 0};
}

SetVector<Value> mlir::tilegemm::getUsedValues(Operation *op) {
  SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

bool mlir::tilegemm::isScalarCode(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  auto isAllowed = [&](Operation *inner) {
    if (!llvm::all_of(inner->getResultTypes(), isScalar))
      return false;
    if (isa<memref::DimOp, memref::LoadOp, tensor::DimOp, tensor::ExtractOp>(
            inner))
      return true;
    return llvm::all_of(inner->getOperandTypes(), isScalar) &&
           (isa<cf::AssertOp, scf::ForOp, scf::IfOp>(inner) ||
            (inner->getNumRegions() == 0 && isMemoryEffectFree(inner)));
  };
  return !op->walk([&](Operation *inner) {
              return WalkResult(success(isAllowed(inner)));
            }).wasInterrupted();
}
