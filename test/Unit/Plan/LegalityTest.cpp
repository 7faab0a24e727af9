//===- LegalityTest.cpp - Each rule, on both sides of its limit -----------===//

#include "tilegemm/Plan/Legality.h"
#include "Problems.h"
#include "tilegemm/Plan/TilePlan.h"

using namespace tilegemm;
using namespace tilegemm::test;

namespace {

const char *const kLegal = "legal";

/// Checks a legal `base` with some of its settings changed.
struct Checker {
  std::string base;
  Problem problem = getProblem();

  Config getConfig(const std::string &changes) const {
    Config config = parse(changes);
    config.suggest(parse(base));
    return config;
  }
  std::string operator()(const std::string &changes) const {
    Status status = checkConfig(getConfig(changes), problem);
    return status.failed() ? status.message() : kLegal;
  }
};

class Legality : public testing::Test {
protected:
  Checker ampere{"arch=sm_80 tile=128x128x32 warps=2x2 stages=2 copy=cp_async "
                 "mma=mma_sync align=16x16x16"};
  Checker hopper{"arch=sm_90a tile=128x256x64 warps=8x1 stages=4 copy=tma "
                 "mma=wgmma align=16x16x16"};
};

TEST_F(Legality, CopyModesNeedTheirGpu) {
  EXPECT_EQ(ampere(""), kLegal);
  EXPECT_EQ(ampere("arch=sm_75"),
            "copy=cp_async needs sm_80 or newer, but the target is sm_75");
  EXPECT_EQ(ampere("arch=sm_89 copy=tma"),
            "copy=tma needs sm_90a or newer, but the target is sm_89");
  EXPECT_EQ(ampere("arch=sm_120 copy=tma"), kLegal);
}

TEST_F(Legality, SchedulesNeedTheirCopyMode) {
  EXPECT_EQ(ampere("tile=32x32x32 stages=32"), kLegal);
  EXPECT_EQ(ampere("tile=32x32x32 stages=33"),
            "stages=33 is over the limit of 32");
  EXPECT_EQ(ampere("copy=registers warps=4x2"), kLegal);
  EXPECT_EQ(ampere("copy=registers stages=3"),
            "copy=registers can fill at most 2 stages, not 3; use "
            "copy=cp_async or copy=tma");
  EXPECT_EQ(ampere("copy=registers warps=4x2 stages=1 prefetch=on"), kLegal);
  for (const char *other : {"copy=registers", "stages=1"})
    EXPECT_EQ(ampere(std::string("prefetch=on ") + other),
              "prefetch=on needs copy=registers and stages=1");
}

TEST_F(Legality, PingPongNeedsAProducerAndTilesToAlternate) {
  std::string pingpong = "tile=64x128x64 warps=4x1 pingpong=on ";
  EXPECT_EQ(hopper(pingpong + "persistent=on"), kLegal);
  EXPECT_EQ(hopper(pingpong), "pingpong=on needs persistent=on");
  EXPECT_EQ(hopper(pingpong + "persistent=on specialize=off"),
            "pingpong=on needs copy=tma and specialize=on");
}

TEST_F(Legality, KIsDividedInOneWay) {
  std::string sum = "split=2 reduce=cluster ";
  EXPECT_EQ(hopper(sum + "persistent=off"), kLegal);
  for (const char *other : {"persistent=on", "cluster=2x1"})
    EXPECT_EQ(hopper(sum + other),
              "reduce=cluster needs persistent=off and cluster=1x1");
  EXPECT_EQ(hopper("split=9 reduce=cluster"),
            "a cluster has at most 8 blocks, not 9");
  EXPECT_EQ(ampere(sum), "a cluster needs copy=tma on sm_90a or sm_100");
  EXPECT_EQ(ampere("stream_k=108 persistent=on"), kLegal);
  for (const char *other : {"stream_k=4", "stream_k=4 persistent=on split=2"})
    EXPECT_EQ(ampere(other), "stream_k needs split=1 and persistent=on");
}

TEST_F(Legality, StagingHasAFewBuffersOfWholeSectors) {
  EXPECT_EQ(hopper("staging=4x32"), kLegal);
  EXPECT_EQ(hopper("staging=1x48"), "staging takes 1 to 4 buffers with rows of "
                                    "32, 64 or 128 bytes, not 1x48");
  EXPECT_NE(hopper("staging=5x32"), kLegal);
}

TEST_F(Legality, AlignmentIsAssumedOnlyWhereItHolds) {
  EXPECT_EQ(ampere("align=12x16x16"),
            "an alignment is 1, 2, 4, 8 or 16 bytes, not 12");
  ampere.problem.b.front().alignment = 4;
  EXPECT_EQ(ampere("align=16x4x16"), kLegal);
  EXPECT_EQ(ampere("align=16x8x16"),
            "the config assumes that the rows of B "
            "are aligned to 8 bytes, but they are to 4");
  ampere.problem.inputs = {{2, kCol, 2}};
  EXPECT_EQ(ampere("align=16x4x16"),
            "the config assumes that the rows of the result are aligned to 16 "
            "bytes, but they are to 2");
}

TEST_F(Legality, OnlyTmaTakesRowsThatEndWithinAVector) {
  hopper.problem.a.sizeAlignment = ampere.problem.a.sizeAlignment = 2;
  EXPECT_EQ(hopper(""), kLegal);
  EXPECT_EQ(ampere(""), "the config assumes that the rows of A are aligned to "
                        "16 bytes, but they are to 2");
}

TEST_F(Legality, AsynchronousCopiesNeedAlignmentOrPadding) {
  EXPECT_EQ(ampere("align=2x16x16"),
            "copy=cp_async needs contiguous rows that are aligned to 4 bytes, "
            "but those of A are aligned to 2; use pad=a or copy=registers");
  EXPECT_EQ(hopper("align=16x8x16"),
            "copy=tma needs contiguous rows that are aligned to 16 bytes, but "
            "those of B are aligned to 8; use pad=b or copy=registers");
  EXPECT_EQ(hopper("align=16x2x16 pad=b"), kLegal);
  EXPECT_EQ(ampere("align=1x1x1 copy=registers warps=4x2"), kLegal);
}

TEST_F(Legality, SomeProblemsRuleOutASetting) {
  hopper.problem.numBatchDims = 3;
  EXPECT_EQ(hopper("split=64"), kLegal);
  EXPECT_EQ(hopper("split=65"), "split=65 is over the limit of 64");
  hopper.problem.numBatchDims = 4;
  EXPECT_EQ(hopper(""), "copy=tma takes at most 3 batch dimensions, not 4");
  ampere.problem.b.push_back(ampere.problem.b.front());
  EXPECT_EQ(ampere("tile=64x64x32 swap=on"), kLegal);
}

TEST_F(Legality, AtomsNeedTheirGpuAndType) {
  EXPECT_EQ(hopper("arch=sm_100"), "sm_100 has no mma=wgmma for f16");
  ampere.problem = getProblem("bf16");
  EXPECT_EQ(ampere("arch=sm_75 copy=registers"),
            "sm_75 has no mma=mma_sync for bf16");
}

TEST_F(Legality, F32IsNeverRoundedUnasked) {
  ampere.problem = hopper.problem = getProblem("f32");
  EXPECT_EQ(ampere(""), "f32 takes mma=ffma with precision=full, or the "
                        "tensor cores with precision=tf32 or precision=bf16x6");
  EXPECT_EQ(ampere("precision=tf32"), kLegal);
  EXPECT_EQ(hopper("precision=tf32 tile=128x256x32"), kLegal);
  EXPECT_EQ(hopper("precision=tf32 tile=128x256x32 copy=cp_async"),
            "wgmma needs copy=tma to round f32 to tf32; use mma=mma_sync");
}

TEST_F(Legality, EightBitTypesAreLimitedInDepthAndLayout) {
  hopper.problem = getProblem("fp8");
  EXPECT_EQ(hopper("tile=128x128x128"), kLegal);
  EXPECT_EQ(hopper("tile=128x128x256"),
            "the tile's K is 256, but the limit for fp8 is 128");
  hopper.problem.b.front().contiguousDim = kCol;
  EXPECT_EQ(hopper("tile=128x128x128"),
            "wgmma needs K contiguous for fp8, and this copy mode cannot "
            "transpose B; use pad=ab or copy=registers");
  EXPECT_EQ(hopper("tile=128x128x128 pad=ab"), kLegal);
  EXPECT_EQ(hopper("tile=128x128x64 copy=registers stages=2"), kLegal);
}

TEST_F(Legality, TheTileMustDivide) {
  EXPECT_EQ(ampere("tile=96x48x48"), kLegal);
  std::string rule = " does not divide: with mma=mma_sync and warps=2x2 it "
                     "must be a multiple of ";
  EXPECT_EQ(ampere("tile=80x48x48"), "the tile's M of 80" + rule + "32");
  EXPECT_EQ(ampere("tile=96x40x48"), "the tile's N of 40" + rule + "16");
  EXPECT_EQ(ampere("tile=96x48x40"), "the tile's K of 40" + rule + "16");
  EXPECT_EQ(hopper("warps=2x4"),
            "mma=wgmma needs a multiple of 4 warps along M, not 2");
  EXPECT_EQ(hopper("tile=128x264x64"),
            "a warpgroup would have 264 columns, but wgmma has at most 256");
}

TEST_F(Legality, TmaAndWgmmaNeedTilesThatTheyCanAddress) {
  EXPECT_EQ(hopper("shared=padded"), "TMA and wgmma cannot use shared=padded");
  hopper.problem.b.front().contiguousDim = kCol;
  EXPECT_EQ(hopper("tile=128x208x64"), kLegal);
  EXPECT_EQ(hopper("tile=128x200x64"),
            "TMA and wgmma need rows of a multiple of 32 bytes for each "
            "warpgroup, but the tile of B has rows of 400");
}

TEST_F(Legality, ClustersShareTilesByMulticast) {
  EXPECT_EQ(hopper("cluster=4x2"), kLegal);
  EXPECT_EQ(hopper("cluster=4x4"), "a cluster has at most 8 blocks, not 16");
  EXPECT_EQ(hopper("tile=128x200x64 cluster=2x1"), kLegal);
  EXPECT_EQ(hopper("tile=128x8x64 cluster=4x1"), kLegal);
  for (const char *other : {"arch=sm_90a", "arch=sm_120 copy=tma"})
    EXPECT_EQ(ampere(std::string("cluster=2x1 ") + other),
              "a cluster needs copy=tma on sm_90a or sm_100");
}

TEST_F(Legality, WarpsAreLimited) {
  EXPECT_EQ(ampere("warps=8x8"),
            "the config has 64 warps, but the limit is 32");
  EXPECT_EQ(ampere("blocks_per_sm=9"),
            "the config puts 36 warps on an SM, but the limit is 32");
}

TEST_F(Legality, RegistersAreLimited) {
  auto getLimit = [](const std::string &message) {
    EXPECT_EQ(message.find("the config needs at least "), 0U) << message;
    return message.substr(message.find("the limit is "));
  };
  std::string advice = "; use a smaller tile or more warps";
  // The sums alone are 256, 128 and 256 registers.
  EXPECT_EQ(getLimit(ampere("tile=256x128x32")), "the limit is 255" + advice);
  EXPECT_EQ(getLimit(ampere("blocks_per_sm=4")), "the limit is 128" + advice);
  EXPECT_EQ(getLimit(hopper("tile=256x256x64")), "the limit is 232" + advice);
}

TEST_F(Legality, NarrowCopiesAreLegalButWantRegisters) {
  for (std::string copy : {"copy=registers", "copy=cp_async tile=128x128x64"}) {
    auto countMissing = [&](const std::string &changes) {
      EXPECT_EQ(ampere(copy + " " + changes), kLegal);
      return countMissingRegisters(ampere.getConfig(copy + " " + changes),
                                   ampere.problem);
    };
    EXPECT_EQ(countMissing("double_buffer=a"), 0);
    EXPECT_GT(countMissing("double_buffer=a align=4x4x4"), 0);
    EXPECT_EQ(countMissing("double_buffer=a align=4x4x4 pad=ab"), 0);
    EXPECT_EQ(countMissing("align=4x4x4 warps=4x2"), 0);
  }
}

TEST_F(Legality, LongEpilogueNeedsRegisters) {
  auto countMissing = [&](const std::string &tile) {
    return countMissingRegisters(
        hopper.getConfig("warps=4x1 pingpong=on persistent=on tile=" + tile),
        hopper.problem);
  };
  EXPECT_EQ(countMissing("128x192x64"), 0);
  hopper.problem.hasLongEpilogue = true;
  EXPECT_GT(countMissing("128x192x64"), 0);
  EXPECT_EQ(countMissing("128x144x64"), 0);
}

TEST_F(Legality, SharedMemoryIsLimited) {
  // A stage is (128 + 256) * 64 * 2 bytes, and two mbarriers.
  EXPECT_EQ(hopper("stages=4"), kLegal);
  EXPECT_EQ(hopper("stages=5"),
            "the config needs 245840 bytes of shared memory (stages=5 of 49152 "
            "each), but the limit on sm_90a is 232448; use fewer stages or a "
            "smaller tile");
  // Two blocks share 100 KiB, less 1 KiB each for the driver.
  EXPECT_EQ(ampere("arch=sm_86 stages=6"), kLegal);
  EXPECT_EQ(ampere("arch=sm_86 stages=3 blocks_per_sm=2"), kLegal);
  EXPECT_EQ(ampere("arch=sm_86 stages=4 blocks_per_sm=2"),
            "the config needs 65536 bytes of shared memory (stages=4 of 16384 "
            "each), but the limit on sm_86 is 50176; use fewer stages or a "
            "smaller tile");
}

TEST(RegisterBudget, NeverPromisesMoreThanTheBlockStartsWith) {
  for (const char *text : {"copy=registers", "copy=tma", "arch=sm_120 copy=tma",
                           "copy=tma pingpong=on"})
    for (int blocks = 1; blocks <= 4; ++blocks)
      for (int warps = 1; warps <= 16; ++warps) {
        Config config = parse(text);
        config.blocksPerSM = blocks;
        SCOPED_TRACE(config.str() + " with warps: " + std::to_string(warps));
        RegisterBudget budget =
            getRegisterBudget(config, warps, /*unfolds=*/false);
        int consumers = warps * config.getNumConsumerGroups();
        int atLaunch =
            kRegistersPerSM / (blocks * budget.numWarps * kWarpSize) / 8 * 8;
        EXPECT_GE(budget.numWarps, consumers + config.isSpecialized());
        EXPECT_LE(budget.consumer, kMaxRegistersPerThread);
        EXPECT_LE(consumers * budget.consumer +
                      (budget.numWarps - consumers) * budget.producer,
                  budget.numWarps * atLaunch);
      }
}

TEST_F(Legality, GroupsAreNotSplit) {
  ampere.problem.ragged = Ragged::M;
  EXPECT_EQ(ampere("persistent=on"), kLegal);
  EXPECT_EQ(ampere("persistent=off"), "a ragged M needs persistent=on");
  EXPECT_EQ(ampere("persistent=on split=2"),
            "groups need split=1 and stream_k=1");
}

TEST_F(Legality, TmaDoesNotEndRowsThatArePicked) {
  Config tma = parse("copy=tma pad=off");
  Problem problem = getProblem();
  problem.a.sizeAlignment = 2;
  EXPECT_EQ(getAlignment(problem, tma)[0], 16);
  problem.picksRows = true;
  EXPECT_EQ(getAlignment(problem, tma)[0], 2);
}

} // namespace
