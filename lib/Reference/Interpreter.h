//===- Interpreter.h - Run a function on intervals --------------*- C++ -*-===//
//
// The source runs op by op, as it is written. It is not bufferised or lowered,
// so the reference has no rewrite, and no fault of one, in common with the
// compiler.
//
//===----------------------------------------------------------------------===//

#ifndef TILEGEMM_LIB_REFERENCE_INTERPRETER_H
#define TILEGEMM_LIB_REFERENCE_INTERPRETER_H

#include "Witnesses.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/SymbolTable.h"

#include <deque>

namespace tilegemm::reference {

/// Reasons that several kinds of op give for failing.
constexpr llvm::StringLiteral kSizesDisagree =
    "the sizes of the operands disagree";
constexpr llvm::StringLiteral kOutOfBounds = "it reaches out of bounds";
constexpr llvm::StringLiteral kWritesConstant = "it writes to a constant";

/// A scalar, or a tensor or memref.
struct Slot {
  Interval scalar = Interval::unknown();
  Array array;
};
using Slots = llvm::SmallVector<Slot, 2>;

class Interpreter {
public:
  Interpreter(const Allowances &allowances, Witnesses &witnesses);

  /// Each kind of op has a handler, which sets its results.
  template <typename Op>
  void add(mlir::LogicalResult (*handler)(Op, Interpreter &)) {
    handlers[mlir::TypeID::get<Op>()] = [=](mlir::Operation *op) {
      return handler(mlir::cast<Op>(op), *this);
    };
  }
  /// A handler of an op with one tensor or memref as its result may return
  /// that.
  template <typename Op>
  void add(mlir::FailureOr<Array> (*handler)(Op, Interpreter &)) {
    handlers[mlir::TypeID::get<Op>()] = [=](mlir::Operation *op) {
      History history = getHistory(op);
      mlir::FailureOr<Array> array = handler(mlir::cast<Op>(op), *this);
      if (mlir::succeeded(array))
        setResult(op->getResult(0), std::move(*array), history);
      return mlir::LogicalResult(array);
    };
  }

  /// The place of a value never changes.
  Slot &operator[](mlir::Value value);
  /// As the operand's value, but this empties the slot if nothing later needs
  /// it, so that a tensor can be updated in place.
  Slot take(mlir::OpOperand &operand);
  Slots take(llvm::MutableArrayRef<mlir::OpOperand> operands);
  void set(mlir::ValueRange values, Slots slots);

  /// A size, an offset or a branch's condition, which must be exact. If it is
  /// not, this gives 0 and the current op fails.
  int64_t getInteger(mlir::OpFoldResult value);
  Sizes getIntegers(llvm::ArrayRef<mlir::OpFoldResult> values);
  Sizes getIntegers(mlir::ValueRange values);
  /// The shape of `type`, with `dynamicSizes` filled in.
  Sizes getSizes(mlir::ShapedType type, mlir::ValueRange dynamicSizes);

  /// These fail after an error. Elements start as zeros.
  mlir::FailureOr<ElementType> getType(mlir::Type type);
  mlir::FailureOr<Array> allocate(mlir::Type type,
                                  llvm::ArrayRef<int64_t> sizes);
  mlir::FailureOr<Array> copy(const Array &array, const ElementType &type);
  /// The operand's tensor, as an array that nothing else sees.
  mlir::FailureOr<Array> takeWritable(mlir::OpOperand &operand);

  /// What the results of `op` inherit from it, and from the operands that it
  /// reads. The default is all.
  History
  getHistory(mlir::Operation *op,
             llvm::function_ref<bool(mlir::OpOperand &)> isRead = nullptr);
  /// Sets a tensor or memref. Elements that are new get `history`, and the
  /// tensor is narrowed to its witness.
  void setResult(mlir::Value value, Array array, const History &history);
  /// The same, for the elements of a memref that an op has written.
  void noteWrite(const Array &memref, History history);

  /// Runs a block up to its terminator.
  mlir::LogicalResult run(mlir::Block &block);
  /// Gives the operands of the terminator that leaves the region.
  mlir::FailureOr<Slots> run(mlir::Region &region, Slots arguments);

  /// Emits an error at the current op, unless there has been one.
  mlir::LogicalResult fail(const llvm::Twine &reason);
  bool hasFailed() const { return stopped; }

  const Allowances allowances;
  Witnesses &witnesses;
  mlir::SymbolTableCollection symbols;
  /// Inside the body of an op that runs once for each element, the element's
  /// index. No kernel stores what is made there.
  std::optional<Index> position;
  /// The functions that are running.
  llvm::SmallVector<mlir::Operation *> callers;
  /// Memory that the compiler was allowed to overwrite with anything.
  llvm::DenseSet<const Storage *> forfeited;
  bool hasSummed = false;

private:
  using Handler = std::function<mlir::LogicalResult(mlir::Operation *)>;
  /// An op, prepared for being run many times.
  struct Step {
    mlir::Operation *op;
    /// One for each result. If the op is on scalars, it needs no handler.
    llvm::SmallVector<ScalarOp, 1> scalarOps;
    Handler handler;
    std::array<const Interval *, 3> operands;
    llvm::SmallVector<Slot *, 1> results;
    /// The arrays that no later op needs.
    llvm::SmallVector<Slot *, 0> dead;
  };

  mlir::LogicalResult prepare(mlir::Block &block, std::deque<Step> &steps);
  mlir::LogicalResult prepare(Step &step);
  mlir::LogicalResult runElementwise(mlir::Operation *op,
                                     llvm::ArrayRef<ScalarOp> scalarOps);

  llvm::DenseMap<mlir::TypeID, Handler> handlers;
  std::deque<Slot> storage;
  llvm::DenseMap<mlir::Value, Slot *> slots;
  llvm::DenseMap<mlir::Block *, std::unique_ptr<std::deque<Step>>> blocks;
  llvm::DenseMap<mlir::Type, ElementType> types;
  mlir::Operation *current = nullptr;
  bool stopped = false;
};

/// These add the handlers of tensor, memref and bufferization; of scf, cf and
/// func; and of linalg's ops that are not structured.
void addArrayOps(Interpreter &interpreter);
void addControlOps(Interpreter &interpreter);
void addLinalgOps(Interpreter &interpreter);
/// The handler of every op with linalg's interface.
mlir::LogicalResult runStructuredOp(mlir::Operation *op, Interpreter &in);

/// Writes `source` to a slice of `target`.
mlir::LogicalResult insertSlice(mlir::Operation *slice, const Array &source,
                                const Array &target, Interpreter &in);

} // namespace tilegemm::reference

#endif // TILEGEMM_LIB_REFERENCE_INTERPRETER_H
