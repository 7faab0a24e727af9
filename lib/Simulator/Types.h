//===- Types.h - PTX types and their numbers --------------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SIMULATOR_TYPES_H
#define TILEGEMM_LIB_SIMULATOR_TYPES_H

#include "Support.h"

#include <cmath>
#include <cstring>
#include <optional>
#include <string_view>

namespace tilegemm::simulator {

enum class Rounding : uint8_t { NearestEven, NearestAway, Zero, Down, Up };

template <typename To, typename From>
To bitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

/// For the exponents of normal doubles.
inline double makePowerOfTwo(int exponent) {
  return bitCast<double>(uint64_t(exponent + 1023) << 52);
}

/// A type such as `.s32` or `.bf16x2`: `count` elements of `bits` each.
struct Type {
  enum Kind : uint8_t { Bits, Unsigned, Signed, Float, Predicate };

  /// `name` has no dot.
  static std::optional<Type> parse(std::string_view name);

  bool isFloat() const { return kind == Float; }
  bool isSigned() const { return kind == Signed; }
  bool isF32() const { return mantissaBits == 23; }
  bool isF64() const { return mantissaBits == 52; }
  unsigned bytes() const { return (bits * count + 7) / 8; }

  /// The lowest element of `value`, with its sign or zeros above it.
  uint64_t extend(uint64_t value) const {
    unsigned unused = 64 - bits;
    value <<= unused;
    return isSigned() ? int64_t(value) >> unused : value >> unused;
  }
  /// Compares two integers that `extend` has given.
  bool isLess(uint64_t a, uint64_t b) const {
    return isSigned() ? int64_t(a) < int64_t(b) : a < b;
  }
  /// That of the smallest normal number of a float type.
  int lowestExponent() const { return 1 - bias(); }
  /// The range of an integer type.
  int64_t lowest() const { return isSigned() ? ~lowBits(bits - 1) : 0; }
  uint64_t highest() const { return lowBits(bits - isSigned()); }

  /// The number in the lowest element of `value`.
  double decode(uint64_t value) const {
    if (isF32())
      return bitCast<float>(uint32_t(value));
    if (isFloat())
      return decodeFloat(value);
    return isSigned() ? double(int64_t(extend(value))) : double(extend(value));
  }
  /// Rounds to one element of a float type. With `finite`, what is too large
  /// becomes the largest finite number.
  uint64_t encode(double value, Rounding rounding = Rounding::NearestEven,
                  bool finite = false) const;
  /// `value` of this float type, or a zero of its sign if it is subnormal.
  double flushSubnormal(double value) const {
    return std::fabs(value) < makePowerOfTwo(lowestExponent())
               ? std::copysign(0.0, value)
               : value;
  }

  Kind kind = Bits;
  uint8_t bits = 32;
  uint8_t count = 1;
  uint8_t exponentBits = 0;
  uint8_t mantissaBits = 0;

private:
  double decodeFloat(uint64_t value) const;
  int bias() const { return (1 << (exponentBits - 1)) - 1; }
  /// tf32 ignores the lowest bits of its register.
  int paddingBits() const { return bits - 1 - exponentBits - mantissaBits; }
  /// e4m3 uses the highest exponent for numbers.
  bool hasInfinity() const { return exponentBits != 4; }
  uint64_t largestFinite() const;
};

constexpr Type f16Type = {Type::Float, 16, 1, 5, 10};
constexpr Type f32Type = {Type::Float, 32, 1, 8, 23};
constexpr Type tf32Type = {Type::Float, 32, 1, 8, 10};

/// As `f32Type.encode` does, for loops that must be quick.
inline uint32_t encodeF32(float value) {
  return std::isnan(value) ? lowBits(31) : bitCast<uint32_t>(value);
}

double roundToIntegral(double value, Rounding rounding);

/// Makes the host's arithmetic round in a direction while it lives.
class RoundingScope {
public:
  explicit RoundingScope(Rounding rounding);
  RoundingScope(const RoundingScope &) = delete;
  ~RoundingScope();

private:
  std::optional<int> previous;
};

} // namespace tilegemm::simulator

#endif // TILEGEMM_LIB_SIMULATOR_TYPES_H
