//===- Legality.h - Which configs can be built ------------------*- C++ -*-===//

#ifndef TILEGEMM_PLAN_LEGALITY_H
#define TILEGEMM_PLAN_LEGALITY_H

#include "tilegemm/Plan/Config.h"
#include "tilegemm/Plan/Problem.h"

namespace tilegemm {

constexpr int kMaxTmaRank = 5;
constexpr int kMaxSplit = 64;
constexpr int kMinAsyncCopyBytes = 4;
/// Registers hold one stage on its way, so a third would never be in use.
constexpr int kMaxRegisterStages = 2;

/// The most that `align` can say of a problem's operands under `config`.
Config::Triple getAlignment(const Problem &problem, const Config &config);
/// Whether `align` also speaks for the size of the rows of A (0) or B (1). TMA
/// fills a row's end with zeros element by element.
bool alignsSize(const Config &config, int factor, bool isGathered);

/// Whether the GPU has the copy mode, and the schedule suits it. This much
/// also holds for the config of a hand-written kernel.
Status checkSchedule(const Config &config);

/// Whether the operands can be copied as the config says.
Status checkOperands(const Config &config, const Problem &problem);

/// Whether the ring can hold the side tiles that the config asks for.
Status checkSideTiles(const Config &config, const Problem &problem);

/// Whether a kernel can be built. A failure gives the numbers and the limit.
Status checkConfig(const Config &config, const Problem &problem);

/// How many registers a thread is likely to lack under a legal config, so that
/// ptxas spills. Legality counts only those that it cannot do without.
int countMissingRegisters(const Config &config, const Problem &problem);

} // namespace tilegemm

#endif // TILEGEMM_PLAN_LEGALITY_H
