//===- Config.h - Every choice that shapes a kernel -------------*- C++ -*-===//

#ifndef TILEGEMM_PLAN_CONFIG_H
#define TILEGEMM_PLAN_CONFIG_H

#include "tilegemm/Plan/Gpu.h"

#include <array>
#include <string>
#include <string_view>

namespace tilegemm {

enum class CopyMode { Registers, CpAsync, Tma };
enum class MmaKind { Ffma, MmaSync, Wgmma };
enum class EpilogueMode { Direct, Shuffle, Shared };
enum class Precision { Full, Tf32, Bf16x6 };
enum class ReduceMode { Kernel, Cluster };
enum class SharedMode { Swizzled, Padded };
/// A bit for each operand.
enum class OperandSet { None, A, B, Both };

inline OperandSet makeOperandSet(bool hasA, bool hasB) {
  return static_cast<OperandSet>(hasA + 2 * hasB);
}

inline bool contains(OperandSet set, OperandSet operand) {
  return static_cast<int>(set) & static_cast<int>(operand);
}

inline OperandSet operator|(OperandSet lhs, OperandSet rhs) {
  return static_cast<OperandSet>(static_cast<int>(lhs) | static_cast<int>(rhs));
}

inline OperandSet operator-(OperandSet lhs, OperandSet rhs) {
  return static_cast<OperandSet>(static_cast<int>(lhs) &
                                 ~static_cast<int>(rhs));
}

/// Factor 0 is A, and the others are each B.
inline bool containsFactor(OperandSet set, int factor) {
  return contains(set, factor ? OperandSet::B : OperandSet::A);
}

constexpr int kMaxStages = 32;

/// A value that remembers whether anyone has chosen it.
template <typename T>
class Setting {
public:
  explicit Setting(T fallback = {}) : value(fallback) {}

  Setting &operator=(T chosen) {
    value = chosen;
    set = true;
    return *this;
  }
  /// Chooses, unless someone else already has.
  void suggest(T chosen) {
    if (!set)
      *this = chosen;
  }
  bool isSet() const { return set; }
  const T &operator*() const { return value; }
  operator const T &() const { return value; }
  int operator[](int index) const { return value[index]; }

private:
  T value;
  bool set = false;
};

/// docs/config.md describes each setting. The fallbacks here are what a config
/// means when it leaves a setting out, so stored configs rely on them.
struct Config {
  using Pair = std::array<int, 2>;
  using Triple = std::array<int, 3>;

  Setting<Arch> arch{Arch::Sm90a};
  Setting<Triple> tile;
  Setting<Pair> warps;
  Setting<int> stages{1};
  Setting<CopyMode> copy{CopyMode::Registers};
  Setting<MmaKind> mma{MmaKind::Ffma};
  Setting<Precision> precision{Precision::Full};
  Setting<bool> fastMath{true};
  Setting<EpilogueMode> epilogue{EpilogueMode::Direct};
  /// A warp's buffers for each result, and the bytes in a row of one.
  Setting<Pair> staging{{2, 128}};
  /// Bytes that the kernel may assume of A, B and the results.
  Setting<Triple> align{{1, 1, 1}};
  Setting<Pair> cluster{{1, 1}};
  Setting<int> split{1};
  Setting<ReduceMode> reduce{ReduceMode::Kernel};
  Setting<int> streamK{1};
  Setting<bool> swap{false};
  Setting<OperandSet> pad{OperandSet::None};
  Setting<bool> sideTiles{false};
  Setting<SharedMode> shared{SharedMode::Swizzled};
  Setting<bool> specialize{true};
  Setting<bool> pingpong{false};
  Setting<bool> stagger{false};
  Setting<bool> trim{true};
  Setting<bool> repack{true};
  Setting<bool> prefetch{false};
  Setting<bool> interleave{true};
  Setting<OperandSet> doubleBuffer{OperandSet::Both};
  Setting<int> blocksPerSM{1};
  Setting<bool> persistent{false};
  Setting<int> band{8};
  Setting<bool> dependentLaunch{true};
  Setting<bool> l2Prefetch{false};
  Setting<OperandSet> evictFirst{OperandSet::None};
  Setting<bool> evictResults{false};
  Setting<int> numSMs;

  /// Reads words such as "tile=128x128x32 stages=2".
  static Result<Config> parse(std::string_view text);
  /// The settings that are set, as `parse` reads them.
  std::string str() const;
  /// Takes from `other` each setting that is set there but not here.
  void suggest(const Config &other);

  const Gpu &getGpu() const { return tilegemm::getGpu(arch); }
  /// Only costs depend on it: any config runs on any number.
  int getNumSMs() const { return numSMs.isSet() ? *numSMs : getGpu().numSMs; }
  int getNumWarps() const { return warps[0] * warps[1]; }
  bool splitsInCluster() const {
    return split > 1 && reduce == ReduceMode::Cluster;
  }
  bool splitsInMemory() const { return split > 1 && !splitsInCluster(); }
  /// How many tiles a cluster takes at a time.
  int getNumSharers() const { return cluster[0] * cluster[1]; }
  int getClusterSize() const {
    return getNumSharers() * (splitsInCluster() ? *split : 1);
  }
  /// Whether a producer warp of its own makes the copies.
  bool isSpecialized() const { return copy == CopyMode::Tma && specialize; }
  /// Each has `warps`, and tiles of its own.
  int getNumConsumerGroups() const { return pingpong ? 2 : 1; }
  bool usesDependentLaunch() const {
    return dependentLaunch && getGpu().hasTma();
  }

  bool operator==(const Config &other) const { return str() == other.str(); }
};

/// The config of a kernel that assists one with `config`.
Config getHelperConfig(const Config &config);

const char *getName(MmaKind kind);
const char *getName(Precision precision);

} // namespace tilegemm

#endif // TILEGEMM_PLAN_CONFIG_H
