//===- Shape.cpp - How a config divides a problem -------------------------===//

#include "Shape.h"

#include <algorithm>
#include <cmath>

using namespace tilegemm;

/// What an unknown size is taken to be.
constexpr double kTypicalSize = 4096, kTypicalBatch = 32;

/// A cluster lies within one GPC. Of an H100's 132 SMs, 117 come in threes and
/// 120 in fours or eights.
static double countUsableSMs(const Config &config) {
  int size = config.getClusterSize();
  double of132 = size <= 2 ? 132 : size == 3 ? 117 : 120;
  return std::max(1.0, std::floor(config.getNumSMs() * of132 / 132));
}

/// The mean number of tiles for a group of `mean` rows. Their sizes are taken
/// to vary by chance, and by a tenth more.
static double countTilesOfGroup(double mean, int height) {
  constexpr int numSamples = 16;
  double spread = std::min(mean, std::sqrt(3 * (mean + mean * mean / 100)));
  double total = 0;
  for (int i = 0; i < numSamples; ++i)
    total +=
        std::ceil((mean + spread * ((2 * i + 1.0) / numSamples - 1)) / height);
  return total / numSamples;
}

Shape::Shape(const Config &config, const Problem &problem)
    : tile(config.tile), numB(problem.b.size()),
      count{config.swap ? numB : 1, config.swap ? 1 : numB},
      bytes{getRingBytes(config, problem, kRow),
            getRingBytes(config, problem, kCol)},
      numTerms(problem.numParts * (problem.numParts + 1) /
               (problem.isSparse() ? 4.0 : 2.0)),
      numSMs(countUsableSMs(config)) {
  auto size = [](int64_t value, double typical) {
    return value == kUnknownSize ? typical : std::max<double>(value, 1);
  };
  batch = size(problem.batch, kTypicalBatch);
  m = size(config.swap ? problem.n : problem.m, kTypicalSize);
  n = size(config.swap ? problem.m : problem.n, kTypicalSize);
  k = size(problem.k, kTypicalSize);
  int raggedDim = problem.ragged == Ragged::M ? getDim(config, 0) : -1;
  if (problem.ragged != Ragged::None) {
    // With fewer rows than groups, some are empty and cost nothing.
    double &total = raggedDim < 0 ? k : raggedDim == kRow ? m : n;
    if (raggedDim >= 0)
      batch *= 1 - std::exp(-total / batch);
    total = std::max(1.0, total / batch);
  }
  auto countTiles = [&](int dim, double size) {
    int height = config.tile[dim] * config.cluster[dim];
    return dim == raggedDim ? countTilesOfGroup(size, height)
                            : std::ceil(size / height);
  };
  rows = countTiles(kRow, m);
  cols = countTiles(kCol, n);
  tiles = batch * config.split * rows * cols * config.getNumSharers();
  streamed =
      config.streamK > 1 ? std::fmod(batch * rows * cols, *config.streamK) : 0;
  for (const Operand &result : problem.results)
    resultBytes += result.elementBytes;
  kTiles = std::ceil(std::ceil(k / config.tile[2]) / config.split);
}
