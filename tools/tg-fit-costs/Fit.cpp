//===- Fit.cpp - Fitting the cost model's constants -----------------------===//
//
// Damped least squares, on the logarithms of both the times and the constants.
// Only the order of a case's best configs matters. So an error counts less the
// slower a config is, and little if all of the case's configs share it.
//
//===----------------------------------------------------------------------===//

#include "Fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace tilegemm;
using namespace tilegemm::tools;

using Vector = std::vector<double>;

constexpr size_t kNumConstants = std::size(kConstants);
/// A config that is so much slower than the best has half the weight.
constexpr double kNearBest = 0.1;
/// Errors beyond this count in proportion, not as squares.
constexpr double kOutlier = 0.03;
/// For a few milliseconds, a card may draw so many times its limit.
constexpr double kBriefPower = 1.4;
/// The weights of a whole case's error, and of a constant's change.
constexpr double kCommonWeight = 0.15, kChangeWeight = 0.06;

static double dot(const Vector &x, const Vector &y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

static Vector predict(const Case &each, CostTable costs) {
  costs.memoryRate *= each.memoryShare;
  if (!each.isSustained)
    costs.powerLimit *= kBriefPower;
  Vector cycles;
  for (const Timing &timing : each.timings)
    cycles.push_back(estimateCycles(timing.config, each.problem, costs));
  return cycles;
}

static double getBestCycles(const Case &each) {
  double best = INFINITY;
  for (const Timing &timing : each.timings)
    best = std::min(best, timing.cycles);
  return best;
}

double tools::getRegret(const Case &each, const CostTable &costs) {
  Vector cycles = predict(each, costs);
  size_t chosen =
      std::min_element(cycles.begin(), cycles.end()) - cycles.begin();
  return each.timings[chosen].cycles / getBestCycles(each);
}

/// A config matters if it is fast, or if the model takes it to be.
static Vector weigh(const Case &each, const CostTable &costs) {
  Vector weights = predict(each, costs);
  double best = getBestCycles(each);
  double hoped = *std::min_element(weights.begin(), weights.end());
  for (size_t i = 0; i < weights.size(); ++i) {
    double behind =
        std::log(std::min(each.timings[i].cycles / best, weights[i] / hoped));
    weights[i] = 1 / (1 + std::pow(behind / kNearBest, 2));
  }
  return weights;
}

static CostTable scale(CostTable costs, const Vector &changes) {
  for (size_t i = 0; i < kNumConstants; ++i)
    costs.*kConstants[i].member *= std::exp(changes[i]);
  return costs;
}

static Vector getResiduals(const std::vector<Case> &cases,
                           const std::vector<Vector> &weights,
                           const CostTable &start, const Vector &changes) {
  Vector residuals;
  auto add = [&](double error, double weight) {
    residuals.push_back(error *
                        std::sqrt(weight / std::hypot(1, error / kOutlier)));
  };
  CostTable costs = scale(start, changes);
  for (size_t c = 0; c < cases.size(); ++c) {
    Vector errors = predict(cases[c], costs);
    for (size_t i = 0; i < errors.size(); ++i)
      errors[i] = std::log(errors[i] / cases[c].timings[i].cycles);
    double total = std::accumulate(weights[c].begin(), weights[c].end(), 0.0);
    double common = dot(errors, weights[c]) / total;
    add(kCommonWeight * common, total);
    for (size_t i = 0; i < errors.size(); ++i)
      add(errors[i] - common, weights[c][i]);
  }
  for (double change : changes)
    residuals.push_back(kChangeWeight * change);
  return residuals;
}

/// The change that comes closest to cancelling `residuals`, given how each
/// constant moves them. It solves the normal equations by elimination.
static Vector findStep(const std::vector<Vector> &slopes,
                       const Vector &residuals, double damping) {
  std::vector<Vector> rows(kNumConstants);
  for (size_t i = 0; i < kNumConstants; ++i) {
    for (const Vector &slope : slopes)
      rows[i].push_back(dot(slopes[i], slope));
    rows[i][i] += damping;
    rows[i].push_back(-dot(slopes[i], residuals));
  }
  for (size_t pivot = 0; pivot < kNumConstants; ++pivot)
    for (size_t i = 0; i < kNumConstants; ++i) {
      double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (size_t j = pivot; j <= kNumConstants; ++j)
        rows[i][j] -= factor * rows[pivot][j];
    }
  Vector step;
  for (size_t i = 0; i < kNumConstants; ++i)
    step.push_back(rows[i].back() / rows[i][i]);
  return step;
}

CostTable tools::fitCosts(const std::vector<Case> &cases,
                          const CostTable &start, int numSteps) {
  constexpr double nudge = 1e-3, mostDamping = 1e3;
  Vector changes(kNumConstants);
  double damping = 0.1;
  for (int step = 0; step < numSteps && damping < mostDamping; ++step) {
    std::vector<Vector> weights, slopes;
    for (const Case &each : cases)
      weights.push_back(weigh(each, scale(start, changes)));
    Vector residuals = getResiduals(cases, weights, start, changes);
    for (size_t i = 0; i < kNumConstants; ++i) {
      Vector nudged = changes;
      nudged[i] += nudge;
      Vector &slope =
          slopes.emplace_back(getResiduals(cases, weights, start, nudged));
      for (size_t j = 0; j < slope.size(); ++j)
        slope[j] = (slope[j] - residuals[j]) / nudge;
    }

    for (; damping < mostDamping; damping *= 4) {
      Vector tried = findStep(slopes, residuals, damping);
      for (size_t i = 0; i < kNumConstants; ++i)
        tried[i] += changes[i];
      Vector after = getResiduals(cases, weights, start, tried);
      if (dot(after, after) < dot(residuals, residuals)) {
        changes = tried;
        damping /= 4;
        break;
      }
    }
  }
  return scale(start, changes);
}
