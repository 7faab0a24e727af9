//===- TilePlan.cpp - The layouts that follow from a config ---------------===//

#include "tilegemm/Plan/TilePlan.h"

#include "tilegemm/Layout/SharedAccess.h"

#include <algorithm>
#include <map>

using namespace tilegemm;

/// The shared tile of the operand that shares `dim` with the accumulator.
static SharedTile planOperand(const Config &config, const TilePlan &plan,
                              const Operand &operand, int dim) {
  SharedTile tile{
      Coord::along(dim, config.tile[dim], config.tile[2] / operand.group),
      operand.elementBytes,
      {operand.contiguousDim}};

  // FFMA reads vectors along M and N, so the copy transposes if it can.
  bool canTranspose = config.copy == CopyMode::Registers ||
                      (config.copy == CopyMode::CpAsync &&
                       operand.elementBytes >= kRegisterBytes);
  if (config.mma == MmaKind::Ffma && canTranspose)
    tile.layout.contiguousDim = dim;
  if (plan.atom->type->needsContiguousK(config.mma) && canTranspose)
    tile.layout.contiguousDim = 1 - dim;

  if (!plan.fragments[dim]) {
    // Each warpgroup's columns must start a panel.
    int sharers = dim == kCol && tile.layout.contiguousDim == kCol
                      ? config.warps[kCol]
                      : 1;
    tile.layout.swizzleBytes = getWidestSwizzle(tile.getRowBytes() / sharers);
  } else if (config.copy == CopyMode::Tma) {
    tile.layout.swizzleBytes = getWidestSwizzle(tile.getRowBytes());
  } else {
    RegisterLayout read = *plan.fragments[dim];
    if (operand.isPacked())
      read = *read.pack(1 - dim, operand.group);
    tile.layout = chooseSharedLayout(
        tile.shape, tile.elementBytes, tile.layout.contiguousDim,
        config.shared == SharedMode::Swizzled, {read});
  }
  return tile;
}

/// It has a row for each group that a k tile reaches.
static SharedTile planSide(const Config &config, const SideOperand &side) {
  int dim = getDim(config, side.factor);
  return {Coord::along(dim, config.tile[dim],
                       std::max(1, config.tile[2] / side.group)),
          side.elementBytes,
          {dim}};
}

int tilegemm::getDepthGranule(const MmaAtom &atom, const Problem &problem) {
  int granule = problem.isSparse() ? kSparseDepth : atom.k;
  for (const Operand *factor : {&problem.a, &problem.b.front()})
    if (factor->isPacked())
      granule = std::max(granule, kWordsPerRun * factor->group);
  return granule;
}

/// wgmma takes a whole k tile at once, unless threads must prepare registers
/// for it. They then prepare one half while it multiplies the other. With more
/// slices in flight by turns, ptxas would serialise them.
static int chooseSliceDepth(const Config &config, const MmaAtom &atom,
                            const Problem &problem) {
  int granule = getDepthGranule(atom, problem), depth = config.tile[2];
  if (!atom.readsShared())
    return granule;
  return needsRegisters(config, problem) && depth % (2 * granule) == 0
             ? depth / 2
             : depth;
}

bool tilegemm::storesByWarpgroups(const Config &config,
                                  int resultContiguousDim) {
  // A narrow tile gains less than the barriers cost. In a cluster's sum, the
  // warps of a warpgroup go to different blocks.
  constexpr int minColumns = 48;
  return resultContiguousDim == kRow && config.mma == MmaKind::Wgmma &&
         config.epilogue == EpilogueMode::Shared &&
         config.tile[kCol] >= minColumns && !config.splitsInCluster() &&
         config.getNumConsumerGroups() * config.getNumWarps() <=
             kMaxWarpsInWarpgroups;
}

/// A row of a piece is at most one cache line of the widest result. What is
/// left of a warp's columns goes in falling powers of two.
static std::vector<Piece>
planPieces(const Config &config, const Problem &problem, const TilePlan &plan) {
  int numRows = kRowsPerWarp * plan.warpsPerPiece;
  int widest = 2;
  for (const Operand &result : problem.results)
    widest = std::max(widest, result.elementBytes);
  int numCols = config.tile[kCol] / config.warps[kCol];

  std::vector<Piece> pieces;
  for (int row = 0; row < config.tile[kRow]; row += numRows) {
    if (!plan.accumulator.findRegister({row, 0}))
      continue;
    int width = std::max(plan.atom->n, config.staging[1] / widest);
    for (int col = 0; col < numCols; col += width) {
      while (col + width > numCols)
        width /= 2;
      pieces.push_back({{row, col}, {numRows, width}});
    }
  }
  return pieces;
}

static std::vector<Staging> planStaging(const Config &config,
                                        const Problem &problem,
                                        const std::vector<Piece> &pieces) {
  std::map<int, int> piecesByWidth;
  for (const Piece &piece : pieces)
    ++piecesByWidth[piece.shape[kCol]];

  std::vector<Staging> staging;
  for (size_t index = 0; index < problem.results.size(); ++index)
    for (auto [width, count] : piecesByWidth) {
      const Operand &result = problem.results[index];
      SharedTile tile{{pieces.front().shape[kRow], width},
                      result.elementBytes,
                      {result.contiguousDim}};
      tile.layout.swizzleBytes = getWidestSwizzle(tile.getRowBytes());
      // While one buffer drains to global memory, the warp fills another. The
      // narrow pieces lie far enough apart to do with one.
      bool alternates = count > 1 && width == pieces.front().shape[kCol];
      staging.push_back({index, tile, alternates ? config.staging[0] : 1});
    }
  return staging;
}

std::vector<Term> tilegemm::listTerms(int numParts) {
  std::vector<Term> terms;
  for (int order = numParts - 1; order >= 0; --order)
    for (int partOfA = order; partOfA >= 0; --partOfA)
      terms.push_back({partOfA, order - partOfA});
  return terms;
}

bool tilegemm::promotesSums(const Config &config, const Problem &problem) {
  return problem.scaleDepth ||
         (config.mma != MmaKind::Ffma &&
          (problem.type->maxDepth || problem.numParts > 1));
}

static bool promotesInTurns(const Config &config, const Problem &problem) {
  return config.mma == MmaKind::Wgmma && promotesSums(config, problem) &&
         !needsRegisters(config, problem);
}

int tilegemm::countTurns(const Config &config, const Problem &problem) {
  // With more, the sums and their copy would not fit a thread's registers.
  constexpr int mostSums = 88, halves = 16;
  int sums = config.tile[kRow] * config.tile[kCol] /
             (kWarpSize * config.getNumWarps());
  bool canHalve = promotesInTurns(config, problem) && config.warps[kCol] == 1 &&
                  config.tile[kCol] % halves == 0 && problem.numParts == 1 &&
                  problem.type->needsContiguousK(config.mma);
  return canHalve && sums > mostSums ? 2 : 1;
}

TilePlan tilegemm::planTiles(const Config &config, const Problem &problem) {
  TilePlan plan;
  plan.atom = problem.type->findAtom(config.mma, &config.getGpu());
  const MmaAtom &atom = *plan.atom;
  plan.promotes = promotesSums(config, problem);
  plan.numFactors = 1 + problem.b.size();
  plan.numParts = problem.numParts;
  plan.dimOfA = getDim(config, 0);
  plan.accumulator = atom.getAccumulatorLayout(
      {config.tile[0], config.tile[1]}, {config.warps[0], config.warps[1]});
  if (promotesInTurns(config, problem))
    plan.turn = atom.getAccumulatorLayout(
        {config.tile[kRow], config.tile[kCol] / countTurns(config, problem)},
        {config.warps[0], config.warps[1]});
  plan.sliceDepth = chooseSliceDepth(config, atom, problem);
  // An op's layouts follow from its depth, whichever instruction the GPU has.
  const MmaAtom &deepest =
      *problem.type->findAtom(atom.kind, /*gpu=*/nullptr, plan.sliceDepth);
  if (!atom.readsShared() || convertsInLoop(config, problem, kRow))
    plan.fragments[kRow] = deepest.getOperandLayout(
        plan.accumulator, kRow, plan.sliceDepth / (problem.isSparse() ? 2 : 1));
  if (!atom.readsShared())
    plan.fragments[kCol] =
        deepest.getOperandLayout(plan.accumulator, kCol, plan.sliceDepth);

  for (int i = 0; i < plan.numParts * plan.numFactors; ++i) {
    int factor = i % plan.numFactors;
    plan.stage.push_back(i == factor ? planOperand(config, plan,
                                                   problem.getOperand(factor),
                                                   plan.getDim(factor))
                                     : plan.stage[factor]);
  }
  for (const SideOperand &side : problem.sides)
    plan.stage.push_back(planSide(config, side));

  plan.warpsPerPiece =
      storesByWarpgroups(config, problem.results.front().contiguousDim)
          ? kWarpsPerWarpgroup
          : 1;
  plan.pieces = planPieces(config, problem, plan);
  if (config.epilogue == EpilogueMode::Shared)
    plan.staging = planStaging(config, problem, plan.pieces);
  return plan;
}

RegisterLayout TilePlan::getLayout(const Piece &piece) const {
  RegisterLayout own =
      *accumulator.sliceWarp({kRowsPerWarp, piece.shape[kCol]});
  return {own.reg, own.lane, {{warpsPerPiece, kRow, kRowsPerWarp}}};
}

int TilePlan::getStageBytes() const { return packTiles(stage).bytes; }

int TilePlan::countSumRegisters() const {
  return accumulator.getNumRegisters() * atom->type->getSumBytes() /
         kRegisterBytes;
}

int TilePlan::getSharedBytes(const Config &config) const {
  int barrierBytes = config.copy == CopyMode::Tma ? 2 * kMbarrierBytes : 0;
  int bytes = config.stages * getStageBytes();
  if (config.splitsInCluster()) {
    int registers = (numFactors - 1) * countSumRegisters();
    bytes = std::max<int>(bytes, getInboxBytes(config.getNumWarps(),
                                               config.split, registers)) +
            barrierBytes;
  }
  bytes += config.stages * barrierBytes;
  for (const Staging &buffers : staging)
    bytes += config.getNumConsumerGroups() * config.getNumWarps() /
             warpsPerPiece * buffers.count * buffers.tile.getSizeInBytes();
  return bytes;
}

int TilePlan::estimateRegisters(const Config &config) const {
  // Addresses, counters and the epilogue's temporaries.
  constexpr int overhead = 32;
  int numB = numFactors - 1;
  int registers = overhead + numB * countSumRegisters();
  if (promotes)
    registers += turn ? turn->getNumRegisters() : numB * countSumRegisters();

  for (int dim : {kRow, kCol}) {
    if (!fragments[dim])
      continue;
    bool doubled = atom->readsShared()
                       ? sliceDepth < config.tile[2]
                       : containsFactor(config.doubleBuffer, dim);
    registers += (dim == dimOfA ? 1 : numB) * (doubled ? 2 : 1) *
                 fragments[dim]->getNumRegisters() * atom->type->getBytes() /
                 kRegisterBytes;
  }

  if (config.copy == CopyMode::Registers)
    for (const SharedTile &tile : stage)
      registers += tile.getNumRows() * tile.getRowBytes() /
                   (kRegisterBytes * kWarpSize * config.getNumWarps());
  return registers;
}

RegisterBudget tilegemm::getRegisterBudget(const Config &config,
                                           int warpsPerGroup, bool unfolds) {
  int numConsumerWarps = warpsPerGroup * config.getNumConsumerGroups();
  // Each quarter of an SM has its own registers.
  auto share = [&](int numWarps) {
    int resident = roundUp(numWarps * config.blocksPerSM, kWarpsPerWarpgroup);
    return std::min(kRegistersPerSM / (resident * kWarpSize) /
                        kRegisterGranule * kRegisterGranule,
                    kMaxRegistersPerThread);
  };
  if (!config.isSpecialized())
    return {numConsumerWarps, share(numConsumerWarps), 0,
            share(numConsumerWarps)};

  int even = share(numConsumerWarps + 1);
  if (!config.getGpu().hasWgmma() || numConsumerWarps % kWarpsPerWarpgroup ||
      even == kMaxRegistersPerThread)
    return {numConsumerWarps + 1, even, 0, even};

  // The fewest with which its loop does not spill.
  int producer = unfolds ? 104 : 40;
  int numWarps = numConsumerWarps + kWarpsPerWarpgroup;
  int consumer = (share(numWarps) * numWarps - producer * kWarpsPerWarpgroup) /
                 numConsumerWarps / kRegisterGranule * kRegisterGranule;
  if (consumer <= even)
    return {numConsumerWarps + 1, even, 0, even};
  return {numWarps, consumer, producer, share(numWarps)};
}

int64_t tilegemm::getInboxBytes(int numWarps, int numBlocks,
                                int64_t registers) {
  int numOwners = roundUp(numWarps, numBlocks) / numBlocks;
  return registers * kRegisterBytes * kWarpSize * numOwners * (numBlocks - 1);
}
