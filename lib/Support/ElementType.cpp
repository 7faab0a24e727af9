//===- ElementType.cpp - Elements in host memory --------------------------===//

#include "tilegemm/Support/ElementType.h"

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstring>

using namespace tilegemm;

using Specials = ElementType::Specials;

// These two stand in for ldexp and ilogb, which would take most of the time
// that a large input needs.
static double getPowerOfTwo(int exponent) {
  uint64_t bits = uint64_t(exponent + 1023) << 52;
  double value;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

static int getExponent(double value) {
  uint64_t bits;
  std::memcpy(&bits, &value, sizeof(bits));
  return int(bits >> 52 & 0x7ff) - 1023;
}

static uint64_t getMask(int bits) { return ~uint64_t(0) >> (64 - bits); }

static int getMinExponent(const ElementType &type) {
  return 2 - (1 << (type.exponentBits - 1)) - type.extraBias;
}

/// Such as f8E8M0FNU, which has no sign and no zero.
static bool isBareExponent(const ElementType &type) {
  return type.exponentBits == type.bits;
}

static uint64_t getLargestFinitePattern(const ElementType &type) {
  uint64_t ones = getMask(type.bits - 1);
  if (type.specials == Specials::Ieee)
    return ones - (uint64_t(1) << type.fractionBits);
  return type.specials == Specials::OneNaN ? ones - 1 : ones;
}

static double decodeFinite(const ElementType &type, uint64_t pattern) {
  int biased = std::max(1, int(pattern >> type.fractionBits));
  uint64_t significand = pattern - (uint64_t(biased - 1) << type.fractionBits);
  return double(significand) *
         getPowerOfTwo(biased - 1 + getMinExponent(type) - type.fractionBits);
}

Result<ElementType> ElementType::parse(std::string_view name) {
  static const ElementType named[] = {
      {"f16", 16, 5, 10},
      {"bf16", 16, 8, 7},
      {"f32", 32, 8, 23},
      {"f64", 64, 11, 52},
      {"f8E5M2", 8, 5, 2},
      {"f8E4M3FN", 8, 4, 3, Specials::OneNaN},
      {"f8E4M3", 8, 4, 3},
      {"f8E5M2FNUZ", 8, 5, 2, Specials::NaNForMinusZero, 1},
      {"f8E4M3FNUZ", 8, 4, 3, Specials::NaNForMinusZero, 1},
      {"f8E4M3B11FNUZ", 8, 4, 3, Specials::NaNForMinusZero, 4},
      {"f8E3M4", 8, 3, 4},
      {"f8E8M0FNU", 8, 8, 0, Specials::OneNaN},
      {"f6E3M2FN", 6, 3, 2, Specials::None},
      {"f6E2M3FN", 6, 2, 3, Specials::None},
      {"f4E2M1FN", 4, 2, 1, Specials::None},
      {"index", 64}};
  std::string known;
  for (const ElementType &type : named) {
    if (name == type.name)
      return type;
    known += type.name + ", ";
  }
  for (std::string_view prefix : {"i", "si", "ui"}) {
    if (name.substr(0, prefix.size()) != prefix)
      continue;
    int bits = 0;
    const char *end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, bits).ptr == end &&
        1 <= bits && bits <= 64)
      return ElementType{std::string(name), bits};
  }
  return Status::failure("elements of type " + std::string(name) +
                         " are not supported; use " + known +
                         "or an integer of up to 64 bits");
}

double ElementType::getEpsilon() const { return getPowerOfTwo(-fractionBits); }

double ElementType::getMinNormal() const {
  return getPowerOfTwo(getMinExponent(*this));
}

double ElementType::getNeighbor(double value, bool above) const {
  if (!std::isfinite(value))
    return value;
  // Below a power of two, floats lie twice as close.
  int exponent =
      getExponent(std::nextafter(value, above ? INFINITY : -INFINITY));
  double ulp =
      std::ldexp(getEpsilon(), std::max(exponent, getMinExponent(*this)));
  double neighbor = round(above ? value + ulp : value - ulp);
  return std::isfinite(neighbor) ? neighbor : value;
}

double ElementType::round(double value) const {
  if (bits >= 32)
    return bits == 32 ? float(value) : value;
  uint64_t element;
  storeFloat(value, &element);
  return loadFloat(&element);
}

template <typename T>
static T loadAs(const void *element) {
  T value;
  std::memcpy(&value, element, sizeof(value));
  return value;
}

template <typename T>
static void storeAs(T value, void *element) {
  std::memcpy(element, &value, sizeof(value));
}

double ElementType::loadFloat(const void *element) const {
  if (bits >= 32)
    return bits == 32 ? loadAs<float>(element) : loadAs<double>(element);
  int64_t signedPattern = loadInteger(element);
  if (isBareExponent(*this))
    return signedPattern == -1
               ? NAN
               : getPowerOfTwo(uint8_t(signedPattern) - FLT_MAX_EXP + 1);
  uint64_t pattern = signedPattern & getMask(bits - 1);
  uint64_t largest = getLargestFinitePattern(*this);
  if (specials == Specials::NaNForMinusZero && signedPattern == INT8_MIN)
    return NAN;
  double value = NAN;
  if (pattern <= largest)
    value = decodeFinite(*this, pattern);
  else if (specials == Specials::Ieee && pattern == largest + 1)
    value = INFINITY;
  return std::copysign(value, double(signedPattern));
}

void ElementType::storeFloat(double value, void *element) const {
  if (bits >= 32)
    return bits == 32 ? storeAs(float(value), element)
                      : storeAs(value, element);
  // Any bound past f32's range will do; it keeps the powers of two in range.
  double magnitude = std::min(std::abs(value), 0x1p200);
  if (isBareExponent(*this)) {
    // From 1.5 on, a significand rounds up.
    int biased = getExponent(magnitude / 0.75) + FLT_MAX_EXP - 1;
    return storeInteger(value >= 0 ? std::clamp(biased, 0, UINT8_MAX) : -1,
                        element);
  }
  uint64_t pattern = getMask(bits - 1);
  if (!std::isnan(value)) {
    int exponent = std::max(getExponent(magnitude), getMinExponent(*this));
    uint64_t significand =
        std::llrint(magnitude * getPowerOfTwo(fractionBits - exponent));
    // The leading one, or a carry from rounding, adds to the exponent.
    pattern = (uint64_t(exponent - getMinExponent(*this)) << fractionBits) +
              significand;
    pattern = std::min(pattern, getLargestFinitePattern(*this) +
                                    (specials != Specials::None));
  }
  if (specials == Specials::NaNForMinusZero &&
      (pattern == 0 || std::isnan(value)))
    return storeInteger(pattern == 0 ? 0 : INT8_MIN, element);
  pattern |= uint64_t(std::signbit(value)) << (bits - 1);
  storeInteger(int64_t(pattern), element);
}

int64_t ElementType::loadInteger(const void *element) const {
  switch (getBytes()) {
  case 1:
    return wrap(loadAs<int8_t>(element));
  case 2:
    return wrap(loadAs<int16_t>(element));
  case 4:
    return wrap(loadAs<int32_t>(element));
  default:
    return wrap(loadAs<int64_t>(element));
  }
}

void ElementType::storeInteger(int64_t value, void *element) const {
  // CUDA's hosts are all little-endian.
  uint64_t pattern = value & getMask(bits);
  std::memcpy(element, &pattern, getBytes());
}
