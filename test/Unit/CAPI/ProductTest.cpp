//===- CAPI/ProductTest.cpp - Asking for the configs of a product ---------===//

#include "Fixture.h"

#include <algorithm>

using namespace tilegemm::test;

using OpenProduct = std::unique_ptr<TgProduct, void (*)(TgProduct *)>;

static OpenProduct openProduct(const std::string &source,
                               std::string *error = nullptr) {
  TgCompileOptions options = {sizeof(options), source.data(), source.size()};
  TgProduct *product;
  std::string message = errorOf(tgOpenProduct(&options, &product));
  if (error)
    *error = message;
  return {product, tgCloseProduct};
}

TEST(Product, RanksConfigsAsTheCompilerChooses) {
  const char *source = R"(
    func.func @f(%a: tensor<512x128xf16>, %b: tensor<128x256xf16>) -> tensor<512x256xf32> {
      %z = arith.constant dense<0.0> : tensor<512x256xf32>
      %c = linalg.matmul ins(%a, %b : tensor<512x128xf16>, tensor<128x256xf16>)
                         outs(%z : tensor<512x256xf32>) -> tensor<512x256xf32>
      return %c : tensor<512x256xf32>
    })";
  OpenProduct product = openProduct(source);
  double costs[3];
  auto rank = [&](const char *arch, const char *request, size_t limit) {
    TgQuery query = {sizeof(query), nullptr, 0, arch, request};
    const char *configs = "";
    std::string error =
        errorOf(tgListConfigs(product.get(), &query, limit, &configs, costs));
    return error + configs;
  };
  Program program = compile(source);
  EXPECT_EQ(rank(nullptr, nullptr, 1),
            tgGetKernel(program.get(), 0)->config + std::string("\n"));
  std::string three = rank("sm_80", "stages=2", 3);
  EXPECT_EQ(std::count(three.begin(), three.end(), '\n'), 3);
  EXPECT_TRUE(contains(three, "arch=sm_80") && contains(three, "stages=2"));
  EXPECT_TRUE(0 < costs[0] && costs[0] <= costs[2]);
  EXPECT_EQ(rank("sm_80", "arch=sm_89", 1),
            "the config is for sm_89, but the target is sm_80");
}

TEST(Product, TakesSizesAndAlignmentsFromACall) {
  OpenProduct product = openProduct(R"(
    !x = memref<?x?xf16, strided<[?, 1], offset: ?>>
    func.func @f(%x: !x, %w: memref<?x?xi8>, %y: memref<?x?xf32>) {
      linalg.matmul ins(%x, %w : !x, memref<?x?xi8>) outs(%y : memref<?x?xf32>)
      return
    })");
  std::vector<int64_t> words = {260, 2,  9, 64,   72, 1, 512, 2,  64,
                                40,  40, 1, 1024, 2,  9, 40,  40, 1};
  auto ask = [&](auto function) {
    TgQuery query = {sizeof(query), words.data(), words.size()};
    const char *text = "";
    std::string error = errorOf(function(product.get(), &query, &text));
    return error + text;
  };
  EXPECT_EQ(ask(tgGetTuningKey),
            "sm_90a f16 1x9x40x64 a=row/4 b8=row/8 in32=row/16 out32=row/16");
  EXPECT_TRUE(contains(ask(tgChooseConfig), "align=4x8x16"));
  words.pop_back();
  EXPECT_EQ(ask(tgChooseConfig), "the words do not fit argument 2");
}

TEST(Product, MustBeTheProgramsOnlyOne) {
  std::string error;
  EXPECT_FALSE(openProduct("func.func @f() { return }", &error));
  EXPECT_EQ(
      error,
      "the program must have one entry with one product, but has 1 and 0");
}
