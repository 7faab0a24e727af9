//===- CallTest.cpp - Calling entries in the simulator --------------------===//

#include "Fixture.h"

#include <cmath>
#include <cstring>

using namespace tilegemm::test;

static int64_t toWord(double value) {
  int64_t word = 0;
  std::memcpy(&word, &value, sizeof(word));
  return word;
}

TEST(Call, GivesSizesThenResults) {
  Program program = compile(kTwoLayers);
  Memory memory;
  Words x = memory.array({1000, 2}), sizes(2);
  EXPECT_EQ(errorOf(tgGetResultSizes(program.get(), x.data(), x.size(),
                                     sizes.data())),
            "");
  EXPECT_EQ(sizes, (Words{1000, 2}));
  EXPECT_EQ(memory.getWorkspaceSize(program, x), 8192U);
  EXPECT_EQ(memory.map(program, {2, 2}, count(4)), kTwoLayersResult);
}

TEST(Call, EmptyArraysNeedNoMemoryAndNoLaunch) {
  Memory memory;
  Words empty = {0, 2, 0, 2, 0, 0};
  EXPECT_EQ(memory.invoke(compile(kTwoLayers), empty + empty), "");
  EXPECT_TRUE(contains(tgGetStatistics(memory.device), "kernel_launches: 0\n"));
}

TEST(Call, SaysWhatIsWrongWithAnOperand) {
  Program program = compile(kTwoLayers);
  Memory memory;
  Words x = memory.array({2, 2}, count(4)), y = memory.array({2, 2});
  int64_t at = x[0];
  std::string argument = "argument 0, a tensor<?x2xf32>, ";
  std::string result = "result 0, a tensor<?x2xf32>, ";
  std::pair<Words, std::string> cases[] = {
      {{}, argument + "is missing"},
      {{at, 2, 2, 2, 2}, argument + "is missing"},
      {Words{at, 1, 4, 1} + y, argument + "cannot have rank 1"},
      {Words{at, 2, 1, 4, 4, 1} + y, argument + "cannot have the sizes [1, 4]"},
      {Words{at, 2, -1, 2, 2, 1} + y,
       argument + "cannot have the sizes [-1, 2]"},
      {Words{at, 2, 2, 2, 1, 2} + y,
       argument +
           "cannot have the strides [1, 2]: that of dimension 1 must be 1"},
      {Words{at, 2, INT64_MAX, 2, 2, 1} + y,
       argument + "has too many elements: [9223372036854775807, 2]"},
      {Words{at, 2, int64_t(1) << 61, 2, 2, 1} + y,
       "<source>:10:10: an intermediate result has a negative size, or more "
       "than 2^46 bytes"},
      {Words{0, 2, 2, 2, 2, 1} + y, "<source>:3:16: argument 0 is null"},
      {x, result + "is missing"},
      {x + Words{y[0], 2, 1, 2, 2, 1},
       result + "needs the sizes [2, 2], not [1, 2]"},
      {x + Words{0, 2, 2, 2, 2, 1}, "<source>:11:10: result 0 is null"},
      {x + Words{y[0] + 8, 2, 2, 2, 2, 1},
       "<source>:3:3: result 0 must be aligned to 16 bytes"},
      {Words{at + 8, 2, 2, 2, 2, 1} + y,
       "<source>:3:16: argument 0 must be aligned to 16 bytes"},
      {x + y + y, "got more than the 2 operands of @f"}};
  for (const auto &[words, message] : cases)
    EXPECT_EQ(memory.invoke(program, words), message);
}

TEST(Call, ChecksTheWorkspace) {
  Program program = compile(kTwoLayers);
  Memory memory;
  Words words = memory.array({2, 2}, count(4)) + memory.array({2, 2});
  auto invoke = [&](void *workspace, size_t bytes) {
    return errorOf(tgInvoke(program.get(), memory.device, words.data(),
                            words.size(), workspace, bytes, nullptr));
  };
  auto *workspace = static_cast<char *>(memory.allocate(512));
  EXPECT_EQ(invoke(workspace, 255),
            "the workspace needs 256 bytes, and has 255");
  EXPECT_EQ(invoke(nullptr, 256), "the workspace needs 256 bytes, and has 0");
  EXPECT_EQ(invoke(workspace + 8, 256),
            "<source>:3:3: the workspace must be aligned to 16 bytes");
  EXPECT_EQ(invoke(workspace + 16, 256), "");
}

TEST(Call, IgnoresTheStrideOfADimensionOfSizeOne) {
  Memory memory;
  Words x = memory.array({1, 2}, count(2)), y = memory.array({1, 2});
  x[4] = y[4] = -77;
  EXPECT_EQ(memory.invoke(compile(kTwoLayers), x + y), "");
  EXPECT_EQ(memory.read(y), (Floats{37, 54}));
}

TEST(Call, AnAddressIsThatOfTheFirstElement) {
  Program program = compile(R"(
    !any = memref<?xf32, strided<[?], offset: ?>>
    !fixed = memref<2xf32, strided<[2], offset: 1>>
    func.func @f(%from: !any, %to: !fixed) {
      linalg.copy ins(%from : !any) outs(%to : !fixed)
      return
    })");
  Memory memory;
  Words from = memory.array({8}, count(8)), to = memory.array({4}, Floats(4));
  EXPECT_EQ(
      memory.invoke(program, {from[0] + 28, 1, 2, -3, to[0] + 4, 1, 2, 2}), "");
  EXPECT_EQ(memory.read(to), (Floats{0, 8, 0, 5}));
  EXPECT_EQ(memory.invoke(program, {from[0] + 2, 1, 2, 1, to[0] + 4, 1, 2, 2}),
            "<source>:4:18: argument 0 must be aligned to 4 bytes");
  EXPECT_EQ(memory.invoke(program, {from[0], 1, 2, 1, to[0], 1, 2, 2}),
            "<source>:4:31: argument 1, less its offset, must be aligned to 16 "
            "bytes");
}

TEST(Call, TheHostComputesScalarsOfEveryType) {
  Program program = compile(R"(
    func.func @f(%h: f16, %b: bf16, %s: f32, %d: f64, %on: i1, %i: i8, %n: index)
        -> tensor<?xf32> {
      %hh = arith.mulf %h, %h : f16
      %bb = arith.addf %b, %b : bf16
      %0 = arith.extf %hh : f16 to f32
      %1 = arith.extf %bb : bf16 to f32
      %2 = math.powf %s, %0 : f32
      %narrow = arith.truncf %d : f64 to f16
      %3 = arith.extf %narrow : f16 to f32
      %4 = arith.sitofp %i : i8 to f32
      %5 = arith.addf %1, %2 : f32
      %6 = arith.addf %3, %4 : f32
      %7 = arith.addf %5, %6 : f32
      %8 = math.erf %1 : f32
      %value = arith.select %on, %7, %8 : f32
      %e = tensor.empty(%n) : tensor<?xf32>
      %r = linalg.fill ins(%value : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    })");
  Memory memory;
  Words result = memory.array({3});
  Words floats = {toWord(2), toWord(257), toWord(3), toWord(0.25)};
  EXPECT_EQ(memory.invoke(program, floats + Words{1, -100, 3} + result), "");
  // 257 is 256 in bf16.
  EXPECT_EQ(memory.read(result), Floats(3, 512 + 81 + 0.25 - 100));
  EXPECT_EQ(memory.invoke(program, floats + Words{0, 0, 3} + result), "");
  EXPECT_EQ(memory.read(result), Floats(3, 1));
  EXPECT_EQ(memory.invoke(program, floats + Words{1, 256, 3} + result),
            "argument 5, a i8, cannot hold 256");
}

TEST(Call, TheHostRoundsToBf16Once) {
  Program program = compile(R"(
    func.func @f(%x: f64) -> tensor<f32> {
      %narrow = arith.truncf %x : f64 to bf16
      %value = arith.extf %narrow : bf16 to f32
      %e = tensor.empty() : tensor<f32>
      %r = linalg.fill ins(%value : f32) outs(%e : tensor<f32>) -> tensor<f32>
      return %r : tensor<f32>
    })");
  Memory memory;
  Words result = memory.array({});
  auto round = [&](double value) {
    EXPECT_EQ(memory.invoke(program, Words{toWord(value)} + result), "");
    return memory.read(result)[0];
  };
  EXPECT_EQ(round(257), 256);
  EXPECT_EQ(round(257 + 1e-9), 258);
  EXPECT_EQ(round(-259), -260);
  EXPECT_EQ(round(-259 + 1e-9), -258);
  EXPECT_EQ(round(1e300), INFINITY);
  EXPECT_EQ(round(1e-300), 0);
  EXPECT_TRUE(std::isnan(round(NAN)));
}

TEST(Call, UploadsConstantsOfEveryForm) {
  Program program = compile(R"(
    !t = tensor<3xf32>
    func.func @f(%x: !t) -> !t {
      %mask = arith.constant dense_resource<mask> : tensor<3xi1>
      %narrow = arith.constant dense_resource<narrow> : tensor<3xbf16>
      %sparse = arith.constant sparse<[[1]], [10.0]> : !t
      %wide = arith.extf %narrow : tensor<3xbf16> to !t
      %chosen = arith.select %mask, %wide, %sparse : tensor<3xi1>, !t
      %sum = arith.addf %x, %chosen : !t
      return %sum : !t
    }
    {-# dialect_resources: { builtin: {
      mask: "0x01000000010001", narrow: "0x02000000803F00404040" } } #-})");
  EXPECT_EQ(Memory().map(program, {3}, count(3)), (Floats{2, 12, 6}));
}

TEST(Call, EachResultHasItsOwnCopy) {
  Program program = compile(R"(
    !t = tensor<4xf32>
    func.func @f(%x: !t) -> (!t, !t, !t, tensor<2xf32>, tensor<2x2xf32>, tensor<f32>) {
      %sum = linalg.add ins(%x, %x : !t, !t) outs(%x : !t) -> !t
      %odd = tensor.extract_slice %sum[1] [2] [2] : !t to tensor<2xf32>
      %square = tensor.expand_shape %sum [[0, 1]] output_shape [2, 2] : !t into tensor<2x2xf32>
      %seven = arith.constant dense<7.0> : tensor<f32>
      return %x, %sum, %sum, %odd, %square, %seven
          : !t, !t, !t, tensor<2xf32>, tensor<2x2xf32>, tensor<f32>
    })");
  Memory memory;
  Floats doubled = {2, 4, 6, 8};
  std::pair<Words, Floats> operands[] = {
      {memory.array({4}, count(4)), count(4)},
      {memory.array({4}), count(4)},
      {memory.array({4}), doubled},
      {memory.array({4}), doubled},
      {memory.array({2}), {4, 8}},
      {memory.array({2, 2}), doubled},
      {memory.array({}), {7}}};
  Words words;
  for (const auto &[array, values] : operands)
    words = words + array;
  ASSERT_EQ(memory.invoke(program, words), "");
  for (const auto &[array, values] : operands)
    EXPECT_EQ(memory.read(array), values);
}

TEST(Call, BuffersFollowControlFlowAndCalls) {
  Program program = compile(R"(
    !t = tensor<2x2xf32>
    func.func private @product(%a: !t, %b: !t) -> !t {
      %z = arith.constant dense<0.0> : !t
      %p = linalg.matmul ins(%a, %b : !t, !t) outs(%z : !t) -> !t
      return %p : !t
    }
    func.func @power(%x: !t, %n: index) -> !t {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %isZero = arith.cmpi eq, %n, %c0 : index
      %r = scf.if %isZero -> !t {
        %identity = arith.constant dense<[[1.0, 0.0], [0.0, 1.0]]> : !t
        scf.yield %identity : !t
      } else {
        %p = scf.for %i = %c1 to %n step %c1 iter_args(%so_far = %x) -> !t {
          %c4 = arith.constant 4 : index
          %small = arith.cmpi ult, %i, %c4 : index
          cf.assert %small, "\"too\" large: 100%s"
          %next = func.call @product(%so_far, %x) : (!t, !t) -> !t
          scf.yield %next : !t
        }
        scf.yield %p : !t
      }
      return %r : !t
    })");
  Memory memory;
  Words x = memory.array({2, 2}, count(4)), y = memory.array({2, 2});
  Floats powers[] = {{1, 0, 0, 1}, count(4), {7, 10, 15, 22}, kTwoLayersResult};
  for (int64_t n = 0; n < 4; ++n) {
    EXPECT_EQ(memory.invoke(program, x + Words{n} + y), "");
    EXPECT_EQ(memory.read(y), powers[n]);
  }
  EXPECT_EQ(memory.invoke(program, x + Words{5} + y),
            "<source>:19:11: \"too\" large: 100%s");
}

TEST(Call, ALongChainNeedsTwoBuffersAndOneKernel) {
  std::string source = R"(
    !t = tensor<?x2xf32>
    func.func @f(%x0: !t) -> !t {
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %w = arith.constant dense<[[1.0, 1.0], [0.0, 1.0]]> : tensor<2x2xf32>)";
  for (int i = 0; i < 20; ++i) {
    std::string layer = R"(
      %m# = tensor.dim %x#, %c0 : !t
      %e# = tensor.empty(%m#) : !t
      %z# = linalg.fill ins(%zero : f32) outs(%e# : !t) -> !t
      %x)" + std::to_string(i + 1) +
                        " = linalg.matmul ins(%x#, %w : !t, tensor<2x2xf32>) "
                        "outs(%z# : !t) -> !t";
    for (char c : layer)
      source += c == '#' ? std::to_string(i) : std::string(1, c);
  }
  Program program = compile(source + "\n return %x20 : !t }");
  EXPECT_EQ(tgGetKernel(program.get(), 1), nullptr);
  Memory memory;
  EXPECT_EQ(memory.getWorkspaceSize(program, memory.array({64, 2})), 2 * 512U);
  EXPECT_EQ(memory.map(program, {2, 2}, count(4)), (Floats{1, 22, 3, 64}));
}

TEST(Call, RunsReplacedPtx) {
  Program program = compile(kTwoLayers);
  Memory memory;
  EXPECT_EQ(memory.map(program, {2, 2}, count(4)), kTwoLayersResult);
  std::string ptx = tgGetKernel(program.get(), 0)->ptx, broken = ptx;
  broken.replace(broken.find("ret;"), 4, "bogus;");
  ASSERT_EQ(errorOf(tgReplaceKernelPtx(program.get(), 0, broken.c_str())), "");
  EXPECT_EQ(tgGetKernel(program.get(), 0)->ptx, broken);
  Words x = memory.array({2, 2}, count(4));
  EXPECT_TRUE(
      contains(memory.invoke(program, x + memory.array({2, 2})), "bogus"));
  ASSERT_EQ(errorOf(tgReplaceKernelPtx(program.get(), 0, ptx.c_str())), "");
  EXPECT_EQ(memory.map(program, {2, 2}, count(4)), kTwoLayersResult);
  EXPECT_EQ(errorOf(tgReplaceKernelPtx(program.get(), 9, "")),
            "there is no kernel 9");
}

TEST(Call, DevicesAndProgramsEndInAnyOrder) {
  Program program = compile(kTwoLayers);
  Memory memory;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(Memory().map(program, {2, 2}, count(4)), kTwoLayersResult);
    EXPECT_EQ(memory.map(compile(kTwoLayers), {2, 2}, count(4)),
              kTwoLayersResult);
  }
}
