//===- Abi.h - What generated host code calls -------------------*- C++ -*-===//
//
// Object files outlive the compiler that made them, so nothing here may change.
// Each record is a global of the generated module. It starts with a cache, at
// first null, in which the runtime keeps what it has loaded for each device.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_RUNTIME_ABI_H
#define TILEGEMM_RUNTIME_ABI_H

#include "tilegemm/Runtime/Runtime.h"

#include <atomic>
#include <string>

namespace tilegemm::runtime {

struct Loaded;
using Cache = std::atomic<Loaded *>;

struct ImageRecord {
  Cache cache;
  const char *ptx;
  /// Null in generated code. The JIT may set it to the same kernels, assembled,
  /// which spares a GPU's driver that work.
  std::atomic<const std::string *> cubin;
};

/// A parameter of a kernel. With rank 0 it takes one word, whose low bytes are
/// its value. Otherwise it is a tensor map, and takes an address, `rank` sizes
/// and `rank` strides in elements, the contiguous dimension first.
struct ParameterRecord {
  int32_t rank;
  /// A TensorMapElement.
  int32_t element;
  int32_t swizzleBytes;
  int32_t box[2];
  /// Whether box[1] shrinks to what the matrix has in its last box.
  int32_t isLast;
};

/// Followed in memory by a ParameterRecord for each parameter.
struct LaunchRecord {
  int32_t threads;
  int32_t cluster;
  int32_t sharedBytes;
  int32_t persistent;
  int32_t dependent;
  int32_t numParameters;
};

struct KernelRecord {
  Cache cache;
  ImageRecord *image;
  const char *name;
  const LaunchRecord *launch;
};

/// Unloads from all devices. No call that uses the cache may be under way.
void clearCache(Cache &cache);

extern "C" {
/// The rest are 64-bit words: three grid sizes, then the parameters.
TgStatus tgrtLaunch(KernelRecord *kernel, void *stream, ...);
/// The address of a copy of `data` on the current device, or 0 after a failure.
uint64_t tgrtGetConstant(Cache *cache, const void *data, int64_t bytes);
void *tgrtGetCurrentStream();
/// Returns a failure with this message.
TgStatus tgrtFail(const char *message);
}

} // namespace tilegemm::runtime

#endif // TILEGEMM_RUNTIME_ABI_H
