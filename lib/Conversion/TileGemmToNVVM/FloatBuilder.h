//===- FloatBuilder.h - Conversions that round once -------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_FLOATBUILDER_H
#define TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_FLOATBUILDER_H

#include "tilegemm/Dialect/Arithmetic.h"
#include "tilegemm/Dialect/Utils.h"

namespace mlir::tilegemm {

inline unsigned getWidth(Value value) {
  return value.getType().getIntOrFloatBitWidth();
}

inline const llvm::fltSemantics &getSemantics(Type type) {
  return cast<FloatType>(type).getFloatSemantics();
}

inline int getFractionBits(Type type) {
  return APFloat::semanticsPrecision(getSemantics(type)) - 1;
}

inline int getBias(Type type) {
  return 1 - APFloat::semanticsMinExponent(getSemantics(type));
}

/// Builds conversions with the results of `APFloat`: from the target's
/// instructions where it has them, and otherwise from integer arithmetic.
class FloatBuilder : public ImplicitLocOpBuilder {
public:
  /// Without a `gpu`, the code is for the host.
  FloatBuilder(Operation *op, const Gpu *gpu)
      : ImplicitLocOpBuilder(op->getLoc(), op), gpu(gpu) {}

  /// Whether LLVM cannot compute with this float. For 16 bits, the host would
  /// call functions that only a recent libgcc has.
  bool isEmulated(Type type) const {
    return isa<FloatType>(type) &&
           type.getIntOrFloatBitWidth() <= (gpu ? 8 : 16);
  }

  /// Between any two float types.
  Value
  convert(Value value, Type type,
          arith::RoundingMode mode = arith::RoundingMode::to_nearest_even);
  /// From an integer of up to 64 bits.
  Value convertInteger(Value value, Type type, bool isSigned);
  /// Extends an integer or an index to at least 32 bits.
  Int widenInteger(Value value, bool isSigned);
  /// Takes as many of the low bits as `type` has.
  Value narrowInteger(Value value, Type type);

  Value constant(Type type, double value) {
    return arith::ConstantOp::create(*this, getFloatAttr(type, value));
  }
  Int compare(arith::CmpFPredicate predicate, Value lhs, Value rhs) {
    return {*this, arith::CmpFOp::create(*this, predicate, lhs, rhs)};
  }
  /// In an i32 or an i64.
  Int getBits(Value value);
  Value fromBits(Value bits, Type type);

  const Gpu *const gpu;

private:
  bool hasFloat8Instruction(Type type) const;
  Value widenToF32(Value value);
  Value decode(Value value);
  Value encode(Value value, Type type, arith::RoundingMode mode);
  Value narrowToFloat8(Value value, Type type);
  Int roundIntegerToOdd(Int value, bool isSigned);
};

} // namespace mlir::tilegemm

#endif // TILEGEMM_LIB_CONVERSION_TILEGEMMTONVVM_FLOATBUILDER_H
