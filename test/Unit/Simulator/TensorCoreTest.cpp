//===- TensorCoreTest.cpp - mma.sync, wgmma, ldmatrix and stmatrix --------===//

#include "Harness.h"

using namespace tilegemm::simulator;

namespace {

/// Small integers, in no pattern that a wrong layout would keep.
int getA(int m, int k) { return (m * m + 3 * k + m * k / 5) % 4; }
int getB(int n, int k) { return (7 * n + k * k + n * k / 3) % 4; }

struct Element {
  std::string name;
  int bytes;
  /// The encodings of 0 to 3.
  std::array<uint32_t, 4> numbers;

  bool isInteger() const { return numbers[1] == 1; }
  std::string getTypes() const {
    return (isInteger() ? ".s32." : ".f32.") + name + "." + name;
  }
  void put(Snippet &snippet, int address, int number) const {
    std::memcpy(&snippet.data.at(address), &numbers[number], bytes);
  }
  void expectProduct(const Snippet &snippet, int word, int m, int n) const {
    int sum = 0;
    for (int k = 0; k < 32 / bytes; ++k)
      sum += getA(m, k) * getB(n, k);
    EXPECT_EQ(isInteger() ? snippet.get<int>(word) : snippet.get<float>(word),
              sum)
        << name << " at " << m << ", " << n;
  }
};

const Element elements[] = {
    {"f16", 2, {0, 0x3c00, 0x4000, 0x4200}},
    {"bf16", 2, {0, 0x3f80, 0x4000, 0x4040}},
    // The low bits of a tf32 are ignored.
    {"tf32", 4, {0, 0x3f801fff, 0x40000000, 0x40400001}},
    {"e4m3", 1, {0, 0x38, 0x40, 0x44}},
    {"e5m2", 1, {0, 0x3c, 0x40, 0x42}},
    {"s8", 1, {0, 1, 2, 3}}};

/// Copies 32 KiB of the data to shared memory, with `threads` threads.
std::string fillShared(int threads) {
  return R"(
    mul.lo.u32 %r0, tid, 16;
    fill: mad.wide.u32 %rd0, %r0, 1, data; add.u32 %r1, smem, %r0;
    cp.async.cg.shared.global [%r1], [%rd0], 16;
    add.u32 %r0, %r0, )" +
         std::to_string(16 * threads) + R"(;
    setp.lt.u32 %p0, %r0, 32768; @%p0 bra fill;
    cp.async.wait_all;
  )";
}

/// Thread t's %r8 to %r11 go to the words from `results + 4 * t` on.
const std::string storeFour = "mad.wide.u32 %rd0, tid, 16, data;"
                              "st.global.v4.b32 [%rd0+32768], "
                              "{%r8, %r9, %r10, %r11};";
constexpr int results = 8192;

TEST(Mma, MultipliesWhatLdmatrixLoads) {
  for (const Element &element : elements) {
    // Rows of 32 bytes: 16 of A, then 8 of B.
    Snippet snippet(fillShared(32) + R"(
      bar.sync 0;
      and.b32 %r0, lane, 15; and.b32 %r1, lane, 16;
      mad.lo.u32 %r0, %r0, 32, %r1; add.u32 %r0, %r0, smem;
      ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r2, %r3, %r4, %r5}, [%r0];
      and.b32 %r0, lane, 7; and.b32 %r1, lane, 8;
      mad.lo.u32 %r0, %r0, 32, smem; mad.lo.u32 %r0, %r1, 2, %r0;
      ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r6, %r7}, [%r0+512];
      mma.sync.aligned.m16n8k)" +
                    std::to_string(32 / element.bytes) + ".row.col" +
                    element.getTypes() +
                    (element.isInteger() ? ".s32" : ".f32") +
                    "{%r8, %r9, %r10, %r11}, {%r2, %r3, %r4, %r5}, {%r6, %r7}, "
                    "{0, 0, 0, 0};" +
                    storeFour);
    for (int row = 0; row < 24; ++row)
      for (int k = 0; k < 32 / element.bytes; ++k)
        element.put(snippet, 32 * row + k * element.bytes,
                    row < 16 ? getA(row, k) : getB(row - 16, k));
    ASSERT_EQ(snippet.run(), "");
    for (int i = 0; i < 128; ++i)
      element.expectProduct(snippet, results + i, i / 16 + i % 4 / 2 * 8,
                            i / 4 % 4 * 2 + i % 2);
    // Each of the six matrices has two rows on the same banks.
    EXPECT_EQ(snippet.getStatistic("shared_bank_conflicts"), 6u);
  }
}

TEST(Mma, MixesSignednessAndSaturates) {
  Snippet snippet(R"(
    mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%r8, %r9}, {-1}, {-1}, {0, 1};
    mma.sync.aligned.m8n8k16.row.col.satfinite.s32.u8.u8.s32 {%r10, %r11}, {-1}, {-1}, {0, 0x7fffff00};
  )" + storeFour);
  ASSERT_EQ(snippet.run(), "");
  const int expected[] = {-16 * 255, 1 - 16 * 255, 16 * 255 * 255, INT32_MAX};
  for (int i = 0; i < 128; ++i)
    EXPECT_EQ(snippet.get<int>(results + i), expected[i % 4]);
}

TEST(Mma, MultipliesDoubles) {
  // A lane has one element of B, and of each 8 rows of A.
  Snippet snippet(R"(
    mad.wide.u32 %rd0, lane, 32, data;
    ld.global.v2.b64 {%rd1, %rd2}, [%rd0]; ld.global.b64 %rd3, [%rd0+16];
    mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%rd4, %rd5, %rd6, %rd7}, {%rd1, %rd2}, {%rd3}, {0, 0, 0, 0};
    mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%rd6, %rd7}, {%rd2}, {%rd3}, {%rd6, %rd7};
    st.global.v2.b64 [%rd0], {%rd4, %rd5};
    st.global.v2.b64 [%rd0+16], {%rd6, %rd7};
  )");
  // No float holds this.
  constexpr double scale = 1 + 0x1p-40;
  for (int lane = 0; lane < 32; ++lane) {
    snippet.set(4 * lane, scale * getA(lane / 4, lane % 4));
    snippet.set(4 * lane + 1, scale * getA(lane / 4 + 8, lane % 4));
    snippet.set<double>(4 * lane + 2, getB(lane / 4, lane % 4));
  }
  ASSERT_EQ(snippet.run(), "");
  for (int i = 0; i < 128; ++i) {
    int half = i % 4 / 2, sum = 0;
    for (int k = 0; k < 4; ++k)
      sum += getA(i / 16 + 8 * half, k) * getB(i / 4 % 4 * 2 + i % 2, k);
    EXPECT_EQ(snippet.get<double>(i), scale * sum * (1 + half)) << i;
  }
}

/// The sum of each lane, when all have the same registers. `a` and `b` have one
/// value for each half of k.
float findSum(int computeCapability, const std::string &types,
              std::array<uint32_t, 2> a, std::array<uint32_t, 2> b, float c) {
  auto spell = [](uint32_t bits) { return std::to_string(bits); };
  Snippet snippet("ld.global.f32 %r0, [data]; mma.sync.aligned.m16n8" + types +
                  ".f32 {%r8, %r9, %r10, %r11}, {" + spell(a[0]) + "," +
                  spell(a[0]) + "," + spell(a[1]) + "," + spell(a[1]) + "}, {" +
                  spell(b[0]) + "," + spell(b[1]) + "}, {%r0, %r0, %r0, %r0};" +
                  storeFour);
  snippet.set(0, c);
  snippet.map.rank = 0;
  snippet.options.computeCapability = computeCapability;
  snippet.target = "sm_" + std::to_string(computeCapability);
  EXPECT_EQ(snippet.run(), "");
  return snippet.get<float>(results);
}

TEST(Mma, EachCardCutsItsSumsOffInItsOwnWay) {
  const std::string f16 = "k16.row.col.f32.f16.f16",
                    fp8 = "k32.row.col.f32.e4m3.e4m3";
  // Registers full of one number.
  constexpr uint32_t one = 0x3c003c00, twoToMinus11 = 0x10001000,
                     threeTimesTwoToMinus15 = 0x06000600;
  constexpr uint32_t fp8One = 0x38383838, fp8ThreeOver32 = 0x1c1c1c1c;
  for (int card : {80, 86, 89, 90, 100, 120}) {
    SCOPED_TRACE(card);
    // Each product is 1.5 times the last bit of the wider adder.
    EXPECT_EQ(findSum(card, f16, {twoToMinus11, twoToMinus11},
                      {threeTimesTwoToMinus15, threeTimesTwoToMinus15}, 1),
              card < 90 ? 1 : 1 + 0x1p-21f);
    // In two groups, the sum of the first is too large for the second.
    EXPECT_EQ(findSum(card, f16, {one, twoToMinus11}, {one, twoToMinus11}, 0),
              card < 90 ? 8 : 8 + 0x1p-19f);
    if (card < 89)
      continue;
    EXPECT_EQ(findSum(card, fp8, {fp8One, fp8One}, {fp8One, fp8One}, 16384),
              card == 89 ? 16384 : 16416);
    // Only a separate addition rounds.
    EXPECT_EQ(findSum(card, fp8, {fp8One, fp8One},
                      {fp8ThreeOver32, fp8ThreeOver32}, 0x1p24f),
              card == 90 || card == 100 ? 0x1p24f + 4 : 0x1p24f);
  }
}

TEST(Matrix, TransposesOnTheWayInOrOut) {
  for (auto [load, store] : {std::pair(".trans", ""), {"", ".trans"}}) {
    Snippet snippet(fillShared(32) +
                    "bar.sync 0; mad.lo.u32 %r0, lane, 16, smem;"
                    "ldmatrix.sync.aligned.m8n8.x1" +
                    load + ".shared.b16 {%r1}, [%r0]; bar.sync 0;" +
                    "stmatrix.sync.aligned.m8n8.x1" + store +
                    ".shared.b16 [%r0], {%r1}; bar.sync 0;"
                    "ld.shared.u32 %r1, [mine]; st.global.u32 [myData], %r1;");
    for (uint16_t i = 0; i < 64; ++i)
      snippet.set(i, i);
    ASSERT_EQ(snippet.run(), "");
    for (int i = 0; i < 64; ++i)
      EXPECT_EQ(snippet.get<uint16_t>(i), i % 8 * 8 + i / 8);
  }
}

/// An operand's place in shared memory, written as the ISA's canonical layouts.
struct CanonicalLayout {
  int getAddress(int line, int kByte) const {
    int k = kByte / 2, width = swizzle / 2;
    int offset = 0;
    if (isTransposed && swizzle)
      offset = line % width * 2 + line / width * leading + k % 8 * swizzle +
               k / 8 * stride;
    else if (isTransposed)
      offset = line % 8 * 2 + line / 8 * stride + k % 8 * 16 + k / 8 * leading;
    else if (swizzle)
      offset = line % 8 * swizzle + line / 8 * stride + kByte;
    else
      offset =
          line % 8 * 16 + line / 8 * stride + kByte % 16 + kByte / 16 * leading;
    return start +
           (swizzle ? offset ^ (offset / 128 % (swizzle / 16) * 16) : offset);
  }

  /// Shared memory starts at address 1024.
  std::string getDescriptor() const {
    uint64_t mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle ? 3 : 0;
    return std::to_string(mode << 62 | uint64_t(stride / 16) << 32 |
                          leading / 16 << 16 | (start + 1024) / 16);
  }

  int start, swizzle;
  bool isTransposed;
  int leading = isTransposed && swizzle ? 2048 : 512, stride = 1024;
};

void checkWgmma(const Element &element, int swizzle, bool transposeA,
                bool transposeB) {
  CanonicalLayout a{0, swizzle, transposeA}, b{16384, swizzle, transposeB};
  std::string tail = element.isInteger() ? "" : ", 1, 1";
  if (element.bytes == 2)
    tail +=
        ", " + std::to_string(transposeA) + ", " + std::to_string(transposeB);
  Snippet snippet(
      fillShared(128) +
          "fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;"
          "wgmma.mma_async.sync.aligned.m64n24k" +
          std::to_string(32 / element.bytes) + element.getTypes() +
          "{%r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17, %r18, "
          "%r19}, " +
          a.getDescriptor() + ", " + b.getDescriptor() + ", 0" + tail + R"(;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    mad.wide.u32 %rd0, tid, 48, data;
    st.global.v4.b32 [%rd0+32768], {%r8, %r9, %r10, %r11};
    st.global.v4.b32 [%rd0+32784], {%r12, %r13, %r14, %r15};
    st.global.v4.b32 [%rd0+32800], {%r16, %r17, %r18, %r19};
  )",
      128);
  for (int k = 0; k < 32 / element.bytes; ++k) {
    for (int m = 0; m < 64; ++m)
      element.put(snippet, a.getAddress(m, k * element.bytes), getA(m, k));
    for (int n = 0; n < 24; ++n)
      element.put(snippet, b.getAddress(n, k * element.bytes), getB(n, k));
  }
  ASSERT_EQ(snippet.run(), "");
  for (int thread = 0; thread < 128; ++thread)
    for (int i = 0; i < 12; ++i)
      element.expectProduct(snippet, results + 12 * thread + i,
                            thread / 32 * 16 + thread % 32 / 4 + i % 4 / 2 * 8,
                            i / 4 * 8 + thread % 4 * 2 + i % 2);
}

TEST(Wgmma, ReadsEveryCanonicalLayout) {
  for (int swizzle : {0, 32, 64, 128}) {
    SCOPED_TRACE(swizzle);
    for (const Element &element : elements)
      checkWgmma(element, swizzle, false, false);
    checkWgmma(elements[0], swizzle, true, false);
    checkWgmma(elements[1], swizzle, false, true);
  }
}

const std::string multiply =
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r8, %r9, %r10, %r11}, "
    "0x800100040, 0x800100040, 1, 1, 1, 0, 0;";
const std::string zeroSums = "mov.b32 %r8, 0; mov.b32 %r9, 0;"
                             "mov.b32 %r10, 0; mov.b32 %r11, 0;";

TEST(Wgmma, ChainsOnOneAccumulatorBetweenItsFenceAndItsWait) {
  Snippet snippet(fillShared(128) + R"(
    fence.proxy.async.shared::cta; // else missing proxy fence
    bar.sync 0; // else unwaited write
    wgmma.fence.sync.aligned;
  )" + zeroSums + R"(
    wgmma.fence.sync.aligned; // else missing wgmma fence
  )" + multiply + "mov.b32 %r20, %r8; mov.b32 %r8, %r20;" +
                      multiply + R"(
    wgmma.commit_group.sync.aligned; // else unwaited write
    wgmma.wait_group.sync.aligned 0; // else unwaited write
  )" + storeFour,
                  128);
  for (int i = 0; i < 16384; ++i)
    snippet.set<uint16_t>(i, 0x3c00);
  snippet.expectEachMarkedLineIsNeeded();
  EXPECT_EQ(snippet.get<float>(results + 77), 32);
}

TEST(Wgmma, OneLaneReleasesAStageForItsWarp) {
  Snippet("@isFirst mbarrier.init.shared.b64 [bar], 4;" + fillShared(128) +
              zeroSums +
              "fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;" +
              multiply + R"(
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 0; // else early overwrite
    setp.eq.u32 %p0, lane, 7;
    @%p0 mbarrier.arrive.shared.b64 _, [bar];
    WAIT(bar, 0); // else early overwrite|race
    @isFirst st.shared.u32 [smem], 1;
  )",
          128)
      .expectEachMarkedLineIsNeeded();
}

TEST(Wgmma, TakesAFromRegistersAndNegates) {
  Snippet snippet(fillShared(128) + R"(
    fence.proxy.async; bar.sync 0; mov.b32 %r1, 0x40004000;
    wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r8, %r9, %r10, %r11}, {%r1, 0, %r1, 0}, 0x800100040, 0, -1, 1, 0;
    wgmma.commit_group.sync.aligned;
    wgmma.wait_group.sync.aligned 0; // else unwaited write
    mov.b32 %r1, 0;
    wgmma.wait_group.sync.aligned 0;
  )" + storeFour,
                  128);
  for (int i = 0; i < 16384; ++i)
    snippet.set<uint16_t>(i, 0x3c00);
  snippet.expectEachMarkedLineIsNeeded();
  for (int i = 0; i < 512; ++i)
    EXPECT_EQ(snippet.get<float>(results + i), i % 4 < 2 ? -32 : 0);
}

} // namespace
