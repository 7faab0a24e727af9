//===- Plan/GpuTest.cpp - The table of GPUs -------------------------------===//

#include "Problems.h"

using namespace tilegemm;
using namespace tilegemm::test;

TEST(Gpu, IsFoundByItsName) {
  for (Arch arch : kArchs) {
    EXPECT_EQ(getGpu(arch).arch, arch);
    EXPECT_EQ(*parseArch(getGpu(arch).name), arch);
  }
}

TEST(Gpu, ADeviceGetsTheNewestPtxThatItRuns) {
  // PTX for sm_90a runs on nothing else.
  std::pair<int, Arch> devices[] = {{75, Arch::Sm75},   {87, Arch::Sm86},
                                    {90, Arch::Sm90a},  {91, Arch::Sm89},
                                    {103, Arch::Sm100}, {121, Arch::Sm120},
                                    {130, Arch::Sm120}};
  for (auto [computeCapability, arch] : devices)
    EXPECT_EQ(*getArchForDevice(computeCapability), arch);
  EXPECT_EQ(getArchForDevice(70).message(),
            "the GPU is sm_70, but tilegemm needs sm_75 or newer");
}
