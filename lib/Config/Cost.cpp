//===- Cost.cpp - How long a config takes ---------------------------------===//
//
// A block's time is that of its k tiles, each bound by the math units, by
// shared memory, by its SM's port, by TMA or by latency, plus its epilogue. The
// grid runs in waves, and can be no faster than L2, device memory and the
// power limit allow. The filling of edges and helper kernels add their own
// time.
//
//===----------------------------------------------------------------------===//

#include "Cost.h"

#include "tilegemm/Config/Selection.h"
#include "tilegemm/Config/TilePlan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace tilegemm;

/// What an unknown size is taken to be.
constexpr double kTypicalSize = 4096, kTypicalBatch = 32;

// Fitted to an H100; docs/performance.md says how. Bytes a cycle:
constexpr double kSharedRate = 111;
constexpr double kPortRate = 75.3;
constexpr double kStoreRate = 35;
constexpr double kPeerRate = 11.8;
constexpr double kL2Rate = 8890;
constexpr double kMemoryRate = 1620;
constexpr double kPartialRate = 1450;
// Rows of zeros a cycle, of all TMA units together:
constexpr double kEmptyRowRate = 52.3;
// Cycles:
constexpr double kLoadLatency = 1170;
constexpr double kPerBox = 79.2;
constexpr double kPerKTile = 58;
constexpr double kPerSharedKTile = 22;
constexpr double kPerEpilogue = 109;
constexpr double kPerPiece = 217;
constexpr double kPerKernel = 2700;
constexpr double kPerHelper = 1970;
constexpr double kPerClusterSum = 561;
constexpr double kEarlyStartGain = 539;
// Stages that are being multiplied or handed back, and so hide no latency:
constexpr double kBusyStages = 1.77;
// Shares of the power limit:
constexpr double kMathEnergy = 1.12;
constexpr double kL2Energy = 0.15;
constexpr double kMemoryEnergy = 0.222;
// Factors:
constexpr double kSplitLineLoads = 1.46;
constexpr double kSplitSectorLoads = 2.4;
constexpr double kNarrowLoads = 1.93;
constexpr double kUnsharedLoads = 1.3;
constexpr double kEmptyColumns = 2.08;
constexpr double kNarrowPieces = 1.07;
constexpr double kWarpgroupStores = 1.05;
constexpr double kSplitSectorStores = 1.85;
constexpr double kSingleBuffer = 2.18;
constexpr double kShortRuns = 1.04;
constexpr double kUselessCluster = 1.01;
constexpr double kHarmfulCluster = 1.04;
// How much of a cause shows in its effect:
constexpr double kScatterInPort = 0.129;
constexpr double kMemoryInLatency = 0.556;
constexpr double kMulticastInTime = 0.0157;
constexpr double kPaddingInPower = 0.279;
constexpr double kIdleInMemory = 0.0757;
constexpr double kRereadInMemory = 0.182;
constexpr double kStreamedInMemory = 0.584;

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
  /// Of each block's tile.
  double kTiles;
  /// Of one element of every result.
  double resultBytes = 0;

  double getOperandBytes() const { return batch * (m + numB * n) * k * bytes; }
  double getResultBytes() const { return batch * m * n * resultBytes; }
  double getTileBytes(int dim) const {
    return (dim == kRow ? 1 : numB) * tile[dim] * tile[2] * bytes;
  }
  double getStageBytes() const {
    return getTileBytes(kRow) + getTileBytes(kCol);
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
  kTiles = std::ceil(std::ceil(k / config.tile[2]) / config.split);
  // A cluster lies within one GPC. Of an H100's 132 SMs, 117 come in threes and
  // 120 in fours.
  numSMs = config.getGpu().numSMs;
  if (config.getClusterSize() > 2)
    numSMs = numSMs * (config.getClusterSize() == 3 ? 117 : 120) / 132;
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
  constexpr double margin = 3.54, shortest = 2330;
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
  /// How many clusters read each part.
  double readers;
  /// What TMA fills with zeros past the edge, in all blocks.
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
  readers = dim == kRow ? shape.cols : shape.rows;
  double excess = (dim == kRow ? shape.rows : shape.cols) *
                      config.cluster[dim] * config.tile[dim] -
                  size;
  double untrimmed = alongK && config.trim
                         ? std::min<double>(config.stages, shape.kTiles)
                         : shape.kTiles;
  emptyRows = shape.batch * config.split * readers * untrimmed * boxes * excess;
  if (!alongK)
    emptyRows *= kEmptyColumns * config.tile[2] / config.tile[dim];
  if (width < kLineBytes)
    scatter = kNarrowLoads;
  // The strides are not known here, so they are taken to be packed.
  double pitch = (alongK ? shape.k : size) * shape.bytes;
  if (!isPadded && std::fmod(pitch, kLineBytes) != 0)
    scatter *= std::fmod(pitch, kSectorBytes) != 0 ? kSplitSectorLoads
                                                   : kSplitLineLoads;
}

/// Stores cost more where a tile ends in a narrow piece, and more still where
/// neighbouring tiles share a sector, or a warp's piece is only one sector
/// wide.
static double getStoreScatter(const Config &config, const Problem &problem) {
  const Operand &result = problem.results.front();
  int bytes = config.tile[kCol] * result.elementBytes;
  double ragged = bytes % kLineBytes ? kNarrowPieces : 1;
  if (result.contiguousDim == getEpilogueDim(config))
    return bytes % kSectorBytes ? kSplitSectorStores : ragged;
  if (config.splitsInMemory())
    return 1;
  return storesByWarpgroups(config, kRow) ? kWarpgroupStores * ragged
                                          : kSplitSectorStores;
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

/// Those of the block that has the most.
static double countBusiestTiles(const Config &config, const Shape &shape) {
  double waves = shape.tiles / shape.numSMs;
  return config.streamK > 1 ? waves : std::ceil(waves);
}

static double getKTileCycles(const Config &config, const Shape &shape,
                             const Loads &a, const Loads &b,
                             double memoryCycles) {
  // Fewer than four warps leave some of an SM's math units idle.
  double math = config.tile[kRow] * shape.getTileBytes(kCol) / shape.bytes /
                getMacsPerCycle(config.mma, shape.bytes) /
                std::min(1.0, config.getNumWarps() / 4.0);
  auto getScatteredBytes = [&](const Loads &loads, int dim) {
    double filled =
        std::min(1.0, (dim == kRow ? shape.m : shape.n) / config.tile[dim]);
    return shape.getTileBytes(dim) * filled * (loads.scatter - 1) /
           config.cluster[1 - dim];
  };
  double portBytes =
      shape.getStageBytes() + kScatterInPort * (getScatteredBytes(a, kRow) +
                                                getScatteredBytes(b, kCol));
  // Loads queue up in device memory.
  double latency =
      kLoadLatency + kMemoryInLatency * memoryCycles /
                         (countBusiestTiles(config, shape) * shape.kTiles);
  // A second block, or the other stages, hide the latency.
  double ahead = config.copy != CopyMode::Tma
                     ? 2
                     : std::max(config.stages - kBusyStages, 0.5);
  bool isShared =
      config.mma == MmaKind::Wgmma && config.getNumWarps() > kWarpsPerWarpgroup;
  return softMax({math, getSharedReads(config, shape) / kSharedRate,
                  portBytes / kPortRate, kPerBox * (a.boxes + b.boxes),
                  latency / ahead}) +
         getCopyCycles(config, shape.getStageBytes(), shape.bytes) + kPerKTile +
         (isShared ? kPerSharedKTile : 0);
}

static double getEpilogueCycles(const Config &config, const Problem &problem,
                                const Shape &shape) {
  double bytes = config.splitsInMemory() ? 4 * shape.numB : shape.resultBytes;
  // Inputs mean arithmetic, and stores that TMA cannot make take instructions.
  double effort = 1 + problem.inputs.size() + (shape.numB - 1) +
                  2 * (config.align[2] < kMaxVectorBytes);
  double rowBytes = config.tile[kCol] * bytes;
  double stores =
      (effort * config.tile[kRow] * rowBytes / kStoreRate + kPerEpilogue) *
      getStoreScatter(config, problem);
  if (config.epilogue != EpilogueMode::Shared)
    return stores;
  double pieces = config.tile[kRow] / (16.0 * config.warps[kRow]) *
                  std::ceil(rowBytes / config.warps[kCol] / config.staging[1]);
  return softMax({stores, pieces * kPerPiece *
                              (config.staging[0] > 1 ? 1 : kSingleBuffer)});
}

/// The time of the busiest block.
static double getBlockCycles(const Config &config, const Shape &shape,
                             double mainLoop, double epilogue) {
  double waves = countBusiestTiles(config, shape);
  if (config.pingpong)
    return waves * std::max(mainLoop, (mainLoop + epilogue) / 2) + epilogue;
  return waves * (mainLoop + epilogue);
}

/// Multicast pays where loads are scattered or there are many waves. In a
/// single one it must be by pairs and of the larger matrix, and K must not be
/// split.
static double getClusterFactor(const Config &config, const Shape &shape,
                               const Loads &a, const Loads &b) {
  if (config.getNumSharers() == 1 || shape.tiles > shape.numSMs ||
      a.scatter * b.scatter > 1)
    return 1;
  double factor = 1;
  for (int dim : {kRow, kCol})
    if (config.cluster[1 - dim] > 1)
      factor +=
          kMulticastInTime * shape.getTileBytes(dim) / shape.getStageBytes();
  if (config.split > 1)
    return factor * kHarmfulCluster;
  auto ofA = std::pair(a.bytes, config.tile[kCol]),
       ofB = std::pair(b.bytes, config.tile[kRow]);
  bool sharesSmaller = config.cluster[kRow] > 1 ? ofA > ofB : ofB > ofA;
  return factor *
         (sharesSmaller || config.getNumSharers() > 2 ? kUselessCluster : 1);
}

/// If all blocks of the next kernel find room on the SMs, they set up early.
static double getEarlyStartGain(const Config &config, const Shape &shape) {
  double ringBytes = config.stages * shape.getStageBytes();
  double places =
      config.getGpu().numSMs * (ringBytes <= getHalfRingBytes(config) ? 2 : 1);
  return config.copy == CopyMode::Tma && 2 * shape.tiles <= places
             ? kEarlyStartGain
             : 0;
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

static double getMemoryCycles(const Config &config, const Problem &problem,
                              const Shape &shape, const Loads &a,
                              const Loads &b) {
  bool inShortRuns = (a.bytes > b.bytes ? a : b).rowBytes < 2 * kLineBytes;
  // Blocks that are at different places along K do not share their loads.
  double streamedBytes = shape.streamed * shape.kTiles *
                         (shape.getTileBytes(kRow) * config.cluster[kRow] +
                          shape.getTileBytes(kCol) * config.cluster[kCol]);
  double bytes = shape.getOperandBytes() * (inShortRuns ? kShortRuns : 1) +
                 shape.getResultBytes() * getStoreScatter(config, problem) +
                 kStreamedInMemory * streamedBytes;
  double reread =
      1 - (a.bytes / a.readers + b.bytes / b.readers) / shape.getOperandBytes();
  double idle = 1 - shape.tiles / (std::ceil(shape.tiles / shape.numSMs) *
                                   config.getGpu().numSMs);
  return bytes / kMemoryRate * (1 + kRereadInMemory * reread) *
         (1 + kIdleInMemory * idle);
}

double tilegemm::estimateCycles(const Config &config, const Problem &problem) {
  Shape shape(config, problem);
  Loads a(config, problem, shape, kRow), b(config, problem, shape, kCol);
  double memory = getMemoryCycles(config, problem, shape, a, b);
  double mainLoop = shape.kTiles * getKTileCycles(config, shape, a, b, memory);
  double busy = getBlockCycles(config, shape, mainLoop,
                               getEpilogueCycles(config, problem, shape));
  // Neighbours that sum different parts of K ask L2 for different lines.
  double l2 =
      (a.scatter * a.bytes * a.readers + b.scatter * b.bytes * b.readers) /
      kL2Rate * (config.splitsInCluster() ? kUnsharedLoads : 1);
  double paddedMacs = shape.tiles * shape.kTiles * config.tile[kRow] *
                      shape.getTileBytes(kCol) / shape.bytes;
  double macs =
      shape.getMacs() + kPaddingInPower * (paddedMacs - shape.getMacs());
  double power =
      kMathEnergy * macs /
          (getMacsPerCycle(config.mma, shape.bytes) * config.getGpu().numSMs) +
      kL2Energy * l2 + kMemoryEnergy * memory;

  double cycles = softMax({busy, l2, memory, power}) *
                  getClusterFactor(config, shape, a, b);
  cycles += (a.emptyRows + b.emptyRows) / kEmptyRowRate + kPerKernel -
            getEarlyStartGain(config, shape) +
            getReductionCycles(config, shape);
  for (const Loads &loads : {a, b})
    if (loads.isPadded)
      cycles += kPerHelper + 2 * loads.bytes / kMemoryRate;
  return cycles;
}
