//===- OpsTest.cpp - What the reference makes of each op ------------------===//
//
// No kernel takes part: each case gives the values that its ops must compute.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/CAPI/Check.h"

#include <cmath>
#include <gtest/gtest.h>

namespace {

using Shape = std::vector<int64_t>;

/// Runs `body`, which makes the f32 tensor %y, and gives the summary or the
/// error.
std::string judge(const std::string &body, const Shape &sizes,
                  const std::vector<float> &values, const std::string &rest) {
  std::string type = "tensor<";
  Shape strides(sizes.size(), 1);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    type += std::to_string(sizes[dim]) + "x";
    for (size_t outer = 0; outer < dim; ++outer)
      strides[outer] *= sizes[dim];
  }
  std::string source = "!y = " + type + R"(f32>
    !x = tensor<2x3xf32>
    #i = affine_map<(i) -> (i)>
    func.func @main() -> !y {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %nine = arith.constant 9.0 : f32
      %nines = arith.constant dense<9.0> : !y
      %x = arith.constant dense<[[1., 2., 3.], [4., 5., 6.]]> : !x
      )" + body + "\nreturn %y : !y }\n" +
                       rest;
  Shape words = {reinterpret_cast<intptr_t>(values.data()),
                 int64_t(sizes.size())};
  words.insert(words.end(), sizes.begin(), sizes.end());
  words.insert(words.end(), strides.begin(), strides.end());
  TgCompileOptions options = {sizeof(options), source.data(), source.size(),
                              "test.mlir", "main"};
  const char *summary = nullptr;
  return tgCheck(&options, &options, nullptr, 0, words.data(), words.size(),
                 &summary)
             ? tgGetLastError()
             : summary;
}

void gives(const std::string &body, const Shape &sizes,
           const std::vector<float> &values, const std::string &rest = "") {
  std::string count = std::to_string(values.size());
  std::string all =
      "all " + count + " elements compared, " + count + " exactly";
  std::string verdict = judge(body, sizes, values, rest);
  EXPECT_EQ(verdict.substr(0, all.size()), all) << verdict << "\n" << body;
}

/// The op at fault is on the first line of `body`.
void refuses(const std::string &body, const std::string &reason) {
  std::string verdict = judge(body, {1}, {0}, "");
  EXPECT_EQ(verdict.find("test.mlir:12:"), 0u) << verdict;
  EXPECT_NE(verdict.find("cannot check this " + reason), std::string::npos)
      << verdict;
}

} // namespace

TEST(ReferenceOps, PackAndUnpack) {
  gives(R"(%e = tensor.empty(%c2, %c2) : tensor<?x2x?xf32>
    %p = linalg.pack %x padding_value(%nine : f32) outer_dims_perm = [1, 0]
        inner_dims_pos = [1] inner_tiles = [%c2] into %e : !x -> tensor<?x2x?xf32>
    %y = tensor.cast %p : tensor<?x2x?xf32> to !y)",
        {2, 2, 2}, {1, 2, 4, 5, 3, 9, 6, 9});
  gives(
      R"(%p = tensor.expand_shape %x [[0, 1, 2, 3], [4]] output_shape [1, 1, 1, 2, 3]
        : !x into tensor<1x1x1x2x3xf32>
    %y = linalg.unpack %p inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %nines
        : tensor<1x1x1x2x3xf32> -> !y)",
      {1, 2, 1}, {1, 2});
}

TEST(ReferenceOps, GatherAndScatter) {
  std::string at =
      "%at = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>\n";
  gives(at + "%y = tensor.gather %x[%at] gather_dims([1]) : (!x, "
             "tensor<2x1xindex>) -> !y",
        {2, 2}, {3, 6, 1, 4});
  gives(at + R"(%y = tensor.scatter %x into %nines[%at] scatter_dims([0]) unique
        : (!x, !y, tensor<2x1xindex>) -> !y)",
        {3, 3}, {4, 5, 6, 9, 9, 9, 1, 2, 3});
}

TEST(ReferenceOps, PadGenerateAndConcat) {
  gives(R"(%y = tensor.pad %x low[0, 1] high[-1, -1] {
    ^bb0(%i: index, %j: index):
      tensor.yield %nine : f32
    } : !x to !y)",
        {1, 3}, {9, 1, 2});
  gives(R"(%g = tensor.generate {
    ^bb0(%i: index, %j: index):
      %k = affine.apply affine_map<(i) -> (2 - i)>(%i)
      %v = tensor.extract %x[%c1, %k] : !x
      tensor.yield %v : f32
    } : tensor<2x1xf32>
    %y = tensor.concat dim(1) %g, %x : (tensor<2x1xf32>, !x) -> !y)",
        {2, 4}, {6, 1, 2, 3, 5, 4, 5, 6});
}

TEST(ReferenceOps, ViewsOfViews) {
  gives(R"(%e = tensor.empty() : tensor<3x2xf32>
    %t = linalg.transpose ins(%x : !x) outs(%e : tensor<3x2xf32>) permutation = [1, 0]
    %shape = tensor.from_elements %c2, %c3 : tensor<2xindex>
    %r = tensor.reshape %t(%shape) : (tensor<3x2xf32>, tensor<2xindex>) -> !x
    %row = tensor.extract_slice %r[1, 0] [1, 2] [1, 2] : !x to tensor<2xf32>
    %y = tensor.insert_slice %row into %nines[0, 1] [2, 1] [1, 1] : tensor<2xf32> into !y)",
        {2, 2}, {9, 5, 9, 6});
}

TEST(ReferenceOps, AnUpdateLeavesItsOperandAlone) {
  gives(R"(%a = arith.negf %x : !x
    %b = scf.for %i = %c0 to %c3 step %c2 iter_args(%t = %a) -> !x {
      %u = tensor.insert %nine into %t[%c0, %i] : !x
      scf.yield %u : !x
    }
    %y = arith.subf %b, %a : !x)",
        {2, 3}, {10, 0, 12, 0, 0, 0});
  gives(R"(%a = arith.negf %x : !x
    %m = linalg.map ins(%x : !x) outs(%a : !x) (%v: f32, %old: f32) {
      %s = arith.subf %v, %old : f32
      linalg.yield %s : f32
    }
    %b = bufferization.materialize_in_destination %m in %x : (!x, !x) -> !x
    %y = arith.mulf %b, %a : !x)",
        {2, 3}, {-2, -8, -18, -32, -50, -72});
}

TEST(ReferenceOps, ControlFlow) {
  gives(R"(cf.br ^loop(%c0, %x : index, !x)
    ^loop(%i: index, %t: !x):
      %y = arith.addf %t, %x : !x
      %next = index.add %i, %c1
      %more = index.cmp slt(%next, %c2)
      cf.cond_br %more, ^loop(%next, %y : index, !x), ^done
    ^done:)",
        {2, 3}, {3, 6, 9, 12, 15, 18});
  gives(R"(%n, %y = scf.while (%i = %c0, %t = %x) : (index, !x) -> (index, !x) {
      %more = arith.cmpi ult, %i, %c2 : index
      scf.condition(%more) %i, %t : index, !x
    } do {
    ^bb0(%i: index, %t: !x):
      %u = scf.index_switch %i -> !x
      case 1 {
        %v = arith.negf %t : !x
        scf.yield %v : !x
      }
      default {
        %v = arith.mulf %t, %t : !x
        scf.yield %v : !x
      }
      %next = arith.addi %i, %c1 : index
      scf.yield %next, %u : index, !x
    })",
        {2, 3}, {-1, -4, -9, -16, -25, -36});
  gives(R"(%y = scf.forall (%i) in (2) shared_outs(%o = %nines) -> !y {
      %row = tensor.extract_slice %x[%i, 0] [1, 3] [1, 1] : !x to tensor<3xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %row into %o[0, %i] [3, 1] [1, 1] : tensor<3xf32> into !y
      }
    })",
        {3, 2}, {1, 4, 2, 5, 3, 6});
}

TEST(ReferenceOps, MapsThatAreNotPermutations) {
  gives(R"(%y = linalg.generic {
        indexing_maps = [affine_map<(i) -> (i mod 2, 2 - i floordiv 2)>, #i],
        iterator_types = ["parallel"]} ins(%x : !x) outs(%nines : !y) {
    ^bb0(%v: f32, %old: f32):
      linalg.yield %v : f32
    } -> !y)",
        {6}, {3, 6, 2, 5, 1, 4});
  gives(R"(%row = tensor.collapse_shape %x [[0, 1]] : !x into tensor<6xf32>
    %w = arith.constant dense<[1., 10.]> : tensor<2xf32>
    %y = linalg.conv_1d ins(%row, %w : tensor<6xf32>, tensor<2xf32>) outs(%nines : !y) -> !y)",
        {5}, {30, 41, 52, 63, 74});
  // A scan, whose reduction indexes an output.
  gives(R"(%row = tensor.collapse_shape %x [[0, 1]] : !x into !y
    %start = arith.constant dense<0.0> : tensor<f32>
    %y, %total = linalg.generic {indexing_maps = [#i, #i, affine_map<(i) -> ()>],
        iterator_types = ["reduction"]} ins(%row : !y) outs(%nines, %start : !y, tensor<f32>) {
    ^bb0(%v: f32, %old: f32, %sum: f32):
      %s = arith.addf %sum, %v : f32
      linalg.yield %s, %s : f32, f32
    } -> (!y, tensor<f32>))",
        {6}, {1, 3, 6, 10, 15, 21});
}

TEST(ReferenceOps, ASumOfWrappedScalarsIsKeptWide) {
  gives(R"(%ones = arith.constant dense<1.0> : tensor<1x512xbf16>
    %zero = arith.constant dense<0.0> : tensor<1xbf16>
    %r = linalg.reduce ins(%ones : tensor<1x512xbf16>) outs(%zero : tensor<1xbf16>)
        dimensions = [1] (%v: bf16, %s: bf16) {
      %tv = tensor.from_elements %v : tensor<bf16>
      %ts = tensor.from_elements %s : tensor<bf16>
      %t = arith.addf %ts, %tv : tensor<bf16>
      %n = tensor.extract %t[] : tensor<bf16>
      linalg.yield %n : bf16
    }
    %y = arith.extf %r : tensor<1xbf16> to !y)",
        {1}, {512});
}

TEST(ReferenceOps, TheBodyOfASumMayDoMore) {
  gives(R"(%start = arith.constant dense<-20.0> : !y
    %total, %y = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i, k)>,
          affine_map<(i, k) -> (i)>, affine_map<(i, k) -> (i)>],
        iterator_types = ["parallel", "reduction"]} ins(%x : !x) outs(%nines, %start : !y, !y) {
    ^bb0(%v: f32, %sum: f32, %largest: f32):
      %s = arith.addf %sum, %v : f32
      %l = arith.maximumf %largest, %s : f32
      linalg.yield %s, %l : f32, f32
    } -> (!y, !y))",
        {2}, {15, 24});
  gives(R"(%squares = memref.alloc() : memref<2x3xf32>
    %start = arith.constant dense<0.0> : tensor<2xf32>
    %total = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i, k)>,
          affine_map<(i, k) -> (i)>],
        iterator_types = ["parallel", "reduction"]} ins(%x : !x) outs(%start : tensor<2xf32>) {
    ^bb0(%v: f32, %sum: f32):
      %i = linalg.index 0 : index
      %k = linalg.index 1 : index
      %p = arith.mulf %v, %v : f32
      memref.store %p, %squares[%i, %k] : memref<2x3xf32>
      %s = arith.addf %sum, %p : f32
      linalg.yield %s : f32
    } -> tensor<2xf32>
    %y = bufferization.to_tensor %squares restrict : memref<2x3xf32> to !y)",
        {2, 3}, {1, 4, 9, 16, 25, 36});
}

TEST(ReferenceOps, Bits) {
  gives(R"(%q = arith.constant dense_resource<w> : tensor<3xi4>
    %y = arith.sitofp %q : tensor<3xi4> to !y)",
        {3}, {-1, 7, -8},
        R"({-# dialect_resources: { builtin: { w: "0x010000000f0708" } } #-})");
  gives(R"(%u = arith.constant dense<[200, 1]> : tensor<2xui8>
    %s = builtin.unrealized_conversion_cast %u : tensor<2xui8> to tensor<2xi8>
    %y = arith.uitofp %s : tensor<2xi8> to !y)",
        {2}, {200, 1});
  gives(R"(%i = arith.constant dense<[0x3f800000, 0xc0000000]> : tensor<2xi32>
    %y = tensor.bitcast %i : tensor<2xi32> to !y)",
        {2}, {1, -2});
  gives(R"(%bytes = memref.alloc() : memref<16xi8>
    %at = arith.constant 8 : index
    %view = memref.view %bytes[%at][] : memref<16xi8> to memref<2xf32>
    linalg.fill ins(%nine : f32) outs(%view : memref<2xf32>)
    %y = bufferization.to_tensor %view restrict : memref<2xf32> to !y)",
        {2}, {9, 9});
}

TEST(ReferenceOps, Scalars) {
  gives(R"(%low = arith.constant dense<2.0> : !x
    %high = arith.constant dense<4.5> : !x
    %y = math.clampf %x to [%low, %high] : !x)",
        {2, 3}, {2, 2, 3, 4, 4.5, 4.5});
  gives(R"(%b = arith.constant dense<[-1, 3, 2]> : tensor<3xi32>
    %n = arith.constant dense<[-3, 4, -1]> : tensor<3xi32>
    %p = math.ipowi %b, %n : tensor<3xi32>
    %y = arith.sitofp %p : tensor<3xi32> to !y)",
        {3}, {-1, 81, 0});
  gives(R"(%h = arith.constant dense<[1.0, 1.0e-5, 0x7c00]> : tensor<3xf16>
    %p = math.isnormal %h : tensor<3xf16>
    %y = arith.uitofp %p : tensor<3xi1> to !y)",
        {3}, {1, 0, 0});
  gives(R"(%q = arith.constant dense<[1.5, -6.0]> : tensor<2xf4E2M1FN>
    %s = arith.constant dense<[4.0, 0.5]> : tensor<2xf8E8M0FNU>
    %y = arith.scaling_extf %q, %s : tensor<2xf4E2M1FN>, tensor<2xf8E8M0FNU> to !y)",
        {2}, {6, -3});
  std::string wide = "%w = arith.constant dense<[17.9, -1000.0]> : !y\n";
  std::string back = " : !y to tensor<2xf8E4M3FN>\n%y = arith.extf %n : "
                     "tensor<2xf8E4M3FN> to !y";
  gives(wide + "%n = arith.truncf %w" + back, {2}, {18, NAN});
  gives(wide + "%n = arith.truncf %w toward_zero" + back, {2}, {16, -448});
}

TEST(ReferenceOps, SaysWhatItCannotCheck) {
  std::string end = "\n%y = arith.negf %nines : !y";
  refuses("scf.for %i = %c1 to %c3 step %c0 {}" + end,
          "scf.for: its step is 0");
  refuses("%v = tensor.extract %x[%c2, %c0] : !x" + end,
          "tensor.extract: it reaches out of bounds");
  refuses("%v = tensor.extract_slice %x[0, 0] [1, %c3] [1, 2] : !x to "
          "tensor<1x?xf32>" +
              end,
          "tensor.extract_slice: it reaches out of bounds");
  refuses("%v = arith.index_cast %c1 : index to i128" + end,
          "arith.index_cast: elements of type i128");
  refuses("%v = llvm.mlir.undef : i32" + end,
          "llvm.mlir.undef: the reference does not have this op");
}
