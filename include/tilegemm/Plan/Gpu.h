//===- Gpu.h - The GPUs that we compile for ---------------------*- C++ -*-===//

#ifndef TILEGEMM_PLAN_GPU_H
#define TILEGEMM_PLAN_GPU_H

#include "tilegemm/Support/Status.h"

#include <string_view>

namespace tilegemm {

enum class Arch { Sm75, Sm80, Sm86, Sm89, Sm90a, Sm100, Sm120 };

constexpr int kRegistersPerSM = 65536;
constexpr int kMaxRegistersPerThread = 255;
/// A thread gets registers so many at a time.
constexpr int kRegisterGranule = 8;
constexpr int kRegisterBytes = 4;
constexpr int kLineBytes = 128, kSectorBytes = 32;
constexpr int kMaxClusterSize = 8;
constexpr int kMaxWarpsPerBlock = 32;
constexpr int kWarpsPerWarpgroup = 4;

struct Gpu {
  Arch arch;
  const char *name;
  int computeCapability;
  int sharedBytesPerBlock;
  int sharedBytesPerSM;
  /// Of the best-known card. Only costs depend on it, never results.
  int numSMs;

  bool hasCpAsync() const { return computeCapability >= 80; }
  bool hasSparseTensorCores() const { return computeCapability >= 80; }
  /// With it come mbarrier transactions, stmatrix and dependent launch.
  bool hasTma() const { return computeCapability >= 90; }
  bool hasMulticast() const {
    return arch == Arch::Sm90a || arch == Arch::Sm100;
  }
  /// With it comes setmaxnreg.
  bool hasWgmma() const { return arch == Arch::Sm90a; }
};

const Gpu &getGpu(Arch arch);
/// The failure lists the names that exist.
Result<Arch> parseArch(std::string_view name);
/// The newest target whose PTX runs on a device.
Result<Arch> getArchForDevice(int computeCapability);

} // namespace tilegemm

#endif // TILEGEMM_PLAN_GPU_H
