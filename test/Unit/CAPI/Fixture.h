//===- Fixture.h - The C interface, made brief ------------------*- C++ -*-===//

#ifndef TILEGEMM_TEST_UNIT_CAPI_FIXTURE_H
#define TILEGEMM_TEST_UNIT_CAPI_FIXTURE_H

#include "tilegemm/CAPI/TileGemm.h"

#include <gtest/gtest.h>
#include <memory>
#include <numeric>

namespace tilegemm::test {

using Words = std::vector<int64_t>;
using Floats = std::vector<float>;
using Program = std::unique_ptr<TgProgram, decltype(&tgDestroyProgram)>;

/// No test touches the user's cache. Those of the cache make their own.
inline const int kNoCache = setenv("TILEGEMM_CACHE_MIB", "0", true);

/// The message of a failure, and otherwise nothing.
inline std::string errorOf(TgStatus status) {
  return status == TG_SUCCESS ? "" : tgGetLastError();
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

inline Program tryCompile(std::string_view source,
                          TgCompileOptions options = {}) {
  options.structSize = sizeof(options);
  options.source = source.data();
  options.sourceBytes = source.size();
  TgProgram *program = nullptr;
  tgCompile(&options, &program);
  return {program, tgDestroyProgram};
}

inline Program compile(std::string_view source, TgCompileOptions options = {}) {
  Program program = tryCompile(source, options);
  if (!program) {
    ADD_FAILURE() << tgGetLastError();
    std::abort();
  }
  return program;
}

inline std::string getArtifact(const Program &program, int32_t artifact) {
  const char *data = nullptr;
  size_t bytes = 0;
  EXPECT_EQ(errorOf(tgGetArtifact(program.get(), artifact, &data, &bytes)), "");
  return {data, bytes};
}

inline Words operator+(Words left, const Words &right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// 1, 2, 3, ...
inline Floats count(size_t size) {
  Floats values(size);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

/// x * [[1, 2], [3, 4]] * [[1, 2], [3, 4]], so with a constant and a workspace.
constexpr std::string_view kTwoLayers = R"(
  !t = tensor<?x2xf32>
  func.func @f(%x: !t) -> !t {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0.0 : f32
    %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
    %m = tensor.dim %x, %c0 : !t
    %e = tensor.empty(%m) : !t
    %z = linalg.fill ins(%zero : f32) outs(%e : !t) -> !t
    %h = linalg.matmul ins(%x, %w : !t, tensor<2x2xf32>) outs(%z : !t) -> !t
    %y = linalg.matmul ins(%h, %w : !t, tensor<2x2xf32>) outs(%z : !t) -> !t
    return %y : !t
  })";
/// What it gives for count(4).
inline const Floats kTwoLayersResult = {37, 54, 81, 118};

/// A device, and memory on it that lasts as long as this does.
class Memory {
public:
  explicit Memory(int32_t kind = TG_DEVICE_SIMULATOR, int32_t ordinal = 0) {
    TgDeviceOptions options = {sizeof(options), kind, ordinal};
    EXPECT_EQ(errorOf(tgOpenDevice(&options, &device)), "");
  }
  Memory(const Memory &) = delete;
  ~Memory() {
    for (void *address : allocations)
      tgDeallocate(device, address);
    tgCloseDevice(device);
  }

  void *allocate(size_t bytes) {
    EXPECT_EQ(errorOf(tgAllocate(device, bytes, &allocations.emplace_back())),
              "");
    return allocations.back();
  }

  /// A packed array of floats. Without `values` it is not initialised.
  Words array(const Words &sizes, const Floats &values = {}) {
    Words strides(sizes.size());
    int64_t size = 1;
    for (size_t dim = sizes.size(); dim-- > 0; size *= sizes[dim])
      strides[dim] = size;
    void *address = allocate(size * sizeof(float));
    EXPECT_EQ(errorOf(tgCopyToDevice(device, address, values.data(),
                                     values.size() * sizeof(float))),
              "");
    return Words{int64_t(address), int64_t(sizes.size())} + sizes + strides;
  }

  Floats read(const Words &array) {
    Floats values(std::accumulate(&array[2], &array[2] + array[1], 1,
                                  std::multiplies<>()));
    EXPECT_EQ(errorOf(tgCopyToHost(device, values.data(),
                                   reinterpret_cast<void *>(array[0]),
                                   values.size() * sizeof(float))),
              "");
    return values;
  }

  size_t getWorkspaceSize(const Program &program, const Words &words) {
    size_t bytes = 0;
    tgGetWorkspaceSize(program.get(), device, words.data(), words.size(),
                       &bytes);
    return bytes;
  }

  /// With a workspace of just the size that is asked for.
  std::string invoke(const Program &program, const Words &words,
                     void *stream = nullptr) {
    size_t bytes = getWorkspaceSize(program, words);
    return errorOf(tgInvoke(program.get(), device, words.data(), words.size(),
                            bytes ? allocate(bytes) : nullptr, bytes, stream));
  }

  /// Runs a function of one array, whose result has the same sizes.
  Floats map(const Program &program, const Words &sizes, const Floats &values) {
    Words result = array(sizes);
    EXPECT_EQ(invoke(program, array(sizes, values) + result), "");
    return read(result);
  }

  TgDevice *device = nullptr;

private:
  std::vector<void *> allocations;
};

} // namespace tilegemm::test

#endif // TILEGEMM_TEST_UNIT_CAPI_FIXTURE_H
