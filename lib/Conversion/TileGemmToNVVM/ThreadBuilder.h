//===- ThreadBuilder.h - Code for one thread --------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_THREADBUILDER_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_THREADBUILDER_H

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Utils.h"

namespace mlir::tilegemm {

/// What a kernel computes once, at its entry.
struct KernelContext {
  const Gpu &gpu;
  Value lane;
  /// In the block, whatever the role.
  Value warp;
  Value sharedMemory;
};

/// A position in a tile, known at run time.
using IntCoord = std::array<Int, 2>;

/// Builds what each thread does for one op.
class ThreadBuilder : public ImplicitLocOpBuilder {
public:
  ThreadBuilder(Operation *op, OpBuilder &builder, const KernelContext &kernel)
      : ImplicitLocOpBuilder(op->getLoc(), builder), kernel(kernel),
        role(getRole(op)) {}

  Int wrap(Value value) { return {*this, value}; }
  Int constant(int value) { return Int::get(*this, value); }
  Int getLane() { return wrap(kernel.lane); }
  /// Within the role's group.
  Int getWarp() {
    Int warp = wrap(kernel.warp) - role.firstWarp;
    return role.numGroups > 1 ? warp % role.numWarps : warp;
  }
  Int getGroup() {
    return role.numGroups > 1
               ? (wrap(kernel.warp) - role.firstWarp) / role.numWarps
               : constant(0);
  }

  /// `origin` plus what the digits make of `index`.
  IntCoord evaluate(const Digits &digits, Int index, IntCoord origin);
  /// `origin` plus this thread's lane and warp digits.
  IntCoord locateThread(const Digits &lane, const Digits &warp,
                        Coord origin = {});
  /// Of the threads that hold the same elements, true in just one. Null if no
  /// two threads do.
  Value isFirstHolder(const RegisterLayout &layout);

  /// Runs `body` where `condition` holds; everywhere, if it is null.
  void onlyIf(Value condition, function_ref<void()> body);
  void inFirstWarps(int count, function_ref<void()> body);
  void inFirstWarp(function_ref<void()> body) { inFirstWarps(1, body); }
  /// Runs `body` in one thread of each warp or warpgroup, or of the whole role.
  /// It is always the same thread.
  void inOneThread(Scope scope, function_ref<void()> body);

  Value advance(Value pointer, Int::Rhs bytes);
  Int getUnswizzledOffset(const SharedTile &tile, IntCoord coord);

  /// Words to `count` elements and back.
  SmallVector<Value> unpack(ValueRange words, Type elementType, int count);
  SmallVector<Value> pack(ValueRange elements);
  SmallVector<Value> unpack(ValueRange words, FragmentType type) {
    return unpack(words, type.getElementType(),
                  type.getLayout().getNumRegisters());
  }
  Value bitcast(Value value, Type type);

  /// The fields of a struct, the elements of a vector, or else the value.
  SmallVector<Value> explode(Value aggregate);
  Value makeVector(ValueRange elements);
  /// A struct of `count` fields; a single one stands by itself.
  Type getAggregateType(Type field, int count);

  /// An instruction that NVVM lacks. It keeps its place among memory accesses.
  Value inlinePtx(Type result, StringRef text, StringRef constraints,
                  ValueRange operands);
  /// The same 32 bits, through empty assembly. LLVM can then move neither what
  /// computes them below this place, nor what uses them above it.
  Value pin(Value word) { return inlinePtx(word.getType(), "", "=r,0", word); }

  const KernelContext &kernel;
  Role role;
};

/// The `word` of the lane that `kind` makes of `source`. All lanes take part.
Value buildShuffle(ImplicitLocOpBuilder &builder, NVVM::ShflKind kind,
                   Value word, Int::Rhs source);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_THREADBUILDER_H
