//===- MemoryTest.cpp - Bad accesses, and what a kernel has written -------===//

#include "Harness.h"

using namespace tilegemm::simulator;

namespace {

TEST(Memory, OutOfBounds) {
  for (const char *body :
       {"ld.global.u32 %r0, [scratch+1024];", "st.global.u8 [data+-1], 0;",
        "ld.u32 %r0, [0];", "ld.shared.u32 %r0, [bar+1024];",
        "ld.shared.u32 %r0, [smem+-4];", "ld.param.u32 %r0, [p2+128];",
        ".local .b8 stack[4]; st.local.u32 [stack+4], 0;",
        "mapa.shared::cluster.u32 %r0, smem, 1; st.shared::cluster.u8 [%r0], "
        "0;",
        "cp.async.ca.shared.global [smem], [scratch+1024], 4;"})
    EXPECT_TRUE(mentions(Snippet(body).run(),
                         {"out of bounds", "line 5", "thread 0", "address 0x"}))
        << body;
}

TEST(Memory, Misaligned) {
  for (const char *body :
       {"ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [myData];",
        "st.shared.u16 [smem+1], 0;",
        "cp.async.ca.shared.global [smem], [data+4], 8;",
        "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [mine];"})
    EXPECT_TRUE(mentions(Snippet(body).run(), {"misaligned"})) << body;
}

TEST(Uninitialised, IsReportedWhereItMatters) {
  for (std::string read :
       {"ld.shared.u32 %r0, [mine];", "ld.global.u32 %r0, [scratch];",
        "cp.async.ca.shared.global [mine], [scratch], 4; cp.async.wait_all;"
        "ld.shared.u32 %r0, [mine];"}) {
    for (const char *use :
         {"add.f32 %r1, %r0, %r0; st.global.u32 [myData], %r1;",
          "st.shared.u32 [mine+128], %r0; ld.shared.u32 %r1, [mine+128];"
          "shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1; st.u32 [myData], %r1;",
          "and.b32 %r1, %r0, 4; add.u32 %r1, %r1, smem; ld.shared.u8 %r1, "
          "[%r1];",
          "setp.eq.u32 %p0, %r0, 0; @%p0 bra end; end:",
          "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r1, %r2}, {%r0}, "
          "{0}, {0, 0}; st.global.u32 [myData], %r1;"})
      EXPECT_TRUE(mentions(
          Snippet(read + "\n" + use).run(),
          {"uninitialised value", "line 6", "last read such memory at"}))
          << read << use;
    for (const char *harmless :
         {"add.u32 %r1, %r0, 1; st.shared.u32 [mine], %r1;",
          "selp.u32 %r1, 1, %r0, inWarp0; st.global.u32 [myData], %r1;",
          "mov.u32 %r0, 1; st.global.u32 [myData], %r0;",
          "prmt.b32 %r1, tid, %r0, 0x7610; st.global.u16 [myData], %r1;",
          "cvt.rn.f16x2.f32 %r1, %r0, tid; mov.b32 {%h0, %h1}, %r1;"
          "st.global.u16 [myData], %h0;"})
      EXPECT_EQ(Snippet(read + harmless).run(), "") << read << harmless;
  }
}

TEST(Uninitialised, CounterInTheWorkspace) {
  EXPECT_TRUE(mentions(Snippet("red.global.add.u32 [scratch], 1;").run(),
                       {"uninitialised value"}));
}

TEST(Memory, AKernelThatWritesWhereItHasReadTakesEffectOnce) {
  // The atomic comes before the simulator learns that.
  Snippet snippet(R"(
    mad.wide.u32 %rd0, block, 8192, myData;
    atom.global.add.u32 %r1, [data+65532], 1;
    ld.global.u32 %r0, [%rd0]; add.u32 %r0, %r0, 1; st.global.u32 [%rd0], %r0;
  )",
                  32, 4);
  ASSERT_EQ(snippet.run(), "");
  for (int block = 0; block < 4; ++block)
    EXPECT_EQ(snippet.get<int>(2048 * block + 31), 1);
  EXPECT_EQ(snippet.get<int>(16383), 128);
  EXPECT_EQ(snippet.getStatistic("kernel_launches"), 1u);
  EXPECT_EQ(snippet.getStatistic("global_bytes_read"), 512u);
}

TEST(Memory, KnowsWhichBytesAKernelHasWritten) {
  std::unique_ptr<Simulator> device = std::move(*Simulator::create());
  Snippet snippet("st.global.u16 [data+6], 0; red.global.or.b32 [data+12], 0;",
                  1);
  std::array<uint8_t, 16> zeros = {};
  tilegemm::runtime::DeviceAddress data = *device->allocate(zeros.size());
  ASSERT_FALSE(device->copyToDevice(data, zeros.data(), zeros.size()).failed());
  std::array<uint8_t, 8> mask = {7};
  ASSERT_FALSE(device->findWritten(mask.data(), data + 5, 8).failed());
  EXPECT_EQ(mask, (std::array<uint8_t, 8>{}));

  auto kernel = device->getKernel(*device->loadModule(snippet.getPtx()), "test",
                                  snippet.config.sharedBytes);
  tilegemm::runtime::TensorMap map = {};
  void *arguments[] = {&data, &data, &map};
  ASSERT_FALSE(device->launch(*kernel, snippet.config, arguments).failed());
  ASSERT_FALSE(device->findWritten(mask.data(), data + 5, 8).failed());
  EXPECT_EQ(mask, (std::array<uint8_t, 8>{0, 1, 1, 0, 0, 0, 0, 1}));
  EXPECT_TRUE(device->findWritten(mask.data(), data + 9, 8).failed());
}

TEST(Memory, AWriteRacesWithAReadLongBefore) {
  Snippet snippet(
      "@inBlock0 ld.global.u8 %r0, [data+9001];\n"
      "setp.eq.u32 %p0, block, 7; @%p0 st.global.u16 [data+9000], 1;",
      1, 16);
  for (uint64_t &seed = snippet.options.seed; seed < 8; ++seed)
    EXPECT_TRUE(mentions(snippet.run(), {"race", "line 5", "line 6"}));
}

} // namespace
