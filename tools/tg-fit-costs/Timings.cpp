//===- Timings.cpp - Measured times of configs ----------------------------===//

#include "Timings.h"

#include "tilegemm/Plan/Legality.h"
#include "tilegemm/Select/CostTable.h"

#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>
#include <sstream>

using namespace tilegemm;
using namespace tilegemm::tools;

constexpr double kSustainedMs = 10;
/// An H200 is an H100 with faster memory, so its times serve the same table.
constexpr double kH200Memory = 4.8 / 3.35;

using Row = std::map<std::string, std::string>;

/// Only a row's last field, a note, may have commas of its own.
static std::vector<std::string> splitFields(const std::string &line) {
  std::istringstream text(line.substr(0, line.find('\r')));
  std::vector<std::string> fields;
  for (std::string field; std::getline(text, field, ',');)
    fields.push_back(field);
  return fields;
}

static Operand describeDense(int bytes, int contiguousDim, int64_t length) {
  int alignment = std::gcd<int64_t>(length * bytes, kMaxVectorBytes);
  return {bytes, contiguousDim, alignment, alignment};
}

namespace {
/// What the benchmarks' packed weights are to a kernel.
struct Weight {
  std::string_view name;
  int perWord, prologueSteps, group;
  std::vector<int> sideBytes;
};
} // namespace

static void describeWeight(std::string_view name, Problem &problem) {
  const Weight weights[] = {
      {"int4", 8, 6, 128, {2, 1}}, {"mxfp4", 8, 7, 32, {1}},
      {"nvfp4", 8, 7, 16, {1}},    {"int8w", 4, 6, 1, {}},
      {"fp8w", 4, 7, 1, {}},       {"2of4", 2, 0, kSparseDepth, {4}}};
  for (const Weight &weight : weights) {
    if (weight.name != name)
      continue;
    Operand &b = problem.b.front();
    b.group = weight.perWord;
    b.prologueSteps = weight.prologueSteps;
    b.elementBytes = b.isPacked() ? kRegisterBytes : b.elementBytes;
    for (int bytes : weight.sideBytes) {
      problem.sides.push_back({{bytes}, /*factor=*/1, b.isPacked()});
      problem.sides.back().group = weight.group;
    }
  }
}

static void describeBlockScales(Problem &problem) {
  problem.sides.push_back({describeDense(4, kRow, problem.m), /*factor=*/0,
                           /*isOfPrologue=*/false});
  problem.scaleDepth = problem.sides.back().group = 128;
}

static void describeEpilogue(const std::string &name, Problem &problem) {
  const InputType &type = *problem.type;
  bool isWide = type.getBytes() > 2 || type.isInteger;
  problem.results = {
      describeDense(isWide ? type.getSumBytes() : 2, kCol, problem.n)};
  if (name.rfind("bias", 0) == 0)
    problem.inputs = problem.results;
  if (name == "row_scale")
    problem.inputs = {describeDense(4, kRow, problem.m),
                      describeDense(4, kCol, problem.n)};
  for (Operand &input : problem.inputs)
    input.isVector = true;
}

/// The columns are those of python/benchmarks/cases.py.
static Result<Problem> readProblem(Row &row) {
  Problem problem;
  for (auto [size, column] :
       {std::pair(&problem.batch, "batch"), std::pair(&problem.m, "m"),
        std::pair(&problem.n, "n"), std::pair(&problem.k, "k")}) {
    *size = std::strtoll(row[column].c_str(), nullptr, 10);
    if (*size < 1 || *size > kMaxSize)
      return Status::failure("expected a size in the column '" +
                             std::string(column) + "'");
  }
  const std::string &name = row["type"], &epilogue = row["epilogue"];
  std::string layout = row["layout"];
  bool isF32 = name == "tf32" || name == "bf16x6";
  bool isFp8 = name == "e4m3" || name.rfind("fp8_", 0) == 0;
  bool isWeight = !isF32 && !isFp8 && !InputType::find(name);
  const InputType *type = InputType::find(isF32      ? "f32"
                                          : isFp8    ? "fp8"
                                          : isWeight ? "bf16"
                                                     : name);
  problem.ragged = layout == "ragged_m"   ? Ragged::M
                   : layout == "ragged_k" ? Ragged::K
                                          : Ragged::None;
  if (problem.ragged != Ragged::None)
    layout = problem.ragged == Ragged::M ? "nt" : "tn";
  if (layout.size() != 2)
    return Status::failure("expected a type and a layout, such as bf16 and nt");

  problem.type = type;
  problem.numBatchDims = problem.batch > 1;
  int bytes = type->getBytes();
  problem.a = layout[0] == 't' ? describeDense(bytes, kRow, problem.m)
                               : describeDense(bytes, kCol, problem.k);
  problem.b.assign(epilogue == "swiglu" ? 2 : 1,
                   layout[1] == 't' ? describeDense(bytes, kRow, problem.k)
                                    : describeDense(bytes, kCol, problem.n));
  describeEpilogue(epilogue, problem);
  describeWeight(name, problem);
  if (name == "fp8_block" || name == "fp8_linear")
    describeBlockScales(problem);
  if (isWeight && problem.b.front().group == 1)
    return Status::failure("expected a type and a layout, such as bf16 and nt");
  return problem;
}

static Status addRow(Row &row, std::vector<Case> &cases) {
  Result<Problem> problem = readProblem(row);
  Result<Config> config = Config::parse(row["config"]);
  if (problem.failed() || config.failed())
    return problem.failed() ? problem.status() : config.status();
  if (Status status = checkConfig(*config, *problem); status.failed())
    return status;
  double time = std::strtod(row["microseconds"].c_str(), nullptr);
  if (!std::isfinite(time) || time <= 0)
    return Status::failure("expected a time in the column 'microseconds'");

  std::string name = row["batch"] + "x" + row["m"] + "x" + row["n"] + "x" +
                     row["k"] + ":" + row["type"] + ":" + row["layout"] + ":" +
                     row["epilogue"] + " " + getName(config->mma);
  bool isH200 = row["gpu"].find("H200") != std::string::npos;
  name += isH200 ? " on an H200" : "";
  if (cases.empty() || cases.back().name != name)
    cases.push_back({name,
                     *problem,
                     std::strtod(row["ms"].c_str(), nullptr) >= kSustainedMs,
                     isH200 ? kH200Memory : 1,
                     {}});
  cases.back().timings.push_back({*config, time * kCyclesPerMicrosecond});
  return Status::success();
}

Result<std::vector<Case>> tools::parseTimings(const std::string &text,
                                              const std::string &name) {
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  std::vector<std::string> columns = splitFields(line);

  std::vector<Case> cases;
  for (int number = 2; std::getline(lines, line); ++number) {
    Row row;
    std::vector<std::string> fields = splitFields(line);
    for (size_t i = 0; i < std::min(columns.size(), fields.size()); ++i)
      row[columns[i]] = fields[i];
    if (row["microseconds"].empty())
      continue;
    if (Status status = addRow(row, cases); status.failed())
      return Status::failure(name + ":" + std::to_string(number) + ": " +
                             status.message());
  }
  if (cases.empty())
    return Status::failure(name + " has no times; make it with python -m "
                                  "benchmarks.configs --csv");
  return cases;
}
