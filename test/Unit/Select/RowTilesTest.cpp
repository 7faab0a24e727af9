//===- RowTilesTest.cpp - Threads for elementwise ops and reductions ------===//

#include "tilegemm/Select/RowTiles.h"
#include "../Layout/Layouts.h"

#include <gtest/gtest.h>

using namespace tilegemm;
using namespace tilegemm::test;

namespace {

TEST(RowTiles, AnyProblemGetsAValidTile) {
  Random random(0);
  for (int round = 0; round < 5000; ++round) {
    RowProblem problem;
    problem.widths = {random.pick({0, 1, 2, 8}), random.pick({0, 1, 4, 8, 16})};
    auto drawSize = [&](int dim) {
      return int64_t(random.below(1 << random.below(24))) *
             std::max(problem.widths[dim], 1);
    };
    problem.rows = drawSize(kRow);
    problem.cols = drawSize(kCol);
    problem.knowsCols = random.below(4);
    problem.reduces = random.below(2);
    problem.mayShareRows = random.below(2);
    problem.mayUseClusters = random.below(2);
    problem.isLight = random.below(2);
    problem.interleaves = random.below(2);
    problem.rereadsOneInput = random.below(2);

    RowTile tile = chooseRowTile(problem);
    SCOPED_TRACE(round);
    ASSERT_EQ(tile.layout.findError(), std::nullopt);
    EXPECT_LE(tile.layout.getNumWarps(), 16);
    int mostElements = problem.isLight && tile.isOfCluster() ? 112 : 64;
    bool areWindows = problem.reduces && problem.interleaves &&
                      problem.mayShareRows && problem.knowsCols &&
                      problem.cols <= 81;
    EXPECT_LE(tile.layout.getNumRegisters(), areWindows ? 81 : mostElements);
    EXPECT_TRUE(tile.numParts == 1 ||
                (tile.streams ? problem.mayShareRows : problem.mayUseClusters));
    EXPECT_TRUE(tile.streams || tile.numParts <= 8);
    EXPECT_GE(tile.blocksPerSM, 1);
    EXPECT_LE(tile.blocksPerSM * tile.layout.getNumWarps(), 32);
    if (problem.reduces && !tile.streams) {
      EXPECT_TRUE(problem.knowsCols);
      EXPECT_GE(tile.layout.getShape()[kCol] * tile.numParts, problem.cols);
    }
  }
}

TEST(RowTiles, HoldsRowsWhileRegistersAllow) {
  auto choose = [](int64_t cols) {
    return chooseRowTile({4096, cols, /*knowsCols=*/true, /*widths=*/{0, 8},
                          /*reduces=*/true});
  };
  EXPECT_FALSE(choose(32768).streams);
  EXPECT_TRUE(choose(32776).streams);
}

TEST(RowTiles, ClustersHoldLongerRows) {
  auto choose = [](int64_t cols) {
    return chooseRowTile({4096, cols, /*knowsCols=*/true, /*widths=*/{0, 8},
                          /*reduces=*/true, /*mayShareRows=*/false,
                          /*mayUseClusters=*/true, /*isLight=*/true});
  };
  EXPECT_EQ(choose(8192).numParts, 1);
  EXPECT_TRUE(choose(32776).isOfCluster());
  EXPECT_TRUE(choose(kLongestClusterRow).isOfCluster());
  EXPECT_TRUE(choose(458752).isOfCluster());
  EXPECT_TRUE(choose(458760).streams);
}

TEST(RowTiles, ThreadsTakeSeveralShortRowsIfThereAreMany) {
  auto countElements = [](int64_t rows) {
    return chooseRowTile({rows, 197, /*knowsCols=*/true, /*widths=*/{0, 1},
                          /*reduces=*/true})
        .layout.getNumRegisters();
  };
  EXPECT_EQ(countElements(16), 1);
  EXPECT_EQ(countElements(1 << 20), 4 * 7);
}

TEST(RowTiles, WideSumsGetRegistersForAllTheirLoads) {
  RowProblem problem{1 << 16, 768, /*knowsCols=*/true, /*widths=*/{0, 8},
                     /*reduces=*/true};
  EXPECT_EQ(chooseRowTile(problem).blocksPerSM, 1);
  problem.rereadsOneInput = true;
  EXPECT_EQ(chooseRowTile(problem).blocksPerSM, 8);
}

TEST(RowTiles, SharesOneLongSumAmongBlocks) {
  EXPECT_GT(chooseRowTile({1, 1 << 26, /*knowsCols=*/true, /*widths=*/{0, 4},
                           /*reduces=*/true, /*mayShareRows=*/true})
                .numParts,
            128);
}

} // namespace
