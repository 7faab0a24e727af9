//===- TensorCores.cpp - mma.sync and wgmma -------------------------------===//

#include "../Accessor.h"
#include "../TensorMap.h"
#include "../TensorSums.h"
#include "Instructions.h"

#include <cmath>
#include <cstdio>

namespace tilegemm::simulator {
namespace {

/// One operand of a warp's product: a line along k for each m, or for each n.
template <int MaxLines>
struct Factor {
  void set(unsigned line, int k, double value, bool isUndefined) {
    Lines &part = parts[line / Lines::count];
    part.values[k][line % Lines::count] = value;
    part.undefined |= isUndefined << line % Lines::count;
  }

  std::array<Lines, MaxLines / Lines::count> parts;
};
using FactorA = Factor<16>;
using FactorB = Factor<256>;

/// The shape and types of one warp's D = A * B + C.
struct Product {
  explicit Product(Decoder &d) {
    std::string shape(d.takePrefixed("m").value_or(""));
    int length = 0;
    std::sscanf(shape.c_str(), "%3dn%3dk%3d%n", &m, &n, &k, &length);
    d.require(length && length == int(shape.size()), "expected a shape");
    typeD = d.takeType();
    typeA = d.takeType();
    typeB = d.takeType();
    saturates = d.take("satfinite");
    bool isInteger = typeA.bits == 8 && !typeA.isFloat();
    d.require(typeA.bits == typeB.bits && typeA.bits >= 8 && typeA.bits <= 32 &&
                  typeA.count * typeB.count * typeD.count == 1 &&
                  !typeA.isF32() && !typeB.isF32() &&
                  (isInteger ? typeD.isSigned() && typeD.bits == 32
                             : typeA.isFloat() && typeD.isFloat() &&
                                   (typeD.bits == 16 || typeD.isF32())),
              "these types are not supported");
  }

  /// How many 32-bit registers of each lane hold a matrix.
  static size_t countRegisters(int rows, int columns, Type type) {
    return rows * columns * type.bits / (32 * warpSize);
  }

  template <int MaxLines>
  void readFragment(Warp &warp, const std::vector<Row> &rows, Type type,
                    int numLines, Factor<MaxLines> &factor) const;
  void accumulate(Warp &warp, FactorA &a, FactorB &b, const std::vector<Row> *c,
                  const std::vector<Row> &d) const;
  /// Spreads the first half of each line of `a` to the places that it stands
  /// for.
  void spread(Warp &warp, FactorA &a) const;
  /// The operands that follow B's or C's in a sparse instruction.
  void takeMetadata(Decoder &d) {
    metadata = d.use();
    selector = d.constant();
    d.require(typeA.bits == 16 && k == 32 && (selector == 0 || selector == 1),
              "only k32 of 16 bits can be sparse, with a selector of 0 or 1");
  }
  void accumulateRow(Warp &warp, const Adder &adder, const Lines &a, int row,
                     const Lines &b, int firstColumn, const std::vector<Row> *c,
                     const std::vector<Row> &d) const;

  int m = 0, n = 0, k = 0;
  Type typeD, typeA, typeB;
  bool saturates;
  bool negates = false;
  std::optional<Row> metadata;
  int64_t selector = 0;
};

/// A wgmma operand in shared memory.
struct SharedOperand {
  template <int MaxLines>
  void read(Warp &warp, Accessor &accessor, Type type, int firstLine,
            int numLines, Factor<MaxLines> &factor) const;

  /// How many pieces of 16 bytes a line has along k.
  int numPieces = 2;
  Row descriptor = sinkRow;
  /// Whether m or n, rather than k, is the contiguous index.
  bool isTransposed = false;
};

} // namespace

/// Four neighbouring lanes hold 16 bytes of a line in one register. Further
/// registers go to the lines 8 below, and then along k.
template <int MaxLines>
void Product::readFragment(Warp &warp, const std::vector<Row> &rows, Type type,
                           int numLines, Factor<MaxLines> &factor) const {
  int perRegister = 32 / type.bits, lineGroups = numLines / 8;
  for (int i = 0; i < int(rows.size()); ++i) {
    for (int lane = 0; lane < warpSize; ++lane) {
      int line = i % lineGroups * 8 + lane / 4;
      int firstK = (i / lineGroups * 4 + lane % 4) * perRegister;
      for (int j = 0; j < perRegister; ++j)
        factor.set(line, firstK + j,
                   type.decode(warp[rows[i]][lane] >> j * type.bits),
                   warp.getUndefined(rows[i], lane) & 0xf);
    }
  }
}

/// Each lane holds two neighbouring columns of every 8 by 8 block.
void Product::accumulateRow(Warp &warp, const Adder &adder, const Lines &a,
                            int row, const Lines &b, int firstColumn,
                            const std::vector<Row> *c,
                            const std::vector<Row> &d) const {
  bool isPacked = typeD.bits == 16;
  int firstLane = row % 8 * 4, firstElement = firstColumn / 2 + row / 8 * 2;
  int first = isPacked ? firstElement / 2 : firstElement;
  int second = first + !isPacked, secondShift = isPacked ? 16 : 0;

  Sums sums = {};
  uint8_t undefined = a.undefined >> row % 8 & 1 ? 0xff : b.undefined;
  for (int j = 0; c && j < Lines::count; j += 2) {
    int lane = firstLane + j / 2;
    sums[j] = typeD.decode(warp[(*c)[first]][lane]);
    sums[j + 1] = typeD.decode(warp[(*c)[second]][lane] >> secondShift);
    undefined |= (warp.getUndefined((*c)[first], lane) != 0) << j |
                 (warp.getUndefined((*c)[second], lane) != 0) << (j + 1);
  }
  adder.add(a, row % 8, b, sums);

  auto encode = [&](double sum) -> uint32_t {
    if (typeD.isF32())
      return encodeF32(sum);
    if (typeD.isFloat())
      return typeD.encode(sum);
    return int64_t(saturates ? std::clamp<double>(sum, INT32_MIN, INT32_MAX)
                             : sum);
  };
  for (int j = 0; j < Lines::count; j += 2) {
    int lane = firstLane + j / 2;
    auto set = [&](int index, uint32_t bits, bool isUndefined) {
      warp[d[index]][lane] = bits;
      warp.setUndefined(d[index], lane, isUndefined ? 0xff : 0);
    };
    if (isPacked) {
      set(first, encode(sums[j]) | encode(sums[j + 1]) << 16,
          undefined >> j & 3);
    } else {
      set(first, encode(sums[j]), undefined >> j & 1);
      set(second, encode(sums[j + 1]), undefined >> j & 2);
    }
  }
}

/// The selector picks two lanes of each four. Each describes 16 steps of k, for
/// one line in the low half of its word and for that 8 below in the high half.
/// Four bits give the rising places of two elements among four.
void Product::spread(Warp &warp, FactorA &a) const {
  const FactorA stored = a;
  for (int line = 0; line < 16; ++line) {
    Lines &lines = a.parts[line / Lines::count];
    int row = line % Lines::count;
    lines.skipped[row] = ~0U;
    for (int quad = 0; quad < k / 4; ++quad) {
      int lane = row * 4 + 2 * selector + quad / 4;
      unsigned places =
          warp.getControl(*metadata, lane) >> (line / 8 * 16 + quad % 4 * 4);
      if ((places & 3) >= (places >> 2 & 3))
        return warp.fail(fault::illegal, laneBit(lane),
                         "the places in sparse metadata must rise");
      for (int i = 0; i < 4; ++i)
        lines.values[4 * quad + i][row] = 0;
      for (int i = 0; i < 2; ++i) {
        int at = 4 * quad + (places >> 2 * i & 3);
        lines.values[at][row] =
            stored.parts[line / Lines::count].values[2 * quad + i][row];
        lines.skipped[row] &= ~(1U << at);
      }
    }
  }
}

void Product::accumulate(Warp &warp, FactorA &a, FactorB &b,
                         const std::vector<Row> *c,
                         const std::vector<Row> &d) const {
  bool isWgmma = m > 16;
  if (metadata)
    spread(warp, a);
  if (warp.failed())
    return;
  Adder adder(warp.launch.options.computeCapability, isWgmma, k, typeA, typeD,
              /*isSparse=*/metadata.has_value());
  int numRows = std::min(m, 16);
  for (int part = 0; part < numRows / Lines::count; ++part) {
    for (int i = 0; negates && i < k; ++i)
      for (double &value : a.parts[part].values[i])
        value = -value;
    adder.prepare(a.parts[part], typeA);
  }
  for (int column = 0; column < n; column += Lines::count) {
    Lines &columns = b.parts[column / Lines::count];
    adder.prepare(columns, typeB);
    for (int row = 0; row < numRows; ++row)
      accumulateRow(warp, adder, a.parts[row / Lines::count], row, columns,
                    column, c, d);
  }
}

/// Each product is added in turn, with one rounding.
static Semantics decodeMmaOfDoubles(Decoder &d) {
  constexpr int depth = 4;
  int lineGroups = 1 + d.expectOneOf({"m8n8k4", "m16n8k4"});
  d.requireTarget(lineGroups == 1 ? 80 : 90);
  for (int i = 0; i < 4; ++i)
    d.expect("f64");
  std::vector<Row> results = d.defs(2 * lineGroups), a = d.uses(lineGroups),
                   b = d.uses(1), c = d.uses(results.size());
  return [=](Warp &warp, LaneMask) {
    std::array<LaneValues, 4> sums;
    std::array<LaneMask, 4> undefined = {};
    for (size_t i = 0; i < results.size(); ++i)
      for (int lane = 0; lane < warpSize; ++lane) {
        auto read = [&](Row row, int from) {
          undefined[i] |= warp.getUndefined(row, from) ? laneBit(lane) : 0;
          return bitCast<double>(warp[row][from]);
        };
        int column = lane % 4 * 2 + i % 2;
        double sum = read(c[i], lane);
        for (int k = 0; k < depth; ++k)
          sum = std::fma(read(a[i / 2], lane / 4 * 4 + k),
                         read(b[0], column * 4 + k), sum);
        sums[i][lane] = bitCast<uint64_t>(sum);
      }
    for (size_t i = 0; i < results.size(); ++i) {
      warp[results[i]] = sums[i];
      for (int lane = 0; lane < warpSize; ++lane)
        warp.setUndefined(results[i], lane,
                          undefined[i] & laneBit(lane) ? 0xff : 0);
    }
  };
}

static Semantics decodeMma(Decoder &d) {
  bool isSparse = d.take("sp::ordered_metadata");
  expectFullWarp(d);
  d.expect("row");
  d.expect("col");
  d.instruction.role = Instruction::Role::Mma;
  d.instruction.tracksUndefined = true;
  if (d.peekType().bits == 64)
    return decodeMmaOfDoubles(d);
  Product p(d);
  d.require(d.takeType().bits == p.typeD.bits, "C and D must have one type");
  int depthOfA = isSparse ? p.k / 2 : p.k;
  int lineBytes = depthOfA * p.typeA.bits / 8;
  bool isInteger = !p.typeA.isFloat();
  if (p.n != 8 || (lineBytes != 16 && lineBytes != 32) ||
      (p.m != 16 && (p.m != 8 || !isInteger || lineBytes != 16))) {
    d.fail("this shape is not supported");
    return nullptr;
  }
  bool isOnTuring =
      isInteger ? p.m == 8 : p.k == 8 && p.typeA.exponentBits == 5;
  d.requireTarget(!isInteger && p.typeA.bits == 8 ? 89 : isOnTuring ? 75 : 80);
  std::vector<Row> results = d.defs(p.countRegisters(p.m, p.n, p.typeD));
  std::vector<Row> a = d.uses(p.countRegisters(p.m, depthOfA, p.typeA));
  std::vector<Row> b = d.uses(p.countRegisters(p.k, p.n, p.typeB));
  std::vector<Row> c = d.uses(results.size());
  if (isSparse)
    p.takeMetadata(d);
  return [=](Warp &warp, LaneMask) {
    FactorA factorA;
    FactorB factorB;
    p.readFragment(warp, a, p.typeA, p.m, factorA);
    p.readFragment(warp, b, p.typeB, p.n, factorB);
    p.accumulate(warp, factorA, factorB, &c, results);
  };
}

/// The matrix is made of 16-byte pieces. Eight of them, `pitch` bytes apart,
/// form a core matrix of 8 lines by 16 bytes of k or, when it is transposed,
/// of 8 k by 8 lines. The descriptor gives the steps between core matrices.
template <int MaxLines>
void SharedOperand::read(Warp &warp, Accessor &accessor, Type type,
                         int firstLine, int numLines,
                         Factor<MaxLines> &factor) const {
  uint64_t bits = warp.getControl(descriptor, 0);
  const LaneValues &all = warp[descriptor];
  if (std::count(all.begin(), all.end(), bits) != warpSize)
    return warp.fail(fault::illegal, allLanes, "the descriptors differ");
  if (bits >> 49 & 7)
    return warp.fail(fault::illegal, allLanes,
                     "a descriptor's base offset is not supported");
  auto field = [&](int shift) { return (bits >> shift & 0x3fff) * pieceBytes; };
  uint64_t start = field(0), leading = field(16), stride = field(32);
  unsigned swizzleBytes = std::array{0, 128, 64, 32}[bits >> 62];
  unsigned pitch = std::max(swizzleBytes, pieceBytes);

  auto findCoreMatrix = [&](uint64_t alongLines, uint64_t alongK) {
    if (!swizzleBytes)
      return alongLines * stride + alongK * leading;
    if (!isTransposed)
      return alongLines * stride + alongK * pieceBytes;
    unsigned perPitch = pitch / pieceBytes;
    return alongLines % perPitch * pieceBytes +
           alongLines / perPitch * leading + alongK * stride;
  };

  int elementBytes = type.bits / 8, perPiece = pieceBytes / elementBytes;
  for (int line = 0; line < numLines; line += 8) {
    for (int alongK = 0; alongK < numPieces; ++alongK) {
      uint64_t core = start + findCoreMatrix((firstLine + line) / 8, alongK);
      for (int i = 0; i < 8; ++i) {
        uint64_t address = (uint64_t(warp.block.rank) << sharedOffsetBits) +
                           swizzle(core + i * pitch, swizzleBytes);
        Location piece =
            locate(warp, 0, Space::Shared, address, pieceBytes, pieceBytes);
        if (!piece || !accessor.read(piece, pieceBytes))
          return;
        uint32_t undefined = piece.getUndefined(pieceBytes);
        if (undefined)
          warp.noteUndefinedRead(piece);
        for (int j = 0; j < perPiece; ++j)
          factor.set(line + (isTransposed ? j : i),
                     alongK * perPiece + (isTransposed ? i : j),
                     type.decode((piece + j * elementBytes).load(elementBytes)),
                     undefined >> j * elementBytes & lowBits(elementBytes));
      }
    }
  }
}

/// A wgmma.fence must lie between any other use of its registers and a wgmma.
static void checkFence(Warp &warp, const std::vector<Row> &rows) {
  for (Row row : rows)
    if (warp.rowHistory[row].touched >= warp.lastWgmmaFence)
      return warp.fail(fault::wgmmaFence, allLanes,
                       "no wgmma.fence comes after the last other use of its "
                       "registers");
}

/// Each warp computes its 16 rows by itself, when it issues the instruction.
static Semantics decodeWgmma(Decoder &d) {
  d.requireTarget(90, /*isSpecific=*/true);
  bool isSparse = d.take("sp");
  expectFullWarp(d);
  d.instruction.role = Instruction::Role::Wgmma;
  d.instruction.tracksUndefined = true;
  Product p(d);
  bool isInteger = !p.typeA.isFloat();
  if (p.m != 64 || p.n < 8 || p.n > 256 ||
      p.n % (isInteger && p.n > 32 ? 16 : 8) ||
      p.k * p.typeA.bits != (isSparse ? 512 : 256)) {
    d.fail("there is no such shape");
    return nullptr;
  }
  std::vector<Row> results = d.defs(p.countRegisters(16, p.n, p.typeD));
  SharedOperand a, b;
  std::vector<Row> fragmentA;
  if (d.peekVector())
    fragmentA = d.uses(4);
  else
    a.descriptor = d.use();
  b.descriptor = d.use();
  // The registers other than its sums that it goes on reading.
  std::vector<Row> held = fragmentA;
  if (isSparse) {
    p.takeMetadata(d);
    held.push_back(*p.metadata);
    b.numPieces *= 2;
  }
  Row keepsSum = d.use();
  for (int i = 0; i < 2 && !isInteger; ++i) {
    int64_t scale = d.constant();
    d.require(scale == 1 || scale == -1, "a scale must be 1 or -1");
    p.negates ^= scale < 0;
  }
  if (p.typeA.bits == 16) {
    a.isTransposed = fragmentA.empty() && d.constant();
    b.isTransposed = d.constant();
  }

  return [=](Warp &warp, LaneMask) {
    if (warp.index / 4 >= warp.launch.warpsPerBlock / 4)
      return warp.fail(fault::illegal, allLanes, "the warpgroup is incomplete");
    checkFence(warp, results);
    checkFence(warp, held);
    Knowledge knowledge = warp.ordering.release(allLanes);
    Accessor accessor(warp, Access::Async | Access::AsyncProxy);
    accessor.setWarp(knowledge, Track::Wgmma);
    FactorA factorA;
    FactorB factorB;
    if (fragmentA.empty())
      a.read(warp, accessor, p.typeA, warp.index % 4 * 16, 16, factorA);
    else
      p.readFragment(warp, fragmentA, p.typeA, 16, factorA);
    b.read(warp, accessor, p.typeB, 0, p.n, factorB);
    if (warp.failed())
      return;
    p.accumulate(warp, factorA, factorB,
                 warp.test(keepsSum, allLanes) ? &results : nullptr, results);
    for (Row row : results)
      warp.rowHistory[row].wgmma = warp.ordering.getNow();
    for (Row row : held)
      warp.rowHistory[row].readByWgmma = warp.ordering.getNow();
  };
}

static Semantics decodeWgmmaFence(Decoder &d) {
  d.requireTarget(90, /*isSpecific=*/true);
  expectFullWarp(d);
  return [](Warp &warp, LaneMask) {
    warp.lastWgmmaFence = warp.ordering.getNow();
  };
}

void addTensorCores(InstructionTable &table) {
  table["mma"] = decodeMma;
  table["wgmma.mma_async"] = decodeWgmma;
  table["wgmma.fence"] = decodeWgmmaFence;
}

} // namespace tilegemm::simulator
