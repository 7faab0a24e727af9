//===- Arithmetic.h - Integer IR as C++ expressions -------------*- C++ -*-===//

#ifndef TILEGEMM_DIALECT_ARITHMETIC_H
#define TILEGEMM_DIALECT_ARITHMETIC_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Builders.h"

namespace mlir::tilegemm {

/// An unsigned integer in the IR. Its operators build `arith` ops at the
/// builder's insertion point, and fold what they can.
class Int {
public:
  Int(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}
  /// A constant of 32 bits.
  static Int get(ImplicitLocOpBuilder &builder, int constant) {
    return {builder, arith::ConstantIntOp::create(builder, constant, 32)};
  }

  operator Value() const { return value; }

  /// A right-hand side: a value, or a constant of the left-hand side's type.
  struct Rhs {
    Rhs(Int other) : value(other) {}
    Rhs(Value value) : value(value) {}
    Rhs(int64_t constant) : constant(constant) {}
    Value value;
    int64_t constant = 0;
  };

  Int operator+(Rhs rhs) const { return apply<arith::AddIOp>(rhs); }
  Int operator-(Rhs rhs) const { return apply<arith::SubIOp>(rhs); }
  Int operator*(Rhs rhs) const { return apply<arith::MulIOp>(rhs); }
  Int operator/(Rhs rhs) const { return apply<arith::DivUIOp>(rhs); }
  Int operator%(Rhs rhs) const { return apply<arith::RemUIOp>(rhs); }
  Int operator&(Rhs rhs) const { return apply<arith::AndIOp>(rhs); }
  Int operator|(Rhs rhs) const { return apply<arith::OrIOp>(rhs); }
  Int operator^(Rhs rhs) const { return apply<arith::XOrIOp>(rhs); }
  Int operator<<(Rhs rhs) const { return apply<arith::ShLIOp>(rhs); }
  Int operator>>(Rhs rhs) const { return apply<arith::ShRUIOp>(rhs); }
  Int min(Rhs rhs) const { return apply<arith::MinUIOp>(rhs); }
  Int max(Rhs rhs) const { return apply<arith::MaxUIOp>(rhs); }
  Int ceilDiv(int64_t divisor) const {
    return (*this + (divisor - 1)) / divisor;
  }

  /// Comparisons give an i1.
  Int operator==(Rhs rhs) const {
    return compare(arith::CmpIPredicate::eq, rhs);
  }
  Int operator!=(Rhs rhs) const {
    return compare(arith::CmpIPredicate::ne, rhs);
  }
  Int operator<(Rhs rhs) const {
    return compare(arith::CmpIPredicate::ult, rhs);
  }

  /// Chooses by this i1.
  Int select(Int then, Rhs otherwise) const {
    return {*builder, builder->createOrFold<arith::SelectOp>(
                          value, then.value, then.materialize(otherwise))};
  }

  /// Converts between `index` and integers, or widens with zeros.
  Int to(Type type) const {
    if (type == value.getType())
      return *this;
    if (type.isIndex() || value.getType().isIndex())
      return {*builder,
              builder->createOrFold<arith::IndexCastUIOp>(type, value)};
    return {*builder, builder->createOrFold<arith::ExtUIOp>(type, value)};
  }

private:
  Value materialize(Rhs rhs) const {
    if (rhs.value)
      return rhs.value;
    return arith::ConstantOp::create(
        *builder, builder->getIntegerAttr(value.getType(), rhs.constant));
  }
  template <typename Op>
  Int apply(Rhs rhs) const {
    return {*builder, builder->createOrFold<Op>(value, materialize(rhs))};
  }
  Int compare(arith::CmpIPredicate predicate, Rhs rhs) const {
    return {*builder, builder->createOrFold<arith::CmpIOp>(predicate, value,
                                                           materialize(rhs))};
  }

  ImplicitLocOpBuilder *builder;
  Value value;
};

/// A PTX instruction that only computes, so it may be moved or dropped.
inline Value buildPurePtx(ImplicitLocOpBuilder &builder, Type result,
                          StringRef text, StringRef constraints,
                          ValueRange operands) {
  return LLVM::InlineAsmOp::create(
             builder, result, operands, text, constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getRes();
}

/// The sizes of a memref, in `type`.
inline SmallVector<Int> getSizes(ImplicitLocOpBuilder &builder, Value matrix,
                                 Type type) {
  SmallVector<Int> sizes;
  for (int64_t dim = 0; dim < cast<MemRefType>(matrix.getType()).getRank();
       ++dim)
    sizes.push_back(
        Int(builder, builder.createOrFold<memref::DimOp>(matrix, dim))
            .to(type));
  return sizes;
}

} // namespace mlir::tilegemm

#endif // TILEGEMM_DIALECT_ARITHMETIC_H
