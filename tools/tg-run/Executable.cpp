//===- Executable.cpp - A compiled function and its device ----------------===//

#include "Executable.h"

#include <algorithm>
#include <cstring>
#include <sstream>

using namespace tilegemm;
using namespace tilegemm::run;
using namespace tilegemm::tools;

static std::string getArch(const TgDevice *device) {
  const char *arch = "";
  return tgGetDeviceArch(device, &arch) == TG_SUCCESS ? arch : "";
}

/// PTX runs on later GPUs too, unless its target has a suffix, as sm_90a does.
static bool canRun(const std::string &gpu, const std::string &target) {
  if (target.empty() || target == gpu)
    return true;
  auto number = [](const std::string &arch) {
    return std::atoi(arch.c_str() + arch.find('_') + 1);
  };
  return std::isdigit(target.back()) && number(target) <= number(gpu);
}

static std::vector<int64_t> getHostWords(const std::vector<Buffer> &operands,
                                         size_t count) {
  std::vector<int64_t> words;
  for (size_t i = 0; i < count; ++i)
    operands[i].appendWords(operands[i].getMemory().data(), words);
  return words;
}

Status Executable::compile(const char *arch) {
  TgCompileOptions options = compileOptions;
  options.arch = arch;
  std::string config = options.config ? options.config : "";
  if (device && config.find("sms=") == std::string::npos)
    config = config + " " + tgGetDeviceConfig(device.get());
  options.config = config.c_str();
  Result<Program> compiled = tools::compile(options);
  if (compiled.failed())
    return compiled.status();
  program = std::move(*compiled);
  if (tgGetSignature(program.get(), &signature))
    return getLastError();
  compileOptions.entry = referenceOptions.entry = signature->name;
  return Status::success();
}

Status Executable::openDevice(const TgDeviceOptions &options) {
  TgDevice *opened = nullptr;
  if (tgOpenDevice(&options, &opened))
    return getLastError();
  device.reset(opened);
  return Status::success();
}

std::string Executable::getTarget() const {
  const TgKernel *kernel = tgGetKernel(program.get(), 0);
  const char *line = kernel ? std::strstr(kernel->ptx, ".target ") : nullptr;
  std::string directive, target;
  std::istringstream(line ? line : "") >> directive >> target;
  return target.substr(0, target.find(','));
}

static TgDeviceOptions describeSimulator(const Options &options,
                                         const char *arch) {
  TgDeviceOptions simulator = {sizeof(TgDeviceOptions)};
  simulator.kind = TG_DEVICE_SIMULATOR;
  simulator.arch = arch;
  simulator.numSMs = int32_t(options.simSMs);
  simulator.maxResidentClusters = int32_t(options.simClusters);
  simulator.seed = options.simSeed;
  return simulator;
}

Result<Executable> Executable::create(const Options &options,
                                      const TgCompileOptions &source,
                                      const TgCompileOptions &reference) {
  Executable executable;
  executable.compileOptions = source;
  executable.referenceOptions = reference;

  // A GPU suggests the target; the simulator becomes whatever the target is.
  TgDeviceOptions deviceOptions = {sizeof(TgDeviceOptions)};
  deviceOptions.kind = options.stats ? TG_DEVICE_SIMULATOR : options.device;
  std::string gpu;
  if (deviceOptions.kind != TG_DEVICE_SIMULATOR) {
    if (Status status = executable.openDevice(deviceOptions); status.failed())
      return status;
    if (tgGetDeviceKind(executable.device.get()) == TG_DEVICE_CUDA &&
        (gpu = getArch(executable.device.get())).empty())
      return getLastError();
  }
  bool archIsGiven = !options.arch.empty() ||
                     options.config.find("arch=") != std::string::npos;
  // The simulator's messages name the source's lines.
  executable.compileOptions.lineInfo |=
      gpu.empty() || (archIsGiven && deviceOptions.kind != TG_DEVICE_CUDA);
  if (Status status =
          executable.compile((archIsGiven ? options.arch : gpu).c_str());
      status.failed())
    return status;

  if (options.explain)
    printArtifact(executable.program, TG_ARTIFACT_EXPLANATION);

  std::string target = executable.getTarget();
  if (!gpu.empty() && canRun(gpu, target))
    return executable;
  if (deviceOptions.kind == TG_DEVICE_CUDA)
    return Status::failure("code for " + target +
                           " does not run on this GPU, which is " + gpu +
                           "; use --device=sim");
  if (Status status =
          executable.openDevice(describeSimulator(options, target.c_str()));
      status.failed())
    return status;
  return executable;
}

std::string Executable::describeDevice() const {
  if (tgGetDeviceKind(device.get()) == TG_DEVICE_SIMULATOR)
    return "the simulator (" + getArch(device.get()) + ")";
  return "the GPU (" + std::string(tgGetDeviceName(device.get())) + ")";
}

static std::vector<Shape> split(const Shape &sizes, const TgType *const *types,
                                int count) {
  std::vector<Shape> shapes;
  auto next = sizes.begin();
  for (int i = 0; i < count; next += types[i++]->rank)
    shapes.emplace_back(next, next + types[i]->rank);
  return shapes;
}

static Shape join(const std::vector<Shape> &shapes) {
  Shape sizes;
  for (const Shape &shape : shapes)
    sizes.insert(sizes.end(), shape.begin(), shape.end());
  return sizes;
}

Result<std::vector<int64_t>>
Executable::findIndexLimits(const std::vector<Shape> &shapes) const {
  Shape sizes = join(shapes);
  std::vector<int64_t> limits(shapes.size());
  // Each question parses the source, which may hold weights.
  bool hasIntegers =
      std::any_of(signature->types, signature->types + shapes.size(),
                  [](const TgType *type) {
                    Result<ElementType> element =
                        ElementType::parse(type->element);
                    return !element.failed() && !element->isFloat();
                  });
  if (hasIntegers && tgFindIndexLimits(&compileOptions, sizes.data(),
                                       sizes.size(), limits.data()))
    return getLastError();
  return limits;
}

Status Executable::completeShapes(std::vector<Shape> &shapes) const {
  Shape sizes = join(shapes);
  if (std::count(sizes.begin(), sizes.end(), TG_DYNAMIC) == 0)
    return Status::success();
  if (tgCompleteSizes(&referenceOptions, sizes.data(), sizes.size()))
    return getLastError();
  shapes = split(sizes, signature->types, signature->numArguments);
  return Status::success();
}

Result<std::vector<Shape>>
Executable::getResultShapes(const std::vector<Buffer> &arguments) const {
  const TgType *const *types = signature->types + signature->numArguments;
  Shape sizes;
  for (int i = 0; i < signature->numResults; ++i)
    sizes.resize(sizes.size() + types[i]->rank);
  // No memory is read, so any aligned address stands for it.
  std::vector<int64_t> words;
  for (const Buffer &argument : arguments)
    argument.appendWords(nullptr, words);
  if (tgGetResultSizes(program.get(), words.data(), words.size(), sizes.data()))
    return getLastError();
  return split(sizes, types, signature->numResults);
}

namespace {

/// Frees its allocations when it goes.
class DeviceMemory {
public:
  explicit DeviceMemory(TgDevice *device) : device(device) {}
  ~DeviceMemory() {
    for (void *address : addresses)
      tgDeallocate(device, address);
  }

  /// Null after a failure.
  void *allocate(size_t bytes) {
    void *address = nullptr;
    return tgAllocate(device, bytes, &address)
               ? nullptr
               : addresses.emplace_back(address);
  }
  void *operator[](size_t index) const { return addresses[index]; }

private:
  TgDevice *device;
  std::vector<void *> addresses;
};

} // namespace

Status Executable::call(std::vector<Buffer> &operands, Trace *trace) const {
  DeviceMemory copies(device.get());
  std::vector<int64_t> words;
  for (const Buffer &operand : operands) {
    const std::string &memory = operand.getMemory();
    void *copy = copies.allocate(memory.size());
    if (!copy ||
        tgCopyToDevice(device.get(), copy, memory.data(), memory.size()))
      return getLastError();
    operand.appendWords(copy, words);
  }

  size_t workspaceBytes = 0;
  void *workspace = nullptr;
  if (tgGetWorkspaceSize(program.get(), device.get(), words.data(),
                         words.size(), &workspaceBytes) ||
      (workspaceBytes != 0 && !(workspace = copies.allocate(workspaceBytes))))
    return getLastError();
  TgTrace *made = nullptr;
  TgStatus status =
      trace ? tgInvokeTraced(program.get(), device.get(), words.data(),
                             words.size(), workspace, workspaceBytes, &made)
            : tgInvoke(program.get(), device.get(), words.data(), words.size(),
                       workspace, workspaceBytes, /*stream=*/nullptr);
  if (trace)
    trace->reset(made);
  if (status || tgSynchronize(device.get(), /*stream=*/nullptr))
    return getLastError();

  for (size_t i = 0; i < operands.size(); ++i) {
    std::string &memory = operands[i].getMemory();
    if (tgCopyToHost(device.get(), memory.data(), copies[i], memory.size()))
      return getLastError();
  }
  return Status::success();
}

const char *Executable::getLoosestConfig() const {
  // The IR may have asked for tf32 too, so ask the kernels.
  const char *ffma = nullptr;
  bool hasOthers = false;
  for (size_t i = 0; const TgKernel *kernel = tgGetKernel(program.get(), i);
       ++i) {
    if (std::strstr(kernel->config, "precision=tf32"))
      return kernel->config;
    if (std::strstr(kernel->config, "mma=ffma"))
      ffma = kernel->config;
    else if (*kernel->config)
      hasOthers = true;
  }
  // Only tensor cores are allowed short sums of fp8.
  return ffma && !hasOthers ? ffma : compileOptions.config;
}

Result<std::string> Executable::check(const std::vector<Buffer> &before,
                                      const std::vector<Buffer> &after,
                                      const Trace &trace) const {
  if (tgCountLaunches(trace.get()) < 2)
    return judge(before, after, trace.get());
  // Waiting for each kernel hides a race between two of them.
  std::vector<Buffer> unhindered = before;
  if (Status status = call(unhindered); status.failed())
    return status;
  if (std::equal(after.begin(), after.end(), unhindered.begin(),
                 [](const Buffer &a, const Buffer &b) {
                   return a.getMemory() == b.getMemory();
                 }))
    return judge(before, after, trace.get());
  Result<std::string> summary = judge(before, unhindered, /*trace=*/nullptr);
  if (!summary.failed())
    return judge(before, after, trace.get());
  return Status::failure(
      summary.message() +
      "\nnote: the result had other bits when the kernels ran one at a time");
}

Result<std::string> Executable::judge(const std::vector<Buffer> &before,
                                      const std::vector<Buffer> &after,
                                      const TgTrace *trace) const {
  size_t numArguments = signature->numArguments;
  for (size_t i = 0; i < after.size(); ++i) {
    bool isResult = i >= numArguments;
    Status status = after[i].checkUntouched(
        before[i], isResult || signature->types[i]->written);
    if (status.failed())
      return Status::failure((isResult ? "result " : "argument ") +
                             std::to_string(isResult ? i - numArguments : i) +
                             ": " + status.message());
  }

  TgCompileOptions options = compileOptions;
  options.config = getLoosestConfig();
  std::vector<int64_t> inputs = getHostWords(before, numArguments);
  std::vector<int64_t> outputs = getHostWords(after, after.size());
  const char *summary = nullptr;
  if (tgCheckTraced(&options, &referenceOptions, trace, inputs.data(),
                    inputs.size(), outputs.data(), outputs.size(), &summary))
    return getLastError();
  return std::string(summary);
}
