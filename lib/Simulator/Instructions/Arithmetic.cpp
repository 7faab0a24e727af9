//===- Arithmetic.cpp - Integer and float arithmetic, and comparisons -----===//

#include "Instructions.h"

#include <cmath>

namespace tilegemm::simulator {

using U = uint64_t;

/// In f64, an operand's NaN keeps its sign and its payload. The second operand
/// wins, except in a division, which is a routine and not an instruction.
static U passNaNOn(double computed, std::array<U, 3> operands, int arity,
                   bool isDivision) {
  for (int i : {isDivision ? 0 : 1, 2, 0})
    if (i < arity && std::isnan(bitCast<double>(operands[i])))
      return operands[i] | U(1) << 51;
  return bitCast<U>(computed);
}

/// `compute` takes and returns doubles. Rounding its result again is harmless:
/// a double has more than twice the digits of any narrower type.
template <typename Compute>
static Semantics floatOperation(Decoder &d, int arity, Compute compute) {
  Type type = d.takeType();
  d.require(type.isFloat(), "expected a float type");
  // With a second type, as in fma.rn.f32.bf16, all operands but the last have
  // it.
  std::array<Type, 3> types = {type, type, type};
  if (type.isF32() && d.peekType().isFloat()) {
    d.requireTarget(100);
    std::fill_n(types.begin(), arity - 1, d.takeType());
  }
  Rounding rounding = d.takeRounding().value_or(Rounding::NearestEven);
  bool flushes = d.take("ftz"), saturates = d.take("sat"),
       isRelu = d.take("relu");
  // The usual case, in a loop that is simple enough to be quick.
  if (types[0].isF32() && type.count == 1 &&
      rounding == Rounding::NearestEven && !flushes && !saturates && !isRelu)
    return lanewise(d, arity, [=](U a, U b, U c, U) {
      return encodeF32(
          compute(f32Type.decode(a), f32Type.decode(b), f32Type.decode(c)));
    });
  bool isDivision = d.instruction.name.find("div") == 0;
  return lanewise(d, arity, [=](U a, U b, U c, U) {
    U result = 0;
    for (int shift = 0; shift < type.bits * type.count; shift += type.bits) {
      auto flush = [&](double x) {
        return flushes ? type.flushSubnormal(x) : x;
      };
      // Volatile keeps the computation inside the scope.
      volatile double x = flush(types[0].decode(a >> shift));
      volatile double value = 0;
      {
        RoundingScope scope(rounding);
        value = compute(x, flush(types[1].decode(b >> shift)),
                        flush(types[2].decode(c >> shift)));
      }
      if (type.isF64() && std::isnan(value))
        return passNaNOn(value, {a, b, c}, arity, isDivision);
      if (saturates)
        value = value > 0 ? std::fmin(value, 1.0) : 0;
      if (isRelu && value <= 0)
        value = 0;
      result |= type.encode(flush(value), rounding) << shift;
    }
    return result;
  });
}

/// `compute` takes the type, and operands that are extended to 64 bits.
template <typename Compute>
static Semantics integerOperation(Decoder &d, int arity, Compute compute) {
  Type type = d.takeType();
  return lanewise(d, arity, [=](U a, U b, U, U) {
    U low = compute(type, type.extend(a), type.extend(b));
    if (type.count == 1)
      return low;
    U high =
        compute(type, type.extend(a >> type.bits), type.extend(b >> type.bits));
    return (low & lowBits(type.bits)) | high << type.bits;
  });
}

template <typename OnFloats, typename OnIntegers>
static Semantics operation(Decoder &d, int arity, OnFloats onFloats,
                           OnIntegers onIntegers) {
  return d.peekType().isFloat() ? floatOperation(d, arity, onFloats)
                                : integerOperation(d, arity, onIntegers);
}

/// Dividing by zero gives an unspecified value, and does not trap.
static U divide(Type type, U a, U b) {
  if (b == 0)
    return ~U(0);
  if (!type.isSigned())
    return a / b;
  return b == ~U(0) ? -a : int64_t(a) / int64_t(b);
}

/// `a * b + c` for floats narrower than a double, whose product is exact. An
/// inexact sum gets an odd last bit, so that rounding it again does no harm.
static double multiplyAddToOdd(double a, double b, double c) {
  double product = a * b, sum = product + c, added = sum - product;
  double lost = (product - (sum - added)) + (c - added);
  U bits = bitCast<U>(sum);
  if (!(std::fabs(lost) > 0))
    return sum;
  return bitCast<double>((bits - (std::signbit(lost) != std::signbit(sum))) |
                         1);
}

static Semantics decodeFma(Decoder &d) {
  d.instruction.role = Instruction::Role::Fma;
  // Rounding twice in one direction is the same as rounding once.
  if (d.peekType().isF64() || !d.take("rn"))
    return floatOperation(
        d, 3, [](double a, double b, double c) { return std::fma(a, b, c); });
  if (d.instruction.name == "fma.rn.f32")
    return floatOperation(
        d, 3, [](float a, float b, float c) { return std::fma(a, b, c); });
  return floatOperation(d, 3, multiplyAddToOdd);
}

static Semantics decodeIntegerMultiply(Decoder &d, bool adds) {
  bool isHigh = d.expectOneOf({"lo", "wide", "hi"}) == 2;
  Type type = d.takeType();
  return lanewise(d, 2 + adds, [=](U a, U b, U c, U) {
    a = type.extend(a);
    b = type.extend(b);
    U product = a * b;
    if (isHigh && type.isSigned())
      product = __int128_t(int64_t(a)) * int64_t(b) >> type.bits;
    else if (isHigh)
      product = __uint128_t(a) * b >> type.bits;
    return adds ? product + c : product;
  });
}

enum class Carried { Sum, Difference, LowProduct, HighProduct };

/// One step of arithmetic on integers of several registers.
template <Carried What, bool TakesCarry>
static Semantics decodeWithCarry(Decoder &d) {
  bool setsCarry = !TakesCarry || d.take("cc");
  Type type = d.takeType();
  Row result = d.def(), a = d.use(), b = d.use();
  Row c = What >= Carried::LowProduct ? d.use() : b;
  return [=](Warp &warp, LaneMask lanes) {
    U mask = lowBits(type.bits);
    for (int lane : Lanes(lanes)) {
      auto widen = [&](Row row) -> __uint128_t {
        U value = type.extend(warp[row][lane]);
        return type.isSigned() ? __int128_t(int64_t(value)) : value;
      };
      __uint128_t left = widen(a), right = widen(c) & mask;
      if (What >= Carried::LowProduct)
        left = left * widen(b) >> (What == Carried::HighProduct) * type.bits;
      left &= mask;
      right += TakesCarry && hasLane(warp.carries, lane);
      left = What == Carried::Difference ? left - right : left + right;
      warp[result][lane] = left;
      if (setsCarry)
        warp.carries = (warp.carries & ~laneBit(lane)) |
                       LaneMask(left >> type.bits & 1) << lane;
    }
  };
}

static Semantics decodeMinMax(Decoder &d, bool isMax) {
  bool keepsNaN = d.take("NaN"), isRelu = d.take("relu");
  // Only floats have a form with three operands.
  int arity = d.peekType().isFloat() && d.countOperandsLeft() == 4 ? 3 : 2;
  auto choose = [=](double a, double b) {
    if (std::isnan(a) || std::isnan(b))
      return keepsNaN == std::isnan(a) ? a : b;
    bool isBelow = a == b ? std::signbit(a) : a < b;
    return isBelow == isMax ? b : a;
  };
  return operation(
      d, arity,
      [=](double a, double b, double c) {
        return arity == 3 ? choose(choose(a, b), c) : choose(a, b);
      },
      [=](Type type, U a, U b) {
        U chosen = type.isLess(a, b) == isMax ? b : a;
        return isRelu && type.isLess(chosen, 0) ? 0 : chosen;
      });
}

namespace {
/// Of a comparison. Each is a bit, so that a test is a set of them.
enum Outcome { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
} // namespace

/// The outcomes for which the test, such as .le, gives true.
static int takeTest(Decoder &d) {
  if (std::optional<int> index = d.takeOneOf({"lo", "ls", "hi", "hs"}))
    return std::array<int, 4>{Less, Less | Equal, Greater,
                              Greater | Equal}[*index];
  // In this order, the index plus one is that set.
  return 1 + d.expectOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan",
                            "ltu", "equ", "leu", "gtu", "neu", "geu"});
}

/// setp gives predicates, and set gives numbers.
static Semantics decodeComparison(Decoder &d, bool givesPredicates) {
  int accepted = takeTest(d);
  std::optional<int> combiner = d.takeOneOf({"and", "or", "xor"});
  bool flushes = d.take("ftz");
  Type resultType = givesPredicates ? Type() : d.takeType();
  Type type = d.takeType();
  U truth =
      resultType.isFloat() ? resultType.encode(1) : lowBits(32 / type.count);
  auto [first, second] = d.defPair();
  Row a = d.use(), b = d.use(), c = combiner ? d.use() : sinkRow;

  auto compare = [=](U x, U y) {
    if (!type.isFloat()) {
      x = type.extend(x);
      y = type.extend(y);
      return x == y ? Equal : type.isLess(x, y) ? Less : Greater;
    }
    double p = type.decode(x), q = type.decode(y);
    if (flushes) {
      p = type.flushSubnormal(p);
      q = type.flushSubnormal(q);
    }
    return p == q ? Equal : p < q ? Less : p > q ? Greater : Unordered;
  };
  return [=, first = first, second = second](Warp &warp, LaneMask lanes) {
    for (int lane : Lanes(lanes)) {
      U x = warp[a][lane], y = warp[b][lane];
      bool other = warp[c][lane] & 1;
      auto combine = [&](bool p) {
        return !combiner        ? p
               : *combiner == 0 ? p && other
               : *combiner == 1 ? p || other
                                : p != other;
      };
      bool low = compare(x, y) & accepted, high = !low;
      if (type.count == 2)
        high = compare(x >> type.bits, y >> type.bits) & accepted;
      warp[second][lane] = combine(high);
      warp[first][lane] = combine(low) * (givesPredicates ? 1 : truth);
      if (!givesPredicates && type.count == 2)
        warp[first][lane] |= combine(high) * truth << type.bits;
    }
  };
}

static Semantics decodeTestp(Decoder &d) {
  int test = d.expectOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  Type type = d.takeType();
  d.require(type.isFloat(), "expected a float type");
  return lanewise(d, 1, [=](U a, U, U, U) {
    double x = type.decode(a);
    bool isSubnormal = std::isfinite(x) && type.flushSubnormal(x) != x;
    return std::array{std::isfinite(x),
                      std::isinf(x),
                      !std::isnan(x),
                      std::isnan(x),
                      std::isfinite(x) && !isSubnormal,
                      isSubnormal}[test];
  });
}

void addArithmetic(InstructionTable &table) {
  using F = double;
  table["add"] = [](Decoder &d) {
    return operation(
        d, 2, [](F a, F b, F) { return a + b; },
        [](Type, U a, U b) { return a + b; });
  };
  table["sub"] = [](Decoder &d) {
    return operation(
        d, 2, [](F a, F b, F) { return a - b; },
        [](Type, U a, U b) { return a - b; });
  };
  table["mul"] = [](Decoder &d) {
    return d.peekType().isFloat()
               ? floatOperation(d, 2, [](F a, F b, F) { return a * b; })
               : decodeIntegerMultiply(d, /*adds=*/false);
  };
  table["fma"] = decodeFma;
  table["mad"] = [](Decoder &d) {
    return d.peekType().isFloat() ? decodeFma(d)
                                  : decodeIntegerMultiply(d, /*adds=*/true);
  };
  table["div"] = [](Decoder &d) {
    return operation(d, 2, [](F a, F b, F) { return a / b; }, divide);
  };
  table["rem"] = [](Decoder &d) {
    return integerOperation(
        d, 2, [](Type type, U a, U b) { return a - divide(type, a, b) * b; });
  };
  table["neg"] = [](Decoder &d) {
    return operation(
        d, 1, [](F a, F, F) { return -a; }, [](Type, U a, U) { return -a; });
  };
  table["abs"] = [](Decoder &d) {
    return operation(
        d, 1, [](F a, F, F) { return std::fabs(a); },
        [](Type type, U a, U) { return type.isLess(a, 0) ? -a : a; });
  };
  table["min"] = [](Decoder &d) { return decodeMinMax(d, /*isMax=*/false); };
  table["max"] = [](Decoder &d) { return decodeMinMax(d, /*isMax=*/true); };
  table["copysign"] = [](Decoder &d) {
    U sign = U(1) << (d.takeType().bits - 1);
    return lanewise(d, 2,
                    [=](U a, U b, U, U) { return (a & sign) | (b & ~sign); });
  };
  table["rcp"] = [](Decoder &d) {
    return floatOperation(d, 1, [](F a, F, F) { return 1 / a; });
  };
  table["sqrt"] = [](Decoder &d) {
    return floatOperation(d, 1, [](F a, F, F) { return std::sqrt(a); });
  };
  table["setp"] = [](Decoder &d) {
    return decodeComparison(d, /*givesPredicates=*/true);
  };
  table["set"] = [](Decoder &d) {
    return decodeComparison(d, /*givesPredicates=*/false);
  };
  table["testp"] = decodeTestp;
  table["add.cc"] = decodeWithCarry<Carried::Sum, false>;
  table["sub.cc"] = decodeWithCarry<Carried::Difference, false>;
  table["mad.lo.cc"] = decodeWithCarry<Carried::LowProduct, false>;
  table["mad.hi.cc"] = decodeWithCarry<Carried::HighProduct, false>;
  table["addc"] = decodeWithCarry<Carried::Sum, true>;
  table["subc"] = decodeWithCarry<Carried::Difference, true>;
  table["madc.lo"] = decodeWithCarry<Carried::LowProduct, true>;
  table["madc.hi"] = decodeWithCarry<Carried::HighProduct, true>;
}

} // namespace tilegemm::simulator
