//===- Executable.h - A compiled function and its device --------*- C++ -*-===//

#ifndef TILEGEMM_TOOLS_TG_RUN_EXECUTABLE_H
#define TILEGEMM_TOOLS_TG_RUN_EXECUTABLE_H

#include "Options.h"

#include <memory>

namespace tilegemm::run {

/// All that tg-run asks of the library.
class Executable {
public:
  /// The arguments outlive the result. The texts are those of the file, and of
  /// the one with its reference, which may be the same.
  static Result<Executable> create(const Options &options,
                                   const std::string &source,
                                   const std::string &reference);

  const TgSignature &getSignature() const { return *signature; }
  std::string describeDevice() const;
  std::string getStatistics() const { return tgGetStatistics(device.get()); }

  /// Replaces each TG_DYNAMIC in the shapes of all arguments.
  Status completeShapes(std::vector<Shape> &shapes) const;
  Result<std::vector<Shape>>
  getResultShapes(const std::vector<Buffer> &arguments) const;

  /// `operands` are the arguments and then the results, and all come back as
  /// the call left them.
  Status call(std::vector<Buffer> &operands) const;
  /// Judges a call by its operands, and says what was compared.
  Result<std::string> check(const std::vector<Buffer> &before,
                            const std::vector<Buffer> &after) const;

private:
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
