//===- LayoutTest.cpp - Register layouts against enumeration --------------===//

#include "Layouts.h"

#include <gtest/gtest.h>

#include <set>

using namespace tilegemm;
using namespace tilegemm::test;

namespace {

TEST(Digits, CountFromTheLeastSignificant) {
  Digits digits = {col(3, 1), row(2, 5), Digit::broadcast(2)};
  std::vector<Coord> expected = {{0, 0}, {0, 1}, {0, 2},
                                 {5, 0}, {5, 1}, {5, 2}};
  ASSERT_EQ(countIndices(digits), 12);
  for (int index = 0; index < 12; ++index)
    EXPECT_EQ(evaluate(digits, index), expected[index % 6]);
}

TEST(Digits, SimplifyMergesOnlyWhatIsContiguous) {
  EXPECT_EQ(simplify({col(2, 1), row(1, 7), col(3, 2)}), Digits{col(6, 1)});
  EXPECT_EQ(simplify({col(2, 0), row(4, 0)}), Digits{Digit::broadcast(8)});
  for (const Digits &kept :
       {Digits{col(2, 1), col(2, 4)}, Digits{col(2, 1), row(2, 2)},
        Digits{col(2, 2), col(2, 1)}, Digits{row(2, 1), Digit::broadcast(2)}})
    EXPECT_EQ(simplify(kept), kept);
}

TEST(Digits, SimplifyKeepsEveryPosition) {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    Digits digits(4);
    for (Digit &digit : digits)
      digit = {1 + random.below(3), random.below(2), random.below(5)};
    Digits simple = simplify(digits);
    ASSERT_EQ(countIndices(simple), countIndices(digits));
    for (int index = 0; index < countIndices(digits); ++index)
      ASSERT_EQ(evaluate(simple, index), evaluate(digits, index));
  }
}

TEST(RegisterLayout, PrintsAsTheAttributeIsWritten) {
  EXPECT_EQ(getAccumulators(1, {Digit::broadcast(2)}).str(),
            "reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], "
            "warp = [2:*]");
  EXPECT_EQ(RegisterLayout({}, {col(32, 1)}, {}).str(),
            "reg = [], lane = [32:col*1]");
}

TEST(RegisterLayout, IsValidExactlyIfItCoversARectangleOnce) {
  Random random(2);
  int numValid = 0;
  for (int trial = 0; trial < 400; ++trial) {
    RegisterLayout layout = getRandomLayout(random);
    if (!layout.reg.empty() && trial % 2)
      layout.reg.back().stride = 1 + random.below(8);
    int copies = 1;
    for (const Digit &digit : layout.lane)
      copies *= digit.stride == 0 ? digit.extent : 1;
    bool once = coversEvenly(layout, layout.getShape()) &&
                countHolders(layout).begin()->second == copies;
    ASSERT_EQ(!layout.findError(), once) << layout.str();
    numValid += once;
  }
  EXPECT_GT(numValid, 200);
  EXPECT_LT(numValid, 350);
}

TEST(RegisterLayout, SaysWhatIsWrong) {
  EXPECT_EQ(RegisterLayout({}, {col(16, 1)}, {}).findError(),
            "the lane digits count 16 lanes, but a warp has 32");
  EXPECT_EQ(RegisterLayout({Digit::broadcast(2)}, {col(32, 1)}, {}).findError(),
            "a register digit cannot broadcast");
  EXPECT_EQ(RegisterLayout({row(2, 1)}, {row(32, 4)}, {}).findError(),
            "the row digits overlap or leave a gap: expected one of stride 2, "
            "but the next has stride 4");
}

TEST(RegisterLayout, FindsTheRegistersThatAThreadHolds) {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    RegisterLayout layout = getRandomLayout(random);
    std::map<Coord, std::optional<int>> held;
    for (int reg = 0; reg < layout.getNumRegisters(); ++reg)
      held[layout.getCoord(reg, 0, 0)] = reg;
    Coord shape = layout.getShape();
    for (int r = -1; r <= shape[kRow]; ++r)
      for (int c = -1; c <= shape[kCol]; ++c)
        ASSERT_EQ(layout.findRegister({r, c}), held[Coord(r, c)])
            << layout.str();
  }
}

/// Whether all groups of `width` registers are aligned runs along `dim`.
bool holdsVectors(const RegisterLayout &layout, int dim, int width) {
  bool holds = layout.getNumRegisters() % width == 0;
  for (int lane = 0; lane < kWarpSize; ++lane)
    for (int reg = 0; reg < layout.getNumRegisters(); ++reg) {
      Coord first = layout.getCoord(reg - reg % width, lane, 0);
      holds &=
          first[dim] % width == 0 && layout.getCoord(reg, lane, 0) ==
                                         first + Coord::along(dim, reg % width);
    }
  return holds;
}

TEST(RegisterLayout, VectorsAreAlignedRunsAndAsWideAsPossible) {
  Random random(4);
  for (int trial = 0; trial < 300; ++trial) {
    RegisterLayout layout = getRandomLayout(random);
    int dim = random.below(2), widest = random.pick({1, 2, 4, 8, 16});
    int width = layout.getVectorWidth(dim, widest);
    while (!holdsVectors(layout, dim, widest))
      widest /= 2;
    ASSERT_EQ(width, widest) << layout.str();
  }
}

TEST(RegisterLayout, SlicesWholeRegistersOfAWarp) {
  RegisterLayout whole = getAccumulators(6, {row(4, 16)});
  EXPECT_EQ(whole.sliceWarp({16, 24}), getAccumulators(3));
  EXPECT_EQ(whole.sliceWarp({8, 8}),
            RegisterLayout({col(2, 1)}, whole.lane, {}));
  // Half of the lanes; part of an atom; another warp's rows; past the edge.
  for (Coord shape : {Coord(4, 8), Coord(16, 12), Coord(32, 8), Coord(16, 56)})
    EXPECT_EQ(whole.sliceWarp(shape), std::nullopt);
}

TEST(BlockedLayout, CoversAnyTileWithAnyNumberOfWarps) {
  Random random(5);
  for (int trial = 0; trial < 300; ++trial) {
    auto extent = [&] { return random.pick({1, 3, 8, 16, 24, 36, 64}); };
    Coord shape{extent(), extent()};
    Coord block{random.pick({1, 2, 4}), random.pick({1, 2, 4, 8})};
    int numWarps = random.pick({1, 2, 3, 4, 8, 12});
    RegisterLayout layout = getBlockedLayout(shape, random.below(2), block,
                                             numWarps, 1 << random.below(6));
    ASSERT_EQ(layout.findError(), std::nullopt) << layout.str();
    ASSERT_EQ(layout.getNumWarps(), numWarps);
    ASSERT_TRUE(coversEvenly(layout, shape)) << layout.str();
  }
}

TEST(BlockedLayout, GivesAWarpConsecutiveVectors) {
  RegisterLayout layout = getBlockedLayout({128, 64}, kCol, {1, 8}, 4);
  EXPECT_EQ(layout.getNumRegisters(), 128 * 64 / (4 * kWarpSize));
  EXPECT_TRUE(holdsVectors(layout, kCol, 8));
  for (int lane = 0; lane < kWarpSize; ++lane)
    EXPECT_EQ(layout.getCoord(0, lane, 0), Coord(lane / 8, lane % 8 * 8));
}

TEST(WidenByExchange, GivesEachLaneARunOfAnAccumulator) {
  EXPECT_TRUE(
      holdsVectors(widenByExchange(getAccumulators(4), kCol, 8), kCol, 8));
  EXPECT_TRUE(
      holdsVectors(widenByExchange(getAccumulators(4), kRow, 8), kRow, 8));
  EXPECT_EQ(widenByExchange(getAccumulators(4), kCol, 2), getAccumulators(4));
  // A lane of one atom has just four elements.
  EXPECT_EQ(
      widenByExchange(getAccumulators(1), kCol, 8).getVectorWidth(kCol, 8), 4);
}

TEST(WidenByExchange, KeepsEachWarpsElementsAndNeverNarrows) {
  Random random(6);
  for (int trial = 0; trial < 500; ++trial) {
    RegisterLayout layout = getRandomLayout(random);
    int dim = random.below(2), width = random.pick({2, 4, 8, 16});
    RegisterLayout wide = widenByExchange(layout, dim, width);
    ASSERT_EQ(wide.findError(), std::nullopt) << layout.str();
    ASSERT_EQ(countHolders(wide), countHolders(layout)) << layout.str();
    ASSERT_GE(wide.getVectorWidth(dim, width),
              layout.getVectorWidth(dim, width));
  }
}

TEST(RegisterLayout, CoarsenedGivesEachThreadTheBlocksOfItsElements) {
  RegisterLayout fine = getAccumulators(4, {row(2, 16)});
  for (Coord block : {Coord(1, 16), Coord(4, 2), Coord(32, 8), Coord(1, 1)}) {
    std::optional<RegisterLayout> coarse = fine.coarsen(block);
    ASSERT_TRUE(coarse);
    auto place = [](const RegisterLayout &layout, int thread, int reg) {
      return layout.getCoord(reg, thread % kWarpSize, thread / kWarpSize);
    };
    for (int thread = 0; thread < 2 * kWarpSize; ++thread) {
      std::set<std::pair<int, int>> needed, held;
      for (int reg = 0; reg < fine.getNumRegisters(); ++reg) {
        Coord at = place(fine, thread, reg);
        needed.emplace(at[kRow] / block[kRow], at[kCol] / block[kCol]);
      }
      for (int reg = 0; reg < coarse->getNumRegisters(); ++reg) {
        Coord at = place(*coarse, thread, reg);
        held.emplace(at[kRow], at[kCol]);
      }
      EXPECT_EQ(held, needed);
    }
  }
  EXPECT_FALSE(fine.coarsen({1, 12}));
}

TEST(RegisterLayout, PairsThatItHoldsAreInOneThread) {
  Random random(0);
  int numHeld = 0;
  for (int round = 0; round < 300; ++round) {
    RegisterLayout layout = getRandomLayout(random);
    std::set<std::pair<int, int>> own;
    for (int reg = 0; reg < layout.getNumRegisters(); ++reg) {
      Coord at = layout.getCoord(reg, round % kWarpSize, 0);
      own.emplace(at[kRow], at[kCol]);
    }
    for (int distance = 1; distance < 64; ++distance) {
      if (!layout.holdsPairs(distance))
        continue;
      ++numHeld;
      for (auto [row, column] : own)
        EXPECT_TRUE(own.count({row, column ^ distance})) << round;
    }
  }
  EXPECT_GT(numHeld, 20);
}

TEST(RegisterLayout, PackedHasAWordForEachRunAndLaneOfAQuad) {
  EXPECT_EQ(getAccumulators(8).pack(kCol, 8),
            RegisterLayout({row(2, 8), col(2, 4)}, {col(4, 1), row(8, 1)}, {}));
  EXPECT_FALSE(getAccumulators(2).pack(kCol, 8));
  EXPECT_FALSE(getAccumulators(8).pack(kRow, 4));
}

} // namespace
