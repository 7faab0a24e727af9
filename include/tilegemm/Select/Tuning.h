//===- Tuning.h - Configs that were measured to be fastest ------*- C++ -*-===//

#ifndef TILEGEMM_SELECT_TUNING_H
#define TILEGEMM_SELECT_TUNING_H

#include "tilegemm/Plan/Config.h"
#include "tilegemm/Plan/Problem.h"

#include <map>

namespace tilegemm {

/// Names a problem in a tuning file, with the target and the precision that
/// `request` gives it: "sm_90a bf16 1x512x4096x1024 a=row/16 b=col/16 ...".
std::string getTuningKey(const Config &request, const Problem &problem);

constexpr size_t kMaxTuningBytes = 16 << 20;

/// A tuning file. After the line "tilegemm tuning 1", each line is a key, a
/// colon and a config. docs/tuning.md has an example.
class Tuning {
public:
  /// `name` is the file's name in messages.
  static Result<Tuning> parse(std::string_view text, const std::string &name);
  /// An empty path gives no entries.
  static Result<Tuning> read(const std::string &path);

  /// The problem's entry, if it has every setting of `request`. Else `request`.
  Config refine(const Config &request, const Problem &problem) const;

private:
  std::map<std::string, Config> entries;
};

} // namespace tilegemm

#endif // TILEGEMM_SELECT_TUNING_H
