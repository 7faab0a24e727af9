//===- Legality.cpp - Which configs can be built --------------------------===//

#include "tilegemm/Plan/Legality.h"

#include "tilegemm/Plan/TilePlan.h"

#include <algorithm>
#include <sstream>

using namespace tilegemm;

template <typename... Parts>
static Status refuse(const Parts &...parts) {
  std::ostringstream message;
  (message << ... << parts);
  return Status::failure(message.str());
}

bool tilegemm::alignsSize(const Config &config, int factor, bool isGathered) {
  return config.copy != CopyMode::Tma || containsFactor(config.pad, factor) ||
         isGathered;
}

Config::Triple tilegemm::getAlignment(const Problem &problem,
                                      const Config &config) {
  auto lower = [](int &bytes, const Operand &operand, bool withSize) {
    bytes = std::min({bytes, operand.alignment,
                      withSize ? operand.sizeAlignment : kMaxVectorBytes});
  };
  Config::Triple bytes = {kMaxVectorBytes, kMaxVectorBytes, kMaxVectorBytes};
  lower(bytes[0], problem.a, alignsSize(config, 0, problem.isGathered(0)));
  for (const Operand &b : problem.b)
    lower(bytes[1], b, alignsSize(config, 1, problem.isGathered(1)));
  for (const Operand &input : problem.inputs)
    if (input.contiguousDim == getEpilogueDim(config))
      lower(bytes[2], input, /*withSize=*/true);
  for (const Operand &result : problem.results)
    lower(bytes[2], result, /*withSize=*/true);
  return bytes;
}

Status tilegemm::checkSchedule(const Config &config) {
  const Gpu &gpu = config.getGpu();
  if (config.copy == CopyMode::CpAsync && !gpu.hasCpAsync())
    return refuse("copy=cp_async needs sm_80 or newer, but the target is ",
                  gpu.name);
  if (config.copy == CopyMode::Tma && !gpu.hasTma())
    return refuse("copy=tma needs sm_90a or newer, but the target is ",
                  gpu.name);
  if (config.stages > kMaxStages)
    return refuse("stages=", *config.stages, " is over the limit of ",
                  kMaxStages);
  if (config.copy == CopyMode::Registers && config.stages > kMaxRegisterStages)
    return refuse("copy=registers can fill at most ", kMaxRegisterStages,
                  " stages, not ", *config.stages,
                  "; use copy=cp_async or copy=tma");
  if (config.prefetch &&
      (config.copy != CopyMode::Registers || config.stages != 1))
    return refuse("prefetch=on needs copy=registers and stages=1");
  if (config.pingpong && !config.isSpecialized())
    return refuse("pingpong=on needs copy=tma and specialize=on");
  return Status::success();
}

static Status checkAlignment(const Config &config, const Problem &problem) {
  Config::Triple available = getAlignment(problem, config);
  const char *names[] = {"A", "B", "the result"};
  int needed = config.copy == CopyMode::Tma       ? kMaxVectorBytes
               : config.copy == CopyMode::CpAsync ? kMinAsyncCopyBytes
                                                  : 1;
  int elementBytes[] = {problem.a.elementBytes, kMaxVectorBytes, 1};
  for (const Operand &b : problem.b)
    elementBytes[1] = std::min(elementBytes[1], b.elementBytes);
  for (int i = 0; i < 3; ++i) {
    int assumed = config.align[i];
    if (assumed > kMaxVectorBytes || !isPowerOfTwo(assumed))
      return refuse("an alignment is 1, 2, 4, 8 or 16 bytes, not ", assumed);
    if (assumed > available[i])
      return refuse("the config assumes that the rows of ", names[i],
                    " are aligned to ", assumed, " bytes, but they are to ",
                    available[i]);
    assumed = std::max(assumed, elementBytes[i]);
    if (i < 2 && assumed < needed && !containsFactor(config.pad, i))
      return refuse(config.copy == CopyMode::Tma ? "copy=tma" : "copy=cp_async",
                    " needs contiguous rows that are aligned to ", needed,
                    " bytes, but those of ", names[i], " are aligned to ",
                    assumed, "; use pad=", "ab"[i], " or copy=registers");
  }
  return Status::success();
}

Status tilegemm::checkOperands(const Config &config, const Problem &problem) {
  if (Status status = checkAlignment(config, problem); status.failed())
    return status;
  if (config.copy == CopyMode::Tma && problem.numBatchDims + 2 > kMaxTmaRank)
    return refuse("copy=tma takes at most ", kMaxTmaRank - 2,
                  " batch dimensions, not ", problem.numBatchDims);
  for (int factor : {0, 1})
    if (problem.getOperand(factor).group > 1 &&
        (containsFactor(config.pad, factor) || config.mma == MmaKind::Ffma))
      return refuse("a packed or sparse factor is read only by the tensor "
                    "cores, as it is stored; mma=ffma and pad=",
                    "ab"[factor], " cannot take it");
  auto unfoldsInLoop = [&](int factor) {
    return problem.getOperand(factor).isUnfolded &&
           !containsFactor(config.pad, factor);
  };
  // Only TMA rounds f32 for wgmma as it copies.
  if (config.copy == CopyMode::Tma &&
      (config.mma == MmaKind::Wgmma && problem.type->isF32()
           ? unfoldsInLoop(0) || unfoldsInLoop(1)
           : unfoldsInLoop(0) && unfoldsInLoop(1)))
    return refuse("TMA cannot copy windows, and must copy one factor, or both "
                  "for tf32; use copy=cp_async or pad=ab");
  if (problem.isSparse() &&
      (!config.swap || !config.getGpu().hasSparseTensorCores()))
    return refuse("a sparse factor needs swap=on, and sm_80 or newer");
  if (config.mma == MmaKind::Wgmma && convertsInLoop(config, problem, kCol))
    return refuse("wgmma reads its second factor from shared memory, where no "
                  "prologue can change it; use the other value of swap, pad=",
                  config.swap ? "a" : "b", " or mma=mma_sync");
  return Status::success();
}

/// How the work is dealt out to the blocks, and how it leaves them.
static Status checkDivision(const Config &config, const Problem &problem) {
  if (config.pingpong && !config.persistent)
    return refuse("pingpong=on needs persistent=on");
  if (config.split > kMaxSplit)
    return refuse("split=", *config.split, " is over the limit of ", kMaxSplit);
  if (config.splitsInCluster() &&
      (config.persistent || config.getNumSharers() > 1))
    return refuse("reduce=cluster needs persistent=off and cluster=1x1");
  if (config.splitsInCluster() && problem.type->getSumBytes() != kRegisterBytes)
    return refuse("reduce=cluster cannot add ", problem.type->sum,
                  "; use reduce=kernel");
  if (config.streamK > 1 && (config.split > 1 || !config.persistent))
    return refuse("stream_k needs split=1 and persistent=on");
  if (!problem.canDivideK() && (config.split > 1 || config.streamK > 1))
    return refuse(problem.ragged != Ragged::None ? "groups"
                                                 : "pairs and reductions",
                  " need split=1 and stream_k=1");
  if (problem.ragged == Ragged::M && !config.persistent)
    return refuse("a ragged M needs persistent=on");
  auto [buffers, rowBytes] = *config.staging;
  // Each width is that of a swizzle, and more buffers than this hide nothing.
  constexpr int mostBuffers = 4;
  if (buffers > mostBuffers || rowBytes != getWidestSwizzle(rowBytes))
    return refuse("staging takes 1 to ", mostBuffers,
                  " buffers with rows of 32, 64 or 128 bytes, not ", buffers,
                  "x", rowBytes);
  return Status::success();
}

static Status checkPrecision(const Config &config, const Problem &problem) {
  if (!problem.type->isF32() && problem.numParts == 1)
    return Status::success();
  if ((config.mma == MmaKind::Ffma) != (config.precision == Precision::Full))
    return refuse("f32 takes mma=ffma with precision=full, or the tensor "
                  "cores with precision=tf32 or precision=bf16x6");
  if (problem.numParts > 1 && config.pad != OperandSet::Both)
    return refuse("precision=bf16x6 needs pad=ab, whose kernels split A and B");
  return Status::success();
}

static Status checkAtom(const Config &config, const Problem &problem) {
  const char *kind = getName(*config.mma);
  const MmaAtom *atom = problem.type->findAtom(config.mma, &config.getGpu());
  if (!atom)
    return refuse(config.getGpu().name, " has no mma=", kind, " for ",
                  problem.type->name);
  if (Status status = checkPrecision(config, problem); status.failed())
    return status;

  if (problem.type->isF32() && config.mma == MmaKind::Wgmma &&
      config.copy != CopyMode::Tma)
    return refuse(
        "wgmma needs copy=tma to round f32 to tf32; use mma=mma_sync");
  if (int limit = problem.type->maxDepth; limit && config.tile[2] > limit)
    return refuse("the tile's K is ", config.tile[2], ", but the limit for ",
                  problem.type->name, " is ", limit);
  if (problem.scaleDepth % config.tile[2])
    return refuse("the tile's K of ", config.tile[2],
                  " does not divide the scales' blocks of ",
                  problem.scaleDepth);

  if (config.mma == MmaKind::Wgmma && config.warps[0] % kWarpsPerWarpgroup)
    return refuse("mma=wgmma needs a multiple of 4 warps along M, not ",
                  config.warps[0]);
  Coord granule = atom->getTileGranule({config.warps[0], config.warps[1]});
  // Every copy mode can divide a k tile of such a depth among its threads.
  constexpr int leastDepth = 8;
  int multiples[] = {granule[kRow], granule[kCol],
                     std::max(getDepthGranule(*atom, problem), leastDepth)};
  for (int i = 0; i < 3; ++i)
    if (config.tile[i] % multiples[i])
      return refuse("the tile's ", "MNK"[i], " of ", config.tile[i],
                    " does not divide: with mma=", kind,
                    " and warps=", config.warps[0], "x", config.warps[1],
                    " it must be a multiple of ", multiples[i]);
  if (config.mma == MmaKind::Wgmma &&
      config.tile[1] / config.warps[1] > kMaxWgmmaN)
    return refuse("a warpgroup would have ", config.tile[1] / config.warps[1],
                  " columns, but wgmma has at most ", kMaxWgmmaN);
  return Status::success();
}

/// The rules of the units that address shared memory themselves.
static Status checkSharedTiles(const Config &config, const TilePlan &plan) {
  bool tma = config.copy == CopyMode::Tma;
  if (config.getClusterSize() > 1 && !(tma && config.getGpu().hasMulticast()))
    return refuse("a cluster needs copy=tma on sm_90a or sm_100");
  if (config.getClusterSize() > kMaxClusterSize)
    return refuse("a cluster has at most ", kMaxClusterSize, " blocks, not ",
                  config.getClusterSize());
  if (!tma && config.mma != MmaKind::Wgmma)
    return Status::success();

  if (config.shared == SharedMode::Padded)
    return refuse("TMA and wgmma cannot use shared=padded");
  for (int i = 0; i < plan.numFactors; ++i) {
    const SharedTile &tile = plan.stage[i];
    const char *name = plan.getDim(i) == kCol ? "B" : "A";
    bool isReadByAtom = !plan.fragments[plan.getDim(i)];
    if (!tma && !isReadByAtom)
      continue;
    if (!tile.layout.swizzleBytes)
      return refuse("TMA and wgmma need rows of a multiple of 32 bytes for "
                    "each warpgroup, but the tile of ",
                    name, " has rows of ", tile.getRowBytes());
    if (isReadByAtom && plan.atom->type->needsContiguousK(config.mma) &&
        tile.layout.contiguousDim == plan.getDim(i))
      return refuse("wgmma needs K contiguous for ", plan.atom->type->name,
                    ", and this copy mode cannot transpose ", name,
                    "; use pad=ab or copy=registers");
  }
  return Status::success();
}

Status tilegemm::checkSideTiles(const Config &config, const Problem &problem) {
  bool tma = config.copy == CopyMode::Tma;
  for (const SideOperand &side : getSideTiles(config, problem)) {
    int width = config.tile[getDim(config, side.factor)],
        depth = config.tile[2];
    if (side.alignment < kMaxVectorBytes ||
        (!tma && side.sizeAlignment < kMaxVectorBytes) ||
        width * side.elementBytes % kMaxVectorBytes || width > kMaxTmaExtent)
      return refuse("side_tiles=on needs scales, zero points and metadata in "
                    "rows that are aligned to 16 bytes, of up to ",
                    kMaxTmaExtent, " elements in a tile");
    if (side.group % depth &&
        (depth % side.group || !isPowerOfTwo(side.group) ||
         !isPowerOfTwo(depth)))
      return refuse("with side_tiles=on, the tile's K of ", depth,
                    " must divide a group of ", side.group,
                    ", unless both are powers of two");
  }
  return Status::success();
}

static Status checkResources(const Config &config, const Problem &problem,
                             const TilePlan &plan) {
  const Gpu &gpu = config.getGpu();
  RegisterBudget budget =
      getRegisterBudget(config, config.getNumWarps(), problem.unfolds());
  if (budget.numWarps * config.blocksPerSM > kMaxWarpsPerBlock)
    return refuse("the config puts ", budget.numWarps * config.blocksPerSM,
                  " warps on an SM, but the limit is ", kMaxWarpsPerBlock);

  int registers = plan.estimateRegisters(config);
  if (registers > budget.consumer)
    return refuse("the config needs at least ", registers,
                  " registers a thread, but the limit is ", budget.consumer,
                  "; use a smaller tile or more warps");

  // ptxas measures one instruction against the registers before setmaxnreg.
  constexpr int besideSums = 26, ofFragment = 4;
  int columns = plan.turn.value_or(plan.accumulator).getShape()[kCol];
  int forWgmma = columns / config.warps[1] / 2 + besideSums +
                 (plan.fragments[kRow] ? ofFragment : 0);
  if (config.mma == MmaKind::Wgmma && forWgmma > budget.initial)
    return refuse("one wgmma needs ", forWgmma,
                  " registers a thread, but the limit is ", budget.initial,
                  "; use a narrower tile or fewer warps");

  // The driver keeps what an SM has beyond one block's limit, for each block.
  int reserved = gpu.sharedBytesPerSM - gpu.sharedBytesPerBlock;
  int limit = gpu.sharedBytesPerSM / config.blocksPerSM - reserved;
  int bytes = plan.getSharedBytes(config);
  if (bytes > limit)
    return refuse("the config needs ", bytes,
                  " bytes of shared memory (stages=", *config.stages, " of ",
                  plan.getStageBytes(), " each), but the limit on ", gpu.name,
                  " is ", limit, "; use fewer stages or a smaller tile");
  return Status::success();
}

Status tilegemm::checkConfig(const Config &config, const Problem &problem) {
  if (!config.tile.isSet() || !config.warps.isSet())
    return refuse("the config must give tile and warps; tg-select-config "
                  "chooses what is left out");
  if (config.getNumWarps() > kMaxWarpsPerBlock)
    return refuse("the config has ", config.getNumWarps(),
                  " warps, but the limit is ", kMaxWarpsPerBlock);
  for (const Status &status :
       {checkSchedule(config),
        checkAtom(config, getAtomProblem(config, problem)),
        checkOperands(config, problem), checkDivision(config, problem),
        checkSideTiles(config, problem)})
    if (status.failed())
      return status;

  Problem seen = getKernelProblem(config, problem);
  TilePlan plan = planTiles(config, seen);
  if (problem.pairDistance &&
      (config.swap || !plan.accumulator.holdsPairs(problem.pairDistance)))
    return refuse(
        "pairs need swap=off, and a warp's columns to be a multiple of ",
        2 * problem.pairDistance, " with both of a pair in one thread");
  Status status = checkSharedTiles(config, plan);
  return status.failed() ? status : checkResources(config, seen, plan);
}
