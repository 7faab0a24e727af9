//===- Fit.h - Fitting the cost model's constants ---------------*- C++ -*-===//

#ifndef TILEGEMM_TOOLS_TG_FIT_COSTS_FIT_H
#define TILEGEMM_TOOLS_TG_FIT_COSTS_FIT_H

#include "Timings.h"
#include "tilegemm/Select/CostTable.h"

namespace tilegemm::tools {

struct Constant {
  const char *name, *meaning;
  double CostTable::*member;
};

constexpr Constant kConstants[] = {
#define CONSTANT(name, value, meaning) {#name, meaning, &CostTable::name},
#include "tilegemm/Select/Costs/H100.def"
#undef CONSTANT
};

/// The time of the config that the model would choose among a case's, divided
/// by the best time.
double getRegret(const Case &each, const CostTable &costs);

/// Constants that the cases say nothing of stay as they are in `start`.
CostTable fitCosts(const std::vector<Case> &cases, const CostTable &start,
                   int numSteps);

} // namespace tilegemm::tools

#endif // TILEGEMM_TOOLS_TG_FIT_COSTS_FIT_H
