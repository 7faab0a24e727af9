//===- Selection.cpp - Choosing a config ----------------------------------===//
//
// The best atom that can be made to work comes first. Among its candidates the
// cost model decides, and the stages then take the memory that is left.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Config/Selection.h"

#include "Candidates.h"
#include "Cost.h"
#include "tilegemm/Config/Legality.h"

#include <algorithm>
#include <cmath>
#include <map>

using namespace tilegemm;

/// Roughly what `fitResources` will find, at a fraction of its cost.
static Config guessStages(Config config, const Problem &problem) {
  constexpr int64_t stagingBytesPerWarp = 4096;
  int64_t stageBytes = (config.tile[0] + problem.b.size() * config.tile[1]) *
                       config.tile[2] * getSizeInBytes(problem.type);
  int64_t free = config.getGpu().sharedBytesPerBlock / config.blocksPerSM -
                 stagingBytesPerWarp * config.getNumConsumerGroups() *
                     config.getNumWarps();
  config.stages.suggest(int(std::clamp<int64_t>(free / stageBytes, 1, 12)));
  return config;
}

/// How a TMA kernel orders its tiles, and what it tells L2 about them.
static void suggestL2Settings(Config &config, const Problem &problem) {
  if (countWaves(config, problem) > 1) {
    // A wave that is about square reads the least.
    double height = config.tile[kRow] * config.cluster[kRow],
           width = config.tile[kCol] * config.cluster[kCol];
    int clusters = config.getGpu().numSMs / config.getClusterSize();
    config.band.suggest(
        std::max<int>(1, std::lround(std::sqrt(clusters * width / height))));
  } else {
    // What a single wave reads, it reads at about one time and never again.
    config.evictFirst.suggest(true);
  }
  if (overflowsL2(config, problem))
    config.evictResults.suggest(true);
  if (config.split == 1 && isBoundByMemory(config, problem))
    config.l2Prefetch.suggest(true);
}

/// Spends the registers and shared memory that the tile leaves. If nothing
/// fits, the failure is that of the most modest attempt.
static Result<Config> fitResources(const Config &tiled,
                                   const Problem &problem) {
  Config config = tiled;
  config.stages.suggest(1);
  if (tiled.mma != MmaKind::Wgmma)
    config.doubleBuffer.suggest(OperandSet::None);
  Status status = checkConfig(config, problem);
  if (status.failed())
    return status;

  // Takes the first of `values` that is legal, unless the request has one.
  auto raise = [&](auto member, auto values) {
    for (auto value : getChoices(tiled.*member, values)) {
      Config raised = config;
      raised.*member = value;
      if (!checkConfig(raised, problem).failed()) {
        config = raised;
        return;
      }
    }
  };
  if (tiled.mma != MmaKind::Wgmma)
    raise(&Config::doubleBuffer,
          std::vector{OperandSet::Both, OperandSet::A, OperandSet::B});
  if (tiled.copy == CopyMode::Tma) {
    raise(&Config::stages, std::vector{12, 10, 8, 7, 6, 5, 4, 3, 2});
    suggestL2Settings(config, problem);
    return config;
  }
  // Without a producer warp, a second block hides the first one's barriers.
  raise(&Config::stages, std::vector{3, 2});
  raise(&Config::blocksPerSM, std::vector{2});
  return config;
}

namespace {
/// Keeps the first failure of the candidate that came furthest.
struct Failures {
  std::optional<Status> ofSchedule, ofTiling;

  static bool record(std::optional<Status> &first, const Status &status) {
    if (status.failed() && !first)
      first = status;
    return status.failed();
  }
};
} // namespace

static std::vector<Config> rankForAtom(const Config &request,
                                       const Problem &problem, size_t limit,
                                       Failures &failures) {
  std::multimap<double, Config> candidates;
  for (const Config &schedule : listSchedules(request, problem)) {
    if (Failures::record(failures.ofSchedule, checkSchedule(schedule)) ||
        Failures::record(failures.ofSchedule, checkOperands(schedule, problem)))
      continue;
    for (const Config &tiled : listTilings(schedule, problem))
      candidates.emplace(estimateCycles(guessStages(tiled, problem), problem),
                         tiled);
  }

  std::vector<Config> ranked;
  for (const auto &[cycles, tiled] : candidates) {
    Result<Config> fitted = fitResources(tiled, problem);
    if (!fitted.failed())
      ranked.push_back(*fitted);
    // The limits of a ping-pong that nobody asked for would explain nothing.
    else if (tiled.pingpong == *request.pingpong)
      Failures::record(failures.ofTiling, fitted.status());
    if (ranked.size() >= limit)
      break;
  }
  return ranked;
}

bool tilegemm::isComplete(const Config &config) {
  return config.tile.isSet() && config.warps.isSet() && config.stages.isSet() &&
         config.copy.isSet() && config.mma.isSet() && config.epilogue.isSet() &&
         config.align.isSet();
}

Result<std::vector<Config>> tilegemm::rankConfigs(const Config &request,
                                                  const Problem &problem,
                                                  size_t limit) {
  if (isComplete(request)) {
    Config config = request;
    config.arch = *request.arch;
    Status status = checkConfig(config, problem);
    if (status.failed())
      return status;
    return std::vector<Config>{config};
  }

  Failures failures;
  for (MmaKind kind : listAtoms(request, problem)) {
    Config config = request;
    config.arch = *request.arch;
    config.mma = kind;
    // tf32 is a permission, which a GPU without it need not use.
    if (kind == MmaKind::Ffma && request.precision == Precision::Tf32)
      config.precision = Precision::Full;
    std::vector<Config> ranked = rankForAtom(config, problem, limit, failures);
    if (!ranked.empty())
      return ranked;
  }
  return failures.ofTiling ? *failures.ofTiling : *failures.ofSchedule;
}

Result<Config> tilegemm::selectConfig(const Config &request,
                                      const Problem &problem) {
  Result<std::vector<Config>> ranked = rankConfigs(request, problem, 1);
  if (ranked.failed())
    return ranked.status();
  return ranked->front();
}
