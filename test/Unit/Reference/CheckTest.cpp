//===- CheckTest.cpp - Tests of the judge behind --check ------------------===//
//
// Plain loops stand in for kernels, right and wrong.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/CAPI/Check.h"
#include "../Mentions.h"
#include "tilegemm/Support/ElementType.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <gtest/gtest.h>
#include <random>

using namespace tilegemm;
using test::mentions;

namespace {

struct Matrix {
  ElementType type;
  int64_t rows, cols;
  std::vector<char> bytes;

  Matrix(const char *name, int64_t rows, int64_t cols,
         const std::function<double(int64_t, int64_t)> &value)
      : type(*ElementType::parse(name)), rows(rows), cols(cols),
        bytes(rows * cols * type.getBytes()) {
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t j = 0; j < cols; ++j)
        set(i, j, value(i, j));
  }

  double operator()(int64_t i, int64_t j) const {
    return type.loadFloat(&bytes[(i * cols + j) * type.getBytes()]);
  }
  void set(int64_t i, int64_t j, double value) {
    void *element = &bytes[(i * cols + j) * type.getBytes()];
    if (type.isFloat())
      type.storeFloat(value, element);
    else
      type.storeInteger(int64_t(value), element);
  }
};

using Matrices = std::vector<Matrix>;

Matrix filled(const char *type, int64_t rows, int64_t cols, double value) {
  return {type, rows, cols, [&](auto...) { return value; }};
}

Matrix uniform(const char *type, int64_t rows, int64_t cols, double low = -1) {
  std::mt19937_64 random(rows * 31 + cols);
  std::uniform_real_distribution<double> values(low, 1);
  return {type, rows, cols, [&](auto...) { return values(random); }};
}

/// Sums in f32, as FFMA does, over all but the last `missing` of K.
Matrix multiply(const Matrix &a, const Matrix &b, const char *type = "f32",
                int64_t missing = 0) {
  return {type, a.rows, b.cols, [&](int64_t i, int64_t j) {
            float sum = 0;
            for (int64_t k = 0; k < a.cols - missing; ++k)
              sum = std::fma(float(a(i, k)), float(b(k, j)), sum);
            return sum;
          }};
}

Matrix map(const Matrix &x, const char *type, double (*function)(double)) {
  return {type, x.rows, x.cols,
          [&](int64_t i, int64_t j) { return function(x(i, j)); }};
}

std::string replaceAll(std::string text, const std::string &from,
                       const std::string &to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;
       at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// A function whose `tail` makes %y from the product %p, of type !acc.
std::string
product(const char *in, const char *acc, const char *out,
        const std::string &tail = "%y = tensor.cast %p : !acc to !out") {
  std::string text = R"(
    !in = tensor<?x?xIN>
    !acc = tensor<?x?xACC>
    !out = tensor<?x?xOUT>
    func.func @main(%a: !in, %b: !in) -> !out {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = tensor.dim %a, %c0 : !in
      %n = tensor.dim %b, %c1 : !in
      %zero = arith.constant 0.0 : ACC
      %empty = tensor.empty(%m, %n) : !acc
      %zeros = linalg.fill ins(%zero : ACC) outs(%empty : !acc) -> !acc
      %p = linalg.matmul ins(%a, %b : !in, !in) outs(%zeros : !acc) -> !acc
      )" + tail + "\nreturn %y : !out }";
  return replaceAll(replaceAll(replaceAll(text, "IN", in), "ACC", acc), "OUT",
                    out);
}

TgCompileOptions getOptions(const std::string &source) {
  return {sizeof(TgCompileOptions), source.data(), source.size(), "test.mlir",
          "main"};
}

/// "passed: " and the summary, or the error.
std::string judge(const std::string &source, const Matrices &arguments,
                  const Matrix &result, const char *config = nullptr) {
  std::vector<int64_t> words;
  auto append = [&](const Matrix &x) {
    words.insert(words.end(), {reinterpret_cast<intptr_t>(x.bytes.data()), 2,
                               x.rows, x.cols, x.cols, 1});
  };
  std::for_each(arguments.begin(), arguments.end(), append);
  size_t numBefore = words.size();
  append(result);
  TgCompileOptions options = getOptions(source);
  options.config = config;
  const char *summary = nullptr;
  if (tgCheck(&options, &options, words.data(), numBefore, words.data(),
              words.size(), &summary))
    return tgGetLastError();
  return std::string("passed: ") + summary;
}

} // namespace

TEST(Check, SeesOneMissingTermOfALongSum) {
  for (const char *type : {"f16", "bf16", "f32"}) {
    std::string source = product(type, "f32", "f32");
    Matrix a = uniform(type, 5, 4096), b = uniform(type, 4096, 7);
    EXPECT_TRUE(mentions(judge(source, {a, b}, multiply(a, b)), {"passed"}));
    EXPECT_TRUE(mentions(judge(source, {a, b}, multiply(a, b, "f32", 1)),
                         {"is wrong"}));
  }
}

TEST(Check, NamesAWrongCorner) {
  Matrix a = uniform("f16", 9, 40), b = uniform("f16", 40, 7);
  for (double wrong : {0.0, double(NAN), double(INFINITY)}) {
    Matrix c = multiply(a, b);
    c.set(8, 6, wrong);
    EXPECT_TRUE(mentions(
        judge(product("f16", "f32", "f32"), {a, b}, c),
        {"result 0 is wrong in 1 of 63 elements compared:\n  [8, 6] is"}));
  }
}

TEST(Check, WantsIntegersExactly) {
  std::string source = product("f16", "f32", "f32");
  Matrix a = filled("f16", 2, 2044, 1), b = filled("f16", 2044, 2, 1);
  EXPECT_TRUE(mentions(judge(source, {a, b}, filled("f32", 2, 2, 2044)),
                       {"4 exactly"}));
  EXPECT_TRUE(mentions(
      judge(source, {a, b}, filled("f32", 2, 2, std::nextafter(2044.f, 0.f))),
      {"but should be 2044\n"}));
}

TEST(Check, WidensANarrowAccumulator) {
  std::string source = product("bf16", "bf16", "bf16");
  Matrices ones = {filled("bf16", 1, 512, 1), filled("bf16", 512, 1, 1)};
  EXPECT_TRUE(
      mentions(judge(source, ones, filled("bf16", 1, 1, 512)), {"passed"}));
  // A sum that is kept in bf16 stalls here.
  EXPECT_TRUE(
      mentions(judge(source, ones, filled("bf16", 1, 1, 256)), {"is wrong"}));
}

TEST(Check, AllowsSumsThatAreCutOff) {
  // As on tensor cores, where the error of positive terms grows with K.
  Matrix a = uniform("f16", 3, 16384, 0), b = uniform("f16", 16384, 3, 0);
  Matrix c("f32", 3, 3, [&](int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t k = 0; k < a.cols; ++k) {
      sum += a(i, k) * b(k, j);
      sum = float(sum) > sum ? std::nextafter(float(sum), 0.f) : float(sum);
    }
    return sum;
  });
  std::string source = product("f16", "f32", "f32");
  EXPECT_TRUE(mentions(judge(source, {a, b}, c), {"passed"}));
  EXPECT_TRUE(mentions(judge(source, {a, b}, multiply(a, b, "f32", 32)),
                       {"wrong in 9 of 9"}));
}

TEST(Check, KeepsARoundingThatTheSourceStates) {
  std::string source = product("f16", "f32", "f32", R"(
    %narrow = arith.truncf %p : !acc to !in
    %y = arith.extf %narrow : !in to !out)");
  Matrix a = uniform("f16", 30, 64), b = uniform("f16", 64, 30);
  Matrix rounded =
      map(multiply(a, b, "f16"), "f32", [](double x) { return x; });
  EXPECT_TRUE(mentions(judge(source, {a, b}, rounded), {"passed"}));
  EXPECT_TRUE(mentions(judge(source, {a, b}, multiply(a, b)), {"is wrong"}));
}

TEST(Check, CarriesTheBoundThroughAnEpilogue) {
  std::string source = product("f16", "f32", "f32", R"(
    %positive = arith.cmpf ugt, %p, %zeros : !acc
    %e = math.exp %p : !acc
    %s = math.sin %p : !acc
    %y = arith.select %positive, %e, %s : tensor<?x?xi1>, !acc)");
  Matrix a = uniform("f16", 40, 300), b = uniform("f16", 300, 40);
  auto right = [](double x) { return x > 0 ? std::exp(x) : std::sin(x); };
  auto wrong = [](double x) {
    return x > 0 ? std::exp(x) * 1.01 : std::sin(x);
  };
  EXPECT_TRUE(mentions(judge(source, {a, b}, map(multiply(a, b), "f32", right)),
                       {"passed: all 1600"}));
  EXPECT_TRUE(mentions(judge(source, {a, b}, map(multiply(a, b), "f32", wrong)),
                       {"is wrong"}));
}

TEST(Check, BoundsIntegerResults) {
  std::string source =
      product("f16", "f32", "i8", "%y = arith.fptosi %p : !acc to !out");
  Matrix a = uniform("f16", 20, 300), b = uniform("f16", 300, 20);
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, multiply(a, b, "i8")), {"passed"}));
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, map(multiply(a, b), "i8", std::floor)),
               {"is wrong"}));
}

TEST(Check, CarriesTheBoundThroughASecondProduct) {
  std::string source = product(
      "bf16", "bf16", "bf16",
      "%y = linalg.matmul ins(%p, %b : !acc, !in) outs(%zeros : !acc) -> !acc");
  Matrix a = uniform("bf16", 24, 200), b = uniform("bf16", 200, 200);
  EXPECT_TRUE(mentions(
      judge(source, {a, b}, multiply(multiply(a, b, "bf16"), b, "bf16")),
      {"passed"}));
  EXPECT_TRUE(mentions(
      judge(source, {a, b}, multiply(multiply(a, b, "bf16", 1), b, "bf16")),
      {"is wrong"}));
}

TEST(Check, WantsTf32RoundedAndOnlyOnRequest) {
  std::string source = product("f32", "f32", "f32");
  Matrices in = {filled("f32", 1, 1, 1), filled("f32", 1, 1, 1 + 3 * 0x1p-12)};
  Matrix rounded = filled("f32", 1, 1, 1 + 0x1p-10), cut = in[0];
  EXPECT_TRUE(
      mentions(judge(source, in, rounded, "precision=tf32"), {"passed"}));
  EXPECT_TRUE(mentions(judge(source, in, cut, "precision=tf32"), {"is wrong"}));
  EXPECT_TRUE(mentions(judge(source, in, rounded), {"is wrong"}));
  // A tie may go either way.
  in[1] = filled("f32", 1, 1, 1 + 0x1p-11);
  EXPECT_TRUE(
      mentions(judge(source, in, rounded, "precision=tf32"), {"passed"}));
  EXPECT_TRUE(mentions(judge(source, in, cut, "precision=tf32"), {"passed"}));
}

TEST(Check, WantsNaNsAndInfinities) {
  std::string source = product("f16", "f32", "f32");
  for (double special : {double(NAN), double(-INFINITY)}) {
    Matrix a = uniform("f16", 2, 8), b = uniform("f16", 8, 2);
    a.set(1, 3, special);
    Matrix c = multiply(a, b);
    EXPECT_TRUE(mentions(judge(source, {a, b}, c), {"passed: all 4"}));
    c.set(1, 0, 0);
    EXPECT_TRUE(mentions(judge(source, {a, b}, c), {"is wrong in 1"}));
  }
}

TEST(Check, SamplesALargeResultWithItsEdgesAndTiles) {
  std::string source = product("f16", "f32", "f32");
  constexpr int64_t size = 1024;
  Matrices ones(2, filled("f16", size, size, 1));
  EXPECT_TRUE(mentions(judge(source, ones, filled("f32", size, size, size)),
                       {"passed: a sample"}));

  Matrix edges = filled("f32", size, size, size);
  for (auto [i, j] : {std::pair<int64_t, int64_t>(0, 333),
                      {size - 1, 334},
                      {335, 0},
                      {336, size - 1}})
    edges.set(i, j, 0);
  EXPECT_TRUE(mentions(judge(source, ones, edges), {"is wrong in 4 of"}));
  Matrix tile("f32", size, size, [](int64_t i, int64_t j) {
    return i / 16 == 20 && j / 16 == 41 ? 0 : size;
  });
  EXPECT_TRUE(mentions(judge(source, ones, tile), {"is wrong"}));
}

TEST(Check, FollowsTheSampleThroughASecondProduct) {
  std::string source = product(
      "f32", "f32", "f32",
      "%y = linalg.matmul ins(%p, %b : !acc, !in) outs(%zeros : !acc) -> !acc");
  constexpr int64_t rows = 4200, size = 256;
  Matrices ones = {filled("f32", rows, size, 1), filled("f32", size, size, 1)};
  Matrix c = filled("f32", rows, size, size * size);
  c.set(rows - 1, 100, 0);
  EXPECT_TRUE(mentions(judge(source, ones, c), {"is wrong in 1 of"}));
}

TEST(Check, LeavesOutWhatHasNoBound) {
  std::string source = product("f16", "f32", "f32", R"(
    %twice = arith.addf %p, %p : !acc
    %y = arith.divf %twice, %p : !acc)");
  // The first sum cancels, so a kernel may give it either sign.
  Matrix a("f16", 2, 2,
           [](int64_t i, int64_t k) { return i == k ? 0.5 : i - 0.5; });
  EXPECT_TRUE(mentions(
      judge(source, {a, filled("f16", 2, 1, 1)}, filled("f32", 2, 1, 2)),
      {"passed: a sample of 1 of 2"}));
}

TEST(Check, RefusesARangeWiderThanItsValue) {
  Matrix a = uniform("f32", 8, 256), b = uniform("f32", 256, 256);
  std::string source =
      product("f32", "f32", "f32", "%y = arith.subf %p, %p : !out");
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, filled("f32", 8, 256, 0)),
               {"cannot check result 0: with these inputs, the ranges"}));

  // Without a trace, each further product widens the ranges.
  std::string chain;
  Matrix c = multiply(a, b);
  for (std::string from = "p"; from.size() < 7; from += "p", c = multiply(c, b))
    chain += "%p" + from + " = linalg.matmul ins(%" + from +
             ", %b : !in, !in) outs(%zeros : !acc) -> !acc\n";
  chain += "%y = tensor.cast %ppppppp : !acc to !out";
  EXPECT_TRUE(mentions(judge(product("f32", "f32", "f32", chain), {a, b}, c),
                       {"cannot check this sum"}));
}

TEST(Check, HoldsF64SumsToF64) {
  Matrix a = uniform("f64", 5, 300), b = uniform("f64", 300, 7);
  Matrix c("f64", 5, 7, [&](int64_t i, int64_t j) {
    double sum = 0;
    for (int64_t k = a.cols; k-- > 0;)
      sum = std::fma(a(i, k), b(k, j), sum);
    return sum;
  });
  std::string source = product("f64", "f64", "f64");
  EXPECT_TRUE(mentions(judge(source, {a, b}, c), {"passed"}));
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, multiply(a, b, "f64")), {"is wrong"}));
}

TEST(Check, AllowsShortSumsOfFp8) {
  std::string source = product("f8E4M3FN", "f32", "f32");
  // Next to 127 * 16 * 16, the tensor cores lose a 1.
  Matrix a("f8E4M3FN", 1, 128,
           [](int64_t, int64_t k) { return k < 127 ? 16 : 1; });
  Matrix b("f8E4M3FN", 128, 1, [&](int64_t k, int64_t) { return a(0, k); });
  for (double sum : {32512, 32513})
    EXPECT_TRUE(
        mentions(judge(source, {a, b}, filled("f32", 1, 1, sum)), {"passed"}));
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, filled("f32", 1, 1, 32512), "mma=ffma"),
               {"is wrong"}));

  Matrices ones = {filled("f8E4M3FN", 1, 4096, 1),
                   filled("f8E4M3FN", 4096, 1, 1)};
  EXPECT_TRUE(
      mentions(judge(source, ones, filled("f32", 1, 1, 4096)), {"1 exactly"}));
  a = uniform("f8E4M3FN", 5, 512), b = uniform("f8E4M3FN", 512, 7);
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, multiply(a, b, "f32", 1)), {"is wrong"}));
}

TEST(Check, WantsSquareRootsCorrectlyRounded) {
  std::string source = product("f32", "f32", "f32", "%y = math.sqrt %p : !out");
  Matrices in = {filled("f32", 1, 1, 7), filled("f32", 1, 1, 7)};
  EXPECT_TRUE(
      mentions(judge(source, in, filled("f32", 1, 1, 7)), {"1 exactly"}));
  EXPECT_TRUE(
      mentions(judge(source, in, filled("f32", 1, 1, std::nextafter(7.f, 0.f))),
               {"is wrong"}));
}

TEST(Check, RefusesWhatItCannotJudge) {
  Matrix a = uniform("f16", 2, 8), b = uniform("f16", 8, 2), c = multiply(a, b);
  std::string source = product("f16", "f32", "f32");
  EXPECT_TRUE(mentions(judge(source, {a, a}, c),
                       {"the sizes of the operands disagree"}));
  EXPECT_TRUE(
      mentions(judge(source, {a, b}, multiply(b, a)), {"should have 2, 2"}));
  EXPECT_TRUE(mentions(judge(source, {a}, c), {"do not fit"}));
  EXPECT_TRUE(mentions(
      judge(product("f16", "f32", "f32", "%y = tensor.empty(%m, %n) : !out"),
            {a, b}, c),
      {"none of its elements is defined"}));
}

TEST(CompleteSizes, FollowsWhatIsKnown) {
  using Sizes = std::vector<int64_t>;
  std::string source = product("f16", "f32", "f32");
  auto complete = [&](Sizes sizes) {
    TgCompileOptions options = getOptions(source);
    return tgCompleteSizes(&options, sizes.data(), sizes.size()) ? Sizes()
                                                                 : sizes;
  };
  EXPECT_EQ(complete(Sizes(4, TG_DYNAMIC)), (Sizes{136, 200, 200, 264}));
  EXPECT_EQ(complete({5, TG_DYNAMIC, 72, TG_DYNAMIC}), (Sizes{5, 72, 72, 264}));
  EXPECT_EQ(complete({5}), Sizes());
}
