//===- Layouts.h - Layouts for tests to try ---------------------*- C++ -*-===//

#ifndef TILEGEMM_TEST_UNIT_LAYOUT_LAYOUTS_H
#define TILEGEMM_TEST_UNIT_LAYOUT_LAYOUTS_H

#include "tilegemm/Layout/Layout.h"

#include <algorithm>
#include <map>
#include <random>

namespace tilegemm::test {

inline Digit row(int extent, int stride) { return {extent, kRow, stride}; }
inline Digit col(int extent, int stride) { return {extent, kCol, stride}; }

/// One 16x8 accumulator of mma.sync for each of `tiles`.
inline RegisterLayout getAccumulators(int tiles, const Digits &warp = {}) {
  return {{col(2, 1), row(2, 8), col(tiles, 8)}, {col(4, 2), row(8, 1)}, warp};
}

/// Draws the same values with every standard library.
class Random {
public:
  explicit Random(unsigned seed) : engine(seed) {}

  int below(int bound) { return engine() % bound; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <typename T>
  void shuffle(std::vector<T> &values) {
    for (int i = values.size(); i > 1; --i)
      std::swap(values[i - 1], values[below(i)]);
  }

private:
  std::mt19937 engine;
};

/// Any valid layout of one warp, with up to three register digits.
inline RegisterLayout getRandomLayout(Random &random) {
  Digits reg(random.below(4)), lane(5, Digit::broadcast(2));
  std::vector<Digit *> order;
  for (Digit &digit : reg) {
    digit.extent = random.pick({2, 2, 3, 4, 8});
    order.push_back(&digit);
  }
  for (Digit &digit : lane)
    if (random.below(8) != 0)
      order.push_back(&digit);
  random.shuffle(order);

  Coord covered(1, 1);
  for (Digit *digit : order) {
    digit->dim = random.below(2);
    digit->stride = covered[digit->dim];
    covered[digit->dim] *= digit->extent;
  }
  return {reg, lane, {}};
}

/// How many registers of the block hold each element.
inline std::map<Coord, int> countHolders(const RegisterLayout &layout) {
  std::map<Coord, int> holders;
  for (int warp = 0; warp < layout.getNumWarps(); ++warp)
    for (int lane = 0; lane < kWarpSize; ++lane)
      for (int reg = 0; reg < layout.getNumRegisters(); ++reg)
        ++holders[layout.getCoord(reg, lane, warp)];
  return holders;
}

/// Whether each element of `shape`, and no other, is held equally often.
inline bool coversEvenly(const RegisterLayout &layout, Coord shape) {
  std::map<Coord, int> holders = countHolders(layout);
  return int(holders.size()) == shape[kRow] * shape[kCol] &&
         std::all_of(holders.begin(), holders.end(), [&](const auto &entry) {
           return entry.first[kRow] < shape[kRow] &&
                  entry.first[kCol] < shape[kCol] &&
                  entry.second == holders.begin()->second;
         });
}

} // namespace tilegemm::test

#endif // TILEGEMM_TEST_UNIT_LAYOUT_LAYOUTS_H
