//===- Sampler.h - Which sums of a large product to compute -----*- C++ -*-===//

#ifndef TILEGEMM_LIB_REFERENCE_SAMPLER_H
#define TILEGEMM_LIB_REFERENCE_SAMPLER_H

#include <cstdint>
#include <vector>

namespace tilegemm::reference {

/// Takes all results of a small reduction. Of a large one it takes scattered
/// elements, and whole lines: the edges and a few more. Which lines depends on
/// the sizes alone, so the rows that one product leaves known are rows that the
/// next asks for.
class Sampler {
public:
  /// Call this for each loop of the nest, the outermost first.
  void addLoop(int64_t size, bool isReduction);
  /// Whether to compute the next result, in row-major order.
  bool takeNext();

private:
  struct Loop {
    std::vector<bool> isLine;
    std::size_t index = 0;
  };
  std::vector<Loop> loops;
  double numProducts = 1;
  uint64_t position = 0;
};

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_SAMPLER_H
