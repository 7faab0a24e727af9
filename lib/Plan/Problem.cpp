//===- Problem.cpp - What a config is chosen for --------------------------===//

#include "tilegemm/Plan/Problem.h"

#include <algorithm>
#include <cmath>

using namespace tilegemm;

OperandSet Problem::getFactorsWithPrologues() const {
  OperandSet set = a.prologueSteps ? OperandSet::A : OperandSet::None;
  for (const Operand &operand : b)
    if (operand.prologueSteps)
      set = set | OperandSet::B;
  return set;
}

bool tilegemm::convertsInLoop(const Config &config, const Problem &problem,
                              int dim) {
  return contains(problem.getFactorsWithPrologues() - config.pad,
                  getFactor(config, dim));
}

std::vector<SideOperand> tilegemm::getSideTiles(const Config &config,
                                                const Problem &problem) {
  std::vector<SideOperand> sides;
  for (const SideOperand &side : problem.sides)
    if (config.sideTiles &&
        !(side.isOfPrologue && containsFactor(config.pad, side.factor)))
      sides.push_back(side);
  return sides;
}

double tilegemm::getRingBytes(const Config &config, const Problem &problem,
                              int dim) {
  double bytes = 0;
  for (size_t factor = 0; factor <= problem.b.size(); ++factor) {
    const Operand &operand = problem.getOperand(factor);
    if (getDim(config, factor) == dim)
      bytes += containsFactor(config.pad, factor)
                   ? problem.numParts * problem.type->getBytes()
                   : double(operand.elementBytes) / operand.group;
  }
  for (const SideOperand &side : getSideTiles(config, problem))
    if (getDim(config, side.factor) == dim)
      bytes += double(side.elementBytes) / std::min(side.group, config.tile[2]);
  return bytes;
}

int64_t tilegemm::getStageBytes(const Config &config, const Problem &problem) {
  double bytes = 0;
  for (int dim : {kRow, kCol})
    bytes += getRingBytes(config, problem, dim) * config.tile[dim];
  return std::llround(bytes * config.tile[2]);
}

Problem tilegemm::getAtomProblem(const Config &config, Problem problem) {
  if (!problem.type->isF32() || config.precision != Precision::Bf16x6)
    return problem;
  problem.type = InputType::find("bf16");
  problem.numParts = kNumBf16Parts;
  return problem;
}

bool tilegemm::needsRegisters(const Config &config, const Problem &problem) {
  return problem.isSparse() || convertsInLoop(config, problem, kRow);
}

Problem tilegemm::getKernelProblem(const Config &config, Problem problem) {
  problem = getAtomProblem(config, std::move(problem));
  problem.sides = getSideTiles(config, problem);
  auto pad = [&](Operand &operand, int kDim) {
    // A group may start anywhere, so no row may run along the ragged dimension.
    int dim = operand.contiguousDim;
    if (problem.ragged == Ragged::K)
      dim = 1 - kDim;
    else if (problem.type->needsContiguousK(config.mma) ||
             (problem.ragged == Ragged::M && kDim == kCol))
      dim = kDim;
    operand = {problem.type->getBytes(), dim};
  };
  if (contains(config.pad, OperandSet::A))
    pad(problem.a, kCol);
  if (contains(config.pad, OperandSet::B))
    for (Operand &b : problem.b)
      pad(b, kRow);

  if (config.swap) {
    std::swap(problem.m, problem.n);
    problem.a.contiguousDim ^= 1;
    for (auto *operands : {&problem.b, &problem.inputs, &problem.results})
      for (Operand &operand : *operands)
        operand.contiguousDim ^= 1;
    for (Operand &side : problem.sides)
      side.contiguousDim ^= 1;
  }

  if (config.splitsInMemory()) {
    problem.inputs.clear();
    problem.results.assign(problem.b.size(),
                           Operand{problem.type->getSumBytes(),
                                   problem.results.front().contiguousDim});
  }
  return problem;
}
