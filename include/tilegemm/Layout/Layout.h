//===- Layout.h - Which thread holds which element --------------*- C++ -*-===//
//
// A register layout writes the register, lane and warp indices in mixed radix.
// Each digit moves along one dimension of a two-dimensional tile. This is the
// 16x8 accumulator of mma.sync:
//
//   reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1]
//
//               col 0    col 1    col 2    col 3    ...  col 7
//     row 0     l0 r0    l0 r1    l1 r0    l1 r1         l3 r1
//     row 1     l4 r0    l4 r1    l5 r0    l5 r1         l7 r1
//     ...
//     row 8     l0 r2    l0 r3    l1 r2    l1 r3         l3 r3
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LAYOUT_LAYOUT_H
#define TILEGEMM_LAYOUT_LAYOUT_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tilegemm {

constexpr int kWarpSize = 32;
/// The widest access that one thread can make.
constexpr int kMaxVectorBytes = 16;

constexpr int kRow = 0;
constexpr int kCol = 1;

constexpr int roundUp(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr bool isPowerOfTwo(int value) {
  return value > 0 && (value & (value - 1)) == 0;
}

/// A position in a tile, or a tile's shape.
struct Coord : std::array<int, 2> {
  Coord(int row = 0, int col = 0) : std::array<int, 2>{row, col} {}
  /// `value` along `dim`, and `other` along the other dimension.
  static Coord along(int dim, int value, int other = 0) {
    return dim == kRow ? Coord(value, other) : Coord(other, value);
  }
  Coord operator+(Coord other) const {
    return {at(kRow) + other[kRow], at(kCol) + other[kCol]};
  }
  Coord operator-(Coord other) const {
    return {at(kRow) - other[kRow], at(kCol) - other[kCol]};
  }
};

/// A stride of 0 broadcasts: all values of the digit hold the same element.
struct Digit {
  int extent;
  int dim;
  int stride;

  static Digit broadcast(int extent) { return {extent, kRow, 0}; }
  bool operator==(const Digit &other) const {
    return extent == other.extent && dim == other.dim && stride == other.stride;
  }
};

/// Least significant first.
using Digits = std::vector<Digit>;

/// How many indices the digits can write.
int countIndices(const Digits &digits);
Coord evaluate(const Digits &digits, int index);
/// The shortest list with the same meaning.
Digits simplify(const Digits &digits);

/// Without warp digits, every warp holds a whole tile of its own.
struct RegisterLayout {
  Digits reg, lane, warp;

  RegisterLayout() = default;
  /// Simplifies the digits, so that equal layouts compare equal.
  RegisterLayout(const Digits &reg, const Digits &lane, const Digits &warp);

  int getNumRegisters() const { return countIndices(reg); }
  int getNumWarps() const { return countIndices(warp); }
  Coord getShape() const;
  Coord getCoord(int regIndex, int laneIndex, int warpIndex) const;
  /// The register that lies `offset` away from register 0.
  std::optional<int> findRegister(Coord offset) const;

  /// How many consecutive registers are neighbours along `dim`, in groups
  /// that start at a multiple of their size: a power of two up to `limit`.
  int getVectorWidth(int dim, int limit) const;

  /// The part of one warp's share that has `shape` and starts at its origin.
  /// Fails if that rectangle is not a whole number of registers.
  std::optional<RegisterLayout> sliceWarp(Coord shape) const;

  /// What is left once the elements along `dim` are combined: the threads that
  /// held them all hold the result. With `keepsWarps`, each warp along `dim`
  /// has a result of its own.
  RegisterLayout reduce(int dim, bool keepsWarps = false) const;

  /// The layout of one element for each `block` of this one. The threads that
  /// held any part of a block all hold that element. Fails if a block is not a
  /// whole number of digits.
  std::optional<RegisterLayout> coarsen(Coord block) const;

  /// The words, of `perWord` elements along `dim` each, that a factor in this
  /// layout is unpacked from. Fails unless it is one of the tensor cores' for
  /// 16 bits, and covers whole runs of four words.
  std::optional<RegisterLayout> pack(int dim, int perWord) const;

  /// Whether a thread that holds column c also holds c ^ `distance` of that
  /// row.
  bool holdsPairs(int distance) const;

  /// Says what is wrong unless the digits cover a rectangle exactly once.
  std::optional<std::string> findError() const;

  /// "reg = [2:col*1, 2:row*8], lane = [4:col*2, 8:row*1], warp = [2:*]"
  std::string str() const;

  bool operator==(const RegisterLayout &other) const {
    return reg == other.reg && lane == other.lane && warp == other.warp;
  }
  bool operator!=(const RegisterLayout &other) const {
    return !(*this == other);
  }
};

/// Packed elements are interleaved within runs of four words, so that a word
/// holds what one thread gives to the tensor cores. Neighbours along K lie 16
/// bits apart, where one instruction converts both. With eight to a word:
///
///     bits      0   4   8  12  16  20  24  28
///     word 0    0   8  16  24   1   9  17  25
///     word 1    2  10  18  26   3  11  19  27   ...
constexpr int kWordsPerRun = 4;
struct PackedPlace {
  int64_t word;
  int firstBit;
};
constexpr PackedPlace findPackedPlace(int64_t k, int perWord) {
  int run = kWordsPerRun * perWord, inRun = k % run;
  return {k / run * kWordsPerRun + inRun % 8 / 2,
          inRun % 2 * 16 + inRun / 8 * (32 / perWord)};
}

/// A layout for moving a tile to or from memory that is contiguous along
/// `dim`. Each thread holds blocks of `block` elements. Up to `lanesAlongDim`
/// consecutive lanes follow each other along `dim`. Threads that the tile has
/// no work for are broadcast.
RegisterLayout getBlockedLayout(Coord shape, int dim, Coord block, int numWarps,
                                int lanesAlongDim = kWarpSize);

/// The layout with vectors of up to `width` along `dim` that results from
/// trading as few lane bits as possible for register bits.
RegisterLayout widenByExchange(const RegisterLayout &layout, int dim,
                               int width);

} // namespace tilegemm

#endif // TILEGEMM_LAYOUT_LAYOUT_H
