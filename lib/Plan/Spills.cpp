//===- Spills.cpp - Whether ptxas is likely to spill ----------------------===//

#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Plan/TilePlan.h"

#include <algorithm>
#include <numeric>

using namespace tilegemm;

namespace {
/// The copies that each thread makes for a stage.
struct Copies {
  /// If all were whole vectors, and those that narrow ones add.
  int wide = 0, further = 0;
};
} // namespace

static Copies countCopies(const Config &config, const TilePlan &plan) {
  Copies copies;
  if (config.copy == CopyMode::Tma)
    return copies;
  for (int i = 0; i < plan.numParts * plan.numFactors; ++i) {
    const SharedTile &tile = plan.stage[i];
    int factor = i % plan.numFactors > 0;
    int bytes = tile.getNumRows() * tile.getRowBytes() /
                (kWarpSize * config.getNumWarps());
    copies.wide += bytes / kMaxVectorBytes;
    if (!containsFactor(config.pad, factor))
      copies.further +=
          bytes / std::max(config.align[factor], tile.elementBytes) -
          bytes / kMaxVectorBytes;
  }
  return copies;
}

int tilegemm::countMissingRegisters(const Config &config,
                                    const Problem &problem) {
  Problem seen = getKernelProblem(config, problem);
  TilePlan plan = planTiles(config, seen);
  // A load in flight takes a register. `cp.async` needs only addresses, of
  // which ptxas keeps some and computes the others again.
  constexpr int perAddress = 2, mostAddresses = 24;
  auto [wide, further] = countCopies(config, plan);
  int extra = config.copy == CopyMode::Registers
                  ? wide + further
                  : perAddress * std::min(wide + further, mostAddresses);

  // The additions that promote sums keep more of mma.sync's results live.
  // sm_100 has no such instruction for fp8, and ptxas widens the fragments to
  // f16.
  constexpr int forPromotion = 32, forWidening = 24, forParts = 24;
  bool promotes = plan.promotes && config.mma == MmaKind::MmaSync;
  if (promotes)
    extra += forPromotion;
  if (promotes && config.arch == Arch::Sm100 && problem.type->maxDepth)
    extra += forWidening;
  if (config.mma == MmaKind::Wgmma && seen.numParts > 1)
    extra += forParts;

  // A prologue has the stored elements live, and its inputs.
  constexpr int forPrologue = 24;
  if (seen.getFactorsWithPrologues() != OperandSet::None)
    extra += forPrologue;

  // In a tile that straddles blocks, each run of columns has scales of its own.
  int width = config.tile[kCol];
  if (int block = seen.scaleDepth; block && width % block)
    extra += 2 * width / std::gcd(width, block);

  // The overhead has room for a piece of one matrix. Across the
  // accumulator, each element takes a register.
  constexpr int perPiece = 24;
  int pieces = 0;
  for (const Operand &input : problem.inputs)
    if (!input.isVector)
      pieces += input.contiguousDim == getEpilogueDim(config) ? 1 : 2;
  if (config.mma == MmaKind::Wgmma)
    extra += perPiece * std::max(pieces - 1, 0);

  // ptxas overlaps the functions of many elements.
  constexpr int forFunctions = 48;
  if (config.mma == MmaKind::Wgmma && problem.hasLongEpilogue)
    extra += forFunctions;

  // Threads that store what TMA cannot keep addresses beside the inputs.
  constexpr int forNarrowStores = 72;
  if (config.mma == MmaKind::Wgmma && !seen.inputs.empty() &&
      config.align[2] < kMaxVectorBytes)
    extra += forNarrowStores;

  // In such loops, ptxas reads fragments early whatever the config says.
  Config eager = config;
  if (further || promotes)
    eager.doubleBuffer = OperandSet::Both;
  int wanted = plan.estimateRegisters(eager) + extra;
  RegisterBudget budget =
      getRegisterBudget(config, config.getNumWarps(), seen.unfolds());
  return std::max(0, wanted - budget.consumer);
}
