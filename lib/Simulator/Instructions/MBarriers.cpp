//===- MBarriers.cpp - Barriers in shared memory --------------------------===//

#include "MBarriers.h"
#include "../Accessor.h"
#include "Instructions.h"

#include <utility>

namespace tilegemm::simulator {

/// The largest count of arrivals or bytes.
constexpr int64_t maxCount = (1 << 20) - 1;
constexpr unsigned barrierBytes = 8;

static void fail(Warp &warp, const char *kind, LaneMask lanes,
                 const MBarrier &barrier, const std::string &message) {
  warp.fail(
      kind, lanes,
      concat("the mbarrier at ", barrier.location.describe(), " ", message));
}

Location locateMBarrier(Warp &warp, int lane, Space space,
                        const Address &address) {
  return locate(warp, lane, space, warp.getAddress(address, lane), barrierBytes,
                barrierBytes);
}

MBarrier *findMBarrier(Warp &warp, int lane, Location location) {
  if (!location)
    return nullptr;
  Block *block = location.region->block;
  if (!block || !block->mbarriers.count(location.offset)) {
    warp.fail(fault::barrierMisuse, laneBit(lane),
              "no mbarrier has been initialised at " + location.describe());
    return nullptr;
  }
  MBarrier &barrier = block->mbarriers.at(location.offset);
  const Knowledge &knowledge = warp.ordering.getKnowledge(lane);
  if (!warp.ordering.knows(lane, barrier.init.end) &&
      knowledge[Knowledge::InitFenced].findMissing(barrier.init.end))
    fail(warp, fault::barrierMisuse, laneBit(lane), barrier,
         "may not have been initialised yet by " +
             warp.launch.describe(barrier.init));
  else if (!block->numLiveWarps)
    fail(warp, fault::earlyExit, laneBit(lane), barrier,
         "is in a block that has exited");
  return warp.failed() ? nullptr : &barrier;
}

static void completeIfReady(Warp &warp, int lane, MBarrier &barrier) {
  if (std::abs(barrier.pendingBytes) > maxCount)
    return fail(warp, fault::barrierMisuse, laneBit(lane), barrier,
                concat("cannot count ", barrier.pendingBytes, " bytes"));
  if (barrier.pendingArrivals || barrier.pendingBytes)
    return;
  // A parity names a phase only until the next one completes.
  for (auto [wait, convergence] : barrier.waits) {
    wait.end.lanes = barrier.arriving.findNotExecuted(wait.end);
    if (wait.end.lanes && barrier.arriving.findNotExecuted(convergence))
      return fail(warp, fault::phaseHazard, laneBit(lane), barrier,
                  "may complete a phase before the last one is seen by " +
                      warp.launch.describe(wait));
  }
  barrier.waits.clear();
  barrier.arriving[Knowledge::Visible].add(barrier.getEnd(barrier.phase++));
  barrier.completed = barrier.arriving;
  barrier.pendingArrivals = barrier.expectedArrivals;
  ++warp.launch.memoryVersion;
}

void completeBytes(Warp &warp, int lane, MBarrier &barrier, uint64_t bytes) {
  barrier.lastCopy = {barrier.getEnd(barrier.phase), warp.getThread(lane),
                      warp.getPc()};
  barrier.pendingBytes -= bytes;
  completeIfReady(warp, lane, barrier);
}

static void arrive(Warp &warp, int lane, MBarrier &barrier, uint32_t count,
                   const Knowledge &released) {
  if (count > barrier.pendingArrivals)
    return fail(warp, fault::barrierMisuse, laneBit(lane), barrier,
                concat("gets more than its ", barrier.expectedArrivals,
                       " arrival(s) in phase ", barrier.phase, ", which has ",
                       barrier.pendingBytes, " bytes pending"));
  barrier.arriving.join(released);
  barrier.pendingArrivals -= count;
  completeIfReady(warp, lane, barrier);
}

namespace {
/// The operand that names an mbarrier.
struct BarrierOperand {
  /// The scope is not checked: the hardware needs none within a cluster.
  explicit BarrierOperand(Decoder &d) : space(d.takeSpace()) {
    d.requireTarget(80);
    d.expect("b64");
    takeScope(d);
    address = d.address();
  }

  /// Calls `use(lane, barrier)` until there is a fault.
  template <typename Use>
  void forEachLane(Warp &warp, LaneMask lanes, Use use) const {
    for (int lane : Lanes(lanes)) {
      Location location = locateMBarrier(warp, lane, space, address);
      MBarrier *barrier = findMBarrier(warp, lane, location);
      if (!barrier)
        return;
      visit(warp, lane, location, /*isWrite=*/true,
            barrier->getEnd(barrier->phase));
      use(lane, *barrier);
    }
  }

  Space space;
  Address address;
};
} // namespace

static Semantics decodeInit(Decoder &d) {
  BarrierOperand operand(d);
  Row countRow = d.use();
  return [=](Warp &warp, LaneMask lanes) {
    Cluster &cluster = warp.block.cluster;
    Accessor accessor(warp, Access::Barrier);
    for (int lane : Lanes(lanes)) {
      Location location =
          locateMBarrier(warp, lane, operand.space, operand.address);
      uint32_t count = warp.getControl(countRow, lane);
      if (location.region != &warp.block.shared || !count || count > maxCount)
        return warp.fail(fault::barrierMisuse, laneBit(lane),
                         concat("an mbarrier is in the block's shared memory, "
                                "and counts 1 to ",
                                maxCount, " arrivals"));
      accessor.setThread(lane);
      accessor.write(location, barrierBytes);
      if (cluster.mbarrierLane == warpSize) {
        cluster.mbarrierAgent = warp.launch.nextBarrierAgent++;
        cluster.mbarrierLane = 0;
      }
      warp.block.mbarriers[location.offset] = {location,
                                               cluster.mbarrierAgent,
                                               cluster.mbarrierLane++,
                                               accessor.getAccess(),
                                               count,
                                               count};
    }
  };
}

static Semantics decodeInvalidate(Decoder &d) {
  BarrierOperand operand(d);
  return [=](Warp &warp, LaneMask lanes) {
    Accessor accessor(warp, Access::Invalidation);
    operand.forEachLane(warp, lanes, [&](int lane, MBarrier &barrier) {
      Location location = barrier.location;
      accessor.setThread(lane);
      accessor.write(location, barrierBytes);
      location.region->block->mbarriers.erase(location.offset);
    });
  };
}

static Semantics decodeArrive(Decoder &d) {
  bool expectsBytes = d.take("expect_tx");
  bool isRelaxed = d.takeOneOf({"release", "relaxed"}) == 1;
  Row state = d.def();
  BarrierOperand operand(d);
  std::optional<Row> amount;
  if (expectsBytes || d.countOperandsLeft())
    amount = d.use();
  return [=](Warp &warp, LaneMask lanes) {
    operand.forEachLane(warp, lanes, [&](int lane, MBarrier &barrier) {
      uint32_t count = amount ? warp.getControl(*amount, lane) : 1;
      if (expectsBytes)
        barrier.pendingBytes += std::exchange(count, 1);
      warp[state][lane] = barrier.phase;
      arrive(warp, lane, barrier, count,
             isRelaxed ? warp.ordering.releaseRelaxed(laneBit(lane))
                       : warp.ordering.release(laneBit(lane)));
    });
  };
}

static Semantics decodeCountBytes(Decoder &d, int sign) {
  d.take("relaxed");
  BarrierOperand operand(d);
  Row bytes = d.use();
  return [=](Warp &warp, LaneMask lanes) {
    operand.forEachLane(warp, lanes, [&](int lane, MBarrier &barrier) {
      barrier.pendingBytes +=
          sign * int64_t(uint32_t(warp.getControl(bytes, lane)));
      completeIfReady(warp, lane, barrier);
    });
  };
}

/// An arrival once the thread's cp.async so far are complete.
static Semantics decodeCopyArrive(Decoder &d) {
  bool counts = d.take("noinc");
  BarrierOperand operand(d);
  return [=](Warp &warp, LaneMask lanes) {
    operand.forEachLane(warp, lanes, [&](int lane, MBarrier &barrier) {
      Knowledge released = warp.ordering.release(laneBit(lane)).relax();
      for (auto view : {Knowledge::Visible, Knowledge::ArrivedCopies})
        released[view].add(warp.ordering.stamp(Track::Copy, laneBit(lane)));
      arrive(warp, lane, barrier, counts, released);
    });
  };
}

/// The wait has seen the current phase's predecessor complete. In another order
/// it must not have been able to see an older phase of the same parity.
static void finishWait(Warp &warp, LaneMask lanes, MBarrier &barrier) {
  for (int lane : Lanes(lanes)) {
    Time known = warp.ordering.getKnowledge(lane)[Knowledge::Visible].getTime(
        barrier.agent, barrier.lane);
    if (known + 1 < barrier.phase)
      return fail(warp, fault::phaseHazard, laneBit(lane), barrier,
                  concat("has completed ", barrier.phase,
                         " phases, but the wait could also pass after ",
                         barrier.phase - 2));
  }
  warp.ordering.acquire(lanes, barrier.completed);
  barrier.waits.push_back({{warp.ordering.stamp(Track::Thread, lanes),
                            warp.getThread(0), warp.getPc()},
                           warp.ordering.stamp(Track::Convergence, lanes)});
}

static Semantics decodeWait(Decoder &d) {
  d.take("parity");
  d.take("acquire");
  Row result = d.def();
  BarrierOperand operand(d);
  // Without .parity this is an arrival's state, which is its phase.
  Row parity = d.use();
  if (d.countOperandsLeft())
    d.use();
  return [=](Warp &warp, LaneMask lanes) {
    std::map<uint64_t, LaneMask> passed;
    const MBarrier *pending = nullptr;
    operand.forEachLane(warp, lanes, [&](int lane, MBarrier &barrier) {
      if (barrier.location.region != &warp.block.shared)
        return fail(warp, fault::barrierMisuse, laneBit(lane), barrier,
                    "is in another block, and cannot be waited for");
      if ((warp.getControl(parity, lane) ^ barrier.phase) & 1)
        passed[barrier.location.offset] |= laneBit(lane);
      else
        pending = &barrier;
    });
    if (passed.empty() && pending && warp.poll(pending->location.offset))
      return warp.stall([&] {
        return concat("waits for phase ", pending->phase,
                      " of the mbarrier at ", pending->location.describe(),
                      ", which has ", pending->pendingArrivals,
                      " arrival(s) and ", pending->pendingBytes,
                      " bytes pending");
      });
    for (int lane : Lanes(lanes))
      warp[result][lane] = false;
    for (auto [offset, group] : passed) {
      finishWait(warp, group, warp.block.mbarriers.at(offset));
      for (int lane : Lanes(group))
        warp[result][lane] = true;
    }
  };
}

void addMBarriers(InstructionTable &table) {
  table["mbarrier.init"] = decodeInit;
  table["mbarrier.inval"] = decodeInvalidate;
  table["mbarrier.arrive"] = decodeArrive;
  table["mbarrier.expect_tx"] = [](Decoder &d) {
    return decodeCountBytes(d, 1);
  };
  table["mbarrier.complete_tx"] = [](Decoder &d) {
    return decodeCountBytes(d, -1);
  };
  table["mbarrier.try_wait"] = table["mbarrier.test_wait"] = decodeWait;
  table["cp.async.mbarrier.arrive"] = decodeCopyArrive;
}

} // namespace tilegemm::simulator
