//===- SharedAccess.cpp - Between registers and tiles ---------------------===//

#include "tilegemm/Layout/SharedAccess.h"

#include <algorithm>
#include <numeric>
#include <set>

using namespace tilegemm;

/// The widest vector, in elements, that every row of the tile starts on.
static int getVectorLimit(const SharedTile &tile, Coord origin) {
  int bytes = std::gcd(kMaxVectorBytes, tile.getRowPitch());
  return std::gcd(bytes / tile.elementBytes, origin[tile.layout.contiguousDim]);
}

/// A matrix is eight rows of 16 bytes. Four consecutive lanes share a row, one
/// word each; transposed, they share a column.
static std::optional<SharedAccess::Kind>
matchMatrices(const RegisterLayout &layout, const SharedTile &tile,
              Coord origin) {
  int dim = tile.layout.contiguousDim;
  int perWord = 4 / tile.elementBytes;
  if (perWord == 0 ||
      getVectorLimit(tile, origin) * tile.elementBytes != kMaxVectorBytes)
    return std::nullopt;
  auto packsAlong = [&](int d) {
    return layout.getVectorWidth(d, perWord) == perWord &&
           layout.lane == Digits{{4, d, perWord}, {8, 1 - d, 1}};
  };
  if (packsAlong(dim))
    return SharedAccess::Kind::Matrix;
  if (perWord == 2 && packsAlong(1 - dim))
    return SharedAccess::Kind::TransposedMatrix;
  return std::nullopt;
}

static std::vector<SharedAccess> planMatrices(SharedAccess::Kind kind,
                                              const RegisterLayout &layout,
                                              const SharedTile &tile,
                                              Coord origin) {
  int perWord = 4 / tile.elementBytes;
  int numWords = layout.getNumRegisters() / perWord;
  auto wordCoord = [&](int word) {
    return evaluate(layout.reg, word * perWord);
  };

  // Lane 8 * i + j addresses row j of matrix i. That takes digits, so the
  // matrices of one instruction must lie as the low bits of the word index say.
  Digits lane = {{8, 1 - tile.layout.contiguousDim, 1}};
  int numMatrices = 1;
  for (; numMatrices < 4 && numWords % (2 * numMatrices) == 0;
       numMatrices *= 2) {
    Coord step = wordCoord(numMatrices);
    bool regular = step[kRow] == 0 || step[kCol] == 0;
    for (int word = 0; word < numWords; ++word)
      if (word & numMatrices)
        regular &= wordCoord(word) == wordCoord(word - numMatrices) + step;
    if (!regular)
      break;
    int dim = step[kRow] ? kRow : kCol;
    lane.push_back({2, dim, step[dim]});
  }
  lane.push_back(Digit::broadcast(4 / numMatrices));

  std::vector<SharedAccess> accesses;
  for (int word = 0; word < numWords; word += numMatrices)
    accesses.push_back({kind, numMatrices * perWord, origin + wordCoord(word),
                        simplify(lane)});
  return accesses;
}

std::vector<SharedAccess>
tilegemm::planSharedAccesses(const RegisterLayout &layout,
                             const SharedTile &tile, Coord origin,
                             bool allowMatrices) {
  if (allowMatrices)
    if (auto kind = matchMatrices(layout, tile, origin))
      return planMatrices(*kind, layout, tile, origin);

  int width = layout.getVectorWidth(tile.layout.contiguousDim,
                                    getVectorLimit(tile, origin));
  std::vector<SharedAccess> accesses;
  for (int reg = 0; reg < layout.getNumRegisters(); reg += width)
    accesses.push_back({SharedAccess::Kind::Vector, width,
                        origin + evaluate(layout.reg, reg), layout.lane});
  return accesses;
}

int tilegemm::countBankConflicts(const std::vector<SharedAccess> &accesses,
                                 const SharedTile &tile) {
  constexpr int numBanks = 32, bankBytes = 4;
  int conflicts = 0;
  for (const SharedAccess &access : accesses) {
    int bytes = access.numRegisters * tile.elementBytes;
    int numLanes = kWarpSize;
    if (access.kind != SharedAccess::Kind::Vector) {
      numLanes = 8 * (bytes / bankBytes);
      bytes = kMaxVectorBytes;
    }
    // One pass serves as many lanes as fill the banks. Their accesses are
    // aligned, so two that meet in one bank meet in their first.
    int lanesPerPass = numBanks * bankBytes / std::max(bytes, bankBytes);
    for (int first = 0; first < numLanes; first += lanesPerPass) {
      std::set<int> words;
      for (int lane = first; lane < first + lanesPerPass; ++lane)
        words.insert(
            tile.getOffset(access.origin + evaluate(access.lane, lane)) /
            bankBytes);
      std::array<int, numBanks> wordsInBank = {};
      for (int word : words)
        ++wordsInBank[word % numBanks];
      conflicts +=
          *std::max_element(wordsInBank.begin(), wordsInBank.end()) - 1;
    }
  }
  return conflicts;
}

/// The first of `candidates` with the lowest cost.
template <typename T, typename Cost>
static T pickCheapest(const std::vector<T> &candidates, Cost cost) {
  std::vector<int> costs;
  costs.reserve(candidates.size());
  for (const T &candidate : candidates)
    costs.push_back(cost(candidate));
  return candidates[std::min_element(costs.begin(), costs.end()) -
                    costs.begin()];
}

SharedLayout
tilegemm::chooseSharedLayout(Coord shape, int elementBytes, int contiguousDim,
                             bool swizzled,
                             const std::vector<RegisterLayout> &fragments) {
  SharedLayout widest{contiguousDim,
                      getWidestSwizzle(shape[contiguousDim] * elementBytes), 0};
  if (swizzled && widest.swizzleBytes &&
      !SharedTile{shape, elementBytes, widest}.findError())
    return widest;

  // Some padding is kept even where the reads need none: it lets a copy that
  // transposes write without conflicts.
  std::vector<SharedLayout> padded = {{contiguousDim, 0, kMaxVectorBytes},
                                      {contiguousDim, 0, 2 * kMaxVectorBytes}};
  return pickCheapest(padded, [&](const SharedLayout &layout) {
    SharedTile tile{shape, elementBytes, layout};
    int conflicts = 0;
    for (const RegisterLayout &fragment : fragments)
      conflicts += countBankConflicts(
          planSharedAccesses(fragment, tile, {}, /*allowMatrices=*/true), tile);
    return conflicts;
  });
}

RegisterLayout tilegemm::chooseCopyLayout(const SharedTile &tile, int globalDim,
                                          int vectorWidth, int numWarps,
                                          bool square) {
  int sharedDim = tile.layout.contiguousDim;
  int perThread =
      std::max(1, tile.shape[kRow] * tile.shape[kCol] / (numWarps * kWarpSize));
  int width = std::gcd(vectorWidth, tile.shape[globalDim]);
  while (width > perThread && width * tile.elementBytes > 4)
    width /= 2;
  int depth = 1;
  if (square && sharedDim != globalDim)
    depth = std::gcd(getVectorLimit(tile, {}), std::max(1, perThread / width));
  Coord block = Coord::along(globalDim, width, depth);

  // Global memory wants as many lanes as possible along its rows; give up only
  // as many as the banks ask for.
  std::vector<RegisterLayout> candidates;
  for (int lanes = kWarpSize; lanes >= 1; lanes /= 2)
    candidates.push_back(
        getBlockedLayout(tile.shape, globalDim, block, numWarps, lanes));
  return pickCheapest(candidates, [&](const RegisterLayout &layout) {
    RegisterLayout written = square ? repackAlong(layout, sharedDim) : layout;
    return countBankConflicts(
        planSharedAccesses(written, tile, {}, /*allowMatrices=*/false), tile);
  });
}

RegisterLayout tilegemm::repackAlong(const RegisterLayout &layout, int dim) {
  Digits reg = layout.reg;
  auto unit = std::find_if(reg.begin(), reg.end(), [&](const Digit &digit) {
    return digit.dim == dim && digit.stride == 1;
  });
  if (unit != reg.end())
    std::rotate(reg.begin(), unit, unit + 1);
  return {reg, layout.lane, layout.warp};
}
