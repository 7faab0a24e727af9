//===- Machine.h - Warps, blocks, clusters and a launch ---------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SIMULATOR_MACHINE_H
#define TILEGEMM_LIB_SIMULATOR_MACHINE_H

#include "Ordering.h"
#include "Program.h"
#include "tilegemm/Simulator/Simulator.h"

#include <deque>
#include <random>

namespace tilegemm::simulator {

struct Cluster;
class Launch;

inline uint64_t volume(runtime::Dim3 size) {
  return uint64_t(size[0]) * size[1] * size[2];
}
inline runtime::Dim3 unflatten(uint32_t index, runtime::Dim3 size) {
  return {index % size[0], index / size[0] % size[1],
          index / size[0] / size[1]};
}

struct Counters {
  /// Counted for the whole kernel, and again for its main loops.
  struct Costs {
    uint64_t bankConflicts = 0, blockBarriers = 0, shuffles = 0;
  };

  uint64_t launches = 0, blocks = 0, instructions = 0;
  uint64_t globalBytesRead = 0, globalBytesWritten = 0;
  uint64_t mainLoopIterations = 0;
  Costs all, mainLoop;
};

using LaneValues = std::array<uint64_t, warpSize>;

/// For bar.red: how many threads arrived, and how many with true.
struct Votes {
  uint32_t all = 0, yes = 0;
};

class Warp {
public:
  Warp(Launch &launch, Block &block, uint32_t index);

  /// Executes up to `limit` instructions, and says whether it executed any.
  bool run(unsigned limit);
  /// What each group of its threads waits for, when none can go on.
  std::vector<std::string> explainWaits();

  // The rest is for the instruction being executed.

  LaneValues &operator[](Row row) { return registers[row]; }
  /// The lanes in which a predicate is true.
  LaneMask test(Row predicate, LaneMask lanes);
  /// A value that must be defined, because it steers the instruction.
  uint64_t getControl(Row row, int lane);
  uint64_t getAddress(const Address &address, int lane) {
    return (getControl(address.base, lane) + address.offset) & address.baseMask;
  }

  /// A bit for each byte of the register that comes from uninitialised memory.
  uint8_t getUndefined(Row row, int lane) const {
    return undefined.empty() ? 0 : undefined[row][lane];
  }
  void setUndefined(Row row, int lane, uint8_t bytes) {
    if (bytes && undefined.empty())
      undefined.resize(registers.size());
    if (!undefined.empty())
      undefined[row][lane] = bytes;
  }
  /// Moves up to 8 bytes, with their definedness, out of or into memory. A
  /// store says whether it changed anything.
  void load(Row row, int lane, Location from, unsigned bytes) {
    uint8_t missing = from.getUndefined(bytes);
    registers[row][lane] = from.load(bytes);
    setUndefined(row, lane, missing);
    if (missing)
      noteUndefinedRead(from);
  }
  bool store(Row row, int lane, Location to, unsigned bytes);
  void noteUndefinedRead(Location location) {
    undefinedSource = location;
    undefinedSourcePc = pc;
  }
  /// The launch fails once it ends; see Launch::undefinedStore.
  void noteUndefinedStore(int lane, Location to);

  /// The instruction has done nothing that it may not do again, and is tried
  /// again later. `explain` says what it waits for.
  template <typename Explain>
  void stall(Explain explain) {
    outcome = Outcome::Stalled;
    if (isExplaining)
      waitReason = explain();
  }
  /// Notes a look at memory that another thread may change, and lets the others
  /// run. Says whether the warp has long seen no change, and should stall.
  bool poll(uint64_t address);
  /// Ends the launch. The message names the instruction and the threads.
  void fail(const char *kind, LaneMask lanes, const std::string &message);
  bool failed() const;
  void count(uint64_t Counters::Costs::*cost, uint64_t amount = 1);

  uint32_t getPc() const { return pc; }
  uint32_t getThread(int lane) const { return indexInGrid * warpSize + lane; }

  Launch &launch;
  Block &block;
  const uint32_t index, indexInGrid;
  LaneMask live;
  Ordering ordering;
  Region local;
  LaneMask carries = 0;
  Stamp lastShuffle;

  /// Where the warp is in a bar.sync or bar.red.
  enum class BarrierState { Outside, Asleep, Woken };
  BarrierState barrierState = BarrierState::Outside;
  /// The votes of the barrier that woke it.
  Votes barrierVotes;
  /// How often each thread has arrived at and waited for the cluster's barrier.
  LaneTimes clusterArrivals = {}, clusterWaits = {};
  /// Each thread's last bulk store.
  LaneTimes lastBulkStore = {};
  /// For each row, when a wgmma last started to write it and to read it as A,
  /// and when anything else last touched it. Empty in a kernel without wgmma.
  struct RowHistory {
    Time wgmma = 0, readByWgmma = 0, touched = 0;
  };
  std::vector<RowHistory> rowHistory;
  Time lastWgmmaFence = 0;
  /// What setmaxnreg changes.
  uint32_t registersPerThread;

private:
  /// Threads at the same instruction.
  struct Path {
    uint32_t pc;
    LaneMask lanes;
    bool isResting = false;
  };
  enum class Outcome { Done, Yielded, Stalled };

  bool step(size_t pathIndex);
  std::string explainUndefined(int lane, const std::string &use) const;
  void failUndefined(int lane, const char *use);
  bool hasConverged(const Instruction &instruction, LaneMask present,
                    LaneMask active);
  void checkAccumulators(const Instruction &instruction, LaneMask lanes);
  void propagateUndefined(const Instruction &instruction, LaneMask lanes);
  void addPath(Path path);
  void exit(LaneMask lanes);

  std::vector<LaneValues> registers;
  /// Empty until something is undefined.
  std::vector<std::array<uint8_t, warpSize>> undefined;
  /// The warp's last read of uninitialised memory.
  Location undefinedSource;
  uint32_t undefinedSourcePc = 0;

  /// Sorted by pc. The lowest runs first, which lets threads meet again.
  std::vector<Path> paths;
  uint32_t pc = 0;
  Outcome outcome = Outcome::Done;
  bool isExplaining = false;
  std::string waitReason;
  /// How often each instruction has polled each address in `polledVersion`.
  std::map<std::pair<uint32_t, uint64_t>, unsigned> polls;
  uint64_t polledVersion = 0;
};

/// One of the 16 barriers of `bar`.
struct BlockBarrier {
  /// A bit for each warp.
  uint32_t arrivedWarps = 0, sleepingWarps = 0;
  /// 0 is every warp that has not exited.
  uint32_t expectedWarps = 0;
  Votes votes;
  Knowledge arriving;
};

struct MBarrier {
  /// It is over when its threads say so, or their warp has met since.
  struct Wait {
    Access access;
    Stamp convergence;
  };

  /// The completion of a phase.
  Stamp getEnd(Time phase) const { return {agent, phase + 1, laneBit(lane)}; }

  Location location;
  Agent agent;
  int lane;
  Access init;
  uint32_t expectedArrivals, pendingArrivals;
  int64_t pendingBytes = 0;
  /// The number of completed phases.
  Time phase = 0;
  Knowledge arriving, completed;
  /// The waits that the last completed phase has satisfied.
  std::vector<Wait> waits;
  /// The last copy that has signalled it.
  std::optional<Access> lastCopy;
};

struct Block {
  Block(Launch &launch, Cluster &cluster, uint32_t rank);

  uint32_t countNeededWarps(const BlockBarrier &barrier) const {
    return barrier.expectedWarps ? barrier.expectedWarps : numLiveWarps;
  }
  /// Wakes the warps at a barrier if all have arrived.
  void completeIfReady(BlockBarrier &barrier);

  Cluster &cluster;
  const uint32_t rank, indexInGrid;
  Region shared;
  std::deque<Warp> warps;
  uint32_t numLiveWarps;
  std::array<BlockBarrier, 16> barriers;
  /// By their offset in `shared`.
  std::map<uint64_t, MBarrier> mbarriers;
  /// The registers for each thread that setmaxnreg.dec has given up.
  int64_t spareRegisters = 0;
  /// What the threads that have exited knew.
  Knowledge exited;
  /// An access to its shared memory by a thread of another block.
  struct Visit {
    Access access;
    /// For an arrival, the end of the phase that counts it.
    std::optional<Stamp> phaseEnd;
  };
  /// Each such thread's last read, and its last write or arrival.
  std::map<std::pair<uint32_t, bool>, Visit> visits;
};

struct Cluster {
  Cluster(Launch &launch, uint32_t index);

  /// Moves the barrier to its next phase if every live thread has arrived.
  void completeIfReady();

  const uint32_t index;
  std::deque<Block> blocks;
  uint32_t numLiveThreads = 0, numArrivedThreads = 0;
  Time barrierPhase = 0;
  Knowledge arriving, completed;
  /// The agent and lane for its next mbarrier.
  Agent mbarrierAgent = 0;
  int mbarrierLane = warpSize;
};

class Launch {
public:
  /// `config` has been checked.
  Launch(const Kernel &kernel, const runtime::LaunchConfig &config,
         void **arguments, GlobalMemory &memory, Counters &counters,
         const Options &options);

  /// It ends early once `stopFlag`, which may be null, is set.
  Status run(uint32_t maxResidentClusters, const int32_t *stopFlag);

  void fail(std::string_view kind, const std::string &message);
  /// Ends the launch with just this message, unless it has failed already.
  void stop(std::string message);
  void stopToStartAgain();
  bool mustStartAgain() const { return startsAgain; }
  bool failed() const { return status.failed(); }
  /// The first store of an uninitialised value. The launch goes on, because the
  /// cause may be a race whose other half is still to come.
  std::optional<std::string> undefinedStore;
  /// What `printf` has written.
  std::string printed;
  /// Such as "line 12 (st.shared.b32) in threads 32-63 of block (1, 0, 0)".
  std::string describe(uint32_t pc, uint32_t warpInGrid, LaneMask lanes) const;
  std::string describe(const Access &access) const;
  runtime::Dim3 getBlockIndex(uint32_t indexInGrid) const;

  const Kernel &kernel;
  const runtime::LaunchConfig config;
  const runtime::Dim3 clusterGrid;
  const uint32_t warpsPerBlock;
  const Options &options;
  GlobalMemory &memory;
  Counters &counters;
  Region parameters;

  /// Grows whenever something changes that a thread might be polling.
  uint64_t memoryVersion = 1;
  Agent nextBarrierAgent = firstBarrierAgent;
  /// What strong writes have released at an address, to one cluster or, with no
  /// cluster, to the device.
  std::map<std::pair<uint64_t, std::optional<uint32_t>>, Knowledge> signals;

private:
  bool runRound(const int32_t *stopFlag);
  void reportDeadlock();

  std::vector<std::unique_ptr<Cluster>> resident;
  std::mt19937_64 random;
  Status status = Status::success();
  bool startsAgain = false;
};

inline bool Warp::failed() const { return launch.failed(); }

inline uint64_t Warp::getControl(Row row, int lane) {
  if (getUndefined(row, lane) & 0xf)
    failUndefined(lane, "an address, size or index");
  return registers[row][lane];
}

} // namespace tilegemm::simulator

#endif // TILEGEMM_LIB_SIMULATOR_MACHINE_H
