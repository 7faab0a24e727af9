//===- Traffic.cpp - What a kernel asks of memory -------------------------===//

#include "Traffic.h"

#include "tilegemm/Plan/TilePlan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace tilegemm;

Traffic::Loads Traffic::describeLoads(int dim) const {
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
double Traffic::getStoreScatter() const {
  const Operand &result = problem.results.front();
  int bytes = config.tile[kCol] / config.warps[kCol] * result.elementBytes;
  double ragged = bytes % kLineBytes ? costs.narrowPieces : 1;
  if (result.contiguousDim == getEpilogueDim(config))
    return bytes % kSectorBytes ? costs.splitSectorStores : ragged;
  if (config.splitsInMemory() && config.mma == MmaKind::Wgmma)
    return 1;
  return storesByWarpgroups(config, kRow) ? ragged : costs.columnStores;
}

double Traffic::getMemoryCycles() const {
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
double Traffic::getL2Cycles(int dim) const {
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

double Traffic::getPortCycles() const {
  double bytes = 0;
  for (int dim : {kRow, kCol}) {
    double filled =
        std::min(1.0, (dim == kRow ? shape.m : shape.n) / config.tile[dim]);
    bytes += shape.getTileBytes(dim) *
             (1 + filled * (loads[dim].scatter - 1) / config.cluster[1 - dim]);
  }
  return bytes / costs.portRate;
}
