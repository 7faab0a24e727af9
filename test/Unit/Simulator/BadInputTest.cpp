//===- BadInputTest.cpp - What the simulator refuses ----------------------===//

#include "Harness.h"

#include <random>

using namespace tilegemm;
using namespace tilegemm::simulator;

namespace {

TEST(BadPtx, IsAnErrorWithItsLine) {
  const std::pair<const char *, const char *> cases[] = {
      {"frobnicate.b32 %r0;", "unknown instruction 'frobnicate.b32'"},
      {"add.fast.u32 %r0, 1, 2;", "the modifier .fast is not supported"},
      {"add.u32 %r0, 1;", "too few operands"},
      {"add.u32 %r0, 1, 2, 3;", "too many operands"},
      {"add.u32 1, 1, 2;", "a result must be a register"},
      {"add.u32 %r64, 1, 2;", "unknown name '%r64'"},
      {"{ inner: } bra inner;", "unknown label 'inner'"},
      {"ld.global.v2.u32 %r0, [data];", "operand 1 must be 2 value(s)"},
      {"mov.u32 %r0, 1x;", "expected an integer"},
      {"call __nv_expf;", "the function '__nv_expf' is not defined"},
      {"cp.async.cg.shared.global [smem], [data], 8;", "the size must be 16"},
      {".shared .b8 big[50000];", "does not fit"}};
  for (auto [body, message] : cases)
    EXPECT_TRUE(mentions(Snippet(body).run(), {"PTX line 5: ", message}));
}

TEST(BadPtx, ForAnotherTarget) {
  Snippet snippet("griddepcontrol.wait;");
  snippet.map.rank = 0;
  snippet.options.computeCapability = 120;
  EXPECT_TRUE(mentions(snippet.run(), {"does not run on an sm_120"}));
  snippet.target = "sm_90";
  EXPECT_EQ(snippet.run(), "");
  snippet.target = "sm_80";
  EXPECT_TRUE(mentions(snippet.run(), {"needs the target sm_90"}));
}

TEST(BadPtx, NeverEnding) {
  Snippet loop("again: bra again;");
  loop.options.maxWarpInstructions = 10000;
  EXPECT_TRUE(mentions(loop.run(), {"instruction limit"}));
  Snippet recursion("call self;");
  recursion.declarations = ".func self() { call self; call self; }";
  EXPECT_TRUE(mentions(recursion.run(), {"recursion"}));
}

TEST(BadPtx, DamageNeverCrashes) {
  Snippet snippet(R"(
    .local .align 8 .b8 stack[16];
    @isFirst mbarrier.init.shared.b64 [bar], 1;
    barrier.cluster.arrive; barrier.cluster.wait;
    @isFirst mbarrier.arrive.expect_tx.shared.b64 _, [bar], 1024;
    @isFirst cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [map, {0, 8}], [bar];
    WAIT(bar, 0);
    and.b32 %r0, lane, 7; mad.lo.u32 %r0, %r0, 16, smem;
    ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r1, %r2}, [%r0];
    mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r4, %r5, %r6, %r7}, {%r1, %r2}, {%r1}, {0, 0, 0, 0};
    wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%r4, %r5, %r6, %r7}, 64, 64, 1, 1, 1, 0, 1;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
    cp.async.ca.shared.global [mine+2048], [myData], 4, 2; cp.async.wait_all;
    cvt.rn.satfinite.e4m3x2.f32 %h0, %r4, %r5; mov.b32 %r8, {%h0, %h0};
    shfl.sync.bfly.b32 %r8|%p1, %r8, 1, 31, -1; div.s32 %r8, %r8, 3;
    st.local.v2.b32 [stack+8], {%r8, %r6}; bfe.s32 %r8, %r8, 4, 9;
    bar.sync 1, 128;
    atom.global.add.u32 %r9, [data+8192], %r8;
  )",
                  128, 2, 2);
  snippet.config.sharedBytes = 32776;
  snippet.options.maxWarpInstructions = 5000;
  const std::string ptx = snippet.getPtx();
  ASSERT_EQ(snippet.runModule(ptx), "");

  // The caller vouches for the parameters, as with the driver.
  const size_t first = ptx.find('{');
  const char *const insertions[] = {
      "0",     "-1",     "4294967295", "9",      "{",   "}",   "[",    ",",
      ";",     "|",      "!",          "_",      "\"",  "/*",  ".b64", ".v4",
      ".pred", ".f16x2", ".global",    ".local", "%r1", "map", "@%p1 "};
  std::mt19937 random(1);
  int numErrors = 0, numFaults = 0;
  for (int i = 0; i < 1500; ++i) {
    std::string damaged = ptx;
    // Whole words get past the parser more often than stray bytes do.
    auto findWord = [&] {
      size_t start =
          ptx.find_last_of(" .[{", first + random() % (ptx.size() - first));
      start += ptx[start] != '.';
      return std::pair(start, ptx.find_first_of(" .,;]}\n", start + 1) - start);
    };
    auto [start, length] = findWord();
    auto [otherStart, otherLength] = findWord();
    switch (random() % 8) {
    case 0:
      damaged.resize(random() % ptx.size());
      break;
    case 1:
      damaged[start] = char(random());
      break;
    case 2:
      damaged.erase(start, length);
      break;
    case 3:
    case 4:
      damaged.replace(start, length,
                      insertions[random() % std::size(insertions)]);
      break;
    default:
      damaged.replace(start, length, ptx, otherStart, otherLength);
    }
    std::string message = snippet.runModule(damaged);
    numErrors += message.rfind("PTX line ", 0) == 0;
    numFaults += message.find(" in kernel 'test': ") != std::string::npos;
  }
  EXPECT_GT(numErrors, 500);
  EXPECT_GT(numFaults, 30);
}

TEST(BadLaunch, IsRefused) {
  using Config = runtime::LaunchConfig;
  const std::pair<void (*)(Config &), const char *> cases[] = {
      {[](Config &c) { c.block = {32, 33, 1}; }, "a block of 32x33x1"},
      {[](Config &c) { c.grid = {0, 1, 1}; }, "a grid of 0x1x1"},
      {[](Config &c) { c.grid = {1, 65536, 1}; }, "a grid of 1x65536x1"},
      {[](Config &c) { c.cluster = {2, 1, 1}; }, "not made of clusters"},
      {[](Config &c) { c.grid = c.cluster = {4, 4, 1}; }, "a cluster of 4x4x1"},
      {[](Config &c) { c.sharedBytes = 228 << 10; }, "sm_90 has 232448"}};
  for (auto [change, message] : cases) {
    Snippet snippet("");
    change(snippet.config);
    EXPECT_TRUE(mentions(snippet.run(), {message}));
  }
}

TEST(BadLaunch, AgainstTheKernelsDirectives) {
  for (auto [directive, message] :
       {std::pair(".maxntid 16, 1, 1", "the limit is 16"),
        {".reqntid 64", "requires blocks of 64x1x1"},
        {".reqnctapercluster 4", "requires clusters of 4x1x1"}}) {
    Snippet snippet("", 32, 4, 2);
    std::string ptx = snippet.getPtx();
    EXPECT_TRUE(
        mentions(snippet.runModule(ptx.insert(ptx.find('{'), directive)),
                 {"invalid launch", message}));
  }
}

TEST(BadTensorMap, IsRefused) {
  using Map = runtime::TensorMapDescription;
  const std::pair<void (*)(Map &), const char *> cases[] = {
      {[](Map &m) { m.rank = 6; }, "the rank is 6"},
      {[](Map &m) { m.base = 8; }, "is not a multiple of 16"},
      {[](Map &m) { m.sizes[1] = 0; }, "size 1 is 0"},
      {[](Map &m) { m.strides[1] = 1022; }, "stride 1 is 1022"},
      {[](Map &m) { m.strides[1] = uint64_t(1) << 40; }, "below 2^40"},
      {[](Map &m) { m.box[1] = 257; }, "box size 1 is 257"},
      {[](Map &m) { m.box[0] = 6; }, "rows have 24 bytes"},
      {[](Map &m) { m.swizzleBytes = 64; }, "more than the swizzle's 64"}};
  for (auto [change, message] : cases) {
    Snippet snippet("");
    change(snippet.map);
    EXPECT_TRUE(mentions(snippet.run(), {"invalid tensor map", message}));
  }
}

TEST(Device, CountsResidentClusters) {
  Options options;
  options.numSMs = 6;
  std::unique_ptr<Simulator> device = std::move(*Simulator::create(options));
  Snippet snippet("", 384, 2, 2);
  snippet.config.sharedBytes = 100 << 10;
  runtime::ModuleHandle module = *device->loadModule(snippet.getPtx());
  runtime::KernelHandle kernel = *device->getKernel(module, "test", 100 << 10);
  EXPECT_EQ(*device->countResidentClusters(kernel, snippet.config), 6u);
  snippet.config.sharedBytes = 0;
  EXPECT_EQ(*device->countResidentClusters(kernel, snippet.config), 15u);
  snippet.config.sharedBytes = 101 << 10;
  EXPECT_TRUE(device->countResidentClusters(kernel, snippet.config).failed());
  EXPECT_TRUE(device->getKernel(module, "other", 0).failed());
}

TEST(Device, RefusesBadOptionsAndCopies) {
  EXPECT_TRUE(Simulator::create({/*computeCapability=*/61}).failed());
  EXPECT_TRUE(Simulator::create({90, /*numSMs=*/0}).failed());
  std::unique_ptr<Simulator> device = std::move(*Simulator::create());
  EXPECT_TRUE(device->allocate(SIZE_MAX).failed());
  runtime::DeviceAddress address = *device->allocate(4);
  uint64_t value = 0;
  EXPECT_TRUE(device->copyToDevice(address, &value, 8).failed());
  EXPECT_FALSE(device->copyToHost(&value, address, 4).failed());
  device->deallocate(address);
  EXPECT_TRUE(device->copyToHost(&value, address, 4).failed());
}

} // namespace
