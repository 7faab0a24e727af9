//===- CompileTest.cpp - What compiling gives -----------------------------===//

#include "Fixture.h"

#include <thread>

using namespace tilegemm::test;

TEST(Compile, DescribesTheSignature) {
  TgCompileOptions withoutCopies = {};
  withoutCopies.config = "pad=off";
  Program program = compile(R"(
    !a = memref<?x8xf16, strided<[1, ?], offset: ?>>
    func.func @f(%a: !a, %b: memref<8x8xf16>, %c: memref<?x16xf32>, %on: i1,
                 %t: tensor<3x?xbf16>) -> tensor<3x?xbf16> {
      %c0 = arith.constant 0 : index
      %m = memref.dim %c, %c0 : memref<?x16xf32>
      %left = memref.subview %c[0, 0] [%m, 8] [1, 1]
          : memref<?x16xf32> to memref<?x8xf32, strided<[16, 1]>>
      linalg.matmul ins(%a, %b : !a, memref<8x8xf16>)
                    outs(%left : memref<?x8xf32, strided<[16, 1]>>)
      return %t : tensor<3x?xbf16>
    })",
                            withoutCopies);
  const TgSignature *signature = nullptr;
  ASSERT_EQ(errorOf(tgGetSignature(program.get(), &signature)), "");
  EXPECT_STREQ(signature->name, "f");
  ASSERT_EQ(signature->numArguments, 5);
  ASSERT_EQ(signature->numResults, 1);
  EXPECT_FALSE(signature->usesWorkspace);

  constexpr int64_t any = TG_DYNAMIC;
  // Kind, element bytes, written, packed, offset; then the sizes and strides.
  std::pair<const char *, Words> expected[] = {
      {"f16", {TG_TYPE_MEMREF, 2, 0, 0, any, any, 8, 1, any}},
      {"f16", {TG_TYPE_MEMREF, 2, 0, 1, 0, 8, 8, 8, 1}},
      {"f32", {TG_TYPE_MEMREF, 4, 1, 1, 0, any, 16, 16, 1}},
      {"i1", {TG_TYPE_SCALAR, 1, 0, 1, 0}},
      {"bf16", {TG_TYPE_TENSOR, 2, 0, 1, 0, 3, any, any, 1}},
      {"bf16", {TG_TYPE_TENSOR, 2, 1, 1, 0, 3, any, any, 1}}};
  const TgType *const *next = signature->types;
  for (const auto &[element, words] : expected) {
    const TgType &t = **next++;
    EXPECT_STREQ(t.element, element);
    Words fields = {t.kind, t.elementBytes, t.written, t.packed, t.offset};
    EXPECT_EQ(fields + Words(t.sizes, t.sizes + t.rank) +
                  Words(t.strides, t.strides + t.rank),
              words);
  }
}

TEST(Compile, ACallNeedsExactlyOneEntry) {
  std::string source = "func.func @a() { return } func.func @b() { return }";
  const TgSignature *signature = nullptr;
  EXPECT_EQ(errorOf(tgGetSignature(compile(source).get(), &signature)),
            "name the entry, one of @a @b");
  EXPECT_EQ(Memory().invoke(compile(source), {}),
            "name the entry, one of @a @b");
  TgCompileOptions options = {};
  options.entry = "b";
  EXPECT_EQ(Memory().invoke(compile(source, options), {}), "");
}

TEST(Compile, AnEntryMayHaveAnyName) {
  for (const char *name : {"main", "memcpy", "powf", "tgrtLaunch", "tgrtFail",
                           "llvm.trap", "tg_text_0", "a b\\00\\22", ""}) {
    std::string source(kTwoLayers);
    source.replace(source.find("@f"), 2, std::string("@\"") + name + '"');
    EXPECT_EQ(Memory().map(compile(source), {2, 2}, count(4)), kTwoLayersResult)
        << name;
  }
}

TEST(Compile, AFailureHoldsTheDiagnostics) {
  TgCompileOptions options = {};
  options.sourceName = "mine.mlir";
  EXPECT_EQ(tryCompile("func.func @f() {\n  return %x : i32\n}", options),
            nullptr);
  EXPECT_STREQ(tgGetLastError(),
               "mine.mlir:2:10: error: use of undeclared SSA value name\n"
               "  return %x : i32\n"
               "         ^");
}

TEST(Compile, ShowsWhatWasMade) {
  TgCompileOptions options = {};
  options.arch = "sm_80";
  options.config = "stages=3";
  Program program = compile(kTwoLayers, options);
  const TgKernel *kernel = tgGetKernel(program.get(), 0);
  EXPECT_TRUE(contains(kernel->config, "arch=sm_80"));
  EXPECT_TRUE(contains(kernel->config, "stages=3"));
  EXPECT_TRUE(
      contains(kernel->ptx, std::string(".entry ") + kernel->name + "("));
  EXPECT_EQ(getArtifact(program, TG_ARTIFACT_PTX), kernel->ptx);
  EXPECT_EQ(getArtifact(program, TG_ARTIFACT_REMARKS), "");

  const char *ir = nullptr;
  ASSERT_EQ(errorOf(tgGetIRAfter(program.get(), "tg-tile", &ir)), "");
  EXPECT_TRUE(contains(ir, "tilegemm.launch") && contains(ir, "tilegemm.mma"));
  ASSERT_EQ(errorOf(tgGetIRAfter(program.get(), "tg-pipeline", &ir)), "");
  EXPECT_TRUE(contains(ir, "gpu.func") && contains(ir, "#layout ="));
  EXPECT_TRUE(contains(errorOf(tgGetIRAfter(program.get(), "tile", &ir)),
                       "no pass 'tile' ran; these did: tg-inline-helpers, "));
}

TEST(Compile, ExplainsTheMachineCode) {
  Program program = compile(kTwoLayers);
  const char *text = "";
  size_t bytes = 0;
  std::string error =
      errorOf(tgGetArtifact(program.get(), TG_ARTIFACT_SASS, &text, &bytes));
  if (contains(error, "cannot find"))
    GTEST_SKIP() << error;
  EXPECT_EQ(error, "");
  EXPECT_TRUE(contains(text, tgGetKernel(program.get(), 0)->name));
  EXPECT_TRUE(contains(text, "FFMA"));
}

TEST(Compile, ThreadsShareNothingAndAgree) {
  Program shared = compile(kTwoLayers);
  std::string object = getArtifact(shared, TG_ARTIFACT_OBJECT);
  std::vector<std::thread> threads(6);
  for (std::thread &thread : threads)
    thread = std::thread([&] {
      EXPECT_EQ(Memory().map(shared, {2, 2}, count(4)), kTwoLayersResult);
      EXPECT_EQ(getArtifact(compile(kTwoLayers), TG_ARTIFACT_OBJECT), object);
    });
  for (std::thread &thread : threads)
    thread.join();
}

TEST(Compile, TakesStructsOfOtherVersions) {
  std::string_view source = "func.func @f() { return }";
  struct {
    TgCompileOptions options;
    int64_t later;
  } given = {{0, source.data(), source.size(), nullptr, "not read"}, 0};
  auto compileWith = [&](size_t structSize) {
    given.options.structSize = structSize;
    TgProgram *program = nullptr;
    std::string error = errorOf(tgCompile(&given.options, &program));
    tgDestroyProgram(program);
    return error;
  };
  EXPECT_EQ(compileWith(0), "set the struct's structSize to its sizeof");
  EXPECT_EQ(compileWith(offsetof(TgCompileOptions, entry)), "");
  given.options.entry = nullptr;
  EXPECT_EQ(compileWith(sizeof(given)), "");
  given.later = 1;
  EXPECT_TRUE(contains(compileWith(sizeof(given)), "does not have"));
}

TEST(Compile, TakesOnlyMlirsOwnFlags) {
  const char *help = "--help";
  EXPECT_EQ(errorOf(tgSetMlirFlags(&help, 1)),
            "'--help' is not one of MLIR's flags, which start with --mlir-");
  EXPECT_EQ(errorOf(tgSetMlirFlags(nullptr, 0)), "");
}
