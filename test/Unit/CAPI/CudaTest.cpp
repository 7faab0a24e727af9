//===- CudaTest.cpp - Contexts, streams and capture, on the fake driver ---===//

#include "FakeDriver.h"
#include "Fixture.h"

#include <thread>

using namespace tilegemm::runtime;
using namespace tilegemm::runtime::cuda;
using namespace tilegemm::test;

namespace {
class Cuda : public testing::Test {
protected:
  Cuda() { state = {}; }
  ~Cuda() override {
    for (const auto &gpu : state.gpus) {
      EXPECT_EQ(gpu.numModules, 0);
      EXPECT_EQ(gpu.numAllocations, 0);
    }
  }

  FakeState &state = getFakeState();
};
} // namespace

static Context getContext() {
  Context context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

TEST_F(Cuda, OpensAGpuByItsNumber) {
  Memory memory(TG_DEVICE_AUTO, 1);
  const char *arch = nullptr;
  EXPECT_EQ(tgGetDeviceKind(memory.device), TG_DEVICE_CUDA);
  EXPECT_STREQ(tgGetDeviceName(memory.device), "fake GPU 1");
  EXPECT_EQ(errorOf(tgGetDeviceArch(memory.device, &arch)), "");
  EXPECT_STREQ(arch, "sm_90a");
  TgDevice *device = nullptr;
  EXPECT_EQ(errorOf(tgOpenCudaDevice(2, &device)),
            "there is no GPU 2; CUDA sees 2");
}

TEST_F(Cuda, LoadsOnceForEachGpuFromAnyThread) {
  Program program = compile(kTwoLayers);
  for (int ordinal : {0, 1, 0, 1})
    std::thread([&] {
      Memory memory(TG_DEVICE_CUDA, ordinal);
      EXPECT_EQ(memory.map(program, {2, 2}, count(4)), kTwoLayersResult);
      EXPECT_EQ(getContext(), nullptr);
    }).join();
  for (const auto &gpu : state.gpus) {
    EXPECT_EQ(gpu.numModules, 1);
    EXPECT_EQ(gpu.numAllocations, 1);
    EXPECT_EQ(gpu.launches.size(), 4U);
  }
}

TEST_F(Cuda, WithoutADeviceACallGoesToTheCurrentContext) {
  Program program = compile(kTwoLayers);
  Memory first(TG_DEVICE_CUDA, 0), second(TG_DEVICE_CUDA, 1);
  auto invokeWith = [&](Memory &memory) {
    Words words = memory.array({2, 2}, count(4)) + memory.array({2, 2});
    return errorOf(tgInvoke(program.get(), nullptr, words.data(), words.size(),
                            memory.allocate(256), 256, nullptr));
  };
  EXPECT_EQ(invokeWith(first), "");
  EXPECT_EQ(state.gpus[0].launches.size(), 2U);

  Context context = nullptr;
  cuDevicePrimaryCtxRetain(&context, 1);
  cuCtxPushCurrent_v2(context);
  EXPECT_EQ(invokeWith(second), "");
  EXPECT_EQ(state.gpus[1].launches.size(), 2U);
  EXPECT_EQ(first.map(program, {2, 2}, count(4)), kTwoLayersResult);
  EXPECT_EQ(getContext(), context);
  cuCtxPopCurrent_v2(&context);
}

TEST_F(Cuda, EvenTheFirstCallCanBeCaptured) {
  Program program = compile(kTwoLayers);
  Memory memory(TG_DEVICE_CUDA);
  Words x = memory.array({2, 2}, count(4)), y = memory.array({2, 2});
  int streams[2];
  state.isCapturing = true;
  for (int &stream : streams) {
    EXPECT_EQ(memory.invoke(program, x + y, &stream), "");
    EXPECT_EQ(state.gpus[0].launches.back().stream, &stream);
  }
  // The thread's own calls are as strictly checked as before.
  EXPECT_NE(errorOf(tgSynchronize(memory.device, streams)), "");
  state.isCapturing = false;
  EXPECT_EQ(memory.read(y), kTwoLayersResult);
}

TEST_F(Cuda, EachGpuGetsAHopperLaunchAndItsSharedMemory) {
  TgCompileOptions options = {};
  options.config = "tile=64x64x64 warps=4x1 stages=8 copy=tma cluster=2x1 "
                   "persistent=on";
  Program program = compile(R"(
    func.func @f(%b: tensor<64x64xf16>) -> tensor<384x64xf32> {
      %a = arith.constant dense<0.5> : tensor<384x64xf16>
      %z = arith.constant dense<0.0> : tensor<384x64xf32>
      %c = linalg.matmul ins(%a, %b : tensor<384x64xf16>, tensor<64x64xf16>)
                         outs(%z : tensor<384x64xf32>) -> tensor<384x64xf32>
      return %c : tensor<384x64xf32>
    })",
                            options);
  for (int ordinal : {0, 1}) {
    Memory memory(TG_DEVICE_CUDA, ordinal);
    std::vector<uint16_t> ones(64 * 64, 0x3C00);
    Words b = memory.array({64, 64}), c = memory.array({384, 64});
    tgCopyToDevice(memory.device, reinterpret_cast<void *>(b[0]), ones.data(),
                   2 * ones.size());
    ASSERT_EQ(memory.invoke(program, b + c), "");
    EXPECT_EQ(memory.read(c), Floats(384 * 64, 32));
    const LaunchConfig &launch = state.gpus[ordinal].launches.back();
    EXPECT_EQ(launch.grid, (Dim3{4, 1, 1}));
    EXPECT_EQ(launch.cluster, (Dim3{2, 1, 1}));
    EXPECT_GT(launch.sharedBytes, 128U * 1024);
    EXPECT_TRUE(launch.dependent);
  }
}

TEST_F(Cuda, OffersTheCubinAndFallsBackToPtx) {
  Program program = compile(kTwoLayers);
  EXPECT_EQ(Memory(TG_DEVICE_CUDA).map(program, {2, 2}, count(4)),
            kTwoLayersResult);
  const char *cubin = nullptr;
  size_t bytes = 0;
  std::string error =
      errorOf(tgGetArtifact(program.get(), TG_ARTIFACT_CUBIN, &cubin, &bytes));
  if (contains(error, "cannot find ptxas"))
    GTEST_SKIP() << error;
  EXPECT_EQ(state.gpus[0].numCubinsOffered, 1);
}

/// The driver would refuse it, which compute-sanitizer counts as an error.
TEST_F(Cuda, OffersNoCubinOfAnotherGeneration) {
  TgCompileOptions options = {};
  options.arch = "sm_80";
  EXPECT_EQ(Memory(TG_DEVICE_CUDA)
                .map(compile(kTwoLayers, options), {2, 2}, count(4)),
            kTwoLayersResult);
  EXPECT_EQ(state.gpus[0].numCubinsOffered, 0);
}

TEST_F(Cuda, ReportsTheDriversErrors) {
  TgCompileOptions options = {};
  options.arch = "sm_120";
  Memory memory(TG_DEVICE_CUDA);
  std::string error =
      memory.invoke(compile(kTwoLayers, options),
                    memory.array({2, 2}, count(4)) + memory.array({2, 2}));
  EXPECT_TRUE(contains(error, "cannot load a kernel: ")) << error;
  EXPECT_TRUE(contains(error, "(CUDA error 1) on fake GPU 0, sm_90")) << error;
}
