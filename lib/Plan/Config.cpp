//===- Config.cpp - Reading and writing configs ---------------------------===//

#include "tilegemm/Plan/Config.h"

#include <algorithm>
#include <charconv>
#include <vector>

using namespace tilegemm;

using Names = std::vector<const char *>;

static Names getNames(bool) { return {"off", "on"}; }
static Names getNames(CopyMode) { return {"registers", "cp_async", "tma"}; }
static Names getNames(MmaKind) { return {"ffma", "mma_sync", "wgmma"}; }
static Names getNames(Precision) { return {"full", "tf32", "bf16x6"}; }
static Names getNames(EpilogueMode) { return {"direct", "shuffle", "shared"}; }
static Names getNames(ReduceMode) { return {"kernel", "cluster"}; }
static Names getNames(SharedMode) { return {"swizzled", "padded"}; }
static Names getNames(OperandSet) { return {"off", "a", "b", "ab"}; }

const char *tilegemm::getName(MmaKind kind) {
  return getNames(kind)[static_cast<int>(kind)];
}

const char *tilegemm::getName(Precision precision) {
  return getNames(precision)[static_cast<int>(precision)];
}

/// Calls `visit(key, member)` for each setting, in printing order.
template <typename Visitor>
static void forEachSetting(Visitor visit) {
  visit("arch", &Config::arch);
  visit("tile", &Config::tile);
  visit("warps", &Config::warps);
  visit("stages", &Config::stages);
  visit("copy", &Config::copy);
  visit("mma", &Config::mma);
  visit("precision", &Config::precision);
  visit("fast_math", &Config::fastMath);
  visit("epilogue", &Config::epilogue);
  visit("staging", &Config::staging);
  visit("align", &Config::align);
  visit("cluster", &Config::cluster);
  visit("split", &Config::split);
  visit("reduce", &Config::reduce);
  visit("stream_k", &Config::streamK);
  visit("swap", &Config::swap);
  visit("pad", &Config::pad);
  visit("side_tiles", &Config::sideTiles);
  visit("shared", &Config::shared);
  visit("specialize", &Config::specialize);
  visit("pingpong", &Config::pingpong);
  visit("stagger", &Config::stagger);
  visit("trim", &Config::trim);
  visit("repack", &Config::repack);
  visit("prefetch", &Config::prefetch);
  visit("interleave", &Config::interleave);
  visit("double_buffer", &Config::doubleBuffer);
  visit("blocks_per_sm", &Config::blocksPerSM);
  visit("persistent", &Config::persistent);
  visit("band", &Config::band);
  visit("dependent_launch", &Config::dependentLaunch);
  visit("l2_prefetch", &Config::l2Prefetch);
  visit("evict_first", &Config::evictFirst);
  visit("evict_results", &Config::evictResults);
  visit("sms", &Config::numSMs);
}

//===----------------------------------------------------------------------===//
// Values. Each parser fails with a description of what it takes.
//===----------------------------------------------------------------------===//

/// Keeps every product of a few numbers far from overflow.
constexpr int kMaxNumber = 1024;

static Status parseValue(std::string_view text, int &value) {
  const char *end = text.data() + text.size();
  auto [last, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || last != end || value < 1 || value > kMaxNumber)
    return Status::failure("a number from 1 to " + std::to_string(kMaxNumber));
  return Status::success();
}

template <size_t N>
static Status parseValue(std::string_view text, std::array<int, N> &values) {
  for (size_t i = 0; i < N; ++i) {
    size_t end = i + 1 < N ? text.find('x') : text.size();
    if (end == std::string_view::npos ||
        parseValue(text.substr(0, end), values[i]).failed())
      return Status::failure(std::to_string(N) + " numbers from 1 to " +
                             std::to_string(kMaxNumber) + ", joined by 'x'");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return Status::success();
}

static Status parseValue(std::string_view text, Arch &value) {
  Result<Arch> arch = parseArch(text);
  if (arch.failed())
    return Status::failure("a known GPU: " + arch.message());
  value = *arch;
  return Status::success();
}

template <typename Enum>
static Status parseValue(std::string_view text, Enum &value) {
  Names names = getNames(value);
  std::string choices;
  for (size_t i = 0; i < names.size(); ++i) {
    if (text == names[i]) {
      value = static_cast<Enum>(i);
      return Status::success();
    }
    choices += (i ? ", " : "") + std::string(names[i]);
  }
  return Status::failure("one of " + choices);
}

static std::string toString(int value) { return std::to_string(value); }
static std::string toString(Arch arch) { return getGpu(arch).name; }

template <size_t N>
static std::string toString(const std::array<int, N> &values) {
  std::string text;
  for (int value : values)
    text += (text.empty() ? "" : "x") + std::to_string(value);
  return text;
}

template <typename Enum>
static std::string toString(Enum value) {
  return getNames(value)[static_cast<int>(value)];
}

//===----------------------------------------------------------------------===//
// Config
//===----------------------------------------------------------------------===//

static Status parseWord(std::string_view word, Config &config) {
  size_t equals = word.find('=');
  std::string key(word.substr(0, equals));
  if (equals == std::string_view::npos)
    return Status::failure("expected KEY=VALUE in the config, but found '" +
                           key + "'");
  std::string_view text = word.substr(equals + 1);

  std::optional<Status> status;
  std::string keys;
  forEachSetting([&](const char *name, auto member) {
    keys += (keys.empty() ? "" : ", ") + std::string(name);
    if (key != name)
      return;
    auto value = *(config.*member);
    status = parseValue(text, value);
    if (status->failed())
      status = Status::failure("config key '" + key + "' cannot be '" +
                               std::string(text) + "'; it takes " +
                               status->message());
    else if ((config.*member).isSet())
      status = Status::failure("config key '" + key + "' is given twice");
    config.*member = value;
  });
  return status.value_or(Status::failure("unknown config key '" + key +
                                         "'; the keys are " + keys));
}

Result<Config> Config::parse(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n,";
  Config config;
  size_t begin = text.find_first_not_of(separators);
  while (begin != std::string_view::npos) {
    size_t end = text.find_first_of(separators, begin);
    Status status = parseWord(text.substr(begin, end - begin), config);
    if (status.failed())
      return status;
    begin = text.find_first_not_of(separators, end);
  }
  return config;
}

std::string Config::str() const {
  std::string text;
  forEachSetting([&](const char *key, auto member) {
    if ((this->*member).isSet())
      text += (text.empty() ? "" : " ") + std::string(key) + "=" +
              toString(*(this->*member));
  });
  return text;
}

void Config::suggest(const Config &other) {
  forEachSetting([&](const char *, auto member) {
    if ((other.*member).isSet())
      (this->*member).suggest(other.*member);
  });
}

Config tilegemm::getHelperConfig(const Config &config) {
  Config helper;
  helper.arch = config.arch;
  helper.fastMath = config.fastMath;
  helper.dependentLaunch = config.dependentLaunch;
  return helper;
}
