//===- Options.h - tg-run's command line ------------------------*- C++ -*-===//

#ifndef TILEGEMM_TOOLS_TG_RUN_OPTIONS_H
#define TILEGEMM_TOOLS_TG_RUN_OPTIONS_H

#include "Buffer.h"
#include "Compilation.h"

namespace tilegemm::run {

struct Options : tools::CommonOptions {
  std::string reference, report = "-";
  int32_t device = TG_DEVICE_AUTO;
  std::vector<std::string> inputs, outputs;
  bool check = false, stats = false;

  /// For inputs that are made up. A shape may hold TG_DYNAMIC.
  std::vector<Shape> shapes;
  int64_t seed = 0;
  bool integers = false;
  Placement placement;

  int64_t simSMs = 0, simClusters = 0, simSeed = 0;

  static Result<Options> read(const std::vector<std::string_view> &arguments);
  static const char *getHelp();
};

} // namespace tilegemm::run

#endif // TILEGEMM_TOOLS_TG_RUN_OPTIONS_H
