//===- CostTable.cpp - The constants of the cost model --------------------===//

#include "tilegemm/Select/CostTable.h"

using namespace tilegemm;

constexpr CostTable kH100 = {
#define CONSTANT(name, value, meaning) value,
#include "tilegemm/Select/Costs/H100.def"
#undef CONSTANT
};

/// For a card that has not been measured: the H100's constants, with the shares
/// of its rates that data sheets give, for each cycle and for math each SM.
static constexpr CostTable scaleH100(double memory, double tensorCores,
                                     double ffma) {
  CostTable costs = kH100;
  costs.memoryRate *= memory;
  costs.mmaSyncRate *= tensorCores;
  costs.ffmaRate *= ffma;
  // Large tiles are the safe choice, so no requests are taken to be merged.
  costs.readersInL2 = costs.multicastReaders = costs.clusterReaders = 1;
  return costs;
}

/// In the order of the targets. Hopper's mma.sync has 0.6 of its peak rate, and
/// the RTX cards stand for their workstation forms too, which have twice
/// theirs.
constexpr CostTable kTables[] = {
    scaleH100(0.11, 0.4, 0.5), // T4
    scaleH100(0.64, 0.8, 0.5), // A100
    scaleH100(0.33, 0.4, 1),   // RTX 3090
    scaleH100(0.24, 0.4, 1),   // RTX 4090
    kH100,                     // and the H200
    scaleH100(2.4, 1, 1),      // B200
    scaleH100(0.44, 0.4, 1),   // RTX 5090
};

const CostTable &tilegemm::getCostTable(Arch arch) {
  return kTables[static_cast<int>(arch)];
}

double tilegemm::getMacsPerCycle(const Config &config, const Problem &problem,
                                 const CostTable &costs) {
  const InputType &type = *problem.type;
  if (config.mma == MmaKind::Ffma)
    return costs.ffmaRate * kRegisterBytes / type.getSumBytes();
  return (config.mma == MmaKind::Wgmma ? costs.wgmmaRate : costs.mmaSyncRate) *
         type.rate / type.getBytes();
}
