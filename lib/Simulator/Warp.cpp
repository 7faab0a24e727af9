//===- Warp.cpp - Executes the threads of one warp ------------------------===//

#include "Machine.h"

namespace tilegemm::simulator {

/// The registers that ptxas gives each thread of a kernel that uses setmaxnreg.
static uint32_t getInitialRegisters(const Launch &launch) {
  uint32_t threads =
      launch.warpsPerBlock * warpSize * launch.kernel.minBlocksPerSM;
  return std::min(65536 / threads / 8 * 8, launch.kernel.maxRegisters);
}

Warp::Warp(Launch &launch, Block &block, uint32_t index)
    : launch(launch), block(block), index(index),
      indexInGrid(block.indexInGrid * launch.warpsPerBlock + index),
      live(lowBits(volume(launch.config.block) - index * warpSize)),
      ordering(indexInGrid),
      local(Space::Local, 0, size_t(launch.kernel.localBytes) * warpSize),
      registersPerThread(getInitialRegisters(launch)), paths{{0, live}} {
  const Kernel &kernel = launch.kernel;
  // Zeros would hide an accumulator that nothing has set.
  LaneValues junk;
  junk.fill(0xcececececececece);
  registers.assign(kernel.numRows, junk);
  for (auto [row, value] : kernel.constants)
    registers[row].fill(value);
  for (const auto &[row, preset] : kernel.presets)
    for (int lane = 0; lane < warpSize; ++lane)
      registers[row][lane] = preset(*this, lane);
  if (kernel.usesWgmma)
    rowHistory.resize(kernel.numRows);
}

LaneMask Warp::test(Row predicate, LaneMask lanes) {
  LaneMask result = 0;
  for (int lane : Lanes(lanes)) {
    if (getUndefined(predicate, lane))
      failUndefined(lane, "a branch or a guard");
    result |= (registers[predicate][lane] & 1) << lane;
  }
  return result;
}

bool Warp::store(Row row, int lane, Location to, unsigned bytes) {
  uint8_t missing = getUndefined(row, lane) & lowBits(bytes);
  if (missing && to.region->space == Space::Global)
    noteUndefinedStore(lane, to);
  bool changed = to.store(registers[row][lane], bytes, missing);
  launch.memoryVersion += changed;
  return changed;
}

std::string Warp::explainUndefined(int lane, const std::string &use) const {
  std::string message = concat(launch.describe(pc, indexInGrid, laneBit(lane)),
                               ": uninitialised memory reaches ", use);
  if (undefinedSource)
    message += concat("; the warp last read such memory at ",
                      undefinedSource.describe(), " on ",
                      launch.kernel.locate(undefinedSourcePc));
  return message;
}

void Warp::failUndefined(int lane, const char *use) {
  launch.fail(fault::uninitialised, explainUndefined(lane, use));
}

void Warp::noteUndefinedStore(int lane, Location to) {
  if (!launch.undefinedStore)
    launch.undefinedStore =
        explainUndefined(lane, "a store to " + to.describe());
}

void Warp::fail(const char *kind, LaneMask lanes, const std::string &message) {
  if (!failed())
    launch.fail(kind,
                concat(launch.describe(pc, indexInGrid, lanes), ": ", message));
}

void Warp::count(uint64_t Counters::Costs::*cost, uint64_t amount) {
  launch.counters.all.*cost += amount;
  if (launch.kernel.code[pc].isInMainLoop)
    launch.counters.mainLoop.*cost += amount;
}

bool Warp::poll(uint64_t address) {
  constexpr unsigned patience = 256;
  if (polledVersion != launch.memoryVersion)
    polls.clear();
  polledVersion = launch.memoryVersion;
  outcome = Outcome::Yielded;
  return ++polls[{pc, address}] > patience;
}

bool Warp::hasConverged(const Instruction &instruction, LaneMask present,
                        LaneMask active) {
  using Convergence = Instruction::Convergence;
  LaneMask needed = live;
  if (instruction.convergence == Convergence::Members) {
    needed = 0;
    for (int lane : Lanes(active)) {
      LaneMask members = registers[instruction.members][lane];
      if (!hasLane(members, lane))
        fail(fault::illegal, laneBit(lane), "it is not in the member mask");
      needed |= members & live;
    }
  }
  if (needed & ~present) {
    stall([] { return "waits for the rest of the warp"; });
    return false;
  }
  if (needed == live)
    ordering.converge();
  if (instruction.convergence == Convergence::FullWarp)
    needed = allLanes;
  if (needed & ~active)
    fail(fault::illegal, active, "only a part of the warp executes it");
  return !failed();
}

void Warp::checkAccumulators(const Instruction &instruction, LaneMask lanes) {
  if (instruction.role == Instruction::Role::Wgmma)
    return;
  Time done = ordering.getDone(Track::Wgmma, firstLane(lanes));
  for (Row row : instruction.defs)
    if (rowHistory[row].readByWgmma > done)
      return fail(fault::unwaitedWrite, lanes,
                  "writes a register of A that a wgmma may still be reading");
  // ptxas gives both sides of a copy the same register.
  if (instruction.role == Instruction::Role::RegisterCopy) {
    rowHistory[instruction.defs[0]] = rowHistory[instruction.uses[0]];
    rowHistory[instruction.defs[0]].readByWgmma = 0;
    return;
  }
  for (const std::vector<Row> *rows : {&instruction.uses, &instruction.defs}) {
    for (Row row : *rows) {
      if (rowHistory[row].wgmma > done)
        return fail(fault::unwaitedWrite, lanes,
                    "uses an accumulator that a wgmma may still be writing");
      if (rowHistory[row].wgmma || rows == &instruction.defs)
        rowHistory[row].touched = ordering.getNow();
    }
  }
}

void Warp::propagateUndefined(const Instruction &instruction, LaneMask lanes) {
  for (int lane : Lanes(lanes)) {
    uint8_t any = 0;
    for (Row row : instruction.uses)
      any |= undefined[row][lane];
    for (Row row : instruction.defs)
      undefined[row][lane] = any ? 0xff : 0;
  }
}

void Warp::addPath(Path path) {
  if (!path.lanes)
    return;
  auto place = std::find_if(paths.begin(), paths.end(), [&](const Path &other) {
    return other.pc >= path.pc;
  });
  if (place != paths.end() && place->pc == path.pc)
    *place = {path.pc, path.lanes | place->lanes};
  else
    paths.insert(place, path);
}

/// What other blocks and TMA do to the block's shared memory must be over.
static void checkBlockExit(Warp &warp, LaneMask lanes) {
  const Block &block = warp.block;
  auto report = [&](const Access &access) {
    warp.fail(fault::earlyExit, lanes,
              concat("the block exits while its shared memory may still be "
                     "accessed by ",
                     warp.launch.describe(access)));
  };
  for (const auto &[key, visit] : block.visits) {
    // A load is over once it has executed. A store or an arrival is then still
    // on its way, and a relaxed barrier can overtake it.
    const Stamp &end = visit.access.end;
    bool isPending = visit.access.flags & Access::Write
                         ? block.exited[Knowledge::Visible].findMissing(end)
                         : block.exited.findNotExecuted(end);
    if (isPending &&
        (!visit.phaseEnd || block.exited.findNotExecuted(*visit.phaseEnd)))
      report(visit.access);
  }
  for (const auto &[offset, barrier] : block.mbarriers)
    if (barrier.lastCopy && block.exited.findNotExecuted(barrier.lastCopy->end))
      report(*barrier.lastCopy);
}

void Warp::exit(LaneMask lanes) {
  Cluster &cluster = block.cluster;
  for (int lane : Lanes(lanes)) {
    if (lastBulkStore[lane] > ordering.getDone(Track::BulkRead, lane))
      fail(fault::earlyExit, laneBit(lane),
           "exits while its bulk store may still be reading shared memory");
    cluster.numArrivedThreads -= clusterArrivals[lane] > cluster.barrierPhase;
  }
  live &= ~lanes;
  block.exited.join(ordering.release(lanes));
  cluster.numLiveThreads -= countLanes(lanes);
  cluster.completeIfReady();
  if (live)
    return;
  if (--block.numLiveWarps == 0)
    checkBlockExit(*this, lanes);
  for (BlockBarrier &barrier : block.barriers)
    block.completeIfReady(barrier);
}

bool Warp::step(size_t pathIndex) {
  LaneMask present = paths[pathIndex].lanes, active = present;
  pc = paths[pathIndex].pc;
  const Instruction &instruction = launch.kernel.code[pc];
  if (instruction.guard) {
    active = test(*instruction.guard, present);
    if (instruction.isGuardNegated)
      active ^= present;
  }

  outcome = Outcome::Done;
  ordering.tick();
  if (active && instruction.semantics &&
      (instruction.convergence == Instruction::Convergence::None ||
       hasConverged(instruction, present, active))) {
    if (!rowHistory.empty())
      checkAccumulators(instruction, active);
    if (!undefined.empty() && !instruction.tracksUndefined)
      propagateUndefined(instruction, active);
    instruction.semantics(*this, active);
  }
  bool rests = outcome != Outcome::Done;
  paths[pathIndex].isResting = rests;
  if (outcome == Outcome::Stalled)
    return false;

  ++launch.counters.instructions;
  launch.counters.mainLoopIterations += instruction.countsIteration;
  if (instruction.flow == Instruction::Flow::Next && paths.size() == 1) {
    ++paths[0].pc;
    return true;
  }
  paths.erase(paths.begin() + pathIndex);
  LaneMask leaving = instruction.flow == Instruction::Flow::Next ? 0 : active;
  addPath({pc + 1, present & ~leaving, rests});
  if (instruction.flow == Instruction::Flow::Branch)
    addPath({instruction.target, leaving});
  else if (leaving)
    exit(leaving);
  return true;
}

bool Warp::run(unsigned limit) {
  for (Path &path : paths)
    path.isResting = false;
  bool hasRun = false;
  for (; limit && !failed(); --limit) {
    size_t next = 0;
    while (next < paths.size() && paths[next].isResting)
      ++next;
    if (next == paths.size())
      break;
    hasRun |= step(next);
  }
  if (live && ordering.getNow() > launch.options.maxWarpInstructions)
    fail(fault::instructionLimit, live,
         concat("has not ended after ", launch.options.maxWarpInstructions,
                " instructions"));
  return hasRun;
}

std::vector<std::string> Warp::explainWaits() {
  std::vector<std::string> lines;
  isExplaining = true;
  for (size_t i = 0; i < paths.size(); ++i) {
    step(i);
    lines.push_back(concat(launch.describe(pc, indexInGrid, paths[i].lanes),
                           " ", waitReason));
  }
  return lines;
}

} // namespace tilegemm::simulator
