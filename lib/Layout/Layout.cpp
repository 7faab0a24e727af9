//===- Layout.cpp - Which thread holds which element ----------------------===//

#include "tilegemm/Layout/Layout.h"

#include <algorithm>
#include <numeric>

using namespace tilegemm;

int tilegemm::countIndices(const Digits &digits) {
  int count = 1;
  for (const Digit &digit : digits)
    count *= digit.extent;
  return count;
}

Coord tilegemm::evaluate(const Digits &digits, int index) {
  Coord coord;
  for (const Digit &digit : digits) {
    coord[digit.dim] += index % digit.extent * digit.stride;
    index /= digit.extent;
  }
  return coord;
}

Digits tilegemm::simplify(const Digits &digits) {
  Digits result;
  for (Digit digit : digits) {
    if (digit.extent == 1)
      continue;
    if (digit.stride == 0)
      digit = Digit::broadcast(digit.extent);
    if (!result.empty() && result.back().dim == digit.dim &&
        result.back().extent * result.back().stride == digit.stride)
      result.back().extent *= digit.extent;
    else
      result.push_back(digit);
  }
  return result;
}

/// The digits of all three indices that move along `dim`, by rising stride.
static Digits getDigitsAlong(const RegisterLayout &layout, int dim) {
  Digits result;
  for (const Digits *digits : {&layout.reg, &layout.lane, &layout.warp})
    for (const Digit &digit : *digits)
      if (digit.dim == dim && digit.stride != 0)
        result.push_back(digit);
  std::sort(result.begin(), result.end(),
            [](Digit a, Digit b) { return a.stride < b.stride; });
  return result;
}

RegisterLayout::RegisterLayout(const Digits &reg, const Digits &lane,
                               const Digits &warp)
    : reg(simplify(reg)), lane(simplify(lane)), warp(simplify(warp)) {}

Coord RegisterLayout::getShape() const {
  return {countIndices(getDigitsAlong(*this, kRow)),
          countIndices(getDigitsAlong(*this, kCol))};
}

Coord RegisterLayout::getCoord(int regIndex, int laneIndex,
                               int warpIndex) const {
  return evaluate(reg, regIndex) + evaluate(lane, laneIndex) +
         evaluate(warp, warpIndex);
}

std::optional<int> RegisterLayout::findRegister(Coord offset) const {
  int index = 0, weight = 1;
  for (const Digit &digit : reg) {
    index += offset[digit.dim] / digit.stride % digit.extent * weight;
    weight *= digit.extent;
  }
  if (index < 0 || evaluate(reg, index) != offset)
    return std::nullopt;
  return index;
}

int RegisterLayout::getVectorWidth(int dim, int limit) const {
  if (reg.empty() || reg.front().dim != dim || reg.front().stride != 1)
    return 1;
  return std::gcd(reg.front().extent, limit);
}

std::optional<RegisterLayout> RegisterLayout::sliceWarp(Coord shape) const {
  Digits kept;
  for (Digit digit : reg) {
    digit.extent = std::clamp(shape[digit.dim] / digit.stride, 1, digit.extent);
    kept.push_back(digit);
  }
  RegisterLayout slice(kept, lane, {});
  if (slice.findError() || slice.getShape() != shape)
    return std::nullopt;
  return slice;
}

RegisterLayout RegisterLayout::reduce(int dim, bool keepsWarps) const {
  auto isAlong = [&](Digit digit) { return digit.dim == dim && digit.stride; };
  Digits newReg, newLane, newWarp;
  std::remove_copy_if(reg.begin(), reg.end(), std::back_inserter(newReg),
                      isAlong);
  for (Digit digit : lane)
    newLane.push_back(isAlong(digit) ? Digit::broadcast(digit.extent) : digit);
  for (Digit digit : warp) {
    int stride = keepsWarps;
    for (Digit lower : warp)
      if (isAlong(lower) && lower.stride < digit.stride)
        stride *= lower.extent;
    newWarp.push_back(isAlong(digit) ? Digit{digit.extent, dim, stride}
                                     : digit);
  }
  return {newReg, newLane, newWarp};
}

std::optional<RegisterLayout> RegisterLayout::coarsen(Coord block) const {
  bool isWhole = true;
  auto divide = [&](const Digits &digits, bool broadcasts) {
    Digits result;
    for (Digit digit : digits) {
      int size = block[digit.dim];
      int inside =
          digit.stride ? std::clamp(size / digit.stride, 1, digit.extent) : 1;
      int outside = digit.extent / inside, step = digit.stride * inside;
      isWhole &=
          digit.extent % inside == 0 && (outside == 1 || step % size == 0);
      if (broadcasts)
        result.push_back(Digit::broadcast(inside));
      result.push_back({outside, digit.dim, step / size});
    }
    return result;
  };
  RegisterLayout coarse(divide(reg, false), divide(lane, true),
                        divide(warp, true));
  Coord shape = getShape();
  if (!isWhole || shape[kRow] % block[kRow] || shape[kCol] % block[kCol])
    return std::nullopt;
  return coarse;
}

std::optional<RegisterLayout> RegisterLayout::pack(int dim, int perWord) const {
  std::optional<RegisterLayout> runs =
      coarsen(Coord::along(dim, kWordsPerRun * perWord, 1));
  if (!runs || getVectorWidth(dim, 2) != 2 ||
      lane != Digits{{kWordsPerRun, dim, 2}, {8, 1 - dim, 1}} ||
      !findRegister(Coord::along(dim, 8)) ||
      !findRegister(Coord::along(dim, kWordsPerRun * perWord - 8)))
    return std::nullopt;
  for (Digits *digits : {&runs->reg, &runs->warp})
    for (Digit &digit : *digits)
      digit.stride *= digit.dim == dim ? kWordsPerRun : 1;
  return RegisterLayout(runs->reg, {{kWordsPerRun, dim, 1}, lane.back()},
                        runs->warp);
}

bool RegisterLayout::holdsPairs(int distance) const {
  if (!isPowerOfTwo(distance))
    return false;
  // One digit of the registers must have that bit to itself.
  return std::any_of(reg.begin(), reg.end(), [&](const Digit &digit) {
    return digit.dim == kCol && distance % digit.stride == 0 &&
           digit.stride * digit.extent % (2 * distance) == 0;
  });
}

std::optional<std::string> RegisterLayout::findError() const {
  if (countIndices(lane) != kWarpSize)
    return "the lane digits count " + std::to_string(countIndices(lane)) +
           " lanes, but a warp has 32";
  for (const Digit &digit : reg)
    if (digit.stride == 0)
      return "a register digit cannot broadcast";
  for (int dim : {kRow, kCol}) {
    int expected = 1;
    for (const Digit &digit : getDigitsAlong(*this, dim)) {
      if (digit.stride != expected)
        return std::string("the ") + (dim == kRow ? "row" : "col") +
               " digits overlap or leave a gap: expected one of stride " +
               std::to_string(expected) + ", but the next has stride " +
               std::to_string(digit.stride);
      expected *= digit.extent;
    }
  }
  return std::nullopt;
}

static std::string toString(const Digits &digits) {
  std::string text;
  for (const Digit &digit : digits) {
    text += (text.empty() ? "" : ", ") + std::to_string(digit.extent) + ":";
    if (digit.stride == 0)
      text += "*";
    else
      text +=
          (digit.dim == kRow ? "row*" : "col*") + std::to_string(digit.stride);
  }
  return "[" + text + "]";
}

std::string RegisterLayout::str() const {
  return "reg = " + toString(reg) + ", lane = " + toString(lane) +
         (warp.empty() ? "" : ", warp = " + toString(warp));
}

RegisterLayout tilegemm::getBlockedLayout(Coord shape, int dim, Coord block,
                                          int numWarps, int lanesAlongDim) {
  int other = 1 - dim;
  Coord covered(1, 1);
  // Adds a digit along `d` with as much of `wanted` as the tile has room for.
  auto extend = [&](Digits &digits, int d, int wanted) {
    int extent = std::gcd(shape[d] / covered[d], wanted);
    digits.push_back({extent, d, covered[d]});
    covered[d] *= extent;
  };

  Digits reg, lane, warp;
  extend(reg, dim, block[dim]);
  extend(reg, other, block[other]);

  // A quarter of a warp is served at once when its accesses are 16 bytes wide,
  // so it is filled first; the other lanes then complete the rows in memory.
  extend(lane, dim, lanesAlongDim);
  extend(lane, other,
         std::max(1, 8 * std::max(1, 4 / block[other]) / countIndices(lane)));
  for (int d : {dim, other})
    extend(lane, d, kWarpSize / countIndices(lane));
  lane.push_back(Digit::broadcast(kWarpSize / countIndices(lane)));

  for (int d : {other, dim})
    extend(warp, d, numWarps / countIndices(warp));
  warp.push_back(Digit::broadcast(numWarps / countIndices(warp)));

  for (int d : {dim, other})
    extend(reg, d, shape[d]);
  return {reg, lane, warp};
}

/// The same indices, written with as many digits of two values as possible.
static Digits splitIntoBits(const Digits &digits) {
  Digits bits;
  for (Digit digit : digits) {
    for (; digit.extent % 2 == 0; digit.extent /= 2, digit.stride *= 2)
      bits.push_back({2, digit.dim, digit.stride});
    bits.push_back(digit);
  }
  return bits;
}

RegisterLayout tilegemm::widenByExchange(const RegisterLayout &layout, int dim,
                                         int width) {
  Digits reg = splitIntoBits(layout.reg), lane = splitIntoBits(layout.lane);
  Digits vector;
  for (int stride = 1; stride < width; stride *= 2) {
    Digit wanted{2, dim, stride};
    auto taken = std::find(reg.begin(), reg.end(), wanted);
    if (taken == reg.end()) {
      // A bit along `dim` is the best to give away: the lanes stay in one row.
      for (int d : {dim, 1 - dim})
        if (taken == reg.end())
          taken = std::find_if(reg.begin(), reg.end(), [&](Digit bit) {
            return bit.extent == 2 && bit.dim == d &&
                   (d != dim || bit.stride >= width);
          });
      auto given = std::find(lane.begin(), lane.end(), wanted);
      if (taken == reg.end() || given == lane.end())
        break;
      *given = *taken;
    }
    reg.erase(taken);
    vector.push_back(wanted);
  }
  reg.insert(reg.begin(), vector.begin(), vector.end());
  return {reg, lane, layout.warp};
}
