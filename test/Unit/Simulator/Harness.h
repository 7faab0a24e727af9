//===- Harness.h - Runs a few lines of PTX ----------------------*- C++ -*-===//

#ifndef TILEGEMM_TEST_UNIT_SIMULATOR_HARNESS_H
#define TILEGEMM_TEST_UNIT_SIMULATOR_HARNESS_H

#include "../Mentions.h"
#include "tilegemm/Simulator/Simulator.h"

#include <cstring>

namespace tilegemm::simulator {

/// A kernel around a body, which finds these registers set:
///   tid, lane, warp, block, rank     its place in the launch
///   isFirst, inWarp0, inBlock0       tid, warp or block is 0
///   smem, mine                       shared memory, and word `tid` of it
///   bar                              a place for mbarriers, after 32 KiB
///   data, myData                     `data` below, and word `tid` of it
///   scratch                          1 KiB of uninitialised global memory
///   map                              the address of `map` below
/// %p, %h, %r and %rd are free registers. `WAIT(address, parity);` spins on an
/// mbarrier.
struct Snippet {
  explicit Snippet(std::string body, uint32_t threads = 32, uint32_t blocks = 1,
                   uint32_t clusterSize = 1);

  std::string getPtx() const;
  /// The message of the failure, or an empty string.
  std::string run() { return runModule(getPtx()); }
  std::string runModule(const std::string &ptx);
  uint64_t getStatistic(std::string_view name) const;

  /// A line of the body may end in `// else KIND`, or `// else KIND|KIND`.
  /// Expects that, whatever the seed, the body runs without a fault, and that
  /// it has such a fault without any one of those lines.
  void expectEachMarkedLineIsNeeded();

  template <typename T>
  T get(size_t index) const {
    T value;
    std::memcpy(&value, &data.at(index * sizeof(T)), sizeof(T));
    return value;
  }
  template <typename T>
  void set(size_t index, T value) {
    std::memcpy(&data.at(index * sizeof(T)), &value, sizeof(T));
  }

  std::string body, target = "sm_90a";
  /// What the module has before the kernel.
  std::string declarations;
  Options options;
  runtime::LaunchConfig config;
  /// Global memory, before and after a run.
  std::vector<uint8_t> data = std::vector<uint8_t>(1 << 16);
  /// Its base is an offset in `data`. At first, a box is 8 of 64 rows of 128
  /// bytes.
  runtime::TensorMapDescription map = {
      runtime::TensorMapElement::UInt32, 2, 0, {32, 64}, {0, 128}, {32, 8}};
  std::vector<Statistic> statistics;
};

using test::mentions;

} // namespace tilegemm::simulator

#endif // TILEGEMM_TEST_UNIT_SIMULATOR_HARNESS_H
