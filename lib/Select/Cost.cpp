//===- Cost.cpp - How long a config takes ---------------------------------===//
//
// A block's time is that of its k tiles, each bound by the math units, by
// shared memory, by its SM's port, by the producer or by latency, plus its
// epilogue. The grid runs in waves, and can be no faster than L2, device memory
// and the power limit allow. The filling of edges and helper kernels add their
// own time. Traffic.cpp has the part that lies outside the SMs.
//
//===----------------------------------------------------------------------===//

#include "Traffic.h"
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

namespace {
class Estimate {
public:
  Estimate(const Config &config, const Problem &problem, const CostTable &costs)
      : config(config), problem(problem), costs(costs), shape(config, problem),
        traffic(config, problem, costs, shape),
        macsPerCycle(getMacsPerCycle(config, problem, costs)),
        memoryCycles(traffic.getMemoryCycles()) {}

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
  Traffic traffic;
  double macsPerCycle, memoryCycles;
  mutable const char *limit = "";
  mutable double limitCycles = 0;
};
} // namespace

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
  double steps = 0, numLoads = 0;
  for (int dim : {kRow, kCol}) {
    if (!convertsInLoop(config, problem, dim))
      continue;
    bool isA = getFactor(config, dim) == OperandSet::A;
    const Operand &factor = isA ? problem.a : problem.b.front();
    double count = isA ? 1 : shape.numB;
    steps +=
        count * factor.prologueSteps * config.tile[dim] * config.warps[1 - dim];
    numLoads += count * factor.prologueLoads;
  }
  // A thread waits for such loads about once for each so many steps of K.
  constexpr double depthPerWait = 32;
  double cycles =
      config.tile[2] * (steps * costs.perPrologueStep +
                        numLoads * costs.perGlobalSide / depthPerWait);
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
                      traffic.getStoreScatter() +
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
  const auto &[a, b] = traffic.getLoads();
  double producer = costs.perFill +
                    (config.getNumSharers() > 1 ? costs.perClusterFill : 0) +
                    costs.perBox * (a.boxes + b.boxes);
  for (int factor : {0, 1})
    if (problem.isGathered(factor))
      producer += costs.perPickedVector * countPickedVectors(factor);
  // A promoted sum is waited for, so that only its own stage is in use. Even
  // with no stage to spare, a load overlaps a little of the math.
  constexpr double leastAhead = 0.2;
  double ahead = std::max(
      config.stages - (promotesSums(config, problem) ? 1 : costs.busyStages),
      leastAhead);
  double port = spend(kPort, traffic.getPortCycles(), steps);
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
                         spend(kPort, traffic.getPortCycles(), steps)}) +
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
  for (const Traffic::Loads &operand : traffic.getLoads())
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
  double cycles = costs.perKernel +
                  costs.firstStages * traffic.getPortCycles() +
                  costs.perWarp * config.getNumWarps() +
                  (config.pingpong ? costs.perPingPong : 0);
  if (problem.ragged == Ragged::M)
    cycles += costs.perHelper;
  if (config.getClusterSize() > 1)
    cycles +=
        costs.perCluster + costs.perClusterBlock * config.getClusterSize();
  for (const Traffic::Loads &operand : traffic.getLoads())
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
  double l2 =
      spend("L2", traffic.getL2Cycles(kRow) + traffic.getL2Cycles(kCol));
  const auto &[a, b] = traffic.getLoads();
  double emptyRows = a.emptyRows + b.emptyRows;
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

double tilegemm::estimateHelperCycles(const Config &config, double bytes) {
  const CostTable &costs = getCostTable(config.arch);
  return costs.perKernel + bytes / costs.memoryRate;
}
