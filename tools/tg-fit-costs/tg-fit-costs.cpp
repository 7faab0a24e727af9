//===- tg-fit-costs.cpp - Fit the cost model to measured times ------------===//

#include "CommandLine.h"
#include "Files.h"
#include "Fit.h"

#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>

using namespace tilegemm;
using namespace tilegemm::tools;

constexpr const char *kUsage = R"(usage: tg-fit-costs TIMES.csv [-o TABLE.def]

Fits the cost model's constants to the times that python -m benchmarks.configs
--csv has saved, starting from those of the configs' target. It writes a table
like include/tilegemm/Select/Costs/H100.def.
)";

static void report(const char *when, const std::vector<Case> &cases,
                   const CostTable &costs) {
  double sum = 0;
  std::pair<double, std::string> worst;
  for (const Case &each : cases) {
    double regret = getRegret(each, costs);
    sum += std::log(regret);
    worst = std::max(worst, {regret, each.name});
  }
  std::cerr << std::fixed << std::setprecision(3) << when
            << ", the model's choice takes " << std::exp(sum / cases.size())
            << " times as long as the best config, in the mean of "
            << cases.size() << " cases; at worst " << worst.first << ", for "
            << worst.second << "\n";
}

static std::string formatTable(const CostTable &costs) {
  std::ostringstream text;
  text << "// The cost model's constants, as tg-fit-costs writes them.\n"
       << std::setprecision(4);
  for (auto [name, meaning, member] : kConstants)
    text << "CONSTANT(" << name << ", " << costs.*member << ", \"" << meaning
         << "\")\n";
  return text.str();
}

static Status run(const std::vector<std::string_view> &arguments) {
  constexpr int numSteps = 25;
  std::string output = "-";
  bool help = false;
  Result<std::string> path = parseCommandLine(
      arguments, {{"-o", setText(output)}}, {{"-h", &help}, {"--help", &help}});
  if (path.failed())
    return path.status();
  if (help)
    return writeFile("-", kUsage);
  if (path->empty())
    return Status::failure("name a CSV file of times; see --help");
  Result<std::string> text = readFile(*path);
  if (text.failed())
    return text.status();
  protectInput(*path);
  Result<std::vector<Case>> cases = parseTimings(*text, *path);
  if (cases.failed())
    return cases.status();

  const CostTable &start =
      getCostTable(cases->front().timings.front().config.arch);
  report("Before", *cases, start);
  CostTable fitted = fitCosts(*cases, start, numSteps);
  report("After", *cases, fitted);
  return writeFile(output, formatTable(fitted));
}

int main(int argc, char **argv) {
  return runTool("tg-fit-costs", argc, argv, run);
}
