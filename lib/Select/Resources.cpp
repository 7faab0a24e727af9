//===- Resources.cpp - What a tiling leaves to choose ---------------------===//

#include "Resources.h"

#include "Candidates.h"
#include "Shape.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Plan/TilePlan.h"
#include "tilegemm/Select/CostTable.h"

#include <algorithm>
#include <cmath>

using namespace tilegemm;

/// More than this gains nothing, and fewer than the least stall the loads.
constexpr int kMostStages = 12, kLeastStages = 4;

/// Whether the operands take long to read, and far longer than to multiply.
static bool isBoundByMemory(const Config &config, const Problem &problem,
                            const Shape &shape) {
  const CostTable &costs = getCostTable(config.arch);
  double math = shape.getMacs() /
                (shape.numSMs * getMacsPerCycle(config, problem, costs));
  // Where evict_first was measured to begin to pay: at so many times the math,
  // or so many times these cycles.
  constexpr double margin = 3.54, shortest = 2330;
  return shape.getOperandBytes() / costs.memoryRate >
         margin * std::max(math, shortest);
}

void tilegemm::suggestL2Settings(Config &config, const Problem &problem) {
  if (config.copy != CopyMode::Tma)
    return;
  Shape shape(config, problem);
  if (shape.getWaves() > 1) {
    // A wave that is about square reads the least.
    double height = config.tile[kRow] * config.cluster[kRow],
           width = config.tile[kCol] * config.cluster[kCol];
    int clusters = config.getNumSMs() / config.getClusterSize();
    config.band.suggest(
        std::max<int>(1, std::lround(std::sqrt(clusters * width / height))));
  } else if (config.getNumSharers() > 1) {
    // Neighbouring clusters had best share the operand that is not multicast.
    config.band.suggest(
        config.cluster[kRow] > config.cluster[kCol] ? 1 : kWholeColumns);
  } else if (shape.rows <= config.band || shape.cols == 1) {
    // The order is the same, and a block finds its tile sooner.
    config.band.suggest(kWholeColumns);
  }

  // An H100's.
  constexpr double l2Bytes = 50 << 20;
  double results = shape.getResultBytes() / l2Bytes;
  if (problem.isStatic() && results > 1)
    config.evictResults.suggest(true);
  if (config.splitsInMemory() || !isBoundByMemory(config, problem, shape))
    return;
  // Weights that pass through need not push out what other kernels will read.
  // Large results would then pile up in L2, which was measured to cost more.
  constexpr double smallResults = 1.0 / 32;
  OperandSet readOnce = makeOperandSet(shape.cols == 1, shape.rows == 1);
  if (readOnce != OperandSet::None && results < smallResults)
    config.evictFirst.suggest(readOnce);
}

static int guessStages(const Config &config, const Problem &problem) {
  int64_t stages = config.getGpu().sharedBytesPerBlock / config.blocksPerSM /
                   getStageBytes(config, problem);
  return std::clamp<int64_t>(stages, 1, kMostStages);
}

/// With few stages, one more is worth more than large buffers for the results:
/// up to the least always, and another if epilogues are rare.
static void tradeStaging(Config &config, const Problem &problem) {
  constexpr int manyKTiles = 48;
  bool isDeep =
      problem.k >= int64_t(manyKTiles) * config.split * config.tile[2];
  Config lean = config;
  lean.stages = config.stages + 1;
  // A warpgroup's narrower pieces still fill cache lines.
  bool together = storesByWarpgroups(
      config, getKernelProblem(config, problem).results.front().contiguousDim);
  constexpr Config::Pair halfLines = {2, kLineBytes / 2},
                         oneLine = {1, kLineBytes}, least = {1, kLineBytes / 2};
  for (Config::Pair staging : {together ? halfLines : oneLine, least}) {
    lean.staging = staging;
    int most = staging == least ? kLeastStages - 1 : kLeastStages + isDeep;
    if (lean.stages <= most && !checkConfig(lean, problem).failed()) {
      config = lean;
      return;
    }
  }
}

/// One warpgroup of a narrower tile cannot keep the tensor cores busy, and
/// promoted sums and prologues leave no wgmma in flight.
static bool gainsFromStagger(const Config &config, const Problem &problem) {
  constexpr int minSumsPerWarp = kRowsPerWarp * 128;
  return config.mma == MmaKind::Wgmma && config.isSpecialized() &&
         !config.pingpong && !config.splitsInCluster() &&
         config.getNumWarps() > kWarpsPerWarpgroup &&
         !promotesSums(config, problem) &&
         !convertsInLoop(config, problem, kRow) &&
         int64_t(problem.b.size()) * config.tile[kRow] * config.tile[kCol] >=
             minSumsPerWarp * config.getNumWarps();
}

/// Trimming and staggering need the ring's second lap, and cost a little
/// without it.
static void suggestLapSettings(Config &config, const Problem &problem) {
  if (problem.k != kUnknownSize &&
      problem.k <= int64_t(config.split) * config.stages * config.tile[2])
    config.trim.suggest(false);
  else if (gainsFromStagger(config, problem))
    config.stagger.suggest(true);
}

Config tilegemm::guessResources(Config config, const Problem &problem) {
  config.stages.suggest(guessStages(config, problem));
  suggestLapSettings(config, problem);
  return config;
}

Result<Config> tilegemm::fitResources(const Config &tiled,
                                      const Problem &problem) {
  Config config = tiled;
  config.stages.suggest(1);
  if (tiled.mma != MmaKind::Wgmma)
    config.doubleBuffer.suggest(OperandSet::None);
  Status status = checkConfig(config, problem);
  if (status.failed())
    return status;

  // Takes the first of `values` that is legal and adds no spills, unless the
  // request has one.
  int missing = countMissingRegisters(config, problem);
  auto raise = [&](auto member, auto values) {
    for (auto value : getChoices(tiled.*member, values)) {
      Config raised = config;
      raised.*member = value;
      if (!checkConfig(raised, problem).failed() &&
          countMissingRegisters(raised, problem) <= missing) {
        config = raised;
        return;
      }
    }
  };
  if (tiled.mma != MmaKind::Wgmma)
    raise(&Config::doubleBuffer,
          std::vector{OperandSet::Both, OperandSet::A, OperandSet::B});
  if (tiled.copy != CopyMode::Tma) {
    // Without a producer warp, a second block hides the first one's barriers.
    bool isShallow = tiled.mma == MmaKind::MmaSync && problem.numParts == 1 &&
                     tiled.tile[2] * problem.type->getBytes() < kLineBytes;
    raise(&Config::stages,
          isShallow ? std::vector{4, 3, 2} : std::vector{3, 2});
    // It takes more to keep device memory busy with a skinny product's loads.
    bool isSkinny =
        tiled.mma == MmaKind::Ffma && tiled.tile[kRow] <= kRowsPerWarp;
    raise(&Config::blocksPerSM,
          isSkinny ? std::vector{4, 3, 2} : std::vector{2});
    return config;
  }

  std::vector<int> counts;
  for (int count = guessStages(tiled, problem); count > 1; --count)
    counts.push_back(count);
  raise(&Config::stages, counts);
  if (!tiled.stages.isSet() && !tiled.staging.isSet() &&
      tiled.epilogue == EpilogueMode::Shared)
    tradeStaging(config, problem);
  suggestLapSettings(config, problem);
  return config;
}
