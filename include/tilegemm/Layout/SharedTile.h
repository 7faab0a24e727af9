//===- SharedTile.h - Tiles in shared memory --------------------*- C++ -*-===//
//
// A swizzled tile is cut along its contiguous dimension into panels that are
// `swizzleBytes` wide and follow each other in memory. Within a panel, the
// index of each 16-byte chunk is XORed with the index of its 128-byte line.
// TMA and wgmma know this arrangement. With 128 bytes:
//
//     row 0    0 1 2 3 4 5 6 7
//     row 1    1 0 3 2 5 4 7 6      Eight rows of one chunk
//     row 2    2 3 0 1 6 7 4 5      lie in eight different banks.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LAYOUT_SHAREDTILE_H
#define TILEGEMM_LAYOUT_SHAREDTILE_H

#include "tilegemm/Layout/Layout.h"

namespace tilegemm {

constexpr int kMbarrierBytes = 8;
/// Of a box, along each dimension.
constexpr int kMaxTmaExtent = 256;

struct SharedLayout {
  int contiguousDim = kCol;
  /// 0, 32, 64 or 128.
  int swizzleBytes = 0;
  /// Unused bytes after each row, if there is no swizzle.
  int paddingBytes = 0;

  bool operator==(const SharedLayout &other) const {
    return contiguousDim == other.contiguousDim &&
           swizzleBytes == other.swizzleBytes &&
           paddingBytes == other.paddingBytes;
  }
};

/// A "row" here runs along the contiguous dimension, whichever that is.
struct SharedTile {
  Coord shape;
  int elementBytes;
  SharedLayout layout;

  int getNumRows() const { return shape[1 - layout.contiguousDim]; }
  int getRowBytes() const { return shape[layout.contiguousDim] * elementBytes; }
  /// In elements. Without a swizzle, the whole tile is one panel.
  int getPanelWidth() const;
  /// Bytes from one row of a panel to the next.
  int getRowPitch() const;
  int getPanelBytes() const { return getNumRows() * getRowPitch(); }

  /// What the tile's address must be a multiple of.
  int getAlignment() const;
  /// A multiple of the alignment.
  int getSizeInBytes() const;

  int getUnswizzledOffset(Coord coord) const;
  /// The bits of an offset that the swizzle flips; it takes them from
  /// `offset >> kSwizzleShift`.
  int getSwizzleMask() const;
  static constexpr int kSwizzleShift = 3;
  int getOffset(Coord coord) const;

  std::optional<std::string> findError() const;
};

/// Tiles that follow each other in memory, as in a stage of a ring.
struct PackedTiles {
  std::vector<int> offsets;
  int alignment = 1;
  /// A multiple of the alignment, so that the whole can be repeated.
  int bytes = 0;
};
PackedTiles packTiles(const std::vector<SharedTile> &tiles);

/// The widest swizzle that divides `rowBytes`, or 0 if none does.
int getWidestSwizzle(int rowBytes);

/// The largest box that gives each of `numSharers` blocks an equal part of the
/// tile, or else the box for one block. Fails if TMA cannot address the tile.
std::optional<SharedTile> getTmaBox(const SharedTile &tile, int numSharers);

} // namespace tilegemm

#endif // TILEGEMM_LAYOUT_SHAREDTILE_H
