//===- Cost.cpp - How long a config takes ---------------------------------===//
//
// A block's time is that of its k tiles, each bound by the math units, by
// shared memory, by its SM's port, by TMA or by latency, plus its epilogue. The
// grid runs in waves, and can be no faster than L2, device memory, the power
// limit and the filling of edges allow. Helper kernels add their own time.
//
//===----------------------------------------------------------------------===//

#include "Cost.h"

#include "tilegemm/Config/Selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace tilegemm;

/// What an unknown size is taken to be.
constexpr double kTypicalSize = 4096, kTypicalBatch = 32;

// Fitted to an H100; docs/performance.md says how. Bytes a cycle:
constexpr double kSharedRate = 148;
constexpr double kPortRate = 94.4;
constexpr double kStoreRate = 31.2;
constexpr double kPeerRate = 7.96;
constexpr double kL2Rate = 9020;
constexpr double kMemoryRate = 2340;
constexpr double kPartialRate = 1350;
// Rows of zeros a cycle, of all TMA units together:
constexpr double kEmptyRowRate = 9.95;
// Cycles:
constexpr double kLoadLatency = 1290;
constexpr double kPerBox = 79.1;
constexpr double kPerKTile = 79;
constexpr double kPerEpilogue = 75.1;
constexpr double kPerPingPong = 238;
constexpr double kPerKernel = 1910;
constexpr double kPerHelper = 1940;
constexpr double kPerMulticast = 70.8;
constexpr double kPerClusterSum = 492;
constexpr double kPrefetchGain = 1110;
// Shares of the power limit:
constexpr double kMathEnergy = 0.09;
constexpr double kSharedEnergy = 0.28;
constexpr double kL2Energy = 0.24;
constexpr double kMemoryEnergy = 1.15;
// Factors:
constexpr double kSplitLineLoads = 1.98;
constexpr double kSplitSectorLoads = 2.8;
constexpr double kNarrowLoads = 2.49;
constexpr double kSplitLineStores = 1.07;
constexpr double kSplitSectorStores = 1.7;
constexpr double kShortRuns = 1.02;
constexpr double kUselessCluster = 1.03;
constexpr double kHarmfulCluster = 1.1;
// How much of a cause shows in its effect:
constexpr double kScatterInLatency = 0.14;
constexpr double kIdleInMemory = 0.08;
constexpr double kStreamedInMemory = 0.35;

constexpr int kLineBytes = 128, kSectorBytes = 32;

/// Like the maximum, but limits that are close together also add up a little.
static double softMax(std::initializer_list<double> limits) {
  double sum = 0;
  for (double limit : limits)
    sum += limit * limit * limit * limit * limit * limit;
  return std::pow(sum, 1.0 / 6);
}

namespace {
/// A problem's sizes as the kernel sees them, and how a config divides them.
struct Shape {
  Shape(const Config &config, const Problem &problem);

  Config::Triple tile;
  double batch, m, n, k, numB, bytes;
  /// In clusters.
  double rows, cols;
  /// The clusters' tiles that stream-K shares out.
  double streamed;
  double tiles, numSMs;
  /// Of one element of every result.
  double resultBytes = 0;

  double getOperandBytes() const { return batch * (m + numB * n) * k * bytes; }
  double getResultBytes() const { return batch * m * n * resultBytes; }
  double getTileBytes(int dim) const {
    return (dim == kRow ? 1 : numB) * tile[dim] * tile[2] * bytes;
  }
  double getMacs() const { return batch * m * n * k * numB; }
};
} // namespace

Shape::Shape(const Config &config, const Problem &problem)
    : tile(config.tile), numB(problem.b.size()),
      bytes(getSizeInBytes(problem.type)) {
  auto size = [](int64_t value, double typical) {
    return value == kUnknownSize ? typical : std::max<double>(value, 1);
  };
  batch = size(problem.batch, kTypicalBatch);
  m = size(config.swap ? problem.n : problem.m, kTypicalSize);
  n = size(config.swap ? problem.m : problem.n, kTypicalSize);
  k = size(problem.k, kTypicalSize);
  rows = std::ceil(m / (config.tile[kRow] * config.cluster[kRow]));
  cols = std::ceil(n / (config.tile[kCol] * config.cluster[kCol]));
  tiles = batch * config.split * rows * cols * config.getNumSharers();
  streamed = std::fmod(batch * rows * cols, *config.streamK);
  for (const Operand &result : problem.results)
    resultBytes += result.elementBytes;
  // A cluster lies within one GPC, whose SMs do not all come in fours.
  numSMs =
      config.getGpu().numSMs * (config.getClusterSize() > 2 ? 10 : 11) / 11.0;
}

static double getMacsPerCycle(MmaKind kind, double bytes) {
  if (kind == MmaKind::Ffma)
    return 128;
  return (kind == MmaKind::Wgmma ? 4096 : 2600) / bytes;
}

double tilegemm::countWaves(const Config &config, const Problem &problem) {
  Shape shape(config, problem);
  return shape.tiles / shape.numSMs;
}

bool tilegemm::isBoundByMemory(const Config &config, const Problem &problem) {
  Shape shape(config, problem);
  double math = shape.getMacs() /
                (shape.numSMs * getMacsPerCycle(config.mma, shape.bytes));
  constexpr double margin = 2.45, shortest = 2330;
  return shape.getOperandBytes() / kMemoryRate >
         margin * std::max(math, shortest);
}

double tilegemm::getResultsShareOfL2(const Config &config,
                                     const Problem &problem) {
  constexpr double l2Bytes = 50 << 20;
  return Shape(config, problem).getResultBytes() / l2Bytes;
}

OperandSet tilegemm::findOperandsReadOnce(const Config &config,
                                          const Problem &problem) {
  Shape shape(config, problem);
  return static_cast<OperandSet>((shape.cols == 1) + 2 * (shape.rows == 1));
}

namespace {
/// How the kernel's A (kRow) or all its B (kCol) are loaded.
struct Loads {
  Loads(const Config &config, const Problem &problem, const Shape &shape,
        int dim);

  bool isPadded;
  double bytes;
  /// Of a tile, along the contiguous dimension.
  int rowBytes;
  double boxes;
  /// How many times the requests to L2 that whole cache lines would take.
  double scatter = 1;
  /// The rows past the edge in one k tile of all blocks, if `trim` applies.
  double emptyRows = 0;
};
} // namespace

Loads::Loads(const Config &config, const Problem &problem, const Shape &shape,
             int dim) {
  bool isB = (dim == kCol) != config.swap;
  bool alongK = isB ? problem.b.front().contiguousDim == kRow
                    : problem.a.contiguousDim == kCol;
  isPadded = containsFactor(config.pad, isB);
  alongK |= isPadded && needsContiguousK(config.mma, problem.type);
  double count = dim == kRow ? 1 : shape.numB,
         size = dim == kRow ? shape.m : shape.n;
  bytes = shape.batch * count * size * shape.k * shape.bytes;
  rowBytes = config.tile[alongK ? 2 : dim] * shape.bytes;

  int width = config.copy == CopyMode::Tma ? std::gcd(rowBytes, kLineBytes)
                                           : kLineBytes;
  boxes = config.copy == CopyMode::Tma ? count * rowBytes / width : 0;
  if (alongK) {
    auto [own, other] = dim == kRow ? std::pair(shape.rows, shape.cols)
                                    : std::pair(shape.cols, shape.rows);
    emptyRows = shape.batch * config.split * other * boxes *
                (own * config.cluster[dim] * config.tile[dim] - size);
  }
  if (width < kLineBytes)
    scatter = kNarrowLoads;
  // The strides are not known here, so they are taken to be packed.
  double pitch = (alongK ? shape.k : size) * shape.bytes;
  if (!isPadded && std::fmod(pitch, kLineBytes) != 0)
    scatter *= std::fmod(pitch, kSectorBytes) != 0 ? kSplitSectorLoads
                                                   : kSplitLineLoads;
}

/// Stores cost more where neighbouring tiles share a cache line, and more still
/// where they share a sector, or a warp's piece is only one sector wide.
static double getStoreScatter(const Config &config, const Problem &problem) {
  const Operand &result = problem.results.front();
  if (result.contiguousDim != getEpilogueDim(config))
    return config.splitsInMemory() ? 1 : kSplitSectorStores;
  int bytes = config.tile[kCol] * result.elementBytes;
  return bytes % kSectorBytes ? kSplitSectorStores
         : bytes % kLineBytes ? kSplitLineStores
                              : 1;
}

/// Threads that copy spend instructions on it, the more the less aligned.
static double getCopyCycles(const Config &config, double stageBytes,
                            double elementBytes) {
  if (config.copy == CopyMode::Tma)
    return 0;
  double width =
      config.pad == OperandSet::Both
          ? kMaxVectorBytes
          : std::max<double>(elementBytes,
                             std::min(config.align[0], config.align[1]));
  return stageBytes / (kWarpSize * width) *
             (config.copy == CopyMode::CpAsync ? 3 : 5) +
         100;
}

/// What the warps of a block read from shared memory for one k tile. Each, or
/// each wgmma, reads its own rows of A and columns of B.
static double getSharedReads(const Config &config, const Shape &shape) {
  double readersOfB = config.mma == MmaKind::Wgmma ? config.tile[kRow] / 64.0
                                                   : config.warps[kRow];
  return shape.getTileBytes(kRow) * config.warps[kCol] +
         shape.getTileBytes(kCol) * readersOfB;
}

static double getKTileCycles(const Config &config, const Shape &shape,
                             const Loads &a, const Loads &b) {
  // Fewer than four warps leave some of an SM's math units idle.
  double math = config.tile[kRow] * shape.getTileBytes(kCol) / shape.bytes /
                getMacsPerCycle(config.mma, shape.bytes) /
                std::min(1.0, config.getNumWarps() / 4.0);
  double stageBytes = shape.getTileBytes(kRow) + shape.getTileBytes(kCol);
  double latency =
      kLoadLatency *
      (1 + kScatterInLatency * (std::max(a.scatter, b.scatter) - 1));
  // A second block, or the stages beyond the one in use, hide the latency.
  double ahead =
      config.copy != CopyMode::Tma ? 2 : std::max(config.stages - 1.0, 0.5);
  return softMax({math, getSharedReads(config, shape) / kSharedRate,
                  stageBytes / kPortRate, kPerBox * (a.boxes + b.boxes),
                  latency / ahead}) +
         getCopyCycles(config, stageBytes, shape.bytes) + kPerKTile;
}

static double getEpilogueCycles(const Config &config, const Problem &problem,
                                const Shape &shape) {
  double bytes = config.splitsInMemory() ? 4 * shape.numB : shape.resultBytes;
  // Inputs mean arithmetic, and stores that TMA cannot make take instructions.
  double effort = 1 + problem.inputs.size() + (shape.numB - 1) +
                  2 * (config.align[2] < kMaxVectorBytes);
  return (effort * config.tile[kRow] * config.tile[kCol] * bytes / kStoreRate +
          kPerEpilogue) *
         getStoreScatter(config, problem);
}

/// The time of the busiest block.
static double getBlockCycles(const Config &config, const Shape &shape,
                             double mainLoop, double epilogue) {
  double waves = shape.tiles / shape.numSMs;
  if (config.streamK == 1)
    waves = std::ceil(waves);
  if (config.pingpong)
    return waves * std::max(mainLoop, (mainLoop + epilogue) / 2) + epilogue +
           kPerPingPong;
  return waves * (mainLoop + epilogue);
}

/// Multicast pays where loads are scattered or there are many waves. In a
/// single one it must be by pairs and of the larger matrix, and K must not be
/// split.
static double getClusterFactor(const Config &config, const Shape &shape,
                               const Loads &a, const Loads &b) {
  if (config.getNumSharers() > 2)
    return kHarmfulCluster;
  if (config.getNumSharers() == 1 || shape.tiles > shape.numSMs ||
      a.scatter * b.scatter >= 2)
    return 1;
  if (config.split > 1)
    return kHarmfulCluster;
  auto ofA = std::pair(a.bytes, config.tile[kCol]),
       ofB = std::pair(b.bytes, config.tile[kRow]);
  bool sharesSmaller = config.cluster[kRow] > 1 ? ofA > ofB : ofB > ofA;
  return sharesSmaller ? kUselessCluster : 1;
}

/// The blocks of the next kernel can prefetch if they find room on the SMs.
static double getPrefetchGain(const Config &config, const Shape &shape) {
  if (!config.l2Prefetch)
    return 0;
  double ringBytes =
      config.stages * (shape.getTileBytes(kRow) + shape.getTileBytes(kCol));
  double places =
      config.getGpu().numSMs * (ringBytes <= getHalfRingBytes(config) ? 2 : 1);
  return kPrefetchGain * std::clamp(places / shape.tiles - 1, 0.0, 1.0);
}

int tilegemm::getHalfRingBytes(const Config &config) {
  constexpr int otherBytes = 10 << 10;
  return config.getNumConsumerGroups() * config.getNumWarps() >
                 kWarpsPerWarpgroup
             ? 0
             : config.getGpu().sharedBytesPerSM / 2 - otherBytes;
}

/// What the sums take from the blocks that made them to the one that stores.
static double getReductionCycles(const Config &config, const Shape &shape) {
  double tileBytes = 4 * shape.numB * config.tile[kRow] * config.tile[kCol];
  if (config.splitsInCluster())
    return kPerClusterSum + tileBytes * (1 - 1.0 / config.split) / kPeerRate;
  if (config.splitsInMemory())
    return kPerHelper + 4 * shape.numB * shape.batch * shape.m * shape.n *
                            config.split / kPartialRate;
  if (config.streamK > 1)
    return kPerHelper + (shape.streamed + config.streamK) *
                            config.getNumSharers() * tileBytes / kPartialRate;
  return 0;
}

double tilegemm::estimateCycles(const Config &config, const Problem &problem) {
  Shape shape(config, problem);
  Loads a(config, problem, shape, kRow), b(config, problem, shape, kCol);
  double kTiles = std::ceil(std::ceil(shape.k / config.tile[2]) / config.split);
  double mainLoop = kTiles * getKTileCycles(config, shape, a, b);
  double busy = getBlockCycles(config, shape, mainLoop,
                               getEpilogueCycles(config, problem, shape));
  double l2 =
      (a.scatter * a.bytes * shape.cols + b.scatter * b.bytes * shape.rows) /
      kL2Rate;

  bool inShortRuns = (a.bytes > b.bytes ? a : b).rowBytes < 2 * kLineBytes;
  // Blocks that are at different places along K do not share their loads.
  double streamedBytes = shape.streamed * kTiles *
                         (shape.getTileBytes(kRow) * config.cluster[kRow] +
                          shape.getTileBytes(kCol) * config.cluster[kCol]);
  double idle = 1 - shape.tiles / (std::ceil(shape.tiles / shape.numSMs) *
                                   config.getGpu().numSMs);
  double memory = (shape.getOperandBytes() * (inShortRuns ? kShortRuns : 1) +
                   shape.getResultBytes() * getStoreScatter(config, problem) +
                   kStreamedInMemory * streamedBytes) /
                  kMemoryRate * (1 + kIdleInMemory * idle);
  double power = (kMathEnergy * shape.getMacs() /
                      getMacsPerCycle(config.mma, shape.bytes) +
                  kSharedEnergy * shape.tiles * kTiles *
                      getSharedReads(config, shape) / kLineBytes) /
                     config.getGpu().numSMs +
                 kL2Energy * l2 + kMemoryEnergy * memory;

  double untrimmed =
      config.trim ? std::min<double>(config.stages, kTiles) : kTiles;
  double zeros = untrimmed * (a.emptyRows + b.emptyRows) / kEmptyRowRate;

  double cycles = softMax({busy, l2, memory, power, zeros}) *
                  getClusterFactor(config, shape, a, b);
  cycles += kPerKernel - getPrefetchGain(config, shape) +
            getReductionCycles(config, shape);
  if (config.getNumSharers() > 1)
    cycles += kPerMulticast;
  for (const Loads &loads : {a, b})
    if (loads.isPadded)
      cycles += kPerHelper + 2 * loads.bytes / kMemoryRate;
  return cycles;
}
