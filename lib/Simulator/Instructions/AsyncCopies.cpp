//===- AsyncCopies.cpp - cp.async and TMA ---------------------------------===//

#include "../Accessor.h"
#include "../TensorMap.h"
#include "Instructions.h"
#include "MBarriers.h"

namespace tilegemm::simulator {

/// Copies `size` bytes, and fills up to `paddedSize` with zeros. Copies happen
/// when they are issued: the checks see to it that nobody can tell.
static void copyAndPad(Location to, Location from, uint64_t size,
                       uint64_t paddedSize) {
  constexpr uint64_t wordBytes = sizeof(uint64_t);
  for (uint64_t at = 0; at < paddedSize; at += wordBytes) {
    unsigned valid = at < size ? std::min(size - at, wordBytes) : 0;
    (to + at).store(valid ? (from + at).load(valid) : 0,
                    std::min(paddedSize - at, wordBytes),
                    valid ? (from + at).getUndefined(valid) : 0);
  }
}

static Semantics decodeCopy(Decoder &d) {
  d.requireTarget(80);
  bool bypassesL1 = d.expectOneOf({"ca", "cg"});
  d.ignoreCacheHints();
  d.require(d.takeSpace() == Space::Shared && d.takeSpace() == Space::Global,
            "expected .shared.global");
  Address to = d.address(), from = d.address();
  uint64_t size = d.constant();
  d.require(size == 16 || (!bypassesL1 && (size == 4 || size == 8)),
            "the size must be 16 or, with .ca, 4 or 8");
  bool ignores = d.peekPredicate();
  std::optional<Row> limit;
  if (d.countOperandsLeft())
    limit = d.use();
  return [=](Warp &warp, LaneMask lanes) {
    Accessor accessor(warp, Access::Async);
    BankConflicts conflicts;
    for (int lane : Lanes(lanes)) {
      uint32_t valid = limit ? warp.getControl(*limit, lane) : size;
      if (ignores)
        valid = valid & 1 ? 0 : size;
      if (valid > size)
        return warp.fail(fault::illegal, laneBit(lane),
                         concat("cannot read ", valid, " of ", size, " bytes"));
      Location target = locate(warp, lane, Space::Shared,
                               warp.getAddress(to, lane), size, size);
      Location source;
      if (valid)
        source = locate(warp, lane, Space::Global, warp.getAddress(from, lane),
                        valid, size);
      accessor.setThread(lane, Track::Copy);
      if (warp.failed() || (valid && !accessor.read(source, valid)) ||
          !accessor.write(target, size))
        return;
      copyAndPad(target, source, valid, size);
      conflicts.add(lane, target);
    }
    conflicts.count(warp, size);
  };
}

static Semantics commitGroups(std::vector<Track> tracks) {
  return [=](Warp &warp, LaneMask lanes) {
    for (Track track : tracks)
      warp.ordering.commit(track, lanes);
  };
}

static Semantics decodeWaitGroup(Decoder &d, std::vector<Track> tracks) {
  uint64_t pending = d.constant();
  return [=](Warp &warp, LaneMask lanes) {
    for (Track track : tracks)
      warp.ordering.waitForGroups(track, lanes, pending);
  };
}

static void waitForAllCopies(Warp &warp, LaneMask lanes) {
  warp.ordering.commit(Track::Copy, lanes);
  warp.ordering.waitForGroups(Track::Copy, lanes, 0);
}

namespace {
/// What one thread's bulk copy moves.
struct BulkPlan {
  /// Where it starts in shared memory.
  Location shared;
  /// Their offsets count from the start of the block's shared memory.
  std::vector<Piece> pieces;
  bool roundsToTF32 = false;
};

/// The operands of cp.async.bulk and cp.async.bulk.tensor.
struct BulkCopy {
  void decodeGlobal(Decoder &d) { global = d.address(rank, &coordinates); }
  bool planBox(Warp &warp, int lane, BulkPlan &plan) const;
  bool makePlan(Warp &warp, int lane, BulkPlan &plan) const;
  void load(Warp &warp, int lane, const BulkPlan &plan) const;
  void store(Warp &warp, int lane, const BulkPlan &plan) const;

  /// 0 without a tensor map.
  unsigned rank = 0;
  bool isStore = false;
  Space sharedSpace = Space::Shared;
  Address shared, global, barrier;
  std::vector<Row> coordinates;
  Row size = sinkRow;
  std::optional<Row> multicastMask;
};
} // namespace

bool BulkCopy::planBox(Warp &warp, int lane, BulkPlan &plan) const {
  auto fail = [&](const char *kind, const std::string &message) {
    warp.fail(kind, laneBit(lane), message);
    return false;
  };
  Location location =
      locate(warp, lane, Space::Generic, warp.getAddress(global, lane),
             sizeof(runtime::TensorMap), /*alignment=*/64);
  if (!location)
    return false;
  if (location.region->space != Space::Param &&
      location.region->space != Space::Global)
    return fail(fault::illegal,
                "a tensor map cannot be at " + location.describe());
  std::optional<runtime::TensorMapDescription> map =
      decodeTensorMap(location.bytes());
  if (!map || map->rank != rank)
    return fail(fault::illegal, concat("there is no tensor map of rank ", rank,
                                       " at ", location.describe()));

  Coordinates origin = {};
  for (unsigned i = 0; i < rank; ++i) {
    origin[i] = int32_t(warp.getControl(coordinates[i], lane));
    if (isStore && origin[i] < 0)
      return fail(fault::illegal, "a store cannot start at a negative index");
  }
  if (origin[0] * getSizeInBytes(map->element) % pieceBytes)
    return fail(fault::misaligned,
                concat("the box starts at index ", origin[0],
                       ", which is not a multiple of 16 bytes"));
  if (map->swizzleBytes > map->box[0] * getSizeInBytes(map->element))
    return fail(fault::illegal,
                "a box that is narrower than its swizzle is not supported");
  plan.shared = locate(warp, lane, sharedSpace, warp.getAddress(shared, lane),
                       getBoxBytes(*map), 128);
  if (!plan.shared)
    return false;
  plan.pieces = splitBox(*map, origin, plan.shared.offset);
  plan.roundsToTF32 = map->element == runtime::TensorMapElement::TFloat32;
  return true;
}

bool BulkCopy::makePlan(Warp &warp, int lane, BulkPlan &plan) const {
  if (rank)
    return planBox(warp, lane, plan);
  uint32_t bytes = warp.getControl(size, lane);
  if (bytes % pieceBytes)
    warp.fail(fault::misaligned, laneBit(lane),
              concat(bytes, " bytes is not a multiple of 16"));
  plan.shared = locate(warp, lane, sharedSpace, warp.getAddress(shared, lane),
                       bytes, pieceBytes);
  uint64_t start = warp.getAddress(global, lane);
  for (uint32_t i = 0; i < bytes && !warp.failed(); i += pieceBytes)
    plan.pieces.push_back({plan.shared.offset + i, start + i, pieceBytes});
  return !warp.failed();
}

static Location locatePiece(Warp &warp, int lane, const Region &shared,
                            const Piece &piece) {
  return locate(warp, lane, Space::SharedCluster,
                shared.base + piece.sharedOffset, pieceBytes, pieceBytes);
}

static void roundToTF32(Location piece) {
  for (unsigned at = 0; at < pieceBytes; at += 4) {
    Location word = piece + at;
    word.store(tf32Type.encode(f32Type.decode(word.load(4))), 4,
               word.getUndefined(4));
  }
}

void BulkCopy::load(Warp &warp, int lane, const BulkPlan &plan) const {
  std::deque<Block> &blocks = warp.block.cluster.blocks;
  Location signal = locateMBarrier(warp, lane, sharedSpace, barrier);
  uint32_t ranks = multicastMask
                       ? uint16_t(warp.getControl(*multicastMask, lane))
                       : laneBit(plan.shared.region->block->rank);
  if (!ranks || ranks >> blocks.size())
    warp.fail(fault::outOfBounds, laneBit(lane),
              concat("the multicast mask ", Hex{ranks},
                     " does not fit a cluster of ", blocks.size()));
  if (signal.region != plan.shared.region)
    warp.fail(fault::barrierMisuse, laneBit(lane),
              "the mbarrier is not in the block that gets the data");
  if (warp.failed())
    return;

  Accessor accessor(warp, Access::Async | Access::AsyncProxy);
  for (int targetRank : Lanes(ranks)) {
    Region &region = blocks[targetRank].shared;
    MBarrier *mbarrier = findMBarrier(warp, lane, {&region, signal.offset});
    if (!mbarrier)
      return;
    accessor.setThread(lane, mbarrier->getEnd(mbarrier->phase));
    for (const Piece &piece : plan.pieces) {
      Location target = locatePiece(warp, lane, region, piece), source;
      if (piece.validBytes)
        source = locate(warp, lane, Space::Global, piece.globalAddress,
                        piece.validBytes, pieceBytes);
      // A multicast reads its source once.
      if (source && targetRank == firstLane(ranks))
        accessor.read(source, piece.validBytes);
      if (warp.failed() || !accessor.write(target, pieceBytes))
        return;
      copyAndPad(target, source, piece.validBytes, pieceBytes);
      if (plan.roundsToTF32)
        roundToTF32(target);
    }
    completeBytes(warp, lane, *mbarrier, plan.pieces.size() * pieceBytes);
  }
}

void BulkCopy::store(Warp &warp, int lane, const BulkPlan &plan) const {
  Accessor reader(warp, Access::Async | Access::AsyncProxy), writer = reader;
  reader.setThread(lane, Track::BulkRead);
  writer.setThread(lane, Track::BulkWrite);
  warp.lastBulkStore[lane] = warp.ordering.getNow();
  for (const Piece &piece : plan.pieces) {
    // The hardware clips a store to whole pieces, not to elements.
    if (!piece.validBytes)
      continue;
    Location source = locatePiece(warp, lane, *plan.shared.region, piece);
    Location target = locate(warp, lane, Space::Global, piece.globalAddress,
                             pieceBytes, pieceBytes);
    if (warp.failed() || !reader.read(source, pieceBytes) ||
        !writer.write(target, pieceBytes))
      return;
    if (source.getUndefined(pieceBytes)) {
      warp.noteUndefinedRead(source);
      warp.noteUndefinedStore(lane, target);
    }
    copyAndPad(target, source, pieceBytes, pieceBytes);
  }
  ++warp.launch.memoryVersion;
}

/// What all bulk instructions start with. Gives the rank of the tensor map, or
/// 0 if there is none.
static unsigned takeRank(Decoder &d) {
  d.requireTarget(90);
  d.ignoreCacheHints();
  if (!d.take("tensor"))
    return 0;
  d.take("tile");
  return 1 + d.expectOneOf({"1d", "2d", "3d", "4d", "5d"});
}

static Semantics decodeBulkCopy(Decoder &d) {
  BulkCopy copy;
  copy.rank = takeRank(d);
  Space to = d.takeSpace(), from = d.takeSpace();
  copy.isStore = to == Space::Global;
  copy.sharedSpace = copy.isStore ? from : to;
  d.require(copy.isStore
                ? from == Space::Shared
                : from == Space::Global &&
                      (to == Space::Shared || to == Space::SharedCluster),
            "only copies between global and shared memory are supported");
  d.expect(copy.isStore ? "bulk_group" : "mbarrier::complete_tx::bytes");
  if (copy.isStore)
    copy.decodeGlobal(d);
  copy.shared = d.address();
  if (!copy.isStore)
    copy.decodeGlobal(d);
  if (!copy.rank)
    copy.size = d.use();
  if (!copy.isStore) {
    copy.barrier = d.address();
    if (d.take("multicast::cluster"))
      copy.multicastMask = d.use();
  }
  return [=](Warp &warp, LaneMask lanes) {
    for (int lane : Lanes(lanes)) {
      BulkPlan plan;
      if (!copy.makePlan(warp, lane, plan))
        return;
      if (copy.isStore)
        copy.store(warp, lane, plan);
      else
        copy.load(warp, lane, plan);
    }
  };
}

static Semantics decodeBulkPrefetch(Decoder &d) {
  unsigned rank = takeRank(d);
  d.expect("L2");
  d.expect("global");
  d.address(rank);
  if (!rank)
    d.use();
  return doNothing;
}

void addAsyncCopies(InstructionTable &table) {
  table["cp.async"] = decodeCopy;
  table["cp.async.commit_group"] = [](Decoder &d) {
    d.requireTarget(80);
    return commitGroups({Track::Copy});
  };
  table["cp.async.wait_group"] = [](Decoder &d) {
    return decodeWaitGroup(d, {Track::Copy});
  };
  table["cp.async.wait_all"] = [](Decoder &) -> Semantics {
    return waitForAllCopies;
  };
  table["cp.async.bulk"] = decodeBulkCopy;
  table["cp.async.bulk.prefetch"] = decodeBulkPrefetch;
  table["cp.async.bulk.commit_group"] = [](Decoder &d) {
    return commitGroups({Track::BulkRead, Track::BulkWrite});
  };
  table["cp.async.bulk.wait_group"] = [](Decoder &d) {
    return decodeWaitGroup(d, {Track::BulkRead, Track::BulkWrite});
  };
  table["cp.async.bulk.wait_group.read"] = [](Decoder &d) {
    return decodeWaitGroup(d, {Track::BulkRead});
  };
  table["wgmma.commit_group"] = [](Decoder &d) {
    expectFullWarp(d);
    return commitGroups({Track::Wgmma});
  };
  table["wgmma.wait_group"] = [](Decoder &d) {
    expectFullWarp(d);
    return decodeWaitGroup(d, {Track::Wgmma});
  };
}

} // namespace tilegemm::simulator
