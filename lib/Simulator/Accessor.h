//===- Accessor.h - Checks the accesses of one instruction ------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SIMULATOR_ACCESSOR_H
#define TILEGEMM_LIB_SIMULATOR_ACCESSOR_H

#include "Machine.h"

namespace tilegemm::simulator {

/// The bytes at `address`, or null after a fault.
Location locate(Warp &warp, int lane, Space space, uint64_t address,
                uint64_t size, uint64_t alignment);

/// Checks that the block which owns `location` is there to be accessed, and
/// makes it check at its exit that the access is over.
void visit(Warp &warp, int lane, Location location, bool isWrite,
           std::optional<Stamp> phaseEnd = std::nullopt);

/// Checks accesses of one kind against the past ones, and records them.
class Accessor {
public:
  /// `flags` are those of Access.
  Accessor(Warp &warp, uint8_t flags) : warp(warp), flags(flags) {}

  /// The accesses from now on are by `lane`, and over at `end`.
  void setThread(int lane, Stamp end);
  void setThread(int lane, Track track = Track::Thread) {
    setThread(lane, warp.ordering.stamp(track, laneBit(lane)));
  }
  /// They are by the warp as a whole, which knows `knowledge`.
  void setWarp(const Knowledge &knowledge, Track track);

  const Access &getAccess() const { return access; }

  /// These return false after a fault.
  bool read(Location location, uint64_t size);
  /// Threads of one block may race to write the value that is already there.
  bool write(Location location, uint64_t size, bool changesValue = true);

private:
  bool check(Location location, uint64_t size, bool changesValue);
  bool checkGlobal(Location location, uint64_t size);
  bool checkLastWrite(const Access &write, Location location,
                      bool changesValue);
  bool isReadBeforeShuffle(const Access &earlier, Location location) const;
  bool checkList(const Shadow::Cell &cell, Location location);
  /// The lanes of `stamp` that are not ordered before this access.
  LaneMask findUnordered(const Stamp &stamp) const;
  bool lacksProxyFence(const Access &earlier, Location location) const;
  bool reportProxyFence(const Access &earlier, Location location);
  bool reportConflict(Access earlier, Location location);
  bool report(const char *kind, Location location, const std::string &why);

  Warp &warp;
  const uint8_t flags;
  Access access;
  int lane = 0;
  bool isWholeWarp = false;
  const Knowledge *knowledge = nullptr;
  /// Neighbouring cells mostly have the same writer.
  Stamp lastOrderedWrite;
  /// Neighbouring lanes mostly have the same knowledge.
  const Knowledge *lastAfterPreviousGrid = nullptr;
};

/// Counts the extra passes that the shared memory needs when each lane that was
/// added accesses `size` bytes at its location.
class BankConflicts {
public:
  void add(int lane, Location location) {
    if (location.region->space != Space::Shared)
      return;
    lanes |= laneBit(lane);
    offsets[lane] = location.offset;
  }
  void count(Warp &warp, unsigned size) const;

private:
  LaneMask lanes = 0;
  std::array<uint32_t, warpSize> offsets;
};

} // namespace tilegemm::simulator

#endif // TILEGEMM_LIB_SIMULATOR_ACCESSOR_H
