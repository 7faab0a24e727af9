//===- Simulator.cpp - A device that executes PTX on the CPU --------------===//

#include "Machine.h"
#include "TensorMap.h"

#include <cfenv>
#include <iostream>
#include <mutex>
#include <new>

namespace tilegemm::simulator {
namespace {

using namespace runtime;

struct Limits {
  int computeCapability;
  uint32_t sharedKiBPerBlock, sharedKiBPerSM, threadsPerSM, blocksPerSM;
};

constexpr Limits knownLimits[] = {
    {75, 64, 64, 1024, 16},    {80, 163, 164, 2048, 32},
    {86, 99, 100, 1536, 16},   {87, 163, 164, 1536, 16},
    {89, 99, 100, 1536, 24},   {90, 227, 228, 2048, 32},
    {100, 227, 228, 2048, 32}, {103, 227, 228, 2048, 32},
    {110, 227, 228, 1536, 24}, {120, 99, 100, 1536, 24},
    {121, 99, 100, 1536, 24}};

std::string toString(Dim3 size) {
  return concat(size[0], "x", size[1], "x", size[2]);
}

bool isWithin(Dim3 size, Dim3 limit) {
  for (int axis = 0; axis < 3; ++axis)
    if (size[axis] < 1 || size[axis] > limit[axis])
      return false;
  return true;
}

thread_local const int32_t *stopFlag = nullptr;

template <typename Work>
auto catchOutOfMemory(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return Status::failure("out of memory: the host has too little for the "
                           "simulator; use smaller sizes, or a GPU");
  }
}

/// Sets aside the rounding, flushing and traps that the host's thread has
/// chosen.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&previous);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment &) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&previous); }

private:
  std::fenv_t previous;
};

class SimulatedDevice final : public Simulator {
public:
  SimulatedDevice(const Options &options, const Limits &limits)
      : options(options), limits(limits),
        info{concat("sm_", options.computeCapability, " simulator"),
             options.computeCapability, options.numSMs} {}

  const DeviceInfo &getInfo() const override { return info; }

  Result<DeviceAddress> allocate(size_t bytes) override {
    std::lock_guard lock(mutex);
    Result<Region *> region =
        catchOutOfMemory([&] { return memory.allocate(bytes); });
    if (region.failed())
      return region.status();
    return (*region)->base;
  }

  void deallocate(DeviceAddress address) override {
    std::lock_guard lock(mutex);
    memory.deallocate(address);
  }

  Status copyToDevice(DeviceAddress to, const void *from,
                      size_t bytes) override {
    return copy(to, bytes, [&](Location location) {
      location.region->initialise(location.offset, from, bytes);
    });
  }

  Status copyToHost(void *to, DeviceAddress from, size_t bytes) override {
    return copy(from, bytes, [&](Location location) {
      std::copy_n(location.bytes(), bytes, static_cast<uint8_t *>(to));
    });
  }

  Status findWritten(uint8_t *mask, DeviceAddress address,
                     size_t bytes) override {
    return copy(address, bytes, [&](Location location) {
      for (size_t i = 0; i < bytes; ++i)
        mask[i] = (location + i).isWritten();
    });
  }

  Status synchronize(void *) override { return Status::success(); }

  Result<ModuleHandle> loadModule(std::string_view image) override {
    std::lock_guard lock(mutex);
    std::unique_ptr<Module> module;
    auto loaded = catchOutOfMemory([&]() -> Result<ModuleHandle> {
      module = std::make_unique<Module>();
      Status status = parseModule(image.substr(0, image.find('\0')),
                                  options.computeCapability, memory, *module);
      if (status.failed())
        return status;
      auto *handle = reinterpret_cast<ModuleHandle>(module.get());
      modules[handle].swap(module);
      return handle;
    });
    if (module)
      freeVariables(*module);
    return loaded;
  }

  void unloadModule(ModuleHandle handle) override {
    std::lock_guard lock(mutex);
    if (auto module = modules.extract(handle))
      freeVariables(*module.mapped());
  }

  Result<KernelHandle> getKernel(ModuleHandle handle, const char *name,
                                 uint32_t sharedBytes) override {
    std::lock_guard lock(mutex);
    if (!modules.count(handle))
      return Status::failure("the module is not loaded");
    for (auto &kernel : modules[handle]->kernels) {
      if (kernel->name != name)
        continue;
      uint64_t total = uint64_t(kernel->staticSharedBytes) + sharedBytes;
      if (total > limits.sharedKiBPerBlock * 1024)
        return Status::failure(concat("kernel '", name, "' needs ", total,
                                      " bytes of shared memory; sm_",
                                      limits.computeCapability, " has ",
                                      limits.sharedKiBPerBlock * 1024));
      kernel->maxDynamicSharedBytes =
          std::max(kernel->maxDynamicSharedBytes, sharedBytes);
      return reinterpret_cast<KernelHandle>(kernel.get());
    }
    return Status::failure(concat("the module has no kernel '", name, "'"));
  }

  Status encodeTensorMap(const TensorMapDescription &description,
                         TensorMap &map) override {
    if (options.computeCapability < 90)
      return Status::failure("tensor maps need sm_90 or later");
    return simulator::encodeTensorMap(description, map);
  }

  Result<uint32_t> countResidentClusters(KernelHandle handle,
                                         const LaunchConfig &config) override {
    std::lock_guard lock(mutex);
    const Kernel &kernel = *reinterpret_cast<Kernel *>(handle);
    LaunchConfig complete = completeConfig(kernel, config);
    if (std::string problem = findBlockProblem(kernel, complete);
        !problem.empty())
      return refuse(kernel, problem);
    return countClustersThatFit(kernel, complete);
  }

  Status launch(KernelHandle handle, const LaunchConfig &given,
                void **arguments) override {
    std::lock_guard lock(mutex);
    const Kernel &kernel = *reinterpret_cast<Kernel *>(handle);
    LaunchConfig config = completeConfig(kernel, given);
    std::string problem = findBlockProblem(kernel, config);
    if (problem.empty())
      problem = findGridProblem(config);
    if (!problem.empty())
      return refuse(kernel, problem);
    uint32_t resident = countClustersThatFit(kernel, config);
    if (options.maxResidentClusters)
      resident = std::min(resident, options.maxResidentClusters);
    Status status = catchOutOfMemory(
        [&] { return run(kernel, config, arguments, resident); });
    memory.endLaunch();
    return status;
  }

  std::vector<Statistic> getStatistics() const override {
    std::lock_guard lock(mutex);
    return {{"kernel_launches", counters.launches},
            {"blocks", counters.blocks},
            {"warp_instructions", counters.instructions},
            {"global_bytes_read", counters.globalBytesRead},
            {"global_bytes_written", counters.globalBytesWritten},
            {"shared_bank_conflicts", counters.all.bankConflicts},
            {"block_barriers", counters.all.blockBarriers},
            {"shuffles", counters.all.shuffles},
            {"main_loop_iterations", counters.mainLoopIterations},
            {"main_loop_bank_conflicts", counters.mainLoop.bankConflicts},
            {"main_loop_block_barriers", counters.mainLoop.blockBarriers},
            {"main_loop_shuffles", counters.mainLoop.shuffles}};
  }

private:
  Status run(const Kernel &kernel, const LaunchConfig &config, void **arguments,
             uint32_t resident) {
    DefaultFloatEnvironment environment;
    for (const Counters before = counters;; counters = before) {
      Launch launch(kernel, config, arguments, memory, counters, options);
      Status status = launch.run(resident, stopFlag);
      if (!launch.mustStartAgain()) {
        if (!launch.printed.empty())
          std::cout << launch.printed << std::flush;
        return status;
      }
      memory.undoLaunch();
    }
  }

  template <typename Copy>
  Status copy(DeviceAddress address, size_t bytes, Copy copyAt) {
    std::lock_guard lock(mutex);
    if (Location location = memory.find(address, bytes))
      copyAt(location);
    else if (bytes)
      return Status::failure(
          concat("no allocation holds ", bytes, " bytes at ", Hex{address}));
    return Status::success();
  }

  void freeVariables(const Module &module) {
    for (uint64_t address : module.allocations)
      memory.deallocate(address);
  }

  static Status refuse(const Kernel &kernel, const std::string &problem) {
    return Status::failure(
        concat("invalid launch of kernel '", kernel.name, "': ", problem));
  }

  LaunchConfig completeConfig(const Kernel &kernel, LaunchConfig config) const {
    if (kernel.requiredCluster && volume(config.cluster) == 1)
      config.cluster = *kernel.requiredCluster;
    // Older GPUs never overlap two kernels of a stream.
    config.dependent &= options.computeCapability >= 90;
    return config;
  }

  /// These two return an empty string if there is none.
  std::string findBlockProblem(const Kernel &kernel,
                               const LaunchConfig &config) const {
    uint64_t maxThreads = std::min<uint64_t>(
        1024, kernel.maxBlock ? volume(*kernel.maxBlock) : 1024);
    if (!isWithin(config.block, {1024, 1024, 64}) ||
        volume(config.block) > maxThreads)
      return concat("a block of ", toString(config.block),
                    " is empty or too large; the limit is ", maxThreads);
    if (kernel.requiredBlock && config.block != *kernel.requiredBlock)
      return "it requires blocks of " + toString(*kernel.requiredBlock);
    uint32_t maxCluster = options.computeCapability >= 90 ? 8 : 1;
    if (!isWithin(config.cluster, {8, 8, 8}) ||
        volume(config.cluster) > maxCluster)
      return concat("a cluster of ", toString(config.cluster),
                    " is empty or too large; the limit is ", maxCluster);
    if (kernel.requiredCluster && config.cluster != *kernel.requiredCluster)
      return "it requires clusters of " + toString(*kernel.requiredCluster);
    if (config.sharedBytes > kernel.maxDynamicSharedBytes &&
        uint64_t(config.sharedBytes) + kernel.staticSharedBytes > 48 << 10)
      return concat("it was not loaded for ", config.sharedBytes,
                    " bytes of dynamic shared memory");
    return "";
  }

  static std::string findGridProblem(const LaunchConfig &config) {
    if (!isWithin(config.grid, {INT32_MAX, 65535, 65535}))
      return concat("a grid of ", toString(config.grid),
                    " is empty or too large");
    for (int axis = 0; axis < 3; ++axis)
      if (config.grid[axis] % config.cluster[axis])
        return concat("a grid of ", toString(config.grid),
                      " is not made of clusters of ", toString(config.cluster));
    if (volume(config.grid) >
        (uint64_t(1) << 31) / alignUp(volume(config.block), warpSize))
      return "the simulator runs at most 2^31 threads";
    return "";
  }

  /// Only ptxas knows how many registers a kernel needs, so they do not count.
  uint32_t countClustersThatFit(const Kernel &kernel,
                                const LaunchConfig &config) const {
    uint32_t reservedKiB = limits.sharedKiBPerSM - limits.sharedKiBPerBlock;
    uint64_t sharedBytes =
        kernel.staticSharedBytes + config.sharedBytes + reservedKiB * 1024;
    auto blocks = std::min<uint64_t>(
        {limits.blocksPerSM,
         limits.threadsPerSM / alignUp(volume(config.block), warpSize),
         limits.sharedKiBPerSM * uint64_t(1024) /
             std::max<uint64_t>(sharedBytes, 1)});
    return std::clamp<uint64_t>(
        blocks * options.numSMs / volume(config.cluster), 1, INT32_MAX);
  }

  const Options options;
  const Limits limits;
  const DeviceInfo info;
  mutable std::mutex mutex;
  GlobalMemory memory;
  std::map<ModuleHandle, std::unique_ptr<Module>> modules;
  Counters counters;
};

} // namespace

void Simulator::watchStopFlag(const int32_t *flag) { stopFlag = flag; }

Result<std::unique_ptr<Simulator>> Simulator::create(const Options &options) {
  if (options.numSMs < 1)
    return Status::failure("the simulator needs at least one SM");
  for (const Limits &limits : knownLimits)
    if (limits.computeCapability == options.computeCapability)
      return std::unique_ptr<Simulator>(new SimulatedDevice(options, limits));
  return Status::failure(
      concat("the simulator does not know sm_", options.computeCapability));
}

} // namespace tilegemm::simulator
