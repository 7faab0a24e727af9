//===- SelectionTest.cpp - What holds for whatever is chosen --------------===//
//
// Which tile is fastest is for the benchmarks to say, not for these tests.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Select/Selection.h"
#include "../Layout/Layouts.h"
#include "../Plan/Problems.h"
#include "tilegemm/Layout/SharedAccess.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Plan/TilePlan.h"

#include <cmath>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

using namespace tilegemm;
using namespace tilegemm::test;

namespace {

Problem getRandomProblem(Random &random) {
  auto getOperand = [&](int bytes) {
    auto getAlignment = [&] {
      return std::max(bytes, random.pick({1, 4, 8, 16, 16, 16}));
    };
    return Operand{bytes, random.below(2), getAlignment(), getAlignment()};
  };
  auto getSize = [&] {
    return random.pick<int64_t>(
        {kUnknownSize, 0, 1, 7, 64, 129, 1000, 4096, 65536, kMaxSize});
  };
  Problem problem;
  problem.type = pickType(random.below(60));
  for (int64_t *size : {&problem.m, &problem.n, &problem.k})
    *size = getSize();
  problem.numBatchDims = random.pick({0, 0, 0, 1, 4});
  if (problem.numBatchDims)
    problem.batch =
        random.pick<int64_t>({kUnknownSize, 0, 3, 70001, INT64_MAX});
  problem.a = getOperand(problem.type->getBytes());
  for (int i = random.pick({1, 1, 1, 2, 3}); i > 0; --i)
    problem.b.push_back(getOperand(problem.type->getBytes()));
  for (int i = random.below(2); i > 0; --i)
    problem.inputs.push_back(getOperand(1 << random.below(4)));
  for (int i = 1 + random.below(2); i > 0; --i)
    problem.results.push_back(getOperand(1 << random.below(4)));
  return problem;
}

Config getRandomTarget(Random &random) {
  Config config;
  config.arch =
      random.below(2) ? Arch::Sm90a : kArchs[random.below(std::size(kArchs))];
  return config;
}

/// A few settings, sensible or not.
Config getRandomRequest(Random &random) {
  std::istringstream text(
      "tile=64x64x32 tile=128x128x64 tile=128x208x64 tile=1x1x1 tile=48x24x8 "
      "tile=1024x1024x1024 warps=1x1 warps=2x2 warps=4x1 warps=4x2 warps=3x5 "
      "warps=1024x1024 stages=1 stages=2 stages=5 stages=1024 copy=registers "
      "copy=cp_async copy=tma mma=ffma mma=mma_sync mma=wgmma epilogue=direct "
      "epilogue=shuffle epilogue=shared align=1x1x1 align=4x4x4 cluster=2x1 "
      "cluster=1x3 cluster=1024x1024 split=3 split=1024 swap=on swap=off "
      "pad=a pad=ab pad=off shared=padded shared=swizzled specialize=off "
      "pingpong=on pingpong=off prefetch=on double_buffer=ab double_buffer=off "
      "blocks_per_sm=1 blocks_per_sm=3 blocks_per_sm=1024 persistent=on "
      "persistent=off band=1 l2_prefetch=on reduce=cluster reduce=kernel "
      "split=2 stream_k=7 stream_k=1024 staging=1x32 staging=1024x1024 "
      "trim=off stagger=on stagger=off sms=1 sms=1024");
  std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  Config request = getRandomTarget(random);
  for (int i = 1 + random.below(3); i > 0; --i)
    request.suggest(parse(words[random.below(words.size())]));
  return request;
}

void expectLegal(const Config &config, const Problem &problem) {
  Status status = checkConfig(config, problem);
  ASSERT_FALSE(status.failed()) << config.str() << ": " << status.message();
  double cycles = estimateCycles(config, problem);
  EXPECT_TRUE(std::isfinite(cycles) && cycles > 0) << config.str();
}

TEST(Selection, FindsALegalConfigForEveryProblem) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    Problem problem = getRandomProblem(random);
    Config request = getRandomTarget(random);
    if (random.below(2))
      request.precision = random.pick({Precision::Tf32, Precision::Bf16x6});
    Result<Config> config = selectConfig(request, problem);
    ASSERT_FALSE(config.failed()) << request.str() << ": " << config.message();
    expectLegal(*config, problem);
    EXPECT_EQ(countMissingRegisters(*config, problem), 0) << config->str();
  }
}

TEST(Selection, KeepsWhatIsForcedOrSaysWhyNot) {
  Random random(2);
  int numChosen = 0;
  for (int trial = 0; trial < 600; ++trial) {
    Problem problem = getRandomProblem(random);
    Config request = getRandomRequest(random);
    SCOPED_TRACE(std::to_string(trial) + ": " + request.str());
    Result<Config> config = selectConfig(request, problem);
    if (config.failed()) {
      EXPECT_FALSE(config.message().empty());
      continue;
    }
    ++numChosen;
    expectLegal(*config, problem);
    request.suggest(*config);
    EXPECT_EQ(request.str(), config->str());
  }
  EXPECT_GT(numChosen, 200);
}

/// Callers store the text of a config, and force it when they compile.
TEST(Selection, GivesBackAConfigThatItChose) {
  Random random(3);
  for (int trial = 0; trial < 150; ++trial) {
    Problem problem = getRandomProblem(random);
    Result<Config> first = selectConfig(getRandomTarget(random), problem);
    ASSERT_FALSE(first.failed());
    Result<Config> second = selectConfig(parse(first->str()), problem);
    ASSERT_FALSE(second.failed()) << first->str();
    EXPECT_EQ(second->str(), first->str());
  }
}

TEST(Selection, RanksDistinctLegalConfigs) {
  Problem problem = getProblem();
  problem.m = problem.n = problem.k = 1000;
  Result<std::vector<Config>> ranked = rankConfigs(Config(), problem, 20);
  ASSERT_FALSE(ranked.failed());
  EXPECT_EQ(ranked->front(), *selectConfig(Config(), problem));
  std::set<std::string> texts;
  for (const Config &config : *ranked) {
    expectLegal(config, problem);
    texts.insert(config.str());
  }
  EXPECT_EQ(texts.size(), 20U);
}

Config selectFor(int64_t m, int64_t n, int64_t k, const char *request = "") {
  Problem problem = getProblem();
  problem.m = m;
  problem.n = n;
  problem.k = k;
  return *selectConfig(parse(request), problem);
}

TEST(Selection, SwapsWhereRowsFitNoMultipleOf64) {
  Config config = selectFor(272, 8192, 4096);
  EXPECT_TRUE(config.swap) << config.str();
  EXPECT_LT(roundUp(272, config.tile[kCol]), 320) << config.str();
}

TEST(Selection, PutsWarpgroupsSideBySideInAnOversizedTile) {
  for (const char *request : {"tile=320x128x64", "tile=128x320x64"})
    EXPECT_EQ(*selectFor(4096, 4096, 4096, request).warps,
              Config::Pair({4, 2}));
}

TEST(Selection, FillsTheSMsThatTheRequestHas) {
  auto countBlocks = [](const char *request) {
    Config config = selectFor(1024, 2048, 4096, request);
    auto [m, n] = config.swap ? std::pair(2048, 1024) : std::pair(1024, 2048);
    return roundUp(m, config.tile[kRow]) / config.tile[kRow] *
           roundUp(n, config.tile[kCol]) / config.tile[kCol];
  };
  EXPECT_GT(countBlocks("split=1 pingpong=off"), 114);
  EXPECT_LE(countBlocks("split=1 pingpong=off sms=114"), 114);
  EXPECT_GT(countBlocks("split=1 pingpong=off sms=114"), 90);
}

TEST(Selection, GivesFewRowsConfigsThatNeedNoWorkspace) {
  for (const char *text : {"", "reduce=kernel", "arch=sm_80"}) {
    Problem problem = getProblem();
    problem.n = 1024;
    problem.k = 16384;
    Config request = parse(text), general = *selectConfig(request, problem);
    std::vector<RowRange> ranges = selectForFewRows(request, problem, general);
    ASSERT_FALSE(ranges.empty()) << text;
    int64_t below = 0;
    for (const auto &[mostRows, config] : ranges) {
      EXPECT_GT(mostRows, std::exchange(below, mostRows));
      expectLegal(config, problem);
      EXPECT_FALSE(config.splitsInMemory() || config.streamK > 1 ||
                   config.pad != OperandSet::None)
          << config.str();
    }
    EXPECT_TRUE(selectForFewRows(general, problem, general).empty());
  }
}

TEST(Selection, StaggersOnlyWarpgroupsThatShareALongLoop) {
  const char *shared = "tile=128x128x64 pingpong=off split=1";
  EXPECT_TRUE(selectFor(2048, 2048, 2048, shared).stagger);
  EXPECT_FALSE(selectFor(2048, 2048, 128, shared).stagger);
  EXPECT_FALSE(selectFor(2048, 2048, 2048, "pingpong=on").stagger);
}

/// Of 40 clusters of three, an H100 holds only 39 at a time.
TEST(Selection, KnowsWhenClustersNeedASecondWave) {
  auto estimate = [](int numTiles) {
    Problem problem = getProblem();
    problem.m = 64;
    problem.n = 64 * numTiles;
    problem.k = 1536;
    return estimateCycles(
        *selectConfig(parse("tile=64x64x64 split=3 reduce=cluster"), problem),
        problem);
  };
  EXPECT_GT(estimate(40) - estimate(39), 3 * (estimate(39) - estimate(38)));
}

TEST(Selection, TakesTheBestAtomThatKeepsThePrecision) {
  auto getAtom = [](const char *request, const char *type) {
    return std::string(
        getName(*selectConfig(parse(request), getProblem(type))->mma));
  };
  EXPECT_EQ(getAtom("arch=sm_90a", "bf16"), "wgmma");
  EXPECT_EQ(getAtom("arch=sm_120", "bf16"), "mma_sync");
  EXPECT_EQ(getAtom("arch=sm_75", "bf16"), "ffma");
  EXPECT_EQ(getAtom("arch=sm_90a", "f32"), "ffma");
  EXPECT_EQ(getAtom("arch=sm_90a precision=tf32", "f32"), "wgmma");
  EXPECT_EQ(getAtom("arch=sm_80 precision=tf32", "f32"), "mma_sync");
  EXPECT_EQ(getAtom("arch=sm_75 precision=tf32", "f32"), "ffma");
  EXPECT_EQ(getAtom("arch=sm_80 precision=bf16x6", "f32"), "mma_sync");
  EXPECT_EQ(getAtom("arch=sm_75 precision=bf16x6", "f32"), "ffma");
}

int countReadConflicts(const Config &config, const Problem &problem) {
  if (config.mma == MmaKind::Wgmma)
    return 0;
  TilePlan plan = planTiles(config, getKernelProblem(config, problem));
  int conflicts = 0;
  for (int k = 0; k < config.tile[2]; k += plan.sliceDepth)
    for (int dim : {kRow, kCol}) {
      const SharedTile &tile = plan.stage[dim != plan.dimOfA];
      conflicts +=
          countBankConflicts(planSharedAccesses(*plan.fragments[dim], tile,
                                                Coord::along(dim, 0, k),
                                                /*allowMatrices=*/true),
                             tile);
    }
  return conflicts;
}

TEST(Selection, DefaultsReadFragmentsWithoutBankConflicts) {
  for (Arch arch : kArchs)
    for (const InputType &type : InputType::getAll())
      for (int variant = 0; variant < 8; ++variant) {
        Config request;
        request.arch = arch;
        request.precision = variant & 4 ? Precision::Tf32 : Precision::Full;
        Problem problem = getProblem(type.name);
        problem.a.contiguousDim = variant & 1;
        problem.b.front().contiguousDim = variant >> 1 & 1;
        Result<Config> config = selectConfig(request, problem);
        ASSERT_FALSE(config.failed()) << config.message();
        EXPECT_EQ(countReadConflicts(*config, problem), 0)
            << type.name << ", variant " << variant << ": " << config->str();
      }
}

} // namespace
