//===- Executable.h - A compiled function and its device --------*- C++ -*-===//

#ifndef TILEGEMM_TOOLS_TG_RUN_EXECUTABLE_H
#define TILEGEMM_TOOLS_TG_RUN_EXECUTABLE_H

#include "Options.h"
#include "tilegemm/CAPI/Check.h"

#include <memory>

namespace tilegemm::run {

struct TraceDeleter {
  void operator()(TgTrace *trace) const { tgDestroyTrace(trace); }
};
using Trace = std::unique_ptr<TgTrace, TraceDeleter>;

/// All that tg-run asks of the library.
class Executable {
public:
  /// What `source` and `reference` point to outlives the result.
  static Result<Executable> create(const Options &options,
                                   const TgCompileOptions &source,
                                   const TgCompileOptions &reference);

  const TgSignature &getSignature() const { return *signature; }
  std::string describeDevice() const;
  std::string getStatistics() const { return tgGetStatistics(device.get()); }

  /// Replaces each TG_DYNAMIC in the shapes of all arguments.
  Status completeShapes(std::vector<Shape> &shapes) const;
  /// For each argument, what its integers must stay below as indices, or 0.
  Result<std::vector<int64_t>>
  findIndexLimits(const std::vector<Shape> &shapes) const;
  Result<std::vector<Shape>>
  getResultShapes(const std::vector<Buffer> &arguments) const;

  /// `operands` are the arguments and then the results, and all come back as
  /// the call left them. With `trace`, the kernels run one at a time.
  Status call(std::vector<Buffer> &operands, Trace *trace = nullptr) const;
  /// Judges a traced call, and says what was compared.
  Result<std::string> check(const std::vector<Buffer> &before,
                            const std::vector<Buffer> &after,
                            const Trace &trace) const;

private:
  /// Compares one call's operands with the reference. `trace` may be null.
  Result<std::string> judge(const std::vector<Buffer> &before,
                            const std::vector<Buffer> &after,
                            const TgTrace *trace) const;
  /// A config that allows all that the kernels may do to numbers.
  const char *getLoosestConfig() const;
  Status compile(const char *arch);
  Status openDevice(const TgDeviceOptions &options);
  /// What the kernels were compiled for; empty if there are none.
  std::string getTarget() const;

  TgCompileOptions compileOptions = {}, referenceOptions = {};
  std::unique_ptr<TgDevice, decltype(&tgCloseDevice)> device = {nullptr,
                                                                tgCloseDevice};
  tools::Program program;
  const TgSignature *signature = nullptr;
};

} // namespace tilegemm::run

#endif // TILEGEMM_TOOLS_TG_RUN_EXECUTABLE_H
