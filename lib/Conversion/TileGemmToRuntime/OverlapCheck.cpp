//===- OverlapCheck.cpp - An entry's call of tgrtCheckOverlap -------------===//

#include "OverlapCheck.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/TileGemm.h"
#include "tilegemm/Runtime/Abi.h"

using namespace mlir;
using namespace mlir::tilegemm;
using ::tilegemm::runtime::ArrayRole;

static SmallVector<ArrayRole> getRoles(DenseBoolArrayAttr written,
                                       FunctionType source) {
  SmallVector<ArrayRole> roles;
  for (auto [index, type] : llvm::enumerate(source.getInputs())) {
    bool isWritten =
        written && int64_t(index) < written.size() && written[index];
    roles.push_back(isa<TensorType>(type) ? ArrayRole::Tensor
                    : isWritten           ? ArrayRole::WrittenMemRef
                                          : ArrayRole::ReadMemRef);
  }
  return roles;
}

void mlir::tilegemm::checkOverlap(scf::ExecuteRegionOp sizes,
                                  FunctionType source,
                                  DenseBoolArrayAttr written,
                                  SmallVector<ArrayArgument> arrays,
                                  Symbols &symbols) {
  TypeRange resultTypes = source.getResults();
  SmallVector<ArrayRole> roles = getRoles(written, source);
  ImplicitLocOpBuilder builder(sizes.getLoc(), sizes->getNextNode());
  auto toValue = [&](OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
  };
  auto multiply = [&](int64_t factor, ArrayRef<OpFoldResult> others) {
    Value product = toValue(builder.getIndexAttr(factor));
    for (OpFoldResult other : others)
      product = builder.createOrFold<arith::MulIOp>(product, toValue(other));
    return product;
  };
  SmallVector<Value> words;
  auto add = [&](OpFoldResult value) {
    words.push_back(builder.createOrFold<arith::IndexCastOp>(
        builder.getI64Type(), toValue(value)));
  };
  auto addNumber = [&](int64_t value) { add(builder.getIndexAttr(value)); };

  addNumber(resultTypes.size());
  addNumber(arrays.size());
  ValueRange addresses =
      sizes->getBlock()->getArguments().take_back(resultTypes.size() + 1);
  ValueRange unread = sizes.getResults();
  for (auto [address, type] : llvm::zip(addresses, resultTypes)) {
    auto shaped = cast<ShapedType>(type);
    add(address);
    add(multiply(getStorageBytes(shaped.getElementType()),
                 getAsOpFoldResult(unread.take_front(shaped.getRank()))));
    unread = unread.drop_front(shaped.getRank());
  }
  assertNotNull(builder, addresses.back(),
                MemRefType::get(ShapedType::kDynamic, builder.getI8Type()),
                unread, "the workspace");
  add(addresses.back());
  add(unread.front());

  llvm::partition(arrays, [&](const ArrayArgument &array) {
    return roles[array.position] == ArrayRole::Tensor;
  });
  for (const ArrayArgument &array : arrays) {
    addNumber(array.position);
    addNumber(int64_t(roles[array.position]));
    add(array.address);
    addNumber(getStorageBytes(array.type.getElementType()));
    addNumber(isPacked(array.type) ? 1 : array.type.getRank());
    if (isPacked(array.type)) {
      add(multiply(1, array.sizes));
      addNumber(1);
    }
    for (auto [size, stride] : llvm::zip(array.sizes, array.strides)) {
      add(size);
      add(stride);
    }
  }
  Type status = builder.getI32Type();
  Value outcome = symbols.call(builder, "tgrtCheckOverlap", status,
                               ArrayRef(words).take_front(2),
                               ArrayRef(words).drop_front(2));
  cf::AssertOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, outcome,
                            arith::ConstantIntOp::create(builder, status, 0)),
      kRuntimeFailure);
}
