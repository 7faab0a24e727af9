//===- Traffic.h - What a kernel asks of memory -----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SELECT_TRAFFIC_H
#define TILEGEMM_LIB_SELECT_TRAFFIC_H

#include "Shape.h"
#include "tilegemm/Select/CostTable.h"

namespace tilegemm {

/// The cost model's part for the way between device memory and the SMs. It
/// takes the atom's problem, and must not outlive its arguments.
class Traffic {
public:
  /// How the kernel's A (kRow) or all its B (kCol) are loaded.
  struct Loads {
    bool isPadded;
    double bytes;
    /// Of the kernel that pads it, or 0.
    double paddingBytes = 0;
    /// Of a tile, along the contiguous dimension.
    int rowBytes;
    /// Those that one block asks for in each stage.
    double boxes = 0;
    /// How many times as long it takes as whole cache lines would.
    double scatter = 1;
    /// How many clusters read each part.
    double readers;
    /// What TMA fills with zeros past the edge, in all blocks.
    double emptyRows = 0;
  };

  Traffic(const Config &config, const Problem &problem, const CostTable &costs,
          const Shape &shape)
      : config(config), problem(problem), costs(costs), shape(shape),
        loads{describeLoads(kRow), describeLoads(kCol)} {}

  const std::array<Loads, 2> &getLoads() const { return loads; }
  /// How many times as long the stores take as whole cache lines would.
  double getStoreScatter() const;
  /// Of device memory, for the whole kernel.
  double getMemoryCycles() const;
  /// For all loads of the kernel's A (kRow) or B (kCol).
  double getL2Cycles(int dim) const;
  /// For one k tile to enter its SM.
  double getPortCycles() const;

private:
  Loads describeLoads(int dim) const;

  const Config &config;
  const Problem &problem;
  const CostTable &costs;
  const Shape &shape;
  std::array<Loads, 2> loads;
};

} // namespace tilegemm

#endif // TILEGEMM_LIB_SELECT_TRAFFIC_H
