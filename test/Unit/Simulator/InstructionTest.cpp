//===- InstructionTest.cpp - What single instructions compute -------------===//

#include "Harness.h"

using namespace tilegemm::simulator;

namespace {

/// PTX that sets %rd0, and the low 32 bits or all 64 that it should get.
using Cases = std::initializer_list<std::pair<std::string, uint64_t>>;

void expectResults(Cases cases, const char *type = "b32") {
  for (const auto &[code, expected] : cases) {
    Snippet snippet(code + "; st.global." + type + " [data], %rd0;", 1);
    EXPECT_EQ(snippet.run(), "") << code;
    EXPECT_EQ(snippet.get<uint64_t>(0), expected) << code;
  }
}

TEST(Instruction, Integers) {
  expectResults({{"mul.hi.u32 %rd0, -1, -1", 0xfffffffe},
                 {"mul.hi.s32 %rd0, -2, 0x40000001", 0xffffffff},
                 {"div.s32 %rd0, -7, 2", 0xfffffffd},
                 {"div.u32 %rd0, -7, 2", 0x7ffffffc},
                 {"rem.s32 %rd0, -7, 2", 0xffffffff},
                 {"div.s32 %rd0, 0x80000000, -1", 0x80000000},
                 {"min.u32 %rd0, -1, 5", 5},
                 {"max.s32 %rd0, -1, 5", 5},
                 {"min.relu.s32 %rd0, -1, 5", 0},
                 {"abs.s32 %rd0, -5", 5},
                 {"add.s16x2 %rd0, 0x1ffff, 0x20001", 0x30000},
                 {"add.cc.u32 %r0, -1, 1; addc.u32 %rd0, 2, 3", 6},
                 {"sub.cc.u32 %r0, 0, 1; subc.u32 %rd0, 5, 3", 1}});
  expectResults({{"mad.wide.s32 %rd0, -2, 0x7fffffff, 1", 0xffffffff00000003},
                 {"mul.wide.u32 %rd0, -1, 2", 0x1fffffffe},
                 {"mul.hi.u64 %rd0, -1, 16", 15},
                 {"div.s64 %rd0, 0x8000000000000000, -1", 0x8000000000000000},
                 {"cvt.s64.s8 %rd0, 0x180", 0xffffffffffffff80},
                 {"cvt.u64.u32 %rd0, -1", 0xffffffff}},
                "b64");
}

TEST(Instruction, Bits) {
  expectResults({{"shr.s32 %rd0, 0x80000000, 99", 0xffffffff},
                 {"shr.u32 %rd0, -1, 28", 15},
                 {"shl.b32 %rd0, 1, 64", 0},
                 {"shf.l.wrap.b32 %rd0, 0xf0000000, 1, 36", 0x1f},
                 {"shf.r.clamp.b32 %rd0, 1, 2, 36", 2},
                 {"bfe.u32 %rd0, 0xabcd, 4, 8", 0xbc},
                 {"bfe.s32 %rd0, 0xabcd, 4, 8", 0xffffffbc},
                 {"bfi.b32 %rd0, 0x123, 0xffff, 4, 8", 0xf23f},
                 {"prmt.b32 %rd0, 0x33221100, 0xf7665544, 0xf415U", 0xff441155},
                 {"lop3.b32 %rd0, 0xf0, 0xcc, 0xaa, 0x6a", 0x6a},
                 {"clz.b32 %rd0, 0x100", 23},
                 {"popc.b32 %rd0, -1", 32},
                 {"brev.b32 %rd0, 6", 0x60000000},
                 {"mov.b32 {%h0, %h1}, 0x12345678; mov.b32 %rd0, {%h1, %h0}",
                  0x56781234}});
}

TEST(Instruction, Floats) {
  expectResults(
      {// The product is not rounded: (1 + 2^-23)^2 - (1 + 2^-22) = 2^-46.
       {"fma.rn.f32 %rd0, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
       {"fma.rm.f32 %rd0, 0f3F800000, 0f3F800000, 0f80000001", 0x3f7fffff},
       {"add.rp.f32 %rd0, 0f3F800000, 0f00000001", 0x3f800001},
       {"add.ftz.f32 %rd0, 0f00000001, 0f00000001", 0},
       {"mul.sat.f32 %rd0, 0f40000000, 0f40000000", 0x3f800000},
       {"div.rn.f32 %rd0, 0f3F800000, 0f40400000", 0x3eaaaaab},
       // The product is a tie, and a double has no room for what breaks it.
       {"fma.rn.bf16 %rd0, 0x3fc0, 0x3f81, 0x8080", 0x3fc1},
       {"max.f32 %rd0, 0f7FC00000, 0f3F800000", 0x3f800000},
       {"max.NaN.f32 %rd0, 0f3F800000, 0f7FC00000", 0x7fffffff},
       {"min.f32 %rd0, 0f00000000, 0f80000000", 0x80000000},
       {"copysign.f32 %rd0, 0fBF800000, 0f40000000", 0xc0000000},
       {"add.rn.f16x2 %rd0, 0x3c007bff, 0x3c007bff", 0x40007c00},
       {"fma.rn.bf16x2 %rd0, 0x40003f80, 0x40004040, 0x3f803f80", 0x40a04080}});
}

TEST(Instruction, CornersOfApproximations) {
  expectResults({{"ex2.approx.ftz.f32 %rd0, 0f40400000", 0x41000000},
                 {"ex2.approx.ftz.f32 %rd0, 0fC2FD0000", 0},
                 {"rsqrt.approx.f32 %rd0, 0f40800000", 0x3f000000},
                 {"rcp.approx.ftz.f32 %rd0, 0fFEC00000", 0x80000000},
                 {"rcp.approx.ftz.f32 %rd0, 0f00400000", 0x7f800000},
                 {"lg2.approx.f32 %rd0, 0f3F800000", 0},
                 {"cos.approx.f32 %rd0, 0f80000000", 0x3f800000},
                 {"sin.approx.f32 %rd0, 0f80000000", 0x80000000},
                 {"tanh.approx.f32 %rd0, 0f00000003", 3},
                 {"tanh.approx.f16x2 %rd0, 0xfc008000", 0xbc008000},
                 {"div.approx.f32 %rd0, 0f7F000000, 0fFF000000", 0x80000000}});
  expectResults(
      {{"rcp.approx.ftz.f64 %rd0, 0d40080000FFFFFFFF", 0x3fd5555500000000}},
      "b64");
}

TEST(Instruction, MixedPrecision) {
  Snippet snippet("fma.rn.f32.bf16 %r0, 0x4000, 0x4040, 0f3F800000;"
                  "sub.rn.f32.f16 %r1, 0x4000, %r0;"
                  "st.global.v2.f32 [data], {%r0, %r1};",
                  1);
  snippet.options.computeCapability = 120;
  snippet.target = "sm_120";
  ASSERT_EQ(snippet.run(), "");
  EXPECT_EQ((snippet.get<std::array<float, 2>>(0)), (std::array{7.f, -5.f}));
}

TEST(Instruction, Comparisons) {
  const std::string result = "; selp.u32 %rd0, 1, 0, %p0";
  expectResults({{"setp.lt.s32 %p0, -1, 0" + result, 1},
                 {"setp.lo.u32 %p0, -1, 0" + result, 0},
                 {"setp.hs.u32 %p0, 3, 3" + result, 1},
                 {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000" + result, 0},
                 {"setp.gtu.f32 %p0, 0f7FC00000, 0f00000000" + result, 1},
                 {"setp.eq.or.u32 %p1|%p0, 1, 1, !isFirst" + result, 0},
                 {"setp.lt.f16x2 %p1|%p0, 0x3c00, 0x3c000000" + result, 1},
                 {"testp.finite.f32 %p0, 0f7F800000" + result, 0},
                 {"set.lt.u32.s32 %rd0, 1, 2", 0xffffffff}});
}

TEST(Instruction, Conversions) {
  expectResults(
      {{"cvt.rn.bf16x2.f32 %rd0, 0f3F808000, 0f3F818000", 0x3f803f82},
       {"cvt.rn.f16x2.f32 %rd0, 0f477FF000, 0f33800000", 0x7c000001},
       {"cvt.rn.satfinite.f16x2.f32 %rd0, 0f7F800000, 0f7FC00000", 0x7bff7fff},
       {"cvt.rn.relu.f16x2.f32 %rd0, 0f3F800000, 0fBF800000", 0x3c000000},
       {"cvt.rz.f16.f32 %rd0, 0fC7800000", 0xfbff},
       {"cvt.rna.tf32.f32 %rd0, 0f3F801000", 0x3f802000},
       {"cvt.rna.tf32.f32 %rd0, 0fFF801000", 0xff800000},
       {"cvt.rna.tf32.f32 %rd0, 0f7FFFFFFF", 0x7fffe000},
       {"cvt.rna.satfinite.tf32.f32 %rd0, 0f7F7FFFFF", 0x7f7fe000},
       {"cvt.rn.tf32.f32 %rd0, 0f3F801000", 0x3f800000},
       // 1000 and -2^-9.
       {"cvt.rn.satfinite.e4m3x2.f32 %rd0, 0f447A0000, 0fBB000000", 0x7e81},
       {"cvt.rn.satfinite.e5m2x2.f32 %rd0, 0f447A0000, 0f7F800000", 0x647b},
       {"cvt.rn.f16x2.e4m3x2 %rd0, 0x7e7f", 0x5f007fff},
       {"cvt.f32.bf16 %rd0, 0xc040", 0xc0400000},
       {"cvt.rni.s32.f32 %rd0, 0f40200000", 2},
       {"cvt.rzi.s32.f32 %rd0, 0fFF800000", 0x80000000},
       {"cvt.rzi.u32.f32 %rd0, 0f7FC00000", 0},
       {"cvt.rmi.f32.f32 %rd0, 0fBF000000", 0xbf800000},
       {"cvt.sat.u8.s32 %rd0, 300", 255},
       {"cvt.rn.f32.s32 %rd0, -16777219", 0xcb800002},
       // Just above a tie, which rounding through a double would lose.
       {"cvt.rn.f32.u64 %rd0, 0x8000008000000001", 0x5f000001}});
}

TEST(Instruction, Atomics) {
  auto after = [](const std::string &atomic) {
    return "st.shared.u32 [smem], 5; atom.shared." + atomic +
           "; ld.shared.u32 %r1, [smem]; mad.lo.u32 %rd0, %r0, 100, %r1";
  };
  expectResults({{after("add.u32 %r0, [smem], 2"), 507},
                 {after("inc.u32 %r0, [smem], 5"), 500},
                 {after("max.s32 %r0, [smem], -1"), 505},
                 {after("exch.b32 %r0, [smem], 9"), 509},
                 {after("cas.b32 %r0, [smem], 5, 8"), 508},
                 {after("cas.b32 %r0, [smem], 4, 8"), 505}});
}

TEST(Instruction, AcrossAWarp) {
  const std::pair<std::string, int (*)(int)> cases[] = {
      {"shfl.sync.bfly.b32 %r0, lane, 5, 31, -1", [](int i) { return i ^ 5; }},
      {"shfl.sync.up.b32 %r0, lane, 3, 0, -1",
       [](int i) { return i < 3 ? i : i - 3; }},
      {"shfl.sync.down.b32 %r0, lane, 3, 0x181f, -1",
       [](int i) { return i % 8 < 5 ? i + 3 : i; }},
      {"shfl.sync.idx.b32 %r0, lane, 6, 0x1c1f, -1",
       [](int i) { return i / 4 * 4 + 2; }},
      {"vote.sync.ballot.b32 %r0, !isFirst, -1", [](int) { return -2; }},
      {"elect.sync _|%p0, -1; selp.u32 %r0, 1, 0, %p0",
       [](int i) { return int(i == 0); }},
      // Lanes leave the loop one by one, and meet again at the shuffle.
      {"mov.u32 %r0, 0; bra test; done: shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;"
       "bra end; again: add.u32 %r0, %r0, 1;"
       "test: setp.lt.u32 %p0, %r0, lane; @%p0 bra again; bra done; end: "
       "mov.u32 %r1, 0",
       [](int i) { return i ^ 1; }},
      {"and.b32 %r1, lane, 1; table: .branchtargets even, odd;"
       "mov.u32 %r0, 7; brx.idx %r1, table; odd: mov.u32 %r0, 9; even: "
       "mov.u32 %r1, 0",
       [](int i) { return i % 2 ? 9 : 7; }}};
  for (const auto &[code, expected] : cases) {
    Snippet snippet(code + "; st.global.u32 [myData], %r0;");
    EXPECT_EQ(snippet.run(), "") << code;
    for (int lane = 0; lane < 32; ++lane)
      EXPECT_EQ(snippet.get<int>(lane), expected(lane)) << code;
  }
}

TEST(Instruction, AFailedAssertionNamesItsPlace) {
  Snippet snippet(R"(
    setp.lt.u32 %p0, tid, 40; @%p0 ret;
    { .param .b64 text; .param .b64 file; .param .b32 line;
      .param .b64 function; .param .b64 size;
      cvta.global.u64 %rd0, no; st.param.b64 [text], %rd0;
      cvta.global.u64 %rd0, source; st.param.b64 [file], %rd0;
      st.param.b32 [line], 12; st.param.b64 [function], 0;
      st.param.b64 [size], 1;
      call.uni __assertfail, (text, file, line, function, size); }
    trap;
  )",
                  40);
  // The second string ends where its array does.
  snippet.declarations = R"(
    .extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c,
                               .param .b64 d, .param .b64 e) .noreturn;
    .global .align 1 .b8 no[4] = {110, 111, 0, 33};
    .global .align 1 .b8 source[3] = {97, 46, 99};)";
  EXPECT_EQ(snippet.run(), "");
  snippet.config.block[0] = 41;
  EXPECT_EQ(snippet.run(), "a.c:12: assertion failed: no");
}

TEST(Instruction, CallsTablesAndGenericAddresses) {
  Snippet snippet(R"(
    .local .align 4 .b8 stack[8];
    .shared .align 4 .b8 fixed[128];
    cvta.local.u64 %rd0, stack; st.u32 [%rd0+4], lane;
    ld.local.u32 %r0, [stack+4];
    cvta.shared.u64 %rd1, fixed; mad.wide.u32 %rd1, lane, 4, %rd1;
    { .param .b32 argument; .param .b32 result;
      st.param.b32 [argument], %r0;
      call.uni (result), lookUp, (argument);
      ld.param.b32 %r0, [result]; }
    st.u32 [%rd1], %r0; st.shared.u32 [mine], 0; ld.u32 %r1, [%rd1];
    st.u32 [myData], %r1;
  )",
                  4);
  snippet.declarations = R"(
    .global .align 1 .b8 primes[4] = {2, 3, 255};
    .func (.param .b32 out) lookUp(.param .b32 in) {
      .reg .b64 %rd<1>; .reg .b32 %r<1>;
      ld.param.b32 %r0, [in]; mad.wide.u32 %rd0, %r0, 1, primes;
      ld.global.nc.s8 %r0, [%rd0]; st.param.b32 [out], %r0; ret;
    })";
  ASSERT_EQ(snippet.run(), "");
  EXPECT_EQ((snippet.get<std::array<int, 4>>(0)), (std::array{2, 3, -1, 0}));
}

} // namespace
