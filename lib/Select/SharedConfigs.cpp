//===- SharedConfigs.cpp - One config for many M --------------------------===//

#include "tilegemm/Select/SharedConfigs.h"

#include "tilegemm/Select/Selection.h"
#include "tilegemm/Select/Tuning.h"

#include <algorithm>

using namespace tilegemm;

/// Closest where a tile's width has to fit all the rows, or a half or a quarter
/// of them.
constexpr std::array<int64_t, 24> kSteps = {
    8,   16,   32,   64,   128,  160,  192,  256,  320,  384,  512,  640,
    768, 1024, 1280, 1536, 2048, 2304, 2560, 2816, 3072, 3456, 3840, 4096};
/// A size takes the config of its own step, of the one below, or of one of so
/// many above.
constexpr size_t kStepsAbove = 3;
/// What the config of a finer step must gain to be worth a kernel of its own.
constexpr double kLeastGain = 1.08;
/// A model's worth of shapes, in a megabyte or so.
constexpr size_t kMostKnown = 1024;

static int64_t roundToPowerOfTwo(int64_t value) {
  int64_t power = 1;
  while (power < value)
    power *= 2;
  return power;
}

static int64_t roundWithin(int64_t rows, int stepsPerDoubling) {
  int64_t step =
      std::max(roundToPowerOfTwo(rows) / 2 / stepsPerDoubling, kSteps.front());
  return (rows + step - 1) / step * step;
}

int64_t SharedConfigs::roundToStep(int64_t rows) {
  if (rows <= kSteps.back())
    return *std::lower_bound(kSteps.begin(), kSteps.end(), rows);
  return roundWithin(rows, /*stepsPerDoubling=*/8);
}

static std::vector<int64_t> listNearSteps(int64_t rows) {
  auto getNext = [](int64_t step) {
    return SharedConfigs::roundToStep(step + 1);
  };
  std::vector<int64_t> steps = {SharedConfigs::roundToStep(rows)};
  // Those above stop at a power of two, so that no range of sizes brings in
  // another's kernels.
  while (steps.size() <= kStepsAbove &&
         steps.back() != std::max(roundToPowerOfTwo(rows), kSteps.back()))
    steps.push_back(getNext(steps.back()));
  int64_t below = SharedConfigs::roundToStep(rows / 2);
  while (getNext(below) < steps.front())
    below = getNext(below);
  steps.push_back(below);
  return steps;
}

Result<Config> SharedConfigs::selectFor(const Config &request, Problem problem,
                                        int64_t rows) {
  problem.m = rows;
  std::string key = request.str() + ":" + getTuningKey(request, problem);
  // What a tuning file does not tell apart.
  for (const auto &operands :
       {{problem.a}, problem.b, problem.inputs, problem.results})
    for (const Operand &operand : operands)
      key += (operand.isVector ? " vector " : " ") +
             std::to_string(operand.sizeAlignment);
  for (const Operand &side : problem.sides)
    key += " " + std::to_string(side.alignment) + "/" +
           std::to_string(side.sizeAlignment);
  if (auto found = known.find(key); found != known.end())
    return found->second;
  if (known.size() == kMostKnown)
    known.clear();
  return known.emplace(key, selectConfig(request, problem)).first->second;
}

Result<Config> SharedConfigs::select(const Config &request,
                                     const Problem &problem) {
  if (problem.m == kUnknownSize || isComplete(request))
    return selectConfig(request, problem);
  int64_t rows = std::max<int64_t>(problem.m, 1);
  std::vector<int64_t> steps = listNearSteps(rows);
  steps.push_back(roundWithin(rows, /*stepsPerDoubling=*/16));

  std::optional<Config> best;
  double least = 0;
  for (const int64_t &step : steps) {
    Result<Config> config = selectFor(request, problem, step);
    if (config.failed())
      return config;
    bool isFine = &step == &steps.back();
    double cycles =
        estimateCycles(*config, problem) * (isFine ? kLeastGain : 1);
    if (!best || cycles < least) {
      best = *config;
      least = cycles;
    }
  }
  return *best;
}
