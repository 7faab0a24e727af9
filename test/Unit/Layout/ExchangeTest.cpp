//===- ExchangeTest.cpp - Plans against their permutations ----------------===//

#include "tilegemm/Layout/Exchange.h"
#include "../Mentions.h"
#include "Layouts.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

using namespace tilegemm;
using namespace tilegemm::test;
using Kind = ExchangeStep::Kind;

namespace {

constexpr int kWidths[] = {8, 16, 32, 64};

RegisterLayout blocked(int items) {
  return {{col(items, 1)}, {col(32, items)}, {}};
}
RegisterLayout striped(int items) {
  return {{col(items, 32)}, {col(32, 1)}, {}};
}
/// The accumulator of a 64 x `8 * tiles` product.
RegisterLayout accumulator(int tiles) {
  return getAccumulators(tiles, {row(4, 16)});
}
/// The same tile, with `run` neighbours in each lane.
RegisterLayout runs(int tiles, int run) {
  return {{col(run, 1), col(2 * tiles / run, 4 * run), row(2, 8)},
          {col(4, run), row(8, 1)},
          {row(4, 16)}};
}

/// The words of a warp's fragment, with byte `part` of each byte's number in
/// the tile. A byte cannot name itself, so a plan is run once for each part.
std::vector<ExchangePlan::WarpWord> label(const RegisterLayout &layout,
                                          int itemBytes, int part) {
  int numBytes = layout.getNumRegisters() * itemBytes;
  int columns = layout.getShape()[kCol];
  std::vector<ExchangePlan::WarpWord> words((numBytes + 3) / 4);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < numBytes; ++i) {
      Coord coord = layout.getCoord(i / itemBytes, lane, 0);
      uint32_t number =
          (coord[kRow] * columns + coord[kCol]) * itemBytes + i % itemBytes;
      words[i / 4][lane] |= (number >> 8 * part & 0xff) << 8 * (i % 4);
    }
  }
  return words;
}

void checkPlan(const ExchangePlan &plan, const RegisterLayout &from,
               const RegisterLayout &to, int bits) {
  int numItems = from.getNumRegisters();
  int paddingBits = -numItems * bits & 31;
  for (int part = 0; part < 3; ++part) {
    auto result = plan.evaluate(label(from, bits / 8, part));
    for (uint32_t &word : result.back())
      word &= ~0u >> paddingBits;
    ASSERT_EQ(result, label(to, bits / 8, part));
  }
  EXPECT_LE(plan.count(Kind::Shuffle), numItems * (bits == 64 ? 2 : 1));
  if (bits >= 32) {
    EXPECT_EQ(plan.count(Kind::Prmt), 0);
  }
}

ExchangePlan planAndCheck(const RegisterLayout &from, const RegisterLayout &to,
                          int bits) {
  SCOPED_TRACE(from.str() + " to " + to.str() + ", " + std::to_string(bits));
  Result<ExchangePlan> plan = planExchange(from, to, bits);
  if (plan.failed()) {
    ADD_FAILURE() << plan.message();
    return {};
  }
  checkPlan(*plan, from, to, bits);
  return *plan;
}

void checkBothWays(const RegisterLayout &a, const RegisterLayout &b) {
  for (int bits : kWidths) {
    planAndCheck(a, b, bits);
    planAndCheck(b, a, bits);
  }
}

std::string getRefusal(const RegisterLayout &from, const RegisterLayout &to,
                       int bits = 32) {
  Result<ExchangePlan> plan = planExchange(from, to, bits);
  return plan.failed() ? plan.message() : "planned";
}

int countNodes(const LaneExpr &expr) {
  int count = 1;
  for (const LaneExpr &operand : expr.operands)
    count += countNodes(operand);
  return count;
}

/// Stacks digits of the given extents along their dimensions, in this order,
/// and deals five of those of extent 2 to the lanes.
RegisterLayout deal(Digits digits, std::mt19937 &random) {
  Coord covered(1, 1);
  for (Digit &digit : digits) {
    digit.stride = covered[digit.dim];
    covered[digit.dim] *= digit.extent;
  }
  std::shuffle(digits.begin(), digits.end(), random);
  Digits reg, lane;
  for (Digit digit : digits)
    (digit.extent == 2 && lane.size() < 5 ? lane : reg).push_back(digit);
  return {reg, lane, {}};
}

/// Five to eight bits and the `odd` extents, on random dimensions.
Digits drawDigits(std::vector<int> odd, std::mt19937 &random) {
  odd.insert(odd.end(), 5 + random() % 4, 2);
  Digits digits;
  for (int extent : odd)
    digits.push_back({extent, int(random() % 2), 0});
  std::shuffle(digits.begin(), digits.end(), random);
  return digits;
}

TEST(Exchange, BlockedAndStriped) {
  for (int items = 1; items <= 32; ++items)
    checkBothWays(blocked(items), striped(items));
}

TEST(Exchange, LaneFunctionsAreShort) {
  for (int items = 1; items <= 32; ++items)
    for (const auto &[from, to] : {std::pair(blocked(items), striped(items)),
                                   std::pair(striped(items), blocked(items))})
      for (const LaneExpr &expr : planAndCheck(from, to, 32).laneExprs)
        EXPECT_LE(countNodes(expr), 21) << items;
}

TEST(Exchange, OddCountsRotateOnce) {
  ExchangePlan plan = planAndCheck(blocked(7), striped(7), 32);
  EXPECT_EQ(plan.count(Kind::Shuffle), 7);
  EXPECT_EQ(plan.count(Kind::Select), 7 * 3);
}

TEST(Exchange, AccumulatorToRuns) {
  for (int tiles : {2, 3, 4, 6, 8, 13, 18, 24})
    for (int run = 2; run <= 2 * tiles; run += 2)
      if (2 * tiles % run == 0)
        checkBothWays(accumulator(tiles), runs(tiles, run));
}

TEST(Exchange, PlansEveryWideningOfAnAccumulator) {
  std::vector<RegisterLayout> layouts;
  for (int tiles : {1, 2, 3, 4, 6, 8, 13, 32})
    layouts.push_back(accumulator(tiles));
  for (int rows : {1, 2, 3}) {
    for (int columns : {1, 2, 3, 4}) {
      // Of mma.sync, and of FFMA.
      layouts.push_back({{col(2, 1), row(2, 8), col(columns, 8), row(rows, 16)},
                         {col(4, 2), row(8, 1)},
                         {}});
      layouts.push_back(
          {{col(4, 1), row(4, 1), col(columns, 32), row(rows, 16)},
           {row(2, 4), col(8, 4), row(2, 8)},
           {}});
    }
  }
  for (const RegisterLayout &layout : layouts)
    for (int dim : {kRow, kCol})
      for (int bits : kWidths)
        for (int width = 2; width * bits <= 128; width *= 2)
          planAndCheck(layout, widenByExchange(layout, dim, width), bits);
}

TEST(Exchange, NeighboursTravelInWholeWords) {
  // 16 bytes of halves. Of every four words, one is already in its lane.
  ExchangePlan plan = planAndCheck(accumulator(8), runs(8, 8), 16);
  EXPECT_EQ(plan.numWords, 16);
  EXPECT_EQ(plan.count(Kind::Shuffle), 12);
  EXPECT_EQ(plan.count(Kind::Prmt), 0);
}

TEST(Exchange, StrangersBoundForOneLaneShareWords) {
  // A word holds bytes of two rows, which are only parted after the shuffles.
  ExchangePlan plan = planAndCheck(accumulator(8), runs(8, 16), 8);
  EXPECT_EQ(plan.numWords, 8);
  EXPECT_EQ(plan.count(Kind::Shuffle), 6);
  EXPECT_EQ(plan.count(Kind::Prmt), 8);
}

TEST(Exchange, PermutedLanesNeedNoSelects) {
  ExchangePlan plan =
      planAndCheck({{col(3, 1)}, {col(4, 3), row(8, 1)}, {}},
                   {{col(3, 1)}, {row(8, 1), col(4, 3)}, {}}, 16);
  EXPECT_EQ(plan.steps.size(), 2u);
  EXPECT_EQ(plan.count(Kind::Shuffle), 2);
}

TEST(Exchange, TransposesBothDimensionsAtOnce) {
  checkBothWays({{col(3, 1), row(5, 8)}, {col(4, 3), row(8, 1)}, {}},
                {{row(5, 1), col(3, 4)}, {row(8, 5), col(4, 1)}, {}});
}

TEST(Exchange, KeepsBroadcasts) {
  checkBothWays({{col(6, 1)}, {col(8, 6), Digit::broadcast(4)}, {}},
                {{col(6, 8)}, {Digit::broadcast(4), col(8, 1)}, {}});
}

TEST(Exchange, PlansAnyPermutationOfBits) {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    Digits digits = drawDigits({i % 3 ? 1 : 3}, random);
    RegisterLayout from = deal(digits, random), to = deal(digits, random);
    planAndCheck(from, to, kWidths[i % 4]);
  }
}

TEST(Exchange, AnyPairIsPlannedRightOrRefused) {
  std::mt19937 random(2);
  int planned = 0, refused = 0;
  for (int i = 0; i < 600; ++i) {
    Digits digits = drawDigits({3, i % 3 ? 1 : 5}, random);
    RegisterLayout from = deal(digits, random);
    std::shuffle(digits.begin(), digits.end(), random);
    RegisterLayout to = deal(digits, random);
    SCOPED_TRACE(from.str() + " to " + to.str());
    Result<ExchangePlan> plan = planExchange(from, to, kWidths[i % 4]);
    ++(plan.failed() ? refused : planned);
    if (!plan.failed())
      checkPlan(*plan, from, to, kWidths[i % 4]);
  }
  EXPECT_GT(planned, 200);
  EXPECT_GT(refused, 20);
}

TEST(Repack, TransposesWithFewPrmts) {
  struct {
    int rows, columns, bits, prmts;
  } cases[] = {{2, 2, 16, 2}, {4, 4, 8, 8},  {8, 8, 16, 32}, {4, 16, 8, 32},
               {2, 4, 8, 2},  {4, 4, 32, 0}, {2, 3, 64, 0},  {1, 7, 8, 0}};
  for (auto [rows, columns, bits, prmts] : cases) {
    Digits lane = {col(32, columns)};
    ExchangePlan plan =
        planAndCheck({{col(columns, 1), row(rows, 1)}, lane, {}},
                     {{row(rows, 1), col(columns, 1)}, lane, {}}, bits);
    EXPECT_EQ(plan.count(Kind::Prmt), prmts) << rows << "x" << columns;
    EXPECT_EQ(int(plan.steps.size()), prmts);
  }
}

TEST(Repack, TransposesAnyShape) {
  for (int rows = 1; rows <= 7; ++rows) {
    for (int columns = 1; columns <= 7; ++columns) {
      Digits lane = {Digit::broadcast(2), row(16, rows)};
      checkBothWays({{col(columns, 1), row(rows, 1)}, lane, {}},
                    {{row(rows, 1), col(columns, 1)}, lane, {}});
    }
  }
}

TEST(Exchange, SaysWhyItRefuses) {
  EXPECT_TRUE(mentions(getRefusal(blocked(2), striped(2), 4), {"not 4"}));
  EXPECT_TRUE(
      mentions(getRefusal(blocked(2), striped(3)), {"different shapes"}));
  EXPECT_TRUE(
      mentions(getRefusal(blocked(2), {{}, {col(64, 1)}, {}}), {"64 lanes"}));
  EXPECT_TRUE(mentions(getRefusal({{}, {col(32, 1)}, {col(2, 32)}},
                                  {{}, {col(32, 2)}, {col(2, 1)}}),
                       {"leave their warp"}));
  EXPECT_TRUE(
      mentions(getRefusal(blocked(1),
                          {{col(2, 1)}, {col(16, 2), Digit::broadcast(2)}, {}}),
               {"broadcast over different numbers"}));
  EXPECT_TRUE(mentions(getRefusal({{col(3, 1), col(5, 96)}, {col(32, 3)}, {}},
                                  {{col(5, 1), col(3, 160)}, {col(32, 5)}, {}}),
                       {"exchange in two steps"}));
}

} // namespace
