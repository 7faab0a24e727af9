//===- TensorSums.h - How tensor cores add their products -------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SIMULATOR_TENSORSUMS_H
#define TILEGEMM_LIB_SIMULATOR_TENSORSUMS_H

#include "Types.h"

#include <array>

namespace tilegemm::simulator {

/// Eight rows of A, or eight columns of B, of one instruction.
struct Lines {
  static constexpr int count = 8, maxK = 32;

  double values[maxK][count];
  /// What the hardware aligns each value by. Adder::prepare sets them.
  int16_t exponents[maxK][count];
  /// A bit for each line that holds an uninitialised value.
  uint8_t undefined = 0;
  /// For each line of a sparse A, a bit for each k that it does not hold.
  uint32_t skipped[count] = {};
};

using Sums = std::array<double, Lines::count>;

/// A tensor core takes a group of products and the old sum at once. It aligns
/// them to the largest exponent, cuts each off after `fractionBits`, adds them
/// exactly, and cuts the result off too. TensorSums.cpp has the sources.
class Adder {
public:
  Adder(int computeCapability, bool isWgmma, int k, Type factorType,
        Type sumType, bool isSparse);

  /// Readies lines of `type` whose values have been set.
  void prepare(Lines &lines, Type type) const;
  /// Adds the products of one row of `a` with each column of `b`.
  void add(const Lines &a, int row, const Lines &b, Sums &sums) const;

private:
  void addGroups(const Lines &a, int row, const Lines &b, Sums &sums) const;
  template <int Width>
  void addGroup(const Lines &a, int row, const Lines &b, int firstColumn,
                int firstK, const int16_t *top, double *sums) const;
  double cutOff(double sum) const;

  int k;
  Type sumType;
  int groupSize, fractionBits;
  /// The fraction bits that an f32 sum keeps.
  int keptBits = f32Type.mantissaBits;
  /// Whether ptxas turns the instruction into two on f16, and an addition.
  bool goesThroughF16 = false;
};

} // namespace tilegemm::simulator

#endif // TILEGEMM_LIB_SIMULATOR_TENSORSUMS_H
