//===- Timings.h - Measured times of configs --------------------*- C++ -*-===//

#ifndef TILEGEMM_TOOLS_TG_FIT_COSTS_TIMINGS_H
#define TILEGEMM_TOOLS_TG_FIT_COSTS_TIMINGS_H

#include "tilegemm/Plan/Problem.h"

namespace tilegemm::tools {

struct Timing {
  Config config;
  double cycles;
};

/// The configs that were timed for one product, one after another. Clocks
/// drift, so times from further apart do not compare as well.
struct Case {
  std::string name;
  Problem problem;
  /// Whether the turns were long enough for the power limit to take hold.
  bool isSustained;
  /// The rate of the card's memory, as a share of the table's.
  double memoryShare;
  std::vector<Timing> timings;
};

/// Reads the CSV file of `python -m benchmarks.configs`, less the rows that
/// have no time. `name` is the file's name in messages.
Result<std::vector<Case>> parseTimings(const std::string &text,
                                       const std::string &name);

} // namespace tilegemm::tools

#endif // TILEGEMM_TOOLS_TG_FIT_COSTS_TIMINGS_H
