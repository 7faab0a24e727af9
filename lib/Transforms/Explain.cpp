//===- Explain.cpp - Remarks on the choice of a config --------------------===//

#include "Explain.h"

#include "mlir/IR/Remarks.h"
#include "tilegemm/Dialect/Remarks.h"
#include "tilegemm/Select/CostTable.h"

using namespace mlir;
using namespace mlir::tilegemm;
using remark::metric;

constexpr size_t kNumRunnersUp = 3;

static remark::RemarkOpts getOptions(GemmOp op, StringRef name) {
  auto function = op->getParentOfType<FunctionOpInterface>();
  return remark::RemarkOpts::name(name)
      .category(kRemarkCategory)
      .function(function ? function.getName() : "");
}

static std::string describe(const Problem &problem, StringRef qualifier) {
  auto spell = [](int64_t size) {
    return size == kUnknownSize ? "?" : std::to_string(size);
  };
  return llvm::formatv("{0} batch={1} M={2} N={3} K={4}{5}", problem.type->name,
                       spell(problem.batch), spell(problem.m), spell(problem.n),
                       spell(problem.k), qualifier);
}

static StringRef qualify(bool isFallback) {
  return isFallback ? ", less aligned" : "";
}

static std::string predictTime(const Config &config, const Problem &problem) {
  return llvm::formatv("{0:F1} us",
                       estimateCycles(config, problem) / kCyclesPerMicrosecond);
}

static void addChoice(remark::detail::InFlightRemark &remark,
                      const Config &config, const Problem &problem,
                      StringRef qualifier, StringRef origin) {
  remark << metric("Problem", describe(problem, qualifier))
         << metric("Config", config.str()) << metric("Origin", origin)
         << metric("Time", predictTime(config, problem))
         << metric("Limit", StringRef(findLimit(config, problem)));
}

Explainer::Explainer(Problem problem, const Config &request,
                     const Config &refined)
    : problem(std::move(problem)), refined(refined),
      origin(isComplete(request)  ? "forced"
             : refined == request ? "the cost model"
                                  : "the tuning file") {}

void Explainer::explainChoice(GemmOp op, const Config &config,
                              bool isFallback) {
  auto remark = remark::passed(op.getLoc(), getOptions(op, "Chosen"));
  if (!remark)
    return;
  addChoice(remark, config, problem, qualify(isFallback), origin);
  if (isFallback)
    return;
  if (!ranked)
    ranked = *rankConfigs(refined, problem, 1 + kNumRunnersUp);
  for (auto [place, other] : llvm::drop_begin(llvm::enumerate(*ranked)))
    remark << remark::detail::Remark::Arg("RunnerUp" + std::to_string(place),
                                          predictTime(other, problem) +
                                              " with " + other.str());
}

void Explainer::explainRange(GemmOp op, const RowRange &range) {
  auto remark = remark::passed(op.getLoc(), getOptions(op, "Chosen"));
  if (!remark)
    return;
  Problem few = problem;
  few.m = range.mostRows;
  addChoice(remark, range.config, few, ", and smaller M", "the cost model");
}

void Explainer::explainRefusal(GemmOp op, StringRef reason, bool isFallback) {
  // Without a fallback the program still runs, on operands that are aligned.
  auto report = isFallback ? remark::missed : remark::failed;
  if (auto remark = report(op.getLoc(), getOptions(op, "Refused")))
    remark << metric("Problem", describe(problem, qualify(isFallback)))
           << metric("Config", refined.str()) << metric("Reason", reason);
}
