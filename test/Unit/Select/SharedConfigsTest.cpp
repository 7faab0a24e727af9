//===- SharedConfigsTest.cpp - One config for many M ----------------------===//

#include "tilegemm/Select/SharedConfigs.h"

#include "../Plan/Problems.h"
#include "tilegemm/Select/Selection.h"

#include <cmath>
#include <set>

using namespace tilegemm;
using namespace tilegemm::test;

namespace {

TEST(SharedConfigs, StepsLieCloseAboveEachSize) {
  std::set<int64_t> steps;
  for (int64_t m = 1; m <= 4096; ++m)
    steps.insert(SharedConfigs::roundToStep(m));
  EXPECT_EQ(steps.size(), 24U);
  for (int64_t size = 1; size <= 20000; ++size) {
    int64_t m = size < 20000 ? size : kMaxSize,
            step = SharedConfigs::roundToStep(m);
    ASSERT_LE(m, step);
    ASSERT_LE(step, m < 2048 ? std::max<int64_t>(2 * m, 8) : m * 9 / 8);
    ASSERT_EQ(SharedConfigs::roundToStep(step), step);
  }
}

TEST(SharedConfigs, CostLittleByTheModel) {
  Problem problem = getProblem();
  problem.n = problem.k = 4096;
  problem.inputs = problem.results = {{2, kCol}};
  SharedConfigs shared;
  double logarithms = 0;
  int count = 0;
  for (problem.m = 1; problem.m <= 4096; problem.m += 61, ++count) {
    double loss = estimateCycles(*shared.select(Config(), problem), problem) /
                  estimateCycles(*selectConfig(Config(), problem), problem);
    EXPECT_LT(loss, 1.15) << problem.m;
    logarithms += std::log(loss);
  }
  EXPECT_LT(std::exp(logarithms / count), 1.02);
}

TEST(SharedConfigs, ABiasDoesNotDecideForAResidual) {
  Problem residual = getProblem();
  residual.n = residual.k = 4096;
  residual.results = {{2, kCol}};
  residual.inputs = {{2, kCol}, {2, kCol}};
  Problem bias = residual;
  for (Operand &input : bias.inputs)
    input.isVector = true;
  for (int64_t m : {2048, 3072, 4096, 8192}) {
    bias.m = residual.m = m;
    SharedConfigs fresh, used;
    ASSERT_FALSE(used.select(Config(), bias).failed());
    EXPECT_EQ(used.select(Config(), residual)->str(),
              fresh.select(Config(), residual)->str());
  }
}

} // namespace
