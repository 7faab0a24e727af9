//===- Arguments.cpp - Arguments that C can pass --------------------------===//

#include "Arguments.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Dialect/StorageTypes.h"

using namespace mlir;
using namespace mlir::tilegemm;

namespace {

class ArgumentExpander {
public:
  /// A companion is often asked before any memory exists, so it does not check
  /// addresses.
  ArgumentExpander(func::FuncOp function, bool checksAddresses)
      : block(function.front()),
        builder(ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &block)),
        checksAddresses(checksAddresses) {}

  /// Adds the new arguments at the end, and returns what they stand for.
  Value expand(BlockArgument argument, const Twine &what);

  void checkAlignment(Value address, int64_t bytes, const Twine &what);

  /// Those that the function uses.
  SmallVector<ArrayArgument> arrays;

private:
  Value add(Type type) { return block.addArgument(type, builder.getLoc()); }
  Value constant(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  Value compare(arith::CmpIPredicate predicate, Value value) {
    return builder.createOrFold<arith::CmpIOp>(predicate, value, constant(0));
  }
  OpFoldResult addIfDynamic(int64_t value) {
    return ShapedType::isStatic(value)
               ? OpFoldResult(builder.getIndexAttr(value))
               : add(builder.getIndexType());
  }
  Value expandMemRef(ArrayArgument &array, const Twine &what);

  Block &block;
  ImplicitLocOpBuilder builder;
  bool checksAddresses;
};

} // namespace

void ArgumentExpander::checkAlignment(Value address, int64_t bytes,
                                      const Twine &what) {
  if (!checksAddresses || bytes == 1)
    return;
  Value rest = arith::AndIOp::create(builder, address, constant(bytes - 1));
  cf::AssertOp::create(
      builder, compare(arith::CmpIPredicate::eq, rest),
      (what + " must be aligned to " + Twine(bytes) + " bytes").str());
}

Value ArgumentExpander::expandMemRef(ArrayArgument &array, const Twine &what) {
  MemRefType type = array.type;
  Value address = array.address = add(builder.getIndexType());
  SmallVector<OpFoldResult> &sizes = array.sizes, &strides = array.strides;
  SmallVector<Value> dynamicSizes;
  for (int64_t size : type.getShape()) {
    sizes.push_back(addIfDynamic(size));
    if (auto value = dyn_cast<Value>(sizes.back())) {
      dynamicSizes.push_back(value);
      cf::AssertOp::create(builder, compare(arith::CmpIPredicate::sge, value),
                           (what + " has a negative size").str());
    }
  }
  if (checksAddresses)
    assertNotNull(builder, address, type, dynamicSizes, what);
  if (isPacked(type)) {
    checkAlignment(address, kMaxVectorBytes, what);
    return BufferOp::create(builder, type, address, dynamicSizes);
  }

  auto [staticStrides, staticOffset] = type.getStridesAndOffset();
  for (int64_t stride : staticStrides)
    strides.push_back(addIfDynamic(stride));

  // What is left of the address beyond its alignment goes into the offset.
  int64_t bytes = getStorageBytes(type.getElementType());
  OpFoldResult offset;
  if (ShapedType::isDynamic(staticOffset)) {
    checkAlignment(address, bytes, what);
    Value rest =
        arith::AndIOp::create(builder, address, constant(kMaxVectorBytes - 1));
    offset = builder.createOrFold<arith::DivUIOp>(rest, constant(bytes));
    address = arith::SubIOp::create(builder, address, rest);
  } else {
    offset = builder.getIndexAttr(staticOffset);
    address = builder.createOrFold<arith::SubIOp>(
        address, constant(uint64_t(staticOffset) * bytes));
    checkAlignment(address, kMaxVectorBytes,
                   what + (staticOffset ? ", less its offset," : ""));
  }
  Value base =
      BufferOp::create(builder, MemRefType::get({}, type.getElementType()),
                       address, ValueRange());
  return memref::ReinterpretCastOp::create(builder, type, base, offset, sizes,
                                           strides);
}

Value ArgumentExpander::expand(BlockArgument argument, const Twine &what) {
  builder.setLoc(argument.getLoc());
  if (auto memref = dyn_cast<MemRefType>(argument.getType())) {
    ArrayArgument array = {argument.getArgNumber(), /*address=*/{}, memref};
    Value expanded = expandMemRef(array, what);
    if (!argument.use_empty())
      arrays.push_back(array);
    return expanded;
  }
  // C has no floats this narrow.
  Type type = argument.getType();
  if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32)
    return arith::BitcastOp::create(
        builder, type,
        add(builder.getIntegerType(type.getIntOrFloatBitWidth())));
  return add(type);
}

SmallVector<ArrayArgument>
mlir::tilegemm::expandArguments(func::FuncOp function, FunctionType source) {
  Block &block = function.front();
  unsigned count = block.getNumArguments();
  ArgumentExpander expander(function, count > source.getNumInputs());
  for (unsigned i = 0; i < count; ++i) {
    BlockArgument argument = block.getArgument(i);
    bool isUsed = !argument.use_empty();
    Value value = expander.expand(argument, "argument " + Twine(i));
    argument.replaceAllUsesWith(value);
    if (i < source.getNumInputs() || !isUsed)
      continue;
    unsigned result = i - source.getNumInputs();
    std::string what = result < source.getNumResults()
                           ? "result " + std::to_string(result)
                           : "the workspace";
    expander.checkAlignment(value, kMaxVectorBytes, what);
  }
  block.eraseArguments(0, count);
  return expander.arrays;
}
