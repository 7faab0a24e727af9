//===- Selection.h - Choosing a config --------------------------*- C++ -*-===//

#ifndef TILEGEMM_SELECT_SELECTION_H
#define TILEGEMM_SELECT_SELECTION_H

#include "tilegemm/Plan/Config.h"
#include "tilegemm/Plan/Problem.h"

namespace tilegemm {

/// Reads the settings that a user forces, and adds the target unless `arch` is
/// empty.
Result<Config> parseRequest(std::string_view text, std::string_view arch);

/// The time that a config is expected to take, in cycles.
double estimateCycles(const Config &config, const Problem &problem);
/// The same for a kernel that only moves so many bytes, between two others.
double estimateHelperCycles(const Config &config, double bytes);
/// What takes the most of that time, such as "device memory".
const char *findLimit(const Config &config, const Problem &problem);

/// Whether it has all that selection always sets. Nothing more is chosen then,
/// so a selected config gives the same kernel when it is forced.
bool isComplete(const Config &config);

/// Up to `limit` legal configs that keep all of `request`, the fastest first.
/// If there is none, the failure says why the most likely one is illegal.
Result<std::vector<Config>>
rankConfigs(const Config &request, const Problem &problem, size_t limit = 256);

/// The first of `rankConfigs`.
Result<Config> selectConfig(const Config &request, const Problem &problem);

/// A config for every M up to `mostRows` that no earlier one takes.
struct RowRange {
  int64_t mostRows;
  Config config;
};

/// Where M alone is unknown, the ranges of few rows that would be much faster
/// with a config of their own than with `general`, the fewest first. None
/// needs a workspace that `general` does not.
std::vector<RowRange> selectForFewRows(const Config &request,
                                       const Problem &problem,
                                       const Config &general);

} // namespace tilegemm

#endif // TILEGEMM_SELECT_SELECTION_H
