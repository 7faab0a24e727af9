//===- Decoder.h - From a statement to its semantics ------------*- C++ -*-===//

#ifndef TILEGEMM_LIB_SIMULATOR_DECODER_H
#define TILEGEMM_LIB_SIMULATOR_DECODER_H

#include "Program.h"
#include "Types.h"

namespace tilegemm::simulator {

/// The driver defines these. Here each is an instruction, with the result and
/// the arguments as one vector.
constexpr std::string_view assertionFunction = "__assertfail",
                           printFunction = "vprintf";

struct Operand {
  /// `a`, `a|b`, `{a, b}` and `[a + 4]` or `[a, {b, c}]`.
  enum Kind { Scalar, Pair, Vector, Memory };

  Kind kind = Scalar;
  /// For Memory, the coordinates.
  std::vector<Row> rows;
  /// Whether all the rows may be written.
  bool isWritable = true;
  bool isPredicate = false;
  std::optional<uint64_t> constant;
  Address address;
};

/// Hands out the modifiers and operands of one statement. Whatever is missing,
/// or left over at the end, makes the statement an error; until then the
/// methods return harmless values.
class Decoder {
public:
  /// `instruction` has its name.
  Decoder(Instruction &instruction, std::vector<Operand> operands,
          Target target);

  /// Looks the instruction up and completes it.
  Status decode();

  /// Whether the modifier was there. It has no dot.
  bool take(std::string_view modifier);
  /// The index of the one that was there.
  std::optional<int> takeOneOf(std::initializer_list<std::string_view> choices);
  int expectOneOf(std::initializer_list<std::string_view> choices);
  void expect(std::string_view modifier) { expectOneOf({modifier}); }
  /// The rest of the first modifier that starts with `prefix`.
  std::optional<std::string_view> takePrefixed(std::string_view prefix);
  /// The next type.
  Type takeType();
  /// The last type, which stays.
  Type peekType() const;
  Space takeSpace();
  /// .rn, .rna, .rz, .rm or .rp.
  std::optional<Rounding> takeRounding();
  /// Drops cache operators and hints, and the policy operand.
  void ignoreCacheHints();

  /// These take the next operand.
  Row def();
  Row use();
  /// `a|b`, or `a` alone and the sink.
  std::pair<Row, Row> defPair();
  /// `{a, b}`; one row needs no braces.
  std::vector<Row> defs(size_t count);
  std::vector<Row> uses(size_t count);
  uint64_t constant();
  Address address(size_t numCoordinates = 0,
                  std::vector<Row> *coordinates = nullptr);
  /// The mask of the threads that execute the instruction together.
  Row members();

  size_t countOperandsLeft() const { return operands.size() - position; }
  /// The length of a vector operand to come, or 0 for any other.
  size_t peekVector(size_t ahead = 0) const;
  bool peekConstant(size_t ahead) const {
    return ahead < countOperandsLeft() && operands[position + ahead].constant;
  }
  bool peekPredicate() const {
    return countOperandsLeft() && operands[position].isPredicate;
  }

  /// Only the first error is kept.
  void fail(std::string message);
  void require(bool condition, const char *otherwise);
  void requireTarget(int computeCapability, bool isSpecific = false);

  Instruction &instruction;

private:
  const Operand &nextOperand();
  std::vector<Row> takeRows(size_t count, bool forWriting);

  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  size_t position = 0;
  Target target;
  std::string error;
};

} // namespace tilegemm::simulator

#endif // TILEGEMM_LIB_SIMULATOR_DECODER_H
