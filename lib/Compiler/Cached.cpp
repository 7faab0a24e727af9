//===- Cached.cpp - The slow steps, and the key of each -------------------===//

#include "Cached.h"

#include "Jit.h"
#include "Lower.h"
#include "Ptx.h"
#include "tilegemm/Compiler/MlirFlags.h"
#include "tilegemm/Select/Tuning.h"
#include "tilegemm/Toolkit/Toolkit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace tilegemm;

/// Gives nothing for a pipe, which can be read only once, nor for a file that
/// the compiler will refuse as too large.
static std::optional<std::string> readTuning(const std::string &path) {
  if (path.empty())
    return "none";
  sys::fs::file_status status;
  if (sys::fs::status(path, status) || !sys::fs::is_regular_file(status) ||
      status.getSize() > kMaxTuningBytes)
    return std::nullopt;
  auto buffer = MemoryBuffer::getFileAsStream(path);
  if (!buffer)
    return std::nullopt;
  return "file " + (*buffer)->getBuffer().str();
}

static std::optional<std::string> getKey(const CompileOptions &options) {
  const auto &[source, sourceName, entry, arch, config, toolkit, tuning,
               lineInfo] = options;
  std::optional<std::string> measured = readTuning(tuning);
  if (!measured)
    return std::nullopt;
  Result<std::string> libdevice = findLibdevice(toolkit);
  return makeCacheKey({"program", source.getCode(), source.getWeights(),
                       source.getProblem(), sourceName, entry, arch, config,
                       *measured, lineInfo ? "lines" : "",
                       libdevice.failed() ? "" : identifyFile(*libdevice)});
}

Result<Lowered> tilegemm::loadOrLower(const DiskCache &cache,
                                      const CompileOptions &options) {
  // The flags are there to watch the passes run.
  std::optional<std::string> key =
      cache.isOn() && !hasMlirFlags() ? getKey(options) : std::nullopt;
  if (std::optional<std::string> bytes =
          key ? cache.load(*key) : std::nullopt) {
    Lowered lowered;
    deserialize(*bytes, lowered);
    return lowered;
  }
  Result<Lowered> lowered = lower(options);
  // The passes read the files themselves, which may have changed meanwhile.
  if (key && !lowered.failed() && !lowered->linksFiles &&
      key == getKey(options))
    cache.store(*key, serialize(*lowered));
  return lowered;
}

Result<Cubin> tilegemm::loadOrAssemble(const DiskCache &cache, StringRef ptx,
                                       StringRef toolkit) {
  Result<std::string> ptxas = findPtxas(toolkit);
  if (ptxas.failed())
    return ptxas.status();
  std::string key = makeCacheKey({"cubin", ptx, identifyFile(*ptxas)});
  if (std::optional<std::string> bytes = cache.load(key)) {
    Cubin cubin;
    deserialize(*bytes, cubin);
    return cubin;
  }
  Result<Cubin> cubin = assemble(ptx, *ptxas);
  if (!cubin.failed())
    cache.store(key, serialize(*cubin));
  return cubin;
}

Result<std::string> tilegemm::loadOrCompileHost(const DiskCache &cache,
                                                const Lowered &lowered) {
  std::string key = makeCacheKey({"host", lowered.host});
  if (std::optional<std::string> object = cache.load(key))
    return std::move(*object);
  Result<std::string> object = Jit::compile(lowered);
  if (!object.failed())
    cache.store(key, *object);
  return object;
}
