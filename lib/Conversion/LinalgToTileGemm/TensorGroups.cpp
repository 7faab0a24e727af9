//===- TensorGroups.cpp - Which ops on tensors become one gemm ------------===//
//
// A group takes the users of what it has computed, in program order. Its gemm
// goes where its last member was, so every operand is defined by then. It must
// also come before the first user that stays outside, so later users can join
// only by moving up.
//
//===----------------------------------------------------------------------===//

#include "Group.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "tilegemm/Dialect/StorageTypes.h"
#include "tilegemm/Dialect/Utils.h"

#include <set>

using namespace mlir;
using namespace mlir::tilegemm;

TensorGrouper::TensorGrouper(RewriterBase &rewriter,
                             ArrayRef<Operation *> products,
                             Operation *function, const ShapeTable &shapes,
                             Refusals &refusals)
    : rewriter(rewriter), shapes(shapes), refusals(refusals) {
  for (Operation *product : products)
    families.insert(product);
  findFamilies(function);

  DenseMap<std::tuple<Operation *, Value, unsigned>, Operation *> latest;
  for (Operation *product : products)
    for (unsigned input : {0, 1}) {
      Operation *&previous =
          latest[{families.getLeaderValue(product),
                  getLikelySource(product->getOperand(input)), input}];
      if (previous)
        siblings[{previous, input}] = product;
      previous = product;
    }
}

void TensorGrouper::findFamilies(Operation *function) {
  function->walk([&](Operation *op) {
    if (!isReshape(op) && !resemblesElementwise(op))
      return;
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp())
        if (families.contains(producer) &&
            producer->getBlock() == op->getBlock())
          families.unionSets(producer, op);
  });
}

std::unique_ptr<Fusion> TensorGrouper::start(Operation *product) {
  // What a group computes is not there to be looked at, and a later product
  // may yet take the ops of its family.
  auto isFree = [this, product](Operation *op) {
    return !isTaken(op) &&
           (!families.contains(op) || (op->getBlock() == product->getBlock() &&
                                       op->isBeforeInBlock(product)));
  };
  return std::make_unique<Fusion>(product->getContext(), shapes, isFree);
}

/// Moves `op` in front of `barrier`, if its operands are ready there.
bool TensorGrouper::hoist(Operation *op, Operation *barrier, int depth) {
  constexpr int kMaxDepth = 8;
  SetVector<Value> operands = getUsedValues(op);
  for (Value operand : operands) {
    Operation *producer = operand.getDefiningOp();
    if (!producer || producer->getBlock() != op->getBlock())
      continue;
    if (isTaken(producer))
      producer = gemmPlaces.lookup(producer);
    // What only feeds a member must not need the gemm itself.
    else if (depth > 0 && families.contains(producer) && !getQueriedDim(op))
      return false;
    if (producer->isBeforeInBlock(barrier))
      continue;
    bool isMovable =
        isa<arith::ConstantOp, tensor::EmptyOp, tensor::ExtractSliceOp>(
            producer) ||
        getQueriedDim(producer) || isReshape(producer) ||
        !matchElementwise(producer).failed();
    if (!isMovable || producer == barrier || families.contains(producer) ||
        depth == kMaxDepth || !hoist(producer, barrier, depth + 1))
      return false;
  }
  rewriter.moveOpBefore(op, barrier);
  return true;
}

static SmallVector<Value> getOutputs(const Fusion &fusion) {
  SmallPtrSet<Operation *, 16> members(llvm::from_range, fusion.members);
  SmallVector<Value> outputs;
  for (Value value : llvm::make_first_range(fusion.computed))
    if (llvm::any_of(value.getUsers(), [&](Operation *user) {
          return !members.contains(user) && !getQueriedDim(user);
        }))
      outputs.push_back(value);
  return outputs;
}

static Status checkOutputs(const Fusion &fusion, ArrayRef<Value> outputs) {
  if (outputs.size() > kMaxOutputs)
    return Status::failure("a gemm has at most " + std::to_string(kMaxOutputs) +
                           " results");
  if (!llvm::all_of(outputs, isStorable))
    return Status::failure(
        "a gemm writes only types of up to 8, 16, 32 or 64 bits");
  if (llvm::any_of(outputs,
                   [&](Value output) { return fusion.scatters(output); }))
    return Status::failure("it would scatter the product's elements");
  return Status::success();
}

/// Whether `op` is a view that costs the products which read it nothing. A
/// gemm that wrote it might have to cut its own matrices into batches. And if
/// it wrote a widened copy, the next would have to multiply the wide type.
static bool isLeftToUsers(Operation *op) {
  Result<LoopNest> nest = matchElementwise(op);
  if (nest.failed())
    return false;
  if (getCopiedOperand(*nest))
    return llvm::all_of(op->getUses(), [](OpOperand &use) {
      return resemblesContraction(use.getOwner()) && use.getOperandNumber() < 2;
    });
  Signedness widening = IntegerType::Signless;
  std::optional<unsigned> narrow = getCopiedOperand(*nest, &widening);
  return narrow &&
         feedsProductOf(op->getResult(0),
                        getElementTypeOrSelf(op->getOperand(*narrow)));
}

/// Whether a kernel that is not a product's reads `value` anyway, and could
/// compute it on the way.
static bool goesOnlyToRows(Value value, const DenseSet<Operation *> &members) {
  return llvm::all_of(value.getUsers(), [&](Operation *user) {
    if (members.contains(user) || getQueriedDim(user))
      return true;
    if (isReshape(user) || isa<tensor::ExtractSliceOp>(user))
      return goesOnlyToRows(user->getResult(0), members);
    return resemblesElementwise(user)
               ? !isLeftToUsers(user)
               : isa<linalg::LinalgOp, linalg::SoftmaxOp, tensor::ConcatOp>(
                     user) &&
                     !resemblesContraction(user);
  });
}

/// How many members to keep. The last ones are left to a later kernel if less
/// is then written, as when a norm widens its input. `bytes` has what each
/// number of members would write for an element.
static size_t trimMembers(ArrayRef<Operation *> members,
                          ArrayRef<int64_t> bytes) {
  DenseSet<Operation *> all(llvm::from_range, members);
  size_t best = members.size();
  for (size_t count = best; count > 1; --count) {
    Operation *last = members[count - 1];
    if (resemblesContraction(last) ||
        !llvm::all_of(last->getResults(), [&](Value result) {
          return goesOnlyToRows(result, all);
        }))
      break;
    // A transposition may cut the gemm into batches, and costs those nothing.
    bool isView = isReshape(last) || onlyCopies(last);
    if (bytes[count - 1] < bytes[best] + (isView && best == count))
      best = count - 1;
  }
  return best;
}

Result<Group> TensorGrouper::grow(const Seed &seed) {
  Operation *sibling = seed.sibling ? seed.sibling->op : nullptr;
  auto add = [&](Fusion &fusion, Operation *op) {
    if (op == seed.product.op)
      return fusion.addProduct(seed.product, seed.shared);
    if (op == sibling)
      return fusion.addProduct(*seed.sibling, seed.shared);
    return fusion.addConsumer(op);
  };

  auto isEarlier = [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  };
  std::set<Operation *, decltype(isEarlier)> pending(isEarlier);
  pending.insert(seed.product.op);
  if (sibling)
    pending.insert(sibling);

  // First see how far the group can go and still write all its outputs.
  std::unique_ptr<Fusion> trial = start(seed.product.op);
  Block *block = seed.product.op->getBlock();
  Operation *barrier = nullptr;
  size_t numGood = 0;
  SmallVector<int64_t> bytes = {0};
  while (!pending.empty()) {
    Operation *op = pending.extract(pending.begin()).value();
    if (op != seed.product.op && op != sibling) {
      Status status =
          isReshape(op) ? Status::success() : matchElementwise(op).status();
      if (isTaken(op) || status.failed() || isLeftToUsers(op)) {
        if (status.failed() && resemblesElementwise(op))
          refusals[op] = status.message();
        barrier = barrier ? barrier : op;
        continue;
      }
    }
    if (barrier && !hoist(op, barrier)) {
      if (resemblesElementwise(op))
        refusals[op] = "it depends on an op that must wait for the product";
      continue;
    }
    if (Status status = add(*trial, op); status.failed()) {
      if (op == seed.product.op)
        return status;
      refusals[op] = status.message();
      break;
    }
    SmallVector<Value> outputs = getOutputs(*trial);
    bytes.push_back(0);
    for (Value output : outputs)
      bytes.back() += getStorageBytes(getElementTypeOrSelf(output));
    if (Status status = checkOutputs(*trial, outputs); status.failed()) {
      refusals[op] = status.message();
      bytes.back() = INT32_MAX;
    } else {
      numGood = trial->members.size();
    }
    for (Operation *user : op->getUsers())
      if (Operation *next = block->findAncestorOpInBlock(*user))
        if (!getQueriedDim(user))
          pending.insert(next);
  }

  Group group{start(seed.product.op)};
  ArrayRef<Operation *> members = ArrayRef(trial->members).take_front(numGood);
  for (Operation *op : members.take_front(trimMembers(members, bytes)))
    if (Status status = add(*group.fusion, op); status.failed())
      return status;
  group.outputs = getOutputs(*group.fusion);
  return group;
}

Result<Group> TensorGrouper::getGroup(const Contraction &product) {
  auto take = [&](Result<Group> group) {
    if (!group.failed())
      for (Operation *member : group->fusion->members)
        gemmPlaces[member] = group->fusion->members.back();
    return group;
  };

  for (unsigned shared : {0, 1}) {
    Operation *next = siblings.lookup({product.op, shared});
    if (!next || isTaken(next) || !product.op->isBeforeInBlock(next))
      continue;
    Result<Contraction> sibling = matchContraction(next);
    ConfigAttr own = getOwnConfig(product.op), other = getOwnConfig(next);
    if (sibling.failed() || (own && other && own != other))
      continue;
    // Only their meeting shows that the two products have the same sizes.
    auto needsBoth = [](const Fusion::Element &element) {
      return element.products == 0b11;
    };
    Result<Group> group = grow({product, &*sibling, shared});
    if (!group.failed() &&
        llvm::any_of(llvm::make_second_range(group->fusion->computed),
                     needsBoth))
      return take(std::move(group));
  }
  return take(grow({product, /*sibling=*/nullptr, /*shared=*/0}));
}
