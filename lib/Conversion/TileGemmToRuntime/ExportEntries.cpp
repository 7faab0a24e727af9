//===- ExportEntries.cpp - Companions, and arguments that C can pass ------===//

#include "Arguments.h"
#include "OverlapCheck.h"
#include "Symbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Host.h"
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h"
#include "tilegemm/Dialect/TileGemm.h"

namespace mlir::tilegemm {
#define GEN_PASS_DEF_EXPORTENTRIESPASS
#include "tilegemm/Conversion/TileGemmToRuntime/Passes.h.inc"
} // namespace mlir::tilegemm

using namespace mlir;
using namespace mlir::tilegemm;

/// Gives `function` the type of its new arguments and of `count` sizes, and
/// drops the type that it had in the source.
static void markExported(func::FuncOp function, size_t count) {
  Builder builder(function);
  function->setAttr(kEntryAttrName, builder.getUnitAttr());
  function.setType(builder.getFunctionType(
      function.front().getArgumentTypes(),
      SmallVector<Type>(count, builder.getIndexType())));
}

/// A companion may be given null for every address.
static void eraseAssertionsOnAddresses(func::FuncOp companion) {
  DenseSet<Value> fromAddresses;
  companion.walk([&](Operation *op) {
    if (!isa<memref::ExtractAlignedPointerAsIndexOp>(op) &&
        llvm::none_of(op->getOperands(), [&](Value operand) {
          return fromAddresses.contains(operand);
        }))
      return;
    if (isa<cf::AssertOp>(op))
      op->erase();
    else if (op->getNumRegions() == 0)
      fromAddresses.insert_range(op->getResults());
  });
}

/// Only the workspace's size depends on where buffers lie.
static void eraseRuntimeCalls(func::FuncOp slice) {
  slice.walk([](LLVM::CallOp call) {
    if (call.getCallee().value_or("").starts_with("tgrt"))
      IRRewriter(call).replaceOpWithNewOp<arith::ConstantIntOp>(
          call, call.getResult().getType(), 0);
  });
}

/// A function of the entry's arguments that launches nothing, and gives `count`
/// of its results from `first` on.
static func::FuncOp sliceEntry(func::FuncOp entry, size_t first, size_t count) {
  auto exits = llvm::to_vector(entry.getOps<func::ReturnOp>());
  auto isConstant = [](Value value) {
    return matchPattern(value, m_Constant());
  };
  if (exits.size() == 1 &&
      llvm::all_of(exits[0].getOperands().slice(first, count), isConstant)) {
    func::FuncOp slice = entry.cloneWithoutRegions();
    auto builder = ImplicitLocOpBuilder::atBlockBegin(entry.getLoc(),
                                                      slice.addEntryBlock());
    SmallVector<Value> results;
    for (Value value : exits[0].getOperands().slice(first, count))
      results.push_back(builder.clone(*value.getDefiningOp())->getResult(0));
    func::ReturnOp::create(builder, results);
    return slice;
  }

  func::FuncOp slice = entry.clone();
  slice.walk([](LaunchOp launch) { launch.erase(); });
  eraseAssertionsOnAddresses(slice);
  if (first + count < entry.getNumResults())
    eraseRuntimeCalls(slice);
  for (auto exit : slice.getOps<func::ReturnOp>())
    exit->setOperands(llvm::to_vector(exit.getOperands().slice(first, count)));
  return slice;
}

/// Leaves a slice just its first `numArguments` arguments. The results and the
/// workspace get addresses that are aligned, and far from all others.
static void makeUpOutputs(func::FuncOp slice, size_t numArguments) {
  constexpr uint64_t first = uint64_t(1) << 62, step = uint64_t(1) << 47;
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(slice.getLoc(), &slice.front());
  for (auto [index, address] :
       llvm::enumerate(slice.getArguments().drop_front(numArguments)))
    address.replaceAllUsesWith(
        arith::ConstantIndexOp::create(builder, first + index * step));
  slice.front().eraseArguments(numArguments,
                               slice.getNumArguments() - numArguments);
}

/// Makes the entry find out all that it returns before it does anything else.
static scf::ExecuteRegionOp computeSizesFirst(func::FuncOp entry) {
  OwningOpRef<func::FuncOp> slice = sliceEntry(entry, 0, entry.getNumResults());
  auto builder = OpBuilder::atBlockBegin(&entry.front());
  auto sizes = scf::ExecuteRegionOp::create(builder, entry.getLoc(),
                                            entry.getResultTypes());
  for (auto exit : llvm::to_vector(slice->getOps<func::ReturnOp>()))
    IRRewriter(exit).replaceOpWithNewOp<scf::YieldOp>(exit, exit.getOperands());
  for (auto [own, given] :
       llvm::zip(slice->getArguments(), entry.getArguments()))
    own.replaceAllUsesWith(given);
  slice->front().eraseArguments(0, slice->getNumArguments());
  sizes.getRegion().takeBody(slice->getBody());
  return sizes;
}

static LogicalResult exportEntry(func::FuncOp entry, SymbolTable &symbols,
                                 Symbols &runtime) {
  auto attr = entry->getAttrOfType<TypeAttr>(kEntryAttrName);
  auto source = attr ? dyn_cast<FunctionType>(attr.getValue()) : nullptr;
  if (!source || entry.getNumResults() == 0 ||
      entry.getNumArguments() !=
          source.getNumInputs() + source.getNumResults() + 1)
    return emitError(entry.getLoc(), "an entry needs tg-bufferize-entries and "
                                     "tg-plan-workspace first, once each");

  dropTokens(entry);
  auto written =
      dyn_cast_or_null<DenseBoolArrayAttr>(entry->removeAttr(kWrittenAttrName));
  size_t numSizes = entry.getNumResults() - 1;
  for (auto [suffix, first, count] :
       {std::tuple(kWorkspaceSizeSuffix, numSizes, size_t(1)),
        std::tuple(kResultSizesSuffix, size_t(0), numSizes)}) {
    std::string name = (entry.getName() + suffix).str();
    if (Operation *other = symbols.lookup(name))
      return emitError(other->getLoc())
             << "rename this: a companion of @" << entry.getName()
             << " needs the name '" << name << "'";
    func::FuncOp companion = sliceEntry(entry, first, count);
    makeUpOutputs(companion, source.getNumInputs());
    companion.setName(name);
    symbols.insert(companion, std::next(entry->getIterator()));
    expandArguments(companion, source);
    markExported(companion, count);
  }

  scf::ExecuteRegionOp sizes = computeSizesFirst(entry);
  checkOverlap(sizes, source, written, expandArguments(entry, source), runtime);
  for (auto exit : entry.getOps<func::ReturnOp>())
    exit->setOperands({});
  markExported(entry, 0);
  Builder builder(entry);
  return entry.insertArgument(
      entry.getNumArguments(), builder.getType<LLVM::LLVMPointerType>(),
      builder.getDictionaryAttr(builder.getNamedAttr(
          TileGemmDialect::kStreamAttrName, builder.getUnitAttr())),
      entry.getLoc());
}

namespace {
struct ExportEntries
    : mlir::tilegemm::impl::ExportEntriesPassBase<ExportEntries> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    Symbols runtime(getOperation());
    for (func::FuncOp entry : getEntries(getOperation()))
      if (failed(exportEntry(entry, symbols, runtime)))
        return signalPassFailure();
  }
};
} // namespace
