//===- LoadsAndStores.cpp - ld, st, atomics, ldmatrix and stmatrix --------===//

#include "../Accessor.h"
#include "Instructions.h"
#include "MBarriers.h"

namespace tilegemm::simulator {

namespace {
/// How an access takes part in synchronisation.
struct MemoryOrder {
  MemoryOrder(Decoder &d, bool isAtomic) {
    bool both = d.take("acq_rel");
    acquires = both || d.take("acquire");
    releases = both || d.take("release");
    isStrong = d.takeOneOf({"relaxed", "volatile"}) || acquires || releases ||
               isAtomic;
    scope = takeScope(d).value_or(Scope::Device);
  }

  /// Calls `use` with each Scope that the access reaches, and its signal's key.
  template <typename Use>
  void forEachSignal(Warp &warp, Location location, Use use) const {
    uint64_t address = location.region->base + location.offset;
    use(Scope::Cluster, std::pair(address, warp.block.cluster.index));
    if (scope == Scope::Device && location.region->space == Space::Global)
      use(Scope::Device, std::pair(address, std::nullopt));
  }

  void afterRead(Warp &warp, int lane, Location location) const {
    forEachSignal(warp, location, [&](Scope reach, auto key) {
      auto signal = warp.launch.signals.find(key);
      if (signal == warp.launch.signals.end())
        return;
      if (acquires)
        warp.ordering.acquire(laneBit(lane), signal->second);
      else
        warp.ordering.observe(lane, reach, signal->second);
    });
  }

  /// An atomic `continues` what the writes before it have released.
  void afterWrite(Warp &warp, int lane, Location location,
                  bool continues) const {
    forEachSignal(warp, location, [&](Scope reach, auto key) {
      Knowledge released = releases ? warp.ordering.release(laneBit(lane))
                                    : warp.ordering.getFenced(lane, reach);
      if (!continues)
        warp.launch.signals.erase(key);
      if (!released.sharesStorageWith(Knowledge()))
        warp.launch.signals[key].join(released);
    });
  }

  bool isStrong, acquires, releases;
  Scope scope;
};

/// What ld, st and the atomics have in common.
struct Transfer {
  Transfer(Decoder &d, bool isAtomic)
      : order(d, isAtomic), space(d.takeSpace()), type(d.takeType()) {
    d.ignoreCacheHints();
    d.instruction.tracksUndefined = true;
    count = 1 << (d.takeOneOf({"v2", "v4", "v8"}).value_or(-1) + 1);
    size = count * type.bytes();
    d.require(size <= 32, "the vector is too wide");
    flags = (order.isStrong ? Access::Strong : 0) |
            (d.take("nc") ? Access::NonCoherent : 0);
  }

  /// Calls `transfer(lane, location, accessor)` until there is a fault.
  template <typename Body>
  void forEachLane(Warp &warp, LaneMask lanes, Body transfer) const {
    Accessor accessor(warp, flags);
    BankConflicts conflicts;
    for (int lane : Lanes(lanes)) {
      Location location =
          locate(warp, lane, space, warp.getAddress(address, lane), size, size);
      if (warp.failed())
        return;
      accessor.setThread(lane);
      conflicts.add(lane, location);
      transfer(lane, location, accessor);
    }
    conflicts.count(warp, size);
  }

  /// Whether the warp spins on memory that nobody changes.
  bool stallsInSpin(Warp &warp, LaneMask lanes) const {
    uint64_t polled = warp.getAddress(address, firstLane(lanes));
    if (!warp.poll(polled))
      return false;
    warp.stall([&] {
      return concat("spins on ", getName(space), " address ", Hex{polled});
    });
    return true;
  }

  MemoryOrder order;
  Space space;
  Type type;
  unsigned count, size;
  uint8_t flags;
  Address address;
};
} // namespace

static Semantics decodeLoad(Decoder &d) {
  Transfer t(d, /*isAtomic=*/false);
  std::vector<Row> rows = d.defs(t.count);
  t.address = d.address();
  return [=](Warp &warp, LaneMask lanes) {
    if (t.order.isStrong && t.stallsInSpin(warp, lanes))
      return;
    unsigned bytes = t.type.bytes();
    t.forEachLane(warp, lanes, [&](int lane, Location from, Accessor &access) {
      access.read(from, t.size);
      for (unsigned i = 0; i < t.count; ++i) {
        warp.load(rows[i], lane, from + i * bytes, bytes);
        if (t.type.isSigned())
          warp[rows[i]][lane] = t.type.extend(warp[rows[i]][lane]);
      }
      if (t.order.isStrong)
        t.order.afterRead(warp, lane, from);
    });
  };
}

static Semantics decodeStore(Decoder &d) {
  Transfer t(d, /*isAtomic=*/false);
  t.address = d.address();
  std::vector<Row> rows = d.uses(t.count);
  return [=](Warp &warp, LaneMask lanes) {
    unsigned bytes = t.type.bytes();
    t.forEachLane(warp, lanes, [&](int lane, Location to, Accessor &access) {
      bool changed = false;
      for (unsigned i = 0; i < t.count; ++i)
        changed |= warp.store(rows[i], lane, to + i * bytes, bytes);
      access.write(to, t.size, changed);
      if (t.order.isStrong)
        t.order.afterWrite(warp, lane, to, /*continues=*/false);
    });
  };
}

/// A store to another block, which is over when an mbarrier there says so.
static Semantics decodeAsyncStore(Decoder &d) {
  d.requireTarget(90);
  d.take("weak");
  d.expect("mbarrier::complete_tx::bytes");
  Transfer t(d, /*isAtomic=*/false);
  d.require(t.space == Space::SharedCluster && t.type.bytes() >= 4 &&
                t.size <= 16,
            "expected .shared::cluster, and up to 16 bytes in whole words");
  t.flags = Access::Async;
  t.address = d.address();
  std::vector<Row> rows = d.uses(t.count);
  Address signal = d.address();
  return [=](Warp &warp, LaneMask lanes) {
    unsigned bytes = t.type.bytes();
    t.forEachLane(warp, lanes, [&](int lane, Location to, Accessor &access) {
      MBarrier *barrier =
          findMBarrier(warp, lane, locateMBarrier(warp, lane, t.space, signal));
      if (!barrier)
        return;
      if (barrier->location.region != to.region ||
          to.region == &warp.block.shared)
        return warp.fail(
            fault::barrierMisuse, laneBit(lane),
            "the data and the mbarrier must be in one other block");
      access.setThread(lane, barrier->getEnd(barrier->phase));
      for (unsigned i = 0; i < t.count; ++i)
        warp.store(rows[i], lane, to + i * bytes, bytes);
      access.write(to, t.size);
      completeBytes(warp, lane, *barrier, t.size);
    });
  };
}

namespace {
enum class Atomic { Add, And, Or, Xor, Min, Max, Inc, Dec, Exchange, Cas };
} // namespace

static uint64_t apply(Atomic operation, Type type, uint64_t old, uint64_t b,
                      uint64_t c) {
  if (operation == Atomic::Add && type.isFloat()) {
    uint64_t sums = 0;
    for (int shift = 0; shift < type.bits * type.count; shift += type.bits)
      sums |= type.encode(type.decode(old >> shift) + type.decode(b >> shift))
              << shift;
    return sums;
  }
  old = type.extend(old);
  b = type.extend(b);
  bool isBelow = type.isLess(old, b);
  // In the order of Atomic.
  return std::array{old + b,
                    old & b,
                    old | b,
                    old ^ b,
                    isBelow ? old : b,
                    isBelow ? b : old,
                    isBelow ? old + 1 : 0,
                    old == 0 || old > b ? b : old - 1,
                    b,
                    old == b ? c : old}[int(operation)];
}

static Semantics decodeAtomic(Decoder &d, bool hasResult) {
  Transfer t(d, /*isAtomic=*/true);
  auto operation = Atomic(d.expectOneOf(
      {"add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"}));
  d.take("noftz");
  d.require(t.count == 1 && (!t.type.isFloat() || operation == Atomic::Add),
            "this atomic is not supported");
  Row result = hasResult ? d.def() : sinkRow;
  t.address = d.address();
  Row b = d.use(), c = operation == Atomic::Cas ? d.use() : b;
  return [=](Warp &warp, LaneMask lanes) {
    if (hasResult && t.stallsInSpin(warp, lanes))
      return;
    t.forEachLane(warp, lanes, [&](int lane, Location at, Accessor &access) {
      access.write(at, t.size);
      warp.load(sinkRow, lane, at, t.size);
      uint64_t old = warp[sinkRow][lane];
      uint8_t wasUndefined = warp.getUndefined(sinkRow, lane);
      warp[sinkRow][lane] =
          apply(operation, t.type, old, warp[b][lane], warp[c][lane]);
      warp.setUndefined(sinkRow, lane,
                        warp.getUndefined(b, lane) |
                            (operation == Atomic::Exchange ? 0 : wasUndefined));
      warp.store(sinkRow, lane, at, t.size);
      warp[result][lane] = old;
      warp.setUndefined(result, lane, wasUndefined);
      if (hasResult)
        t.order.afterRead(warp, lane, at);
      t.order.afterWrite(warp, lane, at, /*continues=*/true);
    });
  };
}

namespace {
/// ldmatrix and stmatrix. Lane 8i + r gives the address of row r of matrix i.
/// Lane 4r + c holds elements 2c and 2c + 1 of row r, or of column r with
/// .trans.
struct MatrixTransfer {
  explicit MatrixTransfer(Decoder &d) {
    expectFullWarp(d);
    d.expect("m8n8");
    d.expect("b16");
    d.instruction.tracksUndefined = true;
    count = 1 << d.expectOneOf({"x1", "x2", "x4"});
    isTransposed = d.take("trans");
    space = d.takeSpace();
  }

  bool locateRows(Warp &warp, std::array<Location, warpSize> &rows) const {
    BankConflicts conflicts;
    for (int lane = 0; lane < 8 * count; ++lane) {
      rows[lane] =
          locate(warp, lane, space, warp.getAddress(address, lane), 16, 16);
      if (rows[lane] && rows[lane].region != &warp.block.shared)
        warp.fail(fault::outOfBounds, laneBit(lane),
                  rows[lane].describe() + " is not this block's shared memory");
      if (warp.failed())
        return false;
      conflicts.add(lane, rows[lane]);
    }
    conflicts.count(warp, 16);
    return true;
  }

  Location findElement(const std::array<Location, warpSize> &rows, int matrix,
                       int lane, int half) const {
    int row = lane / 4, column = lane % 4 * 2 + half;
    if (isTransposed)
      std::swap(row, column);
    return rows[8 * matrix + row] + 2 * column;
  }

  int count;
  bool isTransposed;
  Space space;
  Address address;
};
} // namespace

static Semantics decodeLoadMatrix(Decoder &d) {
  d.requireTarget(75);
  MatrixTransfer t(d);
  std::vector<Row> results = d.defs(t.count);
  t.address = d.address();
  return [=](Warp &warp, LaneMask) {
    std::array<Location, warpSize> rows;
    if (!t.locateRows(warp, rows))
      return;
    Accessor accessor(warp, 0);
    for (int lane = 0; lane < 8 * t.count; ++lane) {
      accessor.setThread(lane);
      accessor.read(rows[lane], 16);
    }
    for (int matrix = 0; matrix < t.count; ++matrix) {
      Row result = results[matrix];
      for (int lane = 0; lane < warpSize; ++lane) {
        warp.load(sinkRow, lane, t.findElement(rows, matrix, lane, 1), 2);
        warp.load(result, lane, t.findElement(rows, matrix, lane, 0), 2);
        warp[result][lane] |= warp[sinkRow][lane] << 16;
        warp.setUndefined(result, lane,
                          warp.getUndefined(result, lane) |
                              warp.getUndefined(sinkRow, lane) << 2);
      }
    }
  };
}

static Semantics decodeStoreMatrix(Decoder &d) {
  d.requireTarget(90);
  MatrixTransfer t(d);
  t.address = d.address();
  std::vector<Row> values = d.uses(t.count);
  return [=](Warp &warp, LaneMask) {
    std::array<Location, warpSize> rows;
    if (!t.locateRows(warp, rows))
      return;
    Accessor accessor(warp, 0);
    for (int lane = 0; lane < warpSize; ++lane) {
      accessor.setThread(lane);
      for (int matrix = 0; matrix < t.count; ++matrix) {
        Row value = values[matrix];
        warp[sinkRow][lane] = warp[value][lane] >> 16;
        warp.setUndefined(sinkRow, lane, warp.getUndefined(value, lane) >> 2);
        Location low = t.findElement(rows, matrix, lane, 0),
                 high = t.findElement(rows, matrix, lane, 1);
        bool changed = warp.store(value, lane, low, 2);
        changed |= warp.store(sinkRow, lane, high, 2);
        accessor.write(low, t.isTransposed ? 2 : 4, changed);
        if (t.isTransposed)
          accessor.write(high, 2, changed);
      }
    }
  };
}

/// A prefetch never faults.
static Semantics decodePrefetch(Decoder &d) {
  d.takeSpace();
  d.ignoreCacheHints();
  d.takeOneOf({"L1", "L2", "tensormap"});
  d.address();
  return doNothing;
}

static Semantics decodeCreatePolicy(Decoder &d) {
  d.requireTarget(80);
  d.expect("fractional");
  d.expect("b64");
  d.ignoreCacheHints();
  return lanewise(d, d.countOperandsLeft() > 1, [](auto...) { return 0; });
}

void addLoadsAndStores(InstructionTable &table) {
  table["ld"] = decodeLoad;
  table["st"] = decodeStore;
  table["st.async"] = decodeAsyncStore;
  table["atom"] = [](Decoder &d) {
    return decodeAtomic(d, /*hasResult=*/true);
  };
  table["red"] = [](Decoder &d) {
    return decodeAtomic(d, /*hasResult=*/false);
  };
  table["ldmatrix"] = decodeLoadMatrix;
  table["stmatrix"] = decodeStoreMatrix;
  table["prefetch"] = decodePrefetch;
  table["createpolicy"] = decodeCreatePolicy;
}

} // namespace tilegemm::simulator
