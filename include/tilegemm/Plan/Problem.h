//===- Problem.h - What a config is chosen for ------------------*- C++ -*-===//

#ifndef TILEGEMM_PLAN_PROBLEM_H
#define TILEGEMM_PLAN_PROBLEM_H

#include "tilegemm/Plan/InputType.h"

#include <cstdint>

namespace tilegemm {

constexpr int64_t kUnknownSize = -1;
/// Kernels index with 32 bits, and may run a few tiles past an edge.
constexpr int64_t kMaxSize = (int64_t(1) << 31) - (1 << 16);

/// A matrix in global memory.
struct Operand {
  int elementBytes = 2;
  /// The dimension of stride 1. Without one, the alignment is one element.
  int contiguousDim = kCol;
  /// A power of two, up to 16, that divides the address and the other strides
  /// in bytes.
  int alignment = kMaxVectorBytes;
  /// The same for the size of the contiguous dimension. A vector access needs
  /// both, so that it lies wholly inside the matrix or wholly outside.
  int sizeAlignment = kMaxVectorBytes;
  /// For A or B, the steps that its prologue takes for each element, or 0.
  int prologueSteps = 0;
  /// How many of that prologue's inputs are loaded for each step of K.
  int prologueLoads = 0;
  /// How many steps of K share a stored element.
  int group = 1;
  /// Its rows and columns are loop nests, as a convolution's windows are.
  bool isUnfolded = false;
  /// All its rows are the same, or all its columns, as in a bias.
  bool isVector = false;

  /// Each word holds several elements, which the prologue takes one by one.
  bool isPacked() const { return group > 1 && prologueSteps; }
  /// Two of each four elements along K are stored.
  bool isSparse() const { return group > 1 && !prologueSteps; }
};

/// A word of a sparse factor's metadata describes so many steps of K, which are
/// those of one instruction.
constexpr int kSparseDepth = 32;

/// Scales, zero points or metadata that can travel through the ring beside
/// their factor, since they are contiguous along M or N.
struct SideOperand : Operand {
  /// 0 for A, and from 1 on for each B.
  int factor;
  /// If so, a kernel that pads the factor is the one to read it.
  bool isOfPrologue;
};

/// The dimension that a device array of ends cuts into groups. The batch counts
/// the groups, and the size is their total.
enum class Ragged { None, M, K };

/// results = epilogue(a * b[0], a * b[1], ..., inputs), with A as M x K and
/// each B as K x N, and each of those after its prologue.
struct Problem {
  int64_t batch = 1, m = kUnknownSize, n = kUnknownSize, k = kUnknownSize;
  int numBatchDims = 0;
  /// What is multiplied. A factor with a prologue may be stored as another.
  const InputType *type = nullptr;
  /// Prologues' inputs have one element for so many along K.
  int groupSize = 1;
  /// Each element of A and B is the sum of so many parts of that type.
  int numParts = 1;
  /// The sum over so many steps of K has a scale of its own, unless it is 0.
  int scaleDepth = 0;
  Ragged ragged = Ragged::None;
  /// An array on the device says where each row of A comes from.
  bool picksRows = false;
  /// The epilogue takes pairs of columns that are so far apart, unless it is 0.
  int pairDistance = 0;
  /// The epilogue combines its results along M or N.
  bool reduces = false;
  /// It applies a function to 16-bit floats, which has no fast form.
  bool hasLongEpilogue = false;
  Operand a;
  std::vector<Operand> b;
  std::vector<SideOperand> sides;
  /// The epilogue's matrices that have a contiguous dimension.
  std::vector<Operand> inputs;
  std::vector<Operand> results;

  bool isStatic() const {
    return batch != kUnknownSize && m != kUnknownSize && n != kUnknownSize &&
           k != kUnknownSize;
  }
  OperandSet getFactorsWithPrologues() const;
  /// 0 is A, and from 1 on they are each B.
  const Operand &getOperand(int factor) const {
    return factor ? b[factor - 1] : a;
  }
  bool isSparse() const { return b.front().isSparse(); }
  /// Each of its rows comes from a place of its own, so TMA cannot copy it.
  bool isGathered(int factor) const {
    return getOperand(factor).isUnfolded || (picksRows && factor == 0);
  }
  bool canDivideK() const {
    return ragged == Ragged::None && !pairDistance && !reduces;
  }
  bool unfolds() const { return a.isUnfolded || b.front().isUnfolded; }
};

/// The dimension along which the epilogue's inputs can be loaded as vectors.
inline int getEpilogueDim(const Config &config) {
  return config.swap ? kRow : kCol;
}

/// The problem's factor that is the kernel's A (kRow) or B (kCol).
inline OperandSet getFactor(const Config &config, int dim) {
  return (dim == kCol) != config.swap ? OperandSet::B : OperandSet::A;
}

/// The dimension that a factor shares with the kernel's accumulator.
inline int getDim(const Config &config, int factor) {
  return (factor > 0) != config.swap ? kCol : kRow;
}

/// Whether the kernel's A or B goes through a prologue in the main loop. The
/// kernel that pads a factor applies its prologue on the way.
bool convertsInLoop(const Config &config, const Problem &problem, int dim);

/// Whether wgmma takes something from registers, and so needs slices of K.
bool needsRegisters(const Config &config, const Problem &problem);

/// Those that the ring holds under `config`.
std::vector<SideOperand> getSideTiles(const Config &config,
                                      const Problem &problem);

/// What the ring holds for each row and step of K of the kernel's A, or of its
/// B, with all their parts and side tiles. It takes the atom's problem.
double getRingBytes(const Config &config, const Problem &problem, int dim);
/// The same for the tiles of a whole stage, without padding.
int64_t getStageBytes(const Config &config, const Problem &problem);

/// With precision=bf16x6, an f32 is the sum of so many bf16, the largest first.
constexpr int kNumBf16Parts = 3;

/// The problem that the atom sees. Only precision=bf16x6 makes it another.
Problem getAtomProblem(const Config &config, Problem problem);

/// What the main kernel sees after `pad`, `swap` and `split`. A swap transposes
/// every matrix, and leaves the factors in their order.
Problem getKernelProblem(const Config &config, Problem problem);

} // namespace tilegemm

#endif // TILEGEMM_PLAN_PROBLEM_H
