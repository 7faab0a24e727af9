//===- CostTable.h - The constants of the cost model ------------*- C++ -*-===//

#ifndef TILEGEMM_SELECT_COSTTABLE_H
#define TILEGEMM_SELECT_COSTTABLE_H

#include "tilegemm/Plan/Problem.h"

namespace tilegemm {

/// What the model knows of one GPU. tg-fit-costs fits these to measured times.
/// They serve to rank configs, and need not be what the hardware really does.
struct CostTable {
#define CONSTANT(name, value, meaning) double name;
#include "tilegemm/Select/Costs/H100.def"
#undef CONSTANT
};

/// The model's cycles are those of this clock.
constexpr double kCyclesPerMicrosecond = 1755;

const CostTable &getCostTable(Arch arch);

/// An SM's multiply-adds with the config's atom. It takes the atom's problem.
double getMacsPerCycle(const Config &config, const Problem &problem,
                       const CostTable &costs);

/// The time that a config is expected to take on a GPU with these constants.
double estimateCycles(const Config &config, const Problem &problem,
                      const CostTable &costs);

} // namespace tilegemm

#endif // TILEGEMM_SELECT_COSTTABLE_H
