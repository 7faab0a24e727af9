//===- TilePlan.h - The layouts that follow from a config -------*- C++ -*-===//

#ifndef TILEGEMM_PLAN_TILEPLAN_H
#define TILEGEMM_PLAN_TILEPLAN_H

#include "tilegemm/Layout/SharedTile.h"
#include "tilegemm/Plan/Problem.h"

namespace tilegemm {

/// A rectangle of a warp's or warpgroup's share of the accumulator.
struct Piece {
  Coord offset, shape;
};

/// The buffers for the pieces of one shape of one result.
struct Staging {
  size_t result;
  SharedTile tile;
  int count;
};

/// The product of one part of A and one part of B.
struct Term {
  int partOfA, partOfB;
};

/// The terms that reach the precision of the whole, the smallest first: the
/// tensor cores cut off what lies far below the sum so far.
std::vector<Term> listTerms(int numParts);

/// Whether each k tile is summed apart, and then added to the total.
bool promotesSums(const Config &config, const Problem &problem);

/// How many turns the columns of one product take; see `TilePlan::turn`.
int countTurns(const Config &config, const Problem &problem);

/// Assigned outward from the atom. Legality measures this plan, and tg-tile
/// writes it down as IR.
struct TilePlan {
  const MmaAtom *atom;
  RegisterLayout accumulator;
  /// How much of a k tile one `mma` takes.
  int sliceDepth;
  bool promotes;
  /// wgmma's promoted sums take turns in one scratch accumulator: each product,
  /// and in a wide tile each half of its columns. This is that of one turn.
  std::optional<RegisterLayout> turn;
  /// A and each B, and the parts that each has.
  int numFactors, numParts;
  /// The dimension that A shares with the accumulator. Each B has the other.
  int dimOfA;
  /// A slice of the atom's A (kRow) and B (kCol), unless it reads them from
  /// shared memory itself. A sparse one is half as deep.
  std::array<std::optional<RegisterLayout>, 2> fragments;
  /// One stage of the ring: A, then each B, and so again for each further part.
  /// The side tiles come last.
  std::vector<SharedTile> stage;
  /// 1 or a warpgroup. They take the pieces through the epilogue one by one,
  /// and have staging buffers of their own.
  int warpsPerPiece;
  std::vector<Piece> pieces;
  /// Empty unless epilogue=shared.
  std::vector<Staging> staging;

  int getDim(int factor) const { return factor ? 1 - dimOfA : dimOfA; }
  RegisterLayout getLayout(const Piece &piece) const;
  /// With padding.
  int getStageBytes() const;
  /// Of one thread, for one B.
  int countSumRegisters() const;
  /// For the whole block.
  int getSharedBytes(const Config &config) const;
  /// A lower bound, for a thread that multiplies.
  int estimateRegisters(const Config &config) const;
};

/// The warpgroups of so many warps can have named barriers of their own.
constexpr int kMaxWarpsInWarpgroups = 16;

/// A warp's 16 rows are a fraction of a cache line in a column-major result, so
/// a warpgroup stores its rows together.
bool storesByWarpgroups(const Config &config, int resultContiguousDim);

/// The largest `band` stands for whole columns, however high.
constexpr int kWholeColumns = 1024;

/// What the depth of a tile and of a slice must be a multiple of.
int getDepthGranule(const MmaAtom &atom, const Problem &problem);

/// Takes the kernel's problem. Requires an atom for the config, and a tile that
/// is a multiple of it.
TilePlan planTiles(const Config &config, const Problem &problem);

/// How the registers of an SM are shared out among a block's threads.
struct RegisterBudget {
  /// With those that only pad the producer to a warpgroup.
  int numWarps;
  int consumer;
  /// 0 unless setmaxnreg moves registers from the producer to the consumers.
  int producer;
  /// What every thread has before that.
  int initial;
};

/// A producer that `unfolds` a factor keeps the place of each of its rows.
RegisterBudget getRegisterBudget(const Config &config, int warpsPerGroup,
                                 bool unfolds);

/// What a block receives when a cluster adds up its warps' sums, which are
/// `registers` a thread.
int64_t getInboxBytes(int numWarps, int numBlocks, int64_t registers);

} // namespace tilegemm

#endif // TILEGEMM_PLAN_TILEPLAN_H
