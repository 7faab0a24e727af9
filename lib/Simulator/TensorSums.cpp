//===- TensorSums.cpp - How tensor cores add their products ---------------===//
//
//   Card            Factors          Group   Fraction bits
//   sm_75 to sm_89  f16, bf16; tf32  8; 4    24
//   from sm_90a     f16, bf16; tf32  16; 8   25
//   sm_89           fp8              16      13, in the sum too
//   sm_90a          fp8, wgmma       32      13, in the sum too
//   sm_90a, sm_100  fp8, mma.sync    16      25; the old sum is added last
//   sm_120          fp8              32      25
//
// A sparse instruction's group has as many products, from twice the k.
// A sum in f16 is rounded, and so is that last addition. The rules are those of
// the models that come with Khattak and Mikaitis, "Accurate Models of NVIDIA
// Tensor Cores" (arXiv 2512.07004), and of Microsoft's MMA-Sim. The row for fp8
// with mma.sync follows the machine code that ptxas 13.0 makes of it. Only
// sm_90a has been compared with a card: see test/Unit/Simulator/Hopper.txt.
//
//===----------------------------------------------------------------------===//

#include "TensorSums.h"

#include <algorithm>
#include <cmath>

namespace tilegemm::simulator {

/// Stand for the exponents of zero, and of infinity and NaN. The sum of any two
/// exponents still tells which kind their product is of.
constexpr int16_t zeroExponent = -1000, infiniteExponent = 10000;

/// The last bit that the adder has for products that underflow.
constexpr int finestBitOfF32 = -158, finestBitOfF16 = -46;

/// So many aligned products fit in 32 bits.
constexpr int productsPerWord = 16;

/// Subnormal numbers are not normalised.
static int16_t getExponent(double value, int lowest) {
  int field = bitCast<uint64_t>(value) >> 52 & 0x7ff;
  return field == 0       ? zeroExponent
         : field == 0x7ff ? infiniteExponent
                          : std::max(field - 1023, lowest);
}

Adder::Adder(int computeCapability, bool isWgmma, int k, Type factorType,
             Type sumType, bool isSparse)
    : k(k), sumType(sumType) {
  bool isWide = computeCapability >= 90;
  groupSize =
      std::min(k, (isWide ? 256 : 128) * (isSparse ? 2 : 1) / factorType.bits);
  fractionBits = isWide ? 25 : 24;
  if (factorType.bits != 8 || !factorType.isFloat())
    return;
  if (isWgmma || !isWide) {
    fractionBits = keptBits = 13;
  } else if (computeCapability < 120) {
    goesThroughF16 = true;
    groupSize = k / 2;
  }
}

void Adder::prepare(Lines &lines, Type type) const {
  if (!type.isFloat())
    return;
  if (goesThroughF16) {
    // The first instruction takes the lower half of each register.
    const Lines given = lines;
    for (int i = 0; i < k; ++i)
      std::copy_n(given.values[i], Lines::count,
                  lines.values[i / 2 % 2 * groupSize + i / 4 * 2 + i % 2]);
  }
  int lowest = (goesThroughF16 ? f16Type : type).lowestExponent();
  for (int i = 0; i < k; ++i)
    for (int line = 0; line < Lines::count; ++line)
      lines.exponents[i][line] = getExponent(lines.values[i][line], lowest);
}

double Adder::cutOff(double sum) const {
  // What underflows loses its sign.
  if (!sumType.isF32())
    return sumType.decode(sumType.encode(sum)) + 0.0;
  if (std::fabs(sum) >= 0x1p128)
    return sum * INFINITY;
  if (std::fabs(sum) >= 0x1p-126)
    return bitCast<double>(bitCast<uint64_t>(sum) & ~lowBits(52 - keptBits));
  double step = makePowerOfTwo(f32Type.lowestExponent() - keptBits);
  return int32_t(sum / step) * step;
}

/// The columns are the inner loops, which the compiler vectorises.
template <int Width>
void Adder::addGroup(const Lines &a, int row, const Lines &b, int firstColumn,
                     int firstK, const int16_t *top, double *sums) const {
  std::array<double, Width> scales, totals;
  for (int j = 0; j < Width; ++j) {
    scales[j] = makePowerOfTwo(fractionBits - top[j]);
    totals[j] = int32_t(sums[j] * scales[j]);
  }
  for (int i = firstK, end = firstK + groupSize; i < end;) {
    std::array<int32_t, Width> words = {};
    for (int stop = std::min(end, i + productsPerWord); i < stop; ++i) {
      double factor = a.values[i][row];
      const double *others = &b.values[i][firstColumn];
#pragma GCC unroll 8
      for (int j = 0; j < Width; ++j)
        words[j] += int32_t(factor * others[j] * scales[j]);
    }
    for (int j = 0; j < Width; ++j)
      totals[j] += words[j];
  }
  for (int j = 0; j < Width; ++j)
    sums[j] = cutOff(totals[j] * makePowerOfTwo(top[j] - fractionBits));
}

void Adder::addGroups(const Lines &a, int row, const Lines &b,
                      Sums &sums) const {
  int16_t lowestTop =
      (sumType.isF32() ? finestBitOfF32 : finestBitOfF16) + fractionBits;
  for (int firstK = 0; firstK < k; firstK += groupSize) {
    std::array<int16_t, Lines::count> top;
    for (int j = 0; j < Lines::count; ++j)
      top[j] =
          std::max(lowestTop, getExponent(sums[j], sumType.lowestExponent()));
    for (int i = firstK; i < firstK + groupSize; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < Lines::count; ++j)
        top[j] =
            std::max<int16_t>(top[j], a.exponents[i][row] + b.exponents[i][j]);
    }

    auto isFinite = [](int16_t exponent) {
      return exponent < infiniteExponent + zeroExponent;
    };
    if (std::all_of(top.begin(), top.end(), isFinite)) {
      addGroup<Lines::count>(a, row, b, 0, firstK, top.data(), sums.data());
      continue;
    }
    for (int j = 0; j < Lines::count; ++j) {
      if (isFinite(top[j]))
        addGroup<1>(a, row, b, j, firstK, &top[j], &sums[j]);
      else
        for (int i = firstK; i < firstK + groupSize; ++i)
          sums[j] += a.values[i][row] * b.values[i][j];
    }
  }
}

void Adder::add(const Lines &a, int row, const Lines &b, Sums &sums) const {
  if (!sumType.isFloat()) {
    Sums exact = sums;
    for (int i = 0; i < k; ++i) {
#pragma GCC unroll 8
      for (int j = 0; j < Lines::count; ++j)
        exact[j] += a.values[i][row] * b.values[i][j];
    }
    sums = exact;
  } else if (a.skipped[row]) {
    // What a sparse row leaves out is not multiplied, even if it is a NaN.
    Lines kept = b;
    for (int i = 0; i < k; ++i)
      if (a.skipped[row] >> i & 1) {
        std::fill_n(kept.values[i], Lines::count, 0.0);
        std::fill_n(kept.exponents[i], Lines::count, zeroExponent);
      }
    addGroups(a, row, kept, sums);
  } else if (goesThroughF16) {
    Sums products = {};
    addGroups(a, row, b, products);
    for (int j = 0; j < Lines::count; ++j)
      sums[j] += products[j];
  } else {
    addGroups(a, row, b, sums);
  }
}

} // namespace tilegemm::simulator
