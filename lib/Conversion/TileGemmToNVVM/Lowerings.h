//===- Lowerings.h - A function for each tile op ----------------*- C++ -*-===//
//
// The types become:
//
//     fragment      i32 words; they pack narrower elements in register order
//     pending       one struct of f32 for each wgmma instruction
//     shared, ring  a pointer to shared memory
//     cursor        the stage and the parity of the lap, as i32
//     tensor_map    a pointer to the kernel's parameter
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_LOWERINGS_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_LOWERINGS_H

#include "ThreadBuilder.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tilegemm {

/// The replacement of each of an op's results.
using Lowered = SmallVector<SmallVector<Value>>;

template <typename Op>
using Operands = typename OpConversionPattern<Op>::OneToNOpAdaptor;

/// The values of operands whose types stay as they are.
inline SmallVector<Value> getScalars(ArrayRef<ValueRange> operands) {
  return llvm::map_to_vector(operands,
                             [](ValueRange values) { return values.front(); });
}

/// A lowered cursor.
struct Cursor {
  Cursor(ThreadBuilder &builder, ValueRange parts)
      : stage(builder, parts[0]), lap(builder, parts[1]) {}

  /// Of the lap, only the parity is kept.
  Int stage, lap;
};

/// Collects functions of the form `Lowered lower(ThreadBuilder &, Op,
/// Operands<Op>)`, or with a void result, as conversion patterns.
class Lowerings {
public:
  Lowerings(RewritePatternSet &patterns, const TypeConverter &converter,
            const KernelContext &kernel)
      : patterns(patterns), converter(converter), kernel(kernel) {}

  template <typename Result, typename Op>
  void add(Result (*lower)(ThreadBuilder &, Op, Operands<Op>)) {
    struct Pattern : OpConversionPattern<Op> {
      Pattern(const Lowerings &owner, decltype(lower) function)
          : OpConversionPattern<Op>(owner.converter,
                                    owner.patterns.getContext()),
            kernel(owner.kernel), function(function) {}

      LogicalResult
      matchAndRewrite(Op op, Operands<Op> operands,
                      ConversionPatternRewriter &rewriter) const override {
        ThreadBuilder builder(op, rewriter, kernel);
        if constexpr (std::is_void_v<Result>) {
          function(builder, op, operands);
          rewriter.eraseOp(op);
        } else {
          rewriter.replaceOpWithMultiple(op, function(builder, op, operands));
        }
        return success();
      }

      const KernelContext &kernel;
      decltype(lower) function;
    };
    patterns.add<Pattern>(*this, lower);
  }

private:
  RewritePatternSet &patterns;
  const TypeConverter &converter;
  const KernelContext &kernel;
};

void addClusterLowerings(Lowerings &lowerings);
void addExchangeLowerings(Lowerings &lowerings);
void addFragmentLowerings(Lowerings &lowerings);
void addGlobalLowerings(Lowerings &lowerings);
void addMmaLowerings(Lowerings &lowerings);
void addRingLowerings(Lowerings &lowerings);
void addSharedLowerings(Lowerings &lowerings);
void addSyncLowerings(Lowerings &lowerings);
void addTmaLowerings(Lowerings &lowerings);

/// Replaces `op` by a chain of branches on the warp index.
void lowerRoles(SpecializeOp op, const KernelContext &kernel);

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_LOWERINGS_H
