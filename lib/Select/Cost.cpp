//===- Cost.cpp - How long a config takes ---------------------------------===//
//
// A block's time is that of its k tiles, each bound by the math units, by
// shared memory, by its SM's port, by the producer or by latency, plus its
// epilogue. The grid runs in waves, and can be no faster than L2, device memory
// and the power limit allow. The filling of edges and helper kernels add their
// own time.
//
//===----------------------------------------------------------------------===//

#include "Cost.h"

#include "Shape.h"
#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Plan/TilePlan.h"
#include "tilegemm/Select/CostTable.h"
#include "tilegemm/Select/Selection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

using namespace tilegemm;

constexpr const char *kShared = "shared memory",
                     *kPort = "the path from L2 to an SM",
                     *kLatency = "the latency of loads",
                     *kPrologue = "the prologue";

/// Like the maximum, but limits that are close together also add up a little.
static double softMax(std::initializer_list<double> limits) {
  double sum = 0;
  for (double limit : limits)
    sum += limit * limit * limit * limit * limit * limit;
  return std::cbrt(std::sqrt(sum));
}

static double getMacsPerCycle(const Config &config, const Problem &problem,
                              const CostTable &costs) {
  const InputType &type = *problem.type;
  if (config.mma == MmaKind::Ffma)
    return costs.ffmaRate * kRegisterBytes / type.getSumBytes();
  return (config.mma == MmaKind::Wgmma ? costs.wgmmaRate : costs.mmaSyncRate) *
         type.rate / type.getBytes();
}

namespace {
/// How the kernel's A (kRow) or all its B (kCol) are loaded.
struct Loads {
  bool isPadded;
  double bytes;
  /// Of the kernel that pads it, or 0.
  double paddingBytes = 0;
  /// Of a tile, along the contiguous dimension.
  int rowBytes;
  /// Those that one block asks for in each stage.
  double boxes = 0;
  /// How many times as long it takes as whole cache lines would.
  double scatter = 1;
  /// How many clusters read each part.
  double readers;
  /// What TMA fills with zeros past the edge, in all blocks.
  double emptyRows = 0;
};

class Estimate {
public:
  Estimate(const Config &config, const Problem &problem, const CostTable &costs)
      : config(config), problem(problem), costs(costs), shape(config, problem),
        loads{describeLoads(kRow), describeLoads(kCol)},
        macsPerCycle(getMacsPerCycle(config, problem, costs)),
        memoryCycles(getMemoryCycles()) {}

  double getCycles() const;
  /// What took the longest in `getCycles`.
  const char *getLimit() const { return limit; }

private:
  /// Notes that `resource` takes `cycles`, `times` over, and gives them back.
  double spend(const char *resource, double cycles, double times = 1) const {
    if (cycles * times > limitCycles)
      std::tie(limit, limitCycles) = std::pair(resource, cycles * times);
    return cycles;
  }
  const char *getMathUnits() const {
    return config.mma == MmaKind::Ffma ? "the FMA units" : "the tensor cores";
  }

  Loads describeLoads(int dim) const;
  double getStoreScatter() const;
  double getMemoryCycles() const;
  double getL2Cycles(int dim) const;

  /// Those of the SM that has the most.
  double countBusiestTiles() const {
    return config.streamK > 1 ? shape.getWaves() : std::ceil(shape.getWaves());
  }
  /// A warp uses only those of its quarter of the SM.
  double getShareOfMathUnits() const {
    return std::min(1.0, double(config.getNumWarps()) / kWarpsPerWarpgroup);
  }
  /// Of one element of each product.
  double getSumBytes() const {
    return shape.numB * problem.type->getSumBytes();
  }
  double countSumRegisters() const {
    return getSumBytes() * config.tile[kRow] * config.tile[kCol] /
           (kRegisterBytes * kWarpSize * config.getNumWarps());
  }
  // Each of these is for one k tile.
  double getSharedCycles() const;
  double getPortCycles() const;
  double getQueueCycles() const;
  double getPromotionCycles(bool isAlone) const;
  double getPrologueCycles() const;

  double countPickedVectors(int factor) const;

  double getEpilogueCycles() const;
  // The time of the busiest SM.
  double getCyclesWithTma(double epilogue) const;
  double getCyclesWithThreadCopies(double epilogue) const;

  double getPowerCycles() const;
  double getStartCycles() const;
  double getReductionCycles() const;

  const Config &config;
  const Problem &problem;
  const CostTable &costs;
  Shape shape;
  Loads loads[2];
  double macsPerCycle, memoryCycles;
  mutable const char *limit = "";
  mutable double limitCycles = 0;
};
} // namespace

Loads Estimate::describeLoads(int dim) const {
  Loads loads;
  bool isB = getFactor(config, dim) == OperandSet::B;
  const Operand &operand = isB ? problem.b.front() : problem.a;
  bool alongK = operand.contiguousDim == (isB ? kRow : kCol);
  loads.isPadded = containsFactor(config.pad, isB);
  alongK |= loads.isPadded && problem.type->needsContiguousK(config.mma);
  double count = shape.count[dim], size = dim == kRow ? shape.m : shape.n;
  int elementBytes =
      loads.isPadded ? problem.type->getBytes() : operand.elementBytes;
  loads.bytes = shape.getOperandBytes(dim);
  // It is written once, and read once as it was.
  if (loads.isPadded)
    loads.paddingBytes =
        loads.bytes * (1 + (operand.prologueSteps
                                ? double(operand.elementBytes) / elementBytes
                                : 1));
  int group = alongK ? operand.group : 1;
  loads.rowBytes =
      std::max(1, config.tile[alongK ? 2 : dim] * elementBytes / group);
  loads.readers = dim == kRow ? shape.cols : shape.rows;

  // The strides are not known here, so they are taken to be packed.
  auto pitch = int64_t(alongK ? shape.k : size) * elementBytes / group;
  if (!loads.isPadded && pitch % kLineBytes) {
    bool inSectors = pitch % kSectorBytes == 0;
    loads.scatter = inSectors ? costs.splitLineLoads : costs.splitSectorLoads;
  }
  if (config.copy != CopyMode::Tma)
    return loads;

  int width = std::gcd(loads.rowBytes, kLineBytes);
  for (int bytes = width; bytes < kLineBytes; bytes *= 2)
    loads.scatter *= costs.narrowLoads;
  int panels = loads.rowBytes / width, sharers = config.cluster[1 - dim];
  count *= problem.numParts;
  loads.boxes = count * (panels % sharers ? panels : panels / sharers);
  for (const SideOperand &side : getSideTiles(config, problem))
    loads.boxes += getDim(config, side.factor) == dim;
  double excess = (dim == kRow ? shape.rows : shape.cols) *
                      config.cluster[dim] * config.tile[dim] -
                  size;
  double untrimmed = alongK && config.trim
                         ? std::min<double>(config.stages, shape.kTiles)
                         : shape.kTiles;
  loads.emptyRows = shape.batch * config.split * loads.readers * untrimmed *
                    count * panels * excess;
  if (!alongK)
    loads.emptyRows *= costs.emptyColumns * config.tile[2] / config.tile[dim];
  return loads;
}

/// Stores cost more where a tile ends in a narrow piece, and more still where
/// neighbouring tiles share a sector, or a warp's piece is only one sector
/// wide.
double Estimate::getStoreScatter() const {
  const Operand &result = problem.results.front();
  int bytes = config.tile[kCol] / config.warps[kCol] * result.elementBytes;
  double ragged = bytes % kLineBytes ? costs.narrowPieces : 1;
  if (result.contiguousDim == getEpilogueDim(config))
    return bytes % kSectorBytes ? costs.splitSectorStores : ragged;
  if (config.splitsInMemory() && config.mma == MmaKind::Wgmma)
    return 1;
  return storesByWarpgroups(config, kRow) ? ragged : costs.columnStores;
}

double Estimate::getMemoryCycles() const {
  const auto &[a, b] = loads;
  int run = (a.bytes > b.bytes ? a : b).rowBytes;
  double runFactor = run < kLineBytes       ? costs.partialLines
                     : run < 2 * kLineBytes ? costs.shortRuns
                                            : 1;
  // Blocks that are at different places along K do not share their loads.
  double streamedBytes = shape.streamed * shape.kTiles *
                         (shape.getTileBytes(kRow) * config.cluster[kRow] +
                          shape.getTileBytes(kCol) * config.cluster[kCol]);
  double bytes =
      shape.getOperandBytes() * runFactor +
      costs.resultsInMemory * shape.getResultBytes() * getStoreScatter() +
      costs.streamedInMemory * streamedBytes;
  double reread =
      1 - (a.bytes / a.readers + b.bytes / b.readers) / shape.getOperandBytes();
  double idle =
      1 - shape.tiles / (std::ceil(shape.getWaves()) * config.getNumSMs());
  return bytes / costs.memoryRate * (1 + costs.rereadInMemory * reread) *
         (1 + costs.idleInMemory * idle);
}

/// Requests of nearby SMs for one line are merged on their way to L2, so only
/// some of a wave's readers count. How many depends on where blocks are placed.
double Estimate::getL2Cycles(int dim) const {
  const Loads &operand = loads[dim];
  double power = config.splitsInCluster()      ? costs.splitReaders
                 : config.cluster[1 - dim] > 1 ? costs.multicastReaders
                 : config.cluster[dim] > 1     ? costs.clusterReaders
                                               : costs.readersInL2;
  double together = std::max(
      1.0, operand.readers / std::sqrt(std::max(1.0, shape.getWaves())));
  return operand.bytes * operand.readers * std::pow(together, power - 1) /
         costs.l2Rate;
}

/// Each warp, or each wgmma, reads its own rows of A and columns of B.
double Estimate::getSharedCycles() const {
  bool isWgmma = config.mma == MmaKind::Wgmma;
  double readersOfB =
      isWgmma ? double(config.tile[kRow]) / (kRowsPerWarp * kWarpsPerWarpgroup)
              : config.warps[kRow];
  readersOfB *= isWgmma ? shape.count[kRow] : 1;
  double readersOfA = config.warps[kCol] * (isWgmma ? shape.count[kCol] : 1);
  return (shape.getTileBytes(kRow) * readersOfA +
          shape.getTileBytes(kCol) * readersOfB) *
         std::max(shape.numTerms, 1.0) / problem.numParts /
         (isWgmma ? costs.sharedRate : costs.fragmentRate);
}

double Estimate::getPortCycles() const {
  double bytes = 0;
  for (int dim : {kRow, kCol}) {
    double filled =
        std::min(1.0, (dim == kRow ? shape.m : shape.n) / config.tile[dim]);
    bytes += shape.getTileBytes(dim) *
             (1 + filled * (loads[dim].scatter - 1) / config.cluster[1 - dim]);
  }
  return bytes / costs.portRate;
}

/// Loads queue up in device memory.
double Estimate::getQueueCycles() const {
  return costs.memoryInLatency * memoryCycles /
         (countBusiestTiles() * shape.kTiles);
}

double Estimate::getPromotionCycles(bool isAlone) const {
  if (!promotesSums(config, problem))
    return 0;
  // Blocks tend to be square. Across two, each column finds its own scale.
  int width = config.tile[getDim(config, 1)], block = problem.scaleDepth;
  bool straddles = block && width % block && block % width;
  double sums = countSumRegisters() * (straddles ? costs.acrossBlocks : 1);
  if (!isAlone)
    return sums * costs.perSharedPromotion;
  return sums * costs.perPromotion +
         shape.numB * countTurns(config, problem) * costs.perTurn;
}

/// Each warp that needs an element converts it for itself.
double Estimate::getPrologueCycles() const {
  double steps = 0;
  for (int dim : {kRow, kCol}) {
    if (!convertsInLoop(config, problem, dim))
      continue;
    bool isA = getFactor(config, dim) == OperandSet::A;
    steps += (isA ? problem.a.prologueSteps
                  : shape.numB * problem.b.front().prologueSteps) *
             config.tile[dim] * config.warps[1 - dim];
  }
  double cycles = steps * config.tile[2] * costs.perPrologueStep;
  for (const SideOperand &side : problem.sides) {
    if (side.isOfPrologue && containsFactor(config.pad, side.factor))
      continue;
    int dim = getDim(config, side.factor);
    cycles += costs.perSideRow * config.tile[dim] * config.warps[1 - dim] *
                  std::max(1, config.tile[2] / side.group) +
              (config.sideTiles ? 0 : costs.perGlobalSide);
  }
  return cycles;
}

/// For each thread that copies. Rows that do not divide leave some threads out.
double Estimate::countPickedVectors(int factor) const {
  auto vectors =
      int(shape.getTileBytes(getDim(config, factor)) / kMaxVectorBytes);
  return std::max(1, vectors / std::gcd(std::max(vectors, 1),
                                        kWarpsPerWarpgroup * kWarpSize));
}

double Estimate::getEpilogueCycles() const {
  bool isPartial = config.splitsInMemory();
  double bytes = isPartial ? getSumBytes() : shape.resultBytes;
  double inputs = isPartial ? 0 : problem.inputs.size();
  // Inputs mean arithmetic, and stores that TMA cannot make take instructions.
  constexpr double narrowStoreEffort = 2;
  double effort = shape.numB + inputs +
                  narrowStoreEffort * (config.align[2] < kMaxVectorBytes);
  double rowBytes = config.tile[kCol] * bytes;
  double stores = (effort * config.tile[kRow] * rowBytes / costs.storeRate +
                   costs.perEpilogue) *
                      getStoreScatter() +
                  inputs * costs.perInput +
                  (problem.ragged == Ragged::M ? costs.perGroupedTile : 0);
  if (config.epilogue != EpilogueMode::Shared)
    return stores;
  double pieces = double(config.tile[kRow]) /
                  (kRowsPerWarp * config.warps[kRow]) *
                  std::ceil(rowBytes / config.warps[kCol] / config.staging[1]);
  return softMax(
      {stores, pieces * costs.perPiece *
                   (config.staging[0] > 1 ? 1 : costs.singleBuffer)});
}

double Estimate::getCyclesWithTma(double epilogue) const {
  bool isAlone = config.getNumWarps() <= kWarpsPerWarpgroup;
  double math = shape.getStageMacs() / macsPerCycle / getShareOfMathUnits();
  if (config.tile[kCol] / config.warps[kCol] % 16)
    math *= costs.oddColumns;
  if (config.getNumWarps() > 2 * kWarpsPerWarpgroup)
    math *= costs.threeWarpgroups;
  double steps = countBusiestTiles() * shape.kTiles;
  double multiplying = softMax({spend(getMathUnits(), math, steps),
                                spend(kShared, getSharedCycles(), steps)});
  double consumer =
      std::hypot(multiplying, spend(kPrologue, getPrologueCycles(), steps)) +
      getPromotionCycles(isAlone) + costs.perKTile;
  if (needsRegisters(config, problem))
    consumer += isAlone ? costs.perLoneSlices : costs.perSlices;
  // A warpgroup multiplies and promotes in turn, whatever the others do.
  if (promotesSums(config, problem) && !isAlone)
    consumer =
        softMax({consumer, math * kWarpsPerWarpgroup / config.getNumWarps() +
                               getPromotionCycles(/*isAlone=*/true)});
  double producer = costs.perFill +
                    (config.getNumSharers() > 1 ? costs.perClusterFill : 0) +
                    costs.perBox * (loads[kRow].boxes + loads[kCol].boxes);
  for (int factor : {0, 1})
    if (problem.isGathered(factor))
      producer += costs.perPickedVector * countPickedVectors(factor);
  // A promoted sum is waited for, so that only its own stage is in use. Even
  // with no stage to spare, a load overlaps a little of the math.
  constexpr double leastAhead = 0.2;
  double ahead = std::max(
      config.stages - (promotesSums(config, problem) ? 1 : costs.busyStages),
      leastAhead);
  double port = spend(kPort, getPortCycles(), steps);
  // With one stage, loads and math take turns.
  double kTile =
      config.stages == 1
          ? consumer + spend(kLatency, costs.loadLatency, steps) + port
          : softMax(
                {consumer, spend("the producer warp", producer, steps), port,
                 spend(kLatency, (costs.loadLatency + getQueueCycles()) / ahead,
                       steps)});

  double mainLoop = shape.kTiles * kTile, waves = countBusiestTiles();
  if (config.pingpong)
    return mainLoop +
           (waves - 1) * std::max(costs.pingPongLoop * mainLoop,
                                  (mainLoop + epilogue) / 2) +
           costs.pingPongStores * epilogue;
  if (!isAlone)
    epilogue *= costs.sharedStores;
  return waves * (mainLoop + epilogue);
}

/// The blocks that share an SM hide each other's latency and barriers.
double Estimate::getCyclesWithThreadCopies(double epilogue) const {
  int threads = kWarpSize * config.getNumWarps();
  bool isAsync = config.copy == CopyMode::CpAsync;
  // What fitResources tends to give, and ptxas to use beside and for each sum.
  constexpr int asyncStages = 3, overhead = 48;
  constexpr double perSum = 1.5, perPromotedSum = 2.5;
  double stages =
      std::min(*config.stages, isAsync ? asyncStages : kMaxRegisterStages);
  double registers =
      overhead +
      (promotesSums(config, problem) ? perPromotedSum : perSum) *
          countSumRegisters() +
      (isAsync ? 0 : shape.getStageBytes() / (kRegisterBytes * threads));
  double room = std::min(
      kRegistersPerSM /
          (threads * std::min<double>(registers, kMaxRegistersPerThread)),
      config.getGpu().sharedBytesPerSM / (stages * shape.getStageBytes()));
  double tiles = countBusiestTiles();
  double together = std::clamp(std::floor(room), 1.0, std::ceil(tiles));

  // Threads that copy spend instructions on it, the more the less aligned.
  double width = config.pad == OperandSet::Both
                     ? kMaxVectorBytes
                     : std::max(problem.a.elementBytes,
                                std::min(config.align[0], config.align[1]));
  double copies = shape.getStageBytes() / (kWarpSize * width) *
                  (isAsync ? costs.perAsyncCopy : costs.perRegisterCopy);
  double math = shape.getStageMacs() / macsPerCycle;
  double shared =
      getSharedCycles() + shape.getStageBytes() / costs.fragmentRate;
  double steps = tiles * shape.kTiles;
  double work = softMax({spend(getMathUnits(), math, steps),
                         spend(kShared, shared, steps),
                         spend(kPort, getPortCycles(), steps)}) +
                spend("the instructions that copy", copies, steps) +
                spend(kPrologue, getPrologueCycles(), steps) +
                getPromotionCycles(/*isAlone=*/false);
  double latency = spend(kLatency,
                         (costs.threadLatency + getQueueCycles()) /
                             std::max(stages - 1, 1.0),
                         std::ceil(tiles / together) * shape.kTiles);
  double alone =
      softMax(
          {(config.getNumWarps() > kWarpsPerWarpgroup ? 1 : costs.loneWarps) *
               work / getShareOfMathUnits(),
           latency}) +
      costs.perBarrier;
  return softMax({tiles * work, std::ceil(tiles / together) * alone}) *
             shape.kTiles +
         tiles * epilogue;
}

/// The time in which the power limit allows the energy that the product takes.
double Estimate::getPowerCycles() const {
  double kTilesPerSM = shape.tiles * shape.kTiles / config.getNumSMs();
  double useful = shape.getMacs() / config.getNumSMs();
  double macs = useful + costs.paddingInPower *
                             (kTilesPerSM * shape.getStageMacs() - useful);
  double loaded = 0;
  for (const Loads &operand : loads)
    loaded += operand.bytes * operand.readers / config.getNumSMs();
  // L2 keeps little from one wave for the next, and a wave is about square.
  double side = std::sqrt(shape.numSMs * shape.numB * config.tile[kRow] *
                          config.tile[kCol]);
  double reread =
      std::max(0.0, shape.getWaves() * side * shape.k *
                            (shape.bytes[kRow] / shape.count[kRow] +
                             shape.bytes[kCol] / shape.count[kCol]) /
                            config.split -
                        shape.getOperandBytes());

  double energy =
      (config.mma == MmaKind::Wgmma ? costs.mathEnergy : costs.mmaSyncEnergy) *
          (problem.isSparse() ? costs.sparseEnergy : 1) * macs / macsPerCycle +
      costs.prologueEnergy * kTilesPerSM * getPrologueCycles() +
      costs.sharedEnergy * kTilesPerSM * getSharedCycles() +
      costs.loadEnergy * loaded / costs.portRate +
      costs.memoryEnergy * memoryCycles +
      costs.rereadEnergy * reread / costs.memoryRate;
  if (shape.getWaves() > 1 && config.getNumSharers() == 1)
    energy *= costs.unsharedPower;
  return energy / costs.powerLimit;
}

double Estimate::getStartCycles() const {
  double cycles = costs.perKernel + costs.firstStages * getPortCycles() +
                  costs.perWarp * config.getNumWarps() +
                  (config.pingpong ? costs.perPingPong : 0);
  if (problem.ragged == Ragged::M)
    cycles += costs.perHelper;
  if (config.getClusterSize() > 1)
    cycles +=
        costs.perCluster + costs.perClusterBlock * config.getClusterSize();
  for (const Loads &operand : loads)
    if (operand.isPadded)
      cycles += costs.perHelper + operand.paddingBytes / costs.memoryRate;
  return cycles;
}

/// What the sums take from the blocks that made them to the one that stores.
double Estimate::getReductionCycles() const {
  double tileBytes = getSumBytes() * config.tile[kRow] * config.tile[kCol];
  if (config.splitsInCluster())
    return countBusiestTiles() *
           (costs.perClusterSum +
            tileBytes * (1 - 1.0 / config.split) / costs.peerRate);
  if (config.splitsInMemory())
    return costs.perHelper +
           config.split *
               (costs.perPart + getSumBytes() * shape.batch * shape.m *
                                    shape.n / costs.partialRate);
  if (config.streamK > 1)
    return costs.perHelper + (shape.streamed + config.streamK) *
                                 config.getNumSharers() * tileBytes /
                                 costs.partialRate;
  return 0;
}

double Estimate::getCycles() const {
  double epilogue =
      spend("the epilogue", getEpilogueCycles(), countBusiestTiles());
  double busy = config.copy == CopyMode::Tma
                    ? getCyclesWithTma(epilogue)
                    : getCyclesWithThreadCopies(epilogue);
  double l2 = spend("L2", getL2Cycles(kRow) + getL2Cycles(kCol));
  double emptyRows = loads[kRow].emptyRows + loads[kCol].emptyRows;
  double factor =
      config.split > 1 && config.getNumSharers() > 1 ? costs.splitMulticast : 1;
  // The fence before each release then waits for the other blocks.
  if (config.getNumSharers() > 1 && config.sideTiles && !problem.sides.empty())
    factor *= costs.fencedMulticast;
  // The few blocks of a last wave cannot keep device memory busy.
  double waves = shape.getWaves(), most = countBusiestTiles();
  double tail =
      waves > 1 ? costs.tailInMemory * (most - waves) * busy / most : 0;
  double memory = spend("device memory", memoryCycles + tail);
  double power = spend("the power limit", getPowerCycles());
  return spend(config.pad == OperandSet::None ? "starting the kernel"
                                              : "starting, and copying factors",
               getStartCycles()) +
         factor * softMax({busy, l2, memory, power}) +
         spend("filling edges with zeros", emptyRows / costs.emptyRowRate) +
         spend("adding up the parts of K", getReductionCycles());
}

double tilegemm::estimateCycles(const Config &config, const Problem &problem,
                                const CostTable &costs) {
  if (problem.type->isF32() && config.precision == Precision::Bf16x6)
    return estimateCycles(config, getAtomProblem(config, problem), costs);
  return Estimate(config, problem, costs).getCycles();
}

double tilegemm::estimateCycles(const Config &config, const Problem &problem) {
  return estimateCycles(config, problem, getCostTable(config.arch));
}

const char *tilegemm::findLimit(const Config &config, const Problem &problem) {
  Problem ofAtom = getAtomProblem(config, problem);
  Estimate estimate(config, ofAtom, getCostTable(config.arch));
  estimate.getCycles();
  return estimate.getLimit();
}

double tilegemm::countWaves(const Config &config, const Problem &problem) {
  return Shape(config, problem).getWaves();
}

bool tilegemm::isBoundByMemory(const Config &config, const Problem &problem) {
  const CostTable &costs = getCostTable(config.arch);
  Shape shape(config, problem);
  double math = shape.getMacs() /
                (shape.numSMs * getMacsPerCycle(config, problem, costs));
  // Where evict_first was measured to begin to pay: at so many times the math,
  // or so many times these cycles.
  constexpr double margin = 3.54, shortest = 2330;
  return shape.getOperandBytes() / costs.memoryRate >
         margin * std::max(math, shortest);
}

double tilegemm::getResultsShareOfL2(const Config &config,
                                     const Problem &problem) {
  // An H100's.
  constexpr double l2Bytes = 50 << 20;
  return Shape(config, problem).getResultBytes() / l2Bytes;
}

OperandSet tilegemm::findOperandsReadOnce(const Config &config,
                                          const Problem &problem) {
  Shape shape(config, problem);
  return static_cast<OperandSet>((shape.cols == 1) + 2 * (shape.rows == 1));
}

double tilegemm::estimateHelperCycles(const Config &config, double bytes) {
  const CostTable &costs = getCostTable(config.arch);
  return costs.perKernel + bytes / costs.memoryRate;
}
