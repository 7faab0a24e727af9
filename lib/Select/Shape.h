//===- Shape.h - How a config divides a problem -----------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SELECT_SHAPE_H
#define TILEGEMM_LIB_SELECT_SHAPE_H

#include "tilegemm/Plan/Problem.h"

namespace tilegemm {

/// A problem's sizes as the kernel sees them, with typical ones for the
/// unknown. It takes the atom's problem.
struct Shape {
  Shape(const Config &config, const Problem &problem);

  Config::Triple tile;
  double batch, m, n, k, numB;
  /// How many factors the kernel's A and B each are.
  std::array<double, 2> count;
  /// See getRingBytes.
  std::array<double, 2> bytes;
  /// The products of parts in each product of elements, or the share of them
  /// that a sparse factor leaves.
  double numTerms;
  /// In clusters.
  double rows, cols;
  /// The clusters' tiles that stream-K shares out.
  double streamed;
  double tiles;
  /// Those that the config's clusters can fill.
  double numSMs;
  /// Of each block's tile.
  double kTiles;
  /// Of one element of every result.
  double resultBytes = 0;

  /// Not rounded.
  double getWaves() const { return tiles / numSMs; }
  double getOperandBytes(int dim) const {
    return batch * (dim == kRow ? m : n) * k * bytes[dim];
  }
  double getOperandBytes() const {
    return getOperandBytes(kRow) + getOperandBytes(kCol);
  }
  double getResultBytes() const { return batch * m * n * resultBytes; }
  double getTileBytes(int dim) const {
    return bytes[dim] * tile[dim] * tile[2];
  }
  double getStageBytes() const {
    return getTileBytes(kRow) + getTileBytes(kCol);
  }
  double getMacs() const { return batch * m * n * k * numB * numTerms; }
  double getStageMacs() const {
    return numB * numTerms * tile[kRow] * tile[kCol] * tile[2];
  }
};

/// The tiles, divided by the SMs that can take one. Not rounded.
inline double countWaves(const Config &config, const Problem &problem) {
  return Shape(config, problem).getWaves();
}

} // namespace tilegemm

#endif // TILEGEMM_LIB_SELECT_SHAPE_H
