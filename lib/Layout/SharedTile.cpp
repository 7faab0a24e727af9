//===- SharedTile.cpp - Tiles in shared memory ----------------------------===//

#include "tilegemm/Layout/SharedTile.h"

#include <algorithm>

using namespace tilegemm;

int SharedTile::getPanelWidth() const {
  return (layout.swizzleBytes ? layout.swizzleBytes : getRowBytes()) /
         elementBytes;
}

int SharedTile::getRowPitch() const {
  return getPanelWidth() * elementBytes + layout.paddingBytes;
}

int SharedTile::getAlignment() const {
  // A swizzle repeats after eight rows; TMA needs 128 bytes in any case.
  return std::max(128, 8 * layout.swizzleBytes);
}

int SharedTile::getSizeInBytes() const {
  int bytes = shape[layout.contiguousDim] / getPanelWidth() * getPanelBytes();
  return roundUp(bytes, getAlignment());
}

int SharedTile::getUnswizzledOffset(Coord coord) const {
  int along = coord[layout.contiguousDim];
  int row = coord[1 - layout.contiguousDim];
  return along / getPanelWidth() * getPanelBytes() + row * getRowPitch() +
         along % getPanelWidth() * elementBytes;
}

int SharedTile::getSwizzleMask() const {
  return layout.swizzleBytes ? layout.swizzleBytes - kMaxVectorBytes : 0;
}

int SharedTile::getOffset(Coord coord) const {
  int offset = getUnswizzledOffset(coord);
  return offset ^ ((offset >> kSwizzleShift) & getSwizzleMask());
}

std::optional<std::string> SharedTile::findError() const {
  int swizzle = layout.swizzleBytes;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return "a swizzle spans 32, 64 or 128 bytes, not " +
           std::to_string(swizzle);
  if (swizzle && layout.paddingBytes)
    return "a tile is swizzled or padded, not both";
  if (layout.paddingBytes < 0 || layout.paddingBytes > 128 ||
      layout.paddingBytes % elementBytes != 0)
    return "the padding must be a whole number of elements and at most 128 "
           "bytes, not " +
           std::to_string(layout.paddingBytes) + " bytes";
  if (swizzle && (getRowBytes() % swizzle != 0 || getNumRows() % 8 != 0))
    return "a swizzle of " + std::to_string(swizzle) +
           " bytes needs a multiple of 8 rows of a multiple of that size, "
           "not " +
           std::to_string(getNumRows()) + " rows of " +
           std::to_string(getRowBytes()) + " bytes";
  return std::nullopt;
}

PackedTiles tilegemm::packTiles(const std::vector<SharedTile> &tiles) {
  PackedTiles packed;
  for (const SharedTile &tile : tiles) {
    packed.offsets.push_back(roundUp(packed.bytes, tile.getAlignment()));
    packed.bytes = packed.offsets.back() + tile.getSizeInBytes();
    packed.alignment = std::max(packed.alignment, tile.getAlignment());
  }
  packed.bytes = roundUp(packed.bytes, packed.alignment);
  return packed;
}

int tilegemm::getWidestSwizzle(int rowBytes) {
  for (int swizzle : {128, 64, 32})
    if (rowBytes % swizzle == 0)
      return swizzle;
  return 0;
}

std::optional<SharedTile> tilegemm::getTmaBox(const SharedTile &tile,
                                              int numSharers) {
  int dim = tile.layout.contiguousDim, width = tile.getPanelWidth();
  if (tile.layout.paddingBytes || tile.getRowPitch() % kMaxVectorBytes ||
      width > kMaxTmaExtent)
    return std::nullopt;

  // Sharers take whole panels if they can, and else groups of rows.
  int rows = tile.getNumRows();
  if (tile.shape[dim] / width % numSharers != 0) {
    if (rows % numSharers != 0)
      return getTmaBox(tile, 1);
    rows /= numSharers;
  }
  for (int boxRows = std::min(rows, kMaxTmaExtent); boxRows > 0; --boxRows) {
    SharedTile box{Coord::along(dim, width, boxRows), tile.elementBytes,
                   tile.layout};
    if (rows % boxRows == 0 && (box.shape == tile.shape ||
                                box.getPanelBytes() % box.getAlignment() == 0))
      return box;
  }
  return numSharers > 1 ? getTmaBox(tile, 1) : std::nullopt;
}
