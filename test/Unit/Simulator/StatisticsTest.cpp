//===- Simulator/StatisticsTest.cpp - What the simulator counts -----------===//

#include "Harness.h"

using namespace tilegemm::simulator;

TEST(Statistics, BankConflicts) {
  struct Case {
    const char *load;
    int stride;
    uint64_t conflicts;
  };
  const char *word = "u32 %r1", *quad = "v4.u32 {%r1, %r2, %r3, %r4}";
  for (Case test : {Case{word, 4, 0},
                    {word, 0, 0},
                    {word, 8, 1},
                    {word, 128, 31},
                    {word, 132, 0},
                    {"u8 %r1", 1, 0},
                    {"u64 %rd1", 8, 0},
                    {"u64 %rd1", 16, 2},
                    {quad, 16, 0},
                    {quad, 128, 28},
                    {quad, 144, 0}}) {
    Snippet snippet("mad.lo.u32 %r0, lane, " + std::to_string(test.stride) +
                    ", smem; ld.shared." + test.load + ", [%r0];");
    ASSERT_EQ(snippet.run(), "");
    EXPECT_EQ(snippet.getStatistic("shared_bank_conflicts"), test.conflicts)
        << test.load << " with stride " << test.stride;
  }
}

TEST(Statistics, TellTheMainLoopFromTheRest) {
  // Two tiles of three steps. The inner loop's blocks are not adjacent.
  Snippet snippet(R"(
    mad.lo.u32 %r0, lane, 8, smem; mov.u32 %r1, 0;
    tile: mov.u32 %r2, 0;
    step: bar.sync 0; bra multiply;
    epilogue: bar.sync 0; ld.shared.u32 %r3, [%r0];
    fma.rn.f32 %r3, %r3, %r3, %r3; shfl.sync.idx.b32 %r3, %r3, 0, 31, -1;
    add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 2; @%p0 bra tile;
    ld.global.u32 %r3, [myData]; st.global.u16 [myData], %r3; ret;
    multiply: ld.shared.u32 %r3, [%r0]; fma.rn.f32 %r3, %r3, %r3, %r3;
    add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 3; @%p0 bra step;
    bra epilogue;
  )");
  ASSERT_EQ(snippet.run(), "");
  const std::pair<const char *, uint64_t> expected[] = {
      {"kernel_launches", 1},
      {"blocks", 1},
      {"global_bytes_read", 128},
      {"global_bytes_written", 64},
      {"shared_bank_conflicts", 8},
      {"main_loop_bank_conflicts", 6},
      {"block_barriers", 8},
      {"main_loop_block_barriers", 6},
      {"shuffles", 2},
      {"main_loop_shuffles", 0},
      {"main_loop_iterations", 6}};
  for (auto [name, value] : expected)
    EXPECT_EQ(snippet.getStatistic(name), value) << name;
}
