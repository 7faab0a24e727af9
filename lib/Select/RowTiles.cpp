//===- RowTiles.cpp - Threads for elementwise ops and reductions ----------===//
//
// These kernels are bound by memory. So neighbouring lanes take neighbouring
// vectors, each thread has a few loads in flight, and there are enough blocks
// for any GPU.
//
//===----------------------------------------------------------------------===//

#include "tilegemm/Select/RowTiles.h"

#include "tilegemm/Plan/Gpu.h"

#include <algorithm>
#include <vector>

using namespace tilegemm;

constexpr int kUsualThreads = 128, kMostThreads = 512;
/// The threads that keep a large GPU's memory busy.
constexpr int64_t kEnoughThreads = 1 << 17;
/// What a thread can hold without spilling, even in f64.
constexpr int kMostElements = 32;

static int64_t divideUp(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// The least power of two that is no less than `value`, up to `limit`.
static int cover(int64_t value, int limit) {
  int power = 1;
  while (power < value && power < limit)
    power *= 2;
  return power;
}

namespace {
/// The digits of a layout: a vector, the threads, and the repeats of all that.
struct Arrangement {
  RegisterLayout getLayout() const;

  /// The dimension along which neighbouring lanes lie.
  int first;
  Coord width, threads = {1, 1}, repeats = {1, 1};
  /// The other lanes go along the other dimension.
  int mostLanes = kWarpSize;
};
} // namespace

RegisterLayout Arrangement::getLayout() const {
  Digits reg, lane, warp;
  Coord covered(1, 1), lanes;
  lanes[1 - first] = std::min(threads[1 - first],
                              kWarpSize / std::min(threads[first], mostLanes));
  lanes[first] = kWarpSize / lanes[1 - first];
  auto extend = [&](Digits &digits, Coord extents) {
    for (int dim : {first, 1 - first}) {
      digits.push_back({extents[dim], dim, covered[dim]});
      covered[dim] *= extents[dim];
    }
  };
  extend(reg, width);
  extend(lane, lanes);
  extend(warp, {threads[kRow] / lanes[kRow], threads[kCol] / lanes[kCol]});
  extend(reg, repeats);
  return {reg, lane, warp};
}

/// The most threads along a dimension of which few are left without work.
static int fitThreads(int64_t vectors, int most) {
  constexpr int fewest = 8, idleShare = 8;
  int threads = cover(vectors, most);
  while (threads > fewest &&
         divideUp(vectors, threads) * threads > vectors + vectors / idleShare)
    threads /= 2;
  return threads;
}

static void arrangeElementwise(const RowProblem &problem,
                               std::array<int64_t, 2> vectors,
                               Arrangement &tile) {
  int first = tile.first, other = 1 - first;
  bool transposes = problem.widths[kRow] && problem.widths[kCol];
  int most =
      problem.knowsCols || vectors[other] == 1 ? kUsualThreads : kWarpSize;
  // A warp's rectangle is about as long as it is wide.
  if (transposes)
    most = tile.mostLanes = tile.width[first] < tile.width[other]   ? 16
                            : tile.width[first] > tile.width[other] ? 4
                                                                    : 8;
  tile.threads[first] = fitThreads(vectors[first], most);
  tile.threads[other] =
      cover(vectors[other], kUsualThreads / tile.threads[first]);
  tile.threads[first] = kUsualThreads / tile.threads[other];

  constexpr int mostRepeats = 4, elementsInFlight = 16;
  double waves = double(vectors[kRow]) * vectors[kCol] / kEnoughThreads;
  int wanted =
      std::min(mostRepeats * (tile.width[first] == 1 ? 2 : 1),
               elementsInFlight / (tile.width[kRow] * tile.width[kCol]));
  int repeats = cover(int64_t(std::min<double>(waves / 2, wanted)), wanted);
  int64_t left = vectors[other] / tile.threads[other];
  tile.repeats[left >= repeats ? other : first] = repeats;
}

/// Returns whether the tile holds whole rows.
static bool arrangeReduction(const RowProblem &problem,
                             std::array<int64_t, 2> vectors,
                             Arrangement &tile) {
  int mostVectors = kMostElements / (tile.width[kRow] * tile.width[kCol]);
  // With few rows, each takes more threads, down to a vector for each.
  double perThread = double(vectors[kRow]) * vectors[kCol] / kEnoughThreads;
  int wanted = int(std::clamp<double>(perThread, 1, mostVectors));
  bool hasManyRows = wanted == mostVectors;
  int most = kMostThreads, least = 1;
  // Either way, neighbouring lanes cover whole cache lines.
  constexpr int lanesOfLine = 8;
  if (tile.first == kRow)
    most /= 2 * cover(vectors[kRow],
                      tile.width[kRow] > 1 ? lanesOfLine : kWarpSize);
  else
    least =
        cover(vectors[kCol], tile.width[kCol] > 1 ? lanesOfLine : kWarpSize);
  int &threads = tile.threads[kCol];
  threads = std::max(least, cover(divideUp(vectors[kCol], wanted), most));
  // The longest rows take twice the registers. Half the threads then leave room
  // for a second block, which loads while the first reduces.
  if (threads == kMostThreads && problem.knowsCols && tile.width[kCol] > 1 &&
      hasManyRows && vectors[kCol] <= 2 * threads * mostVectors) {
    mostVectors *= 2;
    threads = cover(divideUp(vectors[kCol], mostVectors), most);
  }
  // A warp without a full share would take registers from other blocks.
  if (problem.knowsCols && tile.first == kCol && threads > kUsualThreads &&
      hasManyRows)
    threads = std::min<int64_t>(
        threads, kWarpSize * divideUp(vectors[kCol], mostVectors * kWarpSize));
  tile.threads[kRow] =
      std::max(kUsualThreads / threads,
               tile.first == kRow ? kMostThreads / 2 / most : 1);

  int64_t needed = divideUp(vectors[kCol], threads);
  bool holdsRows = problem.knowsCols && needed > 0 && needed <= mostVectors;
  tile.repeats[kCol] =
      holdsRows ? needed : cover(needed, std::max(mostVectors / 2, 1));
  // A thread takes several short rows, to have enough loads in flight.
  constexpr int mostRows = 4;
  if (holdsRows && tile.first == kCol)
    tile.repeats[kRow] = cover(wanted / needed / 2 + 1, mostRows);
  return holdsRows;
}

/// Small blocks take turns on an SM: one loads while another reduces. Gives
/// their number, or 0 if no cluster can hold a row.
static int arrangeCluster(const RowProblem &problem, int64_t vectors,
                          Arrangement &tile) {
  constexpr int many = 2 * kMostElements, wide = 2 * kUsualThreads;
  constexpr int mostLight = 112;
  // The threads, and the elements of each.
  std::vector<std::pair<int, int>> blocks = {{kUsualThreads, many},
                                             {wide, many}};
  if (problem.isLight)
    blocks.insert(blocks.end(), {{wide, mostLight}, {kMostThreads, mostLight}});
  else
    blocks.emplace_back(kMostThreads, many);
  static_assert(kLongestClusterRow ==
                int64_t{kMaxClusterSize} * kMostThreads * many);
  for (auto [threads, elements] : blocks) {
    int64_t count = divideUp(vectors, threads * elements / tile.width[kCol]);
    if (count > kMaxClusterSize)
      continue;
    tile.threads = {1, threads};
    tile.repeats = {1, int(divideUp(vectors, threads * count))};
    return count;
  }
  return 0;
}

static RowTile holdRows(const RowProblem &problem, const Arrangement &tile,
                        int numBlocks) {
  RowTile held{tile.getLayout(), tile.width[kCol], /*streams=*/false,
               numBlocks};
  int elements = held.layout.getNumRegisters();
  // ptxas would take so few registers that the loads of a row come one by one.
  constexpr int ofHalves = 8, blocksOfWide = 8;
  if (problem.rereadsOneInput && numBlocks == 1 &&
      tile.width[kCol] == ofHalves &&
      held.layout.getNumWarps() * kWarpSize == kUsualThreads &&
      elements > kMostElements / 2 && elements <= kMostElements)
    held.blocksPerSM = blocksOfWide;
  // ptxas would take twice the registers, to overlap a thread's own work.
  constexpr int otherRegisters = 16, granule = 8, leastRegisters = 64;
  if (!problem.isLight || elements <= kMostElements)
    return held;
  int registers =
      std::max(roundUp(elements + otherRegisters, granule), leastRegisters);
  // Each quarter of an SM has registers of its own.
  constexpr int quarters = 4;
  int warps = kRegistersPerSM / (quarters * kWarpSize * registers) * quarters;
  held.blocksPerSM = warps / held.layout.getNumWarps();
  return held;
}

/// Each thread combines whole windows, so that all their offsets are constants.
static std::optional<RowTile> chooseForWindows(const RowProblem &problem) {
  constexpr int largestWindow = 81, fewestRows = 1 << 13;
  if (!problem.reduces || !problem.interleaves || !problem.mayShareRows ||
      !problem.knowsCols || problem.cols == 0 || problem.cols > largestWindow ||
      problem.rows < fewestRows)
    return std::nullopt;
  Arrangement tile{kRow, {std::max(problem.widths[kRow], 1), 1}};
  while (tile.width[kRow] * problem.cols > largestWindow)
    tile.width[kRow] /= 2;
  tile.threads[kRow] = kUsualThreads;
  // Smaller blocks would end faster than a GPU starts them.
  constexpr int mostRows = 8;
  tile.repeats = {
      cover(kMostElements / (tile.width[kRow] * problem.cols), mostRows),
      int(problem.cols)};
  return RowTile{tile.getLayout(), /*width=*/1};
}

RowTile tilegemm::chooseRowTile(const RowProblem &problem) {
  if (std::optional<RowTile> tile = chooseForWindows(problem))
    return *tile;
  // A thread walks along a short row itself, unless it has whole vectors.
  constexpr int shortRow = 16;
  bool prefersRows =
      problem.reduces && problem.cols <= shortRow && problem.widths[kCol] <= 1;
  Arrangement tile;
  tile.first = problem.widths[kRow] && (!problem.widths[kCol] || prefersRows)
                   ? kRow
                   : kCol;
  for (int dim : {kRow, kCol})
    tile.width[dim] = std::max(problem.widths[dim], 1);
  // A thread transposes a square of its own, which must fit its registers.
  constexpr int longestSide = 8;
  // Where rows are that short, lanes along them store side by side as it is.
  bool isThin =
      tile.first == kCol && problem.knowsCols && problem.cols <= shortRow;
  if (problem.reduces || isThin)
    tile.width[1 - tile.first] = 1;
  else if (problem.widths[kRow] && problem.widths[kCol])
    for (int &width : tile.width)
      width = std::min(width, longestSide);
  std::array<int64_t, 2> vectors = {divideUp(problem.rows, tile.width[kRow]),
                                    divideUp(problem.cols, tile.width[kCol])};
  if (!problem.reduces) {
    arrangeElementwise(problem, vectors, tile);
    return {tile.getLayout(), tile.width[kCol]};
  }

  bool holdsRows = arrangeReduction(problem, vectors, tile);
  // A loop would read the row again for each stage.
  bool isLong = !holdsRows || problem.cols > kMostThreads * kMostElements /
                                                 (problem.isLight ? 2 : 1);
  if (isLong && problem.mayUseClusters && problem.knowsCols &&
      problem.cols > 0 && !problem.mayShareRows && tile.first == kCol)
    if (int numBlocks = arrangeCluster(problem, vectors[kCol], tile))
      return holdRows(problem, tile, numBlocks);
  if (holdsRows)
    return holdRows(problem, tile, /*numBlocks=*/1);
  RowTile result{tile.getLayout(), tile.width[kCol], /*streams=*/true};
  // The second kernel must be worth its launch.
  constexpr int leastSteps = 2, leastParts = 4;
  Coord shape = result.layout.getShape();
  int64_t threads = divideUp(std::max<int64_t>(problem.rows, 1), shape[kRow]) *
                    tile.threads[kRow] * tile.threads[kCol];
  int64_t parts = std::min(2 * kEnoughThreads / threads,
                           problem.cols / shape[kCol] / leastSteps);
  if (problem.mayShareRows && parts >= leastParts)
    result.numParts = parts;
  return result;
}
