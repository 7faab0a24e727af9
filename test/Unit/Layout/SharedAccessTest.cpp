//===- SharedAccessTest.cpp - Access plans against the instructions -------===//

#include "tilegemm/Layout/SharedAccess.h"
#include "Layouts.h"

#include <gtest/gtest.h>

using namespace tilegemm;
using namespace tilegemm::test;
using Kind = SharedAccess::Kind;

namespace {

/// Four lanes share each of eight rows along `dim`, a word each, as the
/// operands of mma.sync do. `outer` are the register digits after the word.
RegisterLayout getMatrices(int dim, int elementBytes, Digits outer) {
  int perWord = 4 / elementBytes;
  outer.insert(outer.begin(), {perWord, dim, 1});
  return {outer, {{4, dim, perWord}, {8, 1 - dim, 1}}, {}};
}

const RegisterLayout kOperandA = getMatrices(kCol, 2, {row(2, 8), col(2, 8)});

/// The address of the element that the instruction moves for a register of a
/// lane, by the PTX ISA. Each address that a lane gives must be aligned.
int execute(const SharedAccess &access, const SharedTile &tile, int lane,
            int reg) {
  int bytes = tile.elementBytes;
  auto getGiven = [&](int giver, int alignment) {
    int address = tile.getOffset(access.origin + evaluate(access.lane, giver));
    EXPECT_EQ(address % alignment, 0);
    return address;
  };
  if (access.kind == Kind::Vector)
    return getGiven(lane, access.numRegisters * bytes) + reg * bytes;
  int matrix = reg * bytes / 4, inWord = reg * bytes % 4;
  if (access.kind == Kind::Matrix)
    return getGiven(8 * matrix + lane / 4, 16) + lane % 4 * 4 + inWord;
  return getGiven(8 * matrix + lane % 4 * 2 + inWord / 2, 16) + lane / 4 * 2;
}

/// Plans the accesses, and checks that they move each register once and right.
std::vector<SharedAccess> plan(const RegisterLayout &layout,
                               const SharedTile &tile, Coord origin = {},
                               bool allowMatrices = true) {
  SCOPED_TRACE(layout.str());
  auto accesses = planSharedAccesses(layout, tile, origin, allowMatrices);
  int next = 0, wrong = 0;
  for (const SharedAccess &access : accesses) {
    EXPECT_EQ(16 % (access.numRegisters * tile.elementBytes), 0);
    // The lowering builds one addressing for all of them.
    EXPECT_EQ(access.lane, accesses.front().lane);
    EXPECT_EQ(access.numRegisters, accesses.front().numRegisters);
    for (int reg = 0; reg < access.numRegisters; ++reg, ++next)
      for (int lane = 0; lane < kWarpSize; ++lane)
        wrong += execute(access, tile, lane, reg) !=
                 tile.getOffset(origin + layout.getCoord(next, lane, 0));
  }
  EXPECT_EQ(next, layout.getNumRegisters());
  EXPECT_EQ(wrong, 0);
  return accesses;
}

/// Such as "2 x vector of 8".
std::string describe(const std::vector<SharedAccess> &accesses) {
  const char *names[] = {"vector", "matrix", "transposed"};
  return std::to_string(accesses.size()) + " x " +
         names[static_cast<int>(accesses.front().kind)] + " of " +
         std::to_string(accesses.front().numRegisters);
}

/// A swizzled or padded tile with room for `shape`.
SharedTile getTileAround(Coord shape, int elementBytes, Random &random) {
  SharedLayout layout{random.below(2), random.pick({0, 0, 32, 64, 128}), 0};
  if (!layout.swizzleBytes)
    layout.paddingBytes = random.pick({0, elementBytes, 8, 16});
  return {{roundUp(shape[kRow], 128), roundUp(shape[kCol], 128)},
          elementBytes,
          layout};
}

TEST(SharedAccess, TakesAnOperandWithOneLdmatrix) {
  SharedTile rowMajor{{64, 64}, 2, {kCol, 128, 0}};
  SharedTile columnMajor{{64, 64}, 2, {kRow, 128, 0}};
  EXPECT_EQ(describe(plan(kOperandA, rowMajor, {16, 32})), "1 x matrix of 8");
  EXPECT_EQ(describe(plan(kOperandA, columnMajor)), "1 x transposed of 8");
  EXPECT_EQ(describe(plan(getMatrices(kCol, 2, {row(6, 8)}), rowMajor)),
            "3 x matrix of 4");
}

TEST(SharedAccess, FallsBackToVectorsWhereMatricesCannotServe) {
  SharedTile tile{{64, 64}, 2, {kCol, 128, 0}};
  EXPECT_EQ(describe(plan(kOperandA, tile, {}, /*allowMatrices=*/false)),
            "4 x vector of 2");
  EXPECT_EQ(describe(plan(kOperandA, tile, {0, 4})), "4 x vector of 2");
  EXPECT_EQ(describe(plan(kOperandA, tile, {0, 1})), "8 x vector of 1");
  EXPECT_EQ(describe(plan(kOperandA, {{64, 64}, 2, {kCol, 0, 8}})),
            "4 x vector of 2");
  // ldmatrix transposes only 16-bit elements.
  EXPECT_EQ(describe(plan(getMatrices(kCol, 4, {row(2, 8)}),
                          {{64, 64}, 4, {kRow, 128, 0}})),
            "2 x vector of 1");
}

TEST(SharedAccess, MovesAnyLayoutAtAnyOrigin) {
  Random random(1);
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    RegisterLayout layout = getRandomLayout(random);
    Coord origin{random.pick({0, 0, 3, 8}), random.pick({0, 0, 2, 16})};
    plan(
        layout,
        getTileAround(origin + layout.getShape(), 1 << random.below(4), random),
        origin);
  }
}

TEST(SharedAccess, MovesMatricesInAnyOrder) {
  Random random(2);
  int numMatched = 0;
  for (int trial = 0; trial < 400 && !HasFailure(); ++trial) {
    int bytes = random.pick({1, 2, 2, 4}), dim = random.below(2);
    Coord covered = Coord::along(dim, 16 / bytes, 8);
    Digits outer(random.below(4));
    for (Digit &digit : outer) {
      int along = random.below(2);
      digit = {random.pick({2, 2, 3, 4, 6}), along, covered[along]};
      covered[along] *= digit.extent;
    }
    random.shuffle(outer);
    Coord origin{random.pick({0, 0, 5, 16}), random.pick({0, 16})};
    auto accesses =
        plan(getMatrices(dim, bytes, outer),
             getTileAround(origin + covered, bytes, random), origin);
    numMatched += accesses.front().kind != Kind::Vector;
  }
  EXPECT_GT(numMatched, 150);
}

int countConflicts(const RegisterLayout &layout, const SharedTile &tile) {
  return countBankConflicts(plan(layout, tile), tile);
}

TEST(BankConflicts, OfWordsAreThoseOfTheTextbook) {
  RegisterLayout column({}, {row(32, 1)}, {});
  EXPECT_EQ(countConflicts(column, {{32, 32}, 4, {}}), 31);
  EXPECT_EQ(countConflicts(column, {{32, 32}, 4, {kCol, 0, 4}}), 0);
  EXPECT_EQ(countConflicts(column, {{32, 2}, 4, {}}), 1);
  EXPECT_EQ(countConflicts(column, {{32, 3}, 4, {}}), 0);
}

TEST(BankConflicts, DoNotComeFromSharingAWord) {
  EXPECT_EQ(countConflicts({{}, {Digit::broadcast(32)}, {}}, {{1, 1}, 4, {}}),
            0);
  EXPECT_EQ(countConflicts({{}, {col(32, 1)}, {}}, {{1, 32}, 1, {}}), 0);
}

TEST(BankConflicts, OfWideAccessesCountAQuarterOfAWarpAtATime) {
  EXPECT_EQ(countConflicts({{col(4, 1)}, {col(32, 4)}, {}}, {{1, 128}, 4, {}}),
            0);
  EXPECT_EQ(countConflicts({{col(4, 1)}, {row(32, 1)}, {}}, {{32, 32}, 4, {}}),
            4 * 7);
}

TEST(BankConflicts, OfLdmatrixVanishWithASwizzleOrPadding) {
  EXPECT_EQ(countConflicts(kOperandA, {{16, 64}, 2, {}}), 4 * 7);
  EXPECT_EQ(countConflicts(kOperandA, {{16, 64}, 2, {kCol, 0, 16}}), 0);
  for (int swizzle : {32, 64, 128})
    EXPECT_EQ(countConflicts(kOperandA, {{16, 64}, 2, {kCol, swizzle, 0}}), 0);
}

TEST(ChooseSharedLayout, SwizzlesWhereItMayAndCan) {
  auto choose = [](Coord shape, bool swizzled) {
    return chooseSharedLayout(shape, 2, kCol, swizzled, {kOperandA});
  };
  EXPECT_EQ(choose({64, 32}, true), (SharedLayout{kCol, 64, 0}));
  EXPECT_EQ(choose({64, 32}, false), (SharedLayout{kCol, 0, 16}));
  EXPECT_EQ(choose({20, 32}, true), (SharedLayout{kCol, 0, 16}));
  // Rows of 48 bytes and 16 of padding would meet in every second row.
  EXPECT_EQ(choose({64, 24}, true), (SharedLayout{kCol, 0, 32}));
}

TEST(ChooseCopyLayout, CoversAnyTile) {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    auto extent = [&] { return random.pick({1, 5, 8, 16, 24, 48, 64}); };
    SharedTile tile{{extent(), extent()}, 1 << random.below(4)};
    tile.layout = chooseSharedLayout(tile.shape, tile.elementBytes,
                                     random.below(2), random.below(2), {});
    int width = std::max(1, (1 << random.below(5)) / tile.elementBytes);
    int numWarps = random.pick({1, 2, 3, 4, 8});
    RegisterLayout layout = chooseCopyLayout(tile, random.below(2), width,
                                             numWarps, random.below(2));
    ASSERT_EQ(layout.findError(), std::nullopt) << layout.str();
    ASSERT_EQ(layout.getNumWarps(), numWarps);
    ASSERT_TRUE(coversEvenly(layout, tile.shape)) << layout.str();
  }
}

TEST(ChooseCopyLayout, CopiesEachElementOnceWidelyAndWithoutConflicts) {
  SharedTile tile{{128, 32}, 2, {kCol, 64, 0}};
  RegisterLayout layout = chooseCopyLayout(tile, kCol, 8, 4, /*square=*/true);
  EXPECT_EQ(countHolders(layout).begin()->second, 1);
  EXPECT_EQ(describe(plan(layout, tile)), "4 x vector of 8");
  EXPECT_EQ(countConflicts(layout, tile), 0);
}

TEST(ChooseCopyLayout, IsWideOnBothSidesOfATransposition) {
  SharedTile tile{{128, 16}, 4, {kRow, 0, 16}};
  RegisterLayout loaded = chooseCopyLayout(tile, kCol, 4, 4, /*square=*/true);
  EXPECT_EQ(loaded.getVectorWidth(kCol, 4), 4);
  EXPECT_EQ(describe(plan(loaded, tile)), "16 x vector of 1");
  EXPECT_EQ(describe(plan(repackAlong(loaded, kRow), tile)), "4 x vector of 4");
  EXPECT_EQ(countConflicts(repackAlong(loaded, kRow), tile), 0);
}

TEST(RepackAlong, OnlyReordersAThreadsRegisters) {
  Random random(4);
  for (int trial = 0; trial < 300; ++trial) {
    RegisterLayout layout = getRandomLayout(random);
    int dim = random.below(2);
    RegisterLayout repacked = repackAlong(layout, dim);
    ASSERT_EQ(repacked.lane, layout.lane);
    ASSERT_EQ(countHolders(repacked), countHolders(layout));
    if (layout.findRegister(Coord::along(dim, 1)))
      ASSERT_EQ(repacked.findRegister(Coord::along(dim, 1)), 1);
  }
}

} // namespace
