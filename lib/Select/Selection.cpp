//===- Selection.cpp - Choosing a config ----------------------------------===//
//
// The best atom that can be made to work comes first. Among its candidates the
// cost model decides, and the stages then take the memory that is left.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Select/Selection.h"

#include "Candidates.h"
#include "Resources.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Select/CostTable.h"

#include <algorithm>
#include <map>

using namespace tilegemm;

Result<Config> tilegemm::parseRequest(std::string_view text,
                                      std::string_view arch) {
  Result<Config> request = Config::parse(text);
  if (request.failed() || arch.empty())
    return request;
  Result<Arch> target = parseArch(arch);
  if (target.failed())
    return target.status();
  request->arch.suggest(*target);
  if (request->arch != *target)
    return Status::failure("the config is for " +
                           std::string(request->getGpu().name) +
                           ", but the target is " + std::string(arch));
  return request;
}

/// For each register, so that a config that spills is only ever a last resort.
constexpr double kSpillPenalty = 1000;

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
    for (Config &tiled : listTilings(schedule, problem)) {
      suggestL2Settings(tiled, problem);
      candidates.emplace(
          estimateCycles(guessResources(tiled, problem), problem), tiled);
    }
  }

  // Fitting is slow, so it stops where the guesses promise nothing better. No
  // config ranks above its guess, so the order does not depend on `limit`.
  std::multimap<double, Config> fitted;
  for (const auto &[cycles, tiled] : candidates) {
    if (fitted.size() >= limit && cycles >= fitted.rbegin()->first)
      break;
    Result<Config> config = fitResources(tiled, problem);
    if (!config.failed())
      fitted.emplace(
          std::max(cycles, estimateCycles(*config, problem)) *
              (1 + kSpillPenalty * countMissingRegisters(*config, problem)),
          *config);
    // The limits of a ping-pong that nobody asked for would explain nothing.
    else if (tiled.pingpong == *request.pingpong)
      Failures::record(failures.ofTiling, config.status());
    if (fitted.size() > limit)
      fitted.erase(std::prev(fitted.end()));
  }

  std::vector<Config> ranked;
  for (const auto &[cycles, config] : fitted)
    ranked.push_back(config);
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
  // A chosen config names its target, even the default one.
  Config targeted = request;
  targeted.arch = *request.arch;
  if (isComplete(request)) {
    Status status = checkConfig(targeted, problem);
    if (status.failed())
      return status;
    return std::vector<Config>{targeted};
  }

  Failures failures;
  for (MmaKind kind : listAtoms(request, problem)) {
    Config config = targeted;
    config.mma = kind;
    // A precision is a permission, which a GPU without it need not use.
    if (kind == MmaKind::Ffma && request.precision != Precision::Full)
      config.precision = Precision::Full;
    std::vector<Config> ranked =
        rankForAtom(config, getAtomProblem(config, problem),
                    std::max<size_t>(limit, 1), failures);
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

std::vector<RowRange> tilegemm::selectForFewRows(const Config &request,
                                                 const Problem &problem,
                                                 const Config &general) {
  // Each range is one more kernel to compile.
  constexpr double leastGain = 1.2, leastCycles = 2 * kCyclesPerMicrosecond;
  Problem few = problem;
  few.m = 1;
  if (problem.m != kUnknownSize || !few.isStatic() || isComplete(request) ||
      general.splitsInMemory() || general.streamK > 1)
    return {};
  // Callers size a workspace for their largest M, so fewer rows must not need
  // more.
  Config frugal = request;
  frugal.mma = *general.mma;
  frugal.pad = *general.pad;
  frugal.streamK.suggest(1);
  frugal.reduce.suggest(ReduceMode::Cluster);
  if (frugal.reduce != ReduceMode::Cluster)
    frugal.split.suggest(1);

  Config converting = frugal;
  if (!request.pad.isSet())
    converting.pad = general.pad - problem.getFactorsWithPrologues();

  std::vector<RowRange> ranges;
  for (int64_t rows : {1024, 512, 256, 128, 64, 16}) {
    few.m = rows;
    Result<Config> own = selectConfig(frugal, few);
    // Few rows do not repay a kernel that converts the weights.
    if (converting.pad != *frugal.pad)
      if (Result<Config> other = selectConfig(converting, few);
          !other.failed() && (own.failed() || estimateCycles(*other, few) <
                                                  estimateCycles(*own, few)))
        own = other;
    if (own.failed())
      continue;
    double cycles = estimateCycles(*own, few);
    if (estimateCycles(ranges.empty() ? general : ranges.front().config, few) >
        std::max(leastGain * cycles, cycles + leastCycles))
      ranges.insert(ranges.begin(), {rows, *own});
  }
  return ranges;
}
