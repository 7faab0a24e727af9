//===- Candidates.cpp - The configs worth considering ---------------------===//

#include "Candidates.h"

#include "Shape.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Plan/TilePlan.h"

#include <algorithm>
#include <numeric>

using namespace tilegemm;

using Pair = Config::Pair;
using Triple = Config::Triple;

constexpr int kWgmmaColumnStep = 8;
constexpr int kWarpgroupRows = kRowsPerWarp * kWarpsPerWarpgroup;
constexpr int kTwoWarpgroupsRows = 2 * kWarpgroupRows;
/// A tile's side is long from here on: a warpgroup can hold no more columns.
constexpr int kLongSide = kMaxWgmmaN;

/// Replaces each config by one for each of `choose(config)`, unless it already
/// has the setting. A choice that equals the fallback is left unsaid.
template <typename T, typename Choose>
static void branch(std::vector<Config> &configs, Setting<T> Config::*member,
                   Choose choose) {
  std::vector<Config> branches;
  for (const Config &config : configs)
    for (const T &value : getChoices<T>(config.*member, choose(config))) {
      branches.push_back(config);
      if (value != *(config.*member))
        branches.back().*member = value;
    }
  configs = std::move(branches);
}

std::vector<MmaKind> tilegemm::listAtoms(const Config &request,
                                         const Problem &problem) {
  std::vector<MmaKind> kinds;
  if (!problem.type->isF32() || request.precision != Precision::Full)
    for (MmaKind kind : {MmaKind::Wgmma, MmaKind::MmaSync})
      if (getAtomProblem(request, problem)
              .type->findAtom(kind, &request.getGpu()))
        kinds.push_back(kind);
  kinds.push_back(MmaKind::Ffma);
  return getChoices(request.mma, kinds);
}

static bool isAtMost(int64_t size, int64_t limit) {
  return size != kUnknownSize && size <= limit;
}

/// Below this size, a launch costs more than it could save.
static bool isWorthHelpers(const Problem &problem) {
  constexpr double minElements = 1 << 17;
  return !problem.isStatic() ||
         double(problem.batch) * (problem.m + problem.n) * problem.k >=
             minElements;
}

/// The operands that TMA cannot give to the atom as they are.
static OperandSet findUnfitOperands(const Config &config,
                                    const Problem &problem) {
  auto isUnfit = [&](const Operand &operand, int kDim) {
    // A copy would hold each element once for each window.
    if (operand.isUnfolded)
      return false;
    return operand.alignment < kMaxVectorBytes ||
           (problem.type->needsContiguousK(config.mma) &&
            !operand.prologueSteps && operand.contiguousDim != kDim);
  };
  bool a = isUnfit(problem.a, kCol), b = false;
  for (const Operand &operand : problem.b)
    b |= isUnfit(operand, kRow);
  return makeOperandSet(a, b);
}

/// A prologue runs either in the main loop, or once in the kernel that pads.
static std::vector<Config> listPrologueSites(const Config &config,
                                             const Problem &problem) {
  std::vector<Config> configs = {config};
  OperandSet inLoop = problem.getFactorsWithPrologues() - config.pad;
  for (OperandSet moved : {OperandSet::A, OperandSet::B, OperandSet::Both})
    if (moved - inLoop == OperandSet::None && isWorthHelpers(problem))
      configs.emplace_back(config).pad = config.pad | moved;
  return configs;
}

static std::vector<bool> listSwaps(const Config &config,
                                   const Problem &problem) {
  if (problem.isSparse())
    return {true};
  // wgmma takes only its first factor from registers.
  OperandSet inLoop = problem.getFactorsWithPrologues() - config.pad;
  if (config.mma == MmaKind::Wgmma && inLoop != OperandSet::None)
    return {inLoop == OperandSet::B};
  if (config.tile.isSet() || problem.pairDistance)
    return {false};

  // Only a tile's columns can be few, or any multiple of 8. They are also what
  // threads store as vectors, but TMA stores either way. For FFMA, it is the
  // rows that can be few.
  constexpr int fewRows = 128, fewColumns = 48;
  bool storesByTma = config.mma == MmaKind::Wgmma &&
                     config.copy == CopyMode::Tma &&
                     config.epilogue == EpilogueMode::Shared &&
                     getAlignment(problem, config)[2] == kMaxVectorBytes;
  bool isFew = problem.ragged == Ragged::M
                   ? problem.isStatic() && problem.m <= fewRows * problem.batch
                   : isAtMost(problem.m, fewRows);
  if (isFew ||
      (config.mma == MmaKind::Ffma && isAtMost(problem.n, fewColumns)) ||
      (problem.m != kUnknownSize && storesByTma))
    return {false, true};
  return {problem.results.front().contiguousDim == kRow};
}

static bool isContiguousAlongK(const Problem &problem) {
  return problem.a.contiguousDim == kCol &&
         std::all_of(problem.b.begin(), problem.b.end(),
                     [](const Operand &b) { return b.contiguousDim == kRow; });
}

/// Where ldmatrix cannot serve, mma.sync reads its elements one by one, and
/// only padded rows then spread them over the banks.
static bool readsOneByOne(const Problem &problem) {
  int bytes = problem.type->getBytes();
  return bytes > kRegisterBytes ||
         (bytes == kRegisterBytes && !isContiguousAlongK(problem));
}

static std::vector<CopyMode> listCopyModes(const Config &request,
                                           const Problem &problem) {
  std::vector<CopyMode> modes = {CopyMode::CpAsync, CopyMode::Registers};
  // FFMA mostly has to transpose, which cp.async does element by element. Bytes
  // it cannot transpose at all, and reading them one by one conflicts.
  bool transposes =
      request.mma == MmaKind::Ffma ||
      (problem.type->getBytes() == 1 && !isContiguousAlongK(problem));
  if (transposes && request.stages <= kMaxRegisterStages)
    modes = {CopyMode::Registers};
  bool gainsFromTma = request.mma == MmaKind::MmaSync &&
                      request.getGpu().hasTma() && !readsOneByOne(problem);
  if (request.mma == MmaKind::Wgmma || gainsFromTma || request.pingpong ||
      request.getClusterSize() > 1)
    modes.insert(modes.begin(), CopyMode::Tma);
  return getChoices(request.copy, modes);
}

std::vector<Config> tilegemm::listSchedules(const Config &request,
                                            const Problem &problem) {
  std::vector<Config> configs;
  for (CopyMode copy : listCopyModes(request, problem)) {
    Config config = request;
    config.copy = copy;
    bool tma = copy == CopyMode::Tma;
    if (problem.numParts > 1)
      config.pad.suggest(OperandSet::Both);
    // A copy mode that is forced must take the operands as they are.
    OperandSet unfit = findUnfitOperands(config, problem);
    if (tma && !request.copy.isSet() && unfit != OperandSet::None &&
        isWorthHelpers(problem))
      config.pad.suggest(unfit);
    // For FFMA, a swizzle would need an address register for every k.
    if (!tma && (config.mma == MmaKind::Ffma || readsOneByOne(problem)))
      config.shared.suggest(SharedMode::Padded);
    config.epilogue.suggest(config.mma == MmaKind::Ffma ? EpilogueMode::Direct
                            : tma ? EpilogueMode::Shared
                                  : EpilogueMode::Shuffle);
    if (config.prefetch)
      config.stages.suggest(1);
    for (const Config &site : request.pad.isSet() || request.copy.isSet()
                                  ? std::vector{config}
                                  : listPrologueSites(config, problem))
      configs.push_back(site);
  }

  branch(configs, &Config::swap,
         [&](const Config &config) { return listSwaps(config, problem); });
  for (Config &config : configs)
    config.align.suggest(getAlignment(problem, config));
  return configs;
}

static std::vector<Triple> listWgmmaTiles(const Config &config,
                                          const Problem &problem) {
  // Such a stage fits three times. The widest tile is that whose sums two
  // warpgroups can hold.
  constexpr int mostStageBytes = 72 << 10, widest = 352;
  std::vector<Triple> tiles;
  // With all its parts, a deeper stage would leave room for only two.
  int depth =
      kLineBytes / (problem.numParts > 1 ? 2 : 1) / problem.type->getBytes();
  if (problem.scaleDepth)
    depth = std::gcd(depth, problem.scaleDepth);
  double rowBytes = getRingBytes(config, problem, kRow),
         colBytes = getRingBytes(config, problem, kCol);
  // Up to two cache lines in each row of the narrower factor.
  int mostTimes = promotesSums(config, problem)
                      ? 1
                      : 2 * kLineBytes / (depth * std::min(rowBytes, colBytes));
  for (int m : {128, 64, 256, 192})
    for (int n = kMaxWgmmaN; n >= kWgmmaColumnStep; n -= kWgmmaColumnStep) {
      tiles.push_back({m, n, depth});
      // Small tiles may go deeper, so that a stage is worth its barriers.
      // Device memory also prefers the longer rows.
      for (int times = 2; times <= mostTimes; times *= 2)
        if (times * depth * (m * rowBytes + n * colBytes) <= mostStageBytes)
          tiles.push_back({m, n, times * depth});
    }
  for (int n = kMaxWgmmaN + 2 * kWgmmaColumnStep; n <= widest;
       n += 2 * kWgmmaColumnStep)
    tiles.push_back({kTwoWarpgroupsRows, n, depth});
  return tiles;
}

static std::vector<Triple> listTiles(const Config &config,
                                     const Problem &problem) {
  if (config.mma == MmaKind::Wgmma && config.copy == CopyMode::Tma)
    return listWgmmaTiles(config, problem);

  // Copies by threads cost registers and instructions, so tiles are shallower.
  // FFMA's loop is unrolled over a tile's whole depth.
  constexpr int ffmaDepth = 8;
  int rowBytes =
      kLineBytes /
      (config.copy == CopyMode::Registers || problem.numParts > 1 ? 2 : 1);
  int depth = config.mma == MmaKind::Ffma ? ffmaDepth
                                          : rowBytes / problem.type->getBytes();
  if (problem.scaleDepth)
    depth = std::gcd(depth, problem.scaleDepth);
  std::vector<Triple> tiles;
  for (Pair shape : {Pair{128, 128}, Pair{128, 64}, Pair{64, 128}, Pair{64, 64},
                     Pair{64, 32}, Pair{32, 64}, Pair{16, 64}, Pair{32, 32}})
    tiles.push_back({shape[0], shape[1], depth});
  if (config.mma == MmaKind::MmaSync)
    tiles.insert(tiles.end(), {{128, 256, depth}, {256, 128, depth}});
  // Half the depth halves the copies whose addresses a thread keeps.
  if (config.mma == MmaKind::MmaSync && config.copy == CopyMode::CpAsync)
    tiles.insert(tiles.end(), {{128, 128, depth / 2}, {128, 256, depth / 2}});
  // Narrow weights need deeper tiles for whole lines, and for enough in flight.
  if (config.mma == MmaKind::MmaSync &&
      problem.a.group + problem.b.front().group > 2)
    for (int wide : {64, 128})
      for (int few : {16, 32, 64})
        for (int deeper : {128, 256})
          tiles.push_back(config.swap ? Triple{wide, few, deeper}
                                      : Triple{few, wide, deeper});
  // Device memory bounds a skinny product, and wants whole lines in flight.
  constexpr int skinny = 64;
  if (config.mma == MmaKind::Ffma &&
      (isAtMost(problem.m, skinny) || isAtMost(problem.n, skinny)))
    for (Pair shape : {Pair{16, 128}, Pair{16, 64}, Pair{32, 128}, Pair{32, 64},
                       Pair{64, 64}, Pair{64, 32}})
      for (int deeper : {16, 32})
        tiles.push_back({shape[0], shape[1], deeper});
  return tiles;
}

/// In order of preference.
static std::vector<Pair> listWarps(const Config &config) {
  if (config.mma == MmaKind::Wgmma) {
    if (config.pingpong)
      return {{4, 1}};
    // Two warpgroups side by side hold what is too wide or too tall for one.
    int rows = config.tile[kRow];
    int numGroups = rows % kTwoWarpgroupsRows == 0     ? 2
                    : rows % (3 * kWarpgroupRows) == 0 ? 3
                                                       : 1;
    Pair stacked = {numGroups * kWarpsPerWarpgroup, 1};
    bool isOversized =
        config.tile[kCol] > kMaxWgmmaN || (rows > kLongSide && numGroups == 1);
    return isOversized ? std::vector<Pair>{stacked, {4, 2}}
                       : std::vector{stacked};
  }
  return {{2, 2}, {4, 1}, {4, 2}, {2, 4}, {1, 4},
          {1, 2}, {2, 1}, {4, 4}, {1, 1}};
}

static std::vector<Pair> listClusters(const Config &config,
                                      const Problem &problem) {
  std::vector<Pair> clusters = {{1, 1}};
  // Over several waves, long and thin clusters and those of four were measured
  // to lose.
  bool isOneWave = countWaves(config, problem) <= 1;
  if (isOneWave || config.tile[kRow] < kLongSide)
    clusters.push_back({2, 1});
  if (isOneWave || config.tile[kCol] < kLongSide)
    clusters.push_back({1, 2});
  if (isOneWave)
    clusters.insert(clusters.end(), {{2, 2}, {4, 1}, {1, 4}});
  // A block without a tile shares nothing.
  auto sharesInVain = [&](Pair cluster) {
    // Nor do blocks share rows that they gather.
    return (problem.isGathered(0) && cluster[1 - getDim(config, 0)] > 1) ||
           (problem.isGathered(1) && cluster[1 - getDim(config, 1)] > 1) ||
           isAtMost(config.swap ? problem.n : problem.m,
                    (cluster[kRow] - 1) * config.tile[kRow]) ||
           isAtMost(config.swap ? problem.m : problem.n,
                    (cluster[kCol] - 1) * config.tile[kCol]);
  };
  clusters.erase(
      std::remove_if(clusters.begin() + 1, clusters.end(), sharesInVain),
      clusters.end());
  return clusters;
}

static bool mayPersist(const Config &config) {
  return config.persistent.isSet() ? *config.persistent
                                   : !config.splitsInCluster();
}

/// Larger clusters leave too many SMs idle.
constexpr int kMostPartsInCluster = 4;
/// Where K is divided, more blocks than this share too little to pay.
constexpr int kMostSharersOfParts = 2;

/// Splitting K pays only if it fills SMs that would otherwise be idle.
static std::vector<int> listSplits(const Config &config,
                                   const Problem &problem) {
  if (!problem.isStatic() || !isWorthHelpers(problem) || config.streamK > 1 ||
      !problem.canDivideK() || config.getNumSharers() > kMostSharersOfParts)
    return {1};
  // The second kernel has a load of every part in flight, and would spill.
  constexpr int minKTiles = 4, mostParts = 48;
  // Where threads copy, it takes several blocks to keep an SM's loads going.
  constexpr int blocksThatCopy = 4;
  double blocksPerSM = config.copy == CopyMode::Tma ? 1 : blocksThatCopy;
  int most =
      std::min<double>({blocksPerSM / countWaves(config, problem), mostParts,
                        double(problem.k) / (minKTiles * config.tile[2])});
  // With small tiles and many parts, multicast was measured to lose.
  constexpr int smallTile = 128 * 192;
  bool sharesLittle = config.getNumSharers() > 1 &&
                      config.tile[kRow] * config.tile[kCol] < smallTile;
  if (config.reduce == ReduceMode::Cluster || sharesLittle)
    most = std::min(most, kMostPartsInCluster);
  std::vector<int> splits = {1};
  for (int split : {2, 3, 4, most / 4, most / 2, most})
    if (split > splits.back() && split <= most)
      splits.push_back(split);
  return splits;
}

static std::vector<ReduceMode> listReductions(const Config &config) {
  if (config.split > 1 && config.split <= kMostPartsInCluster &&
      config.getNumSharers() == 1 && !config.persistent && !config.pingpong)
    return {ReduceMode::Cluster, ReduceMode::Kernel};
  return {ReduceMode::Kernel};
}

/// Stream-K can pay where large tiles leave a part of one of a few waves.
static std::vector<int> listStreams(const Config &config,
                                    const Problem &problem) {
  constexpr int largeTile = kTwoWarpgroupsRows * kLongSide, fewWaves = 4;
  double waves = countWaves(config, problem);
  if (!problem.isStatic() || !problem.canDivideK() || config.split > 1 ||
      !mayPersist(config) || config.pingpong ||
      config.tile[kRow] * config.tile[kCol] != largeTile ||
      config.getNumSharers() > kMostSharersOfParts || waves <= 1 ||
      waves > fewWaves)
    return {1};
  return {1, std::max(1, config.getNumSMs() / config.getNumSharers())};
}

std::vector<Config> tilegemm::listTilings(const Config &schedule,
                                          const Problem &problem) {
  bool isSpecializedWgmma =
      schedule.mma == MmaKind::Wgmma && schedule.isSpecialized();
  std::vector<Config> configs = {schedule};
  branch(configs, &Config::tile,
         [&](const Config &config) { return listTiles(config, problem); });
  branch(configs, &Config::pingpong,
         [&](const Config &config) -> std::vector<bool> {
           if (isSpecializedWgmma && mayPersist(config) &&
               config.tile[0] <= kTwoWarpgroupsRows &&
               countWaves(config, problem) > 1 &&
               (!config.warps.isSet() ||
                config.getNumWarps() == kWarpsPerWarpgroup))
             return {false, true};
           return {false};
         });
  branch(configs, &Config::warps, listWarps);
  if (isSpecializedWgmma)
    branch(configs, &Config::cluster,
           [&](const Config &config) { return listClusters(config, problem); });
  branch(configs, &Config::split,
         [&](const Config &config) { return listSplits(config, problem); });
  if (isSpecializedWgmma) {
    branch(configs, &Config::reduce, listReductions);
    branch(configs, &Config::streamK,
           [&](const Config &config) { return listStreams(config, problem); });
  }
  for (Config &config : configs) {
    if (config.streamK > 1 || problem.ragged == Ragged::M ||
        (config.copy == CopyMode::Tma && !config.splitsInCluster()))
      config.persistent.suggest(true);
    Config tiled = config;
    tiled.sideTiles.suggest(true);
    if (!getSideTiles(tiled, problem).empty() &&
        !checkSideTiles(tiled, problem).failed())
      config = tiled;
  }
  return configs;
}
